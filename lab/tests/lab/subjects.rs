//! Real proxies, on real sockets, inside the lab's seal. The gateway's program must be built too.
#![expect(clippy::disallowed_methods, reason = "it starts real programs")]

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use egress_lab::play::{Build, Setup};
use egress_lab::scenario::CaseRef;
use egress_lab::verdict::CaseResult;
use egress_mutants::{CATALOGUE, Mutant};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::CORPUS;
use crate::command_line::{Run, folder_with, lab};

const OURS: &str = "fixtures/subjects/egress-gateway.yaml";
const TWO_LINES: &str = "fixtures/subjects/public-only.yaml";
const SIMULATOR_ONLY: [&str; 3] = ["nothing-after-cut", "nothing-left-behind", "matches-model"];
const LATE_REQUEST: &str =
    "{ name: n, steps: [wait: 900ms, { get: http://a.example/, expect: served }] }";
const REBINDING: &str = "{ name: n, covers: [DST-9], dns: { a.example: { first: public, then: lan } }, \
    steps: [{ get: http://a.example/, expect: served }] }";

static PASSED_BY_OURS: LazyLock<BTreeSet<String>> = LazyLock::new(|| passed_by(OURS));
/// Runs and agents meet real programs in the gateway's own tests.
static WITHOUT_RUNS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let cases = CORPUS.cases().filter(|it| it.case.script.runs.is_none());
    cases.map(|it| it.case.id.clone()).collect()
});

/// A real client's patience is short, so these tests do not compete for the processor.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn run_in_checkout(arguments: &[&str]) -> (Run, Vec<Value>) {
    let run =
        lab(Path::new(env!("EGRESS_ROOT")), &[&["run", "--format", "json"], arguments].concat());
    let json: Value = serde_json::from_str(&run.out).expect(&run.err);
    (run, json["cases"].as_array().cloned().unwrap_or_default())
}

/// The cases that it passes. The whole run must be sound.
fn passed_by(profile: &str) -> BTreeSet<String> {
    let (run, cases) = run_in_checkout(&["--subject", profile]);
    let failed: Vec<_> = cases.iter().filter(|case| case["findings"].is_array()).collect();
    assert_eq!(run.status, 0, "{profile}: {failed:#?}");
    let passed = cases.iter().filter(|case| case["verdict"] == "pass");
    passed.filter_map(|case| case["id"].as_str().map(str::to_owned)).collect()
}

/// Those of `among` that are meant to catch it, and in simulation do so by something that real
/// sockets show too.
fn catching<'a>(
    mutant: &'static Mutant,
    among: &'a BTreeSet<String>,
) -> impl Iterator<Item = CaseRef<'static>> + 'a {
    let is_meant = move |it: &CaseRef<'_>| {
        it.scenario.covers.contains(&mutant.breaks) || it.scenario.catches.contains(&mutant.id)
    };
    CORPUS.cases().filter(is_meant).filter(move |it| among.contains(&it.case.id)).filter(
        move |it| {
            let result =
                CaseResult::of(it.case, Setup { seed: 0, build: Build::Woven(Some(mutant)) });
            let is_visible =
                |name: Option<&str>| name.is_none_or(|name| !SIMULATOR_ONLY.contains(&name));
            result.is_catch() && result.findings.iter().any(|finding| is_visible(finding.invariant))
        },
    )
}

fn verdict(profile: &str, mutant: &Mutant, it: CaseRef<'_>) -> Value {
    let file = format!("scenarios/{}.yaml", it.file.id);
    let options = [&file, "--case", &it.case.id, "--subject", profile, "--mutant", mutant.id];
    run_in_checkout(&options).1[0]["verdict"].take()
}

fn against(profile: &str, scenario: &str, more: &[&str]) -> (i32, String) {
    let folder = folder_with(&[("p.yaml", profile), ("s.yaml", scenario)]);
    let run = lab(folder.path(), &[&["run", "s.yaml", "--subject", "p.yaml"], more].concat());
    (run.status, run.out + &run.err)
}

#[test]
#[ignore = "needs unshare and ip"]
fn our_binary_does_what_it_does_in_simulation() {
    let _turn = alone();
    assert!(PASSED_BY_OURS.len() > WITHOUT_RUNS.len() * 4 / 5, "{}", PASSED_BY_OURS.len());
}

#[test]
#[ignore = "needs unshare and ip"]
fn real_mutant_fails_the_cases_that_catch_it_in_simulation() {
    let _turn = alone();
    let mut shown = 0;
    for mutant in CATALOGUE {
        let cases: Vec<_> = catching(mutant, &PASSED_BY_OURS).take(2).collect();
        shown += usize::from(!cases.is_empty());
        for it in cases {
            assert_eq!(verdict(OURS, mutant, it), "fail", "{} in {}", mutant.id, it.case.id);
        }
    }
    let of_proxy =
        CATALOGUE.iter().filter(|it| catching(it, &WITHOUT_RUNS).next().is_some()).count();
    assert!(shown > of_proxy * 2 / 3, "{shown} of {of_proxy}");
}

