//! The lab's own reading of what a scenario permits.

use std::time::Duration;

use crate::addresses::TABLE;
use crate::scenario::{Hostname, Origin, Pattern, Policy};
use crate::trace::{Event, Got, Trouble, What};

/// How an origin may be served.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Permit {
    /// At public addresses.
    Public,
    /// At loopback, with no lookup.
    Local,
}

pub(super) fn permit(policy: &Policy, origin: &Origin, at: Duration) -> Option<Permit> {
    if policy.deny.iter().any(|rule| denies(rule, origin)) {
        return None;
    }
    if policy.local.iter().any(|exception| exception.origin == *origin && at < exception.ends) {
        return Some(Permit::Local);
    }
    let is_listed =
        policy.allow.as_ref().is_none_or(|rules| rules.iter().any(|rule| allows(rule, origin)));
    let is_forbidden = match &origin.host {
        Hostname::Name(name) => TABLE.forbids_name(name),
        Hostname::Address(ip) => TABLE.forbids(*ip).is_some(),
    };
    (is_listed && !is_forbidden).then_some(Permit::Public)
}

fn allows(rule: &Pattern, origin: &Origin) -> bool {
    let usual_port = if origin.tls { 443 } else { 80 };
    covers_host(rule, origin)
        && rule.tls != Some(!origin.tls)
        && rule.port.unwrap_or(usual_port) == origin.port
}

/// Plain HTTP fits through a tunnel, so denying it denies the tunnel to that port too.
fn denies(rule: &Pattern, origin: &Origin) -> bool {
    covers_host(rule, origin)
        && (origin.tls || rule.tls != Some(true))
        && rule.port.unwrap_or(origin.port) == origin.port
}

fn covers_host(rule: &Pattern, origin: &Origin) -> bool {
    match (&rule.host, &origin.host) {
        (Hostname::Name(parent), Hostname::Name(name)) if rule.wildcard => {
            name.strip_suffix(parent).is_some_and(|front| front.ends_with('.'))
        }
        (listed, host) => listed == host,
    }
}

/// The permitted origins that the client is asking for, as a trace goes by. Only these can justify
/// a lookup or a socket.
pub(super) struct Wanted<'a> {
    policy: &'a Policy,
    current: Vec<(&'a Origin, Permit)>,
    /// From requests that the client left running.
    unawaited: Vec<(&'a Origin, Permit)>,
}

impl<'a> Wanted<'a> {
    pub(super) fn new(policy: &'a Policy) -> Self {
        Self { policy, current: Vec::new(), unawaited: Vec::new() }
    }

    pub(super) fn observe(&mut self, event: &'a Event) {
        match &event.what {
            What::Asked(asked) => {
                let permitted = |origin| Some((origin, permit(self.policy, origin, event.at)?));
                self.current = asked.origins.iter().filter_map(permitted).collect();
            }
            What::Got(Got { trouble: Some(Trouble::Unawaited), .. }) => {
                self.unawaited.append(&mut self.current)
            }
            _ => {}
        }
    }

    pub(super) fn origins(&self) -> impl Iterator<Item = (&'a Origin, Permit)> {
        self.current.iter().chain(&self.unawaited).copied()
    }

    /// How many of the requests may cause a lookup of `name`.
    pub(super) fn lookups_of(&self, name: &str) -> usize {
        let names_it =
            |origin: &Origin| matches!(&origin.host, Hostname::Name(wanted) if wanted == name);
        self.origins()
            .filter(|&(origin, permit)| permit == Permit::Public && names_it(origin))
            .count()
    }
}
