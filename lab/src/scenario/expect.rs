//! The `expect` key.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use egress_gateway::yaml::{Node, Problem, Value};

use super::{
    AgentCheck, Hostname, each, expect_agent, host, http, is_empty, some_entries, some_items,
    some_text,
};

const OUTCOMES: [&str; 4] = ["served", "refused", "failed", "cut"];

/// For the check that a step gets without asking.
const USUAL_WORDS: &str = "this step to succeed";

const ANY_STEP: &[Subject] = &[
    Subject::Request,
    Subject::Page,
    Subject::Control,
    Subject::Start,
    Subject::Settings,
    Subject::Pause,
    Subject::Agent,
];
const ANY_REQUEST: &[Subject] =
    &[Subject::Request, Subject::Page, Subject::Control, Subject::Start];
const ANY_CALLER: &[Subject] =
    &[Subject::Request, Subject::Page, Subject::Control, Subject::Start, Subject::Agent];
const ANY_SENDER: &[Subject] = &[Subject::Request, Subject::Page, Subject::Start, Subject::Agent];
const CLIENT_OR_AGENT: &[Subject] = &[Subject::Request, Subject::Page, Subject::Agent];
const AGENT: &[Subject] = &[Subject::Agent];
const CLIENT: &[Subject] = &[Subject::Request, Subject::Page];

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
/// What the world notes about runs, and the fields of each.
const NOTES: [(&str, &[&str]); 6] = [
    ("chromium", &["time_zone", "language", "devtools_port"]),
    (
        "daemon",
        &[
            "userspace",
            "uploads_logs",
            "listens",
            "private_folder",
            "state_in_memory",
            "accepts_routes",
            "lan_access",
            "accepts_connections",
        ],
    ),
    ("key", &["reusable", "ephemeral", "preauthorized", "seconds"]),
    ("browser", &["time_zone", "language", "no_proxy", "control_socket"]),
    ("record", &RECORD_FIELDS),
    ("alive", &["daemons", "guards", "browsers", "leases", "folders", "devices"]),
];
pub(super) const START_FAILURES: [&str; 19] = [
    "vault_unavailable",
    "join_failed",
    "join_timeout",
    "exit_node_offline",
    "egress_failed",
    "busy",
    "unavailable",
    "in_use",
    "auth_failed",
    "tag_not_permitted",
    "login_expired",
    "exit_node_unusable",
    "daemon_unusable",
    "misconfigured",
    "unknown_route",
    "unknown_profile",
    "browser_unusable",
    "command_failed",
    "cancelled",
];

/// Each key, and the steps for which it means something.
pub(super) const KEYS: [(&str, &[Subject]); 33] = [
    ("reached", ANY_STEP),
    ("daemons_started", ANY_STEP),
    ("daemon", ANY_STEP),
    ("key", ANY_STEP),
    ("browser", ANY_STEP),
    ("record", ANY_STEP),
    ("alive", ANY_STEP),
    ("not_started", &[Subject::Start]),
    ("seen_from", ANY_SENDER),
    ("sockets", ANY_STEP),
    ("lookups", ANY_STEP),
    ("audit", ANY_STEP),
    ("one_of", ANY_STEP),
    ("status", ANY_REQUEST),
    ("body_contains", ANY_REQUEST),
    ("never_shown", ANY_REQUEST),
    ("outcome", ANY_CALLER),
    ("refused", CLIENT),
    ("site_saw", CLIENT_OR_AGENT),
    ("site_got", CLIENT_OR_AGENT),
    ("client_saw", CLIENT),
    ("elapsed", ANY_REQUEST),
    ("longest_pause", CLIENT),
    ("loaded", &[Subject::Page, Subject::Agent]),
    ("chromium", ANY_STEP),
    ("obeyed", AGENT),
    ("asked", AGENT),
    ("approver_saw", AGENT),
    ("answer_has", AGENT),
    ("answer_lacks", AGENT),
    ("flows", AGENT),
    ("signed_in_as", AGENT),
    ("rejected", &[Subject::Settings]),
];

