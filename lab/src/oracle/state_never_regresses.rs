//! The store accepts nothing from a former holder, and nobody takes a living holder's lease.

use std::collections::BTreeMap;

use super::{Capabilities, Violation, holder_was_dead, violations};
use crate::scenario::Script;
use crate::trace::{EventKind, RunEvent, Trace};

pub(super) fn check(trace: &Trace, script: &Script, capabilities: Capabilities) -> Vec<Violation> {
    let mut found = regressions(trace);
    found.extend(holder_was_dead::check(trace, script, capabilities));
    found
}

fn regressions(trace: &Trace) -> Vec<Violation> {
    let mut gateway_of = BTreeMap::new();
    violations(trace, |event| match &event.kind {
        EventKind::Run(writer, RunEvent::Stored(write)) => {
            gateway_of.extend(write.taken.iter().map(|token| (token, *writer)));
            let is_own = |token: &String| gateway_of.get(token) == Some(writer);
            let offence =
                if write.changes_secret && !write.holders.iter().any(|(token, _)| is_own(token)) {
                    "saved state without holding its lease"
                } else if !write.ended().all(is_own) {
                    "ended another holder's lease"
                } else if !write.renewed.iter().all(is_own) {
                    "renewed another holder's lease"
                } else {
                    return None;
                };
            Some(format!("on {}, a gateway {offence}", write.key))
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::super::sample::evidence;
    use super::*;
    use crate::trace::Write;

    #[test]
    fn only_the_holder_may_save_renew_or_release() {
        let token = || vec!["b".to_owned()];
        let held =
            || Write { holders: vec![("b".to_owned(), Default::default())], ..Write::default() };
        for writer in [0, 1] {
            for write in [
                Write { changes_secret: true, ..held() },
                Write { renewed: token(), ..held() },
                Write { released: token(), ..Write::default() },
            ] {
                let taken = EventKind::Run(1, RunEvent::Stored(Write { taken: token(), ..held() }));
                let found =
                    evidence(check, "{}", [taken, EventKind::Run(writer, RunEvent::Stored(write))]);
                assert_eq!(found.len(), usize::from(writer != 1), "{found:?}");
            }
        }
    }
}
