//! The gateway's settings, as a configuration file or a scenario's `policy` gives them.

use std::net::{Ipv4Addr, SocketAddr};

use crate::policy::{LocalException, Origin, Policy, Rule, Rules};
use crate::yaml::{Node, Problem, Source};

const DEFAULT_PORT: u16 = 3128;

/// Everything that an operator can set.
#[derive(Debug)]
pub struct Config {
    /// The proxy's address.
    pub listen: SocketAddr,
    /// Where requests may go.
    pub policy: Policy,
}

impl Default for Config {
    fn default() -> Self {
        Self { listen: (Ipv4Addr::LOCALHOST, DEFAULT_PORT).into(), policy: Policy::default() }
    }
}

impl Config {
    /// Reads a configuration file. An empty one is an error, because it would allow everything.
    pub fn from_source(source: &Source) -> Result<Self, Problem> {
        match source.documents()?.as_slice() {
            [document] => Self::from_yaml(document),
            [] => Err(Problem::at_start("this file holds no settings")
                .hint("for the defaults, write `{}`")),
            [_, second, ..] => {
                Err(second.problem("a configuration is one YAML document, and this is a second"))
            }
        }
    }

    /// Reads a map of settings.
    pub fn from_yaml(node: &Node) -> Result<Self, Problem> {
        let fields = node.fields(&["listen", "allow", "deny", "local", "nat64"])?;
        let listen = fields
            .read("listen", |node| node.parse("an address and port, such as 127.0.0.1:3128"))?;
        let policy = Policy {
            allow: fields.read("allow", rules)?,
            deny: fields.read("deny", rules)?.unwrap_or_default(),
            local: fields.read_list("local", local_exception)?,
            nat64: fields.read("nat64", Node::flag)?.unwrap_or(false),
        };
        Ok(Self { listen: listen.unwrap_or(Self::default().listen), policy })
    }
}

fn rules(node: &Node) -> Result<Rules, Problem> {
    let mut rules = Rules::default();
    rules.extend(node.read_items(rule)?);
    Ok(rules)
}

fn rule(node: &Node) -> Result<Rule, Problem> {
    let text = node.text()?;
    text.parse().map_err(|error| node.problem(format!("`{text}` is not a rule: {error}")))
}

fn local_exception(node: &Node) -> Result<LocalException, Problem> {
    let fields = node.fields(&["origin", "owner", "expires"])?;
    let (origin, expires) = (fields.require("origin")?, fields.require("expires")?);
    let owner = fields.require("owner")?.text()?.to_owned();
    let date = humantime::parse_rfc3339_weak(expires.text()?)
        .map_err(|_| expires.is_not("a time in UTC, such as 2030-01-31T18:00:00Z"))?;
    let url = origin.text()?;
    Origin::of_url(url)
        .ok()
        .filter(|_| matches!(Origin::after_authority(url), "" | "/"))
        .and_then(|origin| LocalException::new(origin, owner, date))
        .ok_or_else(|| origin.is_not("a loopback origin, such as http://localhost:3000"))
}
