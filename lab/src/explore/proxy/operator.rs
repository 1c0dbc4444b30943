//! What the operator and the machine do to a gateway, between requests and in the middle of one.

use serde_json::{Value, json};

use super::{OWNERS, Visit, World, wait};
use crate::explore::dice::Dice;
use crate::explore::policies::{self, LOOPBACK_HOSTS};

impl World {
    pub(super) fn write_policy(&mut self, policy: Value) {
        let step = self.reloading(policy);
        self.draft.step(step);
    }

    pub(super) fn reload(&mut self, dice: &mut Dice) {
        let policy = if dice.one_in(3) { self.policy.clone() } else { self.any_policy(dice) };
        if dice.one_in(5) {
            self.policy = policy;
            if self.run.is_some() {
                let steps = self.replacing_run(dice);
                return self.draft.steps.extend(steps);
            }
            return self.draft.step(json!({ "restart": self.policy }));
        }
        self.write_policy(policy);
    }

    /// Steps that may take a visit's authority away, or only seem to.
    pub(super) fn upset(&mut self, visit: &Visit, dice: &mut Dice) -> Vec<Value> {
        let mut policy = self.policy.clone();
        let target = &visit.target;
        match dice.below(16) {
            0 | 1 if visit.login.is_string() => return vec![json!({ "revoke": visit.login })],
            0 | 1 if self.run.is_some() => return self.replacing_run(dice),
            2 => return self.stopping(dice),
            3 => {
                return vec![
                    json!({ "control": dice.pick(&["POST /reload", "GET /metrics", "GET /grants"]) }),
                ];
            }
            4 => policy = self.any_policy(dice),
            5 | 6 => {
                let denied = [target.clone(), target.neighbour(dice)];
                policy["deny"] = json!([dice.pick(&denied).rule(dice)]);
            }
            7 => policy["allow"] = json!([{ "origin": target.rule(dice), "raw": dice.one_in(2) }]),
            8 => {
                policy["deny_ranges"] = json!([dice.pick(&[
                    "93.184.216.34",
                    "151.101.0.0/16",
                    "2606::/16",
                    "127.0.0.1"
                ])])
            }
            9 => policy[dice.pick(&["allow", "allow_ranges", "local", "nat64"])] = Value::Null,
            10 => policy["grants"] = dice.pick(&["required", "optional"]).into(),
            14 => {
                policy["grants"] = Value::Null;
                policy["local"] = Value::Null;
            }
            11 => return self.shutting_out(dice),
            12 if LOOPBACK_HOSTS.contains(&&*target.host) => {
                let owners = if self.takes_grants() { &OWNERS[..] } else { &OWNERS[..1] };
                policy["local"] =
                    owners.iter().map(|owner| policies::exception(target, owner, dice)).collect();
            }
            13 => {
                policy["limits"] =
                    json!({ "idle": "1s", "answer": "1s", "drain": "1s", "grant_bytes": 1 })
            }
            _ => {}
        }
        vec![self.reloading(policy)]
    }

    pub(super) fn break_listener(&mut self, dice: &mut Dice) {
        let visit = self.visit(dice);
        let health = json!({ "monitor": "GET /health" });
        let mending = json!([wait(500), health, { "machine": { "accept": "working" } }, wait(dice.pick(&[700, 1100])), health]);
        self.draft.step(json!({ "machine": { "accept": "failing" } }));
        self.draft.step(json!({ "together": [visit.get(), mending] }));
    }

    /// A link that is bad for two requests, or a host that goes away in the middle of one.
    pub(super) fn break_network(&mut self, dice: &mut Dice) {
        let visit = self.visit(dice);
        if dice.one_in(2) {
            let transfer = self.long_transfer(&visit, dice);
            let change =
                json!({ "host": dice.pick(&["public", "public2", "upstream"]), "is": "down" });
            self.draft.step(json!({ "together": [transfer, [wait(2500), { "network": change }]] }));
        } else {
            let changes = [
                json!({ "host": "public", "latency": "200ms" }),
                json!({ "host": "resolver", "is": dice.pick(&["down", "silent"]) }),
                json!({ "host": "public", "is": dice.pick(&["down", "silent"]) }),
            ];
            self.draft.steps.extend([json!({ "network": dice.pick(&changes) }), visit.get()]);
        }
        self.draft.steps.extend([json!({ "network": "healthy" }), visit.get()]);
    }

    /// One signal or two, and a start once it has exited.
    pub(super) fn stopping(&mut self, dice: &mut Dice) -> Vec<Value> {
        if self.run.is_some() {
            return self.replacing_run(dice);
        }
        let stop = json!({ "stop": "gateway" });
        let meanwhile = [
            json!({ "monitor": "GET /health" }),
            json!({ "callers": { "at": "control", "raw": "GET" } }),
            json!({ "get": "http://a.example/" }),
            self.reloading(self.policy.clone()),
        ];
        let pause = wait(dice.pick(&[21_000, 1000]));
        vec![stop, dice.pick(&meanwhile), pause, json!({ "restart": self.policy })]
    }

    /// For a moment, the lab's clients are not among those that are served.
    fn shutting_out(&mut self, dice: &mut Dice) -> Vec<Value> {
        let policy = self.policy.clone();
        let mut closed = policy.clone();
        closed["clients"] =
            dice.pick(&[json!(["192.0.2.0", "192.0.2.2/31"]), json!(["::/0"]), json!([])]);
        vec![self.reloading(closed), json!({ "get": "http://a.example/" }), self.reloading(policy)]
    }

    pub(super) fn reloading(&mut self, policy: Value) -> Value {
        self.policy = policy;
        if self.run.is_some() {
            self.policy["grants"] = Value::Null;
        }
        json!({ "reload": self.policy })
    }
}
