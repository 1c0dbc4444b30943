//! One case's result: its script, its control and its known gap, taken together.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use similar::TextDiff;

use crate::catch;
use crate::hazards;
use crate::known_failures::Expectation;
use crate::oracle::{self, Breach, Capabilities};
use crate::play::{Recording, Setup, play};
use crate::scenario::{Case, KnownGap, Script};
use crate::trace::Scope;

/// What a case came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Everything held.
    Pass,
    /// Something did not.
    Fail,
    /// It failed in just the way that its `known_gap` excuses.
    Gap,
    /// The subject lacks something that the case needs.
    Unsupported,
    /// It shows nothing: its attack never happened, or the subject did not serve the control request.
    Inconclusive,
    /// The simulation or the subject broke down, so nothing is known.
    Error,
}

impl Verdict {
    /// Whether it fails a run.
    pub fn is_bad(self) -> bool {
        matches!(self, Self::Fail | Self::Error | Self::Inconclusive)
    }
}

/// The kinds of thing that can be wrong with a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A step's `expect` did not hold.
    Expectation,
    /// A fault had nothing to hit, or a moment never came.
    #[serde(rename = "botched")]
    NotApplicable,
    /// An invariant broke.
    Invariant,
    /// The ordinary request was not served.
    Control,
    /// The case passed, though it has a `known_gap`.
    GapClosed,
    /// The lookups or sockets differ from the stored ones.
    Snapshot,
    /// It is unsupported, though its promise is required.
    Required,
    /// The simulation or the subject broke down.
    Breakdown,
}

/// One thing that is wrong with a case.
#[derive(Clone, Debug)]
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
    /// Whether it is a step that was not applicable, or an expectation that may have failed only
    /// because of one.
    pub follows_from_inapplicable_step: bool,
}

/// A case's findings, and what its snapshot would hold.
#[derive(Debug, Default)]
pub struct CaseResult {
    /// What makes it fail.
    pub findings: Vec<Finding>,
    /// Its verdict and the reason, if with no findings that is not `pass`.
    pub standing: Option<(Verdict, String)>,
    /// What did not hold, and the fault or the known gap that accounts for it.
    pub excuses: Vec<String>,
    /// Its lookups and sockets.
    pub observations: String,
}

impl CaseResult {
    /// Plays a case and its control, and judges them.
    pub fn of(case: &Case, setup: Setup) -> Self {
        let mut result = Self::judge(case, &play(&case.script, setup), Capabilities::SIMULATION);
        if let Some(control) = &case.control {
            result.findings.extend(Finding::of_control(
                control,
                &play(control, setup),
                Capabilities::SIMULATION,
            ));
        }
        result
    }

    /// Judges what a case's own script left behind.
    pub(crate) fn judge(case: &Case, recording: &Recording, capabilities: Capabilities) -> Self {
        let mut result = judge(&case.script, recording, capabilities);
        if case.is_generated {
            result.findings.retain(|finding| !finding.follows_from_inapplicable_step);
        } else {
            result.observations = recording.trace.observations();
        }
        if let Some(gap) = &case.known_gap
            && recording.breakdown.is_none()
        {
            result.excuse_gap(gap, capabilities);
        }
        if result.findings.is_empty()
            && capabilities.is_simulated
            && !case.is_generated
            && let Some(why) = hazards::why_inconclusive(case, &recording.trace)
        {
            result.standing = Some((Verdict::Inconclusive, why));
        }
        result
    }

    fn excuse_gap(&mut self, gap: &KnownGap, capabilities: Capabilities) {
        for failure in &gap.failures {
            if self.excuse(failure, Expectation::StillHolds) {
                self.standing = Some((Verdict::Gap, gap.why.clone()));
            } else if capabilities.is_literal {
                // The gap is our design's. Another proxy is welcome not to have it.
                let message = format!(
                    "the known gap no longer shows; if it is closed, remove `known_gap` ({})",
                    gap.why
                );
                self.findings.push(Finding::new(Kind::GapClosed, message));
            }
        }
    }

