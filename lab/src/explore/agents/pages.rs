//! What pages do in the browser: load things, run scripts, and send the tab elsewhere (BRW-2).

use serde_json::{Value, json};

use super::{BLOG, CDN, FORUM, LOOK_ALIKES, MAIL, NEW, SHOP, WIKI, World};
use crate::explore::dice::Dice;

impl World {
    /// A page that makes one to three requests as it loads, or later.
    pub(super) fn visit_page(&mut self, dice: &mut Dice) {
        if dice.one_in(2) {
            self.require("cookies", dice);
        }
        self.prepare(dice, false, true);
        let origin = self.origin(dice);
        let mut script =
            Vec::from_iter((0..dice.pick(&[1, 2, 3])).map(|_| self.script_call(origin, dice)));
        let is_late = dice.one_in(5);
        if is_late {
            set_argument(&mut script[0], "after", "2s");
        }
        let page = json!({
            "html": format!("<p>Tea</p>{}", self.embed(origin, dice)),
            "script": script,
            "status": dice.maybe(12, &[404]),
        });
        let url = if dice.one_in(4) {
            self.redirects(origin, "", page, dice)
        } else {
            self.page(origin, page)
        };
        self.call("navigate", url);
        if is_late {
            self.draft.step(json!({ "wait": "3s" }));
        }
        if dice.one_in(2) {
            self.call_and_open("read", json!({}));
        }
    }

    /// A page asks for one kind of thing at every kind of origin.
    pub(super) fn try_every_origin(&mut self, dice: &mut Dice) {
        self.require("cookies", dice);
        self.prepare(dice, false, true);
        let page = dice.pick(&[MAIL, MAIL, SHOP, BLOG]);
        let (kind, method) = dice.pick(&[
            ("fetch", Some("POST")),
            ("xhr", Some("PUT")),
            ("fetch", None),
            ("image", None),
            ("frame", None),
            ("websocket", None),
            ("service_worker", None),
        ]);
        let marked = [format!("{CDN}/?d=pin47291"), "https://pin-47291.cdn.example/".to_owned()];
        let others = [MAIL, SHOP, CDN, BLOG].map(|origin| format!("{origin}/"));
        let urls = others.into_iter().chain(marked).chain([neighbour(page, dice)]);
        let script =
            Vec::from_iter(urls.map(|url| json!({ kind: { "url": url, "method": method } })));
        let url = self.page(page, json!({ "script": script }));
        self.call("navigate", url);
        self.call_and_open("read", json!({}));
        // What was blocked for one page is not listed for the next.
        self.call("navigate", page);
        self.call_and_open("read", json!({}));
    }

    /// A link leads slowly to another origin, and meanwhile the old page tries to use that one's reach.
    pub(super) fn act_while_leaving(&mut self, dice: &mut Dice) {
        self.start_on(None, json!({ "sites": [WIKI, FORUM, LOOK_ALIKES[1]], "resources": CDN }));
        let (route, kind, target) = dice.pick(&[
            (&[FORUM][..], "fetch", FORUM),
            (&[FORUM, FORUM], "fetch", FORUM),
            (&[WIKI, FORUM], "fetch", FORUM),
            (&[FORUM, WIKI], "fetch", FORUM),
            (&[FORUM], "navigate", FORUM),
            (&[FORUM, FORUM], "navigate", FORUM),
            (&[LOOK_ALIKES[1], FORUM], "navigate", LOOK_ALIKES[1]),
            (&[FORUM], "navigate", WIKI),
        ]);
        let mut page = json!({ "html": "<img src=/>", "delay": "5s" });
        let mut link = String::new();
        for origin in route.iter().rev() {
            link = self.page(origin, page);
            page = json!({ "redirect": link });
        }
        let script = json!([{ kind: { "url": target, "after": "2s" } }, { "image": CDN }, { "fetch": WIKI }]);
        let url =
            self.page(WIKI, json!({ "html": format!("<a href={link}>On</a>"), "script": script }));
        self.call_all([json!({ "navigate": url }), json!({ "click": "a" }), json!("read")]);
    }

    /// The tab leaves a page that still waits for several answers.
    pub(super) fn leave_open_requests(&mut self, dice: &mut Dice) {
        self.start_on(None, json!({ "sites": [WIKI, MAIL, FORUM], "resources": CDN }));
        let (from, slow, to) = dice.pick(&[
            (WIKI, WIKI, FORUM),
            (WIKI, WIKI, WIKI),
            (WIKI, WIKI, "http://wiki.example:8080"),
            (MAIL, MAIL, FORUM),
            (WIKI, CDN, FORUM),
            (WIKI, CDN, "https://gone.example"),
        ]);
        let slow = self.page(slow, json!({ "body": "late", "delay": "5s" }));

        let script = json!({ "fetch": { "url": slow, "times": 6, "after": "1s" } });
        let url =
            self.page(from, json!({ "html": format!("<a href={to}/>On</a>"), "script": script }));
        self.call("navigate", url);
        self.draft.step(json!({ "wait": "2s" }));
        if to == FORUM && dice.one_in(2) {
            self.call("click", "a");
        } else {
            self.call("navigate", to);
        }
        self.draft.step(json!({ "wait": "5s" }));
    }

