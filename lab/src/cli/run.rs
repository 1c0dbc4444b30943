//! `egress-lab run`

use std::io::Write;

use egress_mutants::Mutant;
use include_dir::Dir;

use super::{Format, Input, Status, Stop};
use crate::report::{json, text};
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
        let corpus = self.input.load(built_in)?;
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
        let mut suite = Suite::run(cases, self.input.setup(self.mutant)?);
        match snapshots {
            None | Some(Snapshots::Check) => suite.check_snapshots(snapshots.is_some())?,
            Some(Snapshots::Update) => {
                eprintln!("snapshot files changed: {}", suite.update_snapshots()?)
            }
            Some(Snapshots::Ignore) => {}
        }
        match self.format {
            Format::Text => text::suite(&corpus, &suite, out)?,
            Format::Json => json::suite(&suite, out)?,
        }
        Ok(match suite.summary() {
            Summary { pass: 1.., fail: 0, error: 0, .. } => Status::Sound,
            _ => Status::Failed,
        })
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
