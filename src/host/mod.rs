//! The gateway's only way to the outside: sockets, clocks, tasks, randomness, files and signals.
//!
//! The seam is low on purpose. It takes no host names, so DNS and every decision sit above it.

mod process;
mod socket;
mod store;
mod system;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;

pub use process::{Log, Signal, Signals};
pub use socket::{Datagrams, Listener, MoveError, Stream, copy};
pub use store::{Reading, Store, StoreAddress};
pub use system::{ByteProbe, Child, FileId, Invocation, Program, System};

/// One process's view of its machine.
pub trait Host: Clone + Send + Sync + 'static {
    /// A connection, by TCP or to a Unix socket.
    type Stream: Stream;
    /// A TCP listener.
    type Listener: Listener<Stream = Self::Stream>;
    /// A UDP socket with one peer.
    type Datagrams: Datagrams;
    /// A listener on a Unix socket.
    type LocalListener: Listener;
    /// An open log.
    type Log: Log;
    /// This process's signals.
    type Signals: Signals;
    /// Programs, private files and the store.
    type System: System;

    /// What runs need besides sockets.
    fn system(&self) -> &Self::System;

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

    /// Opens a file for appending, or without a path, standard output.
    fn open_log(&self, path: Option<&Path>) -> io::Result<Self::Log>;

    /// Tells the operator something, on standard error. It never waits.
    fn report(&self, message: &str);

    /// Starts hearing signals.
    fn signals(&self) -> io::Result<Self::Signals>;

    /// Listens for TCP connections. The address has the real port if port 0 was asked for.
    fn listen(&self, on: SocketAddr) -> io::Result<(Self::Listener, SocketAddr)>;

    /// Listens on a Unix socket that only this user can connect to.
    fn listen_locally(&self, path: &Path) -> io::Result<Self::LocalListener>;

    /// Opens a TCP connection.
    fn connect(&self, to: SocketAddr) -> impl Future<Output = io::Result<Self::Stream>> + Send;

    /// Connects to a Unix socket.
    fn connect_locally(&self, path: &Path)
    -> impl Future<Output = io::Result<Self::Stream>> + Send;

    /// Opens a UDP socket on a fresh port, which hears only `peer`.
    fn datagrams(&self, peer: SocketAddr) -> io::Result<Self::Datagrams>;

    /// 128 such bits, in hex.
    fn random_text(&self) -> String {
        format!("{:016x}{:016x}", self.random(), self.random())
    }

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
        self.until(self.now() + limit, work)
    }

    /// The result of `work`, or `None` if it is not done by `moment`.
    fn until<F: Future + Send>(
        &self,
        moment: Duration,
        work: F,
    ) -> impl Future<Output = Option<F::Output>> + Send {
        futures_lite::future::or(work.map(Some), self.sleep_until(moment).map(|()| None))
    }
}
