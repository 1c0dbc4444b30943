//! One-time codes (RFC 6238).

use std::collections::BTreeMap;
use std::time::Duration;

use ring::hmac;

const MIN_KEY_BYTES: usize = 10;

#[derive(Clone)]
pub(crate) struct Totp {
    key: hmac::Key,
    digits: usize,
    period: u64,
}

impl Totp {
    /// From base32, or an `otpauth://totp/` URL.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let options = match text.trim().strip_prefix("otpauth://totp/") {
            Some(rest) => {
                let query = rest.split_once('?')?.1.as_bytes();
                BTreeMap::from_iter(url::form_urlencoded::parse(query).into_owned())
            }
            None => BTreeMap::from([("secret".to_owned(), text.to_owned())]),
        };
        let option =
            |name, usual: &str| options.get(name).map_or(usual.to_owned(), |it| it.to_uppercase());
        let algorithm = match option("algorithm", "SHA1").as_str() {
            "SHA1" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            "SHA256" => hmac::HMAC_SHA256,
            "SHA512" => hmac::HMAC_SHA512,
            _ => return None,
        };
        let letters = option("secret", "").replace([' ', '-', '='], "");
        // A site makes up its key letter by letter, so the last may have bits to spare.
        let mut base32 = data_encoding::BASE32_NOPAD.specification();
        base32.check_trailing_bits = false;
        let key = base32.encoding().ok()?.decode(letters.as_bytes()).ok()?;
        let digits = option("digits", "6").parse().ok()?;
        let period = option("period", "30").parse().ok()?;
        let is_valid = key.len() >= MIN_KEY_BYTES && (6..=8).contains(&digits) && period > 0;
        is_valid.then(|| Self { key: hmac::Key::new(algorithm, &key), digits, period })
    }

    pub(crate) fn code(&self, date: Duration) -> String {
        let tag = hmac::sign(&self.key, &(date.as_secs() / self.period).to_be_bytes());
        let bytes = tag.as_ref();
        let offset = usize::from(bytes[bytes.len() - 1] % 16);
        let number = bytes[offset..offset + 4].iter().fold(0, |sum, &it| sum * 256 + u64::from(it));
        let padded = format!("{:010}", number % (1 << 31));
        padded[padded.len() - self.digits..].to_owned()
    }
}
