//! Every key of the language with its help, as a JSON Schema for editors and as the reference.

use egress_gateway::yaml::{Node, Source, Value};
use serde_json::{Map, Value as Json, json};

use super::reasons::REFUSALS;
use crate::addresses::TABLE;
use crate::promises;

const TEXT: &str = include_str!("vocabulary.yaml");
/// It stands for any key that the author chooses.
const ANY: &str = "*";

/// A kind of map.
struct Shape {
    name: String,
    about: String,
    keys: Vec<Key>,
}

struct Key {
    name: String,
    help: String,
    /// The shape of its value, or of each item of it.
    shape: Option<String>,
    /// What an editor offers as its value.
    words: Vec<String>,
}

/// It has no `type`, because a variable may stand for any value, and one item for a list.
pub fn schema() -> Json {
    let reference = |shape: &str| json!({ "$ref": format!("#/definitions/{shape}") });
    let of_key = |key: &Key| {
        let mut schema = json!({ "description": key.help });
        key.shape.iter().for_each(|shape| schema["allOf"] = json!([reference(shape)]));
        if !key.words.is_empty() {
            schema["examples"] = json!(key.words);
            schema["items"] = json!({ "examples": key.words });
        }
        schema
    };
    let of_shape = |shape: &Shape| {
        let (any, named): (Vec<_>, Vec<_>) = shape.keys.iter().partition(|key| key.name == ANY);
        let schema = json!({
            "properties": Map::from_iter(named.iter().map(|key| (key.name.clone(), of_key(key)))),
            "patternProperties": { r"\$\(": true, "^<<$": true },
            "additionalProperties": any.first().map_or(false.into(), |key| of_key(key)),
            "items": reference(&shape.name),
        });
        (shape.name.clone(), schema)
    };
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An egress-lab scenario",
        "type": "object",
        "required": ["name", "steps"],
        "allOf": [reference("scenario")],
        "definitions": Map::from_iter(shapes().iter().map(of_shape)),
    })
}

/// The text of `docs/reference.md`.
pub fn reference() -> String {
    let mut text = "# Scenario reference\n\nEvery key. [Scenarios](scenarios.md), [runs](runs-in-the-lab.md) and [agents](agents-in-the-lab.md) explain how they work together. `egress-lab schema reference` prints this page, and `egress-lab schema` the same help for an editor.\n".to_owned();
    for Shape { name, about, keys } in shapes() {
        text += &format!("\n## {name}\n\n{about}\n\n| Key | Meaning |\n| --- | --- |\n");
        for Key { name, help, shape, words } in keys {
            let name = if name == ANY { "any".to_owned() } else { format!("`{name}`") };
            let words = Vec::from_iter(words.iter().map(|word| format!("`{word}`")));
            let words = if (1..=24).contains(&words.len()) {
                format!(" Words: {}.", words.join(", "))
            } else {
                String::new()
            };
            let link = shape.map(|shape| format!(" See [{shape}](#{shape}).")).unwrap_or_default();
            text += &format!("| {name} | {help}{words}{link} |\n");
        }
    }
    text
}

fn shapes() -> Vec<Shape> {
    let text = |node: &Node| node.text().expect("the vocabulary is valid").to_owned();
    let key = |(name, value): &(Node, Node)| {
        let parts = value.items().expect("the vocabulary is valid");
        let (lists, texts): (Vec<_>, Vec<_>) =
            parts.iter().partition(|part| matches!(part.value, Value::List(_)));
        let words = lists
            .iter()
            .flat_map(|list| list.items().unwrap_or_default())
            .flat_map(|word| expanded(text(word)));
        Key {
            name: text(name),
            help: text(texts[0]),
            shape: texts.get(1).map(|shape| text(shape)),
            words: words.collect(),
        }
    };
    let shape = |(name, keys): &(Node, Node)| {
        let (about, keys) =
            keys.entries().ok().and_then(<[_]>::split_first).expect("the vocabulary is valid");
        Shape { name: text(name), about: text(&about.1), keys: keys.iter().map(key).collect() }
    };
    let documents =
        Source::new("vocabulary.yaml", TEXT).documents().expect("the vocabulary is valid");
    documents[0].entries().expect("the vocabulary is valid").iter().map(shape).collect()
}

/// A word in capitals stands for a list that the code has.
fn expanded(word: String) -> Vec<String> {
    let words = match word.as_str() {
        "PROMISES" => promises::IDS.clone(),
        "MUTANTS" => egress_mutants::CATALOGUE.iter().map(|mutant| mutant.id).collect(),
        "INVARIANTS" => super::INVARIANTS.to_vec(),
        "ROLES" => TABLE.role_names(),
        "REASONS" => REFUSALS.to_vec(),
        "FAILURES" => super::reasons::START_FAILURES.to_vec(),
        "MOMENTS" => super::MOMENTS.to_vec(),
        _ => return vec![word],
    };
    words.into_iter().map(str::to_owned).collect()
}
