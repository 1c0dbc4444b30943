//! The program, as its users run it.
#![expect(clippy::disallowed_methods, reason = "it starts the real program")]

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::{CORPUS, corpus_folder};

pub(crate) const SERVED: &str = "name: n\neach: { port: [80, 81] }\nsteps: [{ get: http://a.example:$(port)/, expect: served }]\n";

pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

pub(crate) fn lab(folder: &Path, arguments: &[&str]) -> Run {
    run(Command::new(env!("CARGO_BIN_EXE_egress-lab")).current_dir(folder).args(arguments))
}

/// The same from a shell script, to which the command is `"$@"`.
pub(crate) fn lab_in_shell(folder: &Path, script: &str, arguments: &[&str]) -> Run {
    let shell = ["-c", script, "sh", env!("CARGO_BIN_EXE_egress-lab")];
    run(Command::new("sh").current_dir(folder).args(shell).args(arguments))
}

fn run(command: &mut Command) -> Run {
    let output = command.output().expect("it starts");
    let text = |bytes| String::from_utf8(bytes).expect("it prints text");
    Run {
        status: output.status.code().expect("it exits"),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

pub(crate) fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().expect("there is a temporary folder");
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(path, text))
            .expect("it can be written");
    }
    folder
}

fn case_ids(run: &Run) -> Vec<String> {
    let json: serde_json::Value = serde_json::from_str(&run.out).expect(&run.err);
    json["cases"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|case| case["id"].as_str())
        .map(str::to_owned)
        .collect()
}

#[test]
fn built_in_corpus_runs_from_an_empty_folder() {
    let run = lab(folder_with(&[]).path(), &["run", "--case", "dns/rebinding["]);
    assert_eq!(
        (run.status, run.out.lines().next()),
        (0, Some("corpus: the built-in corpus (8 cases, seed 0)"))
    );
}

#[test]
fn json_is_the_same_bytes_for_any_number_of_jobs() {
    let json = |jobs| {
        lab(
            &corpus_folder(),
            &[
                "run",
                ".",
                "--filter",
                "/",
                "--format",
                "json",
                "--snapshots",
                "ignore",
                "--jobs",
                jobs,
            ],
        )
    };
    let one = json("1");
    assert_eq!(case_ids(&one), CORPUS.cases().map(|it| it.case.id.clone()).collect::<Vec<_>>());
    assert!(json("7").out == one.out);
}

#[test]
fn shards_share_out_the_cases_of_all_yaml_files() {
    let folder = folder_with(&[
        ("scenarios/a.yaml", SERVED),
        ("scenarios/x/b.YML", SERVED),
        ("scenarios/.c.yaml", "{"),
        ("scenarios/d.md", "{"),
    ]);
    let shard =
        |shard| case_ids(&lab(folder.path(), &["run", "--format", "json", "--shard", shard]));
    assert_eq!(
        [shard("1/2"), shard("2/2")],
        [["a[port=80]", "x/b[port=80]"], ["a[port=81]", "x/b[port=81]"]]
    );
}

#[test]
fn exit_status_tells_failure_from_bad_input() {
    let gap = "name: n\nknown_gap: why\nsteps: [{ get: http://a.example/, expect: refused }]";
    let folder = folder_with(&[
        ("good.yaml", SERVED),
        ("wrong.yaml", &SERVED.replace("served", "refused")),
        ("gap.yaml", gap),
        ("bad.yaml", "name: n\nstep: []"),
        ("empty/notes.txt", ""),
    ]);
    fs::write(folder.path().join("latin.yaml"), b"name: n\nabout: caf\xe9").unwrap();
    for (arguments, status, says) in [
        ("good.yaml gap.yaml", 0, "2 passed, 0 failed, 1 known gap"),
        ("good.yaml wrong.yaml", 1, "expected refused, but it was served"),
        ("gap.yaml", 1, "nothing passed"),
        ("good.yaml bad.yaml", 2, "bad.yaml:2:1"),
        ("latin.yaml", 2, "line 2 is not UTF-8"),
        ("missing.yaml", 2, "cannot read missing.yaml"),
        ("empty", 2, "holds no .yaml or .yml file"),
        ("good.yaml --case nothing", 2, "matches `nothing`"),
        ("good.yaml --shard 3/3", 2, "holds no case"),
        ("good.yaml --shard 0/2", 2, "from 1 to N"),
        ("good.yaml --mutant dial-by-nam", 2, "did you mean `dial-by-name`?"),
        ("good.yaml --snapshots update --seed 1", 2, "seed 0"),
        ("good.yaml --snapshots update --case 80", 2, "whole file"),
    ] {
        let run = lab(
            folder.path(),
            &["run"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>(),
        );
        let said = if status == 2 { &run.err } else { &run.out };
        assert!(
            run.status == status && said.contains(says),
            "{arguments}: {} {}{}",
            run.status,
            run.out,
            run.err
        );
    }
}

#[test]
fn snapshot_fails_the_cases_whose_sockets_changed() {
    let folder = folder_with(&[("a.yaml", SERVED)]);
    let run = |more: &[&str]| lab(folder.path(), &[&["run", "a.yaml"], more].concat());
    let edit = |text: &str| fs::write(folder.path().join("a.yaml"), text).unwrap();
    assert_eq!((run(&[]).status, run(&["--snapshots", "check"]).status), (0, 1));
    assert_eq!(
        (run(&["--snapshots", "update"]).status, run(&["--snapshots", "check"]).status),
        (0, 0)
    );

    let snapshot = folder.path().join("snapshots/a.yaml.snap");
    fs::write(
        &snapshot,
        fs::read_to_string(&snapshot).unwrap().replace("34:81", "34:82").replace('\n', "\r\n"),
    )
    .unwrap();
    let changed = run(&[]);
    assert!(
        changed.out.contains("+    tcp gateway -> 93.184.216.34:81 (public)")
            && changed.out.contains("1 passed, 1 failed"),
        "{}",
        changed.out
    );
    assert_eq!(
        (changed.status, run(&["--snapshots", "ignore"]).status, run(&["--seed", "1"]).status),
        (1, 0, 0)
    );

    edit(&SERVED.replace(", 81", ""));
    assert!(run(&[]).out.contains("a case that is gone: `[port=81]`"));
    edit(&SERVED.replace("served", "refused"));
    assert_eq!((run(&["--snapshots", "update"]).status, run(&[]).status), (1, 1));
}

#[test]
fn scenario_cannot_steer_the_terminal_through_a_result() {
    let yaml = r#"{ name: "\e[2J\n9 passed", sites: { a.example: { /: { body: "\e[31m" } } },
        steps: [{ get: "http://a.example/", expect: { body_contains: "\e]0;" } }] }"#;
    let folder = folder_with(&[("a.yaml", yaml)]);
    for command in ["run", "trace"] {
        let out = lab(folder.path(), &[command, "a.yaml"]).out;
        assert!(
            out.contains("FAIL a") && !out.contains('\u{1b}') && !out.contains("\n9 passed"),
            "{out}"
        );
    }
}
