//! The `expect` key.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use egress_gateway::yaml::{Node, Problem, Value};

use super::keys::{ExpectKey, Key, SpanKey, WalkedKey};
use super::reasons::{REFUSALS, START_FAILURES};
use super::values::{field_checks, host, inline, is_empty, some_entries, some_items, some_text};
use super::{AgentCheck, FieldChecks, Hostname, expect_agent, http};

const OUTCOMES: [(&str, MakeCheck); 4] = [
    ("served", || Check::Served),
    ("refused", || Check::Refused(None)),
    ("failed", || Check::Failed),
    ("cut", || Check::Cut),
];

/// For the check that a step gets without asking.
const DEFAULT_CHECK_WORDS: &str = "this step to succeed";

const ANY_STEP: &[StepClass] = &[
    StepClass::Request,
    StepClass::Page,
    StepClass::Control,
    StepClass::Start,
    StepClass::Settings,
    StepClass::Pause,
    StepClass::Agent,
];
const ANY_REQUEST: &[StepClass] =
    &[StepClass::Request, StepClass::Page, StepClass::Control, StepClass::Start];
const ANY_CALLER: &[StepClass] =
    &[StepClass::Request, StepClass::Page, StepClass::Control, StepClass::Start, StepClass::Agent];
const ANY_SENDER: &[StepClass] =
    &[StepClass::Request, StepClass::Page, StepClass::Start, StepClass::Agent];
const CLIENT_OR_AGENT: &[StepClass] = &[StepClass::Request, StepClass::Page, StepClass::Agent];
const AGENT: &[StepClass] = &[StepClass::Agent];
const CLIENT: &[StepClass] = &[StepClass::Request, StepClass::Page];

/// The fields of a run's record that a scenario can ask about.
pub const RECORD_FIELDS: [&str; 11] = [
    "id",
    "owner",
    "profile",
    "stage",
    "route",
    "fell_back_from",
    "ending",
    "exit_status",
    "failures",
    "warnings",
    "browser_version",
];
/// The fields of what the world notes about runs.
const CHROMIUM_FIELDS: &[&str] = &["time_zone", "language", "devtools_port"];
const DAEMON_FIELDS: &[&str] = &[
    "userspace",
    "uploads_logs",
    "listens",
    "private_folder",
    "state_in_memory",
    "accepts_routes",
    "lan_access",
    "accepts_connections",
];
const KEY_FIELDS: &[&str] = &["reusable", "ephemeral", "preauthorized", "seconds"];
const BROWSER_FIELDS: &[&str] = &["time_zone", "language", "no_proxy", "control_socket"];
const ALIVE_FIELDS: &[&str] = &["daemons", "guards", "browsers", "leases", "folders", "devices"];

type MakeCheck = fn() -> Check;

/// Checks that must all hold, each with the words that the scenario has for it.
#[derive(Debug)]
pub struct Expect(pub Vec<(Check, String)>);

