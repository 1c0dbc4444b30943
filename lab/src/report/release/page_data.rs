//! The cases as JSON, from which the page's script draws only those that are looked at.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use serde_json::{Value, json};

use super::model::Report;
use super::{diagram, leases};
use crate::play::play;
use crate::report::json::Case;
use crate::report::{replay_command, shown};
use crate::scenario::{CaseRef, Corpus};
use crate::suite::Suite;
use crate::trace::Trace;

const MAX_LABEL: usize = 110;
const MAX_YAML: usize = 32 * 1024;

/// Most labels recur, so each text is stored once and named by its index.
#[derive(Default)]
struct Texts {
    indices: HashMap<String, usize>,
    list: Vec<String>,
}

/// Safe inside a `script` element. report.js declares its shape.
pub(super) fn json(report: &Report, corpus: &Corpus, suite: &Suite<'_>) -> String {
    let by_id = BTreeMap::from_iter(corpus.all_cases().map(|it| (&it.case.id, it)));
    // One seed gives one trace, so none had to be kept. A real proxy's cannot be had again.
    let draw = |case: &Case| {
        let script = &by_id[&case.id].case.script;
        let trace = match suite.subject {
            None => play(script, suite.setup).trace,
            Some(_) => Trace::default(),
        };
        (diagram::rows(&trace, case), leases::bars(&trace, script))
    };
    let drawings: Vec<_> = report.cases.par_iter().map(draw).collect();
    let mut changes = BTreeMap::<_, Vec<_>>::new();
    for change in &report.changes {
        changes.entry(&change.id).or_default().push(change);
    }
    let mut texts = Texts::default();
    let mut yaml = HashMap::new();
    let mut cases = Vec::new();
    for (case, (rows, bars)) in report.cases.iter().zip(drawings) {
        let it = by_id[&case.id];
        let source = *yaml.entry(&case.scenario).or_insert_with(|| texts.keep(source_of(it)));
        let own_changes = Vec::from_iter(
            [&case.id, &case.scenario]
                .into_iter()
                .filter_map(|id| changes.get(id))
                .take(1)
                .flatten(),
        );
        let notes = case.why.iter().cloned().chain(case.findings.iter().map(ToString::to_string));
        let notes = notes.chain(
            own_changes
                .iter()
                .filter(|it| it.kind > super::Kind::Failure)
                .map(|it| format!("{}: {}", it.kind.heading(), it.detail)),
        );
        let saw =
            case.findings.iter().filter(|_| rows.is_empty()).flat_map(|found| found.saw.clone());
        let mut index = |text: &str| texts.keep(shown(text));
        let notes = Vec::from_iter(notes.chain(saw).map(|note| index(&note)));
        let row = |row: &diagram::Row| {
            let label = format!("{:.MAX_LABEL$}", row.label);
            json!([
                row.millis,
                index(&row.from),
                index(&row.to),
                index(&label),
                u8::from(row.is_offending)
            ])
        };
        let rows = Vec::from_iter(rows.iter().map(row));
        let bars = bars.iter().map(|bar| {
            json!([shown(&bar.label), bar.from.as_micros(), bar.to.as_micros(), bar.is_lease])
        });
        cases.push(json!({
            "id": shown(&case.id), "name": index(&case.name), "verdict": case.verdict, "covers": case.covers,
            "isChanged": !own_changes.is_empty(), "notes": notes, "rows": rows, "bars": Value::from_iter(bars),
            "replay": shown(&replay_command(it, suite.setup, &suite.options)), "yaml": source,
        }));
    }
    json!({ "texts": texts.list, "cases": cases }).to_string().replace('<', "\\u003c")
}

impl Texts {
    fn keep(&mut self, text: String) -> usize {
        *self.indices.entry(text).or_insert_with_key(|text| {
            self.list.push(text.clone());
            self.list.len() - 1
        })
    }
}

fn source_of(it: CaseRef<'_>) -> String {
    let text = it.file.text_of(it.scenario);
    let kept = &text[..text.floor_char_boundary(MAX_YAML)];
    let more = if kept.len() < text.len() { "# … and more" } else { "" };
    kept.lines().map(|line| shown(line) + "\n").collect::<String>() + more
}
