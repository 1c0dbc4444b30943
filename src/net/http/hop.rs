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
pub(crate) struct HopFilter<'a> {
    nominated: Vec<&'a [u8]>,
    rewritten: &'a [&'a str],
}

impl<'a> HopFilter<'a> {
    /// `rewritten` names the fields that the gateway writes itself.
    pub(crate) fn new(head: &'a Fields, rewritten: &'a [&'a str]) -> Self {
        Self { nominated: head.members("connection").collect(), rewritten }
    }

    pub(crate) fn copy_end_to_end(&self, fields: &Fields, out: &mut Vec<u8>) {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NAME: &str = "(?i-u)x-a|x-ab|cookie|te|keep-alive|proxy-authorization|upgrade";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn exactly_the_fields_that_are_neither_fixed_nor_named_pass_in_order(
            names in prop::collection::vec(NAME, 0..8),
            nominations in prop::collection::vec(prop::collection::vec(NAME, 0..3), 0..3),
            comma in "[ \t]?,,?[ \t]?",
        ) {
            let lines: Vec<_> = nominations.iter().map(|line| line.join(&comma)).collect();
            let others = names.iter().map(|name| httparse::Header { name, value: b"1" });
            let connection = lines.iter().map(|line| httparse::Header { name: "conNECTion", value: line.as_bytes() });
            let fields = Fields::new(&others.chain(connection).collect::<Vec<_>>());
            let mut passed = Vec::new();
            HopFilter::new(&fields, &[]).copy_end_to_end(&fields, &mut passed);

            let named: Vec<_> = nominations.concat().iter().map(|name| name.to_lowercase()).collect();
            let stays = |name: &&String| ["x-a", "x-ab", "cookie"].contains(&&*name.to_lowercase()) && !named.contains(&name.to_lowercase());
            let expected: String = names.iter().filter(stays).map(|name| format!("{name}: 1\r\n")).collect();
            prop_assert_eq!(String::from_utf8_lossy(&passed), expected);
        }
    }
}
