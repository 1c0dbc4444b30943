//! Everything that one request or one input to a page would give to an origin.

use std::borrow::Cow;

use ring::hmac;
use url::Url;

use super::call::Tool;
use super::error::ToolError;
use crate::policy::{Act, Concern, Origin, Sources};

#[derive(Clone)]
pub(super) struct Action {
    pub(super) initiator: Initiator,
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

/// What set an action off.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Initiator {
    Tool(Tool),
    /// The page in the browser, perhaps after a click.
    Page,
}

/// Whose authority a request carries. The secret itself joins only the final request (DAT-4).
#[derive(Clone, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Login {
    /// Nobody's.
    None,
    /// That of the run's cookies.
    Cookies,
    /// That of the credential with this name.
    Credential(String),
}

impl Action {
    /// The URL is parsed once, and what is judged is what is sent.
    pub(super) fn get(
        initiator: impl Into<Initiator>,
        url: &str,
        sources: Sources,
    ) -> Result<Self, ToolError> {
        let origin = Origin::of_url(url)?;
        let url = Url::parse(url).expect("its origin was read");
        Ok(Self {
            initiator: initiator.into(),
            act: Act::Visit,
            method: "GET".to_owned(),
            url,
            origin,
            fields: Vec::new(),
            body: Vec::new(),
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

impl Initiator {
    /// The `tool` of a question and of a line in the log.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Tool(tool) => tool.name(),
            Self::Page => "page",
        }
    }
}

impl From<Tool> for Initiator {
    fn from(tool: Tool) -> Self {
        Self::Tool(tool)
    }
}
