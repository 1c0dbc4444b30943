//! Everything that one request or one input to a page would give to an origin.

use std::borrow::Cow;

use ring::hmac;
use url::Url;

use super::ToolError;
use crate::policy::{Act, Concern, Origin, Sources};

#[derive(Clone)]
pub(super) struct Action {
    pub(super) tool: &'static str,
    pub(super) act: Act,
    pub(super) method: String,
    pub(super) url: Url,
    pub(super) origin: Origin,
    pub(super) fields: Vec<(String, String)>,
    pub(super) body: Vec<u8>,
    pub(super) login: Login,
    /// Where its data can have come from.
    pub(super) sources: Sources,
}

/// Whose authority it carries. The secret itself joins only the final request (DAT-4).
#[derive(Clone, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Login {
    None,
    Cookies,
    Credential(String),
}

impl Action {
    /// The URL is parsed once, and what is judged is what is sent.
    pub(super) fn get(tool: &'static str, url: &str, sources: Sources) -> Result<Self, ToolError> {
        let origin = Origin::of_url(url)?;
        let url = Url::parse(url).expect("its origin was read");
        let (fields, body) = Default::default();
        Ok(Self {
            tool,
            act: Act::Visit,
            method: "GET".to_owned(),
            url,
            origin,
            fields,
            body,
            login: Login::None,
            sources,
        })
    }

    pub(super) fn only_reads(&self) -> bool {
        matches!(&*self.method, "GET" | "HEAD" | "OPTIONS") && self.body.is_empty()
    }

    pub(super) fn risky(self, concern: Concern) -> Self {
        Self { act: Act::Risky(concern), ..self }
    }

    /// All that the recipient could read, as one text, so that a value split over parts joins up.
    pub(super) fn content(&self) -> [Cow<'_, [u8]>; 2] {
        let fields: String =
            self.fields.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
        let head = format!("{}\n{}\n{fields}", self.method, self.url);
        [head.into_bytes().into(), self.body[..].into()]
    }

    /// Keyed, so that a log does not let anyone test guesses at a payload (AUD-1).
    pub(super) fn digest(&self, key: &hmac::Key) -> String {
        let head = serde_json::json!([self.method, self.url, self.fields, self.login]).to_string();
        let mut digest = hmac::Context::with_key(key);
        digest.update(head.as_bytes());
        digest.update(&self.body);
        data_encoding::HEXLOWER.encode(digest.sign().as_ref())
    }
}
