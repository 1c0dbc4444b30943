//! Included results: their failures, and how they differ from those that the baseline included.

use std::collections::BTreeSet;

use super::cases::{self, Results};
use super::changed_dependencies;
use crate::report::release::model::{Change, Included, Kind, Report, Source, SubjectResults};

pub(super) fn changes(report: &Report, baseline: Option<&Report>) -> Vec<Change> {
    let mut changes = Vec::new();
    for included in &report.included {
        let old = baseline.and_then(|baseline| baseline.included_like(included));
        if !included.is_sound {
            changes.push(failure(included, old));
        }
        let (Some(baseline), Some(now)) = (baseline, &included.subject) else { continue };
        let of_subject = match old.map(|old| &old.subject) {
            Some(Some(before)) => of_subject(now, before, report, baseline),
            // Its cases are not in the baseline, which `doubt` says.
            Some(None) => continue,
            None => cases::differences(&Results::of_subject(now), &Results::default()),
        };
        changes.extend(of_subject.into_iter().map(|change| change.of_subject(&included.name)));
    }
    if let Some(baseline) = baseline {
        changes.extend(of_tests(report, baseline));
    }
    changes
}

/// The counts alone would let one failure take the place of another that was accepted.
fn failure(now: &Included, before: Option<&Included>) -> Change {
    let state = |included: &Included| {
        let mut failing = Vec::new();
        if let Some(subject) = &included.subject {
            let results = Results::of_subject(subject);
            for case in subject.cases.iter().filter(|case| case.verdict.is_bad()) {
                failing.push((case.id.clone(), results.state(&case.id)));
            }
        }
        (included.outcome.clone(), failing)
    };
    Change::new(Kind::IncludedFailure, &now.name, &now.outcome, before.map(state), state(now))
}

fn of_subject(
    subject: &SubjectResults,
    old_subject: &SubjectResults,
    report: &Report,
    baseline: &Report,
) -> Vec<Change> {
    let now = Results::of_subject(subject);
    let before = Results::of_subject(old_subject);
    let mut changes = cases::failures(&now, Some(&before), subject.scores_strict_apart);
    // `included_failure` stands for those that failed before.
    changes.retain(|change| change.kind == Kind::NewFailure);
    changes.extend(cases::differences(&now, &before));
    changes.extend(cases::gone(&now, &before).iter().map(|case| cases::removal(case, &before)));
    let [old_corpus, corpus] = [baseline, report]
        .map(|it| BTreeSet::from_iter(it.scenarios.iter().map(|it| (&it.id, &it.digest))));
    for (id, old) in &old_subject.scenarios {
        let Some(new) = subject.scenarios.get(id) else { continue };
        let is_listed_already = old_corpus.contains(&(id, old)) && corpus.contains(&(id, new));
        if new != old && !is_listed_already {
            changes.push(Change::new(Kind::ScenarioEdited, id, "its text differs", old, new));
        }
    }
    let [old, new] = [old_subject, subject].map(|it| &it.dependencies);
    if let Some(detail) = changed_dependencies(old, new) {
        let kind = Kind::ConfigurationChanged;
        changes.push(Change::new(kind, "configuration", detail, &old.digests, &new.digests));
    }
    changes
}

/// A test may move from one log to another. If there is no log at all, `doubt` says so.
fn of_tests(report: &Report, baseline: &Report) -> Vec<Change> {
    if !report.included.iter().any(|it| it.kind == Source::RealPrograms) {
        return Vec::new();
    }
    let [before, now] = [baseline, report]
        .map(|it| BTreeSet::from_iter(it.included.iter().flat_map(|it| it.tests.iter().flatten())));
    let removal = |name: &&String| {
        Change::new(Kind::CaseRemoved, name, "this test is in no included log", (), ())
    };
    before.difference(&now).map(removal).collect()
}
