//! Chooses the generated corpus: the cases that show the most features within a fixed cost.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use serde_json::Value as Json;

use super::features;
use super::search::Sample;

/// A case that shows a feature again adds this much less than the one before it. A mistake often
/// needs more than the feature itself, and so a second and a third case still help.
const DECAY: u32 = 2;
const FIRST_WORTH: u64 = 1 << 8;
/// A path in the gateway's code counts for more than one of the generator's choices.
const PATH_FACTOR: u64 = 2;
/// A feature's later cases are no candidates unless they show it more cheaply.
const CANDIDATES_PER_FEATURE: u32 = 24;

/// The cases that may be worth keeping.
#[derive(Default)]
pub(crate) struct Candidates {
    cases: Vec<Candidate>,
    /// A number for each feature, counted from 0.
    numbers: HashMap<u64, u32>,
    features: Vec<Feature>,
}

struct Candidate {
    scenario: Json,
    features: Vec<u32>,
    cost: u64,
}

struct Feature {
    worth: u64,
    candidates: u32,
    lowest_cost: u64,
}

/// What was chosen.
pub(crate) struct Selection {
    pub(crate) scenarios: Vec<Json>,
    /// How many features they show, and how many the whole search met.
    pub(crate) shown: usize,
    pub(crate) met: usize,
}

impl Candidates {
    pub(super) fn offer(&mut self, sample: &Sample) {
        if sample.failure.is_some() {
            return;
        }
        let numbers = Vec::from_iter(sample.features.iter().map(|&it| self.number(it)));
        let mut is_wanted = false;
        for &number in &numbers {
            let feature = &mut self.features[number as usize];
            is_wanted |= feature.candidates < CANDIDATES_PER_FEATURE;
            is_wanted |= sample.cost < feature.lowest_cost;
            feature.candidates += 1;
            feature.lowest_cost = feature.lowest_cost.min(sample.cost);
        }
        if is_wanted {
            let scenario = sample.scenario.clone();
            self.cases.push(Candidate { scenario, features: numbers, cost: sample.cost });
        }
    }

    /// Greedily takes the case that adds the most for its cost, while the budget lasts.
    pub(crate) fn select(&self, mut budget: u64) -> Selection {
        let mut worth = Vec::from_iter(self.features.iter().map(|feature| feature.worth));
        let mut is_shown = vec![false; worth.len()];
        let rate = |case: &Candidate, worth: &[u64]| {
            let sum: u64 = case.features.iter().map(|&it| worth[it as usize]).sum();
            (sum << 16) / case.cost
        };
        let rated = self.cases.iter().enumerate();
        let mut queue =
            BinaryHeap::from_iter(rated.map(|(at, it)| (rate(it, &worth), Reverse(at))));
        let mut scenarios = Vec::new();
        while let Some((old_rate, Reverse(index))) = queue.pop() {
            let case = &self.cases[index];
            let new_rate = rate(case, &worth);
            if new_rate == 0 || case.cost > budget {
                continue;
            }
            // A rate only falls, so one that is still the best needs no look at the others.
            if new_rate < old_rate {
                queue.push((new_rate, Reverse(index)));
                continue;
            }
            budget -= case.cost;
            scenarios.push(case.scenario.clone());
            for &feature in &case.features {
                worth[feature as usize] >>= DECAY;
                is_shown[feature as usize] = true;
            }
        }
        let shown = is_shown.iter().filter(|&&is_shown| is_shown).count();
        Selection { scenarios, shown, met: worth.len() }
    }

    fn number(&mut self, feature: u64) -> u32 {
        *self.numbers.entry(feature).or_insert_with(|| {
            let worth = FIRST_WORTH * if features::is_path(feature) { PATH_FACTOR } else { 1 };
            self.features.push(Feature { worth, candidates: 0, lowest_cost: u64::MAX });
            self.features.len() as u32 - 1
        })
    }
}
