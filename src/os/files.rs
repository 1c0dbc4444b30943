//! Reading files, and making the files and folders that hold secrets.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

const FOLDER_PREFIX: &str = "egress-run-";
/// Only a folder with this file in it is ours to remove, whatever its name.
const MARKER: &str = ".egress-gateway-private-folder";
const OWNER_ONLY: u32 = 0o700;

/// It is locked for as long as its maker lives, which tells it from an abandoned one.
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub(super) fn new() -> io::Result<Self> {
        remove_abandoned();
        let path = tempfile::Builder::new()
            .prefix(FOLDER_PREFIX)
            .permissions(Permissions::from_mode(OWNER_ONLY))
            .tempdir()?
            .keep();
        let lock = File::open(&path)?;
        lock.lock()?;
        File::create(path.join(MARKER))?;
        Ok(Self { path, _lock: lock })
    }
}

impl AsRef<Path> for Folder {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

/// A gateway and its guard that were killed together leave a device's keys behind.
pub(super) fn remove_abandoned() {
    let is_ours = |entry: &fs::DirEntry| {
        entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX)
            && entry.metadata().is_ok_and(|found| {
                found.is_dir() && found.uid() == rustix::process::geteuid().as_raw()
            })
    };
    let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    for path in entries.filter(is_ours).map(|entry| entry.path()) {
        if path.join(MARKER).exists()
            && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(path);
        }
    }
}

/// All of `source`. One that is larger than the limit is an error, and is not read to its end.
pub fn read_at_most(source: impl Read, mebibytes: u64) -> io::Result<Vec<u8>> {
    let limit = mebibytes << 20;
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {mebibytes} MiB")));
    }
    Ok(bytes)
}

pub(super) fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    File::open(folder)?.sync_all()
}

pub(super) fn data_folder() -> io::Result<PathBuf> {
    let base = etcetera::choose_base_strategy().map_err(io::Error::other)?;
    let folder = base.data_dir().join("egress-gateway");
    DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(&folder)?;
    Ok(folder)
}
