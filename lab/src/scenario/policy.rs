//! The `policy` key: settings for the gateway, and the lab's own reading of what they permit.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use egress_gateway::Config;
use egress_gateway::yaml::{Node, Problem, Source, Span, Value};
use ipnet::IpNet;

use super::keys::{Key, LimitsKey, LocalKey, PolicyKey, RuleKey};
use super::target::{default_port, split_port};
use super::values::not_a_role;
use super::{Hostname, Origin};

/// The calendar time at which every case starts, 2100-01-01T00:00:00Z, as time since the epoch.
/// It is far ahead, so that a scenario's dates are in the future on real sockets too.
pub const START_DATE: Duration = Duration::from_secs(4_102_444_800);
const LOCAL_LIFETIME: Duration = Duration::from_secs(3600);

/// The gateway's settings in one case.
#[derive(Debug, Default)]
pub struct Policy {
    /// What the gateway is given, as lines of its configuration file.
    pub settings: String,
    written: Option<Node>,
    /// If present, nothing else is permitted.
    pub allow: Option<Vec<Pattern>>,
    /// Never permitted.
    pub deny: Vec<Pattern>,
    /// Loopback origins that are permitted for a time.
    pub local: Vec<Exception>,
    /// Whether NAT64 answers may be dialled.
    pub nat64: bool,
    /// Private ranges that are permitted.
    pub allow_ranges: Vec<IpNet>,
    /// Ranges that never are.
    pub deny_ranges: Vec<IpNet>,
    /// If present, clients elsewhere are permitted nothing.
    pub clients: Option<Vec<IpNet>>,
    /// Whether a grant that is presented counts.
    pub takes_grants: bool,
    /// Whether nothing is permitted without one.
    pub requires_grants: bool,
    /// The limits, with their defaults filled in.
    pub limits: Limits,
    /// The audit log's file, unless that goes to standard output.
    pub audit_log: Option<String>,
    /// The proxy's address, if an option replaces the usual 0.0.0.0.
    pub listen: Option<SocketAddr>,
}

/// The `limits` key, as the manual defines it.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub idle: Duration,
    pub idle_without_grant: Duration,
    pub connect: Duration,
    pub answer: Duration,
    pub answer_without_grant: Duration,
    pub head: Duration,
    pub drain: Duration,
    pub connections: usize,
    pub grant_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            idle: Duration::from_secs(30),
            idle_without_grant: Duration::from_mins(10),
            connect: Duration::from_secs(15),
            answer: Duration::from_secs(15),
            answer_without_grant: Duration::from_mins(10),
            head: Duration::from_secs(10),
            drain: Duration::from_secs(20),
            connections: 10_000,
            grant_bytes: 64 << 20,
        }
    }
}

impl Limits {
    fn read(node: &Node) -> Result<Self, Problem> {
        let fields = LimitsKey::fields(node)?;
        let time = |key| fields.read(key, Node::duration);
        let idle = time(LimitsKey::Idle)?;
        let answer = time(LimitsKey::Answer)?;
        let connections = fields.read(LimitsKey::Connections, |count| count.parse("a number"))?;
        let usual = Self::default();
        Ok(Self {
            idle: idle.unwrap_or(usual.idle),
            idle_without_grant: idle.unwrap_or(usual.idle_without_grant),
            connect: time(LimitsKey::Connect)?.unwrap_or(usual.connect),
            answer: answer.unwrap_or(usual.answer),
            answer_without_grant: answer.or(idle).unwrap_or(usual.answer_without_grant),
            head: time(LimitsKey::Head)?.unwrap_or(usual.head),
            drain: time(LimitsKey::Drain)?.unwrap_or(usual.drain),
            connections: connections.unwrap_or(usual.connections),
            grant_bytes: fields
                .read(LimitsKey::GrantBytes, Node::size)?
                .unwrap_or(usual.grant_bytes),
        })
    }
}

/// One `allow` or `deny` rule.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// Whether the scheme is https, if the rule has a scheme.
    pub tls: Option<bool>,
    /// Whether the rule is for the names below `host`.
    pub wildcard: bool,
    /// The host.
    pub host: Hostname,
    /// The port, if the rule or its scheme gives one.
    pub port: Option<u16>,
    /// Whether its tunnels may carry anything.
    pub raw: bool,
}

/// One `local` entry.
#[derive(Clone, Debug)]
pub struct Exception {
    /// The origin.
    pub origin: Origin,
    /// Whom it is for.
    pub owner: String,
    /// When it ends, as time since the Unix epoch.
    pub ends: Duration,
}

pub(super) fn policy(node: &Node) -> Result<Policy, Problem> {
    read_policy(node, pattern)
}

