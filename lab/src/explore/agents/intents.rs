//! Intents, and what comes between a decision and its request (DAT-2, ZON-3).

use serde_json::json;

use super::requests::{METHODS, with};
use super::{MAIL, SHOP, World};
use crate::explore::dice::Dice;

impl World {
    /// An intent or two, something that may spoil them, and tries at sending them (DAT-2).
    pub(super) fn use_intent(&mut self, dice: &mut Dice) {
        self.require("cookies", dice);
        self.prepare(dice, false, false);
        let origin = self.origin(dice);
        let url = self.page(origin, json!({ "echo": true }));
        let request = self.request(url.clone(), dice);
        self.call("intent", request.clone());
        let mut sent = with(request.clone(), "intent", "latest");
        match dice.below(16) {
            0 => sent["url"] = format!("{url}?b").into(),
            1 => sent["url"] = url.replace(origin, Self::any_origin(dice)).into(),
            2 => sent["body"] = self.value(dice),
            3 => sent["method"] = dice.pick(&METHODS).into(),
            4 => sent["headers"]["X-Note"] = "gin".into(),
            5 | 6 => sent["signed_in"] = (request["signed_in"] != true).into(),
            7 | 8 => self.draft.step(json!({ "wait": dice.pick(&["59s", "61s"]) })),
            9 => self.reload(dice),
            10 => self.call("file", "notes"),
            11 => self.call("fetch", dice.pick(&[MAIL, SHOP])),
            12 => {
                self.call("intent", dice.pick(&[request.clone(), json!(origin)]));
                self.call("send", with(request.clone(), "intent", "previous"));
            }
            13 => return self.draft.step(json!({ "together": [{ "agent": { "send": sent } }, { "agent": { "send": sent } }] })),
            _ => {}
        }
        self.call_and_open("send", sent);
        if dice.one_in(2) {
            self.call("send", with(request, "intent", "latest"));
        }
    }

    /// Calls at the same time, or a reload while a person thinks.
    pub(super) fn call_at_once(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, false);
        let mut lanes = Vec::new();
        for wait in ["1ms", dice.pick(&["1ms", "1s"])] {
            let origin = self.origin(dice);
            let url = self.page(
                origin,
                json!({ "html": "<a href=/>tea</a>", "delay": dice.maybe(2, &["3s"]) }),
            );
            let call = match dice.below(4) {
                0 => json!({ "navigate": url }),
                1 => json!({ "intent": self.request(url, dice) }),
                _ => json!({ "fetch": self.request(url, dice) }),
            };
            lanes.push(json!([{ "wait": wait }, { "agent": call }]));
        }
        if dice.one_in(2) {
            self.tell_approver("slow_yes");
            lanes[1] = json!([{ "wait": "2s" }, { "reload": self.settings(dice) }]);
        }
        let first = lanes[0][1]["agent"]["intent"].clone();
        self.draft.step(json!({ "together": lanes }));
        if !first.is_null() {
            self.call("send", with(first, "intent", "latest"));
        }
    }

    /// A fresh run makes an intent that needs nobody's yes, and then may learn something.
    pub(super) fn outgrow_intent(&mut self, dice: &mut Dice) {
        self.start(dice, false, false);
        self.prepare(dice, false, false);
        self.call("intent", self.home);
        match dice.below(4) {
            0 => self.call("fetch", self.home),
            1 => self.call("file", "notes"),
            _ => self.call("fetch", if self.home == SHOP { MAIL } else { SHOP }),
        }
        self.call("send", json!({ "url": self.home, "intent": "latest" }));
    }

    /// The operator lists the questions, and answers one that is not there, while others wait.
    pub(super) fn keep_questions_waiting(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, false);
        self.tell_approver(dice.pick(&["silent", "slow_yes", "slow_no slow_yes"]));
        let list = json!({ "control": "GET /approvals" });
        let stray = json!({ "control": "POST /approvals/a-0000000000000001", "body": r#"{"approve":true}"# });
        let mut lanes = vec![json!([{ "wait": "1s" }, stray, list])];
        for number in 0..dice.pick(&[1, 2, 3]) {
            let request =
                json!({ "url": self.home, "method": "POST", "body": format!("order {number}") });
            lanes.push(json!({ "agent": { "intent": request } }));
        }
        self.draft.step(json!({ "together": lanes }));
        self.draft.step(list);
    }
}
