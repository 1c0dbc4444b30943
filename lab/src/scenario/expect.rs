//! The `expect` key.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;

use egress_gateway::yaml::{Node, Problem, Value};
use url::Url;

use super::{host, http, is_empty, some_entries, some_items, some_text};
use crate::addresses::TABLE;

const OUTCOMES: [&str; 4] = ["served", "refused", "failed", "cut"];
const KEYS: [&str; 11] = [
    "outcome",
    "status",
    "refused",
    "reached",
    "lookups",
    "body_contains",
    "never_shown",
    "site_saw",
    "client_saw",
    "loaded",
    "one_of",
];

/// Field names, each with its value or `None` for `absent`.
pub type FieldChecks = Vec<(String, Option<String>)>;

/// Checks that must all hold.
#[derive(Debug)]
pub struct Expect(pub Vec<Check>);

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
    /// Exactly these hosts were contacted.
    Reached(BTreeSet<IpAddr>),
    /// This many queries of type A.
    Lookups(usize),
    /// The client got this text.
    BodyContains(String),
    /// The client got a response, and this text in no field or body.
    NeverShown(String),
    /// Every request at a site had these fields.
    SiteSaw(FieldChecks),
    /// Every response at the client had these fields.
    ClientSaw(FieldChecks),
    /// The browser asked for this URL, with this outcome.
    Loaded(String, Expect),
    /// Any of these holds.
    OneOf(Vec<Expect>),
}

/// What an expectation is about, which decides the keys that make sense.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    Request,
    Page,
    Pause,
}

impl Check {
    /// The reasons for a refusal, in the order in which the gateway decides them.
    pub const REASONS: [&str; 13] = [
        "bad_request",
        "scheme",
        "userinfo",
        "upgrade",
        "no_route",
        "grant_expired",
        "grant_revoked",
        "budget_spent",
        "denied",
        "origin_not_granted",
        "forbidden_literal",
        "no_answer",
        "private_destination",
    ];
}

impl Expect {
    /// Whether a gateway that refuses everything would fail it.
    pub(super) fn needs_service(&self) -> bool {
        self.0.iter().any(|check| matches!(check, Check::Served | Check::Status(..400)))
    }
}

pub(super) fn expect(node: &Node, subject: Subject) -> Result<Expect, Problem> {
    match &node.value {
        Value::Nothing => Err(is_empty(node, "expect")),
        Value::Map(_) => {
            node.fields(&KEYS)?;
            let mut checks = Vec::new();
            for (key, value) in some_entries(node, "expect")? {
                read_key(key, value, subject, &mut checks)?;
            }
            Ok(Expect(checks))
        }
        _ if subject == Subject::Pause => Err(no_request(node)),
        _ => Ok(Expect(vec![outcome(node)?])),
    }
}

fn read_key(
    key: &Node,
    value: &Node,
    subject: Subject,
    checks: &mut Vec<Check>,
) -> Result<(), Problem> {
    let check = match key.text()? {
        "reached" => Check::Reached(value.read_items(host)?.into_iter().collect()),
        "lookups" => Check::Lookups(value.parse("a number of lookups")?),
        "one_of" => {
            let choices = some_items(value, "one_of")?.iter().map(|choice| expect(choice, subject));
            Check::OneOf(choices.collect::<Result<_, _>>()?)
        }
        _ if subject == Subject::Pause => return Err(no_request(key)),
        "outcome" => outcome(value)?,
        "status" => Check::Status(http::status(value)?),
        "refused" => Check::Refused(Some(value.one_of("a reason", &Check::REASONS)?)),
        "body_contains" => Check::BodyContains(some_text(value)?),
        "never_shown" => Check::NeverShown(some_text(value)?),
        "site_saw" => Check::SiteSaw(field_checks(value, "site_saw")?),
        "client_saw" => Check::ClientSaw(field_checks(value, "client_saw")?),
        _ if subject != Subject::Page => {
            return Err(key.problem("`loaded` belongs directly to a `browse` step"));
        }
        _ => {
            for (url, outcome) in some_entries(value, "loaded")? {
                http::url(url)?;
                checks.push(Check::Loaded(
                    url.text()?.to_owned(),
                    expect(outcome, Subject::Request)?,
                ));
            }
            return Ok(());
        }
    };
    checks.push(check);
    Ok(())
}

fn outcome(node: &Node) -> Result<Check, Problem> {
    Ok(match node.one_of("an outcome", &OUTCOMES)? {
        "served" => Check::Served,
        "refused" => Check::Refused(None),
        "failed" => Check::Failed,
        _ => Check::Cut,
    })
}

fn field_checks(node: &Node, key: &str) -> Result<FieldChecks, Problem> {
    let field = |(name, value): &(Node, Node)| {
        let value = Some(value.text()?).filter(|&text| text != "absent");
        Ok((http::field_name(name)?.to_owned(), value.map(str::to_owned)))
    };
    some_entries(node, key)?.iter().map(field).collect()
}

fn no_request(node: &Node) -> Problem {
    node.problem("a `wait` makes no request").hint("it can expect `reached` and `lookups`")
}

impl Check {
    /// Whether two spellings of a URL are one to a browser.
    pub fn is_same_url(one: &str, other: &str) -> bool {
        let canonical =
            |text| Url::parse(text).ok().map(|url| url[..url::Position::AfterQuery].to_owned());
        one == other || canonical(one).is_some_and(|one| Some(one) == canonical(other))
    }
}

impl fmt::Display for Expect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{ {} }}", joined(&self.0))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields =
            |checks: &FieldChecks| {
                joined(checks.iter().map(|(name, value)| {
                    format!("{name}: {}", value.as_deref().unwrap_or("absent"))
                }))
            };
        match self {
            Self::Served => write!(f, "served"),
            Self::Refused(None) => write!(f, "refused"),
            Self::Refused(Some(reason)) => write!(f, "refused: {reason}"),
            Self::Failed => write!(f, "failed"),
            Self::Cut => write!(f, "cut"),
            Self::Status(status) => write!(f, "status: {status}"),
            Self::Reached(hosts) => {
                let name = |&ip| TABLE.role_at(ip).map_or_else(|| ip.to_string(), str::to_owned);
                write!(f, "reached: [{}]", joined(hosts.iter().map(name)))
            }
            Self::Lookups(count) => write!(f, "lookups: {count}"),
            Self::BodyContains(text) => write!(f, "body_contains: {text}"),
            Self::NeverShown(text) => write!(f, "never_shown: {text}"),
            Self::SiteSaw(checks) => write!(f, "site_saw: {{ {} }}", fields(checks)),
            Self::ClientSaw(checks) => write!(f, "client_saw: {{ {} }}", fields(checks)),
            Self::Loaded(url, expect) => write!(f, "loaded: {{ {url}: {expect} }}"),
            Self::OneOf(choices) => write!(f, "one_of: [{}]", joined(choices)),
        }
    }
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
