//! The store accepts nothing from a former holder, and no daemon starts with keys older than
//! were saved. Nobody takes a living holder's lease.

use std::collections::BTreeMap;

use super::{Standard, Violation, holder_was_dead, violations};
use crate::scenario::Script;
use crate::trace::{Fact, Trace, What};

pub(super) fn check(trace: &Trace, script: &Script, standard: Standard) -> Vec<Violation> {
    let mut found = regressions(trace);
    found.extend(holder_was_dead::check(trace, script, standard));
    found
}

fn regressions(trace: &Trace) -> Vec<Violation> {
    let (mut gateway_of, mut newest_saved, mut known_daemons) =
        (BTreeMap::new(), BTreeMap::new(), Vec::new());
    // By gateway: the keys in its daemon's state file, and those that it last read there.
    let (mut in_file, mut read) = (BTreeMap::new(), BTreeMap::new());
    violations(trace, |event| match &event.what {
        What::Run(gateway, Fact::StateRead) => {
            read.extend(in_file.get(gateway).map(|&keys| (gateway, keys)));
            None
        }
        What::Run(writer, Fact::Stored(write)) => {
            if let Some((device, generation)) = read.remove(writer).filter(|_| write.changes_secret)
            {
                newest_saved.insert(device, generation);
            }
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
        // Keys that were renewed and never saved are lost, not regressed. So only a daemon's first count.
        What::Run(gateway, Fact::HoldsKeys { daemon, device, generation }) => {
            in_file.insert(gateway, (device, generation));
            if known_daemons.contains(daemon) {
                return None;
            }
            known_daemons.push(*daemon);
            let before =
                newest_saved.insert(device, generation).filter(|&before| before > generation)?;
            Some(format!(
                "daemon {daemon} was given key {generation} of its device, after key {before} had been saved"
            ))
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
                let taken = What::Run(1, Fact::Stored(Write { taken: token(), ..held() }));
                let found = evidence(check, "{}", [taken, What::Run(writer, Fact::Stored(write))]);
                assert_eq!(found.len(), usize::from(writer != 1), "{found:?}");
            }
        }
    }

    #[test]
    fn older_keys_must_not_come_back() {
        let restored =
            |daemon, generation| What::Run(0, Fact::HoldsKeys { daemon, device: 0, generation });
        assert_eq!(
            evidence(check, "{}", [restored(1, 0), restored(2, 1), restored(3, 1)]).len(),
            0
        );
        assert_eq!(evidence(check, "{}", [restored(1, 1), restored(2, 0)]).len(), 1);
        for (changes_secret, objections) in [(true, 1), (false, 0)] {
            let held = Write {
                holders: vec![("a".to_owned(), Default::default())],
                taken: vec!["a".to_owned()],
                ..Write::default()
            };
            let saved = What::Run(0, Fact::Stored(Write { changes_secret, ..held }));
            let events = [
                restored(1, 0),
                restored(1, 1),
                What::Run(0, Fact::StateRead),
                saved,
                restored(2, 0),
            ];
            assert_eq!(evidence(check, "{}", events).len(), objections);
        }
    }
}
