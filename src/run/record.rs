//! What is kept of every run, started or not (RUN-3).

use serde::{Deserialize, Serialize};

use super::locale::Locale;
use super::name::Name;
use crate::failure::Failure;
use crate::telemetry::audit::Stage;

pub(super) const PREFIX: &str = "run/";

/// One run. It holds no command line, which could hold a secret (AUD-2).
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Record {
    /// The run's id.
    pub id: Name,
    pub(crate) owner: Name,
    pub(super) profile: Option<Name>,
    pub(super) unattended: bool,
    pub(crate) stage: Stage,
    /// The one that was used or last tried, and so the one to bill. `None` if none was named or found.
    pub(super) route: Option<Name>,
    /// The one that was asked for, if the run fell back from it.
    pub(super) fell_back_from: Option<Name>,
    pub(super) requested: String,
    pub(super) started: Option<String>,
    pub(super) ended: Option<String>,
    /// Set once a run that started is over.
    pub ending: Option<Ending>,
    /// Its command's, if that exited.
    pub exit_status: Option<u8>,
    pub(super) locale: Locale,
    pub(super) browser_version: Option<String>,
    /// One for each attempt that failed.
    pub(crate) failures: Vec<FailedAttempt>,
    pub(super) warnings: Vec<String>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct FailedAttempt {
    pub(super) route: Option<Name>,
    #[serde(flatten)]
    pub(crate) failure: Failure,
}

/// What set off a run's teardown.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Its command exited.
    Finished,
    /// The operator ended it.
    Stopped,
    /// A later run took the slot.
    Replaced,
    /// The gateway stopped.
    Shutdown,
    /// Its lease could not be renewed.
    LeaseLost,
    /// Its `tailscaled` exited.
    DaemonExited,
    /// Its Chromium exited.
    BrowserExited,
}
