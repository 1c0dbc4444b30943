//! Undoes escapes, encodings and charsets, with nothing to say which a text uses.

use data_encoding::{BASE32_NOPAD, BASE64_NOPAD, BASE64URL_NOPAD, Character, Encoding, HEXLOWER};
use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::matching::MIN_LETTERS;

const MAX_READINGS: usize = 64;
/// Each kind of escape, by the sign that begins it.
const ESCAPES: [(u8, Escape); 5] =
    [(b'%', percent), (b'\\', backslash), (b'&', reference), (b'<', tag), (b'=', quoted_printable)];
/// One of each family of the web's charsets.
const CHARSETS: [&str; 12] = [
    "iso-8859-2",
    "iso-8859-7",
    "windows-1250",
    "windows-1251",
    "windows-1253",
    "koi8-r",
    "macintosh",
    "shift_jis",
    "euc-jp",
    "euc-kr",
    "gb18030",
    "big5",
];

/// All that a text could stand for in hex, base32, base64, decimal bytes or another charset, one
/// after another. `text` is the bytes as text, and `letters` is that without separators.
pub(super) fn decodings(bytes: &[u8], text: &str, letters: &str) -> Vec<u8> {
    let mut decoded = Vec::new();
    let words = letters.split(|c: char| !c.is_ascii_hexdigit() && c != 'x');
    for word in words.filter(|word| word.len() >= 2 * MIN_LETTERS) {
        decode(word, &HEXLOWER, &mut decoded);
        decode(&word.replace("0x", ""), &HEXLOWER, &mut decoded);
    }
    decode(&letters.to_ascii_uppercase(), &BASE32_NOPAD, &mut decoded);
    decode(text, &BASE64_NOPAD, &mut decoded);
    if text.contains(['-', '_']) {
        decode(text, &BASE64URL_NOPAD, &mut decoded);
    }
    decoded
        .extend(text.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse::<u8>().ok()));
    // A form writes spaces as it likes. Other separators in these are among the manual's limits.
    for text in in_other_charsets(bytes, text) {
        decoded.extend(text.bytes());
        decoded
            .extend(text.bytes().filter(|byte| !byte.is_ascii() || byte.is_ascii_alphanumeric()));
    }
    decoded
}

fn in_other_charsets(bytes: &[u8], text: &str) -> Vec<String> {
    let is_utf8 = str::from_utf8(bytes).is_ok();
    let mut texts = Vec::new();
    if is_utf8 && !text.is_ascii() {
        // It may be UTF-8 that was read as Windows-1252.
        texts.push(String::from_utf8_lossy(&WINDOWS_1252.encode(text).0).into_owned());
    }
    if !is_utf8 {
        for charset in
            CHARSETS.iter().filter_map(|it| encoding_rs::Encoding::for_label(it.as_bytes()))
        {
            let text = charset.decode_without_bom_handling(bytes).0;
            // A form writes what its charset lacks as references.
            texts.push(as_text(&unescaped(text.as_bytes(), b'&', reference)));
        }
    }
    // In UTF-16, the letters of most alphabets have a byte that is a control character.
    if !is_utf8 || bytes.iter().any(|&byte| byte < b'\t') {
        for (charset, start) in [(UTF_16LE, 0), (UTF_16LE, 1), (UTF_16BE, 0), (UTF_16BE, 1)] {
            texts.push(charset.decode_without_bom_handling(&bytes[start..]).0.into_owned());
        }
    }
    texts
}

/// What is not UTF-8 is Windows-1252.
pub(super) fn as_text(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text += &WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0;
    }
    text
}

/// The text, and what undoing any kinds of escape in any order makes of it. Those of CSS are
/// only ever the innermost.
pub(super) fn unescapings(bytes: &[u8]) -> Vec<Vec<u8>> {
    let mut all = vec![bytes.to_vec()];
    let mut next = 0;
    while next < all.len() && all.len() < MAX_READINGS {
        for (sign, escape) in ESCAPES {
            if !all[next].contains(&sign) {
                continue;
            }
            let undone = unescaped(&all[next], sign, escape);
            if !all.contains(&undone) {
                all.push(undone);
            }
        }
        next += 1;
    }
    for index in 0..all.len() {
        let undone = unescaped(&all[index], b'\\', css);
        if !all.contains(&undone) {
            all.push(undone);
        }
    }
    all
}

/// Given what follows an escape's sign, how much of that belongs to it and what it stands for.
type Escape = fn(&[u8]) -> Option<(usize, Vec<u8>)>;

fn unescaped(mut bytes: &[u8], sign: u8, escape: Escape) -> Vec<u8> {
    let mut result = Vec::new();
    while let Some(at) = memchr::memchr(sign, bytes) {
        let (length, meaning) = escape(&bytes[at + 1..]).unwrap_or((0, vec![sign]));
        result.extend(&bytes[..at]);
        result.extend(meaning);
        bytes = &bytes[at + 1 + length..];
    }
    result.extend(bytes);
    result
}

