//! A mistake gets its place and its cause, and an ordinary file loads as it was meant.

use egress_lab::scenario::{Action, Check, Corpus, StepKind};

use crate::load;

const STEPS: &str = "steps: [get: http://a.example/]";

fn error(yaml: &str) -> String {
    Corpus::from_text("test.yaml", yaml).map(drop).expect_err(yaml).to_string()
}

/// In `yaml`, `^` marks where the caret must point.
#[track_caller]
fn rejected(yaml: &str, words: &[&str]) {
    let yaml = format!(
        "name: n\n{yaml}{}\n",
        if yaml.contains("steps:") { String::new() } else { format!("\n{STEPS}") }
    );
    let before = &yaml[..yaml.find('^').expect("the place is marked")];
    let column = before.rsplit('\n').next().map_or(0, |line| line.chars().count()) + 1;
    let place = format!("test.yaml:{}:{column}\n", before.matches('\n').count() + 1);
    let error = error(&yaml.replace('^', ""));
    assert!(
        words.iter().chain([&&*place]).all(|word| error.contains(word)),
        "wanted {words:?} at {place}{error}"
    );
}

fn ids(yaml: &str) -> Vec<String> {
    load(yaml).cases().map(|it| it.case.id.clone()).collect()
}

#[test]
fn error_shows_the_line_a_caret_and_the_nearest_name() {
    let expected = "\
error: `metdata` is neither a role nor an address
 --> test.yaml:3:40
  |
3 |   flip.example: { first: public, then: metdata }
  |                                        ^^^^^^^
  |
  = hint: did you mean `metadata`?";
    assert_eq!(
        error(&format!(
            "name: n\ndns:\n  flip.example: {{ first: public, then: metdata }}\n{STEPS}"
        )),
        expected
    );
}

#[test]
fn step_about_runs_names_only_what_its_world_has() {
    let world = "gateways: [a, b]\ntailnet: { exit_nodes: [mini] }\nroutes: { home: proxy }\nsteps:\n- start: { run: job, route: home }\n- ";
    for (step, words) in [
        ("^start: { run: next, route: hom }", "did you mean `home`?"),
        ("^start: { run: next, route: home, owner: other }", "no route `home`"),
        ("^start: { run: next, route: home, gateway: c }", "no gateway `c`"),
        ("^stop: jobb", "did you mean `job`?"),
        ("{ ^get: http://a.example/, run: jb }", "no run `jb`"),
        ("{ ^get: http://a.example/, expect: { seen_from: minni } }", "did you mean `mini`?"),
        ("^exit_node: { maxi: offline }", "no exit node `maxi`"),
        ("exit_node: { mini: ^offlin }", "did you mean `offline`?"),
        ("clock: { a: ^1h }", "with its sign"),
        ("await: ^joind", "did you mean `joined`?"),
        ("{ stop: job, expect: { alive: { ^daemon: 0 } } }", "did you mean `daemons`?"),
        ("{ stop: job, expect: { ^not_started: busy } }", "belongs to `start`"),
    ] {
        rejected(&format!("{world}{step}"), &[words]);
    }
    rejected("runs: { lease: ^1ms }", &["at least 2s"]);
    rejected("steps: [^stop: gatway]", &["manages runs", "`stop: gateway`"]);
}

#[test]
fn unknown_names_are_errors() {
    rejected("^cover: [DST-1]", &["unknown key `cover`", "did you mean `covers`?"]);
    rejected("covers: [^DST-99]", &["not a promise", "did you mean `DST-9`?"]);
    rejected("catches: [^dial-by-nam]", &["not a mutant", "did you mean `dial-by-name`?"]);
    rejected("steps: [{ wait: 1s, expect: { reached: ^pubic } }]", &["did you mean `public`?"]);
    rejected("level: ^should", &["use one of: must, strict"]);
    rejected("down: [^pubic]", &["did you mean `public`?"]);
    rejected("dns: { a.example: ^nxdomian }", &["did you mean `nxdomain`?"]);
    rejected("policy: { ^alow: [] }", &["did you mean `allow`?"]);
    rejected("policy: { ^listen: '0.0.0.0:1' }", &["unknown key `listen`"]);
    rejected(
        "known_gap: { why: w, breaks: ^no-forbidden-sockets }",
        &["did you mean `no-forbidden-socket`?"],
    );
    rejected("sites: { a.example: { /: { ^bdy: x } } }", &["did you mean `body`?"]);
    rejected("steps: [{ get: http://a.example/, ^expct: served }]", &["did you mean `expect`?"]);
    rejected("steps: [{ get: http://a.example/, expect: ^refuse }]", &["did you mean `refused`?"]);
    rejected(
        "steps: [{ get: http://a.example/, expect: { ^lookup: 0 } }]",
        &["did you mean `lookups`?"],
    );
    rejected(
        "steps: [{ get: http://a.example/, expect: { refused: ^private } }]",
        &["not a reason"],
    );
    rejected(
        "each: { host: [a] }\nsteps: [get: ^http://$(hots)/]",
        &["unknown variable `hots`", "did you mean `host`?"],
    );
    rejected("each: { to: [lan, ^lna] }\ndns: { a.example: $(to) }", &["did you mean `lan`?"]);
}

