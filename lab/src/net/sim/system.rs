//! A simulated process's children, private files and store.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use egress_gateway::host::{ByteProbe, Child, FileId, Host, Program, Signal, StoreAddress, System};
use futures_util::future::BoxFuture;
use tokio::sync::Notify;

use super::store::{Database, SimStore};
use super::{Process, with};
use crate::scenario::DiskFault;
use crate::trace::{self, Actor, RunEvent};

const KILLED: u8 = 128 + 9;
const DATA_FOLDER: &str = "/var/lib/egress-gateway";
/// The longest that a real machine takes to notice that a file has changed.
const FILE_NOTICE: Duration = Duration::from_millis(100);

/// The programs and services that a machine has.
pub trait Installed: Send + Sync {
    /// Starts a program, by way of [`Process::start_child`].
    fn start(self: Arc<Self>, parent: &Process, program: Program) -> io::Result<Process>;

    /// What a command prints.
    fn output_of(&self, command: &[String]) -> BoxFuture<'static, io::Result<Vec<u8>>>;

    /// A gateway makes a file outside its private folders.
    fn create_key_file(&self, maker: &Process, path: &Path, bytes: &[u8]);

    /// The environment that its gateway starts with.
    fn environment(&self) -> Vec<(String, String)>;

    /// What its disk cannot do.
    fn disk_fault(&self) -> DiskFault;

    /// The one store, whatever its address.
    fn database(&self) -> Arc<Database>;

    /// TLS that trusts the world's sites.
    fn tls(&self) -> Arc<rustls::ClientConfig>;
}

/// What a parent can know of a process, and what dies with it.
#[derive(Debug, Default)]
pub(super) struct Life {
    program: OnceLock<trace::Program>,
    status: OnceLock<u8>,
    exit: Notify,
    tied: Mutex<Vec<Process>>,
    /// The locks that it has inherited.
    locks: Mutex<Vec<Arc<()>>>,
    /// How long SIGKILL takes, as in a process that is stuck in the kernel.
    kill_delay: Mutex<Duration>,
    was_killed: OnceLock<()>,
    stderr_tail: OnceLock<&'static str>,
    /// Set once a script around the program has exited, which is all that its parent sees.
    script_status: OnceLock<u8>,
}

impl Life {
    fn locks(&self) -> MutexGuard<'_, Vec<Arc<()>>> {
        self.locks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.status.get().is_some()
    }
}

