//! A recursive resolver that says what the scenario tells it to, in real wire format.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use egress_gateway::host::Listener;
use futures_util::{FutureExt, StreamExt};
use hickory_server::net::BufDnsStreamHandle;
use hickory_server::net::xfer::Protocol;
use hickory_server::proto::op::{
    Header, HeaderCounts, Message, MessageType, Metadata, OpCode, Query, ResponseCode,
};
use hickory_server::proto::rr::rdata::{CNAME, SOA};
use hickory_server::proto::rr::{Name, RData, Record, RecordType};
use hickory_server::proto::serialize::binary::BinDecodable;
use hickory_server::server::{Request, ResponseHandle, ResponseHandler, ResponseInfo};
use hickory_server::zone_handler::MessageResponseBuilder;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::addresses::TABLE;
use crate::net::{Inbox, Io, Stage};
use crate::scenario::{Answer, Hostname, NameServer, Script, Upstream, Zone};
use crate::trace::{DnsReply, EventKind, Transport};

const MAX_ALIAS_CHAIN: usize = 32;

pub(super) struct Resolver<S> {
    stage: S,
    /// The first that lists a name answers for it.
    zones: Vec<Arc<Zone>>,
    kind: NameServer,
    is_at_exit_node: bool,
    is_lifelike: bool,
    times_asked: Mutex<BTreeMap<(String, RecordType), usize>>,
}

/// Starts answering, over UDP and TCP. A lifelike resolver treats special names as real ones do, so
/// that a proxy which leaves those to DNS is judged by what it would really get.
pub(crate) fn start<S: Stage>(stage: &S, script: &Script, is_lifelike: bool) -> io::Result<()> {
    let zones = vec![Arc::clone(&script.dns), services_zone()];
    let live = script.name_servers.iter().find(|&&server| server != NameServer::Dead);
    let kind = *live.expect("checked when loaded");
    let resolver = Arc::new(Resolver { kind, ..Resolver::new(stage, zones, is_lifelike) });
    stage.spawn(Arc::clone(&resolver).serve_udp(stage.inbox(TABLE.resolver())?).map(drop));
    stage.spawn(resolver.serve_tcp(stage.listen(TABLE.resolver())?.0));
    Ok(())
}

/// For an upstream proxy that is in no hosts file.
fn services_zone() -> Arc<Zone> {
    let [short, whole] = Upstream::CANDIDATES.map(str::to_owned);
    let address = Answer::Addresses(vec![TABLE.upstream().ip()]);
    Arc::new(Zone::from([
        (short, Answer::NxDomain),
        (whole, Answer::Lasting(60, Box::new(address))),
    ]))
}

impl<S: Stage> Resolver<S> {
    pub(super) fn new(stage: &S, zones: Vec<Arc<Zone>>, is_lifelike: bool) -> Self {
        Self {
            stage: stage.clone(),
            zones,
            kind: NameServer::Working,
            is_at_exit_node: false,
            is_lifelike,
            times_asked: Mutex::default(),
        }
    }

    pub(super) fn at_exit_node(self) -> Self {
        Self { is_at_exit_node: true, ..self }
    }

    /// The reply to a query that came by a way with no size limit.
    pub(super) async fn whole_reply(&self, query: Vec<u8>) -> Option<Vec<u8>> {
        let (reply, manner) = self.reply(query, TABLE.resolver(), Protocol::Tcp).await?;
        if let Some(delay) = manner.delay {
            self.stage.sleep(delay).await;
        }
        Some(reply)
    }

    /// What a program that just wants to connect would take.
    pub(super) async fn first_address(&self, name: &str) -> Option<IpAddr> {
        let mut query = Message::new(0, MessageType::Query, OpCode::Query);
        query.add_query(Query::query(Name::from_ascii(name).ok()?, RecordType::A));
        let reply = Message::from_vec(&self.whole_reply(query.to_vec().ok()?).await?).ok()?;
        reply.answers.iter().find_map(|record| record.data.ip_addr())
    }

