//! One request of the gateway's own, in plain or in TLS, and its whole answer.

use std::future::ready;
use std::io::{self, Read, Write};
use std::sync::Arc;

use bytes::{Buf, BytesMut};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection};

use super::fields::Fields;
use super::{Framing, HopFilter, Reframer, Response};
use crate::host::Stream;
use crate::policy::{Origin, Scheme, Site};

const READ: usize = 16 * 1024;
/// The status of a tailnet with thousands of peers fits.
const MAX_ANSWER_MIB: usize = 32;

/// The memory that an answer's body may take.
pub(crate) trait Room: Sync {
    /// Waits until the body may have this size. A refusal is of the kind `OutOfMemory`.
    fn reserve(&self, size: usize) -> BoxFuture<'_, io::Result<()>>;
}

/// For the gateway's own questions, which are few.
pub(crate) struct DefaultRoom;

pub(crate) struct Client<'a, S> {
    stream: &'a S,
    tls: Option<Box<ClientConnection>>,
    has_tls_ended: bool,
    unread: BytesMut,
    /// Told the bytes that each call sent and received.
    note: &'a (dyn Fn(usize, usize) + Sync),
    room: &'a dyn Room,
}

pub(crate) struct Answer {
    pub(crate) status: u16,
    fields: Fields,
    pub(crate) body: Vec<u8>,
}

impl Answer {
    pub(crate) fn field(&self, name: &str) -> Option<String> {
        self.field_lines(name).next()
    }

    /// The value of each line with this name.
    pub(crate) fn field_lines(&self, name: &str) -> impl Iterator<Item = String> {
        self.fields.values(name).map(|value| String::from_utf8_lossy(value).into_owned())
    }

    /// Whether it is compressed, although that was not asked for.
    pub(crate) fn is_encoded(&self) -> bool {
        let is_plain =
            |coding: &[u8]| coding.is_empty() || coding.eq_ignore_ascii_case(b"identity");
        !self.fields.members("content-encoding").all(is_plain)
    }
}

/// A whole request. `fields` are whole lines.
pub(crate) fn message(
    line: &str,
    host: impl std::fmt::Display,
    fields: &str,
    body: &[u8],
) -> Vec<u8> {
    let length = match body.len() {
        0 if line.starts_with("GET ") => String::new(),
        length => format!("Content-Length: {length}\r\n"),
    };
    let has_agent =
        fields.lines().any(|field| field.to_ascii_lowercase().starts_with("user-agent:"));
    let agent = if has_agent { "" } else { "User-Agent: egress-gateway\r\n" };
    let head = format!(
        "{line} HTTP/1.1\r\nHost: {host}\r\n{agent}Accept-Encoding: identity\r\nConnection: close\r\n{fields}{length}\r\n"
    );
    [head.as_bytes(), body].concat()
}

impl Room for DefaultRoom {
    fn reserve(&self, size: usize) -> BoxFuture<'_, io::Result<()>> {
        if size > MAX_ANSWER_MIB << 20 {
            let cause = format!("the answer is larger than {MAX_ANSWER_MIB} MiB");
            return ready(Err(io::Error::new(io::ErrorKind::OutOfMemory, cause))).boxed();
        }
        ready(Ok(())).boxed()
    }
}

impl<'a, S: Stream> Client<'a, S> {
    pub(crate) fn plain(stream: &'a S) -> Self {
        Self {
            stream,
            tls: None,
            has_tls_ended: false,
            unread: BytesMut::new(),
            note: &|_, _| {},
            room: &DefaultRoom,
        }
    }

    /// With TLS if the origin is https.
    pub(crate) fn to(
        origin: &Origin,
        stream: &'a S,
        config: impl FnOnce() -> Arc<ClientConfig>,
    ) -> io::Result<Self> {
        if origin.scheme() == Scheme::Http {
            return Ok(Self::plain(stream));
        }
        let name = match origin.site() {
            Site::Name(name) => ServerName::try_from(name.clone()).map_err(io::Error::other)?,
            Site::Address(ip) => (*ip).into(),
        };
        let tls = ClientConnection::new(config(), name).map_err(io::Error::other)?;
        Ok(Self { tls: Some(Box::new(tls)), ..Self::plain(stream) })
    }

