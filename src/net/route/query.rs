//! One DNS question to one server: over UDP, and again over TCP if the reply was truncated.
//! An exit node is asked over HTTP.

use std::io;
use std::net::IpAddr;

use bytes::BytesMut;
use hickory_proto::op::{Header, Message, MessageType, OpCode, Query, ResponseCode};
use hickory_proto::rr::{Name, RData, RecordType};
use hickory_proto::serialize::binary::BinDecodable;

use super::Tailnet;
use super::settings::{NameServer, Transport};
use crate::host::{Datagrams, Host, Stream};

/// Queries offer no more than the classic 512 bytes; this leaves room for a server that sends more.
const MAX_DATAGRAM_SIZE: usize = 4096;

/// A server's last word on one family. An error is a reason to ask again; an empty answer is not.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Answer {
    pub(super) addresses: Vec<IpAddr>,
    /// The shortest TTL of the records that make up the answer.
    pub(super) ttl: Option<u32>,
}

pub(super) async fn ask<H: Host>(
    host: &H,
    server: NameServer,
    transport: Transport,
    name: &str,
    kind: RecordType,
) -> io::Result<Answer> {
    let question = question(host, name, kind)?;
    let mut reply = match transport {
        Transport::Udp => over_udp(host, server, &question).await?,
        Transport::Tcp => over_tcp(host, server, &question).await?,
    };
    if reply.metadata.truncation {
        reply = over_tcp(host, server, &question).await?;
    }
    answer_in(&reply)
}

pub(super) async fn ask_exit_node<H: Host>(
    host: &H,
    tailnet: &Tailnet<H>,
    name: &str,
    kind: RecordType,
) -> io::Result<Answer> {
    let mut question = question(host, name, kind)?;
    // The exit node asks its own resolver over UDP, and a truncated set cannot be judged.
    question.edns.get_or_insert_default().set_max_payload(MAX_DATAGRAM_SIZE as u16);
    let bytes = tailnet.ask_resolver(&question.to_vec().map_err(io::Error::other)?).await?;
    answer_in(&whole_reply_to(&question, &bytes)?)
}

fn question(host: &impl Host, name: &str, kind: RecordType) -> io::Result<Message> {
    let name = Name::from_labels(name.split('.').map(str::as_bytes)).map_err(io::Error::other)?;
    let mut question = Message::new(host.random() as u16, MessageType::Query, OpCode::Query);
    question.metadata.recursion_desired = true;
    question.add_query(Query::query(name, kind));
    Ok(question)
}

async fn over_udp<H: Host>(
    host: &H,
    server: NameServer,
    question: &Message,
) -> io::Result<Message> {
    let socket = host.datagrams(server.address())?;
    socket.send(&question.to_vec().map_err(io::Error::other)?).await?;
    let mut buffer = vec![0; MAX_DATAGRAM_SIZE];
    loop {
        let length = socket.receive(&mut buffer).await?;
        if let Some(reply) = reply_to(question, &buffer[..length]) {
            return Ok(reply);
        }
    }
}

