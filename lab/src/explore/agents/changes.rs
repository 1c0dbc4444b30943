//! Later changes of a profile, each followed by a run that uses all that should be left (VLT-1, VLT-2).

use serde_json::{Value, json};

use super::chunks::long_value;
use super::profiles::{PASSWORDS, TOKENS, TOTP_KEYS};
use super::{API, LOOK_ALIKES, MAIL, SHOP, WIKI, World, intent_to_put};
use crate::explore::dice::Dice;

const FORM: &str = "<form method=post action=/><input type=email name=u><input type=password name=pw><input name=otp></form>";

impl World {
    pub(super) fn change(&mut self, profile: &str, change: Value) {
        self.draft.step(json!({ "control": format!("POST /profiles/{profile}"), "body": change }));
    }

    /// Two sites that share a domain, a host or nothing, of which one is imported again or forgotten.
    pub(super) fn change_cookies_later(&mut self, dice: &mut Dice) {
        let number = dice.below(4 * 7);
        let other = [LOOK_ALIKES[3], LOOK_ALIKES[0], LOOK_ALIKES[1], SHOP][number % 4];
        let import =
            |sites: &[&str], age| json!({ "cookies": { "sites": sites, "text": sessions(age) } });
        let changes = match number / 4 {
            0 => vec![import(&[MAIL], "new")],
            1 => vec![import(&[other], "new")],
            2 => vec![json!({ "forget": MAIL })],
            3 => vec![json!({ "forget": other })],
            4 => vec![import(&[MAIL, API], "new")],
            5 => vec![
                json!({ "forget": MAIL }),
                password(&format!("{MAIL}/login"), "sam", PASSWORDS[0]),
            ],
            _ => vec![import(&[other, MAIL], "new")],
        };
        let profile = self.draft.name("own");
        self.change(&profile, import(&[MAIL, other], "old"));
        for change in changes {
            self.change(&profile, change);
        }
        // The answers count each site's cookies, which shows most mistakes.
        if !dice.one_in(3) {
            return;
        }
        let sites = dice.maybe(2, &[[MAIL, WIKI], [other, WIKI]]);
        let has_browser = dice.one_in(4);
        self.start_on(Some(&profile), json!({ "sites": sites, "browser": has_browser }));
        let tool = if has_browser { "navigate" } else { "download" };
        self.call_all([MAIL, other].map(|site| json!({ tool: site })));
    }

    /// A password and a key for one-time codes, one more change, and then a sign-in.
    pub(super) fn change_login_later(&mut self, dice: &mut Dice) {
        let first = self.page(SHOP, json!({ "html": FORM }));
        let second = self.page(SHOP, json!({ "html": FORM })) + "?next=%2Fcart";
        let totp = |site: &str, key: &str| json!({ "totp": { "site": site, "key": key } });
        let other_port = "https://shop.example:8443";
        let later = [
            vec![password(&first, "sam", " two words 42 ")],
            vec![password(&second, "sam", PASSWORDS[1])],
            vec![password(&first, "kim", PASSWORDS[1])],
            vec![password(&second, "Sam", PASSWORDS[0])],
            vec![json!({ "forget": SHOP }), password(&second, "kim@mail.example", PASSWORDS[1])],
            vec![totp(SHOP, TOTP_KEYS[3])],
            vec![totp(SHOP, "too short")],
            vec![
                password(&format!("{other_port}/login"), "kim", PASSWORDS[1]),
                totp(other_port, TOTP_KEYS[2]),
            ],
            vec![
                password(&format!("{other_port}/login"), "kim", PASSWORDS[1]),
                json!({ "forget": other_port }),
            ],
            vec![
                password(&format!("{MAIL}/login"), "sam", PASSWORDS[1]),
                password(&first, "sam", TOKENS[1]),
            ],
            vec![json!({ "cookies": { "sites": [SHOP], "text": sessions("new") } })],
        ];
        let profile = self.draft.name("own");
        self.change(&profile, password(&first, "sam", PASSWORDS[0]));
        // Either the key or the later change is the odd one, so that neither spoils the other.
        let (key, changes) = if dice.one_in(2) {
            (dice.pick(&TOTP_KEYS), Vec::new())
        } else {
            (TOTP_KEYS[0], dice.pick(&later))
        };
        self.change(&profile, totp(SHOP, key));
        for change in changes {
            self.change(&profile, change);
        }
        self.start_on(Some(&profile), json!(true));
        self.call("sign_in", SHOP);
        if let Some(pause) = dice.maybe(3, &["31s", "61s"]) {
            self.draft.step(json!({ "wait": pause }));
            self.call("sign_in", SHOP);
        }
    }

