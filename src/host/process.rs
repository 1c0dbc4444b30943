//! A process's log and signals.

use std::io;

/// Where the audit log goes.
pub trait Log: Send + 'static {
    /// Appends some of `bytes` without waiting. A full pipe is [`io::ErrorKind::WouldBlock`].
    fn append(&mut self, bytes: &[u8]) -> io::Result<usize>;

    /// Whether both are open on one file.
    fn is_same_as(&self, other: &Self) -> bool;

    /// The file's last `count` bytes, or all of a shorter file. `None` if it cannot be read back.
    fn tail(&self, count: usize) -> Option<Vec<u8>>;

    /// If the file has reached `size`, puts it aside and goes on in a new one of the same name.
    /// Several processes may do so to one file. On any error it stays with the file that it has.
    fn rotate_if_past(&mut self, size: u64);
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
