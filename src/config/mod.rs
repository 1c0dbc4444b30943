//! The gateway's settings, and where they come from.

mod limits;
mod policy;
mod runs;
mod source;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

pub use limits::Limits;
pub use runs::{MasterKey, RunSettings};
pub use source::{ConfigError, ConfigSource};

use crate::policy::{Origin, Policy, RangeSet, Scheme};
use crate::yaml::{Node, Problem};

const DEFAULT_PORT: u16 = 3128;
const KEYS: [&str; 15] = [
    "listen",
    "clients",
    "control",
    "monitor",
    "audit_log",
    "grants",
    "upstream",
    "runs",
    "limits",
    "allow",
    "deny",
    "local",
    "allow_ranges",
    "deny_ranges",
    "nat64",
];

/// Everything that an operator can set.
#[derive(Debug, Default)]
pub struct Config {
    /// Where the gateway listens.
    pub listeners: Listeners,
    /// If present, only clients at these addresses are served.
    pub clients: Option<RangeSet>,
    /// The audit log's file. Without one it goes to standard output.
    pub audit_log: Option<PathBuf>,
    /// The size at which the gateway rotates that file. It does so only to one that it chose itself.
    pub rotate_log_at: Option<u64>,
    /// Whether clients present grants.
    pub grants: GrantMode,
    /// The proxy that traffic leaves by. Without one it leaves directly.
    pub upstream: Option<Upstream>,
    /// If present, only a bound run is served.
    pub runs: Option<RunSettings>,
    /// Time and size limits.
    pub limits: Limits,
    /// Where requests may go.
    pub policy: Policy,
}

/// The settings that a reload cannot change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listeners {
    /// The proxy's address.
    pub proxy: SocketAddr,
    /// The control socket.
    pub control: Option<PathBuf>,
    /// An address that serves only the health check and the metrics.
    pub monitor: Option<SocketAddr>,
}

/// Whether clients present grants. A grant confines only a client that cannot do without one, so
/// none is issued until the operator has chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GrantMode {
    /// None is issued, and `Proxy-Authorization` is ignored.
    #[default]
    Off,
    /// A client without one is served under the policy alone.
    Optional,
    /// A client without one is refused.
    Required,
}

/// An HTTP proxy that traffic leaves by.
#[derive(Debug)]
pub struct Upstream {
    /// Where it listens.
    pub proxy: Origin,
    /// Whether the resolver's search list applies to its name.
    pub form: NameForm,
    /// A user name, and the file that holds the password.
    pub login: Option<(String, PathBuf)>,
}

/// How a service's name is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameForm {
    /// As it stands.
    Absolute,
    /// With the resolver's search list.
    Relative,
}

impl NameForm {
    /// A name that is written with a final dot is absolute. An [`Origin`] does not keep that dot.
    pub(crate) fn in_url(text: &str) -> Self {
        match url::Url::parse(text) {
            Ok(url) if url.domain().is_some_and(|name| name.ends_with('.')) => Self::Absolute,
            _ => Self::Relative,
        }
    }
}

impl Default for Listeners {
    fn default() -> Self {
        Self { proxy: (Ipv4Addr::LOCALHOST, DEFAULT_PORT).into(), control: None, monitor: None }
    }
}

impl GrantMode {
    /// Each mode, by the name that an operator writes.
    pub const NAMES: [(&str, Self); 3] =
        [("off", Self::Off), ("optional", Self::Optional), ("required", Self::Required)];
}

impl Config {
    /// Reads a map of settings.
    pub fn from_yaml(node: &Node) -> Result<Self, Problem> {
        Self::read(node, None, false)
    }

    /// Fails if anyone who could reach the listener from another machine would be served (CAP-6).
    pub(crate) fn check_not_open_proxy(&self) -> Result<(), ConfigError> {
        let listen = self.listeners.proxy;
        let needs_login = self.grants == GrantMode::Required || self.runs.is_some();
        if listen.ip().to_canonical().is_loopback() || needs_login || self.clients.is_some() {
            return Ok(());
        }
        Err(ConfigError(format!(
            "error: the address {listen} would make an open proxy, which serves anyone who can reach it\n  \
             hint: list the ranges to serve, as in `clients: [10.0.0.0/8]` or `--clients 10.0.0.0/8`,\n  \
             or set `grants: required`, or listen on loopback"
        )))
    }