/// Names, each with its value or `None` for `absent`.
pub type FieldChecks = Vec<(String, Option<String>)>;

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
pub(super) enum Subject {
    Request,
    Page,
    Control,
    Start,
    Settings,
    Pause,
    Agent,
}

impl Check {
    /// The reasons for a refusal, in the order in which the gateway decides them.
    pub const REASONS: [&str; 22] = [
        "not_listening",
        "client_not_allowed",
        "too_many_connections",
        "bad_request",
        "scheme",
        "userinfo",
        "upgrade",
        "no_route",
        "run_required",
        "sensitive_value",
        "out_of_reach",
        "grant_required",
        "grant_unknown",
        "grant_expired",
        "grant_revoked",
        "budget_spent",
        "denied",
        "origin_not_granted",
        "forbidden_literal",
        "no_answer",
        "private_destination",
        "audit_unavailable",
    ];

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
        self.0.iter().filter(|(_, words)| words != USUAL_WORDS).map(|(check, _)| check)
    }

    pub(super) fn needs_service(&self) -> bool {
        self.checks().any(|check| matches!(check, Check::Served | Check::Status(..400)))
    }

    /// Adds that an operator's step succeeds, unless the scenario says how it ends.
    pub(super) fn with_usual(expect: Option<Self>, usual: Option<Check>) -> Option<Self> {
        let mut checks = expect.map_or_else(Vec::new, |expect| expect.0);
        let says_how_it_ends = checks.iter().any(|(check, _)| check.says_how_it_ends());
        checks.extend(
            usual.filter(|_| !says_how_it_ends).map(|check| (check, USUAL_WORDS.to_owned())),
        );
        (!checks.is_empty()).then_some(Self(checks))
    }
}

pub(super) fn expect(node: &Node, subject: Subject) -> Result<Expect, Problem> {
    match &node.value {
        Value::Nothing => Err(is_empty(node, "expect")),
        Value::Map(_) => {
            node.fields(&KEYS.map(|(key, _)| key))?;
            let entry = |(key, value): &(Node, Node)| {
                if key.text()? != "outcome" || !is_any(value) {
                    require_fitting(key.text()?, key, subject)?;
                }
                Ok((
                    check(key.text()?, value, subject)?,
                    format!("{}: {}", key.text()?, each::inline(value, " ")),
                ))
            };
            some_entries(node, "expect")?.iter().map(entry).collect::<Result<_, _>>().map(Expect)
        }
        _ => {
            if !is_any(node) {
                require_fitting("outcome", node, subject)?;
            }
            Ok(Expect(vec![(outcome(node, subject)?, node.text()?.to_owned())]))
        }
    }
}

fn require_fitting(key: &str, place: &Node, subject: Subject) -> Result<(), Problem> {
    let fitting =
        KEYS.iter().filter(|(_, subjects)| subjects.contains(&subject)).map(|&(key, _)| key);
    if fitting.clone().any(|fits| fits == key) {
        return Ok(());
    }
    let why = match key {
        "loaded" => "`loaded` belongs directly to a `browse` or `agent` step".to_owned(),
        "not_started" => "`not_started` belongs to `start`".to_owned(),
        "rejected" => "`rejected` belongs to `reload` and `restart`".to_owned(),
        _ if subject == Subject::Agent => format!("an agent's call has no `{key}`"),
        _ if KEYS.contains(&(key, AGENT)) => format!("`{key}` belongs to `agent`"),
        _ => format!("this step makes no request through the proxy, so it has no `{key}`"),
    };
    Err(place
        .problem(why)
        .hint(format!("it can expect {}", fitting.collect::<Vec<_>>().join(", "))))
}

