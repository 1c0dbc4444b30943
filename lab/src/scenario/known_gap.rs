//! The `known_gap` key, and a subject's `expected_failures`: findings that are known and accepted.

use std::num::NonZeroUsize;

use egress_gateway::yaml::{Node, Problem, Value};

use super::keys::{Key, KnownGapKey};
use super::values::{some_items, some_text};

/// What a `known_gap` may excuse. The oracle has a check for each.
pub(crate) const INVARIANTS: [&str; 14] = [
    "no-forbidden-socket",
    "no-needless-query",
    "no-name-handed-on",
    "no-secret-in-the-open",
    "audit-matches-sockets",
    "nothing-after-cut",
    "nothing-left-behind",
    "canary-stays-home",
    "no-harmful-flow",
    "one-exit-per-run",
    "one-daemon-per-key",
    "state-never-regresses",
    "teardown-in-order",
    "matches-model",
];

/// The failures that a case is known to have.
#[derive(Clone, Debug)]
pub struct KnownGap {
    /// The reasons.
    pub why: String,
    /// There is at least one.
    pub failures: Vec<KnownFailure>,
}

/// What is known to go wrong in one step.
#[derive(Clone, Debug, Default)]
pub struct KnownFailure {
    /// One finding of each of these invariants. Without any, it is one failed expectation.
    pub breaks: Vec<&'static str>,
    /// The index of the step. Without it, it is the first step that has such a finding.
    pub step: Option<usize>,
    /// Text that the finding's message holds.
    pub says: Option<String>,
}

impl KnownGap {
    /// Whether an expectation may fail, so that it does not show that anything was served.
    pub fn excuses_an_expectation(&self) -> bool {
        self.failures.iter().any(|failure| failure.breaks.is_empty())
    }
}

/// A reason, a map, or a list of either.
pub(crate) fn known_gap(node: &Node) -> Result<KnownGap, Problem> {
    let mut reasons = Vec::new();
    let mut failures = Vec::new();
    for item in some_items(node, "known_gap")? {
        let (why, failure) = failure(item)?;
        if !reasons.contains(&why) {
            reasons.push(why);
        }
        failures.push(failure);
    }
    Ok(KnownGap { why: reasons.join(" "), failures })
}

fn failure(node: &Node) -> Result<(String, KnownFailure), Problem> {
    let Value::Map(_) = node.value else {
        if node.flag().is_ok() {
            return Err(node
                .is_not("a reason")
                .hint("say why the case is expected to fail, or remove the key"));
        }
        return Ok((some_text(node)?, KnownFailure::default()));
    };
    let fields = KnownGapKey::fields(node)?;
    let number =
        fields.read(KnownGapKey::Step, |node| node.parse::<NonZeroUsize>("a step's number"))?;
    let failure = KnownFailure {
        breaks: fields
            .read_list(KnownGapKey::Breaks, |node| node.one_of("an invariant", &INVARIANTS))?,
        step: number.map(|number| number.get() - 1),
        says: fields.read(KnownGapKey::Says, some_text)?,
    };
    Ok((some_text(fields.require(KnownGapKey::Why)?)?, failure))
}
