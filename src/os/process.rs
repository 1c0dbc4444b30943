//! The log and signals of a real process.

use std::fs::{File, OpenOptions};

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use futures_lite::future::or;
use futures_util::FutureExt;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::OFlags;
use tokio::signal::unix::{self, SignalKind};

use super::program::shares_terminal_with_child;
use crate::host::{Log, Signal, Signals};
use crate::sync::if_any;

/// A file, pipe, socket or terminal that is written without ever blocking.
pub struct OsLog {
    file: File,
    can_stall: bool,
    device_and_inode: (u64, u64),
}

impl OsLog {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        // Opening a named pipe would otherwise wait for a reader.
        let flags = OFlags::NONBLOCK.bits().cast_signed();
        Self::new(
            OpenOptions::new()
                .append(true)
                .create(true)
                .mode(0o600)
                .custom_flags(flags)
                .open(path)?,
        )
    }

    pub(super) fn inherited(output: impl AsFd) -> io::Result<Self> {
        Self::new(output.as_fd().try_clone_to_owned()?.into())
    }

    fn new(file: File) -> io::Result<Self> {
        let about = file.metadata()?;
        Ok(Self { can_stall: !about.is_file(), device_and_inode: (about.dev(), about.ino()), file })
    }
}

impl Log for OsLog {
    fn is_same_as(&self, other: &Self) -> bool {
        self.device_and_inode == other.device_and_inode
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.can_stall {
            return self.file.write(bytes);
        }
        // An inherited descriptor is shared, so it cannot be made non-blocking. Once it polls as
        // writable, a write of this size does not block.
        if rustix::event::poll(
            &mut [PollFd::new(&self.file, PollFlags::OUT)],
            Some(&Timespec::default()),
        )? == 0
        {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.file.write(&bytes[..bytes.len().min(rustix::pipe::PIPE_BUF)])
    }
}

/// SIGHUP, SIGTERM and SIGINT.
pub struct OsSignals {
    terminate: unix::Signal,
    interrupt: unix::Signal,
    hangup: Option<unix::Signal>,
}

impl OsSignals {
    pub(super) fn install(is_wrapper: bool) -> io::Result<Self> {
        // A log at the file size limit is a full log, and no reason to die.
        drop(unix::signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        // A child inherits that a signal is ignored, but not that it is handled.
        let is_left_alone = is_wrapper && ignores_hangup();
        Ok(Self {
            terminate: unix::signal(SignalKind::terminate())?,
            interrupt: unix::signal(SignalKind::interrupt())?,
            hangup: (!is_left_alone).then(|| unix::signal(SignalKind::hangup())).transpose()?,
        })
    }
}

impl Signals for OsSignals {
    async fn next(&mut self) -> Signal {
        let interrupted = async {
            while self.interrupt.recv().await.is_some() && shares_terminal_with_child() {}
        };
        let stop = or(self.terminate.recv().map(drop), interrupted).map(|()| Signal::Stop);
        or(stop, if_any(self.hangup.as_mut().map(unix::Signal::recv)).map(|_| Signal::Reload)).await
    }
}

/// As under `nohup`. SIGHUP is the lowest bit of the mask.
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 1)
}
