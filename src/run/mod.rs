//! Runs, and what is stored for them.
//!
//! - `slot`: which run is the gateway's current one.
//! - `life`, `attempt`, `agent`, `resources`: one run, from its `request` to its `record`.
//! - `sign_in`: signs a route's device in.
//! - `routes`, `profiles`: the two stores. `keyring` opens their secrets.

mod agent;
mod attempt;
mod change_error;
#[cfg(test)]
mod format_1;
mod keyring;
mod life;
mod locale;
mod name;
mod profiles;
mod record;
mod request;
mod resources;
mod retry;
mod routes;
mod sign_in;
mod slot;

use std::sync::Arc;

use serde_json::Value;

pub(crate) use change_error::ChangeError;
pub(crate) use life::{Access, Run};
pub use locale::Locale;
pub use name::{Name, RouteId};
pub(crate) use profiles::ProfileId;
pub use record::{Ending, Record};
pub use request::{AgentTerms, RunRequest};
pub use routes::{RouteTerms, Via};
pub(crate) use sign_in::SignIn;

use crate::agent::broker::Approvals;
use crate::agent::profile::Change;
use crate::config::RunSettings;
use crate::host::{Host, StoreAddress, System};
use crate::state::{SetupError, State};
use crate::store::liveness::Liveness;
use crate::store::records::{Records, StoreError};
use crate::sync::Tasks;
use keyring::Keyring;
use profiles::ProfileStore;
use routes::{RouteStore, StoredRoute};
use sign_in::SignIns;
use slot::Slot;

const DEFAULT_STORE: &str = "store.sqlite";

/// The parts that manage runs. Its own methods are the operations that need several of them.
pub(crate) struct Runs<H: Host> {
    state: Arc<State<H>>,
    records: Arc<Records<H>>,
    liveness: Arc<Liveness<H>>,
    keyring: Keyring<H>,
    pub(crate) routes: Arc<RouteStore<H>>,
    pub(crate) profiles: Arc<ProfileStore<H>>,
    pub(crate) slot: Slot,
    pub(crate) sign_ins: SignIns,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) tasks: Tasks,
}

impl<H: Host> Runs<H> {
    pub(crate) fn new(state: Arc<State<H>>, settings: &RunSettings) -> Result<Self, SetupError> {
        let host = &state.host;
        let address = match &settings.store {
            Some(address) => address.clone(),
            None => {
                let folder =
                    host.system().data_folder().map_err(SetupError::cannot("use the store"))?;
                StoreAddress::File(folder.join(DEFAULT_STORE))
            }
        };
        let store = host.system().store(&address).map_err(SetupError::Store)?;
        let records = Arc::new(Records::new(host.clone(), store));
        let liveness = Arc::new(Liveness::new(host.clone(), &address));
        let routes = Arc::new(RouteStore::new(host.clone(), records.clone(), liveness.clone()));
        let profiles = Arc::new(ProfileStore::new(host.clone(), records.clone()));
        Ok(Self {
            keyring: Keyring {
                state: state.clone(),
                routes: routes.clone(),
                profiles: profiles.clone(),
            },
            state,
            records,
            liveness,
            routes,
            profiles,
            slot: Slot::default(),
            sign_ins: SignIns::default(),
            approvals: Arc::default(),
            tasks: Tasks::default(),
        })
    }

    /// Ends the run that has the slot, and starts this one after it.
    pub(crate) fn start(self: &Arc<Self>, request: RunRequest) -> Arc<Run> {
        let run = Arc::new(Run::new(self.host(), request));
        self.slot.hand_to(Arc::clone(&run));
        let runs = Arc::clone(self);
        let own = Arc::clone(&run);
        self.spawn(async move { life::live(&runs, &own).await });
        run
    }

    /// The latest records of all gateways on this store, newest first.
    pub(crate) async fn history(&self, limit: u32) -> Result<Vec<Record>, StoreError> {
        self.records.list(record::PREFIX, limit).await
    }

    /// The sign-in in progress for this route, or else a new one.
    pub(crate) fn sign_in(self: &Arc<Self>, id: RouteId) -> Arc<SignIn> {
        if let Some(earlier) = self.sign_ins.latest(&id).filter(|earlier| !earlier.over.is_set()) {
            return earlier;
        }
        let sign_in = self.sign_ins.begin(&id);
        let runs = Arc::clone(self);
        let own = Arc::clone(&sign_in);
        self.spawn(async move { own.live(&runs, &id).await });
        sign_in
    }

    pub(crate) async fn add_route(&self, terms: RouteTerms) -> Result<StoredRoute, ChangeError> {
        self.routes.add(terms, self.keyring.vault_for_sealing()).await
    }

    pub(crate) async fn remove_route(&self, id: &RouteId) -> Result<StoredRoute, ChangeError> {
        self.sign_ins.give_up(id).await;
        self.routes.remove(id).await
    }

    /// Returns what a listing shows of the profile.
    pub(crate) async fn change_profile(
        &self,
        id: ProfileId<'_>,
        change: &Change,
    ) -> Result<Value, ChangeError> {
        let vault = self.keyring.vault_for_sealing().await?;
        self.profiles.change(id, change, &vault).await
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
}
