//! Takes known failures out of a case's findings. Each covers one finding of one step, so that
//! nothing else can hide behind it.

use crate::scenario::KnownFailure;
use crate::verdict::{CaseResult, Finding, Kind};

/// What a known failure of an invariant does to the expectation of its step.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Expectation {
    /// It must hold, because its author knew of the gap.
    StillHolds,
    /// It was written for a proxy without that fault, and fails with it.
    FailsToo,
}

impl CaseResult {
    /// Moves what this failure covers from the findings to the excuses. Returns whether it showed.
    pub(crate) fn excuse(&mut self, known: &KnownFailure, expectation: Expectation) -> bool {
        let mut wanted = Vec::from_iter(known.breaks.iter().copied().map(Some));
        if wanted.is_empty() {
            wanted.push(None);
        }
        let is_first = |finding: &&Finding| {
            wanted.iter().any(|&invariant| is_covered(finding, invariant, known))
        };
        let Some(step) = self.findings.iter().find(is_first).map(|finding| finding.step) else {
            return false;
        };
        for invariant in wanted {
            self.excuse_first(|finding| {
                finding.step == step && is_covered(finding, invariant, known)
            });
        }
        if expectation == Expectation::FailsToo && !known.breaks.is_empty() {
            while self.excuse_first(|it| it.step == step && it.kind == Kind::Expectation) {}
        }
        true
    }

    fn excuse_first(&mut self, is_wanted: impl Fn(&Finding) -> bool) -> bool {
        let Some(index) = self.findings.iter().position(is_wanted) else { return false };
        let finding = self.findings.remove(index);
        let number = finding.step.map_or(0, |step| step + 1);
        let subject = finding.invariant.unwrap_or("expect");
        self.excuses.push(format!("step {number}: {subject}: {}, as is known", finding.message));
        // The last finding of a step says what the world saw.
        let last_of_step = self.findings.iter_mut().rfind(|other| other.step == finding.step);
        if let Some(last) = last_of_step
            && last.saw.is_empty()
        {
            last.saw = finding.saw;
        }
        true
    }
}

/// With no `invariant`, whether it is a failed expectation.
fn is_covered(finding: &Finding, invariant: Option<&str>, known: &KnownFailure) -> bool {
    matches!(finding.kind, Kind::Expectation | Kind::Invariant)
        && finding.invariant == invariant
        && known.step.is_none_or(|step| finding.step == Some(step))
        && known.says.as_ref().is_none_or(|text| finding.message.contains(text))
}
