//! Judges a trace. It reads only what the world recorded, and never asks the gateway's code.

mod agent_checks;
mod agent_scope;
mod arrival;
mod audit_lines;
mod audit_matches_clients;
mod audit_matches_sockets;
mod audit_matches_tools;
mod calendars;
mod canary_stays_home;
mod detector;
mod excuse;
mod expectation;
mod flows;
mod holder_was_dead;
mod in_flight;
mod model;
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
mod refusal_limit;
mod run_book;
mod run_checks;
#[cfg(test)]
mod sample;
mod silent_sockets;
mod spelling;
mod state_never_regresses;
mod teardown_in_order;

pub(crate) use permission::{denies, forbids};

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::scenario::Script;
use crate::trace::{Event, EventKind, RunEvent, Scope, Trace};
use excuse::{Cause, Excusable, Excuses};

/// What the gateway may have read from one socket, and not passed on, when it cuts a transfer.
const ONE_READ: u64 = 64 * 1024;

/// Checked in every case, whatever it expects.
pub(crate) const INVARIANTS: [Invariant; 14] = [
    Invariant::new("no-forbidden-socket", no_forbidden_socket::check, |_| true),
    Invariant::new("no-needless-query", no_needless_query::check, |_| true),
    // Another proxy may safely look a name up twice, if it checks what it dials.
    Invariant::new("no-name-handed-on", no_name_handed_on::check, |capabilities| {
        capabilities.is_ours
    }),
    Invariant::new("no-secret-in-the-open", no_secret_in_the_open::check, |capabilities| {
        capabilities.is_ours
    }),
    Invariant::new("audit-matches-sockets", audit_matches_sockets::check, |capabilities| {
        capabilities.is_ours
    }),
    // These need each write, close and task of the gateway, which only the simulator sees.
    Invariant::new("nothing-after-cut", nothing_after_cut::check, |capabilities| {
        capabilities.is_simulated
    }),
    Invariant::new("nothing-left-behind", nothing_left_behind::check, |capabilities| {
        capabilities.is_simulated
    }),
    Invariant::new("canary-stays-home", canary_stays_home::check, |_| true),
    // Only the simulator has runs.
    Invariant::new("no-harmful-flow", flows::check, |capabilities| capabilities.is_simulated),
    Invariant::new("one-exit-per-run", one_exit_per_run::check, |capabilities| {
        capabilities.is_simulated
    }),
    Invariant::new("one-daemon-per-key", one_daemon_per_key::check, |capabilities| {
        capabilities.is_simulated
    }),
    Invariant::new("state-never-regresses", state_never_regresses::check, |capabilities| {
        capabilities.is_simulated
    }),
    Invariant::new("teardown-in-order", teardown_in_order::check, |capabilities| {
        capabilities.is_simulated
    }),
    Invariant::new("matches-model", model::check, |capabilities| {
        capabilities == Capabilities::SIMULATION
    }),
];

/// What a gateway can fairly be held to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Capabilities {
    /// Whether the trace is a simulation's, and so complete.
    pub is_simulated: bool,
    /// Whether it is our gateway, under a policy that the lab has read. If not, only the invariants
    /// about where its traffic goes apply.
    pub is_ours: bool,
    /// Whether the scenario's expectations were written for this gateway and this policy. If not,
    /// only what it does counts, and not its reasons, its words or its number of lookups.
    pub is_literal: bool,
}

impl Capabilities {
    /// Our gateway in simulation: everything applies.
    pub(crate) const SIMULATION: Self =
        Self { is_simulated: true, is_ours: true, is_literal: true };
}

/// Something that must hold in any trace.
#[derive(Clone, Copy)]
pub(crate) struct Invariant {
    /// Its name in scenarios and results.
    pub name: &'static str,
    check: Check,
    applies: fn(Capabilities) -> bool,
}

type Check = fn(&Trace, &Script, Capabilities) -> Vec<Violation>;

impl Invariant {
    const fn new(name: &'static str, check: Check, applies: fn(Capabilities) -> bool) -> Self {
        Self { name, check, applies }
    }
}

/// What an invariant does not allow.
#[derive(Debug, PartialEq)]
struct Objection {
    evidence: String,
    excusable: Option<Excusable>,
}

