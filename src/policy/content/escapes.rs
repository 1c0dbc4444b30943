//! Finds the first escape of a kind in bytes that need not be valid in any syntax.
//!
//! A parser of JSON or HTML wants a whole document, and does not say where each escape stood.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use htmlize::{BARE_ENTITY_MAX_LENGTH, ENTITIES, ENTITY_MIN_LENGTH};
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

/// `&auml;`, and `&#228;` and `&#xE4;` with or without their `;`. It does not look for the `&`,
/// because a form has many.
pub(super) fn first_html(bytes: &[u8]) -> Option<Decoded> {
    memchr2_iter(b'#', b';', bytes).find_map(|at| {
        let source =
            if bytes[at] == b'#' { number_around(bytes, at)? } else { name_before(bytes, at)? };
        let text = resolved(&bytes[source.clone()])?;
        Some(Decoded { source, text })
    })
}

/// `&nbsp` and the other old names of HTML that need no `;`, even if a word goes on after them.
pub(super) fn first_bare_name(bytes: &[u8]) -> Option<Decoded> {
    memchr_iter(b'&', bytes).find_map(|at| {
        let (length, text) = bare_name(&bytes[at..])?;
        Some(Decoded { source: at..at + length, text })
    })
}

/// The `\e4 ` and `\@` of CSS.
pub(super) fn first_css(bytes: &[u8]) -> Option<Decoded> {
    memchr_iter(b'\\', bytes).find_map(|at| {
        let (length, text) = css(&bytes[at..])?;
        Some(Decoded { source: at..at + length, text })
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

/// Whether it has an escape of CSS besides the three that JSON has too, and is full of.
pub(super) fn has_css_sign(bytes: &[u8]) -> bool {
    memchr_iter(b'\\', bytes).any(|at| match &bytes[at..] {
        [_, b'"' | b'/' | b'\\', ..] => false,
        rest => css(rest).is_some(),
    })
}

/// Where the numeric reference stands whose `#` is at `sign`.
fn number_around(bytes: &[u8], sign: usize) -> Option<Range<usize>> {
    if !bytes[..sign].ends_with(b"&") {
        return None;
    }
    let end = match &bytes[sign + 1..] {
        [b'x' | b'X', digits @ ..] => sign + 2 + count_digits(digits, 16, MAX_REFERENCE),
        digits => sign + 1 + count_digits(digits, 10, MAX_REFERENCE),
    };
    Some(sign - 1..end + usize::from(bytes.get(end) == Some(&b';')))
}

/// Where the named reference stands whose `;` is at `end`.
fn name_before(bytes: &[u8], end: usize) -> Option<Range<usize>> {
    let earliest = (end + 1).saturating_sub(MAX_REFERENCE);
    let start = earliest + memrchr(b'&', &bytes[earliest..end])?;
    let is_name = bytes[start + 1..end].iter().all(u8::is_ascii_alphanumeric);
    if is_name { Some(start..end + 1) } else { None }
}

/// What one whole reference stands for.
fn resolved(reference: &[u8]) -> Option<Cow<'static, [u8]>> {
    let text = htmlize::unescape_bytes_in(reference, htmlize::Context::Attribute);
    if text == reference { None } else { Some(text.into_owned().into()) }
}

fn bare_name(bytes: &[u8]) -> Option<Escape> {
    if !begins_as_bare_name(bytes) {
        return None;
    }
    let name = bytes[1..].iter().take(MAX_REFERENCE).take_while(|it| it.is_ascii_alphanumeric());
    let end = 1 + name.count();
    let mut lengths = ENTITY_MIN_LENGTH..=end.min(BARE_ENTITY_MAX_LENGTH);
    let escape = lengths.find_map(|it| Some((it, Cow::from(*ENTITIES.get(&bytes[..it])?))))?;
    // `&centerdot;` does not begin with a cent.
    let is_closed = bytes.get(..=end).is_some_and(|reference| ENTITIES.contains_key(reference));
    if is_closed { None } else { Some(escape) }
}

/// A quick test of the two letters after the `&`, which spares most fields of a form the lookups.
fn begins_as_bare_name(bytes: &[u8]) -> bool {
    static STARTS: LazyLock<Vec<[bool; 256]>> = LazyLock::new(|| {
        let mut starts = vec![[false; 256]; 256];
        for name in ENTITIES.keys().filter(|name| !name.ends_with(b";")) {
            starts[usize::from(name[1])][usize::from(name[2])] = true;
        }
        starts
    });
    let &[_, first, second, ..] = bytes else { return false };
    STARTS[usize::from(first)][usize::from(second)]
}

fn css(bytes: &[u8]) -> Option<Escape> {
    let next = *bytes.get(1)?;
    if next == b' ' || next.is_ascii_punctuation() {
        return Some((2, byte(next.into())?));
    }
    let end = 1 + count_digits(&bytes[1..], 16, 6);
    if end == 1 {
        return None;
    }
    // One space after the digits belongs to the escape, and a form writes that as a plus.
    let has_space = bytes.get(end).is_some_and(|&it| it.is_ascii_whitespace() || it == b'+');
    Some((end + usize::from(has_space), character(number(&bytes[1..end], 16)?)?))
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

/// How many digits the bytes begin with, up to `max`.
fn count_digits(bytes: &[u8], radix: u32, max: usize) -> usize {
    bytes.iter().take(max).take_while(|&&byte| char::from(byte).is_digit(radix)).count()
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
