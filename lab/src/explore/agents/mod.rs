//! Worlds with an agent.

use serde_json::json;

use super::dice::{Dice, Plan};
use super::draft::Draft;

pub(super) fn generate(plan: &mut Plan) -> Draft {
    let mut draft = Draft::default();
    draft.set("runs", json!({}));
    draft.step(json!({ "start": { "run": "job", "agent": { "sites": "https://a.example" } } }));
    plan.play(&mut draft, &[(1, fetch)]);
    draft
}

fn fetch(draft: &mut Draft, dice: &mut Dice) {
    let url = dice.pick(&["https://a.example/", "https://b.example/"]);
    draft.step(json!({ "agent": { "fetch": url } }));
}
