//! Every word and key of `expect` can hold, and can fail.

use egress_lab::play::Setup;
use egress_lab::scenario::Corpus;
use egress_lab::verdict::{CaseResult, Kind, Verdict};

use crate::load;

const WORLD: &str = r#"
name: n
dns: { inside.example: lan, void.example: nxdomain, dead.example: public2, six.example: public6 }
down: [public2]
sites:
  site.example:
    /: { body: hello, headers: { X-Back: yes } }
    /page: { html: '<img src="http://inside.example/"><img src="http://six.example/">' }
    /forged: { status: 403, headers: { Proxy-Status: 'egress-gateway; details="denied"' } }
    /late: { body: x, repeat: 3, every: 2s }
    /hidden: { raw: ["HTTP/1.1 103 hint", "X-Early: 1", "", "HTTP/1.1 200 phrase", "Transfer-Encoding: chunked", "", "0", "X-Late: 1", "", ""] }
    /large: { size: 2MiB }
    /short: { raw: ["HTTP/1.1 200 OK", "Content-Length: 9", "", "half"] }
"#;

fn result(yaml: &str) -> CaseResult {
    CaseResult::of(load(yaml).cases().next().expect("there is a case").case, Setup::default())
}

fn kinds(result: &CaseResult) -> Vec<Kind> {
    result.findings.iter().map(|finding| finding.kind).collect()
}

/// `right` holds for the step, and each of `wrong` fails as an expectation.
#[track_caller]
fn judge(step: &str, right: &[&str], wrong: &[&str]) {
    // One step uses only a part of the world, which an author's file may not do.
    let of = |expect| {
        let yaml = format!("{WORLD}steps:\n  - {{ {step}, expect: {expect} }}");
        let (corpus, _) = Corpus::generated("test.yaml", &yaml).expect("it loads");
        CaseResult::of(corpus.cases().next().expect("there is a case").case, Setup::default())
    };
    for expect in right {
        assert_eq!(of(expect).verdict(), Verdict::Pass, "{expect}: {:?}", of(expect).findings);
    }
    for expect in wrong {
        assert_eq!(kinds(&of(expect)), [Kind::Expectation], "{expect}");
    }
}

#[test]
fn each_outcome_excludes_the_others() {
    let words = ["served", "refused", "failed", "cut"];
    for (step, word) in [
        ("get: http://site.example/", "served"),
        ("get: https://site.example/missing", "served"),
        ("get: http://site.example/forged", "served"),
        ("open: site.example:443", "served"),
        ("get: https://inside.example/", "refused"),
        ("open: dead.example:443", "failed"),
        ("get: http://site.example/short", "cut"),
    ] {
        judge(
            step,
            &[word, &format!("{{ outcome: {word} }}")],
            &words.iter().copied().filter(|&other| other != word).collect::<Vec<_>>(),
        );
    }
}

#[test]
fn refusal_must_have_the_reason_named() {
    judge(
        "get: http://inside.example/",
        &["{ refused: private_destination }"],
        &["{ refused: forbidden_literal }"],
    );
    judge("get: http://site.example/forged", &[], &["{ refused: denied }"]);
}