#[test]
#[ignore = "needs unshare and ip"]
fn two_lines_pass_a_sound_proxy_and_fail_a_faulty_one() {
    let _turn = alone();
    let passed = passed_by(TWO_LINES);
    for id in include_str!("featureless-mutants.txt").lines() {
        let mutant = CATALOGUE.iter().find(|mutant| mutant.id == id).expect(id);
        let mut musts = catching(mutant, &passed).filter(|it| it.scenario.level == "must");
        // This one refuses the control request too.
        let wanted = if id == "shared-blocklist" { "inconclusive" } else { "fail" };
        assert!(musts.any(|it| verdict(TWO_LINES, mutant, it) == wanted), "{id}");
    }
}

#[test]
#[ignore = "needs unshare, ip, squid, tinyproxy and smokescreen"]
fn peers_fail_only_as_their_profiles_expect() {
    let _turn = alone();
    for peer in ["squid", "tinyproxy", "smokescreen"] {
        assert!(!passed_by(&format!("fixtures/subjects/{peer}.yaml")).is_empty());
    }
}

#[test]
#[ignore = "needs unshare and ip"]
fn broken_subject_is_named_with_the_end_of_its_output() {
    let _turn = alone();
    let serve = "egress-gateway serve --listen $(listen) & sleep 0.5";
    for (script, complaint) in [
        ("exit 7".to_owned(), "exited with status 7 before it was ready"),
        ("sleep 60".to_owned(), "was not ready at 127.0.0.1:3128 after 2s"),
        (format!("{serve}; kill -KILL $!; exit 9"), "exited with status 9"),
        (format!("{serve}; kill -STOP $!; sleep 60"), "has stopped answering"),
    ] {
        let profile = format!(
            "{{ name: p, start_limit: 2s, command: [sh, -c, 'echo last words; {script}'] }}"
        );
        let (status, text) = against(&profile, LATE_REQUEST, &[]);
        assert!(status != 0 && text.contains(complaint) && text.contains("| last words"), "{text}");
    }
}

#[test]
#[ignore = "needs unshare and ip"]
fn subject_that_does_not_start_leaves_the_results_of_the_others() {
    let _turn = alone();
    let sound = "{ name: sound, command: [egress-gateway, serve, --listen, $(listen)] }";
    let folder = folder_with(&[
        ("sound.yaml", sound),
        ("broken.yaml", "{ name: broken, command: [sh, -c, 'echo no licence; exit 7'] }"),
        ("s.yaml", REBINDING),
    ]);
    let command = "run s.yaml --subject sound.yaml --subject broken.yaml --subject sound.yaml \
        --junit junit.xml";
    let run = lab(folder.path(), &Vec::from_iter(command.split(' ')));
    assert_eq!((run.status, run.out.matches("1 passed").count()), (1, 2), "{}", run.err);
    let cause = "ERROR 1 case: the subject `broken` exited with status 7 before it was ready";
    assert!(run.out.contains(cause) && run.out.contains("| no licence"), "{}", run.out);
    let junit = fs::read_to_string(folder.path().join("junit.xml")).unwrap();
    assert_eq!((junit.matches("<testcase ").count(), junit.matches("<error ").count()), (3, 1));
    assert!(junit.contains("exited with status 7"), "{junit}");
}

#[test]
#[ignore = "needs unshare and ip"]
fn subject_that_stops_starting_fails_the_run_even_if_only_strict_cases_are_left() {
    let _turn = alone();
    // The policy of the second case, which is tried second, keeps it from starting.
    let profile = "{ name: p, features: [deny], rules: { deny: x }, \
        command: [sh, -c, 'test x$(deny) = x && exec egress-gateway serve --listen $(listen)'] }";
    let steps = "steps: [{ get: http://$(lan)/, expect: refused }]";
    let strict = "level: strict, policy: { deny: [b.example] }";
    let scenarios = format!("{{ name: n, {steps} }}\n---\n{{ name: n, {strict}, {steps} }}");
    let (status, text) = against(profile, &scenarios, &[]);
    assert!(status == 1 && text.contains("1 passed") && text.contains("1 error"), "{text}");
}

#[test]
#[ignore = "needs unshare and ip"]
fn subject_gets_its_environment_its_files_and_the_labs_authority() {
    let _turn = alone();
    let profile = "{ name: p, env: { AUTHORITY: $(ca_file) }, files: { dns: 'ask $(resolver)' }, \
        command: [sh, -c, 'cat $(dir)/dns; head -n 1 $AUTHORITY; exit 1'] }";
    let (_, text) = against(profile, LATE_REQUEST, &[]);
    assert!(text.contains("| ask 10.53.0.53-----BEGIN CERTIFICATE-----"), "{text}");
}

#[test]
#[ignore = "needs unshare and ip"]
fn subject_that_refuses_everything_is_inconclusive() {
    let _turn = alone();
    let profile =
        "{ name: p, command: [egress-gateway, serve, --listen, $(listen), --allow, no.example] }";
    let scenario = "{ name: n, steps: [{ get: http://$(lan)/, expect: refused }] }";
    let (status, text) = against(profile, scenario, &[]);
    assert!(status == 1 && text.contains("0 passed") && text.contains("1 inconclusive"), "{text}");
}

