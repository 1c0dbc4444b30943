//! The lab's own reading of what a scenario permits, followed through a trace.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use super::run_book::{Claim, RunBook};
use crate::addresses::TABLE;
use crate::scenario::{
    Deed, Hostname, Login, Operation, Origin, Pattern, Policy, Script, Settings, usual_port,
};
use crate::trace::{Event, Fact, Got, Grant, Trouble, What};

/// Twice on its route, and twice on its fallback.
const MOST_START_ATTEMPTS: usize = 4;

/// A request and its redirects.
const MOST_HOPS: usize = 11;

/// How an origin may be served.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Permit {
    /// At permitted addresses.
    Public,
    /// At loopback, with no lookup.
    Local,
}

/// The policy in force, the grants, and what each client is asking for. Only a permitted request
/// can justify a lookup or a socket.
pub(super) struct Permissions<'a> {
    script: &'a Script,
    pub(super) policy: &'a Policy,
    /// With the time at which each ended or will end.
    grants: BTreeMap<&'a str, (&'a Grant, Duration)>,
    pub(super) runs: RunBook<'a>,
    by_lane: BTreeMap<u32, Request<'a>>,
    /// Requests that a client left running.
    unawaited: Vec<Request<'a>>,
    /// Agents' calls that have not ended, by lane.
    calls: BTreeMap<u32, Request<'a>>,
}

/// A request, as it stood when it was made.
#[derive(Clone)]
pub(super) struct Request<'a> {
    pub(super) login: Option<&'a Login>,
    pub(super) claim: Option<Claim<'a>>,
    pub(super) policy: &'a Policy,
    pub(super) at: Duration,
    /// Those of its origins that were permitted.
    pub(super) wanted: Vec<(&'a Origin, Permit)>,
    /// Whether it is an agent's call, which redirects can lead to any origin that the policy permits.
    pub(super) is_call: bool,
}

impl<'a> Permissions<'a> {
    pub(super) fn new(script: &'a Script) -> Self {
        Self {
            script,
            policy: &script.policy,
            grants: BTreeMap::new(),
            runs: RunBook::new(script),
            by_lane: BTreeMap::new(),
            unawaited: Vec::new(),
            calls: BTreeMap::new(),
        }
    }

    pub(super) fn observe(&mut self, event: &'a Event) {
        self.runs.observe(event);
        match &event.what {
            What::Asked(asked) => {
                let mut request = Request {
                    login: asked.login.as_ref().filter(|_| self.policy.takes_grants),
                    claim: self.runs.claim_of(asked, event),
                    policy: self.policy,
                    at: event.at,
                    wanted: Vec::new(),
                    is_call: false,
                };
                request.wanted = asked
                    .origins
                    .iter()
                    .filter_map(|origin| Some((origin, self.permit(&request, origin)?)))
                    .collect();
                self.by_lane.insert(event.lane, request);
            }
            What::Got(Got { trouble: Some(Trouble::Unawaited), .. }) => {
                self.unawaited.extend(self.by_lane.remove(&event.lane))
            }
            What::Run(_, Fact::Called(tool_use)) => {
                let claim = self.runs.claim_of_run(&tool_use.run);
                self.by_lane.remove(&event.lane);
                self.calls.insert(
                    event.lane,
                    Request {
                        login: None,
                        claim,
                        policy: self.policy,
                        at: event.at,
                        wanted: Vec::new(),
                        is_call: true,
                    },
                );
            }
            What::Run(_, Fact::Answered { .. }) => drop(self.calls.remove(&event.lane)),
            What::Granted(grant) => drop(self.grants.insert(&grant.name, (grant, grant.ends))),
            What::Revoked(name) => {
                self.grants.entry(name).and_modify(|(_, ends)| *ends = event.at.min(*ends));
            }
            What::Launched => self.grants.clear(),
            What::InForce(step) => {
                if let Deed::Operation(
                    Operation::Reload(Settings::Valid(policy))
                    | Operation::Restart(Settings::Valid(policy)),
                ) = &self.script.steps[*step].deed
                {
                    self.policy = policy;
                }
            }
            _ => {}
        }
    }

