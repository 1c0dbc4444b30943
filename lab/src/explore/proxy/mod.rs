//! Worlds with one gateway and no runs.

use serde_json::json;

use super::dice::{Dice, Plan};
use super::draft::Draft;

pub(super) fn generate(plan: &mut Plan) -> Draft {
    let mut draft = Draft::default();
    let answer = plan.world().pick(&[json!("public"), json!(["public", "lan"])]);
    draft.add("dns", "a.example", answer);
    plan.play(&mut draft, &[(1, request)]);
    draft
}

fn request(draft: &mut Draft, dice: &mut Dice) {
    let host = dice.maybe(2, &["b.example", "$(lan)"]).unwrap_or("a.example");
    let scheme = if dice.one_in(3) { "https" } else { "http" };
    let path = draft.page(host, json!({ "body": "tea" }));
    draft.step(json!({ "get": format!("{scheme}://{host}{path}") }));
}
