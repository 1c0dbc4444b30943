//! Proves that a lease's holder and its daemon are dead, so that nobody waits for its expiry (LEA-5).
//!
//! A holder locks one byte of a file before it takes a lease, and its guard and daemon inherit the
//! lock. The kernel frees that byte only when the last of them has exited. No process id is
//! involved, so a reused id or another namespace cannot mislead.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::host::{FileId, Host, StoreAddress, System};

/// In the data folder, if the store is on a server.
const LOCK_FILE: &str = "leases.lock";
/// Added to the name of a store that is a file.
const LOCK_SUFFIX: &str = "-leases";

/// The lock file that the holders of one store use on this machine.
pub(crate) struct Liveness<H> {
    host: H,
    store_file: Option<PathBuf>,
}

/// Which lock a holder has, as its lease records it.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct LockId {
    file: FileId,
    byte: u64,
}

pub(crate) type Lock<H> = <<H as Host>::System as System>::Lock;

impl<H: Host> Liveness<H> {
    pub(crate) fn new(host: H, store: &StoreAddress) -> Self {
        let store_file = match store {
            StoreAddress::File(path) => Some(path.clone()),
            StoreAddress::Postgres(_) => None,
        };
        Self { host, store_file }
    }

    /// No other holder, past or future, may use the same `byte`.
    pub(crate) fn lock(&self, byte: u64) -> io::Result<(Lock<H>, LockId)> {
        let (lock, file) = self.host.system().lock_byte(&self.path()?, byte)?;
        Ok((lock, LockId { file, byte }))
    }

    /// False whenever there is a doubt.
    pub(crate) fn is_dead(&self, holder: &LockId) -> bool {
        let probe = self.path().and_then(|path| self.host.system().probe_byte(&path, holder.byte));
        probe.is_ok_and(|probe| self.is_same_file(&probe.file, &holder.file) && !probe.is_locked)
    }

    /// A copy of the file, such as in another machine or container of one image, shows no lock.
    fn is_same_file(&self, ours: &FileId, theirs: &FileId) -> bool {
        if ours.inode != theirs.inode || ours.modified != theirs.modified {
            return false;
        }
        if ours.boot == theirs.boot {
            return ours.device == theirs.device;
        }
        // This machine was restarted, or its disk was cloned. A clone would have its own copy of a
        // store that is a file, but it can share a server.
        self.store_file.is_some()
    }

    fn path(&self) -> io::Result<PathBuf> {
        let Some(store) = &self.store_file else {
            return Ok(self.host.system().data_folder()?.join(LOCK_FILE));
        };
        let mut path = store.clone().into_os_string();
        path.push(LOCK_SUFFIX);
        Ok(path.into())
    }
}