    fn read(node: &Node, grants: Option<GrantMode>, manages_runs: bool) -> Result<Self, Problem> {
        let fields = node.fields(&KEYS)?;
        let address = |node: &Node| node.parse("an address and port, such as 127.0.0.1:3128");
        let in_file =
            fields.read("grants", |node| node.choice("a way to use grants", &GrantMode::NAMES))?;
        let grants = grants.or(in_file).unwrap_or_default();
        let runs = fields
            .read("runs", RunSettings::from_yaml)?
            .or(manages_runs.then(RunSettings::default));
        if runs.is_some() {
            if let Some((key, _)) = fields.entry("upstream") {
                let problem =
                    key.problem("a run leaves by its own route, so `upstream` would do nothing");
                return Err(
                    problem.hint("add the proxy with `egress-gateway route add NAME --proxy URL`")
                );
            }
            if grants != GrantMode::Off {
                let problem =
                    fields.get("grants").unwrap_or(node).problem("grants cannot be used with runs");
                return Err(problem.hint("a client presents its run's login instead"));
            }
        }
        let clients = fields.read("clients", |list| list.read_items(policy::client_range))?;
        let has_owners = grants != GrantMode::Off || runs.is_some();
        Ok(Self {
            runs,
            listeners: Listeners {
                proxy: fields.read("listen", address)?.unwrap_or(Listeners::default().proxy),
                control: fields.read("control", path)?,
                monitor: fields.read("monitor", address)?,
            },
            clients: clients.map(RangeSet::from_iter),
            audit_log: fields.read("audit_log", path)?,
            rotate_log_at: None,
            grants,
            upstream: fields.read("upstream", upstream)?,
            limits: fields.read("limits", Limits::from_yaml)?.unwrap_or_default(),
            policy: policy::policy(&fields, has_owners)?,
        })
    }
}

fn path(node: &Node) -> Result<PathBuf, Problem> {
    Some(node.text()?)
        .filter(|text| !text.is_empty())
        .map(PathBuf::from)
        .ok_or_else(|| node.is_not("a path"))
}

fn upstream(node: &Node) -> Result<Upstream, Problem> {
    let fields = node.fields(&["proxy", "user", "password_file"])?;
    let url = fields.require("proxy")?;
    let proxy = Origin::exactly(url.text()?)
        .filter(|origin| origin.scheme() == Scheme::Http)
        .ok_or_else(|| {
            url.is_not("an HTTP proxy, such as http://proxy.example:8080")
                .hint("a login goes under `user` and `password_file`")
        })?;
    let has_login = fields.get("user").or(fields.get("password_file")).is_some();
    let login = || {
        Ok((fields.require("user")?.text()?.to_owned(), path(fields.require("password_file")?)?))
    };
    let form = NameForm::in_url(url.text()?);
    Ok(Upstream { proxy, form, login: has_login.then(login).transpose()? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::Source;

    #[test]
    fn listener_off_loopback_needs_a_login_or_a_list_of_clients() {
        for (settings, is_accepted) in [
            ("listen: 0.0.0.0:3128", false),
            ("listen: '[::]:3128'", false),
            ("{ listen: 10.0.0.1:3128, grants: optional, allow: [a.example] }", false),
            ("{ listen: 0.0.0.0:3128, grants: required }", true),
            ("{ listen: 0.0.0.0:3128, runs: {} }", true),
            ("{ listen: 0.0.0.0:3128, clients: [10.0.0.0/8] }", true),
            ("listen: '[::1]:3128'", true),
            ("listen: '[::ffff:127.0.0.2]:3128'", true),
        ] {
            let documents = Source::new("config", settings).documents().unwrap();
            let checked = Config::from_yaml(&documents[0]).unwrap().check_not_open_proxy();
            assert_eq!(checked.is_ok(), is_accepted, "{settings}");
        }
    }
}
