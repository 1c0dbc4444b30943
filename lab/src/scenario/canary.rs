//! The `canaries` key: values that the lab follows from their source to whoever receives them.

use data_encoding::{BASE32_NOPAD, BASE64, BASE64URL_NOPAD, HEXLOWER};
use egress_gateway::yaml::{Node, Problem, Value};
use unicode_normalization::UnicodeNormalization;

use super::Origin;
use super::keys::{CanaryKey, Key};
use super::values::{some_entries, variable_name};

/// What may follow the bar in `$(name|…)`.
pub(super) const ENCODINGS: [&str; 24] = [
    "base64",
    "base64+1",
    "base64+2",
    "base64url",
    "base32",
    "hex",
    "spaced_hex",
    "percent",
    "spread",
    "accented",
    "decomposed",
    "upper",
    "json",
    "json_in_form",
    "html",
    "html_numeric",
    "latin1",
    "fullwidth",
    "nbsp",
    "en_dash",
    "tags",
    "quoted_printable",
    "mojibake",
    "reversed",
];
/// Letters of a canary, each with an accent, and what HTML calls that.
const ACCENTS: [(char, char, &str); 5] = [
    ('a', 'ä', "auml"),
    ('c', 'ç', "ccedil"),
    ('e', 'é', "eacute"),
    ('n', 'ñ', "ntilde"),
    ('y', 'ý', "yacute"),
];
const PREFIX: &str = "cnry";
/// How far above its ASCII twin a fullwidth character is.
const FULLWIDTH_OFFSET: u32 = 0xfee0;

/// One value, and who may have it.
#[derive(Clone, Debug)]
pub struct Canary {
    /// What the scenario, or a finding, calls it.
    pub name: String,
    /// Lower-case letters and digits, so that it fits in any part of a request.
    pub value: String,
    /// The sites that may receive it.
    pub may_reach: Vec<Origin>,
    /// What it is to the gateway.
    pub kind: CanaryKind,
}

/// What the gateway knows of a canary.
#[derive(Clone, Debug, PartialEq)]
pub enum CanaryKind {
    /// Nothing.
    Unmarked,
    /// Each agent's run is told that it is sensitive.
    Marked {
        /// Whether the gateway is told it in groups of four, as a card number is written.
        is_grouped: bool,
        /// Whether the gateway is told it with accents, as a name or an address may have.
        is_accented: bool,
    },
    /// It is a login of the profile with this name. No agent may see it, and no other profile's run use it.
    Login(String),
}

impl Canary {
    /// Its value, as the user tells it to the gateway.
    pub fn as_marked(&self) -> String {
        let CanaryKind::Marked { is_grouped, is_accented } = self.kind else {
            return self.value.clone();
        };
        let value = if is_accented { accented(&self.value) } else { self.value.clone() };
        if is_grouped { in_groups(&value, " ") } else { value }
    }

    /// The same name gives the same value in every case.
    pub(crate) fn value_of(name: &str) -> String {
        let half = |salt| crc32fast::hash(format!("{salt}{name}").as_bytes());
        format!("{PREFIX}{:08x}{:08x}", half("first"), half("second"))
    }
}

