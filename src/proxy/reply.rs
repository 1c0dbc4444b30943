//! The responses that the gateway makes itself (HTTP-6).

use std::io::{self, ErrorKind};

use crate::policy::Refusal;

pub(super) const TUNNEL_OPEN: &[u8] = b"HTTP/1.1 200 Connection established\r\n\r\n";

/// Why the client does not get a site's response.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("The site is allowed, but none of its addresses took the connection. Try again later.")]
    Unreachable(ErrorKind),
    #[error("The site closed the connection without answering. Try again later.")]
    SiteClosed,
    #[error("The site did not answer in time. Try again later.")]
    SiteSilent,
    #[error("The site's answer is not valid HTTP/1.1.")]
    SiteInvalid,
}

impl Failure {
    pub(super) fn unreachable(error: io::Error) -> Self {
        Self::Unreachable(error.kind())
    }

    pub(super) fn response(self, head_only: bool, keep_open: bool) -> Vec<u8> {
        let (status, error) = self.status_and_error();
        let (verdict, reason) = match self {
            Self::Refused(refusal) => ("refused", refusal.reason()),
            _ => ("failed", error),
        };
        let body = format!("{verdict}: {reason}\n{self}\n");
        let connection = if keep_open { "" } else { "Connection: close\r\n" };
        let head = format!(
            "HTTP/1.1 {status}\r\n\
             Proxy-Status: egress-gateway; error={error}; details=\"{reason}\"\r\n\
             Content-Type: text/plain; charset=utf-8\r\n\
             Cache-Control: no-store\r\n\
             Content-Length: {}\r\n\
             {connection}\r\n",
            body.len(),
        );
        (if head_only { head } else { head + &body }).into_bytes()
    }

    /// The status line, and the error type of RFC 9209.
    fn status_and_error(self) -> (&'static str, &'static str) {
        const FORBIDDEN: &str = "403 Forbidden";
        const BAD_GATEWAY: &str = "502 Bad Gateway";
        const TIMEOUT: &str = "504 Gateway Timeout";
        match self {
            Self::Refused(refusal) => match refusal {
                Refusal::BadRequest(_) => ("400 Bad Request", "http_request_error"),
                Refusal::HeadTooSlow => ("408 Request Timeout", "http_request_error"),
                Refusal::HeadTooLarge => {
                    ("431 Request Header Fields Too Large", "http_request_error")
                }
                Refusal::Scheme
                | Refusal::HttpsWithoutTunnel
                | Refusal::Userinfo
                | Refusal::Upgrade
                | Refusal::Denied
                | Refusal::OriginNotGranted => (FORBIDDEN, "http_request_denied"),
                // RFC 9209 advises 502, but clients retry that.
                Refusal::ForbiddenLiteral | Refusal::PrivateDestination => {
                    (FORBIDDEN, "destination_ip_prohibited")
                }
                Refusal::NoAnswer | Refusal::MagicDns => (BAD_GATEWAY, "dns_error"),
            },
            Self::Unreachable(ErrorKind::ConnectionRefused) => (BAD_GATEWAY, "connection_refused"),
            Self::Unreachable(ErrorKind::TimedOut) => (TIMEOUT, "connection_timeout"),
            Self::Unreachable(_) => (BAD_GATEWAY, "destination_ip_unroutable"),
            Self::SiteClosed => (BAD_GATEWAY, "connection_terminated"),
            Self::SiteSilent => (TIMEOUT, "http_response_timeout"),
            Self::SiteInvalid => (BAD_GATEWAY, "http_protocol_error"),
        }
    }
}
