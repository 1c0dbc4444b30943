//! One request and its reply, for the control socket and the broker.

use std::future::ready;

use serde_json::json;

use super::{Framing, HopFilter, Reframer, Request, Wire};
use crate::host::Stream;

const READ: usize = 64 * 1024;

pub(crate) struct Reply {
    pub(crate) status: &'static str,
    pub(crate) content_type: &'static str,
    pub(crate) body: String,
}

/// Why a request's body was not read.
pub(crate) enum BodyError<E> {
    Invalid,
    NoRoom(E),
}

/// `None` if it is not valid HTTP, or its body is larger than `limit`.
pub(crate) async fn read_request(
    wire: &mut Wire<impl Stream>,
    limit: usize,
) -> Option<(Request, Vec<u8>)> {
    let request = wire.incoming().head(Request::parse).await.ok()??;
    let reserve = |size| ready(if size <= limit { Ok(()) } else { Err(()) });
    let body = read_body(wire, &request, reserve).await.ok()?;
    Some((request, body))
}

/// `reserve` is asked for each size that the body reaches, and for a declared length in advance.
pub(crate) async fn read_body<E, F: Future<Output = Result<(), E>>>(
    wire: &mut Wire<impl Stream>,
    request: &Request,
    reserve: impl Fn(usize) -> F,
) -> Result<Vec<u8>, BodyError<E>> {
    let declared = request.framing.declared_length();
    reserve(declared).await.map_err(BodyError::NoRoom)?;
    let mut incoming = wire.incoming();
    // curl waits a second for this before it sends a large body.
    if request.fields.has_member("expect", "100-continue") {
        let sent = incoming.stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").await;
        sent.or(Err(BodyError::Invalid))?;
    }
    let mut body = Vec::with_capacity(declared);
    let hop = HopFilter::new(&request.fields, &[]);
    let mut reframer = Reframer::new(request.framing, Framing::UntilClose, &hop);
    loop {
        reframer.feed(incoming.buffer, &mut body).or(Err(BodyError::Invalid))?;
        if body.len() > declared {
            reserve(body.len()).await.map_err(BodyError::NoRoom)?;
        }
        if reframer.is_done() {
            return Ok(body);
        }
        if !matches!(incoming.fill(READ).await, Ok(1..)) {
            return Err(BodyError::Invalid);
        }
    }
}

pub(crate) fn reply_head(status: &str, content_type: &str, length: usize) -> String {
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
    )
}

impl Reply {
    pub(crate) fn json(status: &'static str, value: &serde_json::Value) -> Self {
        Self { status, content_type: "application/json", body: format!("{value:#}\n") }
    }

    pub(crate) fn error(status: &'static str, message: impl ToString) -> Self {
        Self::json(status, &json!({ "error": message.to_string() }))
    }

    /// It waits for the peer to close, so the caller limits how long.
    pub(crate) async fn send(&self, wire: &mut Wire<impl Stream>) {
        let Self { status, content_type, body } = self;
        let message = reply_head(status, content_type, body.len()) + body;
        if wire.stream.write_all(message.as_bytes()).await.is_ok() {
            wire.close().await;
        }
    }
}
