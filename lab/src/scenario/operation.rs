//! The steps in which the operator acts, or the gateway's machine fails.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use egress_gateway::yaml::{Fields, Node, Problem, Value};

use super::{Check, Expect, Policy, policy, some_text};

/// Something that happens to the gateway.
#[derive(Debug)]
#[expect(missing_docs, reason = "the fields are the scenario's keys")]
pub enum Operation {
    /// Asks for a grant, which later steps know by `name`.
    Grant { name: String, origins: Vec<String>, ttl: Option<Duration>, owner: Option<String> },
    /// Revokes the grant of this name.
    Revoke(String),
    /// A request, such as `GET /health`, on the control socket or at the monitor's address.
    Ask { request: String, body: String, at_monitor: bool },
    /// Rewrites the configuration file and sends SIGHUP.
    Reload(Settings),
    /// Stops the gateway, rewrites the file, and starts it again.
    Restart(Settings),
    /// Sends SIGTERM.
    Stop,
    /// Breaks or mends part of the machine.
    Machine(Fault),
}

/// A new configuration.
#[derive(Debug)]
pub enum Settings {
    /// It is meant to take effect.
    Valid(Arc<Policy>),
    /// It must be rejected: a map of settings, or a whole file's text.
    Invalid(Node),
}

/// The condition that part of the gateway's machine is put in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Whether accepting a client fails, as when descriptors have run out.
    Accept(bool),
    /// What the audit log does with a write.
    Log(LogState),
    /// The log's file is renamed. Whoever has it open writes on in it, and the next open makes a new one.
    LogRenamed,
}

/// What the audit log does with a write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LogState {
    /// Takes it.
    #[default]
    Working,
    /// Takes a few more bytes, and then fails.
    Full,
    /// Would block.
    Stalled,
    /// Takes a part of a line now and then, and otherwise would block.
    Slow,
}

pub(super) fn operation(
    name: &str,
    value: &Node,
    expect: Option<&Expect>,
) -> Result<Operation, Problem> {
    Ok(match name {
        "grant" => grant(value)?,
        "revoke" => Operation::Revoke(some_text(value)?),
        "control" | "monitor" => Operation::Ask {
            request: request(value)?,
            body: String::new(),
            at_monitor: name == "monitor",
        },
        "reload" => Operation::Reload(settings(value, expect)?),
        "restart" => Operation::Restart(settings(value, expect)?),
        "stop" => Operation::Stop,
        _ => Operation::Machine(fault(value)?),
    })
}

impl Operation {
    /// The same, with the `body` that stands beside it in its step.
    pub(super) fn with_body(mut self, step: &Fields<'_>) -> Result<Self, Problem> {
        if let Self::Ask { body, .. } = &mut self {
            *body = match step.get("body") {
                None => String::new(),
                Some(Node { value: Value::Text(text), .. }) => text.to_string(),
                Some(tree) => policy::json(tree).to_string(),
            };
        }
        Ok(self)
    }

    /// What must hold if the step does not say, so that a set-up that fails is noticed.
    pub(super) fn usual_result(&self) -> Option<Check> {
        match self {
            Self::Grant { .. } => Some(Check::Status(201)),
            Self::Revoke(_) | Self::Ask { .. } => Some(Check::Status(200)),
            Self::Reload(_) | Self::Restart(_) => Some(Check::Accepted),
            Self::Stop | Self::Machine(_) => None,
        }
    }
}

fn grant(node: &Node) -> Result<Operation, Problem> {
    let fields = node.fields(&["name", "origins", "ttl", "owner"])?;
    Ok(Operation::Grant {
        name: some_text(fields.require("name")?)?,
        origins: fields.require("origins")?.read_items(some_text)?,
        ttl: fields.read("ttl", super::step::pause)?,
        owner: fields.read("owner", some_text)?,
    })
}

fn request(node: &Node) -> Result<String, Problem> {
    let is_request = |text: &&str| {
        text.split_once(" /").is_some() && text.matches(char::is_whitespace).count() == 1
    };
    Some(node.text()?)
        .filter(is_request)
        .map(str::to_owned)
        .ok_or_else(|| node.is_not("a method and path, such as `GET /health`"))
}

fn settings(node: &Node, expect: Option<&Expect>) -> Result<Settings, Problem> {
    let must_be_rejected = expect
        .is_some_and(|expect| expect.checks().any(|check| matches!(check, Check::Rejected(_))));
    match node.value {
        Value::Map(_) | Value::Text(_) if must_be_rejected => Ok(Settings::Invalid(node.clone())),
        _ => Ok(Settings::Valid(Arc::new(policy::policy(node)?))),
    }
}

fn fault(node: &Node) -> Result<Fault, Problem> {
    let fields = node.fields(&["accept", "log"])?;
    let logs = [
        ("working", Fault::Log(LogState::Working)),
        ("full", Fault::Log(LogState::Full)),
        ("stalled", Fault::Log(LogState::Stalled)),
        ("slow", Fault::Log(LogState::Slow)),
        ("renamed", Fault::LogRenamed),
    ];
    match (fields.get("accept"), fields.get("log")) {
        (Some(accept), None) => accept
            .choice("a condition", &[("working", false), ("failing", true)])
            .map(Fault::Accept),
        (None, Some(log)) => log.choice("a condition", &logs),
        _ => Err(node.problem("`machine` takes either `accept` or `log`")),
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grant { name, .. } => write!(f, "grant {name}"),
            Self::Revoke(name) => write!(f, "revoke {name}"),
            Self::Ask { request, at_monitor, .. } => {
                write!(f, "{} {request}", if *at_monitor { "monitor" } else { "control" })
            }
            Self::Reload(_) => write!(f, "reload"),
            Self::Restart(_) => write!(f, "restart"),
            Self::Stop => write!(f, "stop"),
            Self::Machine(Fault::Accept(fails)) => {
                write!(f, "accept {}", if *fails { "failing" } else { "working" })
            }
            Self::Machine(Fault::LogRenamed) => write!(f, "log renamed"),
            Self::Machine(Fault::Log(state)) => {
                write!(f, "log {}", format!("{state:?}").to_lowercase())
            }
        }
    }
}
