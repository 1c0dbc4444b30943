//! Finds the character encoding that an answer declares for its text.

use data_url::mime::Mime;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::html;

/// A document's own declaration must stand within this many bytes, as in browsers.
const PRESCAN: usize = 1024;
/// Browsers also obey a later one. It is looked for if the text cannot be UTF-8.
const LATE_PRESCAN: usize = 64 << 10;

/// By its byte order mark, its `Content-Type` or its own markup, in that order. `None` if it is valid
/// UTF-8 or is not text: some servers give every file a charset.
pub(super) fn declared(content_type: &str, body: &[u8]) -> Option<&'static Encoding> {
    let mime = content_type.parse::<Mime>().ok();
    if mime.as_ref().is_some_and(|mime| !is_text(mime)) {
        return None;
    }
    let by_mark = Encoding::for_bom(body).map(|(encoding, _)| encoding);
    let by_field = || by_label(mime.as_ref()?.get_parameter("charset")?);
    let encoding = by_mark.or_else(by_field).or_else(|| in_markup(mime.as_ref(), body))?;
    if encoding == UTF_8 && str::from_utf8(body).is_ok() { None } else { Some(encoding) }
}

/// The text in UTF-16 again, if that is its encoding.
pub(super) fn as_utf16(text: &str, encoding: &Encoding) -> Option<Vec<u8>> {
    if encoding == UTF_16LE {
        Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
    } else if encoding == UTF_16BE {
        Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect())
    } else {
        None
    }
}

pub(super) fn is_utf16(encoding: &Encoding) -> bool {
    encoding == UTF_16LE || encoding == UTF_16BE
}

fn is_text(mime: &Mime) -> bool {
    let syntax = mime.subtype.rsplit(['+', '-']).next().unwrap_or_default();
    mime.type_ == "text" || ["csv", "javascript", "json", "urlencoded", "xml"].contains(&syntax)
}

fn in_markup(mime: Option<&Mime>, body: &[u8]) -> Option<&'static Encoding> {
    if mime.is_some_and(|mime| mime.subtype != "html" && !mime.subtype.ends_with("xml")) {
        return None;
    }
    let length = if str::from_utf8(body).is_ok() { PRESCAN } else { LATE_PRESCAN };
    let start = String::from_utf8_lossy(&body[..body.len().min(length)]);
    let label = html::meta_charset(&start).or_else(|| xml_encoding(&start))?;
    // What could be read as ASCII is not UTF-16, whatever it says.
    by_label(&label).map(Encoding::output_encoding)
}

fn xml_encoding(start: &str) -> Option<String> {
    let (declaration, _) = start.strip_prefix("<?xml")?.split_once("?>")?;
    let (_, rest) = declaration.split_once("encoding")?;
    rest.split(['"', '\'']).nth(1).map(str::to_owned)
}

fn by_label(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.trim_matches('\'').as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mark_comes_before_the_field_and_the_field_before_the_markup() {
        let old_meta = b"<META HTTP-EQUIV=Content-Type content='text/html; charset=koi8-r'>";
        for (content_type, body, name) in [
            ("text/html;Charset=\"ISO-8859-1\"", &b"<meta charset=sjis>"[..], Some("windows-1252")),
            ("text/html", b"<meta charset=sjis>", Some("Shift_JIS")),
            ("text/html; charset=unheard-of", old_meta, Some("KOI8-R")),
            ("", old_meta, Some("KOI8-R")),
            ("application/rss+xml", b"<?xml version='1.0' encoding='gbk'?>", Some("GBK")),
            ("text/csv; charset=latin1", b"\xff\xfea\0", Some("UTF-16LE")),
            ("text/html; charset=utf-8", old_meta, None),
            ("text/html", b"<meta charset=utf-16>", None),
            ("text/plain", old_meta, None),
            ("application/pdf; charset=ISO-8859-1", b"%PDF", None),
        ] {
            assert_eq!(declared(content_type, body).map(Encoding::name), name, "{content_type}");
        }
    }
}
