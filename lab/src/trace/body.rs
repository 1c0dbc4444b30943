//! A body as the trace keeps it: its start, and enough to tell whether two are the same.
//!
//! A thousand clients may get one page, and the site keeps it for each of them too. So the start is
//! kept in blocks, and equal blocks are stored once for the whole case.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

const KEPT: u64 = 1 << 20;
const BLOCK_SIZE: usize = 4096;

type Block = Arc<[u8; BLOCK_SIZE]>;

thread_local! {
    static POOL: RefCell<Pool> = RefCell::default();
}

/// A body of any length, in bounded memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    blocks: Vec<Block>,
    /// The kept bytes that do not fill a block.
    tail: Vec<u8>,
    length: u64,
    checksum: u32,
}

/// The distinct blocks of the case that runs on this thread.
#[derive(Default)]
pub(crate) struct Pool {
    by_checksum: HashMap<u32, Vec<Block>>,
    size: usize,
}

impl Body {
    /// Adds bytes at the end.
    pub fn push(&mut self, bytes: &[u8]) {
        let room = KEPT.saturating_sub(self.length) as usize;
        self.keep(&bytes[..bytes.len().min(room)]);
        self.length += bytes.len() as u64;
        let mut checksum = crc32fast::Hasher::new_with_initial(self.checksum);
        checksum.update(bytes);
        self.checksum = checksum.finalize();
    }

    /// The first mebibyte, as text. That of a large body is a copy, so do not hold on to many.
    pub fn text(&self) -> Cow<'_, str> {
        if self.blocks.is_empty() {
            return String::from_utf8_lossy(&self.tail);
        }
        String::from_utf8_lossy(&self.bytes()).into_owned().into()
    }

    /// The first mebibyte.
    pub fn bytes(&self) -> Vec<u8> {
        let mut parts = Vec::from_iter(self.blocks.iter().map(|block| block.as_slice()));
        parts.push(&self.tail);
        parts.concat()
    }

    /// The whole length.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Whether [`Body::text`] is all of it.
    pub fn is_kept_whole(&self) -> bool {
        self.length <= KEPT
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
        if self.tail.len() >= BLOCK_SIZE {
            let (blocks, rest) = self.tail.as_chunks();
            POOL.with_borrow_mut(|pool| {
                self.blocks.extend(blocks.iter().map(|block| pool.intern(block)));
            });
            self.tail = rest.to_vec();
        }
    }
}

impl From<&[u8]> for Body {
    fn from(bytes: &[u8]) -> Self {
        let mut body = Self::default();
        body.push(bytes);
        body
    }
}

impl Pool {
    /// Starts afresh, between two cases. The bodies that exist keep their blocks.
    pub(crate) fn clear() {
        POOL.take();
    }

    /// How many bytes its blocks hold.
    pub(crate) fn size() -> usize {
        POOL.with_borrow(|pool| pool.size)
    }

    fn intern(&mut self, bytes: &[u8; BLOCK_SIZE]) -> Block {
        let candidates = self.by_checksum.entry(crc32fast::hash(bytes)).or_default();
        if let Some(block) = candidates.iter().find(|block| block.as_ref() == bytes) {
            return Arc::clone(block);
        }
        let block = Arc::new(*bytes);
        candidates.push(Arc::clone(&block));
        self.size += BLOCK_SIZE;
        block
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_mebibyte_is_kept_exactly_and_once_however_it_arrives() {
        let text = String::from_iter((0..200_000).map(|number| format!("é{number}")));
        Pool::clear();
        for piece in [1000, BLOCK_SIZE, 70_000] {
            let mut body = Body::default();
            text.as_bytes().chunks(piece).for_each(|bytes| body.push(bytes));
            assert!(body.text() == String::from_utf8_lossy(&text.as_bytes()[..KEPT as usize]));
            assert!(body == Body::from(text.as_bytes()));
        }
        assert_eq!(Pool::size() as u64, KEPT);
    }
}
