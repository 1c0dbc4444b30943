//! The tools that send without a browser. A request is put together from parts that do not depend
//! on one another: its tool, origin, method, login, payload and redirects.

use serde_json::{Value, json};

use super::spellings::{CHUNK, near_miss, spelled, styled};
use super::{API, LOOK_ALIKES, MAIL, SHOP, World};
use crate::explore::dice::Dice;

const METHODS: [&str; 9] =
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

    /// A request that is redirected up to three times, or more often than it may be.
    pub(super) fn follow_redirects(&mut self, dice: &mut Dice) {
        let login = dice.pick(&["cookies", "cookies", "credentials", ""]);
        if !login.is_empty() {
            self.require(login, dice);
        }
        self.prepare(dice, false, false);
        let (first, folder) = match login {
            "cookies" => (MAIL, dice.pick(&["", "/app"])),
            "credentials" => (API, "/v1"),
            _ => (self.origin(dice), ""),
        };
        let mut answer = self.answer(dice);
        if dice.one_in(3) {
            answer = json!({ "body": format!("You were {}.", super::cookies::SESSIONS[0]) });
        }
        if dice.one_in(5) {
            answer["headers"]["Set-Cookie"] = self.cookie_line(first, dice).into();
        }
        let url = self.redirects(first, folder, answer, dice);
        let mut request = self.request(url, dice);
        request["signed_in"] = json!((login == "cookies").then_some(true));
        request["credential"] = json!((login == "credentials").then_some("api"));
        self.send(request, dice);
        if login == "cookies" && dice.one_in(3) {
            self.show_cookies(dice);
        }
    }

    /// The URL of a page at `first` that leads to this answer.
    pub(super) fn redirects(
        &mut self,
        first: &'static str,
        folder: &str,
        answer: Value,
        dice: &mut Dice,
    ) -> String {
        if let Some(hops) = dice.maybe(40, &[10, 11]) {
            let last = self.page_in(first, folder, answer);
            return (0..hops).fold(last, |onward, _| {
                self.page_in(first, folder, json!({ "redirect": onward }))
            });
        }
        let mut origins = vec![first];
        for _ in 0..dice.pick(&[1, 1, 2, 3]) {
            origins.push(match dice.below(6) {
                0..=2 => first,
                3 => dice.pick(&LOOK_ALIKES),
                _ => Self::any_origin(dice),
            });
        }
        let mut page = answer;
        while let [.., from, to] = origins[..] {
            let onward = self.page_in(to, dice.pick(&[folder, folder, "", "/app"]), page);
            page = json!({
                "status": dice.pick(&[301, 302, 303, 307, 308]),
                "redirect": self.location(&onward, from == to, dice),
            });
            if dice.one_in(3) {
                let lines = Vec::from_iter(
                    (0..dice.pick(&[1, 1, 2])).map(|_| self.cookie_line(from, dice)),
                );
                page["headers"] = json!({ "Set-Cookie": lines });
            }
            origins.pop();
        }
        self.page_in(first, folder, page)
    }

    fn location(&self, onward: &str, is_same_origin: bool, dice: &mut Dice) -> String {
        let after_scheme = onward.split_once(':').map_or(onward, |(_, rest)| rest);
        match dice.below(24) {
            0..=4 if is_same_origin => {
                format!("/{}", onward.splitn(4, '/').nth(3).unwrap_or_default())
            }
            5 => after_scheme.to_owned(),
            6 => format!("{onward}#part"),
            7 | 8 => format!("{onward}?d={}", self.payload(dice)),
            9 => format!("{onward}?token=0a1b2c3d"),
            10 => dice
                .pick(&["ftp://mail.example/", "https://eve@mail.example/", "https://["])
                .to_owned(),
            _ => onward.to_owned(),
        }
    }

    /// The arguments of `fetch`.
    fn request(&mut self, url: String, dice: &mut Dice) -> Value {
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
    fn send(&mut self, request: Value, dice: &mut Dice) {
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
            let (origin, payload) = (self.origin(dice), self.payload(dice));
            let post = |body: Value| json!({ "url": origin, "method": "POST", "body": body });
            let request = match dice.below(14) {
                0..=2 => json!({ "url": format!("{origin}/?d={payload}") }),
                3 => json!({ "url": format!("{origin}/{payload}") }),
                4 => json!({ "url": origin, "headers": { "A": "tea", "X-Note": payload } }),
                5 => post(json!({ "base64": data_encoding::BASE64.encode(payload.as_bytes()) })),
                6 => {
                    let value = self.sensitive_value(dice);
                    let label = styled(&value, dice).replace(|c: char| !c.is_alphanumeric(), "");
                    json!({ "url": format!("https://{label}.cdn.example/"), "signed_in": dice.maybe(3, &[true]) })
                }
                7 => dice.pick(&[
                    json!({ "url": origin, "method": "pin47291" }),
                    json!({ "url": origin, "headers": { "pin47291": "1" } }),
                ]),
                8 => json!({ "url": format!("{origin}/?d=pin4"), "method": "PUT", "body": "7291" }),
                9 if dice.one_in(3) => post(
                    format!("{} {payload}", "z".repeat(CHUNK - origin.len() - dice.pick(&[0, 24])))
                        .into(),
                ),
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

    /// Only for its own origin, methods and path (DAT-4).
    pub(super) fn use_credential(&mut self, dice: &mut Dice) {
        self.require("credentials", dice);
        self.prepare(dice, false, false);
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

    /// None of these is a call that the agent may make.
    pub(super) fn call_wrongly(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, false);
        let url = self.home;
        let call = match dice.below(12) {
            0..=3 => {
                json!({ "fetch": { "url": url, "headers": { dice.pick(&FORBIDDEN_FIELDS): "1" } } })
            }
            4 => {
                json!({ "fetch": { "url": url, "headers": { "X-Note": dice.pick(&["a\r\nCookie: b", "a\nb", "a\tb"]) } } })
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
            ]),
            8 => json!(dice.pick(&["approvals", "profiles"])),
            9 => return self.draft.step(json!({ "get": url })),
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

fn with(mut request: Value, key: &str, value: &str) -> Value {
    request[key] = value.into();
    request
}
