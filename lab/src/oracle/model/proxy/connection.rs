//! Cuts what a gateway did for one client connection into one transfer for each request.

use std::ops::Range;

use super::grants::Grants;
use super::http::{Author, Body, Flaw, Head};
use super::leg::Leg;
use super::life::Life;
use super::request::{PlainTunnel, Request};
use super::socket::{Call, Moment, Pipe, within};
use crate::addresses::PROXY_PORT;
use crate::trace::SyscallKind;

pub(super) struct Connection<'a> {
    pub(super) pipe: &'a Pipe<'a>,
    pub(super) transfers: Vec<Transfer<'a>>,
    /// False if more passed than the trace keeps, so that its last transfer has no known end.
    pub(super) is_known: bool,
}

pub(super) struct Transfer<'a> {
    pub(super) client: &'a Pipe<'a>,
    /// From when the gateway had its first byte. [`Moment::NEVER`] if it answered before any.
    pub(super) first_byte: Moment,
    /// When the gateway had its whole head, or else when it answered.
    pub(super) begin: Moment,
    /// Its last call, or [`Moment::NEVER`] if it took the rest of the connection.
    pub(super) end: Moment,
    pub(super) request: Result<Request<'a>, Flaw>,
    pub(super) reply: Reply<'a>,
    pub(super) calls: &'a [Call],
    /// Those that it opened.
    pub(super) legs: Vec<Leg<'a>>,
    /// Those that it wrote its request to, or that its tunnel leads through.
    pub(super) uses: Vec<Use<'a>>,
    pub(super) is_plain_tunnel: bool,
}

/// What the client was sent.
pub(super) struct Reply<'a> {
    pub(super) interim: Vec<Head<'a>>,
    pub(super) head: Result<Head<'a>, Flaw>,
    pub(super) body: Option<Body<'a>>,
}

/// The part of a connection to a site that one transfer took.
#[derive(Clone)]
pub(super) struct Use<'a> {
    pub(super) leg: Leg<'a>,
    pub(super) start: Moment,
    pub(super) written: Range<usize>,
    pub(super) read: Range<usize>,
}

/// How far a connection has been followed.
struct Cursor<'a> {
    life: &'a Life<'a>,
    grants: &'a Grants,
    client: &'a Pipe<'a>,
    calls: &'a [Call],
    /// When the gateway stopped serving it.
    goodbye: Moment,
    since: Moment,
    read: usize,
    written: usize,
    tunnel: Option<PlainTunnel<'a>>,
    last_used: Option<Leg<'a>>,
}

/// In the order in which they were accepted.
pub(super) fn connections<'a>(life: &'a Life<'a>, grants: &'a Grants) -> Vec<Connection<'a>> {
    let is_client = |pipe: &&Pipe<'_>| {
        pipe.calls[0].kind == SyscallKind::Accepted && pipe.traffic.socket.to.port() == PROXY_PORT
    };
    let mut clients = Vec::from_iter(life.pipes.values().filter(is_client));
    clients.sort_by_key(|pipe| pipe.opened());
    clients.into_iter().map(|client| Cursor::new(life, grants, client).follow()).collect()
}

impl<'a> Cursor<'a> {
    fn new(life: &'a Life<'a>, grants: &'a Grants, client: &'a Pipe<'a>) -> Self {
        // A connection has a task of its own, unless it is turned away by the one that accepted it.
        let calls = match client.calls.get(1) {
            Some(call) if call.task != client.calls[0].task => &life.calls_by_task[&call.task],
            _ => &client.calls,
        };
        let since = client.opened();
        let goodbye = client.next(since, Call::is_goodbye);
        Self {
            life,
            grants,
            client,
            calls,
            goodbye,
            since,
            read: 0,
            written: 0,
            tunnel: None,
            last_used: None,
        }
    }

