//! Once the authority for a connection has ended, nothing more passes on it. When a grant ends, its
//! connections are closed at once.

use std::collections::BTreeMap;
use std::time::Duration;

use super::excuse::Cause;
use super::permission::{Permissions, Permit, Request, forbids};
use super::run_book::Claim;
use super::{Capabilities, Objection, Violation, over_budget, violations};
use crate::addresses::{TABLE, labelled_socket};
use crate::scenario::Script;
use crate::trace::{Actor, EventKind, RunEvent, Socket, Trace, Transport};

const AT_ONCE: Duration = Duration::from_millis(100);

struct Opened<'a> {
    requests: Vec<Request<'a>>,
    gateway_wrote_last: bool,
    /// Until an upstream proxy has answered, it has been sent only `CONNECT`.
    is_established: bool,
}

pub(super) fn check(trace: &Trace, script: &Script, _: Capabilities) -> Vec<Violation> {
    let mut permissions = Permissions::new(script);
    let mut sockets = BTreeMap::<u32, Opened<'_>>::new();
    let mut reloaded_at = Duration::ZERO;
    let mut closed_gently = Vec::<(Duration, &Socket, Opened<'_>)>::new();
    let mut found = violations(trace, |event| {
        permissions.observe(event);
        let has_ended = |opened: &Opened<'_>, socket, at| {
            opened.requests.iter().all(|request| is_withdrawn(&permissions, request, socket, at))
        };
        // The operator hears that a grant has ended a moment after the gateway has acted on it.
        closed_gently.retain(|(at, ..)| event.at <= *at + AT_ONCE);
        if let Some((closed_at, socket, _)) = closed_gently
            .extract_if(.., |(_, socket, opened)| has_ended(opened, *socket, event.at))
            .last()
        {
            // The kernel closes the sockets of a process that is killed.
            let objection = evidence(socket, "was cut with no reset, so queued bytes still leave");
            return Some(objection.unless(socket.gateway, &[Cause::Killed], closed_at..=closed_at));
        }
        let (socket, complaint) = match &event.kind {
            EventKind::InForce(_) => {
                reloaded_at = event.at;
                return None;
            }
            EventKind::Dial(socket)
            | EventKind::Run(_, RunEvent::Dialling { socket, is_for_dns: false, .. })
                if carries_requests(socket, &event.kind) =>
            {
                // It may be a start's own, while a page of an earlier run has requests that never ended.
                let is_for_start = |it: &Request<'_>| matches!(it.claim, Some(Claim::Start(..)));
                if permissions.requests(event).any(is_for_start) {
                    return None;
                }
                // One that nothing justifies is another invariant's business.
                let requests: Vec<_> = permissions
                    .requests(event)
                    .filter(|request| !request.wanted.is_empty())
                    .cloned()
                    .collect();
                if !requests.is_empty() {
                    sockets.insert(
                        socket.number,
                        Opened {
                            requests,
                            gateway_wrote_last: false,
                            is_established: !socket.is_to_service,
                        },
                    );
                }
                return None;
            }
            EventKind::Sent { socket, by, .. } => {
                let opened = sockets.get_mut(&socket.number)?;
                opened.gateway_wrote_last = *by == Actor::Gateway;
                opened.is_established |= *by != Actor::Gateway;
                let just_before = event.at.saturating_sub(AT_ONCE);
                if opened.gateway_wrote_last {
                    has_ended(opened, socket, event.at)
                        .then_some((socket, "was written to after its authority had ended"))?
                } else {
                    if reloaded_at > just_before || !has_ended(opened, socket, just_before) {
                        return None;
                    }
                    // A frozen gateway takes nothing in, though its sockets do.
                    let objection =
                        evidence(socket, "still took bytes in after its authority had ended");
                    let lately = just_before..=event.at;
                    return Some(objection.unless(socket.gateway, &[Cause::Frozen], lately));
                }
            }
            EventKind::Closed { socket, by: Actor::Gateway, is_reset, .. } => {
                let opened = sockets.remove(&socket.number)?;
                let is_late = |request: &Request<'_>| {
                    let end = request.login.and_then(|login| permissions.end_of(login));
                    end.is_some_and(|ended| event.at > ended + AT_ONCE)
                };
                if !opened.requests.iter().all(is_late) {
                    let may_hold_bytes =
                        !is_reset && opened.gateway_wrote_last && opened.is_established;
                    closed_gently.extend(may_hold_bytes.then_some((event.at, socket, opened)));
                    return None;
                }
                (socket, "stayed open after its grant had ended")
            }
            EventKind::Closed { socket, .. } => {
                sockets.get_mut(&socket.number)?.gateway_wrote_last = false;
                return None;
            }
            _ => return None,
        };
        sockets.remove(&socket.number);
        Some(evidence(socket, complaint))
    });
    found.extend(over_budget::check(trace, script));
    found
}

/// Of the sockets to a daemon, only those that it is asked to dial on.
fn carries_requests(socket: &Socket, what: &EventKind) -> bool {
    let is_to_daemon = socket.transport == Transport::Unix;
    socket.opener == Actor::Gateway
        && !TABLE.is_name_server(socket.to)
        && is_to_daemon == matches!(what, EventKind::Run(..))
}

fn evidence(socket: &Socket, complaint: &str) -> Objection {
    if socket.transport == Transport::Unix {
        return format!("the connection through the daemon {complaint}").into();
    }
    format!("the socket to {} {complaint}", labelled_socket(socket.to)).into()
}

fn is_withdrawn(
    permissions: &Permissions<'_>,
    request: &Request<'_>,
    socket: &Socket,
    at: Duration,
) -> bool {
    let now = Request { policy: permissions.policy, at, wanted: Vec::new(), ..*request };
    let address_was_closed = forbids(request.policy, socket.to.ip()).is_none()
        && forbids(now.policy, socket.to.ip()).is_some();
    !request.wanted.iter().any(|(origin, _)| match permissions.permit(&now, origin) {
        Some(Permit::Public) => socket.is_to_service || !address_was_closed,
        Some(Permit::Local) => true,
        None => false,
    })
}

#[cfg(test)]
mod tests {
    use super::super::sample::{asked_as, closed, dial, evidence, granted, socket, wrote};
    use super::*;

    #[test]
    fn writing_is_fine_until_the_grant_is_revoked() {
        let opened = || {
            [
                granted("a", "http://1.1.1.1"),
                asked_as("a", "http://1.1.1.1/"),
                dial("1.1.1.1:80"),
                wrote("1.1.1.1:80", 1),
            ]
        };
        let policy = "{ grants: required }";
        assert_eq!(evidence(check, policy, opened()), [""; 0]);
        let revoked = || opened().into_iter().chain([EventKind::Revoked("a".to_owned())]);
        let reply = EventKind::Sent { socket: socket("1.1.1.1:80"), by: Actor::Site, bytes: 1 };
        for (late, complaint) in [
            (wrote("1.1.1.1:80", 1), "was written to after its authority had ended"),
            (reply, "still took bytes in after its authority had ended"),
            (closed("1.1.1.1:80", 0), "stayed open after its grant had ended"),
        ] {
            let found = evidence(check, policy, revoked().chain([late]));
            assert_eq!(found, [format!("the socket to 1.1.1.1:80 {complaint}")]);
        }
    }
}
