//! One request of the gateway's own, in plain or in TLS, and its whole answer.

use std::future::ready;
use std::io::{self, Write};
use std::sync::Arc;

use bytes::{Buf, BytesMut};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};
use tokio_rustls::TlsConnector;

use super::async_io::{AsyncIo, Counter};
use super::fields::Fields;
use super::message::MAX_HEAD_SIZE;
use super::{Framing, HopFilter, Reframer, Response};
use crate::host::Stream;
use crate::policy::{Origin, Scheme, Site};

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
    tls: Option<(TlsConnector, ServerName<'static>)>,
    count: Counter<'a>,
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
        Self { stream, tls: None, count: &|_, _| {}, room: &DefaultRoom }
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
        let name = match origin.host() {
            Site::Name(name) => ServerName::try_from(name.clone()).map_err(io::Error::other)?,
            Site::Address(ip) => (*ip).into(),
        };
        Ok(Self { tls: Some((config().into(), name)), ..Self::plain(stream) })
    }

    pub(crate) fn counting(self, count: Counter<'a>) -> Self {
        Self { count, ..self }
    }

    pub(crate) fn within(self, room: &'a dyn Room) -> Self {
        Self { room, ..self }
    }

    pub(crate) async fn ask(self, request: &[u8]) -> io::Result<Answer> {
        let io = AsyncIo::new(self.stream, self.count);
        let answers_head = request.starts_with(b"HEAD ");
        let Some((tls, name)) = self.tls else {
            return exchange(io, request, answers_head, self.room).await;
        };
        // What fits TLS's buffer then leaves in one write with the end of the handshake.
        let mut queued = Ok(0);
        let connecting = tls.connect_with(name, io, |tls| queued = tls.writer().write(request));
        // Boxed, because a TLS session is large and most callers have none.
        let io = Box::new(Box::pin(connecting).await?);
        exchange(io, &request[queued?..], answers_head, self.room).await
    }
}

async fn exchange(
    mut io: impl AsyncBufRead + AsyncWrite + Unpin,
    unsent: &[u8],
    answers_head: bool,
    room: &dyn Room,
) -> io::Result<Answer> {
    io.write_all(unsent).await?;
    io.flush().await?;
    let mut unread = BytesMut::new();
    let head = final_head(&mut io, &mut unread, answers_head).await?;
    let declared = head.framing.declared_length();
    room.reserve(declared).await?;
    let mut body = Vec::with_capacity(declared);
    let hop = HopFilter::new(&head.fields, &[]);
    let mut reframer = Reframer::new(head.framing, Framing::UntilClose, &hop);
    loop {
        reframer.feed(&mut unread, &mut body).map_err(|_| invalid())?;
        if body.len() > declared {
            room.reserve(body.len()).await?;
        }
        if reframer.is_done() {
            return Ok(Answer { status: head.status, fields: head.fields, body });
        }
        if !fill(&mut io, &mut unread).await? {
            reframer.end_of_input(&mut body).map_err(|_| invalid())?;
        }
    }
}

async fn final_head(
    io: &mut (impl AsyncBufRead + Unpin),
    unread: &mut BytesMut,
    answers_head: bool,
) -> io::Result<Response> {
    loop {
        match Response::parse(unread, answers_head).map_err(|_| invalid())? {
            Some((head, length)) => {
                unread.advance(length);
                if !head.is_interim() {
                    return Ok(head);
                }
            }
            None if unread.len() < MAX_HEAD_SIZE && fill(io, unread).await? => {}
            None => return Err(invalid()),
        }
    }
}

/// Reads once. False if the peer is done.
async fn fill(io: &mut (impl AsyncBufRead + Unpin), unread: &mut BytesMut) -> io::Result<bool> {
    let received = match io.fill_buf().await {
        // Anyone on the way can close the connection, so only TLS can say that the answer is whole.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Err(invalid()),
        received => received?,
    };
    unread.extend_from_slice(received);
    let count = received.len();
    io.consume(count);
    Ok(count > 0)
}

fn invalid() -> io::Error {
    io::Error::other("the answer is not valid HTTP, or stops short")
}
