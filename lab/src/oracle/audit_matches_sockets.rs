//! The audit log tells the truth: nothing leaves without an earlier line that allows it, each
//! allowed decision ends, and the ends account for every byte.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use serde::Deserialize;

use super::excuse::{Cause, just_before};
use super::{
    Capabilities, ONE_READ, Objection, Violation, audit_matches_clients, audit_matches_tools,
    refusal_limit, violations,
};
use crate::addresses::{TABLE, labelled_socket};
use crate::scenario::{Origin, Script};
use crate::trace::{Actor, Encounter, Event, EventKind, Part, RunEvent, Socket, Trace};

#[derive(Deserialize)]
struct Line {
    event: String,
    id: Option<String>,
    verdict: Option<String>,
    origin: Option<String>,
    addresses: Option<Vec<IpAddr>>,
    outcome: Option<String>,
    address: Option<SocketAddr>,
    sent: Option<u64>,
    received: Option<u64>,
}

/// The log and the sockets of one process of one gateway.
#[derive(Default)]
struct Ledger {
    /// Allowed decisions that have not ended, and where each may go.
    open: BTreeMap<String, Vec<SocketAddr>>,
    ever_allowed: BTreeSet<SocketAddr>,
    sent: Tally,
    received: Tally,
    /// Bytes that the gateway may have read without passing them on.
    dropped_at_most: u64,
    /// Sockets that a next hop still has open, whose bytes are counted only when it closes them.
    relaying: BTreeSet<u32>,
    /// Whether any traffic went by a next hop, behind which only the bytes that arrive are seen.
    has_next_hop: bool,
    /// The gateway's own sockets that are open or connecting, but for those to its resolver.
    in_use: BTreeSet<u32>,
    /// Whether the last line was half of one, which the next must own up to.
    follows_torn_line: bool,
}

#[derive(Default)]
struct Tally {
    logged: u64,
    seen: u64,
}

struct Judge {
    capabilities: Capabilities,
    ledgers: Vec<Ledger>,
    /// By gateway, the index of its latest ledger.
    latest: BTreeMap<usize, usize>,
    /// By socket, the index of its ledger. A next hop can go on with one after a restart.
    of_sockets: BTreeMap<u32, usize>,
    /// The gateways at which a write to the log has failed since the last signal.
    failing_logs: BTreeSet<usize>,
}

pub(super) fn check(trace: &Trace, script: &Script, capabilities: Capabilities) -> Vec<Violation> {
    let mut found = against_sockets(trace, script, capabilities);
    found.extend(audit_matches_clients::check(trace, script, capabilities));
    found.extend(audit_matches_tools::check(trace, script));
    // A real log is read late, so the times of its lines say nothing.
    if capabilities.is_simulated {
        found.extend(refusal_limit::check(trace));
    }
    found
}

fn against_sockets(trace: &Trace, _: &Script, capabilities: Capabilities) -> Vec<Violation> {
    let mut judge = Judge {
        capabilities,
        ledgers: Vec::new(),
        latest: BTreeMap::new(),
        of_sockets: BTreeMap::new(),
        failing_logs: BTreeSet::new(),
    };
    violations(trace, |event| judge.observe(event))
}

impl Judge {
    fn observe(&mut self, event: &Event) -> Option<Objection> {
        let capabilities = self.capabilities;
        match &event.kind {
            EventKind::Logged(text) => self.of_gateway(event.gateway).logged(text),
            // It is no line, even if it lacked only its line feed.
            EventKind::EndedTornLine(text) => {
                self.of_gateway(event.gateway).follows_torn_line = true;
                let objection = Objection::from(format!("this line was left torn: {text}"));
                Some(objection.unless(
                    event.gateway,
                    &[Cause::LogBroken],
                    Duration::ZERO..=event.at,
                ))
            }
            EventKind::Dial(socket)
            | EventKind::Rejected(socket)
            | EventKind::Sent { socket, .. }
            | EventKind::Closed { socket, .. } => {
                if socket.opener != Actor::Gateway && !socket.is_egress() {
                    return None;
                }
                self.of_socket(socket).count(socket, &event.kind, capabilities).map(Into::into)
            }
            // A gateway that stops does not wait for ever for a broken log to take its last lines.
            EventKind::Exited { .. } => {
                let objection = Objection::from(self.close(event.gateway).balance(capabilities)?);
                if !self.failing_logs.remove(&event.gateway) {
                    return Some(objection);
                }
                Some(objection.unless(event.gateway, &[Cause::LogBroken], event.at..=event.at))
            }
            EventKind::Encounter(Encounter::Fault(Part::Log)) => {
                self.failing_logs.insert(event.gateway);
                None
            }
            EventKind::Signalled(_) => {
                self.failing_logs.remove(&event.gateway);
                None
            }
            EventKind::Run(gateway, RunEvent::Killed) => {
                self.close(*gateway).balance_at_kill(*gateway, event.at, capabilities)
            }
            _ => None,
        }
    }

