//! Collects a name's whole answer set (DST-7, DST-8).

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use hickory_proto::rr::RecordType;

use super::Tailnet;
use super::cache::Cache;
use super::pending::{Expiry, Pending};
use super::query::{self, Answer};
use super::settings::ResolverSettings;
use crate::host::Host;

const MIN_TRIES: usize = 2;
/// An exit node gives up on its own resolver after this long.
const EXIT_NODE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Resolver<H> {
    host: H,
    source: Source<H>,
    cache: Cache,
    /// What the search list made of services' names. No request is answered from it.
    services: Cache,
    pending: Pending,
}

pub(super) enum Source<H> {
    Machine(ResolverSettings),
    /// So that sites answer for the network that the traffic comes from (RTE-5).
    ExitNode(Tailnet<H>),
}

impl<H: Host> Resolver<H> {
    pub(super) fn new(host: H, source: Source<H>) -> Self {
        Self {
            host,
            source,
            cache: Cache::default(),
            services: Cache::default(),
            pending: Pending::default(),
        }
    }

    /// The addresses of exactly this name.
    pub(super) async fn resolve(&self, name: &str) -> Arc<[IpAddr]> {
        match self.in_hosts_file(name) {
            Some(addresses) => addresses,
            None => self.in_dns(name).await,
        }
    }

    /// The addresses of a service's name, which the search list may complete.
    pub(super) async fn search(&self, name: &str) -> Arc<[IpAddr]> {
        let Source::Machine(settings) = &self.source else { return self.resolve(name).await };
        let asked_at = self.host.now();
        if let Some(known) = self.in_hosts_file(name).or(self.services.get(name, asked_at)) {
            return known;
        }
        for candidate in settings.search.candidates(name) {
            let addresses = self.in_dns(&candidate).await;
            if !addresses.is_empty() {
                // Each connection to a proxy would otherwise ask for the earlier candidates again.
                let ttl = self.cache.time_left(&candidate, asked_at);
                self.services.put(name, &addresses, asked_at, ttl);
                return addresses;
            }
        }
        Arc::default()
    }

    fn in_hosts_file(&self, name: &str) -> Option<Arc<[IpAddr]>> {
        let Source::Machine(settings) = &self.source else { return None };
        Some(settings.hosts.get(name)?.as_slice().into())
    }

    async fn in_dns(&self, name: &str) -> Arc<[IpAddr]> {
        match self.cache.get(name, self.host.now()) {
            Some(addresses) => addresses,
            // Boxed, so that a request which hits the cache does not carry a lookup's state.
            None => Box::pin(self.share_lookup(name)).await,
        }
    }

    async fn share_lookup(&self, name: &str) -> Arc<[IpAddr]> {
        let lookup = self.pending.join(name, self.host.now());
        Arc::clone(lookup.addresses.get_or_init(|| self.look_up(name, &lookup.expiry)).await)
    }

    async fn look_up(&self, name: &str, expiry: &Expiry) -> Arc<[IpAddr]> {
        // On another thread, an earlier lookup may have ended since the cache was asked.
        let addresses = match self.cache.get(name, self.host.now()) {
            Some(addresses) => addresses,
            None => self.both_families(name, expiry).await,
        };
        // From here on, only the cache may answer a new request.
        expiry.no_later_than(Duration::ZERO);
        addresses
    }

    async fn both_families(&self, name: &str, expiry: &Expiry) -> Arc<[IpAddr]> {
        let asked_at = self.host.now();
        let family = |kind| async move {
            let answer = self.family(name, kind).await?;
            if let Some(ttl) = answer.ttl {
                expiry.no_later_than(asked_at + Duration::from_secs(ttl.into()));
            }
            Some(answer)
        };
        let (v4, v6) = join(family(RecordType::A), family(RecordType::AAAA)).await;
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
            Source::Machine(settings) if kind == RecordType::AAAA && settings.no_aaaa => {
                Some(Answer::default())
            }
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
        for &server in servers.iter().cycle().take(servers.len().max(MIN_TRIES)) {
            let asking = query::ask(&self.host, server, settings.transport, name, kind);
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
        for _ in 0..MIN_TRIES {
            let asking = query::ask_exit_node(&self.host, tailnet, name, kind);
            if let Some(Ok(answer)) = self.host.within(EXIT_NODE_TIMEOUT, asking).await {
                return Some(answer);
            }
        }
        None
    }
}
