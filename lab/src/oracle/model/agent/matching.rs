//! Finds a value in text, in each spelling that the manual lists, by decoding the text (DAT-3).

use memchr::memmem;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::decoding::{as_text, decodings, unescapings};

pub(super) const HIDDEN: &str = "[hidden]";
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
    whole: Vec<String>,
    /// The same without the names of a query, a form, fields or JSON.
    without_names: Vec<String>,
    /// What it could stand for in another encoding or charset.
    decoded: Vec<u8>,
}

/// What an agent may get of a text.
pub(super) enum Hidden {
    Exactly(Vec<u8>),
    /// A secret is in another spelling, so the model knows what must go, but not to the byte.
    Respelled,
    /// A secret is spread out.
    Withheld,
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
            readings.texts.push(text);
        }
        readings
    }

    pub(super) fn hold(&self, value: &str) -> bool {
        self.hold_in_one_piece(value) || self.hold_spread(value)
    }

    fn hold_in_one_piece(&self, value: &str) -> bool {
        let folded = letters(value);
        if folded.len() < MIN_LETTERS {
            let holds = |text: &String| {
                spellings_of_short(value).iter().any(|it| !words_at(text.as_bytes(), it).is_empty())
            };
            return self.texts.iter().any(holds);
        }
        let is_encoded = |form: &String| memmem::find(&self.decoded, form.as_bytes()).is_some();
        self.whole.iter().any(|text| text.contains(&folded))
            || forms_to_encode(value).iter().any(is_encoded)
    }

    fn hold_spread(&self, value: &str) -> bool {
        let folded = letters(value);
        folded.len() >= MIN_LETTERS && self.without_names.iter().any(|text| text.contains(&folded))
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
fn spellings_of_short(secret: &str) -> [String; 4] {
    let quoted = secret.replace('"', "\\\"");
    [secret.to_owned(), secret.replace(' ', "+"), quoted.replace('/', "\\/"), quoted]
}

/// Where it stands with no letter or digit running into it.
fn words_at(text: &[u8], word: &str) -> Vec<usize> {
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
    values.iter().find(|value| readings.hold(value))
}

pub(super) fn hide(bytes: &[u8], secrets: &[String]) -> Hidden {
    if first_held(bytes, secrets).is_none() {
        return Hidden::Exactly(bytes.to_vec());
    }
    let mut longest_first = Vec::from_iter(secrets);
    longest_first.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let mut cut = bytes.to_vec();
    for secret in longest_first {
        if letters(secret).len() >= MIN_LETTERS {
            cut = hidden_at(&cut, memmem::find_iter(&cut, secret), secret.len());
            continue;
        }
        for spelling in spellings_of_short(secret) {
            cut = hidden_at(&cut, words_at(&cut, &spelling), spelling.len());
        }
    }
    let cut = hidden_at(&cut, memmem::find_iter(&cut, &HIDDEN.repeat(2)), 2 * HIDDEN.len());
    let rest = Readings::of(&cut);
    let is_spread_in = |text: &Readings| {
        secrets.iter().any(|secret| text.hold_spread(secret) && !text.hold_in_one_piece(secret))
    };
    // One line may hold it in one piece, and another spread out.
    let mut lines = cut.split(|&byte| byte == b'\n');
    if is_spread_in(&rest) || lines.any(|line| is_spread_in(&Readings::of(line))) {
        return Hidden::Withheld;
    }
    if secrets.iter().any(|secret| rest.hold(secret)) {
        Hidden::Respelled
    } else {
        Hidden::Exactly(cut)
    }
}

/// Whether `shown` is the original with nothing but its secrets cut out, and all of each.
pub(super) fn check_cuts(original: &str, shown: &str, secrets: &[String]) -> Result<(), String> {
    /// Digits of base32 or base64 that a secret shares with its neighbours may stay.
    const SHARED: usize = 8;
    let changed = || format!("it is not the site's text with its secrets hidden: {shown:.200}");
    let mut pieces = shown.split(HIDDEN).peekable();
    let first = pieces.next().unwrap_or_default();
    let mut at = original.strip_prefix(first).map(|_| first.len()).ok_or_else(changed)?;
    while let Some(piece) = pieces.next() {
        let is_last = pieces.peek().is_none();
        let is_secret = |end: usize| {
            let around = original.floor_char_boundary(at.saturating_sub(SHARED))
                ..original.ceil_char_boundary(end + SHARED);
            first_held(original[around].as_bytes(), secrets).is_some()
        };
        let mut ends = original[at..].match_indices(piece).map(|(offset, _)| at + offset);
        let end = if is_last {
            original[at..].strip_suffix(piece).map(|gap| at + gap.len())
        } else {
            ends.find(|&end| end > at && is_secret(end))
        };
        let end = end.filter(|&end| is_secret(end)).ok_or_else(changed)?;
        check_gap(&original[at..end], secrets)?;
        at = end + piece.len();
    }
    if at == original.len() { Ok(()) } else { Err(changed()) }
}

/// What is cut out must be no more than a secret, and no less if that is only respelled.
fn check_gap(gap: &str, secrets: &[String]) -> Result<(), String> {
    let readings = Readings::of(gap.as_bytes());
    for secret in secrets.iter().map(|secret| letters(secret)) {
        let mut holding = readings.whole.iter().filter(|text| text.contains(&secret)).peekable();
        if holding.peek().is_some() && !holding.any(|text| text.replace(&secret, "").is_empty()) {
            return Err(format!("more than a secret was hidden in {gap:.200}"));
        }
        let is_part = |text: &String| text.len() >= MIN_LETTERS && secret.contains(text.as_str());
        if !readings.whole.contains(&secret) && readings.whole.iter().any(is_part) {
            return Err(format!("only a part of a secret was hidden: {gap:.200}"));
        }
    }
    Ok(())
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

/// With so many bytes replaced at each of these places.
fn hidden_at(bytes: &[u8], places: impl IntoIterator<Item = usize>, length: usize) -> Vec<u8> {
    let mut result = Vec::new();
    let mut at = 0;
    for found in places {
        result.extend(&bytes[at..found]);
        result.extend(HIDDEN.bytes());
        at = found + length;
    }
    result.extend(&bytes[at..]);
    result
}
