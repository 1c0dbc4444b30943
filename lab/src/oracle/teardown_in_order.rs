//! A living gateway cuts egress, saves or logs out, stops the daemon, releases the lease and stops
//! the browser, in that order, and has done so before its next run starts a program.

use std::collections::{BTreeMap, BTreeSet};

use super::run_book::RunBook;
use super::{Standard, Violation, violations};
use crate::addresses::TABLE;
use crate::scenario::Script;
use crate::trace::{Actor, Fact, Program, Trace, Transport, What, Write};

/// One gateway's run, as its machine and the store see it.
#[derive(Default)]
struct Slot<'a> {
    /// Sockets that carry the run's traffic.
    open: BTreeSet<u32>,
    daemon: Option<Daemon<'a>>,
    has_browser: bool,
    /// The lease of a run whose browser has been told to stop.
    token_past_browser: Option<&'a str>,
    is_store_impaired: bool,
    /// Whether it has been so during this run, whose writes may then come late, or never.
    was_store_impaired: bool,
    /// Its programs die with it, in no order.
    was_killed: bool,
    /// A sign-in has a daemon and a lease beside the slot.
    is_signing_in: bool,
}

#[derive(Default)]
struct Daemon<'a> {
    number: u32,
    token: Option<&'a str>,
    is_ephemeral: bool,
    owes_logout: bool,
    owes_save: bool,
    /// Keys that change after that are saved once the daemon has stopped.
    is_state_read: bool,
    was_killed: bool,
}

