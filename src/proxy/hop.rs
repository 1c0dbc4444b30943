//! Which fields belong to one connection and must not cross the gateway (HTTP-3).

use super::fields::{Fields, write_field};

const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authentication-info",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

/// The filter for one message's head and trailers.
pub(super) struct HopFilter<'a> {
    nominated: Vec<&'a [u8]>,
    rewritten: &'a [&'a str],
}

impl<'a> HopFilter<'a> {
    /// `rewritten` names the fields that the gateway writes itself.
    pub(super) fn new(head: &'a Fields, rewritten: &'a [&'a str]) -> Self {
        Self { nominated: head.members("connection").collect(), rewritten }
    }

    pub(super) fn copy_end_to_end(&self, fields: &Fields, out: &mut Vec<u8>) {
        for (name, value) in fields.iter().filter(|(name, _)| !self.stops(name)) {
            write_field(out, name, value);
        }
    }

    fn stops(&self, name: &[u8]) -> bool {
        let is_in =
            |list: &[&str]| list.iter().any(|listed| name.eq_ignore_ascii_case(listed.as_bytes()));
        is_in(&HOP_BY_HOP)
            || is_in(self.rewritten)
            || self.nominated.iter().any(|nominated| name.eq_ignore_ascii_case(nominated))
    }
}
