//! Repeats the writes that a store which is briefly away must not lose (LEA-5, TUN-5).

use std::sync::Arc;
use std::time::Duration;

use super::Runs;
use crate::host::Host;
use crate::store::lease::Release;
use crate::sync::unless;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(5);

impl<H: Host> Runs<H> {
    /// Goes on trying a release until the lease would have expired, or the gateway stops.
    pub(super) fn release_later(&self, release: Release, lease: Duration) {
        let state = Arc::clone(&self.state);
        let records = Arc::clone(&self.records);
        self.spawn(async move {
            let releasing = retry_within(&state.host, lease, || release.attempt(&records));
            let _ = unless(state.stopping.wait(), releasing).await;
        });
    }
}

/// Repeats `write`, ever less often, until it succeeds. `None` if it has not within `limit`.
pub(super) async fn retry_within<T, E, F>(
    host: &impl Host,
    limit: Duration,
    write: impl Fn() -> F,
) -> Option<T>
where
    F: Future<Output = Result<T, E>> + Send,
{
    let began = host.now();
    loop {
        if let Ok(done) = host.until(began + limit, write()).await? {
            return Some(done);
        }
        let waited = host.now() - began;
        let pause = (waited / 16).clamp(FIRST_PAUSE, MAX_PAUSE);
        // A last try needs some time of its own.
        if waited + pause + FIRST_PAUSE > limit {
            return None;
        }
        host.sleep(pause).await;
    }
}
