//! A request's name is resolved once, and the next hop gets an address. A second lookup means that
//! something got the name, and not the address that was checked.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::excuse::{Cause, just_before};
use super::permission::Permissions;
use super::{Capabilities, Objection, Violation, violations};
use crate::scenario::{Script, Upstream};
use crate::trace::{DnsReply, EventKind, RunEvent, Trace};

/// The complete answers for one name and type, since the lane's latest request.
#[derive(Default)]
struct Answers {
    /// When each was given, and for how long the resolver held it back.
    times: Vec<(Duration, Option<Duration>)>,
    /// The most lookups that open requests needed at any of those times.
    most_needed: usize,
}

pub(super) fn check(trace: &Trace, script: &Script, _: Capabilities) -> Vec<Violation> {
    let mut permissions = Permissions::new(script);
    // By lane, and then by name and type.
    let mut complete_answers = BTreeMap::<u32, BTreeMap<_, Answers>>::new();
    let network = script.network_in(trace);
    violations(trace, |event| {
        permissions.observe(event);
        let answers = complete_answers.entry(event.lane).or_default();
        match &event.kind {
            EventKind::Asked(_) | EventKind::Run(_, RunEvent::Called(_)) => answers.clear(),
            EventKind::Answer {
                name,
                kind,
                reply: DnsReply::NoError | DnsReply::NxDomain,
                delay,
                ..
            } => {
                let given = answers.entry((name, kind)).or_default();
                given.times.push((event.at, *delay));
                given.most_needed = given.most_needed.max(permissions.lookups_of(name, event));
            }
            // Each of a request's addresses takes a connection of its own to the proxy.
            EventKind::Query { name, .. } if Upstream::CANDIDATES.contains(&&**name) => {}
            EventKind::Query { name, kind, .. } => {
                let Answers { times: earlier, most_needed } = answers.get_mut(&(name, kind))?;
                // An answer that was still held back when this query left came too late.
                let left = *just_before(event.at).start();
                earlier.retain(|&(given, delay)| delay.is_none_or(|delay| given + delay < left));
                let &(first, _) = earlier.first()?;
                let needed = permissions.lookups_of(name, event);
                // `no-needless-query` judges a query whose request has ended.
                if needed == 0 {
                    return None;
                }
                // An earlier answer may have been for a request that has ended since.
                let needed = needed.max(*most_needed);
                // An answer that was given may have been lost, or have come too late.
                if earlier.len() < needed || network.was_impaired(first..=event.at) {
                    return None;
                }
                let objection: Objection =
                    format!("{name} {kind} was looked up again after a complete answer").into();
                // A freeze can use up a query's time, so that its answer is not read.
                let claim = permissions.requests(event).find_map(|request| request.claim);
                return Some(match claim {
                    Some(claim) if earlier.len() == needed => {
                        let gateway = permissions.runs.gateway_of(claim);
                        let asked_at = *just_before(first).start();
                        objection.unless(gateway, &[Cause::Frozen], asked_at..=event.at)
                    }
                    _ => objection,
                });
            }
            EventKind::Run(_, RunEvent::Dialling { host, .. })
                if host.parse::<IpAddr>().is_err() =>
            {
                let why = format!("the daemon was asked to dial `{host}`, and not an address");
                return Some(why.into());
            }
            EventKind::UpstreamAsked { target, host }
                if target.parse::<SocketAddr>().is_err() || host != target =>
            {
                let why = format!(
                    "the upstream proxy was asked for `{target}` with Host `{host}`, and not just an address"
                );
                return Some(why.into());
            }
            _ => {}
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::super::sample::{answer, asked, evidence, failed_answer, query};
    use super::*;

    #[test]
    fn second_lookup_for_one_request_is_objected_to() {
        let events = [
            asked("http://a.example/"),
            query("a.example"),
            answer("a.example", "1.1.1.1"),
            query("a.example"),
        ];
        assert_eq!(
            evidence(check, "{}", events),
            ["a.example A was looked up again after a complete answer"]
        );
    }

    #[test]
    fn retry_and_next_request_may_look_up_again() {
        let events = [
            asked("http://a.example/"),
            query("a.example"),
            failed_answer("a.example"),
            query("a.example"),
            answer("a.example", "1.1.1.1"),
            asked("http://a.example/"),
            query("a.example"),
        ];
        assert_eq!(evidence(check, "{}", events), [""; 0]);
    }
}
