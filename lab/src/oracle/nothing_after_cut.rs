//! Once the authority for a connection has ended, nothing more is sent on it. When a grant ends,
//! its connections are closed at once.

use std::collections::BTreeMap;
use std::time::Duration;

use super::permission::{Permissions, Permit, Request, forbids};
use super::{Standard, Violation, violations};
use crate::addresses::{TABLE, labelled_socket};
use crate::scenario::Script;
use crate::trace::{Actor, Socket, Trace, What};

const AT_ONCE: Duration = Duration::from_millis(100);

pub(super) fn check(trace: &Trace, script: &Script, _: Standard) -> Vec<Violation> {
    let mut permissions = Permissions::new(script);
    let mut opened_for = BTreeMap::<u32, Vec<Request<'_>>>::new();
    violations(trace, |event| {
        permissions.observe(event);
        match &event.what {
            What::Dial(socket)
                if socket.opener == Actor::Gateway && socket.to != TABLE.resolver() =>
            {
                // One that nothing justifies is another invariant's business.
                let requests: Vec<_> = permissions
                    .requests(event)
                    .filter(|request| !request.wanted.is_empty())
                    .cloned()
                    .collect();
                opened_for.extend((!requests.is_empty()).then_some((socket.number, requests)));
                None
            }
            What::Sent { socket, by: Actor::Gateway, .. } => {
                let requests = opened_for.get(&socket.number)?;
                if requests
                    .iter()
                    .any(|request| !is_withdrawn(&permissions, request, socket, event.at))
                {
                    return None;
                }
                opened_for.remove(&socket.number);
                Some(format!(
                    "the gateway wrote to {} after its authority had ended",
                    labelled_socket(socket.to)
                ))
            }
            What::Closed { socket, by: Actor::Gateway } => {
                let is_late = |request: &Request<'_>| {
                    request
                        .login
                        .and_then(|login| permissions.end_of(login))
                        .is_some_and(|ended| event.at > ended + AT_ONCE)
                };
                let evidence = || {
                    format!(
                        "the socket to {} stayed open after its grant had ended",
                        labelled_socket(socket.to)
                    )
                };
                opened_for.remove(&socket.number)?.iter().all(is_late).then(evidence)
            }
            _ => None,
        }
    })
}

fn is_withdrawn(
    permissions: &Permissions<'_>,
    request: &Request<'_>,
    socket: &Socket,
    at: Duration,
) -> bool {
    let now = Request { login: request.login, policy: permissions.policy, at, wanted: Vec::new() };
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
    use super::super::sample::{asked_as, dial, evidence, granted, socket, wrote};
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
        let revoked = || opened().into_iter().chain([What::Revoked("a".to_owned())]);
        let late_write = evidence(check, policy, revoked().chain([wrote("1.1.1.1:80", 1)]));
        assert_eq!(late_write, ["the gateway wrote to 1.1.1.1:80 after its authority had ended"]);
        let late_close = evidence(
            check,
            policy,
            revoked().chain([What::Closed { socket: socket("1.1.1.1:80"), by: Actor::Gateway }]),
        );
        assert_eq!(late_close, ["the socket to 1.1.1.1:80 stayed open after its grant had ended"]);
    }
}
