//! Finds any of millions of byte strings in one pass, and keeps only their hashes.
//!
//! A Bloom filter holds the first few windows of each string, so only every few positions of a text
//! need a look. A position that passes is then settled by the hash of the whole string. Two hashes
//! that collide would cause a refusal, and never a leak.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;

const WINDOW: usize = size_of::<u64>();
/// Anything shorter would turn up by chance.
pub(super) const MIN_LENGTH: usize = WINDOW;
const MAX_STRIDE: usize = 4;

pub(super) struct Finder {
    /// One word for each string, which is 16 bits for each window.
    filter: Vec<u64>,
    entries: Vec<Entry>,
    /// The filter has this many windows of every string, so no longer step misses one.
    stride: usize,
    longest: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    /// The hash of the first window, and below it the length.
    key: u64,
    digest: u64,
    value: u32,
}

impl Finder {
    /// More strings than `expected` only make it slower.
    pub(super) fn with_capacity(expected: usize) -> Self {
        Self {
            filter: vec![0; expected.max(512)],
            entries: Vec::with_capacity(expected),
            stride: MAX_STRIDE,
            longest: 0,
        }
    }

    /// Leaves out a string that is too short. Call [`Finder::sorted`] after the last.
    pub(super) fn insert(&mut self, string: &[u8], value: u32) {
        if string.len() < MIN_LENGTH {
            return;
        }
        let windows = MAX_STRIDE.min(string.len() - WINDOW + 1);
        for at in 0..windows {
            let (word, bits) = self.slot(window_hash(string, at));
            self.filter[word] |= bits;
        }
        self.stride = self.stride.min(windows);
        self.longest = self.longest.max(string.len());
        let key = key(window_hash(string, 0), string.len());
        self.entries.push(Entry { key, digest: digest(string), value });
    }

    pub(super) fn sorted(mut self) -> Self {
        self.entries.sort_unstable();
        self.entries.dedup();
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn longest(&self) -> usize {
        self.longest
    }

    /// Tells `found` of each string in the text, overlapping ones too.
    pub(super) fn find(&self, text: &[u8], mut found: impl FnMut(u32, Range<usize>)) {
        let mut at = 0;
        while at + WINDOW <= text.len() {
            if self.may_have(text, at) {
                self.find_around(text, at, &mut found);
            }
            at += self.stride;
        }
    }

    /// The strings that have one of their first windows at `at`.
    #[cold]
    fn find_around(&self, text: &[u8], at: usize, found: &mut impl FnMut(u32, Range<usize>)) {
        for start in at.saturating_sub(self.stride - 1)..=at {
            let mut windows = start..start + self.stride;
            if windows.all(|at| at + WINDOW <= text.len() && self.may_have(text, at)) {
                self.find_at(text, start, found);
            }
        }
    }

    /// Many strings may begin alike, so it hashes once for each of their lengths.
    fn find_at(&self, text: &[u8], start: usize, found: &mut impl FnMut(u32, Range<usize>)) {
        let hash = window_hash(text, start);
        let keys = key(hash, 0)..=key(hash, self.longest.min(text.len() - start));
        let mut rest = &self.entries[self.entries.partition_point(|it| it.key < *keys.start())..];
        while let Some(first) = rest.first()
            && keys.contains(&first.key)
        {
            let (alike, later) = rest.split_at(rest.partition_point(|it| it.key == first.key));
            let range = start..start + (first.key - keys.start()) as usize;
            let digest = digest(&text[range.clone()]);
            let candidates = &alike[alike.partition_point(|it| it.digest < digest)..];
            for entry in candidates.iter().take_while(|it| it.digest == digest) {
                found(entry.value, range.clone());
            }
            rest = later;
        }
    }

    #[inline]
    fn may_have(&self, text: &[u8], at: usize) -> bool {
        let (word, bits) = self.slot(window_hash(text, at));
        self.filter[word] & bits == bits
    }

    /// A window's word of the filter, and its three bits there.
    #[inline]
    fn slot(&self, hash: u64) -> (usize, u64) {
        let word = ((hash >> 32) * self.filter.len() as u64) >> 32;
        (word as usize, 1 << (hash & 63) | 1 << (hash >> 6 & 63) | 1 << (hash >> 12 & 63))
    }
}

#[inline]
fn window_hash(text: &[u8], at: usize) -> u64 {
    let window = text[at..at + WINDOW].try_into().expect("it is a window long");
    foldhash::fast::FixedState::with_seed(0).hash_one(u64::from_le_bytes(window))
}

fn key(window_hash: u64, length: usize) -> u64 {
    window_hash >> 32 << 32 | length as u64
}

fn digest(string: &[u8]) -> u64 {
    FixedState::with_seed(0).hash_one(string)
}