    /// Credentials, marks and files are replaced or removed, and the others stay as they were.
    pub(super) fn change_secrets_later(&mut self, dice: &mut Dice) {
        let other_port = "https://api.example:8443";
        let mark =
            |value: &str, recipient: &str| json!({ "value": value, "recipients": [recipient] });
        let attach =
            |name: &str, bytes: &str| json!({ "attach": { "name": name, "bytes": bytes } });
        let profile = self.draft.name("own");
        let marks = json!({ "marks": [mark("amber-7731", API), mark("amber-7731-fox", API)] });
        for change in [
            credential("a", API, TOKENS[0]),
            credential("b", other_port, TOKENS[1]),
            credential("c", other_port, "Third-51Wp08Xs"),
            marks,
            attach("n", "b2xk"),
        ] {
            self.change(&profile, change);
        }
        let later = [
            credential("a", API, "Renewed-83Kd72Lq"),
            credential("a", other_port, TOKENS[0]),
            credential("A", API, "Renewed-83Kd72Lq"),
            json!({ "forget": API }),
            json!({ "forget": other_port }),
            json!({ "marks": [mark("amber-7731", WIKI)] }),
            json!({ "marks": [mark("amber-7731-fox", WIKI), mark("birch-4406", WIKI)] }),
            json!({ "marks": [mark("AMBER 7731", WIKI)] }),
            json!({ "marks": [mark("amber-7731", WIKI), mark("short", WIKI)] }),
            attach("n", "bmV3"),
            attach("N", ""),
            json!({ "detach": "n" }),
        ];
        for _ in 0..2 {
            self.change(&profile, dice.pick(&later));
        }
        let sites = dice.maybe(2, &[[API, WIKI], [other_port, WIKI]]);
        self.start_on(Some(&profile), json!({ "sites": sites, "browser": false }));
        let uses = [("a", API), ("a", other_port), ("b", other_port)];
        self.call_all(
            uses.map(|(name, site)| json!({ "fetch": { "url": site, "credential": name, "headers": { "x-KEY": "mine" } } })),
        );
        let texts =
            [(API, "amber-7731-fox"), (WIKI, "amber-7731"), (WIKI, TOKENS[0]), (API, TOKENS[1])];
        self.call_all(texts.map(|(origin, text)| intent_to_put(origin, text)));
        self.call("intent", json!({ "url": other_port, "credential": "b" }));
        self.call("send", json!({ "url": other_port, "credential": "c", "intent": "latest" }));
        self.call_all([json!({ "file": "n" }), json!("brief")]);
    }

    /// Changes at one time, to one profile and to another owner's of the same name.
    pub(super) fn change_at_once(&mut self, dice: &mut Dice) {
        let profile = self.draft.name("own");
        let attach = |name: &str| json!({ "attach": { "name": name, "bytes": "dGVh" } });
        let others = format!("{profile}?owner=bob");
        self.change(&profile, attach("a"));
        self.change(&others, attach("z"));
        let lanes = ["b", "c", "d"].map(
            |name| json!({ "control": format!("POST /profiles/{profile}"), "body": attach(name) }),
        );
        self.draft.step(json!({ "together": lanes }));
        if let Some(whose) = dice.maybe(2, &[&profile, &others]) {
            self.draft.step(json!({ "control": format!("DELETE /profiles/{whose}") }));
        }
        self.draft.step(json!({ "control": "GET /profiles" }));
        self.change(&profile, attach("e"));
    }

