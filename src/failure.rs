//! Why a run did not start, and whether trying again can help (RUN-2).

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::store::records::StoreError;
use crate::yaml::printable;

/// The message names the machine at fault and the next step, and holds no secret.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Failure {
    pub(crate) reason: Kind,
    pub(crate) message: String,
    /// How long the service at fault asked to be left alone.
    #[serde(skip)]
    pub(crate) retry_after: Option<Duration>,
}

/// The reason of a failure, by the name that callers match on.
#[derive(
    Clone, Copy, Debug, PartialEq, Deserialize, Serialize, strum::Display, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the manual of runs describes each")]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    VaultUnavailable,
    JoinFailed,
    JoinTimeout,
    ExitNodeOffline,
    EgressFailed,
    Busy,
    Unavailable,
    InUse,
    AuthFailed,
    TagNotPermitted,
    LoginExpired,
    ExitNodeUnusable,
    DaemonUnusable,
    Misconfigured,
    UnknownRoute,
    UnknownProfile,
    BrowserUnusable,
    CommandFailed,
    Cancelled,
}

impl Kind {
    pub(crate) fn because(self, message: impl std::fmt::Display) -> Failure {
        let message = printable(&message.to_string()).into_owned();
        Failure { reason: self, message, retry_after: None }
    }

    /// Whether it may pass by itself. The others need a person.
    pub(crate) fn is_retried(self) -> bool {
        matches!(
            self,
            Self::VaultUnavailable
                | Self::JoinFailed
                | Self::JoinTimeout
                | Self::ExitNodeOffline
                | Self::EgressFailed
                | Self::Busy
                | Self::Unavailable
                | Self::InUse
        )
    }

    /// Whether the daemon's health report may say more about it.
    pub(crate) fn is_of_the_tailnet(self) -> bool {
        matches!(
            self,
            Self::JoinFailed
                | Self::JoinTimeout
                | Self::ExitNodeOffline
                | Self::ExitNodeUnusable
                | Self::EgressFailed
                | Self::LoginExpired
                | Self::Misconfigured
        )
    }

    /// Whether it is the route that failed, so that another could do better.
    pub fn is_of_the_route(self) -> bool {
        !matches!(
            self,
            Self::UnknownRoute
                | Self::UnknownProfile
                | Self::BrowserUnusable
                | Self::CommandFailed
                | Self::Cancelled
        )
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Unreachable(_) => Kind::Unavailable.because(error),
            StoreError::Misconfigured(_) | StoreError::Newer(_) | StoreError::Damaged(..) => {
                Kind::Misconfigured.because(error)
            }
        }
    }
}
