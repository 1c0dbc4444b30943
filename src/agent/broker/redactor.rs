//! Cuts a run's secrets and cookies out of what a site said (DAT-4, VLT-2).

use encoding_rs::Encoding;

use super::charset;
use super::error::ToolError;
use crate::agent::profile::{Cookie, Profile};
use crate::policy::Marks;

pub(super) struct Redactor {
    /// The profile's passwords and credentials.
    secrets: Marks,
}

impl Redactor {
    pub(super) fn new(profile: &Profile) -> Self {
        let secrets = profile.own_secrets().map(|(secret, _)| (secret, Vec::new()));
        Self { secrets: Marks::with_secrets([], secrets) }
    }

    /// Also cuts out the values of those `cookies` that could be a login.
    pub(super) fn without_secrets(
        &self,
        bytes: Vec<u8>,
        cookies: &[Cookie],
    ) -> Result<Vec<u8>, ToolError> {
        let bytes = self.secrets.hide(bytes).ok_or(ToolError::AnswerWithheld)?;
        if cookies.is_empty() {
            return Ok(bytes);
        }
        sessions(cookies).hide(bytes).ok_or(ToolError::AnswerWithheld)
    }

    /// In UTF-8. A site may echo a secret in another encoding than it declares, and decoding would
    /// only disguise that, so secrets are looked for on both sides of it.
    pub(super) fn text_without_secrets(
        &self,
        mut bytes: Vec<u8>,
        encoding: &'static Encoding,
        cookies: &[Cookie],
    ) -> Result<Vec<u8>, ToolError> {
        // A cut could put UTF-16 out of step, so that is checked afterwards.
        if !charset::is_utf16(encoding) {
            bytes = self.without_secrets(bytes, cookies)?;
        }
        let text = encoding.decode_with_bom_removal(&bytes).0.into_owned();
        drop(bytes);
        let text = self.without_secrets(text.into_bytes(), cookies)?;
        match charset::as_utf16(&String::from_utf8_lossy(&text), encoding) {
            Some(bytes) if self.holds_secret(&bytes, cookies) => Err(ToolError::AnswerWithheld),
            _ => Ok(text),
        }
    }

    /// A file keeps its bytes, unless its text holds a secret.
    pub(super) fn file_without_secrets(
        &self,
        bytes: Vec<u8>,
        encoding: &'static Encoding,
        cookies: &[Cookie],
    ) -> Result<Vec<u8>, ToolError> {
        if self.holds_secret(encoding.decode_with_bom_removal(&bytes).0.as_bytes(), cookies) {
            return self.text_without_secrets(bytes, encoding, cookies);
        }
        self.without_secrets(bytes, cookies)
    }

    /// How many of the bytes to keep, up to `limit`, so that they do not end inside a secret.
    pub(super) fn safe_length(&self, bytes: &[u8], limit: usize) -> usize {
        self.secrets.safe_length(bytes, limit)
    }

    fn holds_secret(&self, bytes: &[u8], cookies: &[Cookie]) -> bool {
        self.secrets.forbid(&[bytes], None) || sessions(cookies).forbid(&[bytes], None)
    }
}

fn sessions(cookies: &[Cookie]) -> Marks {
    let logins = cookies.iter().filter(|cookie| cookie.could_be_a_login());
    Marks::new(logins.map(|cookie| (cookie.value.as_str(), Vec::new())))
}
