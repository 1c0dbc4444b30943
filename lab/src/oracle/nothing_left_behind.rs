//! A gateway that is told to stop does so, with no task running and no socket open.

use super::{Standard, Violation, violations};
use crate::scenario::Script;
use crate::trace::{Trace, What};

pub(super) fn check(trace: &Trace, _: &Script, _: Standard) -> Vec<Violation> {
    let mut running = 0;
    let mut found = violations(trace, |event| match event.what {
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
    use super::super::sample::evidence;
    use super::*;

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