    /// Changes at the edge of what a profile takes.
    pub(super) fn change_wrongly(&mut self, dice: &mut Dice) {
        let mark = |value: String| json!({ "marks": [{ "value": value }] });
        let import = |text: &str| json!({ "cookies": { "sites": [SHOP], "text": text } });
        let altered = |key: &str, value: Value| {
            let mut change = credential("a", API, TOKENS[0]);
            change["credential"]["credential"][key] = value;
            change
        };
        let changes = [
            password("http://shop.example/login", "sam", PASSWORDS[0]),
            password("http://shop.example:443/login", "sam", PASSWORDS[0]),
            password("http://localhost:3000/login", "Zoë@mail.example", PASSWORDS[0]),
            password("http://localhost.shop.example/login", "sam", PASSWORDS[0]),
            password("http://10.0.0.1/login", "sam", PASSWORDS[0]),
            password("https://sam@shop.example/login", "sam", PASSWORDS[0]),
            password(SHOP, "Éa", PASSWORDS[0]),
            password(SHOP, "sam\tx", PASSWORDS[0]),
            password(SHOP, "sam", ""),
            altered("site", json!("http://api.example")),
            altered("site", json!("http://127.0.0.1:3000")),
            altered("methods", json!([])),
            altered("methods", json!(["GET", "PU T"])),
            altered("path", json!("v1")),
            altered("field", json!("HOST")),
            altered("field", json!("Transfer-Encoding")),
            altered("field", json!("Connection")),
            altered("field", json!("X: y")),
            altered("scheme", json!("Bearer\r\nX:")),
            altered("secret", json!("k3yB0nd81zQwe\r\nX: y")),
            altered("secret", json!("")),
            credential("", API, TOKENS[0]),
            mark("1-2-3-4-5-6-7".to_owned()),
            mark(long_value(1024)),
            mark(long_value(1025)),
            mark(long_value(1023) + "é"),
            json!({ "marks": [] }),
            import("shop.example TRUE / FALSE 0 sid Ua17mDz40Ly82"),
            import("shop.example\tFALSE\t/\tFALSE\t0\tsid\tUa17mDz40Ly82;"),
            import("shop.example\tFALSE\tapp\tFALSE\t0\tsid\tUa17mDz40Ly82"),
            import("shop.example\tFALSE\t/\tFALSE\t9\tsid\tUa17mDz40Ly82"),
            import(
                r#"[{"domain":"shop.example","name":"a","value":"b","secure":"Ua17mDz40Ly82"}]"#,
            ),
            import(r#"{"cookies":"Ua17mDz40Ly82"}"#),
            import(&format!("shop.example\tfalse\t/\tfalse\t\tsid\t{}", "-".repeat(4093))),
            import(&format!("shop.example\tfalse\t/\tfalse\t\tsid\t{}", "-".repeat(4094))),
            import(&format!("{}\n.shop.example\tTRUE\t/", sessions("new"))),
            import(&format!("{}\nmyshop.example\tTRUE\t/", sessions("new"))),
            json!({ "attach": { "name": "a\nb", "bytes": "" } }),
            json!({ "cookies": { "sites": [], "text": sessions("new") } }),
            json!({ "totp": { "site": MAIL, "key": TOTP_KEYS[0] } }),
        ];
        let profile = self.draft.name("own");
        for _ in 0..8 {
            // As text, so that an empty list is kept.
            self.change(&profile, dice.pick(&changes).to_string().into());
        }
        self.draft.step(json!({ "control": "GET /profiles" }));
    }
}

/// A `cookies.txt` for the mail site's domain, its host and the shop. `age` is in each value, and in one name.
pub(super) fn sessions(age: &str) -> String {
    [
        format!("#HttpOnly_.mail.example\tTRUE\t/\tFALSE\t0\tsid\t{age}Gk52rBn86Tw"),
        format!("mail.example\tFALSE\t/\tTRUE\t0\tdevice\t{age}Nf38xQe71Ps94Hc"),
        format!(".mail.example\tTRUE\t/\tFALSE\t0\t{age}\t1"),
        format!("#HttpOnly_shop.example\tFALSE\t/\tFALSE\t0\tsid\t{age}Ua17mDz40Ly"),
    ]
    .join("\n")
}

pub(super) fn password(page: &str, user: &str, password: &str) -> Value {
    json!({ "password": { "page": page, "user": user, "password": password } })
}

fn credential(name: &str, site: &str, secret: &str) -> Value {
    let terms = json!({ "site": site, "methods": ["GET"], "path": "/", "field": "X-Key", "secret": secret });
    json!({ "credential": { "name": name, "credential": terms } })
}
