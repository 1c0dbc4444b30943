//! Requests by a run's clients and by others, while the run has its exit node and while it has not.

use serde_json::json;

use super::catalogue::Kind::{Direct, Proxy, SignIn};
use super::catalogue::{OWNERS, Route};
use super::{Run, SITE, World, millis, wait};
use crate::explore::dice::Dice;
use crate::explore::names;
use crate::explore::policies::Target;
use crate::scenario::Flaw;

/// How the daemon behaves, a part of the world, and the faults that this has in turn. Against a
/// daemon that ignores its setting, `deleted_before_dial` is a known gap.
const LOSSES: [(&str, &str, &[&str]); 8] = [
    ("working", "exit_node", &["offline", "deleted", "key_expired", "unapproved"]),
    ("working", "exit_node", &["asleep", "dns_forbidden", "dns_failing"]),
    ("working", "exit_node", &["deleted_before_dial", "deleted_during_dial"]),
    ("working", "daemon", &["logs_out"]),
    ("working", "daemon", &["changes_exit"]),
    ("working", "daemon", &["hangs"]),
    ("working", "tailnet", &["devices_expired"]),
    ("ignores_setting", "exit_node", &["deleted", "unapproved", "key_expired"]),
];

impl World {
    pub(super) fn request(&mut self, dice: &mut Dice) {
        // The second exit node names a resolver that is not its own.
        let home = Route::first(SignIn);
        let run = self.plan_on(dice.pick(&[home, home.twin(), Route::first(Proxy)]), None);
        self.start(&run);
        // The names are for the corpus of the proxy to go through.
        let dice = &mut dice.clone();
        let target = Target::any(dice);
        if target.host.ends_with(".example") && target.host.is_ascii() {
            names::invent(&target.host, &mut self.draft, dice);
        }
        self.step(run.get(&format!("{}/", target.typed(dice))));
        self.draft.set("down", json!(["151.101.64.99"]));
        for url in ["http://[2606:4700::6810:85e5]:8080/", "http://151.101.64.99/"] {
            self.step(run.get(url));
        }
        for _ in 0..2 {
            self.step(json!({ "get": "http://b.example/", "run": run.name, "connection": "kept" }));
        }
    }

    /// The site speaks first, and the gateway reads that together with the daemon's answer.
    pub(super) fn hear_greeting(&mut self, _: &mut Dice) {
        let run = self.started(SignIn, None);
        let [freezing, thawing] = run.fault("gateway", "frozen");
        let pause = [json!({ "await": "dialling" }), freezing, wait(millis(50)), thawing];
        let opening = json!({ "open": format!("{SITE}:25"), "run": run.name });
        self.step(json!({ "together": [pause, [opening]] }));
    }

    /// Nobody else has a hold on a run or on its route.
    pub(super) fn intrude(&mut self, dice: &mut Dice) {
        let earlier = self.started(Direct, None);
        let url = format!("http://{SITE}/");
        let kept = |run: &str| json!({ "get": url, "run": run, "connection": "kept" });
        self.step(kept(&earlier.name));
        // A caller may use an id again, and so may another owner.
        let (has_same_id, owner) = self.row(dice, &[(false, 0), (false, 1), (true, 0), (true, 1)]);
        let mut run = self.again(&earlier);
        run.route.owner = OWNERS[owner];
        if has_same_id {
            run.name.clone_from(&earlier.name);
        }
        self.start(&run);

        self.step(json!({ "get": format!("https://{SITE}/"), "run": "none" }));
        for flaw in Flaw::NAMES.iter().map(|&(name, _)| name).chain(["other_id"]) {
            self.step(json!({ "get": url, "run": format!("{}/{flaw}", run.name) }));
        }
        // A connection keeps neither the login nor the route of its first request.
        self.steps([kept(&earlier.name), kept(&run.name), kept("none")]);
        let stopping = |run: &Run, owner| json!({ "stop": { "run": run.name, "owner": owner } });
        self.steps([stopping(&run, OWNERS[1 - owner]), stopping(&earlier, OWNERS[0])]);
        self.prove(&run);
    }

    /// One name has other answers at the exit nodes, and a run on another route has looked it up.
    pub(super) fn look_up_on_two_routes(&mut self, dice: &mut Dice) {
        let (source, here, there, kinds) = self.row(
            dice,
            &[
                ("dns", "public", "151.101.64.81", [Direct, SignIn]),
                ("hosts", "public", "lan", [Direct, SignIn]),
                ("dns", "public", "peer", [SignIn, Direct]),
                ("dns", "lan", "public", [SignIn, Direct]),
                ("hosts", "lan", "public", [Proxy, SignIn]),
                ("dns", "public", "64:ff9b::5db8:d822", [Direct, SignIn]),
            ],
        );
        // These do not apply at an exit node.
        let ranges = ["192.168.0.0/16", "100.64.0.0/10"];
        self.draft.set("policy", json!({ "allow_ranges": ranges, "nat64": true }));
        let name = self.draft.name("cdn") + ".example";
        self.draft.add(source, &name, json!([here]));
        self.exit_answers.insert(name.clone(), json!(there));
        for kind in kinds {
            let run = self.started(kind, None);
            self.steps([&name, "192.168.1.1"].map(|host| run.get(&format!("http://{host}/"))));
        }
    }

    pub(super) fn drop_exit_node(&mut self, dice: &mut Dice) {
        let (daemon, part, faults) = dice.pick(&LOSSES);
        self.step(json!({ "daemon": daemon }));
        let run = self.started(SignIn, None);
        self.step(json!({ "daemon": "working" }));
        for fault in faults {
            let [causing, healing] = run.fault(part, fault);
            let by_name = run.get(&format!("http://{}.example/", self.draft.name("site")));
            self.steps([causing, run.proof(), by_name, healing]);
        }
        self.steps([run.proof(), run.stop()]);
        if part != "exit_node" {
            self.end_case();
        }
    }
}
