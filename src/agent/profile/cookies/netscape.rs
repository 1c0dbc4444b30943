//! Reads a Netscape `cookies.txt`, as curl, wget and browser extensions write it.

use super::Cookie;
use super::import::{Entry, Unreadable};

pub(super) fn entries(text: &str) -> Vec<Entry> {
    let text = text.replace("\r\n", "\n");
    text.split(['\n', '\r']).zip(1..).filter_map(|(line, number)| entry(line, number)).collect()
}

/// `None` for a comment or an empty line.
fn entry(line: &str, number: usize) -> Option<Entry> {
    let line = line.trim_start_matches('\u{feff}').trim_start();
    let (line, http_only) = match line.split_once('_') {
        Some((mark, rest)) if mark.replace(' ', "").eq_ignore_ascii_case("#HttpOnly") => {
            (rest, true)
        }
        _ if line.is_empty() || line.starts_with('#') => return None,
        _ => (line, false),
    };
    let cookie = cookie(line, http_only).ok_or_else(|| Unreadable {
        domain: line.to_owned(),
        cause: "is not a cookie: domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name and value, with tabs between them".to_owned(),
    });
    Some(Entry { place: format!("line {number}"), cookie })
}

fn cookie(line: &str, http_only: bool) -> Option<Cookie> {
    let fields = Vec::from_iter(line.trim_end().splitn(7, '\t'));
    // An editor may have trimmed the tab before an empty value.
    let (&[domain, has_subdomains, path, secure, expires, name], value) =
        fields.split_first_chunk()?;
    let flag = |text: &str| text.to_ascii_lowercase().parse::<bool>().ok();
    let dot = if flag(has_subdomains)? { "." } else { "" };
    let expires = match expires {
        "" => 0.0,
        time => time.parse().ok().filter(|time: &f64| time.is_finite())?,
    };
    Some(Cookie {
        name: name.to_owned(),
        value: value.concat(),
        domain: format!("{dot}{}", domain.trim_start_matches('.')),
        path: path.to_owned(),
        expires,
        http_only,
        secure: flag(secure)?,
        ..Cookie::default()
    })
}
