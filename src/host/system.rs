//! What runs need of a machine besides sockets: programs, private files and a store.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{Store, StoreAddress};

/// The machine that a process runs on.
pub trait System: Send + Sync + 'static {
    /// A program that this process has started.
    type Child: Child;
    /// A private folder. Dropping it removes nothing.
    type Folder: AsRef<Path> + Send + Sync + 'static;
    /// A lock on one byte of a file. It lasts until this is dropped and every process that has
    /// inherited it has exited.
    type Lock: Send + Sync + 'static;
    /// An open store.
    type Store: Store;

    /// A monotonic time that all processes of the machine share, and that counts a suspend.
    fn uptime(&self) -> Duration;

    /// Completes once [`System::uptime`] has reached `moment`.
    fn sleep_until_uptime(&self, moment: Duration) -> impl Future<Output = ()> + Send;

    /// This process's environment, without variables that are not text.
    fn environment(&self) -> Vec<(String, String)>;

    /// Starts a program.
    fn start(&self, program: Program) -> io::Result<Self::Child>;

    /// The same, and the program and all that it starts inherit the lock.
    fn start_with_lock(&self, program: Program, lock: &Self::Lock) -> io::Result<Self::Child>;

    /// Locks one byte of a file, which is made if need be.
    fn lock_byte(&self, path: &Path, byte: u64) -> io::Result<(Self::Lock, FileId)>;

    /// Finds out whether any process, this one included, has that byte locked.
    fn probe_byte(&self, path: &Path, byte: u64) -> io::Result<ByteProbe>;

    /// How a person would find this process, such as `process 41 on web-1`.
    fn process_name(&self) -> String;

    /// Does work that may block or compute for long, without holding up any task. If the future is
    /// dropped, nothing waits for the work.
    fn unblock<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = T> + Send;

    /// Completes within a tenth of a second once a file holds something other than `known`.
    fn file_changed(&self, path: &Path, known: &[u8]) -> impl Future<Output = ()> + Send;

    /// Runs a command to its end, and returns its output if it succeeded.
    fn output_of(&self, command: &[String]) -> impl Future<Output = io::Result<Vec<u8>>> + Send;

    /// Makes a folder that only this user can enter, and removes those of dead processes.
    fn private_folder(&self) -> io::Result<Self::Folder>;

    /// Removes the private folders of processes that have died.
    fn remove_abandoned_folders(&self);

    /// Removes a folder and all that is in it.
    fn remove_folder(&self, path: &Path) -> io::Result<()>;

    /// Makes a file that only this user can read. It appears whole, and never replaces another.
    fn create_file(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;

    /// Lets every user connect to a Unix socket.
    fn open_to_all(&self, socket: &Path) -> io::Result<()>;

    /// Where this user's store and master key are kept by default. It is made if need be.
    fn data_folder(&self) -> io::Result<PathBuf>;

    /// A handle to a store, which connects when it is first used.
    fn store(&self, address: &StoreAddress) -> io::Result<Self::Store>;

    /// TLS that trusts the machine's certificate authorities.
    fn tls(&self) -> Arc<rustls::ClientConfig>;
}

/// What tells one file from another, on any machine. Stored leases hold it.
#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub struct FileId {
    /// A random id that the kernel chose when it started.
    pub boot: String,
    /// Its file system. The number may be another after a restart.
    pub device: u64,
    /// Its number in that file system.
    pub inode: u64,
    /// When it was last written, since the Unix epoch.
    pub modified: Duration,
}

/// The state of one byte's lock.
#[derive(Debug)]
pub struct ByteProbe {
    /// The file that was found at the path.
    pub file: FileId,
    /// Whether a process has the lock.
    pub is_locked: bool,
}

/// What to start.
#[derive(Clone, Debug)]
pub enum Program {
    /// This program again, in a session of its own, to run [`crate::guard`] in this folder.
    Guard(PathBuf),
    /// A program with no input or output, which dies when this process does. A signal reaches all
    /// that it has started.
    Daemon(Invocation),
    /// A run's command, which also dies when this process does.
    Foreground(Invocation),
    /// Like a daemon, with its descriptors 3 and 4 connected to this Unix socket.
    Browser(Invocation, PathBuf),
}

/// A command line and its whole environment.
#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub struct Invocation {
    /// The program, which is looked for on this process's path, and its arguments.
    pub command: Vec<String>,
    /// Nothing else is inherited.
    pub environment: Vec<(String, String)>,
}

/// A running program. Dropping this leaves it running.
pub trait Child: Send + Sync + 'static {
    /// Sends SIGTERM, unless it has exited.
    fn terminate(&self);

    /// Sends SIGKILL, unless it has exited.
    fn kill(&self);

    /// Its exit status, once it has one. A signal counts as 128 plus its number.
    fn exited(&self) -> impl Future<Output = u8> + Send;

    /// The last line that a daemon or a browser wrote to standard error, once it has exited.
    fn stderr_tail(&self) -> impl Future<Output = String> + Send;
}
