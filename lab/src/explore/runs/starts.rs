//! Starts: on any route, against another run, against each fault, and interrupted.

use serde_json::{Value, json};

use super::catalogue::{EXIT_NODES, Kind};
use super::{Run, World, millis, wait};
use crate::explore::dice::Dice;
use crate::scenario::UNNAMED;

const SEALED: &[Kind] = &Kind::SEALED;
const TAILNET: &[Kind] = &Kind::TAILNET;
const OAUTH: &[Kind] = &[Kind::Oauth];
const ANY: &[Kind] = &Kind::ALL;

/// A part of the world, its fault, and the kinds of route whose start that hinders.
const OBSTACLES: [(&str, &str, &[Kind]); 48] = [
    ("exit_node", "offline", TAILNET),
    ("exit_node", "asleep", TAILNET),
    ("exit_node", "deleted", TAILNET),
    ("exit_node", "key_expired", TAILNET),
    ("exit_node", "unapproved", TAILNET),
    ("exit_node", "dns_failing", TAILNET),
    ("exit_node", "dns_forbidden", TAILNET),
    ("exit_node", "deleted_before_dial", TAILNET),
    ("vault", "failing", SEALED),
    ("vault", "hanging", SEALED),
    ("vault", "other_key", SEALED),
    ("tailnet", "control_down", TAILNET),
    ("tailnet", "control_slow", TAILNET),
    ("tailnet", "rejects_keys", OAUTH),
    ("tailnet", "api_failing", OAUTH),
    ("tailnet", "api_throttled", OAUTH),
    ("tailnet", "api_quota_spent", OAUTH),
    ("tailnet", "needs_flow_logs", TAILNET),
    ("tailnet", "locked", TAILNET),
    ("tailnet", "client_revoked", OAUTH),
    ("tailnet", "scope_missing", OAUTH),
    ("tailnet", "tag_not_permitted", OAUTH),
    ("tailnet", "devices_expired", &[Kind::SignIn]),
    ("tailnet", "devices_removed", &[Kind::SignIn]),
    ("daemon", "crashes_at_start", TAILNET),
    ("daemon", "too_old", TAILNET),
    ("daemon", "missing", TAILNET),
    ("tailnet", "api_throttled_until", OAUTH),
    ("tailnet", "api_pause_too_long", OAUTH),
    ("tailnet", "api_garbled", OAUTH),
    ("tailnet", "keys_failing", OAUTH),
    ("tailnet", "client_invalid", OAUTH),
    ("tailnet", "token_expired", OAUTH),
    ("tailnet", "wants_approval", OAUTH),
    ("tailnet", "wants_approval", &[Kind::SignIn]),
    ("tailnet", "has_flow_logs", TAILNET),
    ("vault", "short_key", SEALED),
    ("vault", "with_line_end", SEALED),
    ("disk", "no_folders", TAILNET),
    ("disk", "full", &[Kind::SignIn]),
    ("machine", "full", SEALED),
    ("network", "silent", SEALED),
    ("browser", "missing", ANY),
    ("store", "refusing", ANY),
    ("store", "unreachable", ANY),
    ("store", "loses_writes", ANY),
    ("store", "loses_replies", ANY),
    ("store", "loses_one_reply", ANY),
];

impl World {
    pub(super) fn start_any(&mut self, dice: &mut Dice) {
        let mut run = self.plan_run(ANY, dice);
        let mut terms = self.schedule(&run, dice);
        match dice.below(12) {
            0 | 1 => terms["route"] = UNNAMED.into(),
            // The other owner may have one of this name.
            2 => run.route = run.route.twin(dice),
            3 => terms["route"] = dice.pick(&["nowhere", "Home", "Direct"]).into(),
            // A caller may use an id again, and so may another owner.
            4 => run.name = self.runs.last().map_or(run.name, |last| last.name.clone()),
            5 => terms["fallback"] = dice.pick(&["nowhere", "direct"]).into(),
            _ => {}
        }
        let step = self.starting(&run, terms);
        self.step(step);
        if dice.one_in(2) {
            self.prove(&run);
        }
    }

    /// Whether a run is unattended, and what it falls back to.
    pub(super) fn schedule(&mut self, run: &Run, dice: &mut Dice) -> Value {
        match dice.below(4) {
            0 => json!({ "unattended": true }),
            1 => json!({ "unattended": true, "fallback": self.sibling(run.route, ANY, dice).name }),
            _ => json!({}),
        }
    }

    /// A second run wants what the first has, or nearly that. Then one of them makes way.
    pub(super) fn contend(&mut self, dice: &mut Dice) {
        let mut first = self.plan_run(ANY, dice);
        first.profile = dice.pick(&[Some("work"), Some("work"), None]);
        self.make_way(&first);
        self.start(&first);
        let mut second = self.elsewhere(&first, dice);
        match dice.below(7) {
            0 | 1 => second.route = self.sibling(first.route, ANY, dice),
            2 => second.route = self.declare(first.route.twin(dice), dice),
            3 => second.profile = Some("work2"),
            4 => self.replace_route(first.route, dice),
            _ => {}
        }
        if dice.one_in(3) {
            self.wait(dice.pick(&[self.lease + millis(1000), self.lease / 2, self.lease * 2]));
        }
        let terms = self.schedule(&second, dice);
        let step = self.starting(&second, terms);
        self.step(step);
        self.prove(&second);
        self.prove(&first);
        // Of two that share a profile, the one that stays must still keep a third out.
        let leaving = dice.pick(&[&first, &second]).clone();
        self.step(leaving.stop());
        let mut third = self.again(&leaving);
        if dice.one_in(2) {
            third.route = self.sibling(first.route, ANY, dice);
        }
        self.start(&third);
    }

