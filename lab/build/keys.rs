//! Turns the scenario language's vocabulary into an enum of keys for each kind of map.

use std::error::Error;
use std::path::Path;

use heck::ToUpperCamelCase;
use indexmap::IndexMap;
use serde::de::IgnoredAny;

const VOCABULARY: &str = "src/scenario/vocabulary.yaml";
/// The maps whose reader matches on each key, or hands the keys on as they stand. For any other
/// map, the compiler reports a key that nothing reads.
const WALKED: [&str; 8] =
    ["step", "expect", "call", "wish", "script", "script_request", "route", "request"];

pub(crate) fn generate() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={VOCABULARY}");
    let shapes: IndexMap<String, IndexMap<String, IgnoredAny>> =
        serde_saphyr::from_str(&std::fs::read_to_string(VOCABULARY)?)?;
    let mut code = String::new();
    for (shape, keys) in &shapes {
        let names = Vec::from_iter(keys.keys().filter(|key| !["_", "*"].contains(&key.as_str())));
        if !names.is_empty() {
            code += &declaration(shape, &names);
        }
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("keys.rs"), code)?)
}

/// One use of the macro in `src/scenario/keys.rs`.
fn declaration(shape: &str, names: &[&String]) -> String {
    let variant = |name: &&String| format!("{} = {name:?},", name.to_upper_camel_case());
    let variants = String::from_iter(names.iter().map(variant));
    let walked = if WALKED.contains(&shape) { "walked" } else { "" };
    format!("keys! {{ {walked} {}Key {{ {variants} }} }}\n", shape.to_upper_camel_case())
}
