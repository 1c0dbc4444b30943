//! A scenario as the tree that YAML is read into. Programs make, change and shrink scenarios in this
//! form, the one loader reads it, and it is printed as YAML last.

mod print;

use egress_gateway::yaml::{Node, Problem, Source, Span, Value};
use serde_json::Value as Json;

use super::{Case, document, step_kind};
use crate::scenario::keys::{Key, ScenarioKey};

/// One scenario with no `each`. Every node has a span of its own, which is its [`Place`].
#[derive(Clone, Debug)]
pub(crate) struct Tree(Node);

/// Names one node of a tree, and the same node in what [`Tree::without`] leaves of it.
pub(crate) type Place = Span;

impl Tree {
    /// Its keys are put in the order in which people write them.
    pub(crate) fn of_json(json: &Json) -> Self {
        let mut root = node(json);
        sort_keys(&mut root, |key| ScenarioKey::NAMES.iter().position(|known| *known == key));
        Self::of_node(root)
    }

    pub(super) fn of_node(mut root: Node) -> Self {
        number(&mut root, &mut 0);
        Self(root)
    }

    pub(super) fn into_node(self) -> Node {
        self.0
    }

    /// The value of a top-level key.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        let mut entries = self.0.entries().ok()?.iter();
        entries.find(|(own, _)| own.text() == Ok(key)).map(|(_, value)| value)
    }

    /// The same with a top-level key added or replaced.
    pub(crate) fn with(&self, key: &str, value: &Json) -> Self {
        let mut entries = self.0.entries().unwrap_or_default().to_vec();
        entries.retain(|(own, _)| own.text() != Ok(key));
        entries.push((node(&key.into()), node(value)));
        let mut root = self.0.with_value(Value::Map(entries));
        sort_keys(&mut root, |key| ScenarioKey::NAMES.iter().position(|known| *known == key));
        Self::of_node(root)
    }

    /// The same with a step added before the top-level step at this place, if there is one.
    pub(crate) fn with_step_before(&self, place: Place, step: &Json) -> Option<Self> {
        let mut entries = self.0.entries().ok()?.to_vec();
        let (_, steps) = entries.iter_mut().find(|(key, _)| key.text() == Ok("steps"))?;
        let mut items = steps.items().ok()?.to_vec();
        let index = items.iter().position(|item| is_at(item, &[place]))?;
        items.insert(index, node(step));
        steps.value = Value::List(items);
        Some(Self::of_node(self.0.with_value(Value::Map(entries))))
    }

    /// Its case, to be judged by the invariants, the model and whatever it expects. Nothing is
    /// asked of its hazards, and a fault with nothing to hit is no finding.
    pub(crate) fn load(&self) -> Result<Case, String> {
        document::generated_case(&self.0).map_err(|problem| self.explain(&problem))
    }

    /// The same, for a caller that does not care why it does not load.
    pub(crate) fn load_if_valid(&self) -> Option<Case> {
        document::generated_case(&self.0).ok()
    }

    /// Its case as if a person had written it, and the places of what can never take effect.
    pub(crate) fn load_strictly(&self) -> Option<(Case, Vec<Place>)> {
        document::strict_case(&self.0).ok()
    }

    /// The place of each item and entry, `depth` levels below the top-level keys.
    pub(crate) fn places_at(&self, depth: usize) -> Vec<Place> {
        let mut level = parts(&self.0);
        for _ in 0..depth {
            level = level.into_iter().flat_map(parts).collect();
        }
        level.into_iter().map(|part| part.span).collect()
    }

    /// Without the items and entries at these places, or `None` if it has none of them.
    pub(crate) fn without(&self, places: &[Place]) -> Option<Self> {
        let mut root = self.0.clone();
        if remove(&mut root, places) { Some(Self(root)) } else { None }
    }

    /// As YAML, with short lines.
    pub(crate) fn to_yaml(&self) -> String {
        print::document(&self.0)
    }

    /// A problem's span means nothing in the text, so the text is read again to show its line.
    fn explain(&self, problem: &Problem) -> String {
        let source = Source::new("generated.yaml", &self.to_yaml());
        let read = source.documents().and_then(|read| document::generated_case(&read[0]));
        read.map_or_else(|again| again.to_error(&source), |_| format!("{problem:?}"))
    }
}

