//! `egress-lab list`

use std::io::Write;

use egress_mutants::CATALOGUE;
use include_dir::Dir;
use serde_json::{Value, json};

use super::{Files, Format, Status, Stop};
use crate::promises;
use crate::report::{json, shown};

#[derive(clap::Args)]
#[command(override_usage = "egress-lab list [cases|promises|mutants] [OPTIONS] [PATH]...")]
pub(super) struct List {
    #[command(flatten)]
    files: Files,
    /// How to print the list
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl List {
    pub(super) fn run(
        mut self,
        built_in: &'static Dir<'static>,
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        let paths = &mut self.files.paths;
        let named = ["cases", "promises", "mutants"]
            .into_iter()
            .find(|&word| paths.first().is_some_and(|first| first == word));
        paths.drain(..usize::from(named.is_some()));
        let kind = named.unwrap_or("cases");
        let corpus = self.files.load(built_in)?;
        let naming = |is_named: &dyn Fn(&crate::scenario::Scenario) -> bool| {
            Vec::from_iter(corpus.scenarios().filter(|it| is_named(it)).map(|it| &it.id))
        };
        let promise = |id: &&str| {
            let scenarios = naming(&|it| it.covers.contains(id));
            let text = &promises::TEXTS[id];
            let line = format!("{id:<7} {:>3} scenarios  {text}", scenarios.len());
            (line, json!({ "id": id, "text": text, "scenarios": scenarios }))
        };
        let mutant = |it: &egress_mutants::Mutant| {
            let scenarios = naming(&|scenario| scenario.catches.contains(&it.id));
            let line = format!("{:<38} {:<7} {}", it.id, it.breaks, it.why);
            (
                line,
                json!({ "id": it.id, "breaks": it.breaks, "why": it.why, "scenarios": scenarios }),
            )
        };
        let case = |it: crate::scenario::CaseRef<'_>| {
            let id = &it.case.id;
            let name = it.case.name.trim();
            (
                format!("{id}  {name}"),
                json!({ "id": id, "name": name, "covers": it.scenario.covers, "file": it.file.source.name() }),
            )
        };
        let (lines, entries): (Vec<String>, Vec<Value>) = match kind {
            "promises" => promises::IDS.iter().map(promise).unzip(),
            "mutants" => CATALOGUE.iter().map(mutant).unzip(),
            _ => corpus.cases().map(case).unzip(),
        };
        match self.format {
            Format::Json => json::write(&json!({ kind: entries }), out)?,
            Format::Text => lines.iter().try_for_each(|line| writeln!(out, "{}", shown(line)))?,
        }
        Ok(Status::Sound)
    }
}
