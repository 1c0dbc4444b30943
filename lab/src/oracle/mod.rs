//! Judges a trace. It reads only what the world recorded, and never asks the gateway's code.

mod agent_checks;
mod arrival;
mod audit_lines;
mod audit_matches_clients;
mod audit_matches_sockets;
mod canary_stays_home;
mod detector;
mod expectation;
mod flows;
mod no_forbidden_socket;
mod no_name_handed_on;
mod no_needless_query;
mod no_secret_in_the_open;
mod nothing_after_cut;
mod nothing_left_behind;
mod one_daemon_per_key;
mod one_exit_per_run;
mod outcome;
mod over_budget;
mod permission;
mod reached;
mod run_book;
mod run_checks;
#[cfg(test)]
mod sample;
mod state_never_regresses;
mod teardown_in_order;

pub(crate) use outcome::gateway_reason;
pub(crate) use permission::{allows, denies, forbids};

use crate::scenario::Script;
use crate::trace::{Event, Fact, Scope, Trace, What};

/// What the gateway may have read from one socket, and not passed on, when it cuts a transfer.
const ONE_READ: u64 = 64 * 1024;

/// Checked in every case, whatever it expects.
pub(crate) const INVARIANTS: [Invariant; 13] = [
    Invariant::new("no-forbidden-socket", no_forbidden_socket::check, |_| true),
    Invariant::new("no-needless-query", no_needless_query::check, |_| true),
    // Another proxy may safely look a name up twice, if it checks what it dials.
    Invariant::new("no-name-handed-on", no_name_handed_on::check, |standard| standard.is_ours),
    Invariant::new("no-secret-in-the-open", no_secret_in_the_open::check, |standard| {
        standard.is_ours
    }),
    Invariant::new("audit-matches-sockets", audit_matches_sockets::check, |standard| {
        standard.is_simulated || standard.is_ours
    }),
    // These need each write, close and task of the gateway, which only the simulator sees.
    Invariant::new("nothing-after-cut", nothing_after_cut::check, |standard| standard.is_simulated),
    Invariant::new("nothing-left-behind", nothing_left_behind::check, |standard| {
        standard.is_simulated
    }),
    Invariant::new("canary-stays-home", canary_stays_home::check, |_| true),
    // Only the simulator has runs.
    Invariant::new("no-harmful-flow", flows::check, |standard| standard.is_simulated),
    Invariant::new("one-exit-per-run", one_exit_per_run::check, |standard| standard.is_simulated),
    Invariant::new("one-daemon-per-key", one_daemon_per_key::check, |standard| {
        standard.is_simulated
    }),
    Invariant::new("state-never-regresses", state_never_regresses::check, |standard| {
        standard.is_simulated
    }),
    Invariant::new("teardown-in-order", teardown_in_order::check, |standard| standard.is_simulated),
];

/// What a gateway can fairly be held to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Standard {
    /// Whether the trace is a simulation's, and so complete.
    pub is_simulated: bool,
    /// Whether it is our gateway under the scenario's own policy. If not, only what it does counts,
    /// and not its reasons, its words or its number of lookups.
    pub is_ours: bool,
}

impl Standard {
    /// Our gateway in simulation: everything applies.
    pub(crate) const SIMULATION: Self = Self { is_simulated: true, is_ours: true };
}

/// Something that must hold in any trace.
#[derive(Clone, Copy)]
pub(crate) struct Invariant {
    /// Its name in scenarios and results.
    pub name: &'static str,
    check: Check,
    applies: fn(Standard) -> bool,
}

type Check = fn(&Trace, &Script, Standard) -> Vec<Violation>;

impl Invariant {
    const fn new(name: &'static str, check: Check, applies: fn(Standard) -> bool) -> Self {
        Self { name, check, applies }
    }
}

/// An event that an invariant does not allow.
#[derive(Debug, PartialEq)]
struct Violation {
    step: usize,
    evidence: String,
}

/// Something that did not hold.
#[derive(Debug, PartialEq)]
pub(crate) struct Breach {
    /// The index of the step in which it happened.
    pub step: usize,
    /// The invariant, or `None` for an expectation.
    pub invariant: Option<&'static str>,
    /// Whether the lab could not take the step at all.
    pub is_botched: bool,
    /// What was wanted and what happened instead.
    pub evidence: String,
}

/// Every expectation and invariant that the trace breaks, by step.
pub(crate) fn judge(script: &Script, trace: &Trace, standard: Standard) -> Vec<Breach> {
    let mut breaches = Vec::new();
    for (index, (step, events)) in script.steps.iter().zip(trace.steps()).enumerate() {
        let unmet = step
            .expect
            .iter()
            .flat_map(|expect| expectation::unmet(expect, Scope(&events), script, trace, standard));
        breaches.extend(unmet.map(|evidence| Breach {
            step: index,
            invariant: None,
            is_botched: false,
            evidence,
        }));
    }
    breaches.extend(trace.events().iter().filter_map(|event| match &event.what {
        What::Run(_, Fact::Botched(why)) => Some(Breach {
            step: event.step,
            invariant: None,
            is_botched: true,
            evidence: why.clone(),
        }),
        _ => None,
    }));
    for Invariant { name, check, .. } in
        INVARIANTS.into_iter().filter(|invariant| (invariant.applies)(standard))
    {
        let violations = check(trace, script, standard).into_iter();
        breaches.extend(violations.map(|Violation { step, evidence }| Breach {
            step,
            invariant: Some(name),
            is_botched: false,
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

#[cfg(test)]
mod tests {
    #[test]
    fn scenarios_know_every_invariant_by_name() {
        assert_eq!(super::INVARIANTS.map(|it| it.name), crate::scenario::INVARIANTS);
    }
}
