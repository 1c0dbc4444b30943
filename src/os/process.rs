//! The log and signals of a real process.

use std::fs::{File, OpenOptions};
use std::future::poll_fn;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::task::Poll;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::OFlags;
use tokio::signal::unix::{self, SignalKind};

use crate::host::{Log, Signal, Signals};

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
pub struct OsSignals([(unix::Signal, Signal); 3]);

impl OsSignals {
    pub(super) fn install() -> io::Result<Self> {
        // A log at the file size limit is a full log, and no reason to die.
        drop(unix::signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        Ok(Self([
            (unix::signal(SignalKind::terminate())?, Signal::Stop),
            (unix::signal(SignalKind::interrupt())?, Signal::Stop),
            (unix::signal(SignalKind::hangup())?, Signal::Reload),
        ]))
    }
}

impl Signals for OsSignals {
    async fn next(&mut self) -> Signal {
        poll_fn(|cx| {
            let heard = self
                .0
                .iter_mut()
                .find_map(|(stream, signal)| stream.poll_recv(cx).is_ready().then_some(*signal));
            heard.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}
