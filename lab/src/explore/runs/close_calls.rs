//! Moves in which several things must come together at the right moments, which chance seldom does.

use serde_json::json;

use super::catalogue::{Kind, Route};
use super::{PROBE_HOST, Run, World, millis, text, wait};
use crate::explore::dice::Dice;

const MOVES: [fn(&mut World, &mut Dice); 12] = [
    World::answer_late_and_fail,
    World::answer_frozen_holder,
    World::fence_holder_off,
    World::read_route_in_handover,
    World::cancel_late_lease,
    World::stop_in_brief_outage,
    World::renew_keys_in_stop,
    World::remove_route_late,
    World::share_profile,
    World::ask_at_each_gateway,
    World::lose_lock_file,
    World::keep_sign_in_waiting,
];

impl World {
    pub(super) fn close_call(&mut self, dice: &mut Dice) {
        dice.pick(&MOVES)(self, dice);
        self.current = None;
    }

    /// A run with a sign-in route and a profile at the first gateway, with nothing else running.
    fn plan_holder(&mut self, dice: &mut Dice) -> Run {
        self.stop_all();
        let route = self.declare(Route::first(Kind::SignIn), dice);
        Run { name: self.draft.name("r"), gateway: self.gateways[0], route, profile: Some("work") }
    }

    fn start_holder(&mut self, dice: &mut Dice) -> Run {
        let run = self.plan_holder(dice);
        self.start(&run);
        run
    }

    fn start_successor(&mut self, run: &Run, dice: &mut Dice) {
        let next = self.elsewhere(run, dice);
        self.start(&next);
    }

    /// The last good answer of the store comes late, to the taking of a lease or to its renewal.
    fn answer_late_and_fail(&mut self, dice: &mut Dice) {
        let mut run = self.plan_holder(dice);
        let slow = json!({ "store": { "slow": "700ms" } });
        if dice.one_in(2) {
            run.profile = dice.pick(&[None, Some("work")]);
            self.step(slow);
            self.start(&run);
        } else {
            self.start(&run);
            self.draft.steps.extend([slow, wait(self.lease * 3 / 10 + millis(4000))]);
        }
        let cut_off = dice.pick(&[json!({ "store": "unreachable" }), run.gateway_is("frozen")]);
        self.draft.steps.extend([cut_off, wait(self.lease)]);
        self.draft.steps.extend([json!({ "store": "healthy" }), run.gateway_is("thawed")]);
        self.prove(&run);
    }

    /// A site answers while the gateway is frozen, after its deadline. Only it has the connection.
    fn answer_frozen_holder(&mut self, dice: &mut Dice) {
        let run = Run { route: Route::first(Kind::Direct), ..self.plan_holder(dice) };
        self.start(&run);
        let path = self
            .draft
            .page(PROBE_HOST, json!({ "delay": text(self.lease * 96 / 100), "body": "late" }));
        let mut lanes = vec![vec![
            wait(millis(100)),
            run.gateway_is("frozen"),
            wait(self.lease * 97 / 100),
            run.gateway_is("thawed"),
        ]];
        // Each is a chance for a relay to wake before the watchdog.
        for scheme in ["http", "https", "http"] {
            lanes.push(vec![
                json!({ "get": format!("{scheme}://{PROBE_HOST}{path}"), "run": run.name }),
            ]);
        }
        self.step(json!({ "together": lanes }));
    }

    /// The store's clock leaps ahead. Whoever takes the lease over starts no second daemon.
    fn fence_holder_off(&mut self, dice: &mut Dice) {
        let run = self.start_holder(dice);
        let leap = text(self.lease + millis(5000));
        self.step(json!({ "clock": { "store": format!("+{leap}") } }));
        self.step(json!({ "remove_route": run.route.id() }));
        if dice.one_in(2) {
            self.step(json!({ "daemon": "renews_keys" }));
        }
        self.draft.steps.extend([wait(self.lease / 2), run.stop()]);
        self.step(json!({ "add_route": { run.route.id(): run.route.terms(dice) } }));
    }

    /// The next holder reads the route before its keys change, and gets the lease after that.
    fn read_route_in_handover(&mut self, dice: &mut Dice) {
        let run = self.start_holder(dice);
        let next = Run { profile: None, ..self.elsewhere(&run, dice) };
        self.step(json!({ "store": { "slow": "1s", "for": next.gateway } }));
        let leaving = [wait(millis(100)), json!({ "daemon": "renews_keys" }), run.stop()];
        let arriving = self.starting(&next, json!({}));
        self.step(json!({ "together": [[arriving], leaving] }));
        self.step(json!({ "store": "healthy" }));
    }

    /// A start is cancelled while the write that takes its lease is on its way.
    fn cancel_late_lease(&mut self, dice: &mut Dice) {
        let run = Run { profile: dice.pick(&[None, Some("work")]), ..self.plan_holder(dice) };
        self.step(json!({ "store": { "late_writes": "2s" } }));
        let start = self.starting(&run, json!({}));
        let cancel = [wait(millis(100)), json!({ "store": "healthy" }), run.stop()];
        self.draft.steps.extend([json!({ "together": [[start], cancel] }), wait(millis(15_000))]);
        self.start_successor(&run, dice);
    }

