//! The words for refusals, failures and concerns that a scenario can expect.
//!
//! Each list names every variant of one of the gateway's enums, so a new variant does not compile
//! until it has its word here. The words are the lab's own, and no verdict depends on the enums.

use egress_gateway::ToolErrorKind;
use egress_gateway::control::FailureKind;
use egress_gateway::policy::{Concern, Refusal};

/// A list of words: the lab's `own`, then one for each variant that is not `left out`.
macro_rules! words {
    (
        own: [$($own:literal),*],
        of $kind:ty { $($variant:pat => $word:literal,)* }
        $(left out: $left_out:pat)?
    ) => {{
        const _: fn($kind) = |kind| match kind {
            $($variant => (),)*
            $($left_out => (),)?
        };
        &[$($own,)* $($word),*]
    }};
}

/// The reasons for a refusal, in the order in which the gateway decides them. The two that are left
/// out end a request that had been allowed.
pub(crate) const REFUSALS: &[&str] = words! {
    own: ["not_listening"],
    of Refusal {
        Refusal::ClientNotAllowed => "client_not_allowed",
        Refusal::TooManyConnections => "too_many_connections",
        Refusal::BadRequest(_) | Refusal::HeadTooLarge | Refusal::HeadTooSlow => "bad_request",
        Refusal::Scheme | Refusal::HttpsWithoutTunnel => "scheme",
        Refusal::Userinfo => "userinfo",
        Refusal::Upgrade => "upgrade",
        Refusal::NoRoute => "no_route",
        Refusal::RunRequired => "run_required",
        Refusal::Sensitive => "sensitive_value",
        Refusal::OutOfReach => "out_of_reach",
        Refusal::GrantRequired => "grant_required",
        Refusal::GrantUnknown => "grant_unknown",
        Refusal::GrantExpired => "grant_expired",
        Refusal::GrantRevoked => "grant_revoked",
        Refusal::BudgetSpent => "budget_spent",
        Refusal::Denied => "denied",
        Refusal::OriginNotAllowed
            | Refusal::OriginNotGranted
            | Refusal::OutsideTunnel => "origin_not_granted",
        Refusal::ForbiddenLiteral => "forbidden_literal",
        Refusal::NoAnswer | Refusal::MagicDns => "no_answer",
        Refusal::PrivateDestination => "private_destination",
        Refusal::AuditUnavailable => "audit_unavailable",
    }
    left out: Refusal::ExitNodeLost | Refusal::Shutdown
};

/// How a call can end, besides with one of [`REFUSALS`].
pub(super) const CALL_ENDINGS: &[&str] = words! {
    own: ["done", "unanswered", "exit_node_lost"],
    of ToolErrorKind {
        ToolErrorKind::BadCall => "bad_call",
        ToolErrorKind::Unauthorized => "unauthorized",
        ToolErrorKind::NoSuchTool => "no_such_tool",
        ToolErrorKind::TooMany => "too_many",
        ToolErrorKind::TooLarge => "too_large",
        ToolErrorKind::ReferenceExpired => "reference_expired",
        ToolErrorKind::ApprovalNeeded => "approval_needed",
        ToolErrorKind::ApprovalDenied => "approval_denied",
        ToolErrorKind::ApprovalExpired => "approval_expired",
        ToolErrorKind::IntentUnknown => "intent_unknown",
        ToolErrorKind::IntentExpired => "intent_expired",
        ToolErrorKind::IntentMismatch => "intent_mismatch",
        ToolErrorKind::IntentOutdated => "intent_outdated",
        ToolErrorKind::CredentialNotAllowed => "credential_not_allowed",
        ToolErrorKind::NotSignedIn => "not_signed_in",
        ToolErrorKind::NotAttached => "not_attached",
        ToolErrorKind::AnswerWithheld => "answer_withheld",
        ToolErrorKind::UnreadableBody => "unreadable_body",
        ToolErrorKind::NoPage => "no_page",
        ToolErrorKind::NoElement => "no_element",
        ToolErrorKind::SignInFailed => "sign_in_failed",
        ToolErrorKind::Failed => "failed",
    }
    left out: ToolErrorKind::Refused | ToolErrorKind::Logged
};

/// Why a run did not start.
pub(super) const START_FAILURES: &[&str] = words! {
    own: [],
    of FailureKind {
        FailureKind::VaultUnavailable => "vault_unavailable",
        FailureKind::JoinFailed => "join_failed",
        FailureKind::JoinTimeout => "join_timeout",
        FailureKind::ExitNodeOffline => "exit_node_offline",
        FailureKind::EgressFailed => "egress_failed",
        FailureKind::Busy => "busy",
        FailureKind::Unavailable => "unavailable",
        FailureKind::InUse => "in_use",
        FailureKind::AuthFailed => "auth_failed",
        FailureKind::TagNotPermitted => "tag_not_permitted",
        FailureKind::LoginExpired => "login_expired",
        FailureKind::ExitNodeUnusable => "exit_node_unusable",
        FailureKind::DaemonUnusable => "daemon_unusable",
        FailureKind::Misconfigured => "misconfigured",
        FailureKind::UnknownRoute => "unknown_route",
        FailureKind::UnknownProfile => "unknown_profile",
        FailureKind::BrowserUnusable => "browser_unusable",
        FailureKind::CommandFailed => "command_failed",
        FailureKind::Cancelled => "cancelled",
    }
};

/// Why a person is asked.
pub(super) const CONCERNS: &[&str] = words! {
    own: [],
    of Concern {
        Concern::FormSubmission => "form_submission",
        Concern::Upload => "upload",
        Concern::Download => "download",
        Concern::Message => "message",
        Concern::AccountSwitch => "account_switch",
        Concern::NewSite => "new_site",
        Concern::OtherSources => "other_sources",
    }
};
