//! What is wrong with a report, and how it differs from its baseline.

use std::collections::BTreeMap;

use similar::{ChangeTag, TextDiff};

use super::model::{Answer, Change, Kind, Report, Source};
use crate::matrix::Fate;
use crate::report::json::Case;
use crate::report::text::counted;
use crate::verdict::Verdict;

const MOST_LINES_SHOWN: usize = 6;

pub(super) fn failures(cases: &[&Case], baseline: Option<&Report>) -> Vec<Change> {
    let before = baseline.map(|baseline| by_id(&baseline.cases, |case| &case.id));
    let failure = |case: &&Case| {
        let is_new = before
            .as_ref()
            .is_some_and(|before| !before.get(&case.id).is_some_and(|old| old.verdict.is_bad()));
        Change::new(if is_new { Kind::NewFailure } else { Kind::Failure }, &case.id, case.trouble())
    };
    cases.iter().filter(|case| case.verdict.is_bad()).map(failure).collect()
}

pub(super) fn other_changes(report: &Report, baseline: Option<&Report>) -> Vec<Change> {
    let failed = report.included.iter().filter(|it| !it.is_sound);
    let mut changes =
        Vec::from_iter(failed.map(|it| Change::new(Kind::IncludedFailure, &it.name, &it.outcome)));
    changes.extend(
        (report.summary.pass == 0)
            .then(|| Change::new(Kind::NothingPassed, "corpus", "this run shows nothing")),
    );
    changes.extend(of_mutants(report, baseline));
    if let Some(baseline) = baseline {
        changes.extend(of_cases(report, baseline));
        changes.extend(of_checks(report, baseline));
    }
    changes
}

/// What keeps a report from saying yes, though it shows no regression.
pub(super) fn doubt(report: &Report, baseline: Option<&Report>) -> Option<String> {
    let has = |report: &Report, kind| report.included.iter().any(|it| it.kind == kind);
    let is_lost = |old, kind| kind != Source::Shard && has(old, kind) && !has(report, kind);
    let words = match baseline {
        _ if let Some(id) = &report.made_from.mutant => {
            return Some(format!("it ran the mutant {id}"));
        }
        _ if report.not_run > 0 => {
            return Some(format!("{} not run", counted(report.not_run, "case")));
        }
        None => "not compared",
        Some(old) if old.made_from.mutant.is_some() => "the baseline ran a mutant",
        Some(old) if old.not_run > 0 => "the baseline left cases out",
        Some(old) if old.can_ship == Answer::No => {
            "the baseline had regressions that nobody accepted"
        }
        Some(old) if old.included.iter().any(|it| is_lost(old, it.kind)) => {
            "the baseline included results that this lacks"
        }
        Some(_) => return None,
    };
    Some(words.to_owned())
}

fn of_cases(report: &Report, baseline: &Report) -> Vec<Change> {
    let (before, mut changes) = (by_id(&baseline.cases, |case| &case.id), Vec::new());
    for case in &report.cases {
        let old = before.get(&case.id);
        let kind = match (old.map(|old| old.verdict), case.verdict) {
            (was, now) if was == Some(now) => None,
            (_, Verdict::Gap) => Some(Kind::NewKnownGap),
            (Some(_), Verdict::Unsupported) => Some(Kind::NewlyUnsupported),
            (Some(was), Verdict::Pass) if was != Verdict::Unsupported => Some(Kind::Fixed),
            _ => None,
        };
        let detail = || case.why.clone().unwrap_or_else(|| case.name.clone());
        changes.extend(kind.map(|kind| Change::new(kind, &case.id, detail())));
        let moved =
            old.filter(|old| old.observed != case.observed && kind != Some(Kind::NewlyUnsupported));
        changes.extend(moved.map(|old| {
            Change::new(Kind::SocketsChanged, &case.id, difference(&old.observed, &case.observed))
        }));
    }
    changes
}

