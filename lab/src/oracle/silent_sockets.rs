//! Part of `nothing-left-behind`: a running gateway holds no socket past its time limits.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::excuse::Cause;
use super::permission::{Permissions, Request};
use super::{Objection, Violation};
use crate::addresses::KEY_API;
use crate::addresses::{TABLE, labelled_socket};
use crate::scenario::{Policy, Script};
use crate::trace::{Actor, Event, EventKind, RunEvent, Socket, Trace, Transport};

/// For a lookup before, and a lingering close after.
const GRACE: Duration = Duration::from_secs(15);
/// A person has this long to approve a device, and the gateway waits for its daemon meanwhile.
const SIGN_IN_TIMEOUT: Duration = Duration::from_mins(10);

/// A socket that the gateway opened.
struct Watched {
    socket: Socket,
    /// The connection of the client that it is for. A busy client may keep a spare socket.
    client: Option<u32>,
    may_wait_for_model: bool,
    /// The longest limit that has been in force since it was opened.
    limit: Duration,
}

#[derive(Default)]
struct Judge {
    open: BTreeMap<u32, Watched>,
    last_traffic: BTreeMap<u32, Duration>,
    frozen: BTreeSet<usize>,
    /// A kept socket waits for the lookup of its client's next request.
    longest_lookup: Duration,
    /// A start waits so long for its daemon or the key API.
    start_limit: Duration,
    /// No socket is overdue until then.
    next_look: Duration,
    found: Vec<Violation>,
}

pub(super) fn check(trace: &Trace, script: &Script) -> Vec<Violation> {
    let mut permissions = Permissions::new(script);
    let tries = script.name_servers_in_turn().count() as u32;
    let start_limit = script.runs.as_ref().map_or(Duration::ZERO, |world| world.start);
    let mut judge = Judge {
        longest_lookup: tries * script.resolver_timeout(),
        start_limit,
        ..Judge::default()
    };
    for event in trace.events() {
        permissions.observe(event);
        if event.at > judge.next_look {
            judge.look(event);
        }
        judge.observe(event, &permissions);
    }
    judge.found
}

impl Judge {
    fn observe(&mut self, event: &Event, permissions: &Permissions<'_>) {
        let limit = |policy: &Policy, may_wait_for_model| match may_wait_for_model {
            true => policy.longest_silence_without_grant(),
            false => policy.longest_silence(),
        };
        match event.kind {
            EventKind::Connected(socket) if socket.opener == Actor::Gateway => {
                let client = permissions.requests(event).find_map(|request| request.connection);
                let may_wait_for_model = !TABLE.is_name_server(socket.to)
                    && permissions.requests(event).any(Request::may_wait_for_model);
                // A request keeps the limits that it was made under, also if a reload comes before its dial.
                let policies =
                    permissions.requests(event).map(|it| it.policy).chain([permissions.policy]);
                let limits = policies.map(|policy| limit(policy, may_wait_for_model));
                let mut limit = limits.fold(self.longest_lookup, Duration::max);
                let is_local = socket.transport == Transport::Unix;
                if is_local || socket.to == KEY_API {
                    limit = limit.max(self.start_limit);
                }
                // A sign-in goes on after its request has been answered.
                let is_unasked = is_local && permissions.requests(event).next().is_none();
                if is_unasked || permissions.runs.is_signing_in(socket.gateway, event.lane) {
                    limit = limit.max(SIGN_IN_TIMEOUT).max(3 * self.start_limit);
                }
                let watched = Watched { socket, client, may_wait_for_model, limit };
                self.open.insert(socket.number, watched);
                self.last_traffic.insert(socket.number, event.at);
                self.next_look = self.next_look.min(event.at + limit + GRACE);
            }
            EventKind::Sent { socket, .. } => {
                self.last_traffic.insert(socket.number, event.at);
            }
            EventKind::Closed { socket, by: Actor::Gateway, .. } => {
                self.open.remove(&socket.number);
            }
            EventKind::InForce(_) => {
                for watched in self.open.values_mut() {
                    watched.limit =
                        watched.limit.max(limit(permissions.policy, watched.may_wait_for_model));
                }
            }
            EventKind::Run(gateway, RunEvent::Frozen(true)) => drop(self.frozen.insert(gateway)),
            EventKind::Run(gateway, RunEvent::Frozen(false) | RunEvent::Killed) => {
                self.thawed(gateway, event)
            }
            _ => {}
        }
    }

