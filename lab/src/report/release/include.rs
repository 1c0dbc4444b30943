//! Results of other runs of the same commit: shards, the explorer, subjects and `cargo test`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::model::{Included, Source};
use super::unusable;
use crate::report::json::Run;
use crate::report::text::{counted, counts};
use crate::scenario::Corpus;

const KINDS: &str =
    "is not the JSON of `run` or `explore`, nor a log of `cargo test` that begins with `commit ID`";

#[derive(Default)]
pub(super) struct Results {
    shards: Vec<(PathBuf, Run)>,
    others: Vec<Included>,
}

#[derive(Deserialize)]
struct Exploration {
    seed: u64,
    cases: usize,
    findings: Vec<Discovery>,
    situations: BTreeMap<String, u64>,
}

#[derive(Deserialize)]
struct Discovery {
    message: String,
}

impl Results {
    pub(super) fn read(paths: &[PathBuf], commit: Option<&str>) -> Result<Self, String> {
        let mut results = Self::default();
        for path in paths {
            results.add(path, &super::read(path)?, commit).map_err(|why| unusable(path, why))?;
        }
        Ok(results)
    }

    pub(super) fn add_subjects(&mut self, runs: impl IntoIterator<Item = Run>) {
        self.others.extend(runs.into_iter().map(|run| Included {
            kind: Source::Subject,
            name: run.subject.unwrap_or_default(),
            is_sound: run.summary.is_sound(),
            outcome: counts(&run.summary),
        }));
    }

    /// A shard's cases become the report's own, and are compared like them.
    pub(super) fn merge_into(
        &mut self,
        own: &mut Run,
        corpus: &Corpus,
    ) -> Result<Vec<Included>, String> {
        let mut cases =
            BTreeMap::from_iter(own.cases.drain(..).map(|case| (case.id.clone(), case)));
        for (path, shard) in self.shards.drain(..) {
            if (&shard.corpus_digest, shard.seed, &shard.subject)
                != (&own.corpus_digest, own.seed, &own.subject)
            {
                return Err(unusable(&path, "was made from another corpus, seed or subject"));
            }
            if (&shard.version, &shard.snapshots) != (&own.version, &own.snapshots) {
                return Err(unusable(
                    &path,
                    "was made by another version, or with another --snapshots",
                ));
            }
            let outcome = counts(&shard.summary);
            self.others.push(Included {
                kind: Source::Shard,
                name: name_of(&path),
                is_sound: true,
                outcome,
            });
            for case in shard.cases {
                // Where shards overlap, a failure stands.
                if cases.get(&case.id).is_none_or(|known| !known.verdict.is_bad()) {
                    cases.insert(case.id.clone(), case);
                }
            }
        }
        own.cases = corpus.cases().filter_map(|it| cases.remove(&it.case.id)).collect();
        Ok(std::mem::take(&mut self.others))
    }

    fn add(&mut self, path: &Path, text: &str, own_commit: Option<&str>) -> Result<(), String> {
        let check = |commit: Option<&str>| {
            let [theirs, ours] = [commit, own_commit].map(|commit| commit.unwrap_or("none"));
            (theirs == ours)
                .then_some(())
                .ok_or(format!("is from the commit {theirs}, and this is {ours}"))
        };
        if let Some(log) = text.strip_prefix("commit ") {
            check(log.split_whitespace().next())?;
            self.others.push(of_tests(path, log));
            return Ok(());
        }
        let mut json: Value =
            serde_json::from_str(text).map_err(|error| format!("{KINDS}: {error}"))?;
        check(json.get("commit").ok_or(KINDS)?.as_str())?;
        if let Some(mutant) = json["mutant"].as_str().or(json["subjects"][0]["mutant"].as_str()) {
            return Err(format!("was made with the mutant {mutant}"));
        }
        let damaged = |error: serde_json::Error| format!("{KINDS}: {error}");
        match () {
            () if json["situations"].is_object() => {
                self.others.push(of_exploration(serde_json::from_value(json).map_err(damaged)?))
            }
            () if json["subjects"].is_array() => self
                .add_subjects(Vec::<Run>::deserialize(json["subjects"].take()).map_err(damaged)?),
            () if json["subject"].is_string() => {
                self.add_subjects([Run::deserialize(json).map_err(damaged)?])
            }
            () => self.shards.push((path.to_owned(), Run::deserialize(json).map_err(damaged)?)),
        }
        Ok(())
    }
}

fn of_exploration(Exploration { seed, cases, findings, situations }: Exploration) -> Included {
    let reached = situations.values().filter(|&&count| count > 0).count();
    let found: String = findings.iter().map(|it| format!("; {}", it.message)).collect();
    Included {
        kind: Source::Explorer,
        name: format!("seed {seed}"),
        is_sound: findings.is_empty() && cases > 0,
        outcome: format!(
            "{}, {reached} of {} rare situations, {} found{found}",
            counted(cases, "case"),
            situations.len(),
            findings.len()
        ),
    }
}

/// A log that breaks off, or in which a build fails, is no pass.
fn of_tests(path: &Path, log: &str) -> Included {
    let starting = |start| log.lines().filter_map(move |line| line.strip_prefix(start));
    let ending = |end| starting("test ").filter_map(move |line| line.strip_suffix(end));
    let (passed, failed) = (ending(" ... ok").count(), Vec::from_iter(ending(" ... FAILED")));
    let is_whole = starting("running ").count() == starting("test result: ").count()
        && starting("error").count() == 0;
    let trouble = match () {
        () if !failed.is_empty() => format!(": {}", failed.join(", ")),
        () if !is_whole || starting("test result: FAILED").count() > 0 => {
            ", but the log breaks off or holds an error".to_owned()
        }
        () => String::new(),
    };
    Included {
        kind: Source::RealPrograms,
        name: name_of(path),
        is_sound: passed > 0 && trouble.is_empty(),
        outcome: format!("{passed} passed, {} failed{trouble}", failed.len()),
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