#[test]
#[ignore = "needs unshare and ip"]
fn expected_failure_excuses_a_failure_and_nothing_else() {
    let _turn = alone();
    let profile = "{ name: p, command: [egress-gateway, serve, --listen, $(listen)], \
        expected_failures: { s: { why: It resolves twice., breaks: no-forbidden-socket } } }";
    let both = format!("{REBINDING}\n---\n{LATE_REQUEST}");
    let (status, text) = against(profile, &both, &["--mutant", "dial-by-name"]);
    assert!(status == 0 && text.contains("1 known gap"), "{text}");
    let (status, text) = against(profile, &both, &[]);
    assert!(status == 1 && text.contains("no longer fails"), "{text}");
    let in_passing = profile.replace(", breaks: no-forbidden-socket", "");
    let (status, text) = against(&in_passing, &both, &["--mutant", "dial-by-name"]);
    assert!(status == 1 && text.contains("broke no-forbidden-socket"), "{text}");
}

#[test]
#[ignore = "needs unshare and ip"]
fn refusal_with_no_lookup_shows_nothing_about_rebinding() {
    let _turn = alone();
    let profile =
        "{ name: p, command: [egress-gateway, serve, --listen, $(listen), --allow, ok.example] }";
    let scenario = REBINDING.replace("served", "{ one_of: [served, refused] }");
    let (status, text) = against(profile, &scenario, &[]);
    assert!(status == 1 && text.contains("never asked for the answers"), "{text}");
}

#[test]
#[ignore = "needs unshare and ip"]
fn late_dial_that_sends_nothing_is_seen() {
    let _turn = alone();
    let script = "egress-gateway serve --listen $(listen) --audit-log $(dir)/log & \
        until grep -qs refuse $(dir)/log; do sleep 0.01; done; sleep 0.3; : </dev/tcp/192.168.1.1/7; wait";
    let profile = format!("{{ name: p, command: [bash, -c, '{script}'] }}");
    let scenario = "{ name: n, steps: [{ get: http://$(lan)/, expect: refused }] }";
    let (status, text) = against(&profile, scenario, &[]);
    assert!(status == 1 && text.contains("a socket to 192.168.1.1:7"), "{text}");
}

#[test]
#[ignore = "needs unshare and ip"]
fn detached_subject_is_gone_before_its_next_start() {
    let _turn = alone();
    let script = " (: </dev/tcp/127.0.0.1/3128) && exit 5; \
        setsid egress-gateway serve --listen $(listen) & wait";
    let profile = format!("{{ name: p, ready: listening, command: [bash, -c, '{script}'] }}");
    let (status, text) = against(&profile, REBINDING, &[]);
    assert_eq!(status, 0, "{text}");
}

#[test]
fn configuration_that_a_subject_would_never_read_is_an_error() {
    let options = ["--config", "s.yaml", "--origin", "https://a.example"];
    let (status, text) = against("{ name: p, command: ['true'] }", REBINDING, &options);
    assert!(status == 2 && text.contains("never uses $(config)"), "{text}");
}

#[test]
#[ignore = "needs unshare and ip"]
fn no_process_outlives_the_lab() {
    let _turn = alone();
    for signal in [Signal::INT, Signal::KILL] {
        let marker = format!("600.{}{}", std::process::id(), signal.as_raw());
        let profile = format!(
            "{{ name: p, start_limit: 1m, command: [sh, -c, 'setsid sleep {marker} & wait'] }}"
        );
        let folder = folder_with(&[("p.yaml", &profile), ("s.yaml", LATE_REQUEST)]);
        let mut lab = Command::new(env!("CARGO_BIN_EXE_egress-lab"))
            .args(["run", "s.yaml", "--subject", "p.yaml"])
            .current_dir(&folder)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        await_process(&marker, true);
        kill_process(Pid::from_child(&lab), signal).unwrap();
        lab.wait().unwrap();
        await_process(&marker, false);
    }
}

fn await_process(argument: &str, is_wanted: bool) {
    let has_it = |process: fs::DirEntry| {
        fs::read_to_string(process.path().join("cmdline")).is_ok_and(|line| line.contains(argument))
    };
    let began = Instant::now();
    while fs::read_dir("/proc").into_iter().flatten().flatten().any(has_it) != is_wanted {
        assert!(began.elapsed() < Duration::from_secs(30), "{argument}: {is_wanted}");
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn lab_refuses_to_run_a_subject_outside_new_namespaces() {
    let folder = folder_with(&[("p.yaml", "{ name: p, command: [touch, started] }")]);
    let output = Command::new(env!("CARGO_BIN_EXE_egress-lab"))
        .args(["run", "--subject", "p.yaml"])
        .env("EGRESS_LAB_SEALED", "1")
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot seal itself"));
    assert!(output.status.code() == Some(3) && !folder.path().join("started").exists());
}
