//! Requests by a run's clients and by others, while the run has its exit node and while it has not.

use serde_json::json;

use super::catalogue::{Kind, OWNERS};
use super::starts::fault_and_cure;
use super::{PROBE_HOST, Run, World};
use crate::explore::dice::Dice;
use crate::explore::names;

impl World {
    pub(super) fn request(&mut self, dice: &mut Dice) {
        let run = self.some_run(&Kind::ALL, dice);
        let mut target = dice.pick(&self.targets);
        // To any other gateway, the first one's listeners are a public host like any other.
        if run.gateway != self.gateways[0] && [3128, 9464].contains(&target.port) {
            target.port = 8080;
        }
        if dice.one_in(3) && target.host.ends_with(".example") && target.host.is_ascii() {
            names::invent(&target.host, &mut self.draft, dice);
        }
        let url = format!("{}/", target.typed(dice));
        for _ in 0..1 + dice.below(2) {
            let is_kept = !target.tls && dice.one_in(2);
            let connection = if is_kept { Some(format!("to-{}", run.gateway)) } else { None };
            self.step(json!({ "get": url, "run": run.name, "connection": connection }));
        }
    }

    /// Nobody else has a hold on a run or on its route.
    pub(super) fn intrude(&mut self, dice: &mut Dice) {
        let earlier = self.runs.last().cloned();
        let mut run = self.plan_run(&Kind::ALL, dice);
        run.gateway = self.gateways[0];
        let url = format!("{}://{PROBE_HOST}/", dice.pick(&["http", "https"]));
        self.make_way(&run);
        self.start(&run);
        let other_owner = OWNERS[usize::from(run.route.owner == OWNERS[0])];
        let step = match (dice.below(6), earlier) {
            (0, _) => json!({ "get": url, "run": "none" }),
            (1, _) => {
                let guess = format!("{}:{}", run.name, dice.pick(&["", "guess", "0"]));
                let login = format!("Basic {}", data_encoding::BASE64.encode(guess.as_bytes()));
                json!({ "get": url, "run": "none", "headers": { "Proxy-Authorization": login } })
            }
            (2, Some(earlier)) => json!({ "get": url, "run": earlier.name }),
            (3, Some(earlier)) => earlier.stop(),
            (4, _) => {
                // A connection does not keep the login of its first request.
                let url = format!("http://{PROBE_HOST}/");
                self.step(json!({ "get": url, "run": run.name, "connection": "to-a" }));
                json!({ "get": url, "run": "none", "connection": "to-a" })
            }
            _ => json!({ "stop": { "run": run.name, "owner": other_owner } }),
        };
        self.step(step);
        self.prove(&run);
    }

    /// One name has other answers at the exit nodes, and a run on another route has looked it up.
    pub(super) fn look_up_on_two_routes(&mut self, dice: &mut Dice) {
        let (here, there) = dice.pick(&[
            ("public", "151.101.64.81"),
            ("public", "lan"),
            ("public", "peer"),
            ("lan", "public"),
            ("public", "64:ff9b::5db8:d822"),
        ]);
        let name = self.draft.name("cdn") + ".example";
        self.draft.add(dice.pick(&["dns", "hosts"]), &name, json!([here]));
        self.exit_answers.insert(name.clone(), json!(there));
        let mut kinds = [&Kind::TAILNET[..], &[Kind::Direct, Kind::Proxy]];
        if dice.one_in(2) {
            kinds.reverse();
        }
        for kinds in kinds {
            let run = Run { gateway: self.gateways[0], ..self.plan_run(kinds, dice) };
            self.make_way(&run);
            self.start(&run);
            self.step(json!({ "get": format!("http://{name}/"), "run": run.name }));
        }
    }

    pub(super) fn drop_exit_node(&mut self, dice: &mut Dice) {
        // Against a daemon that ignores its setting, `deleted_before_dial` is a known gap.
        let (daemon, part, fault) = dice.pick(&[
            ("working", "exit_node", "offline"),
            ("working", "exit_node", "deleted"),
            ("working", "exit_node", "key_expired"),
            ("working", "exit_node", "unapproved"),
            ("working", "exit_node", "asleep"),
            ("working", "exit_node", "dns_forbidden"),
            ("working", "exit_node", "dns_failing"),
            ("working", "exit_node", "deleted_during_dial"),
            ("working", "exit_node", "deleted_before_dial"),
            ("working", "daemon", "logs_out"),
            ("working", "daemon", "changes_exit"),
            ("working", "daemon", "hangs"),
            ("working", "tailnet", "devices_expired"),
            ("ignores_setting", "exit_node", "deleted"),
            ("ignores_setting", "exit_node", "unapproved"),
            ("ignores_setting", "exit_node", "key_expired"),
        ]);
        self.step(json!({ "daemon": daemon }));
        let run = self.fresh_run(&Kind::TAILNET, dice);
        let (causing, healing) = fault_and_cure(part, fault, run.route.exit_node);
        self.draft.steps.extend([json!({ "daemon": "working" }), causing]);
        for url in ["http://93.184.216.34/", "http://b.example/"] {
            self.step(json!({ "get": url, "run": run.name }));
        }
        self.step(healing);
        self.prove(&run);
        self.step(run.stop());
        self.current = None;
        if part != "exit_node" && run.route.kind == Kind::SignIn {
            self.step(json!({ "sign_in": run.route.id() }));
        }
    }
}
