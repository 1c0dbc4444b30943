//! Which scenarios catch which mutants.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use egress_mutants::{CATALOGUE, Mutant};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catch::{FEW_SEEDS, MANY_SEEDS, Replay};
use crate::play::{Build, Setup};
use crate::promises;
use crate::scenario::{Case, CaseRef, Corpus};
use crate::verdict::{CaseResult, Kind, Verdict};

/// A corpus, and what each of its cases does with no mutant active.
pub struct Matrix<'a> {
    cases: Vec<(CaseRef<'a>, OnceLock<Baseline>)>,
    seed: u64,
}

struct Baseline {
    /// A case that fails anyway, or is inconclusive, catches nothing.
    is_clean: bool,
    reaches: Vec<&'static Mutant>,
    script: OtherSeeds,
    whole: OtherSeeds,
}

/// A seed at which a case fails with no mutant. They are played once it seems to catch something.
#[derive(Default)]
struct OtherSeeds {
    among_few: OnceLock<Option<u64>>,
    among_many: OnceLock<Option<u64>>,
}

/// What one case shows about one mutant.
enum Attempt {
    Caught,
    Passed,
    /// The case failed, but for this reason that shows nothing.
    NoCatch(String),
}

/// What became of a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// An expectation or an invariant failed.
    Caught,
    /// Cases ran its code, and all passed.
    Survived,
    /// No case runs its code.
    Unreached,
    /// It could not be woven in, or cases failed with it only in ways that are no catch.
    Error,
}

/// One mutant's result.
#[derive(Debug, Serialize)]
pub struct Row<'a> {
    /// The mutant.
    pub id: &'static str,
    /// The promise that it breaks.
    pub breaks: &'static str,
    /// What became of it.
    pub verdict: Fate,
    /// The cases that were seen to catch it.
    pub caught_by: Vec<&'a str>,
    /// Scenarios that list it under `catches`, and do not catch it.
    pub false_claims: Vec<&'a str>,
    /// For an author's file, a case of the rest of the corpus that catches it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub already_caught_by: Option<String>,
    /// Why the verdict is `error`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Every mutant's result.
#[derive(Debug, Serialize)]
pub struct Table<'a> {
    /// In the catalogue's order.
    pub mutants: Vec<Row<'a>>,
    /// Cases that fail with no mutant active.
    pub failing_cases: Vec<&'a str>,
    /// Promises that a scenario covers and for which a mutant was caught.
    pub promises_met: Vec<&'static str>,
    /// Promises that a scenario covers, and for which none was.
    pub promises_only_claimed: Vec<&'static str>,
    /// With `--full`, the mutants that only one scenario catches.
    pub caught_by_one_scenario: Vec<&'static str>,
    /// With `--full`, the promises for which no mutant was caught.
    pub promises_without_mutant: Vec<&'static str>,
}

impl<'a> Matrix<'a> {
    /// Nothing is played until it is needed.
    pub fn new(corpus: &'a Corpus, seed: u64) -> Self {
        Self::of_cases(corpus.all_cases(), seed)
    }

    /// The same, for some of a corpus's cases, in its order.
    pub fn of_cases(cases: impl IntoIterator<Item = CaseRef<'a>>, seed: u64) -> Self {
        Self { cases: cases.into_iter().map(|case| (case, OnceLock::new())).collect(), seed }
    }

