//! The forms of a value that are looked for: plain, and in hex, base32 and base64.

use data_encoding::{BASE32_NOPAD, BASE64_NOPAD, Encoding, HEXLOWER};

use super::readings::Readings;
use super::scanner::strip;

/// One plain, three in hex, three in base64 and five in base32.
const FORMS_PER_SPELLING: usize = 12;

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
        self.at_each_alignment(value, &BASE64_NOPAD, 3, take);
        self.at_each_alignment(value, &BASE32_NOPAD, 5, take);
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
