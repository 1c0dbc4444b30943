//! The decision that every request goes through, each time (DST-10), and its record (AUD-1).

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use super::passage::Passage;
use crate::audit::{DecisionId, Line, Recorded};
use crate::config::GrantMode;
use crate::grant::Grant;
use crate::host::Host;
use crate::http::Request;
use crate::policy::{Admitted, Caller, Destination, Origin, Refusal, Scheme};
use crate::state::{Revision, State};
use crate::sync::unless;

/// Any other is logged as `other`, since a method is text that a client chose.
const USUAL_METHODS: [&str; 9] =
    ["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"];

/// One decision, and what it has found out so far.
pub(super) struct Inquiry<'a, H: Host> {
    pub(super) state: &'a State<H>,
    pub(super) revision: Arc<Revision<H>>,
    pub(super) id: DecisionId,
    pub(super) grant: Option<Arc<Grant>>,
    /// What the name resolved to, or the literal or local addresses.
    pub(super) addresses: Arc<[IpAddr]>,
    client: Option<SocketAddr>,
    method: Option<&'static str>,
}

impl<'a, H: Host> Inquiry<'a, H> {
    pub(super) fn new(state: &'a State<H>, client: Option<SocketAddr>) -> Self {
        let (revision, id) = (state.revision(), state.audit.next_id());
        Self { state, revision, id, grant: None, addresses: Arc::default(), client, method: None }
    }

    /// Decides, and records the decision before anything is dialled.
    pub(super) async fn admit(mut self, request: &Request) -> Result<Passage<'a, H>, Refusal> {
        self.method = Some(
            USUAL_METHODS.into_iter().find(|&usual| usual == request.method).unwrap_or("other"),
        );
        let parsed = if request.is_connect() {
            Origin::of_tunnel(&request.target)
        } else {
            Origin::of_url(&request.target)
        };
        let origin = match parsed {
            Ok(origin) => origin,
            Err(refusal) => return Err(self.refuse(None, refusal).await),
        };
        let destination = match self.judge(request, &origin).await {
            Ok(destination) => destination,
            Err(refusal) => return Err(self.refuse(Some(&origin), refusal).await),
        };
        let recorded = self.state.audit.write(&self.line(Some(&origin), None)).await;
        if recorded == Recorded::Written {
            return Ok(Passage::new(self, origin, destination));
        }
        let refusal = Refusal::AuditUnavailable;
        self.state.metrics.refused.count(refusal.reason());
        if recorded == Recorded::Waiting {
            self.state.audit.note(&Line::End {
                id: self.id,
                outcome: refusal.reason(),
                address: None,
                sent: 0,
                received: 0,
            });
        }
        Err(refusal)
    }

    /// Records a refusal, which stands whether or not that succeeds.
    pub(super) async fn refuse(&self, origin: Option<&Origin>, refusal: Refusal) -> Refusal {
        self.state.metrics.refused.count(refusal.reason());
        self.state.audit.write(&self.line(origin, Some(refusal))).await;
        refusal
    }

    pub(super) fn caller(&self) -> Caller<'_> {
        self.grant.as_deref().map_or(Caller::ANONYMOUS, Grant::caller)
    }

    async fn judge(&mut self, request: &Request, origin: &Origin) -> Result<Destination, Refusal> {
        if !request.is_connect() && origin.scheme() == Scheme::Https {
            return Err(Refusal::HttpsWithoutTunnel);
        }
        if !request.is_connect() && request.wants_websocket() {
            return Err(Refusal::Upgrade);
        }
        self.grant = self.presented_grant(request)?;
        if let Some(grant) = &self.grant {
            grant.check(self.state.host.now())?;
        }
        self.decide(origin).await
    }

    /// Asked of each request, because clients can share a connection.
    fn presented_grant(&self, request: &Request) -> Result<Option<Arc<Grant>>, Refusal> {
        match (self.revision.grants, request.fields.values("proxy-authorization").next()) {
            (GrantMode::Off, _) | (GrantMode::Optional, None) => Ok(None),
            (GrantMode::Required, None) => Err(Refusal::GrantRequired),
            (_, Some(authorization)) => {
                self.state.grants.presented(authorization).map(Some).ok_or(Refusal::GrantUnknown)
            }
        }
    }

    async fn decide(&mut self, origin: &Origin) -> Result<Destination, Refusal> {
        let Revision { policy, route, .. } = &*self.revision;
        match policy.admit(origin, self.caller(), self.state)? {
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
                let lookup = unless(self.state.stopping.wait(), route.resolve(&name));
                self.addresses = lookup.await.map_err(|()| Refusal::Shutdown)?;
                policy.check_answers(&name, &self.addresses, self.state)
            }
        }
    }

    fn line<'l>(&'l self, origin: Option<&'l Origin>, refusal: Option<Refusal>) -> Line<'l> {
        Line::Decision {
            id: self.id,
            client: self.client,
            run: None,
            grant: self.grant.as_ref().map(|grant| grant.id.as_str()),
            revision: self.revision.number,
            method: self.method,
            origin,
            verdict: if refusal.is_none() { "allow" } else { "refuse" },
            reason: refusal.map(Refusal::reason),
            addresses: &self.addresses,
        }
    }
}
