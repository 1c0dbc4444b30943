//! `egress-lab mutants`

use std::collections::BTreeSet;
use std::io::Write;

use egress_mutants::{CATALOGUE, Mutant};
use include_dir::Dir;

use super::{Files, Format, Input, Status, Stop};
use crate::diagnosis::Diagnosis;
use crate::matrix::{Fate, Matrix, Row};
use crate::play::{Build, Setup};
use crate::report::{json, mutants};
use crate::scenario::{Corpus, Scenario};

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
    /// Explain this mutant, and if it survives, say why
    #[arg(long, value_name = "ID", value_parser = super::mutant, conflicts_with_all = ["mutant", "full", "format"])]
    show: Option<&'static Mutant>,
    /// Leave the written scenarios out, and use only the generated corpus
    #[arg(long)]
    generated_only: bool,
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
        self.input.threads.start()?;
        let mut corpus = self.input.files.load(built_in)?;
        if self.generated_only {
            if corpus.generated.is_empty() {
                return Err(Stop::Usage(format!("{} has no generated cases", corpus.name)));
            }
            corpus.files.clear();
        }
        if let Some(mutant) = self.show {
            return self.explain(mutant, &corpus, out);
        }
        let Files { paths, builtin } = &self.input.files;
        let is_for_author = self.mutant.is_empty()
            && !builtin
            && !paths.is_empty()
            && paths.iter().all(|path| path.is_file());
        let chosen =
            if self.mutant.is_empty() { CATALOGUE.iter().collect() } else { self.mutant.clone() };
        let mut table = Matrix::new(&corpus, self.input.seed).table(&chosen, self.full);
        if is_for_author {
            let rest = rest_of_corpus(&corpus, built_in)?;
            let is_caught = |mutant: &&Mutant| {
                table.mutants.iter().any(|row| row.id == mutant.id && row.verdict == Fate::Caught)
            };
            for other in Matrix::new(&rest, self.input.seed)
                .rows(&Vec::from_iter(chosen.into_iter().filter(is_caught)), false)
            {
                let own = table.mutants.iter_mut().filter(|row| row.id == other.id);
                own.for_each(|row| {
                    row.already_caught_by = other.caught_by.first().map(|&case| case.to_owned())
                });
            }
        }
        match self.format {
            Format::Text if is_for_author => mutants::for_author(&table, out)?,
            Format::Text => mutants::table(&corpus, &table, out)?,
            Format::Json => json::write(&table, out)?,
        }
        let is_named = |row: &&Row<'_>| corpus.scenarios().any(|it| it.catches.contains(&row.id));
        let mut judged = table.mutants.iter().filter(|row| !is_for_author || is_named(row));
        Ok(if table.failing_cases.is_empty() && judged.all(Row::is_sound) {
            Status::Sound
        } else {
            Status::Failed
        })
    }

    fn explain(
        &self,
        mutant: &'static Mutant,
        corpus: &Corpus,
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        mutants::explain(mutant, corpus, out)?;
        let seed = self.input.seed;
        let matrix = Matrix::new(corpus, seed);
        let row = matrix.row(mutant, false);
        writeln!(out, "\n{}", mutants::row(&row))?;
        if matches!(row.verdict, Fate::Survived | Fate::Unreached) {
            let failing = matrix.table(&[], false).failing_cases;
            for case in &failing {
                writeln!(out, "{case} does not pass without it, and so does not count.")?;
            }
            let setup = Setup { seed, build: Build::Woven(Some(mutant)) };
            mutants::survival(&Diagnosis::of(mutant, corpus, &failing, seed), setup, out)?;
        }
        Ok(Status::Sound)
    }
}

/// `./scenarios` and the built-in corpus, without these scenarios or copies of them.
fn rest_of_corpus(own: &Corpus, built_in: &'static Dir<'static>) -> Result<Corpus, Stop> {
    let mut rest = Files { paths: Vec::new(), builtin: true }.load_quietly(built_in)?;
    let meanings = BTreeSet::from_iter(own.scenarios().map(Scenario::meaning));
    rest.files
        .iter_mut()
        .for_each(|file| file.scenarios.retain(|it| !meanings.contains(&it.meaning())));
    Ok(rest)
}
