//! The keys `gateways`, `tailnet`, `routes`, `runs` and `profiles`: a world in which gateways manage runs.

mod agent;
mod edit;
mod fault;
mod route;
pub(super) mod step;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use egress_gateway::Config;
use egress_gateway::yaml::{Fields, Node, Problem, Value};

pub(super) use agent::answers;
pub use agent::{AgentTerms, Answers, ApproverAnswer, Profile};
pub(super) use edit::record_edit;
pub use edit::{Damage, RecordChange, RecordEdit, RecordKind};
pub use fault::{
    BrowserFault, DaemonFault, DiskFault, ExitCondition, ProcessFault, StoreFault, TailnetFault,
    VaultFault,
};
pub use route::{DIRECT, Route, RouteId, UNNAMED, Via};
pub use step::{MOMENTS, RunStepKind, Start};

use super::{Hostname, Origin, Policy, Zone, dns, settings_text};
use crate::scenario::keys::{ExitNodeKey, Key, RunsKey, ScenarioKey, TailnetKey};
use crate::scenario::values::{some_items, some_text};

/// The top-level keys.
pub(super) const KEYS: [ScenarioKey; 5] = [
    ScenarioKey::Gateways,
    ScenarioKey::Tailnet,
    ScenarioKey::Routes,
    ScenarioKey::Runs,
    ScenarioKey::Profiles,
];
const ROUND_TRIP: Duration = Duration::from_millis(20);
const TIME_TO_APPROVE: Duration = Duration::from_secs(1);
const DEFAULT_START: Duration = Duration::from_secs(10);
const DEFAULT_LEASE: Duration = Duration::from_secs(600);
const DEFAULT_APPROVAL: Duration = Duration::from_secs(120);
const DEFAULT_MEMORY: u64 = 512 << 20;
const DEFAULT_PROBE: &str = "https://probe.example/";
const MAX_MACHINES: usize = 16;
/// The keys of `runs` whose words are the lab's, and not the gateway's.
const OWN_SETTINGS: [&str; 2] = ["store", "master_key"];
const KEY_FILE: &str = "/etc/egress-gateway/master.key";
const DEFAULT_KEY_FILE: &str = "/var/lib/egress-gateway/master.key";

/// Gateways that share a store, and the tailnet and routes that their runs use.
#[derive(Debug)]
pub struct RunWorld {
    /// Their names. There is at least one.
    pub gateways: Vec<String>,
    /// The tailnet's exit nodes.
    pub exit_nodes: Vec<ExitNode>,
    /// What the exit nodes' resolver answers where it differs from the gateways'.
    pub exit_dns: Arc<Zone>,
    /// How long the lab takes to approve a device.
    pub time_to_approve: Duration,
    /// How long the control server takes to answer a daemon.
    pub round_trip: Duration,
    /// Added before the first step.
    pub routes: Vec<Route>,
    /// Likewise.
    pub profiles: Vec<Profile>,
    /// How long one attempt to start may take.
    pub start: Duration,
    /// How long a lease lasts.
    pub lease: Duration,
    /// How long a question waits for a person.
    pub approval: Duration,
    /// The bytes that a broker may hold.
    pub memory: u64,
    /// The program and the first arguments of an agent's browser.
    pub chromium: Vec<String>,
    /// Where the brokers' sockets are, unless that is in private folders.
    pub broker_folder: Option<String>,
    /// Whether the store is PostgreSQL, and not an SQLite file.
    pub has_server: bool,
    /// Where the master key is, unless a command prints it.
    pub key_file: Option<&'static str>,
    /// What the scenario puts under the gateway's `runs`, as lines.
    settings: String,
    probe: Option<String>,
    locate: Option<String>,
    /// The URL of the search service.
    pub search: Option<String>,
}

/// One exit node.
#[derive(Debug)]
pub struct ExitNode {
    /// Its name in the scenario, and in MagicDNS.
    pub name: String,
    /// What it calls itself, which need not be unique.
    pub host_name: String,
    /// Its node id.
    pub id: String,
    /// Its address in the tailnet.
    pub address: IpAddr,
    /// Its second address there.
    pub ipv6_address: IpAddr,
}

