//! Calls, questions, answers and references at their shares of the broker's memory (CAP-7).

use data_encoding::BASE64;
use serde_json::json;

use super::{WIKI, World, intent_to_put};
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
        match dice.below(7) {
            5 => {
                let post =
                    |body: &str| json!({ "fetch": { "url": "/", "method": "POST", "body": body } });
                let url = self.page(
                    WIKI,
                    json!({ "script": [post(&format!("{:33000}.", "")), post("tea")] }),
                );
                self.call("navigate", url);
            }
            6 => {
                let images = String::from_iter(
                    (1..=52).map(|port| format!("<img src=http://ads.example:{}/>", port.max(2))),
                );
                let url = self.page(
                    WIKI,
                    json!({ "html": format!("{images}<img src=http://more.example/>") }),
                );
                self.call_all([
                    json!({ "navigate": url }),
                    json!("read"),
                    json!({ "open": "latest" }),
                ]);
            }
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

    /// Copies of a file fill the references' quarter of the memory, and an old one is used meanwhile.
    pub(super) fn fill_references(&mut self, dice: &mut Dice) {
        let files = json!({ "large": " ".repeat(127 << 10) + "." });
        self.start_on(
            None,
            json!({ "sites": WIKI, "files": files, "reader": true, "browser": false }),
        );
        let copies = |count| vec![json!({ "file": "large" }); count];
        self.call_all(["one", "two", "three", "four"].map(|text| json!({ "produce": text })));
        self.call_all(["r1", "r2", "r1"].map(|name| json!({ "open": name })));
        self.call_all(copies(15));
        self.call_all([
            dice.pick(&[json!({ "open": "r1" }), intent_to_put(WIKI, json!({ "ref": "r1" }))])
        ]);
        self.call_all(copies(20));
        self.call_all(["r1", "r2", "r3", "r4"].map(|name| json!({ "open": name })));
        // This finds out whether one is there, and sends nothing.
        let probe =
            |name| json!({ "send": { "url": WIKI, "body": { "ref": name }, "intent": "i0" } });
        self.call_all(["r5", "r6"].map(probe));
    }
}
