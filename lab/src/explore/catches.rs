//! Finds a generated case that catches each mutant that no written scenario names, so that a renewed
//! corpus loses no catch.

use std::collections::BTreeMap;

use egress_mutants::Mutant;
use rayon::prelude::*;
use serde_json::Value as Json;

use super::judge::Judge;
use super::renew::{Candidate, Candidates, Selection};
use super::search::Sample;
use crate::catch::{FEW_SEEDS, MANY_SEEDS, Replay};
use crate::play::{Build, Setup};
use crate::scenario::{GeneratedLine, Tree};

/// How many of the cases that reach a mutant are tried, of those that were not chosen.
const MAX_TRIES: usize = 3000;

/// A new generated corpus.
pub(crate) struct Renewal {
    pub(crate) lines: Vec<GeneratedLine>,
    /// How many features they show, and how many the whole search met.
    pub(crate) shown: usize,
    pub(crate) met: usize,
    /// The mutants that only a case catches which was kept for their sake.
    pub(crate) kept_for: Vec<&'static str>,
    /// Those that no case was found for.
    pub(crate) missed: Vec<&'static str>,
}

impl Renewal {
    /// A mutant's case is one that its features earn a place, or else the one that the old corpus
    /// had, or else any other.
    pub(crate) fn of(
        mut candidates: Candidates,
        budget: u64,
        mutants: &[&'static Mutant],
        old: Vec<GeneratedLine>,
    ) -> Self {
        let by_features = candidates.select(budget, &[]).cases;
        let searched = candidates.cases.len();
        let mut old_cases = BTreeMap::new();
        for line in old.into_iter().filter(|line| !line.catches.is_empty()) {
            if let Some(index) = candidates.add(&Sample::of_scenario(line.scenario)) {
                old_cases.extend(line.catches.into_iter().map(|id| (id, index)));
            }
        }
        let find = |&mutant: &&'static Mutant| {
            let reaches = |&index: &usize| candidates.cases[index].reaches(mutant);
            let others = (0..searched).filter(|index| !by_features.contains(index));
            let chosen = by_features.iter().chain(old_cases.get(mutant.id)).copied();
            let mut tried = chosen.filter(reaches).chain(others.filter(reaches).take(MAX_TRIES));
            tried.find(|&index| catches(&candidates.cases[index], mutant))
        };
        let found: Vec<_> = mutants.par_iter().with_max_len(1).map(find).collect();

        let mut caught = BTreeMap::<usize, Vec<&'static str>>::new();
        let mut kept_for = Vec::new();
        let mut missed = Vec::new();
        for (mutant, index) in mutants.iter().zip(found) {
            let Some(index) = index else {
                missed.push(mutant.id);
                continue;
            };
            caught.entry(index).or_default().push(mutant.id);
            if !by_features.contains(&index) {
                kept_for.push(mutant.id);
            }
        }
        let Selection { cases, shown, met } =
            candidates.select(budget, &Vec::from_iter(caught.keys().copied()));
        let line = |index: usize| GeneratedLine {
            scenario: Json::clone(&candidates.cases[index].scenario),
            catches: caught.remove(&index).unwrap_or_default(),
        };
        Self { lines: cases.into_iter().map(line).collect(), shown, met, kept_for, missed }
    }
}

/// By the rules of `egress-lab mutants`.
fn catches(candidate: &Candidate, mutant: &'static Mutant) -> bool {
    let tree = Tree::of_json(&candidate.scenario);
    let Some(case) = tree.load_if_valid() else { return false };
    let build = Build::Woven(Some(mutant));
    if Judge(build).play(&case).0.is_none() {
        return false;
    }
    let is_repeatable = Replay::Script(&case).is_repeatable(Setup { seed: 0, build });
    Judge(build).needs_mutant(&tree, if is_repeatable { FEW_SEEDS } else { MANY_SEEDS })
}