impl RunWorld {
    /// From the filled-in values of [`KEYS`]. `None` if the scenario has none of them.
    pub(super) fn read(parts: [Option<Node>; 5]) -> Result<Option<Self>, Problem> {
        if parts.iter().all(Option::is_none) {
            return Ok(None);
        }
        let [gateways, tailnet, routes, runs, profiles] = &parts;
        let tailnet = tailnet.as_ref().map(TailnetKey::fields).transpose()?;
        let in_tailnet = |key| tailnet.as_ref().and_then(|fields| fields.get(key));
        let own = runs.as_ref().map(settings).transpose()?;
        let url = |key| own.as_ref().and_then(|fields| fields.get(key)).map(some_text).transpose();
        let span = |key| own.as_ref().and_then(|fields| fields.get(key)).map(Node::duration);
        let memory = own.as_ref().and_then(|fields| fields.get(RunsKey::Memory)).map(Node::size);
        let gateways =
            gateways.as_ref().map_or(Ok(vec!["a".to_owned()]), |list| names(list, some_text))?;
        let word = |key| own.as_ref().and_then(|fields| fields.get(key));
        let stores = [("sqlite", false), ("postgres", true)];
        let store = word(RunsKey::Store).map(|node| node.choice("a kind of store", &stores));
        let has_server = store.unwrap_or(Ok(gateways.len() > 1))?;
        let is_shared = has_server || gateways.len() > 1;
        Ok(Some(Self {
            approval: span(RunsKey::Approval).unwrap_or(Ok(DEFAULT_APPROVAL))?,
            memory: memory.unwrap_or(Ok(DEFAULT_MEMORY))?,
            start: span(RunsKey::Start).unwrap_or(Ok(DEFAULT_START))?,
            lease: span(RunsKey::Lease).unwrap_or(Ok(DEFAULT_LEASE))?,
            gateways,
            has_server,
            key_file: word(RunsKey::MasterKey)
                .map_or(Ok(None), |node| key_file(node, is_shared))?,
            round_trip: in_tailnet(TailnetKey::RoundTrip).map_or(Ok(ROUND_TRIP), Node::duration)?,
            time_to_approve: in_tailnet(TailnetKey::Approval)
                .map_or(Ok(TIME_TO_APPROVE), Node::duration)?,
            chromium: word(RunsKey::Chromium)
                .map_or(Ok(vec!["chromium".to_owned()]), |list| list.read_items(some_text))?,
            broker_folder: url(RunsKey::BrokerFolder)?,
            exit_nodes: in_tailnet(TailnetKey::ExitNodes).map_or(Ok(Vec::new()), exit_nodes)?,
            exit_dns: Arc::new(
                in_tailnet(TailnetKey::Dns).map(dns::zone).transpose()?.unwrap_or_default(),
            ),
            routes: routes.as_ref().map_or(Ok(Vec::new()), route::routes)?,
            profiles: profiles.as_ref().map_or(Ok(Vec::new()), agent::profiles)?,
            settings: runs
                .as_ref()
                .map(|node| settings_text(&for_gateway(node)))
                .unwrap_or_default(),
            probe: url(RunsKey::Probe)?,
            locate: url(RunsKey::Locate)?,
            search: url(RunsKey::Search)?,
        }))
    }

    /// Where a route is proved under this policy.
    pub fn probe_url(&self, policy: &Policy) -> String {
        self.probe.clone().unwrap_or_else(|| format!("{}/", self.internal_origins(policy)[0]))
    }

    /// Where the exit is looked up, if anywhere.
    pub fn locate_url(&self) -> Option<&str> {
        self.locate.as_deref().filter(|&url| url != "off")
    }

    /// The origin of the search service.
    pub fn search_origin(&self) -> Option<Origin> {
        Origin::of_url(self.search.as_deref()?)
    }

    /// The index of the gateway with this name, or without one, of the first.
    pub fn gateway(&self, name: Option<&str>) -> usize {
        self.gateways.iter().position(|known| Some(known.as_str()) == name).unwrap_or(0)
    }

    /// Each set of rules comes with its own, so that a daemon shows which settings its start had.
    pub fn daemon_program(policy: &Policy) -> String {
        if !policy.has_rules() {
            return "tailscaled".to_owned();
        }
        format!("/opt/tailscale {}/tailscaled", policy.settings.len())
    }

    /// Whether the gateway makes the master key, with the first secret.
    pub fn makes_master_key(&self) -> bool {
        self.key_file == Some(DEFAULT_KEY_FILE)
    }

    /// The gateway's `runs` key. An allow list leaves the probe to the gateway's default.
    pub fn settings(&self, policy: &Policy, master_key_command: &str) -> String {
        let mut lines = match self.key_file {
            None => format!("master_key: {{ command: {master_key_command} }}\n"),
            Some(DEFAULT_KEY_FILE) => String::new(),
            Some(path) => format!("master_key: {{ file: {path} }}\n"),
        };
        lines += &self.settings;
        if policy.has_rules() {
            lines += &format!("tailscaled: {}\n", Self::daemon_program(policy));
        }
        if self.probe.is_none() && policy.allow.is_none() {
            lines += &format!("probe: {DEFAULT_PROBE}\n");
        }
        if self.has_server {
            lines += "store: postgres://store.example/egress\n";
        }
        if self.locate.is_none() {
            lines += "locate: 'off'\n";
        }
        format!("runs:\n{}", lines.lines().map(|line| format!("  {line}\n")).collect::<String>())
    }

