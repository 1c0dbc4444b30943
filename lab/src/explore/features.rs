//! What a case shows that another may not: its *features*. They are the paths that it took through
//! the gateway's code, and each choice of the generator, alone and together with what came of it.

use super::dice::{Plan, hash};
use crate::scenario::{Script, StepKind};
use crate::trace::gateway_reason;
use crate::trace::{EventKind, RunEvent, Trace};

/// Set in the feature of a choice alone, and in no other.
const CHOICE: u64 = 1 << 63;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Path,
    Choice,
    Outcome,
}

/// Sorted, and each once.
pub(super) fn of(plan: Option<&Plan>, script: &Script, trace: &Trace, paths: &[u32]) -> Vec<u64> {
    let mut features = Vec::from_iter(paths.iter().map(|&path| u64::from(path)));
    let Some(plan) = plan else { return features };
    let outcomes = outcomes_by_step(script, trace);
    features.extend(plan.set_up_choices().iter().map(|choice| choice | CHOICE));
    for (choices, steps) in plan.move_choices() {
        let mut met = outcomes.get(steps).unwrap_or_default().concat();
        met.sort_unstable();
        met.dedup();
        for choice in choices {
            features.push(choice | CHOICE);
            features.extend(met.iter().map(|outcome| hash((choice, outcome)) & !CHOICE));
        }
    }
    features.sort_unstable();
    features.dedup();
    features
}

/// Paths are small numbers, and the others are hashes.
pub(super) fn kind(feature: u64) -> Kind {
    if u32::try_from(feature).is_ok() {
        Kind::Path
    } else if feature & CHOICE == CHOICE {
        Kind::Choice
    } else {
        Kind::Outcome
    }
}

/// For each top-level step, a hash of how each of its requests and calls ended.
fn outcomes_by_step(script: &Script, trace: &Trace) -> Vec<Vec<u64>> {
    let mut top_level = Vec::new();
    let mut count = 0;
    while let Some(step) = script.steps.get(top_level.len()) {
        let end = match &step.kind {
            StepKind::Together(lanes) => lanes.last().map_or(0, |lane| lane.end),
            _ => 0,
        };
        top_level.resize(end.max(top_level.len() + 1), count);
        count += 1;
    }
    let mut outcomes = vec![Vec::new(); count];
    for event in trace.after_set_up() {
        if let Some(&step) = top_level.get(event.step) {
            outcomes[step].extend(outcome(&event.kind));
        }
    }
    outcomes
}

fn outcome(what: &EventKind) -> Option<u64> {
    match what {
        EventKind::Step(..) => Some(0),
        EventKind::Got(got) => {
            let response = got.responses.first();
            let ending = response.map(|it| (it.status / 100, it.is_whole, gateway_reason(it)));
            Some(hash(ending))
        }
        EventKind::Run(_, RunEvent::Answered { outcome, .. }) => Some(hash(outcome)),
        _ => None,
    }
}
