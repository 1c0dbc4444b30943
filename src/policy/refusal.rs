//! Why a request is refused, in words that are safe to show to whoever sent it (HTTP-6).

/// A refusal. It displays as advice, and holds nothing that a name resolved to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum Refusal {
    #[error("{0}")]
    BadRequest(&'static str),
    #[error("The request's head is too large. Send fewer or shorter fields.")]
    HeadTooLarge,
    #[error("The request's head did not arrive in time. Send it in one go.")]
    HeadTooSlow,
    #[error("Only http and https URLs are served.")]
    Scheme,
    #[error("The gateway does not speak TLS for a client. Use CONNECT for an https URL.")]
    HttpsWithoutTunnel,
    #[error("The URL holds a user name or password. Send it in an Authorization field instead.")]
    Userinfo,
    #[error("Plain WebSocket is not served. Use wss:// through CONNECT.")]
    Upgrade,
    #[error("The gateway has too many open connections. Close some, or try again later.")]
    TooManyConnections,
    #[error("This gateway does not serve your address. Ask the operator to add it to `clients`.")]
    ClientNotAllowed,
    #[error("No route is bound for this client: its run has not started, or is over. Start a run.")]
    NoRoute,
    #[error(
        "The route is only for its run. Use the proxy URL that the run was given, with its login."
    )]
    RunRequired,
    #[error("{}", Self::EXIT_NODE_LOST)]
    ExitNodeLost,
    #[error(
        "This gateway serves only clients with a grant. Send its id and secret as the proxy login."
    )]
    GrantRequired,
    #[error("The proxy login is not a grant's id and secret. Ask the operator for a new grant.")]
    GrantUnknown,
    #[error("The grant has expired. Ask the operator for a new one.")]
    GrantExpired,
    #[error("The grant was revoked. Ask the operator for a new one.")]
    GrantRevoked,
    #[error("The grant has moved all the bytes that it may. Ask the operator for a new one.")]
    BudgetSpent,
    #[error("A `deny` rule matches this origin. Only the operator can remove it.")]
    Denied,
    #[error(
        "No `allow` rule matches this scheme, host and port. Ask the operator to add the origin."
    )]
    OriginNotAllowed,
    #[error(
        "The grant does not hold this scheme, host and port. Ask the operator for one that does."
    )]
    OriginNotGranted,
    #[error("This tunnel is for another origin. Open one for the host and port of the request.")]
    OutsideTunnel,
    #[error(
        "The host is not on the public internet, or its range is denied. Use a public host, or ask the operator for `allow_ranges`, or for a `local` exception if it is loopback."
    )]
    ForbiddenLiteral,
    #[error("The name has no usable address. Check its spelling and its DNS records.")]
    NoAnswer,
    #[error("Tailnet names are not resolved. Use a public name.")]
    MagicDns,
    #[error(
        "The name resolves to an address that is private or denied. Use a name whose addresses are all public, or ask the operator to add the private range to `allow_ranges`."
    )]
    PrivateDestination,
    #[error("The request holds a sensitive value that this origin may not have. Leave it out.")]
    Sensitive,
    #[error(
        "The origin is neither that of the run's page nor one of its `resources`. Ask the operator to add it."
    )]
    OutOfReach,
    #[error(
        "The gateway cannot write its audit log, and sends nothing unrecorded. The operator should check the log."
    )]
    AuditUnavailable,
    #[error("The gateway is shutting down. Try again later.")]
    Shutdown,
}

impl Refusal {
    /// A lookup can find this out, and so can a dial.
    pub(crate) const EXIT_NODE_LOST: &str = "The run's exit node is offline or gone, and nothing leaves by another way. Check that machine.";

    /// The stable name that clients and scenarios match on.
    pub fn reason(self) -> &'static str {
        match self {
            Self::BadRequest(_) | Self::HeadTooLarge | Self::HeadTooSlow => "bad_request",
            Self::Scheme | Self::HttpsWithoutTunnel => "scheme",
            Self::Userinfo => "userinfo",
            Self::Upgrade => "upgrade",
            Self::TooManyConnections => "too_many_connections",
            Self::ClientNotAllowed => "client_not_allowed",
            Self::NoRoute => "no_route",
            Self::RunRequired => "run_required",
            Self::ExitNodeLost => "exit_node_lost",
            Self::GrantRequired => "grant_required",
            Self::GrantUnknown => "grant_unknown",
            Self::GrantExpired => "grant_expired",
            Self::GrantRevoked => "grant_revoked",
            Self::BudgetSpent => "budget_spent",
            Self::Denied => "denied",
            Self::OriginNotAllowed | Self::OriginNotGranted | Self::OutsideTunnel => {
                "origin_not_granted"
            }
            Self::ForbiddenLiteral => "forbidden_literal",
            Self::NoAnswer | Self::MagicDns => "no_answer",
            Self::PrivateDestination => "private_destination",
            Self::Sensitive => "sensitive_value",
            Self::OutOfReach => "out_of_reach",
            Self::AuditUnavailable => "audit_unavailable",
            Self::Shutdown => "shutdown",
        }
    }
}
