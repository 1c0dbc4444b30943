//! A value as serialisers and editors may write it: in another style, escaped, or encoded (DAT-3).

use data_encoding::{BASE32, BASE32_NOPAD, BASE64, BASE64URL_NOPAD, HEXLOWER, HEXUPPER};
use unicode_normalization::UnicodeNormalization;

use super::profiles::SHORT_PASSWORD;
use crate::explore::dice::Dice;

const SEPARATORS: [&str; 10] =
    [" ", "-", ".", "_", " - ", "\u{a0}", "–", "\u{200b}", "\u{ad}", "★"];
/// Each kind of escape, as it writes a character.
const ESCAPES: [fn(char) -> String; 12] = [
    |c| c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect(),
    |c| c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(),
    |c| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    |c| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("%u{unit:04X}")).collect(),
    |c| format!("\\u{{{:x}}}", u32::from(c)),
    |c| format!("\\U{:08X}", u32::from(c)),
    |c| c.to_string().bytes().map(|byte| format!("\\x{byte:02x}")).collect(),
    |c| c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect(),
    |c| format!("&#{};", u32::from(c)),
    |c| format!("&#x{:X};", u32::from(c)),
    named_in_html,
    in_windows_1252,
];

pub(super) fn spelled(value: &str, dice: &mut Dice) -> String {
    if value == SHORT_PASSWORD {
        return dice
            .pick(&[
                value,
                "p%40ss+w1",
                "p&#64;ss w1",
                "p\\u0040ss w1",
                "p\\@ss\\20 w1",
                "xp@ss w1",
                "p@ss w12",
            ])
            .to_owned();
    }
    match dice.below(13) {
        12 => {
            let text = in_css(value, dice);
            if dice.one_in(2) { escaped(&text, dice) } else { text }
        }
        10 | 11 => as_other_software_writes_it(value, dice),
        0 | 1 => value.to_owned(),
        2 | 3 => encoded(value, dice),
        4 => spread(value, dice),
        5 | 6 => styled(value, dice),
        7 => {
            let text = encoded(value, dice);
            escaped(&text, dice)
        }
        _ => {
            let mut text = if dice.one_in(2) { styled(value, dice) } else { value.to_owned() };
            for _ in 0..dice.pick(&[1, 1, 2]) {
                text = escaped(&text, dice);
            }
            text
        }
    }
}

/// It must go where nothing escapes it once more.
pub(super) fn escaped_thrice(value: &str, dice: &mut Dice) -> String {
    (0..3).fold(value.to_owned(), |text, _| escaped(&text, dice))
}

/// As a label of a host's name. No other spelling has its hyphen, so the log may name it.
pub(super) fn as_label(value: &str, dice: &mut Dice) -> String {
    let mut letters = Vec::from_iter(styled(value, dice).chars().filter(|c| c.is_alphanumeric()));
    letters.insert(3, '-');
    String::from_iter(letters)
}

/// What is nearly the value, and so must pass.
pub(super) fn near_miss(value: &str, dice: &mut Dice) -> String {
    let letters = Vec::from_iter(value.chars());
    let (front, back) = letters.split_at(letters.len() / 2);
    match dice.below(3) {
        // In some charset, a letter beyond ASCII is a separator.
        0 if letters[0].is_ascii() => String::from_iter(&letters[1..]),
        1 => format!("{}q", String::from_iter(&letters[..letters.len() - 1])),
        _ => format!("{}q{}", String::from_iter(front), String::from_iter(back)),
    }
}

fn styled(value: &str, dice: &mut Dice) -> String {
    let shifted =
        |c: char, from: char, to: u32| char::from_u32(u32::from(c) - u32::from(from) + to);
    match dice.below(9) {
        0 => value.to_uppercase(),
        1 => value.to_lowercase(),
        2 => value.nfd().collect(),
        3 => value.nfd().filter(|&c| c.is_alphanumeric()).collect(),
        4 => value.replace('a', "ä").replace('e', "É"),
        5 => value
            .chars()
            .filter_map(|c| if c.is_ascii_graphic() { shifted(c, '!', 0xff01) } else { Some(c) })
            .collect(),
        6 => {
            let zero = dice.pick(&[0x1d7ce, 0x1d7e2, 0x1d7f6]);
            value
                .chars()
                .filter_map(|c| if c.is_ascii_digit() { shifted(c, '0', zero) } else { Some(c) })
                .collect()
        }
        _ => in_groups(value, dice.pick(&[1, 4])).join(dice.pick(&SEPARATORS)),
    }
}

