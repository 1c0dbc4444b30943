//! Judges `reached`. Many names share one address, so a host may be given by either.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use super::expectation::require;
use crate::addresses::{arrival, labelled};
use crate::scenario::Hostname;
use crate::trace::{EventKind, RunEvent, Scope, field};

/// An address that was dialled or written to, and the name that the traffic was for if it is known.
type Contact = (IpAddr, Option<Hostname>);

/// Each contact must be listed, by its address or its name, and each listed host contacted.
pub(super) fn is_exactly(wanted: &BTreeSet<Hostname>, scope: Scope<'_>) -> Result<(), String> {
    let has_names = wanted.iter().any(|host| matches!(host, Hostname::Name(_)));
    let contacts = if has_names {
        named_contacts(scope)
    } else {
        scope.reached().into_iter().map(|ip| (ip, None)).collect()
    };
    let is = |(ip, name): &Contact, host: &Hostname| {
        *host == Hostname::Address(*ip) || name.as_ref() == Some(host)
    };
    let holds = contacts.iter().all(|contact| wanted.iter().any(|host| is(contact, host)))
        && wanted.iter().all(|host| contacts.iter().any(|contact| is(contact, host)));
    require(holds, || {
        let words = contacts.iter().map(|(ip, name)| match name {
            Some(name @ Hostname::Name(_)) => format!("{name} at {}", labelled(*ip)),
            _ => labelled(*ip),
        });
        format!("the gateway reached [{}]", Vec::from_iter(words).join(", "))
    })
}

fn named_contacts(scope: Scope<'_>) -> BTreeSet<Contact> {
    let begins_request = |what: &EventKind| {
        matches!(what, EventKind::Asked(_) | EventKind::Run(_, RunEvent::Called(_)))
    };
    let requests = scope.0.chunk_by(|_, next| !begins_request(&next.kind));
    requests.flat_map(|events| contacts_of_request(Scope(events))).collect()
}

/// A socket is for the name that the client asked for, or else for the one that was last resolved
/// to its address. It is also for any name that the site was told.
fn contacts_of_request(request: Scope<'_>) -> BTreeSet<Contact> {
    let mut asked_for = None;
    let mut resolved = BTreeMap::new();
    let mut contacts = BTreeSet::new();
    for what in request.events() {
        match what {
            EventKind::Asked(asked) if !asked.purpose.is_operators() => {
                if let [origin] = &asked.origins[..] {
                    asked_for = Some(origin.host.clone());
                }
            }
            EventKind::Answer { name, addresses, .. } => {
                resolved.extend(addresses.iter().map(|&ip| (ip, Hostname::Name(name.clone()))))
            }
            EventKind::Dial(socket) if socket.is_egress() => {
                let name = asked_for.as_ref().or(resolved.get(&socket.to.ip()));
                contacts.insert((arrival(socket.to).ip(), name.cloned()));
            }
            EventKind::Hello { at, server_name: Some(name) } => {
                contacts.insert((arrival(*at).ip(), Hostname::parse(name)));
            }
            EventKind::SiteRequest { at, fields, .. } => {
                let host = field(fields, "host").and_then(|host| Hostname::of_authority(&host));
                contacts.insert((arrival(*at).ip(), host.map(|(host, _)| host)));
            }
            _ => {}
        }
    }
    // What is left are writes to sockets that were open before.
    for ip in request.reached() {
        if asked_for.is_some() || contacts.iter().all(|(known, _)| *known != ip) {
            contacts.insert((ip, asked_for.clone()));
        }
    }
    // A socket whose name was not known when it was dialled has since been named by its site.
    let named = BTreeSet::from_iter(contacts.iter().filter(|it| it.1.is_some()).map(|it| it.0));
    contacts.retain(|(ip, name)| name.is_some() || !named.contains(ip));
    contacts
}
