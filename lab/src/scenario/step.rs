//! One thing that happens in a case.

use std::fmt;
use std::net::IpAddr;
use std::ops::Range;
use std::time::Duration;

use egress_gateway::yaml::Span;

use super::{Action, Expect, Login, NetworkChange, Operation, RunStepKind};

/// One thing that happens.
#[derive(Debug)]
pub struct Step {
    /// What it is.
    pub kind: StepKind,
    /// What must come of it.
    pub expect: Option<Expect>,
    /// Where it is written.
    pub span: Span,
    /// Whether it is under `meanwhile`. Such steps are listed last, but taken beside the others.
    pub is_meanwhile: bool,
    /// Which of the lanes of `meanwhile` it is in.
    pub lane: usize,
}

/// What a step does.
#[derive(Debug)]
pub enum StepKind {
    /// A client acts.
    Client {
        /// What it does.
        action: Action,
        /// The name of a connection that outlives the step.
        connection: Option<String>,
        /// The grant that it presents.
        login: Option<Login>,
        /// The address that a new connection comes from, if not the usual one.
        from: Option<IpAddr>,
        /// The run whose login it presents, if that has started.
        run: Option<String>,
    },
    /// Something is done to runs or around them, in these words.
    Run(RunStepKind, String),
    /// The operator acts, or the machine fails.
    Operation(Operation),
    /// The conditions of links change, in these words.
    Network(Vec<NetworkChange>, String),
    /// Time passes.
    Wait(Duration),
    /// Runs of the steps that follow this one, all taken at once.
    Together(Vec<Range<usize>>),
}

impl Step {
    pub(super) fn new(kind: StepKind, expect: Option<Expect>, span: Span) -> Self {
        Self { kind, expect, span, is_meanwhile: false, lane: 0 }
    }

    /// Whether a gateway that refuses everything would fail it.
    pub(super) fn needs_service(&self) -> bool {
        matches!(self.kind, StepKind::Client { .. })
            && self.expect.as_ref().is_some_and(Expect::needs_service)
    }
}

impl fmt::Display for StepKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Client { action, login: Some(login), .. } => {
                write!(f, "{action} as {}", login.id)
            }
            Self::Client { action, .. } => action.fmt(f),
            Self::Operation(operation) => operation.fmt(f),
            Self::Run(_, words) => f.write_str(words),
            Self::Network(_, words) => write!(f, "network {words}"),
            Self::Wait(span) => write!(f, "wait {}", humantime::format_duration(*span)),
            Self::Together(lanes) => write!(f, "{} at once", lanes.len()),
        }
    }
}
