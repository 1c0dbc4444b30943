//! How much memory JSON takes, so that it can be refused before it is parsed or written.

use std::io;

use serde_json::Value;

/// A map's first node has room for eleven entries.
const PER_OBJECT: usize = 768;
/// A value or a key, with its allocation and the spare capacity of its list or map.
const PER_ITEM: usize = 128;

/// At most what parsing `text` into a [`Value`] allocates. Text such as `[{},{},…]` grows many times.
pub(crate) fn parsing_size(text: &[u8]) -> usize {
    let mut structure = 0;
    let mut has_escapes = false;
    let mut is_in_string = false;
    let mut at = 0;
    while at < text.len() {
        match text[at] {
            b'"' => is_in_string = !is_in_string,
            b'\\' => {
                has_escapes = true;
                at += 1;
            }
            b'{' if !is_in_string => structure += PER_OBJECT,
            b'[' | b',' | b':' if !is_in_string => structure += PER_ITEM,
            _ => {}
        }
        at += 1;
    }
    // A string with escapes is decoded in a buffer, and copied from there.
    let copies = if has_escapes { 2 } else { 1 };
    copies * text.len() + structure
}

/// About what `value` holds.
pub(crate) fn held_size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(|item| PER_ITEM + held_size(item)).sum(),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, item)| PER_ITEM + key.len() + held_size(item));
            PER_OBJECT + entries.sum::<usize>()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    }
}

/// The length of `value` as indented text, in which a control character takes six bytes.
pub(crate) fn written_size(value: &(impl serde::Serialize + ?Sized)) -> usize {
    let mut counter = Counter(0);
    serde_json::to_writer_pretty(&mut counter, value).expect("counting cannot fail");
    counter.0
}

struct Counter(usize);

impl io::Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structure_counts_only_outside_strings() {
        assert_eq!(parsing_size(br#""{[,:""#), 6);
        assert_eq!(parsing_size(br#""\"{""#), 10);
        assert_eq!(parsing_size(br#"["\\",{}]"#), 18 + 2 * PER_ITEM + PER_OBJECT);
    }
}
