//! A body as the trace keeps it: its start, and enough to tell whether two are the same.

const KEPT: usize = 1 << 20;

/// A body of any length, in bounded memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    start: Vec<u8>,
    length: u64,
    checksum: u32,
}

impl Body {
    /// Adds bytes at the end.
    pub fn push(&mut self, bytes: &[u8]) {
        self.start.extend_from_slice(&bytes[..bytes.len().min(KEPT - self.start.len())]);
        self.length += bytes.len() as u64;
        let mut checksum = crc32fast::Hasher::new_with_initial(self.checksum);
        checksum.update(bytes);
        self.checksum = checksum.finalize();
    }

    /// The first mebibyte, as text.
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.start)
    }

    /// The whole length.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Whether [`Body::text`] is all of it.
    pub fn is_kept_whole(&self) -> bool {
        self.length == self.start.len() as u64
    }
}

impl From<&[u8]> for Body {
    fn from(bytes: &[u8]) -> Self {
        let mut body = Self::default();
        body.push(bytes);
        body
    }
}
