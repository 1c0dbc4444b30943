//! `egress-lab explore`

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use egress_gateway::yaml::printable;
use egress_mutants::{CATALOGUE, Mutant};
use rayon::prelude::*;

use super::{Format, Status, Stop, Threads, progress};
use crate::explore::Exploration;
use crate::output_file;
use crate::report::json;

const USUAL_SECONDS: u64 = 30;
/// A search keeps every core busy, but shrinking a finding does not, so this many shrink together.
const MUTANTS_PER_ROUND: usize = 32;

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
        let mut exploration = self.explore(self.mutant, &is_interrupted)?;
        exploration.shrink();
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
        let mut found = 0;
        let mut tried = 0;
        for round in CATALOGUE.chunks(MUTANTS_PER_ROUND) {
            let mut explorations = Vec::new();
            for mutant in round.iter().take_while(|_| !is_interrupted.load(Relaxed)) {
                explorations.push(self.explore(Some(mutant), is_interrupted)?);
            }
            explorations.par_iter_mut().with_max_len(1).for_each(Exploration::shrink);
            for (mutant, exploration) in round.iter().zip(&explorations) {
                self.save(exploration)?;
                writeln!(out, "{}", outcome_line(mutant, exploration))?;
                found += exploration.findings.len();
                tried += 1;
            }
            out.flush()?;
        }
        writeln!(out, "\n{found} of {tried} mutants found")?;
        Ok(if found == CATALOGUE.len() { Status::Sound } else { Status::Failed })
    }

    fn save(&self, exploration: &Exploration) -> io::Result<Vec<PathBuf>> {
        let Exploration { seed, mutant, findings, .. } = exploration;
        let mut paths = Vec::new();
        for finding in findings {
            let name = format!("{}-{seed}-{}.yaml", mutant.unwrap_or("finding"), finding.case);
            let path = self.out.join(name);
            output_file::replace(&path, &finding.scenario)?;
            paths.push(path);
        }
        Ok(paths)
    }
}

fn outcome_line(mutant: &Mutant, exploration: &Exploration) -> String {
    let id = mutant.id;
    match exploration.findings.first() {
        Some(it) => {
            format!("found   {id:<38} case {}, {} lines", it.case, it.scenario.lines().count())
        }
        None => format!("MISSED  {id:<38} {} cases", exploration.cases),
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
