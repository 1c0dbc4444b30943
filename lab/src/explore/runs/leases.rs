//! Holders that last, lose their store, freeze or die, and gateways that want the same lease.

use std::time::Duration;

use serde_json::json;

use super::catalogue::Kind::{self, Direct, Oauth, Proxy, SignIn};
use super::catalogue::Route;
use super::{Run, WORK, World, millis, wait};
use crate::explore::dice::Dice;

/// A kind of route, a fault, and from and until which thousandth of a lease that lasts. A renewal
/// is at 300, the holder's deadline 950 after the last, and the expiry at 1000.
const LOSSES: [(Kind, &str, &str, u32, u32); 18] = [
    (SignIn, "gateway", "frozen", 0, 1010),
    (SignIn, "gateway", "frozen", 310, 1260),
    (SignIn, "gateway", "frozen", 0, 920),
    (Oauth, "gateway", "frozen", 0, 960),
    (Direct, "gateway", "frozen", 0, 960),
    (Direct, "gateway", "frozen", 610, 1620),
    (SignIn, "store", "unreachable", 0, 1010),
    (SignIn, "store", "unreachable on lease", 0, 1010),
    (SignIn, "store", "unreachable on route", 310, 1310),
    (SignIn, "store", "refusing on lease", 0, 960),
    (SignIn, "store", "refusing on route", 0, 960),
    (SignIn, "store", "refusing", 0, 400),
    (Direct, "store", "refusing", 0, 920),
    (Direct, "store", "unreachable", 250, 400),
    (Direct, "store", "refusing", 310, 1270),
    (Direct, "store", "rejects_login", 0, 400),
    (Direct, "store", "slow 5s", 0, 990),
    (Direct, "store", "late_writes 7s", 0, 1400),
];

impl World {
    /// However long it lasts, and whatever the calendars say, a run goes on.
    pub(super) fn pass_time(&mut self, dice: &mut Dice) {
        let (kind, whose, jump) = dice.pick(&[
            (SignIn, "b", "+1h"),
            (Direct, "a", "+1h"),
            (Direct, "a", "-1h"),
            (Direct, "b", "-1h"),
            (Direct, "store", "-30s"),
            (Oauth, "a", "+20m"),
        ]);
        let run = self.started(kind, WORK);
        let rival = self.elsewhere(&run).direct();
        if !self.has_exceptions {
            self.step(json!({ "clock": { whose: jump } }));
        }
        self.steps([wait(self.lease * 130 / 100), run.proof()]);
        self.start(&rival);
    }

    /// A second run wants what the first has, or nearly that. Then the first makes way.
    pub(super) fn contend(&mut self, dice: &mut Dice) {
        let [home, shared, managed, direct] = Kind::ALL.map(Route::first);
        let (route, other, profile, is_replaced) = self.row(
            dice,
            &[
                (home, home, None, false),
                (home, home, WORK, false),
                (home, home.twin(), WORK, false),
                (home, home.sibling(SignIn), None, false),
                (shared, shared, WORK, false),
                (managed, managed, WORK, true),
                (managed, managed.sibling(Proxy), WORK, false),
                (managed, direct, WORK, false),
                (direct, managed, WORK, false),
                (direct, direct.twin(), WORK, false),
                (direct, direct, Some("work2"), false),
                (direct, direct, Some("Work"), false),
            ],
        );
        self.stop_all();
        let first = self.plan_on(route, WORK);
        self.start(&first);
        if is_replaced {
            self.replace_route(route);
        }
        let second = Run { route: self.declare(other), profile, ..self.elsewhere(&first) };
        self.start(&second);
        self.steps([second.proof(), first.stop()]);
        // Of two that share a profile, the one that stays must still keep a third out.
        let third = self.again(&first).direct();
        self.start(&third);
    }

    pub(super) fn lose_holder(&mut self, dice: &mut Dice) {
        let (kind, part, fault, from, until) = self.row(dice, &LOSSES);

        let holder = self.started(kind, WORK);
        let [causing, healing] = holder.fault(part, fault);
        self.steps([wait(self.lease * from / 1000 + millis(1)), causing]);
        self.wait(self.lease * (until - from) / 1000);
        // It leaves the device's keys alone, so the holder's would be the last to be saved.
        let rival = self.elsewhere(&holder).direct();
        let arriving = self.starting(&rival, json!({}));
        // The request is waiting when a frozen gateway wakes.
        let lanes = json!([[holder.proof()], [wait(millis(100)), healing], [arriving]]);
        self.step(json!({ "together": lanes }));
        self.steps([wait(self.lease * 35 / 100), holder.proof()]);
    }

