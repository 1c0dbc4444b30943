//! Tests of the lab itself: that it can fail, repeats itself, and reads files as they were meant.

mod authoring;
mod build_scripts;
mod command_line;
mod decisions;
#[cfg(feature = "weave")]
mod deployed;
mod docs;
#[cfg(feature = "weave")]
mod excuses;
mod explorer;
mod hazards;
mod loading;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(feature = "weave")]
mod mutants;
mod output_files;
mod repeatability;
#[cfg(feature = "weave")]
mod reports;
mod second_parser;
#[cfg(all(target_os = "linux", feature = "weave"))]
mod subjects;
mod sweeps;
mod verdicts;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use egress_lab::scenario::Corpus;

static CORPUS: LazyLock<Corpus> =
    LazyLock::new(|| Corpus::load(&[corpus_folder()]).expect("the corpus loads"));

fn corpus_folder() -> PathBuf {
    Path::new(env!("EGRESS_ROOT")).join(Corpus::FOLDER)
}

fn load(yaml: &str) -> Corpus {
    Corpus::from_text("test.yaml", yaml).unwrap_or_else(|error| panic!("{error}"))
}
