//! `egress-lab report`: what it calls a regression, and what it refuses.
#![expect(clippy::disallowed_methods, reason = "it starts real programs")]

mod acceptances;
mod baselines;
mod coverage;
mod dependencies;
mod included;
mod output;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::authoring::validator;
use crate::command_line::{Run, folder_with, lab};

const FLIP: &str = "name: Rebinding\ncovers: DST-9\ndns: { a.example: { first: public, then: lan } }\n\
    steps: [{ get: http://a.example/, expect: served }]\ncatches: dial-by-name\n";
const PLAIN: &str =
    "name: Plain\ncovers: DST-3\nsteps: [{ get: 'http://$(public)/', expect: served }]\n";
const HOSTILE: &str = r#"{ id: "</script><img src=x>`", name: "</script><script>document.title='owned'</script> ]]> \e[2J \uffff [a](http://b) @all\n# Ready",
    steps: [{ get: "http://a.example/<b>", expect: { body_contains: "<!-- `x` \0" } }] }"#;
const DEPLOYED: &str = "--config gateway.yaml --origin http://shop.example";
/// The origin of `DEPLOYED`, and what the two scenarios ask for.
const ALLOWED: &str = "shop.example, a.example, 93.184.216.34";
const LOG: &str = "commit none\nrunning 1 test\ntest a ... ok\ntest result: ok.\n";
const FILES: [&str; 4] = ["report.html", "report.json", "junit.xml", "summary.md"];

/// A corpus of two scenarios, and its report in `old`.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project =
            Self(folder_with(&[("scenarios/flip.yaml", FLIP), ("scenarios/plain.yaml", PLAIN)]));
        assert_eq!(project.lab("report --out old").status, 0);
        project
    }

    fn lab(&self, arguments: &str) -> Run {
        lab(self.0.path(), &Vec::from_iter(arguments.split_whitespace()))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).expect("it was written")
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.with_file_name("")).expect("its folder can be made");
        fs::write(path, text).expect("it can be written");
    }

    /// With `gateway.yaml`, and its report in `old`.
    fn deployed() -> Self {
        let project = Self::new();
        project.write("gateway.yaml", &format!("allow: [{ALLOWED}]"));
        assert_eq!(project.lab(&format!("report --out old {DEPLOYED}")).status, 0);
        project
    }

    /// Pastes the entries that a comparison prints into `accept.yaml`.
    fn accept_all(&self, more: &str) {
        let run = self.lab(&format!("report --out new --baseline old/report.json {more}"));
        let entries = run.out.lines().filter(|line| line.starts_with("- { change: "));
        let entries =
            entries.map(|line| line.replace("reason: \"\"", "reason: It is meant") + "\n");
        self.write("accept.yaml", &format!("{}\n", String::from_iter(entries)));
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).expect("it is JSON")
    }

    /// The exit status, the answer, and each change as `kind id`.
    fn compared(&self, more: &str) -> (i32, Value, Vec<String>) {
        let run = self.lab(&format!("report --out new --baseline old/report.json {more}"));
        assert!(run.status < 2, "{}", run.err);
        let report = self.json("new/report.json");
        let change = |it: &Value| format!("{} {}", it["kind"], it["id"]).replace('"', "");
        (
            run.status,
            report["can_ship"].clone(),
            report["changes"].as_array().into_iter().flatten().map(change).collect(),
        )
    }
}

fn no(changes: &[&str]) -> (i32, Value, Vec<String>) {
    (1, json!("no"), changes.iter().map(|&it| it.to_owned()).collect())
}

fn yes() -> (i32, Value, Vec<String>) {
    (0, json!("yes"), Vec::new())
}

fn unknown() -> (i32, Value, Vec<String>) {
    (0, json!("unknown"), Vec::new())
}

#[test]
fn same_inputs_give_the_same_bytes_and_fit_the_schema() {
    let project = Project::new();
    project.lab("report --jobs 1 --out=again");
    assert!(
        FILES
            .iter()
            .all(|name| project.read(&format!("old/{name}"))
                == project.read(&format!("again/{name}")))
    );
    assert_eq!(validator("report")(&project.json("old/report.json")), Ok(()));
    assert_eq!(project.json("old/report.json")["can_ship"], "unknown");
    assert!(project.read("old/summary.md").contains("not compared"));
}

#[test]
fn comments_line_ends_and_new_scenarios_are_no_regression() {
    let project = Project::new();
    project.write("scenarios/flip.yaml", &format!("\u{feff}# why\n{FLIP}").replace('\n', "\r\n"));
    project.write("scenarios/more.yaml", PLAIN);
    assert_eq!(project.compared(""), (0, json!("yes"), Vec::new()));
}

