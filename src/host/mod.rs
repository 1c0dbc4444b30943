//! The gateway's only way to the outside: sockets, clocks, tasks, randomness and files.
//!
//! The seam is low on purpose. It takes no host names, so DNS and every decision sit above it.

mod socket;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, SystemTime};

use futures_util::future::{Either, select};

pub use socket::{Datagrams, Listener, Stream};

/// One process's view of its machine.
pub trait Host: Clone + Send + Sync + 'static {
    /// A TCP connection.
    type Stream: Stream;
    /// A TCP listener.
    type Listener: Listener<Stream = Self::Stream>;
    /// A UDP socket with one peer.
    type Datagrams: Datagrams;

    /// Monotonic time since some fixed moment.
    fn now(&self) -> Duration;

    /// The calendar time, which may jump.
    fn date(&self) -> SystemTime;

    /// Completes once [`Host::now`] has reached `moment`.
    fn sleep_until(&self, moment: Duration) -> impl Future<Output = ()> + Send;

    /// Runs `task` in the background.
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static);

    /// A number that a peer cannot guess.
    fn random(&self) -> u64;

    /// A whole file.
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// Whether a connection to `ip` would stay on this machine.
    fn owns(&self, ip: IpAddr) -> bool;

    /// Listens for TCP connections.
    fn listen(&self, on: SocketAddr) -> io::Result<Self::Listener>;

    /// Opens a TCP connection.
    fn connect(&self, to: SocketAddr) -> impl Future<Output = io::Result<Self::Stream>> + Send;

    /// Opens a UDP socket on a fresh port, which hears only `peer`.
    fn datagrams(&self, peer: SocketAddr) -> io::Result<Self::Datagrams>;

    /// Completes after `span`.
    fn sleep(&self, span: Duration) -> impl Future<Output = ()> + Send {
        self.sleep_until(self.now() + span)
    }

    /// The result of `work`, or `None` if it takes longer than `limit`.
    fn within<F: Future + Send>(
        &self,
        limit: Duration,
        work: F,
    ) -> impl Future<Output = Option<F::Output>> + Send {
        async move {
            match select(pin!(work), pin!(self.sleep(limit))).await {
                Either::Left((result, _)) => Some(result),
                Either::Right(_) => None,
            }
        }
    }
}
