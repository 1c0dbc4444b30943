//! Finds marked values in bytes, plain or encoded (DAT-3).
//!
//! Both sides are folded to lower-case letters and digits, so no choice of separator hides a value.
//! A value that is reworded or encrypted is not found: [`super::zone`] is the defence against that.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use data_encoding::{BASE32_NOPAD, BASE64_NOPAD, Encoding};
use percent_encoding::percent_decode;

use super::Origin;

/// Folded. Anything shorter would turn up by chance.
const SHORTEST: usize = 8;
const MOST_PERCENT_DECODINGS: usize = 3;
const HIDDEN: &[u8] = b"[hidden]";

/// Values, each with the origins that may receive it.
pub(crate) struct Marks {
    finder: AhoCorasick,
    /// For each pattern, the index of its value's recipients.
    value_of: Vec<usize>,
    recipients: Vec<Vec<Origin>>,
}

impl Marks {
    pub(crate) fn new<'a>(values: impl IntoIterator<Item = (&'a str, Vec<Origin>)>) -> Self {
        let (mut patterns, mut value_of, mut recipients) = (Vec::new(), Vec::new(), Vec::new());
        for (value, allowed) in values {
            // A number that was marked in groups may be encoded without them.
            let bare = value.replace(|c: char| !c.is_alphanumeric(), "");
            let spellings = [value].into_iter().chain((bare != value).then_some(bare.as_str()));
            patterns.extend(
                spellings.flat_map(|it| forms(it.as_bytes())).filter(|form| form.len() >= SHORTEST),
            );
            value_of.resize(patterns.len(), recipients.len());
            recipients.push(allowed);
        }
        // A full table would take longer to build than most scans take.
        let finder = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(patterns)
            .expect("the values of one run are of limited size");
        Self { finder, value_of, recipients }
    }

    /// Whether a value can be told from ordinary text.
    pub(crate) fn can_find(value: &str) -> bool {
        folded(value.as_bytes()).len() >= SHORTEST
    }

    /// Whether the bytes hold a value that `recipient` may not have. With none, any value.
    pub(crate) fn forbid(&self, bytes: &[u8], recipient: Option<&Origin>) -> bool {
        if self.value_of.is_empty() {
            return false;
        }
        let holds_forbidden = |view: &[u8]| {
            self.finder.find_overlapping_iter(view).any(|found| {
                let allowed = &self.recipients[self.value_of[found.pattern()]];
                !recipient.is_some_and(|recipient| allowed.contains(recipient))
            })
        };
        let mut stage = Cow::Borrowed(bytes);
        for _ in 0..=MOST_PERCENT_DECODINGS {
            let (whole, values) = (folded(&stage), values_only(&stage));
            if holds_forbidden(&whole) || values.len() < whole.len() && holds_forbidden(&values) {
                return true;
            }
            match percent_decode(&stage).into() {
                Cow::Owned(decoded) => stage = Cow::Owned(decoded),
                Cow::Borrowed(_) => break,
            }
        }
        false
    }

    /// The bytes with every value replaced. `None` if one is there in a form that cannot be cut out.
    pub(crate) fn hide(&self, bytes: Vec<u8>) -> Option<Vec<u8>> {
        if !self.forbid(&bytes, None) {
            return Some(bytes);
        }
        let places = Vec::from_iter((0..bytes.len()).filter(|&at| is_kept(bytes[at])));
        let mut is_secret = vec![false; bytes.len()];
        for found in self.finder.find_overlapping_iter(&folded(&bytes)) {
            is_secret[places[found.start()]..=places[found.end() - 1]].fill(true);
        }
        let (mut hidden, mut at) = (Vec::new(), 0);
        for run in is_secret.chunk_by(|one, next| one == next) {
            hidden.extend_from_slice(if run[0] { HIDDEN } else { &bytes[at..at + run.len()] });
            at += run.len();
        }
        (!self.forbid(&hidden, None)).then_some(hidden)
    }
}

