//! What the tools answer with.

use serde::Serialize;
use serde_json::Value;

use super::action::Login;
use super::call::Role;
use super::html::Control;
use crate::policy::{Origin, Sources};
use crate::telemetry::audit::Date;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Answer {
    Brief(Brief),
    Intent(IntentTerms),
    Content {
        /// That of the HTTP answer, if it came in one.
        #[serde(skip_serializing_if = "Option::is_none")]
        status: Option<u16>,
        #[serde(flatten)]
        delivery: Delivery,
    },
    /// Where the tab is: only an origin that was decided on, and nothing that a page chose.
    Place {
        origin: Option<Origin>,
    },
}

#[derive(Serialize)]
pub(super) struct Brief {
    /// As `profile list` shows it.
    #[serde(flatten)]
    pub(super) profile: Value,
    pub(super) sites: Vec<Origin>,
    pub(super) sources: Sources,
    pub(super) browser: bool,
}

/// All that an intent is bound to (DAT-2).
#[derive(Serialize)]
pub(super) struct IntentTerms {
    pub(super) intent: String,
    pub(super) actor: Role,
    pub(super) grant: String,
    pub(super) audience: Login,
    pub(super) origin: Origin,
    pub(super) method: String,
    pub(super) digest: String,
    pub(super) sources: Sources,
    pub(super) expires: Date,
    pub(super) revision: u64,
    pub(super) approved: bool,
}

/// Content as a caller gets it.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Delivery {
    Reference {
        r#ref: String,
    },
    Shown {
        #[serde(flatten)]
        details: Details,
        #[serde(flatten)]
        body: Body,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Body {
    Text(String),
    Base64(String),
}

/// What is known of content besides its bytes.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(super) enum Details {
    None {},
    Rendered {
        content_type: &'static str,
    },
    Fetched {
        origin: Origin,
        content_type: String,
    },
    /// [`PageDetails`], with the secrets cut out of their JSON.
    Page(Value),
}

#[derive(Serialize)]
pub(super) struct PageDetails<'a> {
    pub(super) origin: &'a Origin,
    pub(super) url: String,
    pub(super) elements: Vec<Control>,
    pub(super) blocked: Vec<Origin>,
}

impl Answer {
    pub(super) fn body_mut(&mut self) -> Option<&mut Body> {
        match self {
            Self::Content { delivery: Delivery::Shown { body, .. }, .. } => Some(body),
            _ => None,
        }
    }
}

impl From<Delivery> for Answer {
    fn from(delivery: Delivery) -> Self {
        Self::Content { status: None, delivery }
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self::Text(text),
            Err(not_text) => Self::Base64(data_encoding::BASE64.encode(not_text.as_bytes())),
        }
    }
}