    /// A gateway that is stopping has only its teardown to save keys, release and write its record.
    fn stop_in_brief_outage(&mut self, dice: &mut Dice) {
        let run = self.start_holder(dice);
        // The outage begins before the save, the release or the last record.
        let (daemon, moment) = dice.pick(&[
            ("renews_keys_on_stop", "daemon_signalled"),
            ("working", "daemon_exited"),
            ("working", "browser_signalled"),
        ]);
        let outage = [
            json!({ "await": moment }),
            json!({ "store": "refusing" }),
            wait(millis(3800)),
            json!({ "store": "healthy" }),
        ];
        self.step(json!({ "daemon": daemon }));
        self.step(
            json!({ "together": [outage, [wait(millis(10)), run.gateway_is("terminated")]] }),
        );
        self.draft.steps.extend([
            wait(millis(10_000)),
            json!({ "daemon": "working" }),
            run.gateway_is("restarted"),
        ]);
        self.start_successor(&run, dice);
    }

    /// Keys change while the daemon takes its time to stop.
    fn renew_keys_in_stop(&mut self, dice: &mut Dice) {
        let run = self.start_holder(dice);
        self.step(json!({ "daemon": "ignores_sigterm" }));
        let renewal = [wait(millis(dice.pick(&[200, 1950]))), json!({ "daemon": "renews_keys" })];
        self.step(json!({ "together": [[run.stop()], renewal] }));
        self.step(json!({ "daemon": "working" }));
        self.start_successor(&run, dice);
    }

    /// A request to remove a route is overtaken by another, and by the adding of a new one.
    fn remove_route_late(&mut self, dice: &mut Dice) {
        let route = self.declare(Route::first(Kind::Proxy), dice);
        let removing = json!({ "remove_route": route.id() });
        let adding = json!({ "add_route": { route.id(): { "proxy": { "language": self.draft.name("x-") } } } });
        self.step(json!({ "store": { "late_writes": "2s" } }));
        let overtaking =
            [wait(millis(100)), json!({ "store": "healthy" }), removing.clone(), adding];
        self.step(json!({ "together": [[removing], overtaking] }));
        self.step(json!({ "control": "GET /routes" }));
    }

    /// Runs share a profile on one route for longer than a lease. Then one is gone.
    fn share_profile(&mut self, dice: &mut Dice) {
        let route = self.declare(Route::first(Kind::Proxy), dice);
        self.stop_all();
        let first = Run {
            name: self.draft.name("r"),
            gateway: self.gateways[0],
            route,
            profile: Some("work"),
        };
        let second = self.elsewhere(&first, dice);
        self.start(&first);
        self.start(&second);
        self.wait(self.lease * 101 / 100);
        let (leaving, staying) = dice.pick(&[(&first, &second), (&second, &first)]);
        self.step(dice.pick(&[leaving.stop(), leaving.gateway_is("restarted")]));
        // Its own lease may be dead and listed first, and the other one's is still in the way.
        let direct = Run { route: Route::first(Kind::Direct), ..self.again(leaving) };
        self.start(&direct);
        self.prove(staying);
    }

    /// Each other machine looks like the holder's own in all ways but one.
    fn ask_at_each_gateway(&mut self, dice: &mut Dice) {
        let run = Run { route: Route::first(Kind::Direct), ..self.plan_holder(dice) };
        self.start(&run);
        for &gateway in &self.gateways[1..] {
            let rival = Run { gateway, ..self.again(&run) };
            self.start(&rival);
        }
        self.step(run.gateway_is("rebooted"));
        let next = self.again(&run);
        self.start(&next);
    }

    /// A holder gets no lock, or whoever wants its lease cannot look at that.
    fn lose_lock_file(&mut self, dice: &mut Dice) {
        let run = self.plan_holder(dice);
        let [failing, working] = ["no_locks", "working"].map(|state| json!({ "disk": state }));
        if dice.one_in(2) {
            self.step(failing);
            self.start(&run);
            self.step(working.clone());
        } else {
            self.start(&run);
            self.step(failing);
        }
        self.step(json!({ "remove_route": run.route.id() }));
        self.start_successor(&run, dice);
        self.step(working);
        self.prove(&run);
    }

    /// A sign-in keeps its lease for as long as it waits for a person.
    fn keep_sign_in_waiting(&mut self, dice: &mut Dice) {
        let run = self.plan_holder(dice);
        self.step(json!({ "tailnet": "devices_expired" }));
        self.step(json!({ "control": format!("POST {}", run.route.path("/sign-in")) }));
        // Each second of the wait costs two looks at the daemon.
        self.wait((self.lease * 35 / 100).min(millis(45_000)));
        self.start_successor(&run, dice);
        self.replace_route(run.route, dice);
    }
}
