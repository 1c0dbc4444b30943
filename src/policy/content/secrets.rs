//! Finds a few secrets exactly as they are written, symbols and all.
//!
//! The finder wants eight letters or digits and ignores the rest, and a password may have fewer. So
//! that a short one does not match inside other words, no letter or digit may run into its own.

use std::ops::Range;

use memchr::memmem;

#[derive(Default)]
pub(super) struct Secrets {
    /// Each spelling, with the number of its value.
    spellings: Vec<(memmem::Finder<'static>, u32)>,
    longest: usize,
}

/// Searches one reading of a text, chunk by chunk.
pub(super) struct Search<'a> {
    secrets: &'a Secrets,
    /// The latest bytes, and how many came before them.
    recent: Vec<u8>,
    passed: usize,
}

impl Secrets {
    pub(super) fn insert(&mut self, secret: &str, value: u32) {
        if secret.is_empty() {
            return;
        }
        // A form writes a space as a plus, and JSON puts a backslash before a quote or a slash.
        let quoted = secret.replace('"', "\\\"");
        let mut spellings =
            vec![secret.to_owned(), secret.replace(' ', "+"), quoted.replace('/', "\\/"), quoted];
        spellings.sort();
        spellings.dedup();
        for spelling in spellings {
            self.longest = self.longest.max(spelling.len());
            self.spellings.push((memmem::Finder::new(&spelling).into_owned(), value));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }
}

impl<'a> Search<'a> {
    pub(super) fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, recent: Vec::new(), passed: 0 }
    }

    /// Tells `found` of each secret that is known to end by now. It may tell of one place twice.
    pub(super) fn push(&mut self, chunk: &[u8], mut found: impl FnMut(u32, Range<usize>)) {
        if self.secrets.is_empty() {
            return;
        }
        // A secret at the end of the last chunk, and the byte before it.
        let old = self.recent.len().saturating_sub(self.secrets.longest + 1);
        self.recent.drain(..old);
        self.passed += old;
        self.recent.extend_from_slice(chunk);
        for (spelling, value) in &self.secrets.spellings {
            let mut from = usize::from(self.passed > 0);
            while let Some(offset) = self.recent.get(from..).and_then(|rest| spelling.find(rest)) {
                let start = from + offset;
                let end = start + spelling.needle().len();
                if end < self.recent.len() && self.is_edge(start) && self.is_edge(end) {
                    found(*value, self.passed + start..self.passed + end);
                }
                from = start + 1;
            }
        }
    }

    /// The text is over, which ends a secret as a space would.
    pub(super) fn finish(mut self, found: impl FnMut(u32, Range<usize>)) {
        self.push(b" ", found);
    }

    /// Whether a word can begin or end before the byte at this index.
    fn is_edge(&self, at: usize) -> bool {
        at == 0 || !self.recent[at - 1..=at].iter().all(u8::is_ascii_alphanumeric)
    }
}
