//! The command line.

mod explore;
mod list;
mod mutants;
mod new;
mod paint;
mod report;
mod run;
mod selection;
mod serve_mutant;
mod subjects;
mod sweep;
mod trace;
mod watch;

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use egress_gateway::yaml::Problem;
use egress_mutants::{CATALOGUE, Mutant};
use include_dir::Dir;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::play::{Build, Setup};
use crate::report::release::Report;
use crate::report::text::counted;
use crate::scenario::{Corpus, LoadError, vocabulary};

/// Runs the egress gateway in a hostile simulated world, from YAML scenarios.
#[derive(Parser)]
#[command(name = "egress-lab", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a scenario from a template
    New(new::New),
    /// Run scenarios
    Run(run::Run),
    /// Load scenarios, and show their mistakes
    Validate(Files),
    /// Show one case's timeline
    Trace(trace::Trace),
    /// Check that the scenarios catch every mutant
    Mutants(mutants::Mutants),
    /// Search for faults with generated scenarios
    Explore(explore::Explore),
    /// Replay scenarios with each kind of fault at each of their moments
    Sweep(sweep::Sweep),
    /// Write the report that goes with a release
    Report(report::Report),
    /// List cases, promises or mutants
    List(list::List),
    /// Print a JSON Schema, for editors and other programs
    Schema {
        #[arg(value_enum, default_value_t)]
        of: Schema,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    ServeMutant(serve_mutant::ServeMutant),
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Schema {
    /// Of a scenario
    #[default]
    Scenario,
    /// Of report.json
    Report,
    /// The keys of a scenario, in Markdown
    Reference,
}

#[derive(Args)]
struct Files {
    /// Scenario files or folders [default: ./scenarios, or else the built-in corpus]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Add the built-in corpus, with ids that begin with `builtin/`
    #[arg(long)]
    builtin: bool,
}

#[derive(Args)]
struct Input {
    #[command(flatten)]
    files: Files,
    /// Varies latency, segment boundaries and the order of tasks
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    threads: Threads,
}

#[derive(Args)]
struct Threads {
    /// How many threads to use [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

/// How a command ended, as its exit status.
#[derive(Clone, Copy)]
enum Status {
    Sound = 0,
    Failed = 1,
    BadInput = 2,
    CannotWork = 3,
}

/// Why a command stopped early.
#[derive(Debug, thiserror::Error)]
enum Stop {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error("error: {0}")]
    Usage(String),
    /// A message that is ready for a terminal.
    #[error("{0}")]
    Input(String),
    #[error("error: {0}")]
    CannotWork(#[from] io::Error),
}

/// Runs the program. `built_in` is the corpus to use where there is no other.
pub fn run(built_in: &'static Dir<'static>) -> ExitCode {
    let mut out = paint::Painted::new(BufWriter::new(io::stdout().lock()));
    let outcome = match Cli::parse().command {
        Command::Run(run) => run.run(built_in, &mut out),
        Command::Trace(trace) => trace.run(built_in, &mut out),
        Command::Mutants(mutants) => mutants.run(built_in, &mut out),
        Command::Explore(explore) => explore.run(built_in, &mut out),
        Command::Sweep(sweep) => sweep.run(built_in, &mut out),
        Command::New(new) => new.run(&mut out),
        Command::Validate(files) => validate(&files, built_in, &mut out),
        Command::Report(report) => report.run(built_in, &mut out),
        Command::List(list) => list.run(built_in, &mut out),
        Command::Schema { of } => print(
            &mut out,
            match of {
                Schema::Scenario => format!("{:#}\n", vocabulary::schema()),
                Schema::Report => format!("{:#}\n", Report::schema()),
                Schema::Reference => vocabulary::reference(),
            },
        ),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "egress-lab", &mut script);
            print(&mut out, script)
        }
        Command::ServeMutant(serve) => serve.run(),
    };
    let status = outcome.and_then(|status| Ok(out.flush().map(|()| status)?)).unwrap_or_else(|stop| {
        // A reader such as `head` that has seen enough needs no message.
        if !matches!(&stop, Stop::CannotWork(error) if error.kind() == io::ErrorKind::BrokenPipe) {
            eprintln!("{stop}");
        }
        if matches!(stop, Stop::CannotWork(_)) { Status::CannotWork } else { Status::BadInput }
    });
    ExitCode::from(status as u8)
}

