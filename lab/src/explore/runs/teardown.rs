//! The end of a run, by each cause and against each obstacle, in the middle of its traffic.

use std::time::Duration;

use serde_json::{Value, json};

use super::catalogue::Kind;
use super::starts::fault_and_cure;
use super::{PROBE_HOST, Run, World, millis, wait};
use crate::explore::dice::Dice;

/// How long the lab's daemon can outlive SIGKILL.
const STUCK_FOR: Duration = Duration::from_secs(300);
const OBSTACLES: [(&str, &str); 12] = [
    ("browser", "ignores_sigterm"),
    ("daemon", "ignores_sigterm"),
    ("daemon", "renews_keys"),
    ("daemon", "renews_keys_on_stop"),
    ("daemon", "hangs"),
    ("tailnet", "control_down"),
    ("tailnet", "control_slow"),
    ("store", "refusing"),
    ("store", "unreachable"),
    ("store", "loses_writes"),
    ("store", "loses_replies"),
    ("store", "loses_one_reply"),
];

impl World {
    pub(super) fn end(&mut self, dice: &mut Dice) {
        let run = self.some_run(&Kind::ALL, dice);
        self.current = None;
        let obstacles = [dice.maybe(2, &OBSTACLES), dice.maybe(4, &OBSTACLES)];
        let (causing, healing): (Vec<_>, Vec<_>) = obstacles
            .into_iter()
            .flatten()
            .map(|(part, fault)| fault_and_cure(part, fault, ""))
            .unzip();
        let mut lanes = Vec::new();
        let mut is_terminated = false;
        // The second cause comes while the teardown for the first is under way.
        for delay in [Some(500), dice.maybe(4, &[501, 520, 1500])].into_iter().flatten() {
            let cause = self.cause_of_end(&run, dice);
            is_terminated |= cause.get("gateway").is_some();
            lanes.push(vec![wait(millis(delay)), cause]);
        }
        lanes[0].splice(1..1, causing);
        let mut healing_lane =
            vec![wait(millis(dice.pick(&[20_000, 20_000, 1500, 3500, 4400, 60_000])))];
        healing_lane.extend(healing);
        lanes.push(healing_lane);
        if dice.one_in(2) {
            lanes.push(vec![self.transfer(&run, dice)]);
        }
        if dice.one_in(3) {
            let late = json!({ "get": format!("http://{PROBE_HOST}/"), "run": run.name });
            lanes.push(vec![wait(millis(dice.pick(&[600, 1200]))), late]);
        }
        self.step(json!({ "together": lanes }));
        self.wait(millis(20_000));
        if is_terminated {
            self.step(run.gateway_is("restarted"));
        }
        self.follow_up(&run, dice);
    }

    fn cause_of_end(&mut self, run: &Run, dice: &mut Dice) -> Value {
        match dice.below(8) {
            0 => json!({ "browser": "exits" }),
            1 => json!({ "daemon": "crashes" }),
            2 => json!({ "guard": "killed" }),
            3 => run.gateway_is("terminated"),
            4 | 5 => {
                let next = Run { gateway: run.gateway, ..self.plan_run(&Kind::ALL, dice) };
                let next = if dice.one_in(2) { self.again(run) } else { next };
                self.starting(&next, json!({}))
            }
            _ => run.stop(),
        }
    }

    /// A request that is still open a few seconds later.
    pub(super) fn transfer(&mut self, run: &Run, dice: &mut Dice) -> Value {
        let pages = [json!({ "body": "x", "repeat": 8, "every": "1s" }), json!({ "delay": "8s" })];
        let number = dice.below(pages.len());
        let path = format!("/slow{number}");
        self.draft.fixed_page(PROBE_HOST, &path, pages[number].clone());
        let scheme = dice.pick(&["http", "https"]);
        json!({ "get": format!("{scheme}://{PROBE_HOST}{path}"), "run": run.name })
    }

    /// One more step after a run has ended.
    pub(super) fn follow_up(&mut self, run: &Run, dice: &mut Dice) {
        let next = match dice.below(6) {
            0 => return self.prove(run),
            1 => return self.step(run.stop()),
            2 => return self.step(json!({ "control": "GET /runs?limit=2" })),
            3 => self.again(run),
            _ => self.elsewhere(run, dice),
        };
        self.start(&next);
    }

    /// A daemon that SIGKILL does not end, or a guard that does not answer.
    pub(super) fn end_with_stuck_daemon(&mut self, dice: &mut Dice) {
        let run = self.fresh_run(&Kind::TAILNET, dice);
        self.current = None;
        if self.lease < 2 * STUCK_FOR || dice.one_in(3) {
            self.draft.steps.extend([json!({ "guard": "frozen" }), run.stop()]);
            return self.follow_up(&run, dice);
        }
        let cause = dice.pick(&[run.stop(), json!({ "guard": "killed" })]);
        self.draft.steps.extend([json!({ "daemon": "stuck" }), cause, wait(millis(10_000))]);
        let mut next = if dice.one_in(2) { self.again(&run) } else { self.elsewhere(&run, dice) };
        self.step(json!({ "daemon": "working" }));
        if dice.one_in(2) {
            next.route = self.sibling(run.route, &Kind::ALL, dice);
        }
        self.start(&next);
        self.wait(STUCK_FOR);
        self.follow_up(&run, dice);
    }
}
