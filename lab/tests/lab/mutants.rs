//! The woven copy, and the matrix's verdicts.

use std::collections::BTreeMap;

use egress_lab::matrix::{Fate, Matrix};
use egress_lab::play::{Build, Setup, play};
use egress_lab::verdict::{CaseResult, Finding, Kind, Verdict};
use egress_mutants::{CATALOGUE, Mutant};

use crate::command_line::lab;
use crate::{CORPUS, corpus_folder, load};

fn mutant(id: &str) -> &'static Mutant {
    CATALOGUE.iter().find(|mutant| mutant.id == id).expect("it is in the catalogue")
}

fn with_mutant(id: &str, yaml: &str) -> CaseResult {
    CaseResult::of(
        load(yaml).cases().next().expect("there is a case").case,
        Setup { seed: 0, build: Build::Woven(Some(mutant(id))) },
    )
}

#[test]
fn copy_with_no_mutant_active_gives_the_trace_of_the_real_crate() {
    for it in CORPUS.cases() {
        let trace = |build| play(&it.case.script, Setup { seed: 0, build }).trace;
        assert!(trace(Build::Woven(None)) == trace(Build::Shipped), "{}", it.case.id);
    }
}

#[test]
fn every_mutant_breaks_a_promise_that_a_scenario_covers() {
    for mutant in CATALOGUE {
        assert!(
            CORPUS.cases().any(|it| it.scenario.covers.contains(&mutant.breaks)),
            "{}",
            mutant.id
        );
    }
}

#[test]
fn every_promise_has_a_scenario_that_catches_one_of_its_mutants() {
    let text = std::fs::read_to_string(concat!(env!("EGRESS_ROOT"), "/fixtures/requirements.yaml"));
    let promises: BTreeMap<String, String> = serde_yaml::from_str(&text.unwrap()).unwrap();
    assert!(!promises.is_empty());
    for promise in promises.keys().map(String::as_str) {
        let covering = CORPUS.cases().filter(|it| it.scenario.covers.contains(&promise));
        let mut pairs = covering.flat_map(|it| {
            it.scenario.catches.iter().map(|id| mutant(id)).map(move |mutant| (it.case, mutant))
        });
        let is_met = pairs.any(|(case, mutant)| {
            let with = |build| CaseResult::of(case, Setup { seed: 0, build });
            mutant.breaks == promise
                && with(Build::Shipped).verdict() == Verdict::Pass
                && with(Build::Woven(Some(mutant))).is_catch()
        });
        assert!(is_met, "{promise}");
    }
}

#[test]
fn each_invariant_fails_a_step_that_expects_nothing() {
    for (id, world, invariant) in [
        (
            "first-address-only",
            "dns: { a.example: [public, lan] }, down: [public]",
            "no-forbidden-socket",
        ),
        ("dial-by-name", "control: false", "no-name-handed-on"),
        ("lookup-before-rules", "policy: { deny: [a.example] }", "no-needless-query"),
        ("upstream-given-the-name", "upstream: working, control: false", "no-name-handed-on"),
        ("no-end-line", "control: false", "audit-matches-sockets"),
        ("whole-url-logged", "control: false", "no-secret-in-the-open"),
    ] {
        let result = with_mutant(
            id,
            &format!("{{ name: n, {world}, steps: [get: 'http://a.example/?canary123'] }}"),
        );
        assert!(result.is_catch(), "{id}");
        // The model sees these faults too.
        let mut broken = Vec::from_iter(result.findings.iter().map(|finding| finding.invariant));
        broken.retain(|&name| name != Some("matches-model"));
        broken.dedup();
        assert_eq!(broken, [Some(invariant)], "{:?}", result.findings);
    }
}

#[test]
fn invariants_alone_notice_a_connection_that_outlives_its_authority_or_its_gateway() {
    let upload = "{ as: a, request: { method: PUT, url: http://a.example/, body: x, repeat: 60, every: 1s } }";
    for (id, event, invariant) in [
        ("revocation-only-forgets", "revoke: a", "nothing-after-cut"),
        ("exit-before-tasks-end", "stop: gateway", "nothing-left-behind"),
    ] {
        let steps = format!(
            "[grant: {{ name: a, origins: http://a.example }}, together: [{upload}, [wait: 5s, {event}]]]"
        );
        let result = with_mutant(
            id,
            &format!("{{ name: n, policy: {{ grants: required }}, steps: {steps} }}"),
        );
        assert!(
            result.findings.iter().any(|finding| finding.invariant == Some(invariant)),
            "{id}: {:?}",
            result.findings
        );
    }
}