async fn over_tcp<H: Host>(
    host: &H,
    server: NameServer,
    question: &Message,
) -> io::Result<Message> {
    let bytes = question.to_vec().map_err(io::Error::other)?;
    let stream = host.connect(server.address()).await?;
    stream.write_all(&[&(bytes.len() as u16).to_be_bytes(), &bytes[..]].concat()).await?;
    let mut buffer = BytesMut::new();
    loop {
        if let Some((length, rest)) = buffer.split_first_chunk()
            && let Some(message) = rest.get(..u16::from_be_bytes(*length).into())
        {
            return whole_reply_to(question, message);
        }
        if stream.read(&mut buffer, MAX_DATAGRAM_SIZE).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
}

fn whole_reply_to(question: &Message, bytes: &[u8]) -> io::Result<Message> {
    let whole = reply_to(question, bytes).filter(|reply| !reply.metadata.truncation);
    whole.ok_or_else(|| io::ErrorKind::InvalidData.into())
}

/// `None` for a stray, forged or broken message.
fn reply_to(question: &Message, bytes: &[u8]) -> Option<Message> {
    let metadata = Header::from_bytes(bytes).ok()?.metadata;
    if metadata.id != question.metadata.id || metadata.message_type != MessageType::Response {
        return None;
    }
    match Message::from_vec(bytes) {
        Ok(reply) if is_bare_error(&reply) => Some(reply),
        Ok(reply) => (reply.queries == question.queries).then_some(reply),
        // Some servers cut a truncated reply in the middle of a record.
        Err(_) if metadata.truncation => {
            Some(Message::response(metadata.id, OpCode::Query).truncate())
        }
        Err(_) => None,
    }
}

/// Some servers turn a client away without repeating its question.
fn is_bare_error(reply: &Message) -> bool {
    use ResponseCode::{FormErr, NotImp, Refused, ServFail};
    reply.queries.is_empty()
        && matches!(reply.metadata.response_code, FormErr | NotImp | Refused | ServFail)
}

/// A server that neither recurses nor holds the zone has said nothing about the name.
fn is_referral(reply: &Message) -> bool {
    let metadata = &reply.metadata;
    metadata.response_code == ResponseCode::NoError
        && reply.answers.is_empty()
        && !metadata.authoritative
        && !metadata.recursion_available
}

fn answer_in(reply: &Message) -> io::Result<Answer> {
    let code = reply.metadata.response_code;
    if !matches!(code, ResponseCode::NoError | ResponseCode::NXDomain) {
        return Err(io::Error::other(code.to_str()));
    }
    if is_referral(reply) {
        return Err(io::Error::other("the server does not recurse"));
    }
    // The server has followed any CNAME chain. Whatever address it lists is judged.
    let addresses = reply.answers.iter().filter_map(|record| record.data.ip_addr()).collect();
    let ttl_of_absence = reply.authorities.iter().filter_map(|record| match &record.data {
        RData::SOA(soa) => Some(record.ttl.min(soa.minimum)),
        _ => None,
    });
    let ttl = reply.answers.iter().map(|record| record.ttl).chain(ttl_of_absence).min();
    Ok(Answer { addresses, ttl })
}

#[cfg(test)]
mod tests {
    use hickory_proto::rr::Record;
    use hickory_proto::rr::rdata::{A, SOA};

    use super::*;

    fn message(id: u16, kind: MessageType, name: &str) -> Message {
        let mut message = Message::new(id, kind, OpCode::Query);
        message.add_query(Query::query(name.parse().unwrap(), RecordType::A));
        message
    }

    #[test]
    fn only_a_reply_to_this_very_question_counts() {
        let question = message(7, MessageType::Query, "a.example.");
        let counts = |reply: Message| reply_to(&question, &reply.to_vec().unwrap()).is_some();
        assert!(counts(message(7, MessageType::Response, "A.Example.")));
        assert!(!counts(message(8, MessageType::Response, "a.example.")));
        assert!(!counts(message(7, MessageType::Response, "b.example.")));
        assert!(!counts(message(7, MessageType::Query, "a.example.")));
    }

    #[test]
    fn reply_without_the_question_counts_only_as_an_error_with_the_right_id() {
        let question = message(7, MessageType::Query, "a.example.");
        let counts = |id, code| {
            let bare = Message::error_msg(id, OpCode::Query, code);
            reply_to(&question, &bare.to_vec().unwrap()).is_some()
        };
        assert!(counts(7, ResponseCode::Refused));
        assert!(!counts(8, ResponseCode::Refused));
        assert!(!counts(7, ResponseCode::NoError));
        assert!(!counts(7, ResponseCode::NXDomain));
    }

    #[test]
    fn reply_cut_inside_a_record_still_says_that_it_is_truncated() {
        let mut reply = message(7, MessageType::Response, "a.example.");
        reply.metadata.truncation = true;
        reply.add_answer(Record::from_rdata(Name::root(), 5, RData::A(A::new(1, 1, 1, 1))));
        let bytes = reply.to_vec().unwrap();
        let seen =
            reply_to(&message(7, MessageType::Query, "a.example."), &bytes[..bytes.len() - 2]);
        assert!(seen.unwrap().metadata.truncation);
    }

    #[test]
    fn empty_answer_lasts_as_long_as_its_zone_says() {
        let mut reply = message(7, MessageType::Response, "a.example.");
        reply.metadata.recursion_available = true;
        let soa = SOA::new(Name::root(), Name::root(), 1, 1, 1, 1, 20);
        reply.add_authority(Record::from_rdata(Name::root(), 300, RData::SOA(soa)));
        assert_eq!(answer_in(&reply).unwrap(), Answer { addresses: vec![], ttl: Some(20) });
    }
}
