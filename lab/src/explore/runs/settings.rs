//! Where a route is proved and its exit located, and the policy under which that happens.

use serde_json::{Value, json};

use super::catalogue::Kind::{self, Direct, Proxy, SignIn};
use super::catalogue::OWNERS;
use super::starts::falling_back;
use super::{SITE, World, millis, wait};
use crate::explore::dice::Dice;
use crate::explore::policies::{self, Target};
use crate::scenario::DIRECT;

const PROBE_HOST: &str = "probe.example";
const LOOKUP_HOST: &str = "151.101.64.81";

impl World {
    pub(super) fn probe_by_name(&mut self) {
        if self.settings["probe"] == format!("https://{SITE}/") {
            self.settings["probe"] = format!("https://{PROBE_HOST}/").into();
        }
    }

    pub(super) fn change_probe(&mut self, dice: &mut Dice) {
        let page = |page| ("/probe?from=lab", page, Value::Null);
        let none = Value::Null;
        let allowing = |rules: &[&str]| ("", none.clone(), json!({ "allow": rules }));
        let (url, answer, policy) = dice.pick(&[
            page(json!({ "status": 503 })),
            page(json!({ "status": 302, "headers": { "Location": "/" } })),
            page(json!({ "status": 403, "delay": "2s" })),
            page(json!({ "raw": "not HTTP\r\n\r\n" })),
            page(json!({ "delay": "11s" })),
            ("https://10.0.0.1/", none.clone(), none.clone()),
            ("https://probe.example:8443/", none.clone(), none.clone()),
            ("https://probe.example/", none.clone(), json!({ "deny": [PROBE_HOST] })),
            ("https://probe.example/", none.clone(), json!({ "allow": ["b.example"] })),
            ("https://probe.example/", none.clone(), json!({ "deny_ranges": ["93.184.216.0/24"] })),
            // The probe is then the first exact https origin that is allowed.
            allowing(&["*.a.example", "http://b.example", "https://c.example:8443", PROBE_HOST]),
            allowing(&["z.example", "https://a.example"]),
        ]);

        self.settings["probe"] = match url {
            "" => Value::Null,
            _ if answer.is_null() => url.into(),
            path => {
                self.draft.fixed_page(SITE, path, answer);
                format!("https://{SITE}{path}").into()
            }
        };
        // The name of a route's proxy is completed by the search list.
        if url.ends_with(":8443/") {
            self.draft.set("upstream", "short_name");
        }
        self.draft.set("policy", policy);
        let run = self.plan(Proxy, None);
        self.start_with(&run, falling_back(DIRECT));
        self.end_case();
    }

    pub(super) fn locate_exit(&mut self, dice: &mut Dice) {
        let located = |answer: Value| json!({ "body": answer.to_string() });
        let berlin = json!({ "timezone": "Europe/Berlin", "languages": "de-DE,en" });
        let late = |delay| json!({ "body": berlin.to_string(), "delay": delay });
        let (kind, page): (Kind, _) = dice.pick(&[
            (Proxy, located(berlin.clone())),
            (SignIn, located(json!({ "timezone": "Etc/GMT+3", "languages": "" }))),
            (Proxy, located(json!({ "timezone": "America/Argentina/La_Rioja" }))),
            (Proxy, located(json!({ "timezone": "A".repeat(64), "languages": "sr-Latn-RS,x y" }))),
            (Proxy, located(json!({ "timezone": "A".repeat(65) }))),
            (Proxy, located(json!({ "languages": "fr" }))),
            (Proxy, located(json!({ "timezone": "" }))),
            (Proxy, located(json!({ "timezone": ":UTC" }))),
            (Proxy, located(json!({ "timezone": "/etc/shadow" }))),
            (Proxy, located(json!({ "timezone": "Europe/../../x" }))),
            (Proxy, located(json!({ "timezone": "Asia/Tokyo", "languages": "ja:en" }))),
            (Proxy, json!({ "status": 429 })),
            (Proxy, Value::Null),
            (Proxy, late("2400ms")),
            (Proxy, late("3100ms")),
            (Proxy, late("1500ms")),
            (Direct, located(berlin.clone())),
        ]);
        // The lookup has its own time, also where that is more than a start has.
        if page["delay"].is_string() {
            self.start = millis(2000);
        }
        let is_stopped = page["delay"] == "1500ms";
        let mut path = "/".to_owned();
        if page.is_null() {
            self.draft.set("policy", json!({ "deny": [LOOKUP_HOST] }));
        } else {
            path = self.draft.page(LOOKUP_HOST, page);
        }
        self.settings["locate"] = format!("https://{LOOKUP_HOST}{path}").into();
        let run = self.plan(kind, None);
        let start = self.starting(&run, json!({}));
        if is_stopped {
            self.step(json!({ "together": [[start], [wait(millis(1000)), run.stop()]] }));
        } else {
            self.step(start);
        }
        self.end_case();
    }

    /// A run goes on through a reload under the new rules, and the next one has the new settings.
    pub(super) fn reload(&mut self, dice: &mut Dice) {
        let mut run = self.plan(dice.pick(&[SignIn, Proxy, Direct]), None);
        // The rules are for the corpus of the proxy to go through.
        let dice = &mut dice.clone();
        self.start(&run);
        let targets = [Target::any(dice), Target::loopback(dice)];
        let mut policy = policies::rules(&targets, dice);
        if let Some(allowed) = policy["allow"].as_array_mut() {
            allowed.push(json!(SITE));
        }
        policy["deny"] = json!(["denied.example"]);
        policy["local"] = json!([policies::exception(&targets[1], dice.pick(&OWNERS), dice)]);
        self.has_exceptions = true;
        self.steps([json!({ "reload": policy }), run.proof()]);
        if run.route.kind == SignIn {
            run = self.again(&run);
            self.start(&run);
        }
        for target in targets {
            self.step(run.get(&format!("{}/", target.typed(dice))));
        }
    }
}
