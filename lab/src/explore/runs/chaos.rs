//! Faults at arbitrary moments of whole runs, after which service must come back.

use serde_json::{Value, json};

use super::catalogue::Kind;
use super::leases::store_fault;
use super::starts::fault_and_cure;
use super::{Run, World, millis, wait};
use crate::explore::dice::Dice;
use crate::scenario::MOMENTS;

const FAULTS: [(&str, &str); 17] = [
    ("exit_node", "offline"),
    ("exit_node", "deleted"),
    ("exit_node", "asleep"),
    ("exit_node", "unapproved"),
    ("tailnet", "control_down"),
    ("tailnet", "control_slow"),
    ("tailnet", "locked"),
    ("tailnet", "devices_removed"),
    ("tailnet", "devices_expired"),
    ("daemon", "crashes"),
    ("daemon", "hangs"),
    ("daemon", "logs_out"),
    ("daemon", "renews_keys"),
    ("daemon", "ignores_sigterm"),
    ("browser", "exits"),
    ("vault", "hanging"),
    ("vault", "other_key"),
];

impl World {
    pub(super) fn chaos(&mut self, dice: &mut Dice) {
        let first = self.plan_run(&Kind::ALL, dice);
        self.make_way(&first);
        let mut lanes = vec![self.whole_run(&first, dice)];
        if dice.one_in(2) && self.gateways.len() > 1 {
            let mut second = self.elsewhere(&first, dice);
            if dice.one_in(2) {
                second.route = self.sibling(first.route, &Kind::ALL, dice);
            }
            lanes.push(self.whole_run(&second, dice));
        }
        for _ in 0..1 + dice.below(2) {
            let (causing, healing) = self.any_fault(&first, dice);
            let lasting = dice.pick(&[
                millis(30),
                millis(1000),
                self.start + millis(1000),
                self.lease * 96 / 100,
                self.lease * 103 / 100,
            ]);
            lanes.push(vec![self.any_moment(&first, dice), causing, wait(lasting), healing]);
        }
        self.step(json!({ "together": lanes }));
        self.current = None;
        if dice.one_in(2) {
            self.wait(self.lease * 101 / 100);
        }
        if first.route.kind == Kind::SignIn {
            self.step(json!({ "sign_in": first.route.id() }));
        }
        let next = self.again(&first);
        self.start(&next);
        self.prove(&next);
    }

    fn whole_run(&mut self, run: &Run, dice: &mut Dice) -> Vec<Value> {
        let terms = self.schedule(run, dice);
        let pause = dice.pick(&[millis(200), millis(200), self.lease * 31 / 100, self.lease]);
        vec![self.starting(run, terms), run.proof(), wait(pause), run.proof(), run.stop()]
    }

    /// One that such a run is likely to have, since waiting for another takes an hour.
    fn any_moment(&self, run: &Run, dice: &mut Dice) -> Value {
        let moment = dice.pick(&MOMENTS);
        let is_likely = match moment {
            "browser_started" | "browser_signalled" => true,
            "key_minted" | "logging_out" => run.route.kind == Kind::Oauth,
            "state_saved" => run.route.kind == Kind::SignIn,
            _ if moment.starts_with("lease") => {
                run.route.kind == Kind::SignIn || run.profile.is_some()
            }
            _ => Kind::TAILNET.contains(&run.route.kind),
        };
        if is_likely && !dice.one_in(3) {
            return json!({ "await": moment });
        }
        let near = dice.pick(&[millis(0), millis(0), millis(300), self.lease * 3 / 10]);
        wait(near + millis(1 + dice.below(100) as u64))
    }

    fn any_fault(&mut self, run: &Run, dice: &mut Dice) -> (Value, Value) {
        match dice.below(12) {
            0 | 1 => (run.gateway_is("frozen"), run.gateway_is("thawed")),
            2 => (
                run.gateway_is(dice.pick(&["killed", "terminated"])),
                run.gateway_is(dice.pick(&["restarted", "rebooted"])),
            ),
            3 => (json!({ "guard": "killed" }), run.stop()),
            4 => (run.stop(), run.stop()),
            5..=7 => (store_fault(run, dice), json!({ "store": "healthy" })),
            _ => {
                let (part, fault) = dice.pick(&FAULTS);
                fault_and_cure(part, fault, run.route.exit_node)
            }
        }
    }
}
