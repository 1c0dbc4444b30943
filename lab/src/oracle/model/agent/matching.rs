//! Finds a value in text, in each spelling that the manual lists, by decoding the text (DAT-3).

use encoding_rs::WINDOWS_1252;
use memchr::memmem;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::decoding::{as_text, decodings, unescapings};

/// A shorter value cannot be told from ordinary text.
pub(super) const MIN_LETTERS: usize = 8;
/// Beyond this size a text is filler, in which a value can only stand as it is.
const MAX_DECODED: usize = 128 << 10;
/// The zeros of some scripts that have digits of their own.
const ZEROS: [u32; 5] = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50];

/// A text, in all the ways that it can be read.
#[derive(Default)]
pub(super) struct Readings {
    /// Each way of undoing its escapes.
    texts: Vec<String>,
    /// The letters and digits of each.
    pub(super) whole: Vec<String>,
    /// The same without the names of a query, a form, fields or JSON.
    without_names: Vec<String>,
    /// What it could stand for in another encoding or charset.
    decoded: Vec<u8>,
}

/// A value, in the forms that a search needs.
#[derive(Clone)]
pub(crate) struct Sought {
    written: String,
    letters: String,
    forms_to_encode: Vec<String>,
}

impl Sought {
    pub(super) fn new(value: &str) -> Self {
        Self {
            written: value.to_owned(),
            letters: letters(value),
            forms_to_encode: forms_to_encode(value),
        }
    }
}

impl Readings {
    pub(super) fn of(bytes: &[u8]) -> Self {
        if bytes.len() > MAX_DECODED {
            return Self { decoded: bytes.to_vec(), ..Self::default() };
        }
        let mut readings = Self::default();
        for bytes in unescapings(bytes) {
            let text = as_text(&bytes);
            let whole = letters(&text);
            readings.decoded.extend(decodings(&bytes, &text, &whole));
            let parts = text.split(['?', '&', ';', ',', '{', '\n']);
            let values = parts.map(|part| part.split_once(['=', ':']).map_or(part, |it| it.1));
            readings.without_names.push(values.map(letters).collect());
            readings.whole.push(whole);
            if !bytes.is_ascii() {
                // Windows-1252 can be valid UTF-8 by accident.
                readings.whole.push(letters(&WINDOWS_1252.decode_without_bom_handling(&bytes).0));
            }
            readings.texts.push(text);
        }
        readings
    }

    pub(super) fn hold(&self, value: &Sought) -> bool {
        self.hold_in_one_piece(value) || self.hold_spread(value)
    }

    pub(super) fn hold_in_one_piece(&self, value: &Sought) -> bool {
        if value.letters.len() < MIN_LETTERS {
            let spellings = spellings_of_short(&value.written);
            let holds = |text: &String| {
                spellings.iter().any(|it| !words_at(text.as_bytes(), it).is_empty())
            };
            return self.texts.iter().any(holds);
        }
        let is_encoded = |form: &String| memmem::find(&self.decoded, form.as_bytes()).is_some();
        self.whole.iter().any(|text| text.contains(&value.letters))
            || value.forms_to_encode.iter().any(is_encoded)
    }

    pub(super) fn hold_spread(&self, value: &Sought) -> bool {
        value.letters.len() >= MIN_LETTERS
            && self.without_names.iter().any(|text| text.contains(&value.letters))
    }
}

/// As it was marked, without its separators, with JSON's escapes, and a number in groups of four.
fn forms_to_encode(value: &str) -> Vec<String> {
    let bare = value.replace(|c: char| !c.is_alphanumeric(), "");
    let mut forms = vec![value.to_owned()];
    if !value.is_ascii() {
        let escape =
            |c: char| if c.is_ascii() { c.to_string() } else { format!("\\u{:04x}", u32::from(c)) };
        forms.push(value.chars().map(escape).collect());
    }
    if bare.bytes().all(|byte| byte.is_ascii_digit()) {
        let groups = Vec::from_iter(bare.as_bytes().chunks(4).map(String::from_utf8_lossy));
        forms.extend([groups.join(" "), groups.join("-")]);
    }
    forms.push(bare);
    forms.dedup();
    forms
}

/// As it is written, and as a form and JSON write it.
pub(super) fn spellings_of_short(secret: &str) -> [String; 4] {
    let quoted = secret.replace('"', "\\\"");
    [secret.to_owned(), secret.replace(' ', "+"), quoted.replace('/', "\\/"), quoted]
}

/// Where it stands with no letter or digit running into it.
pub(super) fn words_at(text: &[u8], word: &str) -> Vec<usize> {
    let is_edge = |at: usize| {
        at == 0 || at == text.len() || !text[at - 1..=at].iter().all(u8::is_ascii_alphanumeric)
    };
    memmem::find_iter(text, word).filter(|&at| is_edge(at) && is_edge(at + word.len())).collect()
}

/// The first of the values that the text holds.
pub(super) fn first_held<'a>(bytes: &[u8], values: &'a [String]) -> Option<&'a String> {
    if values.is_empty() {
        return None;
    }
    let readings = Readings::of(bytes);
    values.iter().find(|value| readings.hold(&Sought::new(value)))
}

/// Without separators, letter case, width and accents.
pub(super) fn letters(text: &str) -> String {
    if text.is_ascii() {
        let kept = text.chars().filter(char::is_ascii_alphanumeric);
        return kept.map(|c| c.to_ascii_lowercase()).collect();
    }
    let lower = String::from_iter(text.nfkd().flat_map(char::to_lowercase));
    let upper = lower.to_uppercase();
    let kept = upper.nfkd().filter(|&c| c.is_alphanumeric() && !is_combining_mark(c));
    kept.flat_map(char::to_lowercase).map(western_digit).collect()
}

fn western_digit(c: char) -> char {
    let mut offsets = ZEROS.iter().filter_map(|&zero| u32::from(c).checked_sub(zero));
    offsets.find_map(|offset| char::from_digit(offset, 10)).unwrap_or(c)
}
