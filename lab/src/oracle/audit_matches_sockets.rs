//! The audit log tells the truth: nothing leaves without an earlier line that allows it, each
//! allowed decision ends, and the ends account for every byte.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use serde::Deserialize;

use super::{ONE_READ, Standard, Violation, audit_matches_clients, violations};
use crate::addresses::labelled_socket;
use crate::scenario::{Origin, Script};
use crate::trace::{Actor, Fact, Trace, What};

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
    /// A gateway that is killed cannot end its decisions.
    has_lost_lines: bool,
}

#[derive(Default)]
struct Tally {
    logged: u64,
    seen: u64,
}

pub(super) fn check(trace: &Trace, script: &Script, standard: Standard) -> Vec<Violation> {
    let mut found = against_sockets(trace, script, standard);
    found.extend(audit_matches_clients::check(trace, script));
    found
}

fn against_sockets(trace: &Trace, script: &Script, standard: Standard) -> Vec<Violation> {
    let (mut ledger, mut running) = (Ledger::default(), 0_u32);
    violations(trace, |event| match &event.what {
        What::Logged(text) => ledger.read(text).err(),
        What::Dial(socket) | What::Sent { socket, by: Actor::Gateway, .. }
            if socket.is_egress() =>
        {
            if let What::Sent { bytes, .. } = event.what {
                ledger.sent.seen += bytes as u64;
            }
            // An upstream proxy may dial after the gateway has given up, and real traffic is seen late.
            let is_covered = match socket.opener {
                Actor::Gateway if standard.is_simulated => {
                    ledger.open.values().any(|allowed| allowed.contains(&socket.to))
                }
                _ => ledger.ever_allowed.contains(&socket.to),
            };
            (!is_covered).then(|| {
                format!(
                    "traffic went to {} with no open decision in the log",
                    labelled_socket(socket.to)
                )
            })
        }
        What::Sent { socket, by: Actor::Upstream | Actor::ExitNode(_) | Actor::Daemon, bytes }
            if socket.is_egress() =>
        {
            ledger.sent.seen += *bytes as u64;
            ledger.relaying.insert(socket.number);
            None
        }
        What::Closed {
            socket,
            by: Actor::Gateway | Actor::Upstream | Actor::ExitNode(_) | Actor::Daemon,
            read,
            ..
        } if socket.is_egress() => {
            ledger.received.seen += read;
            ledger.relaying.remove(&socket.number);
            // One byte shows that a spare connection is no longer quiet.
            ledger.dropped_at_most += 1;
            None
        }
        What::Launched => {
            running += 1;
            None
        }
        // Gateways share the ledger, so it is closed when the last has gone.
        What::Exited { .. } | What::Run(_, Fact::Killed) => {
            running = running.saturating_sub(1);
            ledger.has_lost_lines |= matches!(event.what, What::Run(..));
            if running > 0 || ledger.has_lost_lines {
                return None;
            }
            std::mem::take(&mut ledger).balance(script, standard)
        }
        _ => None,
    })
}

impl Ledger {
    /// Behind an upstream proxy and on real sockets, only the bytes that arrived are seen.
    fn balance(self, script: &Script, standard: Standard) -> Option<String> {
        let is_exact = standard.is_simulated && script.proxy().is_none();
        let Self { open, sent, received, dropped_at_most, relaying, .. } = self;
        if let Some(id) = open.keys().next() {
            return Some(format!("the allowed decision {id} has no end line"));
        }
        let sent_is_wrong = sent.logged < sent.seen || is_exact && sent.logged > sent.seen;
        let received_is_wrong =
            standard.is_simulated && relaying.is_empty() && received.logged > received.seen
                || is_exact && received.logged + dropped_at_most < received.seen;
        let (Tally { logged, seen }, way) = sent_is_wrong
            .then_some((sent, "to"))
            .or(received_is_wrong.then_some((received, "from")))?;
        Some(format!("the log accounts for {logged} bytes {way} sites, but there were {seen}"))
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

    fn decision(verdict: &str, origin: &str) -> What {
        What::Logged(format!(
            r#"{{"event":"decision","id":"1","verdict":"{verdict}","origin":"{origin}","addresses":["1.1.1.1"]}}"#
        ))
    }

    fn allowed() -> What {
        decision("allow", "http://a.example")
    }

    fn end(sent: u64) -> What {
        What::Logged(format!(r#"{{"event":"end","id":"1","address":"{TO}","sent":{sent}}}"#))
    }

    fn exit() -> What {
        What::Exited { tasks: 0, sockets: 0 }
    }

    #[test]
    fn true_log_is_fine() {
        assert_eq!(
            evidence(against_sockets, "{}", [allowed(), dial(TO), wrote(TO, 9), end(9), exit()]),
            [""; 0]
        );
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
            (vec![What::Logged("{\"event\":\"dec".to_owned())], "not a line"),
        ] {
            let found = evidence(against_sockets, "{}", events);
            assert!(found.len() == 1 && found[0].contains(why), "{why}: {found:?}");
        }
    }
}
