//! What an author of scenarios uses.
#![expect(clippy::disallowed_methods, reason = "it starts real programs")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::CORPUS;
use crate::command_line::{folder_with, lab};

const GOOD: &str =
    "name: Served\ncovers: DST-3\nsteps: [{ get: http://a.example/, expect: served }]\n";
const WRONG: &str = "name: Wrong\nsteps: [{ get: http://a.example/, expect: refused }]\n";

pub(crate) fn validator(kind: &str) -> impl Fn(&Value) -> Result<(), String> + use<> {
    let schema = serde_json::from_str(&lab(folder_with(&[]).path(), &["schema", kind]).out)
        .expect("it is JSON");
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("schema.json", schema).expect("it has a name");
    let index = compiler.compile("schema.json", &mut schemas).expect("it is a schema");
    move |value| schemas.validate(value, index).map_err(|error| format!("{error:#}"))
}

#[cfg(feature = "weave")]
#[test]
fn each_template_passes_and_catches_its_mutants_and_replaces_nothing() {
    let folder = folder_with(&[]);
    for name in ["rebinding", "redirect", "policy", "exit-drop", "lease", "canary"] {
        let statuses = [0, 1].map(|_| lab(folder.path(), &["new", name]).status);
        assert_eq!(statuses, [0, 2], "{name}");
    }
    let run = lab(folder.path(), &["report", "--out", "out"]);
    assert_eq!((run.status, run.err.as_str()), (0, ""), "{}", run.out);
    assert!(
        fs::read_to_string(folder.path().join("out/summary.md")).unwrap().contains("7 of 7 caught")
    );
}

#[test]
fn schema_takes_the_corpus_and_no_misspelt_key() {
    use serde::Deserialize;
    let validate = validator("scenario");
    let json = |document: serde_yaml::Deserializer<'_>| {
        let yaml = serde_yaml::Value::deserialize(document).unwrap();
        serde_json::to_value(yaml).unwrap()
    };
    for file in &CORPUS.files {
        for document in serde_yaml::Deserializer::from_str(file.source.text()) {
            validate(&json(document)).unwrap_or_else(|error| panic!("{}: {error}", file.id));
        }
    }
    for (right, wrong) in [("covers", "cover"), ("get", "gett"), ("served", "{ statos: 200 }")] {
        assert!(
            validate(&json(serde_yaml::Deserializer::from_str(&GOOD.replace(right, wrong))))
                .is_err(),
            "{wrong}"
        );
    }
}

#[test]
fn all_mistakes_of_a_file_are_shown_at_once_and_none_is_invented() {
    let yaml = "name: n\ncovers: [DST-99, DST-1]\neach: { port: [80] }\ndns:\n  a.example: metdata\nsteps:\n  - gett: http://a.example/\n  \
        - { get: 'http://a.example:$(port)/', expect: { status: soon } }\n  - wait: long\n  - get: http://a.example/\n    expect: { zzzzzzzzzzzz: 1 }\n---\nname: m\nstep: [wait: 1s]\n";
    let run = lab(folder_with(&[("a.yaml", yaml)]).path(), &["validate", "a.yaml"]);
    let lines =
        Vec::from_iter(run.err.split("a.yaml:").skip(1).filter_map(|rest| rest.split(':').next()));
    assert_eq!((run.status, lines), (2, vec!["2", "5", "7", "8", "9", "11", "14"]), "{}", run.err);
}

#[test]
fn file_that_would_be_skipped_for_its_name_is_an_error() {
    let run = |name: &str, text: &str| {
        let path = format!("scenarios/{name}");
        lab(folder_with(&[("scenarios/a.yaml", GOOD), (&path, text)]).path(), &["run"])
    };
    for name in ["b.yam", "b.ymal", "b.yaml.txt", "b.YML.off", "b.yamll", "b.yaml.bak", "b.yaml "] {
        let run = run(name, "{}");
        assert!(run.status == 2 && run.err.contains(name), "{name}: {}", run.err);
    }
    for name in ["b", "b.txt", "b_yaml"] {
        assert_eq!(run(name, WRONG).status, 2, "{name}");
    }
    assert_eq!(run("b.YAML", WRONG).status, 1);
    for name in ["a.yaml.bak", "a.yaml~", "README.md", "junit.xml", "snapshots/b.yaml.snap.new"] {
        assert_eq!(run(name, WRONG).status, 0, "{name}");
    }
}

