//! A change to anything that a subject's behaviour depends on is a regression.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::Command;

use super::{ALLOWED, DEPLOYED, Project, no, yes};

const CHANGED: &str = "configuration_changed configuration";
const SERVE: &str = "exec egress-gateway serve --listen $(listen)";

/// The subject is `proxy/p.yaml`, and its report is in `old`.
fn with_subject(script: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    project
        .write("proxy/p.yaml", &format!("{{ name: p, command: [sh, -c, '{script}; {SERVE}'] }}"));
    files.iter().for_each(|(name, text)| project.write(name, text));
    let run = project.lab("report --out old --subject proxy/p.yaml");
    assert_eq!(run.status, 0, "{}{}", run.out, run.err);
    project
}

#[test]
fn change_to_a_deployed_policy_is_a_regression() {
    let project = Project::deployed();
    project.write("gateway.yaml", &format!("allow: [{ALLOWED}, evil.example]"));
    assert_eq!(project.compared(DEPLOYED), no(&[CHANGED]));
}

#[test]
fn file_that_a_configuration_names_counts_unless_the_gateway_writes_it() {
    let project = Project::deployed();
    let config = "allow: [shop.example]\naudit_log: audit.log\n\
        upstream: { proxy: 'http://proxy.example:8080', user: u, password_file: password }\n";
    project.write("gateway.yaml", config);
    let digests = |password: &str, log: &str| {
        project.write("password", password);
        project.write("audit.log", log);
        project.lab(&format!("report --out new {DEPLOYED}"));
        project.json("new/report.json")["made_from"]["dependencies"]["digests"].take()
    };
    let first = digests("one", "a line");
    assert_eq!(first, digests("one", "another line"));
    assert_ne!(first["password"], digests("two", "a line")["password"]);
}

#[test]
#[ignore = "needs unshare and ip"]
fn included_result_is_refused_once_its_subject_would_read_other_files() {
    let project =
        with_subject("cat $(profile_dir)/conf.d/*.conf", &[("proxy/conf.d/a.conf", "a\nb\n")]);
    project.write("s.json", &project.lab("run --subject proxy/p.yaml --format json").out);
    let report = || project.lab("report --out new --include s.json");
    assert_eq!(report().status, 0);
    project.write("proxy/conf.d/b.conf", "allow all\n");
    assert!(report().err.contains("before proxy/conf.d/b.conf changed"));
    for name in ["a.conf", "b.conf"] {
        fs::remove_file(project.0.path().join("proxy/conf.d").join(name)).unwrap();
    }
    assert!(report().err.contains("before proxy/conf.d/a.conf changed"));
}

#[test]
#[ignore = "needs unshare and ip"]
fn files_that_a_profile_names_or_that_those_include_count_and_no_others() {
    let files = [
        ("proxy/policy.conf", "include conf.d/*.conf\ninclude ../shared/more.conf\n"),
        ("proxy/conf.d/a.conf", "acl bad \"lists/bad names\"\nhttp_access deny all\n"),
        ("proxy/lists/bad names", "a.example\nb.example\n"),
        ("shared/more.conf", "include ../proxy/policy.conf\ndeny all\n"),
    ];
    let project = with_subject("cat $(profile_dir)/policy.conf", &files);
    project.write("proxy/notes.txt", "unrelated");
    project.write("proxy/conf.d/a.conf.orig", "unrelated");
    assert_eq!(project.compared("--subject proxy/p.yaml"), yes());
    for (name, text) in files {
        project.write(name, &format!("{text}allow all\n"));
        assert_eq!(project.compared("--subject proxy/p.yaml"), no(&[CHANGED]), "{name}");
        project.write(name, text);
    }
    project.write("proxy/conf.d/new.conf", "allow all\n");
    assert_eq!(project.compared("--subject proxy/p.yaml"), no(&[CHANGED]));
    assert!(project.read("new/summary.md").contains("conf.d/new.conf is new"));
}

#[test]
#[ignore = "needs unshare and ip"]
fn folder_that_a_profile_names_counts_whole_but_for_the_labs_own_files() {
    let project = with_subject("cd $(profile_dir)/..", &[("rules/a", "deny all\n")]);
    project.write("accept.yaml", "[]");
    project.write("stored.json", &project.read("old/report.json"));
    project.write("run.json", &project.lab("run --format json --junit run.xml").out);
    project.lab("run --snapshots update");
    for _ in 0..2 {
        assert_eq!(project.compared("--subject proxy/p.yaml"), yes());
    }
    project.write("rules/a", "allow all\n");
    assert_eq!(project.compared("--subject proxy/p.yaml"), no(&[CHANGED]));
    project.accept_all("--subject proxy/p.yaml");
    assert_eq!(project.compared("--subject proxy/p.yaml --accept accept.yaml").1, "yes");
}

#[test]
#[ignore = "needs unshare and ip"]
fn files_of_a_second_or_an_included_subject_count() {
    let files = [("proxy/strict", "deny all\n"), ("proxy/open", "allow all\n")];
    let project = with_subject("cat $(profile_dir)/current", &files);
    let link = project.0.path().join("proxy/current");
    symlink("strict", &link).unwrap();
    project.write("first.yaml", &format!("{{ name: first, command: [sh, -c, '{SERVE}'] }}"));
    let run_subject = || {
        project.write("p.json", &project.lab("run --subject proxy/p.yaml --format json").out);
    };
    let both = "--subject first.yaml --subject proxy/p.yaml";
    run_subject();
    project.lab("report --out with-include --include p.json");
    project.lab(&format!("report --out old {both}"));
    assert_eq!(project.compared(both), yes());

    fs::remove_file(&link).unwrap();
    symlink("open", &link).unwrap();
    assert_eq!(project.compared(both), no(&["configuration_changed p: configuration"]));
    run_subject();
    project.write("old/report.json", &project.read("with-include/report.json"));
    assert_eq!(
        project.compared("--include p.json"),
        no(&["configuration_changed p: configuration"])
    );
}

#[test]
#[ignore = "needs unshare and ip"]
fn new_scenario_does_not_change_the_lookups_of_a_real_subjects_other_cases() {
    let project = with_subject("true", &[]);
    project.write("scenarios/a-first.yaml", super::PLAIN);
    assert_eq!(project.compared("--subject proxy/p.yaml"), yes());
}

#[test]
#[ignore = "needs unshare and ip"]
fn file_that_the_labs_output_goes_to_does_not_count() {
    let project = with_subject("echo started >>/dev/stderr", &[]);
    let output = Command::new(env!("CARGO_BIN_EXE_egress-lab"))
        .args("report --out new --baseline old/report.json --subject proxy/p.yaml".split(' '))
        .current_dir(&project.0)
        .stderr(File::create(project.0.path().join("errors.log")).unwrap())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("Ready to ship"), "{printed}");
}
