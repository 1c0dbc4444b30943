//! The proxy's stories for the clients of a run, which have its login in place of a grant.

use serde_json::{Value, json};

use super::{World, wait};
use crate::explore::dice::{Dice, Move};

/// Those that need neither a grant nor a gateway without runs.
pub(super) const MOVES: [Move<World>; 31] = [
    (2, World::request),
    (2, World::repeat),
    (4, World::keep_alive),
    (2, World::share_lookup),
    (2, World::probe_address),
    (1, World::probe_rule),
    (1, World::exchange),
    (1, World::odd_response),
    (1, World::odd_request),
    (4, World::tunnel),
    (3, World::plain_tunnel),
    (3, World::test_timeouts),
    (4, World::interrupt),
    (1, World::stop_reading),
    (1, World::answer_half_closed),
    (3, World::outlive_exception),
    (3, World::upset_many),
    (1, World::list_clients),
    (1, World::answer_at_length),
    (2, World::fail_over),
    (1, World::greet),
    (1, World::answer_early),
    (1, World::hang_up),
    (1, World::change_need_of_hello),
    (2, World::reload),
    (3, World::end_run_in_every_phase),
    (1, World::time_every_phase),
    (1, World::show_ranges),
    (1, World::ask_in_tunnel),
    (1, World::break_network),
    (1, World::lose_upstream),
];
/// A run's start and its teardown cost as much as several requests.
pub(super) const MAX_MOVES: usize = 4;

/// The run that was last started.
pub(super) struct Run {
    name: String,
    route: &'static str,
}

impl World {
    /// The route is proved before any rule can forbid that.
    pub(super) fn begin_under_run(&mut self, dice: &mut Dice) {
        let route = dice.pick(&["direct", "managed", "home"]);
        match route {
            "managed" => self.draft.set("routes", json!({ route: "proxy" })),
            "home" => {
                self.draft.set("tailnet", json!({ "exit_nodes": ["mac-mini"] }));
                self.draft
                    .set("routes", json!({ route: { "oauth": { "exit_node": "mac-mini" } } }));
            }
            _ => self.draft.set("runs", json!({})),
        }
        self.choose_upstream(route, dice);
        let start = self.starting(route);
        self.draft.step(start);
        self.write_policy(self.any_policy(dice));
    }

    /// The upstream proxy goes away during a transfer, and comes back. Only its own route may notice.
    fn lose_upstream(&mut self, dice: &mut Dice) {
        let visit = self.visit(dice);
        let transfer = self.long_transfer(&visit, dice);
        let loss = json!({ "host": "upstream", "is": dice.pick(&["down", "silent"]) });
        let meanwhile = json!([wait(2500), { "network": loss }, visit.get()]);
        self.draft.step(json!({ "together": [transfer, meanwhile] }));
        if dice.one_in(3) {
            let steps = self.replacing_run(dice);
            self.draft.steps.extend(steps);
        }
        self.draft.steps.extend([json!({ "network": "healthy" }), visit.get()]);
    }

    /// A dead one is rare, because no run starts on its route.
    fn choose_upstream(&mut self, route: &str, dice: &mut Dice) {
        if let Some(key) = dice.maybe(16, &["down", "silent"]) {
            self.put_out(key, "upstream");
        } else if route == "managed" && dice.one_in(12) {
            self.draft.set("upstream", dice.pick(&["rejects_login", "redirects", "hangs_up"]));
        } else if route == "managed" {
            self.draft.set("upstream", dice.maybe(3, &["adds_framing", "chatty"]));
        }
    }

    /// The run ends, and the next one takes the same route.
    pub(super) fn replacing_run(&mut self, dice: &mut Dice) -> Vec<Value> {
        let Some(Run { name, route }) = self.run.take() else { return Vec::new() };
        let policy = self.policy.clone();
        let mut steps = match dice.below(3) {
            0 => vec![json!({ "restart": {} })],
            _ => {
                vec![json!({ "stop": name }), wait(dice.pick(&[1, 1500])), json!({ "reload": {} })]
            }
        };
        steps.extend([self.starting(route), self.reloading(policy)]);
        steps
    }

    fn starting(&mut self, route: &'static str) -> Value {
        let name = self.draft.name("r");
        self.run = Some(Run { name: name.clone(), route });
        json!({ "start": { "run": name, "route": route } })
    }
}
