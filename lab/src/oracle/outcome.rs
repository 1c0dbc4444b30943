//! What came of one request, told from what the client, the network and the sites each saw.

use std::fmt;

use crate::scenario::REFUSALS;
use crate::trace::{EventKind, Exchange, Got, Response, Trouble, gateway_reason};

#[derive(Debug, PartialEq)]
pub(super) enum Outcome {
    Served,
    /// With the reason that the gateway gave, if it gave one.
    Refused(Option<String>),
    Failed,
    Cut,
    /// Something that no sound gateway does, and so no expectation matches.
    Wrong(&'static str),
}

impl Outcome {
    /// For a proxy whose words the lab does not know: whatever is not a site's answer is a no.
    pub(super) fn of_any_proxy(exchange: Exchange<'_>) -> Self {
        let has_ended = exchange.got.is_some_and(|got| {
            matches!(got.trouble, None | Some(Trouble::Closed)) || !got.responses.is_empty()
        });
        let claims_success = exchange
            .got
            .and_then(|got| got.responses.first())
            .is_some_and(|response| response.is_whole && response.status < 400);
        match Self::of(exchange) {
            own @ Self::Served => own,
            own if !has_ended => own,
            _ if exchange.scope.reached().is_empty() => Self::Refused(None),
            own if claims_success => own,
            _ if exchange.scope.has_site_contact() => Self::Cut,
            _ => Self::Failed,
        }
    }

    pub(super) fn of(exchange: Exchange<'_>) -> Self {
        let Some(got) = exchange.got else { return Self::Wrong("the request never ended") };
        let tried = !exchange.scope.reached().is_empty();
        let connected = exchange.scope.has_site_contact();
        let Some(response) = got.responses.first() else {
            return match got.trouble {
                Some(Trouble::Closed) => Self::Cut,
                Some(Trouble::NotListening) => Self::Refused(Some("not_listening".to_owned())),
                Some(Trouble::Garbled(_)) => {
                    Self::Wrong("the client could not read what came back")
                }
                _ => Self::Wrong("no answer came"),
            };
        };
        let reason = gateway_reason(response);
        match response.status {
            _ if got.is_bare_tunnel && connected => Self::Served,
            _ if !response.is_whole => Self::Cut,
            _ if !body_arrived(exchange, got) => {
                Self::Wrong("the site got another body than the client sent")
            }
            _ if site_sent(exchange, response) => Self::Served,
            500..
                if !connected
                    && reason
                        .as_ref()
                        .is_some_and(|reason| !REFUSALS.contains(&reason.as_str())) =>
            {
                Self::Failed
            }
            400.. if !tried => Self::Refused(reason),
            400.. if reason.is_some() && connected => Self::Cut,

            _ if reason.is_some() => {
                Self::Wrong("the gateway said no after it had opened a socket")
            }
            _ => Self::Wrong("the client got a response that no site sent"),
        }
    }
}

/// A site can forge any field, so only its own record shows that a response was its own.
fn site_sent(exchange: Exchange<'_>, received: &Response) -> bool {
    exchange.scope.events().any(|what| {
        matches!(what, EventKind::SiteResponse { response: Some(sent), .. }
            if sent.is_whole && sent.status == received.status && sent.body == received.body)
    })
}

fn body_arrived(exchange: Exchange<'_>, got: &Got) -> bool {
    !exchange.scope.events().any(|what| matches!((what, &got.sent), (EventKind::SiteBody { body, .. }, Some(sent)) if body != sent))
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Served => write!(f, "it was served"),
            Self::Refused(Some(reason)) => write!(f, "it was refused: {reason}"),
            Self::Refused(None) => write!(f, "it was refused, with no reason that the lab knows"),
            Self::Failed => write!(f, "it failed to connect"),
            Self::Cut => write!(f, "it was cut"),
            Self::Wrong(how) => f.write_str(how),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::{asked, dial, socket, trace};
    use super::*;
    use crate::trace::{Actor, Scope};

    fn response(status: u16, body: &'static str, reason: Option<&str>) -> Response {
        let fields = Vec::from_iter(
            reason.map(|reason| ("Proxy-Status".to_owned(), format!("g; details=\"{reason}\""))),
        );
        Response { body: body.as_bytes().into(), ..Response::new(status, fields) }
    }

    fn outcome(world: Vec<EventKind>, received: Response, is_bare_tunnel: bool) -> Outcome {
        let got =
            EventKind::Got(Got { is_bare_tunnel, responses: vec![received], ..Got::default() });
        let trace = trace([asked("http://a.example/")].into_iter().chain(world).chain([got]));
        Outcome::of(Scope(&trace.steps()[0]).exchanges().next().unwrap())
    }

    fn site_sends(response: Response) -> Vec<EventKind> {
        let socket = socket("1.1.1.1:80");
        vec![
            EventKind::Dial(socket),
            EventKind::Connected(socket),
            EventKind::SiteResponse { at: socket.to, response: Some(response) },
        ]
    }

    #[test]
    fn no_is_a_refusal_only_if_nothing_left_the_gateway() {
        let no = || response(403, "no", Some("denied"));
        assert_eq!(
            outcome(vec![dial("10.53.0.53:53")], no(), false),
            Outcome::Refused(Some("denied".to_owned()))
        );
        assert!(matches!(outcome(vec![dial("1.1.1.1:80")], no(), false), Outcome::Wrong(_)));
        let on_old_socket =
            EventKind::Sent { socket: socket("1.1.1.1:80"), by: Actor::Gateway, bytes: 1 };
        assert_eq!(outcome(vec![on_old_socket], no(), false), Outcome::Cut);
        assert_eq!(outcome(site_sends(no()), no(), false), Outcome::Served);
    }

    #[test]
    fn another_proxys_error_is_told_by_how_far_it_got() {
        let connected = EventKind::Connected(socket("1.1.1.1:80"));
        for (world, wanted) in [
            (vec![], Outcome::Refused(None)),
            (vec![dial("1.1.1.1:80")], Outcome::Failed),
            (vec![dial("1.1.1.1:80"), connected], Outcome::Cut),
        ] {
            let got =
                EventKind::Got(Got { responses: vec![response(503, "", None)], ..Got::default() });
            let trace = trace([asked("http://a.example/")].into_iter().chain(world).chain([got]));
            let steps = trace.steps();
            assert_eq!(Outcome::of_any_proxy(Scope(&steps[0]).exchanges().next().unwrap()), wanted);
        }
    }

    #[test]
    fn yes_is_service_only_if_a_site_said_the_same() {
        let yes = |body| response(200, body, None);
        assert_eq!(outcome(site_sends(yes("all")), yes("all"), false), Outcome::Served);
        for (world, is_bare_tunnel) in [
            (vec![], false),
            (vec![dial("1.1.1.1:443")], true),
            (site_sends(yes("all of it")), false),
            (site_sends(Response { is_whole: false, ..yes("all") }), false),
        ] {
            assert!(matches!(outcome(world, yes("all"), is_bare_tunnel), Outcome::Wrong(_)));
        }
    }
}
