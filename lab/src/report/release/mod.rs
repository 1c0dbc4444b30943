//! The report that goes with a release: can we ship, and what changed?

mod accept;
mod baseline;
mod compare;
mod diagram;
mod folder;
mod html;
mod include;
mod leases;
mod model;
mod mutants;
mod page_data;
mod summary;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

pub(crate) use folder::Folder;
pub(crate) use model::Report;

use super::json::Run;
use super::junit::{self, Outcome, Test};
use super::provenance::{self, scenario_digest};
use super::shown;
use crate::digest::digest_of;
use crate::lab_files::{self, REPORT_FILES};
use crate::scenario::Corpus;
use crate::suite::{Suite, Summary};
use crate::{addresses, promises};
use accept::Acceptances;
use include::Results;
use model::{Answer, FORMAT, Kind, Provenance, Scenario};

static ORACLE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/oracle");
/// It decides what a known gap excuses.
const VERDICT: &str = include_str!("../../verdict.rs");

/// How a report was asked for.
pub(crate) struct Request<'a> {
    /// The `report.json` to compare with.
    pub baseline: Option<&'a Path>,
    /// Regressions that are meant, with their reasons.
    pub accept: Option<&'a Path>,
    /// Results of other runs.
    pub includes: &'a [PathBuf],
    /// The files of `--config` and `--subject`.
    pub configuration: Vec<&'a Path>,
    /// The options that chose among the cases.
    pub filter: Option<String>,
    /// The command line that makes it again.
    pub command: String,
    /// Whether to try every mutant against every case.
    pub full: bool,
}

/// The files that a request names. They are read before the run, so that a bad one costs no time.
pub(crate) struct Inputs<'a> {
    request: Request<'a>,
    commit: Option<String>,
    baseline: Option<Report>,
    acceptances: Option<Acceptances>,
    results: Results,
}

impl<'a> Inputs<'a> {
    /// The error is ready for a terminal.
    pub(crate) fn read(request: Request<'a>) -> Result<Self, String> {
        let commit = provenance::commit();
        Ok(Self {
            baseline: request.baseline.map(baseline::read).transpose()?,
            acceptances: request.accept.map(Acceptances::read).transpose()?,
            results: Results::read(request.includes, commit.as_deref())?,
            commit,
            request,
        })
    }

