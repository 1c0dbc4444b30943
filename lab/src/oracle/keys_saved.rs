//! Part of `state-never-regresses`: a signed-in device's renewed keys are in the store within a
//! second, so that a gateway which is killed later loses nothing (TUN-5).

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::excuse::Cause;
use super::{Objection, Standard, Violation};
use crate::scenario::Script;
use crate::trace::{Event, Fact, Program, Trace, What};

const SAVE_LIMIT: Duration = Duration::from_secs(1);
/// How long a gateway may pause after the store has failed a save.
const RETRY_PAUSE: Duration = Duration::from_secs(5);
const CAUSES: &[Cause] = &[Cause::Killed, Cause::Frozen, Cause::StoreFailing, Cause::StoreSlow];

pub(super) fn check(trace: &Trace, _: &Script, _: Standard) -> Vec<Violation> {
    let mut devices = BTreeSet::new();
    // By gateway, the earliest renewal that is not saved yet.
    let mut unsaved: BTreeMap<usize, &Event> = BTreeMap::new();
    let mut found = Vec::new();
    for event in trace.events() {
        let overdue = unsaved.extract_if(.., |_, renewal| event.at > renewal.at + SAVE_LIMIT);
        found.extend(overdue.map(|(gateway, renewal)| violation(gateway, renewal)));
        let What::Run(gateway, fact) = &event.what else { continue };
        match fact {
            Fact::Joined { daemon, is_ephemeral: false } => drop(devices.insert(daemon)),
            // One that outlives this is past its teardown.
            Fact::Signalled { program: Program::Daemon(daemon), is_kill: true } => {
                devices.remove(daemon);
            }
            Fact::KeysRenewed(daemon) if devices.contains(daemon) => {
                unsaved.entry(*gateway).or_insert(event);
            }
            Fact::Stored(write) if write.changes_secret => drop(unsaved.remove(gateway)),
            _ => {}
        }
    }
    found
}

fn violation(gateway: usize, renewal: &Event) -> Violation {
    let during = renewal.at.saturating_sub(RETRY_PAUSE)..=renewal.at + SAVE_LIMIT;
    let objection = Objection::from("renewed keys were not saved within a second");
    objection.unless(gateway, CAUSES, during).in_step(renewal.step)
}

#[cfg(test)]
mod tests {
    use super::super::sample::evidence;
    use super::*;
    use crate::trace::Write;

    #[test]
    fn only_a_fault_at_the_time_excuses_a_late_save() {
        let saved = || Fact::Stored(Write { changes_secret: true, ..Write::default() });
        for (is_ephemeral, next, objections) in [
            (false, saved(), 0),
            (false, Fact::StateRead, 1),
            (false, Fact::StoreRequestDelayed { sent_at: Duration::from_secs(1) }, 0),
            (true, Fact::StateRead, 0),
        ] {
            let joined = Fact::Joined { daemon: 1, is_ephemeral };
            let facts = [joined, Fact::KeysRenewed(1), next, saved(), Fact::Killed];
            let events = facts.map(|fact| What::Run(0, fact));
            assert_eq!(evidence(check, "{}, runs: {}", events).len(), objections);
        }
    }
}
