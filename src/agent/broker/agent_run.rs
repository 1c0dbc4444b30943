//! What every part of the broker knows of its run. None of it changes.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::memory::{Limits, Pool};
use crate::access::binding::Binding;
use crate::access::browser_scope::BrowserScope;
use crate::agent::profile::Profile;
use crate::config::RunSettings;
use crate::host::Host;
use crate::policy::Origin;
use crate::state::State;
use crate::sync::unless;

/// For a caller to send its call, and again to take the reply.
pub(super) const CALLER_TIMEOUT: Duration = Duration::from_secs(60);

/// What the user has given a run. Nothing that happens in the run adds to it.
pub(crate) struct AgentScope {
    /// Where the task is meant to go.
    pub(crate) sites: Vec<Origin>,
    pub(crate) profile: Profile,
    pub(crate) browser_scope: Arc<BrowserScope>,
    pub(crate) has_reader: bool,
    pub(crate) has_approver: bool,
}

pub(super) struct AgentRun<H: Host> {
    pub(super) state: Arc<State<H>>,
    pub(super) binding: Arc<Binding<H>>,
    pub(super) settings: Arc<RunSettings>,
    pub(super) scope: AgentScope,
    pub(super) limits: Limits,
    pub(super) pool: Arc<Pool<H>>,
    /// How long a call waits for its turn or for memory. The one in its way may wait for a person.
    pub(super) wait_limit: Duration,
}

impl<H: Host> AgentRun<H> {
    pub(super) fn new(
        state: Arc<State<H>>,
        binding: Arc<Binding<H>>,
        settings: Arc<RunSettings>,
        scope: AgentScope,
        has_browser: bool,
    ) -> Self {
        let limits = Limits::new(settings.memory, has_browser, scope.has_reader);
        let wait_limit = settings.approval + CALLER_TIMEOUT;
        let pool = Pool::new(state.host.clone(), limits.pool, wait_limit);
        Self { state, binding, settings, scope, limits, pool, wait_limit }
    }

    /// Starts a task that ends with the run's egress, and that its teardown waits for.
    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let host = self.host().clone();
        let binding = Arc::clone(&self.binding);
        let using = binding.users.enter();
        self.host().spawn(async move {
            let _ = unless(binding.ended(&host), task).await;
            drop(using);
        });
    }

    pub(super) fn host(&self) -> &H {
        &self.state.host
    }

    pub(super) fn since_epoch(&self) -> Duration {
        self.host().date().duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}
