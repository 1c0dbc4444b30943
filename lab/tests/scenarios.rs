//! Each case, each file's snapshot and each mutant, as a test with a name of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::ExitCode;

use egress_lab::matrix::Matrix;
use egress_lab::play::{Setup, play};
use egress_lab::report::{mutants, text};
use egress_lab::scenario::{CaseRef, Corpus, ScenarioFile, Stored};
use egress_lab::snapshots::Snapshot;
use egress_lab::verdict::CaseResult;
use egress_mutants::{CATALOGUE, Mutant};
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use rayon::prelude::*;

fn main() -> ExitCode {
    let trials = match Corpus::load(&[Path::new(env!("EGRESS_ROOT")).join(Corpus::FOLDER)]) {
        Ok(corpus) => trials(Box::leak(Box::new(corpus))),
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::from(2);
        }
    };
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trials(corpus: &'static Corpus) -> Vec<Trial> {
    let matrix: &Matrix = Box::leak(Box::new(Matrix::new(corpus, 0)));
    let cases =
        corpus.all_cases().map(|it| Trial::test(format!("case::{}", it.case.id), move || case(it)));
    let snapshots = corpus
        .files
        .iter()
        .map(|file| Trial::ignorable_test(format!("snapshot::{}", file.id), || snapshot(file)));
    let mutants = CATALOGUE.iter().map(|row| {
        // A build without the weave has no mutants to judge.
        Trial::test(format!("mutant::{}", row.id), || mutant(matrix, row))
            .with_ignored_flag(!cfg!(feature = "weave"))
    });
    let tidy = Trial::test("corpus::has_no_warnings", || match corpus.warnings.as_slice() {
        [] => Ok(()),
        warnings => Err(warnings.join("\n\n").into()),
    });
    // For cargo-mutants, which needs only to know whether any case fails.
    let any = Trial::test("corpus::stops_at_first_failure", move || {
        Vec::from_iter(corpus.all_cases()).into_par_iter().rev().try_for_each(case)
    });
    cases.chain(snapshots).chain(mutants).chain([tidy, any.with_ignored_flag(true)]).collect()
}

fn case(it: CaseRef<'_>) -> Result<(), Failed> {
    let result = CaseResult::of(it.case, Setup::default());
    if result.verdict().is_bad() {
        Err(text::case(it, &result, Setup::default(), "").into())
    } else {
        Ok(())
    }
}

fn snapshot(file: &ScenarioFile) -> Result<Completion, Failed> {
    let Stored::File(path) = &file.snapshot else {
        return Err("the corpus was read from files".into());
    };
    let (Some(folder), Some(name)) = (path.parent(), path.file_stem()) else {
        return Err("it has no name".into());
    };
    let observed: Vec<_> = file
        .cases()
        .map(|it| (it.case, play(&it.case.script, Setup::default()).trace.observations()))
        .collect();
    let text =
        Snapshot::text(observed.iter().map(|(case, observations)| (*case, observations.as_str())));
    let compare = || {
        insta::with_settings!({ snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name.display().to_string(), text);
        });
    };
    if path.exists() || std::env::var_os("CI").is_some() {
        compare();
        return Ok(Completion::Completed);
    }
    // insta leaves the new snapshot for review, and then panics.
    let _ = catch_unwind(AssertUnwindSafe(compare));
    Ok(Completion::ignored_with("no snapshot yet; see `cargo insta review`"))
}

fn mutant(matrix: &Matrix<'_>, mutant: &'static Mutant) -> Result<(), Failed> {
    let row = matrix.row(mutant, false);
    if row.is_sound() { Ok(()) } else { Err(mutants::row(&row).into()) }
}