    fn index_of(&mut self, gateway: usize) -> usize {
        *self.latest.entry(gateway).or_insert_with(|| {
            self.ledgers.push(Ledger::default());
            self.ledgers.len() - 1
        })
    }

    fn of_gateway(&mut self, gateway: usize) -> &mut Ledger {
        let index = self.index_of(gateway);
        &mut self.ledgers[index]
    }

    fn of_socket(&mut self, socket: &Socket) -> &mut Ledger {
        let latest = self.index_of(socket.gateway);
        let index = match socket.number {
            0 => latest,
            number => *self.of_sockets.entry(number).or_insert(latest),
        };
        &mut self.ledgers[index]
    }

    /// Ends a gateway's ledger. A next hop may yet dial what the process had under way.
    fn close(&mut self, gateway: usize) -> &Ledger {
        let index = self.index_of(gateway);
        self.latest.remove(&gateway);
        let under_way = self.ledgers[index].open.values().flatten().copied().collect();
        self.of_gateway(gateway).ever_allowed = under_way;
        &self.ledgers[index]
    }
}

impl Ledger {
    fn count(
        &mut self,
        socket: &Socket,
        what: &EventKind,
        capabilities: Capabilities,
    ) -> Option<String> {
        let is_own = socket.opener == Actor::Gateway;
        match what {
            EventKind::Dial(_) if is_own && !TABLE.is_name_server(socket.to) => {
                self.in_use.insert(socket.number);
                self.has_next_hop |= socket.is_to_service;
            }
            EventKind::Dial(_) if !is_own => drop(self.relaying.insert(socket.number)),
            EventKind::Rejected(_) if !is_own => drop(self.relaying.remove(&socket.number)),
            EventKind::Rejected(_) | EventKind::Closed { by: Actor::Gateway, .. } => {
                self.in_use.remove(&socket.number);
            }
            _ => {}
        }
        if !socket.is_egress() {
            return None;
        }
        match *what {
            EventKind::Dial(_) => return self.if_not_allowed(socket, capabilities),
            EventKind::Sent { by, bytes, .. } if by == socket.opener => {
                self.sent.seen += bytes as u64;
                if is_own {
                    return self.if_not_allowed(socket, capabilities);
                }
                self.relaying.insert(socket.number);
            }
            EventKind::Closed { by, read, .. } if by == socket.opener => {
                self.received.seen += read;
                self.relaying.remove(&socket.number);
                // One byte shows that a spare connection is no longer quiet.
                self.dropped_at_most += 1;
            }
            _ => {}
        }
        None
    }

    fn if_not_allowed(&self, socket: &Socket, capabilities: Capabilities) -> Option<String> {
        // A next hop may dial after the gateway has given up, and real traffic is seen late.
        let is_allowed = if socket.opener == Actor::Gateway && capabilities.is_simulated {
            self.open.values().any(|allowed| allowed.contains(&socket.to))
        } else {
            self.ever_allowed.contains(&socket.to)
        };
        if is_allowed {
            return None;
        }
        let to = labelled_socket(socket.to);
        Some(format!("traffic went to {to} with no open decision in the log"))
    }

    /// A kill excuses only the decisions that the process can still have been carrying out.
    fn balance_at_kill(
        &self,
        gateway: usize,
        at: Duration,
        capabilities: Capabilities,
    ) -> Option<Objection> {
        let may_be_busy = self.open.len() <= self.in_use.len();
        if self.open.is_empty() && !self.in_use.is_empty() {
            // What its open sockets have read is not known yet.
            return self.wrong_bytes_sent(false).map(Into::into);
        }
        let objection = Objection::from(self.balance(capabilities)?);
        if may_be_busy && !self.open.is_empty() {
            return Some(objection.unless(gateway, &[Cause::Killed], at..=at));
        }
        Some(objection.unless(gateway, &[Cause::LogBroken, Cause::Frozen], just_before(at)))
    }

    fn balance(&self, capabilities: Capabilities) -> Option<String> {
        if let Some(id) = self.open.keys().next() {
            return Some(format!("the allowed decision {id} has no end line"));
        }
        let is_exact = capabilities.is_simulated && !self.has_next_hop;
        let Tally { logged, seen } = self.received;
        let is_all_seen = capabilities.is_simulated && self.relaying.is_empty();
        let is_too_high = is_all_seen && logged > seen;
        let is_too_low = is_exact && logged + self.dropped_at_most < seen;
        if is_too_high || is_too_low {
            return Some(format!(
                "the log accounts for {logged} bytes from sites, but there were {seen}"
            ));
        }
        self.wrong_bytes_sent(is_exact)
    }

