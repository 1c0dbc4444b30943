//! What keeps a report from saying yes, though it shows no regression.

use crate::report::release::folder::SUPERSEDED;
use crate::report::release::model::{Answer, Included, Report, Source};
use crate::report::text::counted;

pub(crate) fn doubt(report: &Report, baseline: Option<&Report>) -> Option<String> {
    if let Some(id) = &report.made_from.mutant {
        return Some(format!("it ran the mutant {id}"));
    }
    if report.not_run > 0 {
        return Some(format!("{} not run", counted(report.not_run, "case")));
    }
    let Some(baseline) = baseline else { return Some("not compared".to_owned()) };
    let words = if baseline.made_from.mutant.is_some() {
        "the baseline ran a mutant"
    } else if baseline.not_run > 0 {
        "the baseline left cases out"
    } else if baseline.can_ship == Answer::No {
        "the baseline had regressions that nobody accepted"
    } else if is_partial(report) || is_partial(baseline) {
        "a subject names more files than can be compared"
    } else if has_open_doubt(baseline) {
        "the baseline's own comparison left a doubt; make a new one without --baseline"
    } else if baseline.included.iter().any(|old| is_lost(old, report)) {
        "the baseline included results that this lacks"
    } else if baseline.made_from.subject.is_some() && baseline.made_from.dependencies.is_none() {
        "the baseline does not record its subject's files; make a new one"
    } else if baseline.included.iter().any(lacks_cases) {
        "the baseline does not record the cases of what it included; make a new one"
    } else {
        return None;
    };
    Some(words.to_owned())
}

/// Otherwise two more reports, each the baseline of the next, would turn any regression into a yes.
fn has_open_doubt(baseline: &Report) -> bool {
    baseline.baseline.is_some()
        && baseline.can_ship == Answer::Unknown
        && baseline.doubt.as_deref() != Some(SUPERSEDED)
}

fn is_lost(old: &Included, report: &Report) -> bool {
    match old.kind {
        Source::Shard => false,
        Source::Subject => report.included_like(old).is_none(),
        Source::Explorer | Source::RealPrograms => {
            !report.included.iter().any(|it| it.kind == old.kind)
        }
    }
}

fn lacks_cases(included: &Included) -> bool {
    match included.kind {
        Source::Shard | Source::Explorer => false,
        Source::Subject => included.subject.is_none(),
        Source::RealPrograms => included.tests.is_none(),
    }
}

fn is_partial(report: &Report) -> bool {
    let subjects = report.included.iter().flat_map(|it| &it.subject);
    subjects
        .map(|it| &it.dependencies)
        .chain(&report.made_from.dependencies)
        .any(|it| it.is_partial)
}