impl Process {
    /// A process that runs `main` and exits with its result. All but a guard die with this one.
    pub fn start_child<F: Future<Output = u8> + Send + 'static>(
        &self,
        program: trace::Program,
        main: impl FnOnce(Self) -> F,
    ) -> Self {
        let actor = match program {
            trace::Program::Daemon(_) => Actor::Daemon,
            trace::Program::Command(_) | trace::Program::Chromium => Actor::Client,
            trace::Program::Guard(_) => Actor::Guard,
        };
        let child = Self::start(actor, Arc::clone(&self.machine));
        if actor != Actor::Guard {
            self.life.tied.lock().unwrap_or_else(PoisonError::into_inner).push(child.clone());
        }
        child.life.locks().clone_from(&self.life.locks());
        child.life.program.get_or_init(|| program.clone());
        child.note(RunEvent::Started(program));
        let own = child.clone();
        let main = main(child.clone());
        child.spawn(async move { own.end(main.await) });
        child
    }

    /// Adds to the trace, on behalf of its machine's gateway.
    pub fn note(&self, run_event: RunEvent) {
        with(|state| state.record(trace::EventKind::Run(self.machine.gateway, run_event)));
    }

    /// Records that a part of the world behaves differently because of its fault.
    pub fn note_fault(&self, part: trace::Part) {
        with(|state| state.record(trace::EventKind::Encounter(trace::Encounter::Fault(part))));
    }

    /// Whether it has neither exited nor been killed.
    pub fn is_alive(&self) -> bool {
        !self.life.has_ended()
    }

    /// Whether it has been killed, and is still there.
    pub fn is_dying(&self) -> bool {
        self.is_alive() && self.life.was_killed.get().is_some()
    }

    /// Its parent sees it exit, and it goes on.
    pub fn end_script(&self) {
        self.life.script_status.get_or_init(|| 0);
        self.life.exit.notify_waiters();
    }

    /// Writes its last line to standard error.
    pub fn set_stderr_tail(&self, line: &'static str) {
        self.life.stderr_tail.get_or_init(|| line);
    }

    /// From now on it outlives SIGKILL by this long.
    pub fn delay_kills(&self, delay: Duration) {
        *self.life.kill_delay.lock().unwrap_or_else(PoisonError::into_inner) = delay;
    }

    /// Ends it like SIGKILL: its sockets close, and its destructors can do nothing else.
    pub fn kill(&self) {
        self.life.was_killed.get_or_init(|| ());
        let delay = std::mem::take(
            &mut *self.life.kill_delay.lock().unwrap_or_else(PoisonError::into_inner),
        );
        if delay.is_zero() {
            return self.end(KILLED);
        }
        self.note_fault(trace::Part::Daemon);
        let own = self.clone();
        // It may be frozen, so another process keeps the time.
        let kernel = Self::start(Actor::Guard, Arc::clone(&self.machine));
        kernel.clone().spawn(async move {
            kernel.sleep(delay).await;
            own.end(KILLED);
        });
        self.delay_kills(delay);
    }

    /// Ends it with this exit status.
    pub fn end(&self, status: u8) {
        if self.life.status.set(status).is_err() {
            return;
        }
        drop(with(|state| state.scheduler.kill(|process| process == self.id)));
        if let Some(trace::Program::Command(_)) = self.life.program.get() {
            self.note(RunEvent::ExitStatus(status));
        }
        self.life.program.get().inspect(|&program| self.note(RunEvent::Exited(program.clone())));
        self.life.locks().clear();
        self.life.exit.notify_waiters();
        let tied =
            std::mem::take(&mut *self.life.tied.lock().unwrap_or_else(PoisonError::into_inner));
        tied.iter().for_each(Child::kill);
    }

    fn installed(&self) -> io::Result<Arc<dyn Installed>> {
        self.system_call(|_| Ok(()))?;
        self.machine.installed().ok_or_else(|| io::Error::other("this world has no runs"))
    }

    /// A use of the disk, which fails while that has this fault.
    fn use_disk(&self, fault: DiskFault) -> io::Result<()> {
        if self.installed()?.disk_fault() != fault {
            return Ok(());
        }
        self.note_fault(trace::Part::Disk);
        Err(io::Error::other("the disk has a fault"))
    }

    /// Those that share an SQLite file are containers of one machine, so none of them is a clone.
    fn lock_file(&self, path: &Path) -> FileId {
        let mut file = self.machine.lock_file();
        let is_beside_store = path.to_string_lossy().ends_with("-leases");
        if is_beside_store && [1, 2].contains(&self.machine.gateway) {
            file.inode = 10 + self.machine.gateway as u64;
        }
        file
    }

    fn is_signalled(&self, is_kill: bool) -> bool {
        let program = self.life.program.get().filter(|_| self.is_alive());
        program
            .inspect(|&program| {
                self.note(RunEvent::Signalled { program: program.clone(), is_kill })
            })
            .is_some()
    }
}

impl System for Process {
    type Child = Self;
    type Folder = PathBuf;
    type Lock = Arc<()>;
    type Store = SimStore;

    /// Each machine was started at another time, so that comparing two uptimes goes wrong.
    fn uptime(&self) -> Duration {
        self.now() + self.machine.uptime_at_start()
    }

    fn sleep_until_uptime(&self, moment: Duration) -> impl Future<Output = ()> + Send {
        self.sleep_until(moment.saturating_sub(self.machine.uptime_at_start()))
    }

    fn environment(&self) -> Vec<(String, String)> {
        let installed = self.installed().map(|installed| installed.environment());
        [installed.unwrap_or_default(), self.machine.variables()].concat()
    }

