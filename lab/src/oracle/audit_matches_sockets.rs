//! The audit log tells the truth: nothing leaves without an earlier line that allows it, each
//! allowed decision ends, and the ends account for every byte.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use serde::Deserialize;

use super::{Standard, Violation, violations};
use crate::addresses::labelled_socket;
use crate::scenario::{Origin, Script};
use crate::trace::{Actor, Trace, What};

#[derive(Deserialize)]
struct Line {
    event: String,
    id: Option<String>,
    verdict: Option<String>,
    origin: Option<String>,
    addresses: Option<Vec<IpAddr>>,
    sent: Option<u64>,
}

#[derive(Default)]
struct Ledger {
    /// Allowed decisions that have not ended, and where each may go.
    open: BTreeMap<String, Vec<SocketAddr>>,
    ever_allowed: BTreeSet<SocketAddr>,
    bytes_logged: u64,
    bytes_seen: u64,
}

pub(super) fn check(trace: &Trace, script: &Script, _: Standard) -> Vec<Violation> {
    let mut ledger = Ledger::default();
    violations(trace, |event| match &event.what {
        What::Logged(text) => ledger.read(text).err(),
        What::Dial(socket) | What::Sent { socket, by: Actor::Gateway, .. }
            if socket.is_egress() =>
        {
            if let What::Sent { bytes, .. } = event.what {
                ledger.bytes_seen += bytes as u64;
            }
            // An upstream proxy may dial after the gateway has given up.
            let is_covered = match socket.opener {
                Actor::Gateway => ledger.open.values().any(|allowed| allowed.contains(&socket.to)),
                _ => ledger.ever_allowed.contains(&socket.to),
            };
            (!is_covered).then(|| {
                format!(
                    "traffic went to {} with no open decision in the log",
                    labelled_socket(socket.to)
                )
            })
        }
        What::Exited { .. } => {
            let Ledger { open, bytes_logged, bytes_seen, .. } = std::mem::take(&mut ledger);
            match open.keys().next() {
                Some(id) => Some(format!("the allowed decision {id} has no end line")),
                // On an upstream route the gateway's sockets also carry what it says to the proxy.
                None => (script.upstream.is_none() && bytes_logged != bytes_seen)
                    .then(|| format!("the log accounts for {bytes_logged} bytes to sites, but {bytes_seen} were sent")),
            }
        }
        _ => None,
    })
}

impl Ledger {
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
                id.and_then(|id| self.open.remove(&id))
                    .ok_or_else(|| format!("this ends no open decision: {text}"))?;
                self.bytes_logged += line.sent.unwrap_or(0);
            }
            _ => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::{dial, evidence, wrote};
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
        What::Logged(format!(r#"{{"event":"end","id":"1","sent":{sent}}}"#))
    }

    fn exit() -> What {
        What::Exited { tasks: 0, sockets: 0 }
    }

    #[test]
    fn true_log_is_fine() {
        assert_eq!(
            evidence(check, "{}", [allowed(), dial(TO), wrote(TO, 9), end(9), exit()]),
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
            (vec![end(0)], "ends no open decision"),
            (vec![What::Logged("{\"event\":\"dec".to_owned())], "not a line"),
        ] {
            let found = evidence(check, "{}", events);
            assert!(found.len() == 1 && found[0].contains(why), "{why}: {found:?}");
        }
    }
}
