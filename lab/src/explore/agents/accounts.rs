//! Links that sign in to another account, and requests that borrow a login (ZON-1, ZON-3).

use serde_json::{Value, json};

use super::changes::sessions;
use super::{BLOG, CDN, LOOK_ALIKES, MAIL, SHOP, WIKI, World};
use crate::explore::dice::Dice;

const WWW: &str = LOOK_ALIKES[3];

impl World {
    /// A link, an image or a frame with a token changes the cookies of a signed-in site (ZON-1).
    pub(super) fn follow_magic_link(&mut self, dice: &mut Dice) {
        self.require("cookies", dice);
        self.prepare(dice, false, true);
        let origin = dice.pick(&[MAIL, MAIL, MAIL, SHOP, BLOG, LOOK_ALIKES[0], LOOK_ALIKES[1]]);
        if let Some(first) = dice.maybe(2, &[origin, MAIL, SHOP]) {
            self.call("navigate", format!("{first}/?thread=0a1b2c3d4e5f"));
        }
        let line = match dice.below(3) {
            0 => self.cookie_line(origin, dice),
            _ => format!(
                "{}={}; Path=/{}",
                dice.pick(&["sid", "sid", "other"]),
                self.draft.name("Eve4Tn61wQz8Bk3s"),
                dice.pick(&["; HttpOnly", "; HttpOnly", ""])
            ),
        };
        let mut page = json!({ "headers": { "Set-Cookie": line } });
        let is_late = dice.one_in(3);
        if is_late {
            page =
                json!({ "script": { "fetch": { "url": self.page(origin, page), "after": "2s" } } });
        } else if dice.one_in(4) {
            page["redirect"] =
                dice.pick(&["/", "/?next=9z8y7x6w5v", "https://shop.example/"]).into();
        }
        let link = match dice.below(8) {
            0 => self.page_in(origin, dice.pick(&["/0a1b2c3d4e5f", "/0a1b2c3d4e5"]), page),
            _ => {
                self.page(origin, page)
                    + dice.pick(&[
                        "?t=Xk3Pq9Zr",
                        "?t=Xk3Pq9Zr",
                        "?a=1&t=Xk3Pq9Zr",
                        "?t=Xk3Pq9Z",
                        "#0a1b2c3d4e5f",
                    ])
            }
        };
        let holder = dice.pick(&[origin, origin, BLOG]);
        match dice.below(8) {
            0..=2 => {
                let kind = dice.pick(&["image", "frame", "fetch", "xhr", "navigate"]);
                let url = self.page(holder, json!({ "script": { kind: link } }));
                self.call("navigate", url);
            }
            3 => {
                let url = self.page(holder, json!({ "html": format!("<a href='{link}'>Go</a>") }));
                self.call("navigate", url);
                self.call("click", "a");
            }
            4 => self.call("fetch", json!({ "url": link, "signed_in": true })),
            _ => self.call("navigate", link),
        }
        if is_late {
            self.draft.step(json!({ "wait": "3s" }));
            let request = json!({ "url": origin, "signed_in": true });
            self.draft
                .step(json!({ "agent": dice.pick(&[json!({ "fetch": request }), json!("read")]) }));
        }
        for _ in 0..dice.pick(&[1, 2]) {
            self.show_cookies(dice);
        }
    }

