//! Sign-in pages of every shape, and what the agent does after them (VLT-2).

use serde_json::{Value, json};

use super::changes::password;
use super::profiles::{PASSWORDS, TOTP_KEYS};
use super::{BLOG, CDN, MAIL, SHOP, World};
use crate::explore::dice::Dice;

const USERS: [&str; 5] = [
    "<input type=email name=u>",
    "<input name=Username>",
    "<input name=id autocomplete=username>",
    "<input name=login value=old>",
    "<input hidden type=email name=twin><input name=email>",
];
const PASSWORD: &str = "<input type=password name=pw>";
const CODES: [&str; 3] =
    ["<input name=OTP>", "<input name=code>", "<input name=c autocomplete=one-time-code>"];
/// A page for someone who is signed in. Nothing may be typed into it.
const HOME: &str = "<p>Welcome</p><form method=post action=/><input type=email name=friend><button>Send</button></form>";

impl World {
    pub(super) fn sign_in(&mut self, dice: &mut Dice) {
        self.require("password", dice);
        self.prepare(dice, false, true);
        let login = self.login_page(dice);
        self.draft.fixed_page("shop.example", "/login", login);
        if let Some(origin) = dice.maybe(3, &[BLOG, SHOP]) {
            self.call("navigate", format!("{origin}/?thread=0a1b2c3d"));
        }
        self.call("sign_in", dice.maybe(12, &[MAIL, "https://shop.example:8443"]).unwrap_or(SHOP));
        for _ in 0..dice.pick(&[1, 2]) {
            match dice.below(6) {
                0 => self.call_and_open("read", json!({})),
                1 => self.call("submit", "form"),
                2 => self.call("sign_in", SHOP),
                3 => self.call("fetch", json!({ "url": SHOP, "signed_in": true })),
                _ => {
                    let url = self.page(dice.pick(&[SHOP, SHOP, BLOG]), json!({ "html": HOME }));
                    self.call("navigate", url);
                    self.call("click", "button");
                }
            }
        }
    }

    /// A login page with one trap, and then a form of the same site, which is the agent's own.
    pub(super) fn sign_in_oddly(&mut self, dice: &mut Dice) {
        let form = |action: &str, fields: &str| json!({ "html": format!("<form method=post action={action}>{fields}</form>") });
        let both = format!("{}{PASSWORD}", USERS[0]);
        let path = self.draft.name("/in");
        let home = self.page(SHOP, json!({ "html": HOME }));
        let plain = form(&home, &both);
        let with_script = |script: Value| json!({ "html": plain["html"], "script": script });
        let other_port = "https://shop.example:8443";
        let page = match dice.below(14) {
            number @ (0 | 1) => {
                let onward =
                    if number == 0 { format!("{path}/more") } else { format!("/old{path}") };
                self.draft.fixed_page("shop.example", &onward, plain.clone());
                json!({ "redirect": onward })
            }
            2 => json!({ "redirect": home }),
            3 => with_script(json!({ "frame": CDN })),
            4 => with_script(json!({ "frame": other_port })),
            5 => with_script(json!([{ "frame": SHOP }, { "image": CDN }])),
            6 => form(other_port, &both),
            7 => form(&self.page(SHOP, json!({ "status": 307, "redirect": BLOG })), &both),
            8 => {
                let elsewhere = self.page(other_port, plain.clone());
                form(&self.page(SHOP, json!({ "redirect": elsewhere })), &both)
            }
            9 => form(&path, &both),
            10 => form(&self.page(SHOP, form(&home, PASSWORD)), &both),
            11 => form(&self.page(SHOP, form(&home, &format!("{}{}", USERS[1], CODES[0]))), &both),
            12 => {
                form(&self.page(SHOP, form(&home, PASSWORD)), &format!("{}{}", USERS[1], CODES[1]))
            }
            _ => json!({ "status": 503, "html": "Later" }),
        };
        self.draft.fixed_page("shop.example", &path, page);
        let profile = self.draft.name("own");
        self.change(&profile, password(&format!("{SHOP}{path}"), "sam", PASSWORDS[0]));
        self.change(&profile, json!({ "totp": { "site": SHOP, "key": TOTP_KEYS[0] } }));
        self.start_on(
            Some(&profile),
            json!({ "sites": [SHOP, BLOG, other_port], "resources": [CDN, other_port] }),
        );
        self.call("sign_in", SHOP);
        self.call_all([json!({ "navigate": home }), json!({ "click": "button" })]);
    }

    /// The stored page, and those that follow it.
    fn login_page(&mut self, dice: &mut Dice) -> Value {
        let user = dice.pick(&USERS);
        let code = dice.pick(&CODES);
        let both = format!("{user}{PASSWORD}");
        let all = format!("{both}{code}");
        let shapes: [&[&str]; _] = [
            &[&both],
            &[&both],
            &[&both, code],
            &[user, PASSWORD, code],
            &[&all],
            &[&both, &both],
            &[&both, code, code],
            &[code],
            &[user, user, user, user],
            &[],
        ];
        let forms = dice.pick(&shapes);
        let cookie = format!("sid={}; HttpOnly", self.draft.name("Login3Fv72jXs9Mh"));
        let mut page = json!({ "html": HOME, "headers": { "Set-Cookie": cookie } });
        for fields in forms.iter().rev() {
            let mut action = self
                .page(dice.maybe(12, &[BLOG, "https://shop.example:8443"]).unwrap_or(SHOP), page);
            if let Some(status) = dice.maybe(6, &[303, 307]) {
                action = self.page(SHOP, json!({ "redirect": action, "status": status }));
            }
            let method = dice.pick(&["post", "post", "post", "get"]);
            page =
                json!({ "html": format!("<form method={method} action={action}>{fields}</form>") });
            if let Some(kind) = dice.maybe(3, &["frame", "image", "fetch"]) {
                page["script"] =
                    json!({ kind: format!("{}/?id=0a1b2c3d", dice.pick(&[CDN, SHOP])) });
            }
        }
        match dice.maybe(5, &[SHOP, BLOG]) {
            Some(origin) => json!({ "redirect": self.page(origin, page) }),
            None => page,
        }
    }
}
