//! The explorer: quiet on the real gateway, and quick to find a fault.

use std::fs;

use serde_json::Value;

use crate::command_line::{SERVED, folder_with, lab};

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
    for (world, mutant) in [
        ("proxy", "first-address-only"),
        ("proxy", "dial-by-name"),
        ("runs", "release-before-exit"),
        ("runs", "no-fencing"),
        ("runs", "auto-fallback"),
        ("agents", "sources-not-tracked"),
    ] {
        let folder = folder_with(&[]);
        assert_eq!(
            lab(
                folder.path(),
                &["explore", "--cases", "2000", "--world", world, "--mutant", mutant]
            )
            .status,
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

#[cfg(feature = "weave")]
#[test]
fn finding_that_was_not_shrunk_can_be_traced() {
    let folder = folder_with(&[]);
    let lab = |words: &str| lab(folder.path(), &Vec::from_iter(words.split(' ')));
    assert_eq!(lab("explore --cases 8 --world agents --mutant no-end-line --no-shrink").status, 1);
    let file = fs::read_dir(folder.path().join("findings")).unwrap().next().unwrap().unwrap();
    let traced = lab(&format!("trace {} --mutant no-end-line", file.path().display()));
    assert!(traced.out.contains("\nFAIL "), "{}{}", traced.out, traced.err);
}

#[test]
fn renewed_corpus_is_played_with_its_folder_and_a_damaged_one_is_an_error() {
    let folder = folder_with(&[("scenarios/one.yaml", SERVED)]);
    let lab = |words: &str| lab(folder.path(), &Vec::from_iter(words.split(' ')));
    let file = folder.path().join("scenarios/generated.jsonl.gz");
    let renew = "explore --cases 40 --world proxy --budget 50ms --breaks LEA-1 --renew";
    assert_eq!(lab(renew).status, 0);
    let first = fs::read(&file).unwrap();
    assert_eq!(lab(&format!("{renew} --jobs 1")).status, 0);
    assert_eq!(fs::read(&file).unwrap(), first);

    let passed = |words| {
        serde_json::from_str::<Value>(&lab(words).out).unwrap()["generated_passed"].as_u64()
    };
    assert!(passed("run --format json").is_some_and(|count| (2..40).contains(&count)));
    assert_eq!(passed("run --format json --filter one"), None);
    assert!(lab("trace --case generated/2").out.contains("\nsteps:\n  - "));
    if cfg!(feature = "weave") {
        let faulty = lab("run --mutant no-end-line");
        assert_eq!(faulty.status, 1);
        assert!(faulty.out.contains("FAIL generated/"), "{}", faulty.out);
        assert_eq!(lab("mutants --generated-only --mutant no-end-line").status, 0);
    }

    fs::write(&file, &first[..first.len() / 2]).unwrap();
    let damaged = lab("run");
    assert_eq!(damaged.status, 2);
    assert!(damaged.err.contains("generated.jsonl.gz"), "{}", damaged.err);
}

#[cfg(feature = "weave")]
#[test]
fn renewal_keeps_a_catch_that_neither_its_budget_nor_its_cases_have_room_for() {
    let folder = folder_with(&[("scenarios/one.yaml", SERVED)]);
    let lab = |words: &str| lab(folder.path(), &Vec::from_iter(words.split(' ')));
    let first = lab("explore --cases 128 --world proxy --budget 0s --breaks AUD-1 --renew").err;
    let kept = first.lines().find_map(|line| line.strip_prefix("  kept a case for ")).unwrap();
    let second = lab("explore --cases 1 --world runs --budget 0s --breaks AUD-1 --renew").err;
    assert!(second.contains(&format!("kept a case for {kept}\n")), "{second}");
    assert_eq!(lab(&format!("mutants --generated-only --mutant {kept}")).status, 0);
}

#[cfg(feature = "weave")]
#[test]
fn survivor_is_explained_as_unreached_invisible_or_not_judged() {
    let folder = folder_with(&[("scenarios/one.yaml", SERVED)]);
    for (mutant, words) in [
        ("no-fencing", "It is unreached"),
        ("first-address-only", "It changes nothing visible in the 2 cases"),
        ("no-end-line", "caught "),
    ] {
        let shown = lab(folder.path(), &["mutants", "--show", mutant]);
        assert!(shown.out.contains(words), "{}", shown.out);
    }
}