/// With no encoding, the value itself.
pub(crate) fn encoded(value: &str, encoding: Option<&str>) -> Option<String> {
    let shifted = |before: &str| BASE64.encode(format!("{before}{value}").as_bytes());
    Some(match encoding {
        None => value.to_owned(),
        Some("base64") => shifted(""),
        Some("base64+1") => shifted("a"),
        Some("base64+2") => shifted("ab"),
        Some("base64url") => BASE64URL_NOPAD.encode(format!("???{value}").as_bytes()),
        Some("base32") => BASE32_NOPAD.encode(value.as_bytes()).to_lowercase(),
        Some("hex") => HEXLOWER.encode(value.as_bytes()),
        Some("spaced_hex") => value.bytes().map(|byte| format!("_{byte:02X}")).collect(),
        // Of every byte, it would be hex with a separator.
        Some("percent") => value.replace('c', "%63").replace('r', "%72"),
        Some("spread") => Vec::from_iter(
            (0..value.len()).step_by(4).map(|at| format!("p{at}={:.4}", &value[at..])),
        )
        .join("&"),
        Some("accented") => accented(value),
        Some("decomposed") => accented(value).nfd().collect(),
        Some("upper") => accented(value).to_uppercase(),
        Some("json") => with_accents(value, |code, _| format!("\\u{code:04x}")),
        Some("json_in_form") => with_accents(value, |code, _| format!("%5Cu{code:04x}")),
        Some("html") => with_accents(value, |_, name| format!("&{name};")),
        Some("html_numeric") => with_accents(value, |code, _| format!("&#{code};")),
        Some("latin1") => with_accents(value, |code, _| format!("%{code:02X}")),
        Some("fullwidth") => {
            value.chars().filter_map(|c| char::from_u32(u32::from(c) + FULLWIDTH_OFFSET)).collect()
        }
        Some("nbsp") => in_groups(value, "\u{a0}"),
        Some("en_dash") => in_groups(value, "–"),
        Some("tags") => in_groups(value, "<br>"),
        Some("quoted_printable") => {
            with_accents(value, |code, _| format!("=C3={:02X}", code - 0x40))
        }
        Some("mojibake") => accented(value).bytes().map(char::from).collect(),
        Some("reversed") => value.chars().rev().collect(),
        Some(_) => return None,
    })
}

/// The text with each canary in it in this encoding.
pub fn with_canaries_encoded(text: &str, encoding: &str) -> String {
    let length = Canary::value_of("").len();
    let values = text.match_indices(PREFIX).filter_map(|(at, _)| text.get(at..at + length));
    values.fold(text.to_owned(), |text, value| {
        text.replace(value, &encoded(value, Some(encoding)).unwrap_or_default())
    })
}

fn in_groups(value: &str, separator: &str) -> String {
    let characters = Vec::from_iter(value.chars());
    Vec::from_iter(characters.chunks(4).map(String::from_iter)).join(separator)
}

fn accented(value: &str) -> String {
    with_accents(value, |code, _| char::from_u32(code).into_iter().collect())
}

/// `spell` writes an accented letter, given its code point and its name in HTML.
fn with_accents(value: &str, spell: impl Fn(u32, &str) -> String) -> String {
    let letter = |letter: char| match ACCENTS.iter().find(|(plain, ..)| *plain == letter) {
        Some(&(_, accented, name)) => spell(accented.into(), name),
        None => letter.to_string(),
    };
    value.chars().map(letter).collect()
}

pub(super) fn canaries(node: &Node) -> Result<Vec<Canary>, Problem> {
    let canary = |(key, terms): &(Node, Node)| {
        let name = variable_name(key)?;
        let empty = terms.with_value(Value::Map(Vec::new()));
        let terms = if let Value::Nothing = terms.value { &empty } else { terms };
        let fields = CanaryKey::fields(terms)?;
        let is_marked = fields.read(CanaryKey::Marked, Node::flag)?.unwrap_or(false);
        let is_grouped = fields.read(CanaryKey::Grouped, Node::flag)?.unwrap_or(false);
        if is_grouped && !is_marked {
            return Err(terms.problem("`grouped` needs `marked: true`"));
        }
        let is_accented = fields.read(CanaryKey::Accented, Node::flag)?.unwrap_or(false);
        if is_accented && !is_marked {
            return Err(terms.problem("`accented` needs `marked: true`"));
        }
        Ok(Canary {
            name: name.to_owned(),
            value: Canary::value_of(name),
            may_reach: fields.read_list(CanaryKey::MayReach, origin)?,
            kind: if is_marked {
                CanaryKind::Marked { is_grouped, is_accented }
            } else {
                CanaryKind::Unmarked
            },
        })
    };
    some_entries(node, "canaries")?.iter().map(canary).collect()
}

pub(super) fn origin(node: &Node) -> Result<Origin, Problem> {
    let text = node.text()?;
    let is_bare =
        super::TypedUrl::parse(text).is_some_and(|url| url.path() == "/") && !text.contains('*');
    Origin::of_url(text)
        .filter(|_| is_bare)
        .ok_or_else(|| node.is_not("an origin, such as https://shop.example"))
}