    fn start(&self, program: Program) -> io::Result<Self> {
        self.installed()?.start(self, program)
    }

    fn start_with_lock(&self, program: Program, lock: &Arc<()>) -> io::Result<Self> {
        let child = System::start(self, program)?;
        child.life.locks().push(Arc::clone(lock));
        Ok(child)
    }

    fn lock_byte(&self, path: &Path, byte: u64) -> io::Result<(Arc<()>, FileId)> {
        self.use_disk(DiskFault::NoLocks)?;
        if self.machine.is_locked(byte) == Some(true) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        Ok((self.machine.lock_byte(byte), self.lock_file(path)))
    }

    fn probe_byte(&self, path: &Path, byte: u64) -> io::Result<ByteProbe> {
        self.use_disk(DiskFault::NoLocks).map_err(|_| io::ErrorKind::NotFound)?;
        let is_locked = self.machine.is_locked(byte).unwrap_or(false);
        Ok(ByteProbe { file: self.lock_file(path), is_locked })
    }

    /// Each gateway has the same process id, as in containers.
    fn process_name(&self) -> String {
        format!("process 1 on machine-{}", self.machine.gateway)
    }

    /// No work takes time here.
    async fn unblock<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        work()
    }

    async fn file_changed(&self, path: &Path, known: &[u8]) {
        self.note(RunEvent::WatchingState(true));
        loop {
            let written = self.machine.file_written.notified();
            if self.machine.read_file(path).is_ok_and(|bytes| bytes != known) {
                break;
            }
            written.await;
        }
        self.sleep(FILE_NOTICE).await;
        self.note(RunEvent::WatchingState(false));
    }

    async fn output_of(&self, command: &[String]) -> io::Result<Vec<u8>> {
        let printing = self.installed()?.output_of(command);
        printing.await
    }

    fn private_folder(&self) -> io::Result<PathBuf> {
        self.use_disk(DiskFault::NoFolders)?;
        Ok(self.machine.make_folder(self))
    }

    fn remove_abandoned_folders(&self) {
        if self.system_call(|_| Ok(())).is_ok() {
            self.machine.remove_abandoned_folders();
        }
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.system_call(|_| Ok(()))?;
        self.machine.remove_folder(path);
        Ok(())
    }

    fn create_file(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.use_disk(DiskFault::Full)?;
        if self.machine.read_file(path).is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        if path.starts_with(DATA_FOLDER) {
            self.installed()?.create_key_file(self, path, bytes);
            return Ok(());
        }
        self.machine.write_in_folder(path, String::from_utf8_lossy(bytes).into_owned())
    }

    fn open_to_all(&self, path: &Path) -> io::Result<()> {
        self.system_call(|_| Ok(()))?;
        let fields = vec![("path".to_owned(), path.display().to_string())];
        self.note(RunEvent::Noted { subject: "open socket", fields });
        Ok(())
    }

    fn data_folder(&self) -> io::Result<PathBuf> {
        Ok(DATA_FOLDER.into())
    }

    fn store(&self, _: &StoreAddress) -> io::Result<SimStore> {
        Ok(self.installed()?.database().client(self))
    }

    fn tls(&self) -> Arc<rustls::ClientConfig> {
        self.machine.installed().expect("only a run makes requests of its own").tls()
    }
}

impl Child for Process {
    fn terminate(&self) {
        if self.is_signalled(false) {
            self.deliver(Signal::Stop);
        }
    }

    fn kill(&self) {
        if self.is_signalled(true) {
            Self::kill(self);
        }
    }

    async fn exited(&self) -> u8 {
        loop {
            let exit = self.life.exit.notified();
            if let Some(&status) = self.life.script_status.get().or(self.life.status.get()) {
                return status;
            }
            exit.await;
        }
    }

    async fn stderr_tail(&self) -> String {
        self.life.stderr_tail.get().copied().unwrap_or_default().to_owned()
    }
}
