//! What the network and the actors saw. The gateway writes none of it.

mod scope;
mod snapshot;
mod text;

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use bytes::Bytes;
use hickory_server::proto::rr::RecordType;

pub use scope::{Exchange, Scope};

use crate::scenario::{Field, Origin};

/// Everything that happened in one case, in order.
#[derive(Debug, Default, PartialEq)]
pub struct Trace(pub Vec<Event>);

/// Something that happened.
#[derive(Debug, PartialEq)]
pub struct Event {
    /// Simulated time since the case began.
    pub at: Duration,
    /// What it was.
    pub what: What,
}

/// Who acted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the actors'")]
pub enum Actor {
    Gateway,
    Browser,
    Resolver,
    Site,
}

/// How a socket carries data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the protocols'")]
pub enum Transport {
    Tcp,
    Udp,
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
}

/// The kinds of event.
#[derive(Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum What {
    /// The step with this index, and this description, begins.
    Step(usize, String),
    /// The client begins a request.
    Asked(Asked),
    /// The client is done with that request.
    Got(Got),
    /// A query arrived at the resolver.
    Query { name: String, kind: RecordType, transport: Transport },
    /// The resolver replied to it, or chose not to.
    Answer { name: String, kind: RecordType, reply: DnsReply, addresses: Vec<IpAddr> },
    /// A socket was opened, or the attempt began.
    Dial(Socket),
    /// The attempt succeeded.
    Connected(Socket),
    /// The attempt was turned down.
    Rejected(Socket),
    /// One end wrote this many bytes.
    Sent { socket: Socket, by: Actor, bytes: usize },
    /// One end closed.
    Closed { socket: Socket, by: Actor },
    /// A site got a TLS ClientHello.
    Hello { at: SocketAddr, server_name: Option<String> },
    /// A site parsed a request.
    SiteRequest { at: SocketAddr, tls: bool, method: String, target: String, fields: Vec<Field> },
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
}

/// What the client got for one request.
#[derive(Debug, Default, PartialEq)]
pub struct Got {
    /// Whether the first response is the 200 of a tunnel that then carried no request.
    pub is_bare_tunnel: bool,
    /// The final responses, without the 200 of a tunnel that carried a request.
    pub responses: Vec<Response>,
    /// What went wrong after those.
    pub trouble: Option<Trouble>,
}

/// Why a client did not get all that it waited for.
#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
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
    /// The fields of the head.
    pub fields: Vec<Field>,
    /// The body, or as much as came.
    pub body: Bytes,
    /// Whether the body came to its proper end.
    pub is_whole: bool,
}

impl Trace {
    /// Appends an event. Writes that follow one another at one moment become one.
    pub fn record(&mut self, at: Duration, what: What) {
        if let What::Sent { socket, by, bytes } = what
            && let Some(Event {
                at: then,
                what: What::Sent { socket: same, by: writer, bytes: total },
            }) = self.0.last_mut()
            && (*then, *same, *writer) == (at, socket, by)
        {
            *total += bytes;
        } else {
            self.0.push(Event { at, what });
        }
    }

    /// What happened in each step. The last one takes in all that came after it.
    pub fn steps(&self) -> impl Iterator<Item = Scope<'_>> {
        Scope(&self.0).split_before(|what| matches!(what, What::Step(..)))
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
