//! Part of `nothing-after-cut`: a grant ends when it has moved its budget.

use std::collections::BTreeMap;

use super::permission::Permissions;
use super::{ONE_READ, Violation, violations};
use crate::addresses::TABLE;
use crate::scenario::Script;
use crate::trace::{Actor, EventKind, Trace};

/// What the gateway says to an upstream proxy is not charged.
const UPSTREAM_HEADS: u64 = 1024;

struct Account {
    budget: u64,
    /// Never more than was really moved.
    moved: u64,
}

pub(super) fn check(trace: &Trace, script: &Script) -> Vec<Violation> {
    let mut permissions = Permissions::new(script);
    let mut accounts = BTreeMap::new();
    let mut payers = BTreeMap::new();
    violations(trace, |event| {
        permissions.observe(event);
        // One byte past the budget shows that it is spent.
        let (socket, bytes, margin) = match &event.kind {
            EventKind::Granted(grant) => {
                let account = Account { budget: permissions.policy.budget(), moved: 0 };
                accounts.insert(&grant.name, account);
                return None;
            }
            EventKind::Connected(socket)
                if socket.opener == Actor::Gateway && !TABLE.is_name_server(socket.to) =>
            {
                let request = permissions.requests(event).next()?;
                // With requests of several clients open, only the model can tell whose socket it is.
                if permissions.requests(event).any(|other| other.login != request.login) {
                    return None;
                }
                let name = &request.login.filter(|_| request.policy.takes_grants)?.id;
                payers.insert(socket.number, name);
                accounts.get_mut(name)?.budget += u64::from(socket.is_to_service) * UPSTREAM_HEADS;
                return None;
            }
            EventKind::Sent { socket, by: Actor::Gateway, bytes } => (socket, *bytes as u64, 1),
            // The byte which shows that a kept connection is no longer quiet is no request's.
            EventKind::Closed { socket, by: Actor::Gateway, read, .. } => {
                (socket, read.saturating_sub(1), ONE_READ)
            }
            _ => return None,
        };
        let name = *payers.get(&socket.number)?;
        let Account { budget, moved } = accounts.get_mut(name)?;
        let is_over = bytes > budget.saturating_sub(*moved) + margin;
        // What a tunnel has read, and cannot pass on before it breaks, is not charged.
        let is_reset = matches!(event.kind, EventKind::Closed { is_reset: true, .. });
        *moved += if is_reset { bytes.saturating_sub(ONE_READ) } else { bytes };
        is_over.then(|| {
            accounts.remove(name);
            format!("the grant `{name}` moved more than its budget")
        })
    })
}

#[cfg(test)]
mod tests {
    use super::super::sample::{asked_as, closed, evidence, granted, socket, wrote};
    use super::*;

    const TO: &str = "1.1.1.1:80";

    #[test]
    fn budget_counts_both_ways() {
        for (moves, objections) in [
            (vec![wrote(TO, 100), wrote(TO, 1), closed(TO, 9)], 0),
            (vec![wrote(TO, 100), wrote(TO, 2)], 1),
            (vec![closed(TO, 2 * ONE_READ)], 1),
        ] {
            let opening = [
                granted("a", "http://1.1.1.1"),
                asked_as("a", "http://1.1.1.1/"),
                EventKind::Connected(socket(TO)),
            ];
            let found = evidence(
                |trace, script, _| check(trace, script),
                "{ grants: required, limits: { grant_bytes: 100 } }",
                opening.into_iter().chain(moves),
            );
            assert_eq!(found.len(), objections, "{found:?}");
        }
    }
}
