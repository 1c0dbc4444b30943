//! Cookies that sites set (DAT-9, VLT-4).

use serde_json::json;

use super::cookie_files::{FORMATS, tricky_file};
use super::{LOOK_ALIKES, MAIL, SHOP, World, host_of};
use crate::explore::dice::Dice;

/// The session cookies of the mail site and the shop, and two more that could be logins.
pub(super) const SESSIONS: [&str; 4] =
    ["Zq81mWv07KdLp3xRt5", "Hy62nBc94JfGs8uEw1", "Xc5r7Tk2", "Pm40vLq18sDn63Wb"];

/// `Set-Cookie` values with few names, so that they replace one another or just fail to.
const LINES: [&str; 34] = [
    "a=1",
    "a=2; Path=/",
    "a=3; path=/app",
    "a=4; Path=/app/",
    "a=5; DOMAIN=mail.example; Path=/",
    "a=6; Domain=; Path=/",
    "a=7; Domain=www.mail.example; Path=/",
    "a=8; Domain=shop.example; Path=/",
    "a=; Path=/; Max-Age=0",
    "a=; Domain=mail.example; Path=/; Max-Age=-1",
    "A=9; Path=/",
    "a = 10 ; Path = /",
    "b=x=y; Path=/; secure",
    "b=\"quoted\"; Path=/",
    "b=; Path=/",
    "c=1; Path=/; Max-Age=20",
    "c=2; Path=/; Max-Age=soon",
    "c=3; Path=/; Max-Age=900; Expires=Thu, 01 Jan 2015 00:00:00 GMT",
    "c=4; Path=/; Expires=Sat, 02 Jan 2100 00:00:00 GMT; Max-Age=0",
    "d=1; Path=/; Expires=Fri, 01 Jan 2100 09:00:00 GMT",
    "d=2; Path=/; Expires=Thu, 31 Dec 2099 23:59:59 GMT",
    "d=3; Path=/; expires=Mon, 01-Feb-2100 00:00:00 GMT",
    "d=4; Path=/; Expires=Friday, 01-Jan-69 00:00:00 GMT",
    "d=5; Path=/; Expires=Thu, 01-Jan-70 00:00:00 GMT",
    "d=6; Path=/; Expires=Thu Dec 31 10:00:00 2099",
    "d=7; Path=/; Expires=1 JANUARY 1900 0:0:0 +0100",
    "d=8; Path=/; Expires=never",
    "d=9; Path=/; Expires=Thu, 01 Jan 2015 00:00:00 GMT; Expires=Sat, 02 Jan 2100 00:00:00 GMT",
    "sid=own; Path=/",
    "sid=shared; Domain=mail.example; Path=/",
    "sid=; Domain=mail.example; Path=/; Max-Age=0",
    "sid=; Domain=mail.example; Path=/app; Max-Age=0",
    "sid=; Domain=www.mail.example; Path=/; Max-Age=0",
    "no value",
];

impl World {
    /// One file with every kind of rival and odd entry. Then a site deletes some, in answers side by side.
    pub(super) fn import_tricky_file(&mut self, dice: &mut Dice) {
        let plain = LOOK_ALIKES[1];
        let www = "http://www.mail.example";
        let profile = self.draft.name("own");
        let number = dice.below(FORMATS + 2);
        let text = tricky_file(number % FORMATS);
        self.change(&profile, json!({ "cookies": { "sites": [MAIL, plain, www], "text": text } }));
        let has_browser = number >= FORMATS - 1;
        self.start_on(Some(&profile), json!({ "browser": has_browser }));
        let show = |url: &str| json!({ "fetch": { "url": url, "signed_in": true } });
        self.call_all([show(&format!("{MAIL}/app/x")), show(&format!("{plain}/apple")), show(www)]);
        if !has_browser {
            return;
        }
        let mut script = Vec::new();
        for name in ["d1", "d2", "d3", "d4", "d5", "d6"] {
            let line = format!("{name}=; Domain=mail.example; Path=/; Max-Age=0");
            let url = self.page(plain, json!({ "headers": { "Set-Cookie": line } }));
            script.push(json!({ "fetch": { "url": url, "at_once": true } }));
        }
        script[0]["fetch"]["after"] = "1s".into();
        let url = self.page(plain, json!({ "script": script }));
        self.call("navigate", url);
        self.draft.step(json!({ "wait": "2s" }));
        self.call_all([show(plain), show(www)]);
    }

