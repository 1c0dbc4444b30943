//! The steps that start and stop runs, manage routes, and break what runs depend on.

use std::time::Duration;

use egress_gateway::yaml::{Fields, Node, Problem, Value};

use super::edit::{self, RecordEdit, RecordKind};
use super::fault::{
    BrowserFault, DaemonFault, DiskFault, ExitCondition, ProcessFault, StoreFault, TailnetFault,
    VaultFault,
};
use super::route::{DEFAULT_OWNER, DIRECT, Route, RouteId, route};
use super::{AgentTerms, agent};
use crate::scenario::keys::{CopySecretKey, Key, StartKey, StepKey, StopKey, StoreKey};
use crate::scenario::values::{one_entry, pause, some_text};
use crate::scenario::{AgentCheck, Audience, Call, Check, Role, call};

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

const FAULT: &str = "something that can happen to it";

/// What such a step does.
#[derive(Debug)]
#[expect(missing_docs, reason = "the names are the scenario's keys")]
pub enum RunStepKind {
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
        /// The index of the call that is dropped at each of its waits in turn.
        cancel: Option<usize>,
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

pub(in crate::scenario) fn agent(
    value: &Node,
    step: &Fields<'_>,
    latest_run: Option<String>,
) -> Result<RunStepKind, Problem> {
    let roles = [("actor", Role::Actor), ("reader", Role::Reader), ("stranger", Role::Stranger)];
    let no_run = || {
        value.problem("no earlier step starts a run").hint("add `start: { run: job, agent: true }`")
    };
    let calls = call::calls(value, Audience::Agent)?;
    let indices = Vec::from_iter(calls.iter().map(|call| call.name.as_str()).zip(0..));
    let cancel =
        step.read(StepKey::Cancel, |tool| tool.choice("a tool that this step calls", &indices))?;
    Ok(RunStepKind::Agent {
        run: step.read(StepKey::Run, some_text)?.or(latest_run).ok_or_else(no_run)?,
        role: step.read(StepKey::Role, |node| node.choice("a role", &roles))?,
        calls,
        cancel,
        strangers: step
            .read(StepKey::Strangers, |node| node.parse("a number up to 255"))?
            .unwrap_or(0),
    })
}

impl RunStepKind {
    /// What must hold if the step does not say, so that a set-up that fails is noticed.
    pub(in crate::scenario) fn default_check(&self) -> Option<Check> {
        match self {
            Self::Start(_) => Some(Check::Started),
            Self::Agent { .. } => Some(Check::Agent(AgentCheck::Ends("done"))),
            Self::AddRoute(_) => Some(Check::Status(201)),
            Self::Stop { .. } | Self::RemoveRoute(_) | Self::SignIn(_) => Some(Check::Status(200)),
            _ => None,
        }
    }
}

pub(in crate::scenario) fn start(node: &Node) -> Result<Start, Problem> {
    let fields = StartKey::fields(node)?;
    let run = fields.require(StartKey::Run)?;
    if ["gateway", "none"].contains(&run.text()?) {
        return Err(
            run.problem("this word means something else in `stop` or `run`; choose another name")
        );
    }
    let owner = fields.read(StartKey::Owner, some_text)?.unwrap_or(DEFAULT_OWNER.to_owned());
    Ok(Start {
        run: some_text(run)?,
        route: RouteId {
            owner,
            name: fields.read(StartKey::Route, some_text)?.unwrap_or(DIRECT.to_owned()),
        },
        gateway: fields.read(StartKey::Gateway, some_text)?,
        profile: fields.read(StartKey::Profile, some_text)?,
        unattended: fields.read(StartKey::Unattended, Node::flag)?.unwrap_or(false),
        fallback: fields.read(StartKey::Fallback, some_text)?,
        agent: fields.read(StartKey::Agent, agent::terms)?.flatten(),
    })
}

pub(in crate::scenario) fn stop(node: &Node) -> Result<RunStepKind, Problem> {
    let Value::Map(_) = node.value else {
        return Ok(RunStepKind::Stop { run: some_text(node)?, owner: None });
    };
    let fields = StopKey::fields(node)?;
    Ok(RunStepKind::Stop {
        run: some_text(fields.require(StopKey::Run)?)?,
        owner: fields.read(StopKey::Owner, some_text)?,
    })
}

pub(in crate::scenario) fn store(node: &Node) -> Result<RunStepKind, Problem> {
    let word = |node: &Node| node.choice("a state of the store", StoreFault::WORDS);
    let Value::Map(_) = node.value else {
        return Ok(RunStepKind::Store { gateway: None, fault: word(node)?, on: None, after: 0 });
    };
    let fields = StoreKey::fields(node)?;
    let gateway = fields.read(StoreKey::For, some_text)?;
    let faults = [
        fields.read(StoreKey::Is, word)?,
        fields.read(StoreKey::Slow, pause)?.map(StoreFault::Slow),
        fields.read(StoreKey::LateWrites, pause)?.map(StoreFault::LateWrites),
    ];
    let faults = Vec::from_iter(faults.into_iter().flatten());
    let (gateway, fault) = match (fields.read(StoreKey::UnreachableFrom, some_text)?, &faults[..]) {
        (Some(cut_off), []) if gateway.is_none() => (Some(cut_off), StoreFault::Unreachable),
        (None, &[fault]) => (gateway, fault),
        _ => {
            return Err(node.problem(
                "`store` takes `unreachable_from`, or one of `is`, `slow` and `late_writes`",
            ));
        }
    };
    let on = fields.read(StoreKey::On, |node| {
        node.choice("a kind of record", &edit::KINDS.map(|(key, kind)| (key.name(), kind)))
    })?;
    let after =
        fields.read(StoreKey::After, |node| node.parse("a number of requests"))?.unwrap_or(0);
    let is_of_whole_store = matches!(fault, StoreFault::Healthy | StoreFault::RejectsLogin);
    if is_of_whole_store && (on.is_some() || after > 0) {
        return Err(node.problem("this state takes neither `on` nor `after`"));
    }
    Ok(RunStepKind::Store { gateway, fault, on, after })
}

pub(in crate::scenario) fn clock(node: &Node) -> Result<RunStepKind, Problem> {
    let (whose, jump) = one_entry(node, "gateway, or `store`,")?;
    let (is_ahead, length) = match jump.text()?.split_at_checked(1) {
        Some((sign @ ("+" | "-"), length)) => (sign == "+", length),
        _ => return Err(jump.is_not("a jump with its sign, such as +1h or -30s")),
    };
    let by = pause(&jump.with_value(Value::Text(length.into())))?;
    if by.is_zero() {
        return Err(jump.problem("this jump changes nothing").hint("write one like +1h or -30s"));
    }
    Ok(RunStepKind::Clock {
        gateway: Some(some_text(whose)?).filter(|name| name != "store"),
        is_ahead,
        by,
    })
}

pub(in crate::scenario) fn add_route(node: &Node) -> Result<RunStepKind, Problem> {
    let (id, terms) = one_entry(node, "route")?;
    route(id, terms).map(RunStepKind::AddRoute)
}

pub(in crate::scenario) fn copy_secret(node: &Node) -> Result<RunStepKind, Problem> {
    let fields = CopySecretKey::fields(node)?;
    let id = |key| RouteId::read(fields.require(key)?);
    let with_route = fields.read(CopySecretKey::WithRoute, Node::flag)?.unwrap_or(false);
    Ok(RunStepKind::CopySecret {
        from: id(CopySecretKey::From)?,
        to: id(CopySecretKey::To)?,
        with_route,
    })
}

pub(in crate::scenario) fn exit_node(node: &Node) -> Result<RunStepKind, Problem> {
    let (name, condition) = one_entry(node, "exit node")?;
    Ok(RunStepKind::ExitNode(some_text(name)?, fault(condition, ExitCondition::WORDS)?))
}

pub(in crate::scenario) fn gateway(node: &Node) -> Result<RunStepKind, Problem> {
    let Value::Map(_) = node.value else {
        return Ok(RunStepKind::Gateway(None, fault(node, ProcessFault::WORDS)?));
    };
    let (name, word) = one_entry(node, "gateway")?;
    Ok(RunStepKind::Gateway(Some(some_text(name)?), fault(word, ProcessFault::WORDS)?))
}

/// The one of these faults that a node names.
pub(in crate::scenario) fn fault<T: Copy>(node: &Node, words: &[(&str, T)]) -> Result<T, Problem> {
    node.choice(FAULT, words)
}
