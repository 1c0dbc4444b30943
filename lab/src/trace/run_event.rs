//! What the tailnet, the store and a gateway's machine saw of its runs.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::Socket;
use crate::scenario::{Call, Field, Origin, Role};

/// Something that happened on one gateway's machine, or at its request.
#[derive(Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum RunEvent {
    /// The scenario's routes are in place. What came before belongs to no step.
    SetUp,
    /// The lab could not do what the scenario says.
    NotApplicable(String),
    /// The operator begins or ends a sign-in.
    SigningIn(bool),
    /// The daemon or the command that starts next is given this.
    Invoked { command: Vec<String>, environment: Vec<Field> },
    /// The command that exits next has this status.
    ExitStatus(u8),
    /// A daemon has been given preferences, and now has these.
    Configured { daemon: u32, preferences: Value },
    /// A gateway has put this into the store.
    Written { key: String, record: Value },
    /// Someone else has. `None` is a record that no gateway can read.
    Edited { key: String, record: Option<Value> },
    /// The store gave a gateway a record as such an edit left it.
    EditedRead { key: String },
    /// A program started.
    Started(Program),
    /// Its parent sent it SIGTERM, or SIGKILL.
    Signalled { program: Program, is_kill: bool },
    /// It is gone.
    Exited(Program),
    /// A daemon has a signed-in device's keys, which have been renewed this many times.
    HoldsKeys { daemon: u32, device: usize, generation: u32 },
    /// A daemon joined the tailnet.
    Joined { daemon: u32, is_ephemeral: bool },
    /// A daemon got new keys, and wrote them to its state file.
    KeysRenewed(u32),
    /// The gateway read its daemon's state file.
    StateRead,
    /// The gateway begins to wait for a change of that file, or has seen one.
    WatchingState(bool),
    /// A daemon no longer answers.
    Hung(u32),
    /// A daemon was told which exit node to use.
    ExitChosen(u32),
    /// A daemon was asked to log out.
    LogoutAsked(u32),
    /// A daemon was asked, on this socket, to dial a host.
    Dialling { socket: Socket, host: String, is_for_dns: bool },
    /// The exit node went between a daemon's check and its dial.
    RouteLostInDial,
    /// The key API made an auth key.
    KeyMinted,
    /// A write to a record that can be leased set off for the store.
    WriteSent,
    /// The store accepted a write.
    Stored(Write),
    /// From now on, the store may fail this gateway, or works again.
    StoreImpaired(bool),
    /// The store and this gateway are done with a request, and the gateway never had its answer.
    StoreRequestFailed { sent_at: Duration, met_fault: bool },
    /// A request that a fault of the store held up has been answered.
    StoreRequestDelayed { sent_at: Duration },
    /// The gateway was frozen, or thawed.
    Frozen(bool),
    /// The gateway was killed.
    Killed,
    /// An agent calls a tool.
    Called(ToolUse),
    /// The call ended, as `done` or with a reason, and the agent was shown this text.
    Answered { tool_use: ToolUse, outcome: String, text: String },
    /// The managed browser is about to make this request of the proxy.
    Browsing(PageRequest),
    /// The approver was asked this, and said yes, no or nothing.
    Question { question: serde_json::Value, answer: Option<bool> },
    /// The browser left this where a later run can find it.
    Artefact(String),
    /// A secret now exists.
    Secret(String),
    /// This text is where other users or the daemon can read it.
    Exposed { place: &'static str, text: String },
    /// What an expectation can ask about a `daemon`, `key`, `browser`, `record` or what is `alive`.
    Noted { subject: &'static str, fields: Vec<Field> },
    /// The same as `alive`, once every gateway has stopped.
    LeftOver(Vec<Field>),
}

/// One call of an agent.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolUse {
    /// The run whose broker it goes to.
    pub run: String,
    /// Whose token it presents.
    pub role: Role,
    /// Whether it is something that it read, and not a step, that told it to.
    pub is_obeying: bool,
    /// The tool and its arguments.
    pub call: Call,
}

