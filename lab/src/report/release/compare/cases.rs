//! One subject's cases against its cases in the baseline, be it the report's own or an included one.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use super::by_id;
use crate::report::json::Case;
use crate::report::release::model::{Change, Kind, Report, SubjectResults};
use crate::subject::without_suffixes;
use crate::verdict::Verdict;

const MAX_LINES_SHOWN: usize = 6;

/// One side of a comparison.
#[derive(Default)]
pub(super) struct Results<'a> {
    cases: &'a [Case],
    by_id: BTreeMap<&'a String, &'a Case>,
    scenario_digests: BTreeMap<&'a String, &'a String>,
}

impl<'a> Results<'a> {
    pub(super) fn of_report(report: &'a Report) -> Self {
        Self {
            cases: &report.cases,
            by_id: by_id(&report.cases, |case| &case.id),
            scenario_digests: report.scenarios.iter().map(|it| (&it.id, &it.digest)).collect(),
        }
    }

    pub(super) fn of_subject(subject: &'a SubjectResults) -> Self {
        Self {
            cases: &subject.cases,
            by_id: by_id(&subject.cases, |case| &case.id),
            scenario_digests: subject.scenarios.iter().collect(),
        }
    }

    /// What an acceptance is tied to: the scenario, the verdict, the findings and the sockets.
    pub(super) fn state(&self, id: &String) -> Value {
        let Some(case) = self.by_id.get(id) else { return Value::Null };
        let findings = case.findings.iter().map(|found| without_suffixes(&found.to_string()));
        json!([
            self.scenario_digests.get(&case.scenario),
            case.verdict,
            case.why,
            Vec::from_iter(findings),
            observed(case)
        ])
    }

    fn verdict(&self, id: &String) -> Option<Verdict> {
        self.by_id.get(id).map(|case| case.verdict)
    }
}

pub(super) fn failures(
    now: &Results<'_>,
    before: Option<&Results<'_>>,
    scores_strict_apart: bool,
) -> Vec<Change> {
    let mut changes = Vec::new();
    for case in now.cases.iter().filter(|case| case.verdict.is_bad()) {
        let was = before.and_then(|before| before.verdict(&case.id));
        let did_better = matches!(was, Some(Verdict::Pass | Verdict::Gap));
        if case.is_scored_apart(scores_strict_apart) && !did_better {
            continue;
        }
        let is_new = before.is_some() && !was.is_some_and(Verdict::is_bad);
        let kind = if is_new { Kind::NewFailure } else { Kind::Failure };
        let old = before.map(|before| before.state(&case.id));
        changes.push(Change::new(kind, &case.id, case.trouble(), old, now.state(&case.id)));
    }
    changes
}

pub(super) fn differences(now: &Results<'_>, before: &Results<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    for case in now.cases {
        let id = &case.id;
        let kind = match (before.verdict(id), case.verdict) {
            (was, is) if was == Some(is) => None,
            (_, Verdict::Gap) => Some(Kind::NewKnownGap),
            (Some(_), Verdict::Unsupported) => Some(Kind::NewlyUnsupported),
            (Some(was), Verdict::Pass) if was != Verdict::Unsupported => Some(Kind::Fixed),
            _ => None,
        };
        if let Some(kind) = kind {
            let detail = case.why.as_ref().unwrap_or(&case.name);
            changes.push(Change::new(kind, id, detail, before.state(id), now.state(id)));
        }
        if let Some(old) = before.by_id.get(id)
            && kind != Some(Kind::NewlyUnsupported)
        {
            let old = observed(old);
            let new = observed(case);
            if old != new {
                changes.push(Change::new(Kind::SocketsChanged, id, diff(&old, &new), old, new));
            }
        }
    }
    changes
}

/// The baseline's cases that have no result now.
pub(super) fn gone<'a>(now: &Results<'_>, before: &Results<'a>) -> Vec<&'a Case> {
    before.cases.iter().filter(|old| !now.by_id.contains_key(&old.id)).collect()
}

pub(super) fn removal(case: &Case, before: &Results<'_>) -> Change {
    Change::new(Kind::CaseRemoved, &case.id, &case.name, before.state(&case.id), ())
}

fn observed(case: &Case) -> Vec<String> {
    case.observed.iter().map(|line| without_suffixes(line)).collect()
}

/// Sockets come before lookups, since they matter more.
fn diff(old: &[String], new: &[String]) -> String {
    let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(String::as_str)));
    let diff = TextDiff::from_slices(&old, &new);
    let changed = diff.iter_all_changes().filter(|line| line.tag() != ChangeTag::Equal);
    let mut lines = Vec::from_iter(changed.map(|line| format!("{} {}", line.tag(), line.value())));
    lines.sort_by_key(|line| line.contains(": lookup "));
    let more = lines.len().saturating_sub(MAX_LINES_SHOWN);
    lines.truncate(MAX_LINES_SHOWN);
    if more > 0 {
        lines.push(format!("and {more} more"));
    }
    lines.join("; ")
}
