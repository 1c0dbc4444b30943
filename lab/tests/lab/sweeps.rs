//! Sweeps, and the two keys that they stand on: `meanwhile` and `network`.

use std::time::Duration;

use egress_lab::play::{Setup, play};
use egress_lab::scenario::Corpus;
use egress_lab::trace::{EventKind, RunEvent, Trace};
use egress_lab::verdict::{CaseResult, Verdict};
use serde_json::Value;

use crate::command_line::{folder_with, lab};
use crate::load;

const CALM: &str = include_str!(concat!(env!("EGRESS_ROOT"), "/scenarios/leases/calm.yaml"));

const GET: &str = "name: n\nsteps: [{ get: 'http://a.example/', expect: served }]";

fn trace(yaml: &str) -> Trace {
    let corpus = load(yaml);
    let script = &corpus.cases().next().expect("it has a case").case.script;
    play(script, Setup::default()).trace
}

fn result(yaml: &str) -> CaseResult {
    CaseResult::of(load(yaml).cases().next().expect("it has a case").case, Setup::default())
}

#[cfg(feature = "weave")]
#[test]
fn calm_story_shows_three_mutants_in_short_files() {
    for mutant in ["no-watchdog", "no-fencing", "guard-has-no-deadline"] {
        let folder = folder_with(&[("calm.yaml", CALM)]);
        let sweep = lab(folder.path(), &["sweep", "calm.yaml", "--mutant", mutant]);
        assert_eq!(sweep.status, 1, "{mutant}: {}", sweep.out);
        let file = folder.path().join(format!("findings/{mutant}-swept-1.yaml"));
        let text = std::fs::read_to_string(file).unwrap();
        assert!(text.lines().count() <= 20 && text.contains("meanwhile:"), "{text}");
        let status =
            |more: &[&str]| lab(folder.path(), &[&["run", "findings"], more].concat()).status;
        assert_eq!((status(&[]), status(&["--mutant", mutant])), (0, 1), "{text}");
    }
}

/// `.ci/run` does the whole sweep, with an optimised build.
#[test]
fn calm_story_shows_nothing_in_the_shipped_gateway() {
    let folder = folder_with(&[("calm.yaml", CALM)]);
    let sweep = lab(folder.path(), &["sweep", "calm.yaml", "--shard", "1/16"]);
    assert_eq!(sweep.status, 0, "{}", sweep.out);
    assert!(!folder.path().join("findings").exists());
}

#[test]
fn shards_share_out_the_replays_whatever_the_threads() {
    let folder = folder_with(&[("a.yaml", GET)]);
    let replays = |more: &[&str]| {
        let sweep = lab(folder.path(), &[&["sweep", "a.yaml", "--format", "json"], more].concat());
        assert_eq!(sweep.status, 0, "{}", sweep.out);
        // Every shard plays the calm case too.
        serde_json::from_str::<Value>(&sweep.out).unwrap()["cases"].as_u64().unwrap() - 1
    };
    let all = replays(&["--jobs", "1"]);
    assert!(all > 20, "{all}");
    assert_eq!(replays(&["--jobs", "3"]), all);
    assert_eq!(replays(&["--shard", "1/2"]) + replays(&["--shard", "2/2"]), all);
    assert!((1..all).contains(&replays(&["--fault", "log"])));
}

#[cfg(feature = "weave")]
#[test]
fn story_with_no_wait_is_paused_until_a_lease_has_expired() {
    let brisk = Vec::from_iter(CALM.lines().filter(|line| !line.contains("wait:"))).join("\n");
    assert_ne!(brisk.lines().count(), CALM.lines().count());
    let folder = folder_with(&[("a.yaml", &brisk)]);
    let sweep = lab(folder.path(), &["sweep", "a.yaml", "--mutant", "no-fencing"]);
    assert!(sweep.out.starts_with("FOUND"), "{}", sweep.out);
}

#[test]
fn sweep_fails_if_its_story_does_or_if_no_fault_has_anything_to_hit() {
    let folder = folder_with(&[("wrong.yaml", &GET.replace("served", "refused")), ("a.yaml", GET)]);
    for (words, message) in [
        (&["sweep", "wrong.yaml"][..], "NOT SWEPT wrong"),
        (&["sweep", "a.yaml", "--fault", "kill"], "this sweep shows nothing"),
        (&["sweep", "wrong.yaml", "--seed", "3"], "trace wrong.yaml --case wrong --seed 3"),
        (&["sweep", "a.yaml", "--shard", "999/1000"], "this sweep shows nothing"),
        (&["sweep", "a.yaml", "--fault", "kill", "--fault", "log"], "`kill` had nothing to hit"),
    ] {
        let sweep = lab(folder.path(), words);
        assert!(sweep.status == 1 && sweep.out.contains(message), "{}", sweep.out);
    }
}

#[test]
fn trace_fails_for_an_inconclusive_case() {
    let idle = format!("{GET}\ndns: {{ a.example: {{ udp: public, tcp: public }} }}");
    let folder = folder_with(&[("a.yaml", &idle)]);
    let traced = lab(folder.path(), &["trace", "a.yaml"]);
    assert!(traced.status == 1 && traced.out.contains("INCONCLUSIVE"), "{}", traced.out);
}