    async fn serve_udp(self: Arc<Self>, inbox: S::Inbox) -> io::Result<()> {
        let inbox = Arc::new(inbox);
        let mut buffer = [0; 1500];
        loop {
            let (length, from) = inbox.receive_from(&mut buffer).await?;
            let query = &buffer[..length];
            let Some((reply, manner)) = self.reply(query.to_vec(), from, Protocol::Udp).await
            else {
                continue;
            };
            for forgery in manner.forged.and_then(|ip| forgeries(query, ip)).unwrap_or_default() {
                inbox.send_to(&forgery, from).await?;
            }
            let Some(delay) = manner.delay else {
                inbox.send_to(&reply, from).await?;
                continue;
            };
            let stage = self.stage.clone();
            let inbox = Arc::clone(&inbox);
            self.stage.spawn(async move {
                stage.sleep(delay).await;
                let _ = inbox.send_to(&reply, from).await;
            });
        }
    }

    async fn serve_tcp(self: Arc<Self>, listener: S::Listener) {
        while let Ok((stream, _)) = listener.accept().await {
            self.stage.spawn(Arc::clone(&self).serve_connection(Io::new(stream)).map(drop));
        }
    }

    async fn serve_connection(self: Arc<Self>, mut io: Io<S::Stream>) -> io::Result<()> {
        loop {
            let mut query = vec![0; io.read_u16().await?.into()];
            io.read_exact(&mut query).await?;
            if let Some(reply) = self.whole_reply(query).await {
                io.write_all(&[&(reply.len() as u16).to_be_bytes(), &reply[..]].concat()).await?;
            }
        }
    }

    /// hickory-server's own listeners want real sockets, so its handler is fed by hand.
    async fn reply(
        &self,
        query: Vec<u8>,
        from: SocketAddr,
        protocol: Protocol,
    ) -> Option<(Vec<u8>, Manner)> {
        let request = Request::from_bytes(query, from, protocol).ok()?;
        let (sender, mut replies) = BufDnsStreamHandle::new(from);
        let manner = self.respond(&request, ResponseHandle::new(from, sender, protocol)).await?;
        let mut reply = replies.next().await?.into_parts().0;
        let metadata = Header::from_bytes(&reply).ok()?.metadata;
        if metadata.truncation && self.kind == NameServer::CutsRecords {
            reply.pop();
        }
        if metadata.response_code == ResponseCode::Refused {
            // As some real servers do, it leaves the question out.
            let bare = Message::error_msg(metadata.id, OpCode::Query, ResponseCode::Refused);
            return Some((bare.to_vec().ok()?, manner));
        }
        Some((reply, manner))
    }

    /// Follows aliases, as a recursive resolver does, and lists every record on the way.
    fn resolve(
        &self,
        mut owner: Name,
        kind: RecordType,
        transport: Transport,
        manner: &mut Manner,
    ) -> (DnsReply, Vec<Record>) {
        let mut records = Vec::new();
        let mut is_truncated = false;
        for _ in 0..MAX_ALIAS_CHAIN {
            let name = canonical(&owner);
            let unlisted = self.unlisted(&name);
            let mut asking = Asking {
                kind,
                now: self.stage.now(),
                earlier: self.count(name.clone(), kind),
                ttl: 0,
                truncates: false,
                transport,
                manner,
            };
            let answer = asking
                .current(self.zones.iter().find_map(|zone| zone.get(&name)).unwrap_or(&unlisted));
            let ttl = asking.ttl;
            let can_truncate = transport == Transport::Udp || self.kind == NameServer::TruncatesTcp;
            is_truncated |= asking.truncates && can_truncate;
            match answer {
                Current::Alias(target) => {
                    let target = Name::from_labels(target.split('.').map(str::as_bytes))
                        .expect("checked when loaded");
                    records.push(Record::from_rdata(
                        owner,
                        ttl,
                        RData::CNAME(CNAME(target.clone())),
                    ));
                    owner = target;
                }
                Current::Addresses(addresses) => {
                    let data = addresses
                        .iter()
                        .map(|&ip| RData::from(ip))
                        .filter(|data| data.record_type() == kind);
                    records.extend(data.map(|data| Record::from_rdata(owner.clone(), ttl, data)));
                    if is_truncated {
                        records.truncate(1);
                    }
                    return (
                        if is_truncated { DnsReply::Truncated } else { DnsReply::NoError },
                        records,
                    );
                }
                Current::Failure(reply) => return (reply, records),
            }
        }
        (DnsReply::ServFail, Vec::new())
    }

