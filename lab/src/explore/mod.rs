//! Searches for faults that nobody wrote a scenario for.
//!
//! A `dice::Plan` becomes the text of a scenario, whose expectations a reference model writes. That
//! is loaded and judged like any other, so a finding is a file that replays it.

mod agents;
mod clock;
mod dice;
mod draft;
mod judge;
mod model;
mod names;
mod proxy;
mod runs;
mod shrink;
mod situations;
mod tidy;

use std::collections::BTreeMap;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use rayon::prelude::*;
use serde::Serialize;

use crate::catch::MANY_SEEDS;
use crate::play::Build;
use dice::{Dice, Plan};
use judge::{Failure, Judge};
use shrink::FailingCase;

/// Cases between two looks at the clock. It does not depend on the threads, and so no result does.
const BATCH: u64 = 128;
const MOST_FINDINGS: usize = 20;

/// An exploration, as far as it has come.
#[derive(Serialize)]
pub(crate) struct Exploration {
    /// Explorations with different seeds share no case.
    pub seed: u64,
    /// The gateway's fault, if it has one.
    pub mutant: Option<&'static str>,
    /// How many cases have been played.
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

impl Exploration {
    /// Nothing is played yet.
    pub(crate) fn new(seed: u64, build: Build) -> Self {
        let mutant = build.mutant().map(|mutant| mutant.id);
        Self {
            seed,
            mutant,
            cases: 0,
            findings: Vec::new(),
            situations: situations::names().map(|name| (name, 0)).collect(),
            judge: Judge(build),
        }
    }

    /// Whether more cases could add anything. One finding is all that a mutant needs.
    pub(crate) fn is_done(&self) -> bool {
        self.findings.len() >= if self.mutant.is_some() { 1 } else { MOST_FINDINGS }
    }

    /// Plays some more cases on all cores, up to `most` in all.
    pub(crate) fn advance(&mut self, most: u64) {
        let numbers = self.cases..most.min(self.cases + BATCH);
        let played: Vec<_> = numbers
            .clone()
            .into_par_iter()
            .map(|number| {
                let text = text_of(&self.plan(number).current());
                let played = self.judge.play(&text);
                (text, played)
            })
            .collect();
        for (number, (text, played)) in numbers.zip(played) {
            self.cases += 1;
            for (name, is_reached) in situations::names().zip(played.situations) {
                *self.situations.entry(name).or_default() += u64::from(is_reached);
            }
            if let Some(failure) = played.failure
                && self.is_new(&failure)
                && self.judge.needs_mutant(&text, MANY_SEEDS)
            {
                self.findings.push(self.discovery(number, FailingCase { text, failure }));
            }
        }
    }

    /// Makes each finding as small as it can.
    pub(crate) fn shrink(&mut self) {
        let shrunk = self.findings.par_iter().map(|&Discovery { case, ref found, .. }| {
            self.discovery(case, shrink::shrink(self.judge, found, || self.plan(case)))
        });
        self.findings = shrunk.collect();
    }

    fn is_new(&self, failure: &Failure) -> bool {
        !self.is_done()
            && self.findings.iter().all(|known| known.found.failure.kind != failure.kind)
    }

    fn plan(&self, number: u64) -> impl ValueTree<Value = Plan> + use<> {
        let seed = [self.seed.to_le_bytes(), number.to_le_bytes(), [0; 8], [0; 8]].concat();
        let mut runner = TestRunner::new_with_rng(
            Config::default(),
            TestRng::from_seed(RngAlgorithm::ChaCha, &seed),
        );
        Plan::any().new_tree(&mut runner).expect("no plan is ever rejected")
    }

    fn discovery(&self, case: u64, found: FailingCase) -> Discovery {
        let message = found.failure.message.clone();
        let name = draft::quoted(&format!("The explorer found that {message:.160}"));
        let catches = self.mutant.map(|id| format!("catches: [{id}]\n")).unwrap_or_default();
        let scenario = format!("name: {}\n{}{catches}", name.replace("$(", "$$("), found.text);
        Discovery { case, message, scenario, found }
    }
}

fn text_of(plan: &Plan) -> String {
    let dice = &mut Dice::new(&plan.world);
    // A case with runs or an agent takes several times as long.
    let worlds = [
        proxy::write,
        proxy::write,
        proxy::write,
        proxy::write,
        proxy::write,
        runs::write,
        runs::write,
        agents::write,
    ];
    let mut draft = dice.pick(&worlds)(plan, dice);
    if plan.schedule != 0 {
        draft.set("seed", plan.schedule.to_string());
    }
    draft.into_text()
}
