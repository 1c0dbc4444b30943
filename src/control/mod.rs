//! The operator's interface (CAP-5). A command in the gateway's own process calls [`Operator`]. Any
//! other reaches it by HTTP and JSON on a private socket, with these same types.

mod error;
mod operator;
mod proxy_paths;
mod run_paths;
mod server;

pub use error::ControlError;
pub use operator::{AddedRoute, Operator, RemovedRoute, SignInProgress, StartedRun};
pub(crate) use server::ControlAccess;

pub use crate::access::grant::GrantTerms;
pub use crate::agent::broker::{Login, Question};
pub use crate::agent::profile::{Attachment, Change, Credential, Mark};
pub use crate::failure::Kind as FailureKind;
pub use crate::run::{
    AgentTerms, Ending, Locale, Name, Record, RouteId, RouteTerms, RunRequest, Via,
};

const OK: &str = "200 OK";
const CREATED: &str = "201 Created";
const ACCEPTED: &str = "202 Accepted";
const BAD_REQUEST: &str = "400 Bad Request";
const NOT_FOUND: &str = "404 Not Found";
const CONFLICT: &str = "409 Conflict";
const UNAVAILABLE: &str = "503 Service Unavailable";
