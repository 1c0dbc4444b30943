//! One connection to the proxy, and the requests that are made on it.

use std::fmt::Write;
use std::time::Duration;

use futures_util::FutureExt;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};
use tokio_rustls::TlsConnector;

use super::{response, tls};
use crate::addresses::TABLE;
use crate::net::{Io, Stage};
use crate::scenario::{Hostname, Origin, Request, TypedUrl};
use crate::trace::{Asked, Got, Purpose, Response, Trouble, What, field};

/// Longer than any limit of the gateway, so that it is the gateway's limits that show.
const PATIENCE: Duration = Duration::from_secs(24 * 3600);
/// Time for what a request set off to play out, so that it is not put down to the next one.
pub(super) const SETTLE: Duration = Duration::from_millis(50);

trait Duplex: AsyncBufRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncBufRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// Like a browser's, it is opened when needed, and again if it can no longer serve.
pub(super) struct Connection<S> {
    stage: S,
    link: Option<Link>,
}

struct Link {
    io: Box<dyn Duplex>,
    mode: Mode,
    /// Raw bytes whose responses have not been read yet.
    unanswered: Vec<u8>,
}

#[derive(PartialEq)]
enum Mode {
    Proxy,
    Tls {
        target: String,
    },
    /// A bare tunnel, or about to be closed. Only raw bytes are still sent on it.
    Spent,
}

impl<S: Stage> Connection<S> {
    pub(super) fn new(stage: &S) -> Self {
        Self { stage: stage.clone(), link: None }
    }

    /// One request, by `CONNECT` and TLS if its URL is https.
    pub(super) async fn fetch(&mut self, request: &Request, purpose: Purpose) -> Option<Response> {
        let label = request.url.to_string();
        let asked = Asked { origins: Vec::from_iter(Origin::of_url(&label)), label, purpose };
        let (stage, mut got) = (self.stage.clone(), Got::default());
        got.trouble = attempt(&stage, asked, self.try_fetch(request, &mut got)).await;
        let response = got.responses.first().cloned();
        self.finish(got).await;
        response
    }

    /// A bare `CONNECT`.
    pub(super) async fn open(&mut self, target: &str) {
        let origins = Vec::from_iter(Origin::of_request("CONNECT", target));
        let asked = Asked { label: target.to_owned(), purpose: Purpose::Tunnel, origins };
        let (stage, mut got) = (self.stage.clone(), Got::default());
        got.trouble = attempt(&stage, asked, async {
            let response = self.link_in(&Mode::Proxy).await?.connect(target).await?;
            got.is_bare_tunnel = response::opens_tunnel("CONNECT", response.status);
            got.responses.push(response);
            Ok(())
        })
        .await;
        self.finish(got).await;
    }

    /// Sends bytes, and reads a response for each line among them that looks like a request line.
    pub(super) async fn raw(&mut self, bytes: &[u8], awaited: bool) {
        let earlier = self.link.as_mut().map(|link| std::mem::take(&mut link.unanswered));
        let unanswered = [&earlier.unwrap_or_default(), bytes].concat();
        let text = String::from_utf8_lossy(&unanswered);
        let requests = request_lines(&text);
        let origins = requests
            .iter()
            .filter_map(|(method, target)| Origin::of_request(method, target))
            .collect();
        let asked =
            Asked { label: format!("{} raw bytes", bytes.len()), purpose: Purpose::Raw, origins };
        let (stage, mut got) = (self.stage.clone(), Got::default());
        got.trouble = attempt(&stage, asked, async {
            let link = match &mut self.link {
                Some(link) => link,
                none => none.insert(Link::open(&stage).await?),
            };
            link.send(bytes).await;
            if !awaited {
                link.unanswered.clone_from(&unanswered);
                return Err(Trouble::Unawaited);
            }
            link.read_all(&requests, &mut got).await
        })
        .await;
        self.finish(got).await;
    }

    async fn try_fetch(&mut self, request: &Request, got: &mut Got) -> Result<(), Trouble> {
        let url = &request.url;
        let mode =
            if url.is_https() { Mode::Tls { target: url.tunnel_target() } } else { Mode::Proxy };
        let link = self.link_in(&mode).await?;
        if link.mode != mode {
            let response = link.connect(&url.tunnel_target()).await?;
            if !response::opens_tunnel("CONNECT", response.status) {
                got.responses.push(response);
                return Ok(());
            }
            let tunnel = std::mem::replace(&mut link.io, Box::new(tokio::io::empty()));
            link.io = Box::new(
                TlsConnector::from(tls::client()).connect(server_name(url)?, tunnel).await?,
            );
            link.mode = mode;
        }
        link.send(&message(request)).await;
        link.read(&request.method, got).await
    }

