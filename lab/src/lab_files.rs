//! Tells the lab's own files from a subject's, where both are in a folder that a profile names.

use std::path::Path;
use std::{fs, io};

use egress_gateway::yaml::{Node, Source};
use serde_json::Value;

use crate::scenario::is_yaml;

const MAX_FILE_MIB: u64 = 256;
/// What `egress-lab report` writes.
pub(crate) const REPORT_FILES: [&str; 4] = ["report.html", "junit.xml", "summary.md", REPORT_JSON];
pub(crate) const REPORT_JSON: &str = "report.json";
/// A report, a run, several subjects' runs and an exploration each have one set of these keys.
const RESULT_KEYS: [[&str; 2]; 4] = [
    ["can_ship", "made_from"],
    ["commit", "corpus_digest"],
    ["commit", "subjects"],
    ["commit", "situations"],
];

/// Whether it is a report, a result, a snapshot, a scenario or a list of acceptances.
pub(crate) fn is_lab_file(path: &Path) -> bool {
    if REPORT_FILES.iter().any(|name| path.ends_with(name)) {
        return true;
    }
    let Ok(text) = read(path) else { return false };
    // The file that this run's output is redirected to is still empty.
    text.is_empty()
        || text.starts_with("---\nsource: lab/tests/scenarios.rs")
        || (text.starts_with("<?xml") && text.contains("<testsuites name=\"egress-lab\""))
        || (text.starts_with("commit ") && text.contains("\ntest result: "))
        || is_result(&text)
        || (is_yaml(path) && is_scenario_or_acceptance(&text))
}

/// The text of such a file. The error says what is wrong with it.
pub(crate) fn read(path: &Path) -> Result<String, String> {
    let text = fs::File::open(path)
        .and_then(|file| io::read_to_string(io::Read::take(file, (MAX_FILE_MIB << 20) + 1)))
        .map_err(|error| format!("cannot be read: {error}"))?;
    if text.len() as u64 > MAX_FILE_MIB << 20 {
        return Err(format!("is larger than {MAX_FILE_MIB} MiB"));
    }
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn is_result(text: &str) -> bool {
    let Ok(json) = serde_json::from_str::<Value>(text) else { return false };
    RESULT_KEYS.iter().any(|keys| keys.iter().all(|key| json.get(key).is_some()))
}

fn is_scenario_or_acceptance(text: &str) -> bool {
    let has_key = |node: &Node, key| {
        node.entries().is_ok_and(|entries| entries.iter().any(|(it, _)| it.text() == Ok(key)))
    };
    let is_acceptance = |entry| has_key(entry, "change") && has_key(entry, "reason");
    let Ok(documents) = Source::new("", text).documents() else { return false };
    documents.iter().all(|document| {
        (has_key(document, "name") && has_key(document, "steps"))
            || document.items().is_ok_and(|entries| entries.iter().all(is_acceptance))
    })
}
