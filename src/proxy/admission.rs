//! The decision that every request goes through, each time (DST-10), and its record (AUD-1).

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::SystemTime;

use futures_lite::future::or;
use futures_util::FutureExt;

use super::transfer::AllowedTransfer;
use crate::access::binding::Binding;
use crate::access::browser_scope::BrowserScope;
use crate::access::connections::Connection;
use crate::access::grant::Grant;
use crate::config::GrantMode;
use crate::host::Host;
use crate::net::http::Request;
use crate::net::route::Route;
use crate::policy::{
    Admitted, Caller, Destination, LocalContext, Origin, PermittedName, Refusal, Scheme,
};
use crate::state::{Revision, State};
use crate::sync::{Running, if_any, unless};
use crate::telemetry::audit::{Audit, DecisionId, Line, Recorded};

const COMMON_METHODS: [&str; 9] =
    ["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"];

/// An unusual one is logged as `other`, since a method is text that a client chose.
pub(crate) fn loggable_method(method: &str) -> &'static str {
    COMMON_METHODS.into_iter().find(|&usual| usual == method).unwrap_or("other")
}

/// One decision, and what it has found out so far.
pub(super) struct Admission<'a, H: Host> {
    pub(super) state: &'a State<H>,
    pub(super) revision: Arc<Revision<H>>,
    pub(super) id: DecisionId,
    pub(super) grant: Option<Arc<Grant>>,
    /// The run that it is for. Its teardown waits for this to be dropped.
    run: Option<(Arc<Binding<H>>, Running)>,
    /// If the client is an agent's browser. The broker has judged its own requests already.
    pub(super) browser_scope: Option<Arc<BrowserScope>>,
    /// What the name resolved to, or the literal or local addresses.
    pub(super) addresses: Arc<[IpAddr]>,
    /// The client's, unless the request is the gateway's own.
    pub(super) connection: Option<&'a Arc<Connection>>,
    method: Option<&'static str>,
}

/// Ends an allowed decision whose line waits for the log, also if its request is dropped meanwhile.
struct UnusedDecision<'a, H: Host> {
    audit: &'a Audit<H>,
    id: DecisionId,
    needs_end: bool,
}

impl<H: Host> Drop for UnusedDecision<'_, H> {
    fn drop(&mut self) {
        if self.needs_end {
            let outcome = Refusal::AuditUnavailable.reason();
            self.audit.note(&Line::End {
                id: self.id,
                outcome,
                address: None,
                sent: 0,
                received: 0,
            });
        }
    }
}

impl<'a, H: Host> Admission<'a, H> {
    pub(super) fn new(state: &'a State<H>, connection: Option<&'a Arc<Connection>>) -> Self {
        let revision = state.revision();
        let id = state.audit.next_id();
        Self {
            state,
            revision,
            id,
            grant: None,
            run: None,
            browser_scope: None,
            addresses: Arc::default(),
            connection,
            method: None,
        }
    }