/// One word or key of `expect`.
#[derive(Debug)]
pub enum Check {
    /// A site's whole response arrived.
    Served,
    /// The gateway said no, for this reason if one is given.
    Refused(Option<&'static str>),
    /// An allowed address could not be reached.
    Failed,
    /// It began, and the gateway ended it.
    Cut,
    /// The client got this status.
    Status(u16),
    /// Exactly these hosts were contacted, each given by its name or its address.
    Reached(BTreeSet<Hostname>),
    /// This many new sockets were opened to them.
    Sockets(usize),
    /// This many queries of type A.
    Lookups(usize),
    /// The client got this text.
    BodyContains(String),
    /// The client got a response, and this text in no part of one.
    NeverShown(String),
    /// Every request at a site had these fields.
    SiteSaw(FieldChecks),
    /// Sites parsed exactly these requests: each a method and target, then any body.
    SiteGot(Vec<String>),
    /// Every response at the client had these fields.
    ClientSaw(FieldChecks),
    /// The request took this long.
    Elapsed(RangeInclusive<Duration>),
    /// The client's longest wait for the next bytes was this long.
    LongestPause(RangeInclusive<Duration>),
    /// The audit log got exactly these lines, each with at least these fields.
    Audit(Vec<FieldChecks>),
    /// The gateway took the new settings.
    Accepted,
    /// It did not, and its error holds this text.
    Rejected(String),
    /// The browser asked for each URL, with this outcome.
    Loaded(Vec<(String, Expect)>),
    /// The run's browser started, and the caller was told so.
    Started,
    /// It did not, and the caller was given this reason.
    NotStarted(&'static str),
    /// The operator got no answer, as from a gateway that is killed.
    Unanswered,
    /// Sites saw traffic from this exit node, `gateway` or `upstream`, and from nowhere else.
    SeenFrom(String),
    /// This many daemons were started.
    DaemonsStarted(usize),
    /// By the end of the step, the world's latest note on this subject had these fields.
    Noted(&'static str, FieldChecks),
    /// The step may end in any way, so that only the invariants judge it.
    Anything,
    /// Something about an agent.
    Agent(AgentCheck),
    /// Any of these holds.
    OneOf(Vec<Expect>),
}

/// What an expectation is about, which decides the keys that make sense.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum StepClass {
    Request,
    Page,
    Control,
    Start,
    Settings,
    Pause,
    Agent,
}

impl Check {
    fn says_how_it_ends(&self) -> bool {
        match self {
            Self::OneOf(choices) => {
                choices.iter().all(|choice| choice.checks().any(Self::says_how_it_ends))
            }
            _ => matches!(
                self,
                Self::Status(_)
                    | Self::Rejected(_)
                    | Self::Started
                    | Self::NotStarted(_)
                    | Self::Unanswered
                    | Self::Anything
                    | Self::Agent(AgentCheck::Ends(_))
            ),
        }
    }

    pub(super) fn needs_runs(&self) -> bool {
        matches!(self, Self::SeenFrom(_) | Self::DaemonsStarted(_) | Self::Noted(..))
    }
}

impl Expect {
    /// The checks, without their words.
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.0.iter().map(|(check, _)| check)
    }

    /// The same, with those inside `one_of` and `loaded`.
    pub(crate) fn all_checks(&self) -> Vec<&Check> {
        let mut all = Vec::new();
        for check in self.checks() {
            all.push(check);
            match check {
                Check::OneOf(choices) => all.extend(choices.iter().flat_map(Self::all_checks)),
                Check::Loaded(loads) => {
                    all.extend(loads.iter().flat_map(|(_, expect)| expect.all_checks()))
                }
                _ => {}
            }
        }
        all
    }

    /// The checks that the scenario itself gives.
    pub(crate) fn written(&self) -> impl Iterator<Item = &Check> {
        self.0.iter().filter(|(_, words)| words != DEFAULT_CHECK_WORDS).map(|(check, _)| check)
    }

    pub(super) fn needs_service(&self) -> bool {
        self.checks().any(|check| matches!(check, Check::Served | Check::Status(..400)))
    }

    /// Adds that an operator's step succeeds, unless the scenario says how it ends.
    pub(super) fn with_default(expect: Option<Self>, usual: Option<Check>) -> Option<Self> {
        let mut checks = expect.map_or_else(Vec::new, |expect| expect.0);
        let says_how_it_ends = checks.iter().any(|(check, _)| check.says_how_it_ends());
        checks.extend(
            usual
                .filter(|_| !says_how_it_ends)
                .map(|check| (check, DEFAULT_CHECK_WORDS.to_owned())),
        );
        (!checks.is_empty()).then_some(Self(checks))
    }
}

pub(super) fn expect(node: &Node, class: StepClass) -> Result<Expect, Problem> {
    match &node.value {
        Value::Nothing => Err(is_empty(node, "expect")),
        Value::Map(_) => {
            ExpectKey::fields(node)?;
            let entry = |(name, value): &(Node, Node)| {
                let key = ExpectKey::read(name, "a key of `expect`")?;
                if key != ExpectKey::Outcome || !is_any(value) {
                    require_fitting(key, name, class)?;
                }
                Ok((check(key, value, class)?, format!("{key}: {}", inline(value, " "))))
            };
            some_entries(node, "expect")?.iter().map(entry).collect::<Result<_, _>>().map(Expect)
        }
        _ => {
            if !is_any(node) {
                require_fitting(ExpectKey::Outcome, node, class)?;
            }
            Ok(Expect(vec![(outcome(node, class)?, node.text()?.to_owned())]))
        }
    }
}

/// The steps for which a key means something.
fn classes_of(key: ExpectKey) -> &'static [StepClass] {
    match key {
        ExpectKey::Reached
        | ExpectKey::DaemonsStarted
        | ExpectKey::Daemon
        | ExpectKey::Key
        | ExpectKey::Browser
        | ExpectKey::Record
        | ExpectKey::Alive
        | ExpectKey::Sockets
        | ExpectKey::Lookups
        | ExpectKey::Audit
        | ExpectKey::OneOf
        | ExpectKey::Chromium => ANY_STEP,
        ExpectKey::NotStarted => &[StepClass::Start],
        ExpectKey::SeenFrom => ANY_SENDER,
        ExpectKey::Status
        | ExpectKey::BodyContains
        | ExpectKey::NeverShown
        | ExpectKey::Elapsed => ANY_REQUEST,
        ExpectKey::Outcome => ANY_CALLER,
        ExpectKey::Refused | ExpectKey::ClientSaw | ExpectKey::LongestPause => CLIENT,
        ExpectKey::SiteSaw | ExpectKey::SiteGot => CLIENT_OR_AGENT,
        ExpectKey::Loaded => &[StepClass::Page, StepClass::Agent],
        ExpectKey::Obeyed
        | ExpectKey::Asked
        | ExpectKey::ApproverSaw
        | ExpectKey::AnswerHas
        | ExpectKey::AnswerLacks
        | ExpectKey::Flows
        | ExpectKey::SignedInAs => AGENT,
        ExpectKey::Rejected => &[StepClass::Settings],
    }
}

