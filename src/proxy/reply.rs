//! The ways in which a request can end badly, and the responses that say so (HTTP-6).

use std::io::ErrorKind;

use crate::net::route::DialError;
use crate::policy::Refusal;

pub(super) const TUNNEL_OPEN: &[u8] = b"HTTP/1.1 200 Connection established\r\n\r\n";

const FORBIDDEN: &str = "403 Forbidden";
const NEEDS_LOGIN: &str = "407 Proxy Authentication Required";
const BAD_GATEWAY: &str = "502 Bad Gateway";
const UNAVAILABLE: &str = "503 Service Unavailable";
const TIMEOUT: &str = "504 Gateway Timeout";

/// Why the client does not get all of a site's response.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{}", match .0 {
        DialError::Site(_) => "The site is allowed, but none of its addresses took the connection. Try again later.",
        DialError::UpstreamUnreachable => "The upstream proxy cannot be reached. The operator should check it.",
        DialError::UpstreamLogin => "The upstream proxy rejects the gateway's login. The operator should check it.",
        DialError::UpstreamSaidNo => "The site is allowed, but the upstream proxy did not connect to it.",
        DialError::ExitNodeLost => Refusal::EXIT_NODE_LOST,
    })]
    Unreachable(DialError),
    #[error("The site closed the connection without answering. Try again later.")]
    SiteClosed,
    #[error("The site did not answer in time. Try again later.")]
    SiteSilent,
    #[error("The site's answer is not valid HTTP/1.1, or stops short.")]
    SiteInvalid,
    #[error("There is no room in memory for the site's answer.")]
    AnswerTooLarge,
    #[error("{}", Refusal::Shutdown)]
    Shutdown,
    #[error("The run has ended, and its route with it.")]
    RunEnded,
    #[error("The connection was silent for too long.")]
    Idle,
    #[error("The client went away.")]
    ClientGone,
    #[error("The site broke the tunnel off.")]
    TunnelBroken,
    #[error(
        "The tunnel did not begin with a TLS ClientHello for its name, or an allowed plain request."
    )]
    WrongHello,
}

