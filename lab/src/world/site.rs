//! Every host in the world. It speaks HTTP and TLS on any address and port, so that a wrong dial
//! succeeds and is seen.

use std::future::{pending, poll_fn};
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use egress_gateway::host::{Listener, Stream};
use futures_util::FutureExt;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_rustls::LazyConfigAcceptor;

use super::{response, tls};
use crate::net::{Io, Stage};
use crate::scenario::{Hostname, Page, Sites};
use crate::trace::{Response, What, field};

const TLS_HANDSHAKE: u8 = 0x16;
/// Above what a gateway should let through, so that it is not the site that refuses.
const MOST_FIELDS: usize = 400;

/// Starts accepting connections.
pub(crate) fn start<S: Stage>(stage: &S, sites: Arc<Sites>) -> io::Result<()> {
    let (listener, own) = (stage.listen_everywhere()?, stage.clone());
    stage.spawn(async move {
        while let Ok(stream) = listener.accept().await {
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
    /// Set when a page is raw bytes, for which the connection is taken from hyper.
    raw: OnceLock<Bytes>,
}

async fn accept<S: Stage>(stage: S, sites: Arc<Sites>, stream: S::Stream) -> io::Result<()> {
    let at = stream.local_addr()?;
    let mut io = Io::new(stream);
    let tls = io.fill_buf().await?.first() == Some(&TLS_HANDSHAKE);
    let visit = Arc::new(Visit { stage, sites, at, tls, raw: OnceLock::new() });
    if !tls {
        return visit.serve(io).await;
    }
    let handshake = LazyConfigAcceptor::new(rustls::server::Acceptor::default(), io).await?;
    let server_name = handshake.client_hello().server_name().map(str::to_owned);
    let config = tls::server(&server_name.clone().unwrap_or_else(|| at.ip().to_string()))
        .map_err(io::Error::other)?;
    visit.stage.record(What::Hello { at, server_name });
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
            .max_headers(MOST_FIELDS)
            .serve_connection(TokioIo::new(io), service);
        let raw = poll_fn(|cx| match (connection.poll_unpin(cx), self.raw.get()) {
            (Poll::Pending, None) => Poll::Pending,
            (_, raw) => Poll::Ready(raw),
        });
        let Some(raw) = raw.await else { return Ok(()) };
        let mut io = connection.into_parts().io.into_inner();
        io.write_all(raw).await?;
        io.shutdown().await
    }

    async fn respond(
        self: Arc<Self>,
        request: hyper::Request<Incoming>,
    ) -> io::Result<hyper::Response<Full<Bytes>>> {
        let (head, body) = request.into_parts();
        let lossy = |value: &hyper::header::HeaderValue| {
            String::from_utf8_lossy(value.as_bytes()).into_owned()
        };
        let fields: Vec<_> =
            head.headers.iter().map(|(name, value)| (name.to_string(), lossy(value))).collect();
        let page = self.page(field(&fields, "host").as_deref(), &head.uri);
        let (at, method, target) = (self.at, head.method.as_str(), head.uri.to_string());
        self.stage.record(What::SiteRequest {
            at,
            tls: self.tls,
            method: method.to_owned(),
            target,
            fields,
        });
        body.collect().await.map_err(io::Error::other)?;

        match page {
            Page::Raw(bytes) => {
                let response = response::read(&mut &bytes[..], method).await.ok();
                self.stage.record(What::SiteResponse { at, response });
                self.raw.get_or_init(|| bytes);
                pending().await
            }
            Page::Http { status, fields, body, delay } => {
                self.stage.sleep(delay).await;
                let head = fields.iter().fold(hyper::Response::builder(), |head, (name, value)| {
                    head.header(name, value.as_bytes())
                });
                let sent_body =
                    if response::has_body(method, status) { body.clone() } else { Bytes::new() };
                let response = Some(Response { status, fields, body: sent_body, is_whole: true });
                self.stage.record(What::SiteResponse { at, response });
                head.status(status).body(Full::new(body)).map_err(io::Error::other)
            }
        }
    }

    /// A site is found by the request's `Host`, or else by the address that was dialled.
    fn page(&self, host_field: Option<&str>, uri: &hyper::Uri) -> Page {
        let plain = |status, text| Page::Http {
            status,
            fields: Vec::new(),
            body: Bytes::from(text),
            delay: Duration::ZERO,
        };
        let named =
            host_field.and_then(Hostname::of_authority).and_then(|(host, _)| self.sites.get(&host));
        let Some(pages) = named.or_else(|| self.sites.get(&Hostname::Address(self.at.ip()))) else {
            return plain(200, "ok\n");
        };
        let with_query = uri.path_and_query().and_then(|whole| pages.get(whole.as_str()));
        with_query
            .or_else(|| pages.get(uri.path()))
            .cloned()
            .unwrap_or_else(|| plain(404, "not found\n"))
    }
}
