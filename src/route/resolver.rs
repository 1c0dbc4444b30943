//! Collects a name's whole answer set (DST-7, DST-8).

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use hickory_proto::rr::RecordType;

use super::Tailnet;
use super::cache::Cache;
use super::query::{self, Answer};
use super::settings::ResolverSettings;
use crate::host::Host;

const FEWEST_TRIES: usize = 2;
/// An exit node gives up on its own resolver after this long.
const EXIT_NODE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Resolver<H> {
    host: H,
    source: Source<H>,
    cache: Cache,
}

pub(super) enum Source<H> {
    Machine(ResolverSettings),
    /// So that sites answer for the network that the traffic comes from (RTE-5).
    ExitNode(Tailnet<H>),
}

impl<H: Host> Resolver<H> {
    pub(super) fn new(host: H, source: Source<H>) -> Self {
        Self { host, source, cache: Cache::default() }
    }

    pub(super) async fn resolve(&self, name: &str) -> Arc<[IpAddr]> {
        if let Source::Machine(settings) = &self.source
            && let Some(listed) = settings.hosts.get(name)
        {
            return listed.as_slice().into();
        }
        match self.cache.get(name, self.host.now()) {
            Some(addresses) => addresses,
            // Boxed, so that a request which hits the cache does not carry a lookup's state.
            None => Box::pin(self.look_up(name)).await,
        }
    }

    async fn look_up(&self, name: &str) -> Arc<[IpAddr]> {
        let asked_at = self.host.now();
        let (v4, v6) =
            join(self.family(name, RecordType::A), self.family(name, RecordType::AAAA)).await;
        let answers = || v4.iter().chain(&v6);
        let addresses: Arc<[IpAddr]> =
            answers().flat_map(|answer| &answer.addresses).copied().collect();
        // Half a set is used once but not kept, so the next request judges the missing family.
        if v4.is_some() && v6.is_some() && !addresses.is_empty() {
            let ttl = answers().filter_map(|answer| answer.ttl).min().unwrap_or(0);
            self.cache.put(name, &addresses, asked_at, Duration::from_secs(ttl.into()));
        }
        addresses
    }

    async fn family(&self, name: &str, kind: RecordType) -> Option<Answer> {
        match &self.source {
            Source::Machine(settings) => self.ask_servers(settings, name, kind).await,
            Source::ExitNode(tailnet) => self.ask_exit_node(tailnet, name, kind).await,
        }
    }

    /// Asks each server in turn, and a lone server twice.
    async fn ask_servers(
        &self,
        settings: &ResolverSettings,
        name: &str,
        kind: RecordType,
    ) -> Option<Answer> {
        let servers = &settings.servers;
        for &server in servers.iter().cycle().take(servers.len().max(FEWEST_TRIES)) {
            let asking = query::ask(&self.host, server, name, kind);
            if let Some(Ok(answer)) = self.host.within(settings.timeout, asking).await {
                return Some(answer);
            }
        }
        None
    }

    async fn ask_exit_node(
        &self,
        tailnet: &Tailnet<H>,
        name: &str,
        kind: RecordType,
    ) -> Option<Answer> {
        for _ in 0..FEWEST_TRIES {
            let asking = query::ask_exit_node(&self.host, tailnet, name, kind);
            if let Some(Ok(answer)) = self.host.within(EXIT_NODE_TIMEOUT, asking).await {
                return Some(answer);
            }
        }
        None
    }
}
