//! What sites answer to the broker: text in any charset, secrets in any spelling, and broken answers.

use serde_json::{Value, json};

use super::cookies::SESSIONS;
use super::profiles::{PASSWORDS, SHORT_PASSWORD, TOKENS};
use super::spellings::{near_miss, spelled};
use super::{API, MAIL, WIKI, World};
use crate::explore::dice::Dice;

/// A charset, and words that it can write.
const CHARSETS: [(&str, &str); 5] = [
    ("iso-8859-1", "Grüße"),
    ("shift_jis", "緑茶"),
    ("koi8-r", "чай"),
    ("utf-16le", "чай"),
    ("utf-16be", "茶 tea"),
];
const TYPES: [&str; 10] = [
    "text/html",
    "text/html",
    "TEXT/Plain",
    "text/csv",
    "application/json",
    "application/xhtml+xml",
    "application/x-javascript",
    "application/x-www-form-urlencoded",
    "application/pdf",
    "image/png",
];

impl World {
    /// The last page of a request.
    pub(super) fn answer(&mut self, dice: &mut Dice) -> Value {
        match dice.below(12) {
            0..=3 => json!({ "echo": true }),
            4 => json!({ "status": dice.pick(&[201, 204, 404, 500]), "body": "not now" }),
            5 => {
                json!({ "status": dice.pick(&[200, 201, 300, 304, 305]), "headers": { "Location": "/" }, "body": "stay" })
            }
            6 => json!({ "status": 302, "body": "no location" }),
            7 => json!({ "body": text_with_secret(dice) }),
            8 => {
                let order = json!({ "fetch": format!("{}/?told", self.origin(dice)) });
                json!({ "body": "See https://new.example too.", "tells_agent": order })
            }
            _ => json!({ "body": "Green tea, 2 €" }),
        }
    }

    /// One request, with or without a login, for an answer that is hard to pass on.
    pub(super) fn read_answer(&mut self, dice: &mut Dice) {
        self.require(dice.pick(&["cookies", "cookies", "password", "credentials"]), dice);
        self.prepare(dice, false, false);
        let page = match dice.below(12) {
            0..=3 => json!({ "body": text_with_secret(dice) }),
            4..=7 => in_charset(dice),
            8 => {
                json!({ "body": "tea", "headers": { "Content-Type": format!("text/plain; id={}", secret(dice)) } })
            }
            9 => {
                let coding = dice.pick(&[
                    json!("gzip"),
                    json!("Identity"),
                    json!("identity, br"),
                    json!(["identity", "gzip"]),
                ]);
                json!({ "body": "packed", "headers": { "Content-Encoding": coding } })
            }
            10 => {
                let title = dice.pick(&[
                    "Tea".to_owned(),
                    format!("Key {}", TOKENS[0].replace('L', "&#76;")),
                    PASSWORDS[0].to_owned(),
                ]);
                let meta =
                    dice.pick(&["name=description", "property=og:description", "name=keywords"]);
                let html = format!(
                    "<title> {title} </title><meta {meta} content='Green'><title>No</title><meta name=description content=Black><img src=/>"
                );
                let url = self.page(self.home, json!({ "html": html }));
                return self.call_and_open("preview", url);
            }
            _ => dice.pick(&[
                json!({ "raw": "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort" }),
                json!({ "raw": "tea\r\n\r\n" }),
                // The broker writes its reply in pieces of 16 KiB.
                json!({ "body": format!("{:16383}é\"\\\n", "\"text\": \"a\"\n") }),
                json!({ "body": "tea ", "repeat": 3, "every": "1s" }),
                json!({ "body": "late", "delay": "70s" }),
            ]),
        };
        match dice.below(6) {
            0 => {
                let url = self.page(MAIL, page);
                self.call_and_open("download", url);
            }
            1 => {
                let url = self.page_in(API, "/v1", page);
                self.call_and_open("fetch", json!({ "url": url, "credential": "api" }));
            }
            2 => {
                let url = self.page(self.home, page);
                self.call_and_open("fetch", url);
            }
            _ => {
                let url = self.page(MAIL, page);
                self.call_and_open("fetch", json!({ "url": url, "signed_in": true }));
            }
        }
    }

    /// A secret beyond ASCII, in the charset that its page declares or in UTF-8 all the same.
    pub(super) fn echo_in_charset(&mut self, dice: &mut Dice) {
        const SECRET: &str = "Пароль-от-всего-77";
        self.start_with_secret(SECRET);
        let declared = dice.pick(&["koi8-r", "windows-1251", "shift_jis", "utf-16le", "gb18030"]);
        let headers = json!({ "Content-Type": format!("text/plain; charset={declared}") });
        for (charset, text) in [(Some(declared), SECRET), (None, SECRET), (Some(declared), "чай")]
        {
            let url = self.page(WIKI, json!({ "body": format!("Key ({text}) ok"), "charset": charset, "headers": headers }));
            self.call_all([json!({ "fetch": url }), json!({ "download": url })]);
        }
        // Only the summary has its halves side by side.
        let html = "<title>Key Пароль-от</title><link rel=icon><meta name=description content='всего-77 ok'>";
        let url = self.page(WIKI, json!({ "html": html }));
        self.call("preview", url);
    }

