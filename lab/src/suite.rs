//! Runs many cases on all cores, and holds them against their snapshots.

use std::io;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::play::Setup;
use crate::scenario::{CaseRef, Corpus, Stored};
use crate::snapshots::Snapshot;
use crate::subject::Dependencies;
use crate::verdict::{CaseResult, Finding, Kind, Verdict};

const HOW_TO_ACCEPT: &str = "if that is right, run with `--snapshots update`";

/// Cases and their results, in the order in which the cases were given.
pub(crate) struct Suite<'a> {
    /// How they were played.
    pub setup: Setup,
    /// What was tested, unless it was our gateway in simulation under each scenario's policy.
    pub subject: Option<String>,
    /// What that subject's behaviour depends on.
    pub dependencies: Option<Dependencies>,
    /// The options that name it on a command line, each after a space.
    pub options: String,
    /// Whether `strict` cases are counted apart, and cannot fail the run.
    pub scores_strict_apart: bool,
    /// Which snapshots they were compared with: `all`, the `existing` ones, or `none`.
    pub snapshots: &'static str,
    /// The results. Of the generated cases, only those that did not pass are here.
    pub results: Vec<(CaseRef<'a>, CaseResult)>,
    /// How many generated cases passed, if they were played.
    pub generated_passed: Option<usize>,
}

/// How many cases had each verdict.
#[derive(Debug, PartialEq, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Summary {
    pub pass: usize,
    pub fail: usize,
    pub gap: usize,
    pub unsupported: usize,
    pub inconclusive: usize,
    pub error: usize,
}

