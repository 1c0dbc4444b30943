//! What the operator stores in the profile, before a run and after it (VLT-1, VLT-3).

use serde_json::{Value, json};

use super::cookie_files::exported_file;
use super::{API, BLOG, LOOK_ALIKES, MAIL, SHOP, World};
use crate::explore::dice::Dice;
use crate::scenario::Canary;

pub(super) const PASSWORDS: [&str; 2] = ["Tr0ub4dor-horse9", "ÄpfelUndBirnen77"];
/// It has too few letters to be found in any spelling.
pub(super) const SHORT_PASSWORD: &str = "p@ss w1";
pub(super) const TOKENS: [&str; 2] = ["sk-Live_4f9c2ab7d1e8", "k3yB0nd81zQwe"];
/// Each with those who may have it.
pub(super) const MARKS: [(&str, &[&str]); 5] = [
    ("4111 1907 2254 3386", &[SHOP]),
    ("Gärtnerstraße 12a", &[BLOG, MAIL]),
    ("pin47291", &[]),
    ("Οδυσσέας Λαΐδης", &[LOOK_ALIKES[0]]),
    // It begins as another does.
    ("4111 1907 2254 9071", &[MAIL]),
];
pub(super) const TOTP_KEYS: [&str; 15] = [
    "GEZDGNBVGY3TQOJQ",
    "gezd gnbv gy3t qojq gezd gnbv",
    "otpauth://totp/shop?secret=GEZDGNBVGY3TQOJQ&digits=8",
    "otpauth://totp/shop?secret=GEZDGNBVGY3TQOJQ&algorithm=sha256&period=60",
    "otpauth://totp/shop?algorithm=SHA512&digits=7&secret=MFRGGZDFMZTWQ2LK",
    "otpauth://totp/shop?secret=GEZDGNBVGY3TQOJQ&digits=9",
    "GEZDGNBV",
    "GEZD-GNBV-GY3T-QOJQ-GEZA====",
    // Its last letter has bits to spare.
    "GEZDGNBVGY3TQOJQGF",
    // For as long as a case lasts, their codes begin with a zero.
    "otpauth://totp/shop?secret=GEZDGNBVGY3TAMBU&period=9000000&digits=6",
    "otpauth://totp/shop?secret=GEZDGNBVGY3TAMBZ&period=9000000&digits=8",
    "otpauth://totp/shop?secret=GEZDGNBVGY3TQOJQ&digits=5",
    "otpauth://totp/shop?secret=GEZDGNBVGY3TQOJQ&period=0",
    "otpauth://totp/shop?secret=GEZDGNBVGY3TQOJQ&algorithm=MD5",
    "otpauth://hotp/shop?secret=GEZDGNBVGY3TQOJQ",
];

impl World {
    pub(super) fn store_profile(&mut self, dice: &mut Dice) {
        let marks =
            MARKS.map(|(value, recipients)| json!({ "value": value, "recipients": recipients }));

        // The invariants follow the logins that the lab makes up, into the store and the log.
        let followed = dice.maybe(12, &["https://vault.example"]);
        self.draft.add(
            "profiles",
            "work",
            json!({
                "cookies": followed,
                "passwords": followed.map(|site| format!("{site}/login")),
                "marks": marks,
                "files": { "notes": "green tea" },
            }),
        );
        if dice.one_in(3) {
            for part in ["cookies", "password", "credentials"] {
                self.require(part, dice);
            }
        }
    }

    /// Stores one part of the profile, unless that has been done.
    pub(super) fn require(&mut self, part: &'static str, dice: &mut Dice) {
        if self.stored.contains(&part) {
            return;
        }
        self.stored.push(part);
        self.is_run_stale = true;
        match part {
            "cookies" => {
                let sites = dice.pick(&[
                    &[MAIL, SHOP][..],
                    &[MAIL],
                    &[SHOP, MAIL, LOOK_ALIKES[0]],
                    &[MAIL, LOOK_ALIKES[1]],
                ]);
                let text = exported_file(dice, "");
                self.store(None, json!({ "cookies": { "sites": sites, "text": text } }));
            }
            "password" => {
                self.store(
                    None,
                    password(
                        SHOP,
                        "robin@mail.example",
                        dice.maybe(4, &[SHORT_PASSWORD]).unwrap_or(PASSWORDS[0]),
                    ),
                );
                if dice.one_in(4) {
                    self.store(
                        None,
                        password(MAIL, "sam", dice.pick(&[PASSWORDS[1], SHORT_PASSWORD])),
                    );
                }
                if let Some(key) = dice.maybe(1, &TOTP_KEYS).filter(|_| !dice.one_in(4)) {
                    self.store(None, json!({ "totp": { "site": SHOP, "key": key } }));
                }
            }
            _ => {
                self.store(None, credential("api", API, TOKENS[0], dice));
                let site = dice.pick(&[API, MAIL]);
                self.store(None, credential("other", site, TOKENS[1], dice));
            }
        }
    }