    /// The URLs that the gateway may ask for without being given them in a step.
    pub(crate) fn own_urls(&self, policy: &Policy) -> Vec<String> {
        let set = [&self.probe, &self.locate, &self.search].into_iter().flatten().cloned();
        set.chain(self.internal_origins(policy).iter().map(Origin::to_string)).collect()
    }

    /// Where a start may send requests of its own.
    pub fn internal_origins(&self, policy: &Policy) -> Vec<Origin> {
        let mut listed =
            policy.allow.iter().flatten().filter(|rule| !rule.wildcard && rule.tls != Some(false));
        let origin = |host: &Hostname, port: Option<u16>| Origin {
            tls: true,
            host: host.clone(),
            port: port.unwrap_or(443),
        };
        let usual = listed
            .next()
            .map(|rule| origin(&rule.host, rule.port))
            .or(Origin::of_url(DEFAULT_PROBE));
        let probe = self.probe.as_deref().map_or(usual, Origin::of_url);
        probe.into_iter().chain(self.locate.as_deref().and_then(Origin::of_url)).collect()
    }
}

impl ExitNode {
    /// Whether an operator can mean it by this.
    pub(crate) fn is_called(&self, wanted: &str) -> bool {
        let wanted = wanted.trim();
        let name = wanted.trim_end_matches('.');
        let names = [&self.name, &self.host_name, &self.dns_name()];
        self.is_identified_by(wanted) || names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    /// Whether this is its node id or its address.
    pub(crate) fn is_identified_by(&self, wanted: &str) -> bool {
        wanted == self.id
            || wanted.parse().is_ok_and(|ip| [self.address, self.ipv6_address].contains(&ip))
    }

    /// Its full name in MagicDNS.
    pub(crate) fn dns_name(&self) -> String {
        format!("{}.tail0000.ts.net", self.name)
    }
}

/// The gateway's own reader gives the same errors as for a configuration file.
fn settings(node: &Node) -> Result<Fields<'_>, Problem> {
    let fields = RunsKey::fields(node)?;
    let key = node.with_value(Value::Text("runs".into()));
    Config::from_yaml(&node.with_value(Value::Map(vec![(key, for_gateway(node))]))).and(Ok(fields))
}

/// The settings that the gateway is given as they stand.
fn for_gateway(settings: &Node) -> Node {
    let mut entries = settings.entries().unwrap_or_default().to_vec();
    entries.retain(|(key, _)| !key.text().is_ok_and(|key| OWN_SETTINGS.contains(&key)));
    settings.with_value(Value::Map(entries))
}

fn key_file(node: &Node, is_store_shared: bool) -> Result<Option<&'static str>, Problem> {
    let sources =
        [("command", None), ("file", Some(KEY_FILE)), ("default", Some(DEFAULT_KEY_FILE))];
    let file = node.choice("a source of the master key", &sources)?;
    if file == Some(DEFAULT_KEY_FILE) && is_store_shared {
        return Err(node.problem("the default key is for one gateway with an SQLite store"));
    }
    Ok(file)
}

fn names(
    list: &Node,
    name_of: impl Fn(&Node) -> Result<String, Problem>,
) -> Result<Vec<String>, Problem> {
    let mut names = Vec::new();
    for item in some_items(list, "this list")? {
        let name = name_of(item)?;
        if names.contains(&name) {
            return Err(item.problem(format!("duplicate name: `{name}` is listed twice")));
        }
        if names.len() == MAX_MACHINES {
            return Err(item.problem(format!("this list holds at most {MAX_MACHINES} names")));
        }
        names.push(name);
    }
    Ok(names)
}

fn exit_nodes(list: &Node) -> Result<Vec<ExitNode>, Problem> {
    let read = |node: &Node, key| match node.value {
        Value::Map(_) => some_text(ExitNodeKey::fields(node)?.require(key)?),
        _ => some_text(node),
    };
    let numbered = (1..).zip(names(list, |node| read(node, ExitNodeKey::Name))?).zip(list.items()?);
    numbered
        .map(|((number, name), node)| {
            let id = format!("n{number}CNTRL");
            let address = Ipv4Addr::new(100, 64, 0, number).into();
            let ipv6_address =
                Ipv6Addr::new(0xfd7a, 0x115c, 0xa1e0, 0, 0, 0, 0, number.into()).into();
            Ok(ExitNode {
                name,
                host_name: read(node, ExitNodeKey::HostName)?,
                id,
                address,
                ipv6_address,
            })
        })
        .collect()
}
