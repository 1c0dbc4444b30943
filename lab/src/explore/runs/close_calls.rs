//! Moves in which several things must come together at the right moments, which chance seldom does.

use serde_json::json;

use super::catalogue::Kind::{Direct, Proxy, SignIn};
use super::catalogue::Route;
use super::{GATEWAYS, Run, SITE, WORK, World, millis, text, wait};
use crate::explore::dice::Dice;

impl World {
    /// The last good answer of the store comes late, to the taking of a lease or to its renewal.
    pub(super) fn answer_late_and_fail(&mut self, dice: &mut Dice) {
        self.stop_all();
        let (is_in_start, profile, part, fault) = self.row(
            dice,
            &[
                (true, None, "gateway", "frozen"),
                (true, WORK, "store", "unreachable"),
                (false, WORK, "gateway", "frozen"),
                (false, None, "store", "unreachable"),
            ],
        );
        let run = self.plan(SignIn, profile);
        let slow = json!({ "store": { "slow": "700ms" } });
        if is_in_start {
            self.step(slow);
            self.start(&run);
        } else {
            self.start(&run);
            self.steps([slow, wait(self.lease * 3 / 10 + millis(4000))]);
        }
        let [causing, healing] = run.fault(part, fault);
        self.steps([
            causing,
            wait(self.lease),
            json!({ "store": "healthy" }),
            healing,
            run.proof(),
        ]);
    }

    /// A site answers while the gateway is frozen, after its deadline. Only it has the connection.
    pub(super) fn answer_frozen_holder(&mut self, _: &mut Dice) {
        self.stop_all();
        let run = self.started(Direct, WORK);
        let page = json!({ "delay": text(self.lease * 96 / 100), "body": "late" });
        let path = self.draft.page(SITE, page);
        let [freezing, thawing] = run.fault("gateway", "frozen");
        let mut lanes =
            vec![vec![wait(millis(100)), freezing, wait(self.lease * 97 / 100), thawing]];
        // Each is a chance for a relay to wake before the watchdog.
        for scheme in ["http", "https", "http"] {
            lanes.push(vec![run.get(&format!("{scheme}://{SITE}{path}"))]);
        }
        self.step(json!({ "together": lanes }));
    }

    /// The store's clock leaps ahead. Whoever takes the lease over starts no second daemon.
    pub(super) fn fence_holder_off(&mut self, dice: &mut Dice) {
        self.stop_all();
        let run = self.started(SignIn, WORK);
        let leap = text(self.lease + millis(5000));
        self.steps([json!({ "clock": { "store": format!("+{leap}") } }), run.route.removing()]);
        if dice.one_in(2) {
            self.step(json!({ "daemon": "renews_keys" }));
        }
        self.steps([wait(self.lease / 2), run.stop(), run.route.adding()]);
    }

    /// A holder wakes with keys that it has not saved, after the next one has saved newer ones.
    pub(super) fn wake_former_holder(&mut self, _: &mut Dice) {
        self.stop_all();
        let run = self.started(SignIn, WORK);
        let [freezing, thawing] = run.fault("gateway", "frozen");
        self.steps([freezing, wait(self.lease * 101 / 100)]);
        let next = self.elsewhere(&run);
        self.start(&next);
        self.steps([json!({ "daemon": "renews_keys" }), wait(millis(300)), thawing]);
        self.steps([wait(millis(1000)), next.proof()]);
    }

    /// The next holder reads the route before its keys change, and gets the lease after that.
    pub(super) fn read_route_in_handover(&mut self, _: &mut Dice) {
        self.stop_all();
        let run = self.started(SignIn, None);
        let next = self.elsewhere(&run);
        self.step(json!({ "store": { "slow": "1s", "for": next.gateway } }));
        let leaving = [wait(millis(100)), json!({ "daemon": "renews_keys" }), run.stop()];
        let arriving = self.starting(&next, json!({}));
        self.step(json!({ "together": [[arriving], leaving] }));
        self.step(json!({ "store": "healthy" }));
    }

