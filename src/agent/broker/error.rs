//! Why a tool did nothing. No message holds anything that a site said, which could be an instruction.

use bytesize::ByteSize;

use crate::agent::chromium::Oversize;
use crate::policy::Refusal;

#[derive(Clone, Debug, thiserror::Error, strum::EnumDiscriminants)]
#[strum_discriminants(
    name(ToolErrorKind),
    vis(pub),
    doc = "The kinds of error that a tool answers with.",
    expect(missing_docs, reason = "`ToolError` has each one's message"),
    derive(strum::IntoStaticStr, strum::VariantArray),
    strum(serialize_all = "snake_case")
)]
pub(super) enum ToolError {
    #[error("{0}")]
    BadCall(String),
    #[error("Send `Authorization: Bearer` with this run's token.")]
    Unauthorized,
    #[error("This role has no such tool.")]
    NoSuchTool,
    #[error("The run has too much in progress: {0}. Wait for some of it to end.")]
    TooMany(Limit),
    #[error("It is too large: {0}.")]
    TooLarge(Limit),
    #[error("The reference has made room for newer ones: {0}. Get its content again.")]
    ReferenceExpired(Limit),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("This needs a person's approval, and the run is unattended.")]
    ApprovalNeeded,
    #[error("The person said no.")]
    ApprovalDenied,
    #[error("Nobody approved it in time.")]
    ApprovalExpired,
    #[error("This run has no unused intent with that id. Each is for one request.")]
    IntentUnknown,
    #[error("The intent has expired. Make a new one.")]
    IntentExpired,
    #[error("The request is not the one that the intent is for. Make a new one.")]
    IntentMismatch,
    #[error(
        "The policy or the run's context has changed since the intent was made. Make a new one."
    )]
    IntentOutdated,
    #[error("This run has no credential of that name for this origin, method and path.")]
    CredentialNotAllowed,
    #[error("The user has not signed this run in to that site.")]
    NotSignedIn,
    #[error("No file of that name is attached to this run.")]
    NotAttached,
    #[error("The answer holds one of the run's secrets in a form that cannot be cut out.")]
    AnswerWithheld,
    #[error(
        "The browser does not show the request's body, so it cannot be judged. Upload with `fetch`."
    )]
    UnreadableBody,
    #[error("This run has no browser, or it shows no page. Navigate first.")]
    NoPage,
    #[error("No visible element matches the selector.")]
    NoElement,
    #[error(
        "The site did not accept the stored login, or its form is not at the stored page or was not recognised."
    )]
    SignInFailed,
    /// With a word of the gateway's or the browser's own.
    #[error("It was allowed, and failed: {0}.")]
    Failed(String),
    /// One that has its line in the audit log.
    #[error(transparent)]
    Logged(Box<ToolError>),
}

/// A limit that was reached, with its value.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Limit {
    #[error("a call's head is at most {}", size(.0))]
    Head(usize),
    #[error("a call is at most {}, {SETTING}", size(.0))]
    Call(usize),
    #[error("a site's answer is at most {}, {SETTING}", size(.0))]
    Answer(usize),
    #[error("a page, or a request that it makes, is at most {} as the browser writes it, {SETTING}", size(.0))]
    BrowserMessage(usize),
    #[error("one call may use at most {} of memory, {SETTING}", size(.0))]
    Memory(usize),
    #[error("all calls together may use at most {} of memory, {SETTING}", size(.0))]
    Pool(usize),
    #[error("references hold at most {}, {SETTING}", size(.0))]
    References(usize),
    #[error("open questions hold at most {}, {SETTING}", size(.0))]
    Questions(usize),
    #[error("at most {0} calls run at once, {SETTING}")]
    Calls(usize),
    #[error("a page may have at most {0} open questions")]
    PageQuestions(usize),
    #[error("a run may have at most {0} unused intents")]
    Intents(usize),
}

const SETTING: &str = "which follows from `memory` under `runs`";

fn size(bytes: &usize) -> String {
    ByteSize(*bytes as u64).to_string().replace(".0 ", " ")
}

impl ToolError {
    /// The stable name that agents and scenarios match on.
    pub(super) fn reason(&self) -> &'static str {
        match self {
            Self::Refused(refusal) => refusal.reason(),
            Self::Logged(error) => error.reason(),
            own => ToolErrorKind::from(own).into(),
        }
    }

    pub(super) fn status(&self) -> &'static str {
        match self {
            Self::BadCall(_) => "400 Bad Request",
            Self::Unauthorized => "401 Unauthorized",
            Self::NoSuchTool => "404 Not Found",
            Self::NoPage | Self::NoElement => "409 Conflict",
            Self::ReferenceExpired(_) => "410 Gone",
            Self::TooLarge(_) => "413 Content Too Large",
            Self::TooMany(_) => "429 Too Many Requests",
            Self::Logged(error) => error.status(),
            Self::Failed(_) | Self::SignInFailed => "502 Bad Gateway",
            Self::Refused(_)
            | Self::ApprovalNeeded
            | Self::ApprovalDenied
            | Self::ApprovalExpired
            | Self::IntentUnknown
            | Self::IntentExpired
            | Self::IntentMismatch
            | Self::IntentOutdated
            | Self::CredentialNotAllowed
            | Self::NotSignedIn
            | Self::NotAttached
            | Self::AnswerWithheld
            | Self::UnreadableBody => "403 Forbidden",
        }
    }

    /// Whether it is a refusal that is not in the log yet. What merely did not work is no refusal.
    pub(super) fn needs_line(&self) -> bool {
        !matches!(
            self,
            Self::Logged(_) | Self::NoPage | Self::NoElement | Self::SignInFailed | Self::Failed(_)
        )
    }

    pub(super) fn logged(self) -> Self {
        Self::Logged(Box::new(self))
    }

    pub(super) fn wrong_arguments(cause: serde_json::Error) -> Self {
        Self::BadCall(format!("The arguments are wrong: {:.300}.", cause.to_string()))
    }

    pub(super) fn bad_call(advice: &str) -> Self {
        Self::BadCall(advice.to_owned())
    }
}

/// The browser's words could quote a page.
impl From<std::io::Error> for ToolError {
    fn from(error: std::io::Error) -> Self {
        match error.downcast() {
            Ok(Oversize { limit }) => Self::TooLarge(Limit::BrowserMessage(limit)),
            Err(_) => Self::Failed("the browser could not do it".to_owned()),
        }
    }
}
