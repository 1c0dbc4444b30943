//! Mutants that are gone, or that are not caught although they should be.

use std::collections::BTreeSet;

use super::by_id;
use crate::matrix::Fate;
use crate::report::release::model::{Change, Kind, Mutant, Report};

pub(super) fn changes(report: &Report, baseline: Option<&Report>) -> Vec<Change> {
    let old_mutants = baseline.map_or(&[][..], |baseline| &baseline.mutants);
    let now = by_id(&report.mutants, |it| &it.id);
    let mut changes = Vec::new();
    for old in old_mutants.iter().filter(|old| !now.contains_key(&old.id)) {
        let detail = format!("it broke {}", old.breaks);
        changes.push(Change::new(Kind::MutantRemoved, &old.id, detail, old, ()));
    }
    // Version 0.1.0 also credited scenarios that did not run.
    let old_cases = baseline.iter().flat_map(|baseline| &baseline.cases);
    let ran = BTreeSet::from_iter(old_cases.filter(|it| it.has_run()).map(|it| &it.scenario));
    let was_caught = |old: &&Mutant| old.caught_by.iter().any(|scenario| ran.contains(scenario));
    let before = by_id(old_mutants, |it| &it.id);
    for mutant in &report.mutants {
        let old = before.get(&mutant.id).copied();
        // In a part of a run, the case that catches it may only have been left out.
        let is_due = report.not_run == 0 && old.as_ref().is_some_and(was_caught);
        let detail = match mutant.verdict {
            _ if !mutant.false_claims.is_empty() => {
                format!("named in vain by {}", mutant.false_claims.join(", "))
            }
            Some(Fate::Caught) => continue,
            Some(Fate::Error) => {
                "it is not in this build, or fails cases only in ways that are no catch".to_owned()
            }
            None if is_due => "no scenario that ran names it under `catches` any more".to_owned(),
            Some(_) if is_due => "the baseline caught it".to_owned(),
            _ => continue,
        };
        changes.push(Change::new(Kind::MutantNotCaught, &mutant.id, detail, old, mutant));
    }
    changes
}
