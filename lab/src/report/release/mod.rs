//! The report that goes with a release: can we ship, and what changed?

mod accept;
mod baseline;
mod compare;
mod diagram;
mod html;
mod include;
mod leases;
mod model;
mod page_data;
mod summary;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use egress_mutants::CATALOGUE;
use include_dir::{Dir, include_dir};

pub(crate) use model::Report;

use super::json::Run;
use super::junit::{self, Outcome, Test};
use super::provenance::{self, digest_of, scenario_digest};
use super::shown;
use crate::matrix::{Matrix, Row};
use crate::scenario::Corpus;
use crate::suite::{Suite, Summary};
use crate::{addresses, promises};
use accept::Acceptances;
use include::Results;
use model::{Answer, FORMAT, Kind, Mutant, Provenance, Scenario};

static ORACLE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/oracle");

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
    acceptances: Acceptances,
    results: Results,
}

impl<'a> Inputs<'a> {
    /// The error is ready for a terminal.
    pub(crate) fn read(request: Request<'a>) -> Result<Self, String> {
        let commit = provenance::commit();
        Ok(Self {
            baseline: request.baseline.map(baseline::read).transpose()?,
            acceptances: request.accept.map(Acceptances::read).transpose()?.unwrap_or_default(),
            results: Results::read(request.includes, commit.as_deref())?,
            commit,
            request,
        })
    }

    /// The first suite is the report's own. It also returns the acceptances that fit nothing.
    pub(crate) fn report(
        mut self,
        corpus: &Corpus,
        suites: &[Suite<'_>],
    ) -> Result<(Report, Vec<String>), String> {
        let mut run = Run::of(corpus, &suites[0]);
        let made_from = self.provenance(corpus, &run)?;
        self.results.add_subjects(suites[1..].iter().map(|suite| Run::of(corpus, suite)));
        let included = self.results.merge_into(&mut run, corpus)?;
        let scenario = |it: &crate::scenario::Scenario| Scenario {
            id: it.id.clone(),
            digest: scenario_digest(it),
            covers: it.covers.iter().map(|&id| id.to_owned()).collect(),
        };
        let source = |file: &include_dir::File<'_>| {
            let name = file.path().with_extension("").display().to_string().replace('_', "-");
            (name, digest_of(file.contents_utf8().unwrap_or_default()))
        };
        let decides = |case: &&super::json::Case| run.strict.is_none() || case.level != "strict";
        let deciding = Vec::from_iter(run.cases.iter().filter(decides));
        let (summary, failures) = (
            Summary::of(deciding.iter().map(|case| case.verdict)),
            compare::failures(&deciding, self.baseline.as_ref()),
        );
        let mut report = Report {
            format: FORMAT,
            can_ship: Answer::Unknown,
            doubt: None,
            made_from,
            baseline: self.baseline.as_ref().map(|baseline| baseline.made_from.clone()),
            summary,
            not_run: corpus.cases().count() - run.cases.len(),
            changes: failures,
            included,
            promises: promises::TEXTS
                .iter()
                .map(|(&id, text)| (id.to_owned(), text.clone()))
                .collect(),
            invariants: ORACLE.files().map(source).collect(),
            address_table: digest_of(addresses::TEXT),
            mutants: mutants(corpus, run.seed, self.request.full),
            scenarios: corpus.scenarios().map(scenario).collect(),
            cases: run.cases,
        };
        report.changes.extend(compare::other_changes(&report, self.baseline.as_ref()));
        // The first few of each kind are all that is shown at first, so sockets lead.
        let names_socket =
            |detail: &str| detail.contains(" -> ") || detail.contains("no-forbidden-socket");
        report.changes.sort_by_cached_key(|change| (change.kind, !names_socket(&change.detail)));
        let unused = self.acceptances.apply(&mut report.changes);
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
            is_dirty: provenance::is_dirty(&results, &FILES),
            corpus: corpus.name.clone(),
            corpus_digest: run.corpus_digest.clone(),
            configuration_digest: (!configuration.is_empty()).then(|| digest_of(&texts)),
            subject: run.subject.clone(),
            seed: run.seed,
            filter: filter.clone(),
            mutant: run.mutant.clone(),
            command: command.clone(),
        })
    }
}

