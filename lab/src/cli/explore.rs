//! `egress-lab explore`

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, io};

use egress_gateway::yaml::printable;
use egress_mutants::{CATALOGUE, Mutant};

use super::{Format, Status, Stop, Threads, progress};
use crate::explore::Exploration;
use crate::report::json;

const USUAL_SECONDS: u64 = 30;

#[derive(clap::Args)]
pub(super) struct Explore {
    /// Stop after this long [default: 30, unless --cases is given]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    seconds: Option<u64>,
    /// Stop after this many cases
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    cases: Option<u64>,
    /// Chooses the cases; give each machine its own
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Search a gateway that has this fault, until it is found
    #[arg(long, value_name = "ID", value_parser = super::mutant)]
    mutant: Option<&'static Mutant>,
    /// Do that for each mutant in turn, and say which are not found
    #[arg(long, conflicts_with_all = ["mutant", "format"])]
    each_mutant: bool,
    /// Write each finding here as a scenario
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    #[command(flatten)]
    threads: Threads,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Explore {
    pub(super) fn run(self, out: &mut impl Write) -> Result<Status, Stop> {
        self.threads.start()?;
        let is_interrupted = Arc::new(AtomicBool::new(false));
        // The second Ctrl-C does not wait.
        signal_hook::flag::register_conditional_default(
            signal_hook::consts::SIGINT,
            Arc::clone(&is_interrupted),
        )?;
        signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&is_interrupted))?;
        if self.each_mutant {
            return self.each_mutant(&is_interrupted, out);
        }
        let exploration = self.explore(self.mutant, &is_interrupted)?;
        let files = self.save(&exploration)?;
        match self.format {
            Format::Json => json::write(&exploration, out)?,
            Format::Text => write_text(&exploration, &files, out)?,
        }
        Ok(if exploration.findings.is_empty() { Status::Sound } else { Status::Failed })
    }

    #[expect(clippy::disallowed_methods, reason = "the user's patience is real time")]
    fn explore(
        &self,
        mutant: Option<&'static Mutant>,
        is_interrupted: &AtomicBool,
    ) -> Result<Exploration, Stop> {
        let (began, most) = (Instant::now(), self.cases.unwrap_or(u64::MAX));
        let limit = self
            .seconds
            .or(self.cases.is_none().then_some(USUAL_SECONDS))
            .map_or(Duration::MAX, Duration::from_secs);
        let (mut exploration, bar) =
            (Exploration::new(self.seed, super::build(mutant)?), progress(self.cases));
        loop {
            exploration.advance(most);
            bar.set_position(exploration.cases);
            bar.set_message(format!("{} found", exploration.findings.len()));
            if exploration.is_done()
                || exploration.cases == most
                || began.elapsed() >= limit
                || is_interrupted.load(Relaxed)
            {
                return Ok(exploration);
            }
        }
    }

    fn each_mutant(
        &self,
        is_interrupted: &AtomicBool,
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        let (mut found, mut tried) = (0, 0);
        for mutant in CATALOGUE.iter().take_while(|_| !is_interrupted.load(Relaxed)) {
            let exploration = self.explore(Some(mutant), is_interrupted)?;
            self.save(&exploration)?;
            let outcome = exploration
                .findings
                .first()
                .map(|it| format!("case {}, {} lines", it.case, it.scenario.lines().count()));
            (found, tried) = (found + usize::from(outcome.is_some()), tried + 1);
            let (word, detail) = outcome.map_or_else(
                || ("MISSED", format!("{} cases", exploration.cases)),
                |detail| ("found", detail),
            );
            writeln!(out, "{word:<7} {:<38} {detail}", mutant.id).and(out.flush())?;
        }
        writeln!(out, "\n{found} of {tried} mutants found")?;
        Ok(if found == CATALOGUE.len() { Status::Sound } else { Status::Failed })
    }

    fn save(&self, exploration: &Exploration) -> io::Result<Vec<PathBuf>> {
        let Exploration { seed, mutant, findings, .. } = exploration;
        let save = |finding: &crate::explore::Discovery| {
            let path = self.out.join(format!(
                "{}-{seed}-{}.yaml",
                mutant.unwrap_or("finding"),
                finding.case
            ));
            let saved =
                fs::create_dir_all(&self.out).and_then(|()| fs::write(&path, &finding.scenario));
            saved
                .map_err(|error| {
                    io::Error::new(
                        error.kind(),
                        format!("cannot write {}: {error}", path.display()),
                    )
                })
                .map(|()| path)
        };
        findings.iter().map(save).collect()
    }
}

fn write_text(
    exploration: &Exploration,
    files: &[PathBuf],
    out: &mut impl Write,
) -> io::Result<()> {
    let Exploration { seed, mutant, cases, findings, situations, .. } = exploration;
    if mutant.is_none() {
        writeln!(out, "Cases that reached each rare situation:\n")?;
        for (name, count) in situations {
            writeln!(
                out,
                "{:>9}  {name}",
                if *count == 0 { "NEVER".to_owned() } else { count.to_string() }
            )?;
        }
        writeln!(out)?;
    }
    let option = mutant.map(|id| format!(" --mutant {id}")).unwrap_or_default();
    for (finding, path) in findings.iter().zip(files) {
        let path = crate::report::quoted(&path.to_string_lossy()).into_owned();
        writeln!(
            out,
            "FOUND in case {}: {:.400}\n  replay: egress-lab trace {}{option}\n",
            finding.case,
            printable(&finding.message),
            printable(&path)
        )?;
    }
    writeln!(
        out,
        "{} of seed {seed}, {} found",
        crate::report::text::counted(*cases as usize, "case"),
        findings.len()
    )
}