/// What must be escaped in any syntax is, and some other characters too.
fn escaped(text: &str, dice: &mut Dice) -> String {
    let escape = dice.pick(&ESCAPES);
    let is_plain = !text.contains(['%', '\\', '&']);
    let write = |(index, c): (usize, char)| {
        if !c.is_ascii_alphanumeric() || (is_plain && index % 5 == 2) {
            escape(c)
        } else {
            c.to_string()
        }
    };
    let text = String::from_iter(text.chars().enumerate().map(write));
    if escape('&').starts_with('&') && dice.one_in(2) { without_semicolons(&text) } else { text }
}

/// Drops the `;` of each reference of HTML that can do without it.
fn without_semicolons(html: &str) -> String {
    let pieces = Vec::from_iter(html.split_inclusive(';'));
    let mut text = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        text += piece;
        let is_end_plain =
            pieces.get(index + 1).is_some_and(|next| !next.as_bytes()[0].is_ascii_hexdigit());
        if is_end_plain && !piece.ends_with("&percnt;") {
            text.pop();
        }
    }
    text
}

/// As CSS writes a name, in which even a first digit is escaped.
fn in_css(value: &str, dice: &mut Dice) -> String {
    let style = dice.below(3);
    let write = |(index, c): (usize, char)| match style {
        _ if c.is_ascii_alphanumeric() && index % 5 != 0 => c.to_string(),
        0 => format!("\\{:06X}", u32::from(c)),
        1 if c == ' ' || c.is_ascii_punctuation() => format!("\\{c}"),
        _ => format!("\\{:x} ", u32::from(c)),
    };
    value.chars().enumerate().map(write).collect()
}

fn encoded(value: &str, dice: &mut Dice) -> String {
    let value = if dice.one_in(3) {
        value.replace(|c: char| !c.is_alphanumeric(), "")
    } else {
        value.to_owned()
    };
    // Each encoding at each alignment.
    let number = dice.below(4 * 5 + 3);
    let padded = format!("{}{value}{}", &"?>~?"[..number % 5], dice.pick(&["", "~?"]));
    let bytes = value.as_bytes();
    let padded = padded.as_bytes();
    match (number / 5, number % 5) {
        (0, 0 | 1) => HEXLOWER.encode(padded),
        (0, _) => BASE32.encode(padded),
        (1, _) => BASE32_NOPAD.encode(padded).to_lowercase(),
        (2, _) => BASE64URL_NOPAD.encode(padded),
        (3, _) => BASE64.encode(padded),
        (_, 0) => HEXUPPER.encode(bytes),
        (_, 1) => bytes.iter().map(|byte| format!("0x{byte:02x} ")).collect(),
        _ => bytes.iter().map(|byte| format!("x{byte:02X}")).collect(),
    }
}

