//! Finds canaries in text by decoding it every way that it could have been encoded.
//!
//! The gateway works the other way round, encoding its values, and the two share no code.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashSet;
use memchr::memmem::Finder;
use serde_json::{Map, Value};

use super::spelling;
use crate::scenario::Canary;

/// The digits of base64 that eight bytes take.
const MIN_ENCODED: usize = 11;

static HEX: Alphabet = Alphabet::of(b"0123456789abcdef");
static BASE32: Alphabet = Alphabet::of(b"abcdefghijklmnopqrstuvwxyz234567");
static BASE64: Alphabet =
    Alphabet::of(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
static BASE64URL: Alphabet =
    Alphabet::of(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");

struct Alphabet {
    /// The bits of one digit.
    width: u32,
    values: [Option<u8>; 256],
}

impl Alphabet {
    const fn of(digits: &[u8]) -> Self {
        let mut values = [None; 256];
        let mut value = 0;
        while value < digits.len() {
            values[digits[value] as usize] = Some(value as u8);
            value += 1;
        }
        Self { width: digits.len().ilog2(), values }
    }
}

/// Those that are in the text: plain, reversed, escaped, in any Unicode spelling, or in hex, base32 or base64.
pub(super) fn found_in<'a>(text: &str, canaries: &'a [Canary]) -> Vec<&'a Canary> {
    if canaries.is_empty() {
        return Vec::new();
    }
    let mut all_views = views(text);
    if let Some(plain) = spelling::plain(text)
        && !all_views.contains(&plain)
    {
        all_views.extend(views(&plain));
    }
    let finders = Vec::from_iter(canaries.iter().map(|canary| Finder::new(&canary.value)));
    let mut is_found = vec![false; canaries.len()];
    let mut look_at = |readings: &mut Vec<u8>| {
        for (is_found, finder) in is_found.iter_mut().zip(&finders) {
            *is_found = *is_found || finder.find(readings).is_some();
        }
        readings.clear();
    };
    let mut readings = Vec::new();
    for view in all_views {
        let lower = view.to_ascii_lowercase();
        readings.extend(lower.bytes().filter(u8::is_ascii_alphanumeric));
        let letters = readings.len();
        readings.extend_from_within(..);
        readings[letters..].reverse();
        look_at(&mut readings);
        let alphabets_differ = view.contains(['+', '/', '-', '_']);
        let decodings = [
            (&lower.replace("0x", ""), &HEX),
            (&lower, &BASE32),
            (&view, &BASE64),
            (&view, &BASE64URL),
        ];
        for (text, alphabet) in &decodings[..3 + usize::from(alphabets_differ)] {
            decode_at_each_bit(text, alphabet, &mut readings);
            look_at(&mut readings);
        }
    }
    canaries.iter().zip(is_found).filter(|&(_, is_found)| is_found).map(|(it, _)| it).collect()
}

/// A search for secrets in many texts, and in all that percent-encoding, JSON's escapes, hex, base32
/// or base64 in them could stand for. Unlike [`found_in`] it keeps letter case and punctuation, for
/// secrets that are not random.
pub(super) struct SecretSearch {
    finder: AhoCorasick,
    /// Words that decode to no secret. Most words of a log come again and again.
    harmless: HashSet<String>,
}

impl SecretSearch {
    pub(super) fn new<'a>(secrets: impl IntoIterator<Item = &'a String>) -> Self {
        let finder = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .dense_depth(1)
            .prefilter(false)
            .build(std::collections::BTreeSet::from_iter(secrets))
            .expect("the secrets are few and short");
        Self { finder, harmless: HashSet::default() }
    }

    /// One of the secrets that the text holds.
    pub(super) fn find(&mut self, text: &str) -> Option<String> {
        if self.finder.patterns_len() == 0 {
            return None;
        }
        let is_digit = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '-' | '_');
        percent_decodings(text).chain(json_strings(text)).find_map(|view| {
            let mut words = view.split(|c| !is_digit(c));
            self.in_bytes(view.as_bytes()).or_else(|| words.find_map(|word| self.in_word(word)))
        })
    }

    fn in_word(&mut self, word: &str) -> Option<String> {
        if word.len() < MIN_ENCODED || self.harmless.contains(word) {
            return None;
        }
        let mut readings = Vec::new();
        let lower = word.to_ascii_lowercase();
        decode_at_each_bit(&lower, &HEX, &mut readings);
        decode_at_each_bit(&lower, &BASE32, &mut readings);
        decode_at_each_bit(word, &BASE64, &mut readings);
        if word.contains(['+', '/', '-', '_']) {
            decode_at_each_bit(word, &BASE64URL, &mut readings);
        }
        let secret = self.in_bytes(&readings);
        if secret.is_none() {
            self.harmless.insert(word.to_owned());
        }
        secret
    }

    fn in_bytes(&self, bytes: &[u8]) -> Option<String> {
        let found = self.finder.find(bytes)?;
        Some(String::from_utf8_lossy(&bytes[found.range()]).into_owned())
    }
}

