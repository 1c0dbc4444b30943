//! What the audit log says. No field can hold a path, a query, a body or a secret (AUD-2).

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::net::{IpAddr, SocketAddr};
use std::time::SystemTime;

use serde::{Serialize, Serializer};

use super::refusals::Client;
use crate::policy::Origin;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Line<'a> {
    Decision {
        id: DecisionId,
        client: Option<SocketAddr>,

        run: Option<&'a str>,
        grant: Option<&'a str>,
        revision: u64,
        method: Option<&'static str>,
        origin: Option<&'a Origin>,
        verdict: &'static str,
        reason: Option<&'static str>,
        addresses: &'a [IpAddr],
    },
    End {
        id: DecisionId,
        outcome: &'static str,
        address: Option<SocketAddr>,
        sent: u64,
        received: u64,
    },
    Grant {
        grant: &'a str,
        owner: &'a str,
        origins: &'a [Origin],
        expires: Date,
    },
    Revoke {
        grant: &'a str,
    },
    Reload {
        revision: u64,
    },
    Run {
        run: &'a str,
        owner: &'a str,
        route: Option<&'a str>,
        stage: Stage,
    },
    Tool {
        run: &'a str,
        tool: &'static str,
        method: &'static str,
        origin: Option<&'a Origin>,
        digest: Option<&'a str>,
        verdict: &'static str,
        reason: Option<&'static str>,
        approved: bool,
    },
    /// This many lines are missing.
    Gap {
        lines: u64,
        cause: GapCause,
        /// How many refusals had each reason, if they were past their limit.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        reasons: BTreeMap<&'static str, u64>,
    },
}

/// Why lines are missing.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GapCause {
    /// The log could not be written. None of the lines allowed anything.
    LogUnavailable,
    TooManyRefusals,
    /// Another process left the line before this one unfinished.
    TornLine,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    #[default]
    Starting,
    Running,
    Ended,
    NotStarted,
    /// Not started, with nobody there to choose what happens next.
    Skipped,
}

/// Unique across restarts, so that one file can hold many lives of the gateway.
#[derive(Clone, Copy)]
pub(crate) struct DecisionId {
    pub(super) life: u32,
    pub(super) number: u64,
}

/// RFC 3339, in UTC, to the millisecond.
pub(crate) struct Date(pub(crate) SystemTime);

impl Line<'_> {
    pub(super) fn gap(lines: u64, cause: GapCause) -> Self {
        Self::Gap { lines, cause, reasons: BTreeMap::new() }
    }

    /// Who was refused and why, if that is what the line records.
    pub(super) fn refusal(&self) -> Option<(Client, &'static str)> {
        match *self {
            Self::Decision { reason: Some(reason), grant, run, client, .. } => {
                let refused = match (grant.or(run), client) {
                    (Some(id), _) => Client::Login(id.to_owned()),
                    (None, Some(peer)) => Client::Address(peer.ip()),
                    (None, None) => Client::Other,
                };
                Some((refused, reason))
            }
            Self::Tool { reason: Some(reason), run, .. } => {
                Some((Client::Login(run.to_owned()), reason))
            }
            _ => None,
        }
    }

    pub(super) fn to_json(&self, date: SystemTime) -> Vec<u8> {
        #[derive(Serialize)]
        struct Dated<'a> {
            time: Date,
            #[serde(flatten)]
            line: &'a Line<'a>,
        }
        let mut json = Vec::with_capacity(384);
        serde_json::to_writer(&mut json, &Dated { time: Date(date), line: self })
            .expect("every field can be JSON");
        json.push(b'\n');
        json
    }
}

impl Display for DecisionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}-{}", self.life, self.number)
    }
}

impl Serialize for DecisionId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_millis(self.0).fmt(f)
    }
}

impl Serialize for Date {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
