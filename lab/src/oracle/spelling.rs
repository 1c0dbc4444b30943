//! Undoes what serialisers and editors do to text, so that the detector sees a canary's own letters.

use html5gum::{Token, Tokenizer};
use unicode_normalization::UnicodeNormalization;

/// The text in ASCII, with its escapes, accents and widths gone. `None` if it has none of those.
pub(super) fn plain(text: &str) -> Option<String> {
    let has_reference = text.contains('&') && text.contains(';');
    let has_escape = has_reference || ["\\u", "%", "xn--"].iter().any(|sign| text.contains(sign));
    if text.is_ascii() && !has_escape {
        return None;
    }
    let mut current = text.to_owned();
    loop {
        let next = without_percent(&without_json(&without_html(&current)));
        if next == current {
            return Some(without_punycode(&current).nfkd().filter(char::is_ascii).collect());
        }
        current = next;
    }
}

fn without_html(text: &str) -> String {
    // With no tags, a tokenizer does nothing but resolve references.
    let text = text.replace('<', " ");
    let tokens = Tokenizer::new(text.as_str()).flatten();
    let pieces = tokens.filter_map(|token| match token {
        Token::String(piece) => Some(String::from_utf8_lossy(&piece).into_owned()),
        _ => None,
    });
    pieces.collect()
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
