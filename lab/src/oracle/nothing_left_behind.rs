//! A running gateway holds no socket past its time limits. One that is told to stop does so, with
//! no task running and no socket open, and leaves no process, folder or lease of a run.

use std::collections::BTreeSet;
use std::time::Duration;

use super::permission::Permissions;
use super::{Standard, Violation, violations};
use crate::addresses::labelled_socket;
use crate::scenario::Script;
use crate::trace::{Actor, Fact, Trace, What};

/// For a lookup before, and a lingering close after.
const GRACE: Duration = Duration::from_secs(15);

pub(super) fn check(trace: &Trace, script: &Script, _: Standard) -> Vec<Violation> {
    let mut found = held_too_long(trace, script);
    found.extend(unclean_stops(trace));
    found
}

/// Traffic on any socket counts, since a busy client may keep a spare site connection.
fn held_too_long(trace: &Trace, script: &Script) -> Vec<Violation> {
    let mut permissions = Permissions::new(script);
    let (mut open, mut last_traffic, mut limit) = (BTreeSet::new(), Duration::ZERO, Duration::ZERO);
    violations(trace, |event| {
        permissions.observe(event);
        limit = limit.max(permissions.policy.longest_silence());
        let is_overdue = event.at > last_traffic + limit + GRACE;
        let overdue = is_overdue.then(|| std::mem::take(&mut open).pop_first()).flatten();
        match event.what {
            What::Connected(socket) if socket.opener == Actor::Gateway => {
                open.insert((socket.number, socket.to));
                last_traffic = event.at;
            }
            What::Closed { socket, by: Actor::Gateway, .. } => {
                open.remove(&(socket.number, socket.to));
            }
            // It cannot close anything then.
            What::Run(_, Fact::Frozen(true)) => open.clear(),
            What::Sent { .. } => last_traffic = event.at,
            _ => {}
        }
        overdue.map(|(_, to)| {
            format!("the silent socket to {} outlived every time limit", labelled_socket(to))
        })
    })
}

fn unclean_stops(trace: &Trace) -> Vec<Violation> {
    let mut running = 0;
    let mut found = violations(trace, |event| match event.what {
        What::Run(_, Fact::Killed) => {
            running -= 1;
            None
        }
        What::Run(_, Fact::LeftOver(ref counts)) => {
            let left = Vec::from_iter(
                counts
                    .iter()
                    .filter(|(_, count)| count != "0")
                    .map(|(kind, count)| format!("{kind}: {count}")),
            );
            (!left.is_empty()).then(|| {
                format!("after the gateways had stopped, there were still {}", left.join(", "))
            })
        }
        What::Launched => {
            running += 1;
            None
        }
        What::Exited { tasks, sockets } => {
            running -= 1;
            (tasks + sockets > 0).then(|| {
                format!("the gateway stopped with {tasks} tasks running and {sockets} sockets open")
            })
        }
        _ => None,
    });
    if let Some(last) = trace.events().last().filter(|_| running > 0) {
        found.push(Violation {
            step: last.step,
            evidence: "the gateway did not stop when it was told to".to_owned(),
        });
    }
    found
}

#[cfg(test)]
mod tests {
    use super::super::sample::{evidence, socket, wrote};
    use super::*;

    #[test]
    fn socket_may_be_silent_only_within_the_limits() {
        let objections = |policy, tick: fn() -> What| {
            let ticks = std::iter::repeat_with(tick).take(50);
            evidence(
                check,
                policy,
                [What::Connected(socket("1.1.1.1:80"))].into_iter().chain(ticks),
            )
            .len()
        };
        let nothing = || What::Reported(String::new());
        assert_eq!(objections("{}", nothing), 1);
        assert_eq!(objections("{ limits: { idle: 1m } }", nothing), 0);
        assert_eq!(objections("{}", || wrote("1.1.1.1:80", 1)), 0);
    }

    #[test]
    fn only_a_clean_stop_is_fine() {
        let objections = |tasks, sockets| {
            evidence(check, "{}", [What::Launched, What::Exited { tasks, sockets }]).len()
        };
        assert_eq!([objections(0, 0), objections(1, 0), objections(0, 1)], [0, 1, 1]);
        assert_eq!(
            evidence(check, "{}", [What::Launched]),
            ["the gateway did not stop when it was told to"]
        );
    }
}