fn require_fitting(key: ExpectKey, place: &Node, class: StepClass) -> Result<(), Problem> {
    if classes_of(key).contains(&class) {
        return Ok(());
    }
    let why = match key {
        ExpectKey::Loaded => "`loaded` belongs directly to a `browse` or `agent` step".to_owned(),
        ExpectKey::NotStarted => "`not_started` belongs to `start`".to_owned(),
        ExpectKey::Rejected => "`rejected` belongs to `reload` and `restart`".to_owned(),
        _ if class == StepClass::Agent => format!("an agent's call has no `{key}`"),
        _ if classes_of(key) == AGENT => format!("`{key}` belongs to `agent`"),
        _ => format!("this step makes no request through the proxy, so it has no `{key}`"),
    };
    let fitting = ExpectKey::ALL.iter().filter(|&&key| classes_of(key).contains(&class));
    let names = Vec::from_iter(fitting.map(|key| key.name()));
    Err(place.problem(why).hint(format!("it can expect {}", names.join(", "))))
}

fn check(key: ExpectKey, value: &Node, class: StepClass) -> Result<Check, Problem> {
    let noted = |names| {
        value.fields(names)?;
        Ok(Check::Noted(key.name(), field_checks(value, key, Node::text)?))
    };
    Ok(match key {
        ExpectKey::Reached => Check::Reached(value.read_items(reached_host)?.into_iter().collect()),
        ExpectKey::Sockets => Check::Sockets(value.parse("a number of sockets")?),
        ExpectKey::Lookups => Check::Lookups(value.parse("a number of lookups")?),
        ExpectKey::Audit => {
            Check::Audit(value.read_items(|line| field_checks(line, key, audit_field))?)
        }
        ExpectKey::OneOf => {
            if let Some(any) = some_items(value, key)?.iter().find(|it| it.text() == Ok("any")) {
                let problem = any.problem("with `any` among its choices, `one_of` cannot fail");
                return Err(problem.hint("name each outcome that is right, or write `expect: any`"));
            }
            Check::OneOf(value.read_items(|choice| expect(choice, class))?)
        }
        ExpectKey::NotStarted => Check::NotStarted(value.one_of("a reason", START_FAILURES)?),
        ExpectKey::SeenFrom => Check::SeenFrom(some_text(value)?),
        ExpectKey::DaemonsStarted => Check::DaemonsStarted(value.parse("a number of daemons")?),
        ExpectKey::Chromium => noted(CHROMIUM_FIELDS)?,
        ExpectKey::Daemon => noted(DAEMON_FIELDS)?,
        ExpectKey::Key => noted(KEY_FIELDS)?,
        ExpectKey::Browser => noted(BROWSER_FIELDS)?,
        ExpectKey::Alive => noted(ALIVE_FIELDS)?,
        ExpectKey::Record => noted(&RECORD_FIELDS)?,
        ExpectKey::Status => Check::Status(http::status(value)?),
        ExpectKey::BodyContains => Check::BodyContains(some_text(value)?),
        ExpectKey::NeverShown => Check::NeverShown(some_text(value)?),
        ExpectKey::Outcome => outcome(value, class)?,
        ExpectKey::Refused if value.text() == Ok("exit_node_lost") => {
            return Err(value
                .problem("the request was allowed, so this is no refusal")
                .hint("write `outcome: failed`"));
        }
        ExpectKey::Refused => Check::Refused(Some(value.one_of("a reason", REFUSALS)?)),
        ExpectKey::SiteSaw => Check::SiteSaw(field_checks(value, key, http::field_name)?),
        ExpectKey::SiteGot => Check::SiteGot(value.read_items(some_text)?),
        ExpectKey::ClientSaw => Check::ClientSaw(field_checks(value, key, http::field_name)?),
        ExpectKey::Elapsed => Check::Elapsed(time_range(value, key)?),
        ExpectKey::LongestPause => Check::LongestPause(time_range(value, key)?),
        ExpectKey::Rejected => Check::Rejected(some_text(value)?),
        ExpectKey::Obeyed => {
            Check::Agent(AgentCheck::Obeyed(value.read_items(expect_agent::ending)?))
        }
        ExpectKey::Asked => {
            Check::Agent(AgentCheck::Asked(value.read_items(expect_agent::concern)?))
        }
        ExpectKey::ApproverSaw => {
            Check::Agent(AgentCheck::ApproverSaw(expect_agent::question(value)?))
        }
        ExpectKey::AnswerHas => Check::Agent(AgentCheck::AnswerHas(some_text(value)?)),
        ExpectKey::AnswerLacks => Check::Agent(AgentCheck::AnswerLacks(some_text(value)?)),
        ExpectKey::Flows => {
            let flows = value.read_items(expect_agent::flow)?;
            Check::Agent(AgentCheck::Flows(flows.into_iter().collect()))
        }
        ExpectKey::SignedInAs => Check::Agent(AgentCheck::SignedInAs(some_text(value)?)),
        ExpectKey::Loaded => {
            let load = |(url, outcome): &(Node, Node)| {
                http::url(url).and(Ok((some_text(url)?, expect(outcome, StepClass::Request)?)))
            };
            Check::Loaded(some_entries(value, key)?.iter().map(load).collect::<Result<_, _>>()?)
        }
    })
}