pub(super) fn check(trace: &Trace, script: &Script, _: Standard) -> Vec<Violation> {
    if script.runs.is_none() {
        return Vec::new();
    }
    let (mut runs, mut slots, mut closed) =
        (RunBook::new(script), BTreeMap::<usize, Slot<'_>>::new(), BTreeSet::new());
    violations(trace, |event| {
        let objection = match &event.what {
            What::Connected(socket) | What::Run(_, Fact::Dialling { socket, .. }) => {
                let is_dial = matches!(event.what, What::Run(..));
                let is_outward =
                    socket.transport == Transport::Tcp && socket.to != TABLE.resolver();
                if socket.opener == Actor::Gateway
                    && (is_dial || is_outward)
                    && !closed.contains(&socket.number)
                {
                    slots.entry(socket.gateway).or_default().open.insert(socket.number);
                }
                None
            }
            What::Closed { socket, by: Actor::Gateway, .. } => {
                closed.insert(socket.number);
                slots.entry(socket.gateway).or_default().open.remove(&socket.number);
                None
            }
            What::Run(gateway, fact) => {
                slots.entry(*gateway).or_default().observe(fact, runs.token_at(*gateway), {
                    runs.lives
                        .iter()
                        .rfind(|life| life.gateway == *gateway)
                        .and_then(|life| life.token)
                })
            }
            _ => None,
        };
        runs.observe(event);
        objection.map(str::to_owned)
    })
}

impl<'a> Slot<'a> {
    /// `held` is the token that the gateway holds now, and `of_run` that of its latest run.
    fn observe(
        &mut self,
        fact: &Fact,
        held: Option<&'a str>,
        of_run: Option<&'a str>,
    ) -> Option<&'static str> {
        self.was_killed &= !matches!(fact, Fact::Started(_));
        let daemon = self.daemon.as_mut();
        match (fact, daemon) {
            (Fact::SigningIn(is_on), _) => self.is_signing_in = *is_on,
            (Fact::StoreImpaired(is_so), _) => {
                self.is_store_impaired = *is_so;
                self.was_store_impaired |= is_so;
            }
            // Its time limit for a write or a logout may run out meanwhile.
            (Fact::Frozen(true), daemon) => {
                self.was_store_impaired = true;
                daemon.into_iter().for_each(|daemon| daemon.owes_logout = false);
            }
            (Fact::Killed, _) => {
                let Self { is_store_impaired, was_store_impaired, .. } = *self;
                *self = Self {
                    is_store_impaired,
                    was_store_impaired,
                    was_killed: true,
                    ..Self::default()
                }
            }
            (Fact::Exited(Program::Daemon(gone)), Some(daemon)) if daemon.number == *gone => {
                self.daemon = None
            }
            (Fact::Exited(Program::Browser(_)), _) => self.has_browser = false,
            _ if self.is_signing_in || self.was_killed => {}
            (Fact::Started(Program::Daemon(number)), earlier) => {
                let is_taken = earlier.is_some() || self.has_browser;
                (self.was_store_impaired, self.token_past_browser) = (self.is_store_impaired, None);
                self.daemon = Some(Daemon { number: *number, token: held, ..Daemon::default() });
                return is_taken.then_some(
                    "a daemon started before the last run's daemon and browser were gone",
                );
            }
            (Fact::Started(Program::Browser(_)), daemon) => {
                let is_taken = std::mem::replace(&mut self.has_browser, true)
                    || daemon.is_some_and(|it| it.was_killed);
                return is_taken.then_some(
                    "a browser started before the last run's daemon and browser were gone",
                );
            }
            (Fact::Joined { is_ephemeral, .. }, Some(daemon)) => {
                (daemon.is_ephemeral, daemon.owes_logout) = (*is_ephemeral, *is_ephemeral)
            }
            (Fact::KeysRenewed(_), Some(daemon)) => {
                daemon.owes_save |= !daemon.is_ephemeral && !daemon.is_state_read
            }
            (Fact::StateRead, Some(daemon)) => daemon.is_state_read = true,
            (Fact::Hung(_), Some(daemon)) => daemon.owes_logout = false,
            (Fact::LogoutAsked(_), Some(daemon)) => {
                daemon.owes_logout = false;
                return self.if_uncut("the node was logged out before egress was cut");
            }
            // The guard kills at the deadline, whatever the gateway is doing.
            (Fact::Signalled { program: Program::Daemon(_), is_kill: true }, Some(daemon)) => {
                daemon.was_killed = true
            }
            (Fact::Signalled { program: Program::Daemon(_), .. }, Some(daemon)) => {
                let owes = daemon.owes_logout || daemon.owes_save && !self.was_store_impaired;
                let too_early = owes.then_some(
                    "the daemon was stopped before its state was saved or it had logged out",
                );
                return too_early.or(self.if_uncut("the daemon was stopped before egress was cut"));
            }
            (Fact::Signalled { program: Program::Browser(_) | Program::Chromium, .. }, daemon) => {
                self.token_past_browser = of_run;
                let too_early = daemon
                    .filter(|it| !it.was_killed)
                    .map(|_| "the browser was stopped before the daemon");
                return too_early
                    .or(self.if_uncut("the browser was stopped before egress was cut"));
            }
            (Fact::Stored(write), _) => return self.stored(write),
            _ => {}
        }
        None
    }

    fn stored(&mut self, write: &Write) -> Option<&'static str> {
        let releases =
            |token: Option<&str>| write.released.iter().any(|gone| Some(gone.as_str()) == token);
        if self.daemon.as_ref().is_some_and(|daemon| releases(daemon.token)) {
            return Some("the lease was released before the daemon had exited");
        }
        if write.changes_secret {
            self.daemon.iter_mut().for_each(|daemon| daemon.owes_save = false);
        }
        match () {
            () if self.was_store_impaired => None,
            () if releases(self.token_past_browser) => {
                Some("the browser was stopped before the lease was released")
            }
            () if write.changes_secret => {
                self.if_uncut("the state was saved before egress was cut")
            }
            () if !write.released.is_empty() => {
                self.if_uncut("the lease was released before egress was cut")
            }
            () => None,
        }
    }

    fn if_uncut(&self, objection: &'static str) -> Option<&'static str> {
        (!self.open.is_empty()).then_some(objection)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the last fact is objected to with.
    fn objection(facts: impl IntoIterator<Item = Fact>) -> Option<&'static str> {
        let mut slot = Slot::default();
        facts.into_iter().fold(None, |_, fact| slot.observe(&fact, Some("t"), Some("t")))
    }

    #[test]
    fn impaired_store_excuses_late_writes_after_a_kill_too() {
        let signalled = |program| Fact::Signalled { program, is_kill: false };
        let browser = || Program::Browser("job".to_owned());
        for is_impaired in [false, true] {
            let before = || [Fact::StoreImpaired(is_impaired), Fact::Killed];
            let daemon = Program::Daemon;
            let unsaved = [Fact::Started(daemon(1)), Fact::KeysRenewed(1), signalled(daemon(1))];
            let release = Write { released: vec!["t".to_owned()], ..Write::default() };
            let late = [Fact::Started(browser()), signalled(browser()), Fact::Stored(release)];
            for facts in [unsaved, late] {
                assert_eq!(objection(before().into_iter().chain(facts)).is_none(), is_impaired);
            }
        }
    }
}
