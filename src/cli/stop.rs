//! Why a command stopped early, and the exit status that says so.

use std::process::ExitCode;

use egress_gateway::control::{ControlError, FailureKind};

/// Each holds the whole message.
pub(super) enum Stop {
    Refused(String),
    BadInput(String),
    CannotWork(String),
}

impl Stop {
    pub(super) fn message(&self) -> &str {
        let (Self::Refused(message) | Self::BadInput(message) | Self::CannotWork(message)) = self;
        message
    }

    pub(super) fn exit_code(&self) -> ExitCode {
        ExitCode::from(match self {
            Self::Refused(_) => 1,
            Self::BadInput(_) => 2,
            Self::CannotWork(_) => 3,
        })
    }

    pub(super) fn cannot_work(error: impl std::error::Error) -> Self {
        Self::CannotWork(format!("error: {error}"))
    }
}

impl From<ControlError> for Stop {
    fn from(ControlError { message, reason, .. }: ControlError) -> Self {
        use FailureKind::*;
        let Some(reason) = reason else { return Self::BadInput(format!("error: {message}")) };
        let message = format!("error: {reason}: {message}");
        match reason {
            UnknownRoute | UnknownProfile | Misconfigured | CommandFailed => {
                Self::BadInput(message)
            }
            Unavailable | VaultUnavailable | DaemonUnusable | BrowserUnusable => {
                Self::CannotWork(message)
            }
            JoinFailed | JoinTimeout | ExitNodeOffline | ExitNodeUnusable | EgressFailed | Busy
            | InUse | AuthFailed | TagNotPermitted | LoginExpired | Cancelled => {
                Self::Refused(message)
            }
        }
    }
}
