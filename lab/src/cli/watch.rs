//! Notices that scenario files have changed. It polls, which also works on shared folders.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

const PAUSE: Duration = Duration::from_millis(150);

type Stamps = Vec<(PathBuf, Option<SystemTime>, u64)>;

pub(super) fn look(paths: &[PathBuf]) -> Stamps {
    let entries = paths
        .iter()
        .flat_map(|path| WalkDir::new(path).follow_links(true).sort_by_file_name())
        .flatten();
    let stamp = |entry: walkdir::DirEntry| {
        let about = entry.metadata().ok().filter(std::fs::Metadata::is_file)?;
        let is_read = entry.depth() == 0 || crate::scenario::is_yaml(entry.path());
        is_read.then(|| (entry.into_path(), about.modified().ok(), about.len()))
    };
    entries.filter_map(stamp).collect()
}

/// It then waits once more, because an editor may save in several steps.
#[expect(clippy::disallowed_methods, reason = "an author types in real time")]
pub(super) fn until_changed(paths: &[PathBuf], before: &Stamps) {
    while look(paths) == *before {
        std::thread::sleep(PAUSE);
    }
    std::thread::sleep(PAUSE);
}
