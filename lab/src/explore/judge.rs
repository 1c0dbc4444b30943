//! Plays a generated scenario, and says whether it counts as a finding.

use rayon::prelude::*;

use crate::catch::Replay;
use crate::oracle::Capabilities;
use crate::play::{Build, Setup, play};
use crate::scenario::{Case, Tree};
use crate::trace::Trace;
use crate::verdict::{CaseResult, Finding};

/// The kind of failure of a scenario that does not load.
pub(super) const LOADING: &str = "loading";

/// Judges cases against one build of the gateway.
#[derive(Clone, Copy)]
pub(crate) struct Judge(pub(crate) Build);

/// What is wrong with one case.
#[derive(Clone)]
pub(crate) struct Failure {
    /// Tells it from other kinds of failure.
    pub(crate) kind: String,
    pub(crate) message: String,
}

impl Judge {
    pub(crate) fn has_mutant(self) -> bool {
        self.0.mutant().is_some()
    }

    pub(crate) fn play(self, case: &Case) -> (Option<Failure>, Trace) {
        let recording = play(&case.script, Setup { seed: 0, build: self.0 });
        let result = CaseResult::judge(case, &recording, Capabilities::SIMULATION);
        let finding = if self.has_mutant() {
            result.catch()
        } else {
            result.findings.iter().find(|finding| !finding.follows_from_inapplicable_step)
        };
        (finding.map(Failure::of), recording.trace)
    }

    /// Whether a case that fails with the mutant passes without it at this many seeds. It is always
    /// so in a search with no mutant.
    pub(crate) fn needs_mutant(self, tree: &Tree, seeds: u64) -> bool {
        if !self.has_mutant() {
            return true;
        }
        let Ok(case) = tree.load() else { return false };
        !(0..seeds).into_par_iter().any(|seed| Replay::Whole(&case).fails_without_mutant(seed))
    }
}

impl Failure {
    pub(crate) fn of_loading(error: &str) -> Self {
        let message = format!("the generator made a bad scenario: {error}");
        Self { kind: LOADING.to_owned(), message }
    }

    fn of(finding: &Finding) -> Self {
        let message = match finding.invariant {
            Some(name) => format!("{name} broke: {}", finding.message),
            None => finding.message.clone(),
        };
        // Its words, without the names, numbers and quotations that differ from case to case.
        let words = message.split_whitespace().filter(|word| {
            word.trim_end_matches([':', ',']).chars().all(|c| c.is_alphabetic() || "_-".contains(c))
        });
        Self { kind: Vec::from_iter(words.take(12)).join(" "), message }
    }
}

#[cfg(all(test, feature = "weave"))]
mod tests {
    use egress_mutants::CATALOGUE;
    use serde_json::json;

    use super::*;
    use crate::catch::MANY_SEEDS;

    fn judge_with(id: &str) -> Judge {
        Judge(Build::Woven(CATALOGUE.iter().find(|mutant| mutant.id == id)))
    }

    #[test]
    fn race_that_passes_at_its_own_seed_does_not_need_the_mutant() {
        // The two clients race for the name's one public answer, unless the second waits.
        let tree = |seed: u64, pause: &str| {
            Tree::of_json(&json!({
                "name": "race",
                "seed": seed,
                "dns": { "a.example": { "first": "public", "then": "lan" } },
                "steps": [{ "together": [
                    [{ "wait": "1ms" }, { "get": "http://a.example/", "expect": "served" }],
                    [{ "wait": pause }, { "get": "http://a.example/" }],
                ] }],
            }))
        };
        let judge = judge_with("no-end-line");
        let racing = |seed| tree(seed, "1ms");
        let lucky = (0..100).find(|&seed| judge.needs_mutant(&racing(seed), 1)).unwrap();
        assert!(!judge.needs_mutant(&racing(lucky), MANY_SEEDS));
        assert!(judge.needs_mutant(&tree(lucky, "1s"), MANY_SEEDS));
    }

    #[test]
    fn moment_that_never_came_is_no_finding() {
        let steps = json!([
            { "await": "logging_out" },
            { "get": "http://10.0.0.1/", "expect": "served" },
        ]);
        let tree = Tree::of_json(&json!({ "name": "late", "runs": {}, "steps": steps }));
        for judge in [judge_with("no-logout"), Judge(Build::Shipped)] {
            assert_eq!(judge.play(&tree.load().unwrap()).0.map(|failure| failure.message), None);
        }
    }
}
