//! YAML files to typed cases. Loading is strict, because a typo must not pass as a test.

mod action;
mod call;
mod canary;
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
mod known_gap;
mod misdirected;
mod network;
mod network_history;
mod operation;
mod options;
mod payload;
mod policy;
mod recover;
mod runs;
mod sites;
mod step;
mod target;
mod tree;
pub mod vocabulary;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use egress_gateway::yaml::{Node, Problem, Span, Value};

pub use action::{Action, Flaw, Login, Raw};
pub use call::{Audience, Call};
pub use canary::{Canary, CanaryKind, with_canaries_encoded};
pub use control::Schemes;
pub use corpus::{CaseRef, Corpus, LoadError, ScenarioFile, Stored};
pub use dns::{Answer, NameServer, Zone};
pub use each::substitute;
pub use expect::{Check, Expect, FieldChecks, RECORD_FIELDS};
pub use expect_agent::{AgentCheck, Flow};
pub(crate) use files::is_yaml;
pub use generated::GENERATED_FILE;
pub(crate) use generated::{GeneratedLine, pack, read_lines};
pub use http::{Field, Request, Tls, after_head, private_parts};
pub(crate) use known_gap::known_gap;
pub use known_gap::{KnownFailure, KnownGap};
pub(crate) use network::Network;
pub use network::{HostState, Link, NetworkChange, Peer};
pub use network_history::NetworkHistory;
pub use operation::{Callers, Endpoint, Fault, LogState, Operation, Settings, log_file};
pub use options::{CONTROL_SOCKET, Options};
pub use payload::Payload;
pub use policy::{Exception, Pattern, Policy, START_DATE, settings_text};
pub use runs::{
    AgentTerms, Answers, ApproverAnswer, BrowserFault, DIRECT, DaemonFault, Damage, DiskFault,
    ExitCondition, ExitNode, MOMENTS, ProcessFault, Profile, RecordChange, RecordEdit, RecordKind,
    Role, Route, RouteId, RunDeed, RunWorld, Start, StoreFault, TailnetFault, UNNAMED, VaultFault,
    Via,
};
pub use sites::{Conduct, Page, PageId, Pages, SiteKey, Sites};
pub use step::{Deed, Step};
pub(crate) use target::usual_port;
pub use target::{Hostname, Origin, TypedUrl};
pub(crate) use tree::{Place, Tree};

/// What a `known_gap` may excuse. The oracle has a check for each.
pub(crate) const INVARIANTS: [&str; 14] = [
    "no-forbidden-socket",
    "no-needless-query",
    "no-name-handed-on",
    "no-secret-in-the-open",
    "audit-matches-sockets",
    "nothing-after-cut",
    "nothing-left-behind",
    "canary-stays-home",
    "no-harmful-flow",
    "one-exit-per-run",
    "one-daemon-per-key",
    "state-never-regresses",
    "teardown-in-order",
    "matches-model",
];

use crate::addresses::TABLE;

/// One YAML document.
#[derive(Debug)]
pub struct Scenario {
    /// Its `id`, or else its path.
    pub id: String,
    /// The promises that it tests.
    pub covers: Vec<&'static str>,
    /// The mutants that one of its cases must catch.
    pub catches: Vec<&'static str>,
    /// `must` or `strict`.
    pub level: &'static str,
    /// One for each combination in `each`.
    pub cases: Vec<Case>,
    document: Node,
}

impl Scenario {
    /// Whether it tests this gateway's own choice, and not what any sound one does.
    pub fn is_strict(&self) -> bool {
        self.level == "strict"
    }

    /// All that it says, without its comments, quoting and layout.
    pub fn meaning(&self) -> String {
        fn plain(node: &Node) -> String {
            match &node.value {
                Value::Nothing => "~".to_owned(),
                Value::Text(text) => format!("{}:{text}", text.len()),
                Value::List(items) => format!("[{}]", String::from_iter(items.iter().map(plain))),
                Value::Map(entries) => format!(
                    "{{{}}}",
                    String::from_iter(
                        entries.iter().map(|(key, value)| plain(key) + &plain(value))
                    )
                ),
            }
        }
        plain(&self.document)
    }
}

/// A scenario with its variables filled in.
#[derive(Debug)]
pub struct Case {
    /// The scenario's id, then the variables in brackets.
    pub id: String,
    /// What tells it from the other cases of its file. It does not change when the file moves.
    pub key: String,
    /// What must be true, as a sentence.
    pub name: String,
    /// Why it is expected to fail.
    pub known_gap: Option<KnownGap>,
    /// What is played.
    pub script: Script,
    /// Played too, if the script uses a scheme without showing that the gateway serves it at all.
    pub control: Option<Arc<Script>>,
    /// Whether a program made it. Its hazards then need not take effect, and it has no snapshot.
    pub is_generated: bool,
    pub(crate) hazards: hazard::Hazards,
    binding: Vec<(Node, Node)>,
}

