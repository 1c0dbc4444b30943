//! The generated corpus: one compressed file with a scenario on each line, as JSON.

use std::io::{self, Read, Write};
use std::sync::Arc;

use egress_gateway::yaml::Source;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use rayon::prelude::*;
use serde_json::Value as Json;

use super::{Scenario, ScenarioFile, Stored, Tree};

/// Its name in a folder of scenarios.
pub const GENERATED_FILE: &str = "generated.jsonl.gz";
const MAX_UNPACKED_MIB: u64 = 256;

/// The file's bytes.
pub(crate) fn pack<'a>(scenarios: impl Iterator<Item = &'a Json>) -> io::Result<Vec<u8>> {
    let mut file = GzEncoder::new(Vec::new(), Compression::best());
    for scenario in scenarios {
        writeln!(file, "{scenario}")?;
    }
    file.finish()
}

/// Its scenarios, whose ids are `id` and their line's number.
pub(super) fn unpack(id: &str, bytes: &[u8]) -> Result<ScenarioFile, String> {
    let mut text = String::new();
    let limit = MAX_UNPACKED_MIB << 20;
    GzDecoder::new(bytes).take(limit).read_to_string(&mut text).map_err(|it| it.to_string())?;
    if text.len() as u64 == limit {
        return Err(format!("it unpacks to more than {MAX_UNPACKED_MIB} MiB"));
    }
    let lines = Vec::from_iter((1..).zip(text.lines()));
    let scenarios: Vec<_> = lines
        .into_par_iter()
        .map(|(number, line)| {
            scenario(format!("{id}/{number}"), line).map_err(|why| format!("line {number}: {why}"))
        })
        .collect();
    Ok(ScenarioFile {
        id: id.to_owned(),
        source: Arc::new(Source::new(GENERATED_FILE, "")),
        snapshot: Stored::BuiltIn(None),
        is_built_in: false,
        scenarios: scenarios.into_iter().collect::<Result<_, _>>()?,
    })
}

fn scenario(id: String, line: &str) -> Result<Scenario, String> {
    let tree = Tree::of_json(&serde_json::from_str(line).map_err(|error| error.to_string())?);
    let mut case = tree.load()?;
    case.id.clone_from(&id);
    Ok(Scenario {
        id,
        covers: Vec::new(),
        catches: Vec::new(),
        level: "must",
        cases: vec![case],
        document: tree.into_node(),
    })
}
