//! `egress-lab report`

use std::io::Write;
use std::path::PathBuf;

use include_dir::Dir;

use super::selection::Selection;
use super::{Status, Stop};
use crate::report::release::{Folder, Inputs, Request};
use crate::report::{quoted, shown};

/// They change nothing in a report, so it does not record them. Each takes a value.
const WITHOUT_EFFECT: [&str; 3] = ["--out", "--jobs", "-j"];

#[derive(clap::Args)]
pub(super) struct Report {
    /// Write report.html, report.json, junit.xml and summary.md here
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Compare with this report.json
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Regressions that are meant, each with its reason
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
    /// The result of a shard, an exploration, a subject or `cargo test`; may be repeated
    #[arg(long, value_name = "FILE")]
    include: Vec<PathBuf>,
    /// Try every mutant against every case, and not only those under `catches`
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    selection: Selection,
}

impl Report {
    pub(super) fn run(
        self,
        built_in: &'static Dir<'static>,
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        let folder = Folder::prepare(&self.out, self.baseline.as_deref())?;
        if folder.holds_baseline() {
            return Err(Stop::Usage(format!(
                "a report in {} would replace its own baseline; give --out another folder, and copy \
                 report.json from there once it is ready to ship",
                shown(&self.out.to_string_lossy())
            )));
        }
        let request = Request {
            baseline: self.baseline.as_deref(),
            accept: self.accept.as_deref(),
            includes: &self.include,
            configuration: self.selection.subjects.files(),
            filter: self.selection.filter_options(),
            command: command_line(),
            full: self.full,
        };
        let inputs = Inputs::read(request).map_err(Stop::Input)?;
        self.selection.input.threads.start()?;
        self.selection.play(built_in, |corpus, suites| {
            let (report, warnings) = inputs.report(corpus, suites).map_err(Stop::Input)?;
            warnings.iter().for_each(|warning| eprintln!("{warning}\n"));
            report.save(corpus, &suites[0], &folder)?;
            writeln!(
                out,
                "{}wrote {}",
                report.text(),
                shown(&self.out.join("report.html").to_string_lossy())
            )?;
            Ok(if report.regressions() == 0 { Status::Sound } else { Status::Failed })
        })
    }
}

fn command_line() -> String {
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut line = "egress-lab".to_owned();
    while let Some(word) = words.next() {
        match WITHOUT_EFFECT.iter().find(|&option| word.starts_with(option)) {
            Some(option) if word == *option => drop(words.next()),
            Some(_) => {}
            None => line += &format!(" {}", quoted(&word)),
        }
    }
    line + " --out report"
}
