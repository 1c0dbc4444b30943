//! `egress-lab mutants`

use std::io::Write;

use egress_mutants::{CATALOGUE, Mutant};
use include_dir::Dir;

use super::{Format, Input, Status, Stop};
use crate::matrix::{Matrix, Row};
use crate::report::{json, text};

#[derive(clap::Args)]
pub(super) struct Mutants {
    #[command(flatten)]
    input: Input,
    /// Judge only this mutant; may be repeated
    #[arg(long, value_name = "ID", value_parser = super::mutant)]
    mutant: Vec<&'static Mutant>,
    /// Go on after the first catch, and run every case that reaches a mutant
    #[arg(long)]
    full: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Mutants {
    pub(super) fn run(
        self,
        built_in: &'static Dir<'static>,
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        let corpus = self.input.load(built_in)?;
        let mutants = if self.mutant.is_empty() { CATALOGUE.iter().collect() } else { self.mutant };
        let table = Matrix::new(&corpus, self.input.seed).table(&mutants, self.full);
        match self.format {
            Format::Text => text::table(&corpus, &table, out)?,
            Format::Json => json::write(&table, out)?,
        }
        let is_sound = table.failing_cases.is_empty() && table.mutants.iter().all(Row::is_sound);
        Ok(if is_sound { Status::Sound } else { Status::Failed })
    }
}