    pub(super) fn start_despite_fault(&mut self, dice: &mut Dice) {
        let (part, fault, kinds) = dice.pick(&OBSTACLES);
        let run = self.plan_run(kinds, dice);
        self.make_way(&run);
        let (causing, healing) = fault_and_cure(part, fault, run.route.exit_node);
        self.step(causing);
        let second = dice.maybe(
            6,
            &[("daemon", "ignores_sigterm"), ("tailnet", "control_slow"), ("exit_node", "offline")],
        );
        let second =
            second.map(|(part, fault)| fault_and_cure(part, fault, dice.pick(&EXIT_NODES)));
        self.draft.steps.extend(second.clone().map(|(causing, _)| causing));
        // With a fallback, the start shows all that it does without one, and whether it falls back.
        let fallback = self.sibling(
            run.route,
            &[Kind::Direct, Kind::Direct, Kind::Proxy, run.route.kind],
            dice,
        );
        let terms = json!({ "unattended": true, "fallback": fallback.name });
        let terms = if dice.one_in(8) { json!({}) } else { terms };
        let start = self.starting(&run, terms);
        if dice.one_in(6) {
            // In the first attempt, in the pause, or in the second.
            let healed_after = dice.pick(&[
                millis(500),
                self.start / 2,
                self.start + millis(500),
                self.start * 3 / 2,
            ]);
            self.step(json!({ "together": [[start], [wait(healed_after), healing]] }));
        } else {
            self.draft.steps.extend([start, healing]);
        }
        self.draft.steps.extend(second.map(|(_, healing)| healing));
        if fault.starts_with("devices") {
            self.step(json!({ "sign_in": run.route.id() }));
        }
        match dice.below(3) {
            0 => self.prove(&run),
            1 => {
                let next = self.elsewhere(&run, dice);
                self.start(&next);
            }
            _ => {
                let next = self.again(&run);
                self.start(&next);
            }
        }
    }

    /// A stop, a signal or a new request comes at some moment of a start.
    pub(super) fn interrupt_start(&mut self, dice: &mut Dice) {
        let run = self.plan_run(ANY, dice);
        self.make_way(&run);
        let slowness = [
            ("exit_node", "offline"),
            ("vault", "hanging"),
            ("store", "unreachable"),
            ("tailnet", "api_throttled"),
            ("tailnet", "control_down"),
        ];
        let fault = dice
            .maybe(2, &slowness)
            .map(|(part, fault)| fault_and_cure(part, fault, run.route.exit_node));
        self.draft.steps.extend(fault.clone().map(|(causing, _)| causing));
        let terms = self.schedule(&run, dice);
        let start = self.starting(&run, terms);
        let delays =
            [millis(1), millis(4), millis(15), millis(40), millis(700), self.start + millis(600)];
        let mut lane = vec![wait(dice.pick(&delays))];
        match dice.below(6) {
            0 | 1 => lane.push(run.stop()),
            2 => lane.extend([run.gateway_is("terminated"), wait(millis(30_000)), run.gateway_is("restarted")]),
            3 => lane.push(json!({ "control": format!("GET /runs/{}?wait&owner={}", run.name, run.route.owner) })),
            _ => {
                let next = Run { gateway: run.gateway, ..self.plan_run(ANY, dice) };
                lane.push(self.starting(&next, json!({})));
            }
        }
        let mut lanes = vec![vec![start], lane];
        if lanes[1][1].get("control").is_some() {
            lanes.push(vec![wait(self.start * 3), run.stop()]);
        }
        self.step(json!({ "together": lanes }));
        self.draft.steps.extend(fault.map(|(_, healing)| healing));
        if let Some(latest) = self.current.clone() {
            self.prove(&latest);
        }
    }

    /// An agent's run, whose browser gets the exit's locale and is one more thing that can end it.
    pub(super) fn start_browser(&mut self, dice: &mut Dice) {
        let run = Run { profile: None, ..self.plan_run(&[Kind::Proxy, Kind::Oauth], dice) };
        let (before, after) = dice.pick(&[
            ("working", "crashes"),
            ("working", "exits"),
            ("ignores_sigterm", "ignores_sigterm"),
            ("too_old", "working"),
        ]);
        self.step(json!({ "browser": before }));
        let start =
            self.starting(&run, json!({ "agent": true, "unattended": true, "fallback": "direct" }));
        self.draft.steps.extend([
            start,
            json!({ "browser": after }),
            wait(millis(1000)),
            run.stop(),
        ]);
        self.step(json!({ "browser": "working" }));
        self.current = None;
    }
}

/// The step that gives a part of the world a fault, and the one that heals it.
pub(super) fn fault_and_cure(part: &str, fault: &str, exit_node: &str) -> (Value, Value) {
    match part {
        "exit_node" => {
            (json!({ part: { exit_node: fault } }), json!({ part: { exit_node: "online" } }))
        }
        "machine" => (json!({ part: { "log": fault } }), json!({ part: { "log": "working" } })),
        "network" => (json!({ part: { "is": fault } }), json!({ part: "healthy" })),
        "store" => (json!({ part: fault }), json!({ part: "healthy" })),
        _ => (json!({ part: fault }), json!({ part: "working" })),
    }
}
