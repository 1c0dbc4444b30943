//! The route that a run is bound to, and who may use it (RTE-2, RTE-3).

use std::future::poll_fn;
use std::sync::{Arc, PoisonError, RwLock};
use std::task::Poll;

use subtle::ConstantTimeEq;

use crate::access::browser_scope::BrowserScope;
use crate::host::Host;
use crate::net::route::Route;
use crate::policy::Refusal;
use crate::store::lease::Term;
use crate::sync::{Latch, Tasks, unless};

/// It has no `Debug`, so that its secret cannot be printed by accident.
pub(crate) struct Binding<H> {
    pub(crate) run: String,
    pub(crate) owner: String,
    pub(crate) secret: String,
    pub(crate) route: Route<H>,
    /// If the run is an agent's.
    pub(crate) browser_scope: Option<Arc<BrowserScope>>,
    /// The requests and tunnels that use it.
    pub(crate) users: Tasks,
    term: Arc<Term>,
    cut: Latch,
}

/// The binding that clients get, if there is one.
pub(crate) struct CurrentBinding<H>(RwLock<Option<Arc<Binding<H>>>>);

impl<H: Host> Binding<H> {
    pub(crate) fn new(
        host: &H,
        run: &str,
        owner: &str,
        route: Route<H>,
        browser_scope: Option<Arc<BrowserScope>>,
        term: Arc<Term>,
    ) -> Self {
        let secret = host.random_text();
        let run = run.to_owned();
        let owner = owner.to_owned();
        Self {
            run,
            owner,
            secret,
            route,
            browser_scope,
            users: Tasks::default(),
            term,
            cut: Latch::default(),
        }
    }

    pub(crate) fn cut(&self) {
        self.cut.set();
    }

    /// It reads the clock itself: after a freeze, a relay may run before the watchdog does.
    pub(crate) fn check(&self, host: &H) -> Result<(), Refusal> {
        if self.cut.is_set() || self.term.has_lapsed(host) { Err(Refusal::NoRoute) } else { Ok(()) }
    }

    /// Completes, with the reason, as soon as nothing more may pass.
    pub(crate) async fn ended(&self, host: &H) -> Refusal {
        let seen_in_passing =
            poll_fn(|_| self.check(host).err().map_or(Poll::Pending, Poll::Ready));
        unless(self.cut.wait(), seen_in_passing).await.unwrap_or(Refusal::NoRoute)
    }

    fn is_proved_by(&self, run: &str, secret: &str) -> bool {
        self.run == run && bool::from(self.secret.as_bytes().ct_eq(secret.as_bytes()))
    }
}

impl<H: Host> CurrentBinding<H> {
    pub(crate) fn nothing() -> Self {
        Self(RwLock::new(None))
    }

    pub(crate) fn set(&self, binding: Option<Arc<Binding<H>>>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = binding;
    }

    /// The binding of the client that presents this login. Other work on the machine gets none.
    pub(crate) fn for_client(
        &self,
        login: Option<(String, String)>,
    ) -> Result<Arc<Binding<H>>, Refusal> {
        let current_binding = self.0.read().unwrap_or_else(PoisonError::into_inner).clone();
        let binding = current_binding.ok_or(Refusal::NoRoute)?;
        let (run, secret) = login.ok_or(Refusal::RunRequired)?;
        if binding.is_proved_by(&run, &secret) { Ok(binding) } else { Err(Refusal::NoRoute) }
    }
}