    /// Decides, and records the decision before anything is dialled. `tunnel` is the origin of the
    /// plain tunnel that the request came through, if it did.
    pub(super) async fn admit(
        mut self,
        request: &Request,
        tunnel: Option<&Origin>,
    ) -> Result<AllowedTransfer<'a, H>, Refusal> {
        self.method = Some(loggable_method(&request.method));
        let parsed = if request.is_connect() {
            Origin::of_tunnel(&request.target)
        } else {
            Origin::of_url(&request.target)
        };
        let origin = match parsed {
            Ok(origin) => origin,
            Err(refusal) => return Err(self.refuse(None, refusal).await),
        };
        let verdict = self.judge(request, &origin, tunnel).await;
        // A tunnel that is not allowed for TLS may still be for plain HTTP (HTTP-7).
        if let Err(
            Refusal::OriginNotAllowed | Refusal::OriginNotGranted | Refusal::ForbiddenLiteral,
        ) = verdict
            && request.is_connect()
            && let Some(plain) = self.admitted_without_tls(&origin)
        {
            let verdict = Box::pin(self.decide(&plain)).await;
            return self.record(plain, verdict).await;
        }
        self.record(origin, verdict).await
    }

    /// The same for a request of the gateway's own, for a run.
    pub(super) async fn admit_internal(
        mut self,
        binding: &Arc<Binding<H>>,
        method: &str,
        url: &url::Url,
    ) -> Result<AllowedTransfer<'a, H>, Refusal> {
        self.method = Some(loggable_method(method));
        let origin = match self.join_run(Arc::clone(binding)).and(Origin::of_url(url.as_str())) {
            Ok(origin) => origin,
            Err(refusal) => return Err(self.refuse(None, refusal).await),
        };
        let verdict = self.decide(&origin).await;
        self.record(origin, verdict).await
    }

    pub(super) fn precheck(
        mut self,
        binding: &Arc<Binding<H>>,
        origin: &Origin,
    ) -> Result<(), Refusal> {
        self.join_run(Arc::clone(binding))?;
        self.revision.policy.admit(origin, self.caller(), &self).map(drop)
    }

    async fn record(
        self,
        origin: Origin,
        verdict: Result<Destination, Refusal>,
    ) -> Result<AllowedTransfer<'a, H>, Refusal> {
        let destination = match verdict {
            Ok(destination) => destination,
            Err(refusal) => return Err(self.refuse(Some(&origin), refusal).await),
        };
        let mut end = UnusedDecision { audit: &self.state.audit, id: self.id, needs_end: true };
        let recorded = self.state.audit.write(&self.line(Some(&origin), None)).await;
        end.needs_end = recorded == Recorded::Waiting;
        drop(end);
        if recorded == Recorded::Written {
            return Ok(AllowedTransfer::new(self, origin, destination));
        }
        let refusal = Refusal::AuditUnavailable;
        self.state.metrics.refused.count(refusal.reason());
        Err(refusal)
    }

    /// Records a refusal, which stands whether or not that succeeds.
    pub(super) async fn refuse(&self, origin: Option<&Origin>, refusal: Refusal) -> Refusal {
        self.state.metrics.refused.count(refusal.reason());
        self.state.audit.write(&self.line(origin, Some(refusal))).await;
        refusal
    }

    pub(super) fn caller(&self) -> Caller<'_> {
        match self.binding() {
            Some(binding) => Caller { owner: &binding.owner, granted: None },
            None => self.grant.as_deref().map_or(Caller::ANONYMOUS, Grant::caller),
        }
    }

    /// The `http` origin at a tunnel's host and port, if the rules let this caller have it.
    pub(super) fn admitted_without_tls(&self, tunnel: &Origin) -> Option<Origin> {
        // An agent's browser tunnels only TLS and WebSocket.
        if self.browser_scope.is_some() {
            return None;
        }
        let plain = tunnel.without_tls();
        self.revision.policy.admit(&plain, self.caller(), self).ok()?;
        Some(plain)
    }

    pub(super) fn peer(&self) -> Option<SocketAddr> {
        self.connection?.peer
    }

    /// Completes, with the reason, once its connection has lost its place to another (CAP-6).
    pub(super) fn evicted(&self) -> impl Future<Output = Refusal> {
        let evicted = if_any(self.connection.map(|connection| connection.evicted.wait()));
        evicted.map(|()| Refusal::TooManyConnections)
    }

    pub(super) fn binding(&self) -> Option<&Arc<Binding<H>>> {
        self.run.as_ref().map(|(binding, _)| binding)
    }

    pub(super) fn route(&self) -> &Route<H> {
        self.binding().map_or(&self.revision.route, |binding| &binding.route)
    }

    /// Completes, with the reason, once its run has been cut.
    pub(super) fn run_ended(&self) -> impl Future<Output = Refusal> {
        // Boxed, so that a tunnel with no run does not carry this.
        if_any(self.binding().map(|binding| Box::pin(binding.ended(&self.state.host))))
    }

    fn join_run(&mut self, binding: Arc<Binding<H>>) -> Result<(), Refusal> {
        let allowed = binding.check(&self.state.host);
        let using = binding.users.enter();
        self.run = Some((binding, using));
        allowed
    }

    async fn judge(
        &mut self,
        request: &Request,
        origin: &Origin,
        tunnel: Option<&Origin>,
    ) -> Result<Destination, Refusal> {
        self.state.check_client(&self.revision, self.peer())?;
        if !request.is_connect() && origin.scheme() == Scheme::Https {
            return Err(Refusal::HttpsWithoutTunnel);
        }
        if !request.is_connect() && request.wants_websocket() {
            return Err(Refusal::Upgrade);
        }
        if self.revision.runs.is_some() {
            self.join_run(self.state.current_binding.for_client(request.proxy_login().flatten())?)?;
            self.browser_scope = self.binding().and_then(|binding| binding.browser_scope.clone());
            if let Some(browser_scope) = &self.browser_scope {
                browser_scope.admit(origin)?;
            }
        }
        self.grant = self.presented_grant(request)?;
        if let Some(grant) = &self.grant {
            grant.check(self.state.host.now())?;
        }
        if tunnel.is_some_and(|tunnel| tunnel != origin) {
            return Err(Refusal::OutsideTunnel);
        }
        self.decide(origin).await
    }

    /// Asked of each request, because clients can share a connection.
    fn presented_grant(&self, request: &Request) -> Result<Option<Arc<Grant>>, Refusal> {
        match (self.revision.grants, request.proxy_login()) {
            (GrantMode::Off, _) | (GrantMode::Optional, None) => Ok(None),
            (GrantMode::Required, None) => Err(Refusal::GrantRequired),
            (_, Some(login)) => {
                let grant =
                    login.and_then(|(id, secret)| self.state.grants.presented(&id, &secret));
                grant.map(Some).ok_or(Refusal::GrantUnknown)
            }
        }
    }

    async fn decide(&mut self, origin: &Origin) -> Result<Destination, Refusal> {
        let policy = &self.revision.policy;
        let admitted = policy.admit(origin, self.caller(), self)?;
        self.claim_place(origin)?;
        match admitted {
            Admitted::Checked(destination) => {
                self.addresses =
                    destination.addresses().iter().map(|checked| checked.get().ip()).collect();
                Ok(destination)
            }
            Admitted::Name(name) => {
                // A lookup is traffic too.
                if self.state.audit.is_broken() {
                    return Err(Refusal::AuditUnavailable);
                }
                self.addresses = self.look_up(&name).await?;
                policy.check_answers(&name, &self.addresses, self)
            }
        }
    }

    /// Only a request that has passed the rules may take another connection's place.
    fn claim_place(&self, origin: &Origin) -> Result<(), Refusal> {
        let Some(connection) = self.connection else { return Ok(()) };
        let grant = self.grant.as_ref().map(|grant| grant.id.as_str());
        let now = self.state.host.now();
        self.state.connections.begin_request(connection, grant, origin, &self.revision.limits, now)
    }

    async fn look_up(&self, name: &PermittedName<'_>) -> Result<Arc<[IpAddr]>, Refusal> {
        let route = self.route();
        let grant_ended = if_any(self.grant.as_ref().map(|grant| grant.ended(&self.state.host)));
        let lookup =
            unless(or(or(self.run_ended(), grant_ended), self.evicted()), route.resolve(name));
        let addresses =
            unless(self.state.stopping.wait(), lookup).await.map_err(|()| Refusal::Shutdown)??;
        if addresses.is_empty() && Box::pin(route.has_lost_exit_node()).await {
            return Err(Refusal::ExitNodeLost);
        }
        Ok(addresses)
    }

    fn line<'l>(&'l self, origin: Option<&'l Origin>, refusal: Option<Refusal>) -> Line<'l> {
        Line::Decision {
            id: self.id,
            client: self.peer(),
            run: self.binding().map(|binding| binding.run.as_str()),
            grant: self.grant.as_ref().map(|grant| grant.id.as_str()),
            revision: self.revision.number,
            method: self.method,
            // The marked value is in the name.
            origin: origin.filter(|_| refusal != Some(Refusal::Sensitive)),
            verdict: if refusal.is_none() { "allow" } else { "refuse" },
            reason: refusal.map(Refusal::reason),
            addresses: &self.addresses,
        }
    }
}

impl<H: Host> LocalContext for Admission<'_, H> {
    fn date(&self) -> SystemTime {
        self.state.host.date()
    }

    fn is_own_listener(&self, address: SocketAddr) -> bool {
        self.state.is_own_listener(address)
    }

    fn leaves_by_tailnet(&self) -> bool {
        self.route().is_tailnet()
    }
}
