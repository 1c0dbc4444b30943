//! `report.json`. Its comments are the descriptions in its schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::digest_of;
use crate::matrix::Fate;
use crate::report::json::Case;
use crate::subject::Dependencies;
use crate::suite::Summary;

/// Released reports must stay readable. A new field is optional, and `compare::doubt` says so where
/// a baseline lacks it. Raise this only with a migration in `baseline.rs`.
pub(super) const FORMAT: u64 = 1;

/// The report of one release of egress-gateway, or of one corpus of scenarios.
#[derive(Deserialize, JsonSchema, Serialize)]
pub(crate) struct Report {
    /// The version of this format.
    pub(super) format: u64,
    pub(super) can_ship: Answer,
    /// Why it is not `yes` even without a regression.
    pub(super) doubt: Option<String>,
    pub(super) made_from: Provenance,
    /// What it was compared with. Null means "not compared".
    pub(super) baseline: Option<Provenance>,
    /// The cases that decide, by verdict.
    pub(super) summary: Summary,
    /// Cases of the corpus that neither this run nor an included shard has played.
    pub(super) not_run: usize,
    pub(super) changes: Vec<Change>,
    /// Results of other runs of the same commit.
    pub(super) included: Vec<Included>,
    /// Each promise's text.
    pub(super) promises: BTreeMap<String, String>,
    /// A digest of each source file of the invariants and the expectations.
    pub(super) invariants: BTreeMap<String, String>,
    /// A digest of the lab's address table.
    pub(super) address_table: String,
    pub(super) mutants: Vec<Mutant>,
    /// All of the corpus, whether or not it was played.
    pub(super) scenarios: Vec<Scenario>,
    pub(super) cases: Vec<Case>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Answer {
    /// The whole corpus was played and compared, and every regression is accepted.
    Yes,
    /// There is a regression that nobody has accepted.
    No,
    /// Nothing is wrong, but there is a `doubt`.
    Unknown,
}

/// What a report was made from.
#[derive(Clone, Deserialize, JsonSchema, Serialize)]
pub(super) struct Provenance {
    /// Of egress-lab, and so of the gateway in it.
    pub(super) version: String,
    /// Of the repository that it was run in, if any.
    pub(super) commit: Option<String>,
    /// Whether files there differed from the commit.
    pub(super) is_dirty: bool,
    pub(super) corpus: String,
    pub(super) corpus_digest: String,
    /// Of the files given by `--config` and `--subject`.
    pub(super) configuration_digest: Option<String>,
    /// The files that the subject's behaviour depends on. Version 0.1.0 did not record them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) dependencies: Option<Dependencies>,
    pub(super) subject: Option<String>,
    pub(super) seed: u64,
    /// The options that chose among the cases.
    pub(super) filter: Option<String>,
    pub(super) mutant: Option<String>,
    /// The command that makes it again.
    pub(super) command: String,
}

/// Something that is wrong, or that differs from the baseline.
#[derive(Deserialize, JsonSchema, Serialize)]
pub(super) struct Change {
    pub(super) kind: Kind,
    /// The case, scenario, mutant, promise or file.
    pub(super) id: String,
    /// The included subject that it is about. The id then begins with that name and a colon.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) subject: Option<String>,
    pub(super) detail: String,
    /// Of both sides of the change. An acceptance must give it.
    #[serde(default)]
    pub(super) digest: String,
    /// The reason for which it is accepted, if it is.
    pub(super) accepted: Option<String>,
}

/// Each but `fixed` is a regression.
#[derive(Clone, Copy, Deserialize, Eq, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    NewFailure,
    Failure,
    NothingPassed,
    IncludedFailure,
    SocketsChanged,
    Fixed,
    ScenarioRemoved,
    ScenarioEdited,
    CaseRemoved,
    NewKnownGap,
    NewlyUnsupported,
    MutantRemoved,
    MutantNotCaught,
    InvariantChanged,
    AddressTableChanged,
    PromiseChanged,
    ConfigurationChanged,
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub(super) struct Included {
    pub(super) kind: Source,
    pub(super) name: String,
    pub(super) is_sound: bool,
    pub(super) outcome: String,
    /// A subject's results. Version 0.1.0 did not record them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) subject: Option<SubjectResults>,
    /// The tests in a log that passed or failed. Version 0.1.0 did not record them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tests: Option<Vec<String>>,
}

/// What is kept of an included subject, for the next report to compare.
#[derive(Deserialize, JsonSchema, Serialize)]
pub(super) struct SubjectResults {
    pub(super) dependencies: Dependencies,
    /// Whether its `strict` cases are counted apart.
    pub(super) scores_strict_apart: bool,
    /// The digest of each scenario that it was given.
    pub(super) scenarios: BTreeMap<String, String>,
    pub(super) cases: Vec<Case>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    Shard,
    Explorer,
    Subject,
    RealPrograms,
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub(super) struct Mutant {
    pub(super) id: String,
    pub(super) breaks: String,
    /// Null if it was not tried: no scenario names it under `catches`, or those cases did not run.
    pub(super) verdict: Option<Fate>,
    /// Scenarios.
    pub(super) caught_by: Vec<String>,
    /// Scenarios that name it under `catches`, and do not catch it.
    pub(super) false_claims: Vec<String>,
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub(super) struct Scenario {
    pub(super) id: String,
    /// Of what it says. Comments and layout do not count.
    pub(super) digest: String,
    pub(super) covers: Vec<String>,
}

impl Report {
    /// Its own result from the same source as `other`, which is another report's.
    pub(super) fn included_like(&self, other: &Included) -> Option<&Included> {
        self.included.iter().find(|it| it.kind == other.kind && it.name == other.name)
    }
}

impl Included {
    pub(super) fn new(kind: Source, name: String, is_sound: bool, outcome: String) -> Self {
        Self { kind, name, is_sound, outcome, subject: None, tests: None }
    }
}

impl Change {
    /// `before` and `after` hold all that somebody who accepts it agrees to.
    pub(super) fn new(
        kind: Kind,
        id: &str,
        detail: impl Into<String>,
        before: impl Serialize,
        after: impl Serialize,
    ) -> Self {
        Self {
            kind,
            id: id.to_owned(),
            subject: None,
            detail: detail.into(),
            digest: digest_of(&serde_json::json!([kind, id, before, after]).to_string()),
            accepted: None,
        }
    }

    /// The same change, in an included subject.
    pub(super) fn of_subject(self, name: &str) -> Self {
        Self {
            id: format!("{name}: {}", self.id),
            subject: Some(name.to_owned()),
            digest: digest_of(&format!("{name} {}", self.digest)),
            ..self
        }
    }

    pub(super) fn blocks(&self) -> bool {
        self.kind != Kind::Fixed && self.accepted.is_none()
    }
}

impl Kind {
    /// Each with its name in files, and its heading.
    pub(super) const ALL: [(Self, &str, &str); 17] = [
        (Self::NewFailure, "new_failure", "New failures"),
        (Self::Failure, "failure", "Failing cases"),
        (Self::NothingPassed, "nothing_passed", "Nothing passed"),
        (Self::IncludedFailure, "included_failure", "Failures in included results"),
        (Self::SocketsChanged, "sockets_changed", "Changed socket destinations or lookups"),
        (Self::Fixed, "fixed", "Fixes"),
        (Self::ScenarioRemoved, "scenario_removed", "Scenarios removed"),
        (Self::ScenarioEdited, "scenario_edited", "Scenarios edited"),
        (Self::CaseRemoved, "case_removed", "Cases removed"),
        (Self::NewKnownGap, "new_known_gap", "New known gaps"),
        (Self::NewlyUnsupported, "newly_unsupported", "Cases that can no longer be run"),
        (Self::MutantRemoved, "mutant_removed", "Mutants removed"),
        (Self::MutantNotCaught, "mutant_not_caught", "Mutants not caught"),
        (Self::InvariantChanged, "invariant_changed", "Invariants changed"),
        (Self::AddressTableChanged, "address_table_changed", "Address table changed"),
        (Self::PromiseChanged, "promise_changed", "Promises changed"),
        (Self::ConfigurationChanged, "configuration_changed", "Configuration changed"),
    ];

    pub(super) fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub(super) fn heading(self) -> &'static str {
        Self::ALL[self as usize].2
    }

    pub(super) fn is_weakening(self) -> bool {
        self > Self::Fixed
    }
}

impl Source {
    pub(super) const ALL: [(Self, &str); 4] = [
        (Self::Shard, "Other shards"),
        (Self::Explorer, "The explorer"),
        (Self::Subject, "Real proxies"),
        (Self::RealPrograms, "Real-program tests"),
    ];
}