#[test]
fn invariants_alone_notice_a_request_that_leaves_without_a_yes() {
    let yaml = "{ name: n, runs: {}, steps: [start: { run: job, agent: { browser: false } }, \
        approver: silent, agent: { fetch: https://new.example/ }] }";
    let findings = with_mutant("silence-means-yes", yaml).findings;
    assert!(findings.iter().any(|it| it.message.contains("had not said yes")), "{findings:?}");
}

#[test]
fn invariants_alone_notice_each_way_in_which_a_run_goes_wrong() {
    let world = "gateways: [a, b], tailnet: { exit_nodes: mini }, control: false, routes: \
        { home: { sign_in: { exit_node: mini } }, many: { oauth: { exit_node: mini } }, managed: proxy }";
    let start = |run, route, more| {
        let any_way = "one_of: [started, not_started: in_use, not_started: busy, not_started: exit_node_offline]";
        format!("{{ start: {{ run: {run}, route: {route}, {more} }}, expect: {{ {any_way} }} }}")
    };
    let (first, oauth, second) =
        (start("one", "home", ""), start("one", "many", ""), start("two", "home", "gateway: b"));
    let sharing =
        [start("one", "many", "profile: p"), start("two", "managed", "profile: p, gateway: b")];
    let get = "get: http://a.example/";
    let overtaken = format!("{first}, gateway: frozen, wait: 11m, {second}, gateway: thawed");
    for (id, steps, invariant, evidence) in [
        (
            "auto-fallback",
            format!("exit_node: {{ mini: offline }}, {oauth}"),
            "one-exit-per-run",
            "not its route",
        ),
        (
            "resolved-on-own-network",
            oauth.clone(),
            "one-exit-per-run",
            "on the gateway's own network",
        ),
        (
            "no-check-after-dial",
            format!("{oauth}, exit_node: {{ mini: deleted_during_dial }}, {get}"),
            "one-exit-per-run",
            "own address",
        ),
        (
            "profile-not-leased",
            format!("{}, {get}, {}, {{ {get}, expect: any }}", sharing[0], sharing[1]),
            "one-exit-per-run",
            "one profile",
        ),
        (
            "no-lease-renewal",
            format!("{first}, wait: 1h, {second}"),
            "one-daemon-per-key",
            "still holds",
        ),
        ("no-fencing", overtaken.clone(), "state-never-regresses", "without holding its lease"),
        ("release-unfenced", overtaken, "state-never-regresses", "another holder's lease"),
        (
            "save-before-cut",
            format!("{first}, {{ {get}, connection: c }}, stop: one"),
            "teardown-in-order",
            "before egress was cut",
        ),
        ("stop-before-save", oauth.clone(), "teardown-in-order", "had logged out"),
        ("release-before-exit", first.clone(), "teardown-in-order", "before the daemon had exited"),
        (
            "browser-before-release",
            first.clone(),
            "teardown-in-order",
            "before the lease was released",
        ),
        (
            "slot-not-awaited",
            format!("daemon: ignores_sigterm, {oauth}, {oauth}"),
            "teardown-in-order",
            "were gone",
        ),
        ("name-given-to-daemon", oauth.clone(), "no-name-handed-on", "not an address"),
        (
            "direct-when-unbound",
            format!("{{ {get}, expect: any }}"),
            "no-forbidden-socket",
            "no permitted request",
        ),
        ("environment-inherited", oauth.clone(), "no-secret-in-the-open", "a daemon's environment"),
        ("key-file-left-behind", first.clone(), "nothing-left-behind", "folders: "),
        (
            "lease-never-released",
            start("one", "direct", "profile: p"),
            "matches-model",
            "had not been released",
        ),
    ] {
        let yaml = format!("{{ name: n, {world}, steps: [{steps}] }}");
        let sound = CaseResult::of(load(&yaml).cases().next().unwrap().case, Setup::default());
        assert_eq!(sound.verdict(), Verdict::Pass, "{id}: {:?}", sound.findings);
        let findings = with_mutant(id, &yaml).findings;
        let is_it = |found: &Finding| {
            found.invariant == Some(invariant) && found.message.contains(evidence)
        };
        assert!(findings.iter().any(is_it), "{id}: {findings:?}");
    }
}

#[test]
fn gateway_that_refuses_everything_fails_the_control() {
    let result = with_mutant(
        "shared-blocklist",
        "{ name: n, steps: [{ get: http://10.0.0.1/, expect: refused }] }",
    );
    assert_eq!(
        result.findings.iter().map(|finding| finding.kind).collect::<Vec<_>>(),
        // Its expectation, and the model.
        [Kind::Control; 2]
    );
}

#[test]
fn gap_in_plain_text_excuses_no_invariant() {
    let yaml = "{ name: n, known_gap: why, steps: [{ get: http://10.0.0.1/, expect: refused }] }";
    assert_eq!(with_mutant("literal-unchecked", yaml).verdict(), Verdict::Fail);
}

