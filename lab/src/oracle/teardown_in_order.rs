//! A living gateway cuts egress, saves or logs out, stops the daemon, releases the lease and stops
//! the browser, in that order, and has done so before its next run starts a program.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::excuse::{Cause, just_before};
use super::run_book::RunBook;
use super::{Capabilities, Objection, Violation, violations};
use crate::addresses::TABLE;
use crate::scenario::Script;
use crate::trace::{Actor, EventKind, Program, RunEvent, Socket, Trace, Transport, Write};

/// A write that went unanswered may come late or never.
const DELAYS_WRITES: &[Cause] = &[Cause::StoreFailing, Cause::RecordDamaged];

/// One gateway's run, or the sign-in beside it, as its machine and the store see it.
#[derive(Default)]
struct Slot<'a> {
    gateway: usize,
    /// Sockets that carry the run's traffic.
    open: BTreeSet<u32>,
    /// When the gateway last called on its daemon.
    daemon_called_at: Option<Duration>,
    /// When it last hung up on it.
    daemon_left_at: Option<Duration>,
    daemon: Option<Daemon<'a>>,
    has_browser: bool,
    /// The lease of a run whose browser has been told to stop.
    token_past_browser: Option<&'a str>,
    browser_stopped_at: Duration,
    /// Its programs die with it, in no order.
    was_killed: bool,
}

#[derive(Default)]
struct Daemon<'a> {
    number: u32,
    token: Option<&'a str>,
    is_ephemeral: bool,
    owes_logout: bool,
    owes_save: bool,
    /// When its state was last read for a save that the teardown needs.
    state_read_at: Option<Duration>,
    /// The gateway has seen its state change in the middle of the run, and is saving that.
    is_saving_change: bool,
    /// It has read the state again in that save: to retry, or because the teardown took over.
    has_read_again: bool,
    /// That read is stored. It counts as the teardown's save until the watch meets a change.
    has_saved_again: bool,
    /// Its present keys have been read for some save, which may be the teardown's.
    has_tried_save: bool,
    /// The teardown has read its state. Keys that change later are saved once it has stopped.
    is_ending: bool,
    was_killed: bool,
    /// Its run may start all the same, and end at once.
    lost_guard_in_start: bool,
}

/// The tokens that a slot's leases are held with.
#[derive(Clone, Copy)]
struct Tokens<'a> {
    held_now: Option<&'a str>,
    of_latest_run: Option<&'a str>,
}

pub(super) fn check(trace: &Trace, script: &Script, _: Capabilities) -> Vec<Violation> {
    let Some(world) = &script.runs else { return Vec::new() };
    let new_slots = || Vec::from_iter((0..world.gateways.len()).map(Slot::new));
    let mut run_slots = new_slots();
    let mut sign_in_slots = new_slots();
    let mut sign_in_tokens = BTreeMap::new();
    let mut runs = RunBook::new(script);
    let mut closed = BTreeSet::new();
    violations(trace, |event| {
        let objection = match &event.kind {
            EventKind::Connected(socket) | EventKind::Run(_, RunEvent::Dialling { socket, .. }) => {
                let is_dial = matches!(event.kind, EventKind::Run(..));
                let is_outward =
                    socket.transport == Transport::Tcp && socket.to != TABLE.resolver();
                if socket.opener == Actor::Gateway
                    && (is_dial || is_outward)
                    && !closed.contains(&socket.number)
                {
                    run_slots[socket.gateway].open.insert(socket.number);
                }
                None
            }
            EventKind::Dial(socket) if is_to_daemon(socket) => {
                let slot = &mut run_slots[socket.gateway];
                slot.daemon_called_at = Some(event.at);
                slot.daemon_left_at = None;
                None
            }
            EventKind::Closed { socket, by: Actor::Gateway, .. } => {
                if is_to_daemon(socket) {
                    run_slots[socket.gateway].daemon_left_at = Some(event.at);
                }
                closed.insert(socket.number);
                run_slots[socket.gateway].open.remove(&socket.number);
                None
            }
            EventKind::Run(gateway, RunEvent::Killed) => {
                run_slots[*gateway].kill();
                sign_in_slots[*gateway].kill();
                None
            }
            EventKind::Run(gateway, run_event) if runs.is_of_sign_in(event) => {
                if let RunEvent::Stored(write) = run_event {
                    sign_in_tokens.extend(write.taken.iter().map(|it| (*gateway, it.as_str())));
                }
                let held_now = sign_in_tokens.get(gateway).copied();
                let tokens = Tokens { held_now, of_latest_run: None };
                sign_in_slots[*gateway].observe(run_event, event.at, tokens)
            }
            EventKind::Run(gateway, run_event) => {
                let latest = runs.lives.iter().rfind(|life| life.gateway == *gateway);
                let of_latest_run = latest.and_then(|life| life.token);
                let tokens = Tokens { held_now: runs.token_at(*gateway), of_latest_run };
                run_slots[*gateway].observe(run_event, event.at, tokens)
            }
            _ => None,
        };
        runs.observe(event);
        objection
    })
}

