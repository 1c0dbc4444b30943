//! Connections that have no call in progress. Anyone who can reach the socket can open them, so
//! they are limited apart from calls, and the idle ones give way to new ones (CAP-7).

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use crate::host::Host;
use crate::sync::prefer;

/// How long a full lobby keeps a new connection waiting. Those in it have this long to show a token.
const GRACE: Duration = Duration::from_millis(250);

pub(super) struct Lobby {
    seats: Arc<Semaphore>,
    eviction: Notify,
}

/// One connection's place, until this is dropped.
pub(super) type Seat = OwnedSemaphorePermit;

impl Lobby {
    pub(super) fn new(seats: usize) -> Self {
        Self { seats: Arc::new(Semaphore::new(seats)), eviction: Notify::new() }
    }

    /// Evicts the idle connections if the lobby stays full.
    pub(super) async fn enter(&self, host: &impl Host) -> Seat {
        loop {
            if let Some(Ok(seat)) =
                host.within(GRACE, Arc::clone(&self.seats).acquire_owned()).await
            {
                return seat;
            }
            self.eviction.notify_waiters();
        }
    }

    pub(super) fn try_enter(&self) -> Option<Seat> {
        Arc::clone(&self.seats).try_acquire_owned().ok()
    }

    /// The result of waiting for a peer, or `None` if the connection is evicted first.
    pub(super) async fn idle<F: Future>(&self, waiting: F) -> Option<F::Output> {
        // What has arrived by then still counts.
        prefer(waiting, self.eviction.notified()).await
    }
}
