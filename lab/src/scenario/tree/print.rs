//! Prints a tree as people write scenarios: on one line what fits there, and the rest in blocks.

use egress_gateway::yaml::{Node, Value};

const MAX_WIDTH: usize = 100;
const INDENT: &str = "  ";

pub(super) fn document(root: &Node) -> String {
    let mut lines = Vec::new();
    for (key, value) in root.entries().unwrap_or_default() {
        // Each step has a line of its own.
        let width = if matches!(key.text(), Ok("steps" | "meanwhile")) { 0 } else { MAX_WIDTH };
        lines.extend(entry(key, value, width, MAX_WIDTH));
    }
    lines.join("\n") + "\n"
}

/// One line if that is within `inline_width`, and otherwise a block within `width`.
fn entry(key: &Node, value: &Node, inline_width: usize, width: usize) -> Vec<String> {
    let line = format!("{}: {}", flow(key), flow(value));
    if line.len() <= inline_width || is_one_piece(value) {
        return vec![line];
    }
    let inner = block(value, width.saturating_sub(INDENT.len()));
    let inner = inner.into_iter().map(|line| format!("{INDENT}{line}"));
    [format!("{}:", flow(key))].into_iter().chain(inner).collect()
}

fn block(node: &Node, width: usize) -> Vec<String> {
    match &node.value {
        _ if is_one_piece(node) => vec![flow(node)],
        Value::Map(entries) => {
            entries.iter().flat_map(|(key, value)| entry(key, value, width, width)).collect()
        }
        _ => node.items().unwrap_or_default().iter().flat_map(|it| item(it, width)).collect(),
    }
}

fn item(node: &Node, width: usize) -> Vec<String> {
    let width = width.saturating_sub(INDENT.len());
    let is_short_list = matches!(node.value, Value::List(_)) && flow(node).len() <= width;
    let lines = if is_short_list { vec![flow(node)] } else { block(node, width) };
    let marks = ["- "].into_iter().chain(std::iter::repeat(INDENT));
    marks.zip(lines).map(|(mark, line)| format!("{mark}{line}")).collect()
}

fn is_one_piece(node: &Node) -> bool {
    match &node.value {
        Value::List(items) => items.is_empty(),
        Value::Map(entries) => entries.is_empty(),
        Value::Text(_) | Value::Nothing => true,
    }
}

fn flow(node: &Node) -> String {
    match &node.value {
        Value::Nothing => "~".to_owned(),
        Value::Text(text) if needs_no_quotes(text) => text.to_string(),
        Value::Text(text) => quoted(text),
        Value::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Map(entries) if entries.is_empty() => "{}".to_owned(),
        Value::Map(entries) => {
            let pairs = entries.iter().map(|(key, it)| format!("{}: {}", flow(key), flow(it)));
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

/// JSON's quoting, with escapes too for what only YAML takes for a control or a line break.
fn quoted(text: &str) -> String {
    let escaped = |c: char| match c {
        '\u{7f}'..='\u{a0}' | '\u{2028}' | '\u{2029}' | '\u{feff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    serde_json::Value::from(text).to_string().chars().map(escaped).collect()
}