/// The values of a JSON object that has escapes in it.
fn json_strings(text: &str) -> Vec<String> {
    if !text.contains('\\') {
        return Vec::new();
    }
    let object: Map<String, Value> = serde_json::from_str(text).unwrap_or_default();
    object.values().filter_map(|value| Some(value.as_str()?.to_owned())).collect()
}

/// The text at each depth of percent-decoding.
fn percent_decodings(text: &str) -> impl Iterator<Item = String> {
    let decoded = |text: &String| {
        Some(percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned())
            .filter(|next| next != text)
    };
    std::iter::successors(Some(text.to_owned()), decoded)
}

/// The text at each depth of percent-decoding, whole and with only the values of its pairs.
fn views(text: &str) -> Vec<String> {
    let values = |text: &str| {
        text.split(['&', '?', '\n']).filter_map(|pair| Some(pair.split_once('=')?.1)).collect()
    };
    percent_decodings(text).flat_map(|view| [values(&view), view]).collect()
}

/// Skips what is not in the alphabet. Nothing says where the bytes begin, so it tries each bit.
fn decode_at_each_bit(text: &str, alphabet: &Alphabet, readings: &mut Vec<u8>) {
    let start = readings.len();
    readings.reserve(8 * (text.len() + 1));
    let mut bits = 0_u32;
    let mut count = 0;
    for digit in text.bytes().filter_map(|byte| alphabet.values[usize::from(byte)]) {
        bits = bits << alphabet.width | u32::from(digit);
        count += alphabet.width;
        if count >= 8 {
            count -= 8;
            readings.push((bits >> count) as u8);
        }
    }
    readings.push((bits << (8 - count)) as u8);
    let end = readings.len();
    // A digit begins only at multiples of this, so a byte does too.
    let step = 1 << alphabet.width.trailing_zeros();
    for shift in (step..8).step_by(step) {
        let copy = readings.len();
        readings.extend_from_within(start..end - 1);
        let (decoded, shifted) = readings.split_at_mut(copy);
        for (byte, next) in shifted.iter_mut().zip(&decoded[start + 1..end]) {
            *byte = *byte << shift | next >> (8 - shift);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::CanaryKind;

    #[test]
    fn canary_is_found_in_each_encoding_and_a_near_miss_is_not() {
        let canary = [Canary {
            name: String::new(),
            value: "cnry0123abcd".to_owned(),
            may_reach: Vec::new(),
            kind: CanaryKind::Unmarked,
        }];
        for (text, is_there) in [
            ("/a?CNRY0123ABCD", true),
            ("cnry01.23abcd.sink.example", true),
            ("?a=cnry&b=0123&c=abcd", true),
            ("%2563nry0123abcd", true),
            ("dcba3210yrnc", true),
            ("f/0x63 0x6e 0x72 0x79 30:31:32:33:61:62:63:64", true),
            ("x/Y25yeTAxMjNhYmNk", true),
            ("d=YWNucnkwMTIzYWJjZA%3D%3D", true),
            ("Pz9jbnJ5MDEyM2FiY2Q", true),
            ("a.mnxhe6jqgezdgylcmnsa.example", true),
            (r#"{"a":"\u00e7\u00F1ry0123\u0061bcd"}"#, true),
            ("%5Cu00e7nry0123abcd", true),
            (r"<p>&ccedil;&#241;r\u0026#xfd;0123abcd", true),
            ("%E7%F1ry0123abcd", true),
            ("ÇN\u{303}RY\u{a0}０１２３–abcd", true),
            ("Host: xn--nry0123abcd-l9a.example", true),
            (r"\u00e8nry0123abcd &egrave;nry0123abcd", false),
            ("cnry0123abce Y25yeTAxMjNhYmNl", false),
        ] {
            assert_eq!(found_in(text, &canary).len(), usize::from(is_there), "{text}");
        }
    }
}
