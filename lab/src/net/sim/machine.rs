//! What outlives a process: its machine's addresses, files, log and faults.

use std::collections::BTreeMap;
use std::io;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, SystemTime};

use egress_gateway::host::{FileId, Log};
use tokio::sync::Notify;

use super::{Installed, Process, with};
use crate::net::Stage;
use crate::scenario::{Fault, LogState, log_file};
use crate::trace::{EventKind, Part, SyscallKind};

/// What still fits when a disk fills up, so that it does so in the middle of a line.
const LAST_BYTES_OF_A_DISK: usize = 20;
/// A slow log takes this many bytes, about a quarter of a line, and then none for this long.
const SLOW_WRITE: usize = 64;
const SLOW_PAUSE: Duration = Duration::from_millis(30);

/// A simulated machine.
#[derive(Debug, Default)]
pub struct Machine {
    pub(super) addresses: Vec<IpAddr>,
    /// The address that listeners see its connections come from, if not the usual one.
    pub(super) source: Option<IpAddr>,
    /// The index of the gateway that it runs, or that its Unix sockets reach.
    pub(super) gateway: usize,
    installed: OnceLock<Weak<dyn Installed>>,
    /// Told of each write in a private folder.
    pub(super) file_written: Notify,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    files: BTreeMap<PathBuf, String>,
    /// Of each process's environment, beside what its installed programs need.
    variables: Vec<(String, String)>,
    /// Private folders, and whether the process that made each still lives.
    folders: BTreeMap<PathBuf, Arc<super::system::Life>>,
    folders_made: u32,
    /// Each byte of the lock file that was ever locked, and whoever has it now.
    locks: BTreeMap<u64, Weak<()>>,
    reboots: u32,
    clock_ahead: Duration,
    clock_behind: Duration,
    is_signing_in: bool,
    accept_fails: bool,
    log: LogState,
    room_on_full_disk: usize,
    slow_log_ready_at: Duration,
    log_renames: u32,
    /// By their numbers.
    log_files: BTreeMap<u32, LogFile>,
}

/// The end of one file of the log. Its finished lines are in the trace.
#[derive(Debug, Default)]
struct LogFile {
    unfinished_line: Vec<u8>,
    /// Whether that line was there when the file was last closed.
    is_torn: bool,
    opened_by: Weak<Process>,
}

impl Machine {
    /// A machine with this address, besides loopback.
    pub fn at(address: IpAddr) -> Self {
        Self::of_gateway(0, address)
    }

    /// The same, for the gateway with this index.
    pub fn of_gateway(gateway: usize, address: IpAddr) -> Self {
        Self { addresses: vec![address], gateway, ..Self::default() }
    }

    /// Gives it the programs and the store that runs need.
    pub fn install(&self, installed: Weak<dyn Installed>) {
        self.installed.get_or_init(|| installed);
    }

    /// Makes its calendar jump. Its monotonic clocks do not.
    pub fn shift_clock(&self, is_ahead: bool, by: Duration) {
        let state = &mut *self.state();
        *if is_ahead { &mut state.clock_ahead } else { &mut state.clock_behind } += by;
        let ahead = state.clock_ahead.as_secs_f64() - state.clock_behind.as_secs_f64();
        let kind = SyscallKind::ClockSet(ahead.round() as i32);
        with(|simulation| simulation.trace_call(self.gateway, kind, None, &[]));
    }

    /// Gives it another boot id. Its processes must have been ended.
    pub fn reboot(&self) {
        self.state().reboots += 1;
    }

    /// Whether a person at it is waiting to approve a device.
    pub fn is_signing_in(&self) -> bool {
        self.state().is_signing_in
    }

    /// Says that one is, or no longer is.
    pub fn set_signing_in(&self, is_signing_in: bool) {
        self.state().is_signing_in = is_signing_in;
    }

    /// Whether a path is a private folder, or inside one.
    pub fn is_private(&self, path: &Path) -> bool {
        self.state().folders.keys().any(|folder| path.starts_with(folder))
    }

