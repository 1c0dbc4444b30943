//! `report.json`. Its comments are the descriptions in its schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::matrix::Fate;
use crate::report::json::Case;
use crate::suite::Summary;

/// Raise it only with a migration in `baseline.rs`: released reports must stay readable.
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
    pub(super) detail: String,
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
    /// Null if no scenario names it under `catches`, so that it was not tried.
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

impl Change {
    pub(super) fn new(kind: Kind, id: &str, detail: impl Into<String>) -> Self {
        Self { kind, id: id.to_owned(), detail: detail.into(), accepted: None }
    }

    pub(super) fn blocks(&self) -> bool {
        self.kind != Kind::Fixed && self.accepted.is_none()
    }
}

impl Kind {
    /// Each with its name in files, and its heading.
    pub(super) const ALL: [(Self, &str, &str); 16] = [
        (Self::NewFailure, "new_failure", "New failures"),
        (Self::Failure, "failure", "Failing cases"),
        (Self::NothingPassed, "nothing_passed", "Nothing passed"),
        (Self::IncludedFailure, "included_failure", "Failures in included results"),
        (Self::SocketsChanged, "sockets_changed", "Changed socket destinations or lookups"),
        (Self::Fixed, "fixed", "Fixes"),
        (Self::ScenarioRemoved, "scenario_removed", "Scenarios removed"),
        (Self::ScenarioEdited, "scenario_edited", "Scenarios edited"),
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
