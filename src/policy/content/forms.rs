//! The forms of a value that are looked for: plain, in other charsets, and in hex, base32, base64
//! and decimal bytes.

use std::io::Write;

use data_encoding::{BASE32_NOPAD, BASE64_NOPAD, Encoding, HEXLOWER};

use super::charsets;
use super::finder::MIN_LENGTH;
use super::readings::Readings;
use super::scanner::strip;

/// One plain, one in decimal, three in hex, three in base64 and five in base32.
const FORMS_PER_SPELLING: usize = 13;

/// About how many forms a value has.
pub(super) fn estimate(value: &str) -> usize {
    FORMS_PER_SPELLING * if value.chars().all(char::is_alphanumeric) { 1 } else { 2 }
}

/// Buffers that serve one value after another.
#[derive(Default)]
pub(super) struct Writer {
    shifted: Vec<u8>,
    encoded: String,
    form: Vec<u8>,
}

impl Writer {
    /// Gives each form without its separators, as the scanner would see it.
    pub(super) fn each(&mut self, value: &str, take: &mut impl FnMut(&[u8])) {
        self.plain(value.as_bytes(), take);
        self.encodings(value.as_bytes(), take);
        // A number that was marked in groups may be encoded without them.
        let bare = value.replace(|c: char| !c.is_alphanumeric(), "");
        if bare != value {
            self.plain(bare.as_bytes(), take);
            self.encodings(bare.as_bytes(), take);
        }
        for spelling in charsets::spellings(value) {
            self.plain(&spelling, take);
        }
        for spelling in spellings_in_tokens(value, &bare) {
            self.at_each_alignment(spelling.as_bytes(), &BASE64_NOPAD, 3, take);
        }
    }

    /// What decodes a text also decodes a value in it, so each reading of the value is a form.
    fn plain(&mut self, value: &[u8], take: &mut impl FnMut(&[u8])) {
        let text = [value];
        let mut readings = Readings::of(&text);
        while !readings.is_done() {
            self.form.clear();
            readings.read_next(|chunk| strip(chunk, &mut self.form));
            take(&self.form);
        }
    }

    fn encodings(&mut self, value: &[u8], take: &mut impl FnMut(&[u8])) {
        self.hex(value, take);
        self.decimal(value, take);
        self.at_each_alignment(value, &BASE64_NOPAD, 3, take);
        self.at_each_alignment(value, &BASE32_NOPAD, 5, take);
    }

    /// As JSON writes an array of bytes.
    fn decimal(&mut self, value: &[u8], take: &mut impl FnMut(&[u8])) {
        // Fewer digits would turn up in ordinary numbers.
        if value.len() < MIN_LENGTH {
            return;
        }
        self.form.clear();
        for byte in value {
            write!(self.form, "{byte}").expect("a vector takes any write");
        }
        take(&self.form);
    }

    fn hex(&mut self, value: &[u8], take: &mut impl FnMut(&[u8])) {
        self.encoded.clear();
        HEXLOWER.encode_append(value, &mut self.encoded);
        for between in ["", "x", "0x"] {
            self.form.clear();
            for pair in self.encoded.as_bytes().chunks(2) {
                self.form.extend(between.bytes());
                self.form.extend([pair[0], pair[1]]);
            }
            take(self.form.get(between.len()..).unwrap_or_default());
        }
    }

    /// The characters that the value alone decides, wherever it stands in a group of bytes.
    fn at_each_alignment(
        &mut self,
        value: &[u8],
        encoding: &Encoding,
        group: usize,
        take: &mut impl FnMut(&[u8]),
    ) {
        let bits = encoding.bit_width();
        for offset in 0..group {
            self.shifted.clear();
            self.shifted.resize(offset, 0);
            self.shifted.extend_from_slice(value);
            self.encoded.clear();
            encoding.encode_append(&self.shifted, &mut self.encoded);
            let own = (8 * offset).div_ceil(bits)..8 * (offset + value.len()) / bits;
            self.form.clear();
            strip(self.encoded.as_bytes().get(own).unwrap_or_default(), &mut self.form);
            take(&self.form);
        }
    }
}

/// How else a value stands in JSON that is then put in base64, as in a JWT.
fn spellings_in_tokens(value: &str, bare: &str) -> Vec<String> {
    let mut spellings = Vec::new();
    if !value.is_ascii() {
        let escaped = |unit| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        spellings.push(value.encode_utf16().map(escaped).collect());
    }
    if bare.bytes().all(|byte| byte.is_ascii_digit()) {
        let groups = Vec::from_iter(bare.as_bytes().chunks(4).map(String::from_utf8_lossy));
        spellings.extend([groups.join(" "), groups.join("-")]);
    }
    spellings
}