    /// A change or two, perhaps to another owner's profile of the same name, and then a look at it.
    pub(super) fn change_profile(&mut self, dice: &mut Dice) {
        self.require(dice.pick(&["cookies", "password", "credentials"]), dice);
        let owner = dice.maybe(4, &["bob"]);
        for _ in 0..dice.pick(&[1, 1, 2]) {
            let change = Self::any_change(dice);
            self.store(owner, change);
        }
        if dice.one_in(12) {
            let query = owner.map(|owner| format!("?owner={owner}")).unwrap_or_default();
            self.draft.step(json!({ "control": format!("DELETE /profiles/work{query}") }));
            self.store(None, json!({ "attach": { "name": "notes", "bytes": "bmV3" } }));
            if owner.is_none() {
                self.stored.clear();
            }
        }
        if dice.one_in(2) {
            self.draft.step(json!({ "control": "GET /profiles" }));
        }
        // The run that is under way keeps what it began with.
        if !self.run.is_empty() && dice.one_in(4) {
            self.call_bare("brief");
        }
        self.start(dice, false, false);
        self.call_bare("brief");
        let origin = dice.pick(&[MAIL, SHOP, LOOK_ALIKES[0], LOOK_ALIKES[3]]);
        self.call("fetch", json!({ "url": origin, "signed_in": true }));
    }

    fn any_change(dice: &mut Dice) -> Value {
        let site = dice.pick(&[
            MAIL,
            SHOP,
            SHOP,
            API,
            LOOK_ALIKES[0],
            LOOK_ALIKES[1],
            LOOK_ALIKES[3],
            LOOK_ALIKES[4],
        ]);
        match dice.below(12) {
            0 | 1 => json!({ "forget": site }),
            2..=4 => json!({ "cookies": { "sites": [site], "text": exported_file(dice, "2") } }),
            5 | 6 => {
                let user = dice.pick(&["robin@mail.example", "kim@home@mail.example", "jo", "sam"]);
                password(site, user, dice.pick(&[PASSWORDS[1], PASSWORDS[1], "two\nlines"]))
            }
            7 => json!({ "totp": { "site": site, "key": dice.pick(&TOTP_KEYS) } }),
            8 => credential(dice.pick(&["api", "third"]), site, dice.pick(&TOKENS), dice),
            9 => {
                let value = dice.pick(&[MARKS[0].0, MARKS[2].0, "a-new-secret-1", "1234-567"]);
                json!({ "marks": [{ "value": value, "recipients": [site] }] })
            }
            10 => {
                json!({ "attach": { "name": dice.pick(&["notes", "logo"]), "bytes": dice.pick(&["b29sb25n", "//79"]) } })
            }
            _ => json!({ "detach": dice.pick(&["notes", "Notes"]) }),
        }
    }

    fn store(&mut self, owner: Option<&str>, change: Value) {
        let query = owner.map(|owner| format!("?owner={owner}")).unwrap_or_default();
        self.draft
            .step(json!({ "control": format!("POST /profiles/work{query}"), "body": change }));
    }

    /// A value that some origins may not have: a mark, a password or a credential.
    pub(super) fn sensitive_value(&self, dice: &mut Dice) -> String {
        match dice.below(8) {
            0 => dice.pick(&[PASSWORDS[0], SHORT_PASSWORD, TOKENS[0], TOKENS[1]]).to_owned(),
            1 if self.has_card => Canary::value_of("card"),
            _ => Self::mark(dice).to_owned(),
        }
    }

    pub(super) fn mark(dice: &mut Dice) -> &'static str {
        dice.pick(&MARKS).0
    }
}

fn password(site: &str, user: &str, password: &str) -> Value {
    json!({ "password": { "page": format!("{site}/login"), "user": user, "password": password } })
}

fn credential(name: &str, site: &str, secret: &str, dice: &mut Dice) -> Value {
    let (field, scheme) = dice.pick(&[
        ("Authorization", Some("Bearer")),
        ("Authorization", Some("Bearer")),
        ("X-Api-Key", None),
        ("cookie", None),
    ]);
    let field = if dice.one_in(24) { "Content-Length" } else { field };
    let credential = json!({
        "site": site,
        "methods": dice.pick(&[&["GET"][..], &["GET", "POST"], &["get", "put", "POST", "HEAD"]]),
        "path": dice.pick(&["/v1", "/v1", "/v1/", "/"]),
        "field": field,
        "scheme": scheme,
        "secret": secret,
    });
    json!({ "credential": { "name": name, "credential": credential } })
}
