//! Finds the first escape of a kind in bytes that need not be valid in any syntax.
//!
//! A parser of JSON or HTML wants a whole document, and does not say where each escape stood.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memchr2_iter, memmem, memrchr};

/// A tag with a few attributes fits.
pub(super) const MAX_ESCAPE: usize = 512;
/// The longest of HTML's names fits.
const MAX_REFERENCE: usize = 40;
/// So that an escape of one byte allocates nothing.
static BYTES: [u8; 256] = {
    let mut bytes = [0; 256];
    let mut index = 0;
    while index < bytes.len() {
        bytes[index] = index as u8;
        index += 1;
    }
    bytes
};

/// Where an escape stands, and what it stands for.
pub(super) struct Decoded {
    pub(super) source: Range<usize>,
    pub(super) text: Cow<'static, [u8]>,
}

/// An escape's length, and what it stands for.
type Escape = (usize, Cow<'static, [u8]>);

/// `%C3`
pub(super) fn first_percent(bytes: &[u8]) -> Option<Decoded> {
    memchr_iter(b'%', bytes).find_map(|at| {
        let text = byte(number(bytes.get(at + 1..at + 3)?, 16)?)?;
        Some(Decoded { source: at..at + 3, text })
    })
}

/// `&auml;`, `&#228;` and `&#xE4;`. It looks for the end, because a form has many `&` and no `;`.
pub(super) fn first_html(bytes: &[u8]) -> Option<Decoded> {
    memchr_iter(b';', bytes).find_map(|end| {
        let earliest = (end + 1).saturating_sub(MAX_REFERENCE);
        let source = earliest + memrchr(b'&', &bytes[earliest..end])?..end + 1;
        let name = &bytes[source.start + 1..end];
        if !name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'#') {
            return None;
        }
        let reference = &bytes[source.clone()];
        let text = htmlize::unescape_bytes_in(reference, htmlize::Context::Attribute);
        if text == reference {
            return None;
        }
        Some(Decoded { source, text: text.into_owned().into() })
    })
}

/// The `=C3` of quoted-printable, and the `=?utf-8?q?` with which each piece of a mail's field begins.
pub(super) fn first_quoted(bytes: &[u8]) -> Option<Decoded> {
    memchr_iter(b'=', bytes).find_map(|at| {
        let (length, text) = quoted(&bytes[at..])?;
        Some(Decoded { source: at..at + length, text })
    })
}

/// A tag of HTML or XML, which stands for a space.
pub(super) fn first_tag(bytes: &[u8]) -> Option<Decoded> {
    memchr_iter(b'<', bytes).find_map(|at| {
        let rest = &bytes[at + 1..bytes.len().min(at + MAX_ESCAPE)];
        let end = memchr2(b'<', b'>', rest)?;
        let is_named = rest[0].is_ascii_alphabetic() || b"/!".contains(&rest[0]);
        let tag = Decoded { source: at..at + end + 2, text: b" ".into() };
        if is_named && rest[end] == b'>' { Some(tag) } else { None }
    })
}

/// Those of JSON and of string literals, and the `%u00E4` of JavaScript's `escape`.
pub(super) fn first_backslash(bytes: &[u8]) -> Option<Decoded> {
    memchr2_iter(b'\\', b'%', bytes).find_map(|at| {
        let (length, text) = backslash(&bytes[at..])?;
        Some(Decoded { source: at..at + length, text })
    })
}

/// A quick test, which does not stop at each `%` of a form.
pub(super) fn has_backslash_sign(bytes: &[u8]) -> bool {
    memchr(b'\\', bytes).is_some() || memmem::find(bytes, b"%u").is_some()
}

/// No encoder escapes a letter or a digit, so `n=41` is left as it is.
fn quoted(bytes: &[u8]) -> Option<Escape> {
    if let Some(rest) = bytes.strip_prefix(b"=?") {
        let charset = rest.iter().take(MAX_REFERENCE).position(|&byte| byte == b'?')?;
        let is_quoted = rest.get(charset..charset + 3)?.eq_ignore_ascii_case(b"?q?");
        return if is_quoted { Some((charset + 5, b"".into())) } else { None };
    }
    let digits = bytes.get(1..3)?;
    let text = byte(number(digits, 16)?)?;
    let is_escape = !text[0].is_ascii_alphanumeric() && !digits.iter().any(u8::is_ascii_lowercase);
    if is_escape { Some((3, text)) } else { None }
}

fn backslash(bytes: &[u8]) -> Option<Escape> {
    Some(match bytes {
        [b'\\', b'u' | b'x', b'{', rest @ ..] => {
            let digits = rest.iter().take(7).position(|&byte| byte == b'}')?;
            (digits + 4, character(number(&rest[..digits], 16)?)?)
        }
        [_, b'u', ..] => utf16(bytes)?,
        [b'\\', b'U', rest @ ..] => (10, character(number(rest.get(..8)?, 16)?)?),
        [b'\\', b'x', rest @ ..] => (4, byte(number(rest.get(..2)?, 16)?)?),
        [b'\\', b'0'..=b'3', ..] => (4, byte(number(bytes.get(1..4)?, 8)?)?),
        [b'\\', b'n', ..] => (2, b"\n".into()),
        // Each is a separator, so it does not matter which.
        [b'\\', b'a' | b'b' | b'f' | b'r' | b't' | b'v', ..] => (2, b" ".into()),
        [b'\\', b'\\', ..] => (2, b"\\".into()),
        _ => return None,
    })
}

/// One `\uXXXX`, or two that are a surrogate pair.
fn utf16(bytes: &[u8]) -> Option<Escape> {
    let units = bytes.chunks_exact(6).take(2).map_while(|escape| match escape {
        [b'\\' | b'%', b'u', digits @ ..] => u16::try_from(number(digits, 16)?).ok(),
        _ => None,
    });
    let decoded = char::decode_utf16(units).next()?.ok()?;
    Some((6 * decoded.len_utf16(), character(decoded.into())?))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    digits.iter().try_fold(0, |sum, &digit| Some(sum * radix + char::from(digit).to_digit(radix)?))
}

fn byte(number: u32) -> Option<Cow<'static, [u8]>> {
    Some(std::slice::from_ref(BYTES.get(number as usize)?).into())
}

fn character(number: u32) -> Option<Cow<'static, [u8]>> {
    Some(char::from_u32(number)?.to_string().into_bytes().into())
}
