//! Runs many cases on all cores, and holds them against their snapshots.

use std::io;

use rayon::prelude::*;
use serde::Serialize;

use crate::play::Setup;
use crate::scenario::CaseRef;
use crate::snapshots::Snapshot;
use crate::verdict::{CaseResult, Finding, Kind, Verdict};

const HOW_TO_ACCEPT: &str = "if that is right, run with `--snapshots update`";

/// Cases and their results, in the order in which the cases were given.
pub struct Suite<'a> {
    /// How they were played.
    pub setup: Setup,
    /// What was tested, unless it was our gateway in simulation under each scenario's policy.
    pub subject: Option<String>,
    /// The options that name it on a command line, each after a space.
    pub options: String,
    /// Whether `strict` cases are counted apart, and cannot fail the run.
    pub scores_strict_apart: bool,
    /// The results.
    pub results: Vec<(CaseRef<'a>, CaseResult)>,
}

/// How many cases had each verdict.
#[derive(Debug, PartialEq, Serialize)]
#[expect(missing_docs, reason = "the names are the verdicts'")]
pub struct Summary {
    pub pass: usize,
    pub fail: usize,
    pub gap: usize,

    pub unsupported: usize,
    pub inconclusive: usize,
    pub error: usize,
}

impl<'a> Suite<'a> {
    /// Plays and judges every case.
    pub fn run(cases: Vec<CaseRef<'a>>, setup: Setup) -> Self {
        Self {
            setup,
            subject: None,
            options: String::new(),
            scores_strict_apart: false,
            results: cases.into_par_iter().map(|it| (it, CaseResult::of(it.case, setup))).collect(),
        }
    }

    /// Fails each case that differs from its snapshot, and if `required`, each that has none.
    pub fn check_snapshots(&mut self, required: bool) -> io::Result<()> {
        for of_one_file in
            self.results.chunk_by_mut(|(one, _), (next, _)| std::ptr::eq(one.file, next.file))
        {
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
    pub fn update_snapshots(&self) -> io::Result<usize> {
        let mut changed = 0;
        for of_one_file in
            self.results.chunk_by(|(one, _), (next, _)| std::ptr::eq(one.file, next.file))
        {
            let text = Snapshot::text(
                of_one_file.iter().map(|(it, result)| (it.case, result.observations.as_str())),
            );
            changed += usize::from(Snapshot::write(of_one_file[0].0.file, &text)?);
        }
        Ok(changed)
    }

    /// The counts of the cases that decide the run.
    pub fn summary(&self) -> Summary {
        self.count(|it| !self.is_scored_apart(it))
    }

    /// The counts of the `strict` cases, if they are scored apart.
    pub fn strict_summary(&self) -> Option<Summary> {
        self.scores_strict_apart.then(|| self.count(|it| self.is_scored_apart(it)))
    }

    /// Whether a case cannot fail the run.
    pub fn is_scored_apart(&self, it: CaseRef<'_>) -> bool {
        self.scores_strict_apart && it.scenario.is_strict()
    }

    /// Fails each unsupported case that covers one of these promises.
    pub fn require(&mut self, promises: &[&str]) {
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
        let count = |verdict| {
            self.results
                .iter()
                .filter(|(it, result)| is_counted(*it) && result.verdict() == verdict)
                .count()
        };
        Summary {
            pass: count(Verdict::Pass),
            fail: count(Verdict::Fail),
            gap: count(Verdict::Gap),
            unsupported: count(Verdict::Unsupported),
            inconclusive: count(Verdict::Inconclusive),
            error: count(Verdict::Error),
        }
    }
}

fn snapshot_finding(message: &str) -> Finding {
    Finding::new(Kind::Snapshot, format!("{message}; {HOW_TO_ACCEPT}"))
}