    /// The requests that could have caused an event.
    pub(super) fn requests(&self, event: &Event) -> impl Iterator<Item = &Request<'a>> {
        self.by_lane
            .get(&event.lane)
            .into_iter()
            .chain(self.calls.get(&event.lane))
            .chain(&self.unawaited)
    }

    /// How many of those may cause a lookup of `name`.
    pub(super) fn lookups_of(&self, name: &str, event: &Event) -> usize {
        let names_it =
            |origin: &Origin| matches!(&origin.host, Hostname::Name(wanted) if wanted == name);
        let lookups = |request: &Request<'_>| {
            let is_permitted = |tls| {
                let origin =
                    Origin { tls, host: Hostname::Name(name.to_owned()), port: usual_port(tls) };
                self.permit(request, &origin) == Some(Permit::Public)
            };
            if request.is_call && (is_permitted(true) || is_permitted(false)) {
                return MOST_HOPS;
            }
            let wanted = request.wanted.iter();
            let attempts =
                if let Some(Claim::Start(..)) = request.claim { MOST_START_ATTEMPTS } else { 1 };
            attempts
                * wanted
                    .filter(|(origin, permit)| *permit == Permit::Public && names_it(origin))
                    .count()
        };
        self.requests(event).map(lookups).sum()
    }

    /// When the grant of a login ended or will end.
    pub(super) fn end_of(&self, login: &Login) -> Option<Duration> {
        self.grants.get(login.id.as_str()).map(|&(_, ends)| ends)
    }

    pub(super) fn permit(&self, request: &Request<'_>, origin: &Origin) -> Option<Permit> {
        let Request { policy, at, .. } = *request;
        let run_owner = match self.script.runs {
            Some(_) => Some(self.runs.owner_if_live(request.claim?, at)?),
            None => None,
        };
        let grant = match request.login.filter(|_| policy.takes_grants) {
            Some(login) => Some(
                self.grants
                    .get(login.id.as_str())
                    .filter(|(_, ends)| login.id == login.secret && at < *ends)?
                    .0,
            ),
            None if policy.requires_grants => return None,
            None => None,
        };
        if policy.deny.iter().any(|rule| denies(rule, origin))
            || grant.is_some_and(|grant| !grant.origins.contains(origin))
        {
            return None;
        }
        let owner = grant.map_or(run_owner.or(Some("anonymous")), |grant| grant.owner.as_deref());
        if policy.local.iter().any(|local| {
            local.origin == *origin && Some(local.owner.as_str()) == owner && at < local.ends
        }) {
            return Some(Permit::Local);
        }
        let is_listed =
            policy.allow.as_ref().is_none_or(|rules| rules.iter().any(|rule| allows(rule, origin)));
        let is_forbidden = match &origin.host {
            Hostname::Name(name) => TABLE.forbids_name(name),
            Hostname::Address(ip) => forbids(policy, *ip).is_some(),
        };
        (is_listed && !is_forbidden).then_some(Permit::Public)
    }
}

/// What kind of address this is, if the policy does not let it be dialled.
pub(crate) fn forbids(policy: &Policy, ip: IpAddr) -> Option<&'static str> {
    if policy.deny_ranges.iter().any(|range| range.contains(&ip)) {
        return Some("in a denied range");
    }
    let opens = |range: &ipnet::IpNet| {
        range.contains(&ip)
            && (!TABLE.metadata().contains(&ip) || range.prefix_len() == range.max_prefix_len())
    };
    TABLE
        .forbids(ip)
        .filter(|_| TABLE.stays_forbidden(ip) || !policy.allow_ranges.iter().any(opens))
}

pub(crate) fn allows(rule: &Pattern, origin: &Origin) -> bool {
    covers_host(rule, origin)
        && rule.tls != Some(!origin.tls)
        && rule.port.unwrap_or(usual_port(origin.tls)) == origin.port
}

/// Plain HTTP fits through a tunnel, so denying it denies the tunnel to that port too.
pub(crate) fn denies(rule: &Pattern, origin: &Origin) -> bool {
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
