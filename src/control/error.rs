//! Why the operator's request was not carried out.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{BAD_REQUEST, CONFLICT, NOT_FOUND, UNAVAILABLE};
use crate::failure::{Failure, Kind};
use crate::net::http::Reply;
use crate::run::{ChangeError, Record};
use crate::store::records::StoreError;

/// An error of the control interface, in this process or on its socket.
#[derive(Deserialize, Serialize)]
pub struct ControlError {
    /// What went wrong, and what to do about it.
    #[serde(rename = "error")]
    pub message: String,
    /// `None` if the request itself is wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Kind>,
    /// That of a run which did not start.
    #[serde(flatten, skip_deserializing)]
    record: Option<Box<Record>>,
    #[serde(skip)]
    status: &'static str,
}

impl ControlError {
    pub(super) fn new(status: &'static str, message: impl ToString) -> Self {
        Self { message: message.to_string(), reason: None, record: None, status }
    }

    pub(super) fn not_started(record: Record) -> Self {
        let failure = record.failures.last().map(|last| &last.failure);
        let cause = failure.map_or("", |failure| &failure.message);
        Self {
            message: format!("The task did not start. {cause}"),
            reason: failure.map(|failure| failure.reason),
            record: Some(Box::new(record)),
            status: CONFLICT,
        }
    }
}

impl std::fmt::Debug for ControlError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<Failure> for ControlError {
    fn from(Failure { reason, message, .. }: Failure) -> Self {
        let status = match reason {
            Kind::UnknownRoute | Kind::UnknownProfile => NOT_FOUND,
            Kind::Unavailable | Kind::VaultUnavailable => UNAVAILABLE,
            _ => CONFLICT,
        };
        Self { reason: Some(reason), ..Self::new(status, message) }
    }
}

impl From<StoreError> for ControlError {
    fn from(error: StoreError) -> Self {
        Failure::from(error).into()
    }
}

impl From<ChangeError> for ControlError {
    fn from(error: ChangeError) -> Self {
        match error {
            ChangeError::Invalid(_) | ChangeError::Exists => Self::new(BAD_REQUEST, error),
            ChangeError::InUse(_) => Kind::InUse.because(error).into(),
            ChangeError::Failed(failure) => failure.into(),
        }
    }
}

impl From<ControlError> for Reply {
    fn from(error: ControlError) -> Self {
        Self::json(error.status, &json!(error))
    }
}
