//! Runs many cases on all cores, and holds them against their snapshots.

use std::io;

use rayon::prelude::*;
use serde::Serialize;
use similar::TextDiff;

use crate::play::Setup;
use crate::scenario::CaseRef;
use crate::snapshots::Snapshot;
use crate::verdict::{CaseResult, Finding, Kind, Verdict};

const HOW_TO_ACCEPT: &str = "if that is right, run with `--snapshots update`";

/// Cases and their results, in the order in which the cases were given.
pub struct Suite<'a> {
    /// How they were played.
    pub setup: Setup,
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
    /// Only another proxy can lack a feature or fail to serve; the format has room for both.
    pub unsupported: usize,
    pub inconclusive: usize,
    pub error: usize,
}

impl<'a> Suite<'a> {
    /// Plays and judges every case.
    pub fn run(cases: Vec<CaseRef<'a>>, setup: Setup) -> Self {
        Self {
            setup,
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
                        Some(stored) => difference(stored, &result.observations),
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

    /// The counts.
    pub fn summary(&self) -> Summary {
        let count =
            |verdict| self.results.iter().filter(|(_, result)| result.verdict() == verdict).count();
        Summary {
            pass: count(Verdict::Pass),
            fail: count(Verdict::Fail),
            gap: count(Verdict::Gap),
            unsupported: 0,
            inconclusive: 0,
            error: count(Verdict::Error),
        }
    }
}

fn difference(stored: &str, observed: &str) -> Option<Finding> {
    (stored != observed).then(|| {
        let diff = TextDiff::from_lines(stored, observed).unified_diff().to_string();
        let saw = diff.lines().filter(|line| !line.starts_with("@@")).map(str::to_owned).collect();
        Finding { saw, ..snapshot_finding("the lookups or sockets differ from the snapshot") }
    })
}

fn snapshot_finding(message: &str) -> Finding {
    Finding::new(Kind::Snapshot, format!("{message}; {HOW_TO_ACCEPT}"))
}
