//! Writes the files that the lab leaves behind, each one whole or not at all.
//!
//! The bytes go to a hidden file in the same folder, which is renamed once they are all on disk.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// The permissions of a new file, before the umask.
const DEFAULT_MODE: u32 = 0o666;
/// The entries below these folders stand for open descriptors. `/dev/stdout` is a link to one.
const DESCRIPTOR_FOLDERS: [&str; 2] = ["/proc", "/dev/fd"];

/// Writes a file, or replaces it and keeps its permissions. A symbolic link is followed, and stays.
/// A device, a pipe or an open descriptor cannot be replaced, so it is appended to.
pub(crate) fn replace(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    replace_with(path, |mut file| file.write_all(contents.as_ref()))
}

/// The same, for contents that are too large to hold in memory.
pub(crate) fn replace_with(
    path: &Path,
    write: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    try_replace(path, write).map_err(|error| naming(path, &error))
}

/// Writes a new file, and fails with `AlreadyExists` if the name is taken.
pub(crate) fn create(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    try_create(path, contents.as_ref()).map_err(|error| naming(path, &error))
}

fn try_replace(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    // Opening it first also refuses a read-only file and a loop of links.
    let existing = match File::options().append(true).open(path) {
        Ok(file) => Some(file),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = follow_links(path);
    if let Some(existing) = &existing
        && (is_descriptor(&target) || !existing.metadata()?.is_file())
    {
        return write(existing);
    }
    let temporary = temporary_beside(&target)?;
    if let Some(existing) = existing {
        let old = existing.metadata()?;
        // Only root may give a file away. For anyone else the new file is their own.
        let _ = fchown(&temporary, Some(old.uid()), Some(old.gid()));
        temporary.as_file().set_permissions(old.permissions())?;
    }
    write(temporary.as_file())?;
    temporary.as_file().sync_all()?;
    temporary.persist(target)?;
    Ok(())
}

fn try_create(path: &Path, contents: &[u8]) -> io::Result<()> {
    let temporary = temporary_beside(path)?;
    temporary.as_file().write_all(contents)?;
    temporary.as_file().sync_all()?;
    temporary.persist_noclobber(path)?;
    Ok(())
}

/// Where a chain of links ends. Unlike with `canonicalize`, nothing need be there yet.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while !is_descriptor(&path)
        && let Ok(next) = fs::read_link(&path)
    {
        path = folder_of(&path).join(next);
    }
    path
}

fn is_descriptor(path: &Path) -> bool {
    let folder = folder_of(path).canonicalize();
    folder.is_ok_and(|folder| DESCRIPTOR_FOLDERS.iter().any(|it| folder.starts_with(it)))
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = folder_of(path);
    fs::create_dir_all(folder)?;
    tempfile::Builder::new().permissions(Permissions::from_mode(DEFAULT_MODE)).tempfile_in(folder)
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if folder != Path::new("") => folder,
        _ => Path::new("."),
    }
}

fn naming(path: &Path, error: &io::Error) -> io::Error {
    let path = egress_gateway::yaml::printable(&path.to_string_lossy()).into_owned();
    io::Error::new(error.kind(), format!("cannot write {path}: {error}"))
}