    fn follow(mut self) -> Connection<'a> {
        let mut connection =
            Connection { pipe: self.client, transfers: Vec::new(), is_known: true };
        while let Some(mut transfer) = self.next_transfer() {
            let is_whole = self.find_end(&mut transfer);
            self.find_sites(&mut transfer);
            self.last_used = transfer.uses.last().map(|used| used.leg).or(self.last_used);
            let are_sites_kept = transfer.uses.iter().all(|used| used.leg.pipe.is_kept());
            let is_kept = are_sites_kept && (is_whole || self.client.is_kept());
            connection.is_known = is_kept || transfer.opened().is_some();
            let is_last = !is_whole || !transfer.is_followed();
            connection.transfers.push(transfer);
            if is_last || !connection.is_known {
                return connection;
            }
        }
        connection.is_known = self.client.is_kept();
        connection
    }

    fn next_transfer(&mut self) -> Option<Transfer<'a>> {
        let bytes = self.client.read_by(self.goodbye);
        // An empty line may stand between two requests (RFC 9112, section 2.2).
        for stray in *b"\r\n" {
            self.read += usize::from(bytes.get(self.read) == Some(&stray));
        }
        let has_bytes = self.read < bytes.len();
        let answered = within(&self.client.calls, self.since, Moment::NEVER)
            .iter()
            .find(|call| call.moment > self.since && call.is_write());
        let head = Head::of_request(bytes, self.read, Author::Peer);
        let is_cut_off = head.is_err() && !self.client.is_kept();
        if (is_cut_off && self.read > 0) || (!has_bytes && answered.is_none()) {
            return None;
        }
        let read_up_to = |count| self.client.reads.reached(count).max(self.since);
        let begin = match &head {
            Ok(head) => read_up_to(head.end),
            Err(_) => answered.map_or(self.goodbye, |call| call.moment),
        };
        let request = head.map(|head| {
            Request::new(
                self.life,
                self.grants,
                self.client.peer(),
                head,
                self.tunnel.as_ref(),
                begin,
            )
        });
        let method = request.as_ref().map_or("GET", |request| request.head.method);
        Some(Transfer {
            client: self.client,
            first_byte: if has_bytes { read_up_to(self.read + 1) } else { Moment::NEVER },
            begin,
            end: Moment::NEVER,
            reply: Reply::read(&self.client.traffic.written.kept, self.written, method),
            request,
            calls: &[],
            legs: Vec::new(),
            uses: Vec::new(),
            is_plain_tunnel: false,
        })
    }

    /// Moves past the transfer, and says whether it has an end before its connection's.
    fn find_end(&mut self, transfer: &mut Transfer<'a>) -> bool {
        let Some(&Body { end: Ok(written), .. }) = transfer.reply.body.as_ref() else {
            return false;
        };
        let mut end = self.client.writes.reached(written);
        if let Ok(request) = &transfer.request {
            let bytes = &self.client.traffic.read.kept;
            let head = &request.head;
            self.read = head.end;
            if transfer.opened().is_some() {
                let is_plain = bytes.get(head.end).is_some_and(u8::is_ascii_alphabetic);
                self.tunnel = request.plain_tunnel(self.life, end);
                end = end.max(self.client.reads.reached(head.end + 1));
                transfer.is_plain_tunnel = is_plain && self.tunnel.is_some() && end < self.goodbye;
                if !transfer.is_plain_tunnel {
                    return false;
                }
            } else if head.has_request_body() && transfer.is_followed() {
                // A site that says yes early is still sent the rest of the body.
                let Ok(read) = Body::read(bytes, head.end, head.request_framing()).end else {
                    return false;
                };
                self.read = read;
                end = end.max(self.upload(transfer.begin).map_or(Moment::NEVER, |(_, sent)| sent));
            } else if head.has_request_body()
                && let Some((site, sent)) = self.upload(transfer.begin)
            {
                // That is so too if the client has asked for a close.
                end = end.max(sent.min(site.closed()));
            }
        }
        transfer.end = end;
        self.since = end;
        self.written = written;
        end != Moment::NEVER
    }

    /// The connection that a request's body goes to, and when all of it had been sent.
    fn upload(&self, begin: Moment) -> Option<(&'a Pipe<'a>, Moment)> {
        let end_at = |call: &Call| {
            let site = Leg::of(&self.life.pipes[&call.socket]).filter(|leg| !leg.is_for_dns())?;
            let from = site.pipe.writes.total_before(call.moment);
            if from < site.head_written {
                return None;
            }
            let bytes = &site.pipe.traffic.written.kept;
            let head = Head::of_request(bytes, from, Author::Gateway).ok()?;
            let end = Body::read(bytes, head.end, head.request_framing()).end;
            Some((site.pipe, end.map_or(Moment::NEVER, |end| site.pipe.writes.reached(end))))
        };
        let later = within(self.calls, begin, Moment::NEVER).iter();
        let writes = later.filter(|call| call.moment > begin && call.is_write());
        let mut to_sites = writes.filter(|call| call.socket != self.client.number());
        to_sites.find_map(end_at)
    }

    fn find_sites(&self, transfer: &mut Transfer<'a>) {
        let calls = within(self.calls, transfer.begin, transfer.end);
        transfer.calls = calls;
        let dials = calls.iter().filter(|call| call.kind == SyscallKind::Dialled);
        let legs = dials.filter_map(|call| Leg::of(&self.life.pipes[&call.socket]));
        transfer.legs = legs.filter(|leg| !leg.is_for_dns()).collect();
        let end = transfer.end;
        let use_of = |leg: Leg<'a>, start| Use {
            leg,
            start,
            written: leg.pipe.writes.total_before(start)..leg.pipe.writes.total_by(end),
            read: leg.pipe.reads.total_before(start)..leg.pipe.reads.total_by(end),
        };
        if let Some(opened) = transfer.opened() {
            let is_open =
                |leg: &&Leg<'_>| leg.established().is_some() && leg.pipe.closed() > opened;
            transfer
                .uses
                .extend(transfer.legs.iter().find(is_open).map(|&leg| use_of(leg, opened)));
            return;
        }
        for leg in self.last_used.into_iter().chain(transfer.legs.clone()) {
            let Some(established) = leg.established() else { continue };
            let from = established.max(transfer.begin);
            let start = leg.pipe.next(from, |call| call.is_write() && call.moment > from);
            if start <= end && start != Moment::NEVER {
                transfer.uses.push(use_of(leg, start));
            }
        }
    }
}

