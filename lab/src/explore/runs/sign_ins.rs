//! Devices are signed in: anew and again, against obstacles, and beside a run.

use serde_json::{Value, json};

use super::catalogue::Kind::{Direct, Oauth, SignIn};
use super::catalogue::{OWNERS, Route};
use super::{Run, WORK, World, millis, wait};
use crate::explore::dice::Dice;

/// What has become of the device, and a fault.
const OBSTACLES: [(&str, &str, &str); 10] = [
    ("working", "daemon", "renews_keys_on_stop"),
    ("working", "tailnet", "control_down"),
    ("working", "tailnet", "has_flow_logs"),
    ("working", "daemon", "too_old"),
    ("working", "daemon", "crashes_at_start"),
    ("working", "vault", "other_key"),
    ("working", "store", "rejects_login"),
    ("devices_expired", "store", "loses_one_reply after 1"),
    ("devices_removed", "daemon", "renews_keys_on_stop"),
    ("devices_expired", "store", "refusing after 3"),
];

impl World {
    pub(super) fn sign_in(&mut self, dice: &mut Dice) {
        self.stop_all();
        let run = self.plan(SignIn, None);
        let (device, part, fault) = self.row(dice, &OBSTACLES);
        let [causing, healing] = run.fault(part, fault);
        self.steps([json!({ "tailnet": device }), causing, run.route.signing_in(), healing]);
        self.steps([asking("GET", run.route, ""), wait(millis(6000))]);
    }

    /// Nobody approves a device unless the lab's own step asked for that.
    pub(super) fn interrupt_sign_in(&mut self, dice: &mut Dice) {
        self.stop_all();
        let story = self.row(dice, &[0, 1, 2, 3, 4, 5, 6]);
        let route = Route { name: "new", ..Route::first(SignIn) };
        let run = Run { route, ..self.plan(Direct, None) };
        let terms = json!({ "exit_node": "mini", "login_server": "http://headscale.example:8080" });
        self.post("/routes", &json!({ "name": route.name, "via": { "sign_in": terms } }));
        if story == 0 {
            self.steps([route.signing_in(), route.signing_in()]);
            self.start(&run);
            return self.steps([route.signing_in(), run.stop(), route.removing()]);
        }
        self.step(asking("POST", route, ""));
        let of_other_owner = Route { owner: OWNERS[1], ..route };
        match story {
            1 => self.steps([
                asking("POST", route, ""),
                asking("GET", route, ""),
                asking("GET", of_other_owner, ""),
            ]),
            2 => self.start(&run),
            3 => self.steps([json!({ "daemon": "crashes" }), asking("GET", route, "&wait")]),
            4 => self.steps([
                run.gateway_is("terminated"),
                wait(millis(3000)),
                run.gateway_is("restarted"),
            ]),
            5 => self.steps([run.gateway_is("frozen"), wait(self.lease), run.gateway_is("thawed")]),
            _ => self.steps([of_other_owner.removing(), asking("GET", route, "")]),
        }
        self.control("GET /routes");
        self.steps([route.removing(), asking("GET", route, "&wait")]);
    }

    /// A sign-in has its own daemon, lease and lock, and leaves those of the run alone.
    pub(super) fn sign_in_beside_run(&mut self, dice: &mut Dice) {
        let (kind, other) = self.row(dice, &[(SignIn, SignIn), (Direct, SignIn), (Direct, Oauth)]);
        let run = self.started(kind, WORK);
        let route = self.declare(run.route.sibling(other));
        self.steps([route.signing_in(), run.proof()]);
        if kind == SignIn {
            self.steps([run.route.signing_in(), run.route.removing(), run.proof()]);
        }
    }
}

fn asking(method: &str, route: Route, rest: &str) -> Value {
    json!({ "control": format!("{method} {}{rest}", route.path("/sign-in")) })
}