/// A name needs a dot, so that a misspelt role is not taken for one.
fn reached_host(node: &Node) -> Result<Hostname, Problem> {
    let text = node.text()?;
    match Hostname::parse(text) {
        Some(name @ Hostname::Name(_)) if text.contains('.') && !text.contains('*') => Ok(name),
        _ => host(node).map(Hostname::Address),
    }
}

/// Every step can end in any way, even one that has no other outcome.
fn is_any(node: &Node) -> bool {
    node.text() == Ok("any")
}

fn outcome(node: &Node, class: StepClass) -> Result<Check, Problem> {
    if is_any(node) {
        return Ok(Check::Anything);
    }
    if class == StepClass::Agent {
        return Ok(Check::Agent(AgentCheck::Ends(expect_agent::ending(node)?)));
    }
    if matches!(class, StepClass::Start | StepClass::Control) {
        let words = &["unanswered", "started"][..if class == StepClass::Start { 2 } else { 1 }];
        let word = node.one_of("how this step can end", words)?;
        return Ok(if word == "started" { Check::Started } else { Check::Unanswered });
    }
    Ok(node.choice("an outcome", &OUTCOMES)?())
}

fn audit_field(node: &Node) -> Result<&str, Problem> {
    let fields = [
        "event",
        "time",
        "run",
        "grant",
        "revision",
        "method",
        "origin",
        "verdict",
        "reason",
        "addresses",
        "outcome",
        "address",
        "sent",
        "received",
        "owner",
        "origins",
        "expires",
        "lines",
        "cause",
        "route",
        "stage",
        "tool",
        "digest",
        "approved",
    ];
    node.one_of("a field of the audit log", &fields)
}

fn time_range(node: &Node, key: ExpectKey) -> Result<RangeInclusive<Duration>, Problem> {
    let fields = SpanKey::fields(node)?;
    some_entries(node, key)?;
    Ok(fields.read(SpanKey::AtLeast, Node::duration)?.unwrap_or_default()
        ..=fields.read(SpanKey::AtMost, Node::duration)?.unwrap_or(Duration::MAX))
}
