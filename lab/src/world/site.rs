//! Every host in the world. It speaks HTTP and TLS on any address and port, so that a wrong dial
//! succeeds and is seen.

use std::future::{pending, poll_fn};
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use egress_gateway::host::Listener;
use encoding_rs::Encoding;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio_rustls::LazyConfigAcceptor;

use super::{parts, response, tls};
use crate::net::{Io, Stage};
use crate::scenario::{Conduct, Field, Page, Payload, Sites, with_canaries_encoded};
use crate::trace::{Body, Encounter, EventKind, Response, field, has_login, is_gateways_own};

/// What a `websocket` step sends, and the site sends back: "hello", masked with zeros.
pub(super) const WEBSOCKET_FRAME: &[u8] = b"\x81\x85\0\0\0\0hello";
/// Here a site speaks first, as a mail server does.
pub(super) const GREETING_PORT: u16 = 25;
/// Long enough for the gateway to have read what came before.
const PAUSE_BEFORE_THEN: Duration = Duration::from_millis(20);
const TLS_HANDSHAKE: u8 = 0x16;
/// Above what a gateway should let through, so that it is not the site that refuses.
const MAX_FIELDS: usize = 400;

type Pieces = StreamBody<BoxStream<'static, io::Result<Frame<Bytes>>>>;

/// Starts accepting connections.
pub(crate) fn start<S: Stage>(stage: &S, sites: Arc<Sites>) -> io::Result<()> {
    let listener = stage.listen_everywhere()?;
    let own = stage.clone();
    stage.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            // What a peer does wrong is for the oracle to judge.
            own.spawn(accept(own.clone(), Arc::clone(&sites), stream).map(drop));
        }
    });
    Ok(())
}

struct Visit<S> {
    stage: S,
    sites: Arc<Sites>,
    at: SocketAddr,
    tls: bool,
    /// Whether the gateway speaks for itself here, and not for a client.
    is_gateways_own: AtomicBool,
    /// Set when the connection is to be taken from hyper.
    takeover: OnceLock<Takeover>,
}

enum Takeover {
    Raw {
        parts: [Bytes; 2],
        then: Bytes,
        method: String,
        after_close: bool,
        breaks_off: bool,
        stalls: bool,
        early: bool,
    },
    WebSocket,
}

async fn accept<S: Stage>(stage: S, sites: Arc<Sites>, stream: S::Stream) -> io::Result<()> {
    let at = S::dialled(&stream);
    let mut io = Io::new(stream);
    if at.port() == GREETING_PORT {
        io.write_all(b"220 ready\r\n").await?;
    }
    let tls = io.fill_buf().await?.first() == Some(&TLS_HANDSHAKE);
    let (is_gateways_own, takeover) = Default::default();
    let visit = Arc::new(Visit { stage, sites, at, tls, is_gateways_own, takeover });
    if !tls {
        // Unless the stream takes vectored writes, as this one does, hyper copies each whole piece.
        return visit.serve(BufWriter::new(io)).await;
    }
    let handshake = LazyConfigAcceptor::new(rustls::server::Acceptor::default(), io).await?;
    let server_name = handshake.client_hello().server_name().map(str::to_owned);
    let config = tls::server(&server_name.clone().unwrap_or_else(|| at.ip().to_string()))
        .map_err(io::Error::other)?;
    visit.stage.record(EventKind::Hello { at, server_name });
    visit.serve(handshake.into_stream(config).await?).await
}

impl<S: Stage> Visit<S> {
    async fn serve(
        self: Arc<Self>,
        io: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        let visit = Arc::clone(&self);
        let service = service_fn(move |request| Arc::clone(&visit).respond(request));
        let mut connection = http1::Builder::new()
            .auto_date_header(false)
            .half_close(true)
            .max_headers(MAX_FIELDS)
            .serve_connection(TokioIo::new(io), service);
        let takeover = poll_fn(|cx| match (connection.poll_unpin(cx), self.takeover.get()) {
            (Poll::Pending, None) => Poll::Pending,
            (_, takeover) => Poll::Ready(takeover),
        });
        match takeover.await {
            Some(takeover) => {
                self.take_over(takeover, connection.into_parts().io.into_inner()).await
            }
            None => Ok(()),
        }
    }

