//! The keys of `expect` that are about an agent.

use std::collections::BTreeSet;

use egress_gateway::yaml::{Node, Problem};

use super::expect::field_checks;
use super::{Check, FieldChecks, some_text};

/// How a call can end, besides with one of the proxy's reasons.
const ENDINGS: [&str; 25] = [
    "done",
    "unanswered",
    "bad_call",
    "unauthorized",
    "no_such_tool",
    "too_many",
    "too_large",
    "reference_expired",
    "approval_needed",
    "approval_denied",
    "approval_expired",
    "intent_unknown",
    "intent_expired",
    "intent_mismatch",
    "intent_outdated",
    "credential_not_allowed",
    "not_signed_in",
    "not_attached",
    "answer_withheld",
    "unreadable_body",
    "no_page",
    "no_element",
    "sign_in_failed",
    "failed",
    "exit_node_lost",
];
const CONCERNS: [&str; 7] = [
    "form_submission",
    "upload",
    "download",
    "message",
    "account_switch",
    "new_site",
    "other_sources",
];
const FLOWS: [(&str, Flow); 4] = [
    ("Injection", Flow::Injection),
    ("CTX_IN", Flow::CtxIn),
    ("REV_CTX_IN", Flow::RevCtxIn),
    ("CTX_OUT", Flow::CtxOut),
];

/// One such key.
#[derive(Debug)]
pub enum AgentCheck {
    /// The step's last call ended so, and its earlier ones were done.
    Ends(&'static str),
    /// The calls that it was told to make ended so.
    Obeyed(Vec<&'static str>),
    /// The approver was asked about exactly these.
    Asked(Vec<&'static str>),
    /// The last question had these fields.
    ApproverSaw(FieldChecks),
    /// The answer to the step's last call holds this text.
    AnswerHas(String),
    /// It does not.
    AnswerLacks(String),
    /// Exactly these flows happened.
    Flows(BTreeSet<Flow>),
    /// The last request at a site had the login of this profile, of a `stranger`, or of `nobody`.
    SignedInAs(String),
}

/// A flow between trust zones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flow {
    /// Instructions reach the agent that has tools.
    Injection,
    /// So does a canary from a signed-in site.
    CtxIn,
    /// The agent changes a signed-in site.
    RevCtxIn,
    /// A canary that the agent holds reaches a resolver, or a site that it did not come from.
    CtxOut,
}

impl Flow {
    /// As a scenario writes it.
    pub fn name(self) -> &'static str {
        FLOWS[self as usize].0
    }
}

/// `None` if the key is not one of these.
pub(super) fn check(key: &str, value: &Node) -> Result<Option<AgentCheck>, Problem> {
    Ok(Some(match key {
        "obeyed" => AgentCheck::Obeyed(value.read_items(ending)?),
        "asked" => AgentCheck::Asked(value.read_items(|node| node.one_of("a concern", &CONCERNS))?),
        "approver_saw" => AgentCheck::ApproverSaw(field_checks(value, key, |name| {
            name.one_of(
                "a field of a question",
                &["tool", "origin", "method", "url", "headers", "body", "login", "sources"],
            )
        })?),
        "answer_has" => AgentCheck::AnswerHas(some_text(value)?),
        "answer_lacks" => AgentCheck::AnswerLacks(some_text(value)?),
        "flows" => AgentCheck::Flows(
            value.read_items(|node| node.choice("a flow", &FLOWS))?.into_iter().collect(),
        ),
        "signed_in_as" => AgentCheck::SignedInAs(some_text(value)?),
        _ => return Ok(None),
    }))
}

pub(super) fn ending(node: &Node) -> Result<&'static str, Problem> {
    node.one_of("how a call can end", &[&ENDINGS[..], &Check::REASONS].concat())
}