fn check(key: &str, value: &Node, subject: Subject) -> Result<Check, Problem> {
    if let Some(check) = expect_agent::check(key, value)? {
        return Ok(Check::Agent(check));
    }
    Ok(match key {
        "reached" => Check::Reached(value.read_items(reached_host)?.into_iter().collect()),
        "sockets" => Check::Sockets(value.parse("a number of sockets")?),
        "lookups" => Check::Lookups(value.parse("a number of lookups")?),
        "audit" => Check::Audit(value.read_items(|line| field_checks(line, key, audit_field))?),
        "one_of" => {
            if let Some(any) = some_items(value, key)?.iter().find(|it| it.text() == Ok("any")) {
                let problem = any.problem("with `any` among its choices, `one_of` cannot fail");
                return Err(problem.hint("name each outcome that is right, or write `expect: any`"));
            }
            Check::OneOf(value.read_items(|choice| expect(choice, subject))?)
        }
        "not_started" => Check::NotStarted(value.one_of("a reason", &START_FAILURES)?),
        "seen_from" => Check::SeenFrom(some_text(value)?),
        "daemons_started" => Check::DaemonsStarted(value.parse("a number of daemons")?),
        _ if let Some(&(subject, names)) = NOTES.iter().find(|(subject, _)| *subject == key) => {
            value.fields(names)?;
            Check::Noted(subject, field_checks(value, key, Node::text)?)
        }
        "status" => Check::Status(http::status(value)?),
        "body_contains" => Check::BodyContains(some_text(value)?),
        "never_shown" => Check::NeverShown(some_text(value)?),
        "outcome" => outcome(value, subject)?,
        "refused" if value.text() == Ok("exit_node_lost") => {
            return Err(value
                .problem("the request was allowed, so this is no refusal")
                .hint("write `outcome: failed`"));
        }
        "refused" => Check::Refused(Some(value.one_of("a reason", &Check::REASONS)?)),
        "site_saw" => Check::SiteSaw(field_checks(value, key, http::field_name)?),
        "site_got" => Check::SiteGot(value.read_items(some_text)?),
        "client_saw" => Check::ClientSaw(field_checks(value, key, http::field_name)?),
        "elapsed" => Check::Elapsed(time_range(value, key)?),
        "longest_pause" => Check::LongestPause(time_range(value, key)?),
        "rejected" => Check::Rejected(some_text(value)?),
        _ => {
            let load = |(url, outcome): &(Node, Node)| {
                http::url(url).and(Ok((some_text(url)?, expect(outcome, Subject::Request)?)))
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

fn outcome(node: &Node, subject: Subject) -> Result<Check, Problem> {
    if is_any(node) {
        return Ok(Check::Anything);
    }
    if subject == Subject::Agent {
        return Ok(Check::Agent(AgentCheck::Ends(expect_agent::ending(node)?)));
    }
    if matches!(subject, Subject::Start | Subject::Control) {
        let words = &["unanswered", "started"][..if subject == Subject::Start { 2 } else { 1 }];
        let word = node.one_of("how this step can end", words)?;
        return Ok(if word == "started" { Check::Started } else { Check::Unanswered });
    }
    Ok(match node.one_of("an outcome", &OUTCOMES)? {
        "served" => Check::Served,
        "refused" => Check::Refused(None),
        "failed" => Check::Failed,
        _ => Check::Cut,
    })
}

pub(super) fn field_checks(
    node: &Node,
    key: &str,
    read_name: fn(&Node) -> Result<&str, Problem>,
) -> Result<FieldChecks, Problem> {
    let field = |(name, value): &(Node, Node)| {
        let value = Some(value.text()?).filter(|&text| text != "absent");
        Ok((read_name(name)?.to_owned(), value.map(str::to_owned)))
    };
    some_entries(node, key)?.iter().map(field).collect()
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

fn time_range(node: &Node, key: &str) -> Result<RangeInclusive<Duration>, Problem> {
    let fields = node.fields(&["at_least", "at_most"])?;
    some_entries(node, key)?;
    Ok(fields.read("at_least", Node::duration)?.unwrap_or_default()
        ..=fields.read("at_most", Node::duration)?.unwrap_or(Duration::MAX))
}