impl<'a> Suite<'a> {
    /// Plays and judges every case, and calls `tick` after each.
    pub(crate) fn run(cases: &[CaseRef<'a>], setup: Setup, tick: impl Fn() + Sync) -> Self {
        Self {
            setup,
            subject: None,
            dependencies: None,
            options: String::new(),
            scores_strict_apart: false,
            snapshots: "none",
            generated_passed: None,
            results: cases
                .par_iter()
                .map(|&it| (it, CaseResult::of(it.case, setup)))
                .inspect(|_| tick())
                .collect(),
        }
    }

    /// Plays generated cases too, if there are any.
    pub(crate) fn add_generated(&mut self, cases: &[CaseRef<'a>], tick: impl Fn() + Sync) {
        if cases.is_empty() {
            return;
        }
        let mut failed = Self::run(cases, self.setup, tick).results;
        failed.retain(|(_, result)| result.verdict().is_bad());
        self.generated_passed = Some(cases.len() - failed.len());
        self.results.extend(failed);
    }

    /// Fails each case that differs from its snapshot, and if `required`, each that has none.
    pub(crate) fn check_snapshots(&mut self, required: bool) -> io::Result<()> {
        self.snapshots = if required { "all" } else { "existing" };
        for of_one_file in
            self.results.chunk_by_mut(|(one, _), (next, _)| std::ptr::eq(one.file, next.file))
        {
            if of_one_file[0].0.case.is_generated {
                continue;
            }
            let file = of_one_file[0].0.file;
            let snapshot = Snapshot::read(file)?;
            for (it, result) in of_one_file.iter_mut() {
                result.findings.extend(
                    match snapshot.as_ref().and_then(|snapshot| snapshot.get(it.case)) {
                        Some(stored) => Finding::of_difference(
                            stored,
                            &result.observations,
                            &format!(
                                "the lookups or sockets differ from the snapshot; {HOW_TO_ACCEPT}"
                            ),
                        ),
                        None => required.then(|| snapshot_finding("this case has no snapshot")),
                    },
                );
            }
            if let Some(key) =
                snapshot.as_ref().and_then(|snapshot| snapshot.stale(file).first().copied())
            {
                let message = format!("the file's snapshot holds a case that is gone: `{key}`");
                of_one_file[0].1.findings.push(snapshot_finding(&message));
            }
        }
        Ok(())
    }

    /// Stores what was observed, and returns how many files that changed. Verdicts stay as they are.
    pub(crate) fn update_snapshots(&self, skips_built_in: bool) -> io::Result<usize> {
        let mut changed = 0;
        for of_one_file in
            self.results.chunk_by(|(one, _), (next, _)| std::ptr::eq(one.file, next.file))
        {
            if skips_built_in && matches!(of_one_file[0].0.file.snapshot, Stored::BuiltIn(_)) {
                continue;
            }
            let text = Snapshot::text(
                of_one_file.iter().map(|(it, result)| (it.case, result.observations.as_str())),
            );
            changed += usize::from(Snapshot::write(of_one_file[0].0.file, &text)?);
        }
        Ok(changed)
    }

    /// Whether nothing went wrong, and something passed that the user asked about.
    pub(crate) fn is_sound(&self) -> bool {
        self.summary().is_sound() && !self.own_cases_show_nothing()
    }

    /// Whether it has cases of the user's own, and none passed.
    pub(crate) fn own_cases_show_nothing(&self) -> bool {
        let results = self.results.iter();
        own_cases_show_nothing(results.map(|(it, result)| (it.case.id.as_str(), result.verdict())))
    }

    /// The counts of the cases that decide the run.
    pub(crate) fn summary(&self) -> Summary {
        self.count(|it| !self.is_scored_apart(it))
    }

    /// The counts of the `strict` cases, if they are scored apart.
    pub(crate) fn strict_summary(&self) -> Option<Summary> {
        self.scores_strict_apart.then(|| self.count(|it| self.is_scored_apart(it)))
    }

    /// Whether a case cannot fail the run.
    pub(crate) fn is_scored_apart(&self, it: CaseRef<'_>) -> bool {
        self.scores_strict_apart && it.scenario.is_strict()
    }

    /// Fails each unsupported case that covers one of these promises.
    pub(crate) fn require(&mut self, promises: &[&str]) {
        for (it, result) in &mut self.results {
            let required = promises.iter().find(|promise| it.scenario.covers.contains(promise));
            if let (Some(promise), Some((Verdict::Unsupported, why))) = (required, &result.standing)
            {
                result.findings.push(Finding::new(
                    Kind::Required,
                    format!("{promise} is required, but this case is unsupported: {why}"),
                ));
            }
        }
    }

    fn count(&self, is_counted: impl Fn(CaseRef<'_>) -> bool) -> Summary {
        Summary::of(
            self.results
                .iter()
                .filter(|(it, _)| is_counted(*it))
                .map(|(_, result)| result.verdict()),
        )
    }
}

impl Summary {
    /// Counts them.
    pub(crate) fn of(verdicts: impl Iterator<Item = Verdict> + Clone) -> Self {
        let count = |wanted| verdicts.clone().filter(|&verdict| verdict == wanted).count();
        Self {
            pass: count(Verdict::Pass),
            fail: count(Verdict::Fail),
            gap: count(Verdict::Gap),
            unsupported: count(Verdict::Unsupported),
            inconclusive: count(Verdict::Inconclusive),
            error: count(Verdict::Error),
        }
    }

    /// All the cases.
    pub(crate) fn total(&self) -> usize {
        self.pass + self.fail + self.gap + self.unsupported + self.inconclusive + self.error
    }

    /// Whether something passed, and nothing went wrong.
    pub(crate) fn is_sound(&self) -> bool {
        matches!(self, Self { pass: 1.., fail: 0, inconclusive: 0, error: 0, .. })
    }
}

/// Whether there are cases besides those that `--builtin` added, and none of them passed.
pub(crate) fn own_cases_show_nothing<'a>(cases: impl Iterator<Item = (&'a str, Verdict)>) -> bool {
    let mut own = cases.filter(|(id, _)| !id.starts_with(Corpus::BESIDE)).peekable();
    own.peek().is_some() && own.all(|(_, verdict)| verdict != Verdict::Pass)
}

fn snapshot_finding(message: &str) -> Finding {
    Finding::new(Kind::Snapshot, format!("{message}; {HOW_TO_ACCEPT}"))
}