    fn look(&mut self, event: &Event) {
        self.next_look = Duration::MAX;
        self.open.retain(|_, watched| {
            if self.frozen.contains(&watched.socket.gateway) {
                return true;
            }
            let due = watched.due(&self.last_traffic);
            if event.at > due {
                self.found.push(watched.objection().in_step(event.step));
                return false;
            }
            self.next_look = self.next_look.min(due);
            true
        });
    }

    /// A limit that ran out in the freeze runs out now.
    fn thawed(&mut self, gateway: usize, event: &Event) {
        if !self.frozen.remove(&gateway) {
            return;
        }
        self.next_look = event.at;
        for watched in self.open.values().filter(|watched| watched.socket.gateway == gateway) {
            let due = watched.due(&self.last_traffic);
            if event.at > due {
                let objection = watched.objection().unless(gateway, &[Cause::Frozen], due..=due);
                self.found.push(objection.in_step(event.step));
            }
            if event.at + GRACE > due {
                self.last_traffic.insert(watched.socket.number, event.at - watched.limit);
            }
        }
    }
}

impl Watched {
    fn due(&self, last_traffic: &BTreeMap<u32, Duration>) -> Duration {
        let numbers = self.client.iter().chain([&self.socket.number]);
        let latest = numbers.filter_map(|number| last_traffic.get(number).copied()).max();
        latest.unwrap_or_default() + self.limit + GRACE
    }

    fn objection(&self) -> Objection {
        let to = labelled_socket(self.socket.to);
        format!("the silent socket to {to} outlived every time limit").into()
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::{asked, asked_as, evidence, granted, socket, wrote};
    use super::*;

    /// With these events after the socket has connected, and then one tick each second.
    fn objections(policy: &str, first: Vec<EventKind>, tick: fn() -> EventKind) -> usize {
        let connected = EventKind::Connected(socket("1.1.1.1:80"));
        let ticks = std::iter::repeat_with(tick).take(50);
        let events = [connected].into_iter().chain(first).chain(ticks);
        evidence(|trace, script, _| check(trace, script), policy, events).len()
    }

    fn nothing() -> EventKind {
        EventKind::Reported(String::new())
    }

    #[test]
    fn socket_may_be_silent_only_within_the_limits() {
        assert_eq!(objections("{}", vec![], nothing), 1);
        assert_eq!(objections("{ limits: { idle: 1m } }", vec![], nothing), 0);
        assert_eq!(objections("{}", vec![], || wrote("1.1.1.1:80", 1)), 0);
    }

    #[test]
    fn only_a_request_without_a_grant_may_be_silent_for_ten_minutes() {
        let url = "http://1.1.1.1";
        for (request, seconds, objections) in
            [(asked(url), 600, 0), (asked(url), 620, 1), (asked_as("a", url), 50, 1)]
        {
            let first = [granted("a", url), request, EventKind::Connected(socket("1.1.1.1:80"))];
            let events = first.into_iter().chain(std::iter::repeat_with(nothing).take(seconds));
            let found =
                evidence(|trace, script, _| check(trace, script), "{ grants: optional }", events);
            assert_eq!(found.len(), objections, "after {seconds} s");
        }
    }

    #[test]
    fn traffic_on_another_socket_does_not_keep_it_open() {
        let other = || {
            let socket = Socket { number: 2, ..socket("1.1.1.1:80") };
            EventKind::Sent { socket, by: Actor::Gateway, bytes: 1 }
        };
        assert_eq!(objections("{}", vec![], other), 1);
    }

    #[test]
    fn only_a_freeze_of_its_own_gateway_keeps_it_open() {
        let world = "{}, gateways: [a, b]";
        let frozen = |gateway, is_frozen| EventKind::Run(gateway, RunEvent::Frozen(is_frozen));
        assert_eq!(objections(world, vec![frozen(0, true)], nothing), 0);
        assert_eq!(objections(world, vec![frozen(1, true)], nothing), 1);
        assert_eq!(objections(world, vec![frozen(0, true), frozen(0, false)], nothing), 1);
    }
}