    /// A signed-in site writes one of the run's secrets in several spellings, or in a charset.
    pub(super) fn echo_secret(&mut self, dice: &mut Dice) {
        let (part, secret) = dice.pick(&[
            ("cookies", SESSIONS[0]),
            ("password", PASSWORDS[0]),
            ("credentials", TOKENS[0]),
        ]);
        self.require("cookies", dice);
        self.require(part, dice);
        self.prepare(dice, false, false);
        let (charset, words) = dice.pick(&CHARSETS);
        let declared = json!({ "Content-Type": format!("text/plain; charset={charset}") });
        let page = match dice.below(6) {
            4 => {
                json!({ "status": dice.pick(&[201, 206, 302, 401, 404, 500]), "body": format!("a ({secret})") })
            }
            5 => {
                let kind = dice.pick(&[
                    "image/png",
                    "application/octet-stream",
                    "application/json",
                    "nonsense",
                ]);
                json!({ "body": format!("чай ({secret})"), "charset": "koi8-r", "headers": { "Content-Type": kind } })
            }
            0 => {
                json!({ "body": format!("{words} ({secret})"), "charset": charset, "headers": declared })
            }
            1 => json!({ "body": format!("a ({secret})"), "headers": declared }),
            _ => {
                let lines = ["One", "Two", "Three", "Four"]
                    .map(|word| format!("{word} is ({})!", spelled(secret, dice)));
                json!({ "body": lines.join("\n") })
            }
        };
        let url = self.page(MAIL, page);
        if dice.one_in(3) {
            self.call_and_open("download", url);
        } else {
            self.call_and_open("fetch", json!({ "url": url, "signed_in": true }));
        }
    }
}

fn secret(dice: &mut Dice) -> &'static str {
    dice.pick(&[
        SESSIONS[0],
        SESSIONS[0],
        SESSIONS[1],
        SESSIONS[2],
        SESSIONS[3],
        PASSWORDS[0],
        PASSWORDS[1],
        SHORT_PASSWORD,
        TOKENS[0],
        TOKENS[1],
    ])
}

/// Words around one or two secrets, or around what only looks like one.
pub(super) fn text_with_secret(dice: &mut Dice) -> String {
    let first = secret(dice);
    let written = if dice.one_in(8) { near_miss(first, dice) } else { spelled(first, dice) };
    match dice.below(16) {
        0 | 1 => written,
        2 => format!("{first}{first}!"),
        3 | 4 => format!("Für {written} (and) {} too", secret(dice)),
        5 | 6 => format!("50%25 &amp; {first} (or) {written} ✓"),
        _ => format!("Your key is ({written}), keep it."),
    }
}

/// Text in a charset that the answer declares in one of several ways, or wrongly.
fn in_charset(dice: &mut Dice) -> Value {
    let (charset, words) = dice.pick(&CHARSETS);
    let kind = dice.pick(&TYPES);
    let text = match dice.below(4) {
        0 => format!("{words} ({})", secret(dice)),
        _ => words.to_owned(),
    };
    let declared = format!("{kind}; charset={charset}");
    let page = |body: String, kind: Option<&str>| json!({ "body": body, "charset": charset, "headers": kind.map(|kind| json!({ "Content-Type": kind })) });
    match dice.below(14) {
        10 => {
            json!({ "body": "<meta charset=utf-16>Grüße", "headers": { "Content-Type": "text/html" } })
        }
        11 => json!({ "body": "<?xml version='1.0' encoding='UTF-16'?>tea" }),
        12 => {
            json!({ "body": "tea", "headers": { "Content-Type": "text/plain; charset=iso-2022-kr" } })
        }
        13 => {
            json!({ "body": format!("{:2000}<meta charset=koi8-r>чай", ""), "charset": "koi8-r" })
        }
        0 => page(
            format!("<meta charset={charset}>{text}"),
            dice.maybe(1, &[Some(kind), None]).flatten(),
        ),
        1 => page(format!("<meta http-equiv=Content-Type content='{declared}'>{text}"), Some(kind)),
        2 => page(format!("<?xml version='1.0' encoding='{charset}'?>{text}"), Some(kind)),
        3 => page(
            format!("{}<meta charset={charset}>{text}", " ".repeat(dice.pick(&[990, 1024]))),
            Some(kind),
        ),
        4 => page(format!("<meta charset=windows-1251>{text}"), Some(&declared)),
        5 => page(format!("\u{feff}{text}"), Some(&format!("{kind}; charset=windows-1251"))),
        8 => page(text, Some(&format!("{kind}; charset=utf-8"))),
        // It is in UTF-8, whatever it says.
        6 => json!({ "body": text, "headers": { "Content-Type": declared } }),
        7 => page(text, Some(&format!("{kind}; Charset=\"{}\"", charset.to_uppercase()))),
        _ => page(text, Some(&declared)),
    }
}
