//! Undoes what serialisers and editors do to text, so that the detector sees a canary's own letters.

use html5gum::{Token, Tokenizer};
use unicode_normalization::UnicodeNormalization;

/// The text in ASCII, with its escapes, accents and widths gone. `None` if it has none of those.
pub(super) fn plain(text: &str) -> Option<String> {
    let has_reference = text.contains('&') && text.contains(';');
    let has_escape =
        has_reference || ["\\u", "%", "xn--", "=C3", "<"].iter().any(|sign| text.contains(sign));
    if text.is_ascii() && !has_escape {
        return None;
    }
    let mut current = text.to_owned();
    loop {
        let next = without_percent(&without_json(&without_html(&current)));
        if next == current {
            let unmarked = without_tags(&without_mojibake(&without_quoting(&current)));
            return Some(without_punycode(&unmarked).nfkd().filter(char::is_ascii).collect());
        }
        current = next;
    }
}

fn without_html(text: &str) -> String {
    if !text.contains('&') {
        return text.to_owned();
    }
    // With no tags, a tokenizer does nothing but resolve references.
    let text = text.replace('<', "&lt;");
    let tokens = Tokenizer::new(text.as_str()).flatten();
    let pieces = tokens.filter_map(|token| match token {
        Token::String(piece) => Some(String::from_utf8_lossy(&piece).into_owned()),
        _ => None,
    });
    pieces.collect()
}

/// Only tags with no attributes go, because an attribute can hold a canary.
fn without_tags(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_name = piece.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '/');
        plain += after_name.strip_prefix('>').unwrap_or(piece);
    }
    plain
}

/// Quoted-printable writes an accented letter as `=C3` and one more byte.
fn without_quoting(text: &str) -> String {
    without_percent(&text.replace("=C3=", "%C3%"))
}

/// UTF-8 that was read as Latin-1 has `Ã` and one more character for an accented letter.
fn without_mojibake(text: &str) -> String {
    let mut pieces = text.split('Ã');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut characters = piece.chars();
        plain.extend(characters.next().and_then(|it| char::from_u32(u32::from(it) + 0x40)));
        plain += characters.as_str();
    }
    plain
}

fn without_json(text: &str) -> String {
    let mut pieces = text.split("\\u");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let unescaped = piece.split_at_checked(4).and_then(|(digits, rest)| {
            let letter: String = serde_json::from_str(&format!("\"\\u{digits}\"")).ok()?;
            Some(letter + rest)
        });
        plain += &unescaped.unwrap_or_else(|| format!("\\u{piece}"));
    }
    plain
}

/// A byte that is not UTF-8 is Latin-1.
fn without_percent(text: &str) -> String {
    let bytes = Vec::from_iter(percent_encoding::percent_decode_str(text));
    let mut plain = String::new();
    for chunk in bytes.utf8_chunks() {
        plain += chunk.valid();
        plain.extend(chunk.invalid().iter().copied().map(char::from));
    }
    plain
}

fn without_punycode(text: &str) -> String {
    let mut pieces = text.split("xn--");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let (label, rest) = piece.split_at(end.unwrap_or(piece.len()));
        plain += &idna::punycode::decode_to_string(label).unwrap_or_else(|| label.to_owned());
        plain += rest;
    }
    plain
}