const LARGEST_FILE_MIB: u64 = 256;
const FILES: [&str; 4] = ["report.html", "junit.xml", "summary.md", "report.json"];

impl Report {
    /// The JSON Schema of `report.json`.
    pub(crate) fn schema() -> serde_json::Value {
        schemars::schema_for!(Self).into()
    }

    /// Those that nobody has accepted.
    pub(crate) fn regressions(&self) -> usize {
        self.changes.iter().filter(|change| change.blocks()).count()
    }

    /// All four files are whole on disk before any takes the place of an earlier one.
    pub(crate) fn save(&self, corpus: &Corpus, suite: &Suite<'_>, folder: &Path) -> io::Result<()> {
        let json = serde_json::to_string_pretty(self)? + "\n";
        let texts = [html::page(self, corpus, suite), self.junit(), summary::markdown(self), json];
        let stage = |(name, text): (&str, &String)| {
            if folder.join(name).is_dir() {
                return Err(io::Error::other(format!("{name} is a folder")));
            }
            let mut file =
                tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
            file.write_all(text.as_bytes()).and(file.as_file().sync_all()).map(|()| file)
        };
        let save = || {
            fs::create_dir_all(folder)?;
            let staged =
                FILES.into_iter().zip(&texts).map(stage).collect::<io::Result<Vec<_>>>()?;
            for (name, file) in FILES.iter().zip(staged) {
                file.persist(folder.join(name))?;
            }
            Ok(())
        };
        save().map_err(|error: io::Error| {
            io::Error::other(format!("cannot write the report to {}: {error}", folder.display()))
        })
    }

    /// The answer and the changes, for a terminal.
    pub(crate) fn text(&self) -> String {
        summary::text(self)
    }

    fn junit(&self) -> String {
        let failing = BTreeSet::from_iter(
            self.changes.iter().filter(|it| it.kind <= Kind::Failure).map(|it| &it.id),
        );
        let cases = self.cases.iter().map(|case| Test::of(case, !failing.contains(&case.id)));
        let others = self
            .changes
            .iter()
            .filter(|change| change.kind > Kind::Failure && change.kind != Kind::Fixed);
        let regressions = others.map(|change| Test {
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

/// A mutant that nothing catches is tried against every case, so only those that are named are tried.
fn mutants(corpus: &Corpus, seed: u64, full: bool) -> Vec<Mutant> {
    let named = BTreeSet::from_iter(corpus.scenarios().flat_map(|it| &it.catches));
    let tried =
        Vec::from_iter(CATALOGUE.iter().filter(|mutant| full || named.contains(&mutant.id)));
    let rows = BTreeMap::from_iter(
        Matrix::new(corpus, seed).rows(&tried, full).into_iter().map(|row| (row.id, row)),
    );
    let scenario_of =
        BTreeMap::from_iter(corpus.cases().map(|it| (it.case.id.as_str(), &it.scenario.id)));
    let entry = |mutant: &egress_mutants::Mutant| {
        let row: Option<&Row<'_>> = rows.get(mutant.id);
        let caught_by = BTreeSet::from_iter(
            row.iter().flat_map(|row| &row.caught_by).map(|case| scenario_of[case]),
        );
        Mutant {
            id: mutant.id.to_owned(),
            breaks: mutant.breaks.to_owned(),
            verdict: row.map(|row| row.verdict),
            caught_by: caught_by.into_iter().cloned().collect(),
            false_claims: row
                .iter()
                .flat_map(|row| &row.false_claims)
                .map(|&id| id.to_owned())
                .collect(),
        }
    };
    CATALOGUE.iter().map(entry).collect()
}

fn read(path: &Path) -> Result<String, String> {
    let text = fs::File::open(path)
        .and_then(|file| io::read_to_string(io::Read::take(file, (LARGEST_FILE_MIB << 20) + 1)))
        .map_err(|error| unusable(path, format!("cannot be read: {error}")))?;
    if text.len() as u64 > LARGEST_FILE_MIB << 20 {
        return Err(unusable(path, format!("is larger than {LARGEST_FILE_MIB} MiB")));
    }
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> String {
    shown(&format!("error: {} {why}", path.display()))
}