    /// Judges these mutants on all cores.
    pub fn table(&self, mutants: &[&'static Mutant], full: bool) -> Table<'a> {
        let failing = self.cases.par_iter().filter(|entry| !self.baseline(entry).is_clean);
        let failing_cases = failing.map(|(it, _)| it.case.id.as_str()).collect();
        let mutants = self.rows(mutants, full);
        let is_covered =
            |id: &&str| self.cases.iter().any(|(it, _)| it.scenario.covers.contains(id));
        let is_defended =
            |id: &&str| mutants.iter().any(|row| row.breaks == *id && row.verdict == Fate::Caught);
        let (promises_met, promises_only_claimed) =
            promises::IDS.iter().copied().filter(is_covered).partition(is_defended);
        let is_lone = |row: &&Row<'_>| {
            let scenarios =
                BTreeSet::from_iter(row.caught_by.iter().map(|case| case.split('[').next()));
            full && scenarios.len() == 1
        };
        let caught_by_one_scenario = mutants.iter().filter(is_lone).map(|row| row.id).collect();
        let promises_without_mutant = promises::IDS
            .iter()
            .copied()
            .filter(|id| full && mutants.len() == CATALOGUE.len() && !is_defended(id))
            .collect();
        Table {
            mutants,
            failing_cases,
            promises_met,
            promises_only_claimed,
            caught_by_one_scenario,
            promises_without_mutant,
        }
    }

    /// The same, playing only the cases that it takes.
    pub fn rows(&self, mutants: &[&'static Mutant], full: bool) -> Vec<Row<'a>> {
        mutants.par_iter().map(|mutant| self.row(mutant, full)).collect()
    }

    /// Verifies each scenario that claims the mutant, then looks for one catch, or with `full` for all.
    pub fn row(&self, mutant: &'static Mutant, full: bool) -> Row<'a> {
        let mut row = Row {
            id: mutant.id,
            breaks: mutant.breaks,
            verdict: Fate::Unreached,
            caught_by: Vec::new(),
            false_claims: Vec::new(),
            already_caught_by: None,
            error: None,
        };
        if let Some(problem) = mutant.problem {
            return Row { verdict: Fate::Error, error: Some(problem.to_owned()), ..row };
        }
        let scenarios =
            self.cases.chunk_by(|(one, _), (next, _)| std::ptr::eq(one.scenario, next.scenario));
        let (claiming, mut others): (Vec<_>, Vec<_>) =
            scenarios.partition(|cases| cases[0].0.scenario.catches.contains(&mutant.id));
        // What no written scenario names is most likely left to the generated corpus.
        if claiming.iter().all(|cases| cases[0].0.case.is_generated) {
            others.sort_by_key(|cases| !cases[0].0.case.is_generated);
        }
        for cases in claiming {
            if !self.hunt(cases, mutant, full, &mut row) && !cases[0].0.case.is_generated {
                row.false_claims.push(&cases[0].0.scenario.id);
            }
        }
        for cases in others {
            if full || row.caught_by.is_empty() {
                self.hunt(cases, mutant, full, &mut row);
            }
        }
        match (row.caught_by.is_empty(), &row.error) {
            (false, _) => Row { verdict: Fate::Caught, error: None, ..row },
            (true, Some(_)) => Row { verdict: Fate::Error, ..row },
            (true, None) => row,
        }
    }

    /// Plays the cases that reach the mutant, and says whether one caught it.
    fn hunt(
        &self,
        cases: &[(CaseRef<'a>, OnceLock<Baseline>)],
        mutant: &'static Mutant,
        full: bool,
        row: &mut Row<'a>,
    ) -> bool {
        let catches_before = row.caught_by.len();
        for entry @ (it, _) in cases {
            let baseline = self.baseline(entry);
            if !baseline.is_clean
                || !baseline.reaches.iter().any(|&reached| std::ptr::eq(reached, mutant))
            {
                continue;
            }
            row.verdict = Fate::Survived;
            match self.try_catch(it.case, baseline, mutant) {
                Attempt::Caught => {
                    row.caught_by.push(&it.case.id);
                    if !full {
                        break;
                    }
                }
                Attempt::Passed => {}
                Attempt::NoCatch(why) => row.error = Some(format!("{why}, which is no catch")),
            }
        }
        row.caught_by.len() > catches_before
    }

    fn try_catch(&self, case: &Case, baseline: &Baseline, mutant: &'static Mutant) -> Attempt {
        let id = &case.id;
        let setup = Setup { seed: self.seed, build: Build::Woven(Some(mutant)) };
        let result = CaseResult::of(case, setup);
        if result.verdict() == Verdict::Error {
            return Attempt::NoCatch(format!("it broke the simulation of {id}"));
        }
        let Some(catch) = result.catch() else {
            return match result.findings.iter().find(|finding| finding.kind == Kind::NotApplicable)
            {
                Some(not_applicable) => {
                    Attempt::NoCatch(format!("in {id}, {}", not_applicable.message))
                }
                None => Attempt::Passed,
            };
        };
        let (replay, seeds) = match catch.kind {
            Kind::Control => (Replay::Whole(case), &baseline.whole),
            _ => (Replay::Script(case), &baseline.script),
        };
        let search = |offsets| replay.first_failing_seed(self.seed, offsets);
        let mut failing_seed = *seeds.among_few.get_or_init(|| search(1..FEW_SEEDS));
        if failing_seed.is_none() && !replay.is_repeatable(setup) {
            failing_seed = *seeds.among_many.get_or_init(|| search(FEW_SEEDS..MANY_SEEDS));
        }
        match failing_seed {
            Some(seed) => Attempt::NoCatch(format!("{id} also fails without it, at seed {seed}")),
            None => Attempt::Caught,
        }
    }

    fn baseline<'e>(&self, (it, baseline): &'e (CaseRef<'a>, OnceLock<Baseline>)) -> &'e Baseline {
        baseline.get_or_init(|| {
            let setup = Setup { seed: self.seed, build: Build::Woven(None) };
            let (result, reaches) =
                egress_mutants::reached_during(|| CaseResult::of(it.case, setup));
            Baseline {
                is_clean: !result.verdict().is_bad(),
                reaches,
                script: OtherSeeds::default(),
                whole: OtherSeeds::default(),
            }
        })
    }
}

impl Row<'_> {
    /// Whether it was caught, and by every scenario that says so.
    pub fn is_sound(&self) -> bool {
        self.verdict == Fate::Caught && self.false_claims.is_empty()
    }
}
