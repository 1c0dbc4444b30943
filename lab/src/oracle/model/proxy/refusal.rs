//! The responses that the gateway makes itself (HTTP-6).

use std::net::IpAddr;

use super::connection::Transfer;
use super::deadline::require;
use super::http::Flaw;
use super::socket::{Call, Moment, within};
use crate::scenario::REFUSALS;
use crate::trace::SyscallKind;

/// What such a response may say.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub(super) reason: &'static str,
    /// If not the reason's usual one.
    pub(super) status: Option<u16>,
    pub(super) was_allowed: bool,
    /// What the name resolved to, which it must not show.
    pub(super) hidden: &'a [IpAddr],
}

impl<'a> Transfer<'a> {
    /// The reason in its response's `Proxy-Status`. A site can send one too.
    pub(super) fn stated_reason(&self) -> Option<&'a str> {
        let status = self.reply.head.as_ref().ok()?.text("proxy-status")?;
        status.strip_prefix("egress-gateway; ")?.split_once("details=\"")?.1.strip_suffix('"')
    }

    /// Whether the client's connection would not take all that the gateway had for it.
    pub(super) fn is_client_deaf(&self) -> bool {
        let calls = within(&self.client.calls, self.begin, self.end);
        let last = calls.iter().rfind(|call| Call::is_write(call));
        last.is_some_and(|call| !matches!(call.kind, SyscallKind::Wrote(_)))
    }

    pub(super) fn check_own_response(&self, wanted: Wanted<'_>) -> Result<(), String> {
        let Wanted { reason, .. } = wanted;
        let (head, body) = match (&self.reply.head, &self.reply.body) {
            (Ok(head), Some(body)) if body.end.is_ok() => (head, body),
            _ if self.is_client_deaf() || self.client.closed() == Moment::NEVER => return Ok(()),
            _ if !self.client.is_kept() => return Ok(()),
            (Err(Flaw::Unfinished), _) => {
                return Err(format!("the client had to be told `{reason}`, but got no response"));
            }
            _ => {
                return Err(format!(
                    "the client had to be told `{reason}`, but got no valid response"
                ));
            }
        };
        let (usual_status, error) = status_and_error(reason);
        let status = wanted.status.unwrap_or(usual_status);
        let field = format!("egress-gateway; error={error}; details=\"{reason}\"");
        let stated = head.text("proxy-status").unwrap_or("no Proxy-Status");
        require(head.status == status && stated == field, || {
            format!(
                "the client had to get {status} with `{field}`, but got {} with `{stated}`",
                head.status
            )
        })?;
        require(head.text("proxy-authenticate").is_some() == (status == 407), || {
            format!(
                "only a 407 has `Proxy-Authenticate`, and always, but this {status} is otherwise"
            )
        })?;

        let text = String::from_utf8_lossy(&body.content()).into_owned();
        let is_refusal = !wanted.was_allowed || REFUSALS.contains(&reason);
        let first_line = format!("{}: {reason}\n", if is_refusal { "refused" } else { "failed" });
        let has_advice = text.strip_prefix(&first_line).is_some_and(|rest| rest.len() > 1);
        let is_head = self.request.as_ref().is_ok_and(|request| request.head.method == "HEAD");
        require(has_advice || is_head, || {
            format!("the body had to give {first_line:?} and advice, but was {text:?}")
        })?;
        if let Some(shown) = wanted.hidden.iter().find(|ip| text.contains(&ip.to_string())) {
            return Err(format!(
                "the refusal had to hide what the name resolved to, but shows {shown}"
            ));
        }

        // What follows a body, a `CONNECT` or an upgrade was not meant as a request (HTTP-2, HTTP-4).
        let is_followed = self.request.as_ref().is_ok_and(|request| {
            let head = &request.head;
            head.keeps_alive()
                && !head.has_request_body()
                && !head.is_connect()
                && !request.wants_websocket()
        });
        let is_welcome = !["too_many_connections", "client_not_allowed"].contains(&reason);
        check_keep_alive(head.keeps_alive(), is_followed && is_welcome)
    }
}

pub(super) fn check_keep_alive(keeps_alive: bool, wanted: bool) -> Result<(), String> {
    match (keeps_alive, wanted) {
        (true, false) => {
            Err("the response had to have `Connection: close`, but lacks it".to_owned())
        }
        (false, true) => {
            Err("the connection had to stay open, but the response closes it".to_owned())
        }
        _ => Ok(()),
    }
}

/// Whether the gateway chose to stop the bytes, so that none that are queued may still leave (CAP-2).
pub(super) fn is_deliberate(reason: &str) -> bool {
    REFUSALS.contains(&reason) || ["shutdown", "run_ended", "wrong_hello"].contains(&reason)
}

/// The status in the manual, and the error type of RFC 9209.
fn status_and_error(reason: &'static str) -> (u16, &'static str) {
    match reason {
        "bad_request" => (400, "http_request_error"),
        "grant_required" | "grant_unknown" | "run_required" => (407, "http_request_denied"),
        "forbidden_literal" | "private_destination" => (403, "destination_ip_prohibited"),
        "wrong_hello" => (403, "tls_protocol_error"),
        "no_answer" => (502, "dns_error"),
        "connection_refused" | "connection_terminated" | "http_protocol_error" => (502, reason),
        "client_gone" => (502, "connection_terminated"),
        "upstream_login" => (502, "proxy_configuration_error"),
        "exit_node_lost" | "upstream_unreachable" | "upstream_refused" => {
            (502, "destination_unavailable")
        }
        "no_route" | "run_ended" => (503, "destination_unavailable"),
        "too_many_connections" => (503, "connection_limit_reached"),
        "audit_unavailable" => (503, "proxy_internal_error"),
        "shutdown" => (503, "proxy_internal_response"),
        "connection_timeout" | "http_response_timeout" => (504, reason),
        "idle" => (504, "connection_read_timeout"),
        _ => (403, "http_request_denied"),
    }
}