    /// How many private folders it has.
    pub fn folder_count(&self) -> usize {
        self.state().folders.len()
    }

    /// Creates or replaces a file in a private folder.
    pub fn write_in_folder(&self, path: &Path, text: String) -> io::Result<()> {
        if !self.is_private(path) {
            return Err(io::ErrorKind::NotFound.into());
        }
        self.state().files.insert(path.into(), text);
        self.file_written.notify_waiters();
        Ok(())
    }

    /// The byte is locked for as long as any clone of the result lives.
    pub(super) fn lock_byte(&self, byte: u64) -> Arc<()> {
        let lock = Arc::new(());
        self.state().locks.insert(byte, Arc::downgrade(&lock));
        lock
    }

    /// `None` if nobody has ever locked it on this machine.
    pub(super) fn is_locked(&self, byte: u64) -> Option<bool> {
        self.state().locks.get(&byte).map(|lock| lock.strong_count() > 0)
    }

    /// All machines come from one image, so that a careless comparison goes wrong: each one's lock
    /// file differs from the first one's in one way. The second is a clone, with another kernel.
    /// The others are containers, of which the fourth and the fifth share the first one's disk.
    pub(super) fn lock_file(&self) -> FileId {
        let reboots = self.state().reboots;
        let gateway = self.gateway as u64;
        let (kernel, device, inode, modified) = match gateway {
            0 | 1 => (gateway, 0, 1, 0),
            3 => (0, 0, 2, 0),
            4 => (0, 0, 1, 1),
            _ => (0, gateway, 1, 0),
        };
        FileId {
            boot: format!("kernel-{kernel}-boot-{reboots}"),
            // A file system may have another number after a restart.
            device: device + 100 * u64::from(reboots),
            inode,
            modified: Duration::from_secs(modified),
        }
    }

    pub(super) fn remove_abandoned_folders(&self) {
        let abandoned =
            Vec::from_iter(self.state().folders.extract_if(.., |_, maker| maker.has_ended()));
        abandoned.iter().for_each(|(folder, _)| self.remove_folder(folder));
    }

    pub(super) fn make_folder(&self, maker: &Process) -> PathBuf {
        self.remove_abandoned_folders();
        let state = &mut *self.state();
        state.folders_made += 1;
        let path = PathBuf::from(format!("/tmp/egress-run-{}", state.folders_made));
        state.folders.insert(path.clone(), Arc::clone(&maker.life));
        path
    }

    pub(super) fn remove_folder(&self, folder: &Path) {
        let state = &mut *self.state();
        state.folders.remove(folder);
        state.files.retain(|path, _| !path.starts_with(folder));
    }

    pub(super) fn installed(&self) -> Option<Arc<dyn Installed>> {
        self.installed.get()?.upgrade()
    }

    pub(super) fn skewed(&self, date: SystemTime) -> SystemTime {
        let state = self.state();
        date + state.clock_ahead - state.clock_behind
    }

    pub(super) fn uptime_at_start(&self) -> Duration {
        Duration::from_hours(1 + self.gateway as u64)
    }

    /// Creates or replaces a file.
    pub fn write_file(&self, path: &str, text: String) {
        self.state().files.insert(path.into(), text);
    }

    /// Puts these into the environment of its processes.
    pub fn set_variables(&self, variables: Vec<(String, String)>) {
        self.state().variables = variables;
    }

    pub(super) fn variables(&self) -> Vec<(String, String)> {
        self.state().variables.clone()
    }

    /// Breaks or mends something.
    pub fn impair(&self, fault: Fault) {
        let state = &mut *self.state();
        match fault {
            Fault::LogRenamed => state.log_renames += 1,
            Fault::Accept(fails) => state.accept_fails = fails,
            Fault::Log(log) => {
                state.log = log;
                state.room_on_full_disk = LAST_BYTES_OF_A_DISK;
            }
        }
    }

