//! The keys of `expect` that are about an agent.

use std::collections::BTreeSet;

use egress_gateway::yaml::{Node, Problem};

use super::FieldChecks;
use super::reasons::{CALL_ENDINGS, CONCERNS, REFUSALS};
use super::values::field_checks;

const QUESTION_FIELDS: [&str; 9] =
    ["tool", "origin", "method", "url", "headers", "body", "bytes_not_shown", "login", "sources"];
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

/// How a call ended.
pub(super) fn ending(node: &Node) -> Result<&'static str, Problem> {
    node.one_of("how a call can end", &[CALL_ENDINGS, REFUSALS].concat())
}

pub(super) fn concern(node: &Node) -> Result<&'static str, Problem> {
    node.one_of("a concern", CONCERNS)
}

pub(super) fn question(node: &Node) -> Result<FieldChecks, Problem> {
    field_checks(node, "approver_saw", |name| {
        name.one_of("a field of a question", &QUESTION_FIELDS)
    })
}

pub(super) fn flow(node: &Node) -> Result<Flow, Problem> {
    node.choice("a flow", &FLOWS)
}