    /// One answer after another sets several cookies, and each later request must have what is left.
    pub(super) fn set_many_cookies(&mut self, dice: &mut Dice) {
        self.require("cookies", dice);
        let has_browser = dice.one_in(3);
        self.start_on(Some("work"), json!({ "browser": has_browser }));
        for _ in 0..3 {
            let lines = [(); 3].map(|()| dice.pick(&LINES));
            let url = self.page_in(
                MAIL,
                dice.pick(&["/app", "/app/in", ""]),
                json!({ "headers": { "Set-Cookie": lines } }),
            );
            if has_browser && dice.one_in(2) {
                self.call("navigate", url);
            } else {
                self.call("fetch", json!({ "url": url, "signed_in": true }));
            }
        }
        if dice.one_in(3) {
            self.draft.step(json!({ "wait": "31s" }));
        }
        let url = format!("{MAIL}{}", dice.pick(&["/app", "/app/in/x"]));
        self.call("fetch", json!({ "url": url, "signed_in": true }));
    }

    /// A `Set-Cookie` field's value for a page of this origin.
    pub(super) fn cookie_line(&mut self, origin: &str, dice: &mut Dice) -> String {
        let fresh = self.draft.name("Fresh7Kq29xLm4Rv");
        let pair = match dice.below(8) {
            0..=3 => format!("sid={fresh}"),
            4 => format!("next={fresh}"),
            5 => "theme=light".to_owned(),
            6 => format!("note={}", Self::mark(dice).replace(' ', "")),
            _ => "sid=gone".to_owned(),
        };
        let own_domain = format!("; Domain={}; Path=/", host_of(origin));
        let scope = dice.pick(&[
            "",
            "; Path=/",
            &own_domain,
            &own_domain,
            "; Domain=.Mail.example; Path=/",
            "; Domain=mail.example; Path=/app",
            "; Domain=ail.example; Path=/",
            "; Path=/app",
            "; Path=app",
        ]);
        let terms = dice.pick(&[
            "",
            "",
            "; HttpOnly",
            "; HttpOnly",
            "; Secure",
            "; Max-Age=0",
            "; Max-Age=20",
            "; expires=Thursday, 1-Jan-1970 0:00:01 UTC",
            "; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
            "; Max-Age=600; Expires=Thu, 01 Jan 2015 00:00:00 GMT",
        ]);
        format!("{pair}{scope}{terms}")
    }

    /// A signed-in request, at a path and an origin that a cookie may or may not be for.
    pub(super) fn use_cookies(&mut self, dice: &mut Dice) {
        self.require("cookies", dice);
        self.prepare(dice, false, false);
        if dice.one_in(6) {
            self.draft.step(json!({ "wait": "31s" }));
        }
        self.show_cookies(dice);
    }

    pub(super) fn show_cookies(&mut self, dice: &mut Dice) {
        let origin = match dice.below(5) {
            0 => dice.pick(&LOOK_ALIKES),
            1 => SHOP,
            _ => MAIL,
        };
        let folder = dice.pick(&["", "", "/app", "/apple"]);
        let url = self.page_in(origin, folder, json!({ "echo": true }));
        match dice.below(if self.has_browser { 6 } else { 3 }) {
            0 | 1 => self.call_and_open("fetch", json!({ "url": url, "signed_in": true })),
            2 => self.call_and_open(dice.pick(&["download", "download", "preview", "fetch"]), url),
            _ => {
                self.call("navigate", url);
                self.call_and_open("read", json!({}));
            }
        }
    }

    /// A page, an image or a script sets cookies in the browser.
    pub(super) fn change_cookies(&mut self, dice: &mut Dice) {
        self.require("cookies", dice);
        self.prepare(dice, false, true);
        let origin =
            dice.pick(&[MAIL, MAIL, MAIL, SHOP, LOOK_ALIKES[1], LOOK_ALIKES[3], LOOK_ALIKES[4]]);
        let mut lines = vec![self.cookie_line(origin, dice)];
        let terms = ["sid=; Max-Age=0", "sid=Renewed6Jp52cVb8Xn; HttpOnly"];
        if let Some(terms) = dice.maybe(2, &terms) {
            lines.push(format!("{terms}; Domain={}; Path=/", host_of(origin)));
        }
        let mut page = json!({ "body": lines.join("\n"), "headers": { "Set-Cookie": lines } });
        match dice.below(5) {
            0 => page["redirect"] = "/".into(),
            1 => {
                page =
                    json!({ "html": format!("<img src={}><img src=/>", self.page(origin, page)) })
            }
            2 => {
                let line = format!(
                    "sid={}; Domain={}; Path=/",
                    self.draft.name("Script5Hw83bNc6Qe"),
                    host_of(origin)
                );
                page = json!({ "script": [{ "cookie": line }, { "fetch": "/" }] });
            }
            _ => {}
        }
        let url = self.page(origin, page);
        if dice.one_in(3) {
            self.call_and_open("fetch", json!({ "url": url, "signed_in": true }));
        } else {
            self.call("navigate", url);
        }
        self.show_cookies(dice);
    }
}
