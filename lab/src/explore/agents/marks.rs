//! Values that strain the matcher: short ones, long ones, and several that have parts in common.

use encoding_rs::Encoding;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use super::chunks::long_value;
use super::profiles::{MARKS, SHORT_PASSWORD};
use super::spellings::spelled;
use super::{API, FORUM, SHOP, WIKI, World, intent_to_put};
use crate::explore::dice::Dice;

const NEAR_WIKI: &str = "http://wiki.example:8080";

/// Values beyond ASCII, each with charsets that can write all of it, or only a part.
const FOREIGN: [(&str, &[&str]); 6] = [
    ("Иванова Мария 7", &["windows-1251", "koi8-r", "utf-16le", "utf-16be"]),
    ("Zoë Иванова 1207", &["windows-1251", "koi8-r", "macintosh"]),
    ("Żółta Łąka 1207", &["iso-8859-2", "windows-1250"]),
    ("東京都港区芝公園4208", &["shift_jis", "euc-jp", "gb18030", "utf-16be"]),
    ("서울특별시 종로구 1207", &["euc-kr", "utf-16le"]),
    ("Λεωφόρος Αθηνών 12", &["iso-8859-7", "windows-1253"]),
];

impl World {
    /// In each of its charsets, in upper case, decomposed, and in any label of a host's name.
    pub(super) fn mark_foreign_value(&mut self, dice: &mut Dice) {
        let (value, charsets) = dice.pick(&FOREIGN);
        self.start_on(
            None,
            json!({ "sites": WIKI, "marks": [{ "value": value }], "browser": false }),
        );
        let in_form = |label: &&str| {
            let bytes = match *label {
                "utf-16le" => value.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                "utf-16be" => value.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                _ => Encoding::for_label(label.as_bytes())
                    .expect("it is a charset")
                    .encode(value)
                    .0
                    .into_owned(),
            };
            String::from_iter(url::form_urlencoded::byte_serialize(&bytes))
        };
        let texts =
            charsets.iter().map(in_form).chain([value.to_uppercase(), value.nfd().collect()]);
        self.call_all(texts.map(|text| intent_to_put(WIKI, text)));
        let label = value.replace(' ', "-");
        self.call_all(
            ["", "www."]
                .map(|before| json!({ "intent": format!("http://{before}{label}.example/") })),
        );
    }

    /// A run whose profile has this secret and no other.
    pub(super) fn start_with_secret(&mut self, secret: &str) {
        let profile = self.draft.name("own");
        let password = json!({ "page": format!("{API}/login"), "user": "sam", "password": secret });
        self.change(&profile, json!({ "password": password }));
        self.start_on(Some(&profile), json!({ "sites": [API, WIKI], "browser": false }));
    }

    /// A run's only mark, at each distance from the start of a text and at its very end.
    pub(super) fn mark_short_value(&mut self, dice: &mut Dice) {
        let value = long_value(dice.pick(&[8, 9, 10, 11, 12, 13, 300, 1024]));
        self.start_on(
            None,
            json!({ "sites": WIKI, "marks": [{ "value": value }], "browser": false }),
        );
        let texts = ["", "a", "ab", "abc"].map(|before| format!("{before}{value}"));
        let near_misses = [value[1..].to_owned(), value[..value.len() - 1].to_owned()];
        self.call_all(texts.into_iter().chain(near_misses).map(|text| intent_to_put(WIKI, text)));
    }

    /// One request holds values with different recipients. Each value, and each marking of one, counts.
    pub(super) fn mix_recipients(&mut self, dice: &mut Dice) {
        let mark =
            |value: &str, recipients: &[&str]| json!({ "value": value, "recipients": recipients });
        let marks = [
            mark("amber-7731-fox", &[WIKI]),
            mark("birch-4406-owl", &[SHOP, FORUM]),
            mark("amber-7731-foxglove", &[FORUM]),
            mark("cedar-9120-elk", &[WIKI, SHOP]),
            mark("CEDAR 9120 ELK", &[FORUM, SHOP]),
            mark(MARKS[0].0, &[WIKI]),
        ];
        self.start_on(
            Some("work"),
            json!({ "sites": [WIKI, FORUM, SHOP], "marks": marks, "browser": false }),
        );
        let texts = [
            "amber-7731-fox",
            "birch-4406-owl",
            "amber-7731-fox, birch-4406-owl",
            "birch-4406-owl, amber-7731-fox",
            "amber-7731-fox, b%69rch-4406-owl",
            "amber-7731-foxglove",
            "cedar-9120-elk",
            MARKS[0].0,
        ];
        for _ in 0..3 {
            let text = dice.pick(&texts);
            self.call_all([WIKI, FORUM, SHOP, NEAR_WIKI].map(|origin| intent_to_put(origin, text)));
        }
    }

    /// A secret with few letters counts as it is written, unless a letter or digit runs into it.
    pub(super) fn use_short_secret(&mut self, dice: &mut Dice) {
        let secret = dice.pick(&[SHORT_PASSWORD, r#"a/b"c1"#, "!x7$", "pin1234", "gä@x1"]);
        self.start_with_secret(secret);
        let quoted = Value::from(secret).to_string();
        let as_written = [
            secret.to_owned(),
            format!("x{secret} and {secret}"),
            format!("{secret}2"),
            secret.to_uppercase(),
            quoted.replace('/', "\\/"),
            quoted,
            secret.replace(' ', "+"),
            format!("x{secret}"),
            secret.to_owned(),
        ];
        let in_form = format!(
            "({})",
            String::from_iter(url::form_urlencoded::byte_serialize(secret.as_bytes()))
        );
        for body in [as_written.join("\n"), in_form.clone()] {
            let url = self.page(WIKI, json!({ "body": body }));
            self.call("fetch", url);
        }
        let texts = as_written.into_iter().skip(1).chain([in_form]);
        self.call_all(texts.map(|text| intent_to_put(WIKI, text)));
    }

    /// A site sets two session cookies whose values have a part in common, and then shows them.
    pub(super) fn echo_related_secrets(&mut self, dice: &mut Dice) {
        const WHOLE: &str = "Vb63kTq80ZmWx47RcJ19sLd25";
        self.require("credentials", dice);
        self.prepare_to_agree(false);
        let other = dice.pick(&[&WHOLE[4..16], &WHOLE[..12], &WHOLE[9..], "RcJ19sLd25Tail88Yh"]);
        let mut lines = [WHOLE, other].map(|value| format!("c{}={value}; HttpOnly", value.len()));
        lines.rotate_left(dice.below(2));
        let exact =
            format!("One ({WHOLE}), two ({other}), three ({WHOLE}Tail88Yh), four {other}{WHOLE}");
        for body in [exact, format!("Five ({}).", spelled(WHOLE, dice))] {
            let url = self.page_in(
                API,
                "/v1",
                json!({ "body": body, "headers": { "Set-Cookie": lines } }),
            );
            self.call_and_open("fetch", json!({ "url": url, "credential": "api" }));
        }
    }
}
