//! Chooses the generated corpus: the cases that show the most features within a fixed cost.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use egress_mutants::Mutant;
use serde_json::Value as Json;

use super::features::{self, Kind};
use super::search::Sample;

/// A case that shows a feature again adds this much less than the one before it. A mistake often
/// needs more than the feature itself, and so a second and a third case still help.
const DECAY: u32 = 3;
/// A feature's later cases are no candidates unless they show it more cheaply.
const CANDIDATES_PER_FEATURE: u32 = 24;

/// The cases that may be worth keeping.
#[derive(Default)]
pub(crate) struct Candidates {
    pub(super) cases: Vec<Candidate>,
    /// A number for each feature, counted from 0.
    numbers: HashMap<u64, u32>,
    features: Vec<Feature>,
}

pub(super) struct Candidate {
    pub(super) scenario: Json,
    features: Vec<u32>,
    cost: u64,
    reached: Vec<&'static Mutant>,
}

struct Feature {
    worth: u64,
    candidates: u32,
    lowest_cost: u64,
}

/// What was chosen.
pub(super) struct Selection {
    /// Their indices among the candidates.
    pub(super) cases: Vec<usize>,
    /// How many features they show, and how many the whole search met.
    pub(super) shown: usize,
    pub(super) met: usize,
}

impl Candidate {
    pub(super) fn reaches(&self, mutant: &Mutant) -> bool {
        self.reached.iter().any(|&reached| std::ptr::eq(reached, mutant))
    }
}

impl Candidates {
    /// Takes the case if one of its features is rare, or has never been shown so cheaply.
    pub(super) fn offer(&mut self, sample: &Sample) {
        if sample.failure.is_some() {
            return;
        }
        let mut is_wanted = false;
        for &feature in &sample.features {
            let number = self.number(feature);
            let feature = &mut self.features[number as usize];
            is_wanted |= feature.candidates < CANDIDATES_PER_FEATURE;
            is_wanted |= sample.cost < feature.lowest_cost;
            feature.candidates += 1;
            feature.lowest_cost = feature.lowest_cost.min(sample.cost);
        }
        if is_wanted {
            self.add(sample);
        }
    }

    /// Takes the case unless it fails, and returns its index.
    pub(super) fn add(&mut self, sample: &Sample) -> Option<usize> {
        if sample.failure.is_some() {
            return None;
        }
        let features = sample.features.iter().map(|&it| self.number(it)).collect();
        self.cases.push(Candidate {
            scenario: sample.scenario.clone(),
            features,
            cost: sample.cost,
            reached: sample.reaches.clone(),
        });
        Some(self.cases.len() - 1)
    }

    /// Takes the `needed` cases, and then again and again the one that adds the most for its cost,
    /// while the budget lasts.
    pub(super) fn select(&self, mut budget: u64, needed: &[usize]) -> Selection {
        let mut worth = Vec::from_iter(self.features.iter().map(|feature| feature.worth));
        let mut cases = Vec::new();
        let mut take = |index: usize, worth: &mut [u64], budget: &mut u64| {
            let case = &self.cases[index];
            *budget = budget.saturating_sub(case.cost);
            case.features.iter().for_each(|&feature| worth[feature as usize] >>= DECAY);
            cases.push(index);
        };
        needed.iter().for_each(|&index| take(index, &mut worth, &mut budget));
        let rate = |index: usize, worth: &[u64]| {
            let case = &self.cases[index];
            let sum: u64 = case.features.iter().map(|&it| worth[it as usize]).sum();
            (sum << 16) / case.cost
        };
        let others = (0..self.cases.len()).filter(|index| !needed.contains(index));
        let mut queue = BinaryHeap::from_iter(others.map(|it| (rate(it, &worth), Reverse(it))));
        while let Some((old_rate, Reverse(index))) = queue.pop() {
            let new_rate = rate(index, &worth);
            if new_rate == 0 || self.cases[index].cost > budget {
                continue;
            }
            // A rate only falls, so one that is still the best needs no look at the others.
            if new_rate < old_rate {
                queue.push((new_rate, Reverse(index)));
                continue;
            }
            take(index, &mut worth, &mut budget);
        }
        let shown = self.features.iter().zip(&worth).filter(|&(it, &left)| left < it.worth).count();
        Selection { cases, shown, met: worth.len() }
    }

    fn number(&mut self, feature: u64) -> u32 {
        *self.numbers.entry(feature).or_insert_with(|| {
            let worth = first_worth(features::kind(feature));
            self.features.push(Feature { worth, candidates: 0, lowest_cost: u64::MAX });
            self.features.len() as u32 - 1
        })
    }
}

/// A choice that no case makes is a blind spot, and so it counts most.
fn first_worth(kind: Kind) -> u64 {
    match kind {
        Kind::Choice => 4096,
        Kind::Path => 1024,
        Kind::Outcome => 256,
    }
}