    pub(super) fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.state()
            .files
            .get(path)
            .map(|text| text.clone().into_bytes())
            .ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    pub(super) fn accept_fails(&self) -> bool {
        self.state().accept_fails
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The machine's log. A line is recorded when its last byte is written.
pub struct SimLog {
    /// Shared by all that have this file open.
    writer: Arc<Process>,
    file: u32,
}

impl SimLog {
    pub(super) fn open(writer: &Process, path: Option<&Path>) -> io::Result<Self> {
        if path.is_some_and(|path| path.starts_with("/missing")) {
            return Err(io::ErrorKind::NotFound.into());
        }
        let state = &mut *writer.machine.state();
        let file = log_file(path.and_then(Path::to_str), state.log_renames);
        let end = state.log_files.entry(file).or_default();
        if let Some(opener) = end.opened_by.upgrade()
            && Arc::ptr_eq(&opener.life, &writer.life)
        {
            return Ok(Self { writer: opener, file });
        }
        let writer = Arc::new(writer.clone());
        end.is_torn = !end.unfinished_line.is_empty();
        end.opened_by = Arc::downgrade(&writer);
        Ok(Self { writer, file })
    }
}

impl Log for SimLog {
    fn is_same_as(&self, other: &Self) -> bool {
        self.file == other.file
    }

    fn tail(&self, count: usize) -> Option<Vec<u8>> {
        // Finished lines are in the trace, so only the last one's line feed is known here.
        let mut known = b"\n".to_vec();
        known.extend(&self.writer.machine.state().log_files[&self.file].unfinished_line);
        Some(known[known.len().saturating_sub(count)..].to_vec())
    }

    /// A simulated gateway has no log that it rotates itself.
    fn rotate_if_past(&mut self, _: u64) {}

    fn append(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let now = self.writer.system_call(|simulation| Ok(simulation.now))?;
        let state = &mut *self.writer.machine.state();
        if state.log != LogState::Working {
            self.writer.note_fault(Part::Log);
        }
        let room = state.take_room_in_log(now);
        let kind = match room {
            Ok(_) => SyscallKind::LogTook(self.file),
            Err(io::ErrorKind::WouldBlock) => SyscallKind::LogBlocked,
            Err(_) => SyscallKind::LogFailed,
        };
        self.writer.trace_call(kind, None, &[]);
        let count = room?.min(bytes.len());
        let end = state.log_files.entry(self.file).or_default();
        for piece in bytes[..count].split_inclusive(|&byte| byte == b'\n') {
            if let Some(what) = end.append(piece) {
                self.writer.record(what);
            }
        }
        Ok(count)
    }
}

impl LogFile {
    /// Takes all or part of one line, and returns the event if that ends it.
    fn append(&mut self, piece: &[u8]) -> Option<EventKind> {
        let ends_torn_line = self.is_torn && piece == b"\n";
        self.is_torn = false;
        self.unfinished_line.extend_from_slice(piece);
        if !piece.ends_with(b"\n") {
            return None;
        }
        let line = std::mem::take(&mut self.unfinished_line);
        let line = String::from_utf8_lossy(line.trim_ascii_end()).into_owned();
        Some(if ends_torn_line { EventKind::EndedTornLine(line) } else { EventKind::Logged(line) })
    }
}

impl State {
    fn take_room_in_log(&mut self, now: Duration) -> Result<usize, io::ErrorKind> {
        match self.log {
            LogState::Working => Ok(usize::MAX),
            LogState::Stalled => Err(io::ErrorKind::WouldBlock),
            LogState::Slow if now < self.slow_log_ready_at => Err(io::ErrorKind::WouldBlock),
            LogState::Slow => {
                self.slow_log_ready_at = now + SLOW_PAUSE;
                Ok(SLOW_WRITE)
            }
            LogState::Full if self.room_on_full_disk == 0 => Err(io::ErrorKind::StorageFull),
            LogState::Full => Ok(std::mem::take(&mut self.room_on_full_disk)),
        }
    }
}
