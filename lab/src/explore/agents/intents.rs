//! Intents, and what comes between a decision and its request (DAT-2, ZON-3).

use serde_json::{Value, json};

use super::profiles::{SHORT_PASSWORD, TOKENS};
use super::requests::{METHODS, with};
use super::{API, MAIL, SHOP, WIKI, World, intent_to_put};
use crate::explore::dice::Dice;

/// How much of a body a question shows, with the least memory that a broker can have.
const SHOWN: usize = 32 << 10;

impl World {
    /// Each request differs from its intent in one small way, or only in how the call writes it.
    pub(super) fn alter_request(&mut self, dice: &mut Dice) {
        self.require("credentials", dice);
        self.prepare_to_agree(false);
        for _ in 0..5 {
            let (key, intended, sent) = alteration(dice);
            let url = if key == "credential" { format!("{API}/v1/items") } else { WIKI.to_owned() };
            let mut request = json!({ "url": url });
            request[key] = intended;
            self.call("intent", request.clone());
            request[key] = sent;
            self.call("send", with(request, "intent", "latest"));
        }
    }

    /// A body ends at, or beyond, what a person is shown. All of it is judged and bound.
    pub(super) fn ask_about_large_body(&mut self, dice: &mut Dice) {
        self.prepare_to_agree(false);
        let (before, tail, other) = dice.pick(&[
            (SHOWN - 3, "tea", "tee"),
            (SHOWN - 2, "tea", "tee"),
            (SHOWN - 1, "é", "è"),
            (SHOWN + 9, "to=bob", "to=eve"),
            (SHOWN + 9, "pin47291", "tea"),
            (SHOWN + 9, "tea", "tea"),
        ]);
        let request = |tail| intent_to_put(WIKI, format!("{}{tail}", " ".repeat(before)));
        self.call_all([request(tail)]);
        self.call("send", with(request(other)["intent"].take(), "intent", "latest"));
    }

    /// A secret begins at, lies across or ends at the end of what a person is shown.
    pub(super) fn ask_about_parted_secret(&mut self, dice: &mut Dice) {
        let secret = dice.pick(&[TOKENS[0], SHORT_PASSWORD]);
        let shown_of_secret = dice.pick(&[0, 1, secret.len() - 1, secret.len()]);
        let body = format!("{}{secret} (end)", " ".repeat(SHOWN - shown_of_secret));
        self.start_with_secret(secret);
        self.tell_approver("yes");
        self.call_all([intent_to_put(API, body)]);
    }

    /// Several intents are open at once, and each has its own minute from a person's yes.
    pub(super) fn keep_intents(&mut self, dice: &mut Dice) {
        self.prepare_to_agree(false);
        let request = |name: &str| json!({ "url": format!("{WIKI}/?{name}"), "method": "POST" });
        let (answer, before, between) = dice.pick(&[
            ("slow_yes yes", "30s", "1s"),
            ("yes", "40s", "25s"),
            ("yes", "1s", "58s"),
            ("yes slow_yes yes", "1s", "25s"),
        ]);
        self.tell_approver(answer);
        self.call("intent", request("a"));
        self.draft.step(json!({ "wait": before }));
        self.call("intent", request("b"));
        self.draft.step(json!({ "wait": between }));
        self.call("send", with(request("a"), "intent", "previous"));
        self.call("intent", request("c"));
        self.call("file", "notes");
        self.call("send", with(request("b"), "intent", "previous"));
        self.call("send", with(request("c"), "intent", "latest"));
    }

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
        let (part, request) = dice.pick(&[
            ("cookies", json!({ "url": MAIL })),
            ("cookies", json!({ "url": MAIL, "signed_in": true })),
            ("cookies", json!({ "url": MAIL, "method": "HEAD" })),
            ("credentials", json!({ "url": format!("{API}/v1/items"), "credential": "api" })),
        ]);
        self.require(part, dice);
        self.start_on(Some("work"), json!({ "sites": [MAIL, API, WIKI], "browser": false }));
        self.call_all([json!({ "intent": request }), json!({ "intent": request })]);
        match dice.below(3) {
            0 => self.call("fetch", request.clone()),
            1 => self.call("file", "notes"),
            _ => self.call_all([json!({ "file": "notes" }), json!({ "fetch": request })]),
        }
        self.call("send", with(request.clone(), "intent", "previous"));
        self.call("fetch", WIKI);
        self.call("send", with(request, "intent", "latest"));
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

/// One argument of a request, as its intent has it and as it is sent.
fn alteration(dice: &mut Dice) -> (&'static str, Value, Value) {
    let url = |one: &str, other: &str| {
        ("url", json!(format!("{WIKI}{one}")), json!(format!("{WIKI}{other}")))
    };
    let long = "o-".repeat(1100);
    let note = |text: &str| json!({ "X-Note": text });
    dice.pick(&[
        url("/a", "/A"),
        url("/a", "/a/"),
        url("/?a=1", "/?a=2"),
        url("/?a=1&b=2", "/?b=2&a=1"),
        url("/", ":8080/"),
        url("/#a", ":80/#b"),
        url(&format!("/?{long}a"), &format!("/?{long}b")),
        ("url", json!(WIKI), json!("https://wiki.example")),
        ("method", json!("POST"), json!("PUT")),
        ("method", json!("post"), json!("POST")),
        ("method", json!("GET"), json!("HEAD")),
        ("method", json!("PURGE"), json!("MOVE")),
        ("headers", note("tea"), note("Tea")),
        ("headers", note("tea"), json!({ "X-Name": "tea" })),
        ("headers", note("tea"), json!({ "X-Not": "etea" })),
        ("headers", note("tea"), json!({ "X-Note": "tea", "Z": "1" })),
        ("headers", note("tea"), Value::Null),
        ("headers", note(&format!("{long}a")), note(&format!("{long}b"))),
        ("body", json!("tea"), json!("Tea")),
        ("body", json!("tea"), json!("tea ")),
        ("body", json!("tea"), json!("")),
        ("body", json!("tea"), json!({ "base64": "dGVh" })),
        ("body", json!({ "base64": "//79" }), json!({ "base64": "//78" })),
        ("body", json!(format!("{long}{long}a")), json!(format!("{long}{long}b"))),
        ("credential", json!("api"), json!("other")),
        ("credential", json!("api"), Value::Null),
        ("credential", Value::Null, json!("api")),
    ])
}