    /// A start is cancelled while the write that takes its lease is on its way.
    pub(super) fn cancel_late_lease(&mut self, dice: &mut Dice) {
        self.stop_all();
        let (kind, fault) =
            self.row(dice, &[(Direct, "late_writes 2s"), (SignIn, "late_writes 2s on route")]);
        let run = self.plan(kind, WORK);
        let [causing, healing] = run.fault("store", fault);
        let start = self.starting(&run, json!({}));
        let cancel = [wait(millis(100)), healing, run.stop()];
        self.steps([causing, json!({ "together": [[start], cancel] }), wait(millis(15_000))]);
    }

    /// A gateway that is stopping has only its teardown to save keys, release and write its record.
    pub(super) fn stop_in_brief_outage(&mut self, dice: &mut Dice) {
        self.stop_all();
        // The outage begins before the save, the release or the last record.
        let (daemon, moment) = self.row(
            dice,
            &[
                ("renews_keys_on_stop", "daemon_signalled"),
                ("working", "daemon_exited"),
                ("working", "browser_signalled"),
            ],
        );
        let run = self.started(SignIn, WORK);
        let [causing, healing] = run.fault("store", "refusing");
        let outage = [json!({ "await": moment }), causing, wait(millis(3800)), healing];
        self.step(json!({ "daemon": daemon }));
        self.step(
            json!({ "together": [outage, [wait(millis(10)), run.gateway_is("terminated")]] }),
        );
        self.steps([
            wait(millis(10_000)),
            json!({ "daemon": "working" }),
            run.gateway_is("restarted"),
        ]);
    }

    /// Keys change while the daemon takes its time to stop.
    pub(super) fn renew_keys_in_stop(&mut self, dice: &mut Dice) {
        self.stop_all();
        let run = self.started(SignIn, None);
        self.step(json!({ "daemon": "ignores_sigterm" }));
        let renewal =
            [wait(millis(self.row(dice, &[200, 1950]))), json!({ "daemon": "renews_keys" })];
        self.step(json!({ "together": [[run.stop()], renewal] }));
        self.step(json!({ "daemon": "working" }));
    }

    /// A request to remove a route is overtaken by another, and by the adding of a new one.
    pub(super) fn remove_route_late(&mut self, _: &mut Dice) {
        self.stop_all();
        let route = self.declare(Route::first(Proxy));
        let language = self.draft.name("x-");
        let adding = json!({ "add_route": { route.id(): { "proxy": { "language": language } } } });
        self.step(json!({ "store": { "late_writes": "2s" } }));
        let overtaking =
            [wait(millis(100)), json!({ "store": "healthy" }), route.removing(), adding];
        self.step(json!({ "together": [[route.removing()], overtaking] }));
        self.control("GET /routes");
    }

    /// Runs share a profile on one route for longer than a lease. Then one is gone.
    pub(super) fn share_profile(&mut self, dice: &mut Dice) {
        self.stop_all();
        let first = self.started(Proxy, WORK);
        let second = self.elsewhere(&first);
        self.start(&second);
        self.wait(self.lease * 101 / 100);
        let (leaving, step, staying) = dice.pick(&[
            (&first, first.gateway_is("restarted"), &second),
            (&second, second.stop(), &first),
        ]);
        self.step(step);
        // Its own lease may be dead and listed first, and the other one's is still in the way.
        let direct = self.again(leaving).direct();
        self.start(&direct);
        self.prove(staying);
    }

    /// Each other machine looks like the holder's own in all ways but one.
    pub(super) fn ask_at_each_gateway(&mut self, dice: &mut Dice) {
        self.stop_all();
        self.settings["store"] = dice.pick(&["postgres", "sqlite"]).into();
        let run = self.started(Direct, WORK);
        for gateway in 1..GATEWAYS.len() {
            let rival = self.at(gateway, &run);
            self.start(&rival);
        }
    }

