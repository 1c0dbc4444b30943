//! Holders that last, lose their store, freeze or die, and gateways that race for one route.

use std::time::Duration;

use serde_json::{Value, json};

use super::catalogue::Kind;
use super::{Run, World, millis, text, wait};
use crate::explore::dice::Dice;

const LEASED: [Kind; 5] = [Kind::SignIn, Kind::SignIn, Kind::SignIn, Kind::Oauth, Kind::Direct];

impl World {
    /// However long it lasts, and whatever the calendars say, a run goes on.
    pub(super) fn pass_time(&mut self, dice: &mut Dice) {
        let run = self.some_run(&LEASED, dice);
        let jumps = [
            (run.gateway, "+1h"),
            (run.gateway, "-1h"),
            (self.gateways[0], "+20m"),
            ("store", "-30s"),
        ];
        if let Some((whose, jump)) = dice.maybe(2, &jumps).filter(|_| !self.has_exceptions) {
            self.step(json!({ "clock": { whose: jump } }));
        }
        self.wait(self.lease * dice.pick(&[31, 101, 220]) / 100);
        self.prove(&run);
        let rival = self.elsewhere(&run, dice);
        if rival.gateway != run.gateway {
            self.start(&rival);
            self.current = Some(run);
        }
    }

    /// A run that has at least one lease, and has just started.
    fn holder(&mut self, dice: &mut Dice) -> Run {
        let mut run = self.plan_run(&LEASED, dice);
        if run.route.kind != Kind::SignIn {
            run.profile = Some("work");
        }
        self.make_way(&run);
        self.start(&run);
        run
    }

    pub(super) fn lose_holder(&mut self, dice: &mut Dice) {
        let holder = self.holder(dice);
        if dice.one_in(3) {
            self.wait(self.lease * 31 / 100);
        }
        let (fault, cure) = match dice.below(4) {
            0 => (holder.gateway_is("frozen"), holder.gateway_is("thawed")),
            _ => (store_fault(&holder, dice), json!({ "store": "healthy" })),
        };
        self.step(fault);
        // Just before and after a renewal, the holder's own deadline, and the expiry.
        let share = dice.pick(&[320, 650, 920, 945, 960, 990, 1010, 1400]);
        self.wait(self.lease * share / 1000);
        let rival = self.elsewhere(&holder, dice);
        let has_rival = rival.gateway != holder.gateway && !dice.one_in(3);
        if has_rival {
            self.start(&rival);
            if dice.one_in(2) {
                self.draft.steps.extend([json!({ "daemon": "renews_keys" }), wait(millis(300))]);
            }
        }
        // The request is waiting when a frozen gateway wakes.
        self.step(json!({ "together": [[holder.proof()], [wait(millis(100)), cure]] }));
        self.wait(self.lease * dice.pick(&[2, 40]) / 100);
        self.prove(&holder);
        if has_rival {
            self.prove(&rival);
            self.step(rival.stop());
        }
        self.current = None;
        self.follow_up(&holder, dice);
    }

    /// Its own machine gets its leases once its daemon is dead, and no other before they expire.
    pub(super) fn succeed_dead_holder(&mut self, dice: &mut Dice) {
        let holder = self.holder(dice);
        if dice.one_in(2) {
            self.draft.steps.extend([
                json!({ "daemon": "renews_keys" }),
                wait(millis(dice.pick(&[200, 1500]))),
            ]);
        }
        if holder.route.kind == Kind::SignIn && dice.one_in(4) {
            let blocked = self.again(&holder);
            self.draft.steps.extend([json!({ "guard": "frozen" }), holder.gateway_is("restarted")]);
            // Its guard is not thawed by the next step if this one starts another.
            let step = self.starting(&blocked, json!({}));
            self.draft.steps.extend([step, json!({ "guard": "thawed" }), wait(millis(100))]);
        } else {
            self.step(holder.gateway_is(dice.pick(&["restarted", "restarted", "rebooted"])));
            self.wait(millis(100));
        }
        for _ in 0..2 {
            match dice.below(6) {
                0 => self.step(json!({ "remove_route": holder.route.id() })),
                1 => self.step(json!({ "sign_in": holder.route.id() })),
                2 => self.wait(self.lease * dice.pick(&[98, 101]) / 100),
                _ => {}
            }
            let mut next =
                if dice.one_in(2) { self.again(&holder) } else { self.elsewhere(&holder, dice) };
            if dice.one_in(3) {
                next.route = self.sibling(holder.route, &Kind::ALL, dice);
            }
            self.start(&next);
        }
    }

    /// Gateways ask at once, or while the last holder is still letting go.
    pub(super) fn race(&mut self, dice: &mut Dice) {
        let mut first = self.plan_run(&LEASED, dice);
        first.profile = dice.pick(&[Some("work"), None]);
        self.make_way(&first);
        let mut second = self.elsewhere(&first, dice);
        if dice.one_in(3) {
            second.route = self.sibling(first.route, &Kind::ALL, dice);
        }
        let delay = text(millis(dice.pick(&[1, 20, 100, 1000])));
        let mut lanes = Vec::new();
        if dice.one_in(2) {
            self.step(json!({ "store": { "late_writes": delay } }));
            lanes.push(vec![self.starting(&first, json!({}))]);
        } else {
            self.start(&first);
            let last_deed = dice.pick(&["renews_keys", "ignores_sigterm", "renews_keys_on_stop"]);
            self.step(json!({ "daemon": last_deed }));
            self.step(json!({ "store": { "slow": delay, "for": second.gateway } }));
            lanes.push(vec![wait(millis(dice.pick(&[1, 100, 900]))), first.stop()]);
        }
        lanes.push(vec![self.starting(&second, json!({}))]);
        if dice.one_in(4) {
            let deed = dice.pick(&["remove_route", "sign_in"]);
            lanes.push(vec![
                wait(millis(dice.pick(&[1, 3, 30]))),
                json!({ deed: first.route.id() }),
            ]);
        }
        self.step(json!({ "together": lanes }));
        self.draft.steps.extend([json!({ "store": "healthy" }), json!({ "daemon": "working" })]);
        self.prove(&first);
        self.prove(&second);
    }

    /// A device's keys change, perhaps twice, while the store may be away. The next run needs them.
    pub(super) fn renew_keys(&mut self, dice: &mut Dice) {
        let run = self.fresh_run(&[Kind::SignIn], dice);
        if !dice.one_in(4) {
            self.step(store_fault(&run, dice));
        }
        for _ in 0..1 + dice.below(2) {
            self.step(json!({ "daemon": "renews_keys" }));
            self.wait(millis(dice.pick(&[50, 101, 300, 2500, 9000])));
        }
        self.step(json!({ "store": "healthy" }));
        self.wait(dice.pick(&[millis(1), millis(8000), millis(8000)]));
        self.step(dice.pick(&[run.stop(), run.gateway_is("restarted")]));
        self.wait(Duration::from_secs(1));
        let next = self.again(&run);
        self.start(&next);
    }
}

/// Some fault of the way from a run's gateway to the store.
pub(super) fn store_fault(run: &Run, dice: &mut Dice) -> Value {
    let (key, value) = dice.pick(&[
        ("is", "unreachable"),
        ("is", "refusing"),
        ("is", "loses_writes"),
        ("is", "loses_replies"),
        ("is", "loses_one_reply"),
        ("slow", "1500ms"),
        ("slow", "5s"),
        ("late_writes", "2s"),
        ("late_writes", "7s"),
    ]);
    json!({ "store": { key: value, "for": run.gateway } })
}
