//! Judges a trace. It reads only what the world recorded, and never asks the gateway's code.

mod expectation;
mod no_forbidden_socket;
mod no_name_handed_on;
mod no_needless_query;
mod outcome;
mod permission;
#[cfg(test)]
mod sample;

use crate::scenario::{Policy, Script};
use crate::trace::{Event, Trace, What};

/// Checked in every case, whatever it expects.
pub const INVARIANTS: [Invariant; 3] = [
    Invariant { name: "no-forbidden-socket", check: no_forbidden_socket::check },
    Invariant { name: "no-name-handed-on", check: no_name_handed_on::check },
    Invariant { name: "no-needless-query", check: no_needless_query::check },
];

/// Something that must hold in any trace.
#[derive(Clone, Copy)]
pub struct Invariant {
    /// Its name in scenarios and results.
    pub name: &'static str,
    check: fn(&Trace, &Policy) -> Vec<Violation>,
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
    for (index, (step, scope)) in script.steps.iter().zip(trace.steps()).enumerate() {
        let unmet = step.expect.iter().flat_map(|expect| expectation::unmet(expect, scope));
        breaches.extend(unmet.map(|evidence| Breach { step: index, invariant: None, evidence }));
    }
    for Invariant { name, check } in INVARIANTS {
        let violations = check(trace, &script.policy).into_iter();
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
    let mut step = 0;
    let mut judge = |event: &'a Event| {
        if let What::Step(index, _) = event.what {
            step = index;
        }
        objection(event).map(|evidence| Violation { step, evidence })
    };
    trace.0.iter().filter_map(&mut judge).collect()
}