#[test]
fn things_said_twice_are_errors() {
    rejected("^name: again", &["duplicate"]);
    rejected("dns: { a.example: lan, ^A.Example.: public }", &["duplicate"]);
    rejected("each: { n: [a] }\ndns: { a.example: lan, ^$(n).example: public }", &["duplicate"]);
    rejected("each: { n: [a, ^a] }\nabout: $(n)", &["duplicate id"]);
    rejected(&format!("id: x\n{STEPS}\n---\nname: n\nid: ^x\n{STEPS}"), &["duplicate id"]);
}

#[test]
fn checks_that_could_not_fail_are_errors() {
    rejected("steps: ^[]", &["`steps` is empty"]);
    rejected("^steps:", &["`steps` is empty"]);
    rejected("each: ^{}", &["`each` is empty"]);
    rejected("each: { host: ^[] }", &["`host` is empty"]);
    rejected("each: { ^host: [a, b] }", &["`host` is never used"]);
    rejected("each: [{ a: 1 }, { a: 2, ^b: 3 }]\nabout: $(a)", &["`b` is never used"]);
    rejected("steps:\n- get: http://a.example/\n  ^expect:", &["`expect` is empty"]);
    for empty in [
        "^{}",
        "{ one_of: ^[] }",
        "{ one_of: [^{}] }",
        "{ site_saw: ^{} }",
        "{ loaded: ^{} }",
        "{ body_contains: ^'' }",
    ] {
        rejected(
            &format!("steps: [{{ browse: http://a.example/, expect: {empty} }}]"),
            &["is empty"],
        );
    }
    rejected("steps: [{ wait: 1s, expect: ^refused }]", &["makes no request"]);
    rejected(
        "steps: [{ get: http://a.example/, expect: { ^loaded: { http://a.example/: served } } }]",
        &["`browse`"],
    );
    rejected("known_gap: ^false", &["not a reason"]);
}

#[test]
fn values_that_cannot_be_meant_are_errors() {
    rejected(
        "steps: [{ get: http://a.example/, ^open: a.example:1 }]",
        &["`open` cannot stand beside `get`"],
    );
    rejected("steps: [^{ expect: served }]", &["does nothing"]);
    rejected("steps: [get: ^a.example]", &["not a URL"]);
    rejected("steps: [open: ^a.example]", &["HOST:PORT"]);
    rejected("steps: [wait: ^30]", &["length of time"]);
    rejected("steps: [wait: ^1000years]", &["30 days"]);
    rejected("steps: [raw: ^[GET / HTTP/1.1, '']]", &["unfinished", "partial: true"]);
    rejected(
        "steps: [{ get: http://a.example/, headers: { X: ^\"a\\r\\nb\" } }]",
        &["control character"],
    );
    rejected("dns: { a.example: ^{ first: public } }", &["`then` is missing"]);
    rejected("dns: { a.example: { cname: b.example, ^cycle: [lan] } }", &["cannot stand beside"]);
    rejected("dns: { a.example: { a: ^public6 } }", &["not IPv4"]);
    rejected("dns: { ^10.0.0.1: lan }", &["not a DNS name"]);
    rejected("sites: { a.example: { ^body: x } }", &["not a path"]);
    rejected("sites: { a.example: { /: { ^raw: x, status: 200 } } }", &["whole response"]);
    rejected("policy: { allow: [^https://a.example/cart] }", &["no path"]);
    rejected("policy: { local: [^http://10.0.0.1:80] }", &["not a loopback origin"]);
    rejected("policy:\n  ^allow:", &["an empty list is `[]`"]);
    rejected("dns: { a.example: { cname: ^metadata } }", &["not the role", "$(metadata)"]);
    rejected("policy: { deny: [^public2] }", &["not the role"]);
    rejected("sites: { a.example: { /a b: {}, ^/a%20b: {} } }", &["duplicate key"]);
    rejected("sites: { a.example: { /: { size: ^2GiB } } }", &["1024 MiB"]);
    rejected("sites: { a.example: { /: { body: x, ^every: 1s } } }", &["needs `repeat`"]);
    rejected("steps: [{ get: http://a.example/, headers: { X: ^[] } }]", &["is empty"]);
    rejected("steps: [{ get: http://a.example/, as: ^nobody }]", &["no earlier step"]);
    rejected("steps: [revoke: ^nobody]", &["no earlier step"]);
    rejected("steps: [reload: { ^alow: [] }]", &["unknown key"]);
    rejected(
        "steps: [{ wait: 1s, expect: { audit: [{ ^verdit: allow }] } }]",
        &["did you mean `verdict`?"],
    );
    rejected(
        "steps: [^together: [{ open: a:1, connection: c }, { open: a:1, connection: c }]]",
        &["at once"],
    );
    rejected("steps: [together: [^together: [wait: 1s]]]", &["cannot stand inside"]);
    rejected("about: ^$(oops", &["never closed"]);
}

