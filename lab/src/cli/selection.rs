//! The options that `run` and `report` share: which cases are played, and against what.

use egress_mutants::Mutant;
use include_dir::Dir;

use super::subjects::Subjects;
use super::{Input, Status, Stop, progress};
use crate::play::Setup;
use crate::promises;
use crate::report::quoted;
use crate::scenario::{CaseRef, Corpus};
use crate::subject::seal::{self, Entry};
use crate::suite::Suite;

/// With `--fail-fast`, the cases between two looks at the results.
const BATCH: usize = 64;

#[derive(clap::Args)]
pub(super) struct Selection {
    #[command(flatten)]
    pub(super) input: Input,
    /// Run only the case with this id, or else those whose id holds this text
    #[arg(long, value_name = "ID")]
    case: Option<String>,
    /// Run only the cases that cover this promise, or whose id or name holds this text; may be repeated
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Stop at the first case that fails
    #[arg(long, conflicts_with_all = ["subject", "config"])]
    fail_fast: bool,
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
    pub(super) subjects: Subjects,
    /// Fail if a case that covers this promise is unsupported; may be repeated
    #[arg(long, value_name = "PROMISE", value_parser = promise)]
    require: Vec<&'static str>,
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

impl Selection {
    /// Plays the cases, and gives `conclude` a suite for each subject.
    pub(super) fn play(
        &self,
        built_in: &'static Dir<'static>,
        conclude: impl FnOnce(&Corpus, &[Suite<'_>]) -> Result<Status, Stop>,
    ) -> Result<Status, Stop> {
        let snapshots = self.snapshot_mode()?;
        let profiles = self.subjects.profiles()?;
        let sealed = match (!profiles.is_empty()).then(seal::enter).transpose()? {
            Some(Entry::Done(status)) => return Ok(Status::of_exit(status)),
            Some(Entry::Inside(sealed)) => Some(sealed),
            None => None,
        };
        let mut corpus = self.input.files.load(built_in)?;
        corpus.recognise_copies(built_in);
        // Only the whole corpus shows that an id is wrong.
        if self.input.files.paths.is_empty()
            && let Some(id) = profiles.iter().find_map(|profile| profile.unknown_failure(&corpus))
        {
            return Err(Stop::Usage(format!(
                "`expected_failures` lists `{id}`, which is no case or scenario"
            )));
        }
        let cases = self.choose(&corpus)?;
        if let Some(promise) = self
            .require
            .iter()
            .find(|promise| !cases.iter().any(|it| it.scenario.covers.contains(promise)))
        {
            return Err(Stop::Usage(format!("{promise} is required, but no case covers it")));
        }
        let setup = self.input.setup(self.mutant)?;
        // Before any subject starts, since one may write to its files.
        let dependencies = self.subjects.dependencies(&profiles)?;
        let mut suites = match sealed {
            Some(sealed) => self.subjects.run(&sealed, profiles, &cases, setup)?,
            None => {
                vec![self.simulate(cases, &self.choose_generated(&corpus), setup, snapshots)?]
            }
        };
        for (suite, dependencies) in suites.iter_mut().zip(dependencies) {
            suite.dependencies = Some(dependencies);
        }
        suites.iter_mut().for_each(|suite| suite.require(&self.require));
        conclude(&corpus, &suites)
    }

    /// Those that leave cases out, as they were given.
    pub(super) fn filter_options(&self) -> Option<String> {
        let texts = self
            .case
            .iter()
            .map(|id| ("--case", id))
            .chain(self.filter.iter().map(|text| ("--filter", text)));
        let options = texts.map(|(option, text)| format!("{option} {}", quoted(text)));
        let shard = self.shard.map(|(part, parts)| format!("--shard {part}/{parts}"));
        options.chain(shard).reduce(|all, option| format!("{all} {option}"))
    }

    fn choose<'a>(&self, corpus: &'a Corpus) -> Result<Vec<CaseRef<'a>>, Stop> {
        let mut cases = corpus.select(self.case.as_deref())?;
        let fits = |it: &CaseRef<'_>, filter: &String| {
            let holds = |text: &str| text.to_lowercase().contains(&filter.to_lowercase());
            it.scenario.covers.iter().any(|id| id.eq_ignore_ascii_case(filter))
                || holds(&it.case.id)
                || holds(&it.case.name)
        };
        if let Some(idle) =
            self.filter.iter().find(|filter| !cases.iter().any(|it| fits(it, filter)))
        {
            return Err(Stop::Usage(format!(
                "no case matches the filter `{}`",
                crate::report::shown(idle)
            )));
        }
        cases.retain(|it| {
            self.filter.is_empty() || self.filter.iter().any(|filter| fits(it, filter))
        });
        let (part, parts) = self.shard.unwrap_or((1, 1));
        let cases = Vec::from_iter(cases.into_iter().skip(part - 1).step_by(parts));
        if cases.is_empty() {
            return Err(Stop::Usage(format!(
                "shard {part}/{parts} holds no case; use fewer shards"
            )));
        }
        Ok(cases)
    }

