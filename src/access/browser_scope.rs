//! Where an agent's browser may connect. The proxy enforces it, because the browser does not show
//! the broker every request (ZON-2).

use std::sync::Mutex;

use tokio::sync::Notify;

use crate::policy::{Marks, Origin, Refusal, Rules};
use crate::sync::locked;

pub(crate) struct BrowserScope {
    /// What the user lets every page load from.
    resources: Rules,
    pub(crate) marks: Marks,
    /// The origin that the tab shows, or is on its way to.
    page: Mutex<Option<Origin>>,
    change: Notify,
}

impl BrowserScope {
    pub(crate) fn new(resources: Rules, marks: Marks) -> Self {
        Self { resources, marks, page: Mutex::new(None), change: Notify::new() }
    }

    pub(crate) fn limit_to(&self, page: Option<Origin>) {
        *locked(&self.page) = page;
        self.change.notify_waiters();
    }

    pub(crate) fn page(&self) -> Option<Origin> {
        locked(&self.page).clone()
    }

    pub(crate) fn covers(&self, origin: &Origin) -> bool {
        locked(&self.page)
            .as_ref()
            .is_some_and(|page| page == origin || self.resources.allows(origin))
    }

    /// Under a wildcard, a name can carry data to whoever answers its lookup.
    pub(crate) fn admit(&self, origin: &Origin) -> Result<(), Refusal> {
        if self.marks.forbid(&[origin.to_string()], Some(origin)) {
            return Err(Refusal::Sensitive);
        }
        self.covers(origin).then_some(()).ok_or(Refusal::OutOfReach)
    }

    /// Completes once a connection to this origin may no longer be used.
    pub(crate) async fn until_out_of_reach(&self, origin: &Origin) -> Refusal {
        loop {
            let change = self.change.notified();
            if !self.covers(origin) {
                return Refusal::OutOfReach;
            }
            change.await;
        }
    }
}
