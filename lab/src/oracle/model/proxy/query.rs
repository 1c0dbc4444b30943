//! The questions that a gateway put to a resolver, and the replies that it read.

use std::net::{IpAddr, SocketAddr};

use hickory_server::proto::op::{Message, MessageType, ResponseCode};
use hickory_server::proto::rr::{RData, RecordType};

use super::http::{Author, Head};
use super::leg::Leg;
use super::socket::{Moment, Pipe};
use crate::addresses::TABLE;
use crate::trace::Transport;

/// One question, on a socket of its own.
pub(super) struct Query {
    /// `None` if its connection was never made.
    pub(super) question: Option<(String, RecordType)>,
    pub(super) server: SocketAddr,
    pub(super) transport: Transport,
    pub(super) start: Moment,
    /// When it had its reply, or else when its socket was closed.
    pub(super) end: Moment,
    pub(super) reply: Reply,
}

pub(super) enum Reply {
    Answer(Answer),
    Truncated,
    /// An error, a referral or a broken connection.
    Failed,
    None,
}

#[derive(Clone, Default)]
pub(super) struct Answer {
    pub(super) addresses: Vec<IpAddr>,
    /// The shortest of its records', in seconds.
    pub(super) ttl: Option<u32>,
}

impl Query {
    /// `None` if the socket is for something else.
    pub(super) fn of(pipe: &Pipe<'_>) -> Option<Self> {
        let socket = pipe.traffic.socket;
        let written = &pipe.traffic.written.kept;
        let read = &pipe.traffic.read.kept;
        // The question, and each message that came back with the place where it ends.
        let (transport, asked, messages): (_, _, Vec<_>) = match socket.transport {
            Transport::Unix => {
                let leg = Leg::of(pipe).filter(Leg::is_for_dns)?;
                let asked = Head::of_request(written, leg.head_written, Author::Gateway).ok()?;
                let answer = Head::of_response(read, leg.head_read, Author::Peer).ok();
                let messages = answer.iter().map(|head| head.end..read.len()).collect();
                (Transport::Tailnet, &written[asked.end..], messages)
            }
            _ if !TABLE.is_name_server(socket.to) => return None,
            Transport::Udp => {
                let datagrams = pipe.reads.pieces(0..read.len()).map(|(bytes, _)| bytes);
                (Transport::Udp, &written[..], datagrams.collect())
            }
            _ => (
                Transport::Tcp,
                written.get(2..).unwrap_or_default(),
                Vec::from_iter(Some(2..read.len())),
            ),
        };
        let asked = Message::from_vec(asked).ok();
        let question = asked.as_ref().and_then(question_of);
        let heard = messages.into_iter().find_map(|place| {
            let asked = asked.as_ref()?;
            let bytes = read.get(place.clone())?;
            let reply = match Message::from_vec(bytes) {
                Ok(message) => reply_to(asked, &message)?,
                Err(_) if transport == Transport::Udp && is_marked_truncated(bytes) => {
                    Reply::Truncated
                }
                Err(_) => return None,
            };
            Some((pipe.reads.reached(place.end), reply))
        });
        let is_broken = pipe.calls.iter().any(|call| {
            call.is_failure()
                || call.is_end_of_input()
                || call.kind == crate::trace::SyscallKind::Rejected
        });
        let unanswered = (pipe.closed(), if is_broken { Reply::Failed } else { Reply::None });
        let (end, reply) = heard.unwrap_or(unanswered);
        Some(Self { question, server: socket.to, transport, start: pipe.opened(), end, reply })
    }
}

/// A server may cut such a reply anywhere behind its header.
fn is_marked_truncated(message: &[u8]) -> bool {
    message.get(2).is_some_and(|flags| flags & 0b10 != 0)
}

fn question_of(message: &Message) -> Option<(String, RecordType)> {
    let query = message.queries.first()?;
    let labels = Vec::from_iter(query.name.iter().map(String::from_utf8_lossy));
    Some((labels.join("."), query.query_type()))
}

/// `None` for a message that is no reply to this question.
fn reply_to(asked: &Message, reply: &Message) -> Option<Reply> {
    let metadata = &reply.metadata;
    if metadata.id != asked.metadata.id || metadata.message_type != MessageType::Response {
        return None;
    }
    let is_error =
        ![ResponseCode::NoError, ResponseCode::NXDomain].contains(&metadata.response_code);
    if is_error && reply.queries.is_empty() {
        return Some(Reply::Failed);
    }
    if reply.queries != asked.queries {
        return None;
    }
    if metadata.truncation {
        return Some(Reply::Truncated);
    }
    let is_referral =
        !metadata.recursion_available && !metadata.authoritative && reply.answers.is_empty();
    if is_error || is_referral {
        return Some(Reply::Failed);
    }
    let of_absence = reply.authorities.iter().filter_map(|record| match &record.data {
        RData::SOA(soa) => Some(record.ttl.min(soa.minimum)),
        _ => None,
    });
    Some(Reply::Answer(Answer {
        addresses: reply.answers.iter().filter_map(|record| record.data.ip_addr()).collect(),
        ttl: reply.answers.iter().map(|record| record.ttl).chain(of_absence).min(),
    }))
}
