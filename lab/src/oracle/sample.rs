//! Made-up traces, for showing that each check can fail.

use std::time::Duration;

use hickory_server::proto::rr::RecordType;

use super::Violation;
use crate::scenario::{Corpus, Origin, Policy};
use crate::trace::{Actor, Asked, DnsReply, Event, Purpose, Socket, Trace, Transport, What};

pub(super) fn trace(events: impl IntoIterator<Item = What>) -> Trace {
    Trace(events.into_iter().map(|what| Event { at: Duration::ZERO, what }).collect())
}

/// What an invariant objects to in these events, under a policy given as YAML.
pub(super) fn evidence(
    check: fn(&Trace, &Policy) -> Vec<Violation>,
    policy: &str,
    events: impl IntoIterator<Item = What>,
) -> Vec<String> {
    let corpus = Corpus::from_text(
        "sample.yaml",
        &format!("{{ name: n, policy: {policy}, steps: [wait: 1s] }}"),
    )
    .unwrap();
    let policy = &corpus.cases().next().unwrap().case.script.policy;
    check(&trace(events), policy).into_iter().map(|violation| violation.evidence).collect()
}

pub(super) fn asked(url: &str) -> What {
    What::Asked(Asked {
        label: url.to_owned(),
        purpose: Purpose::Navigation,
        origins: Vec::from_iter(Origin::of_url(url)),
    })
}

pub(super) fn query(name: &str) -> What {
    What::Query { name: name.to_owned(), kind: RecordType::A, transport: Transport::Udp }
}

pub(super) fn answer(name: &str, ip: &str) -> What {
    What::Answer {
        name: name.to_owned(),
        kind: RecordType::A,
        reply: DnsReply::NoError,
        addresses: vec![ip.parse().unwrap()],
    }
}

pub(super) fn failed_answer(name: &str) -> What {
    What::Answer {
        name: name.to_owned(),
        kind: RecordType::A,
        reply: DnsReply::ServFail,
        addresses: Vec::new(),
    }
}

pub(super) fn socket(to: &str) -> Socket {
    Socket { number: 1, opener: Actor::Gateway, to: to.parse().unwrap(), transport: Transport::Tcp }
}

pub(super) fn dial(to: &str) -> What {
    What::Dial(socket(to))
}

pub(super) fn site_request(host: &str) -> What {
    let (at, fields) = ("1.1.1.1:80".parse().unwrap(), vec![("host".to_owned(), host.to_owned())]);
    What::SiteRequest { at, tls: false, method: "GET".to_owned(), target: "/".to_owned(), fields }
}