#[test]
fn options_choose_cases_and_stop_early() {
    let folder = folder_with(&[
        ("scenarios/a.yaml", GOOD),
        ("scenarios/b.yaml", WRONG),
        ("scenarios/c.yaml", WRONG),
    ]);
    for (arguments, status, says) in [
        ("validate", 0, "valid: 3 files, 3 cases, 0 warnings"),
        ("run --filter dst-3", 0, "1 passed, 0 failed"),
        ("run --filter served --filter c", 1, "1 passed, 1 failed"),
        ("run --filter served --filter nothing", 2, "filter `nothing`"),
        ("run --fail-fast", 1, "1 passed, 1 failed"),
        (
            "run --builtin --filter dns/rebinding[ --filter Served --shard 1/1000",
            0,
            "and the built-in corpus",
        ),
        ("run --builtin --case builtin/dns/rebinding[", 0, "8 passed"),
        ("run --snapshots update --filter a", 2, "whole file"),
        ("list", 0, "a  Served\nb  Wrong\n"),
        ("list promises", 0, "DST-3     1 scenarios"),
        ("list mutants --format json", 0, "\"dial-by-name\""),
        ("mutants --show dial-by-name", 0, "It breaks DST-9"),
        ("completions bash", 0, "--fail-fast"),
    ] {
        let run = lab(folder.path(), &Vec::from_iter(arguments.split(' ')));
        assert!(
            run.status == status && (run.out.clone() + &run.err).contains(says),
            "{arguments}: {}{}",
            run.out,
            run.err
        );
    }
    lab(folder.path(), &["run", "--junit", "out/junit.xml"]);
    let text = fs::read_to_string(folder.path().join("out/junit.xml")).unwrap();
    let xml = roxmltree::Document::parse(&text).unwrap();
    assert_eq!(
        ["testcase", "failure"]
            .map(|tag| xml.descendants().filter(|it| it.has_tag_name(tag)).count()),
        [3, 2]
    );
}

#[cfg(feature = "weave")]
#[test]
fn mutants_of_a_file_fails_only_for_those_that_it_names() {
    let folder = folder_with(&[
        ("a.yaml", GOOD),
        (
            "b.yaml",
            &format!("{GOOD}catches: dial-by-name\n")
                .replace("http://a.example", "'http://$(public)")
                .replace("/,", "/',"),
        ),
    ]);
    let [modest, boastful] =
        ["a.yaml", "b.yaml"].map(|file| lab(folder.path(), &["mutants", file]));
    assert!(modest.status == 0 && modest.out.contains("as does builtin/"), "{}", modest.out);
    assert!(boastful.status == 1 && boastful.out.contains("FALSE CLAIM: b"), "{}", boastful.out);
}

#[test]
fn watch_goes_on_after_a_mistake_and_runs_again_after_a_change() {
    let folder = folder_with(&[("a.yaml", "name: [")]);
    let mut command = Command::new(env!("CARGO_BIN_EXE_egress-lab"));
    command.current_dir(&folder).args(["run", "--watch", "a.yaml"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    let mut waits = || said.any(|line| line.starts_with("watching"));
    let is_alive = waits() && fs::write(folder.path().join("a.yaml"), GOOD).is_ok() && waits();
    child.kill().unwrap();
    assert!(
        is_alive
            && String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout)
                .contains("1 passed")
    );
}

#[test]
#[ignore = "needs script"]
fn terminal_gets_colour_unless_no_color_is_set() {
    let folder = folder_with(&[("a.yaml", WRONG)]);
    let is_red = |no_color| {
        let mut script = Command::new("script");
        script.args(["-qc", "\"$LAB\" run a.yaml", "/dev/null"]).current_dir(&folder);
        script.envs([
            ("LAB", env!("CARGO_BIN_EXE_egress-lab")),
            ("TERM", "xterm"),
            ("NO_COLOR", no_color),
        ]);
        String::from_utf8_lossy(&script.output().unwrap().stdout).contains("\u{1b}[31mFAIL")
    };
    assert_eq!(["", "1"].map(is_red), [true, false]);
}

#[test]
#[ignore = "needs tshark"]
fn wireshark_reads_the_lookups_and_requests_of_a_capture() {
    let yaml = "name: n\ndns: { six.example: public6 }\nsteps: [get: http://a.example/x, get: https://six.example/]";
    let folder = folder_with(&[("a.yaml", yaml)]);
    assert_eq!(lab(folder.path(), &["trace", "a.yaml", "--pcap", "a.pcap"]).status, 0);
    let matches = |filter| {
        let output = Command::new("tshark")
            .args(["-n", "-r", "a.pcap", "-Y", filter])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success());
        String::from_utf8_lossy(&output.stdout).lines().count()
    };
    for (filter, count) in [
        ("dns.a == 93.184.216.34", 1),
        ("ip.dst == 93.184.216.34 && http.request.uri == \"/x\"", 1),
        (
            "ipv6.dst == 2606:2800:220:1::34 && tls.handshake.extensions_server_name == \"six.example\"",
            1,
        ),
        ("_ws.malformed || tcp.analysis.flags", 0),
    ] {
        assert_eq!(matches(filter), count, "{filter}");
    }
}
