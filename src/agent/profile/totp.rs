//! One-time codes (RFC 6238).

use std::time::Duration;

use data_encoding::BASE32_NOPAD;
use ring::hmac;
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Totp {
    key: Vec<u8>,
    algorithm: Algorithm,
    digits: u32,
    period_seconds: u64,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
enum Algorithm {
    Sha1,
    Sha256,
    Sha512,
}

impl Totp {
    /// From base32 as a site shows it, in groups or in lower case, or from an `otpauth://totp/` URL.
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        Self::read(text.trim()).ok_or(
            "a one-time key is base32 text of at least 16 characters, or an otpauth://totp/ URL",
        )
    }

    fn read(text: &str) -> Option<Self> {
        let url = Url::parse(text)
            .ok()
            .filter(|url| url.scheme() == "otpauth" && url.host_str() == Some("totp"));
        let option = |wanted| {
            Some(url.as_ref()?.query_pairs().find(|(name, _)| name == wanted)?.1.to_uppercase())
        };
        let mut letters = option("secret").unwrap_or(text.to_uppercase());
        letters.retain(|c| !c.is_whitespace() && !"-=".contains(c));
        let mut lenient = BASE32_NOPAD.specification();
        lenient.check_trailing_bits = false;
        let algorithm = match option("algorithm").as_deref() {
            None | Some("SHA1") => Algorithm::Sha1,
            Some("SHA256") => Algorithm::Sha256,
            Some("SHA512") => Algorithm::Sha512,
            Some(_) => return None,
        };
        Some(Self {
            key: lenient
                .encoding()
                .ok()?
                .decode(letters.as_bytes())
                .ok()
                .filter(|key| key.len() >= 10)?,
            algorithm,
            digits: option("digits")
                .map_or(Some(6), |text| text.parse().ok())
                .filter(|digits| (6..=8).contains(digits))?,
            period_seconds: option("period")
                .map_or(Some(30), |text| text.parse().ok())
                .filter(|&period| period > 0)?,
        })
    }

    pub(crate) fn code(&self, since_epoch: Duration) -> String {
        let algorithm = match self.algorithm {
            Algorithm::Sha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            Algorithm::Sha256 => hmac::HMAC_SHA256,
            Algorithm::Sha512 => hmac::HMAC_SHA512,
        };
        let counter = since_epoch.as_secs() / self.period_seconds;
        let tag = hmac::sign(&hmac::Key::new(algorithm, &self.key), &counter.to_be_bytes());
        let tag = tag.as_ref();
        let at = usize::from(tag[tag.len() - 1] & 0xf);
        let number = u32::from_be_bytes([tag[at] & 0x7f, tag[at + 1], tag[at + 2], tag[at + 3]]);
        format!("{:01$}", number % 10_u32.pow(self.digits), self.digits as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_those_of_the_standard() {
        let key = |length| BASE32_NOPAD.encode(&b"1234567890".repeat(7)[..length]);
        let code = |text: &str, time| Totp::parse(text).unwrap().code(Duration::from_secs(time));
        let url = |length, name| {
            format!("otpauth://totp/Shop:jo?secret={}&digits=8&algorithm={name}", key(length))
        };
        assert_eq!(code(&url(20, "SHA1"), 1_111_111_109), "07081804");
        assert_eq!(code(&url(32, "sha256"), 59), "46119246");
        assert_eq!(code(&url(64, "SHA512"), 20_000_000_000), "47863826");
        assert_eq!(code("gezd gnbv gy3t qojq gezd gnbv gy3t qojq\r\n", 59), "287082");
    }

    #[test]
    fn code_or_counter_key_is_not_taken_for_a_key() {
        for text in ["234567", "otpauth://hotp/Shop?secret=GEZDGNBVGY3TQOJQ", ""] {
            assert!(Totp::parse(text).is_err(), "{text}");
        }
    }
}
