//! An audit log that is slow, stalled or full, and is rotated meanwhile.

use serde_json::{Value, json};

use super::{World, wait};
use crate::explore::dice::Dice;

impl World {
    /// Lines of every kind come while it is broken, and service comes back afterwards.
    pub(super) fn break_log(&mut self, dice: &mut Dice) {
        for _ in 0..dice.pick(&[1, 1, 2]) {
            self.break_log_once(dice);
        }
    }

    fn break_log_once(&mut self, dice: &mut Dice) {
        let visit = self.visit(dice);
        let fault = machine(dice.pick(&["slow", "stalled", "full"]));
        let mut steps = vec![wait(500), fault];
        let mut lanes = vec![
            visit.presenting(json!({ "get": self.page(&visit, json!({ "delay": "700ms" })) })),
        ];
        for _ in 0..dice.pick(&[1, 2, 3, 9]) {
            lanes.push(json!([wait(dice.pick(&[600, 800, 1700])), self.visit(dice).get()]));
        }
        for _ in 0..1 + dice.below(2) {
            steps.push(wait(dice.pick(&[300, 900, 1500])));
            match dice.below(6) {
                0 | 1 => steps.extend([machine("renamed"), self.reloading(self.policy.clone())]),
                2 => steps.push(self.reloading(self.policy.clone())),
                3 if visit.login.is_string() => steps.push(json!({ "revoke": visit.login })),
                4 => steps.push(machine(dice.pick(&["slow", "full"]))),
                _ => steps.push(json!({ "control": "GET /health" })),
            }
        }
        if dice.one_in(8) {
            // Two signals cut the requests that wait for their lines.
            let stop = json!({ "stop": "gateway" });
            steps.extend([stop.clone(), stop, wait(dice.pick(&[300, 1500])), machine("working")]);
            steps.push(json!({ "restart": self.policy }));
        }
        // The next process finds the line that the full disk tore.
        if dice.one_in(6) {
            steps.extend([wait(2000), json!({ "restart": self.policy })]);
        }
        steps.push(machine("working"));
        lanes.push(steps.into());
        self.draft.steps.extend([json!({ "together": lanes }), wait(200), visit.get()]);
    }
}

fn machine(log: &str) -> Value {
    json!({ "machine": { "log": log } })
}
