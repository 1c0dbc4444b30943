//! The `policy` key: settings for the gateway, and the lab's own reading of what they permit.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use egress_gateway::Config;
use egress_gateway::yaml::{Node, Problem, Span, Value};

use super::{Hostname, Origin};

/// The calendar time at which every case starts, 2030-01-01T00:00:00Z, as time since the epoch.
pub const START_DATE: Duration = Duration::from_secs(1_893_456_000);
const LOCAL_LIFETIME: Duration = Duration::from_secs(3600);

/// The gateway's settings in one case.
#[derive(Clone, Debug)]
pub struct Policy {
    /// What the gateway is given.
    pub settings: Node,
    /// If present, nothing else is permitted.
    pub allow: Option<Vec<Pattern>>,
    /// Never permitted.
    pub deny: Vec<Pattern>,
    /// Loopback origins that are permitted for a time.
    pub local: Vec<Exception>,
    /// Whether NAT64 answers may be dialled.
    pub nat64: bool,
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
}

/// One `local` entry.
#[derive(Clone, Debug)]
pub struct Exception {
    /// The origin.
    pub origin: Origin,
    /// When it ends, counted from the start of the case.
    pub ends: Duration,
}

impl Default for Policy {
    fn default() -> Self {
        let settings = Node { value: Value::Map(Vec::new()), span: Span::default() };
        Self { settings, allow: None, deny: Vec::new(), local: Vec::new(), nat64: false }
    }
}

pub(super) fn policy(node: &Node) -> Result<Policy, Problem> {
    let settings = with_entry(node, "local", |local| local.read_items(|item| Ok(in_full(item))))?;
    // The gateway's own reader gives the same errors as for a configuration file.
    Config::from_yaml(&settings)?;
    let fields = settings.fields(&["allow", "deny", "local", "nat64"])?;
    Ok(Policy {
        allow: fields.read("allow", |list| list.read_items(pattern))?,
        deny: fields.read_list("deny", pattern)?,
        local: fields.read_list("local", exception)?,
        nat64: fields.read("nat64", Node::flag)?.unwrap_or(false),
        settings: settings.clone(),
    })
}

impl Policy {
    /// The same, with `origin` added to the allow list if there is one.
    pub(super) fn also_allowing(&self, origin: &str) -> Result<Self, Problem> {
        let add = |allow: &Node| Ok([allow.items()?, &[text(allow, origin)]].concat());
        policy(&with_entry(&self.settings, "allow", add)?)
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
        (text(item, "owner"), text(item, "lab")),
        (text(item, "expires"), text(item, &expires)),
    ]))
}

fn text(place: &Node, text: &str) -> Node {
    place.with_value(Value::Text(text.into()))
}

fn start() -> SystemTime {
    UNIX_EPOCH + START_DATE
}

fn pattern(node: &Node) -> Result<Pattern, Problem> {
    let text = node.text()?.trim();
    let (tls, rest) = match text.split_once("://") {
        Some((scheme, rest)) => (Some(scheme.eq_ignore_ascii_case("https")), rest),
        None => (None, text),
    };
    let authority = rest.trim_end_matches('/');
    let parent = authority.strip_prefix("*.");
    let (host, port) =
        Hostname::of_authority(parent.unwrap_or(authority)).ok_or_else(|| node.is_not("a rule"))?;
    let port = port.or(tls.map(|tls| if tls { 443 } else { 80 }));
    Ok(Pattern { tls, wildcard: parent.is_some(), host, port })
}

fn exception(node: &Node) -> Result<Exception, Problem> {
    let fields = node.fields(&["origin", "owner", "expires"])?;
    let origin = fields.require("origin")?;
    let expires: humantime::Timestamp = fields.require("expires")?.parse("a time")?;
    Ok(Exception {
        origin: Origin::of_url(origin.text()?).ok_or_else(|| origin.is_not("an origin"))?,
        ends: expires.duration_since(start()).unwrap_or_default(),
    })
}
