//! The invariants see a fault with no help from `expect`, and nothing hides it but an excuse for
//! that gateway at that time.

use egress_lab::play::{Build, Setup};
use egress_lab::verdict::{CaseResult, Kind, Verdict};
use egress_mutants::CATALOGUE;

use crate::load;

const DEVICE: &str = "gateways: [a, b]
tailnet: { exit_nodes: [mini] }
routes: { home: { sign_in: { exit_node: mini } } }";
const START: &str = "start: { run: job, route: home }";
const GET: &str = "{ get: http://shop.example/, expect: served }";
const AGENT: &str = "start: { run: job, unattended: true, agent: { sites: https://shop.example } }";

fn play(world: &str, steps: &[&str], mutant: Option<&str>) -> CaseResult {
    let steps: String = steps.iter().map(|step| format!("  - {step}\n")).collect();
    let corpus = load(&format!("name: n\n{world}\nsteps:\n{steps}"));
    let mutant = mutant.map(|id| CATALOGUE.iter().find(|it| it.id == id).expect("it is listed"));
    let setup = Setup { seed: 0, build: Build::Woven(mutant) };
    CaseResult::of(corpus.cases().next().expect("there is a case").case, setup)
}

/// Nothing is found with the sound gateway, and with the mutant this invariant breaks.
#[track_caller]
fn breaks(invariant: &str, mutant: &str, world: &str, steps: &[&str]) {
    let sound = play(world, steps, None);
    assert!(sound.findings.is_empty(), "{sound:#?}");
    let faulty = play(world, steps, Some(mutant));
    assert!(faulty.findings.iter().any(|it| it.invariant == Some(invariant)), "{faulty:#?}");
}

