//! The actors around the gateway. Each records what it sees.

mod browser;
mod callers;
mod client;
pub(crate) mod dns;
mod files;
mod link;
pub(crate) mod operator;
pub(crate) mod page;
mod parts;
mod request;
mod response;
pub(crate) mod runs;
pub(crate) mod site;
pub(crate) mod step_runner;
mod subject;
pub(crate) mod tls;
pub(crate) mod upstream;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

pub(crate) use files::{machine_files, resolver_variables};
pub(crate) use subject::Subject;

use crate::addresses::{KEY_API, TABLE};
use crate::net::Stage;
use crate::scenario::{Script, Upstream};
use crate::trace::Actor;
use runs::KEY_API_NAME;

/// Starts the actors that the gateway reaches, each on the stage that `stage_of` gives it.
pub(crate) fn start<S: Stage>(
    script: &Script,
    is_ours: bool,
    stage_of: impl Fn(Actor) -> S,
) -> io::Result<()> {
    dns::start(&stage_of(Actor::Resolver), script, !is_ours)?;
    site::start(&stage_of(Actor::Site), Arc::clone(&script.sites))?;
    script
        .proxy()
        .map_or(Ok(()), |behaviour| upstream::start(&stage_of(Actor::Upstream), behaviour))
}

fn named_services(script: &Script) -> impl Iterator<Item = (&'static str, SocketAddr)> {
    let proxy = script.proxy().map(|_| (upstream::NAME, TABLE.upstream()));
    proxy.into_iter().chain(script.runs.as_ref().map(|_| (KEY_API_NAME, KEY_API)))
}

pub(crate) fn hosts_file(script: &Script) -> String {
    hosts_entries(script).map(|(ip, name)| format!("{ip} {name}\n")).collect()
}

fn hosts_entries(script: &Script) -> impl Iterator<Item = (IpAddr, &str)> {
    let listed = script
        .hosts
        .iter()
        .flat_map(|(name, addresses)| addresses.iter().map(move |&ip| (ip, name.as_str())));
    let is_listed =
        |name| name != upstream::NAME || !script.upstream.is_some_and(Upstream::is_looked_up);
    let services = named_services(script).filter(move |&(name, _)| is_listed(name));
    listed.chain(services.map(|(name, at)| (at.ip(), name)))
}