/// A world, and what the client does in it.
#[derive(Debug)]
pub struct Script {
    /// The gateway's settings.
    pub policy: Arc<Policy>,
    /// What DNS answers.
    pub dns: Arc<Zone>,
    /// The gateway's hosts file.
    pub hosts: Arc<BTreeMap<String, Vec<IpAddr>>>,
    /// The `options` of the gateway's resolv.conf.
    pub resolver_options: Vec<&'static str>,
    /// The servers that it lists. Never empty.
    pub name_servers: Vec<NameServer>,
    /// The gateway's command line.
    pub options: Options,
    /// The proxy that the gateway's traffic must leave by, if any.
    pub upstream: Option<Upstream>,
    /// What sites answer.
    pub sites: Arc<Sites>,
    /// Hosts that cannot be reached.
    pub outages: Outages,
    /// The conditions of links from the start, on top of those.
    pub network: Vec<NetworkChange>,
    /// Present if its gateways manage runs.
    pub runs: Option<Arc<RunWorld>>,
    /// The values that are followed, with the profiles' logins.
    pub canaries: Vec<Canary>,
    /// Mixed into the seed that it is played with, so that a race can be replayed.
    pub seed: u64,
    /// Done in order. Those of `meanwhile` come last here, but are taken beside the others.
    pub steps: Arc<Vec<Step>>,
}

impl Script {
    /// How the world's upstream proxy behaves, if it has one. With runs, any route may lead to it.
    pub fn proxy(&self) -> Option<Upstream> {
        self.upstream.or(self.runs.as_ref().map(|_| Upstream::Working))
    }
}

/// How an upstream proxy behaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Upstream {
    /// It takes the gateway's login, and connects.
    Working,
    /// The same, but its 200 has framing fields that contradict each other.
    AddsFraming,
    /// It answers 407.
    RejectsLogin,
    /// It works, and only the search list completes its name.
    ShortName,
    /// The same, but its name is written with a final dot, and so has no address.
    AbsoluteName,
    /// It works under an odd login, and sends a site's greeting along with its own answer.
    Chatty,
    /// It answers 302.
    Redirects,
    /// It closes the connection after half an answer.
    HangsUp,
}

impl Upstream {
    /// The names that the search list makes of its own, in order. Only the second has an address.
    pub(crate) const CANDIDATES: [&str; 2] = ["upstream.lab", "upstream.lab.corp.example"];
    pub(crate) const USER: &str = "lab";
    pub(crate) const PASSWORD: &str = "upstream-password-7391";

    /// Whether its name is in no hosts file.
    pub(crate) fn is_looked_up(self) -> bool {
        matches!(self, Self::ShortName | Self::AbsoluteName)
    }

    /// The user and password, as Basic authentication encodes them.
    pub(crate) fn encoded_login() -> String {
        data_encoding::BASE64.encode(format!("{}:{}", Self::USER, Self::PASSWORD).as_bytes())
    }
}

/// Hosts that cannot be reached.
#[derive(Clone, Debug, Default)]
pub struct Outages {
    /// These refuse connections.
    pub down: BTreeSet<IpAddr>,
    /// These drop every packet.
    pub silent: BTreeSet<IpAddr>,
}

/// A role or a literal address.
fn host(node: &Node) -> Result<IpAddr, Problem> {
    let text = node.text().map_err(|_| node.is_not("a role or an address"))?;
    role_or_address(text).ok_or_else(|| neither_role_nor_address(node, text, &[]))
}

/// Where a host is named, a bare role would be a DNS name that leads to `public`.
fn not_a_role(host: &str, place: Span) -> Result<(), Problem> {
    if TABLE.role(host).is_none() {
        return Ok(());
    }
    let problem = Problem::new(place, format!("here `{host}` is a DNS name, not the role"));
    Err(problem
        .hint(format!("write `$({host})` for the role's address, or `{host}.` for the name")))
}

fn role_or_address(text: &str) -> Option<IpAddr> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    TABLE.role(text).or_else(|| bare.parse().ok())
}

fn neither_role_nor_address(node: &Node, text: &str, other_words: &[&str]) -> Problem {
    let names = [&TABLE.role_names(), other_words].concat();
    node.problem(format!("`{text}` is neither a role nor an address")).suggest(text, &names)
}

/// A list that must hold something, since an empty one would test nothing.
fn some_items<'a>(node: &'a Node, key: &str) -> Result<&'a [Node], Problem> {
    match node.items() {
        Ok(items) if !items.is_empty() => Ok(items),
        _ => Err(is_empty(node, key)),
    }
}

/// A map that must hold something.
fn some_entries<'a>(node: &'a Node, key: &str) -> Result<&'a [(Node, Node)], Problem> {
    Some(node.entries()?).filter(|entries| !entries.is_empty()).ok_or_else(|| is_empty(node, key))
}

/// Text that must hold something.
fn some_text(node: &Node) -> Result<String, Problem> {
    match node.text()? {
        "" => Err(node.problem("this text is empty")),
        text => Ok(text.to_owned()),
    }
}

fn is_empty(node: &Node, key: &str) -> Problem {
    node.problem(format!("`{key}` is empty"))
}
