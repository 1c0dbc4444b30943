//! Searches for faults that nobody wrote a scenario for.
//!
//! A `dice::Plan` becomes the text of a scenario, whose expectations a reference model writes. That
//! is loaded and judged like any other, so a finding is a file that replays it.

mod agents;
mod clock;
mod dice;
mod draft;
mod model;
mod names;
mod proxy;
mod runs;
mod situations;

use std::collections::BTreeMap;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use rayon::prelude::*;
use serde::Serialize;

use crate::oracle::Standard;
use crate::play::{Build, Setup, play};
use crate::scenario::Corpus;
use crate::verdict::{CaseResult, Finding, Kind};
use dice::{Dice, Plan};

/// Cases between two looks at the clock. It does not depend on the threads, and so no result does.
const BATCH: u64 = 128;
const LOADING: &str = "loading";
const MOST_FINDINGS: usize = 20;
const MOST_SHRINKING_PLAYS: usize = 2000;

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
    build: Build,
}

/// A failing case, shrunk.
#[derive(Serialize)]
pub(crate) struct Discovery {
    /// The number of the case that it was found in.
    pub case: u64,
    /// What went wrong.
    pub message: String,
    /// A scenario file that replays it.
    pub scenario: String,
    #[serde(skip)]
    kind: String,
}

/// What is wrong with one case. The first part tells it from other kinds of failure.
type Failure = (String, String);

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
            build,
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
            .map(|number| self.judge(&text_of(&self.plan(number).current())))
            .collect();
        for (number, (failure, reached)) in numbers.zip(played) {
            self.cases += 1;
            for (name, is_reached) in situations::names().zip(reached) {
                *self.situations.entry(name).or_default() += u64::from(is_reached);
            }
            if let Some(failure) = failure.filter(|(kind, _)| {
                !self.is_done() && self.findings.iter().all(|known| known.kind != *kind)
            }) {
                self.findings.push(self.shrink(number, failure));
            }
        }
    }

    fn plan(&self, number: u64) -> impl ValueTree<Value = Plan> + use<> {
        let seed = [self.seed.to_le_bytes(), number.to_le_bytes(), [0; 8], [0; 8]].concat();
        let mut runner = TestRunner::new_with_rng(
            Config::default(),
            TestRng::from_seed(RngAlgorithm::ChaCha, &seed),
        );
        Plan::any().new_tree(&mut runner).expect("no plan is ever rejected")
    }

    /// With a mutant, a case counts only if it passes without.
    fn judge(&self, text: &str) -> (Option<Failure>, Vec<bool>) {
        let corpus = match Corpus::from_text("explored.yaml", &format!("name: explored\n{text}")) {
            Ok(corpus) => corpus,
            Err(error) => {
                return (
                    Some((
                        LOADING.to_owned(),
                        format!("the explorer wrote a bad scenario: {error}"),
                    )),
                    Vec::new(),
                );
            }
        };
        let case = &corpus.files[0].scenarios[0].cases[0];
        let recording = play(&case.script, Setup { seed: 0, build: self.build });
        let result = CaseResult::judge(case, &recording, Standard::SIMULATION);
        let counts = self.mutant.is_none()
            || result.is_catch() && CaseResult::of(case, Setup::default()).findings.is_empty();
        // A fault that found nothing to hit is no fault of the gateway.
        let finding = result
            .findings
            .iter()
            .find(|finding| counts && (self.mutant.is_some() || finding.kind != Kind::Botched));
        (finding.map(failure), situations::reached(&recording.trace))
    }

    fn shrink(&self, case: u64, (kind, message): Failure) -> Discovery {
        let mut tree = self.plan(case);
        let (mut smallest, mut message, mut verdicts) =
            (text_of(&tree.current()), message, BTreeMap::new());
        let mut fails = |text: String| {
            // Most bytes of a plan are never used, so most of its changes change nothing.
            let is_spent = verdicts.len() > MOST_SHRINKING_PLAYS;
            let verdict = verdicts
                .entry(text.clone())
                .or_insert_with(|| (!is_spent).then(|| self.judge(&text).0).flatten());
            let same =
                verdict.as_ref().filter(|(other, _)| self.mutant.is_some() || *other == kind);
            same.filter(|_| text.lines().count() <= smallest.lines().count())
                .inspect(|(_, said)| (smallest, message) = (text, said.clone()))
                .is_some()
        };
        let mut goes_on = tree.simplify();
        while goes_on {
            goes_on =
                if fails(text_of(&tree.current())) { tree.simplify() } else { tree.complicate() };
        }
        // Without the steps before it, what the model expects of a step may not hold. A mutant's
        // finding is safe from that, because it must pass without the mutant.
        let may_drop_lines = self.mutant.is_some() || message.contains(" broke: ");
        for number in (0..smallest.lines().count()).rev() {
            for text in draft::simpler(&smallest.clone(), number, may_drop_lines) {
                let failure = self.judge(&text).0.filter(|(other, _)| {
                    *other == kind || self.mutant.is_some() && other != LOADING
                });
                if let Some((_, said)) = failure {
                    (smallest, message) = (text, said);
                    break;
                }
            }
        }
        let name = draft::quoted(&format!("The explorer found that {message:.160}"));
        let catches = self.mutant.map(|id| format!("catches: [{id}]\n")).unwrap_or_default();
        Discovery {
            case,
            scenario: format!("name: {}\n{smallest}{catches}", name.replace("$(", "$$(")),
            message,
            kind,
        }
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

fn failure(finding: &Finding) -> Failure {
    let message = finding
        .invariant
        .map_or(finding.message.clone(), |name| format!("{name} broke: {}", finding.message));
    // Its words, without the names, numbers and quotations that differ from case to case.
    let words = message.split_whitespace().filter(|word| {
        word.trim_end_matches([':', ',']).chars().all(|c| c.is_alphabetic() || "_-".contains(c))
    });
    (Vec::from_iter(words.take(9)).join(" "), message)
}