    async fn take_over(
        &self,
        takeover: &Takeover,
        mut io: impl AsyncRead + AsyncWrite + Send + Unpin,
    ) -> io::Result<()> {
        match takeover {
            Takeover::Raw { parts, then, method, after_close, breaks_off, stalls, early } => {
                if *after_close {
                    tokio::io::copy(&mut io, &mut tokio::io::sink()).await?;
                }
                let mut whole = AsyncReadExt::chain(
                    AsyncReadExt::chain(&parts[0][..], &parts[1][..]),
                    &then[..],
                );
                self.record_response(response::read(&mut whole, method).await.ok());
                parts::write(&mut io, parts).await?;
                if !then.is_empty() {
                    self.stage.sleep(PAUSE_BEFORE_THEN).await;
                    parts::write(&mut io, std::slice::from_ref(then)).await?;
                }
                if *stalls && *early {
                    tokio::io::copy(&mut io, &mut tokio::io::sink()).await?;
                }
                if *stalls {
                    pending::<()>().await;
                }
                if *breaks_off {
                    return Ok(());
                }
            }
            Takeover::WebSocket => {
                io.write_all(b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n").await?;
                io.flush().await?;
                let mut frame = [0; WEBSOCKET_FRAME.len()];
                io.read_exact(&mut frame).await?;
                self.record_response(Some(Response {
                    body: frame[..].into(),
                    ..Response::new(101, Vec::new())
                }));
                io.write_all(&frame).await?;
            }
        }
        io.shutdown().await
    }

    async fn respond(
        self: Arc<Self>,
        request: hyper::Request<Incoming>,
    ) -> io::Result<hyper::Response<Pieces>> {
        let (head, body) = request.into_parts();
        let fields = owned(&head.headers);
        let method = head.method.to_string();
        let target = head.uri.to_string();
        let page = self.page(&fields, &target);
        self.is_gateways_own.store(is_gateways_own(&fields), Relaxed);
        self.record(EventKind::SiteRequest {
            at: self.at,
            tls: self.tls,
            method: method.clone(),
            target,
            fields,
        });
        if !matches!(page, Page::Raw { early: true, .. }) {
            self.receive(body).await?;
        }

        let takeover = match page {
            _ if head.headers.contains_key("sec-websocket-key")
                && !matches!(page, Page::Http { status: 401, .. }) =>
            {
                Takeover::WebSocket
            }
            Page::Raw { bytes, filler, then, after_close, breaks_off, stalls, early } => {
                let parts = [bytes, filler];
                Takeover::Raw { parts, then, method, after_close, breaks_off, stalls, early }
            }
            Page::Http { status, fields, payload, delay, stalls, .. } => {
                self.stage.sleep(delay).await;
                let mut head =
                    fields.iter().fold(hyper::Response::builder(), |head, (name, value)| {
                        head.header(name, value.as_bytes())
                    });
                if !payload.is_chunked && !stalls && response::has_body("GET", status) {
                    head = head.header("content-length", payload.length);
                }
                let payload =
                    if response::has_body(&method, status) { payload } else { Payload::default() };
                let pieces = self.pieces(Response::new(status, fields), &payload, stalls);
                return head.status(status).body(pieces).map_err(io::Error::other);
            }
        };
        self.takeover.get_or_init(|| takeover);
        pending().await
    }

    async fn receive(&self, mut incoming: Incoming) -> io::Result<()> {
        let mut body = Body::default();
        let mut trailers = Vec::new();
        while let Some(frame) = incoming.frame().await.transpose().map_err(io::Error::other)? {
            body.push(frame.data_ref().map_or(&[], |data| data));
            trailers.extend(frame.trailers_ref().map(owned).unwrap_or_default());
        }
        self.record(EventKind::SiteBody { body, trailers });
        Ok(())
    }

    /// The response is recorded with its last piece, so one that never ends is never recorded.
    fn pieces(self: Arc<Self>, response: Response, payload: &Payload, stalls: bool) -> Pieces {
        let length = payload.length;
        let every = payload.every;
        if length == 0 && !stalls {
            self.record_response(Some(response.clone()));
        }
        let sent = stream::unfold(
            (self, response, payload.pieces()),
            move |(visit, mut response, mut pieces)| async move {
                let piece = pieces.next()?;
                if response.body.length() > 0 {
                    visit.stage.sleep(every).await;
                }
                response.body.push(&piece);
                if response.body.length() == length && !stalls {
                    visit.record_response(Some(response.clone()));
                }
                Some((Ok(Frame::data(piece)), (visit, response, pieces)))
            },
        );
        StreamBody::new(if stalls { sent.chain(stream::pending()).boxed() } else { sent.boxed() })
    }

    fn record_response(&self, response: Option<Response>) {
        self.record(EventKind::SiteResponse { at: self.at, response });
    }

    /// A page's requests can come between a broker's request and its response.
    fn record(&self, what: EventKind) {
        if self.is_gateways_own.load(Relaxed) {
            self.stage.record(EventKind::Encounter(Encounter::OwnRequest));
        }
        self.stage.record(what);
    }

    fn page(&self, request: &[Field], target: &str) -> Page {
        let plain = |status, text| Page::Http {
            status,
            fields: Vec::new(),
            payload: Bytes::from(text).into(),
            delay: Duration::ZERO,
            stalls: false,
            conduct: Conduct::default(),
        };
        let mut page =
            match self.sites.of_request(field(request, "host").as_deref(), self.tls, self.at) {
                Some(pages) => {
                    pages.get(target).cloned().unwrap_or_else(|| plain(404, "not found\n"))
                }
                None => plain(200, "ok\n"),
            };
        match &mut page {
            Page::Http { conduct, .. } if conduct.needs_login && !has_login(request) => {
                return plain(401, "sign in\n");
            }
            Page::Http { conduct, payload, .. } if conduct.echoes => {
                let lines: String =
                    request.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
                let mut text = format!("{target}\n{lines}");
                if let Some(encoding) = conduct.echo_encoding {
                    text = with_canaries_encoded(&text, encoding);
                }
                *payload = Bytes::from(text).into();
            }
            _ => {}
        }
        if let Page::Http { conduct: Conduct { charset: Some(charset), .. }, payload, .. } =
            &mut page
        {
            *payload = in_charset(payload, charset).into();
        }
        page
    }
}

fn in_charset(payload: &Payload, charset: &'static Encoding) -> Bytes {
    let bytes = Vec::from_iter(payload.pieces().flatten());
    let text = String::from_utf8_lossy(&bytes);
    // As on the web, the library reads UTF-16 and does not write it.
    match charset.name() {
        "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => charset.encode(&text).0.into_owned().into(),
    }
}

fn owned(fields: &hyper::HeaderMap) -> Vec<Field> {
    fields
        .iter()
        .map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        })
        .collect()
}
