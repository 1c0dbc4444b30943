//! A request's name is resolved once, and the next hop gets an address. A second lookup means that
//! something got the name, and not the address that was checked.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use super::permission::Permissions;
use super::{Standard, Violation, violations};
use crate::scenario::Script;
use crate::trace::{DnsReply, Fact, Trace, What};

pub(super) fn check(trace: &Trace, script: &Script, _: Standard) -> Vec<Violation> {
    let mut permissions = Permissions::new(script);
    let mut complete_answers = BTreeMap::<u32, BTreeMap<_, usize>>::new();
    // A freeze can use up a query's time, so that its answer is not read.
    let mut were_frozen = BTreeSet::<u32>::new();
    violations(trace, |event| {
        permissions.observe(event);
        if let What::Run(_, Fact::Frozen(false)) = event.what {
            were_frozen.extend(complete_answers.keys());
        }
        let answers = complete_answers.entry(event.lane).or_default();
        match &event.what {
            What::Asked(_) | What::Run(_, Fact::Called(_)) => {
                answers.clear();
                were_frozen.remove(&event.lane);
            }
            What::Answer { name, kind, reply: DnsReply::NoError | DnsReply::NxDomain, .. } => {
                *answers.entry((name, kind)).or_default() += 1
            }
            What::Query { name, kind, .. }
                if *answers.get(&(name, kind))?
                    >= permissions.lookups_of(name, event)
                        + usize::from(were_frozen.contains(&event.lane)) =>
            {
                return Some(format!("{name} {kind} was looked up again after a complete answer"));
            }
            What::Run(_, Fact::Dialling { host, .. })
                if host.parse::<std::net::IpAddr>().is_err() =>
            {
                return Some(format!("the daemon was asked to dial `{host}`, and not an address"));
            }
            What::UpstreamAsked { target, host }
                if target.parse::<SocketAddr>().is_err() || host != target =>
            {
                return Some(format!(
                    "the upstream proxy was asked for `{target}` with Host `{host}`, and not just an address"
                ));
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
