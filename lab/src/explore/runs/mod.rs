//! Worlds in which several gateways share a store and a tailnet.

use serde_json::json;

use super::dice::{Dice, Plan};
use super::draft::Draft;

pub(super) fn generate(plan: &mut Plan) -> Draft {
    let mut draft = Draft::default();
    draft.set("tailnet", json!({ "exit_nodes": ["mini"] }));
    draft.add("routes", "home", json!({ "sign_in": { "exit_node": "mini" } }));
    plan.play(&mut draft, &[(1, start)]);
    draft
}

fn start(draft: &mut Draft, dice: &mut Dice) {
    let run = draft.name("r");
    draft.step(json!({ "start": { "run": run, "route": dice.pick(&["home", "direct"]) } }));
    draft.step(json!({ "get": "https://a.example/" }));
}
