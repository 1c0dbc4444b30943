//! Connects to whichever checked address answers first (DST-9, RFC 8305).

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::host::Host;
use crate::policy::CheckedAddr;

const CONNECT_LIMIT: Duration = Duration::from_secs(15);
/// How long one attempt runs alone before the next starts beside it.
const HEAD_START: Duration = Duration::from_millis(250);

pub(crate) struct Connected<S> {
    pub(crate) stream: S,
    pub(crate) address: SocketAddr,
}

pub(super) async fn first_to_connect<H: Host>(
    host: &H,
    addresses: &[CheckedAddr],
) -> io::Result<Connected<H::Stream>> {
    let outcome = host.within(CONNECT_LIMIT, race(host, addresses)).await;
    outcome.unwrap_or_else(|| Err(io::ErrorKind::TimedOut.into()))
}

async fn race<H: Host>(host: &H, addresses: &[CheckedAddr]) -> io::Result<Connected<H::Stream>> {
    let mut untried = addresses.iter();
    let mut attempts = FuturesUnordered::new();
    let mut last_error = io::ErrorKind::HostUnreachable.into();
    loop {
        attempts.extend(untried.next().map(|checked| attempt(host, checked)));
        let finished = if untried.len() == 0 {
            Some(attempts.next().await)
        } else {
            host.within(HEAD_START, attempts.next()).await
        };
        match finished {
            Some(Some(Ok(connected))) => return Ok(connected),
            Some(Some(Err(error))) => last_error = error,
            Some(None) => return Err(last_error),
            None => {}
        }
    }
}

async fn attempt<H: Host>(host: &H, checked: &CheckedAddr) -> io::Result<Connected<H::Stream>> {
    let address = checked.get();
    Ok(Connected { stream: host.connect(address).await?, address })
}