fn is_to_daemon(socket: &Socket) -> bool {
    socket.opener == Actor::Gateway && socket.transport == Transport::Unix
}

impl<'a> Slot<'a> {
    fn new(gateway: usize) -> Self {
        Self { gateway, ..Self::default() }
    }

    fn kill(&mut self) {
        *self = Self { was_killed: true, ..Self::new(self.gateway) };
    }

    fn observe(
        &mut self,
        run_event: &RunEvent,
        at: Duration,
        tokens: Tokens<'a>,
    ) -> Option<Objection> {
        self.was_killed &= !matches!(run_event, RunEvent::Started(_));
        let daemon = self.daemon.as_mut();
        match (run_event, daemon) {
            (RunEvent::Exited(Program::Daemon(gone)), Some(daemon)) if daemon.number == *gone => {
                self.daemon = None
            }
            (RunEvent::Exited(Program::Command(_)), _) => self.has_browser = false,
            _ if self.was_killed => {}
            (RunEvent::Started(Program::Daemon(number)), earlier) => {
                let is_taken = earlier.is_some() || self.has_browser;
                self.token_past_browser = None;
                let token = tokens.held_now;
                self.daemon = Some(Daemon { number: *number, token, ..Daemon::default() });
                if is_taken {
                    let why = "a daemon started before the last run's daemon and browser were gone";
                    return Some(why.into());
                }
            }
            (RunEvent::Started(Program::Command(_)), daemon) => {
                let is_taken = self.has_browser
                    || daemon.is_some_and(|it| it.was_killed && !it.lost_guard_in_start);
                self.has_browser = true;
                if is_taken {
                    let why =
                        "a browser started before the last run's daemon and browser were gone";
                    return Some(why.into());
                }
            }
            (RunEvent::Exited(Program::Guard(_)), Some(daemon)) => {
                daemon.lost_guard_in_start = !self.has_browser && !daemon.was_killed;
            }
            (RunEvent::Joined { is_ephemeral, .. }, Some(daemon)) => {
                daemon.is_ephemeral = *is_ephemeral;
                daemon.owes_logout = *is_ephemeral;
            }
            (RunEvent::KeysRenewed(_), Some(daemon)) => {
                daemon.owes_save |= !daemon.is_ephemeral && !daemon.is_ending;
                daemon.has_tried_save = false;
                daemon.has_saved_again &= daemon.is_saving_change;
            }
            (RunEvent::WatchingState(is_waiting), Some(daemon)) if !daemon.is_ending => {
                daemon.is_saving_change = !is_waiting;
                daemon.state_read_at = None;
                daemon.has_read_again = false;
                daemon.has_saved_again &= *is_waiting;
            }
            (RunEvent::StateRead, Some(daemon)) if daemon.is_saving_change => {
                daemon.has_read_again = daemon.state_read_at.is_some();
                daemon.has_saved_again = false;
                daemon.state_read_at = Some(at);
                daemon.has_tried_save = true;
            }
            (RunEvent::StateRead, Some(daemon)) => {
                daemon.is_ending = true;
                daemon.state_read_at.get_or_insert(at);
                return self.if_uncut("the state was saved before egress was cut");
            }
            (RunEvent::LogoutAsked(_), Some(daemon)) => {
                daemon.owes_logout = false;
                return self.if_uncut("the node was logged out before egress was cut");
            }
            // The guard kills at the deadline, whatever the gateway is doing.
            (RunEvent::Signalled { program: Program::Daemon(_), is_kill: true }, Some(daemon)) => {
                daemon.was_killed = true
            }
            (RunEvent::Signalled { program: Program::Daemon(_), .. }, Some(_)) => {
                let uncut = self.if_uncut("the daemon was stopped before egress was cut");
                return uncut.or(self.stopped_too_early(at));
            }
            (
                RunEvent::Signalled { program: Program::Command(_) | Program::Chromium, .. },
                daemon,
            ) => {
                self.token_past_browser = tokens.of_latest_run;
                self.browser_stopped_at = at;
                if daemon.is_some_and(|daemon| !daemon.was_killed) {
                    return Some("the browser was stopped before the daemon".into());
                }
                return self.if_uncut("the browser was stopped before egress was cut");
            }
            (RunEvent::Stored(write), _) => return self.stored(write, at, tokens),
            _ => {}
        }
        None
    }

