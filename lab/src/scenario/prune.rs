//! Takes parts out of a generated scenario, so that it can be given to a person.

use egress_gateway::yaml::{Node, Source, Span, Value};

/// Empty, these still mean something: a world with runs, a site of 404s, and a blank page.
const KEPT_EMPTY: [&str; 3] = ["tailnet", "runs", "sites"];

/// The text without the entries and items at these places, with a line for each key and each step.
pub(crate) fn without(text: &str, places: &[Span]) -> Option<String> {
    let mut document = Source::new("scenario", text).documents().ok()?.pop()?;
    remove(&mut document, places, false);
    let mut lines = String::new();
    for (key, value) in document.entries().ok()? {
        if key.text() == Ok("steps") {
            lines += "steps:\n";
            lines.extend(value.items().ok()?.iter().map(|step| format!("  - {}\n", flow(step))));
        } else {
            lines += &format!("{}: {}\n", flow(key), flow(value));
        }
    }
    Some(lines)
}

/// Returns whether that has left the node empty.
fn remove(node: &mut Node, places: &[Span], keeps_empty: bool) -> bool {
    match &mut node.value {
        Value::List(items) if !items.is_empty() => {
            items.retain_mut(|item| !is_at(item, places) && !remove(item, places, false));
            items.is_empty()
        }
        Value::Map(entries) if !entries.is_empty() => {
            entries.retain_mut(|(key, value)| {
                let name = key.text().unwrap_or_default();
                let keeps_empty =
                    KEPT_EMPTY.contains(&name) || keeps_empty && name.contains(['.', '/', ':']);
                if places.contains(&key.span) || places.contains(&value.span) {
                    return false;
                }
                !remove(value, places, keeps_empty) || keeps_empty
            });
            entries.is_empty()
        }
        _ => false,
    }
}

/// A step's place is that of its first key.
fn is_at(item: &Node, places: &[Span]) -> bool {
    let keys = item.entries().unwrap_or_default().iter().map(|(key, _)| key);
    keys.chain([item]).any(|node| places.contains(&node.span))
}

fn flow(node: &Node) -> String {
    match &node.value {
        Value::Nothing => "~".to_owned(),
        Value::Text(text) if needs_no_quotes(text) => text.to_string(),
        Value::Text(text) => serde_json::Value::from(&**text).to_string(),
        Value::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Map(entries) if entries.is_empty() => "{}".to_owned(),
        Value::Map(entries) => {
            let pairs =
                entries.iter().map(|(key, value)| format!("{}: {}", flow(key), flow(value)));
            format!("{{ {} }}", Vec::from_iter(pairs).join(", "))
        }
    }
}

fn needs_no_quotes(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c))
        && !text.ends_with(':')
        && !text.eq_ignore_ascii_case("null")
}
