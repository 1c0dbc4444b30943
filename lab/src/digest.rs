//! Short digests, by which reports tell whether something has changed.

use ring::digest::{SHA256, digest};

/// Line ends do not count.
pub(crate) fn digest_of(text: &str) -> String {
    digest_of_bytes(text.replace("\r\n", "\n").as_bytes())
}

/// 128 bits of SHA-256, in hex.
pub(crate) fn digest_of_bytes(bytes: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(&digest(&SHA256, bytes).as_ref()[..16])
}
