//! Changes to what is checked, and to the configuration that it is checked under.

use std::collections::BTreeMap;

use super::cases::{self, Results};
use super::{by_id, changed_dependencies};
use crate::report::release::model::{Change, Kind, Provenance, Report};
use crate::report::text::counted;

pub(super) fn changes(report: &Report, baseline: &Report) -> Vec<Change> {
    let mut changes = of_scenarios(report, baseline);
    for (name, old) in &baseline.invariants {
        let new = report.invariants.get(name);
        if new != Some(old) {
            let detail = "its source differs, or is gone";
            changes.push(Change::new(Kind::InvariantChanged, name, detail, old, new));
        }
    }
    for (id, old) in &baseline.promises {
        let new = report.promises.get(id);
        if new != Some(old) {
            changes.push(Change::new(Kind::PromiseChanged, id, format!("it was: {old}"), old, new));
        }
    }
    changes.extend(of_configuration(&report.made_from, &baseline.made_from));
    if report.address_table != baseline.address_table {
        changes.push(Change::new(
            Kind::AddressTableChanged,
            "addresses",
            "fixtures/addresses.yaml differs",
            &baseline.address_table,
            &report.address_table,
        ));
    }
    changes
}

fn of_scenarios(report: &Report, baseline: &Report) -> Vec<Change> {
    let before = Results::of_report(baseline);
    let mut gone = BTreeMap::<_, Vec<_>>::new();
    // In a part of a run, a case may only have been left out.
    if report.not_run == 0 {
        for case in cases::gone(&Results::of_report(report), &before) {
            gone.entry(&case.scenario).or_default().push(case);
        }
    }
    let scenarios = by_id(&report.scenarios, |it| &it.id);
    let mut changes = Vec::new();
    for old in &baseline.scenarios {
        let gone = gone.remove(&old.id).unwrap_or_default();
        let new_digest = scenarios.get(&old.id).map(|new| &new.digest);
        if new_digest == Some(&old.digest) {
            changes.extend(gone.iter().map(|case| cases::removal(case, &before)));
            continue;
        }
        let kind = if new_digest.is_some() { Kind::ScenarioEdited } else { Kind::ScenarioRemoved };
        let covered =
            if old.covers.is_empty() { "no promise".to_owned() } else { old.covers.join(", ") };
        let mut detail = format!("it covered {covered}");
        if !gone.is_empty() {
            detail += &format!("; {} gone", counted(gone.len(), "case"));
        }
        changes.push(Change::new(kind, &old.id, detail, &old.digest, new_digest));
    }
    changes
}

fn of_configuration(now: &Provenance, before: &Provenance) -> Option<Change> {
    let change = |detail: String| {
        let [old, new] = [before, now].map(|side| match &side.dependencies {
            Some(dependencies) => serde_json::json!(dependencies.digests),
            None => serde_json::json!(side.configuration_digest),
        });
        Change::new(Kind::ConfigurationChanged, "configuration", detail, old, new)
    };
    match (&before.dependencies, &now.dependencies) {
        (Some(old), Some(new)) => changed_dependencies(old, new).map(change),
        _ if before.configuration_digest == now.configuration_digest => None,
        _ => Some(change("the files of --config or --subject differ".to_owned())),
    }
}