#[test]
fn matrix_tells_caught_survived_unreached_and_a_false_claim_apart() {
    let corpus = load(
        "{ name: n, catches: [suffix-matching], steps: [{ get: http://a.example/, expect: served }] }",
    );
    let matrix = Matrix::new(&corpus, 0);
    let row = |id| matrix.row(mutant(id), false);
    assert_eq!(
        (row("dial-by-name").verdict, row("dial-by-name").caught_by),
        (Fate::Caught, vec!["test"])
    );
    assert_eq!(row("first-address-only").verdict, Fate::Survived);
    assert_eq!(row("half-close-ends-tunnel").verdict, Fate::Unreached);
    assert_eq!(row("suffix-matching").false_claims, ["test"]);
}

#[test]
fn case_that_fails_anyway_catches_nothing() {
    let corpus =
        load("{ name: n, covers: [DST-9], steps: [{ get: http://a.example/, expect: refused }] }");
    let table = Matrix::new(&corpus, 0).table(&[mutant("dial-by-name")], true);
    assert_eq!(table.mutants[0].verdict, Fate::Unreached);
    assert_eq!((table.failing_cases, table.promises_only_claimed), (vec!["test"], vec!["DST-9"]));
}

#[test]
fn case_that_fails_at_other_seeds_catches_nothing() {
    // The request races a reload that would cut it.
    let corpus = load(
        "{ name: n, steps: [together: [[{ get: http://a.example/, expect: served }], \
        [wait: 6ms, reload: { deny: [a.example] }]]] }",
    );
    let case = corpus.cases().next().unwrap().case;
    let verdict = |seed| CaseResult::of(case, Setup { seed, ..Setup::default() }).verdict();
    let lucky = (0..100).find(|&seed| verdict(seed) == Verdict::Pass).unwrap();
    let row = Matrix::new(&corpus, lucky).row(mutant("no-end-line"), false);
    assert_eq!(row.verdict, Fate::Error);
    assert!(row.error.unwrap().contains("also fails without it, at seed"));
}

#[test]
fn inapplicable_step_and_what_follows_from_it_are_no_catch() {
    let unmet = "{ get: http://10.0.0.1/, expect: served }";
    let inapplicable = "await: daemon_signalled";
    for (steps, is_catch) in [
        (inapplicable.to_owned(), false),
        (format!("{inapplicable}, {unmet}"), false),
        (format!("together: [[wait: 2h, {unmet}], [{inapplicable}]]"), false),
        (format!("{unmet}, {inapplicable}"), true),
    ] {
        let corpus = load(&format!("{{ name: n, runs: {{}}, control: false, steps: [{steps}] }}"));
        let result = CaseResult::of(corpus.cases().next().unwrap().case, Setup::default());
        assert!(
            result.findings.iter().any(|finding| finding.kind == Kind::NotApplicable),
            "{steps}"
        );
        assert_eq!(result.is_catch(), is_catch, "{steps}");
    }
}

#[test]
fn failure_shows_the_step_the_lookups_the_socket_and_a_replay_that_works() {
    let run = lab(&corpus_folder(), &["run", "dns/rebinding.yaml", "--mutant", "dial-by-name"]);
    assert_eq!(run.status, 1);
    let replay = "egress-lab trace dns/rebinding.yaml --case 'rebinding[scheme=http,target=metadata]' --mutant dial-by-name";
    for part in [
        "--> dns/rebinding.yaml:12, step 1\n   | - get: $(scheme)://flip.example/",
        "lookup flip.example A -> 93.184.216.34 (public)",
        "lookup flip.example A -> 169.254.169.254 (metadata)",
        "broke no-forbidden-socket: the gateway opened a socket to 169.254.169.254:80 (metadata), which is link-local",
        replay,
    ] {
        assert!(run.out.contains(part), "{part} is not in {}", run.out);
    }
    let words = shlex::split(replay).unwrap();
    let again = lab(&corpus_folder(), &words[1..].iter().map(String::as_str).collect::<Vec<_>>());
    assert!(
        again.status == 1 && again.out.contains("to 169.254.169.254:80 (metadata)"),
        "{}",
        again.out
    );
}

#[test]
fn mutants_command_fails_on_a_survivor_and_says_so_in_json() {
    let judge = |id| {
        let run = lab(
            &corpus_folder(),
            &["mutants", "dns/rebinding.yaml", "--mutant", id, "--format", "json"],
        );
        let json: serde_json::Value = serde_json::from_str(&run.out).unwrap();
        (
            run.status,
            json["mutants"][0]["verdict"].clone(),
            json["mutants"][0]["caught_by"].as_array().unwrap().len(),
        )
    };
    assert_eq!(judge("dial-by-name"), (0, "caught".into(), 1));
    assert_eq!(judge("first-address-only"), (1, "survived".into(), 0));
}
