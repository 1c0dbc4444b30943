//! Reads an earlier `report.json`.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;

use super::model::{FORMAT, Report};
use super::unusable;
use crate::report::provenance::digest_of_scenarios;

#[derive(Deserialize)]
struct Versioned {
    format: u64,
}

pub(super) fn read(path: &Path) -> Result<Report, String> {
    let text = super::read(path)?;
    let damaged =
        |why: String| unusable(path, format!("is damaged, or is not a report.json: {why}"));
    let Versioned { format } =
        serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))?;
    if format > FORMAT {
        return Err(unusable(
            path,
            format!(
                "has format {format}, and this egress-lab reads up to {FORMAT}; use a newer one"
            ),
        ));
    }
    let report: Report = serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))?;
    // What a baseline has lost would not be missed.
    let digests = report.scenarios.iter().map(|it| (it.id.as_str(), it.digest.clone()));
    let has_scenarios = digest_of_scenarios(digests) == report.made_from.corpus_digest;
    let has_cases = BTreeSet::from_iter(report.cases.iter().map(|case| &case.id)).len()
        >= report.summary.total();
    let has_checks =
        !report.promises.is_empty() && !report.invariants.is_empty() && !report.mutants.is_empty();
    let has_subjects = report.included.iter().flat_map(|it| &it.subject).all(|subject| {
        let played = BTreeSet::from_iter(subject.cases.iter().map(|case| &case.scenario));
        played.into_iter().eq(subject.scenarios.keys())
    });
    if has_scenarios && has_cases && has_checks && has_subjects {
        Ok(report)
    } else {
        Err(damaged("scenarios, cases or checks are missing".to_owned()))
    }
}
