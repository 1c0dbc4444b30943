//! Calls, questions, answers and references at their shares of the broker's memory (CAP-7).

use data_encoding::BASE64;
use serde_json::json;

use super::{MAIL, WIKI, World, intent_to_put};
use crate::explore::dice::Dice;

/// With a browser and a reader, one call cannot hold so much text 32 times. It can with either alone.
const HEAVY_TEXT: usize = 181 << 10;

impl World {
    /// Arguments and questions that take far more memory than their size.
    pub(super) fn weigh_much(&mut self, dice: &mut Dice) {
        self.start_on(None, json!({ "sites": WIKI, "reader": true }));
        let text = " ".repeat(HEAVY_TEXT);
        let reference = json!({ "ref": "latest" });
        // JSON writes each of these as six bytes, so two such questions do not fit together.
        let question = intent_to_put(WIKI, json!({ "base64": BASE64.encode(&[1; 23 << 10]) }));
        match dice.below(5) {
            0 => self.call("intent", json!({ "url": WIKI, "headers": { "X-Note": text } })),
            1 => self.call_all([
                json!({ "produce": { "text": text } }),
                json!({ "search": { "query": reference } }),
            ]),
            2 => self.call("click", json!({ "selector": text })),
            3 => self.call_all([question.clone(), question]),
            _ => {
                self.tell_approver("slow_yes yes");
                self.draft
                    .step(json!({ "together": [{ "agent": question }, { "agent": question }] }));
            }
        }
        self.call("intent", WIKI);
    }

    /// Answers at the limit of a sixteenth of the memory, or a crowd at the broker's socket.
    pub(super) fn use_much_memory(&mut self, dice: &mut Dice) {
        if dice.one_in(12) {
            return self.fill_references(dice);
        }
        self.prepare(dice, false, false);
        if !dice.one_in(4) {
            let call = json!({ "agent": "brief", "strangers": dice.pick(&[7, 8, 20, 60]) });
            return self.draft.step(call);
        }
        let page =
            dice.pick(&[json!({ "size": "1025KiB" }), json!({ "size": "513KiB", "repeat": 2 })]);
        let url = self.page(self.home, page);
        self.call("fetch", url);
        self.call("fetch", self.home);
    }

    /// References fill their quarter of the memory, and one of the two oldest is used meanwhile.
    fn fill_references(&mut self, dice: &mut Dice) {
        self.run = self.draft.name("r");
        self.is_run_stale = true;
        let agent = json!({ "sites": MAIL, "reader": true, "browser": false });
        self.draft.step(json!({ "start": { "run": self.run, "agent": agent } }));
        let large = json!({ "fetch": self.page(MAIL, json!({ "size": "900KiB" })) });
        let used = json!({ "open": dice.pick(&["r1", "r2"]) });
        let calls = json!([
            { "fetch": MAIL }, { "produce": "tea" }, large, large, large, used, large, large,
            { "open": "r1" }, { "open": "r2" },
        ]);
        self.draft.step(json!({ "agent": calls }));
    }
}
