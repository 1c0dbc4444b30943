//! Locks on single bytes of an empty file. Each belongs to an open file description, so children
//! can inherit it, and it ends with the last process that has it.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use crate::host::{ByteProbe, FileId};

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
/// A script around the daemon may use the descriptors below this one for itself.
const LOWEST_DESCRIPTOR: i32 = 10;

/// A locked byte.
pub struct OsLock(OwnedFd);

impl OsLock {
    pub(super) fn take(path: &Path, byte: u64) -> io::Result<(Self, FileId)> {
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
        ofd::lock(&file, byte)?;
        let id = identify(&file)?;
        Ok((Self(file.into()), id))
    }

    /// A descriptor for a child to inherit.
    pub(super) fn share(&self) -> io::Result<OwnedFd> {
        Ok(rustix::io::fcntl_dupfd_cloexec(&self.0, LOWEST_DESCRIPTOR)?)
    }
}

pub(super) fn probe(path: &Path, byte: u64) -> io::Result<ByteProbe> {
    let file = File::open(path)?;
    Ok(ByteProbe { is_locked: ofd::is_locked(&file, byte)?, file: identify(&file)? })
}

fn identify(file: &File) -> io::Result<FileId> {
    let metadata = file.metadata()?;
    Ok(FileId {
        boot: fs::read_to_string(BOOT_ID)?.trim().to_owned(),
        device: metadata.dev(),
        inode: metadata.ino(),
        modified: metadata.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default(),
    })
}

#[cfg(target_os = "linux")]
mod ofd {
    use std::fs::File;
    use std::io;

    use nix::fcntl::{FcntlArg, fcntl};
    use nix::libc;

    pub(super) fn lock(file: &File, byte: u64) -> io::Result<()> {
        fcntl(file, FcntlArg::F_OFD_SETLK(&exclusive(byte)?))?;
        Ok(())
    }

    pub(super) fn is_locked(file: &File, byte: u64) -> io::Result<bool> {
        let mut conflict = exclusive(byte)?;
        fcntl(file, FcntlArg::F_OFD_GETLK(&mut conflict))?;
        Ok(i32::from(conflict.l_type) != libc::F_UNLCK)
    }

    fn exclusive(byte: u64) -> io::Result<libc::flock> {
        Ok(libc::flock {
            l_type: libc::F_WRLCK as _,
            l_whence: libc::SEEK_SET as _,
            l_start: byte.try_into().map_err(io::Error::other)?,
            l_len: 1,
            l_pid: 0,
        })
    }
}

#[cfg(not(target_os = "linux"))]
mod ofd {
    use std::fs::File;
    use std::io;

    pub(super) fn lock(_: &File, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn is_locked(_: &File, _: u64) -> io::Result<bool> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
