//! A reviewer's editor or script must see in each scenario what the lab sees.

use egress_gateway::yaml::{Node, Value};
use serde_yaml::Value as Other;

use crate::CORPUS;

fn is_same(ours: &Node, theirs: &Other) -> bool {
    match (&ours.value, theirs) {
        (Value::Nothing, Other::Null) => true,
        (Value::Text(text), Other::String(other)) => **text == **other,
        // The lab keeps a number or flag as it was typed, so that text must be the same scalar.
        (Value::Text(text), Other::Number(_) | Other::Bool(_) | Other::Null) => {
            serde_yaml::from_str::<Other>(text).is_ok_and(|scalar| scalar == *theirs)
        }
        (Value::List(items), Other::Sequence(others)) => {
            items.len() == others.len()
                && items.iter().zip(others).all(|(item, other)| is_same(item, other))
        }
        (Value::Map(entries), Other::Mapping(others)) => {
            entries.len() == others.len()
                && entries.iter().all(|(key, value)| {
                    others.iter().any(|other| is_same(key, other.0) && is_same(value, other.1))
                })
        }
        _ => false,
    }
}

#[test]
fn every_scenario_has_the_same_structure_in_serde_yaml() {
    for file in &CORPUS.files {
        let ours = file.source.documents().unwrap();
        let theirs: Vec<_> = serde_yaml::Deserializer::from_str(file.source.text())
            .map(|document| {
                let mut value: Other = serde::Deserialize::deserialize(document)
                    .unwrap_or_else(|error| panic!("{}: {error}", file.id));
                value.apply_merge().unwrap();
                value
            })
            .collect();
        assert_eq!(ours.len(), theirs.len(), "{}", file.id);
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert!(is_same(ours, theirs), "{} reads differently: {theirs:?}", file.id);
        }
    }
}

#[test]
fn comparison_sees_a_difference() {
    let ours =
        &egress_gateway::yaml::Source::new("test", "a: [1, { b: c }]").documents().unwrap()[0];
    let agrees = |yaml| is_same(ours, &serde_yaml::from_str(yaml).unwrap());
    assert!(agrees("a:\n- 1\n- b: c"));
    for other in [
        "a: [2, { b: c }]",
        "a: [1, { b: d }]",
        "a: [1, { b: c, d: e }]",
        "a: [1]",
        "b: [1, { b: c }]",
    ] {
        assert!(!agrees(other), "{other}");
    }
}
