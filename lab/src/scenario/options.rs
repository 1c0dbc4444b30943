//! The `options` key: the gateway's command line, which goes over each file that it reads.

use std::net::SocketAddr;
use std::sync::Arc;

use egress_gateway::policy::Rule;
use egress_gateway::yaml::{Node, Problem, Value};
use ipnet::IpNet;

use super::keys::{Key, OptionsKey};
use super::values::{some_items, some_text};
use super::{Operation, Policy, Settings, Step, StepKind, policy};
use crate::addresses::{PROXY_PORT, TABLE};

/// Where the operator looks for the control socket.
pub const CONTROL_SOCKET: &str = "/run/egress-gateway/control.sock";
const LOG_IN_DATA_FOLDER: &str = "/var/lib/egress-gateway/audit.jsonl";
/// The gateway keeps a quarter of its descriptors for other uses, and at most this many.
const MAX_SPARE_DESCRIPTORS: u64 = 1024;
/// The options that the lab reads as it reads the file's keys of the same names.
const OF_POLICY: [&str; 4] = ["clients", "grants", "allow", "audit_log"];

/// The options of `egress-gateway serve`, and the limit that it is started under.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are the scenario's keys")]
pub struct Options {
    pub listen: Option<SocketAddr>,
    pub control: Option<String>,
    pub clients: Vec<IpNet>,
    pub grants: Option<&'static str>,
    pub allow: Vec<String>,
    pub audit_log: Option<String>,
    pub descriptors: Option<u64>,
    pub embedded: bool,
    written: Option<Node>,
}

pub(super) fn options(node: &Node) -> Result<Options, Problem> {
    let fields = OptionsKey::fields(node)?;
    for key in ["clients", "allow"] {
        fields.read(key, |list| some_items(list, key))?;
    }
    let control =
        fields.read(OptionsKey::Control, |it| it.one_of("the lab's socket", &[CONTROL_SOCKET]))?;
    let embedded = fields.read(OptionsKey::Embedded, Node::flag)?.unwrap_or(false);
    if embedded {
        // The lab would not find the listeners that such a gateway has by itself.
        fields.require(OptionsKey::Listen).and(fields.require(OptionsKey::Control))?;
    }
    let modes = ["off", "optional", "required"];
    Ok(Options {
        listen: fields.read(OptionsKey::Listen, listener)?,
        control: control.map(str::to_owned),
        clients: fields.read_list(OptionsKey::Clients, policy::range)?,
        grants: fields.read(OptionsKey::Grants, |it| it.one_of("a way to use grants", &modes))?,
        allow: fields
            .read_list(OptionsKey::Allow, |it| it.parse::<Rule>("a rule").and(some_text(it)))?,
        audit_log: fields.read(OptionsKey::AuditLog, some_text)?,
        descriptors: fields.read(OptionsKey::Descriptors, |it| it.parse("a number"))?,
        embedded,
        written: Some(node.clone()),
    })
}

impl Options {
    /// Whether the scenario has the key.
    pub fn are_given(&self) -> bool {
        self.written.is_some()
    }

    /// Makes the policy of each reload and restart the one that will be in force.
    pub(super) fn apply_to_steps(&self, steps: &mut [Step]) -> Result<(), Problem> {
        for step in steps {
            if let StepKind::Operation(
                Operation::Reload(Settings::Valid(policy))
                | Operation::Restart(Settings::Valid(policy)),
            ) = &mut step.kind
            {
                *policy = self.over(policy)?;
            }
        }
        Ok(())
    }

    /// What is in force while the file holds this policy. Its `settings` stay the file's.
    pub(super) fn over(&self, file: &Arc<Policy>) -> Result<Arc<Policy>, Problem> {
        let Some(written) = &self.written else { return Ok(Arc::clone(file)) };
        let mut entries = file.entries().to_vec();
        if self.embedded {
            entries.retain(|(key, _)| key.text() != Ok("clients"));
        }
        for (key, value) in written.entries()? {
            let name = key.text()?;
            if !OF_POLICY.contains(&name) {
                continue;
            }
            let in_file = entries.extract_if(.., |(other, _)| other.text() == Ok(name)).last();
            let mut value = value.clone();
            if let ("allow", Some((_, listed))) = (name, in_file) {
                value.value = Value::List([listed.items()?, value.items()?].concat());
            }
            entries.push((key.clone(), value));
        }
        let mut policy = policy::policy(&written.with_value(Value::Map(entries)))?;
        policy.settings.clone_from(&file.settings);
        policy.listen = self.listen;
        if self.embedded {
            policy.audit_log.get_or_insert(LOG_IN_DATA_FOLDER.to_owned());
        }
        if let Some(descriptors) = self.descriptors {
            let spare = MAX_SPARE_DESCRIPTORS.min(descriptors / 4);
            let fitting = (descriptors - spare) as usize / 2;
            policy.limits.connections = policy.limits.connections.min(fitting);
        }
        Ok(Arc::new(policy))
    }
}

/// One at which the lab's clients find the proxy.
fn listener(node: &Node) -> Result<SocketAddr, Problem> {
    let wanted = format!("0.0.0.0:{PROXY_PORT}, [::]:{PROXY_PORT} or {}", TABLE.proxy());
    let address: SocketAddr = node.parse(&wanted)?;
    let is_wildcard = address.ip().is_unspecified() && address.port() == PROXY_PORT;
    if is_wildcard || address == TABLE.proxy() { Ok(address) } else { Err(node.is_not(&wanted)) }
}