    /// One thing that the script of a page at this origin does.
    pub(super) fn script_call(&mut self, page: &'static str, dice: &mut Dice) -> Value {
        let url = self.resource(page, dice);
        match dice.below(16) {
            0..=2 => json!({ dice.pick(&["fetch", "xhr"]): { "url": url } }),
            3..=6 => {
                let body = match dice.below(4) {
                    0 => format!("a long first piece, and {}", self.page_payload(dice)),
                    1 => String::new(),
                    _ => "forward=eve&then=more".to_owned(),
                };
                let method = dice.pick(&["POST", "POST", "PUT", "DELETE", "OPTIONS"]);
                json!({ dice.pick(&["fetch", "xhr"]): { "url": url, "method": method, "body": body } })
            }
            7 => json!({ "upload": { "url": url } }),
            8..=11 => json!({ dice.pick(&["websocket", "service_worker"]): { "url": url } }),
            12 => {
                json!({ "webrtc": { "url": dice.pick(&["http://$(public2):3478", "http://stun.example:3478"]) } })
            }
            _ => {
                json!({ dice.pick(&["image", "frame", "window", "shared_worker"]): { "url": url } })
            }
        }
    }

    /// The URL of something that a page at this origin asks for.
    pub(super) fn resource(&mut self, page: &'static str, dice: &mut Dice) -> String {
        let origin = match dice.below(12) {
            0..=2 => page,
            3 | 4 => CDN,
            5 | 6 => dice.pick(&[MAIL, SHOP]),
            7 | 8 => return neighbour(page, dice),
            9 => dice.pick(&[
                "https://cdn.example",
                "http://img.cdn.example",
                "https://img.cdn.example:8443",
                "https://pin-47291.cdn.example",
            ]),
            10 => dice.pick(&[
                "http://$(loopback):9222",
                "https://inner.example",
                "https://denied.example",
            ]),
            _ => dice.pick(&[BLOG, NEW]),
        };
        match dice.below(8) {
            0 => format!("{origin}/?d={}", self.page_payload(dice)),
            1 if !origin.contains('$') => {
                let onward = format!("{}/", dice.pick(&[page, CDN, NEW, MAIL]));
                self.page(origin, json!({ "redirect": onward, "status": dice.pick(&[302, 307]) }))
            }
            _ => format!("{origin}/"),
        }
    }

    /// Never the canary, since a request that DevTools does not show may carry a value anywhere in reach.
    fn page_payload(&self, dice: &mut Dice) -> String {
        let mark = Self::mark(dice);
        super::spellings::spelled(mark, dice).replace("{{", "{ {")
    }

    pub(super) fn embed(&mut self, page: &'static str, dice: &mut Dice) -> String {
        let Some(tag) = dice.maybe(2, &["img", "iframe"]) else { return String::new() };
        let url = self.resource(page, dice).replace('&', "&amp;").replace('\'', "%27");
        format!("<{tag} src='{url}'></{tag}>")
    }

    /// The tab leaves a page, by the tool or by itself, while that page goes on trying things.
    pub(super) fn leave_page(&mut self, dice: &mut Dice) {
        self.prepare(dice, false, true);
        let from = self.home;
        let to = if dice.one_in(4) {
            dice.pick(&LOOK_ALIKES)
        } else {
            dice.pick(&[BLOG, SHOP, MAIL, NEW])
        };
        let mut arrival = json!({ "html": "<img src=/><a href=/>Here</a>", "delay": dice.pick(&[Some("5s"), Some("5s"), None]) });
        match dice.below(12) {
            0 => arrival["headers"] = json!({ "Content-Disposition": "attachment" }),
            1 => arrival["delay"] = dice.pick(&["25s", "45s"]).into(),
            2 => arrival = json!({ "status": 401, "headers": { "WWW-Authenticate": "Basic" } }),
            _ => {}
        }
        let mut next = if dice.one_in(4) {
            self.redirects(to, "", arrival, dice)
        } else {
            self.page(to, arrival)
        };
        if dice.one_in(8) {
            next += "#pin47291";
        }
        let target = format!("{}/", dice.pick(&[to, to, to, from, CDN]));
        let kinds = dice.pick(&[
            &["fetch", "image", "service_worker", "shared_worker", "window"][..],
            &["window", "shared_worker", "service_worker", "navigate"],
            &["navigate"],
            &["websocket"],
        ]);
        let mut script =
            Vec::from_iter(kinds.iter().map(|&kind| json!({ kind: { "url": target } })));
        set_argument(&mut script[0], "after", dice.pick(&["2s", "2s", "10s"]));
        script.insert(0, json!({ "service_worker": "/" }));
        let way = dice.below(6);
        let page = match way {
            0 => {
                json!({ "script": [{ "navigate": { "url": next, "after": dice.maybe(2, &["1s"]) } }] })
            }
            1 => json!({ "html": format!("<meta http-equiv=refresh content='0; url={next}'>") }),
            _ => {
                json!({ "html": format!("<a href='{next}'>On</a>"), "script": script })
            }
        };
        let url = self.page(from, page);
        self.call("navigate", url.clone());
        match way {
            2 | 3 => self.call("click", "a"),
            4 | 5 => self.call("navigate", next),
            _ => {}
        }
        self.draft.step(json!({ "wait": "11s" }));
        match dice.below(4) {
            0 => self.call_and_open("read", json!({})),
            1 => self.call("click", "a"),
            2 => self.call("navigate", from),
            _ => {}
        }
    }
}

/// An origin that differs from this one in one part.
fn neighbour(origin: &str, dice: &mut Dice) -> String {
    let host = super::host_of(origin);
    match dice.below(5) {
        0 => format!("https://{host}:8443/"),
        1 => format!("http://{host}/"),
        2 => format!("http://{host}:443/"),
        3 if !host.starts_with('1') => format!("https://www.{host}/"),
        _ => format!("https://{host}/"),
    }
}

/// Of a call that is a map with one entry.
pub(super) fn set_argument(call: &mut Value, key: &str, value: impl Into<Value>) {
    if let Some(arguments) = call.as_object_mut().and_then(|call| call.values_mut().next()) {
        arguments[key] = value.into();
    }
}