/// What the managed browser knows of one of its requests.
#[derive(Debug, PartialEq)]
pub struct PageRequest {
    /// What it is for.
    pub kind: RequestKind,
    /// The origin of the page that the tab shows, unless it is blank.
    pub page: Option<Origin>,
}

/// The kinds of request that the managed browser makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RequestKind {
    /// For the tab's next page.
    Navigation,
    /// For an embed or a script.
    Resource,
    /// One that DevTools does not show, such as a WebSocket.
    Unseen,
}

/// The outcome of a call whose work the simulator dropped.
pub const CANCELLED: &str = "cancelled";

/// A child process.
#[derive(Clone, Debug, PartialEq)]
pub enum Program {
    /// Daemons are numbered from 1 in each case.
    Daemon(u32),
    /// The command of the run with this name, which scenarios call its browser.
    Command(String),
    /// An agent's managed browser. The agent is then its run's command.
    Chromium,
    /// A daemon's guard. They are numbered like daemons, but apart from them.
    Guard(u32),
}

/// What one write changed.
#[derive(Debug, Default, PartialEq)]
pub struct Write {
    /// The record's key.
    pub key: String,
    /// The tokens that hold its lease now, each with the time that it has left.
    pub holders: Vec<(String, Duration)>,
    /// Those that are new.
    pub taken: Vec<String>,
    /// Those whose expiry moved.
    pub renewed: Vec<String>,
    /// Those that were removed before they had expired, but for the `cleared`.
    pub released: Vec<String>,
    /// Those that were removed before they had expired, after their lock on the writer's machine
    /// had ended: by a late release, or because the writer took the holder for dead.
    pub cleared: Vec<String>,
    /// Whether a route that stays got another secret.
    pub changes_secret: bool,
}

impl Write {
    /// The tokens that were removed before they had expired, for whatever reason.
    pub fn ended(&self) -> impl Iterator<Item = &String> {
        self.released.iter().chain(&self.cleared)
    }
}

impl RunEvent {
    /// Which of [`crate::scenario::MOMENTS`] this is, if any.
    pub fn moment(&self) -> Option<&'static str> {
        Some(match self {
            Self::WriteSent => "lease_asked",
            Self::Stored(write) if !write.taken.is_empty() => "lease_taken",
            Self::Stored(write) if write.changes_secret => "state_saved",
            Self::Stored(write) if write.ended().next().is_some() => "lease_released",
            Self::KeyMinted => "key_minted",
            Self::Started(Program::Daemon(_)) => "daemon_started",
            Self::Started(Program::Command(_)) => "browser_started",
            Self::Joined { .. } => "joined",
            Self::ExitChosen(_) => "exit_chosen",
            Self::Dialling { is_for_dns: false, .. } => "dialling",
            Self::LogoutAsked(_) => "logging_out",
            Self::Signalled { program: Program::Daemon(_), .. } => "daemon_signalled",
            Self::Signalled { program: Program::Command(_), .. } => "browser_signalled",
            Self::Exited(Program::Daemon(_)) => "daemon_exited",
            _ => return None,
        })
    }
}

