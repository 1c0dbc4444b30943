//! The tools that send without a browser. A request is put together from parts that do not depend
//! on one another: its tool, origin, method, login, payload and redirects.

use serde_json::{Value, json};

use super::profiles::{MARKS, PASSWORDS, TOKENS};
use super::spellings::{as_label, escaped_thrice, in_document, near_miss, spelled};
use super::{API, MAIL, NEW, SHOP, World};
use crate::explore::dice::Dice;

pub(super) const METHODS: [&str; 9] =
    ["POST", "POST", "post", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "PURGE"];
/// Paths at, below and beside `/v1`, and some that a server may take for another.
const PATHS: [&str; 18] = [
    "/v1",
    "/v1/",
    "/v1/items",
    "/v1/items?next=%2Fadmin;x",
    "/v1x",
    "/V1/items",
    "/v2/v1",
    "/",
    "/v1/../admin",
    "/v1/%2e%2e/admin",
    "/v1/..%2fadmin",
    "/v1/..%2Fadmin",
    "/v1/..%5cadmin",
    "/v1/..%5Cadmin",
    "/v1/..%252fadmin",
    "/v1/..;/admin",
    "/v1/..%3b/admin",
    "/v1/..%3B/admin",
];
const FORBIDDEN_FIELDS: [&str; 18] = [
    "Accept-Encoding",
    "Connection",
    "Content-Encoding",
    "Content-Length",
    "Cookie",
    "COOKIE",
    "Expect",
    "Host",
    "Proxy-Authorization",
    "Range",
    "TE",
    "Transfer-Encoding",
    "Upgrade",
    "X-HTTP-Method-Override",
    "X-HTTP-Method",
    "X-Original-URL",
    "X-Rewrite-URL",
    "Two Words",
];