#[test]
fn each_change_to_the_corpus_is_a_regression() {
    let gap = PLAIN.replace("served", "refused") + "known_gap: why\n";
    for (file, text, changes) in [
        ("plain", PLAIN.replace("served", "{ status: 200 }"), &["scenario_edited plain"][..]),
        ("plain", PLAIN.replace("name:", "id: other\nname:"), &["scenario_removed plain"]),
        (
            "plain",
            PLAIN.replace("public", "public2"),
            &["sockets_changed plain", "scenario_edited plain"],
        ),
        ("plain", gap.clone(), &["scenario_edited plain", "new_known_gap plain"]),
        ("more", gap, &["new_known_gap more"]),
        ("more", PLAIN.replace("served", "refused"), &["new_failure more"]),
        ("more", format!("{PLAIN}catches: no-fencing"), &["mutant_not_caught no-fencing"]),
        (
            "flip",
            FLIP.replace("catches", "#"),
            &["scenario_edited flip", "mutant_not_caught dial-by-name"],
        ),
    ] {
        let project = Project::new();
        project.write(&format!("scenarios/{file}.yaml"), &text);
        assert_eq!(project.compared(""), no(changes));
    }
}

#[test]
fn each_change_to_the_lab_is_a_regression() {
    let project = Project::new();
    let mut old = project.json("old/report.json");
    old["mutants"][0]["id"] = "gone".into();
    old["invariants"]["no-forbidden-socket"] = "other".into();
    (old["address_table"], old["promises"]["DST-1"]) = ("other".into(), "More.".into());
    project.write("old/report.json", &old.to_string());
    let changes = [
        "mutant_removed gone",
        "invariant_changed no-forbidden-socket",
        "address_table_changed addresses",
        "promise_changed DST-1",
    ];
    assert_eq!(project.compared(""), no(&changes));
}

#[test]
fn failure_blocks_until_each_change_is_accepted_and_its_fix_does_not() {
    let project = Project::new();
    assert_eq!(
        project.compared("--mutant dial-by-name"),
        no(&["new_failure flip", "sockets_changed flip"])
    );
    project.accept_all("--mutant dial-by-name");
    let both = project.read("accept.yaml");
    project.write("accept.yaml", both.lines().next().unwrap());
    assert_eq!(project.compared("--mutant dial-by-name --accept accept.yaml").0, 1);
    let both = both.replacen("\"flip\"", "[flip, fli]", 1);
    project.write("accept.yaml", &both.replace("It is meant", "So is this"));
    let run = project.lab(
        "report --out new --baseline old/report.json --mutant dial-by-name --accept accept.yaml",
    );
    assert!(run.status == 0 && run.err.contains("no such `new_failure`"), "{}", run.err);
    assert!(project.read("new/report.html").contains("Accepted: So is this"));

    assert_eq!(project.lab("report --out old --mutant dial-by-name").status, 1);
    assert_eq!(project.compared("--mutant dial-by-name"), no(&["failure flip"]));
    assert_eq!(
        project.compared("--accept accept.yaml"),
        no(&["sockets_changed flip", "fixed flip"])
    );
    project.accept_all("");
    assert_eq!(
        project.compared("--accept accept.yaml"),
        (0, json!("unknown"), no(&["sockets_changed flip", "fixed flip"]).2)
    );
}

#[test]
fn included_results_complete_a_shard_and_can_fail_it() {
    let project = Project::new();
    assert_eq!(project.compared("--shard 1/2"), (0, json!("unknown"), Vec::new()));
    project.write("shard.json", &project.lab("run --shard 2/2 --format json").out);
    project.write("explored.json", &project.lab("explore --cases 1 --format json").out);
    project.write("tests.log", LOG);
    let all = "--shard 1/2 --include shard.json --include explored.json --include tests.log";
    assert_eq!(project.compared(all), (0, json!("yes"), Vec::new()));
    for bad in [
        LOG.replace("... ok", "... FAILED"),
        format!("{LOG}running 2 tests\n"),
        format!("{LOG}error: could not compile\n"),
    ] {
        project.write("tests.log", &bad);
        assert_eq!(project.compared(all), no(&["included_failure tests.log"]));
    }
    project.write("shard.json", &project.read("shard.json").replace("34:80", "34:81"));
    assert_eq!(
        project.compared("--shard 1/2 --include shard.json"),
        no(&["sockets_changed plain"])
    );
}

