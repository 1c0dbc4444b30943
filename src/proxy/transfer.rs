//! One allowed request or tunnel, for as long as its authority lasts.
//!
//! It counts the bytes, says when it must be cut, and on any path writes the closing audit line.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use futures_lite::future::or;
use futures_util::FutureExt;

use super::admission::Admission;
use super::reply::Failure;
use crate::access::binding::Binding;
use crate::access::connections::Connection;
use crate::access::grant::Grant;
use crate::config::{GrantMode, Limits};
use crate::host::Host;
use crate::net::route::Connected;
use crate::policy::{Admitted, Destination, Origin, Refusal, Scheme};
use crate::state::Revision;
use crate::sync::{if_any, locked, unless};
use crate::telemetry::audit::Line;

pub(super) struct AllowedTransfer<'a, H: Host> {
    decision: Admission<'a, H>,
    pub(super) origin: Origin,
    destination: Destination,
    address: Mutex<Option<SocketAddr>>,
    outcome: OnceLock<&'static str>,
    sent: AtomicU64,
    received: AtomicU64,
}

/// Which way bytes go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    ToSite,
    FromSite,
}

/// Whom a site connection was opened for. It serves no other grant, route or origin (DST-10).
#[derive(PartialEq)]
pub(super) struct Purpose {
    grant: Option<String>,
    /// Unlike its id, no other run has the same.
    run_secret: Option<String>,
    revision: u64,
    origin: Origin,
}

impl Purpose {
    pub(super) fn for_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }
}

impl<'a, H: Host> AllowedTransfer<'a, H> {
    pub(super) fn new(
        decision: Admission<'a, H>,
        origin: Origin,
        destination: Destination,
    ) -> Self {
        let (address, outcome, sent, received) = Default::default();
        Self { decision, origin, destination, address, outcome, sent, received }
    }

