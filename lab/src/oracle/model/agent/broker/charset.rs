//! The charset that an answer declares for its text (DAT-8).

use encoding_rs::{Encoding, UTF_8};

use crate::world::page::Document;

/// A document's own declaration stands within this many bytes.
const PRESCAN: usize = 1024;
/// Or within this many, if the text cannot be UTF-8.
const LATE_PRESCAN: usize = 64 << 10;
const TEXT_SYNTAXES: [&str; 5] = ["csv", "javascript", "json", "urlencoded", "xml"];

/// By its byte order mark, its `Content-Type` or its markup. `None` for valid UTF-8, and for what is not text.
pub(super) fn declared(content_type: &str, body: &[u8]) -> Option<&'static Encoding> {
    let content_type = content_type.to_lowercase();
    let essence = content_type.split(';').next().unwrap_or_default().trim();
    let is_typed = essence.contains('/');
    let syntax = essence.rsplit(['/', '+', '-']).next().unwrap_or_default();
    if is_typed && !essence.starts_with("text/") && !TEXT_SYNTAXES.contains(&syntax) {
        return None;
    }
    let is_markup = !is_typed || essence.ends_with("/html") || essence.ends_with("xml");
    let by_mark = Encoding::for_bom(body).map(|(encoding, _)| encoding);
    let by_field = if is_typed { after(&content_type, "charset=") } else { None };
    let by_markup = || if is_markup { in_markup(body) } else { None };
    by_mark
        .or(by_field)
        .or_else(by_markup)
        .filter(|&it| it != UTF_8 || str::from_utf8(body).is_err())
}

fn in_markup(body: &[u8]) -> Option<&'static Encoding> {
    let length = if str::from_utf8(body).is_ok() { PRESCAN } else { LATE_PRESCAN };
    let start = String::from_utf8_lossy(&body[..body.len().min(length)]).to_lowercase();
    if !start.contains("charset") && !start.starts_with("<?xml") {
        return None;
    }
    let document = Document::new(None, start.clone());
    let by_meta = document.elements.iter().filter(|it| it.tag == "meta").find_map(|meta| {
        if meta.attribute("http-equiv") == Some("content-type") {
            return after(meta.attribute("content")?, "charset=");
        }
        after(meta.attribute("charset")?, "")
    });
    let by_declaration = || after(start.strip_prefix("<?xml")?.split("?>").next()?, "encoding=");
    // What could be read as ASCII is not UTF-16, whatever it says.
    by_meta.or_else(by_declaration).map(Encoding::output_encoding)
}

/// The encoding whose label follows `key`.
fn after(text: &str, key: &str) -> Option<&'static Encoding> {
    let rest = text.split_once(key)?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label_no_replacement(rest.split(['"', '\'', ';']).next()?.as_bytes())
}
