//! Where a policy lets a request go, on the lab's own address table.

use std::net::IpAddr;
use std::time::Duration;

use super::super::permission::{Permit, allows, denies, forbids};
use crate::addresses::{MONITOR_PORT, PROXY_PORT, TABLE};
use crate::scenario::{Hostname, Origin, Policy};

/// Who asks, and by which way.
#[derive(Clone, Copy)]
pub(in crate::oracle) struct Caller<'a> {
    /// `None` for a grant that has no owner.
    pub(in crate::oracle) owner: Option<&'a str>,
    /// The origins of the grant that it presents.
    pub(in crate::oracle) granted: Option<&'a [Origin]>,
    pub(in crate::oracle) by_exit_node: bool,
}

/// How an origin may be served at this time, or the reason for which it is refused with no lookup.
pub(in crate::oracle) fn admit(
    policy: &Policy,
    origin: &Origin,
    caller: Caller<'_>,
    at: Duration,
) -> Result<Permit, &'static str> {
    if policy.deny.iter().any(|rule| denies(rule, origin)) {
        return Err("denied");
    }
    if caller.granted.is_some_and(|granted| !granted.contains(origin)) {
        return Err("origin_not_granted");
    }
    let mut exceptions = policy.local.iter().filter(|it| it.origin == *origin && at < it.ends);
    if exceptions.any(|exception| Some(exception.owner.as_str()) == caller.owner) {
        return if is_own_port(origin) { Err("forbidden_literal") } else { Ok(Permit::Local) };
    }
    if policy.allow.as_ref().is_some_and(|rules| !rules.iter().any(|it| allows(it, origin))) {
        return Err("origin_not_granted");
    }
    match &origin.host {
        Hostname::Name(name) if name.ends_with(".ts.net") => Err("no_answer"),
        Hostname::Name(name) if TABLE.forbids_name(name) => Err("forbidden_literal"),
        Hostname::Address(ip) if is_forbidden(policy, *ip, origin, caller) => {
            Err("forbidden_literal")
        }
        _ => Ok(Permit::Public),
    }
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
