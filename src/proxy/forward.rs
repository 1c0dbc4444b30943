//! One request to a site and its response back, both streamed at once.

use std::future::{pending, poll_fn};
use std::io::Write;
use std::pin::pin;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::deadline::Deadline;
use super::reply::Failure;
use super::transfer::{AllowedTransfer, Direction, Purpose};
use crate::host::{Host, Stream};
use crate::net::http::{Framing, HopFilter, Incoming, Reframer, Request, Response, Wire};
use crate::net::route::Connected;
use crate::policy::{Origin, Refusal};
use crate::sync::{Latch, unless};

const BODY_READ: usize = 32 * 1024;
const TYPICAL_MESSAGE_SIZE: usize = 2 * 1024;
/// An HTTP/1.0 client is shown none, so nothing else would end a flood of them after it has gone.
const MAX_INTERIM_RESPONSES: usize = 100;

/// A connection to a site, and what it was opened for.
pub(super) struct SiteConnection<S> {
    purpose: Purpose,
    connected: Connected<S>,
    /// Whether it has carried no request yet.
    pub(super) is_new: bool,
}

impl<S: Stream> SiteConnection<S> {
    pub(super) fn new(purpose: Purpose, connected: Connected<S>) -> Self {
        Self { purpose, connected, is_new: true }
    }

    /// A plain close would still deliver what is queued (CAP-2).
    pub(super) fn reset(self) {
        self.connected.wire.stream.reset();
    }

    /// Whether a later request may use it (DST-10).
    pub(super) fn may_serve(&self, transfer: &AllowedTransfer<'_, impl Host>) -> bool {
        self.purpose == transfer.purpose()
            && transfer.leads_to(self.connected.address)
            && self.connected.wire.is_quiet()
    }
}

/// How an exchange ended, once the client has the start of the site's response.
pub(super) enum Ending {
    Whole {
        keep_client: bool,
        keep_site: bool,
    },
    /// The framing shows the client that the body is incomplete.
    Cut,
    /// A plain close would look like the body's end, or would still deliver what is queued.
    CutAbruptly,
}

struct Exchange<'a, 'p, H: Host> {
    transfer: &'a AllowedTransfer<'p, H>,
    request: &'a Request,
    deadline: Deadline<'a, H>,
    request_sent: AtomicBool,
    upload_over: Latch,
    /// Set when the response begins; from then on the gateway cannot answer in its place.
    framing_to_client: OnceLock<Framing>,
}

enum BrokenSide {
    /// The sender's body is malformed, or its connection closed too early.
    Body,
    Sender,
    Receiver,
    /// Neither: the transfer may not go on.
    Withdrawn(Failure),
}

pub(super) async fn exchange<H: Host>(
    transfer: &AllowedTransfer<'_, H>,
    request: &Request,
    client: &mut Wire<impl Stream>,
    site: &mut SiteConnection<H::Stream>,
) -> Result<Ending, Failure> {
    transfer.note_address(site.connected.address);
    site.is_new = false;
    let exchange = Exchange {
        transfer,
        request,
        deadline: Deadline::new(transfer, transfer.idle_limit()),
        request_sent: AtomicBool::new(false),
        upload_over: Latch::default(),
        framing_to_client: OnceLock::new(),
    };

    let count = |bytes| transfer.count(Direction::FromSite, bytes);
    let from_client = client.incoming();
    let from_site = Incoming { note: Some(&count), ..site.connected.wire.incoming() };
    let to_client = from_client.stream;
    let to_site = from_site.stream;
    let both_ways = pin!(unless(
        exchange.upload(from_client, to_site),
        exchange.download(from_site, to_client)
    ));
    let outcome = match unless(transfer.withdrawn(), exchange.deadline.guard(both_ways)).await {
        Ok(Some(ended)) => ended.flatten(),
        Ok(None) if exchange.is_waiting_for_answer() => Err(Failure::SiteSilent),
        Ok(None) => Err(Failure::Idle),
        Err(withdrawn) => Err(withdrawn),
    };
    let Some(&framing) = exchange.framing_to_client.get() else { return outcome };
    transfer.note_outcome(outcome.as_ref().map(drop).map_err(|&failure| failure));
    Ok(outcome.unwrap_or_else(|failure| {
        if framing == Framing::UntilClose || failure.is_deliberate() {
            Ending::CutAbruptly
        } else {
            Ending::Cut
        }
    }))
}

impl<H: Host> Exchange<'_, '_, H> {
    fn is_waiting_for_answer(&self) -> bool {
        self.request_sent.load(Relaxed) && self.framing_to_client.get().is_none()
    }

    /// Returns only if the request cannot go on. Otherwise the response decides how things end.
    async fn upload(&self, mut client: Incoming<'_, impl Stream>, site: &impl Stream) -> Failure {
        let request = self.request;
        let hop = HopFilter::new(&request.fields, &["host", "content-length"]);
        let body = Reframer::new(request.framing, request.framing, &hop);
        match self
            .pump(
                request_head(request, &self.transfer.origin, &hop),
                body,
                &mut client,
                site,
                Direction::ToSite,
            )
            .await
        {
            Ok(()) => self.request_sent.store(true, Relaxed),
            Err(BrokenSide::Sender) => return Failure::ClientGone,
            Err(BrokenSide::Body) => {
                return Refusal::BadRequest("The body is malformed or incomplete.").into();
            }
            Err(BrokenSide::Withdrawn(failure)) => return failure,
            // A site may answer without reading the whole request.
            Err(BrokenSide::Receiver) => {}
        }
        self.upload_over.set();
        if self.is_waiting_for_answer() {
            self.deadline.set(self.transfer.answer_limit());
        }
        // A client that resets has given up. One that only closes its side may still be waiting.
        if client.buffer.is_empty() && client.fill(TYPICAL_MESSAGE_SIZE).await.is_err() {
            return Failure::ClientGone;
        }
        pending().await
    }