    pub(super) fn host(&self) -> &'a H {
        &self.decision.state.host
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.decision.revision.limits
    }

    /// How long it may be silent (CAP-3).
    pub(super) fn idle_limit(&self) -> Duration {
        if self.grant().is_some() { self.limits().idle } else { self.limits().idle_without_grant }
    }

    /// How long its site may take to start an answer.
    pub(super) fn answer_limit(&self) -> Duration {
        if self.grant().is_some() {
            self.limits().answer
        } else {
            self.limits().answer_without_grant
        }
    }

    pub(super) fn connection(&self) -> Option<&'a Connection> {
        self.decision.connection.map(Arc::as_ref)
    }

    pub(super) fn grant(&self) -> Option<&Arc<Grant>> {
        self.decision.grant.as_ref()
    }

    pub(super) fn binding(&self) -> Option<&Arc<Binding<H>>> {
        self.decision.binding()
    }

    pub(super) fn purpose(&self) -> Purpose {
        let grant = self.grant().map(|grant| grant.id.clone());
        let run_secret = self.decision.binding().map(|binding| binding.secret.clone());
        Purpose {
            grant,
            run_secret,
            revision: self.decision.revision.number,
            origin: self.origin.clone(),
        }
    }

    pub(super) fn leads_to(&self, address: SocketAddr) -> bool {
        self.destination.addresses().iter().any(|checked| checked.get() == address)
    }

    pub(super) fn required_server_name(&self) -> Option<&str> {
        let mut caller = self.decision.caller();
        // A browser's scope is a list of names, as a grant is.
        caller.granted = caller.granted.or(self
            .decision
            .browser_scope
            .as_ref()
            .map(|_| std::slice::from_ref(&self.origin)));
        self.decision.revision.policy.required_server_name(&self.origin, caller)
    }

    /// For a tunnel that is not relayed unseen, the origin whose plain requests it may carry (HTTP-7).
    pub(super) fn plain_origin(&self) -> Option<Origin> {
        if self.origin.scheme() == Scheme::Http {
            return Some(self.origin.clone());
        }
        self.required_server_name()?;
        self.decision.admitted_without_tls(&self.origin)
    }

    pub(super) async fn dial(&self) -> Result<Connected<H::Stream>, Failure> {
        let dialling = Box::pin(self.decision.route().dial(&self.destination));
        unless(self.withdrawn(), dialling).await?.map_err(Failure::Unreachable)
    }

    pub(super) fn carries_half_close(&self) -> bool {
        self.decision.route().carries_half_close(&self.destination)
    }

    pub(super) fn note_address(&self, address: SocketAddr) {
        *locked(&self.address) = Some(address);
    }

    /// The first outcome stands.
    pub(super) fn note_outcome(&self, outcome: Result<(), Failure>) {
        self.outcome.get_or_init(|| outcome.map_or_else(Failure::reason, |()| "done"));
    }

    /// The most that should move next: one byte past the budget shows that it is spent (CAP-4).
    pub(super) fn allowance(&self, wanted: usize) -> usize {
        self.grant().map_or(wanted, |grant| {
            grant.bytes_left().saturating_add(1).min(wanted as u64) as usize
        })
    }

    pub(super) fn count(&self, direction: Direction, bytes: usize) {
        let counter = if direction == Direction::ToSite { &self.sent } else { &self.received };
        counter.fetch_add(bytes as u64, Relaxed);
        if let Some(grant) = self.grant() {
            grant.charge(bytes as u64);
        }
    }

    /// For a loop that moves bytes without yielding, and so would not see [`AllowedTransfer::withdrawn`].
    pub(super) fn check(&self) -> Result<(), Failure> {
        if self.has_run_ended() {
            return Err(Failure::RunEnded);
        }
        Ok(self.grant().map_or(Ok(()), |grant| grant.check(self.host().now()))?)
    }

    fn has_run_ended(&self) -> bool {
        self.binding().is_some_and(|binding| binding.check(self.host()).is_err())
    }

    /// Why it was dropped before it had an outcome.
    fn cause_of_abandonment(&self) -> Failure {
        if self.decision.state.stopping.is_set() {
            Failure::Shutdown
        } else if self.has_run_ended() {
            Failure::RunEnded
        } else {
            Failure::ClientGone
        }
    }

    /// Completes, with the reason, as soon as no more bytes may pass (CAP-2).
    pub(super) async fn withdrawn(&self) -> Failure {
        let grant_ended = if_any(self.grant().map(|grant| grant.ended(self.host())));
        let out_of_reach = if_any(
            self.decision
                .browser_scope
                .as_ref()
                .map(|browser_scope| Box::pin(browser_scope.until_out_of_reach(&self.origin))),
        );
        let refused = async {
            let run_ended = self.decision.run_ended().map(|_| Failure::RunEnded);
            let refusal = or(grant_ended, or(out_of_reach, self.decision.evicted()));
            or(run_ended, or(refusal.map(Failure::Refused), self.no_longer_allowed())).await
        };
        unless(self.decision.state.stopping.wait(), refused).await.unwrap_or(Failure::Shutdown)
    }

    /// Judges the transfer again at each reload, and when its local exception runs out.
    async fn no_longer_allowed(&self) -> Failure {
        let mut revision = Arc::clone(&self.decision.revision);
        let mut local_until = self.destination.local_until();
        loop {
            let time_left =
                local_until.map(|end| end.duration_since(self.host().date()).unwrap_or_default());
            let _ = unless(
                revision.replaced.wait(),
                if_any(time_left.map(|left| self.host().sleep(left))),
            )
            .await;
            revision = self.decision.state.revision();
            match self.judge_again(&revision) {
                Ok(_) if self.lacks_hello_for(&revision) => return Failure::WrongHello,
                Ok(until) => local_until = until,
                Err(refusal) => return refusal.into(),
            }
        }
    }

    /// Whether it is a tunnel whose first bytes went unchecked, and would now be checked (HTTP-7).
    fn lacks_hello_for(&self, revision: &Revision<H>) -> bool {
        self.origin.scheme() == Scheme::Https
            && self.required_server_name().is_none()
            && revision.policy.required_server_name(&self.origin, self.decision.caller()).is_some()
    }

    fn judge_again(&self, revision: &Revision<H>) -> Result<Option<SystemTime>, Refusal> {
        let here @ Admission { addresses, .. } = &self.decision;
        here.state.check_client(revision, here.peer())?;
        if revision.grants == GrantMode::Required && self.grant().is_none() {
            return Err(Refusal::GrantRequired);
        }
        match revision.policy.admit(&self.origin, self.decision.caller(), here)? {
            Admitted::Checked(destination) => Ok(destination.local_until()),
            Admitted::Name(name) => {
                revision.policy.check_answers(&name, addresses, here).map(|_| None)
            }
        }
    }
}

impl<H: Host> Drop for AllowedTransfer<'_, H> {
    fn drop(&mut self) {
        let Admission { state, id, .. } = self.decision;
        let outcome =
            self.outcome.get().copied().unwrap_or_else(|| self.cause_of_abandonment().reason());
        let address = *self.address.get_mut().unwrap_or_else(PoisonError::into_inner);
        let sent = *self.sent.get_mut();
        let received = *self.received.get_mut();
        state.audit.note(&Line::End { id, outcome, address, sent, received });
        state.metrics.allowed.count(outcome);
        state.metrics.bytes_sent.fetch_add(sent, Relaxed);
        state.metrics.bytes_received.fetch_add(received, Relaxed);
    }
}