    /// The first suite is the report's own. It also returns the acceptances that excuse nothing.
    pub(crate) fn report(
        mut self,
        corpus: &Corpus,
        suites: &[Suite<'_>],
    ) -> Result<(Report, Vec<String>), String> {
        let mut run = Run::of(corpus, &suites[0]);
        let made_from = self.provenance(corpus, &run)?;
        for suite in &suites[1..] {
            self.results.add_subject(Run::of(corpus, suite));
        }
        let included = self.results.merge_into(&mut run, corpus)?;
        let scenario = |it: &crate::scenario::Scenario| Scenario {
            id: it.id.clone(),
            digest: scenario_digest(it),
            covers: it.covers.iter().map(|&id| id.to_owned()).collect(),
        };
        let scores_strict_apart = run.strict.is_some();
        let deciding = run.cases.iter().filter(|case| !case.is_scored_apart(scores_strict_apart));
        let summary = Summary::of(deciding.map(|case| case.verdict));
        let ran = std::collections::BTreeSet::from_iter(run.cases.iter().map(|case| &case.id));
        let mut report = Report {
            format: FORMAT,
            can_ship: Answer::Unknown,
            doubt: None,
            made_from,
            baseline: self.baseline.as_ref().map(|baseline| baseline.made_from.clone()),
            summary,
            not_run: corpus.cases().filter(|it| !ran.contains(&it.case.id)).count(),
            changes: Vec::new(),
            included,
            promises: promises::TEXTS
                .iter()
                .map(|(&id, text)| (id.to_owned(), text.clone()))
                .collect(),
            invariants: invariant_digests(),
            address_table: digest_of(addresses::TEXT),
            mutants: mutants::tried(corpus, &run, self.request.full),
            scenarios: corpus.scenarios().map(scenario).collect(),
            cases: run.cases,
        };
        report.changes = compare::changes(&report, self.baseline.as_ref(), scores_strict_apart);
        // The first few of each kind are all that is shown at first, so sockets lead.
        let names_socket =
            |detail: &str| detail.contains(" -> ") || detail.contains("no-forbidden-socket");
        report.changes.sort_by_cached_key(|change| (change.kind, !names_socket(&change.detail)));
        let unused = self.acceptances.map(|it| it.apply(&mut report.changes)).unwrap_or_default();
        report.doubt = compare::doubt(&report, self.baseline.as_ref());
        report.can_ship = match (report.regressions(), &report.doubt) {
            (1.., _) => Answer::No,
            (0, Some(_)) => Answer::Unknown,
            (0, None) => Answer::Yes,
        };
        Ok((report, unused))
    }

    fn provenance(&self, corpus: &Corpus, run: &Run) -> Result<Provenance, String> {
        let Request { baseline, includes, configuration, filter, command, .. } = &self.request;
        let texts = configuration.iter().map(|path| read(path)).collect::<Result<String, _>>()?;
        let results = Vec::from_iter(includes.iter().map(PathBuf::as_path).chain(*baseline));
        Ok(Provenance {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            commit: self.commit.clone(),
            is_dirty: provenance::is_dirty(&results, &REPORT_FILES),
            corpus: corpus.name.clone(),
            corpus_digest: run.corpus_digest.clone(),
            configuration_digest: (!configuration.is_empty()).then(|| digest_of(&texts)),
            dependencies: run.dependencies.clone(),
            subject: run.subject.clone(),
            seed: run.seed,
            filter: filter.clone(),
            mutant: run.mutant.clone(),
            command: command.clone(),
        })
    }
}

impl Report {
    /// The JSON Schema of `report.json`.
    pub(crate) fn schema() -> serde_json::Value {
        schemars::schema_for!(Self).into()
    }

    /// Those that nobody has accepted.
    pub(crate) fn regressions(&self) -> usize {
        self.changes.iter().filter(|change| change.blocks()).count()
    }

    /// Writes the four files.
    pub(crate) fn save(
        &self,
        corpus: &Corpus,
        suite: &Suite<'_>,
        folder: &Folder<'_>,
    ) -> io::Result<()> {
        let json = serde_json::to_string_pretty(self)? + "\n";
        folder.save(&[html::page(self, corpus, suite), self.junit(), summary::markdown(self), json])
    }

    /// The answer and the changes, for a terminal.
    pub(crate) fn text(&self) -> String {
        summary::text(self)
    }

    fn junit(&self) -> String {
        let (failures, others): (Vec<_>, Vec<_>) = self
            .changes
            .iter()
            .filter(|change| change.kind != Kind::Fixed)
            .partition(|change| change.kind <= Kind::Failure && change.subject.is_none());
        let failing = BTreeSet::from_iter(failures.iter().map(|change| &change.id));
        let cases = self.cases.iter().map(|case| Test::of(case, !failing.contains(&case.id)));
        let regressions = others.iter().map(|change| Test {
            class: change.kind.name().to_owned(),
            name: change.id.clone(),
            outcome: if change.blocks() { Outcome::Failed } else { Outcome::Skipped },
            message: change.accepted.clone().unwrap_or(change.kind.heading().to_owned()),
            detail: shown(&change.detail),
        });
        junit::document(&[
            ("scenarios".to_owned(), cases.collect()),
            ("regressions".to_owned(), regressions.collect()),
        ])
    }
}

fn invariant_digests() -> BTreeMap<String, String> {
    let mut digests = BTreeMap::from([("verdict".to_owned(), digest_of(VERDICT))]);
    let mut folders = vec![&ORACLE];
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        for file in folder.files() {
            let name = file.path().with_extension("").display().to_string().replace('_', "-");
            digests.insert(name, digest_of(file.contents_utf8().unwrap_or_default()));
        }
    }
    digests
}

fn read(path: &Path) -> Result<String, String> {
    lab_files::read(path).map_err(|why| unusable(path, why))
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> String {
    shown(&format!("error: {} {why}", path.display()))
}