    /// They cover no promise in particular, so a run that picks cases leaves them out.
    fn choose_generated<'a>(&self, corpus: &'a Corpus) -> Vec<CaseRef<'a>> {
        if self.case.is_some() || !self.filter.is_empty() {
            return Vec::new();
        }
        let (part, parts) = self.shard.unwrap_or((1, 1));
        corpus.generated_cases().skip(part - 1).step_by(parts).collect()
    }

    fn simulate<'a>(
        &self,
        cases: Vec<CaseRef<'a>>,
        generated: &[CaseRef<'a>],
        setup: Setup,
        snapshots: Option<Snapshots>,
    ) -> Result<Suite<'a>, Stop> {
        if let Some(suite) = self.subjects.simulate_deployed(&cases, setup)? {
            return Ok(suite);
        }
        let bar = progress(Some(cases.len() as u64));
        let mut suite = Suite::run(&[], setup, || ());
        for batch in cases.chunks(if self.fail_fast { BATCH } else { cases.len() }) {
            let mut played = Suite::run(batch, setup, || bar.inc(1));
            if matches!(snapshots, None | Some(Snapshots::Check)) {
                played.check_snapshots(snapshots.is_some())?;
            }
            suite.snapshots = played.snapshots;
            let failure = played
                .results
                .iter()
                .position(|(_, result)| self.fail_fast && result.verdict().is_bad());
            suite.results.extend(
                played.results.into_iter().take(failure.map_or(usize::MAX, |index| index + 1)),
            );
            if failure.is_some() {
                break;
            }
        }
        drop(bar);
        if let left @ 1.. = cases.len() - suite.results.len() {
            eprintln!("stopped at the first failure; {left} more not run");
        }
        if snapshots == Some(Snapshots::Update) {
            eprintln!(
                "snapshot files changed: {}",
                suite.update_snapshots(self.input.files.builtin)?
            );
        }
        if !self.fail_fast || suite.is_sound() {
            let bar = progress(Some(generated.len() as u64));
            suite.add_generated(generated, || bar.inc(1));
        }
        Ok(suite)
    }

    fn snapshot_mode(&self) -> Result<Option<Snapshots>, Stop> {
        let is_as_taken = self.input.seed == 0 && self.mutant.is_none();
        match self.snapshots {
            None if !is_as_taken => Ok(Some(Snapshots::Ignore)),
            Some(Snapshots::Check | Snapshots::Update) if !is_as_taken => Err(Stop::Usage(
                "snapshots are of the shipped gateway at seed 0; drop --seed and --mutant"
                    .to_owned(),
            )),
            Some(Snapshots::Update) if self.filter_options().is_some() || self.fail_fast => {
                Err(Stop::Usage(
                    "a snapshot holds a whole file; drop --case, --filter, --shard and --fail-fast, and name the file"
                        .to_owned(),
                ))
            }
            mode => Ok(mode),
        }
    }
}

pub(super) fn shard(text: &str) -> Result<(usize, usize), &'static str> {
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
