//! The folder of `--out` never keeps an earlier yes, and never costs a baseline.

use std::os::unix::fs::symlink;

use super::{FILES, PLAIN, Project, no, yes};

/// Runs it over a report in `new` that says yes.
fn assert_takes_back_the_answer(project: &Project, options: &str) {
    assert_eq!(project.compared(""), yes());
    let run = project.lab(&format!("report --out new {options}"));
    assert_ne!(run.status, 0, "{options}");
    for name in FILES {
        assert!(!project.read(&format!("new/{name}")).contains("Ready to ship"), "{options}");
    }
    assert!(project.read("new/summary.md").starts_with("## Do not ship"));
    assert!(project.read("new/junit.xml").contains("<error"));
    assert_ne!(project.json("new/report.json")["can_ship"], "yes");
}

#[test]
fn report_does_not_replace_its_own_baseline() {
    let project = Project::new();
    let baseline = project.read("old/report.json");
    symlink("old", project.0.path().join("link")).unwrap();
    symlink("old/report.json", project.0.path().join("link.json")).unwrap();
    project.write("scenarios/plain.yaml", &PLAIN.replace("Plain", "Plainer"));
    for options in [
        "--out old --baseline old/report.json",
        "--out ./old/ --baseline scenarios/../old/report.json",
        "--out old/missing/.. --baseline old/report.json",
        "--out link --baseline old/report.json",
        "--out old --baseline link.json",
    ] {
        let run = project.lab(&format!("report {options}"));
        assert!(run.status == 2 && run.err.contains("its own baseline"), "{options}: {}", run.err);
        assert!(project.read("old/report.json") == baseline, "{options}");
    }
    assert_eq!(project.compared(""), no(&["scenario_edited plain"]));
}

#[test]
fn failure_leaves_no_earlier_yes() {
    let project = Project::new();
    project.write("bad.yaml", "name: [");
    for options in [
        "bad.yaml",
        "--baseline bad.yaml",
        "--baseline missing.json",
        "--include bad.yaml",
        "--accept bad.yaml",
        "--subject bad.yaml",
        "--config bad.yaml --origin http://shop.example",
        "--filter nothing",
    ] {
        assert_takes_back_the_answer(&project, options);
    }
}

#[test]
#[ignore = "needs unshare and ip"]
fn subject_that_does_not_start_leaves_no_earlier_yes() {
    let project = Project::new();
    project.write("p.yaml", "{ name: p, command: ['false'] }");
    assert_takes_back_the_answer(&project, "--subject p.yaml");
}

#[test]
fn report_whose_yes_was_taken_back_is_still_a_baseline() {
    let project = Project::new();
    assert_takes_back_the_answer(&project, "--filter nothing");
    project.write("old/report.json", &project.read("new/report.json"));
    assert_eq!(project.compared(""), yes());
    project.write("scenarios/plain.yaml", &PLAIN.replace("Plain", "Plainer"));
    assert_eq!(project.compared(""), no(&["scenario_edited plain"]));
}
