//! The processes inside the seal.

use std::fs;

/// The subject's processes. The namespace holds only those and the lab, which is process 1.
pub(crate) fn other_processes() -> impl Iterator<Item = i32> {
    assert_eq!(std::process::id(), 1, "the lab is not sealed");
    let ids = entries("/proc").filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter(|&id| id != 1)
}

fn entries(folder: &str) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

pub(super) fn is_any_other_process_busy() -> bool {
    let mut threads = other_processes().flat_map(|id| entries(&format!("/proc/{id}/task")));
    threads.any(|thread| {
        fs::read_to_string(thread.path().join("stat"))
            .is_ok_and(|stat| stat.contains(") R ") || stat.contains(") D "))
    })
}
