//! Starts: on any route, against each obstacle, and with each kind of fallback.

use serde_json::{Value, json};

use super::catalogue::Kind::{self, Direct, Oauth, Proxy, SignIn};
use super::catalogue::Route;
use super::{Run, WORK, World, millis, wait};
use crate::explore::dice::Dice;
use crate::scenario::{DIRECT, UNNAMED};

/// A part of the world, its fault, and a kind of route whose start that hinders.
const OBSTACLES: [(&str, &str, Kind); 57] = [
    ("exit_node", "offline", SignIn),
    ("exit_node", "asleep", SignIn),
    ("exit_node", "deleted", SignIn),
    ("exit_node", "key_expired", SignIn),
    ("exit_node", "unapproved", Oauth),
    ("exit_node", "dns_failing", SignIn),
    ("exit_node", "dns_forbidden", SignIn),
    ("exit_node", "deleted_before_dial", SignIn),
    ("vault", "failing", Oauth),
    ("vault", "hanging", Proxy),
    ("vault", "other_key", SignIn),
    ("vault", "short_key", Proxy),
    ("vault", "with_line_end", Proxy),
    ("tailnet", "control_down", SignIn),
    ("tailnet", "control_down", Oauth),
    ("tailnet", "control_slow", SignIn),
    ("tailnet", "rejects_keys", Oauth),
    ("tailnet", "api_failing", Oauth),
    ("tailnet", "api_throttled", Oauth),
    ("tailnet", "api_throttled_briefly", Oauth),
    ("tailnet", "api_throttled_until", Oauth),
    ("tailnet", "api_pause_too_long", Oauth),
    ("tailnet", "api_quota_spent", Oauth),
    ("tailnet", "api_busy", Oauth),
    ("tailnet", "keys_busy", Oauth),
    ("tailnet", "api_garbled", Oauth),
    ("tailnet", "keys_failing", Oauth),
    ("tailnet", "keys_throttled", Oauth),
    ("tailnet", "keys_garbled", Oauth),
    ("tailnet", "client_invalid", Oauth),
    ("tailnet", "client_forbidden", Oauth),
    ("tailnet", "client_revoked", Oauth),
    ("tailnet", "token_expired", Oauth),
    ("tailnet", "scope_missing", Oauth),
    ("tailnet", "tag_not_permitted", Oauth),
    ("tailnet", "needs_flow_logs", SignIn),
    ("tailnet", "has_flow_logs", SignIn),
    ("tailnet", "locked", SignIn),
    ("tailnet", "wants_approval", Oauth),
    ("tailnet", "wants_approval", SignIn),
    ("tailnet", "devices_expired", SignIn),
    ("tailnet", "devices_removed", SignIn),
    ("daemon", "crashes_at_start", SignIn),
    ("daemon", "too_old", SignIn),
    ("daemon", "missing", SignIn),
    ("disk", "no_folders", SignIn),
    ("disk", "full", SignIn),
    ("machine", "full", Proxy),
    ("network", "silent", Proxy),
    ("network", "silent", Oauth),
    ("browser", "missing", Direct),
    ("browser", "missing", SignIn),
    ("store", "refusing", Proxy),
    ("store", "unreachable", Direct),
    ("store", "loses_writes", Direct),
    ("store", "loses_replies", SignIn),
    ("store", "rejects_login", Proxy),
];
/// A fault, the route that is asked for, and its fallback. The owner has `managed` and `managed2`,
/// and only the other owner has `shared`.
const FALLBACKS: [(&str, &str, &str, Option<&str>); 16] = [
    ("vault", "failing", "managed", None),
    ("vault", "failing", "managed", Some("managed")),
    ("vault", "failing", "managed", Some("managed2")),
    ("vault", "failing", "managed", Some("shared")),
    ("vault", "other_key", "managed", Some("managed2")),
    ("vault", "working", "direct", Some("shared")),
    ("vault", "working", "direct", Some("managed")),
    ("vault", "working", "shared", Some("direct")),
    ("vault", "working", "Direct", Some("managed")),
    ("vault", "working", UNNAMED, Some("direct")),
    ("store", "refusing on route", UNNAMED, Some("direct")),
    ("store", "refusing on route", "direct", Some("managed")),
    ("store", "refusing on lease", "direct", Some("managed")),
    ("store", "loses_writes on lease after 1", "managed", Some("direct")),
    ("store", "rejects_login", UNNAMED, None),
    ("store", "unreachable on run", "direct", None),
];
/// The host name of a third exit node, and what a route calls its own. With `mac`, `mini` is in a
/// state that does not make the name less shared, or is gone.
const EXIT_NAMES: [(&str, &[&str]); 7] = [
    ("n1CNTRL", &["n1CNTRL", " office "]),
    ("100.64.0.2", &["100.64.0.2", "FD7A:115C:A1E0:0::2"]),
    ("mini-2", &["MINI", "Mini-2.", "OFFICE.tail0000.ts.net."]),
    ("nas", &["nas", "min", "n1cntrl"]),
    ("Mini", &["mini", "mini.tail9999.ts.net"]),
    ("mini-2", &["mini.tail0000"]),
    ("mini-2", &["mac online", "mac offline", "mac key_expired", "mac unapproved", "mac deleted"]),
];

impl World {
    pub(super) fn start_any(&mut self, dice: &mut Dice) {
        let route = Route::first(self.row(dice, &Kind::ALL)).twin();
        let run = self.plan_on(route, None);
        self.start(&run);
        self.prove(&run);
    }