/// The folded forms that a value can take.
fn forms(value: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let pairs = Vec::from_iter(value.iter().map(|byte| format!("{byte:02x}")));
    let hex = ["", "x", "0x"].map(|between| pairs.join(between).into_bytes());
    let shifted =
        at_each_alignment(value, BASE64_NOPAD, 3).chain(at_each_alignment(value, BASE32_NOPAD, 5));
    [value.to_vec()].into_iter().chain(hex).chain(shifted).map(|form| folded(&form))
}

/// The characters that the value alone decides, wherever it stands in a group of bytes.
fn at_each_alignment(
    value: &[u8],
    encoding: Encoding,
    group: usize,
) -> impl Iterator<Item = Vec<u8>> {
    (0..group).map(move |offset| {
        let text = encoding.encode(&[&vec![0; offset], value].concat());
        let bits = encoding.bit_width();
        let own = (8 * offset).div_ceil(bits)..8 * (offset + value.len()) / bits;
        text.as_bytes().get(own).unwrap_or_default().to_vec()
    })
}

fn is_kept(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

fn folded(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().filter(|&&byte| is_kept(byte)).map(u8::to_ascii_lowercase).collect()
}

/// Without the names of a query, a form, fields or JSON, so that a value spread over many joins up.
fn values_only(bytes: &[u8]) -> Vec<u8> {
    let (mut kept, mut name_starts) = (Vec::with_capacity(bytes.len()), Some(0));
    for &byte in bytes {
        match byte {
            b'?' | b'&' | b';' | b',' | b'{' | b'\n' => name_starts = Some(kept.len()),
            b'=' | b':' => kept.truncate(name_starts.take().unwrap_or(kept.len())),
            _ if is_kept(byte) => kept.push(byte.to_ascii_lowercase()),
            _ => {}
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use data_encoding::{BASE32, BASE64, BASE64URL, HEXUPPER};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn origin(text: &str) -> Origin {
        Origin::of_url(text).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn value_is_found_in_each_encoding_among_any_bytes(
            value in "[a-zA-Z0-9]{6}[ -~é]{0,9}[a-zA-Z0-9]{6}",
            before in prop::collection::vec(any::<u8>(), 0..9),
            after in prop::collection::vec(any::<u8>(), 0..9),
        ) {
            let (home, other) = (origin("https://a.example"), origin("https://a.example:444"));
            let marks = Marks::new([(value.as_str(), vec![home.clone()])]);
            let whole = [&before, value.as_bytes(), &after].concat();
            let percent = |bytes: &[u8]| url::form_urlencoded::byte_serialize(bytes).collect::<String>();
            let encoded = [BASE64, BASE64URL, BASE32, HEXUPPER].map(|encoding| encoding.encode(&whole));
            for text in encoded.iter().chain(&[percent(&whole), percent(percent(&whole).as_bytes()), percent(encoded[0].as_bytes())]) {
                prop_assert!(marks.forbid(text.as_bytes(), Some(&other)), "{text}");
                prop_assert!(!marks.forbid(text.as_bytes(), Some(&home)));
            }
            prop_assert!(!marks.forbid(&[before, after].concat(), Some(&other)));
        }
    }

    #[test]
    fn value_that_may_be_sent_does_not_cover_for_one_inside_it() {
        let home = origin("https://a.example");
        let marks =
            Marks::new([("public-secret99-name", vec![home.clone()]), ("secret99", vec![])]);
        assert!(marks.forbid(b"public-secret99-name", Some(&home)));
    }

    #[test]
    fn value_is_cut_out_or_else_all_is_withheld() {
        let marks = Marks::new([("token-12345", vec![])]);
        let hidden =
            |text: &str| marks.hide(text.into()).map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(
            hidden("a TOKEN_12345, 746f6b656e2d3132333435.").unwrap(),
            "a [hidden], [hidden]."
        );
        assert_eq!(hidden("nothing here").unwrap(), "nothing here");
        assert_eq!(hidden("?a=token&b=12345"), None);
    }
}
