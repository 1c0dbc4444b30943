//! The end of a run, by each cause and against each obstacle, in the middle of its traffic.

use std::time::Duration;

use serde_json::{Value, json};

use super::catalogue::Kind::{self, Direct, Oauth, Proxy, SignIn};
use super::starts::falling_back;
use super::{DEFAULT_LEASE, Run, SITE, WORK, World, millis, wait};
use crate::explore::dice::Dice;
use crate::scenario::DIRECT;

/// How long the lab's daemon can outlive SIGKILL.
const STUCK_FOR: Duration = Duration::from_secs(300);
const NONE: (&str, &str) = ("daemon", "working");
/// A kind of route, an obstacle, and the causes of the end. A second comes during the teardown.
const ENDS: [(Kind, (&str, &str), &[&str]); 25] = [
    (Direct, NONE, &["exits"]),
    (Direct, NONE, &["fails"]),
    (Direct, NONE, &["replaced"]),
    (Direct, ("browser", "ignores_sigterm"), &["stopped", "terminated"]),
    (Direct, ("browser", "ignores_sigterm"), &["replaced", "replaced"]),
    (Direct, ("browser", "ignores_sigterm"), &["terminated", "stopped"]),
    (Direct, ("browser", "ignores_sigterm"), &["stopped", "exits"]),
    (Direct, ("browser", "ignores_sigterm"), &["terminated", "replaced"]),
    (Direct, ("machine", "stalled"), &["stopped"]),
    (Proxy, NONE, &["stopped"]),
    (Proxy, NONE, &["terminated"]),
    (SignIn, NONE, &["fails"]),
    (SignIn, NONE, &["guard"]),
    (SignIn, ("daemon", "renews_keys"), &["crashes"]),
    (SignIn, ("daemon", "renews_keys"), &["terminated"]),
    (SignIn, ("daemon", "renews_keys_on_stop"), &["replaced"]),
    (SignIn, ("daemon", "ignores_sigterm"), &["exits", "stopped"]),
    (SignIn, ("daemon", "hangs"), &["stopped"]),
    (SignIn, ("daemon", "outlives_script"), &["replaced"]),
    (Oauth, NONE, &["exits"]),
    (Oauth, NONE, &["crashes"]),
    (Oauth, ("daemon", "hangs"), &["terminated"]),
    (SignIn, ("daemon", "ignores_sigterm"), &["terminated", "terminated"]),
    (Oauth, ("tailnet", "control_down"), &["stopped"]),
    (Oauth, ("tailnet", "control_slow"), &["replaced"]),
];

impl World {
    pub(super) fn end(&mut self, dice: &mut Dice) {
        let (kind, (part, fault), causes) = self.row(dice, &ENDS);
        // It does not cut a teardown short.
        if causes.contains(&"terminated") {
            self.step(json!({ "reload": { "limits": { "drain": "1s" } } }));
        }
        let run = self.started(kind, WORK);
        let [causing, healing] = run.fault(part, fault);
        let mut lanes = Vec::new();
        for (&cause, delay) in causes.iter().zip([500, 800]) {
            lanes.push(vec![wait(millis(delay)), self.cause_of_end(cause, &run)]);
        }
        lanes[0].insert(1, causing);
        lanes.push(vec![wait(millis(10_000)), healing]);
        lanes.push(vec![self.transfer(&run, causes[0])]);
        lanes.push(vec![wait(millis(700)), run.proof()]);
        self.step(json!({ "together": lanes }));
        if causes.contains(&"terminated") {
            self.step(run.gateway_is("restarted"));
        }
        self.step(run.stop());
    }

    fn cause_of_end(&mut self, cause: &str, run: &Run) -> Value {
        match cause {
            "exits" | "fails" => json!({ "browser": cause }),
            "crashes" => json!({ "daemon": cause }),
            "guard" => json!({ "guard": "killed" }),
            "terminated" => run.gateway_is(cause),
            "replaced" => {
                let next = self.again(run).direct();
                self.starting(&next, json!({}))
            }
            _ => run.stop(),
        }
    }

    /// A request that is still open a few seconds later.
    fn transfer(&mut self, run: &Run, cause: &str) -> Value {
        let flowing = json!({ "body": "x", "repeat": 8, "every": "900ms" });
        let (scheme, page) = match cause {
            "exits" | "terminated" => ("http", json!({ "delay": "8s" })),
            "fails" | "guard" => ("https", flowing),
            _ => ("http", flowing),
        };
        let path = self.draft.page(SITE, page);
        run.get(&format!("{scheme}://{SITE}{path}"))
    }

    /// A daemon that SIGKILL does not end, or a guard that does not answer.
    pub(super) fn end_with_stuck_daemon(&mut self, dice: &mut Dice) {
        let (kind, fault, cause, gateway) = dice.pick(&[
            (SignIn, json!({ "guard": "frozen" }), "stopped", 0),
            (SignIn, json!({ "daemon": "stuck" }), "stopped", 0),
            (SignIn, json!({ "daemon": "stuck" }), "guard", 1),
            (Oauth, json!({ "daemon": "stuck" }), "guard", 0),
            (Oauth, json!({ "daemon": "stuck" }), "exits", 1),
            (SignIn, json!({ "daemon": "stuck" }), "failed", 0),
            (SignIn, json!({ "daemon": "stuck" }), "signed_in", 0),
        ]);
        self.lease = DEFAULT_LEASE;
        // At the run's own gateway, a profile would be in the way whatever became of the slot.
        let run = self.plan(kind, if gateway == 0 { None } else { WORK });
        let start = self.starting(&run, falling_back(DIRECT));
        let steps = match cause {
            "failed" => {
                let [causing, healing] = run.fault("exit_node", "unapproved");
                vec![fault, causing, start, healing]
            }
            "signed_in" => vec![fault, run.route.signing_in(), start],
            _ => vec![start, fault, self.cause_of_end(cause, &run)],
        };
        self.steps(steps);
        self.steps([wait(millis(10_000)), json!({ "daemon": "working" })]);
        let next = self.at(gateway, &run).direct();
        self.start(&next);
        self.wait(STUCK_FOR);
        let last = self.again(&run).direct();
        self.start(&last);
    }
}