impl Failure {
    /// The stable name for clients and for the audit log.
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::Refused(refusal) => refusal.reason(),
            Self::Unreachable(DialError::UpstreamUnreachable) => "upstream_unreachable",
            Self::Unreachable(DialError::UpstreamLogin) => "upstream_login",
            Self::Unreachable(DialError::UpstreamSaidNo) => "upstream_refused",
            Self::Unreachable(DialError::ExitNodeLost) => Refusal::ExitNodeLost.reason(),
            Self::Shutdown => Refusal::Shutdown.reason(),
            Self::RunEnded => "run_ended",
            Self::Idle => "idle",
            Self::ClientGone => "client_gone",
            Self::WrongHello => "wrong_hello",
            Self::Unreachable(DialError::Site(_))
            | Self::SiteClosed
            | Self::SiteSilent
            | Self::SiteInvalid
            | Self::AnswerTooLarge
            | Self::TunnelBroken => self.status_and_error().1,
        }
    }

    /// Whether the gateway chose to stop the bytes, rather than finding them stopped.
    pub(super) fn is_deliberate(self) -> bool {
        matches!(self, Self::Refused(_) | Self::Shutdown | Self::RunEnded | Self::WrongHello)
    }

    pub(super) fn response(self, head_only: bool, keep_open: bool) -> Vec<u8> {
        let (status, error) = self.status_and_error();
        let verdict = if matches!(self, Self::Refused(_)) { "refused" } else { "failed" };
        let reason = self.reason();
        let body = format!("{verdict}: {reason}\n{self}\n");
        let challenge = if status == NEEDS_LOGIN {
            "Proxy-Authenticate: Basic realm=\"egress-gateway\"\r\n"
        } else {
            ""
        };
        let connection = if keep_open { "" } else { "Connection: close\r\n" };
        let head = format!(
            "HTTP/1.1 {status}\r\n\
             Proxy-Status: egress-gateway; error={error}; details=\"{reason}\"\r\n\
             Content-Type: text/plain; charset=utf-8\r\n\
             Cache-Control: no-store\r\n\
             Content-Length: {}\r\n\
             {challenge}{connection}\r\n",
            body.len(),
        );
        (if head_only { head } else { head + &body }).into_bytes()
    }

    /// The status line, and the error type of RFC 9209.
    fn status_and_error(self) -> (&'static str, &'static str) {
        match self {
            Self::Refused(refusal) => status_and_error(refusal),
            Self::Unreachable(DialError::Site(ErrorKind::ConnectionRefused)) => {
                (BAD_GATEWAY, "connection_refused")
            }
            Self::Unreachable(DialError::Site(ErrorKind::TimedOut)) => {
                (TIMEOUT, "connection_timeout")
            }
            Self::Unreachable(DialError::Site(_)) => (BAD_GATEWAY, "destination_ip_unroutable"),
            Self::Unreachable(DialError::UpstreamLogin) => {
                (BAD_GATEWAY, "proxy_configuration_error")
            }
            Self::Unreachable(_) => (BAD_GATEWAY, "destination_unavailable"),
            Self::SiteClosed | Self::ClientGone | Self::TunnelBroken => {
                (BAD_GATEWAY, "connection_terminated")
            }
            Self::SiteSilent => (TIMEOUT, "http_response_timeout"),
            Self::AnswerTooLarge => (BAD_GATEWAY, "http_response_body_size"),
            Self::SiteInvalid => (BAD_GATEWAY, "http_protocol_error"),
            Self::Shutdown => status_and_error(Refusal::Shutdown),
            Self::RunEnded => status_and_error(Refusal::NoRoute),
            Self::Idle => (TIMEOUT, "connection_read_timeout"),
            Self::WrongHello => (FORBIDDEN, "tls_protocol_error"),
        }
    }
}

fn status_and_error(refusal: Refusal) -> (&'static str, &'static str) {
    match refusal {
        Refusal::BadRequest(_) => ("400 Bad Request", "http_request_error"),
        Refusal::HeadTooSlow => ("408 Request Timeout", "http_request_error"),
        Refusal::HeadTooLarge => ("431 Request Header Fields Too Large", "http_request_error"),
        Refusal::NoRoute => (UNAVAILABLE, "destination_unavailable"),
        Refusal::ExitNodeLost => (BAD_GATEWAY, "destination_unavailable"),
        Refusal::GrantRequired | Refusal::GrantUnknown | Refusal::RunRequired => {
            (NEEDS_LOGIN, "http_request_denied")
        }
        Refusal::Scheme
        | Refusal::HttpsWithoutTunnel
        | Refusal::Userinfo
        | Refusal::Upgrade
        | Refusal::ClientNotAllowed
        | Refusal::OutsideTunnel
        | Refusal::GrantExpired
        | Refusal::GrantRevoked
        | Refusal::BudgetSpent
        | Refusal::Denied
        | Refusal::Sensitive
        | Refusal::OutOfReach
        | Refusal::OriginNotAllowed
        | Refusal::OriginNotGranted => (FORBIDDEN, "http_request_denied"),
        // RFC 9209 advises 502, but clients retry that.
        Refusal::ForbiddenLiteral | Refusal::PrivateDestination => {
            (FORBIDDEN, "destination_ip_prohibited")
        }
        Refusal::NoAnswer | Refusal::MagicDns => (BAD_GATEWAY, "dns_error"),
        Refusal::TooManyConnections => (UNAVAILABLE, "connection_limit_reached"),
        Refusal::AuditUnavailable => (UNAVAILABLE, "proxy_internal_error"),
        Refusal::Shutdown => (UNAVAILABLE, "proxy_internal_response"),
    }
}