fn of_mutants(report: &Report, baseline: Option<&Report>) -> Vec<Change> {
    let old = baseline.map_or(&[][..], |baseline| &baseline.mutants);
    let (before, now) = (by_id(old, |it| &it.id), by_id(&report.mutants, |it| &it.id));
    let removed = old.iter().filter(|it| !now.contains_key(&it.id));
    let mut changes = Vec::from_iter(
        removed
            .map(|it| Change::new(Kind::MutantRemoved, &it.id, format!("it broke {}", it.breaks))),
    );
    for mutant in &report.mutants {
        let was_caught =
            before.get(&mutant.id).is_some_and(|old| old.verdict == Some(Fate::Caught));
        let detail = match mutant.verdict {
            _ if !mutant.false_claims.is_empty() => {
                format!("named in vain by {}", mutant.false_claims.join(", "))
            }
            Some(Fate::Caught) => continue,
            Some(Fate::Error) => {
                "it is not in this build, or only breaks the simulation".to_owned()
            }
            None if was_caught => "no scenario names it under `catches` any more".to_owned(),
            Some(_) if was_caught => "the baseline caught it".to_owned(),
            _ => continue,
        };
        changes.push(Change::new(Kind::MutantNotCaught, &mutant.id, detail));
    }
    changes
}

fn of_checks(report: &Report, baseline: &Report) -> Vec<Change> {
    let (now, mut changes) = (by_id(&report.scenarios, |it| &it.id), Vec::new());
    let (cases, mut gone) = (by_id(&report.cases, |case| &case.id), BTreeMap::<_, usize>::new());
    for old in
        baseline.cases.iter().filter(|old| report.not_run == 0 && !cases.contains_key(&old.id))
    {
        *gone.entry(&old.scenario).or_default() += 1;
    }
    for old in &baseline.scenarios {
        let kind = match now.get(&old.id) {
            None => Kind::ScenarioRemoved,
            Some(new) if new.digest != old.digest => Kind::ScenarioEdited,
            Some(_) => continue,
        };
        let covered =
            if old.covers.is_empty() { "no promise".to_owned() } else { old.covers.join(", ") };
        let lost = gone
            .get(&old.id)
            .map(|&count| format!("; {} gone", counted(count, "case")))
            .unwrap_or_default();
        changes.push(Change::new(kind, &old.id, format!("it covered {covered}{lost}")));
    }
    for (name, digest) in &baseline.invariants {
        let is_changed = report.invariants.get(name) != Some(digest);
        changes.extend(
            is_changed.then(|| {
                Change::new(Kind::InvariantChanged, name, "its source differs, or is gone")
            }),
        );
    }
    for (id, text) in &baseline.promises {
        let is_changed = report.promises.get(id) != Some(text);
        changes.extend(
            is_changed.then(|| Change::new(Kind::PromiseChanged, id, format!("it was: {text}"))),
        );
    }
    let is_changed =
        report.made_from.configuration_digest != baseline.made_from.configuration_digest;
    changes.extend(is_changed.then(|| {
        Change::new(
            Kind::ConfigurationChanged,
            "configuration",
            "the files of --config or --subject differ",
        )
    }));
    let is_changed = report.address_table != baseline.address_table;
    changes.extend(is_changed.then(|| {
        Change::new(Kind::AddressTableChanged, "addresses", "fixtures/addresses.yaml differs")
    }));
    changes
}

/// Sockets come before lookups, since they matter more.
fn difference(old: &[String], new: &[String]) -> String {
    let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(String::as_str)));
    let diff = TextDiff::from_slices(&old, &new);
    let changed = diff.iter_all_changes().filter(|line| line.tag() != ChangeTag::Equal);
    let mut lines = Vec::from_iter(changed.map(|line| format!("{} {}", line.tag(), line.value())));
    lines.sort_by_key(|line| line.contains(": lookup "));
    let more = lines.len().saturating_sub(MOST_LINES_SHOWN);
    lines.truncate(MOST_LINES_SHOWN);
    lines.extend((more > 0).then(|| format!("and {more} more")));
    lines.join("; ")
}

fn by_id<T>(items: &[T], id: impl Fn(&T) -> &String) -> BTreeMap<&String, &T> {
    items.iter().map(|item| (id(item), item)).collect()
}