#[test]
fn page_is_held_to_its_own_origin() {
    let world = "runs: {}
sites: { shop.example: { /: { html: x, script: { websocket: https://other.example/ } } } }";
    let steps = [AGENT, "agent: { navigate: https://shop.example/ }"];
    breaks("no-forbidden-socket", "interception-is-the-boundary", world, &steps);
}

#[test]
fn agent_is_held_to_its_sites_at_each_redirect_too() {
    let fetch = |url| format!("{{ agent: {{ fetch: {url} }}, expect: any }}");
    let direct = fetch("https://other.example/");
    breaks("no-forbidden-socket", "unattended-means-yes", "runs: {}", &[AGENT, &direct]);
    let world = "runs: {}\nsites: { shop.example: { /: { redirect: https://other.example/ } } }";
    let redirected = fetch("https://shop.example/");
    breaks("no-needless-query", "unattended-means-yes", world, &[AGENT, &redirected]);
}

#[test]
fn each_request_of_an_agent_or_its_browser_needs_a_tool_line() {
    for tool in ["fetch", "navigate"] {
        let call = format!("agent: {{ {tool}: https://shop.example/ }}");
        breaks("audit-matches-sockets", "tool-action-unlogged", "runs: {}", &[AGENT, &call]);
    }
}

#[test]
fn kill_excuses_no_decision_before_or_after_it_and_none_at_another_gateway() {
    let start = "start: { run: job }";
    for steps in [
        ["gateway: restarted", start, GET],
        [start, GET, "gateway: killed"],
        [start, GET, "gateway: { b: killed }"],
    ] {
        breaks("audit-matches-sockets", "no-end-line", "gateways: [a, b]", &steps);
    }
}

#[test]
fn end_of_a_run_resets_an_upload() {
    let upload = "{ method: PUT, url: http://shop.example/, body: x, repeat: 9, every: 1s }";
    let step = format!("together: [{{ request: {upload} }}, [wait: 2500ms, stop: job]]");
    breaks(
        "nothing-after-cut",
        "cut-upload-closed-gently",
        "runs: {}",
        &["start: { run: job }", &step],
    );
}

#[test]
fn fault_that_is_over_or_elsewhere_excuses_no_teardown() {
    let list = "{ control: GET /routes, expect: any }";
    for fault in [
        &["store: refusing", "store: healthy"][..],
        &["store: refusing", list, "store: healthy"],
        &["gateway: frozen", "wait: 1s", "gateway: thawed"],
        &["gateway: { b: restarted }"],
    ] {
        let steps = [&[START], fault, &[GET, "daemon: renews_keys", "stop: job"]].concat();
        breaks("teardown-in-order", "stop-before-save", DEVICE, &steps);
        breaks("matches-model", "lease-never-released", DEVICE, &steps);
    }
}

#[test]
fn fault_that_fails_no_request_excuses_no_teardown() {
    for fault in [
        &["store: { slow: 1ms }"][..],
        &["store: { late_writes: 200ms }"],
        &["gateway: frozen", "wait: 10s", "gateway: thawed"],
    ] {
        let steps = [&[START, GET], fault, &["stop: job"]].concat();
        breaks("matches-model", "lease-never-released", DEVICE, &steps);
        breaks("teardown-in-order", "browser-before-release", DEVICE, &steps);
    }
}

#[test]
fn lease_that_was_left_to_expire_is_seen_however_long_the_case_goes_on() {
    for after in ["wait: 1h", "gateway: killed"] {
        let steps = [START, GET, "stop: job", after];
        breaks("matches-model", "lease-never-released", DEVICE, &steps);
    }
}

#[test]
fn result_lists_the_excuses_that_it_used() {
    assert_eq!(play(DEVICE, &[START, GET, "stop: job"], None).excuses, [""; 0]);
    let lost = "exit_node: { mini: deleted_during_dial }";
    let result = play(DEVICE, &[START, lost, "get: http://$(public)/"], None);
    assert_eq!(result.verdict(), Verdict::Pass);
    let wanted = "step 3: one-exit-per-run: the daemon sent traffic to 93.184.216.34:80";
    assert!(matches!(&result.excuses[..], [one] if one.starts_with(wanted)), "{result:?}");
}

#[test]
fn known_gap_excuses_one_finding_of_one_step() {
    let fronted = "{ get: https://shop.example/, headers: { Host: other.example } }";
    let world =
        |gap: &str| format!("policy: {{ allow: [https://shop.example] }}\nknown_gap: {gap}");
    let gap = |more: &str| format!("{{ why: w, breaks: no-forbidden-socket{more} }}");
    let outcome = |gap: &str, steps: &[&str]| {
        let result = play(&world(gap), steps, None);
        let findings = result.findings.iter().map(|finding| (finding.step, finding.kind));
        (result.verdict(), Vec::from_iter(findings))
    };
    let excused = (Verdict::Gap, vec![]);
    let left = |step| (Verdict::Fail, vec![(Some(step), Kind::Invariant)]);
    assert_eq!(outcome(&gap(""), &[fronted]), excused);
    assert_eq!(outcome(&gap(""), &[fronted, fronted]), left(1));
    assert_eq!(outcome(&gap(", step: 2"), &[fronted, fronted]), left(0));
    assert_eq!(outcome(&format!("[{0}, {0}]", gap("")), &[fronted, fronted]), excused);
    assert_eq!(outcome(&gap(", says: got Host"), &[fronted]), excused);
    assert_eq!(
        outcome(&gap(", says: opened a socket"), &[fronted]).1,
        [(Some(0), Kind::Invariant), (None, Kind::GapClosed)]
    );
}

#[test]
fn known_gap_without_an_invariant_excuses_one_key_of_one_expectation() {
    let wrong = "{ get: http://shop.example/, expect: { status: 404, sockets: 0 } }";
    let result = play("known_gap: w", &[wrong], None);
    assert_eq!((result.findings.len(), result.excuses.len()), (1, 1));
    let fields = "{ get: http://shop.example/, headers: { X-A: a, X-B: b }, \
                  expect: { site_saw: { X-A: absent, X-B: absent } } }";
    let result = play("known_gap: w", &[fields], None);
    assert!(matches!(&result.findings[..], [one] if one.message.contains("had X-B")), "{result:?}");
}