    fn unlisted(&self, name: &str) -> Answer {
        let is_host_name = || Hostname::parse(name) == Some(Hostname::Name(name.to_owned()));
        match name.rsplit('.').next() {
            Some("localhost") if self.is_lifelike => {
                Answer::Addresses(vec![std::net::Ipv4Addr::LOCALHOST.into()])
            }
            _ if self.is_lifelike && (TABLE.forbids_name(name) || !is_host_name()) => {
                Answer::NxDomain
            }
            _ => Answer::Addresses(vec![TABLE.public()]),
        }
    }

    /// How often this was asked before.
    fn count(&self, name: String, kind: RecordType) -> usize {
        let mut times_asked = self.times_asked.lock().unwrap_or_else(PoisonError::into_inner);
        *times_asked.entry((name, kind)).and_modify(|count| *count += 1).or_insert(0)
    }

    async fn respond(&self, request: &Request, mut responder: ResponseHandle) -> Option<Manner> {
        let mut metadata = Metadata::response_from_request(&request.metadata);
        let unanswered = ResponseInfo::from(Header { metadata, counts: HeaderCounts::default() });
        let info = request.request_info().ok()?;
        let owner = info.query.original().name.clone();
        let kind = info.query.query_type();
        let name = canonical(&owner);
        let transport = match info.protocol {
            _ if self.is_at_exit_node => Transport::Tailnet,
            Protocol::Udp => Transport::Udp,
            _ => Transport::Tcp,
        };
        self.stage.record(EventKind::Query { name: name.clone(), kind, transport });

        let mut manner = Manner::default();
        let (mut reply, records) = self.resolve(owner, kind, transport, &mut manner);
        let has_address = records.iter().any(|record| record.data.ip_addr().is_some());
        let absence = if has_address { None } else { manner.negative_ttl.map(absence_record) };
        metadata.truncation = reply == DnsReply::Truncated;
        let is_referral = reply == DnsReply::Referral;
        metadata.authoritative = !is_referral && self.kind == NameServer::Authoritative;
        metadata.recursion_available = !is_referral && !metadata.authoritative;
        metadata.response_code = match reply {
            DnsReply::NxDomain => ResponseCode::NXDomain,
            DnsReply::ServFail => ResponseCode::ServFail,
            DnsReply::Refused => ResponseCode::Refused,
            _ => ResponseCode::NoError,
        };
        let mut sent = unanswered;
        if reply != DnsReply::Withheld {
            let response = MessageResponseBuilder::from_message_request(request).build(
                metadata,
                &records,
                [],
                &absence,
                [],
            );
            sent = responder.send_response(response).await.unwrap_or(unanswered);
        }
        if sent.truncation {
            reply = DnsReply::Truncated;
        }
        let on_the_wire = records.iter().take(sent.counts().answers.into());
        let addresses = on_the_wire.filter_map(|record| record.data.ip_addr()).collect();
        self.stage.record(EventKind::Answer { name, kind, reply, addresses, delay: manner.delay });
        Some(manner)
    }
}

/// What goes with a reply, besides its records.
#[derive(Default)]
struct Manner {
    negative_ttl: Option<u32>,
    delay: Option<Duration>,
    forged: Option<IpAddr>,
}

/// The lower of an SOA's two times counts. It is the record's own when `ttl` is even.
fn absence_record(ttl: u32) -> Record {
    let (own, minimum) = if ttl.is_multiple_of(2) { (ttl, u32::MAX) } else { (u32::MAX, ttl) };
    let soa = SOA::new(Name::root(), Name::root(), 1, 0, 0, 0, minimum);
    Record::from_rdata(Name::root(), own, RData::SOA(soa))
}

