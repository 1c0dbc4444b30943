//! What a run has learnt and what a person has approved, looked at after each step (ZON-2, ZON-4).

use serde_json::json;

use super::{FORUM, NEW, WIKI, World, intent_to_put};
use crate::explore::dice::Dice;

/// Origins that a run was not given, and some that are nearly those that it was.
const STRANGE: [&str; 8] = [
    NEW,
    "https://new.example:8443",
    "http://new.example",
    "https://www.new.example",
    "https://search.example:8443",
    "http://search.example",
    "https://wiki.example",
    "http://wiki.example:8080",
];

impl World {
    /// A fresh run learns one thing after another, and each time tries where it may still go.
    pub(super) fn gather_sources(&mut self, dice: &mut Dice) {
        self.start_on(Some("work"), json!({ "sites": [WIKI, FORUM], "browser": false }));
        let ways = [dice.below(12), dice.below(12), dice.below(3)];
        for way in ways {
            self.learn(way);
            self.call_all([json!({ "intent": WIKI }), json!({ "intent": FORUM })]);
        }
        self.call_bare("brief");
    }

    fn learn(&mut self, way: usize) {
        let call = match way {
            0 => json!({ "file": "notes" }),
            1 => json!({ "fetch": WIKI }),
            2 => json!({ "fetch": FORUM }),
            3 => json!({ "search": "tea & {query}#1" }),
            4 => {
                let back = self.page(FORUM, json!({ "redirect": WIKI }));
                json!({ "fetch": self.page(WIKI, json!({ "redirect": back })) })
            }
            5 => json!({ "preview": WIKI }),
            6 => json!({ "download": FORUM }),
            7 => json!({ "fetch": self.page(FORUM, json!({ "status": 404, "body": "gone" })) }),
            8 => json!({ "fetch": { "url": FORUM, "method": "HEAD" } }),
            9 => json!({ "render": { "markdown": { "file": "notes" } } }),
            10 => {
                json!({ "fetch": { "url": WIKI, "method": "POST", "body": { "file": "notes" } } })
            }
            _ => json!({ "render": format!("[one]({WIKI}) [two]({FORUM})") }),
        };
        self.call_all([call]);
    }

    /// A yes is for one origin, and for the rest of that run. A no or silence is for none.
    pub(super) fn approve_origins(&mut self, dice: &mut Dice) {
        let terms = json!({ "sites": WIKI, "browser": false });
        self.start_on(None, terms.clone());
        self.tell_approver(dice.pick(&["yes yes no", "no yes no", "silent yes no", "yes no"]));
        let first = dice.pick(&STRANGE);
        self.call("intent", json!({ "url": first, "method": dice.maybe(2, &["POST"]) }));
        self.call("intent", FORUM);
        let all = STRANGE.into_iter().chain([FORUM, WIKI, "https://search.example"]);
        self.call_all(all.map(|origin| json!({ "intent": origin })));
        if dice.one_in(3) {
            self.start_on(None, terms);
            self.call("intent", first);
        }
    }

    /// The reader opens and produces in turn, and each product is tried at once and again later.
    pub(super) fn produce_often(&mut self, dice: &mut Dice) {
        let tool = dice.pick(&["fetch", "preview", "download", "read"]);
        let terms = json!({ "sites": [WIKI, FORUM], "reader": true, "browser": tool == "read" });
        self.start_on(Some("work"), terms);
        self.call_all([json!({ "fetch": WIKI }), json!({ "file": "notes" })]);
        if tool == "read" {
            self.call_all([json!({ "navigate": FORUM }), json!("read")]);
        } else {
            self.call(tool, FORUM);
        }
        let orders = [
            ["r1", "", "r3"],
            ["r3", "r1", ""],
            ["", "r2", "r1"],
            ["r1", "r2", ""],
            ["r2", "r3", "r2"],
        ];
        for name in dice.pick(&orders) {
            if !name.is_empty() {
                self.call("open", name);
            }
            self.call("produce", format!("[one]({WIKI}) [two]({FORUM})"));
            self.call_all([intent_to_put(WIKI, json!({ "ref": "latest" }))]);
        }
        let first = json!({ "ref": "r4" });
        match dice.below(3) {
            0 => self.call("search", json!({ "query": first })),
            1 => self.call_and_open("render", json!({ "markdown": first })),
            _ => self.call_and_open("render", json!({ "markdown": { "ref": "latest" } })),
        }
        self.call_all([intent_to_put(FORUM, first), json!({ "intent": FORUM }), json!("brief")]);
    }
}
