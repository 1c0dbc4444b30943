//! The steps that start and stop runs, manage routes, and break what runs depend on.

use std::time::Duration;

use egress_gateway::yaml::{Fields, Node, Problem, Value};

use super::edit::{self, RecordEdit, RecordKind, record_edit};
use super::fault::{
    BrowserFault, DaemonFault, DiskFault, ExitCondition, ProcessFault, StoreFault, TailnetFault,
    VaultFault,
};
use super::{AgentTerms, DIRECT, Route, RouteId, USUAL_OWNER, agent, route};
use crate::scenario::expect::Subject;
use crate::scenario::step::pause;
use crate::scenario::{AgentCheck, Call, Check, call, some_text};

/// The moments of a start and a teardown that a step can wait for.
pub const MOMENTS: [&str; 14] = [
    "lease_asked",
    "lease_taken",
    "key_minted",
    "daemon_started",
    "joined",
    "exit_chosen",
    "dialling",
    "browser_started",
    "state_saved",
    "logging_out",
    "daemon_signalled",
    "daemon_exited",
    "lease_released",
    "browser_signalled",
];

/// Each kind of step but `stop`, which also stops a gateway, and what its `expect` is about.
pub(in crate::scenario) const KINDS: [(&str, Subject, &[&str]); 19] = [
    ("agent", Subject::Agent, &["run", "role", "strangers"]),
    ("approver", Subject::Pause, &[]),
    ("start", Subject::Start, &[]),
    ("add_route", Subject::Control, &[]),
    ("remove_route", Subject::Control, &[]),
    ("sign_in", Subject::Control, &[]),
    ("copy_secret", Subject::Pause, &[]),
    ("edit_record", Subject::Pause, &[]),
    ("await", Subject::Pause, &[]),
    ("exit_node", Subject::Pause, &[]),
    ("tailnet", Subject::Pause, &[]),
    ("daemon", Subject::Pause, &[]),
    ("guard", Subject::Pause, &[]),
    ("browser", Subject::Pause, &[]),
    ("vault", Subject::Pause, &[]),
    ("disk", Subject::Pause, &[]),
    ("store", Subject::Pause, &[]),
    ("gateway", Subject::Pause, &[]),
    ("clock", Subject::Pause, &[]),
];

