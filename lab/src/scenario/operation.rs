//! The steps in which the operator acts, or the gateway's machine fails.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use egress_gateway::yaml::{Fields, Node, Problem, Value};

use super::keys::{CallersKey, GrantKey, Key, MachineKey, StepKey};
use super::values::{count, pause, some_text};
use super::{Check, Expect, Policy, http, payload, policy};

const MAX_CALLERS: usize = 1000;
/// The fields of the control socket's requests that are numbers or booleans.
const TYPED_FIELDS: [&str; 6] =
    ["ttl_seconds", "approve", "unattended", "reader", "browser", "devtools_port"];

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
    /// Callers connect all at once, send the same bytes, and stay.
    Callers(Callers),
    /// Rewrites the configuration file and sends SIGHUP.
    Reload(Settings),
    /// Stops the gateway, rewrites the file, and starts it again.
    Restart(Settings),
    /// Sends SIGTERM.
    Stop,
    /// Breaks or mends part of the machine.
    Machine(Fault),
    /// Makes the machine's calendar jump.
    Clock { is_ahead: bool, by: Duration },
}

/// Connections that are opened at once, and that read nothing.
#[derive(Debug)]
pub struct Callers {
    /// Where they connect.
    pub at: Endpoint,
    /// How many there are.
    pub count: usize,
    /// What each sends.
    pub bytes: Bytes,
    /// Whether each then closes its writing side.
    pub half_close: bool,
}

/// One of the gateway's listeners.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names are the scenario's words")]
pub enum Endpoint {
    Control,
    Monitor,
    Proxy,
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

/// A number for the file that the log's name leads to, once it has been renamed so often.
pub fn log_file(name: Option<&str>, renames: u32) -> u32 {
    let bytes = name.unwrap_or_default().bytes();
    let of_name = bytes.fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    (of_name << 8).wrapping_add(renames)
}

/// The value of `control` or `monitor`, with the `body` beside it.
pub(super) fn ask(value: &Node, step: &Fields<'_>, at_monitor: bool) -> Result<Operation, Problem> {
    let request = request(value)?;
    let body = match step.get(StepKey::Body) {
        None => String::new(),
        Some(Node { value: Value::Text(text), .. }) => text.to_string(),
        Some(tree) => {
            let mut json = policy::json(tree);
            give_types(&mut json);
            json.to_string()
        }
    };
    Ok(Operation::Ask { request, body, at_monitor })
}

/// YAML is read as text. A number in quotes would be refused for its type, whatever its value.
fn give_types(json: &mut serde_json::Value) {
    for (name, value) in json.as_object_mut().into_iter().flatten() {
        if TYPED_FIELDS.contains(&name.as_str())
            && let Some(Ok(typed)) = value.as_str().map(serde_json::from_str)
        {
            *value = typed;
        } else {
            give_types(value);
        }
    }
}

impl Operation {
    /// What must hold if the step does not say, so that a set-up that fails is noticed.
    pub(super) fn default_check(&self) -> Option<Check> {
        match self {
            Self::Grant { .. } => Some(Check::Status(201)),
            Self::Revoke(_) | Self::Ask { .. } => Some(Check::Status(200)),
            Self::Reload(_) | Self::Restart(_) => Some(Check::Accepted),
            Self::Callers(_) | Self::Stop | Self::Machine(_) | Self::Clock { .. } => None,
        }
    }
}

pub(super) fn grant(node: &Node) -> Result<Operation, Problem> {
    let fields = GrantKey::fields(node)?;
    Ok(Operation::Grant {
        name: some_text(fields.require(GrantKey::Name)?)?,
        origins: fields.require(GrantKey::Origins)?.read_items(some_text)?,
        ttl: fields.read(GrantKey::Ttl, pause)?,
        owner: fields.read(GrantKey::Owner, some_text)?,
    })
}

pub(super) fn callers(node: &Node) -> Result<Callers, Problem> {
    let fields = CallersKey::fields(node)?;
    let endpoints = [
        ("control", Endpoint::Control),
        ("monitor", Endpoint::Monitor),
        ("proxy", Endpoint::Proxy),
    ];
    let at = fields.require(CallersKey::At)?.choice("a listener", &endpoints)?;
    if let (Endpoint::Proxy, Some((key, _))) = (at, fields.entry(CallersKey::Raw)) {
        return Err(key
            .problem("callers at the proxy send no request")
            .hint("use `raw` with `clients`"));
    }
    let bytes = fields.read(CallersKey::Raw, http::raw)?.unwrap_or_default();
    let filler = fields.read(CallersKey::Size, payload::filler)?.unwrap_or_default();
    Ok(Callers {
        at,
        count: fields.read(CallersKey::Count, |node| count(node, MAX_CALLERS))?.unwrap_or(1),
        bytes: [bytes, filler].concat().into(),
        half_close: fields.read(CallersKey::HalfClose, Node::flag)?.unwrap_or(false),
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

pub(super) fn settings(node: &Node, expect: Option<&Expect>) -> Result<Settings, Problem> {
    let must_be_rejected = expect
        .is_some_and(|expect| expect.checks().any(|check| matches!(check, Check::Rejected(_))));
    match node.value {
        Value::Map(_) | Value::Text(_) if must_be_rejected => Ok(Settings::Invalid(node.clone())),
        _ => Ok(Settings::Valid(Arc::new(policy::policy(node)?))),
    }
}

pub(super) fn machine(node: &Node) -> Result<Operation, Problem> {
    let fields = MachineKey::fields(node)?;
    match (fields.get(MachineKey::Clock), node.entries()?.len()) {
        (Some(jump), 1) => clock(jump),
        (None, 1) => fault(&fields).map(Operation::Machine),
        _ => Err(node.problem("`machine` takes one of `accept`, `log` and `clock`")),
    }
}

fn clock(jump: &Node) -> Result<Operation, Problem> {
    let Some((sign @ ("+" | "-"), span)) = jump.text()?.split_at_checked(1) else {
        return Err(jump.is_not("a jump, such as +1h or -30s"));
    };
    let by = pause(&jump.with_value(Value::Text(span.into())))?;
    Ok(Operation::Clock { is_ahead: sign == "+", by })
}

fn fault(fields: &Fields<'_>) -> Result<Fault, Problem> {
    let logs = [
        ("working", Fault::Log(LogState::Working)),
        ("full", Fault::Log(LogState::Full)),
        ("stalled", Fault::Log(LogState::Stalled)),
        ("slow", Fault::Log(LogState::Slow)),
        ("renamed", Fault::LogRenamed),
    ];
    match fields.get(MachineKey::Accept) {
        Some(accept) => accept
            .choice("a condition", &[("working", false), ("failing", true)])
            .map(Fault::Accept),
        None => fields.require(MachineKey::Log)?.choice("a condition", &logs),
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
            Self::Callers(Callers { at, count, .. }) => {
                write!(f, "callers {count} at {}", format!("{at:?}").to_lowercase())
            }
            Self::Reload(_) => write!(f, "reload"),
            Self::Restart(_) => write!(f, "restart"),
            Self::Stop => write!(f, "stop"),
            Self::Clock { is_ahead, by } => {
                write!(
                    f,
                    "clock {}{}",
                    if *is_ahead { "+" } else { "-" },
                    humantime::format_duration(*by)
                )
            }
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
