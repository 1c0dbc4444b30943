//! What all of a running gateway's tasks share.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

use crate::access::binding::CurrentBinding;
use crate::access::connections::Connections;
use crate::access::grant::Grants;
use crate::config::{Config, ConfigError, ConfigSource, GrantMode, Limits, Listeners, RunSettings};
use crate::host::{Host, Listener};
use crate::net::route::{Route, RouteKind, Upstream};
use crate::policy::{Policy, RangeSet, Refusal};
use crate::sync::{Latch, Tasks, locked};
use crate::telemetry::audit::{Audit, Line, LogFile};
use crate::telemetry::metrics::Metrics;

/// Accepting fails when descriptors run out; trying again at once would spin.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);
/// How long a failure to accept shows in the health check.
const ACCEPT_FAILURE_SHOWS: Duration = Duration::from_secs(1);
const MAX_WARNINGS: usize = 10;

pub(crate) struct State<H: Host> {
    pub(crate) host: H,
    pub(crate) grants: Grants,
    pub(crate) current_binding: CurrentBinding<H>,
    pub(crate) audit: Audit<H>,
    pub(crate) metrics: Metrics,
    pub(crate) clients: Tasks,
    /// The tasks that tell a client why it is not served.
    pub(crate) turned_away: Tasks,
    pub(crate) connections: Connections,

    /// Set when no new work is taken.
    pub(crate) draining: Latch,
    /// Set when what is still open must end now.
    pub(crate) stopping: Latch,
    /// The TCP listeners, with their real ports.
    pub(crate) addresses: Vec<SocketAddr>,
    revision: RwLock<Arc<Revision<H>>>,
    accept_failed_at: Mutex<Option<Duration>>,
    /// Locked for a whole reload, so that two cannot overlap.
    origin_of_settings: Mutex<(ConfigSource, Listeners)>,
}

/// One reading of the configuration, and of the machine's resolver settings.
pub(crate) struct Revision<H> {
    pub(crate) number: u64,
    clients: Option<RangeSet>,
    pub(crate) policy: Policy,
    pub(crate) limits: Limits,
    pub(crate) grants: GrantMode,
    pub(crate) runs: Option<Arc<RunSettings>>,
    /// With runs, only services are reached by it.
    pub(crate) route: Route<H>,
    /// Set when a later revision has taken its place.
    pub(crate) replaced: Latch,
}

/// Why a start or a reload failed. It displays ready for a terminal.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum SetupError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("error: `listen`, `control` and `monitor` change only with a restart")]
    NeedsRestart,
    #[error("error: `runs` is added or removed, and its `store` changed, only with a restart")]
    RunsNeedRestart,
    #[error("error: `upstream` is the gateway's own listener, so requests would go in a circle")]
    Circular,
    #[error("error: misconfigured: the store cannot be used: {0}")]
    Store(io::Error),
    #[error("error: cannot {0}: {1}")]
    Machine(String, io::Error),
}

impl SetupError {
    pub(crate) fn cannot(what: impl std::fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Machine(what.to_string(), error)
    }
}

impl<H: Host> State<H> {
    pub(crate) fn new(
        host: H,
        source: ConfigSource,
        config: Config,
        addresses: Vec<SocketAddr>,
    ) -> Result<Self, SetupError> {
        let listeners = config.listeners.clone();
        let (revision, log) = prepare(&host, &addresses, config, 1)?;
        Ok(Self {
            audit: Audit::new(host.clone(), log),
            host,
            grants: Grants::default(),
            current_binding: CurrentBinding::nothing(),
            metrics: Metrics::default(),
            clients: Tasks::default(),
            turned_away: Tasks::default(),
            connections: Connections::default(),
            accept_failed_at: Mutex::new(None),
            draining: Latch::default(),
            stopping: Latch::default(),
            addresses,
            revision: RwLock::new(revision),
            origin_of_settings: Mutex::new((source, listeners)),
        })
    }

