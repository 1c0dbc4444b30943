//! The log of a real process, and its rotation.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::OFlags;

use crate::host::Log;

/// Rotated files are kept as `NAME.1`, the newest, up to this number.
const ROTATED_FILES: u32 = 4;

/// A file, pipe, socket or terminal that is written without ever blocking.
pub struct OsLog {
    file: File,
    can_stall: bool,
    device_and_inode: (u64, u64),
    path: Option<PathBuf>,
    /// The same file, if it is a regular one that this user may read.
    reader: Option<File>,
}

impl OsLog {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        // Opening a named pipe would otherwise wait for a reader.
        let flags = OFlags::NONBLOCK.bits().cast_signed();
        let file = OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .custom_flags(flags)
            .open(path)?;
        let log = Self::new(file)?.with_reader(path);
        Ok(Self { path: Some(path.to_owned()), ..log })
    }

    pub(super) fn standard_output() -> io::Result<Self> {
        Ok(Self::inherited(io::stdout())?.with_reader(Path::new("/dev/stdout")))
    }

    pub(super) fn inherited(output: impl AsFd) -> io::Result<Self> {
        Self::new(output.as_fd().try_clone_to_owned()?.into())
    }

    fn new(file: File) -> io::Result<Self> {
        let about = file.metadata()?;
        let can_stall = !about.is_file();
        Ok(Self { file, can_stall, device_and_inode: identity(&about), path: None, reader: None })
    }

    fn with_reader(mut self, path: &Path) -> Self {
        if !self.can_stall
            && let Ok(reader) = File::open(path)
            && reader.metadata().is_ok_and(|about| identity(&about) == self.device_and_inode)
        {
            self.reader = Some(reader);
        }
        self
    }

    /// The log that takes this one's place.
    fn rotated(&self, path: &Path) -> io::Result<Self> {
        // The lock lets one process rename the file. The others then find it renamed.
        self.file.try_lock()?;
        let is_current = fs::metadata(path).is_ok_and(|it| identity(&it) == self.device_and_inode);
        let renamed = if is_current { shift_names(path) } else { Ok(()) };
        self.file.unlock()?;
        renamed?;
        Self::open(path)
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

    fn tail(&self, count: usize) -> Option<Vec<u8>> {
        let reader = self.reader.as_ref()?;
        let length = reader.metadata().ok()?.len();
        let start = length.saturating_sub(count as u64);
        let mut tail = vec![0; (length - start) as usize];
        reader.read_exact_at(&mut tail, start).ok()?;
        // A file that is growing may end inside a line that another process is still writing.
        if tail.last() != Some(&b'\n') && reader.metadata().ok()?.len() != length {
            return None;
        }
        Some(tail)
    }

    fn rotate_if_past(&mut self, size: u64) {
        // A file that another process has rotated is past the size too, so no name need be checked.
        if self.file.metadata().is_ok_and(|about| about.len() >= size)
            && let Some(path) = &self.path
            && let Ok(next) = self.rotated(path)
        {
            *self = next;
        }
    }
}

fn shift_names(path: &Path) -> io::Result<()> {
    let numbered = |number: u32| path.with_added_extension(number.to_string());
    for number in (1..ROTATED_FILES).rev() {
        if numbered(number).exists() {
            fs::rename(numbered(number), numbered(number + 1))?;
        }
    }
    fs::rename(path, numbered(1))
}

fn identity(about: &Metadata) -> (u64, u64) {
    (about.dev(), about.ino())
}