#[test]
fn bad_input_is_named_and_leaves_the_last_report_json_as_it_was() {
    let project = Project::new();
    let (good, shard) = (project.read("old/report.json"), project.lab("run --format json").out);
    let mut thinned = project.json("old/report.json");
    thinned["scenarios"] = json!([]);
    for (option, text, says) in [
        ("--baseline", good[..good.len() / 2].to_owned(), "is damaged"),
        ("--baseline", thinned.to_string(), "are missing"),
        ("--baseline", shard.clone(), "is not a report.json"),
        ("--baseline", r#"{"format": 2}"#.to_owned(), "has format 2"),
        ("--accept", "- { change: new_failure, id: a, reason: ' ' }".to_owned(), "say why"),
        ("--accept", "- { change: new_failur, id: a, reason: b }".to_owned(), "did you mean"),
        (
            "--include",
            shard.replace("\"commit\": null", "\"commit\": \"abc\""),
            "from the commit abc",
        ),
        ("--include", shard.replace("\"seed\": 0", "\"seed\": 1"), "another corpus, seed"),
        ("--include", shard.replace("\"mutant\": null", "\"mutant\": \"x\""), "with the mutant"),
        ("--include", shard.replace("existing", "none"), "another --snapshots"),
        ("--include", shard.replace("\"scenarios\"", "\"x\""), "another version"),
        ("--accept", "- { change: nothing_passed, id: a, reason: b }".to_owned(), "cannot be"),
        ("--include", good.clone(), "is not the JSON of"),
        ("", "name: [".to_owned(), "input.yaml:1"),
    ] {
        project.write("input.yaml", &text);
        let run = project.lab(&format!("report --out old {option} input.yaml"));
        assert!(run.status == 2 && run.err.contains(says), "{says}: {}", run.err);
    }
    fs::remove_file(project.0.path().join("old/summary.md")).unwrap();
    fs::create_dir(project.0.path().join("old/summary.md")).unwrap();
    assert_eq!(project.lab("report --out old --seed 1").status, 3);
    assert!(project.read("old/report.json") == good);
    assert!(project.read("old/report.html").contains("was not finished"));
    assert_eq!(fs::read_dir(project.0.path().join("old")).unwrap().count(), FILES.len());
}

#[test]
fn doubtful_baseline_gives_no_yes() {
    let project = Project::new();
    project.write("explored.json", &project.lab("explore --cases 1 --format json").out);
    project.write("more.yaml", PLAIN);
    project.lab("report --out wider scenarios more.yaml");
    for options in [
        "--shard 1/2",
        "--mutant no-fencing",
        "--include explored.json",
        "--baseline wider/report.json",
    ] {
        project.lab(&format!("report --out old {options}"));
        assert_eq!(project.compared(""), (0, json!("unknown"), Vec::new()), "{options}");
    }
}

#[test]
fn hostile_text_stays_text() {
    let project = Project::new();
    project.write("scenarios/hostile.yaml", HOSTILE);
    let run = project.lab("report --out new --baseline old/report.json");
    assert!(run.status == 1 && !run.out.contains('\u{1b}'), "{}", run.err);
    let page = project.read("new/report.html");
    assert_eq!((page.matches("</script").count(), page.matches("<img").count()), (2, 0));
    let junit = project.read("new/junit.xml");
    let xml = roxmltree::Document::parse(&junit).unwrap();
    assert!(xml.descendants().any(|it| it.attribute("name") == Some("</script><img src=x>`")));
    let summary = project.read("new/summary.md");
    for event in pulldown_cmark::Parser::new(&summary) {
        use pulldown_cmark::Event::{Html, InlineHtml, Text};
        assert!(
            !matches!(&event, Html(_) | InlineHtml(_))
                && !matches!(&event, Text(text) if text.contains('<')),
            "{summary}"
        );
    }
}

#[test]
#[ignore = "needs git"]
fn report_names_its_commit_and_is_not_dirtied_by_itself() {
    let project = Project::new();
    let script = "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm test && git rev-parse HEAD";
    let commit =
        Command::new("sh").args(["-c", script]).current_dir(&project.0).output().unwrap().stdout;
    let made_from = || {
        project.compared("");
        project.json("new/report.json")["made_from"].take()
    };
    assert_eq!(made_from()["commit"], String::from_utf8_lossy(&commit).trim());
    assert_eq!(made_from()["is_dirty"], false);
    project.write("scenarios/more.yaml", PLAIN);
    assert_eq!(made_from()["is_dirty"], true);
}

#[test]
#[ignore = "needs Chromium and unshare"]
fn browser_filters_the_cases_and_opens_one() {
    let project = Project::new();
    project.write("scenarios/hostile.yaml", HOSTILE);
    project.lab("new lease");
    project.compared("--mutant dial-by-name");
    project.write("drive.js", include_str!("drive-report.js"));
    project
        .write("drive.html", "<iframe src=new/report.html></iframe><script src=drive.js></script>");
    // It has no network, so that Chromium's own requests go nowhere.
    let mut chromium = Command::new("unshare");
    chromium.args([
        "--map-root-user",
        "--net",
        "chromium",
        "--headless",
        "--no-sandbox",
        "--allow-file-access-from-files",
    ]);
    chromium.args([
        "--user-data-dir=profile",
        "--virtual-time-budget=10000",
        "--dump-dom",
        "drive.html",
    ]);
    let output = chromium.current_dir(&project.0).env("HOME", project.0.path()).output().unwrap();
    let page = String::from_utf8_lossy(&output.stdout);
    let seen: Value = serde_json::from_str(page.split("SEEN").nth(1).expect(&page)).unwrap();
    let expected = json!({
        "atFirst": 4, "bySearch": ["plain"], "byVerdict": 1, "byPromise": ["flip"], "changed": 3, "byLink": ["flip"], "slashFocuses": "search",
        "yaml": "name: Rebinding", "offending": ["✕ step 1: GET http://a.example/", "✕ a.example A?", "✕ a.example AAAA?", "✕ tcp socket to port 80"],
        "actors": ["client", "gateway", "DNS", "192.168.1.1 (lan)"], "leases": 2, "injected": 0, "title": "egress-lab: Do not ship: 4 regressions", "fetched": 0,
    });
    assert_eq!(seen, expected);
}
