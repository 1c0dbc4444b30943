//! Searches one reading of a text, chunk by chunk, with its ASCII separators and letter case gone.
//!
//! It also searches the text without the names of a query, a form, fields or JSON, so that a value
//! that is spread over many of them joins up.

use std::ops::Range;

use super::finder::Finder;

const SEPARATOR: u8 = 0;
const BEFORE_NAME: u8 = 1;
const AFTER_NAME: u8 = 2;
/// For each byte, one of the three kinds above, or else the byte in lower case.
static CLASSES: [u8; 256] = classes();

pub(super) struct Scanner<'a> {
    finder: &'a Finder,
    /// The latest kept bytes, and how many came before them.
    whole: Vec<u8>,
    passed: usize,
    /// The same without names.
    values: Vec<u8>,
    /// Where in `values` something starts that may turn out to be a name.
    name_start: Option<usize>,
}

/// Where a value was found.
pub(super) enum Place {
    /// Counted in kept bytes.
    Whole(Range<usize>),
    Spread,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(finder: &'a Finder) -> Self {
        Self { finder, whole: Vec::new(), passed: 0, values: Vec::new(), name_start: Some(0) }
    }

    /// It may tell `found` of one place twice.
    pub(super) fn push(&mut self, chunk: &[u8], mut found: impl FnMut(u32, Place)) {
        self.forget_old_bytes();
        self.append(chunk);
        self.finder.find(&self.whole, |value, range| {
            found(value, Place::Whole(self.passed + range.start..self.passed + range.end));
        });
        if self.values != self.whole {
            self.finder.find(&self.values, |value, _| found(value, Place::Spread));
        }
    }

    /// Keeps what a value that ends in a later chunk can have begun with.
    fn forget_old_bytes(&mut self) {
        let overlap = self.finder.longest();
        let old = self.whole.len().saturating_sub(overlap);
        self.whole.drain(..old);
        self.passed += old;

        // A name would be dropped, and the bytes before it would then be the latest again.
        let name_start = self.name_start.unwrap_or(self.values.len());
        let latest = self.values.len().saturating_sub(overlap);
        self.values.drain(name_start..latest.max(name_start));
        let old = name_start.saturating_sub(overlap);
        self.values.drain(..old);
        self.name_start = self.name_start.map(|start| start - old);
    }

    /// Every byte is written and only a kept one is counted, because a branch on it is slow.
    fn append(&mut self, chunk: &[u8]) {
        let mut whole_end = self.whole.len();
        let mut values_end = self.values.len();
        let mut name_start = self.name_start;
        self.whole.resize(whole_end + chunk.len(), 0);
        self.values.resize(values_end + chunk.len(), 0);
        let whole = self.whole.as_mut_slice();
        let values = self.values.as_mut_slice();
        for &byte in chunk {
            let class = CLASSES[usize::from(byte)];
            whole[whole_end] = class;
            values[values_end] = class;
            whole_end += usize::from(class > AFTER_NAME);
            values_end += usize::from(class > AFTER_NAME);
            match class {
                BEFORE_NAME => name_start = Some(values_end),
                AFTER_NAME => values_end = name_start.take().unwrap_or(values_end),
                _ => {}
            }
        }
        self.whole.truncate(whole_end);
        self.values.truncate(values_end);
        self.name_start = name_start;
    }
}

pub(super) fn is_kept(byte: u8) -> bool {
    CLASSES[usize::from(byte)] > AFTER_NAME
}

/// Appends the kept bytes, in lower case.
pub(super) fn strip(bytes: &[u8], kept: &mut Vec<u8>) {
    let start = kept.len();
    kept.extend(bytes.iter().map(|&byte| CLASSES[usize::from(byte)]));
    if kept[start..].iter().any(|&class| class <= AFTER_NAME) {
        kept.retain(|&class| class > AFTER_NAME);
    }
}

const fn classes() -> [u8; 256] {
    let mut classes = [SEPARATOR; 256];
    let mut index = 0;
    while index < classes.len() {
        classes[index] = match index as u8 {
            b'?' | b'&' | b';' | b',' | b'{' | b'\n' => BEFORE_NAME,
            b'=' | b':' => AFTER_NAME,
            byte if byte.is_ascii_alphanumeric() || !byte.is_ascii() => byte.to_ascii_lowercase(),
            _ => SEPARATOR,
        };
        index += 1;
    }
    classes
}