fn percent(rest: &[u8]) -> Option<(usize, Vec<u8>)> {
    if rest.first() == Some(&b'u') {
        return backslash(rest);
    }
    Some((2, vec![number(rest.get(..2)?, 16)? as u8]))
}

fn backslash(rest: &[u8]) -> Option<(usize, Vec<u8>)> {
    let character = |length, code| Some((length, char::from_u32(code)?.to_string().into_bytes()));
    match rest {
        [b'u' | b'x', b'{', digits @ ..] => {
            let length = digits.iter().take(7).position(|&byte| byte == b'}')?;
            character(length + 3, number(&digits[..length], 16)?)
        }
        [b'u', digits @ ..] => match number(digits.get(..4)?, 16)? {
            high @ 0xd800..0xdc00 => {
                let low = number(digits.get(6..10)?, 16)?.checked_sub(0xdc00)?;
                character(11, 0x10000 + ((high - 0xd800) << 10) + low)
            }
            code => character(5, code),
        },
        [b'U', digits @ ..] => character(9, number(digits.get(..8)?, 16)?),
        [b'x', digits @ ..] => Some((3, vec![number(digits.get(..2)?, 16)? as u8])),
        [b'0'..=b'3', ..] => Some((3, vec![number(rest.get(..3)?, 8)? as u8])),
        [b'n', ..] => Some((1, b"\n".to_vec())),
        [b'a' | b'b' | b'f' | b'r' | b't' | b'v', ..] => Some((1, b" ".to_vec())),
        [b'\\', ..] => Some((1, b"\\".to_vec())),
        _ => None,
    }
}

/// With no tags, an HTML tokenizer does nothing but resolve references. It leaves the rest of a
/// word as it is, so the word may be taken whole.
fn reference(rest: &[u8]) -> Option<(usize, Vec<u8>)> {
    let word =
        rest.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'#').count();
    let length = word + usize::from(rest.get(word) == Some(&b';'));
    let written = format!("&{}", str::from_utf8(&rest[..length]).ok()?);
    let mut text = Vec::new();
    for token in html5gum::Tokenizer::new(written.as_str()).flatten() {
        if let html5gum::Token::String(piece) = token {
            text.extend(piece.iter());
        }
    }
    Some((length, text))
}

/// A sign stands for itself. Up to six hex digits stand for a character, together with one space
/// after them, which a form writes as a plus.
fn css(rest: &[u8]) -> Option<(usize, Vec<u8>)> {
    let first = *rest.first()?;
    if first == b' ' || first.is_ascii_punctuation() {
        return Some((1, vec![first]));
    }
    let digits = rest.iter().take(6).take_while(|byte| byte.is_ascii_hexdigit()).count();
    let character = char::from_u32(number(&rest[..digits], 16)?)?;
    let space = rest.get(digits).is_some_and(|byte| b" \t\r\n\x0c+".contains(byte));
    Some((digits + usize::from(space), character.to_string().into_bytes()))
}

/// It stands for a space.
fn tag(rest: &[u8]) -> Option<(usize, Vec<u8>)> {
    let end = memchr::memchr2(b'<', b'>', rest)?;
    let is_named = rest[0].is_ascii_alphabetic() || b"/!".contains(&rest[0]);
    (is_named && rest[end] == b'>').then(|| (end + 1, b" ".to_vec()))
}

/// No encoder escapes a letter or a digit. Each piece of a mail's field begins with its charset.
fn quoted_printable(rest: &[u8]) -> Option<(usize, Vec<u8>)> {
    if rest.first() == Some(&b'?') {
        let end = rest.windows(3).take(40).position(|it| it.eq_ignore_ascii_case(b"?q?"))?;
        return Some((end + 3, Vec::new()));
    }
    let digits = rest.get(..2)?;
    let byte = number(digits, 16)? as u8;
    let is_escape = !byte.is_ascii_alphanumeric() && !digits.iter().any(u8::is_ascii_lowercase);
    is_escape.then(|| (2, vec![byte]))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

/// Skips what is not a digit. Nothing says where the bytes begin, so it tries each place in a group.
fn decode(text: &str, encoding: &Encoding, decoded: &mut Vec<u8>) {
    let width = encoding.bit_width();
    let digit = |byte| match encoding.interpret_byte(byte) {
        Character::Symbol { value } => Some(value),
        _ => None,
    };
    let digits = Vec::from_iter(text.bytes().filter_map(digit));
    let group = (1..=8).find(|count| (count * width).is_multiple_of(8)).unwrap_or(8);
    for missing in 0..group {
        // Keeps what two decodings give from joining up.
        decoded.push(0);
        let mut bits = 0_usize;
        let mut count = missing * width % 8;
        for &digit in &digits {
            bits = bits << width | digit;
            count += width;
            if count >= 8 {
                count -= 8;
                decoded.push((bits >> count) as u8);
            }
        }
    }
}
