//! Results of other runs of the same commit: shards, the explorer, subjects and `cargo test`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::model::{Included, Source, SubjectResults};
use super::unusable;
use crate::report::json::{Case, Run};
use crate::report::provenance::scenario_digest;
use crate::report::text::{counted, counts};
use crate::scenario::Corpus;
use crate::suite::{Summary, own_cases_show_nothing};
use crate::verdict::Verdict;

const KINDS: &str =
    "is not the JSON of `run` or `explore`, nor a log of `cargo test` that begins with `commit ID`";

#[derive(Default)]
pub(super) struct Results {
    shards: Vec<(PathBuf, Run)>,
    subjects: Vec<(String, SubjectResults)>,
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

    /// Shards of one subject become one result. Others of the same name are numbered.
    pub(super) fn add_subject(&mut self, run: Run) {
        let name = run.subject.unwrap_or_default();
        let new = SubjectResults {
            dependencies: run.dependencies.unwrap_or_default(),
            scores_strict_apart: run.strict.is_some(),
            scenarios: run.scenarios,
            cases: run.cases,
        };
        for number in 1.. {
            let name = if number == 1 { name.clone() } else { format!("{name} #{number}") };
            match self.subjects.iter_mut().find(|(known, _)| *known == name) {
                None => return self.subjects.push((name, new)),
                Some((_, known)) if is_same_subject(known, &new) => {
                    known.scenarios.extend(new.scenarios);
                    let cases = known.cases.drain(..).chain(new.cases);
                    known.cases = merged(cases).into_values().collect();
                    return;
                }
                Some(_) => {}
            }
        }
    }

    /// A shard's cases become the report's own, and are compared like them.
    pub(super) fn merge_into(
        &mut self,
        own: &mut Run,
        corpus: &Corpus,
    ) -> Result<Vec<Included>, String> {
        let mut cases = std::mem::take(&mut own.cases);
        for (path, shard) in self.shards.drain(..) {
            if (&shard.corpus_digest, shard.seed, &shard.subject)
                != (&own.corpus_digest, own.seed, &own.subject)
            {
                return Err(unusable(&path, "was made from another corpus, seed or subject"));
            }
            if shard.snapshots != own.snapshots {
                return Err(unusable(&path, "was made with another --snapshots"));
            }
            let outcome = counts(&shard.summary);
            self.others.push(Included::new(Source::Shard, name_of(&path), true, outcome));
            cases.extend(shard.cases);
        }
        let mut cases = merged(cases);
        own.cases = corpus.cases().filter_map(|it| cases.remove(&it.case.id)).collect();
        for (name, subject) in self.subjects.drain(..) {
            self.others.push(of_subject(name, subject, corpus)?);
        }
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
            () if json["subjects"].is_array() => {
                for run in Vec::<Run>::deserialize(json["subjects"].take()).map_err(damaged)? {
                    self.add_run(path, run)?;
                }
            }
            () => self.add_run(path, Run::deserialize(json).map_err(damaged)?)?,
        }
        Ok(())
    }

    fn add_run(&mut self, path: &Path, run: Run) -> Result<(), String> {
        if run.version != env!("CARGO_PKG_VERSION") || run.scenarios.is_empty() {
            return Err("was made by another version of egress-lab; run it again".to_owned());
        }
        // The commit says nothing of files that were edited since, or outside a repository.
        if let Some(file) = run.dependencies.as_ref().and_then(|it| it.stale_file()) {
            return Err(format!("was made before {file} changed; run it again"));
        }
        match run.subject {
            Some(_) => self.add_subject(run),
            None => self.shards.push((path.to_owned(), run)),
        }
        Ok(())
    }
}

fn is_same_subject(one: &SubjectResults, other: &SubjectResults) -> bool {
    let agrees = |(id, digest)| other.scenarios.get(id).is_none_or(|other| other == digest);
    one.dependencies.digests == other.dependencies.digests && one.scenarios.iter().all(agrees)
}

/// Where shards overlap, the worse result stands.
fn merged(cases: impl IntoIterator<Item = Case>) -> BTreeMap<String, Case> {
    let badness = |case: &Case| (case.verdict.is_bad(), case.verdict != Verdict::Pass);
    let mut by_id = BTreeMap::new();
    for case in cases {
        if by_id.get(&case.id).is_none_or(|known| badness(&case) >= badness(known)) {
            by_id.insert(case.id.clone(), case);
        }
    }
    by_id
}

fn of_subject(name: String, subject: SubjectResults, corpus: &Corpus) -> Result<Included, String> {
    for scenario in corpus.scenarios() {
        if subject.scenarios.get(&scenario.id).is_some_and(|it| *it != scenario_digest(scenario)) {
            return Err(crate::report::shown(&format!(
                "error: `{name}` was tested with another text of the scenario `{}`; run it again",
                scenario.id
            )));
        }
    }
    let cases = subject.cases.iter();
    let deciding = cases.clone().filter(|case| !case.is_scored_apart(subject.scores_strict_apart));
    let summary = Summary::of(deciding.map(|case| case.verdict));
    let mut outcome = counts(&summary);
    let shows_nothing = own_cases_show_nothing(cases.map(|case| (case.id.as_str(), case.verdict)));
    if shows_nothing && summary.pass > 0 {
        outcome += ", but only built-in cases passed";
    }
    let included =
        Included::new(Source::Subject, name, summary.is_sound() && !shows_nothing, outcome);
    Ok(Included { subject: Some(subject), ..included })
}

fn of_exploration(Exploration { seed, cases, findings, situations }: Exploration) -> Included {
    let reached = situations.values().filter(|&&count| count > 0).count();
    let found: String = findings.iter().map(|it| format!("; {}", it.message)).collect();
    let outcome = format!(
        "{}, {reached} of {} rare situations, {} found{found}",
        counted(cases, "case"),
        situations.len(),
        findings.len()
    );
    let is_sound = findings.is_empty() && cases > 0;
    Included::new(Source::Explorer, format!("seed {seed}"), is_sound, outcome)
}

/// A log that breaks off, or in which a build fails, is no pass.
fn of_tests(path: &Path, log: &str) -> Included {
    let starting = |start| log.lines().filter_map(move |line| line.strip_prefix(start));
    let ending = |end| starting("test ").filter_map(move |line| line.strip_suffix(end));
    let passed = ending(" ... ok").count();
    let failed = Vec::from_iter(ending(" ... FAILED"));
    let is_whole = starting("running ").count() == starting("test result: ").count()
        && starting("error").count() == 0;
    let trouble = match () {
        () if !failed.is_empty() => format!(": {}", failed.join(", ")),
        () if !is_whole || starting("test result: FAILED").count() > 0 => {
            ", but the log breaks off or holds an error".to_owned()
        }
        () => String::new(),
    };
    let outcome = format!("{passed} passed, {} failed{trouble}", failed.len());
    let is_sound = passed > 0 && trouble.is_empty();
    let tests = BTreeSet::from_iter(ending(" ... ok").chain(failed));
    Included {
        tests: Some(tests.into_iter().map(without_line_number).collect()),
        ..Included::new(Source::RealPrograms, name_of(path), is_sound, outcome)
    }
}

/// The name of a documentation test ends in one, which changes with any edit above it.
fn without_line_number(test: &str) -> String {
    test.split(" (line ").next().unwrap_or(test).to_owned()
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