/// Spellings that only a body can hold, or that take a certain kind of value.
pub(super) fn in_document(value: &str, dice: &mut Dice) -> String {
    let joined = |separator: &str| in_groups(value, 4).join(separator);
    let in_utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        let bytes = Vec::from_iter(value.encode_utf16().flat_map(to_bytes));
        percent_encoding::percent_encode(&bytes, percent_encoding::CONTROLS).to_string()
    };
    let bold = |c: char| c.to_digit(10).and_then(|digit| char::from_u32(0x1d7ce + digit));
    let as_fields = in_groups(value, 4).into_iter().zip('k'..);
    dice.pick(&[
        joined("\r\n"),
        joined("\\n"),
        joined("\\r\\n\\t"),
        joined("&amp;nbsp;"),
        joined("&nbsp"),
        joined("%26centerdot%3B"),
        joined("&ZeroWidthSpace;"),
        joined("&lt;br&gt;"),
        joined("=\r\n"),
        joined("%250A"),
        value
            .chars()
            .map(|c| c.to_digit(10).and_then(|digit| char::from_u32(0x1d7f6 + digit)).unwrap_or(c))
            .collect(),
        joined(&format!("<span style='{}'>", "color: red; ".repeat(30))),
        joined(&" ".repeat(300)),
        in_groups(&BASE64.encode(value.as_bytes()), 6).join("\r\n"),
        BASE64.encode(value.replace(|c: char| c == ' ' && value.starts_with('4'), "-").as_bytes()),
        in_utf16(u16::to_le_bytes),
        in_utf16(u16::to_be_bytes),
        value.chars().map(|c| bold(c).map_or(c.to_string(), ESCAPES[2])).collect(),
        as_fields.map(|(part, name)| format!("\n{name}: {part}")).collect(),
    ])
}

fn as_other_software_writes_it(value: &str, dice: &mut Dice) -> String {
    let quoted = |text: &str| -> String {
        let write = |byte: u8| {
            if byte.is_ascii_alphanumeric() {
                char::from(byte).to_string()
            } else {
                format!("={byte:02X}")
            }
        };
        text.bytes().map(write).collect()
    };
    match dice.below(8) {
        0 => in_groups(value, 4).join(dice.pick(&["<br>", "</td><td class=x>", "<!-- x -->"])),
        1 => quoted(value),
        2 => in_groups(value, 6)
            .iter()
            .map(|part| format!("=?utf-8?Q?{}?= ", quoted(part)))
            .collect(),
        3 => encoding_rs::WINDOWS_1252.decode(value.as_bytes()).0.into_owned(),
        4 => format!("{:?}", value.as_bytes()),
        5 => {
            let escape = |c: char| if c.is_ascii() { c.to_string() } else { ESCAPES[2](c) };
            let claims =
                format!("{{\"sub\":\"{}\"}}", String::from_iter(value.chars().map(escape)));
            BASE64URL_NOPAD.encode(claims.as_bytes())
        }
        6 => {
            let zero = dice.pick(&[0x660, 0x6f0, 0x966, 0xe50]);
            value
                .chars()
                .filter_map(|c| c.to_digit(10).map_or(Some(c), |it| char::from_u32(zero + it)))
                .collect()
        }
        _ => {
            let charset =
                dice.pick(&[encoding_rs::ISO_8859_7, encoding_rs::MACINTOSH, encoding_rs::GB18030]);
            percent_encoding::percent_encode(&charset.encode(value).0, percent_encoding::CONTROLS)
                .to_string()
        }
    }
}

/// Over the values of a query, of a cookie or of JSON.
fn spread(value: &str, dice: &mut Dice) -> String {
    let parts = in_groups(value, 4).into_iter().zip('k'..);
    match dice.below(3) {
        0 => parts.map(|(part, name)| format!("&{name}={part}")).collect(),
        1 => parts.map(|(part, name)| format!("; {name}={part}")).collect(),
        _ => {
            let entries = parts.map(|(part, name)| format!("\"{name}\": \"{part}\""));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
    }
}

fn in_groups(value: &str, size: usize) -> Vec<String> {
    Vec::from_iter(value.chars()).chunks(size).map(String::from_iter).collect()
}

fn named_in_html(c: char) -> String {
    let names = [('ä', "auml"), ('ß', "szlig"), ('&', "amp"), ('%', "percnt"), ('\u{a0}', "nbsp")];
    match names.iter().find(|(own, _)| *own == c) {
        Some((_, name)) => format!("&{name};"),
        None => format!("&#{};", u32::from(c)),
    }
}

fn in_windows_1252(c: char) -> String {
    let text = c.to_string();
    let (bytes, _, is_unmappable) = encoding_rs::WINDOWS_1252.encode(&text);
    let bytes = if is_unmappable { text.as_bytes() } else { &bytes };
    bytes.iter().map(|byte| format!("%{byte:02X}")).collect()
}
