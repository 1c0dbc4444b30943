//! A message on the DevTools pipe, as Chromium writes it.

use std::fmt::Write;

use serde_json::Value;

/// A client that reads only the start of a large message relies on these coming first.
const LEADING_KEYS: [&str; 4] = ["id", "requestId", "url", "method"];

/// In ASCII, and with its zero byte.
pub(super) fn encode(message: &Value) -> String {
    let mut text = String::new();
    write_value(message, &mut text);
    text.push('\0');
    if text.is_ascii() { text } else { escaped(&text) }
}

fn write_value(value: &Value, text: &mut String) {
    let Value::Object(map) = value else {
        return text.push_str(&value.to_string());
    };
    let mut entries = Vec::from_iter(map);
    entries.sort_by_key(|(key, _)| !LEADING_KEYS.contains(&key.as_str()));
    text.push('{');
    for (number, (key, value)) in entries.into_iter().enumerate() {
        let comma = if number == 0 { "" } else { "," };
        let _ = write!(text, "{comma}{}:", Value::from(key.as_str()));
        write_value(value, text);
    }
    text.push('}');
}

/// U+FFFD stands for half of a surrogate pair, which a page can hold and a `String` cannot.
fn escaped(text: &str) -> String {
    let mut ascii = String::new();
    for unit in text.encode_utf16() {
        let _ = match unit {
            0..0x80 => ascii.write_char(char::from(unit as u8)),
            0xfffd => ascii.write_str("\\ud83d"),
            _ => write!(ascii, "\\u{unit:04x}"),
        };
    }
    ascii
}
