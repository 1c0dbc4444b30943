//! A running gateway holds no socket past its time limits. One that is told to stop does so, with
//! no task running and no socket open, and leaves no process or folder of a run.

use super::{Capabilities, Objection, Violation, silent_sockets, violations};
use crate::scenario::Script;
use crate::trace::{EventKind, RunEvent, Trace};

pub(super) fn check(trace: &Trace, script: &Script, _: Capabilities) -> Vec<Violation> {
    let mut found = silent_sockets::check(trace, script);
    found.extend(unclean_stops(trace));
    found
}

fn unclean_stops(trace: &Trace) -> Vec<Violation> {
    let mut running = 0;
    let mut found = violations(trace, |event| match event.kind {
        EventKind::Run(_, RunEvent::Killed) => {
            running -= 1;
            None
        }
        EventKind::Run(_, RunEvent::LeftOver(ref counts)) => {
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
        EventKind::Launched => {
            running += 1;
            None
        }
        EventKind::Exited { tasks, sockets } => {
            running -= 1;
            (tasks + sockets > 0).then(|| {
                format!("the gateway stopped with {tasks} tasks running and {sockets} sockets open")
            })
        }
        _ => None,
    });
    if let Some(last) = trace.events().last().filter(|_| running > 0) {
        let objection = Objection::from("the gateway did not stop when it was told to");
        found.push(objection.in_step(last.step));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::super::sample::evidence;
    use super::*;

    #[test]
    fn only_a_clean_stop_is_fine() {
        let objections = |tasks, sockets| {
            evidence(check, "{}", [EventKind::Launched, EventKind::Exited { tasks, sockets }]).len()
        };
        assert_eq!([objections(0, 0), objections(1, 0), objections(0, 1)], [0, 1, 1]);
        assert_eq!(
            evidence(check, "{}", [EventKind::Launched]),
            ["the gateway did not stop when it was told to"]
        );
    }
}
