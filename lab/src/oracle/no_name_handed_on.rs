//! A request's name is resolved once. A second lookup means that something got the name, and not
//! the address that was checked.

use std::collections::BTreeMap;

use super::permission::Wanted;
use super::{Violation, violations};
use crate::scenario::Policy;
use crate::trace::{DnsReply, Trace, What};

pub(super) fn check(trace: &Trace, policy: &Policy) -> Vec<Violation> {
    let mut wanted = Wanted::new(policy);
    let mut complete_answers = BTreeMap::new();
    violations(trace, |event| {
        wanted.observe(event);
        match &event.what {
            What::Asked(_) => complete_answers.clear(),
            What::Answer { name, kind, reply: DnsReply::NoError | DnsReply::NxDomain, .. } => {
                *complete_answers.entry((name, kind)).or_insert(0) += 1;
            }
            What::Query { name, kind, .. }
                if *complete_answers.get(&(name, kind))? >= wanted.lookups_of(name) =>
            {
                return Some(format!("{name} {kind} was looked up again after a complete answer"));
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
