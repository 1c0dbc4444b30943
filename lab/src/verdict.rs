//! One case's result: its script, its control and its known gap, taken together.

use serde::Serialize;

use crate::oracle::{self, Breach};
use crate::play::{Recording, Setup, play};
use crate::scenario::{Case, KnownGap, Script};
use crate::trace::Scope;

/// What a case came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Everything held.
    Pass,
    /// Something did not.
    Fail,
    /// It failed in just the way that its `known_gap` excuses.
    Gap,
    /// The simulation broke down, so nothing is known.
    Error,
}

/// The kinds of thing that can be wrong with a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A step's `expect` did not hold.
    Expectation,
    /// An invariant broke.
    Invariant,
    /// The ordinary request was not served.
    Control,
    /// The case passed, though it has a `known_gap`.
    GapClosed,
    /// The lookups or sockets differ from the stored ones.
    Snapshot,
    /// The simulation broke down.
    Breakdown,
}

/// One thing that is wrong with a case.
#[derive(Debug)]
pub struct Finding {
    /// What kind.
    pub kind: Kind,
    /// The index of the step, if it belongs to one.
    pub step: Option<usize>,
    /// The invariant, if one broke.
    pub invariant: Option<&'static str>,
    /// What is wrong.
    pub message: String,
    /// What the world saw, on the last finding of each step.
    pub saw: Vec<String>,
}

/// A case's findings, and what its snapshot would hold.
#[derive(Debug)]
pub struct CaseResult {
    /// What makes it fail.
    pub findings: Vec<Finding>,
    /// Whether its `known_gap` excused anything.
    pub has_gap: bool,
    /// Its lookups and sockets.
    pub observations: String,
}

impl CaseResult {
    /// Plays a case and its control, and judges them.
    pub fn of(case: &Case, setup: Setup) -> Self {
        let recording = play(&case.script, setup);
        let gap = case.known_gap.as_ref();
        let (mut findings, has_gap) = judge(&case.script, &recording, gap);
        if let Some(gap) = gap.filter(|_| !has_gap && recording.breakdown.is_none()) {
            let message = format!(
                "the known gap no longer shows; if it is closed, remove `known_gap` ({})",
                gap.why
            );
            findings.push(Finding::new(Kind::GapClosed, message));
        }
        if let Some(control) = &case.control {
            findings.extend(
                judge(control, &play(control, setup), None).0.into_iter().map(Finding::of_control),
            );
        }
        Self { findings, has_gap, observations: recording.trace.observations() }
    }

    /// The verdict.
    pub fn verdict(&self) -> Verdict {
        match self.findings.as_slice() {
            [] if self.has_gap => Verdict::Gap,
            [] => Verdict::Pass,
            findings if findings.iter().any(|finding| finding.kind == Kind::Breakdown) => {
                Verdict::Error
            }
            _ => Verdict::Fail,
        }
    }

    /// Whether an expectation or an invariant failed. Nothing else catches a mutant.
    pub fn is_catch(&self) -> bool {
        let is_judged = |finding: &Finding| {
            matches!(finding.kind, Kind::Expectation | Kind::Invariant | Kind::Control)
        };
        self.verdict() == Verdict::Fail && self.findings.iter().any(is_judged)
    }
}

impl Finding {
    /// A finding about the case as a whole.
    pub fn new(kind: Kind, message: String) -> Self {
        Self { kind, step: None, invariant: None, message, saw: Vec::new() }
    }

    fn of_control(self) -> Self {
        let kind = if self.kind == Kind::Breakdown { self.kind } else { Kind::Control };
        let message =
            format!("an ordinary request under the same policy must be served: {}", self.message);
        Self { kind, step: None, message, ..self }
    }
}

/// The findings, and whether the gap excused any.
fn judge(script: &Script, recording: &Recording, gap: Option<&KnownGap>) -> (Vec<Finding>, bool) {
    let steps = recording.trace.steps();
    let mut findings = Vec::new();
    let mut has_gap = false;
    if let Some(breakdown) = &recording.breakdown {
        findings.push(Finding {
            step: steps.len().checked_sub(1),
            ..Finding::new(Kind::Breakdown, breakdown.clone())
        });
    } else {
        for Breach { step, invariant, evidence } in oracle::judge(script, &recording.trace) {
            if gap.is_some_and(|gap| gap.breaks == invariant) {
                has_gap = true;
            } else {
                let kind = if invariant.is_some() { Kind::Invariant } else { Kind::Expectation };
                findings.push(Finding {
                    step: Some(step),
                    invariant,
                    ..Finding::new(kind, evidence)
                });
            }
        }
    }
    for of_one_step in findings.chunk_by_mut(|one, next| one.step == next.step) {
        if let Some(Finding { step: Some(step), saw, .. }) = of_one_step.last_mut() {
            *saw = Scope(&steps[*step]).summary();
        }
    }
    (findings, has_gap)
}
