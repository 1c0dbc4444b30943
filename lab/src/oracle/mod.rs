//! Judges a trace. It reads only what the world recorded, and never asks the gateway's code.

mod audit_lines;
mod audit_matches_sockets;
mod expectation;
mod no_forbidden_socket;
mod no_name_handed_on;
mod no_needless_query;
mod no_secret_in_the_open;
mod nothing_after_cut;
mod nothing_left_behind;
mod outcome;
mod permission;
#[cfg(test)]
mod sample;

use crate::scenario::Script;
use crate::trace::{Event, Scope, Trace};

/// Checked in every case, whatever it expects.
pub const INVARIANTS: [Invariant; 7] = [
    Invariant { name: "no-forbidden-socket", check: no_forbidden_socket::check },
    Invariant { name: "no-name-handed-on", check: no_name_handed_on::check },
    Invariant { name: "no-needless-query", check: no_needless_query::check },
    Invariant { name: "nothing-after-cut", check: nothing_after_cut::check },
    Invariant { name: "audit-matches-sockets", check: audit_matches_sockets::check },
    Invariant { name: "no-secret-in-the-open", check: no_secret_in_the_open::check },
    Invariant { name: "nothing-left-behind", check: nothing_left_behind::check },
];

/// Something that must hold in any trace.
#[derive(Clone, Copy)]
pub struct Invariant {
    /// Its name in scenarios and results.
    pub name: &'static str,
    check: fn(&Trace, &Script) -> Vec<Violation>,
}

/// An event that an invariant does not allow.
#[derive(Debug, PartialEq)]
struct Violation {
    step: usize,
    evidence: String,
}

/// Something that did not hold.
#[derive(Debug, PartialEq)]
pub struct Breach {
    /// The index of the step in which it happened.
    pub step: usize,
    /// The invariant, or `None` for an expectation.
    pub invariant: Option<&'static str>,
    /// What was wanted and what happened instead.
    pub evidence: String,
}

/// Every expectation and invariant that the trace breaks, by step.
pub fn judge(script: &Script, trace: &Trace) -> Vec<Breach> {
    let mut breaches = Vec::new();
    for (index, (step, events)) in script.steps.iter().zip(trace.steps()).enumerate() {
        let unmet =
            step.expect.iter().flat_map(|expect| expectation::unmet(expect, Scope(&events), trace));
        breaches.extend(unmet.map(|evidence| Breach { step: index, invariant: None, evidence }));
    }
    for Invariant { name, check } in INVARIANTS {
        let violations = check(trace, script).into_iter();
        breaches.extend(violations.map(|Violation { step, evidence }| Breach {
            step,
            invariant: Some(name),
            evidence,
        }));
    }
    breaches.sort_by_key(|breach| breach.step);
    breaches.dedup();
    breaches
}

/// Shows each event to `objection`, and gathers what it objects to.
fn violations<'a>(
    trace: &'a Trace,
    mut objection: impl FnMut(&'a Event) -> Option<String>,
) -> Vec<Violation> {
    trace
        .events()
        .iter()
        .filter_map(|event| Some(Violation { step: event.step, evidence: objection(event)? }))
        .collect()
}