    /// A holder gets no lock, or whoever wants its lease cannot look at that.
    pub(super) fn lose_lock_file(&mut self, dice: &mut Dice) {
        self.stop_all();
        let run = self.plan(SignIn, None);
        let [failing, working] = run.fault("disk", "no_locks");
        if self.row(dice, &[true, false]) {
            self.step(failing);
            self.start(&run);
            self.step(working.clone());
        } else {
            self.start(&run);
            self.step(failing);
        }
        self.steps([run.route.removing(), working, run.proof()]);
    }

    /// A rival takes the lease while the outcome of a write for it is unknown.
    pub(super) fn overtake_lost_write(&mut self, dice: &mut Dice) {
        // The rival writes before the next reading, or between that and the next write.
        let (fault, meanwhile, arrival) = self.row(
            dice,
            &[
                ("unreachable on lease after 1", "healthy", 100),
                ("unreachable on lease after 1", "late_writes 1s", 4500),
                ("late_writes 7s", "slow 1s", 4500),
            ],
        );
        self.stop_all();
        let run = self.plan(Direct, WORK);
        let rival = self.elsewhere(&run);
        let [causing, healing] = run.fault("store", fault);
        let [changing, _] = run.fault("store", meanwhile);
        let [first, second] = [&run, &rival].map(|run| self.starting(run, json!({})));
        let lanes = json!([[first], [wait(millis(50)), changing], [wait(millis(arrival)), second]]);
        self.steps([causing, json!({ "together": lanes }), healing]);
    }

    /// The keys of a daemon that has crashed wait in its folder until the store is back.
    pub(super) fn crash_in_outage(&mut self, _: &mut Dice) {
        self.stop_all();
        let run = self.started(SignIn, None);
        let [causing, healing] = run.fault("store", "refusing");
        self.steps([causing, json!({ "daemon": "renews_keys" }), json!({ "daemon": "crashes" })]);
        self.steps([wait(millis(1000)), healing, wait(millis(2000))]);
    }

    /// Two gateways get a request with one id in the same instant.
    pub(super) fn share_an_id(&mut self, _: &mut Dice) {
        self.stop_all();
        let run = self.plan(Direct, None);
        let other = Run { name: run.name.clone(), ..self.elsewhere(&run) };
        let [first, second] = [&run, &other].map(|run| self.starting(run, json!({})));
        self.steps([run.gateway_is("frozen"), other.gateway_is("frozen")]);
        let waking = [wait(millis(100)), run.gateway_is("thawed"), other.gateway_is("thawed")];
        self.step(json!({ "together": [[first], [second], waking] }));
        self.end_case();
    }

    /// Of two that share a profile, the one that stays longer is named to a third.
    pub(super) fn name_last_holder(&mut self, _: &mut Dice) {
        self.stop_all();
        let first = self.started(Proxy, WORK);
        let second = self.elsewhere(&first);
        self.wait(millis(3000));
        self.start(&second);
        let third = self.at(2, &first).direct();
        self.start(&third);
    }

    /// The wait for the slot is longer than a start may take, and is no part of that.
    pub(super) fn wait_for_slow_teardown(&mut self, _: &mut Dice) {
        self.stop_all();
        let run = self.started(SignIn, None);
        let next = self.plan(Proxy, None);
        let [causing, healing] = run.fault("store", "unreachable on route");
        let start = self.starting(&next, json!({}));
        self.steps([causing, json!({ "daemon": "renews_keys" })]);
        self.step(json!({ "together": [[start], [wait(millis(14_500)), healing]] }));
    }

    /// The second is replaced while it waits for the slot, which the first is slow to leave.
    pub(super) fn ask_for_three_runs(&mut self, _: &mut Dice) {
        self.stop_all();
        let first = self.started(Direct, WORK);
        let [second, third] = [(); 2].map(|()| self.again(&first));
        let [causing, healing] = first.fault("browser", "ignores_sigterm");
        let starts = [&second, &third].map(|run| self.starting(run, json!({})));
        let lanes = json!([[starts[0]], [wait(millis(300)), starts[1]]]);
        self.steps([causing, json!({ "together": lanes }), healing, second.stop(), third.proof()]);
    }
}
