//! Takes parts out of a generated scenario, so that it can be given to a person.

use egress_gateway::yaml::{Node, Source, Span, Value};

/// Empty, these still mean something: a world with runs, a site of 404s, and a blank page.
const KEPT_EMPTY: [&str; 3] = ["tailnet", "runs", "sites"];

/// The text without the entries and items at these places, with a line for each key and each step.
pub(crate) fn without(text: &str, places: &[Span]) -> Option<String> {
    let mut document = Source::new("scenario", text).documents().ok()?.pop()?;
    let profiles = profile_names(&document);
    remove(&mut document, places, false);
    // A profile that has lost its last part is gone, and no `start` may name it.
    let left = profile_names(&document);
    let gone = Vec::from_iter(profiles.into_iter().filter(|name| !left.contains(name)));
    let mut uses = Vec::new();
    find_uses(&document, &gone, &mut uses);
    remove(&mut document, &uses, false);
    if !gone.is_empty() && value_of(&document, "runs").is_none() {
        document = with_runs(&document)?;
    }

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

fn value_of<'a>(map: &'a Node, wanted: &str) -> Option<&'a Node> {
    map.entries().ok()?.iter().find(|(key, _)| key.text() == Ok(wanted)).map(|(_, value)| value)
}

fn profile_names(document: &Node) -> Vec<String> {
    let profiles = value_of(document, "profiles").and_then(|map| map.entries().ok());
    profiles.into_iter().flatten().map(|(name, _)| flow(name)).collect()
}

/// Adds the place of each `profile` key's value that is one of these.
fn find_uses(node: &Node, profiles: &[String], uses: &mut Vec<Span>) {
    if let Some(name) = value_of(node, "profile")
        && profiles.contains(&flow(name))
    {
        uses.push(name.span);
    }
    match &node.value {
        Value::List(items) => items.iter().for_each(|item| find_uses(item, profiles, uses)),
        Value::Map(entries) => entries.iter().for_each(|(_, it)| find_uses(it, profiles, uses)),
        Value::Text(_) | Value::Nothing => {}
    }
}

/// With `runs: {}` before its last key, which is `steps`.
fn with_runs(document: &Node) -> Option<Node> {
    let mut entries = document.entries().ok()?.to_vec();
    let key = document.with_value(Value::Text("runs".into()));
    entries.insert(entries.len() - 1, (key, document.with_value(Value::Map(Vec::new()))));
    Some(document.with_value(Value::Map(entries)))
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
