//! Calls whose work is dropped half way.

use serde_json::Value;

use super::World;
use crate::explore::dice::Dice;

/// Moves whose calls leave something behind in the broker or the tab.
const MOVES: [fn(&mut World, &mut Dice); 8] = [
    World::send_request,
    World::use_intent,
    World::use_cookies,
    World::visit_page,
    World::give_input,
    World::leave_page,
    World::follow_magic_link,
    World::sign_in,
];

impl World {
    /// Plays another move, and has one of its calls cancelled at each wait.
    pub(super) fn cancel_call(&mut self, dice: &mut Dice) {
        let first = self.draft.steps.len();
        dice.pick(&MOVES)(self, dice);
        let steps = self.draft.steps[first..].iter_mut();
        let mut calls =
            Vec::from_iter(steps.filter_map(|step| Some((first_tool(&step["agent"])?, step))));
        if !calls.is_empty() {
            let (tool, step) = calls.swap_remove(dice.below(calls.len()));
            step["cancel"] = tool.into();
        }
    }
}

fn first_tool(calls: &Value) -> Option<String> {
    match calls {
        Value::String(tool) => Some(tool.clone()),
        Value::Object(call) => call.keys().next().cloned(),
        Value::Array(calls) => first_tool(calls.first()?),
        _ => None,
    }
}
