//! One case's result: its script, its control and its known gap, taken together.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use similar::TextDiff;

use crate::catch;
use crate::hazards;
use crate::oracle::{self, Breach, Standard};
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
    Botched,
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
    /// Whether it is a botched step, or an expectation that may have failed only because of one.
    pub follows_from_botch: bool,
}

/// A case's findings, and what its snapshot would hold.
#[derive(Debug)]
pub struct CaseResult {
    /// What makes it fail.
    pub findings: Vec<Finding>,
    /// Its verdict and the reason, if with no findings that is not `pass`.
    pub standing: Option<(Verdict, String)>,
    /// Its lookups and sockets.
    pub observations: String,
}

impl CaseResult {
    /// Plays a case and its control, and judges them.
    pub fn of(case: &Case, setup: Setup) -> Self {
        let mut result = Self::judge(case, &play(&case.script, setup), Standard::SIMULATION);
        if let Some(control) = &case.control {
            result.findings.extend(Finding::of_control(
                control,
                &play(control, setup),
                Standard::SIMULATION,
            ));
        }
        result
    }

    /// Judges what a case's own script left behind.
    pub(crate) fn judge(case: &Case, recording: &Recording, standard: Standard) -> Self {
        let gap = case.known_gap.as_ref();
        let (mut findings, has_gap) = judge(&case.script, recording, gap, standard);
        // The gap is our design's. Another proxy is welcome not to have it.
        if let Some(gap) =
            gap.filter(|_| !has_gap && recording.breakdown.is_none() && standard.is_ours)
        {
            let message = format!(
                "the known gap no longer shows; if it is closed, remove `known_gap` ({})",
                gap.why
            );
            findings.push(Finding::new(Kind::GapClosed, message));
        }
        let mut standing = gap.filter(|_| has_gap).map(|gap| (Verdict::Gap, gap.why.clone()));
        if findings.is_empty()
            && standard.is_simulated
            && let Some(why) = hazards::why_inconclusive(case, &recording.trace)
        {
            standing = Some((Verdict::Inconclusive, why));
        }
        Self { findings, standing, observations: recording.trace.observations() }
    }

    /// A result that is neither a pass nor a failure.
    pub fn set_aside(verdict: Verdict, why: String) -> Self {
        Self { findings: Vec::new(), standing: Some((verdict, why)), observations: String::new() }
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
                && !finding.follows_from_botch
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
            follows_from_botch: false,
        }
    }

    /// What is wrong with a control request.
    pub(crate) fn of_control(
        script: &Script,
        recording: &Recording,
        standard: Standard,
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
        judge(script, recording, None, standard).0.into_iter().map(as_control).collect()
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

/// The findings, and whether the gap excused any.
fn judge(
    script: &Script,
    recording: &Recording,
    gap: Option<&KnownGap>,
    standard: Standard,
) -> (Vec<Finding>, bool) {
    let steps = recording.trace.steps();
    let mut findings = Vec::new();
    let mut has_gap = false;
    if let Some(breakdown) = &recording.breakdown {
        findings.push(Finding {
            step: steps.len().checked_sub(1),
            ..Finding::new(Kind::Breakdown, breakdown.clone())
        });
    } else {
        for Breach { step, invariant, is_botched, evidence } in
            oracle::judge(script, &recording.trace, standard)
        {
            if gap.is_some_and(|gap| {
                invariant.map_or(gap.breaks.is_empty(), |name| gap.breaks.contains(&name))
            }) {
                has_gap = true;
            } else {
                let kind = match invariant {
                    Some(_) => Kind::Invariant,
                    None if is_botched => Kind::Botched,
                    None => Kind::Expectation,
                };
                findings.push(Finding {
                    step: Some(step),
                    invariant,
                    ..Finding::new(kind, evidence)
                });
            }
        }
    }
    catch::mark_what_follows_from_botch(&mut findings, script, &recording.trace);
    for of_one_step in findings.chunk_by_mut(|one, next| one.step == next.step) {
        if let Some(Finding { step: Some(step), saw, .. }) = of_one_step.last_mut() {
            *saw = Scope(&steps[*step]).summary();
        }
    }
    (findings, has_gap)
}
