//! What one case plays: its world and its steps.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use super::{
    Canary, NameServer, NetworkChange, Operation, Options, Outages, Policy, RunWorld, Sites, Step,
    StepKind, Zone,
};
use crate::addresses::{KEY_API, TABLE};

/// As resolv.conf(5) has them. The times are in seconds.
const MAX_SERVERS_IN_USE: usize = 3;
const DEFAULT_TIMEOUT: u64 = 5;
const MAX_TIMEOUT: u64 = 30;

/// A world, and what the client does in it.
#[derive(Debug)]
pub struct Script {
    /// The gateway's settings.
    pub policy: Arc<Policy>,
    /// What DNS answers.
    pub dns: Arc<Zone>,
    /// The gateway's hosts file.
    pub hosts: Arc<BTreeMap<String, Vec<IpAddr>>>,
    /// The `options` of the gateway's resolv.conf.
    pub resolver_options: Vec<&'static str>,
    /// The servers that it lists. Never empty.
    pub name_servers: Vec<NameServer>,
    /// The gateway's command line.
    pub options: Options,
    /// The proxy that the gateway's traffic must leave by, if any.
    pub upstream: Option<Upstream>,
    /// What sites answer.
    pub sites: Arc<Sites>,
    /// Hosts that cannot be reached.
    pub outages: Outages,
    /// The conditions of links from the start, on top of those.
    pub network: Vec<NetworkChange>,
    /// Present if its gateways manage runs.
    pub runs: Option<Arc<RunWorld>>,
    /// The values that are followed, with the profiles' logins.
    pub canaries: Vec<Canary>,
    /// Mixed into the seed that it is played with, so that a race can be replayed.
    pub seed: u64,
    /// Done in order. Those of `meanwhile` come last here, but are taken beside the others.
    pub steps: Arc<Vec<Step>>,
}

impl Script {
    /// How the world's upstream proxy behaves, if it has one. With runs, any route may lead to it.
    pub fn proxy(&self) -> Option<Upstream> {
        self.upstream.or(self.runs.as_ref().map(|_| Upstream::Working))
    }

    /// The endpoints that the world sets up for the gateway's own use.
    pub(crate) fn services(&self) -> Vec<SocketAddr> {
        let servers = self.name_servers.iter().enumerate();
        let servers = servers.map(|(index, server)| server.address(index));
        let proxy = self.proxy().map(|_| TABLE.upstream());
        let key_api = self.runs.as_ref().map(|_| KEY_API);
        servers.chain(proxy).chain(key_api).collect()
    }

    /// Where one question is tried: at each server once, and at a lone one twice.
    pub(crate) fn name_servers_in_turn(&self) -> impl Iterator<Item = SocketAddr> {
        let used = self.name_servers.iter().take(MAX_SERVERS_IN_USE).enumerate();
        let tries = used.len().max(2);
        used.map(|(index, server)| server.address(index)).cycle().take(tries)
    }

    /// How long each try may take.
    pub(crate) fn resolver_timeout(&self) -> Duration {
        let mut options = self.resolver_options.iter().rev();
        let set = options.find_map(|option| option.strip_prefix("timeout:")?.parse().ok());
        Duration::from_secs(set.unwrap_or(DEFAULT_TIMEOUT).min(MAX_TIMEOUT))
    }

    /// Each change that is made to a profile of this name, for any owner, in the set-up or in a step.
    pub(crate) fn profile_changes(&self, name: &str) -> Vec<Json> {
        let profiles = self.runs.iter().flat_map(|world| &world.profiles);
        let stored = profiles.filter(|it| it.name == name).flat_map(|it| it.changes.clone());
        let path = format!("POST /profiles/{name}");
        let later = self.steps.iter().filter_map(|step| match &step.kind {
            StepKind::Operation(Operation::Ask { request, body, .. })
                if request.split('?').next() == Some(&path) =>
            {
                serde_json::from_str(body).ok()
            }
            _ => None,
        });
        stored.chain(later).collect()
    }
}

/// How an upstream proxy behaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Upstream {
    /// It takes the gateway's login, and connects.
    Working,
    /// The same, but its 200 has framing fields that contradict each other.
    AddsFraming,
    /// It answers 407.
    RejectsLogin,
    /// It works, and only the search list completes its name.
    ShortName,
    /// The same, but its name is written with a final dot, and so has no address.
    AbsoluteName,
    /// It works under an odd login, and sends a site's greeting along with its own answer.
    Chatty,
    /// It answers 302.
    Redirects,
    /// It closes the connection after half an answer.
    HangsUp,
}

impl Upstream {
    /// The names that the search list makes of its own, in order. Only the second has an address.
    pub(crate) const CANDIDATES: [&str; 2] = ["upstream.lab", "upstream.lab.corp.example"];
    pub(crate) const USER: &str = "lab";
    pub(crate) const PASSWORD: &str = "upstream-password-7391";

    /// Whether its name is in no hosts file.
    pub(crate) fn is_looked_up(self) -> bool {
        matches!(self, Self::ShortName | Self::AbsoluteName)
    }

    /// The user and password, as Basic authentication encodes them.
    pub(crate) fn encoded_login() -> String {
        data_encoding::BASE64.encode(format!("{}:{}", Self::USER, Self::PASSWORD).as_bytes())
    }
}