    /// A result that is neither a pass nor a failure.
    pub fn set_aside(verdict: Verdict, why: String) -> Self {
        Self { standing: Some((verdict, why)), ..Self::default() }
    }

    /// The verdict.
    pub fn verdict(&self) -> Verdict {
        match self.findings.as_slice() {
            [] => self.standing.as_ref().map_or(Verdict::Pass, |&(verdict, _)| verdict),
            findings if findings.iter().any(|finding| finding.kind == Kind::Breakdown) => {
                Verdict::Error
            }
            _ => Verdict::Fail,
        }
    }

    /// Whether it has a finding that can catch a mutant.
    pub fn is_catch(&self) -> bool {
        self.catch().is_some()
    }

    /// The first expectation, invariant or control request that failed in its own right. Nothing
    /// else catches a mutant.
    pub(crate) fn catch(&self) -> Option<&Finding> {
        if self.verdict() != Verdict::Fail {
            return None;
        }
        self.findings.iter().find(|finding| {
            matches!(finding.kind, Kind::Expectation | Kind::Invariant | Kind::Control)
                && !finding.follows_from_inapplicable_step
        })
    }
}

impl Finding {
    /// A finding about the case as a whole.
    pub fn new(kind: Kind, message: String) -> Self {
        Self {
            kind,
            step: None,
            invariant: None,
            message,
            saw: Vec::new(),
            follows_from_inapplicable_step: false,
        }
    }

    /// What is wrong with a control request.
    pub(crate) fn of_control(
        script: &Script,
        recording: &Recording,
        capabilities: Capabilities,
    ) -> Vec<Self> {
        let as_control = |finding: Self| Self {
            kind: if finding.kind == Kind::Breakdown { finding.kind } else { Kind::Control },
            step: None,
            message: format!(
                "an ordinary request under the same policy must be served: {}",
                finding.message
            ),
            ..finding
        };
        judge(script, recording, capabilities).findings.into_iter().map(as_control).collect()
    }

    /// A finding with the difference between two lists of lookups and sockets, if they differ.
    pub fn of_difference(wanted: &str, observed: &str, message: &str) -> Option<Self> {
        (wanted != observed).then(|| {
            let diff = TextDiff::from_lines(wanted, observed).unified_diff().to_string();
            let saw =
                diff.lines().filter(|line| !line.starts_with("@@")).map(str::to_owned).collect();
            Self { saw, ..Self::new(Kind::Snapshot, message.to_owned()) }
        })
    }
}

/// The findings and the excuses of one recording.
fn judge(script: &Script, recording: &Recording, capabilities: Capabilities) -> CaseResult {
    let steps = recording.trace.steps();
    let mut findings = Vec::new();
    let mut excuses = Vec::new();
    if let Some(breakdown) = &recording.breakdown {
        findings.push(Finding {
            step: steps.len().checked_sub(1),
            ..Finding::new(Kind::Breakdown, breakdown.clone())
        });
    } else {
        let judgement = oracle::judge(script, &recording.trace, capabilities);
        excuses = judgement.excuses;
        for Breach { step, invariant, is_not_applicable, evidence } in judgement.breaches {
            let kind = match invariant {
                Some(_) => Kind::Invariant,
                None if is_not_applicable => Kind::NotApplicable,
                None => Kind::Expectation,
            };
            findings.push(Finding { step: Some(step), invariant, ..Finding::new(kind, evidence) });
        }
    }
    // An `await` with `times` is many steps, and one mistake.
    let place = |it: &Finding| it.step.map(|step| script.steps.get(step).map(|step| step.span));
    findings.dedup_by(|next, one| {
        next.kind == Kind::NotApplicable && next.message == one.message && place(next) == place(one)
    });
    catch::mark_not_applicable(&mut findings, script, &recording.trace);
    for of_one_step in findings.chunk_by_mut(|one, next| one.step == next.step) {
        if let Some(Finding { step: Some(step), saw, .. }) = of_one_step.last_mut() {
            *saw = Scope(&steps[*step]).summary();
        }
    }
    CaseResult { findings, excuses, ..CaseResult::default() }
}
