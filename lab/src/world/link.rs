//! One open connection to the proxy, and the bytes on it.

use std::fmt::Write;

use bytes::Bytes;
use futures_util::FutureExt;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};
use tokio_rustls::TlsConnector;

use super::{parts, response, tls};

use crate::net::{Io, Stage};
use crate::scenario::{Hostname, Login, Origin, Request, Tls, TypedUrl};
use crate::trace::{Body, Got, Response, Trouble, field};

pub(super) trait Duplex: AsyncBufRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncBufRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(super) struct Link {
    pub(super) io: Box<dyn Duplex>,
    pub(super) mode: Mode,
    /// What the link last asked to be a tunnel to.
    pub(super) tunnel: Option<Origin>,
    /// What was presented when the link became a tunnel.
    pub(super) tunnel_login: Option<Login>,
    /// Raw bytes whose responses have not been read yet.
    pub(super) unanswered: Vec<Bytes>,
}

#[derive(PartialEq)]
pub(super) enum Mode {
    Proxy,
    Tls {
        target: String,
        login: Option<Login>,
    },
    /// A bare tunnel, or about to be closed. Only raw bytes are still sent on it.
    Spent,
}

impl Link {
    pub(super) async fn open(
        stage: &impl Stage,
        proxy: std::net::SocketAddr,
    ) -> Result<Self, Trouble> {
        let io = Box::new(Io::new(stage.connect(proxy).await?));
        Ok(Self { io, mode: Mode::Proxy, tunnel: None, tunnel_login: None, unanswered: Vec::new() })
    }

    pub(super) fn is_idle(&mut self) -> bool {
        self.io.fill_buf().now_or_never().is_none()
    }

    /// Whether the next response on it would be to a request that is sent to the proxy now.
    pub(super) fn takes_request(&mut self) -> bool {
        self.mode == Mode::Proxy && self.unanswered.iter().all(Bytes::is_empty) && self.is_idle()
    }

    /// A failed write is not the end: the response that explains it may be waiting.
    pub(super) async fn send(&mut self, bytes: &[u8]) -> bool {
        self.io.write_all(bytes).await.is_ok() && self.io.flush().await.is_ok()
    }

    /// The same, for bytes that are in several parts.
    pub(super) async fn send_parts(&mut self, parts: &[Bytes]) -> bool {
        parts::write(&mut self.io, parts).await.is_ok()
    }

    /// `authorization` is a whole field line, or empty.
    pub(super) async fn connect(
        &mut self,
        target: &str,
        authorization: &str,
    ) -> Result<Response, Trouble> {
        self.mode = Mode::Spent;
        self.tunnel = Origin::of_request("CONNECT", target);
        self.send(
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{authorization}\r\n")
                .as_bytes(),
        )
        .await;
        response::read(&mut self.io, "CONNECT").await
    }

    pub(super) async fn start_tls(&mut self, url: &TypedUrl, options: &Tls) -> Result<(), Trouble> {
        let typed = options.other_name().unwrap_or(url.host_field());
        let name = Hostname::of_authority(typed)
            .and_then(|(host, _)| ServerName::try_from(host.to_string()).ok());
        let name = name
            .ok_or_else(|| Trouble::Garbled("the host cannot be a TLS server name".to_owned()))?;
        let tunnel = std::mem::replace(&mut self.io, Box::new(tokio::io::empty()));
        self.io = Box::new(TlsConnector::from(tls::client(options)).connect(name, tunnel).await?);
        Ok(())
    }

    /// Returns the body, as far as it was sent.
    pub(super) async fn send_request(
        &mut self,
        stage: &impl Stage,
        request: &Request,
        target: &str,
        authorization: &str,
    ) -> Body {
        let Request { method, url, fields, payload, .. } = request;
        let mut head = format!("{method} {target} HTTP/1.1\r\n{authorization}");
        if field(fields, "host").is_none() {
            let _ = write!(head, "Host: {}\r\n", url.host_field());
        }
        let is_replaced = |name: &str| {
            !authorization.is_empty() && name.eq_ignore_ascii_case("proxy-authorization")
        };
        head.extend(
            fields
                .iter()
                .filter(|(name, _)| !is_replaced(name))
                .map(|(name, value)| format!("{name}: {value}\r\n")),
        );
        head += &match payload.length {
            _ if payload.is_chunked => "Transfer-Encoding: chunked\r\n\r\n".to_owned(),
            0 => "\r\n".to_owned(),
            length => format!("Content-Length: {length}\r\n\r\n"),
        };
        let mut sent = Body::default();
        let mut is_open = self.send(head.as_bytes()).await;
        let mut pieces = payload.pieces();
        while is_open && let Some(piece) = pieces.next() {
            if sent.length() > 0 {
                stage.sleep(payload.every).await;
            }
            sent.push(&piece);
            is_open = if payload.is_chunked {
                let size = format!("{:x}\r\n", piece.len());
                self.send_parts(&[size.into(), piece, "\r\n".into()]).await
            } else {
                self.send(&piece).await
            };
        }
        if payload.is_chunked {
            self.send(b"0\r\n\r\n").await;
        }
        sent
    }

    pub(super) async fn read(&mut self, method: &str, got: &mut Got) -> Result<(), Trouble> {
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
}
