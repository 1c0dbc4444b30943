//! Runs: the one slot that they take turns in, and the routes that they use (RTE-3).

mod agent;
mod attempt;
mod catalogue;
#[cfg(test)]
mod format_1;
mod life;
mod locale;
mod name;
mod profiles;
mod record;
mod resources;
mod retry;
mod sealing;
mod sign_in;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

pub(crate) use catalogue::CatalogueError;
pub(crate) use life::{Request, Run};
pub(crate) use name::{Name, RouteId};
pub(crate) use profiles::ProfileId;
pub(crate) use record::{Ending, Record};
pub(crate) use sign_in::SignIn;

use crate::agent::broker::Approvals;
use crate::config::RunSettings;
use crate::host::{Host, StoreAddress, System};
use crate::state::{SetupError, State};
use crate::store::liveness::Liveness;
use crate::store::records::Records;
use crate::sync::{Tasks, locked, unless};

const DEFAULT_STORE: &str = "store.sqlite";

pub(crate) struct Runs<H: Host> {
    state: Arc<State<H>>,
    records: Arc<Records<H>>,
    liveness: Liveness<H>,
    /// Every earlier run has been told to end.
    latest: Mutex<Option<Arc<Run>>>,
    /// A run holds it from before its start until its daemon is gone.
    slot: tokio::sync::Mutex<()>,
    sign_ins: Mutex<BTreeMap<String, Arc<SignIn>>>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) tasks: Tasks,
}

impl<H: Host> Runs<H> {
    pub(crate) fn new(state: Arc<State<H>>, settings: &RunSettings) -> Result<Self, SetupError> {
        let system = state.host.system();
        let address = match &settings.store {
            Some(address) => address.clone(),
            None => {
                let folder = system.data_folder().map_err(SetupError::cannot("use the store"))?;
                StoreAddress::File(folder.join(DEFAULT_STORE))
            }
        };
        let store = system.store(&address).map_err(SetupError::Store)?;
        Ok(Self {
            records: Arc::new(Records::new(state.host.clone(), store)),
            liveness: Liveness::new(state.host.clone(), &address),
            state,
            latest: Mutex::default(),
            slot: tokio::sync::Mutex::default(),
            sign_ins: Mutex::default(),
            approvals: Arc::default(),
            tasks: Tasks::default(),
        })
    }

    /// Ends the run that has the slot, and starts this one after it.
    pub(crate) fn start(self: &Arc<Self>, request: Request) -> Arc<Run> {
        let run = Arc::new(Run::new(self.host(), request));
        if let Some(earlier) = locked(&self.latest).replace(Arc::clone(&run)) {
            earlier.end(Ending::Replaced);
        }
        let runs = Arc::clone(self);
        let own = Arc::clone(&run);
        self.spawn(async move { life::live(&runs, &own).await });
        run
    }

    /// The latest run, if it is this one. An earlier request or another owner has no hold on it.
    pub(crate) fn find(&self, id: &Name, owner: &Name) -> Option<Arc<Run>> {
        locked(&self.latest).clone().filter(|run| run.id == *id && run.request.owner == *owner)
    }

    /// What waits for a person, after the question with this number. A wait ends with the gateway.
    pub(crate) async fn questions(&self, after: u64, waits: bool) -> Vec<serde_json::Value> {
        loop {
            let waiting = self.approvals.waiting(after);
            if !waits
                || !waiting.is_empty()
                || unless(self.state.draining.wait(), self.approvals.one_waiting(after))
                    .await
                    .is_err()
            {
                return waiting;
            }
        }
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let running = self.tasks.enter();
        self.host().spawn(async move {
            task.await;
            drop(running);
        });
    }

    fn host(&self) -> &H {
        &self.state.host
    }

    fn settings(&self) -> Arc<RunSettings> {
        self.state.revision().runs.clone().expect("a reload cannot remove `runs`")
    }
}