fn node(json: &Json) -> Node {
    let value = match json {
        Json::Null => Value::Nothing,
        Json::String(text) => Value::Text(text.as_str().into()),
        Json::Bool(_) | Json::Number(_) => Value::Text(json.to_string().into()),
        Json::Array(items) => Value::List(items.iter().map(node).collect()),
        Json::Object(entries) => {
            let given = entries.iter().filter(|(_, value)| !value.is_null());
            Value::Map(
                given.map(|(key, value)| (node(&key.as_str().into()), node(value))).collect(),
            )
        }
    };
    let mut made = Node { value, span: Span::default() };
    sort_keys(&mut made, rank);
    made
}

/// What a map is about comes first, and what it expects last.
fn rank(key: &str) -> u8 {
    match key {
        "name" | "url" | "origin" | "first" | "selector" => 0,
        "run" => 2,
        "expect" => 4,
        _ if step_kind::is_kind(key) => 1,
        _ => 3,
    }
}

fn sort_keys<K: Ord>(map: &mut Node, rank: impl Fn(&str) -> K) {
    if let Value::Map(entries) = &mut map.value {
        entries.sort_by_cached_key(|(key, _)| rank(key.text().unwrap_or_default()));
    }
}

fn number(node: &mut Node, next: &mut usize) {
    node.span = Span { start: *next, end: *next };
    *next += 1;
    match &mut node.value {
        Value::List(items) => items.iter_mut().for_each(|item| number(item, next)),
        Value::Map(entries) => {
            for (key, value) in entries {
                number(key, next);
                number(value, next);
            }
        }
        Value::Text(_) | Value::Nothing => {}
    }
}

fn parts(node: &Node) -> Vec<&Node> {
    match &node.value {
        Value::List(items) => items.iter().collect(),
        Value::Map(entries) => entries.iter().map(|(_, value)| value).collect(),
        Value::Text(_) | Value::Nothing => Vec::new(),
    }
}

/// Returns whether anything was removed.
fn remove(node: &mut Node, places: &[Place]) -> bool {
    let before = parts(node).len();
    let mut has_changed = false;
    match &mut node.value {
        Value::List(items) => {
            items.retain(|item| !is_at(item, places));
            for item in items {
                has_changed |= remove(item, places);
            }
        }
        Value::Map(entries) => {
            entries.retain(|(key, it)| !places.contains(&key.span) && !places.contains(&it.span));
            for (_, value) in entries {
                has_changed |= remove(value, places);
            }
        }
        Value::Text(_) | Value::Nothing => {}
    }
    has_changed || parts(node).len() < before
}

/// The loader gives a step the place of the key that says what it does.
fn is_at(item: &Node, places: &[Place]) -> bool {
    let keys = item.entries().unwrap_or_default().iter().map(|(key, _)| key);
    keys.chain([item]).any(|node| places.contains(&node.span))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::scenario::values::inline;

    #[test]
    fn printed_tree_has_short_lines_and_reads_back_as_it_was() {
        let odd =
            ["", "null", "~", "a: b", "#", "- a", "x:", "\u{a0}a\u{85}\u{2028}", "\"\\\n", "é"];
        let long = Vec::from_iter((0..30).map(|number| json!({ "get": number, "headers": odd })));
        let tree = Tree::of_json(&json!({
            "name": "n",
            "runs": {},
            "sites": { "a.example": { "/": { "body": odd, "raw": [] }, "/b": { "raw": long } } },
            "steps": [{ "expect": "any", "together": [long, [{ "wait": "1s" }]] }],
        }));
        let text = tree.to_yaml();
        assert!(text.lines().all(|line| line.len() <= 100), "{text}");
        let read = Source::new("printed", &text).documents().unwrap();
        assert_eq!(inline(&read[0], " "), inline(&tree.0, " "));
    }

    #[test]
    fn part_keeps_its_place_when_another_is_removed() {
        let tree = Tree::of_json(&json!({ "steps": [{ "wait": "1s" }, "b", { "get": "c" }] }));
        let places = tree.places_at(1);
        let left = tree.without(&places[..1]).unwrap().without(&places[2..]).unwrap();
        assert_eq!(left.to_yaml(), "steps:\n  - b\n");
        assert!(left.without(&places[..1]).is_none());
    }
}