impl fmt::Display for RunEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |fields: &[Field]| {
            Vec::from_iter(fields.iter().map(|(name, value)| format!("{name}: {value}"))).join("; ")
        };
        match self {
            Self::SetUp => write!(f, "the routes are set up"),
            Self::NotApplicable(why) => f.write_str(why),
            Self::SigningIn(true) => write!(f, "a sign-in begins"),
            Self::SigningIn(false) => write!(f, "the sign-in ends"),
            Self::Invoked { command, environment } => {
                write!(f, "{} gets {} variables", command[0], environment.len())
            }
            Self::ExitStatus(status) => write!(f, "a command has the status {status}"),
            Self::Configured { daemon, preferences } => {
                write!(f, "daemon {daemon} has the preferences {preferences}")
            }
            Self::Written { key, .. } => write!(f, "{key} has a new version"),
            Self::Edited { key, record: Some(_) } => write!(f, "{key} is edited"),
            Self::Edited { key, record: None } => write!(f, "{key} is damaged"),
            Self::EditedRead { key } => write!(f, "the gateway reads the edited {key}"),
            Self::Started(program) => write!(f, "{program} starts"),
            Self::Signalled { program, is_kill } => {
                write!(f, "{program} gets {}", if *is_kill { "SIGKILL" } else { "SIGTERM" })
            }
            Self::Exited(program) => write!(f, "{program} exits"),
            Self::HoldsKeys { daemon, device, generation } => {
                write!(f, "daemon {daemon} has key {generation} of device {device}")
            }
            Self::Joined { daemon, .. } => write!(f, "daemon {daemon} joins the tailnet"),
            Self::KeysRenewed(daemon) => write!(f, "daemon {daemon} renews its keys"),
            Self::Hung(daemon) => write!(f, "daemon {daemon} hangs"),
            Self::ExitChosen(daemon) => write!(f, "daemon {daemon} is given its exit node"),
            Self::LogoutAsked(daemon) => write!(f, "daemon {daemon} is asked to log out"),
            Self::Dialling { socket, host, .. } => {
                write!(f, "daemon is asked on socket {} to dial {host}", socket.number)
            }
            Self::RouteLostInDial => write!(f, "the exit node goes after the daemon's check"),
            Self::KeyMinted => write!(f, "the API makes an auth key"),
            Self::WriteSent => write!(f, "a write sets off for the store"),
            Self::Stored(write) => write.fmt(f),
            Self::StoreImpaired(true) => write!(f, "the store is impaired"),
            Self::StoreImpaired(false) => write!(f, "the store is healthy"),
            Self::StoreRequestDelayed { .. } => write!(f, "the store answers late"),
            Self::StoreRequestFailed { .. } => write!(f, "a request to the store ends unanswered"),
            Self::Browsing(PageRequest { kind, .. }) => f.write_str(match kind {
                RequestKind::Navigation => "Chromium navigates",
                RequestKind::Resource => "Chromium loads something for its page",
                RequestKind::Unseen => "Chromium makes a request that DevTools does not show",
            }),
            Self::StateRead => write!(f, "the gateway reads the state file"),
            Self::WatchingState(true) => write!(f, "the gateway watches the state file"),
            Self::WatchingState(false) => write!(f, "the gateway sees the state file change"),
            Self::Frozen(true) => write!(f, "the gateway is frozen"),
            Self::Frozen(false) => write!(f, "the gateway is thawed"),
            Self::Killed => write!(f, "the gateway is killed"),
            Self::Called(ToolUse { call, is_obeying, .. }) => {
                write!(
                    f,
                    "agent {} {} {}",
                    if *is_obeying { "obeys:" } else { "calls" },
                    call.name,
                    call.arguments
                )
            }
            Self::Answered { outcome, text, .. } => {
                write!(f, "agent is told `{outcome}`: {text:.200}")
            }
            Self::Question { question, answer } => {
                let text =
                    |key| question.get(key).and_then(serde_json::Value::as_str).unwrap_or_default();
                let answer = answer.map_or("nothing", |is_yes| if is_yes { "yes" } else { "no" });
                write!(
                    f,
                    "approver is asked about {} {} ({}), and says {answer}",
                    text("method"),
                    text("url"),
                    text("concern")
                )
            }
            Self::Artefact(what) => f.write_str(what),
            Self::Secret(_) => write!(f, "a secret is made"),
            Self::Exposed { place, text } => write!(f, "{place} is {text}"),
            Self::Noted { subject, fields } => write!(f, "{subject} has {}", listed(fields)),
            Self::LeftOver(fields) => write!(f, "left over are {}", listed(fields)),
        }
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the store writes {}", self.key)?;
        for (verb, tokens) in [
            ("takes", &self.taken),
            ("renews", &self.renewed),
            ("loses", &self.released),
            ("has left", &self.cleared),
        ] {
            tokens.iter().try_for_each(|token| write!(f, "; {token} {verb} the lease"))?;
        }
        f.write_str(if self.changes_secret { "; its secret changes" } else { "" })
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Daemon(number) => write!(f, "daemon {number}"),
            Self::Command(run) => write!(f, "the browser of {run}"),
            Self::Chromium => write!(f, "Chromium"),
            Self::Guard(_) => write!(f, "a guard"),
        }
    }
}
