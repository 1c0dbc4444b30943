//! What outlives a process: its machine's addresses, files, log and faults.

use std::collections::BTreeMap;
use std::io;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use egress_gateway::host::Log;

use super::Process;
use crate::net::Stage;
use crate::scenario::{Fault, LogState};
use crate::trace::What;

/// What still fits when a disk fills up, so that it does so in the middle of a line.
const LAST_BYTES_OF_A_DISK: usize = 20;

/// A simulated machine.
#[derive(Debug, Default)]
pub struct Machine {
    pub(super) addresses: Vec<IpAddr>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    files: BTreeMap<PathBuf, String>,
    accept_fails: bool,
    log: LogState,
    room_on_full_disk: usize,
    unfinished_line: Vec<u8>,
}

impl Machine {
    /// A machine with this address, besides loopback.
    pub fn at(address: IpAddr) -> Self {
        Self { addresses: vec![address], state: Mutex::default() }
    }

    /// Creates or replaces a file.
    pub fn write_file(&self, path: &str, text: String) {
        self.state().files.insert(path.into(), text);
    }

    /// Breaks or mends something.
    pub fn impair(&self, fault: Fault) {
        let state = &mut *self.state();
        match fault {
            Fault::Accept(fails) => state.accept_fails = fails,
            Fault::Log(log) => (state.log, state.room_on_full_disk) = (log, LAST_BYTES_OF_A_DISK),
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
pub struct SimLog(pub(super) Process);

impl Log for SimLog {
    fn is_same_as(&self, _: &Self) -> bool {
        true
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.system_call(|_| Ok(()))?;
        let state = &mut *self.0.machine.state();
        let count = match state.log {
            LogState::Working => bytes.len(),
            LogState::Stalled => return Err(io::ErrorKind::WouldBlock.into()),
            LogState::Full if state.room_on_full_disk == 0 => {
                return Err(io::ErrorKind::StorageFull.into());
            }
            LogState::Full => bytes.len().min(std::mem::take(&mut state.room_on_full_disk)),
        };
        for piece in bytes[..count].split_inclusive(|&byte| byte == b'\n') {
            state.unfinished_line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut state.unfinished_line);
                self.0.record(What::Logged(
                    String::from_utf8_lossy(line.trim_ascii_end()).into_owned(),
                ));
            }
        }
        Ok(count)
    }
}
