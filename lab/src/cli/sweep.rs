//! `egress-lab sweep`

use std::io::{self, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use egress_gateway::yaml::printable;
use egress_mutants::Mutant;
use include_dir::Dir;

use super::{Format, Input, Status, Stop, progress};
use crate::output_file;
use crate::report::text::counted;
use crate::report::{json, quoted};
use crate::sweep::{self, Choice, FaultKind};

#[derive(clap::Args)]
pub(super) struct Sweep {
    #[command(flatten)]
    input: Input,
    /// Sweep only this case or scenario
    #[arg(long, value_name = "ID")]
    case: Option<String>,
    /// Inject only this kind of fault; may be repeated
    #[arg(long, value_name = "KIND")]
    fault: Vec<FaultKind>,
    /// Do only part I of N of the replays, counting from 1
    #[arg(long, value_name = "I/N", value_parser = super::selection::shard)]
    shard: Option<(usize, usize)>,
    /// Sweep a gateway that has this fault, until it is found
    #[arg(long, value_name = "ID", value_parser = super::mutant)]
    mutant: Option<&'static Mutant>,
    /// Write each finding here as a scenario
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Sweep {
    pub(super) fn run(
        self,
        built_in: &'static Dir<'static>,
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        self.input.threads.start()?;
        let corpus = self.input.files.load(built_in)?;
        let cases = corpus.select(self.case.as_deref())?;
        let setup = self.input.setup(self.mutant)?;
        let bar = progress(Some(cases.len() as u64));
        let choice = Choice { kinds: self.fault.clone(), shard: self.shard.unwrap_or((1, 1)) };
        let sweep = sweep::Sweep::of(&cases, setup, &choice, || bar.inc(1));
        drop(bar);
        let files = self.save(&sweep)?;
        match self.format {
            Format::Json => json::write(&sweep, out)?,
            Format::Text => write_text(&sweep, &files, out)?,
        }
        Ok(if sweep.is_sound() { Status::Sound } else { Status::Failed })
    }

    fn save(&self, sweep: &sweep::Sweep) -> io::Result<Vec<PathBuf>> {
        let shard = self.shard.map(|(part, _)| format!("{part}-")).unwrap_or_default();
        let mut paths = Vec::new();
        for (number, finding) in (1..).zip(&sweep.findings) {
            let name = format!("{}-swept-{shard}{number}.yaml", sweep.mutant.unwrap_or("finding"));
            let path = self.out.join(name);
            output_file::replace(&path, &finding.scenario)?;
            paths.push(path);
        }
        Ok(paths)
    }
}

fn write_text(sweep: &sweep::Sweep, files: &[PathBuf], out: &mut impl Write) -> io::Result<()> {
    let option = sweep.mutant.map(|id| format!(" --mutant {id}")).unwrap_or_default();
    for (finding, path) in sweep.findings.iter().zip(files) {
        let replays = counted(finding.replays as usize, "replay");
        let fault = match finding.fault.and_then(|kind| kind.to_possible_value()) {
            Some(kind) => format!("with the fault `{}`", kind.get_name()),
            None => "as it stands".to_owned(),
        };
        writeln!(out, "FOUND in {}, {fault} ({replays} alike)", printable(&finding.case))?;
        writeln!(out, "  {:.400}", printable(&finding.message))?;
        let path = path.to_string_lossy();
        writeln!(out, "  replay: egress-lab trace {}{option}\n", printable(&quoted(&path)))?;
    }
    for it in &sweep.unswept {
        let verdict = format!("{:?}", it.verdict).to_lowercase();
        let case = printable(&it.case);
        writeln!(out, "NOT SWEPT {case}: with no fault, its verdict is `{verdict}`")?;
        writeln!(out, "  replay: {}\n", printable(&it.replay))?;
    }
    if sweep.swept > 0 && sweep.hits == 0 {
        writeln!(out, "no fault was injected, so this sweep shows nothing")?;
    }
    if sweep.swept > 0 && sweep.findings.is_empty() {
        for kind in sweep.idle_faults.iter().filter_map(ValueEnum::to_possible_value) {
            writeln!(out, "the fault `{}` had nothing to hit", kind.get_name())?;
        }
        if let Some(id) = sweep.mutant {
            writeln!(out, "the mutant {id} was not found")?;
        }
    }
    writeln!(
        out,
        "{} swept in {}: {}",
        counted(sweep.swept, "case"),
        counted(sweep.cases as usize, "replay"),
        counted(sweep.findings.len(), "finding")
    )
}
