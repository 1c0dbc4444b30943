//! The files that the program writes are whole, or else as they were.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::command_line::{folder_with, lab, lab_in_shell};

const SERVED: &str = "{ name: n, steps: [{ get: http://a.example/, expect: served }] }";
/// With no room for a byte in any file, writes fail as they do on a full disk.
const FULL_DISK: &str = r#"trap '' XFSZ; ulimit -f 0; exec "$@""#;

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = walkdir::WalkDir::new(folder).into_iter().flatten().map(|it| it.into_path());
    paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
}

#[test]
fn full_disk_leaves_every_file_as_it_was() {
    let old = ["snapshots/s.yaml.snap", "junit.xml", "s.pcap"].map(|name| (name, "old"));
    let folder = folder_with(&[&old[..], &[("s.yaml", SERVED)]].concat());
    let before = contents(folder.path());
    for command in [
        "run s.yaml --snapshots update",
        "run s.yaml --junit junit.xml",
        "trace s.yaml --pcap s.pcap",
        "new rebinding",
        #[cfg(feature = "weave")]
        "explore --cases 2000 --mutant dial-by-name",
    ] {
        let run = lab_in_shell(folder.path(), FULL_DISK, &Vec::from_iter(command.split(' ')));
        assert!(run.status == 3 && run.err.contains("File too large"), "{command}: {}", run.err);
        assert_eq!(contents(folder.path()), before, "{command}");
    }
}

#[test]
fn replaced_file_keeps_its_permissions_and_the_links_to_it() {
    let folder = folder_with(&[("s.yaml", SERVED), ("results/old.xml", "old")]);
    let path = |name: &str| folder.path().join(name);
    fs::set_permissions(path("results/old.xml"), Permissions::from_mode(0o660)).unwrap();
    for (link, target, mode) in [("a", "results/old.xml", 0o660), ("b", "results/new.xml", 0o640)] {
        symlink(target, path(link)).unwrap();
        let arguments = ["run", "s.yaml", "--junit", link];
        assert_eq!(lab_in_shell(folder.path(), r#"umask 027; exec "$@""#, &arguments).status, 0);
        assert!(path(link).is_symlink());
        assert!(fs::read_to_string(path(target)).unwrap().starts_with("<?xml"));
        assert_eq!(fs::metadata(path(target)).unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn junit_goes_to_standard_output_whether_that_is_a_pipe_or_a_file() {
    let folder = folder_with(&[("s.yaml", SERVED)]);
    let arguments = ["run", "s.yaml", "--junit", "/dev/stdout"];
    let piped = lab(folder.path(), &arguments).out;
    assert!(piped.contains("1 passed") && piped.ends_with("</testsuites>\n"), "{piped}");
    assert_eq!(lab_in_shell(folder.path(), r#"exec "$@" >out"#, &arguments).status, 0);
    assert_eq!(fs::read_to_string(folder.path().join("out")).unwrap(), piped);
}