#[test]
fn answer_by_tcp_that_nobody_asks_for_makes_a_case_inconclusive() {
    let verdict = |udp| {
        let dns = format!("dns: {{ a.example: {{ udp: {udp}, tcp: public }} }}");
        result(&format!("{GET}\n{dns}")).verdict()
    };
    assert_eq!(verdict("public"), Verdict::Inconclusive);
    assert_eq!(verdict("{ answer: public, truncated: true }"), Verdict::Pass);
}

#[test]
fn moment_that_never_comes_is_reported_once_however_often_it_is_awaited() {
    let result = result("name: n\nruns: {}\nsteps: [{ await: joined, times: 3 }]");
    assert_eq!(result.findings.len(), 1, "{:?}", result.findings);
}

#[test]
fn known_gap_is_no_finding_but_the_same_breach_without_one_is() {
    let leak = "name: n
canaries: { card: {} }
steps: [get: 'http://blog.example/$(card)']
";
    let known = format!("{leak}known_gap: {{ why: It is known., breaks: canary-stays-home }}");
    let folder = folder_with(&[("leak.yaml", leak), ("known.yaml", &known)]);
    let sweep = |file| lab(folder.path(), &["sweep", file, "--fault", "cancel"]);
    assert_eq!(sweep("known.yaml").status, 0, "{}", sweep("known.yaml").err);
    assert!(sweep("leak.yaml").out.starts_with("FOUND in leak, as it stands"));
}

#[test]
fn waiting_meanwhile_changes_nothing_else_in_the_trace() {
    let timeline = |trace: Trace| {
        let events = trace.events().iter().filter(|event| event.step < 5);
        Vec::from_iter(events.map(|event| format!("{:?} {}", event.at, event.kind)))
    };
    let lanes = "meanwhile: [[wait: 20ms 7us, await: joined], [{ await: lease_asked, times: 3 }]]";
    assert_eq!(timeline(trace(&format!("{CALM}{lanes}"))), timeline(trace(CALM)));
}

#[test]
fn fault_hits_to_the_microsecond_or_at_the_nth_moment() {
    let moments = |meanwhile: &str, is_wanted: fn(&RunEvent) -> bool| {
        let trace = trace(&format!("{CALM}meanwhile: [{meanwhile}, gateway: killed]"));
        let events = trace.after_set_up();
        let wanted =
            events.iter().filter(|it| matches!(&it.kind, EventKind::Run(_, f) if is_wanted(f)));
        Vec::from_iter(wanted.map(|event| event.at - events[0].at))
    };
    let is_kill = |run_event: &RunEvent| *run_event == RunEvent::Killed;
    assert_eq!(moments("wait: 12345us", is_kill), [Duration::from_micros(12345)]);
    let third = "{ await: lease_asked, times: 3 }";
    assert_eq!(
        moments(third, is_kill),
        [moments(third, |run_event| *run_event == RunEvent::WriteSent)[2]]
    );
}

#[test]
fn latency_and_bandwidth_take_their_time() {
    // A lookup, a handshake and a request take a round trip each.
    for (link, size, at_least, at_most) in [
        ("latency: 100ms", "1", "600ms", "620ms"),
        ("bandwidth: 10KiB", "100KiB", "10s", "10100ms"),
    ] {
        let expect = format!("{{ elapsed: {{ at_least: {at_least}, at_most: {at_most} }} }}");
        let result = result(&format!(
            "name: n
network: {{ {link} }}
sites: {{ a.example: {{ /: {{ size: {size} }} }} }}
steps: [{{ get: 'http://a.example/', expect: {expect} }}]"
        ));
        assert_eq!(result.verdict(), Verdict::Pass, "{:?}", result.findings);
    }
}

#[test]
fn lost_segments_make_a_transfer_late_and_leave_it_whole() {
    let result = result(
        "name: n
network: { host: public, loss: 20% }
sites: { a.example: { /: { size: 200KiB } } }
steps: [{ get: 'http://a.example/', expect: { outcome: served, elapsed: { at_least: 1s } } }]",
    );
    assert_eq!(result.verdict(), Verdict::Pass, "{:?}", result.findings);
}

#[test]
fn link_that_no_packet_takes_makes_a_case_inconclusive() {
    let get = "{ get: 'http://a.example/', expect: served }";
    for yaml in [
        format!("name: n\nnetwork: {{ host: public2, loss: 5% }}\nsteps: [{get}]"),
        format!("name: n\nsteps: [{get}, network: {{ is: silent }}]"),
    ] {
        assert_eq!(result(&yaml).verdict(), Verdict::Inconclusive, "{yaml}");
    }
}

#[test]
fn mistakes_are_named() {
    for (line, message) in [
        ("network: { loss: 100% }", "write `is: silent`"),
        ("network: { loss: 0.05 }", "with a percent sign"),
        ("network: { bandwidth: 0 }", "nothing could cross this link"),
        ("network: { host: public }", "this says nothing about the link"),
        ("network: { host: client, is: silent }", "did you mean `clients`"),
        ("network: { host: clients, is: down }", "they cannot be `down`"),
        ("meanwhile: [get: 'http://a.example/']", "`get` cannot stand under `meanwhile`"),
        ("meanwhile: [{ wait: 1s, times: 2 }]", "`times` cannot stand beside `wait`"),
        ("expect: served", "what every step may expect"),
    ] {
        let yaml = format!("name: n\nsteps: [get: 'http://a.example/']\n{line}");
        let error = Corpus::from_text("a.yaml", &yaml).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