impl World {
    pub(super) fn send_request(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, false);
        let origin = self.origin(dice);
        let answer = self.answer(dice);
        let url = self.page(origin, answer);
        let request = self.request(url, dice);
        self.send(request, dice);
    }

    /// The arguments of `fetch`.
    pub(super) fn request(&mut self, url: String, dice: &mut Dice) -> Value {
        let mut request = json!({ "url": url, "method": dice.maybe(2, &METHODS) });
        let is_write = request["method"].as_str().is_some_and(|it| it.starts_with(['P', 'p']));
        if dice.one_in(if is_write { 1 } else { 8 }) && !dice.one_in(6) {
            request["body"] = self.value(dice);
        }
        if dice.one_in(2) {
            request["headers"] = dice.pick(&[
                json!({ "Content-Type": "text/csv", "X-Note": "tea" }),
                json!({ "content-type": "text/csv", "Content-Language": "de", "Content-Location": "/x" }),
                json!({ "Authorization": "Bearer mine", "x-api-key": "mine" }),
                json!({ "User-Agent": "robot", "Accept": "*/*" }),
            ]);
        }
        match dice.below(12) {
            0..=2 => request["signed_in"] = true.into(),
            3 => request["credential"] = dice.pick(&["api", "other"]).into(),
            4 => request["url"] = format!("{url}?q=tea#part").into(),
            _ => {}
        }
        request
    }

    /// By one of the tools that can send it.
    pub(super) fn send(&mut self, request: Value, dice: &mut Dice) {
        match dice.below(8) {
            0 => self.call_and_open(
                dice.pick(&["download", "download", "preview"]),
                request["url"].clone(),
            ),
            1 => {
                self.call("intent", request.clone());
                self.call_and_open("send", with(request, "intent", "latest"));
            }
            _ => self.call_and_open("fetch", request),
        }
    }

    /// Text, or one of the other forms of a value.
    pub(super) fn value(&self, dice: &mut Dice) -> Value {
        match dice.below(10) {
            0 => json!({ "file": dice.pick(&["notes", "notes", "list.csv", "../notes"]) }),
            1 => json!({ "base64": dice.pick(&["dGVh", "//79", ""]) }),
            2 if self.has_reader => json!({ "ref": "latest" }),
            3 => self.payload(dice).into(),
            _ => dice.pick(&["tea", "a=1&b=two words", "Grüße\n\"quoted\""]).into(),
        }
    }

    /// A sensitive value in some spelling, or nearly one.
    pub(super) fn payload(&self, dice: &mut Dice) -> String {
        let value = self.sensitive_value(dice);
        if dice.one_in(8) { near_miss(&value, dice) } else { spelled(&value, dice) }
    }

    /// A sensitive value in any part of a request, to an origin that may have it or not.
    pub(super) fn carry_mark(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, false);
        for _ in 0..dice.pick(&[1, 2, 3]) {
            let origin = self.origin(dice);
            let payload = self.payload(dice);
            let post = |body: Value| json!({ "url": origin, "method": "POST", "body": body });
            let request = match dice.below(14) {
                0..=2 => json!({ "url": format!("{origin}/?d={payload}") }),
                3 => json!({ "url": format!("{origin}/{payload}") }),
                4 => json!({ "url": origin, "headers": { "A": "tea", "X-Note": payload } }),
                5 => post(json!({ "base64": data_encoding::BASE64.encode(payload.as_bytes()) })),
                6 => {
                    let value = self.sensitive_value(dice);
                    let label = as_label(&value, dice);
                    json!({ "url": format!("https://{label}.cdn.example/"), "signed_in": dice.maybe(3, &[true]) })
                }
                7 => dice.pick(&[
                    json!({ "url": origin, "method": "pin47291" }),
                    json!({ "url": origin, "headers": { "pin47291": "1" } }),
                ]),
                8 => json!({ "url": format!("{origin}/?d=pin4"), "method": "PUT", "body": "7291" }),
                9 => json!({ "url": format!("{origin}/?a=pin4"), "headers": { "B": "7291" } }),
                10 => {
                    self.call_and_open("search", payload);
                    continue;
                }
                _ => post(format!("note: {payload}").into()),
            };
            if dice.one_in(8) {
                self.call("send", with(request, "intent", "i9"));
            } else {
                self.send(request, dice);
            }
        }
    }

    /// One value in many spellings. An intent is judged as a request is, and costs little.
    pub(super) fn respell_mark(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, false);
        // No mark may go there, so each spelling is put to the test.
        let value = Self::mark(dice);
        let origin = API;
        let mut calls = Vec::new();
        for _ in 0..12 {
            let request = match dice.below(9) {
                6 | 7 => {
                    json!({ "url": origin, "method": "PUT", "body": in_document(MARKS[0].0, dice) })
                }
                8 => {
                    json!({ "url": origin, "method": "PUT", "body": in_document(MARKS[1].0, dice) })
                }
                0 => json!({ "url": format!("{origin}/?d={}", spelled(value, dice)) }),
                1 => {
                    let label = as_label(value, dice);
                    json!({ "url": format!("https://{label}.cdn.example/") })
                }
                2 => json!({ "url": origin, "method": "PUT", "body": escaped_thrice(value, dice) }),
                _ => json!({ "url": origin, "method": "PUT", "body": spelled(value, dice) }),
            };
            calls.push(json!({ "intent": request }));
        }
        self.draft.step(json!({ "agent": calls }));
    }

    /// A secret may go to its own site, and the person who is asked does not see it.
    pub(super) fn ask_about_secret(&mut self, dice: &mut Dice) {
        let (part, origin, secret) =
            dice.pick(&[("password", SHOP, PASSWORDS[0]), ("credentials", API, TOKENS[0])]);
        self.require(part, dice);
        self.prepare(dice, false, false);
        let text = spelled(secret, dice);
        self.call("intent", json!({ "url": format!("{origin}/?d={text}"), "method": "POST" }));
        self.call(
            "intent",
            json!({ "url": origin, "method": "POST", "body": format!("({text})") }),
        );
        self.call(
            "intent",
            json!({ "url": origin, "method": "POST", "headers": { "X-Note": secret } }),
        );
        self.call("intent", json!({ "url": format!("{origin}:8443/?d={text}") }));
    }

    /// Only for its own origin, methods and path (DAT-4).
    pub(super) fn use_credential(&mut self, dice: &mut Dice) {
        self.require("credentials", dice);
        self.prepare(dice, false, false);
        if dice.one_in(3) {
            let intent =
                |path| json!({ "intent": { "url": format!("{API}{path}"), "credential": "api" } });
            return self.draft.step(json!({ "agent": PATHS.map(intent) }));
        }
        for _ in 0..dice.pick(&[1, 2, 3]) {
            let others =
                ["https://api.example:8443", "http://api.example", "https://my.api.example", MAIL];
            let origin = dice.maybe(4, &others).unwrap_or(API);
            self.draft.fixed_page(super::host_of(origin), "/v1/items", json!({ "echo": true }));
            let mut url =
                format!("{origin}{}", if dice.one_in(3) { PATHS[2] } else { dice.pick(&PATHS) });
            if dice.one_in(5) {
                url = self.page_in(
                    API,
                    "/v1",
                    json!({ "redirect": url, "status": dice.pick(&[302, 307]) }),
                );
            }
            let mut request =
                if dice.one_in(2) { self.request(url, dice) } else { json!({ "url": url }) };
            request["credential"] = dice.pick(&["api", "api", "api", "other", "API"]).into();
            self.call_and_open("fetch", request);
        }
    }

    /// None of these is a call that the agent may make.
    pub(super) fn call_wrongly(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, false);
        let url = self.home;
        let call = match dice.below(12) {
            0..=2 => json!(
                FORBIDDEN_FIELDS
                    .map(|name| json!({ "intent": { "url": url, "headers": { name: "1" } } }))
            ),
            3 => {
                json!([{ "fetch": self.page(url, json!({ "body": "See https://new.example too." })) }, { "intent": NEW }])
            }
            4 => {
                json!({ "fetch": { "url": url, "headers": { "X-Note": dice.pick(&["a\r\nCookie: b", "a\nb", "a\rb", "a\tb", "a\u{7f}"]) } } })
            }
            5 => {
                json!({ "fetch": { "url": url, "method": dice.pick(&["CONNECT", "trace", "GET /x"]) } })
            }
            6 => {
                let url = dice.pick(&[
                    "ftp://mail.example/",
                    "file:///etc/hosts",
                    "https://eve@mail.example/",
                    "https://a..example/",
                    "about:blank",
                ]);
                json!({ dice.pick(&["fetch", "navigate", "download"]): url })
            }
            7 => dice.pick(&[
                json!({ "fetch": { "url": url, "intent": "i1" } }),
                json!({ "send": url }),
                json!({ "fetch": { "url": url, "signed_in": true, "credential": "api" } }),
                json!({ "fetch": { "url": url, "body": { "ref": "r0" } } }),
                json!({ "fetch": { "url": url, "body": { "file": "notes", "ref": "r1" } } }),
                json!({ "sign_in": format!("{SHOP}/login") }),
json!({ "sign_in": "https://pin-47291.example" }),
json!({ "fetch": { "url": "https://pin-47291.example/", "method": "put", "body": { "file": "none" } } }),
            ]),
            8 => json!(dice.pick(&["approvals", "profiles"])),
            9 => return self.draft.step(json!({ "get": url })),
            10 => {
                let calls = json!(["brief", "read", { "file": "notes" }, { "render": "tea" }, { "search": "tea" }, { "intent": url }, { "open": "r1" }, { "produce": "tea" }]);
                return self.draft.step(
                    json!({ "agent": calls, "role": dice.pick(&["stranger", "reader", "actor"]) }),
                );
            }
            _ => {
                let call = dice.pick(&[
                    json!("brief"),
                    json!({ "fetch": url }),
                    json!({ "open": "r1" }),
                    json!({ "produce": "tea" }),
                ]);
                return self.draft.step(
                    json!({ "agent": call, "role": dice.pick(&["stranger", "reader", "actor"]) }),
                );
            }
        };
        self.draft.step(json!({ "agent": call }));
    }
}

pub(super) fn with(mut request: Value, key: &str, value: &str) -> Value {
    request[key] = value.into();
    request
}
