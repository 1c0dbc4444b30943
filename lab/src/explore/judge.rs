//! Plays the text of a generated scenario, and says whether it counts as a finding.

use rayon::prelude::*;

use super::situations;
use crate::catch::Replay;
use crate::oracle::Standard;
use crate::play::{Build, Setup, play};
use crate::scenario::{Corpus, LoadError};
use crate::verdict::{CaseResult, Finding};

/// The kind of failure of a scenario that does not load.
pub(super) const LOADING: &str = "loading";

/// Judges cases against one build of the gateway.
#[derive(Clone, Copy)]
pub(super) struct Judge(pub(super) Build);

/// What came of one play.
pub(super) struct Played {
    pub(super) failure: Option<Failure>,
    /// For each rare situation, whether it was reached.
    pub(super) situations: Vec<bool>,
}

/// What is wrong with one case.
#[derive(Clone)]
pub(super) struct Failure {
    /// Tells it from other kinds of failure.
    pub(super) kind: String,
    pub(super) message: String,
}

impl Judge {
    pub(super) fn has_mutant(self) -> bool {
        self.0.mutant().is_some()
    }

    pub(super) fn play(self, text: &str) -> Played {
        let corpus = match load(text) {
            Ok(corpus) => corpus,
            Err(error) => {
                let message = format!("the explorer wrote a bad scenario: {error}");
                let failure = Failure { kind: LOADING.to_owned(), message };
                return Played { failure: Some(failure), situations: Vec::new() };
            }
        };
        let case = &corpus.files[0].scenarios[0].cases[0];
        let recording = play(&case.script, Setup { seed: 0, build: self.0 });
        let result = CaseResult::judge(case, &recording, Standard::SIMULATION);
        let finding = if self.has_mutant() {
            result.catch()
        } else {
            result.findings.iter().find(|finding| !finding.follows_from_botch)
        };
        Played {
            failure: finding.map(Failure::of),
            situations: situations::reached(&recording.trace),
        }
    }

    /// Whether a case that fails with the mutant passes without it at this many seeds. It is always
    /// so in a search with no mutant.
    pub(super) fn needs_mutant(self, text: &str, seeds: u64) -> bool {
        if !self.has_mutant() {
            return true;
        }
        let Ok(corpus) = load(text) else { return false };
        let case = &corpus.files[0].scenarios[0].cases[0];
        !(0..seeds).into_par_iter().any(|seed| Replay::Whole(case).fails_without_mutant(seed))
    }
}

impl Failure {
    fn of(finding: &Finding) -> Self {
        let message = match finding.invariant {
            Some(name) => format!("{name} broke: {}", finding.message),
            None => finding.message.clone(),
        };
        // Its words, without the names, numbers and quotations that differ from case to case.
        let words = message.split_whitespace().filter(|word| {
            word.trim_end_matches([':', ',']).chars().all(|c| c.is_alphabetic() || "_-".contains(c))
        });
        Self { kind: Vec::from_iter(words.take(9)).join(" "), message }
    }
}

/// A generated case declares more than it uses. That is taken out only of a finding.
fn load(text: &str) -> Result<Corpus, LoadError> {
    Ok(Corpus::generated("explored.yaml", &format!("name: explored\n{text}"))?.0)
}

#[cfg(all(test, feature = "weave"))]
mod tests {
    use egress_mutants::CATALOGUE;

    use super::*;
    use crate::catch::MANY_SEEDS;

    fn judge_with(id: &str) -> Judge {
        Judge(Build::Woven(CATALOGUE.iter().find(|mutant| mutant.id == id)))
    }

    #[test]
    fn race_that_passes_at_its_own_seed_does_not_need_the_mutant() {
        // The two clients race for the name's one public answer, unless the second waits.
        let text = |seed: u64, wait: &str| {
            format!(
                "seed: {seed}\ndns: {{ a.example: {{ first: public, then: lan }} }}\nsteps:\n  \
                - together: [[{{ get: http://a.example/, expect: served }}], [{wait} get: http://a.example/]]"
            )
        };
        let judge = judge_with("no-end-line");
        let lucky = (0..100).find(|&seed| judge.needs_mutant(&text(seed, ""), 1)).unwrap();
        assert!(!judge.needs_mutant(&text(lucky, ""), MANY_SEEDS));
        assert!(judge.needs_mutant(&text(lucky, "wait: 1s,"), MANY_SEEDS));
    }

    #[test]
    fn moment_that_never_came_is_no_finding() {
        let text =
            "runs: {}\nsteps: [await: logging_out, { get: http://10.0.0.1/, expect: served }]";
        for judge in [judge_with("no-logout"), Judge(Build::Shipped)] {
            assert_eq!(judge.play(text).failure.map(|failure| failure.message), None);
        }
    }
}