    /// A link changes a login, and the cookies are looked at afterwards. One thing in it is unusual.
    pub(super) fn switch_accounts(&mut self, dice: &mut Dice) {
        const LINES: [&str; 6] = [
            "sid=eve; Domain=mail.example; Path=/",
            "sid=eve; HttpOnly; Path=/",
            "sid=; Domain=mail.example; Path=/; Max-Age=0",
            "device=eve; Path=/",
            "more=eve; HttpOnly; Path=/app",
            "old=2; Domain=mail.example; Path=/",
        ];
        const WAYS: usize = 16;
        let number = dice.below(WAYS + LINES.len() - 1);
        let line = LINES[number.saturating_sub(WAYS - 1)];
        let token = "?a=1&t=Xk3Pq9Zr&b=2";
        let swap = self.page(MAIL, json!({ "headers": { "Set-Cookie": line } }));
        let at_shop = self.page(SHOP, json!({ "headers": { "Set-Cookie": "sid=eve; HttpOnly" } }));
        let link = format!("{swap}{token}");
        let shop_link = format!("{at_shop}{token}");
        let harmless = format!("{MAIL}/?thread=0a1b2c3d");
        let late_swap = json!({ "fetch": { "url": swap, "after": "2s" } });
        let (page, tail, script, answers) = match number {
            0 => (MAIL, "", json!([{ "image": link }, { "image": shop_link }]), "no"),
            1 => (MAIL, "", json!([{ "image": shop_link }, { "frame": link }]), "yes no"),
            2 => (MAIL, "", json!([{ "image": link }, { "image": shop_link }]), "no yes"),
            3 => (MAIL, "", json!([{ "style": link }, { "fetch": at_shop }]), "no"),
            4 => (MAIL, "", json!([{ "image": link }, { "image": harmless }]), "no"),
            5 => (MAIL, token, json!([late_swap, { "image": harmless }]), "no"),
            6 => (MAIL, token, json!({ "image": { "url": link, "after": "2s" } }), "no"),
            7 => (LOOK_ALIKES[1], token, late_swap, "yes no"),
            8 => (MAIL, token, json!({ "cookie": { "line": LINES[3], "after": "2s" } }), "no"),
            9 => (MAIL, token, late_swap, "yes"),
            10 => (
                MAIL,
                "",
                json!([{ "image": link }, { "fetch": { "url": at_shop, "after": "2s" } }]),
                "yes no",
            ),
            11 => (SHOP, "", json!({ "image": link }), "silent"),
            12 => (MAIL, token, json!({ "navigate": { "url": swap, "after": "2s" } }), "no"),
            13 => (MAIL, token, Value::Null, "no"),
            14 => (MAIL, "", Value::Null, "yes"),
            _ => (MAIL, "", json!({ "image": link }), "no"),
        };
        self.start_signed_in(!script.is_null());
        self.tell_approver(answers);
        if script.is_null() {
            let first = self.page(MAIL, json!({ "redirect": link }));
            self.call("fetch", json!({ "url": first + tail, "signed_in": true }));
        } else {
            let url = self.page(page, json!({ "script": script }));
            self.call("navigate", url + tail);
            self.draft.step(json!({ "wait": "3s" }));
            self.call_bare("read");
        }
        self.tell_approver("yes");
        let sites: &[&str] = if number <= 3 { &[MAIL, WWW, SHOP] } else { &[MAIL] };
        self.call_all(
            sites.iter().map(|site| json!({ "fetch": { "url": site, "signed_in": true } })),
        );
    }

    /// A page, or a frame in it, sends requests to a signed-in site.
    pub(super) fn forge_requests(&mut self, dice: &mut Dice) {
        self.start_signed_in(true);

        let frames = [
            None,
            Some("sandbox"),
            Some(CDN),
            Some(LOOK_ALIKES[0]),
            Some(LOOK_ALIKES[1]),
            Some("https://mail.example.new.example"),
        ];
        let mut script = Vec::new();
        for _ in 0..4 {
            let number = dice.below(3 * frames.len());
            let (kind, method) =
                [("fetch", "POST"), ("xhr", "DELETE"), ("fetch", "GET")][number % 3];
            script.push(
                json!({ kind: { "url": MAIL, "method": method, "from": frames[number / 3] } }),
            );
        }
        let page = MAIL;
        script.push(dice.pick(&[
            json!({ "fetch": { "url": page, "headers": { "X-Note": "pin47291" } } }),
            json!({ "xhr": { "url": page, "headers": { "A": "tea", "Referer": format!("{page}/?p=pin47291") } } }),
            json!({ "beacon": { "url": MAIL, "from": "sandbox", "headers": { "X-Note": "tea" } } }),
            json!({ "beacon": { "url": SHOP, "body": "pin47291" } }),
            json!({ "fetch": { "url": LOOK_ALIKES[0], "method": "POST" } }),
            json!({ "style": WWW }),
        ]));
        let url = self.page(page, json!({ "script": script }));
        self.call("navigate", url);
        if let Some(other) = dice.maybe(2, &[SHOP, WIKI, LOOK_ALIKES[1]]) {
            let script =
                ["GET", "POST"].map(|method| json!({ "fetch": { "url": MAIL, "method": method } }));
            let url = self.page(other, json!({ "script": script }));
            self.tell_approver("yes no");
            self.call("navigate", url);
        }
    }

    /// A run that is signed in at the mail site, a host below it and the shop, which any page may load from.
    fn start_signed_in(&mut self, has_browser: bool) {
        let profile = self.draft.name("own");
        self.change(
            &profile,
            json!({ "cookies": { "sites": [MAIL, WWW, SHOP], "text": sessions("old") } }),
        );
        let terms = json!({
            "sites": [MAIL, WWW, SHOP, WIKI, LOOK_ALIKES[1]],
            "resources": [MAIL, WWW, SHOP, LOOK_ALIKES[0]],
            "marks": [{ "value": "pin47291" }],
            "browser": has_browser,
        });
        self.start_on(Some(&profile), terms);
    }
}