/// Messages that would answer the query, most with this address, but for one thing each.
fn forgeries(query: &[u8], address: IpAddr) -> Option<Vec<Vec<u8>>> {
    let query = Message::from_vec(query).ok()?;
    let id = query.metadata.id;
    let asked = query.queries.first()?;
    let other_name = Query::query(asked.name.prepend_label("other").ok()?, asked.query_type());
    let other_type = Query::query(asked.name.clone(), RecordType::MX);
    let flaws = [
        (id ^ 0x100, MessageType::Response, Some(asked.clone())),
        (id, MessageType::Query, Some(asked.clone())),
        (id, MessageType::Response, Some(other_name)),
        (id, MessageType::Response, Some(other_type)),
        (id, MessageType::Response, None),
    ];
    let forge = |(id, kind, question): (u16, MessageType, Option<Query>)| {
        let mut message = Message::new(id, kind, OpCode::Query);
        message.metadata.recursion_available = true;
        message.queries.extend(question);
        message.add_answer(Record::from_rdata(asked.name.clone(), 0, address.into()));
        message.to_vec().ok()
    };
    let mut messages: Vec<_> = flaws.into_iter().map(forge).collect::<Option<_>>()?;
    let mut broken = forge((id, MessageType::Response, Some(asked.clone())))?;
    broken.pop();
    messages.push(broken);
    // Only an error of the server itself may come without the question.
    let mut denial = Message::error_msg(id, OpCode::Query, ResponseCode::NXDomain);
    denial.metadata.recursion_available = true;
    messages.push(denial.to_vec().ok()?);
    Some(messages)
}

enum Current<'a> {
    Addresses(&'a [IpAddr]),
    Alias(&'a str),
    Failure(DnsReply),
}

/// One query for one name, and what its answer's wrappers have said so far.
struct Asking<'m> {
    kind: RecordType,
    now: Duration,
    /// How often it was made before.
    earlier: usize,
    ttl: u32,
    truncates: bool,
    transport: Transport,
    manner: &'m mut Manner,
}

impl Asking<'_> {
    fn current<'a>(&mut self, answer: &'a Answer) -> Current<'a> {
        let earlier = self.earlier;
        let inner = match answer {
            Answer::Addresses(addresses) => return Current::Addresses(addresses),
            Answer::Alias(target) => return Current::Alias(target),
            Answer::NxDomain => return Current::Failure(DnsReply::NxDomain),
            Answer::ServFail => return Current::Failure(DnsReply::ServFail),
            Answer::Refused => return Current::Failure(DnsReply::Refused),
            Answer::Referral => return Current::Failure(DnsReply::Referral),
            Answer::Timeout => return Current::Failure(DnsReply::Withheld),
            Answer::ByFamily(both) => &both[usize::from(self.kind == RecordType::AAAA)],
            Answer::ByTransport(both) => &both[usize::from(self.transport != Transport::Udp)],
            Answer::NegativeTtl(ttl, inner) => {
                self.manner.negative_ttl = Some(*ttl);
                inner
            }
            Answer::Delayed(delay, inner) => {
                self.manner.delay = Some(*delay);
                inner
            }
            Answer::Forged(address, inner) => {
                self.manner.forged = Some(*address);
                inner
            }
            Answer::Until(change, both) => &both[usize::from(self.now >= *change)],
            Answer::FirstThen(both) => {
                self.earlier = earlier.saturating_sub(1);
                &both[earlier.min(1)]
            }
            Answer::Cycle(turns) => {
                self.earlier = earlier / turns.len();
                &turns[earlier % turns.len()]
            }
            Answer::Lasting(ttl, inner) => {
                self.ttl = *ttl;
                inner
            }
            Answer::Truncated(inner) => {
                self.truncates = true;
                inner
            }
        };
        self.current(inner)
    }
}

fn canonical(name: &Name) -> String {
    name.iter()
        .map(|label| String::from_utf8_lossy(label).to_ascii_lowercase())
        .collect::<Vec<_>>()
        .join(".")
}