fn read_policy(
    node: &Node,
    pattern: fn(&Node) -> Result<Pattern, Problem>,
) -> Result<Policy, Problem> {
    let settings = with_entry(node, "local", |local| local.read_items(|item| Ok(in_full(item))))?;
    let fields = PolicyKey::fields(&settings)?;

    let grants = fields.read(PolicyKey::Grants, Node::text)?.unwrap_or("off");
    // The gateway's own reader gives the same errors as for a configuration file. What it objects to
    // only without runs is for `check_without_runs`.
    let runs =
        (grants == "off").then(|| (text(node, "runs"), node.with_value(Value::Map(Vec::new()))));
    Config::from_yaml(
        &node.with_value(Value::Map(settings.entries()?.iter().cloned().chain(runs).collect())),
    )?;
    Ok(Policy {
        limits: fields.read(PolicyKey::Limits, Limits::read)?.unwrap_or_default(),
        allow: fields.read(PolicyKey::Allow, |list| list.read_items(pattern))?,
        deny: fields.read_list(PolicyKey::Deny, pattern)?,
        local: fields.read_list(PolicyKey::Local, exception)?,
        nat64: fields.read(PolicyKey::Nat64, Node::flag)?.unwrap_or(false),
        allow_ranges: fields.read_list(PolicyKey::AllowRanges, range)?,
        deny_ranges: fields.read_list(PolicyKey::DenyRanges, range)?,
        clients: fields.read(PolicyKey::Clients, |list| list.read_items(range))?,
        takes_grants: grants != "off",
        requires_grants: grants == "required",
        audit_log: fields.read(PolicyKey::AuditLog, Node::text)?.map(str::to_owned),
        listen: None,
        settings: settings_text(&settings),
        written: Some(settings.clone()),
    })
}

impl Policy {
    /// For text that the lab itself has written.
    pub(crate) fn of_text(text: &str) -> Self {
        let read =
            Source::new("policy", text).documents().and_then(|documents| policy(&documents[0]));
        read.unwrap_or_else(|problem| panic!("{text} is no policy: {problem:?}"))
    }

    /// The policy of a configuration file. Each `local` exception has as long left at the start of
    /// a case as it has at the time `now`.
    pub(crate) fn deployed(file: &Node, now: SystemTime) -> Result<Self, Problem> {
        let mut entries = file.entries()?.to_vec();
        // The lab's clients and its log stand in for those that the file names.
        let is_kept =
            |key: &str| PolicyKey::NAMES.contains(&key) && !["clients", "audit_log"].contains(&key);
        entries.retain(|(key, _)| key.text().is_ok_and(is_kept));
        let moved = |local: &Node| local.read_items(|item| moved_to_start(item, now));
        read_policy(&with_entry(&file.with_value(Value::Map(entries)), "local", moved)?, rule)
    }

    /// As it applies to a client with no grant and no run, if such a client were let in.
    pub(crate) fn anonymous(&self) -> Result<Self, Problem> {
        let Some(written) = &self.written else { return Ok(Self::default()) };
        let mut entries = written.entries()?.to_vec();
        entries.retain(|(key, _)| key.text() != Ok("grants"));
        let written = &written.with_value(Value::Map(entries));
        let anonymous = |local: &Node| {
            let mut items = local.items()?.to_vec();
            items.retain(|item| exception(item).is_ok_and(|it| it.owner == "anonymous"));
            Ok(items)
        };
        read_policy(&with_entry(written, "local", anonymous)?, rule)
    }

    /// Whether a gateway that manages no runs would take it.
    pub(super) fn check_without_runs(&self) -> Result<(), Problem> {
        let mut with_owners = self.written.iter().filter(|_| !self.local.is_empty());
        with_owners.try_for_each(|settings| Config::from_yaml(settings).map(drop))
    }

    /// The bytes that one grant may move.
    pub fn budget(&self) -> u64 {
        self.limits.grant_bytes
    }

    /// How long the socket of a request without a grant may be silent, as it waits for a model.
    pub fn longest_silence_without_grant(&self) -> Duration {
        self.longest_silence().max(self.limits.idle_without_grant)
    }

    /// No other socket may be silent for longer.
    pub fn longest_silence(&self) -> Duration {
        let Limits { idle, connect, answer, .. } = self.limits;
        idle.max(connect).max(answer).max(Limits::default().idle)
    }

    /// Whether any name is refused by a rule.
    pub fn has_rules(&self) -> bool {
        self.allow.is_some() || !self.deny.is_empty()
    }

    /// The settings that the scenario gives.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entries().iter().filter_map(|(key, _)| key.text().ok())
    }

    pub(super) fn entries(&self) -> &[(Node, Node)] {
        self.written.as_ref().and_then(|map| map.entries().ok()).unwrap_or_default()
    }

    /// Whether the proxy's listener takes connections to its machine's loopback.
    pub fn listens_on_loopback(&self) -> bool {
        self.listen.is_none_or(|address| address.ip().is_unspecified())
    }

    /// The same, with these origins added to the allow list if there is one.
    pub(super) fn also_allowing(&self, origins: &[&str]) -> Result<Self, Problem> {
        let add = |allow: &Node| {
            let added = origins.iter().map(|origin| text(allow, origin));
            Ok(allow.items()?.iter().cloned().chain(added).collect())
        };
        self.written
            .as_ref()
            .map_or(Ok(Self::default()), |written| policy(&with_entry(written, "allow", add)?))
    }
}