#[test]
fn text_that_is_no_scenario_is_an_error() {
    for (yaml, cause) in [
        ("", "holds no scenario"),
        ("# only a comment\n---\n", "holds no scenario"),
        ("- a list", "expected a map"),
        (STEPS, "`name` is missing"),
        ("name: n", "`steps` is missing"),
        ("name: n\nsteps: [", "test.yaml:2:"),
        ("name: n\nsteps:\n\t- wait: 1s", "test.yaml:3:"),
        ("name: *nothing", "test.yaml:1:7"),
        ("name: !secret n", "test.yaml:1:"),
    ] {
        assert!(error(yaml).contains(cause), "{}", error(yaml));
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let ten = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
    let columns: Vec<_> = (0..30).map(|n| format!("v{n}: {ten}")).collect();
    rejected(&format!("each: ^{{ {} }}", columns.join(", ")), &["at most 100000 cases"]);

    let each = columns[..4].join(", ");
    let big = format!(
        "name: n\neach: {{ {each} }}\nabout: $(v0)$(v1)$(v2)$(v3){}\n{STEPS}",
        "x".repeat(100_000)
    );
    assert!(error(&big).contains("larger than 256 MiB"));

    assert!(error(&format!("name: {}{}", "[".repeat(40), "]".repeat(40))).contains("nested"));
    let doubling: String =
        (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    assert!(error(&format!("a0: &a0 x\n{doubling}")).contains("aliases"));
}

#[test]
fn cases_are_named_by_file_document_and_variables() {
    let yaml = format!(
        "name: n\neach: {{ a: [1, 2], b: [x, y] }}\nabout: $(a)$(b)\n{STEPS}\n---\n\
         name: n\neach: [{{ to: [lan, public] }}]\ndns: {{ a.example: $(to) }}\n{STEPS}\n---\nname: n\nid: own\n{STEPS}\n---\n"
    );
    assert_eq!(
        ids(&yaml),
        [
            "test[a=1,b=x]",
            "test[a=1,b=y]",
            "test[a=2,b=x]",
            "test[a=2,b=y]",
            "test#2[to=[lan,public]]",
            "own"
        ]
    );
}

#[test]
fn file_may_hold_twenty_thousand_cases() {
    let numbers = |count| (0..count).map(|n: u32| n.to_string()).collect::<Vec<_>>().join(", ");
    let yaml = format!(
        "name: n\neach: {{ a: [{}], b: [{}] }}\nsteps: [get: http://h$(a).example/$(b)]",
        numbers(200),
        numbers(100)
    );
    assert_eq!(load(&yaml).cases().count(), 20_000);
}

#[test]
fn variables_roles_and_escapes_are_filled_in_as_typed() {
    let yaml = "\u{feff}name: n\r\neach: { host: [127.10, $(public6)] }\r\nsteps:\r\n  - get: http://$(host)/$$(host)/$(lan)$ # é\r\n";
    let corpus = load(yaml);
    let urls = corpus.cases().map(|it| match &it.case.script.steps[0].kind {
        StepKind::Client { action: Action::Request(request), .. } => request.url.to_string(),
        other => panic!("{other}"),
    });
    let expected =
        ["http://127.10/$(host)/192.168.1.1$", "http://[2606:2800:220:1::34]/$(host)/192.168.1.1$"];
    assert_eq!(urls.collect::<Vec<_>>(), expected);
}

#[test]
fn each_entry_that_nothing_uses_is_an_error() {
    let error = error(
        "name: n
dns: { a.example: { cname: b.example }, b.example: lan, c.example: lan, typo.example: lan }
sites: { a.example: { /: { redirect: '//C.example./' } }, lan: { /: {} }, peer: { /: {} } }
steps: [{ browse: http://a.example/, expect: { loaded: { http://typo.example/: refused } } }]",
    );
    let titles = Vec::from_iter(error.lines().filter(|line| line.starts_with("error")));
    let expected = [
        "error: nothing uses the `dns` entry for `typo.example`",
        "error: nothing uses the `sites` entry for `100.101.102.103`",
    ];
    assert_eq!(titles, expected);
}

#[test]
fn of_many_unused_entries_only_the_first_are_shown() {
    let entries: String = (0..20_000).map(|n| format!("  h{n}.example: lan\n")).collect();
    let error = error(&format!("name: n\ndns:\n{entries}{STEPS}"));
    assert_eq!(error.matches("nothing uses").count(), 50);
    assert!(error.ends_with("error: and 19950 more in this file"));
}

#[test]
fn step_that_would_pass_for_the_wrong_reason_is_an_error() {
    let with = |step| {
        format!(
            "sites: {{ a.example: {{ /page: {{}} }} }}\nsteps: [get: http://a.example/page, {step}]"
        )
    };
    rejected(&with("^browse: http://a.example/pgae"), &["no page `/pgae`"]);
    rejected(&with("^open: lan:80"), &["`lan` is a DNS name, not the role"]);
    let warnings = |step| load(&format!("name: n\n{}", with(step))).warnings.concat();
    assert!(warnings("get: http://a.example/").contains("no page `/`"));
    assert_eq!(
        warnings("{ get: http://a.example/gone, expect: { status: 404 } }, get: http://metadata./"),
        ""
    );
}

#[test]
fn every_step_that_takes_an_expectation_takes_any() {
    for step in [
        "get: http://a.example/",
        "browse: http://a.example/",
        "open: a.example:443",
        "websocket: ws://a.example/",
        "raw: [GET / HTTP/1.1, '', '']",
        "wait: 1s",
        "reload: {}",
        "stop: gateway",
        "machine: { log: full }",
        "control: GET /health",
        "store: refusing",
        "start: { run: job }",
    ] {
        for any in ["any", "{ outcome: any }"] {
            let corpus =
                load(&format!("name: n\nruns: {{}}\nsteps: [{{ {step}, expect: {any} }}]"));
            let expect = corpus.cases().next().unwrap().case.script.steps[0].expect.as_ref();
            let checks = Vec::from_iter(expect.unwrap().checks());
            assert!(matches!(checks[..], [Check::Anything]), "{step}: {checks:?}");
        }
    }
}

#[test]
fn control_has_each_scheme_that_no_step_shows_to_be_served() {
    let refused = |url| format!("{{ get: '{url}://$(lan)/', expect: refused }}");
    let served = |url| format!("{{ get: {url}://a.example/, expect: served }}");
    for (steps, wanted) in [
        (vec![refused("http")], "GET http://ok.example/"),
        (vec![refused("https")], "GET https://ok.example/"),
        (vec!["open: '$(lan):22'".to_owned()], "GET https://ok.example/"),
        (
            vec![refused("http"), refused("https")],
            "GET http://ok.example/, GET https://ok.example/",
        ),
        (vec![served("http"), refused("https")], "GET https://ok.example/"),
        (vec![served("https"), refused("https")], ""),
    ] {
        let corpus = load(&format!("name: n\nsteps: [{}]", steps.join(", ")));
        let control = corpus.cases().next().unwrap().case.control.clone();
        let asked = control.iter().flat_map(|it| it.steps.iter().map(|step| step.kind.to_string()));
        assert_eq!(Vec::from_iter(asked).join(", "), wanted, "{steps:?}");
    }
}

#[test]
fn scenario_cannot_steer_the_terminal_through_an_error() {
    let error = error("name: n\n\"\\e[2J\\nerror: forged\": 1");
    assert!(!error.contains('\u{1b}') && !error.contains("\nerror: forged"), "{error}");
}

#[test]
fn case_with_too_many_steps_is_refused() {
    let steps = "- { get: http://a.example/, clients: 1000 }\n".repeat(51);
    assert!(error(&format!("name: n\nsteps:\n{steps}")).contains("at most 50000 steps"));
}
