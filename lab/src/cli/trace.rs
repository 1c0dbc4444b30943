//! `egress-lab trace`

use std::io::Write;

use egress_mutants::Mutant;
use include_dir::Dir;

use super::{Input, Status, Stop};
use crate::play::play;
use crate::report::text;
use crate::verdict::CaseResult;

#[derive(clap::Args)]
pub(super) struct Trace {
    #[command(flatten)]
    input: Input,
    /// The case's id, or part of it [default: the first case]
    #[arg(long, value_name = "ID")]
    case: Option<String>,
    /// Run a gateway that has this fault
    #[arg(long, value_name = "ID", value_parser = super::mutant)]
    mutant: Option<&'static Mutant>,
}

impl Trace {
    pub(super) fn run(
        self,
        built_in: &'static Dir<'static>,
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        let corpus = self.input.load(built_in)?;
        let cases = corpus.select(self.case.as_deref())?;
        let (it, setup) = (cases[0], self.input.setup(self.mutant)?);
        if cases.len() > 1 {
            eprintln!("showing the first of {} cases; choose another with --case", cases.len());
        }
        // Playing it twice is safe: one seed gives one trace.
        let result = CaseResult::of(it.case, setup);
        write!(
            out,
            "{}\n{}",
            play(&it.case.script, setup).trace,
            text::case(it, &result, setup, "")
        )?;
        Ok(if result.findings.is_empty() { Status::Sound } else { Status::Failed })
    }
}