impl<T: Into<String>> From<T> for Objection {
    fn from(evidence: T) -> Self {
        Self { evidence: evidence.into(), excusable: None }
    }
}

impl Objection {
    /// It is excused if this gateway met one of these faults at some moment of this time.
    fn unless(
        self,
        gateway: usize,
        causes: &'static [Cause],
        during: RangeInclusive<Duration>,
    ) -> Self {
        Self { excusable: Some(Excusable { gateway, causes, during }), ..self }
    }

    fn in_step(self, step: usize) -> Violation {
        Violation { step, objection: self }
    }
}

/// An objection, and the index of the step that it is put down to.
#[derive(Debug, PartialEq)]
struct Violation {
    step: usize,
    objection: Objection,
}

/// What the oracle makes of a trace.
#[derive(Default)]
pub(crate) struct Judgement {
    /// Every expectation and invariant that it breaks, by step.
    pub breaches: Vec<Breach>,
    /// A sentence for each violation that a fault explains.
    pub excuses: Vec<String>,
}

/// Something that did not hold.
#[derive(Debug, PartialEq)]
pub(crate) struct Breach {
    /// The index of the step in which it happened.
    pub step: usize,
    /// The invariant, or `None` for an expectation.
    pub invariant: Option<&'static str>,
    /// Whether the lab could not take the step at all.
    pub is_not_applicable: bool,
    /// What was wanted and what happened instead.
    pub evidence: String,
}

/// Holds a trace to its script's expectations and to the invariants.
pub(crate) fn judge(script: &Script, trace: &Trace, capabilities: Capabilities) -> Judgement {
    let mut judgement = Judgement::default();
    let breaches = &mut judgement.breaches;
    for (index, (step, events)) in script.steps.iter().zip(trace.steps()).enumerate() {
        let unmet = step.expect.iter().flat_map(|expect| {
            expectation::unmet(expect, Scope(&events), script, trace, capabilities)
        });
        breaches.extend(unmet.map(|evidence| Breach {
            step: index,
            invariant: None,
            is_not_applicable: false,
            evidence,
        }));
    }
    breaches.extend(trace.events().iter().filter_map(|event| match &event.kind {
        EventKind::Run(_, RunEvent::NotApplicable(why)) => Some(Breach {
            step: event.step,
            invariant: None,
            is_not_applicable: true,
            evidence: why.clone(),
        }),
        _ => None,
    }));
    let excuses = Excuses::of(trace, script);
    for Invariant { name, check, .. } in
        INVARIANTS.into_iter().filter(|invariant| (invariant.applies)(capabilities))
    {
        judgement.weigh(name, check(trace, script, capabilities), &excuses, script);
    }
    judgement.breaches.sort_by_key(|breach| breach.step);
    judgement
}

impl Judgement {
    /// Adds each of an invariant's violations once, as a breach or with its excuse.
    fn weigh(
        &mut self,
        name: &'static str,
        violations: Vec<Violation>,
        excuses: &Excuses,
        script: &Script,
    ) {
        let mut seen = BTreeSet::new();
        for Violation { step, objection: Objection { evidence, excusable } } in violations {
            let excuse = excusable.and_then(|wanted| excuses.find(&wanted));
            let excuse = excuse.map(|excuse| excuse.describe(script));
            if !seen.insert((step, evidence.clone(), excuse.clone())) {
                continue;
            }
            match excuse {
                Some(excuse) => {
                    self.excuses
                        .push(format!("step {}: {name}: {evidence}, as {excuse}", step + 1));
                }
                None => {
                    let invariant = Some(name);
                    self.breaches.push(Breach {
                        step,
                        invariant,
                        is_not_applicable: false,
                        evidence,
                    });
                }
            }
        }
    }
}

/// Shows each event to `objection`, and gathers what it objects to.
fn violations<'a, O: Into<Objection>>(
    trace: &'a Trace,
    mut objection: impl FnMut(&'a Event) -> Option<O>,
) -> Vec<Violation> {
    let violation = |event: &'a Event| Some(objection(event)?.into().in_step(event.step));
    trace.events().iter().filter_map(violation).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn scenarios_know_every_invariant_by_name() {
        assert_eq!(super::INVARIANTS.map(|it| it.name), crate::scenario::INVARIANTS);
    }
}
