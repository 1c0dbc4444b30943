//! Searches for faults that nobody wrote a scenario for.
//!
//! A `dice::Plan` becomes the tree of a scenario that expects nothing. That is loaded like any other
//! and judged by the invariants and the model, so a finding is a file that replays it.

mod agents;
mod catches;
mod dice;
mod draft;
mod features;
mod judge;
mod names;
mod policies;
mod proxy;
mod renew;
mod runs;
mod search;
mod shrink;
mod situations;

pub(crate) use catches::Renewal;
pub(crate) use judge::{Failure, Judge};
pub(crate) use renew::Candidates;
pub(crate) use search::World;
pub(crate) use shrink::{FailingCase, shrink};

use std::collections::BTreeMap;

use egress_mutants::Mutant;
use rayon::prelude::*;
use serde::Serialize;

use crate::catch::FEW_SEEDS;
use crate::play::Build;
use search::{Sample, Search};

const MAX_FINDINGS: usize = 100;

/// One stream of cases, and what it has shown of the sound gateway or of each of some mutants.
pub(crate) struct Explorer {
    search: Search,
    pub(crate) explorations: Vec<Exploration>,
    /// If present, it is offered each case.
    pub(crate) candidates: Option<Candidates>,
}

/// What has been found in one gateway.
#[derive(Serialize)]
pub(crate) struct Exploration {
    /// Explorations with different seeds share no case.
    pub seed: u64,
    /// The gateway's fault, if it has one.
    pub mutant: Option<&'static str>,
    /// How many cases have been tried.
    pub cases: u64,
    /// One for each kind of thing that went wrong.
    pub findings: Vec<Discovery>,
    /// How many cases reached each rare situation.
    pub situations: BTreeMap<&'static str, u64>,
    #[serde(skip)]
    judge: Judge,
}

/// A failing case.
#[derive(Serialize)]
pub(crate) struct Discovery {
    /// The number of the case that it was found in.
    pub case: u64,
    /// What went wrong.
    pub message: String,
    /// A scenario file that replays it.
    pub scenario: String,
    #[serde(skip)]
    found: FailingCase,
}

impl Explorer {
    /// With no mutants, it searches the sound gateway.
    pub(crate) fn new(seed: u64, world: Option<World>, mutants: &[&'static Mutant]) -> Self {
        let mut builds = Vec::from_iter(mutants.iter().map(|&it| Build::Woven(Some(it))));
        if builds.is_empty() {
            builds.push(Build::Shipped);
        }
        let explorations = builds.into_iter().map(|it| Exploration::new(seed, it)).collect();
        Self { search: Search::new(seed, world), explorations, candidates: None }
    }

    pub(crate) fn cases(&self) -> u64 {
        self.search.count
    }

    /// How many explorations more cases could add to.
    pub(crate) fn unfinished(&self) -> usize {
        self.explorations.iter().filter(|it| !it.is_done()).count()
    }

    /// Tries some more cases on all cores, up to `most` in all.
    pub(crate) fn advance(&mut self, most: u64) {
        let samples = self.search.next_batch(most);
        if let Some(candidates) = &mut self.candidates {
            samples.iter().for_each(|sample| candidates.offer(sample));
        }
        let unfinished = self.explorations.par_iter_mut().filter(|it| !it.is_done());
        unfinished.for_each(|exploration| exploration.look_at(&samples));
    }

    /// Makes each finding as small as it can.
    pub(crate) fn shrink(&mut self) {
        self.explorations.par_iter_mut().with_max_len(1).for_each(|exploration| {
            let judge = exploration.judge;
            exploration.findings.par_iter_mut().for_each(|finding| {
                *finding = Discovery::new(finding.case, shrink(judge, &finding.found), judge);
            });
        });
    }
}

impl Exploration {
    fn new(seed: u64, build: Build) -> Self {
        Self {
            seed,
            mutant: build.mutant().map(|mutant| mutant.id),
            cases: 0,
            findings: Vec::new(),
            situations: situations::names().map(|name| (name, 0)).collect(),
            judge: Judge(build),
        }
    }

    /// One finding is all that a mutant needs.
    fn is_done(&self) -> bool {
        self.findings.len() >= if self.mutant.is_some() { 1 } else { MAX_FINDINGS }
    }

    fn look_at(&mut self, samples: &[Sample]) {
        self.cases += samples.len() as u64;
        for sample in samples {
            for (name, &is_reached) in situations::names().zip(&sample.situations) {
                *self.situations.entry(name).or_default() += u64::from(is_reached);
            }
        }
        if self.judge.has_mutant() {
            let caught = samples.par_iter().find_map_first(|it| Some((it, self.catch_in(it)?)));
            if let Some((sample, failure)) = caught {
                self.add(sample, failure);
            }
            return;
        }
        for sample in samples {
            if let Some(failure) = &sample.failure
                && self.is_new(failure)
            {
                self.add(sample, failure.clone());
            }
        }
    }

    fn catch_in(&self, sample: &Sample) -> Option<Failure> {
        let is_reached = sample.reaches.iter().any(|reached| Some(reached.id) == self.mutant);
        if sample.failure.is_some() || !is_reached {
            return None;
        }
        let failure = self.judge.play(sample.case.as_ref()?).0?;
        if self.judge.needs_mutant(&sample.tree, FEW_SEEDS) { Some(failure) } else { None }
    }

    fn is_new(&self, failure: &Failure) -> bool {
        !self.is_done()
            && self.findings.iter().all(|known| known.found.failure.kind != failure.kind)
    }

    fn add(&mut self, sample: &Sample, failure: Failure) {
        let found = FailingCase { tree: sample.tree.clone(), failure };
        self.findings.push(Discovery::new(sample.number, found, self.judge));
    }
}

impl Discovery {
    fn new(case: u64, found: FailingCase, judge: Judge) -> Self {
        let scenario = found.to_yaml("The explorer", judge);
        Self { case, message: found.failure.message.clone(), scenario, found }
    }
}