    pub(super) fn start_despite_fault(&mut self, dice: &mut Dice) {
        let (part, fault, kind) = self.row(dice, &OBSTACLES);
        let run = self.plan(kind, WORK);
        if fault.starts_with("dns") {
            self.probe_by_name();
        }

        let [causing, healing] = run.fault(part, fault);
        self.step(causing);
        // With a fallback, the start shows all that it does without one, and whether it falls back.
        self.start_with(&run, falling_back(DIRECT));
        // Each daemon has another version.
        if fault == "too_old" {
            for _ in 0..4 {
                let next = self.again(&run);
                self.start(&next);
            }
        }
        // The key API's calendar was two hours ahead, and is then behind.
        if fault == "api_throttled_until" && !self.has_exceptions {
            self.step(json!({ "clock": { run.gateway: "+3h" } }));
            let next = self.again(&run);
            self.start(&next);
        }
        self.step(healing);
        if fault.starts_with("devices") {
            self.step(run.route.signing_in());
        }
    }

    pub(super) fn fall_back(&mut self, dice: &mut Dice) {
        let (part, fault, route, fallback) = self.row(dice, &FALLBACKS);
        let run = self.plan(Proxy, WORK);
        self.declare(run.route.sibling(Proxy));
        self.declare(Route::first(Oauth).twin());
        let [causing, healing] = run.fault(part, fault);
        self.step(causing);
        self.start_with(&run, json!({ "route": route, "unattended": true, "fallback": fallback }));
        self.steps([healing, run.proof(), run.stop()]);
    }

    /// The obstacle goes in the first attempt, in a pause, or in a later attempt.
    pub(super) fn heal_in_start(&mut self, dice: &mut Dice) {
        let (part, fault, kind, healed_after) = self.row(
            dice,
            &[
                ("exit_node", "offline", SignIn, self.start / 2),
                ("exit_node", "offline", SignIn, self.start * 3 / 2),
                ("tailnet", "control_down", SignIn, self.start + millis(500)),
                ("tailnet", "api_throttled", Oauth, millis(500)),
                ("vault", "failing", Proxy, millis(500)),
                ("vault", "failing", Proxy, millis(1500)),
                ("store", "loses_replies", Proxy, millis(1500)),
            ],
        );
        let run = self.plan(kind, WORK);
        let fallback = self.declare(run.route.sibling(Proxy));
        let [causing, healing] = run.fault(part, fault);
        let start = self.starting(&run, falling_back(fallback.name));
        self.steps([causing, json!({ "together": [[start], [wait(healed_after), healing]] })]);
        // A release that an earlier attempt still owes is made by now.
        self.steps([wait(millis(6000)), run.proof()]);
    }

    /// A run names no route while its owner has none, one, two and one again.
    pub(super) fn choose_route(&mut self, dice: &mut Dice) {
        let (owner, name) = dice.pick(&[("we", "backup"), ("web2", "managed2")]);
        let first = Route { owner, ..Route::first(Proxy) };
        let second = Route { name, ..first };
        self.declare(Route::first(Proxy).twin());
        let run = self.plan(Direct, None);
        let changes = [first.removing(), first.adding(), second.adding(), first.removing()];
        for change in changes {
            self.step(change);
            let next = Run { route: first, ..self.again(&run) };
            self.start_with(&next, json!({ "route": UNNAMED }));
        }
        self.step(json!({ "vault": "other_key" }));
        let last = Run { route: second, ..self.again(&run) };
        self.start_with(&last, json!({ "route": UNNAMED, "unattended": true, "fallback": DIRECT }));
        self.steps([json!({ "vault": "working" }), second.removing()]);
    }

    pub(super) fn name_exit_node(&mut self, dice: &mut Dice) {
        let (spare, names) = dice.pick(&EXIT_NAMES);
        self.spare_exit = Some(spare);
        let run = self.plan(SignIn, None);
        for &name in names {
            let (wanted, state) =
                name.strip_prefix("mac ").map_or((name, "online"), |state| ("mac", state));
            // That saves a sign-in for each name.
            let edit =
                json!({ "route": run.route.name, "field": "via.sign_in.exit_node", "to": wanted });
            self.steps([json!({ "edit_record": edit }), json!({ "exit_node": { "mini": state } })]);
            let next = self.again(&run);
            self.start(&next);
            self.step(next.stop());
        }
        self.end_case();
    }

    /// An agent's run, whose browser gets the exit's locale and is one more thing that can end it.
    pub(super) fn start_browser(&mut self, dice: &mut Dice) {
        let run = self.plan(Proxy, None);
        let (before, after) = self.row(
            dice,
            &[
                ("working", "crashes"),
                ("working", "exits"),
                ("ignores_sigterm", "ignores_sigterm"),
                ("too_old", "working"),
                ("missing", "working"),
            ],
        );
        if before == "working" {
            self.settings["chromium"] = json!(["/opt/chromium", "--lang=x y"]);
        }
        if after == "exits" {
            self.settings["broker_folder"] = "/run/brokers".into();
        }
        self.step(json!({ "browser": before }));
        self.start_with(&run, json!({ "agent": true, "unattended": true, "fallback": DIRECT }));
        self.steps([json!({ "browser": after }), wait(millis(1000)), run.stop()]);
        self.step(json!({ "browser": "working" }));
        let next = Run { profile: Some("unknown"), ..self.again(&run) };
        self.start_with(&next, json!({ "agent": true, "unattended": true, "fallback": DIRECT }));
    }
}

/// The terms of an unattended run with this fallback.
pub(super) fn falling_back(route: &str) -> Value {
    json!({ "unattended": true, "fallback": route })
}
