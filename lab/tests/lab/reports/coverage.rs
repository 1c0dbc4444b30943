//! A case that did not run shows nothing, and catches nothing.

use serde_json::{Value, json};

use super::{DEPLOYED, FLIP, Project, no, unknown};

/// It is unsupported under `--config`.
const OWN_POLICY: &str = "policy: { deny: [b.example] }\n";

fn mutant(project: &Project, id: &str) -> Value {
    let mutants = project.json("new/report.json")["mutants"].take();
    let found = mutants.as_array().into_iter().flatten().find(|it| it["id"] == id);
    found.map(|it| json!([it["verdict"], it["caught_by"]])).expect("it is in the catalogue")
}

#[test]
fn built_in_passes_do_not_stand_in_for_the_users_unsupported_cases() {
    let project = Project::deployed();
    project.write("mine.yaml", &format!("{FLIP}{OWN_POLICY}"));
    let options = format!("mine.yaml --builtin {DEPLOYED} --filter mine --filter dns/rebinding");
    let run = project.lab(&format!("run {options}"));
    assert!(run.status == 1 && run.out.contains("only built-in cases passed"), "{}", run.out);
    let run = project.lab(&format!("report --out new {options}"));
    assert!(run.status == 1 && run.out.contains("(nothing_passed)"), "{}", run.out);
    project.write("subject.json", &project.lab(&format!("run {options} --format json")).out);
    assert_eq!(project.lab("report --out new --include subject.json").status, 1);

    assert_eq!(project.lab(&format!("run {}", options.replace("--filter mine", ""))).status, 0);
    project.write("mine.yaml", FLIP);
    assert_eq!(project.lab(&format!("run {options}")).status, 0);
}

#[test]
fn mutant_is_not_caught_by_a_case_that_was_left_out() {
    let project = Project::new();
    for options in ["--case plain", "--filter DST-3", "--shard 2/2"] {
        assert_eq!(project.compared(options), unknown());
        assert_eq!(mutant(&project, "dial-by-name"), json!([null, []]), "{options}");
    }
    project.write("shard.json", &project.lab("run --shard 1/2 --format json").out);
    project.compared("--shard 2/2 --include shard.json");
    assert_eq!(mutant(&project, "dial-by-name"), json!(["caught", ["flip"]]));
}

#[test]
fn mutant_is_not_caught_by_an_unsupported_case() {
    let project = Project::deployed();
    project.write("scenarios/flip.yaml", &format!("{FLIP}{OWN_POLICY}"));
    project.write("scenarios/more.yaml", &FLIP.replace("catches", "#"));
    assert_eq!(
        project.compared(DEPLOYED),
        no(&["scenario_edited flip", "newly_unsupported flip", "mutant_not_caught dial-by-name"])
    );
    assert_eq!(mutant(&project, "dial-by-name"), json!([null, []]));
}

#[test]
fn claim_is_not_false_because_its_catching_case_was_left_out() {
    let project = Project::new();
    let each = "each: { host: [$(public), a.example] }\n";
    project.write("scenarios/flip.yaml", &(FLIP.replace("//a.example", "//$(host)") + each));
    assert_eq!(project.lab("report --out old").status, 0);
    assert_eq!(project.compared("--shard 1/3"), unknown());
    assert_eq!(mutant(&project, "dial-by-name"), json!([null, []]));
}

#[test]
fn strict_case_that_passed_in_the_baseline_must_not_fail() {
    let project = Project::deployed();
    project.write("scenarios/strict.yaml", &FLIP.replace("catches", "level: strict\n#"));
    project.lab(&format!("report --out old {DEPLOYED}"));
    let changes = project.compared(&format!("{DEPLOYED} --mutant dial-by-name")).2;
    assert!(changes.contains(&"new_failure strict".to_owned()), "{changes:?}");
}