    fn stopped_too_early(&self, at: Duration) -> Option<Objection> {
        let daemon = self.daemon.as_ref()?;
        if daemon.owes_logout {
            let objection = Objection::from("the daemon was stopped before it had logged out");
            // No fault excuses a logout that was never tried.
            let has_just_left = self.daemon_left_at.is_none_or(|it| just_before(at).contains(&it));
            let Some(tried_at) = self.daemon_called_at.filter(|_| has_just_left) else {
                return Some(objection);
            };
            let causes = &[Cause::DaemonHung, Cause::Frozen];
            return Some(objection.unless(self.gateway, causes, tried_at..=at));
        }
        if !daemon.owes_save || daemon.has_saved_again {
            return None;
        }
        let objection = Objection::from("the daemon was stopped before its state was saved");
        // No fault excuses a save that was never tried.
        Some(match daemon.state_read_at {
            Some(tried_at) => objection.unless(self.gateway, DELAYS_WRITES, tried_at..=at),
            None if daemon.has_tried_save => {
                objection.unless(self.gateway, DELAYS_WRITES, just_before(at))
            }
            None => objection,
        })
    }

    fn stored(&mut self, write: &Write, at: Duration, tokens: Tokens<'_>) -> Option<Objection> {
        let releases =
            |token: Option<&str>| write.released.iter().any(|gone| Some(gone.as_str()) == token);
        if self.daemon.as_ref().is_some_and(|daemon| releases(daemon.token)) {
            return Some("the lease was released before the daemon had exited".into());
        }
        if let Some(daemon) = self.daemon.as_mut().filter(|_| write.changes_secret) {
            daemon.owes_save = false;
            daemon.has_saved_again = daemon.has_read_again;
        }
        if releases(self.token_past_browser) {
            // A release that failed in the teardown is repeated long after it.
            let objection =
                Objection::from("the browser was stopped before the lease was released");
            let since = *just_before(self.browser_stopped_at).start();
            return Some(objection.unless(self.gateway, DELAYS_WRITES, since..=at));
        }
        if !releases(tokens.held_now) {
            return None;
        }
        let objection = self.if_uncut("the lease was released before egress was cut")?;
        Some(objection.unless(self.gateway, DELAYS_WRITES, just_before(at)))
    }

    fn if_uncut(&self, objection: &'static str) -> Option<Objection> {
        (!self.open.is_empty()).then(|| objection.into())
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::evidence;
    use super::*;

    #[test]
    fn failing_store_excuses_only_the_save_that_met_it() {
        // Each lasts from the third event until it is noted.
        let sent_at = Duration::from_secs(2);
        let failure =
            |gateway| [(gateway, RunEvent::StoreRequestFailed { sent_at, met_fault: true })];
        let read = || [(0, RunEvent::StateRead)];
        for (between, objections) in [
            (Vec::from_iter(read().into_iter().chain(failure(0))), 0),
            (Vec::from_iter(read().into_iter().chain(failure(1))), 1),
            (Vec::from_iter(failure(0).into_iter().chain(read())), 1),
            (Vec::from(failure(0)), 1),
        ] {
            let renewed =
                [(0, RunEvent::Started(Program::Daemon(1))), (0, RunEvent::KeysRenewed(1))];
            let stop = (0, RunEvent::Signalled { program: Program::Daemon(1), is_kill: false });
            let run_events = renewed.into_iter().chain(between).chain([stop]);
            let events = run_events.map(|(gateway, run_event)| EventKind::Run(gateway, run_event));
            assert_eq!(evidence(check, "{}, gateways: [a, b]", events).len(), objections);
        }
    }

    #[test]
    fn sign_in_does_not_excuse_the_teardown_of_a_run() {
        let browser = || Program::Command("job".to_owned());
        let run_events = [
            RunEvent::Started(Program::Daemon(1)),
            RunEvent::Started(browser()),
            RunEvent::SigningIn(true),
            RunEvent::Started(Program::Daemon(2)),
            RunEvent::Exited(Program::Daemon(2)),
            RunEvent::Signalled { program: browser(), is_kill: false },
        ];
        assert_eq!(
            evidence(
                check,
                "{}, runs: {}",
                run_events.map(|run_event| EventKind::Run(0, run_event))
            ),
            ["the browser was stopped before the daemon"]
        );
    }
}
