//! `egress-lab run`

use std::io::Write;

use egress_mutants::Mutant;
use include_dir::Dir;

use super::subjects::Subjects;
use super::{Format, Input, Status, Stop};
use crate::play::Setup;
use crate::promises;
use crate::report::{json, scorecard, text};
use crate::scenario::{CaseRef, Corpus};
use crate::subject::seal::{self, Entry};
use crate::suite::{Suite, Summary};

#[derive(clap::Args)]
pub(super) struct Run {
    #[command(flatten)]
    input: Input,
    /// Run only the case with this id, or else those whose id holds this text
    #[arg(long, value_name = "ID")]
    case: Option<String>,
    /// Run only part I of N, counting from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// What to do with snapshots [default: compare those that exist]
    #[arg(long, value_name = "MODE")]
    snapshots: Option<Snapshots>,
    /// Run a gateway that has this fault
    #[arg(long, value_name = "ID", value_parser = super::mutant)]
    mutant: Option<&'static Mutant>,
    #[command(flatten)]
    subjects: Subjects,
    /// Fail if a case that covers this promise is unsupported; may be repeated
    #[arg(long, value_name = "PROMISE", value_parser = promise)]
    require: Vec<&'static str>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Snapshots {
    /// Compare them, and fail a case that has none
    Check,
    /// Store what is observed
    Update,
    /// Leave them out
    Ignore,
}

impl Run {
    pub(super) fn run(
        self,
        built_in: &'static Dir<'static>,
        out: &mut impl Write,
    ) -> Result<Status, Stop> {
        let snapshots = self.snapshot_mode()?;
        let profiles = self.subjects.profiles()?;
        let sealed = match (!profiles.is_empty()).then(seal::enter).transpose()? {
            Some(Entry::Done(status)) => return Ok(Status::of_exit(status)),
            Some(Entry::Inside(sealed)) => Some(sealed),
            None => None,
        };
        let corpus = self.input.load(built_in)?;
        // Only the whole corpus shows that an id is wrong.
        if self.input.paths.is_empty()
            && let Some(id) = profiles.iter().find_map(|profile| profile.unknown_failure(&corpus))
        {
            return Err(Stop::Usage(format!(
                "`expected_failures` lists `{id}`, which is no case or scenario"
            )));
        }
        let (part, parts) = self.shard.unwrap_or((1, 1));
        let cases: Vec<_> = corpus
            .select(self.case.as_deref())?
            .into_iter()
            .skip(part - 1)
            .step_by(parts)
            .collect();
        if cases.is_empty() {
            return Err(Stop::Usage(format!(
                "shard {part}/{parts} holds no case; use fewer shards"
            )));
        }
        if let Some(promise) = self
            .require
            .iter()
            .find(|promise| !cases.iter().any(|it| it.scenario.covers.contains(promise)))
        {
            return Err(Stop::Usage(format!("{promise} is required, but no case covers it")));
        }
        let setup = self.input.setup(self.mutant)?;
        let mut suites = match sealed {
            Some(sealed) => self.subjects.run(&sealed, profiles, &cases, setup)?,
            None => vec![self.simulate(cases, setup, snapshots)?],
        };
        suites.iter_mut().for_each(|suite| suite.require(&self.require));
        self.print(&corpus, &suites, out)?;
        let is_sound = |suite: &Suite<'_>| {
            matches!(suite.summary(), Summary { pass: 1.., fail: 0, inconclusive: 0, error: 0, .. })
        };
        Ok(if suites.iter().all(is_sound) { Status::Sound } else { Status::Failed })
    }

    fn simulate<'a>(
        &self,
        cases: Vec<CaseRef<'a>>,
        setup: Setup,
        snapshots: Option<Snapshots>,
    ) -> Result<Suite<'a>, Stop> {
        if let Some(suite) = self.subjects.simulate_deployed(&cases, setup)? {
            return Ok(suite);
        }
        let mut suite = Suite::run(cases, setup);
        match snapshots {
            None | Some(Snapshots::Check) => suite.check_snapshots(snapshots.is_some())?,
            Some(Snapshots::Update) => {
                eprintln!("snapshot files changed: {}", suite.update_snapshots()?)
            }
            Some(Snapshots::Ignore) => {}
        }
        Ok(suite)
    }

    fn print(
        &self,
        corpus: &Corpus,
        suites: &[Suite<'_>],
        out: &mut impl Write,
    ) -> std::io::Result<()> {
        if let Format::Json = self.format {
            return json::suites(suites, out);
        }
        for (index, suite) in suites.iter().enumerate() {
            out.write_all(if index > 0 { b"\n" } else { b"" })?;
            text::suite(corpus, suite, out)?;
        }
        if suites[0].subject.is_some() { scorecard::write(suites, out) } else { Ok(()) }
    }

    fn snapshot_mode(&self) -> Result<Option<Snapshots>, Stop> {
        let is_as_taken = self.input.seed == 0 && self.mutant.is_none();
        match self.snapshots {
            None if !is_as_taken => Ok(Some(Snapshots::Ignore)),
            Some(Snapshots::Check | Snapshots::Update) if !is_as_taken => Err(Stop::Usage(
                "snapshots are of the shipped gateway at seed 0; drop --seed and --mutant"
                    .to_owned(),
            )),
            Some(Snapshots::Update) if self.case.is_some() || self.shard.is_some() => {
                Err(Stop::Usage(
                    "a snapshot holds a whole file; drop --case and --shard, and name the file"
                        .to_owned(),
                ))
            }
            mode => Ok(mode),
        }
    }
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(part, parts)| Some((part.parse().ok()?, parts.parse().ok()?)));
    numbers
        .filter(|&(part, parts)| (1..=parts).contains(&part))
        .ok_or("write it as I/N, with I from 1 to N")
}

fn promise(id: &str) -> Result<&'static str, String> {
    let advice =
        || egress_gateway::yaml::Problem::suggestion(id, &promises::IDS).unwrap_or_default();
    promises::IDS
        .iter()
        .copied()
        .find(|&known| known == id)
        .ok_or_else(|| format!("there is no such promise; {}", advice()))
}