    fn wrong_bytes_sent(&self, is_exact: bool) -> Option<String> {
        let Tally { logged, seen } = self.sent;
        let is_wrong = if is_exact { logged != seen } else { logged < seen };
        is_wrong
            .then(|| format!("the log accounts for {logged} bytes to sites, but there were {seen}"))
    }

    fn logged(&mut self, text: &str) -> Option<Objection> {
        if std::mem::take(&mut self.follows_torn_line) && !text.contains(r#""cause":"torn_line""#) {
            return Some(format!("a torn line is followed by no `gap`, but by {text}").into());
        }
        self.read(text).err().map(Objection::from)
    }

    fn read(&mut self, text: &str) -> Result<(), String> {
        let line: Line = serde_json::from_str(text)
            .map_err(|_| format!("this is not a line of the audit log: {text}"))?;
        match (line.event.as_str(), line.id, line.verdict.as_deref()) {
            ("decision", Some(id), Some("allow")) => {
                let port =
                    line.origin.as_deref().and_then(Origin::of_url).map_or(0, |origin| origin.port);
                let allowed: Vec<_> = line
                    .addresses
                    .into_iter()
                    .flatten()
                    .map(|ip| SocketAddr::new(ip, port))
                    .collect();
                self.ever_allowed.extend(&allowed);
                self.open.insert(id, allowed);
            }
            ("end", id, _) => {
                let allowed = id
                    .and_then(|id| self.open.remove(&id))
                    .ok_or_else(|| format!("this ends no open decision: {text}"))?;
                self.sent.logged += line.sent.unwrap_or(0);
                self.received.logged += line.received.unwrap_or(0);
                if line.outcome.is_some_and(|outcome| outcome != "done") {
                    self.dropped_at_most += ONE_READ;
                }
                let was_used = line.sent.is_some_and(|sent| sent > 0);
                if line.address.map_or(was_used, |address| !allowed.contains(&address)) {
                    return Err(format!("this names no address of its decision: {text}"));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::{closed, dial, evidence, wrote};
    use super::*;

    const TO: &str = "1.1.1.1:80";

    fn decision(verdict: &str, origin: &str) -> EventKind {
        EventKind::Logged(format!(
            r#"{{"event":"decision","id":"1","verdict":"{verdict}","origin":"{origin}","addresses":["1.1.1.1"]}}"#
        ))
    }

    fn allowed() -> EventKind {
        decision("allow", "http://a.example")
    }

    fn end(sent: u64) -> EventKind {
        EventKind::Logged(format!(r#"{{"event":"end","id":"1","address":"{TO}","sent":{sent}}}"#))
    }

    fn exit() -> EventKind {
        EventKind::Exited { tasks: 0, sockets: 0 }
    }

    #[test]
    fn true_log_is_fine() {
        assert_eq!(
            evidence(against_sockets, "{}", [allowed(), dial(TO), wrote(TO, 9), end(9), exit()]),
            [""; 0]
        );
    }

    #[test]
    fn kill_excuses_only_a_decision_that_its_own_gateway_was_carrying_out() {
        let killed = |gateway| EventKind::Run(gateway, RunEvent::Killed);
        for (events, objections) in [
            (vec![allowed(), dial(TO), killed(0), closed(TO, 9), exit()], 0),
            (vec![allowed(), dial(TO), closed(TO, 0), killed(0)], 1),
            (vec![killed(0), allowed(), dial(TO), exit()], 1),
            (vec![allowed(), dial(TO), killed(1), exit()], 1),
            (vec![allowed(), dial(TO), wrote(TO, 9), end(8), killed(0)], 1),
        ] {
            let shown = format!("{events:?}");
            let found = evidence(against_sockets, "{}, gateways: [a, b]", events);
            assert_eq!(found.len(), objections, "{shown}");
        }
    }

    #[test]
    fn each_untruth_is_objected_to() {
        for (events, why) in [
            (vec![dial(TO), allowed()], "no open decision"),
            (vec![decision("refuse", "http://a.example"), dial(TO)], "no open decision"),
            (vec![decision("allow", "https://a.example"), dial(TO)], "no open decision"),
            (vec![allowed(), end(0), wrote(TO, 1)], "no open decision"),
            (vec![allowed(), exit()], "has no end line"),
            (vec![allowed(), wrote(TO, 9), end(8), exit()], "accounts for 8 bytes"),
            (vec![allowed(), end(0), closed(TO, 9), exit()], "0 bytes from sites"),
            (vec![decision("allow", "https://a.example"), end(0)], "names no address"),
            (vec![end(0)], "ends no open decision"),
            (vec![EventKind::Logged("{\"event\":\"dec".to_owned())], "not a line"),
            (vec![EventKind::EndedTornLine("{}".to_owned())], "was left torn"),
        ] {
            let found = evidence(against_sockets, "{}", events);
            assert!(found.len() == 1 && found[0].contains(why), "{why}: {found:?}");
        }
    }
}
