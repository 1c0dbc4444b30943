//! Included subjects and logs are compared with the baseline's, case by case.

use serde_json::{Value, json};

use super::{DEPLOYED, FLIP, LOG, Project, no, unknown, yes};
use crate::authoring::validator;

const INCLUDE: &str = "--include subject.json";

/// The baseline includes `gateway.yaml` as a subject, which passes `flip` and `more`.
fn with_subject() -> Project {
    let project = Project::deployed();
    project.write("scenarios/more.yaml", FLIP);
    run_subject(&project, "");
    assert_eq!(project.lab(&format!("report --out old {INCLUDE}")).status, 0);
    project
}

fn run_subject(project: &Project, more: &str) {
    project
        .write("subject.json", &project.lab(&format!("run {DEPLOYED} --format json {more}")).out);
}

fn edit_flip(project: &Project, key: &str, value: Value) {
    let mut run = project.json("subject.json");
    run["cases"][0][key] = value;
    project.write("subject.json", &run.to_string());
}

#[test]
fn each_change_to_a_case_of_an_included_subject_is_a_regression() {
    let project = with_subject();
    assert_eq!(project.compared(INCLUDE), yes());
    assert_eq!(validator("report")(&project.json("new/report.json")), Ok(()));
    for (key, value, changes) in [
        ("verdict", json!("unsupported"), &["newly_unsupported gateway.yaml: flip"][..]),
        ("verdict", json!("gap"), &["new_known_gap gateway.yaml: flip"]),
        ("observed", json!([]), &["sockets_changed gateway.yaml: flip"]),
        (
            "verdict",
            json!("fail"),
            &["new_failure gateway.yaml: flip", "included_failure gateway.yaml"],
        ),
    ] {
        run_subject(&project, "");
        edit_flip(&project, key, value);
        assert_eq!(project.compared(INCLUDE), no(changes));
    }
    edit_flip(&project, "level", json!("strict"));
    assert_eq!(project.compared(INCLUDE), no(&["new_failure gateway.yaml: flip"]));
    assert!(project.read("new/junit.xml").contains("name=\"gateway.yaml: flip\"><failure"));
}

#[test]
fn included_subject_that_ran_fewer_cases_is_a_regression_until_its_shards_are_whole() {
    let project = with_subject();
    run_subject(&project, "--shard 2/2");
    project.write("other.json", &project.read("subject.json"));
    run_subject(&project, "--shard 1/2");
    assert_eq!(project.compared(INCLUDE), no(&["case_removed gateway.yaml: more"]));
    assert_eq!(project.compared(&format!("{INCLUDE} --include other.json")), yes());
}

#[test]
fn another_subject_does_not_stand_in_for_one_that_is_gone() {
    let project = with_subject();
    project.write(
        "subject.json",
        &project.read("subject.json").replace("\"subject\": \"g", "\"subject\": \"x"),
    );
    assert_eq!(project.compared(INCLUDE), unknown());
}

#[test]
fn configuration_of_an_included_subject_is_compared() {
    let project = with_subject();
    project.write("gateway.yaml", &format!("allow: [{}, evil.example]", super::ALLOWED));
    run_subject(&project, "");
    let changes = ["configuration_changed gateway.yaml: configuration"];
    assert_eq!(project.compared(INCLUDE), no(&changes));
}

#[test]
fn scenario_that_only_an_included_subject_runs_is_compared() {
    let project = Project::deployed();
    project.write("extra.yaml", FLIP);
    run_subject(&project, "extra.yaml");
    project.lab(&format!("report --out old {INCLUDE}"));
    project.write("extra.yaml", &FLIP.replace("served", "{ one_of: [served, refused] }"));
    run_subject(&project, "extra.yaml");
    assert_eq!(project.compared(INCLUDE), no(&["scenario_edited gateway.yaml: extra"]));
}

#[test]
fn result_from_before_an_edit_is_refused() {
    for (file, text) in [
        ("gateway.yaml", format!("allow: [{}, evil.example]", super::ALLOWED)),
        ("scenarios/more.yaml", FLIP.replace("served", "{ status: 200 }")),
    ] {
        let project = with_subject();
        project.write(file, &text);
        let run = project.lab(&format!("report --out new {INCLUDE}"));
        assert!(run.status == 2 && run.err.contains("run it again"), "{file}: {}", run.err);
    }
}

#[test]
fn test_that_is_gone_from_the_logs_is_a_regression() {
    let project = Project::new();
    project.write("tests.log", &LOG.replace("test a", "test b ... ok\ntest a"));
    project.lab("report --out old --include tests.log");
    project.write("tests.log", &LOG.replace("test a", "test b ... ignored\ntest a"));
    assert_eq!(project.compared("--include tests.log"), no(&["case_removed b"]));
}