    /// Its own machine gets its leases once its daemon is dead, and no other before they expire.
    pub(super) fn succeed_dead_holder(&mut self, dice: &mut Dice) {
        let (kind, store, death, gateway) = dice.pick(&[
            (SignIn, "sqlite", "restarted", 0),
            (SignIn, "postgres", "restarted", 1),
            (SignIn, "sqlite", "orphaned", 0),
            (Oauth, "postgres", "orphaned", 0),
            (Direct, "postgres", "restarted", 0),
            (Direct, "sqlite", "rebooted", 0),
            (Direct, "postgres", "rebooted", 0),
            (Direct, "sqlite", "rebooted", 1),
            (Direct, "sqlite", "rebooted", 4),
            (Direct, "postgres", "restarted", 2),
        ]);
        self.settings["store"] = store.into();
        let holder = self.started(kind, WORK);
        let next = self.at(gateway, &holder);
        if death == "orphaned" {
            self.steps([json!({ "guard": "frozen" }), holder.gateway_is("restarted")]);
            // Its guard is not thawed by the next step if this one starts another.
            let blocked = self.again(&holder).direct();
            self.start(&blocked);
            self.steps([holder.route.removing(), json!({ "guard": "thawed" })]);
        } else {
            self.step(holder.gateway_is(death));
        }
        self.wait(millis(100));
        self.start(&next);
        // It asks just before the lease expires, and its retry comes just after.
        if gateway > 0 || death == "rebooted" {
            self.wait(self.lease - millis(2000));
            let last = self.again(&next);
            self.start(&last);
        }
    }

    /// To remove a route or sign it in takes the same proof as to start a run on it.
    pub(super) fn take_route_from_holder(&mut self, dice: &mut Dice) {
        let (gateway, fate, pause, step_key) = dice.pick(&[
            (1, "thawed", millis(100), "remove_route"),
            (1, "restarted", millis(100), "sign_in"),
            (1, "restarted", self.lease * 98 / 100, "remove_route"),
            (1, "frozen", self.lease, "remove_route"),
            (0, "restarted", millis(100), "remove_route"),
            (0, "restarted", millis(100), "sign_in"),
        ]);
        let planned = self.plan(SignIn, None);
        let holder = self.at(gateway, &planned);
        self.stop_all();
        self.start(&holder);
        self.steps([holder.gateway_is(fate), wait(pause)]);
        // A later holder on the same machine has another lock.
        let other = Run { profile: WORK, ..planned.direct() };
        self.start(&other);
        self.steps([
            json!({ step_key: holder.route.id() }),
            holder.gateway_is("thawed"),
            wait(millis(1000)),
        ]);
    }

    /// Gateways ask at once, or while the last holder is still letting go.
    pub(super) fn race(&mut self, dice: &mut Dice) {
        let (kind, delay, stops_after, step_key) = self.row(
            dice,
            &[
                (Direct, "20ms", None, None),
                (SignIn, "1s", None, None),
                (SignIn, "20ms", Some(1), Some("sign_in")),
                (SignIn, "1s", Some(900), None),
                (SignIn, "20ms", None, Some("remove_route")),
            ],
        );
        self.stop_all();
        let profile = if kind == Direct { WORK } else { None };
        let first = self.plan(kind, profile);
        let second = self.elsewhere(&first);

        let mut lanes = Vec::new();
        if let Some(pause) = stops_after {
            self.start(&first);
            self.step(json!({ "daemon": "renews_keys_on_stop" }));
            self.step(json!({ "store": { "slow": delay, "for": second.gateway } }));
            lanes.push(vec![wait(millis(pause)), first.stop()]);
        } else {
            self.step(json!({ "store": { "late_writes": delay } }));
            lanes.push(vec![self.starting(&first, json!({}))]);
        }
        lanes.push(vec![self.starting(&second, json!({}))]);
        if let Some(step_key) = step_key {
            lanes.push(vec![wait(millis(3)), json!({ step_key: first.route.id() })]);
        }
        self.step(json!({ "together": lanes }));
        self.steps([json!({ "store": "healthy" }), json!({ "daemon": "working" })]);
        self.steps([first.proof(), second.proof()]);
    }

    /// A lease that is shorter than a start must be renewed in it, in a teardown and in a sign-in.
    pub(super) fn use_short_lease(&mut self, dice: &mut Dice) {
        let story = dice.below(4);
        self.lease = Duration::from_secs(4);

        let run = self.plan(SignIn, WORK);
        let [offline, online] = run.fault("exit_node", "offline");
        let start = self.starting(&run, json!({}));
        match story {
            0 => self.steps([
                offline,
                json!({ "together": [[start], [wait(millis(5000)), online]] }),
                run.proof(),
            ]),
            1 => {
                let outage = [wait(millis(200)), json!({ "store": "unreachable" })];
                self.steps([offline, json!({ "together": [[start], outage] })]);
                self.steps([online, json!({ "store": "healthy" })]);
            }
            2 => {
                self.step(json!({ "tailnet": "devices_expired" }));
                self.control(&format!("POST {}", run.route.path("/sign-in")));
                self.steps([wait(self.lease), start]);
                self.control(&format!("GET {}", run.route.path("/sign-in")));
                self.step(run.route.removing());
            }
            _ => {
                self.steps([start, json!({ "daemon": "ignores_sigterm" }), wait(millis(1000))]);
            }
        }
        self.step(run.stop());
        self.end_case();
    }
}
