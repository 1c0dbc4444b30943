//! What the network and the actors saw. The gateway writes none of it.

mod body;
mod encounter;
mod network_history;
pub mod pcap;
mod run_event;
mod scope;
mod snapshot;
mod syscall;
mod tab;
mod text;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use egress_gateway::host::Signal;
use hickory_server::proto::rr::RecordType;

pub use body::Body;
pub(crate) use body::Pool as BodyPool;
pub(crate) use encounter::is_gateways_own;
pub use encounter::{Encounter, Part};
pub use network_history::NetworkHistory;
pub use run_event::{CANCELLED, PageRequest, Program, RequestKind, RunEvent, ToolUse, Write};
pub use scope::{Exchange, Scope};
pub use syscall::{Recorded, Syscall, SyscallKind, Syscalls, Traffic};
pub use tab::{Ending, Input, LoadKind, TabEvent, TabRequest};

use crate::scenario::{Field, Hostname, Login, Origin};

/// Everything that happened in one case, in order.
#[derive(Debug, Default, PartialEq)]
pub struct Trace {
    events: Vec<Event>,
    step_by_lane: BTreeMap<u32, usize>,
    /// Only a simulation has them.
    pub(crate) syscalls: Syscalls,
    /// The lanes of the steps of `meanwhile` that are under way.
    lasting_lanes: Vec<u32>,
}

/// Something that happened.
#[derive(Debug, PartialEq)]
pub struct Event {
    /// Simulated time since the case began.
    pub at: Duration,
    /// Which of several clients that act at once caused it. Otherwise 0.
    pub lane: u32,
    /// The index of the step that it is put down to.
    pub step: usize,
    /// The index of the gateway that it is about, for a line of a log, a start or an exit.
    pub gateway: usize,
    /// What it was.
    pub kind: EventKind,
}

/// Who acted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the actors'")]
pub enum Actor {
    Gateway,
    /// A client of the proxy.
    Client,
    Resolver,
    Site,
    Upstream,
    Daemon,
    Guard,
    Store,
    KeyApi,
    /// An agent's browser, when it goes around the proxy.
    Chromium,
    /// The scenario's exit node with this index.
    ExitNode(usize),
}

/// How a socket carries data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are the protocols'")]
pub enum Transport {
    Tcp,
    Udp,
    Unix,
    /// HTTP to an exit node, for DNS.
    Tailnet,
}

/// A connection, or the attempt at one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Socket {
    /// Counts from 1 in each case.
    pub number: u32,
    /// Who opened it.
    pub opener: Actor,
    /// The address exactly as it was dialled.
    pub to: SocketAddr,
    /// Its protocol.
    pub transport: Transport,
    /// Whether `to` is exactly a service that the world set up for the gateway.
    pub is_to_service: bool,
    /// The index of the gateway whose machine it was opened on, or that it was relayed for.
    pub gateway: usize,
}

impl Socket {
    /// For a TCP attempt that no packet stands for.
    pub fn unnumbered() -> Self {
        let to = (Ipv4Addr::UNSPECIFIED, 0).into();
        Self {
            number: 0,
            opener: Actor::Gateway,
            to,
            transport: Transport::Tcp,
            is_to_service: false,
            gateway: 0,
        }
    }
}

/// The kinds of event.
#[derive(Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum EventKind {
    /// The step with this index, and this description, begins.
    Step(usize, String),
    /// The client begins a request.
    Asked(Asked),
    /// The client is done with that request.
    Got(Got),
    /// A query arrived at the resolver.
    Query { name: String, kind: RecordType, transport: Transport },
    /// The resolver replied to it, or chose not to. It holds the reply back for `delay`.
    Answer {
        name: String,
        kind: RecordType,
        reply: DnsReply,
        addresses: Vec<IpAddr>,
        delay: Option<Duration>,
    },
    /// A socket was opened, or the attempt began.
    Dial(Socket),
    /// The attempt succeeded.
    Connected(Socket),
    /// The attempt was turned down.
    Rejected(Socket),
    /// One end wrote this many bytes.
    Sent { socket: Socket, by: Actor, bytes: usize },
    /// One end closed, having read this many bytes in all.
    Closed { socket: Socket, by: Actor, read: u64, is_reset: bool },
    /// A site got a TLS ClientHello.
    Hello { at: SocketAddr, server_name: Option<String> },
    /// A site parsed a request.
    SiteRequest { at: SocketAddr, tls: bool, method: String, target: String, fields: Vec<Field> },
    /// That request's body and trailers came to their end.
    SiteBody { body: Body, trailers: Vec<Field> },
    /// The upstream proxy was asked for a tunnel.
    UpstreamAsked { target: String, host: String },
    /// A gateway process began.
    Launched,
    /// It was sent a signal.
    Signalled(Signal),
    /// It ended, with this much still alive.
    Exited { tasks: usize, sockets: usize },
    /// It finished a line of its audit log.
    Logged(String),
    /// It put a line feed behind what had been left of a line when the log was last closed.
    EndedTornLine(String),
    /// It wrote to standard error.
    Reported(String),
    /// The operator got a grant.
    Granted(Grant),
    /// The operator was told that the grant of this name is revoked.
    Revoked(String),
    /// From now on, the settings of the step with this index apply.
    InForce(usize),
    /// This happened to the runs of the gateway with this index.
    Run(usize, RunEvent),
    /// A hazard took effect.
    Encounter(Encounter),
    /// A site sent this, or `None` if what it sent was not HTTP.
    SiteResponse { at: SocketAddr, response: Option<Response> },
}

