//! The explorer: quiet on the real gateway, and quick to find a fault.

use std::fs;

use serde_json::Value;

use crate::command_line::{folder_with, lab};

#[test]
fn short_exploration_finds_nothing_and_does_not_depend_on_threads() {
    let folder = folder_with(&[]);
    let explore = |jobs| {
        lab(
            folder.path(),
            &["explore", "--cases", "150", "--seed", "7", "--format", "json", "--jobs", jobs],
        )
    };
    let (one, two) = (explore("1"), explore("2"));
    assert_eq!((one.status, &one.out), (0, &two.out));
    let result: Value = serde_json::from_str(&one.out).unwrap();
    assert_eq!(result["cases"], 150);
    assert!(result["situations"]["a name resolved to a private address"].as_u64() > Some(0));
    assert!(!folder.path().join("findings").exists());
}

#[cfg(feature = "weave")]
#[test]
fn finding_is_short_and_fails_only_with_its_mutant() {
    for mutant in [
        "first-address-only",
        "dial-by-name",
        "release-before-exit",
        "no-fencing",
        "auto-fallback",
        "sources-not-tracked",
    ] {
        let folder = folder_with(&[]);
        assert_eq!(
            lab(folder.path(), &["explore", "--cases", "2000", "--mutant", mutant]).status,
            1,
            "{mutant}"
        );
        let file = fs::read_dir(folder.path().join("findings")).unwrap().next().unwrap().unwrap();
        assert!(fs::read_to_string(file.path()).unwrap().lines().count() <= 30, "{mutant}");
        let status =
            |more: &[&str]| lab(folder.path(), &[&["run", "findings"], more].concat()).status;
        assert_eq!((status(&[]), status(&["--mutant", mutant])), (0, 1), "{mutant}");
    }
}