impl<'a> Reply<'a> {
    fn read(bytes: &'a [u8], start: usize, method: &str) -> Self {
        let mut interim = Vec::<Head<'_>>::new();
        loop {
            let from = interim.last().map_or(start, |last| last.end);
            match Head::of_response(bytes, from, Author::Gateway) {
                Ok(head) if head.status < 200 => interim.push(head),
                head => {
                    let body = head.as_ref().ok().and_then(|head| {
                        Some(Body::read(bytes, head.end, head.response_framing(method).ok()?))
                    });
                    return Self { interim, head, body };
                }
            }
        }
    }
}

impl<'a> Transfer<'a> {
    /// When the client had the 200 that opens its tunnel, if it did.
    pub(super) fn opened(&self) -> Option<Moment> {
        let is_connect = self.request.as_ref().is_ok_and(|request| request.head.is_connect());
        let head = self.reply.head.as_ref().ok().filter(|head| is_connect && head.status == 200)?;
        Some(self.client.writes.reached(head.end))
    }

    /// Whether the client was told that it may send another request.
    pub(super) fn is_followed(&self) -> bool {
        self.reply.head.as_ref().is_ok_and(Head::keeps_alive)
    }

    /// The gateway's first try to write to the client or to close, after this moment.
    pub(super) fn next_word(&self, after: Moment) -> Moment {
        self.client
            .next(after, |call| call.moment > after && (call.is_write() || call.is_goodbye()))
    }

    /// The bytes that it moved to and from its site, each with the moment at which they count.
    pub(super) fn bytes_moved(&self) -> [Vec<(Range<usize>, Moment)>; 2] {
        let sent = self.uses.iter().flat_map(|it| it.leg.pipe.writes.pieces(it.written.clone()));
        let received = match &self.reply.head {
            _ if self.is_plain_tunnel => Vec::new(),
            Ok(head) if self.opened().is_some() => {
                self.client.writes.pieces(head.end..usize::MAX).collect()
            }
            _ => {
                self.uses.iter().flat_map(|it| it.leg.pipe.reads.pieces(it.read.clone())).collect()
            }
        };
        [sent.collect(), received]
    }
}