/// How the resolver replied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those of DNS")]
pub enum DnsReply {
    NoError,
    NxDomain,
    ServFail,
    Refused,
    Referral,
    Truncated,
    Withheld,
}

/// A request, as the client meant it.
#[derive(Debug, PartialEq)]
pub struct Asked {
    /// The URL, the tunnel's target, or a note on raw bytes.
    pub label: String,
    /// Why it was made.
    pub purpose: Purpose,
    /// The servable origins that it names. Raw bytes can hold many requests.
    pub origins: Vec<Origin>,
    /// The grant that it presents, or that its tunnel was opened with.
    pub login: Option<Login>,
    /// The client's address, if not the usual one.
    pub from: Option<IpAddr>,
    /// The run whose login it presents.
    pub run: Option<String>,
    /// Its parts that must not show in a log.
    pub secrets: Vec<String>,
    /// The body of an operator's request.
    pub body: String,
}

impl Asked {
    /// The addresses that it names, whether or not it may be served.
    pub fn literals(&self) -> Vec<IpAddr> {
        let in_label =
            url::Url::parse(&self.label).ok().and_then(|url| Some(url.host()?.to_owned().into()));
        let hosts = self.origins.iter().map(|origin| origin.host.clone()).chain(in_label);
        let addresses = |host| match host {
            Hostname::Address(ip) => vec![ip],
            Hostname::Name(name) if name.rsplit('.').next() == Some("localhost") => {
                vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
            }
            Hostname::Name(_) => Vec::new(),
        };
        hosts.flat_map(addresses).collect()
    }

    /// A request that names no origin and presents nothing.
    pub fn new(label: &str, purpose: Purpose) -> Self {
        Self {
            label: label.to_owned(),
            purpose,
            origins: Vec::new(),
            login: None,
            from: None,
            run: None,
            secrets: Vec::new(),
            body: String::new(),
        }
    }
}

/// A grant, on the terms that the operator asked for.
#[derive(Debug, PartialEq)]
#[expect(missing_docs, reason = "the names are those of the control interface")]
pub struct Grant {
    /// Its name in the scenario.
    pub name: String,
    pub id: String,
    pub secret: String,
    pub origins: Vec<Origin>,
    pub owner: Option<String>,
    /// The latest that it can last until.
    pub ends: Duration,
}

/// Why a request was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A step or a redirect asked for it.
    Navigation,
    /// A page embeds it.
    Embed,
    /// An `open` step.
    Tunnel,
    /// A `raw` step.
    Raw,
    /// The operator's.
    Control,
    /// The operator's, for a run. The gateway may then make requests of its own.
    Start,
}

impl Purpose {
    /// Whether it goes to the control socket or the monitor.
    pub fn is_operators(self) -> bool {
        matches!(self, Self::Control | Self::Start)
    }
}

/// What the client got for one request.
#[derive(Debug, Default, PartialEq)]
pub struct Got {
    /// Whether the first response is the 200 of a tunnel that then carried no request.
    pub is_bare_tunnel: bool,
    /// The final responses, without the 200 of a tunnel that carried a request.
    pub responses: Vec<Response>,
    /// The request's body, as far as it was sent. Unknown for raw bytes.
    pub sent: Option<Body>,
    /// What went wrong after those.
    pub trouble: Option<Trouble>,
}

/// Why a client did not get all that it waited for.
#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    /// The gateway did not take the connection.
    NotListening,
    /// The connection was closed or reset.
    Closed,
    /// The bytes were not valid HTTP or TLS.
    Garbled(String),
    /// Nothing came for as long as the client waits.
    GaveUp,
    /// The step did not wait: a later one goes on with the request.
    Unawaited,
}

/// A final response.
#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    /// The status.
    pub status: u16,
    /// The reason phrase.
    pub reason: String,
    /// The fields of the head.
    pub fields: Vec<Field>,
    /// What interim heads and trailers held.
    pub other_fields: Vec<Field>,
    /// The body, or as much as came.
    pub body: Body,
    /// Whether the body came to its proper end.
    pub is_whole: bool,
}

