//! Faults at arbitrary moments of whole runs, after which service must come back.

use serde_json::{Value, json};

use super::catalogue::{Kind, Route};
use super::starts::falling_back;
use super::{Run, WORK, World, millis, store, wait};
use crate::explore::dice::Dice;
use crate::scenario::DIRECT;

const FAULTS: [(&str, &str); 14] = [
    ("exit_node", "offline"),
    ("exit_node", "deleted"),
    ("exit_node", "asleep"),
    ("tailnet", "control_down"),
    ("tailnet", "locked"),
    ("tailnet", "devices_removed"),
    ("daemon", "crashes"),
    ("daemon", "hangs"),
    ("daemon", "logs_out"),
    ("daemon", "renews_keys"),
    ("daemon", "ignores_sigterm"),
    ("browser", "exits"),
    ("vault", "other_key"),
    ("gateway", "frozen"),
];

impl World {
    pub(super) fn chaos(&mut self, dice: &mut Dice) {
        // No one of these choices is worth a case of the corpus.
        let dice = &mut dice.clone();
        let first = self.plan_on(Route::any(&Kind::ALL, dice), dice.pick(&[None, WORK]));
        let mut lanes = vec![self.whole_run(&first, dice)];
        if dice.one_in(3) {
            let second = self.elsewhere(&first);
            lanes.push(self.whole_run(&second, dice));
        }
        for _ in 0..1 + dice.below(2) {
            let [causing, healing] = any_fault(&first, dice);
            let lasting = dice.pick(&[millis(30), millis(1000), self.lease * 103 / 100]);
            let near = dice.pick(&[millis(0), millis(300), self.lease * 3 / 10]);
            let delay = near + millis(1 + 8 * dice.below(8) as u64);
            lanes.push(vec![wait(delay), causing, wait(lasting), healing]);
        }
        self.step(json!({ "together": lanes }));
        let next = self.again(&first);
        self.start(&next);
    }

    fn whole_run(&mut self, run: &Run, dice: &mut Dice) -> Vec<Value> {
        let pause = dice.pick(&[millis(200), self.lease * 31 / 100]);
        vec![self.starting(run, falling_back(DIRECT)), wait(pause), run.proof(), run.stop()]
    }
}

fn any_fault(run: &Run, dice: &mut Dice) -> [Value; 2] {
    match dice.below(6) {
        0 => [
            run.gateway_is(dice.pick(&["killed", "terminated"])),
            run.gateway_is(dice.pick(&["restarted", "rebooted"])),
        ],
        1 => [json!({ "guard": "killed" }), run.stop()],
        2 | 3 => run.fault("store", store::any_fault(dice)),
        _ => {
            let (part, fault) = dice.pick(&FAULTS);
            run.fault(part, fault)
        }
    }
}
