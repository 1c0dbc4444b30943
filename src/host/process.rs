//! A process's log and signals.

use std::io;

/// Where the audit log goes.
pub trait Log: Send + 'static {
    /// Appends some of `bytes` without waiting. A full pipe is [`io::ErrorKind::WouldBlock`].
    fn append(&mut self, bytes: &[u8]) -> io::Result<usize>;

    /// Whether both are open on one file.
    fn is_same_as(&self, other: &Self) -> bool;
}

/// What the operator can ask of a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// SIGHUP.
    Reload,
    /// SIGTERM or SIGINT.
    Stop,
}

/// The signals that a process has asked to hear.
pub trait Signals: Send + 'static {
    /// The next one. None is lost if the future is dropped.
    fn next(&mut self) -> impl Future<Output = Signal> + Send;
}