    pub(crate) fn revision(&self) -> Arc<Revision<H>> {
        Arc::clone(&self.revision.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn is_own_listener(&self, address: SocketAddr) -> bool {
        is_among(&self.host, &self.addresses, address)
    }

    /// Refuses a peer that is not among the revision's `clients` (CAP-6).
    pub(crate) fn check_client(
        &self,
        revision: &Revision<H>,
        peer: Option<SocketAddr>,
    ) -> Result<(), Refusal> {
        let (Some(clients), Some(peer)) = (&revision.clients, peer) else { return Ok(()) };
        let ip = peer.ip().to_canonical();
        // A run's own command and browser connect from this machine, and have a login.
        if clients.contains(ip) || (revision.runs.is_some() && self.host.owns(ip)) {
            return Ok(());
        }
        Err(Refusal::ClientNotAllowed)
    }

    /// Tells the operator of settings that do not do what they seem to.
    pub(crate) fn report_warnings(&self) {
        let warnings = self.revision().policy.ineffective_rules();
        for warning in warnings.iter().take(MAX_WARNINGS) {
            self.host.report(&format!("warning: {warning}"));
        }
        if warnings.len() > MAX_WARNINGS {
            let more = warnings.len() - MAX_WARNINGS;
            self.host.report(&format!("warning: {more} more `allow` rules have no effect"));
        }
    }

    /// Only for a gateway that manages runs.
    pub(crate) fn run_settings(&self) -> Arc<RunSettings> {
        self.revision().runs.clone().expect("a reload cannot remove `runs`")
    }

    /// A listener on every address is named by loopback.
    pub(crate) fn proxy_address(&self) -> SocketAddr {
        let listener = self.addresses[0];
        match listener.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, listener.port()).into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, listener.port()).into(),
            _ => listener,
        }
    }

    /// Never gives up: the cause of a failure passes when other connections close.
    pub(crate) async fn accept<L: Listener>(
        &self,
        listener: &L,
    ) -> (L::Stream, Option<SocketAddr>) {
        loop {
            if let Ok(accepted) = listener.accept().await {
                return accepted;
            }
            self.metrics.accept_errors.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            *locked(&self.accept_failed_at) = Some(self.host.now());
            self.host.sleep(ACCEPT_BACKOFF).await;
        }
    }

    pub(crate) fn cannot_accept(&self) -> bool {
        let failed_at = *locked(&self.accept_failed_at);
        failed_at.is_some_and(|at| self.host.now() < at + ACCEPT_FAILURE_SHOWS)
    }

    /// Takes up the configuration anew, or on any error changes nothing (CAP-5).
    pub(crate) fn reload(&self) -> Result<u64, SetupError> {
        let outcome = self.try_reload();
        self.metrics.reloads.count(if outcome.is_ok() { "accepted" } else { "rejected" });
        self.host.report(&match &outcome {
            Ok(number) => format!("reloaded as revision {number}"),
            Err(error) => format!("{error}\nnot reloaded: the running settings stay in place"),
        });
        if outcome.is_ok() {
            self.report_warnings();
        }
        outcome
    }

    fn try_reload(&self) -> Result<u64, SetupError> {
        let (source, listeners) = &*locked(&self.origin_of_settings);
        let config = source.load(&self.host)?;
        if config.listeners != *listeners {
            return Err(SetupError::NeedsRestart);
        }
        let old = self.revision();
        if config.runs.as_ref().map(|runs| &runs.store) != old.runs.as_ref().map(|runs| &runs.store)
        {
            return Err(SetupError::RunsNeedRestart);
        }
        config.check_not_open_proxy()?;
        let number = old.number + 1;
        let (revision, log) = prepare(&self.host, &self.addresses, config, number)?;
        self.audit.replace(log);
        self.audit.note(&Line::Reload { revision: number });
        *self.revision.write().unwrap_or_else(PoisonError::into_inner) = revision;
        old.replaced.set();
        Ok(number)
    }
}

/// A revision, and the log that goes with it.
type Prepared<H> = (Arc<Revision<H>>, LogFile<<H as Host>::Log>);

fn prepare<H: Host>(
    host: &H,
    listeners: &[SocketAddr],
    config: Config,
    number: u64,
) -> Result<Prepared<H>, SetupError> {
    let Config {
        policy,
        limits,
        grants,
        upstream,
        runs,
        clients,
        audit_log,
        rotate_log_at,
        listeners: _,
    } = config;
    let mut upstream_addresses = upstream.iter().flat_map(|it| it.proxy.addresses_without_lookup());
    if upstream_addresses.any(|address| is_among(host, listeners, address)) {
        return Err(SetupError::Circular);
    }
    let way = upstream.map_or(Ok(RouteKind::Direct), |it| {
        Upstream::configured(host, it).map(RouteKind::Upstream)
    });
    let route = way
        .and_then(|way| Route::new(host, way, limits.connect))
        .map_err(SetupError::cannot("set up the route"))?;
    let log_name = audit_log.as_deref().unwrap_or("on standard output".as_ref()).display();
    let log = host
        .open_log(audit_log.as_deref())
        .map_err(SetupError::cannot(format_args!("open the audit log {log_name}")))?;
    Ok((
        Arc::new(Revision {
            number,
            clients,
            policy,
            limits,
            grants,
            runs: runs.map(Arc::new),
            route,
            replaced: Latch::default(),
        }),
        LogFile { log, rotate_at: rotate_log_at },
    ))
}

fn is_among(host: &impl Host, listeners: &[SocketAddr], address: SocketAddr) -> bool {
    listeners.iter().filter(|own| own.port() == address.port()).any(|own| {
        address.ip() == own.ip().to_canonical()
            || (own.ip().is_unspecified() && host.owns(address.ip()))
    })
}
