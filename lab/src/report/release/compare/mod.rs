//! What is wrong with a report, and how it differs from its baseline.

mod cases;
mod checks;
mod doubt;
mod included;
mod mutants;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use doubt::doubt;

use super::model::{Change, Kind, Report};
use crate::subject::Dependencies;
use crate::suite::own_cases_show_nothing;
use cases::Results;

/// With `scores_strict_apart`, a `strict` case fails the report only if it did better in the baseline.
pub(super) fn changes(
    report: &Report,
    baseline: Option<&Report>,
    scores_strict_apart: bool,
) -> Vec<Change> {
    let now = Results::of_report(report);
    let before = baseline.map(Results::of_report);
    let mut changes = cases::failures(&now, before.as_ref(), scores_strict_apart);
    changes.extend(nothing_passed(report));
    changes.extend(included::changes(report, baseline));
    changes.extend(mutants::changes(report, baseline));
    if let (Some(baseline), Some(before)) = (baseline, &before) {
        changes.extend(cases::differences(&now, before));
        changes.extend(checks::changes(report, baseline));
    }
    changes
}

fn nothing_passed(report: &Report) -> Option<Change> {
    let verdicts = report.cases.iter().map(|case| (case.id.as_str(), case.verdict));
    let detail = if report.summary.pass == 0 {
        "this run shows nothing"
    } else if own_cases_show_nothing(verdicts) {
        "only built-in cases passed, and none of yours"
    } else {
        return None;
    };
    Some(Change::new(Kind::NothingPassed, "corpus", detail, (), ()))
}

/// Names those that differ, if any does.
fn changed_dependencies(old: &Dependencies, new: &Dependencies) -> Option<String> {
    let names = BTreeSet::from_iter(old.digests.keys().chain(new.digests.keys()));
    let describe = |name: &String| match (old.digests.get(name), new.digests.get(name)) {
        (None, _) => Some(format!("{name} is new")),
        (_, None) => Some(format!("{name} is gone")),
        (old, new) if old != new => Some(format!("{name} differs")),
        _ => None,
    };
    names.into_iter().filter_map(describe).reduce(|all, next| format!("{all}; {next}"))
}

fn by_id<T>(items: &[T], id: impl Fn(&T) -> &String) -> BTreeMap<&String, &T> {
    items.iter().map(|item| (id(item), item)).collect()
}
