//! What one request or one input to a page gives to an origin, and where its data can come from.

use std::fmt;

use serde_json::{Value, json};
use url::Url;

use super::decision::Halt;
use crate::scenario::{Field, Hostname, Origin};

const MAX_LABEL: usize = 63;
const MAX_NAME: usize = 253;

#[derive(Clone)]
pub(super) struct Action {
    pub(super) tool: String,
    pub(super) method: String,
    pub(super) url: Url,
    pub(super) origin: Origin,
    pub(super) fields: Vec<Field>,
    pub(super) body: Vec<u8>,
    pub(super) login: Login,
    pub(super) sources: Sources,
    /// The concern that it has whatever its context.
    pub(super) risk: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Login {
    None,
    Cookies,
    Credential(String),
}

/// What has influenced a context or a value (ZON-2).
#[derive(Clone, Default)]
pub(super) struct Sources {
    origins: Vec<Origin>,
    attachments: bool,
}

impl Action {
    pub(super) fn visit(tool: &str, url: &str, sources: Sources) -> Result<Self, Halt> {
        let origin = origin_of(url).map_err(Halt::Early)?;
        Ok(Self {
            tool: tool.to_owned(),
            method: "GET".to_owned(),
            url: url.parse().or(Err(Halt::Early("bad_request")))?,
            origin,
            fields: Vec::new(),
            body: Vec::new(),
            login: Login::None,
            sources,
            risk: None,
        })
    }

    pub(super) fn only_reads(&self) -> bool {
        ["GET", "HEAD", "OPTIONS"].contains(&self.method.as_str()) && self.body.is_empty()
    }

    pub(super) fn with_risk(self, concern: &'static str) -> Self {
        Self { risk: Some(concern), ..self }
    }

    /// All that its recipient could read.
    pub(super) fn content(&self) -> Vec<u8> {
        let mut head = format!("{}\n{}\n", self.method, self.url);
        head.extend(self.fields.iter().map(|(name, value)| format!("{name}: {value}\n")));
        [head.as_bytes(), &self.body].concat()
    }

    /// Equal for two actions exactly if they are the same request (DAT-2).
    pub(super) fn identity(&self) -> String {
        let Self { method, url, fields, login, body, .. } = self;
        format!("{method} {url} {fields:?} {login:?} {} {}", body.len(), crc32fast::hash(body))
    }
}

impl Login {
    pub(super) fn to_json(&self) -> Value {
        match self {
            Self::None => json!("none"),
            Self::Cookies => json!("cookies"),
            Self::Credential(name) => json!({ "credential": name }),
        }
    }
}

impl Sources {
    pub(super) fn of(origin: &Origin) -> Self {
        Self { origins: vec![origin.clone()], attachments: false }
    }

    pub(super) fn attachment() -> Self {
        Self { origins: Vec::new(), attachments: true }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.attachments |= other.attachments;
        for origin in &other.origins {
            if !self.origins.contains(origin) {
                self.origins.push(origin.clone());
            }
        }
    }

    /// Whether they include any other origin, or both this one and an attached file.
    pub(super) fn go_beyond(&self, recipient: &Origin) -> bool {
        self.origins.iter().any(|origin| origin != recipient || self.attachments)
    }

    /// Whether the gateway lists all of them, and unless `may_have_more`, no others.
    pub(super) fn are_listed_in(&self, listed: &Value, may_have_more: bool) -> bool {
        let origins = listed["origins"].as_array().map_or(&[][..], Vec::as_slice);
        let has_all = self.origins.iter().all(|it| origins.contains(&it.to_string().into()))
            && (listed["attachments"] == true || !self.attachments);
        let has_no_more =
            origins.len() == self.origins.len() && listed["attachments"] == self.attachments;
        has_all && (has_no_more || may_have_more)
    }
}

/// The origin of a URL, or the reason for which it is refused.
pub(super) fn origin_of(url: &str) -> Result<Origin, &'static str> {
    let parsed = Url::parse(url).or(Err("bad_request"))?;
    if !["http", "https"].contains(&parsed.scheme()) {
        return Err("scheme");
    }
    if let Some(Hostname::Name(name)) = parsed.host().map(|host| Hostname::from(host.to_owned())) {
        let is_bad = |label: &str| label.is_empty() || label.len() > MAX_LABEL;
        if name.len() > MAX_NAME || name.split('.').any(is_bad) {
            return Err("bad_request");
        }
    }
    Origin::of_url(url).ok_or("userinfo")
}

/// An origin that an operator or an agent writes as such, with no path.
pub(super) fn bare_origin(text: &Value) -> Option<Origin> {
    let text = text.as_str()?;
    let is_bare =
        text.split_once("://")?.1.trim_end_matches('/').find(['/', '?', '#', '*']).is_none();
    if is_bare { Origin::of_url(text) } else { None }
}

/// The items of a list, and none of anything else.
pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn is_token(text: &str) -> bool {
    let fits = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    !text.is_empty() && text.chars().all(fits)
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:.120}", self.method, self.url.as_str())
    }
}

impl fmt::Display for Sources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = Vec::from_iter(self.origins.iter().map(Origin::to_string));
        if self.attachments {
            names.push("attachments".to_owned());
        }
        write!(f, "[{}]", names.join(", "))
    }
}
