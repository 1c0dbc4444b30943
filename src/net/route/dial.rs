//! Staggers attempts to connect, and takes whichever succeeds first (DST-9, RFC 8305).

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::host::Host;

/// How long one attempt runs alone before the next starts beside it.
const HEAD_START: Duration = Duration::from_millis(250);

/// The first success or the last error. `None` if there was nothing to try.
pub(super) async fn first_to_connect<T: Send, E: Send>(
    host: &impl Host,
    attempts: impl IntoIterator<Item = impl Future<Output = Result<T, E>> + Send>,
) -> Option<Result<T, E>> {
    let mut untried = attempts.into_iter().fuse();
    let mut running = FuturesUnordered::new();
    let mut last_error = None;
    loop {
        running.extend(untried.next());
        let is_last = untried.size_hint().1 == Some(0);
        let finished = if is_last {
            Some(running.next().await)
        } else {
            host.within(HEAD_START, running.next()).await
        };
        match finished {
            Some(Some(Ok(connected))) => return Some(Ok(connected)),
            Some(Some(Err(error))) => last_error = Some(error),
            Some(None) => return last_error.map(Err),
            None => {}
        }
    }
}
