//! Part of `state-never-regresses`: a lease is taken from its holder before it expires only when
//! that holder's run and daemon are gone (LEA-5).

use std::collections::BTreeMap;

use super::run_book::RunBook;
use super::{Capabilities, Violation, violations};
use crate::scenario::Script;
use crate::trace::{Event, EventKind, Program, RunEvent, Trace, Write};

struct Judge<'a> {
    runs: RunBook<'a>,
    /// By gateway, the token that last took a route's lease there.
    route_tokens: BTreeMap<usize, &'a str>,
    /// Whether the daemon that is about to start has a state file, and so a route's lease.
    next_daemon_has_device: bool,
    /// By gateway, the living daemon of its run.
    run_daemons: BTreeMap<usize, &'a Program>,
    /// The living programs that rely on a token's leases.
    users: Vec<(&'a Program, &'a str)>,
}

pub(super) fn check(trace: &Trace, script: &Script, _: Capabilities) -> Vec<Violation> {
    let mut judge = Judge {
        runs: RunBook::new(script),
        route_tokens: BTreeMap::new(),
        next_daemon_has_device: false,
        run_daemons: BTreeMap::new(),
        users: Vec::new(),
    };
    violations(trace, |event| judge.observe(event))
}

impl<'a> Judge<'a> {
    fn observe(&mut self, event: &'a Event) -> Option<String> {
        self.runs.observe(event);
        let EventKind::Run(gateway, run_event) = &event.kind else { return None };
        match run_event {
            RunEvent::Noted { subject: "daemon", fields } => {
                self.next_daemon_has_device = fields
                    .iter()
                    .any(|(name, value)| name == "state_in_memory" && value == "false");
            }
            RunEvent::Started(daemon @ Program::Daemon(_)) => {
                if !self.runs.is_of_sign_in(event) {
                    self.run_daemons.insert(*gateway, daemon);
                }
                if self.next_daemon_has_device {
                    self.users.push((daemon, self.route_tokens.get(gateway)?));
                }
            }
            RunEvent::Started(browser @ Program::Command(_)) => {
                let token = self.runs.lives.last()?.needed_token()?;
                self.users.push((browser, token));
                self.users.extend(self.run_daemons.get(gateway).map(|&daemon| (daemon, token)));
            }
            RunEvent::Exited(gone) => {
                self.run_daemons.retain(|_, daemon| *daemon != gone);
                self.users.retain(|(program, _)| *program != gone);
            }
            RunEvent::Stored(write) => return self.stored(*gateway, write),
            _ => {}
        }
        None
    }

    fn stored(&mut self, gateway: usize, write: &'a Write) -> Option<String> {
        if let Some(token) = write.taken.first() {
            if write.key.starts_with("route/") {
                self.route_tokens.insert(gateway, token);
            }
            if !write.released.is_empty() {
                return Some(format!("the lease on {} was taken from a living holder", write.key));
            }
        }
        let (program, _) =
            self.users.iter().find(|(_, token)| write.cleared.iter().any(|gone| gone == token))?;
        Some(format!("the holder of {} was taken for dead while {program} lived", write.key))
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::evidence;
    use super::*;

    fn stored(taken: &str, change: impl FnOnce(&mut Write)) -> RunEvent {
        let mut write = Write {
            key: "route/a/home".to_owned(),
            taken: vec![taken.to_owned()],
            ..Write::default()
        };
        change(&mut write);
        RunEvent::Stored(write)
    }

    fn objections(run_events: impl IntoIterator<Item = RunEvent>) -> Vec<String> {
        evidence(
            check,
            "{}, runs: {}",
            run_events.into_iter().map(|run_event| EventKind::Run(0, run_event)),
        )
    }

    #[test]
    fn killed_gateway_is_no_dead_holder_until_its_daemon_has_exited() {
        let takeover = |last| {
            let fields = vec![("state_in_memory".to_owned(), "false".to_owned())];
            objections([
                stored("old", |_| {}),
                RunEvent::Noted { subject: "daemon", fields },
                RunEvent::Started(Program::Daemon(1)),
                RunEvent::Killed,
                last,
                stored("new", |write| write.cleared = vec!["old".to_owned()]),
            ])
        };
        assert_eq!(takeover(RunEvent::Exited(Program::Daemon(1))), [""; 0]);
        assert_eq!(
            takeover(RunEvent::Exited(Program::Guard(1))),
            ["the holder of route/a/home was taken for dead while daemon 1 lived"]
        );
    }

    #[test]
    fn holder_that_still_has_its_lock_keeps_its_lease() {
        let takeover = stored("new", |write| write.released = vec!["old".to_owned()]);
        assert_eq!(
            objections([stored("old", |_| {}), takeover]),
            ["the lease on route/a/home was taken from a living holder"]
        );
    }
}
