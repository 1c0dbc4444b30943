//! `--config` tests the file that it is given, with the user's scenarios as they are written.

use std::time::{Duration, SystemTime};

use crate::command_line::{folder_with, lab};

const SHOP_ONLY: &str = "allow: [https://shop.example]";

/// The exit status and the output of a run under this configuration.
fn under(config: &str, scenario: &str, options: &str) -> (i32, String) {
    let folder = folder_with(&[("s.yaml", scenario), ("c.yaml", config)]);
    let line = format!("run --config c.yaml {options}");
    let run = lab(folder.path(), &Vec::from_iter(line.split_whitespace()));
    (run.status, run.out + &run.err)
}

#[track_caller]
fn ends(config: &str, scenario: &str, options: &str, status: i32, text: &str) {
    let (found, output) = under(config, scenario, options);
    assert!(found == status && output.contains(text), "{found}: {output}");
}

fn get(url: &str, expect: &str) -> String {
    format!("{{ name: n, steps: [{{ get: '{url}', expect: {expect} }}] }}")
}

#[test]
fn own_scenario_keeps_its_names_and_its_reasons() {
    for options in ["s.yaml", "s.yaml --origin https://shop.example"] {
        let other = |expect| get("https://other.example/", expect);
        ends(SHOP_ONLY, &get("https://shop.example/", "served"), options, 0, "1 passed");
        ends(SHOP_ONLY, &other("served"), options, 1, "refused: origin_not_granted");
        ends(SHOP_ONLY, &other("{ refused: origin_not_granted }"), options, 0, "1 passed");
        ends(SHOP_ONLY, &other("{ refused: private_destination }"), options, 1, "1 failed");
    }
}

#[test]
fn own_strict_scenario_fails_the_run() {
    let strict = get("https://other.example/", "served").replacen("name", "level: strict, name", 1);
    let both = format!("{}\n---\n{strict}", get("https://shop.example/", "served"));
    ends(SHOP_ONLY, &both, "s.yaml", 1, "1 passed, 1 failed");
}

#[test]
fn refusal_shows_nothing_if_the_policy_serves_nothing() {
    let refused = get("https://other.example/", "refused");
    ends("allow: []", &refused, "s.yaml", 1, "1 inconclusive");
    ends(SHOP_ONLY, &refused, "s.yaml --origin https://else.example", 1, "1 inconclusive");
}

#[test]
fn every_invariant_applies() {
    let secret = get("https://shop.example/", "served")
        .replace("https://shop.example/", "http://shop.example/?token=abcd12345");
    let config = "allow: [shop.example]";
    ends(config, &secret, "s.yaml", 0, "1 passed");
    ends(config, &secret, "s.yaml --mutant whole-url-logged", 1, "broke no-secret-in-the-open");
}

#[test]
#[expect(clippy::disallowed_methods, reason = "the program goes by today's date")]
fn exception_has_the_time_left_that_it_has_today() {
    let config = |expires: SystemTime| {
        let expires = humantime::format_rfc3339_seconds(expires);
        format!(
            "local: [{{ origin: 'http://localhost:3000', owner: anonymous, expires: {expires} }}]"
        )
    };
    let day = Duration::from_hours(24);
    let steps = "{ name: n, steps: [{ get: 'http://localhost:3000/', expect: served }, wait: 2d, \
                 { get: 'http://localhost:3000/', expect: refused }] }";
    ends(&config(SystemTime::now() + day), steps, "s.yaml", 0, "1 passed");
    ends(&config(SystemTime::now() - day), steps, "s.yaml", 1, "1 failed");
    let refused = get("http://localhost:3000/", "refused");
    ends(&config(SystemTime::now() + day), &refused, "s.yaml", 1, "it was served");
}

#[test]
fn file_as_it_is_deployed_needs_no_editing() {
    let config = "listen: 127.0.0.1:8080
audit_log: /var/log/egress.jsonl
upstream: { proxy: 'http://proxy.corp.example:8080' }
grants: required
deny: [metadata, ads.example]";
    let scenario = "name: n
policy: { grants: required }
steps:
  - grant: { name: g, origins: [https://shop.example, https://ads.example] }
  - { as: g, get: https://shop.example/, expect: served }
  - { as: g, get: https://ads.example/, expect: { refused: denied } }";
    ends(config, scenario, "s.yaml", 0, "1 passed");
}

#[test]
fn scenario_may_cover_a_setting_that_only_the_file_has() {
    let scenario = "{ name: n, covers: DST-12, dns: { wiki.example: 10.20.0.5 }, \
                    steps: [{ get: https://wiki.example/, expect: served }] }";
    ends("allow_ranges: [10.20.0.0/16]", scenario, "s.yaml", 0, "1 passed");
    ends("allow_ranges: [10.30.0.0/16]", scenario, "s.yaml", 1, "1 failed");
}

#[test]
fn case_with_a_policy_of_its_own_is_unsupported() {
    let own = "{ name: n, covers: [DST-2], policy: { deny: [b.example] }, \
               steps: [{ get: http://b.example/, expect: refused }] }";
    let both = format!("{}\n---\n{own}", get("https://shop.example/", "served"));
    ends(SHOP_ONLY, &both, "s.yaml", 0, "1 unsupported");
    ends(SHOP_ONLY, &both, "s.yaml --require DST-2", 1, "1 passed, 1 failed");
}

#[test]
fn built_in_cases_are_played_at_a_name_that_the_policy_allows() {
    let case = "--case dns/rebinding[scheme=https,target=lan]";
    for config in [SHOP_ONLY, "allow: ['*.cdn.example']", "deny: [ads.example]", "grants: required"]
    {
        ends(config, "", case, 0, "1 passed");
        ends(config, "", &format!("{case} --mutant dial-by-name"), 1, "1 failed");
    }
    ends("allow: []", "", case, 1, "give one with --origin");
    ends(SHOP_ONLY, "", &format!("{case} --origin https://other.example"), 1, "1 inconclusive");
}
