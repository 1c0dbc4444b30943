//! Judges `audit:`, the lines that a step put in the log.

use serde_json::Value;

use super::expectation::has_fields;
use crate::scenario::FieldChecks;
use crate::trace::{EventKind, Scope, Trace};

pub(super) fn are(wanted: &[FieldChecks], step: Scope<'_>, trace: &Trace) -> Result<(), String> {
    let logged = step.events().filter_map(|what| match what {
        EventKind::Logged(text) => Some(serde_json::from_str::<Value>(text).unwrap_or_default()),
        EventKind::EndedTornLine(_) => Some(Value::Null),
        _ => None,
    });
    let lines: Vec<_> = logged.collect();
    if lines.len() != wanted.len() {
        let events: Vec<_> = lines.iter().filter_map(|line| line["event"].as_str()).collect();
        return Err(format!("the log got [{}]", events.join(", ")));
    }
    (1..).zip(lines.iter().zip(wanted)).try_for_each(|(number, (line, wanted))| {
        has_fields(
            wanted,
            |name| text(&line[name]).map(|value| grant_name(value, trace)),
            &format!("line {number}"),
        )
    })
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => {
            items.iter().filter_map(text).reduce(|all, item| format!("{all}, {item}"))
        }
        other => Some(other.to_string()),
    }
}

/// A scenario knows a grant by its name, not by its id.
fn grant_name(value: String, trace: &Trace) -> String {
    let named = trace.events().iter().find_map(|event| match &event.kind {
        EventKind::Granted(grant) if grant.id == value => Some(grant.name.clone()),
        _ => None,
    });
    named.unwrap_or(value)
}