fn validate(
    files: &Files,
    built_in: &'static Dir<'static>,
    out: &mut impl Write,
) -> Result<Status, Stop> {
    let corpus = files.load(built_in)?;
    let counts = [
        (corpus.files.len(), "file"),
        (corpus.cases().count(), "case"),
        (corpus.warnings.len(), "warning"),
    ];
    print(out, format!("valid: {}\n", counts.map(|(count, noun)| counted(count, noun)).join(", ")))
}

fn print(out: &mut impl Write, bytes: impl AsRef<[u8]>) -> Result<Status, Stop> {
    Ok(out.write_all(bytes.as_ref()).map(|()| Status::Sound)?)
}

impl Status {
    /// That of a sealed copy of this program.
    fn of_exit(status: std::process::ExitStatus) -> Self {
        [Self::Sound, Self::Failed, Self::BadInput]
            .into_iter()
            .find(|&own| status.code() == Some(own as i32))
            .unwrap_or(Self::CannotWork)
    }
}

impl Files {
    fn load(&self, built_in: &'static Dir<'static>) -> Result<Corpus, Stop> {
        let corpus = self.load_quietly(built_in)?;
        corpus.warnings.iter().for_each(|warning| eprintln!("{warning}\n"));
        Ok(corpus)
    }

    fn load_quietly(&self, built_in: &'static Dir<'static>) -> Result<Corpus, LoadError> {
        match (self.own_paths().as_slice(), self.builtin) {
            ([], false) => Corpus::built_in(built_in),
            ([], true) => Corpus::default().with_built_in(built_in),
            (paths, false) => Corpus::load(paths),
            (paths, true) => Corpus::load(paths)?.with_built_in(built_in),
        }
    }

    fn own_paths(&self) -> Vec<PathBuf> {
        let has_usual = self.paths.is_empty() && Path::new(Corpus::FOLDER).is_dir();
        if has_usual { vec![Corpus::FOLDER.into()] } else { self.paths.clone() }
    }
}

impl Input {
    fn setup(&self, mutant: Option<&'static Mutant>) -> Result<Setup, Stop> {
        Ok(Setup { seed: self.seed, build: build(mutant)? })
    }
}

impl Threads {
    fn start(&self) -> io::Result<()> {
        let threads =
            rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, NonZeroUsize::get));
        threads.build_global().map_err(io::Error::other)
    }
}

fn build(mutant: Option<&'static Mutant>) -> io::Result<Build> {
    match mutant {
        Some(Mutant { id, problem: Some(problem), .. }) => {
            Err(io::Error::other(format!("the mutant `{id}` is not in this build: {problem}")))
        }
        Some(_) => Ok(Build::Woven(mutant)),
        None => Ok(Build::Shipped),
    }
}

/// It counts cases, shows only on a terminal, and leaves nothing behind.
fn progress(total: Option<u64>) -> ProgressBar {
    let template = if total.is_some() {
        "{wide_bar} {pos}/{len} cases {msg}"
    } else {
        "{elapsed} {pos} cases {msg}"
    };
    let style = ProgressStyle::with_template(template).expect("it is a valid template");
    ProgressBar::with_draw_target(total, ProgressDrawTarget::stderr())
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}

fn mutant(id: &str) -> Result<&'static Mutant, String> {
    CATALOGUE.iter().find(|mutant| mutant.id == id).ok_or_else(|| {
        let ids: Vec<_> = CATALOGUE.iter().map(|mutant| mutant.id).collect();
        format!("there is no such mutant; {}", Problem::suggestion(id, &ids).unwrap_or_default())
    })
}
