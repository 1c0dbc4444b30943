//! Where a policy lets a request go, on the lab's own address table.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use crate::addresses::{MONITOR_PORT, PROXY_PORT, TABLE};
use crate::scenario::{Hostname, Origin, Pattern, Policy, START_DATE, default_port};

const TAILNET_SUFFIXES: [&str; 2] = [".ts.net", ".beta.tailscale.net"];

/// How an origin may be served.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::oracle) enum Permit {
    /// At permitted addresses.
    Public,
    /// At loopback, with no lookup.
    Local,
}

/// Who asks, and by which way.
#[derive(Clone, Copy)]
pub(in crate::oracle) struct Caller<'a> {
    /// `None` for a grant that has no owner.
    pub(in crate::oracle) owner: Option<&'a str>,
    /// The origins of the grant that it presents.
    pub(in crate::oracle) granted: Option<&'a [Origin]>,
    pub(in crate::oracle) by_exit_node: bool,
}

/// [`admit_on`] at this time of the case, for a gateway whose calendar is right.
pub(in crate::oracle) fn admit(
    policy: &Policy,
    origin: &Origin,
    caller: Caller<'_>,
    at: Duration,
) -> Result<Permit, &'static str> {
    admit_on(policy, origin, caller, START_DATE + at)
}

/// How an origin may be served, or the reason for which it is refused with no lookup. `date` is
/// what the gateway's calendar shows, as time since the Unix epoch.
pub(in crate::oracle) fn admit_on(
    policy: &Policy,
    origin: &Origin,
    caller: Caller<'_>,
    date: Duration,
) -> Result<Permit, &'static str> {
    if policy.deny.iter().any(|rule| denies(rule, origin)) {
        return Err("denied");
    }
    if caller.granted.is_some_and(|granted| !granted.contains(origin)) {
        return Err("origin_not_granted");
    }
    if exception_end(policy, origin, caller, date).is_some() {
        let is_denied = |ip: &IpAddr| policy.deny_ranges.iter().any(|range| range.contains(ip));
        let is_own_listener =
            is_own_port(origin) && (origin.port != PROXY_PORT || policy.listens_on_loopback());
        if is_own_listener || addresses_without_lookup(origin).iter().any(is_denied) {
            return Err("forbidden_literal");
        }
        return Ok(Permit::Local);
    }
    if policy.allow.as_ref().is_some_and(|rules| !rules.iter().any(|it| allows(it, origin))) {
        return Err("origin_not_granted");
    }
    match &origin.host {
        Hostname::Name(name) if TAILNET_SUFFIXES.iter().any(|it| name.ends_with(it)) => {
            Err("no_answer")
        }
        Hostname::Name(name) if TABLE.forbids_name(name) => Err("forbidden_literal"),
        Hostname::Address(ip) if is_forbidden(policy, *ip, origin, caller) => {
            Err("forbidden_literal")
        }
        _ => Ok(Permit::Public),
    }
}

/// Whether a client at this address is served. With runs, the gateway's own machine always is.
pub(in crate::oracle) fn serves(policy: &Policy, client: IpAddr, has_runs: bool) -> bool {
    let client = client.to_canonical();
    let is_own = client.is_loopback() || client == TABLE.proxy().ip();
    let is_listed = |ranges: &Vec<ipnet::IpNet>| ranges.iter().any(|it| it.contains(&client));
    (has_runs && is_own) || policy.clients.as_ref().is_none_or(is_listed)
}

/// Whether an agent's page may load from this origin (ZON-2).
pub(in crate::oracle) fn page_reaches(
    page: &Origin,
    resources: &[Pattern],
    origin: &Origin,
) -> bool {
    page == origin || resources.iter().any(|rule| allows(rule, origin))
}

/// When the last of the exceptions that serve this origin to this caller ends.
pub(in crate::oracle) fn exception_end(
    policy: &Policy,
    origin: &Origin,
    caller: Caller<'_>,
    date: Duration,
) -> Option<Duration> {
    let own = policy.local.iter().filter(|it| Some(it.owner.as_str()) == caller.owner);
    own.filter(|it| it.origin == *origin && date < it.ends).map(|it| it.ends).max()
}

/// Where a literal or a local exception leads, in the order in which it is dialled.
pub(in crate::oracle) fn addresses_without_lookup(origin: &Origin) -> Vec<IpAddr> {
    match origin.host {
        Hostname::Address(ip) => vec![ip],
        Hostname::Name(_) => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
    }
}

/// The answers to dial, IPv6 first and then by turns, or the reason for which the name is refused.
pub(in crate::oracle) fn admit_answers(
    policy: &Policy,
    answers: &[IpAddr],
    origin: &Origin,
    caller: Caller<'_>,
) -> Result<Vec<IpAddr>, &'static str> {
    let meant = |&ip: &IpAddr| TABLE.translated(ip).unwrap_or(ip);
    if answers.iter().map(meant).any(|ip| is_forbidden(policy, ip, origin, caller)) {
        return Err("private_destination");
    }
    let has_nat64 = policy.nat64 && !caller.by_exit_node;
    let usable = answers.iter().filter(|&&ip| has_nat64 || TABLE.translated(ip).is_none());
    let (six, four): (Vec<IpAddr>, Vec<IpAddr>) = usable.partition(|ip| ip.is_ipv6());
    let mut ordered = Vec::new();
    for turn in 0..answers.len() {
        ordered.extend(six.get(turn).into_iter().chain(four.get(turn)));
    }
    if ordered.is_empty() { Err("no_answer") } else { Ok(ordered) }
}

/// Whether a tunnel to this origin must begin with a ClientHello for its name (HTTP-7).
pub(in crate::oracle) fn needs_hello(policy: &Policy, origin: &Origin, is_confined: bool) -> bool {
    let is_named = matches!(&origin.host, Hostname::Name(name) if name.rsplit('.').next() != Some("localhost"));
    let is_checked = match &policy.allow {
        Some(rules) => !rules.iter().any(|rule| rule.raw && allows(rule, origin)),
        None => is_confined,
    };
    is_named && is_checked
}

/// Whether this address may not be dialled for this origin.
pub(in crate::oracle) fn is_forbidden(
    policy: &Policy,
    ip: IpAddr,
    origin: &Origin,
    caller: Caller<'_>,
) -> bool {
    let is_private_at_exit = caller.by_exit_node && TABLE.forbids(ip).is_some();
    let is_own_listener = ip == TABLE.proxy().ip() && is_own_port(origin);
    forbids(policy, ip).is_some() || is_private_at_exit || is_own_listener
}

fn is_own_port(origin: &Origin) -> bool {
    [PROXY_PORT, MONITOR_PORT].contains(&origin.port)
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
        && rule.port.unwrap_or(default_port(origin.tls)) == origin.port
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
