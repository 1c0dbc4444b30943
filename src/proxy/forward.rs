//! One request to a site and its response back, both streamed at once.

use std::future::{pending, poll_fn};
use std::io::Write;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::select;

use super::body::{Framing, Reframer};
use super::deadline::Deadline;
use super::hop::HopFilter;
use super::message::{Request, Response};
use super::reply::Failure;
use super::wire::{Incoming, Wire};
use crate::host::{Host, Stream};
use crate::policy::{Destination, Origin, Refusal};
use crate::route::Connected;

/// From the end of the request to the start of the answer.
const ANSWER_LIMIT: Duration = Duration::from_secs(15);
const BODY_READ: usize = 32 * 1024;
const USUAL_MESSAGE: usize = 2 * 1024;

/// A connection to a site, and what it was opened for.
pub(super) struct SiteConnection<S> {
    origin: Origin,
    address: SocketAddr,
    wire: Wire<S>,
}

impl<S: Stream> SiteConnection<S> {
    pub(super) fn new(origin: Origin, connected: Connected<S>) -> Self {
        Self { origin, address: connected.address, wire: Wire::new(connected.stream) }
    }

    /// Whether a later request may use it (DST-10).
    pub(super) fn may_serve(&self, origin: &Origin, destination: &Destination) -> bool {
        self.origin == *origin
            && destination.addresses().iter().any(|checked| checked.get() == self.address)
            && self.wire.is_quiet()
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
    /// A plain close would look like the body's end.
    CutUnnoticeably,
}

struct Exchange<'a, H> {
    request: &'a Request,
    deadline: Deadline<'a, H>,
    request_sent: AtomicBool,
    /// Set when the response begins; from then on the gateway cannot answer in its place.
    framing_to_client: OnceLock<Framing>,
}

enum Broke {
    Sender,
    Receiver,
}

pub(super) async fn exchange<H: Host>(
    host: &H,
    request: &Request,
    client: &mut Wire<H::Stream>,
    site: &mut SiteConnection<H::Stream>,
) -> Result<Ending, Failure> {
    let exchange = Exchange {
        request,
        deadline: Deadline::new(host),
        request_sent: AtomicBool::new(false),
        framing_to_client: OnceLock::new(),
    };
    let (from_client, from_site) = (client.incoming(), site.wire.incoming());
    let (to_client, to_site) = (from_client.stream, from_site.stream);
    let upload = pin!(exchange.upload(&site.origin, from_client, to_site));
    let download = pin!(exchange.download(from_site, to_client));
    let outcome = match exchange.deadline.guard(pin!(select(upload, download))).await {
        Some(either) => either.factor_first().0,
        None => Err(Failure::SiteSilent),
    };
    outcome.or_else(|failure| match exchange.framing_to_client.get() {
        None => Err(failure),
        Some(Framing::UntilClose) => Ok(Ending::CutUnnoticeably),
        Some(_) => Ok(Ending::Cut),
    })
}

impl<H: Host> Exchange<'_, H> {
    /// Returns only if the client is at fault. Otherwise the response decides how things end.
    async fn upload(
        &self,
        origin: &Origin,
        client: Incoming<'_, H::Stream>,
        site: &H::Stream,
    ) -> Result<Ending, Failure> {
        let request = self.request;
        let hop = HopFilter::new(&request.fields, &["host", "content-length"]);
        let body = Reframer::new(request.framing, request.framing, &hop);
        match self.pump(request_head(request, origin, &hop), body, client, site).await {
            Ok(()) => self.request_sent.store(true, Relaxed),
            Err(Broke::Sender) => {
                return Err(Refusal::BadRequest("The body is malformed or incomplete.").into());
            }
            // A site may answer without reading the whole request.
            Err(Broke::Receiver) => {}
        }
        if self.framing_to_client.get().is_none() {
            self.deadline.set(ANSWER_LIMIT);
        }
        pending().await
    }

    async fn download(
        &self,
        mut site: Incoming<'_, H::Stream>,
        client: &H::Stream,
    ) -> Result<Ending, Failure> {
        let request = self.request;
        if !site.has_more().await {
            return Err(Failure::SiteClosed);
        }
        let response = loop {
            self.deadline.note_progress();
            let head = site.head(|bytes| Response::parse(bytes, request)).await;
            let response = head.ok().flatten().ok_or(Failure::SiteInvalid)?;
            if !response.is_interim() {
                break response;
            }
            if request.is_http_11 {
                let head = response_head(
                    &response,
                    &HopFilter::new(&response.fields, &[]),
                    Framing::None,
                    true,
                );
                client.write_all(&head).await.map_err(|_| Failure::SiteInvalid)?;
            }
        };

        let framing = match response.framing {
            Framing::Chunked | Framing::UntilClose if request.is_http_11 => Framing::Chunked,
            Framing::Chunked => Framing::UntilClose,
            same => same,
        };
        // Without a body, Content-Length describes the resource and is passed on.
        let rewritten: &[&str] = if framing == Framing::None { &[] } else { &["content-length"] };
        let hop = HopFilter::new(&response.fields, rewritten);
        let head = response_head(&response, &hop, framing, request.keeps_alive());
        self.framing_to_client.get_or_init(|| framing);
        let body = Reframer::new(response.framing, framing, &hop);
        self.pump(head, body, site, client).await.map_err(|_| Failure::SiteInvalid)?;

        let request_sent = self.request_sent.load(Relaxed);
        Ok(Ending::Whole {
            keep_client: request_sent && request.keeps_alive(),
            keep_site: request_sent && response.keeps_alive(),
        })
    }

    /// Sends the head in `out`, then the body. All that is known is sent before waiting for more.
    async fn pump(
        &self,
        mut out: Vec<u8>,
        mut body: Reframer<'_>,
        mut from: Incoming<'_, H::Stream>,
        to: &H::Stream,
    ) -> Result<(), Broke> {
        loop {
            let fed = body.feed(from.buffer, &mut out);
            let mut unsent = out.as_slice();
            while !unsent.is_empty() {
                let sent =
                    poll_fn(|cx| to.poll_write(cx, unsent)).await.map_err(|_| Broke::Receiver)?;
                unsent = &unsent[sent..];
                self.deadline.note_progress();
            }
            out.clear();
            fed.map_err(|_| Broke::Sender)?;
            if body.is_done() {
                return Ok(());
            }
            if from.fill(BODY_READ).await.map_err(|_| Broke::Sender)? == 0 {
                body.end_of_input(&mut out).map_err(|_| Broke::Sender)?;
            }
        }
    }
}

/// `Host` comes from the origin that was judged, never from the client's own field (DST-9).
fn request_head(request: &Request, origin: &Origin, hop: &HopFilter<'_>) -> Vec<u8> {
    let rest = Origin::after_authority(&request.target);
    let path = rest.split_once('#').map_or(rest, |(path, _fragment)| path);
    let path = path.strip_prefix(['/', '\\']).unwrap_or(path);
    let mut head = Vec::with_capacity(USUAL_MESSAGE);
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
    let mut head = Vec::with_capacity(USUAL_MESSAGE);
    let _ = write!(head, "HTTP/1.1 {} {}\r\n", response.status, response.reason);
    hop.copy_end_to_end(&response.fields, &mut head);
    framing.write_field(&mut head);
    head.extend_from_slice(if keep_alive { b"\r\n" } else { b"Connection: close\r\n\r\n" });
    head
}
