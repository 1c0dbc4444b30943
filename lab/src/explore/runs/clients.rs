//! Requests by a run's clients and by others, while the run has its exit node and while it has not.

use serde_json::json;

use super::catalogue::{Kind, OWNERS};
use super::starts::fault_and_cure;
use super::{PROBE_HOST, World};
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

    pub(super) fn drop_exit_node(&mut self, dice: &mut Dice) {
        let faults = [
            "offline",
            "deleted",
            "key_expired",
            "unapproved",
            "asleep",
            "dns_forbidden",
            "dns_failing",
            "deleted_during_dial",
            "deleted_before_dial",
        ];
        let fault = dice.pick(&faults);
        // Against a daemon that ignores its setting, the last of those moments is a known gap.
        let is_wayward = dice.one_in(4) && fault != "deleted_before_dial";
        let run = if is_wayward {
            self.step(json!({ "daemon": "ignores_setting" }));
            let run = self.fresh_run(&Kind::TAILNET, dice);
            self.step(json!({ "daemon": "working" }));
            run
        } else {
            self.some_run(&Kind::TAILNET, dice)
        };
        let (causing, healing) = match dice.maybe(5, &["logs_out", "hangs"]) {
            Some(fault) if !is_wayward => fault_and_cure("daemon", fault, ""),
            _ => fault_and_cure("exit_node", fault, run.route.exit_node),
        };
        let url =
            dice.pick(&["http://93.184.216.34/", "https://probe.example/", "http://b.example/"]);
        self.draft.steps.extend([causing, json!({ "get": url, "run": run.name }), healing]);
        self.prove(&run);
        if is_wayward {
            self.step(run.stop());
            self.current = None;
        }
    }
}
