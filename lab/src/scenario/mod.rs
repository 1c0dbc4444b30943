//! YAML files to typed cases. Loading is strict, because a typo must not pass as a test.
//!
//! Each layer uses only those above it.
//!
//! - `keys`, `values`, `reasons`, `target`: the language's words, and readers of small values.
//! - `action`, `operation`, `expect`, `dns`, `sites`, `policy`, `runs` and others: one key each.
//! - `step`, `options`, `script`: what a case plays.
//! - `hazard`, `control`, `misdirected`, `run_names`, `covers`: whether a script can show anything.
//! - `case`, `document`, `tree`, `generated`, `corpus`: documents, files and folders.

mod action;
mod call;
mod canary;
mod case;
mod control;
mod corpus;
mod covers;
mod dns;
mod document;
mod each;
mod expect;
mod expect_agent;
mod files;
mod generated;
pub(crate) mod hazard;
mod http;
mod keys;
mod known_gap;
mod misdirected;
mod network;
mod operation;
mod options;
mod payload;
mod policy;
mod reasons;
mod recover;
mod run_names;
mod runs;
mod script;
mod sites;
mod step;
mod step_kind;
mod step_reader;
mod target;
mod tools;
mod tree;
mod values;
pub mod vocabulary;

pub use action::{Action, Flaw, Login, Raw};
pub use call::{Audience, Call};
pub use canary::{Canary, CanaryKind, with_canaries_encoded};
pub use case::{Case, Scenario, ScenarioFile, Stored};
pub use control::Schemes;
pub use corpus::{CaseRef, Corpus, LoadError};
pub use dns::{Answer, NameServer, Zone};
pub use each::substitute;
pub use expect::{Check, Expect, RECORD_FIELDS};
pub use expect_agent::{AgentCheck, Flow};
pub(crate) use files::is_yaml;
pub use generated::GENERATED_FILE;
pub(crate) use generated::{GeneratedLine, pack, read_lines};
pub use http::{Field, Request, Tls, after_head, private_parts};
pub(crate) use known_gap::{INVARIANTS, known_gap};
pub use known_gap::{KnownFailure, KnownGap};
pub(crate) use network::Network;
pub use network::{HostState, Link, NetworkChange, Outages, Peer};
pub use operation::{Callers, Endpoint, Fault, LogState, Operation, Settings, log_file};
pub use options::{CONTROL_SOCKET, Options};
pub use payload::Payload;
pub use policy::{Exception, Pattern, Policy, START_DATE, settings_text};
pub(crate) use reasons::REFUSALS;
pub use runs::{
    AgentTerms, Answers, ApproverAnswer, BrowserFault, DIRECT, DaemonFault, Damage, DiskFault,
    ExitCondition, ExitNode, MOMENTS, ProcessFault, Profile, RecordChange, RecordEdit, RecordKind,
    Route, RouteId, RunStepKind, RunWorld, Start, StoreFault, TailnetFault, UNNAMED, VaultFault,
    Via,
};
pub use script::{Script, Upstream};
pub use sites::{Conduct, Page, PageId, Pages, SiteKey, Sites};
pub use step::{Step, StepKind};
pub(crate) use target::default_port;
pub use target::{Hostname, Origin, TypedUrl};
pub use tools::Role;
pub(crate) use tools::{ToolTraits, Work};
pub(crate) use tree::{Place, Tree};
pub use values::FieldChecks;
