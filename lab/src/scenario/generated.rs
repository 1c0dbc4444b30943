//! The generated corpus: one compressed file with a scenario on each line, as JSON.

use std::io::{self, Read, Write};
use std::sync::Arc;

use egress_gateway::yaml::Source;
use egress_mutants::CATALOGUE;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use rayon::prelude::*;
use serde_json::{Map, Value as Json};

use super::{Scenario, ScenarioFile, Stored, Tree};

/// Its name in a folder of scenarios.
pub const GENERATED_FILE: &str = "generated.jsonl.gz";
const MAX_UNPACKED_MIB: u64 = 256;

/// One scenario of the file.
pub(crate) struct GeneratedLine {
    pub(crate) scenario: Json,
    /// Mutants that it caught when it was chosen. It is tried first for them, and promises nothing.
    pub(crate) catches: Vec<&'static str>,
}

/// The file's bytes.
pub(crate) fn pack(lines: Vec<GeneratedLine>) -> io::Result<Vec<u8>> {
    let mut file = GzEncoder::new(Vec::new(), Compression::best());
    for GeneratedLine { mut scenario, catches } in lines {
        if !catches.is_empty() {
            scenario["catches"] = catches.into();
        }
        writeln!(file, "{scenario}")?;
    }
    file.finish()
}

/// What `read` makes of each of the file's lines and its number.
pub(crate) fn read_lines<T: Send>(
    bytes: &[u8],
    read: impl Fn(usize, GeneratedLine) -> Result<T, String> + Sync,
) -> Result<Vec<T>, String> {
    let mut text = String::new();
    let limit = MAX_UNPACKED_MIB << 20;
    GzDecoder::new(bytes).take(limit).read_to_string(&mut text).map_err(|it| it.to_string())?;
    if text.len() as u64 == limit {
        return Err(format!("it unpacks to more than {MAX_UNPACKED_MIB} MiB"));
    }
    let read_one = |(number, text)| {
        let result = line(text).and_then(|line| read(number, line));
        result.map_err(|why| format!("line {number}: {why}"))
    };
    let lines = Vec::from_iter((1..).zip(text.lines()));
    let results: Vec<_> = lines.into_par_iter().map(read_one).collect();
    results.into_iter().collect()
}

/// Its scenarios, whose ids are `id` and their line's number.
pub(super) fn unpack(id: &str, bytes: &[u8]) -> Result<ScenarioFile, String> {
    Ok(ScenarioFile {
        id: id.to_owned(),
        source: Arc::new(Source::new(GENERATED_FILE, "")),
        snapshot: Stored::BuiltIn(None),
        is_built_in: false,
        scenarios: read_lines(bytes, |number, line| scenario(format!("{id}/{number}"), line))?,
    })
}

fn line(text: &str) -> Result<GeneratedLine, String> {
    let mut keys: Map<String, Json> = serde_json::from_str(text).map_err(|it| it.to_string())?;
    let named = keys.remove("catches").unwrap_or_default();
    // A mutant may have left the catalogue since.
    let known = |id: &Json| Some(CATALOGUE.iter().find(|mutant| id == mutant.id)?.id);
    let catches = named.as_array().into_iter().flatten().filter_map(known).collect();
    Ok(GeneratedLine { scenario: keys.into(), catches })
}

fn scenario(id: String, line: GeneratedLine) -> Result<Scenario, String> {
    let tree = Tree::of_json(&line.scenario);
    let mut case = tree.load()?;
    case.id.clone_from(&id);
    Ok(Scenario {
        id,
        covers: Vec::new(),
        catches: line.catches,
        level: "must",
        cases: vec![case],
        document: tree.into_node(),
    })
}
