//! Part of `audit-matches-sockets`: a client's refusals for one reason get 1,000 lines at once and
//! then ten a second, and none is left out before those are used up (CAP-6).

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::excuse::Cause;
use super::{Objection, Violation, violations};
use crate::trace::{Event, EventKind, Trace};

/// Each line is a debt of this much time, which passing time pays off.
pub(super) const COST_OF_LINE: Duration = Duration::from_millis(100);
pub(super) const MAX_DEBT: Duration = Duration::from_secs(100);
/// While this many allowances are in use, further clients share one for each reason.
pub(super) const MAX_ALLOWANCES: usize = 64;
/// A `gap` line comes within this time of the first refusal that it counts.
const REPORTED_WITHIN: Duration = Duration::from_millis(1010);

/// When each debt will be paid off, in one process of one gateway.
#[derive(Default)]
struct Debts {
    /// By reason and client. Those who share an allowance have an empty name.
    of_clients: BTreeMap<(String, String), Duration>,
    /// By reason alone, since many clients may be made to share an allowance.
    of_reasons: BTreeMap<String, Duration>,
}

pub(super) fn check(trace: &Trace) -> Vec<Violation> {
    let mut gateways = BTreeMap::<usize, Debts>::new();
    violations(trace, |event| match &event.kind {
        EventKind::Launched => {
            gateways.remove(&event.gateway);
            None
        }
        EventKind::Logged(text) => {
            let line = serde_json::from_str(text).ok()?;
            let objection = gateways.entry(event.gateway).or_default().read(&line, event)?;
            // Lines that wait for the log, or for a frozen gateway, are seen late or never. Their
            // debt is then wrong until it is paid off.
            let lately = event.at.saturating_sub(MAX_DEBT + REPORTED_WITHIN)..=event.at;
            Some(objection.unless(event.gateway, &[Cause::LogBroken, Cause::Frozen], lately))
        }
        _ => None,
    })
}

impl Debts {
    fn read(&mut self, line: &Value, event: &Event) -> Option<Objection> {
        if line["cause"] == "too_many_refusals" {
            let mut reasons = line["reasons"].as_object()?.keys();
            let early = reasons.find(|reason| !self.was_used_up(reason, event.at))?;
            return Some(format!("refusals for `{early}` were left out below their limit").into());
        }
        let reason = line["reason"].as_str()?;
        let mut allowance = allowance_of(line)?;
        if !self.of_clients.contains_key(&allowance) {
            self.of_clients.retain(|_, paid_at| *paid_at > event.at);
            if self.of_clients.len() >= MAX_ALLOWANCES {
                allowance.1.clear();
            }
        }
        add_line(self.of_reasons.entry(reason.to_owned()).or_default(), event.at);
        let paid_at = self.of_clients.entry(allowance).or_default();
        add_line(paid_at, event.at);
        if *paid_at <= event.at + MAX_DEBT {
            return None;
        }
        Some(format!("refusals for `{reason}` were logged past their limit").into())
    }

    fn was_used_up(&self, reason: &str, reported_at: Duration) -> bool {
        let paid_at = self.of_reasons.get(reason).copied().unwrap_or_default();
        paid_at + COST_OF_LINE + REPORTED_WITHIN > reported_at + MAX_DEBT
    }
}

pub(super) fn add_line(paid_at: &mut Duration, now: Duration) {
    *paid_at = now.max(*paid_at) + COST_OF_LINE;
}

/// The reason and the client of a refusal's line. A client is a grant, a run, or else an address.
pub(super) fn allowance_of(line: &Value) -> Option<(String, String)> {
    let address = line["client"].as_str().and_then(|peer| Some(peer.rsplit_once(':')?.0));
    let client = line["grant"].as_str().or(line["run"].as_str()).or(address);
    Some((line["reason"].as_str()?.to_owned(), client.unwrap_or_default().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_end_and_gaps_begin_exactly_at_the_limit() {
        let gap = r#"{"cause":"too_many_refusals","reasons":{"denied":5}}"#;
        for (lines, objections) in [(999, 1), (1000, 0), (1001, 1)] {
            let mut trace = Trace::default();
            for _ in 0..lines {
                trace.record(
                    Duration::ZERO,
                    0,
                    EventKind::Logged(r#"{"reason":"denied"}"#.to_owned()),
                );
            }
            trace.record(REPORTED_WITHIN, 0, EventKind::Logged(gap.to_owned()));
            assert_eq!(check(&trace).len(), objections, "{lines} lines");
        }
    }
}
