//! Results for programs.

use std::collections::BTreeMap;
use std::io::{self, Write};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::provenance::{self, corpus_digest, scenario_digest};
use super::replay_command;
use super::scorecard::{Score, scores};
use crate::scenario::{CaseRef, Corpus};
use crate::subject::Dependencies;
use crate::suite::{Suite, Summary};
use crate::verdict::{CaseResult, Finding, Kind, Verdict};

/// What `run` prints for one subject.
#[derive(Deserialize, Serialize)]
pub(super) struct Run {
    pub(super) version: String,
    pub(super) corpus_digest: String,
    pub(super) snapshots: String,
    pub(super) seed: u64,
    pub(super) mutant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) dependencies: Option<Dependencies>,
    /// The digest of each scenario that has a case here.
    #[serde(default)]
    pub(super) scenarios: BTreeMap<String, String>,
    pub(super) cases: Vec<Case>,
    pub(super) summary: Summary,
    /// Generated cases that passed are only counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) generated_passed: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) strict: Option<Summary>,
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    scorecard: Option<Vec<Score>>,
}

/// One case's result.
#[derive(Deserialize, JsonSchema, Serialize)]
pub(super) struct Case {
    pub(super) id: String,
    /// The id of its scenario.
    pub(super) scenario: String,
    pub(super) verdict: Verdict,
    pub(super) name: String,
    pub(super) level: String,
    pub(super) covers: Vec<String>,
    /// The reason for `gap`, `unsupported` or `inconclusive`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) why: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) findings: Vec<Found>,
    /// What did not hold, and the fault or the known gap that accounts for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) excuses: Vec<String>,
    /// The command that shows a failure again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) replay: Option<String>,
    /// Its lookups and sockets, each after the number of its step.
    pub(super) observed: Vec<String>,
}

/// One thing that is wrong with a case.
#[derive(Deserialize, JsonSchema, Serialize)]
pub(super) struct Found {
    pub(super) kind: Kind,
    pub(super) invariant: Option<String>,
    pub(super) step: Option<usize>,
    pub(super) line: Option<usize>,
    pub(super) message: String,
    pub(super) saw: Vec<String>,
}

/// The cases and counts of each subject, as one object.
pub(crate) fn suites(
    corpus: &Corpus,
    suites: &[Suite<'_>],
    out: &mut impl Write,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Several {
        subjects: Vec<Run>,
    }
    match suites {
        [one] => write(&Run::of(corpus, one), out),
        all => {
            write(&Several { subjects: all.iter().map(|it| Run::of(corpus, it)).collect() }, out)
        }
    }
}

/// Any result, indented, with the commit that the working folder is at.
pub(crate) fn write(result: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Stamped<T> {
        commit: Option<String>,
        #[serde(flatten)]
        result: T,
    }
    serde_json::to_writer_pretty(&mut *out, &Stamped { commit: provenance::commit(), result })?;
    writeln!(out)
}

impl Run {
    pub(super) fn of(corpus: &Corpus, suite: &Suite<'_>) -> Self {
        let mut scenarios = BTreeMap::new();
        for (it, _) in &suite.results {
            scenarios.entry(it.scenario.id.clone()).or_insert_with(|| scenario_digest(it.scenario));
        }
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            corpus_digest: corpus_digest(corpus),
            snapshots: suite.snapshots.to_owned(),
            seed: suite.setup.seed,
            mutant: suite.setup.build.mutant().map(|mutant| mutant.id.to_owned()),
            subject: suite.subject.clone(),
            dependencies: suite.dependencies.clone(),
            scenarios,
            cases: suite.results.iter().map(|(it, result)| Case::of(*it, result, suite)).collect(),
            summary: suite.summary(),
            generated_passed: suite.generated_passed,
            strict: suite.strict_summary(),
            scorecard: suite.subject.as_ref().map(|_| scores(suite)),
        }
    }
}

impl Case {
    pub(super) fn of(it: CaseRef<'_>, result: &CaseResult, suite: &Suite<'_>) -> Self {
        Self {
            id: it.case.id.clone(),
            scenario: it.scenario.id.clone(),
            verdict: result.verdict(),
            name: it.case.name.trim().to_owned(),
            level: it.scenario.level.to_owned(),
            covers: it.scenario.covers.iter().map(|&id| id.to_owned()).collect(),
            why: result.standing.as_ref().map(|(_, why)| why.trim().to_owned()),
            findings: result.findings.iter().map(|finding| Found::of(it, finding)).collect(),
            excuses: result.excuses.clone(),
            replay: (!result.findings.is_empty())
                .then(|| replay_command(it, suite.setup, &suite.options)),
            observed: observed(&result.observations),
        }
    }

    /// Whether it was played and judged.
    pub(super) fn has_run(&self) -> bool {
        matches!(self.verdict, Verdict::Pass | Verdict::Gap | Verdict::Fail)
    }

    pub(super) fn is_scored_apart(&self, scores_strict_apart: bool) -> bool {
        scores_strict_apart && self.level == "strict"
    }

    /// What went wrong first, or else why it was set aside.
    pub(super) fn trouble(&self) -> String {
        let first =
            self.findings.iter().find(|found| found.invariant.is_some()).or(self.findings.first());
        first.map(ToString::to_string).or(self.why.clone()).unwrap_or_default()
    }
}

impl Found {
    fn of(it: CaseRef<'_>, finding: &Finding) -> Self {
        Self {
            kind: finding.kind,
            invariant: finding.invariant.map(str::to_owned),
            step: finding.step.map(|index| index + 1),
            line: match finding.step {
                Some(index) if !it.case.is_generated => {
                    Some(it.file.source.line_at(it.case.script.steps[index].span).0)
                }
                _ => None,
            },
            message: finding.message.clone(),
            saw: finding.saw.clone(),
        }
    }
}

impl std::fmt::Display for Found {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.step.iter().try_for_each(|step| write!(f, "step {step}: "))?;
        self.invariant.iter().try_for_each(|name| write!(f, "broke {name}: "))?;
        f.write_str(&self.message)
    }
}

fn observed(snapshot: &str) -> Vec<String> {
    let mut step = "";
    let line = |line| match str::strip_prefix(line, "    ") {
        Some(seen) => Some(format!("{step}: {seen}")),
        None => {
            step = line.split(':').next()?.trim();
            None
        }
    };
    snapshot.lines().filter_map(line).collect()
}