    async fn download(
        &self,
        mut site: Incoming<'_, impl Stream>,
        client: &impl Stream,
    ) -> Result<Ending, Failure> {
        let request = self.request;
        if !site.has_more().await {
            return Err(Failure::SiteClosed);
        }
        let mut interim = 0;
        let mut client_holds_back = request.fields.has_member("expect", "100-continue");
        let response = loop {
            self.deadline.note_progress();
            let head = site.head(|bytes| Response::parse(bytes, request.is_head())).await;
            let response = head.ok().flatten().ok_or(Failure::SiteInvalid)?;
            self.transfer.check()?;
            if !response.is_interim() {
                break response;
            }
            if response.status == 100 {
                client_holds_back = false;
            }
            interim += 1;
            if interim > MAX_INTERIM_RESPONSES {
                return Err(Failure::SiteInvalid);
            }
            if request.is_http_11 {
                let head = response_head(
                    &response,
                    &HopFilter::new(&response.fields, &["content-length"]),
                    Framing::None,
                    true,
                );
                client.write_all(&head).await.map_err(|_| Failure::ClientGone)?;
            }
        };

        let framing = match response.framing {
            Framing::Chunked | Framing::UntilClose if request.is_http_11 => Framing::Chunked,
            Framing::Chunked => Framing::UntilClose,
            same => same,
        };
        let rewritten: &[&str] =
            if response.has_length_of_resource() { &[] } else { &["content-length"] };
        let hop = HopFilter::new(&response.fields, rewritten);
        // A site that says yes early, and stays, still wants the body. After any other early answer
        // the rest of the body is never read, so the client must not send another request.
        let awaits_body = response.status < 300 && response.keeps_alive() && !client_holds_back;
        let keep_client = request.keeps_alive() && (awaits_body || self.request_sent.load(Relaxed));
        let head = response_head(&response, &hop, framing, keep_client);
        self.framing_to_client.get_or_init(|| framing);
        let body = Reframer::new(response.framing, framing, &hop);
        self.pump(head, body, &mut site, client, Direction::FromSite).await.map_err(|broke| {
            match broke {
                BrokenSide::Body | BrokenSide::Sender => Failure::SiteInvalid,
                BrokenSide::Receiver => Failure::ClientGone,
                BrokenSide::Withdrawn(failure) => failure,
            }
        })?;

        if awaits_body {
            self.upload_over.wait().await;
        }
        let request_sent = self.request_sent.load(Relaxed);
        Ok(Ending::Whole {
            keep_client: request_sent && keep_client,
            keep_site: request_sent && response.keeps_alive(),
        })
    }

    /// Sends the head in `out`, then the body. All that is known is sent before waiting for more.
    async fn pump(
        &self,
        mut out: Vec<u8>,
        mut body: Reframer<'_>,
        from: &mut Incoming<'_, impl Stream>,
        to: &impl Stream,
        direction: Direction,
    ) -> Result<(), BrokenSide> {
        loop {
            let fed = body.feed(from.buffer, &mut out);
            self.send(&out, to, direction).await?;
            out.clear();
            fed.map_err(|_| BrokenSide::Body)?;
            if body.is_done() {
                return Ok(());
            }
            if from.fill(BODY_READ).await.map_err(|_| BrokenSide::Sender)? == 0 {
                body.end_of_input(&mut out).map_err(|_| BrokenSide::Body)?;
            }
            self.deadline.note_progress();
        }
    }

    async fn send(
        &self,
        mut bytes: &[u8],
        to: &impl Stream,
        direction: Direction,
    ) -> Result<(), BrokenSide> {
        while !bytes.is_empty() {
            self.transfer.check().map_err(BrokenSide::Withdrawn)?;
            // What comes from a site was counted when it was read.
            let is_counted_here = direction == Direction::ToSite;
            let allowed = if is_counted_here {
                &bytes[..self.transfer.allowance(bytes.len())]
            } else {
                bytes
            };
            let sent =
                poll_fn(|cx| to.poll_write(cx, allowed)).await.map_err(|_| BrokenSide::Receiver)?;
            if is_counted_here {
                self.transfer.count(direction, sent);
            }
            bytes = &bytes[sent..];
            self.deadline.note_progress();
        }
        Ok(())
    }
}

/// `Host` comes from the origin that was judged, never from the client's own field (DST-9).
fn request_head(request: &Request, origin: &Origin, hop: &HopFilter<'_>) -> Vec<u8> {
    let rest = Origin::after_authority(&request.target);
    let path = rest.split_once('#').map_or(rest, |(path, _fragment)| path);
    let path = path.strip_prefix(['/', '\\']).unwrap_or(path);
    let mut head = Vec::with_capacity(TYPICAL_MESSAGE_SIZE);
    let _ = write!(head, "{} /{path} HTTP/1.1\r\nHost: {}\r\n", request.method, origin.authority());
    hop.copy_end_to_end(&request.fields, &mut head);
    request.framing.write_field(&mut head);
    head.extend_from_slice(b"\r\n");
    head
}

fn response_head(
    response: &Response,
    hop: &HopFilter<'_>,
    framing: Framing,
    keep_alive: bool,
) -> Vec<u8> {
    let mut head = Vec::with_capacity(TYPICAL_MESSAGE_SIZE);
    let _ = write!(head, "HTTP/1.1 {} {}\r\n", response.status, response.reason);
    hop.copy_end_to_end(&response.fields, &mut head);
    framing.write_field(&mut head);
    head.extend_from_slice(if keep_alive { b"\r\n" } else { b"Connection: close\r\n\r\n" });
    head
}