impl Response {
    /// A whole response with no body.
    pub fn new(status: u16, fields: Vec<Field>) -> Self {
        Self {
            status,
            reason: String::new(),
            fields,
            other_fields: Vec::new(),
            body: Body::default(),
            is_whole: true,
        }
    }

    /// The fields of all its heads and its trailers.
    pub fn all_fields(&self) -> Vec<Field> {
        [&self.fields[..], &self.other_fields].concat()
    }

    /// Everything in it that a client can read.
    pub fn all_text(&self) -> String {
        let fields: String =
            self.all_fields().iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
        format!("{}\n{fields}{}", self.reason, self.body.text())
    }
}

impl Trace {
    /// An empty one, with room for this many events.
    pub fn with_capacity(events: usize) -> Self {
        Self { events: Vec::with_capacity(events), ..Self::default() }
    }

    /// Appends an event. Writes that follow one another at one moment become one.
    pub fn record(&mut self, at: Duration, lane: u32, kind: EventKind) {
        self.record_at_gateway(0, at, lane, kind);
    }

    /// The same, for an event on the machine of the gateway with this index.
    pub fn record_at_gateway(&mut self, gateway: usize, at: Duration, lane: u32, kind: EventKind) {
        if let EventKind::Sent { socket, by, bytes } = kind
            && let Some(Event {
                at: then,
                kind: EventKind::Sent { socket: same, by: writer, bytes: total },
                ..
            }) = self.events.last_mut()
            && (*then, *same, *writer) == (at, socket, by)
        {
            *total += bytes;
            return;
        }
        if let EventKind::Step(index, _) = kind {
            // Lanes last until the next step that is in none.
            if lane == 0 {
                self.step_by_lane.retain(|lane, _| self.lasting_lanes.contains(lane));
            }
            self.step_by_lane.insert(lane, index);
        }
        let lane = if self.step_by_lane.contains_key(&lane) { lane } else { 0 };
        self.events.push(Event {
            at,
            lane,
            step: self.step_by_lane.get(&lane).copied().unwrap_or(0),
            gateway,
            kind,
        });
    }

    /// The lane `next` outlasts the steps that are in none. If `last` was such a lane, it ends.
    pub(crate) fn replace_lasting_lane(&mut self, last: u32, next: u32) {
        if self.lasting_lanes.contains(&last) {
            self.lasting_lanes.retain(|&lane| lane != last);
            self.step_by_lane.remove(&last);
        }
        self.lasting_lanes.push(next);
    }

    /// Whether a client gave up waiting.
    pub fn has_given_up(&self) -> bool {
        self.events.iter().any(|event| {
            matches!(event.kind, EventKind::Got(Got { trouble: Some(Trouble::GaveUp), .. }))
        })
    }

    /// Whether the resolver was asked anything.
    pub fn has_query(&self) -> bool {
        self.events.iter().any(|event| matches!(event.kind, EventKind::Query { .. }))
    }

    /// Every event.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Every event but those of setting up the scenario's routes and profiles.
    pub fn after_set_up(&self) -> &[Event] {
        let end = self
            .events
            .iter()
            .position(|event| matches!(event.kind, EventKind::Run(_, RunEvent::SetUp)));
        &self.events[end.map_or(0, |index| index + 1)..]
    }

    /// The events of each step, for a [`Scope`]. The last step takes in all that came after it.
    pub fn steps(&self) -> Vec<Vec<&Event>> {
        let mut steps = Vec::new();
        for event in &self.events {
            if event.step >= steps.len() {
                steps.resize_with(event.step + 1, Vec::new);
            }
            steps[event.step].push(event);
            if let EventKind::Run(_, RunEvent::SetUp) = event.kind {
                steps[event.step].clear();
            }
        }
        steps
    }
}

/// A field's value, with repeated lines joined by commas.
pub fn field(fields: &[Field], wanted: &str) -> Option<String> {
    let values = fields
        .iter()
        .filter(|(name, _)| name.eq_ignore_ascii_case(wanted))
        .map(|(_, value)| value.clone());
    values.reduce(|all, value| format!("{all}, {value}"))
}

/// Any will do, so that one which should not be there is seen to work.
pub(crate) fn has_login(request: &[Field]) -> bool {
    field(request, "cookie").or(field(request, "authorization")).is_some()
}

/// The reason that the gateway gave in a response of its own.
pub(crate) fn gateway_reason(response: &Response) -> Option<String> {
    let status = field(&response.fields, "proxy-status")?;
    Some(status.rsplit_once("details=\"")?.1.split_once('"')?.0.to_owned())
}
