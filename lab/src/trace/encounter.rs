//! Moments at which a scenario's hazard took effect, and that leave no other mark on the trace.

use std::fmt;
use std::time::Duration;

use egress_gateway::yaml::Span;

use super::TabEvent;
use crate::scenario::{Call, Field};

/// One such moment.
#[derive(Debug, PartialEq)]
pub enum Encounter {
    /// This part of the world behaved differently because of the fault that it has.
    Fault(Part),
    /// An agent's browser sets out to load this URL. Its client may still block that.
    BrowserLoads(String),
    /// A page's script does this.
    ScriptRuns(Call),
    /// An agent's browser does this.
    Tab(TabEvent),
    /// The broker's reply to the call in this lane.
    Replied {
        /// The number of the socket that it came on.
        socket: u32,
        /// Its status.
        status: u16,
        /// Its body.
        json: serde_json::Value,
    },
    /// The approver sends the answer to the question with this id.
    ApproverAnswers(String),
    /// The next event is a site's, about a request that the gateway made itself.
    OwnRequest,
    /// The `network` item at this place does something to a packet for the first time.
    Link(Span),
    /// The network has changed, and packets that it held up are on their way until this moment.
    Backlog(Duration),
}

/// A part of the world that has at most one lasting fault at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names are the scenario's keys")]
pub enum Part {
    /// The way to the store from the gateway with this index.
    Store(usize),
    /// The exit node with this index.
    ExitNode(usize),
    /// The control server and the key API.
    Tailnet,
    /// The tailnet's list of devices.
    Devices,
    Daemon,
    Browser,
    Vault,
    Disk,
    Log,
    Accept,
}

/// Whether a request is one that the gateway made itself. No client of the lab asks for this coding.
pub(crate) fn is_gateways_own(request: &[Field]) -> bool {
    super::field(request, "accept-encoding").is_some_and(|coding| coding == "identity")
}

impl fmt::Display for Encounter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fault(part) => write!(f, "a fault of {part} takes effect"),
            Self::Link(_) => write!(f, "a packet meets a link's new conditions"),
            Self::Backlog(until) => {
                write!(f, "late packets are on their way until {:.6}", until.as_secs_f64())
            }
            Self::BrowserLoads(url) => write!(f, "Chromium sets out to load {url}"),
            Self::Tab(event) => event.fmt(f),
            Self::Replied { status, .. } => write!(f, "the broker replies with {status}"),
            Self::ApproverAnswers(id) => write!(f, "the approver answers {id}"),
            Self::OwnRequest => write!(f, "a site attends to the gateway's own request"),
            Self::ScriptRuns(call) => write!(f, "a script runs {} {}", call.name, call.arguments),
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Store(_) => write!(f, "the store"),
            Self::ExitNode(index) => write!(f, "exit node {}", index + 1),
            Self::Tailnet => write!(f, "the tailnet"),
            Self::Devices => write!(f, "the tailnet's devices"),
            Self::Daemon => write!(f, "the daemon"),
            Self::Browser => write!(f, "the browser"),
            Self::Vault => write!(f, "the vault"),
            Self::Disk => write!(f, "the disk"),
            Self::Log => write!(f, "the log"),
            Self::Accept => write!(f, "the proxy's listener"),
        }
    }
}
