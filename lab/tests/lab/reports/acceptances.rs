//! An acceptance excuses the change that it was written for, and no other.

use super::{DEPLOYED, PLAIN, Project, no};

const COMPARE: &str = "report --out new --baseline old/report.json --accept accept.yaml";

#[test]
fn acceptance_of_a_typo_does_not_excuse_a_later_edit() {
    let project = Project::new();
    project.write("scenarios/plain.yaml", &PLAIN.replace("Plain", "Plainer"));
    project.accept_all("");
    assert!(project.lab(COMPARE).out.contains("Ready to ship, with 1 accepted regression"));

    project
        .write("scenarios/plain.yaml", &PLAIN.replace("served", "{ one_of: [served, refused] }"));
    let run = project.lab(COMPARE);
    assert!(run.status == 1 && run.err.contains("written for another change"), "{}", run.err);
}

#[test]
fn acceptance_does_not_hold_against_another_baseline() {
    let project = Project::new();
    project.write("scenarios/plain.yaml", &PLAIN.replace("served", "{ status: 200 }"));
    project.lab("report --out stricter");
    project.write("scenarios/plain.yaml", &PLAIN.replace("Plain", "Plainer"));
    project.accept_all("");
    assert_eq!(project.lab(COMPARE).status, 0);
    assert_eq!(project.lab(&COMPARE.replace("old/", "stricter/")).status, 1);
}

#[test]
fn entry_without_a_digest_excuses_nothing_and_is_told_what_to_write() {
    let project = Project::new();
    project.write("scenarios/plain.yaml", &PLAIN.replace("Plain", "Plainer"));
    let entry = "- change: scenario_edited\n  id: plain\n  reason: A typo\n";
    project.write("accept.yaml", entry);
    let run = project.lab(COMPARE);
    assert!(run.status == 1 && run.err.contains("has no `digest`"), "{}", run.err);
    let advice = run.err.split("write `").nth(1).and_then(|rest| rest.split('`').next()).unwrap();
    project.write("accept.yaml", &format!("{entry}  {advice}\n"));
    assert_eq!(project.lab(COMPARE).status, 0);
}

#[test]
fn accepted_failures_do_not_excuse_another_case_or_another_finding() {
    let project = Project::new();
    let failing = |ports: &str, status: u16| {
        let step =
            format!("{{ get: 'http://a.example:$(port)/', expect: {{ status: {status} }} }}");
        format!("{{ id: 'é \"x\"', name: n, each: {{ port: [{ports}] }}, steps: [{step}] }}")
    };
    project.write("scenarios/more.yaml", &failing("80, 81", 404));
    project.accept_all("");
    assert_eq!(project.read("accept.yaml").trim().lines().count(), 1);
    assert_eq!(project.lab(COMPARE).status, 0);
    for other in [failing("80, 81, 82", 404), failing("80, 81", 500)] {
        project.write("scenarios/more.yaml", &other);
        assert_eq!(project.lab(COMPARE).status, 1);
    }
}

#[test]
fn accepted_configuration_does_not_excuse_the_next() {
    let project = Project::deployed();
    let options = format!("{DEPLOYED} --accept accept.yaml");
    project.write("gateway.yaml", &format!("allow: [{}, docs.example]", super::ALLOWED));
    project.accept_all(DEPLOYED);
    assert_eq!(project.compared(&options).1, "yes");
    project.write("gateway.yaml", &format!("allow: [{}, evil.example]", super::ALLOWED));
    assert_eq!(project.compared(&options), no(&["configuration_changed configuration"]));
}