    pub(crate) fn noting(self, note: &'a (dyn Fn(usize, usize) + Sync)) -> Self {
        Self { note, ..self }
    }

    pub(crate) fn within(self, room: &'a dyn Room) -> Self {
        Self { room, ..self }
    }

    pub(crate) async fn ask(mut self, request: &[u8]) -> io::Result<Answer> {
        self.send_request(request).await?;
        let head = self.final_head(request.starts_with(b"HEAD ")).await?;
        let declared = head.framing.declared_length();
        self.room.reserve(declared).await?;
        let mut body = Vec::with_capacity(declared);
        let hop = HopFilter::new(&head.fields, &[]);
        let mut reframer = Reframer::new(head.framing, Framing::UntilClose, &hop);
        loop {
            reframer.feed(&mut self.unread, &mut body).map_err(|_| invalid())?;
            if body.len() > declared {
                self.room.reserve(body.len()).await?;
            }
            if reframer.is_done() {
                return Ok(Answer { status: head.status, fields: head.fields, body });
            }
            if !self.fill().await? {
                reframer.end_of_input(&mut body).map_err(|_| invalid())?;
            }
        }
    }

    /// TLS takes only what fits its buffer, so a large body is never copied whole.
    async fn send_request(&mut self, mut request: &[u8]) -> io::Result<()> {
        loop {
            let Some(tls) = &mut self.tls else { return self.send(request).await };
            request = &request[tls.writer().write(request)?..];
            if request.is_empty() {
                return Ok(());
            }
            if !tls.is_handshaking() {
                self.send_records().await?;
            } else if !self.fill().await? {
                return Err(invalid());
            }
        }
    }

    async fn send_records(&mut self) -> io::Result<()> {
        let mut records = Vec::new();
        while let Some(tls) = self.tls.as_mut().filter(|tls| tls.wants_write()) {
            tls.write_tls(&mut records)?;
        }
        self.send(&records).await
    }

    async fn final_head(&mut self, answers_head: bool) -> io::Result<Response> {
        loop {
            match Response::parse(&self.unread, answers_head).map_err(|_| invalid())? {
                Some((head, length)) => {
                    self.unread.advance(length);
                    if !head.is_interim() {
                        return Ok(head);
                    }
                }
                None if self.unread.len() < super::message::MAX_HEAD_SIZE
                    && self.fill().await? => {}
                None => return Err(invalid()),
            }
        }
    }

    /// Reads once, after sending what TLS has to send. False if the peer is done.
    async fn fill(&mut self) -> io::Result<bool> {
        if self.has_tls_ended {
            return Ok(false);
        }
        self.send_records().await?;
        let mut received = BytesMut::new();
        let count = self.stream.read(&mut received, READ).await?;
        (self.note)(0, count);
        let Some(tls) = &mut self.tls else {
            self.unread.unsplit(received);
            return Ok(count > 0);
        };
        let mut received = &received[..];
        while !received.is_empty() && tls.read_tls(&mut received)? > 0 {
            let state = tls.process_new_packets().map_err(io::Error::other)?;
            let mut plain = vec![0; state.plaintext_bytes_to_read()];
            tls.reader().read_exact(&mut plain)?;
            self.unread.extend_from_slice(&plain);
            self.has_tls_ended = state.peer_has_closed();
        }
        // Anyone on the way can close the connection, so only TLS can say that the answer is whole.
        if count == 0 { Err(invalid()) } else { Ok(true) }
    }

    async fn send(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let sent = std::future::poll_fn(|cx| self.stream.poll_write(cx, bytes)).await?;
            (self.note)(sent, 0);
            bytes = &bytes[sent..];
        }
        Ok(())
    }
}

fn invalid() -> io::Error {
    io::Error::other("the answer is not valid HTTP, or stops short")
}
