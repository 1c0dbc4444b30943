//! `egress-lab explore`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use egress_gateway::host::Host;
use egress_gateway::os::Os;
use egress_gateway::yaml::printable;
use egress_mutants::{CATALOGUE, Mutant};

use include_dir::Dir;

use super::{Format, Status, Stop, Threads, progress};
use crate::explore::{Candidates, Exploration, Explorer, Renewal, World};
use crate::output_file;
use crate::report::json;
use crate::scenario::{Corpus, GENERATED_FILE, GeneratedLine, pack, read_lines};

const DEFAULT_SECONDS: u64 = 30;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("for_mutants").args(["each_mutant", "renew"])))]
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
    /// Do that for each mutant, and say which are not found
    #[arg(long, conflicts_with_all = ["mutant", "format"])]
    each_mutant: bool,
    /// With --each-mutant or --renew, only the mutants whose promise begins so; may be repeated
    #[arg(long, value_name = "PROMISE", requires = "for_mutants")]
    breaks: Vec<String>,
    /// Make only this kind of world
    #[arg(long, value_enum)]
    world: Option<World>,
    /// Write each finding as it was generated, which is quicker
    #[arg(long)]
    no_shrink: bool,
    /// Write the best of the cases that pass to this folder of scenarios, as its
    /// generated corpus [default: scenarios]
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = Corpus::FOLDER, conflicts_with_all = ["mutant", "each_mutant"])]
    renew: Option<PathBuf>,
    /// With --renew, about how long the corpus may take to play on one core
    #[arg(long, value_name = "TIME", default_value = "2300ms", requires = "renew", value_parser = humantime::parse_duration)]
    budget: Duration,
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
    pub(super) fn run(
        self,
        built_in: &'static Dir<'static>,
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        self.threads.start()?;
        let is_interrupted = Arc::new(AtomicBool::new(false));
        // The second Ctrl-C does not wait.
        signal_hook::flag::register_conditional_default(
            signal_hook::consts::SIGINT,
            Arc::clone(&is_interrupted),
        )?;
        signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&is_interrupted))?;
        if let Some(folder) = self.renew.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Stop::Usage(format!("{} is not a folder", folder.display())));
        }
        let old = self.renew.as_deref().map(old_corpus).transpose()?.unwrap_or_default();
        let explorer = self.explore(&self.mutants()?, &is_interrupted);
        if self.each_mutant {
            return self.list_mutants(&explorer.explorations, out);
        }
        let exploration = &explorer.explorations[0];
        let files = self.save(exploration)?;
        match self.format {
            Format::Json => json::write(exploration, out)?,
            Format::Text => write_text(exploration, &files, out)?,
        }
        if let (Some(folder), Some(candidates)) = (&self.renew, explorer.candidates)
            && !is_interrupted.load(Relaxed)
        {
            let mutants = self.unnamed_mutants(built_in)?;
            let renewal = Renewal::of(candidates, self.budget.as_micros() as u64, &mutants, old);
            write_corpus(renewal, mutants.len(), &folder.join(GENERATED_FILE))?;
        }
        Ok(if exploration.findings.is_empty() { Status::Sound } else { Status::Failed })
    }

    /// Those that are left to the generated corpus.
    fn unnamed_mutants(
        &self,
        built_in: &'static Dir<'static>,
    ) -> Result<Vec<&'static Mutant>, Stop> {
        let written = Corpus::built_in_written(built_in)?;
        let is_named = |id| written.scenarios().any(|it| it.catches.contains(&id));
        Ok(self.chosen_mutants().filter(|it| it.problem.is_none() && !is_named(it.id)).collect())
    }

    fn chosen_mutants(&self) -> impl Iterator<Item = &'static Mutant> {
        CATALOGUE.iter().filter(|mutant| {
            self.breaks.is_empty() || self.breaks.iter().any(|it| mutant.breaks.starts_with(it))
        })
    }

    fn mutants(&self) -> Result<Vec<&'static Mutant>, Stop> {
        let mutants = match self.each_mutant {
            true => Vec::from_iter(self.chosen_mutants()),
            false => Vec::from_iter(self.mutant),
        };
        if self.each_mutant && mutants.is_empty() {
            return Err(Stop::Usage("no mutant breaks such a promise".to_owned()));
        }
        for &mutant in &mutants {
            super::build(Some(mutant))?;
        }
        Ok(mutants)
    }

    #[expect(clippy::disallowed_methods, reason = "the user's patience is real time")]
    fn explore(&self, mutants: &[&'static Mutant], is_interrupted: &AtomicBool) -> Explorer {
        let began = Instant::now();
        let most = self.cases.unwrap_or(u64::MAX);
        let limit = self
            .seconds
            .or(self.cases.is_none().then_some(DEFAULT_SECONDS))
            .map_or(Duration::MAX, Duration::from_secs);
        let mut explorer = Explorer::new(self.seed, self.world, mutants);
        if self.renew.is_some() {
            explorer.candidates = Some(Candidates::default());
        }
        let bar = progress(self.cases);
        loop {
            explorer.advance(most);
            let found: usize = explorer.explorations.iter().map(|it| it.findings.len()).sum();
            bar.set_position(explorer.cases());
            bar.set_message(format!("{found} found"));
            // The searches that are left share the cores, and each may have the whole limit.
            let is_over = began.elapsed() >= limit.saturating_mul(explorer.unfinished() as u32);
            if is_over || explorer.cases() == most || is_interrupted.load(Relaxed) {
                break;
            }
        }
        if !self.no_shrink {
            explorer.shrink();
        }
        explorer
    }

    fn list_mutants(
        &self,
        explorations: &[Exploration],
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        for exploration in explorations {
            self.save(exploration)?;
            writeln!(out, "{}", outcome_line(exploration))?;
        }
        let found = explorations.iter().filter(|it| !it.findings.is_empty()).count();
        writeln!(out, "\n{found} of {} mutants found", explorations.len())?;
        Ok(if found == explorations.len() { Status::Sound } else { Status::Failed })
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

/// The generated corpus that a folder has, if any.
fn old_corpus(folder: &Path) -> Result<Vec<GeneratedLine>, Stop> {
    let path = folder.join(GENERATED_FILE);
    if !path.exists() {
        return Ok(Vec::new());
    }
    let bytes = Os::default().read_file(&path).map_err(|error| error.to_string());
    let lines = bytes.and_then(|bytes| read_lines(&bytes, |_, line| Ok(line)));
    lines.map_err(|why| Stop::Usage(format!("cannot read {}: {why}; delete it", path.display())))
}

fn write_corpus(renewal: Renewal, mutants: usize, path: &Path) -> io::Result<()> {
    let Renewal { lines, shown, met, kept_for, missed } = renewal;
    let count = lines.len();
    output_file::replace(path, pack(lines)?)?;
    let path = path.display();
    eprintln!(
        "wrote {path} with {count} cases, which show {shown} of the {met} features that were met"
    );
    let caught = mutants - kept_for.len() - missed.len();
    eprintln!(
        "of {mutants} mutants that no written scenario names, the cases with the most features catch {caught}"
    );
    kept_for.iter().for_each(|id| eprintln!("  kept a case for {id}"));
    missed.iter().for_each(|id| eprintln!("  FOUND NO CASE for {id}"));
    Ok(())
}

fn outcome_line(exploration: &Exploration) -> String {
    let id = exploration.mutant.unwrap_or_default();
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