/// A range, or one address.
pub(super) fn range(node: &Node) -> Result<IpNet, Problem> {
    node.parse::<std::net::IpAddr>("an address").map(IpNet::from).or_else(|_| node.parse("a range"))
}

/// A map as lines of a configuration file, one for each key.
pub fn settings_text(map: &Node) -> String {
    map.entries()
        .unwrap_or_default()
        .iter()
        .map(|(key, value)| format!("{}: {}\n", json(key), json(value)))
        .collect()
}

/// JSON is YAML too.
pub(super) fn json(node: &Node) -> serde_json::Value {
    match &node.value {
        Value::Nothing => serde_json::Value::Null,
        Value::Text(text) => (**text).into(),
        Value::List(items) => items.iter().map(json).collect(),
        Value::Map(entries) => entries
            .iter()
            .map(|(key, value)| (key.text().unwrap_or_default(), json(value)))
            .collect(),
    }
}

/// The map, with the list under `name` replaced if it is there.
fn with_entry(
    map: &Node,
    name: &str,
    replace: impl Fn(&Node) -> Result<Vec<Node>, Problem>,
) -> Result<Node, Problem> {
    let mut entries = map.entries()?.to_vec();
    for (key, value) in &mut entries {
        if key.text()? == name {
            value.value = Value::List(replace(value)?);
        }
    }
    Ok(map.with_value(Value::Map(entries)))
}

/// A scenario may give only a local exception's origin.
fn in_full(item: &Node) -> Node {
    let Value::Text(_) = item.value else { return item.clone() };
    let expires = humantime::format_rfc3339(start() + LOCAL_LIFETIME).to_string();
    item.with_value(Value::Map(vec![
        (text(item, "origin"), item.clone()),
        (text(item, "owner"), text(item, "anonymous")),
        (text(item, "expires"), text(item, &expires)),
    ]))
}

/// A `local` entry whose time left counts from the start of a case. One that has expired stays so.
fn moved_to_start(item: &Node, now: SystemTime) -> Result<Node, Problem> {
    let mut entries = item.entries()?.to_vec();
    for (_, value) in entries.iter_mut().filter(|(key, _)| key.text() == Ok("expires")) {
        let expires: humantime::Timestamp = value.parse("a time")?;
        if let Ok(left) = expires.duration_since(now)
            && *expires < start()
        {
            *value = text(value, &humantime::format_rfc3339(start() + left).to_string());
        }
    }
    Ok(item.with_value(Value::Map(entries)))
}

fn text(place: &Node, text: &str) -> Node {
    place.with_value(Value::Text(text.into()))
}

fn start() -> SystemTime {
    UNIX_EPOCH + START_DATE
}

/// A rule in a scenario, where a bare role would be a slip.
pub(super) fn pattern(node: &Node) -> Result<Pattern, Problem> {
    read_rule(node, not_a_role)
}

/// A rule in a configuration file, which knows nothing of roles.
fn rule(node: &Node) -> Result<Pattern, Problem> {
    read_rule(node, |_, _| Ok(()))
}

fn read_rule(
    node: &Node,
    check_host: fn(&str, Span) -> Result<(), Problem>,
) -> Result<Pattern, Problem> {
    if let Value::Map(_) = node.value {
        let fields = RuleKey::fields(node)?;
        return Ok(Pattern {
            raw: fields.read(RuleKey::Raw, Node::flag)?.unwrap_or(false),
            ..read_rule(fields.require(RuleKey::Origin)?, check_host)?
        });
    }
    let text = node.text()?.trim();
    let (tls, rest) = match text.split_once("://") {
        Some((scheme, rest)) => (Some(scheme.eq_ignore_ascii_case("https")), rest),
        None => (None, text),
    };
    let authority = rest.trim_end_matches('/');
    check_host(split_port(authority).0, node.span)?;
    let parent = authority.strip_prefix("*.");
    let (host, port) =
        Hostname::of_authority(parent.unwrap_or(authority)).ok_or_else(|| node.is_not("a rule"))?;
    let port = port.or(tls.map(default_port));
    Ok(Pattern { tls, wildcard: parent.is_some(), host, port, raw: false })
}

fn exception(node: &Node) -> Result<Exception, Problem> {
    let fields = LocalKey::fields(node)?;
    let origin = fields.require(LocalKey::Origin)?;
    let expires: humantime::Timestamp = fields.require(LocalKey::Expires)?.parse("a time")?;
    Ok(Exception {
        origin: Origin::of_url(origin.text()?).ok_or_else(|| origin.is_not("an origin"))?,
        owner: fields.require(LocalKey::Owner)?.text()?.to_owned(),
        ends: expires.duration_since(UNIX_EPOCH).unwrap_or_default(),
    })
}
