//! Stored reports stay readable, and a weak one gives no yes.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{DEPLOYED, LOG, PLAIN, Project, no, unknown, yes};

/// Written by version 0.1.0 for [`Project::deployed`], with that subject and a log included too.
const RELEASED: &str = include_str!("released-0.1.0.json");

fn released() -> Value {
    serde_json::from_str(RELEASED).expect("it is JSON")
}

#[test]
fn released_report_opens_whole() {
    let project = Project::new();
    let stored = Path::new(env!("EGRESS_ROOT")).join("reports/report.json");
    project.write("old/report.json", &fs::read_to_string(stored).unwrap());
    let changes = project.compared("").2;
    let scenarios = project.json("old/report.json")["scenarios"].take();
    assert!(scenarios.as_array().unwrap().len() > 100);
    for scenario in scenarios.as_array().unwrap() {
        let removal = format!("scenario_removed {}", scenario["id"].as_str().unwrap());
        assert!(changes.contains(&removal), "{removal}");
    }
}

#[test]
fn released_report_opens_with_its_findings_and_changes() {
    let project = Project::deployed();
    let kinds = "expectation botched invariant control gap_closed snapshot required breakdown";
    let finding = |kind| json!({ "kind": kind, "step": 1, "line": 1, "message": "m", "saw": [] });
    let mut old = released();
    old["cases"][0]["verdict"] = "fail".into();
    old["cases"][0]["findings"] = kinds.split(' ').map(finding).collect();
    old["changes"] = json!([{ "kind": "failure", "id": "flip", "detail": "m", "accepted": "a" }]);
    project.write("old/report.json", &old.to_string());
    assert!(project.compared(DEPLOYED).2.contains(&"fixed flip".to_owned()));
}

#[test]
fn released_report_without_its_subjects_files_gives_no_yes() {
    let project = Project::deployed();
    project.write("old/report.json", RELEASED);
    project.write("subject.json", &project.lab(&format!("run {DEPLOYED} --format json")).out);
    project.write("tests.log", LOG);
    let options = format!("{DEPLOYED} --include subject.json --include tests.log");
    project.accept_all(&options);
    assert!(!project.read("accept.yaml").contains("scenario_edited"));
    assert_eq!(project.compared(&format!("{options} --accept accept.yaml")).1, "unknown");
    assert!(project.read("new/summary.md").contains("does not record its subject's files"));

    project.write("gateway.yaml", &format!("allow: [{}, evil.example]", super::ALLOWED));
    assert!(project.compared(DEPLOYED).2.contains(&"configuration_changed configuration".into()));
}

#[test]
fn released_report_without_the_cases_that_it_included_gives_no_yes() {
    let project = Project::deployed();
    project.write("subject.json", &project.lab(&format!("run {DEPLOYED} --format json")).out);
    project.write("tests.log", LOG);
    for (index, file) in ["subject.json", "tests.log"].into_iter().enumerate() {
        project.lab("report --out old");
        let mut old = project.json("old/report.json");
        old["included"] = json!([released()["included"][index]]);
        project.write("old/report.json", &old.to_string());
        assert_eq!(project.compared(&format!("--include {file}")), unknown());
        assert!(project.read("new/summary.md").contains("does not record the cases"));
    }
}

#[test]
fn chain_of_baselines_does_not_wash_out_a_regression() {
    let project = Project::new();
    project.write("scenarios/plain.yaml", &PLAIN.replace("Plain", "Plainer"));
    assert_eq!(project.compared(""), no(&["scenario_edited plain"]));
    for _ in 0..3 {
        project.write("old/report.json", &project.read("new/report.json"));
        assert_eq!(project.compared(""), unknown());
    }
    project.lab("report --out old");
    assert_eq!(project.compared(""), yes());
}

#[test]
fn baseline_that_lost_its_checks_is_refused() {
    let project = Project::new();
    for (key, empty) in [("invariants", json!({})), ("promises", json!({})), ("mutants", json!([]))]
    {
        let mut old = project.json("old/report.json");
        old[key] = empty;
        project.write("thin.json", &old.to_string());
        let run = project.lab("report --out new --baseline thin.json");
        assert!(run.status == 2 && run.err.contains("are missing"), "{key}: {}", run.err);
    }
}

#[test]
fn case_that_an_unchanged_scenario_lost_is_a_regression() {
    let project = Project::new();
    let mut old = project.json("old/report.json");
    old["cases"][1]["id"] = "plain[port=81]".into();
    project.write("old/report.json", &old.to_string());
    assert_eq!(project.compared(""), no(&["case_removed plain[port=81]"]));
}
