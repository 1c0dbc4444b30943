//! No two living daemons hold one device's keys.

use std::collections::BTreeMap;

use super::excuse::Cause;
use super::{Capabilities, Objection, Violation, violations};
use crate::scenario::Script;
use crate::trace::{EventKind, Program, RunEvent, Trace};

pub(super) fn check(trace: &Trace, _: &Script, _: Capabilities) -> Vec<Violation> {
    let mut devices = BTreeMap::<u32, (usize, usize)>::new();
    // The daemons whose gateway has been frozen or killed.
    let mut unattended = Vec::new();
    violations(trace, |event| match event.kind {
        EventKind::Run(gateway, RunEvent::Frozen(true) | RunEvent::Killed) => {
            let own = devices.iter().filter(|&(_, &(_, own))| own == gateway);
            unattended.extend(own.map(|(&daemon, _)| daemon));
            None
        }
        EventKind::Run(gateway, RunEvent::HoldsKeys { daemon, device, .. }) => {
            let is_new = devices.insert(daemon, (device, gateway)) != Some((device, gateway));
            let (other, &(_, its_gateway)) = devices
                .iter()
                .find(|&(&other, &(held, _))| is_new && other != daemon && held == device)?;
            let evidence = format!("daemon {daemon} got the keys that daemon {other} still holds");
            // Its lease then expires, as the manual's limits say. One that is released or taken
            // over breaks other invariants.
            let causes: &[_] = if unattended.contains(other) {
                &[Cause::DaemonStuck, Cause::GuardFrozen]
            } else {
                &[Cause::DaemonStuck]
            };
            Some(Objection::from(evidence).unless(its_gateway, causes, event.at..=event.at))
        }
        EventKind::Run(_, RunEvent::Exited(Program::Daemon(daemon))) => {
            devices.remove(&daemon);
            None
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::super::sample::evidence;
    use super::*;

    #[test]
    fn keys_pass_on_only_after_their_daemon_has_exited() {
        let holds = |daemon, device| {
            EventKind::Run(0, RunEvent::HoldsKeys { daemon, device, generation: 0 })
        };
        let exit = EventKind::Run(0, RunEvent::Exited(Program::Daemon(1)));
        assert_eq!(evidence(check, "{}", [holds(1, 0), holds(2, 1), exit, holds(3, 0)]), [""; 0]);
        assert_eq!(
            evidence(check, "{}", [holds(1, 0), holds(2, 0)]),
            ["daemon 2 got the keys that daemon 1 still holds"]
        );
    }
}
