//! Whether a case that fails with a mutant does so because of the mutant.
//!
//! Any change to the gateway shifts the schedule, as another seed does. So a case that fails with
//! the sound gateway at some seeds may fail with any mutant, and shows nothing. Nor does a case
//! that left its script: after a step that was not applicable, such as an `await` whose moment
//! never came, what the later steps expect was written for a world that never came about.

use std::ops::Range;

use crate::oracle::Capabilities;
use crate::play::{Build, Setup, play};
use crate::scenario::{Case, Script, StepKind};
use crate::trace::{EventKind, RunEvent, Trace};
use crate::verdict::{CaseResult, Finding, Kind};

/// How many seeds a case must pass at with no mutant, if the mutant fails it at seed after seed.
pub(crate) const FEW_SEEDS: u64 = 6;
/// How many it must pass at otherwise, since a rare failure of its own would look the same.
pub(crate) const MANY_SEEDS: u64 = 128;
/// At how many seeds in a row a failure must show to count as repeatable.
const REPEATS: u64 = 3;

/// The part of a case that is played again at other seeds.
#[derive(Clone, Copy)]
pub(crate) enum Replay<'a> {
    /// Its script alone, which is enough unless the control request made the catch.
    Script(&'a Case),
    /// Its script and its control request.
    Whole(&'a Case),
}

impl Replay<'_> {
    /// The first of the seeds at these distances from `base` at which it fails with no mutant.
    pub(crate) fn first_failing_seed(self, base: u64, offsets: Range<u64>) -> Option<u64> {
        let mut seeds = offsets.map(|offset| base.wrapping_add(offset));
        seeds.find(|&seed| self.fails_without_mutant(seed))
    }

    /// Whether the sound gateway fails it at this seed.
    pub(crate) fn fails_without_mutant(self, seed: u64) -> bool {
        !self.play(Setup { seed, build: Build::Shipped }).findings.is_empty()
    }

    /// Whether, having caught a mutant with this set-up, it does so at the next seeds too.
    pub(crate) fn is_repeatable(self, setup: Setup) -> bool {
        let mut seeds = (1..REPEATS).map(|offset| setup.seed.wrapping_add(offset));
        seeds.all(|seed| self.play(Setup { seed, ..setup }).is_catch())
    }

    fn play(self, setup: Setup) -> CaseResult {
        match self {
            Self::Script(case) => {
                CaseResult::judge(case, &play(&case.script, setup), Capabilities::SIMULATION)
            }
            Self::Whole(case) => CaseResult::of(case, setup),
        }
    }
}

/// Marks each step that was not applicable, and each failed expectation from the first of them on.
/// An invariant must hold whatever the steps are, so it is never marked.
pub(crate) fn mark_not_applicable(findings: &mut [Finding], script: &Script, trace: &Trace) {
    let not_applicable = trace
        .events()
        .iter()
        .find(|it| matches!(it.kind, EventKind::Run(_, RunEvent::NotApplicable(_))));
    let Some(not_applicable) = not_applicable else { return };
    let first = start_of_together(script, not_applicable.step).unwrap_or(not_applicable.step);
    for finding in findings {
        finding.follows_from_inapplicable_step =
            matches!(finding.kind, Kind::NotApplicable | Kind::Expectation)
                && finding.step >= Some(first);
    }
}

/// The `together` that holds a step. Its other lanes run at the same time, whatever their indices.
fn start_of_together(script: &Script, index: usize) -> Option<usize> {
    script.steps.iter().position(|step| match &step.kind {
        StepKind::Together(lanes) => lanes.iter().any(|lane| lane.contains(&index)),
        _ => false,
    })
}
