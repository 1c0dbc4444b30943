//! The one place that a gateway's runs take turns in (RTE-3).

use std::sync::{Arc, Mutex};

use super::life::Run;
use super::name::Name;
use super::record::Ending;
use crate::sync::locked;

#[derive(Default)]
pub(crate) struct Slot {
    /// Every earlier run has been told to end.
    latest: Mutex<Option<Arc<Run>>>,
    lock: tokio::sync::Mutex<()>,
}

impl Slot {
    /// Tells the latest run to end, and makes this one the latest.
    pub(super) fn hand_to(&self, run: Arc<Run>) {
        if let Some(earlier) = locked(&self.latest).replace(run) {
            earlier.end(Ending::Replaced);
        }
    }

    /// A run holds it from before its start until its daemon is gone.
    pub(super) async fn enter(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.lock.lock().await
    }

    /// The latest run, if it is this one. An earlier request or another owner has no hold on it.
    pub(crate) fn find(&self, id: &Name, owner: &Name) -> Option<Arc<Run>> {
        locked(&self.latest).clone().filter(|run| run.id == *id && run.request.owner == *owner)
    }
}