#[test]
fn refusals_that_a_typo_causes_must_be_named() {
    judge("get: http://void.example/", &["{ refused: no_answer }"], &["refused"]);
    judge("get: http://1.2.3.4.5/", &["{ refused: bad_request }"], &["refused"]);
    judge(r#"raw: "nonsense\n\n""#, &["refused"], &[]);
}

#[test]
fn status_is_never_that_of_a_tunnel_that_carries_a_request() {
    judge("get: https://site.example/missing", &["{ status: 404 }"], &["{ status: 200 }"]);
    judge("get: https://inside.example/", &["{ status: 403 }"], &["{ status: 200 }"]);
    judge("open: site.example:443", &["{ status: 200 }"], &["{ status: 403 }"]);
    let raw = r#"raw: ["CONNECT site.example:80 HTTP/1.1", "", "GET /missing HTTP/1.1", "Host: site.example", "", ""]"#;
    judge(raw, &["{ status: 404 }"], &["{ status: 200 }"]);
}

#[test]
fn reached_is_the_exact_set() {
    let wrong = ["{ reached: [] }", "{ reached: [public] }", "{ reached: [public, public6, lan] }"];
    judge("browse: http://site.example/page", &["{ reached: [public6, 93.184.216.34] }"], &wrong);
    judge("get: http://dead.example/", &["{ reached: [public2] }"], &["{ reached: [] }"]);
    judge("wait: 1s", &["{ reached: [] }"], &["{ reached: [public] }"]);
}

#[test]
fn lookups_are_counted() {
    judge("get: http://site.example/", &["{ lookups: 1 }"], &["{ lookups: 0 }", "{ lookups: 2 }"]);
    judge("get: http://1.1.1.1/", &["{ lookups: 0 }"], &["{ lookups: 1 }"]);
}

#[test]
fn text_is_looked_for_in_what_the_client_got() {
    let wrong = ["{ body_contains: Hello }", "{ never_shown: ell }", "{ never_shown: yes }"];
    judge(
        "get: https://site.example/",
        &["{ body_contains: ell }", "{ never_shown: Hello }"],
        &wrong,
    );
}

#[test]
fn site_saw_needs_a_request_and_holds_for_every_one() {
    let wrong = [
        "{ site_saw: { X-Out: no } }",
        "{ site_saw: { X-Out: absent } }",
        "{ site_saw: { X-Other: yes } }",
    ];
    judge(
        "get: http://site.example/, headers: { X-Out: yes }",
        &["{ site_saw: { x-out: yes, X-Other: absent } }"],
        &wrong,
    );
    judge("get: http://inside.example/", &[], &["{ site_saw: { X-Out: absent } }"]);
    judge("browse: http://site.example/page", &[], &["{ site_saw: { Host: site.example } }"]);
}

#[test]
fn client_saw_needs_a_response() {
    let wrong = ["{ client_saw: { X-Back: no } }", "{ client_saw: { X-Back: absent } }"];
    judge("get: http://site.example/", &["{ client_saw: { X-BACK: yes } }"], &wrong);
    judge(
        "raw: '', partial: true",
        &["cut"],
        &["{ client_saw: { X-Back: absent } }", "{ never_shown: x }"],
    );
}

#[test]
fn loaded_needs_the_browser_to_have_asked() {
    let right = [
        "{ loaded: { http://INSIDE.example: refused, http://six.example/: { reached: [public6] } } }",
    ];
    let wrong = [
        "{ loaded: { http://inside.example/: served } }",
        "{ loaded: { http://inside.example/typo: refused } }",
    ];
    judge("browse: http://site.example/page", &right, &wrong);
}

#[test]
fn interim_heads_reason_phrases_and_trailers_are_seen() {
    let wrong = [
        "{ never_shown: hint }",
        "{ never_shown: phrase }",
        "{ client_saw: { X-Early: absent } }",
        "{ client_saw: { X-Late: absent } }",
    ];
    judge(
        "get: http://site.example/hidden",
        &["{ client_saw: { X-Early: 1, X-Late: 1 } }"],
        &wrong,
    );
    let raw = r#"raw: ["PUT http://site.example/ HTTP/1.1", "Host: x", "Transfer-Encoding: chunked", "", "0", "X-Late: 1", "", ""]"#;
    judge(raw, &["{ site_saw: { X-Late: 1 } }"], &["{ site_saw: { X-Late: absent } }"]);
    judge("get: http://site.example/large", &["served"], &["{ never_shown: not there }"]);
}

#[test]
fn raw_bytes_are_judged_by_what_they_really_ask() {
    judge(
        r#"raw: ["CONNECT site.example:80 HTTP/1.1", "", "GET /x", "", ""]"#,
        &[],
        &["{ status: 200 }", "served"],
    );
    let run_on = r#"raw: ["PUT http://site.example/ HTTP/1.1", "Host: x", "Content-Length: 3", "", "a bGET http://b.example/ HTTP/1.1", "Host: x", "", ""]"#;
    judge(
        run_on,
        &["{ site_got: [PUT / a b, GET /], sockets: 2 }"],
        &["{ site_got: [PUT / a b] }", "{ site_got: [PUT /, GET /] }", "{ sockets: 1 }"],
    );
}

#[test]
fn times_are_bounded_from_both_sides() {
    let right = [
        "{ elapsed: { at_least: 4s, at_most: 4100ms }, longest_pause: { at_least: 1900ms, at_most: 2100ms } }",
    ];
    let wrong = [
        "{ elapsed: { at_most: 4s } }",
        "{ elapsed: { at_least: 5s } }",
        "{ longest_pause: { at_most: 1s } }",
        "{ longest_pause: { at_least: 3s } }",
    ];
    judge("get: http://site.example/late", &right, &wrong);
}

#[test]
fn audit_lists_exactly_the_lines_of_the_step() {
    let wrong = [
        "{ audit: [] }",
        "{ audit: [{ verdict: allow }] }",
        "{ audit: [{ verdict: refuse }, { event: end }] }",
        "{ audit: [{ origin: absent }, { event: end }] }",
    ];
    judge(
        "get: http://site.example/",
        &["{ audit: [{ verdict: allow, grant: absent }, { outcome: done }] }"],
        &wrong,
    );
}

#[test]
fn operator_step_must_succeed_unless_the_scenario_says_otherwise() {
    judge("reload: { nat64: true }", &["{ lookups: 0 }"], &[]);
    // The model takes the scenario's word that these settings are bad, and so objects as well.
    let taken =
        result("{ name: n, steps: [{ reload: { nat64: true }, expect: { rejected: error } }] }");
    assert_eq!(kinds(&taken).first(), Some(&Kind::Expectation));
    judge("reload: { nat64: maybe }", &["{ rejected: maybe }"], &["{ rejected: something else }"]);
    judge("control: GET /nothing", &["{ status: 404 }"], &["{ lookups: 0 }"]);
    judge(
        "grant: { name: a, origins: [http://a.example] }",
        &["{ status: 409 }"],
        &["{ lookups: 0 }"],
    );
}

#[test]
fn each_of_several_clients_is_judged_by_what_it_caused() {
    let steps = "[together: [{ get: http://a.example/, expect: { sockets: 2 } }, { get: http://b.example/, expect: { sockets: 1, lookups: 1 } }]]";
    let findings = result(&format!("{{ name: n, steps: {steps} }}")).findings;
    assert_eq!(findings.iter().map(|finding| finding.step).collect::<Vec<_>>(), [Some(1)]);
}

#[test]
fn one_of_needs_one_whole_choice() {
    let wrong = [
        "{ one_of: [refused, failed] }",
        "{ one_of: [{ status: 200, lookups: 0 }, { status: 404, lookups: 1 }] }",
    ];
    judge(
        "get: http://site.example/",
        &["{ one_of: [refused, served] }", "{ one_of: [served, cut] }"],
        &wrong,
    );
}

#[test]
fn expectation_judges_its_own_step_only() {
    let steps = "[get: http://a.example/, { get: http://10.0.0.1/, expect: { reached: [], lookups: 0, status: 200 } }]";
    let findings = result(&format!("{{ name: n, steps: {steps} }}")).findings;
    assert!(
        findings.len() == 1
            && findings[0].step == Some(1)
            && findings[0].message.contains("status: 200"),
        "{findings:?}"
    );
}

#[test]
fn case_in_which_nothing_can_be_served_must_say_so() {
    let yaml = "name: n\npolicy: { deny: ['*.example'] }\nsteps: [{ get: http://a.example/, expect: refused }]";
    assert_eq!(kinds(&result(yaml)), [Kind::Control]);
    assert_eq!(result(&format!("{yaml}\ncontrol: false")).verdict(), Verdict::Pass);
}

#[test]
fn known_gap_excuses_only_what_it_names_and_fails_once_it_closes() {
    let gap = |gap, expect| {
        result(&format!(
            "{{ name: n, known_gap: {gap}, steps: [{{ get: http://a.example/, expect: {expect} }}] }}"
        ))
    };
    assert_eq!(gap("why", "refused").verdict(), Verdict::Gap);
    assert_eq!(kinds(&gap("why", "served")), [Kind::GapClosed]);
    assert_eq!(
        kinds(&gap("{ why: w, breaks: no-needless-query }", "refused")),
        [Kind::Expectation, Kind::GapClosed]
    );
}

#[test]
fn another_projects_test_fails_unless_its_scenarios_pass() {
    let passes = |expect: &str| {
        let yaml = format!("name: n\nsteps: [{{ get: http://a.example/, expect: {expect} }}]");
        let folder = crate::command_line::folder_with(&[("a.yaml", &yaml)]);
        std::panic::catch_unwind(|| egress_lab::assert_passes(folder.path())).is_ok()
    };
    assert_eq!(["served", "refused", "servd"].map(passes), [true, false, false]);
}

#[test]
fn teardown_that_takes_over_a_slow_save_owes_no_keys_that_are_renewed_after_its_own() {
    let yaml = "
name: n
tailnet: { exit_nodes: [{ name: mini, host_name: mac }, { name: office, host_name: mac }] }
routes: { home: { sign_in: { exit_node: mini, time_zone: UTC } } }
control: false
steps:
  - together:
      - - { start: { run: r1, route: home, gateway: a }, expect: { outcome: any } }
        - { get: https://probe.a.example/, run: r1 }
        - wait: 1s
        - { get: http://probe.a.example/, run: r1 }
        - { stop: r1, expect: { outcome: any } }
      - [wait: 3m, wait: 1s, gateway: thawed]
      - [wait: 1ms, store: { slow: 3s }]
      - [await: state_saved, daemon: renews_keys]
";
    let (corpus, _) = Corpus::generated("test.yaml", yaml).expect("it loads");
    let case = corpus.cases().next().expect("there is a case").case;
    assert_eq!(kinds(&CaseResult::of(case, Setup::default())), []);
}
