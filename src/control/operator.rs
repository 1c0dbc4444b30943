//! What an operator can do with runs, routes, profiles and approvals.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{BAD_REQUEST, CONFLICT, ControlError, NOT_FOUND};
use crate::agent::broker::Question;
use crate::agent::profile::Change;
use crate::host::Host;
use crate::run::{
    Access, Name, ProfileId, Record, RouteId, RouteTerms, Run, RunRequest, Runs, SignIn,
};
use crate::state::State;
use crate::sync::unless;

/// The control interface of one gateway. A method that returns JSON gives a listing to print.
#[derive(Clone)]
pub struct Operator<H: Host> {
    pub(crate) state: Arc<State<H>>,
    pub(crate) runs: Option<Arc<Runs<H>>>,
}

/// A run that has started.
#[derive(Serialize)]
pub struct StartedRun {
    #[serde(flatten)]
    record: Record,
    #[serde(flatten)]
    access: Access,
    #[serde(skip)]
    run: Arc<Run>,
}

/// A route that has been added.
#[derive(Deserialize, Serialize)]
pub struct AddedRoute {
    route: Value,
    /// What its tailnet must be told.
    pub advice: Vec<String>,
}

/// A route that has been removed.
#[derive(Deserialize, Serialize)]
pub struct RemovedRoute {
    removed: Value,
    /// What is left to do by hand.
    pub advice: Vec<String>,
}

/// How far a sign-in has come.
#[derive(Deserialize, Serialize)]
pub struct SignInProgress {
    pub(super) signed_in: bool,
    /// Where a person approves the device, while that is awaited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_url: Option<String>,
}

impl<H: Host> Operator<H> {
    /// Does what SIGTERM does.
    pub fn stop(&self) {
        self.state.draining.set();
    }

    /// Completes once the gateway has been told to stop.
    pub async fn until_stopping(&self) {
        self.state.draining.wait().await;
    }

    /// Completes once the run has started, or has failed to.
    pub async fn start_run(&self, request: RunRequest) -> Result<StartedRun, ControlError> {
        request.check().map_err(|advice| ControlError::new(BAD_REQUEST, advice))?;
        let run = self.runs()?.start(request);
        run.settled.wait().await;
        let record = run.record();
        match run.access.get().cloned() {
            Some(access) => Ok(StartedRun { record, access, run }),
            None => Err(ControlError::not_started(record)),
        }
    }

    /// The records of the latest runs.
    pub async fn history(&self, limit: u32) -> Result<Value, ControlError> {
        Ok(json!({ "runs": self.runs()?.history(limit).await? }))
    }

    /// Every owner's routes, without their secrets.
    pub async fn routes(&self) -> Result<Value, ControlError> {
        let routes = self.runs()?.routes.list().await?;
        Ok(json!({ "routes": Vec::from_iter(routes.iter().map(|route| route.described())) }))
    }

    /// Stores a route. It does not sign a device in.
    pub async fn add_route(&self, terms: RouteTerms) -> Result<AddedRoute, ControlError> {
        let route = self.runs()?.add_route(terms).await?;
        Ok(AddedRoute { route: route.described(), advice: route.setup_advice() })
    }

    /// Removes a route and its secret.
    pub async fn remove_route(&self, id: &RouteId) -> Result<RemovedRoute, ControlError> {
        let route = self.runs()?.remove_route(id).await?;
        Ok(RemovedRoute { removed: route.described(), advice: route.removal_advice() })
    }

    /// Completes once there is a URL for a person, or the sign-in is over.
    pub async fn start_sign_in(&self, id: &RouteId) -> Result<SignInProgress, ControlError> {
        let sign_in = self.runs()?.sign_in(id.clone());
        sign_in.settled.wait().await;
        SignInProgress::of(&sign_in)
    }

    /// Completes once the route's latest sign-in is over.
    pub async fn finish_sign_in(&self, id: &RouteId) -> Result<SignInProgress, ControlError> {
        let sign_in = self.latest_sign_in(id)?;
        sign_in.over.wait().await;
        SignInProgress::of(&sign_in)
    }

    /// Every owner's profiles, without their secrets.
    pub async fn profiles(&self) -> Result<Value, ControlError> {
        Ok(json!({ "profiles": self.runs()?.profiles.described().await? }))
    }

    /// The first change makes the profile.
    pub async fn change_profile(
        &self,
        owner: &Name,
        name: &Name,
        change: &Change,
    ) -> Result<Value, ControlError> {
        Ok(self.runs()?.change_profile(ProfileId { owner, name }, change).await?)
    }

    /// Removes a profile and all that it holds.
    pub async fn remove_profile(&self, owner: &Name, name: &Name) -> Result<Value, ControlError> {
        self.runs()?.profiles.remove(ProfileId { owner, name }).await?;
        Ok(json!({ "removed": name }))
    }

    /// The questions after this number, once there is one. The wait ends with the gateway.
    pub(super) async fn next_questions(&self, after: u64) -> Result<Vec<Question>, ControlError> {
        let approvals = &self.runs()?.approvals;
        loop {
            let waiting = approvals.waiting(after);
            if !waiting.is_empty() {
                return Ok(waiting);
            }
            if unless(self.until_stopping(), approvals.one_waiting(after)).await.is_err() {
                return Ok(Vec::new());
            }
        }
    }

    pub(super) fn latest_sign_in(&self, id: &RouteId) -> Result<Arc<SignIn>, ControlError> {
        let none = "this gateway has not been asked to sign that route in";
        self.runs()?.sign_ins.latest(id).ok_or_else(|| ControlError::new(NOT_FOUND, none))
    }

    pub(super) fn runs(&self) -> Result<&Arc<Runs<H>>, ControlError> {
        let none = "this gateway manages no runs; add `runs: {}` to its configuration";
        self.runs.as_ref().ok_or_else(|| ControlError::new(CONFLICT, none))
    }
}

impl StartedRun {
    /// Its last record, once it has been torn down.
    pub async fn ended(&self) -> Record {
        self.run.over.wait().await;
        self.run.record()
    }
}

impl SignInProgress {
    pub(super) fn of(sign_in: &SignIn) -> Result<Self, ControlError> {
        Ok(match sign_in.outcome.get().cloned().transpose()? {
            Some(()) => Self { signed_in: true, approval_url: None },
            None => Self { signed_in: false, approval_url: sign_in.approval_url.get().cloned() },
        })
    }
}
