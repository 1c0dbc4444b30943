//! Made-up traces, for showing that each check can fail.

use std::time::Duration;

use hickory_server::proto::rr::RecordType;

use super::excuse::Excuses;
use super::{Capabilities, Check, Judgement};
use crate::scenario::{Corpus, Login, Origin, Script};
use crate::trace::{Actor, Asked, DnsReply, EventKind, Grant, Purpose, Socket, Trace, Transport};

/// One event each second.
pub(super) fn trace(events: impl IntoIterator<Item = EventKind>) -> Trace {
    let mut trace = Trace::default();
    (0..).zip(events).for_each(|(second, what)| trace.record(Duration::from_secs(second), 0, what));
    trace
}

/// A script that does nothing, under a policy given as YAML. Other keys may follow the policy.
pub(super) fn script(policy: &str) -> Script {
    let yaml = format!("{{ name: n, policy: {policy}, steps: [wait: 1s] }}");
    let (mut corpus, _) = Corpus::generated("sample.yaml", &yaml).unwrap();
    corpus.files.remove(0).scenarios.remove(0).cases.remove(0).script
}

/// What an invariant objects to in these events, and no fault excuses.
pub(super) fn evidence(
    check: Check,
    policy: &str,
    events: impl IntoIterator<Item = EventKind>,
) -> Vec<String> {
    let trace = trace(events);
    let script = script(policy);
    let violations = check(&trace, &script, Capabilities::SIMULATION);
    let mut judgement = Judgement::default();
    judgement.weigh("", violations, &Excuses::of(&trace, &script), &script);
    judgement.breaches.into_iter().map(|breach| breach.evidence).collect()
}

fn asking(url: &str) -> Asked {
    Asked { origins: Vec::from_iter(Origin::of_url(url)), ..Asked::new(url, Purpose::Navigation) }
}

pub(super) fn asked(url: &str) -> EventKind {
    EventKind::Asked(asking(url))
}

pub(super) fn asked_as(grant: &str, url: &str) -> EventKind {
    EventKind::Asked(Asked {
        login: Some(Login { id: grant.to_owned(), secret: grant.to_owned(), flaw: None }),
        ..asking(url)
    })
}

pub(super) fn granted(name: &str, origin: &str) -> EventKind {
    let id = format!("id-of-{name}");
    let secret = format!("secret-of-{name}");
    let origins = Vec::from_iter(Origin::of_url(origin));
    EventKind::Granted(Grant {
        name: name.to_owned(),
        id,
        secret,
        origins,
        owner: None,
        ends: Duration::from_secs(900),
    })
}

pub(super) fn wrote(to: &str, bytes: usize) -> EventKind {
    EventKind::Sent { socket: socket(to), by: Actor::Gateway, bytes }
}

pub(super) fn closed(to: &str, read: u64) -> EventKind {
    EventKind::Closed { socket: socket(to), by: Actor::Gateway, read, is_reset: false }
}

pub(super) fn query(name: &str) -> EventKind {
    EventKind::Query { name: name.to_owned(), kind: RecordType::A, transport: Transport::Udp }
}

pub(super) fn answer(name: &str, ip: &str) -> EventKind {
    EventKind::Answer {
        name: name.to_owned(),
        kind: RecordType::A,
        reply: DnsReply::NoError,
        addresses: vec![ip.parse().unwrap()],
        delay: None,
    }
}

pub(super) fn failed_answer(name: &str) -> EventKind {
    EventKind::Answer {
        name: name.to_owned(),
        kind: RecordType::A,
        reply: DnsReply::ServFail,
        addresses: Vec::new(),
        delay: None,
    }
}

pub(super) fn socket(to: &str) -> Socket {
    Socket {
        number: 1,
        opener: Actor::Gateway,
        to: to.parse().unwrap(),
        transport: Transport::Tcp,
        gateway: 0,
        is_to_service: to == "10.53.0.53:53",
    }
}

pub(super) fn dial(to: &str) -> EventKind {
    EventKind::Dial(socket(to))
}

pub(super) fn site_request(host: &str) -> EventKind {
    let at = "1.1.1.1:80".parse().unwrap();
    let fields = vec![("host".to_owned(), host.to_owned())];
    EventKind::SiteRequest {
        at,
        tls: false,
        method: "GET".to_owned(),
        target: "/".to_owned(),
        fields,
    }
}
