//! The report's kill matrix. Only a case that ran in the report can catch a mutant.

use std::collections::{BTreeMap, BTreeSet};

use egress_mutants::CATALOGUE;

use super::model::Mutant;
use crate::matrix::{Fate, Matrix};
use crate::report::json::Run;
use crate::scenario::Corpus;

/// A mutant that nothing catches is tried against every case, so only those are tried that a case
/// names or that are left to the generated corpus.
pub(super) fn tried(corpus: &Corpus, run: &Run, full: bool) -> Vec<Mutant> {
    let ids = BTreeSet::from_iter(run.cases.iter().filter(|it| it.has_run()).map(|it| &it.id));
    let (mut ran, left_out): (Vec<_>, Vec<_>) =
        corpus.cases().partition(|it| ids.contains(&it.case.id));
    let has_generated = run.generated_passed == Some(corpus.generated_cases().count());
    if has_generated {
        ran.extend(corpus.generated_cases());
    }
    let incomplete = BTreeSet::from_iter(left_out.iter().map(|it| it.scenario.id.as_str()));
    let named = BTreeSet::from_iter(ran.iter().flat_map(|it| &it.scenario.catches));
    let named_by_left_out =
        BTreeSet::from_iter(left_out.iter().flat_map(|it| &it.scenario.catches));
    // A renewal numbers the generated cases anew, so they count as one scenario.
    let scenario_of = BTreeMap::from_iter(ran.iter().map(|it| {
        (it.case.id.as_str(), if it.case.is_generated { &it.file.id } else { &it.scenario.id })
    }));
    let is_for_generated = |id| has_generated && !named_by_left_out.contains(id);
    let to_try = Vec::from_iter(
        CATALOGUE.iter().filter(|it| full || named.contains(&it.id) || is_for_generated(&it.id)),
    );
    let rows = Matrix::of_cases(ran, run.seed).rows(&to_try, full);
    let rows = BTreeMap::from_iter(rows.iter().map(|row| (row.id, row)));
    let entry = |mutant: &egress_mutants::Mutant| {
        let mut entry = Mutant {
            id: mutant.id.to_owned(),
            breaks: mutant.breaks.to_owned(),
            verdict: None,
            caught_by: Vec::new(),
            false_claims: Vec::new(),
        };
        let Some(row) = rows.get(mutant.id) else { return entry };
        let caught_by = BTreeSet::from_iter(row.caught_by.iter().map(|it| scenario_of[it]));
        entry.caught_by = caught_by.into_iter().cloned().collect();
        // A claim may rest on a case that did not run, and is then neither true nor false.
        let false_claims = row.false_claims.iter().filter(|id| !incomplete.contains(*id));
        entry.false_claims = false_claims.map(|&id| id.to_owned()).collect();
        let is_open = matches!(row.verdict, Fate::Survived | Fate::Unreached)
            && entry.false_claims.is_empty()
            && named_by_left_out.contains(&mutant.id);
        if !is_open {
            entry.verdict = Some(row.verdict);
        }
        entry
    };
    CATALOGUE.iter().map(entry).collect()
}