/// What such a step does.
#[derive(Debug)]
#[expect(missing_docs, reason = "the names are the scenario's keys")]
pub enum RunDeed {
    Start(Start),
    Stop {
        run: String,
        owner: Option<String>,
    },
    AddRoute(Route),
    RemoveRoute(RouteId),
    SignIn(RouteId),
    CopySecret {
        from: RouteId,
        to: RouteId,
        with_route: bool,
    },
    EditRecord(RecordEdit),
    Await(&'static str),
    /// Without a role, each call has its tool's usual one.
    Agent {
        run: String,
        role: Option<Role>,
        calls: Vec<Call>,
        /// Connections with no valid token, which stay open during the calls.
        strangers: u8,
    },
    Approver(agent::Answers),
    ExitNode(String, ExitCondition),
    Tailnet(TailnetFault),
    Daemon(DaemonFault),
    Guard(ProcessFault),
    Browser(BrowserFault),
    Vault(VaultFault),
    Disk(DiskFault),
    Store {
        /// Without one, it is for all.
        gateway: Option<String>,
        fault: StoreFault,
        /// Only requests about such records are affected.
        on: Option<RecordKind>,
        /// So many of the requests that it would affect are spared first.
        after: u32,
    },
    Gateway(Option<String>, ProcessFault),
    /// Of the gateway of this name, or else of the store.
    Clock {
        gateway: Option<String>,
        is_ahead: bool,
        by: Duration,
    },
}

/// A request for a run.
#[derive(Debug)]
#[expect(missing_docs, reason = "the names are the scenario's keys")]
pub struct Start {
    pub run: String,
    pub route: RouteId,
    pub gateway: Option<String>,
    pub profile: Option<String>,
    pub unattended: bool,
    pub fallback: Option<String>,
    pub agent: Option<AgentTerms>,
}

/// Whose token a call presents.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names are the scenario's words")]
pub enum Role {
    Actor,
    Reader,
    Stranger,
}

impl Role {
    /// The one that has this tool.
    pub fn usual_for(call: &Call) -> Self {
        if ["open", "produce"].contains(&call.name.as_str()) { Self::Reader } else { Self::Actor }
    }
}

pub(in crate::scenario) fn agent_deed(
    value: &Node,
    step: &Fields<'_>,
    latest_run: Option<String>,
) -> Result<RunDeed, Problem> {
    let roles = [("actor", Role::Actor), ("reader", Role::Reader), ("stranger", Role::Stranger)];
    let no_run = || {
        value.problem("no earlier step starts a run").hint("add `start: { run: job, agent: true }`")
    };
    Ok(RunDeed::Agent {
        run: step.read("run", some_text)?.or(latest_run).ok_or_else(no_run)?,
        role: step.read("role", |node| node.choice("a role", &roles))?,
        calls: call::calls(value, call::TOOLS)?,
        strangers: step.read("strangers", |node| node.parse("a number up to 255"))?.unwrap_or(0),
    })
}

pub(in crate::scenario) fn run_deed(name: &str, value: &Node) -> Result<RunDeed, Problem> {
    const FAULT: &str = "something that can happen to it";
    Ok(match name {
        "start" => RunDeed::Start(start(value)?),
        "stop" => stop(value)?,
        "add_route" => one_entry(value, "route")
            .and_then(|(id, terms)| route(id, terms))
            .map(RunDeed::AddRoute)?,
        "remove_route" => RunDeed::RemoveRoute(RouteId::read(value)?),
        "sign_in" => RunDeed::SignIn(RouteId::read(value)?),
        "copy_secret" => {
            let fields = value.fields(&["from", "to", "with_route"])?;
            let id = |key| RouteId::read(fields.require(key)?);
            let with_route = fields.read("with_route", Node::flag)?.unwrap_or(false);
            RunDeed::CopySecret { from: id("from")?, to: id("to")?, with_route }
        }
        "edit_record" => RunDeed::EditRecord(record_edit(value)?),
        "await" => RunDeed::Await(value.one_of("a moment of a start or a teardown", &MOMENTS)?),
        "exit_node" => {
            let (node, condition) = one_entry(value, "exit node")?;
            RunDeed::ExitNode(some_text(node)?, condition.choice(FAULT, ExitCondition::WORDS)?)
        }
        "approver" => RunDeed::Approver(agent::answers(value)?),
        "tailnet" => RunDeed::Tailnet(value.choice(FAULT, TailnetFault::WORDS)?),
        "daemon" => RunDeed::Daemon(value.choice(FAULT, DaemonFault::WORDS)?),
        "guard" => RunDeed::Guard(value.choice(FAULT, &ProcessFault::WORDS[..3])?),
        "browser" => RunDeed::Browser(value.choice(FAULT, BrowserFault::WORDS)?),
        "vault" => RunDeed::Vault(value.choice(FAULT, VaultFault::WORDS)?),
        "disk" => RunDeed::Disk(value.choice(FAULT, DiskFault::WORDS)?),
        "store" => store(value)?,
        "gateway" => match value.value {
            Value::Map(_) => {
                let (gateway, fault) = one_entry(value, "gateway")?;
                RunDeed::Gateway(
                    Some(some_text(gateway)?),
                    fault.choice(FAULT, ProcessFault::WORDS)?,
                )
            }
            _ => RunDeed::Gateway(None, value.choice(FAULT, ProcessFault::WORDS)?),
        },
        _ => clock(value)?,
    })
}

impl RunDeed {
    /// What must hold if the step does not say, so that a set-up that fails is noticed.
    pub(in crate::scenario) fn usual_result(&self) -> Option<Check> {
        match self {
            Self::Start(_) => Some(Check::Started),
            Self::Agent { .. } => Some(Check::Agent(AgentCheck::Ends("done"))),
            Self::AddRoute(_) => Some(Check::Status(201)),
            Self::Stop { .. } | Self::RemoveRoute(_) | Self::SignIn(_) => Some(Check::Status(200)),
            _ => None,
        }
    }
}

fn start(node: &Node) -> Result<Start, Problem> {
    let fields = node.fields(&[
        "run",
        "route",
        "owner",
        "gateway",
        "profile",
        "unattended",
        "fallback",
        "agent",
    ])?;
    let run = fields.require("run")?;
    if ["gateway", "none"].contains(&run.text()?) {
        return Err(
            run.problem("this word means something else in `stop` or `run`; choose another name")
        );
    }
    let owner = fields.read("owner", some_text)?.unwrap_or(USUAL_OWNER.to_owned());
    Ok(Start {
        run: some_text(run)?,
        route: RouteId {
            owner,
            name: fields.read("route", some_text)?.unwrap_or(DIRECT.to_owned()),
        },
        gateway: fields.read("gateway", some_text)?,
        profile: fields.read("profile", some_text)?,
        unattended: fields.read("unattended", Node::flag)?.unwrap_or(false),
        fallback: fields.read("fallback", some_text)?,
        agent: fields.read("agent", agent::terms)?.flatten(),
    })
}

fn stop(node: &Node) -> Result<RunDeed, Problem> {
    let Value::Map(_) = node.value else {
        return Ok(RunDeed::Stop { run: some_text(node)?, owner: None });
    };
    let fields = node.fields(&["run", "owner"])?;
    Ok(RunDeed::Stop {
        run: some_text(fields.require("run")?)?,
        owner: fields.read("owner", some_text)?,
    })
}

fn store(node: &Node) -> Result<RunDeed, Problem> {
    let word = |node: &Node| node.choice("a state of the store", StoreFault::WORDS);
    let Value::Map(_) = node.value else {
        return Ok(RunDeed::Store { gateway: None, fault: word(node)?, on: None, after: 0 });
    };
    let fields =
        node.fields(&["is", "slow", "late_writes", "unreachable_from", "for", "on", "after"])?;
    let gateway = fields.read("for", some_text)?;
    let faults = [
        fields.read("is", word)?,
        fields.read("slow", pause)?.map(StoreFault::Slow),
        fields.read("late_writes", pause)?.map(StoreFault::LateWrites),
    ];
    let faults = Vec::from_iter(faults.into_iter().flatten());
    let (gateway, fault) = match (fields.read("unreachable_from", some_text)?, &faults[..]) {
        (Some(cut_off), []) if gateway.is_none() => (Some(cut_off), StoreFault::Unreachable),
        (None, &[fault]) => (gateway, fault),
        _ => {
            return Err(node.problem(
                "`store` takes `unreachable_from`, or one of `is`, `slow` and `late_writes`",
            ));
        }
    };
    let on = fields.read("on", |node| node.choice("a kind of record", &edit::KINDS))?;
    let after = fields.read("after", |node| node.parse("a number of requests"))?.unwrap_or(0);
    let is_of_whole_store = matches!(fault, StoreFault::Healthy | StoreFault::RejectsLogin);
    if is_of_whole_store && (on.is_some() || after > 0) {
        return Err(node.problem("this state takes neither `on` nor `after`"));
    }
    Ok(RunDeed::Store { gateway, fault, on, after })
}

fn clock(node: &Node) -> Result<RunDeed, Problem> {
    let (whose, jump) = one_entry(node, "gateway, or `store`,")?;
    let (is_ahead, length) = match jump.text()?.split_at_checked(1) {
        Some((sign @ ("+" | "-"), length)) => (sign == "+", length),
        _ => return Err(jump.is_not("a jump with its sign, such as +1h or -30s")),
    };
    let by = pause(&jump.with_value(Value::Text(length.into())))?;
    if by.is_zero() {
        return Err(jump.problem("this jump changes nothing").hint("write one like +1h or -30s"));
    }
    Ok(RunDeed::Clock {
        gateway: Some(some_text(whose)?).filter(|name| name != "store"),
        is_ahead,
        by,
    })
}

fn one_entry<'a>(node: &'a Node, what: &str) -> Result<&'a (Node, Node), Problem> {
    match node.entries() {
        Ok([entry]) => Ok(entry),
        _ => Err(node.problem(format!("this step takes a map with one {what} as its key"))),
    }
}