    /// A link that is in this mode, or that can still be brought into it.
    async fn link_in(&mut self, mode: &Mode) -> Result<&mut Link, Trouble> {
        let kept = self.link.take().filter(|link| link.mode == *mode || link.mode == Mode::Proxy);
        let idle =
            kept.and_then(|mut link| link.io.fill_buf().now_or_never().is_none().then_some(link));
        Ok(self.link.insert(match idle {
            Some(link) => link,
            None => Link::open(&self.stage).await?,
        }))
    }

    async fn finish(&mut self, got: Got) {
        if let (Some(link), Some(Trouble::Closed | Trouble::Garbled(_) | Trouble::GaveUp)) =
            (&mut self.link, &got.trouble)
        {
            link.mode = Mode::Spent;
        }
        self.stage.record(What::Got(got));
        self.stage.sleep(SETTLE).await;
    }
}

async fn attempt(
    stage: &impl Stage,
    asked: Asked,
    work: impl Future<Output = Result<(), Trouble>> + Send,
) -> Option<Trouble> {
    stage.record(What::Asked(asked));
    stage.within(PATIENCE, work).await.unwrap_or(Err(Trouble::GaveUp)).err()
}

impl Link {
    async fn open(stage: &impl Stage) -> Result<Self, Trouble> {
        let stream = stage
            .connect(TABLE.proxy())
            .await
            .map_err(|error| Trouble::Garbled(format!("no proxy: {error}")))?;
        Ok(Self { io: Box::new(Io::new(stream)), mode: Mode::Proxy, unanswered: Vec::new() })
    }

    /// A failed write is not the end: the response that explains it may be waiting.
    async fn send(&mut self, bytes: &[u8]) {
        if self.io.write_all(bytes).await.is_ok() {
            let _ = self.io.flush().await;
        }
    }

    async fn connect(&mut self, target: &str) -> Result<Response, Trouble> {
        self.mode = Mode::Spent;
        self.send(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n").as_bytes()).await;
        response::read(&mut self.io, "CONNECT").await
    }

    async fn read(&mut self, method: &str, got: &mut Got) -> Result<(), Trouble> {
        let response = response::read(&mut self.io, method).await?;
        let closes = field(&response.fields, "connection")
            .is_some_and(|value| value.eq_ignore_ascii_case("close"));
        if closes || method == "CONNECT" {
            self.mode = Mode::Spent;
        }
        let is_whole = response.is_whole;
        got.responses.push(response);
        if is_whole { Ok(()) } else { Err(Trouble::Closed) }
    }

    async fn read_all(&mut self, requests: &[(&str, &str)], got: &mut Got) -> Result<(), Trouble> {
        let count = requests.len().max(1);
        for index in 0..count {
            let method = requests.get(index).map_or("GET", |(method, _)| method);
            self.read(method, got).await?;
            let opened = got
                .responses
                .last()
                .is_some_and(|last| response::opens_tunnel(method, last.status));
            if opened && index + 1 < count {
                got.responses.pop();
            } else if opened {
                got.is_bare_tunnel = got.responses.len() == 1;
            }
        }
        Ok(())
    }
}

/// The method and target of each line that could be a request line.
fn request_lines(text: &str) -> Vec<(&str, &str)> {
    let lines = text.lines().filter_map(|line| line.rsplit_once(" HTTP/")?.0.split_once(' '));
    lines.filter(|(method, _)| !method.ends_with(':')).collect()
}

fn server_name(url: &TypedUrl) -> Result<ServerName<'static>, Trouble> {
    let name = Hostname::of_authority(url.host_field())
        .and_then(|(host, _)| host.to_string().try_into().ok());
    name.ok_or_else(|| Trouble::Garbled("the host cannot be a TLS server name".to_owned()))
}

fn message(request: &Request) -> Vec<u8> {
    let Request { method, url, fields, body } = request;
    let target = if url.is_https() { url.path().to_owned() } else { url.to_string() };
    let mut head = format!("{method} {target} HTTP/1.1\r\n");
    if field(fields, "host").is_none() {
        let _ = write!(head, "Host: {}\r\n", url.host_field());
    }
    for (name, value) in fields {
        let _ = write!(head, "{name}: {value}\r\n");
    }
    if !body.is_empty() {
        let _ = write!(head, "Content-Length: {}\r\n", body.len());
    }
    [head.as_bytes(), b"\r\n", body].concat()
}
