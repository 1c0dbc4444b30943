//! One request and its reply, for the control socket and the broker.

use serde_json::json;

use super::{Framing, HopFilter, Reframer, Request, Wire};
use crate::host::Stream;

const READ: usize = 64 * 1024;

pub(crate) struct Reply {
    pub(crate) status: &'static str,
    pub(crate) content_type: &'static str,
    pub(crate) body: String,
}

/// `None` if it is not valid HTTP, or its body is larger than `limit`.
pub(crate) async fn read_request(
    wire: &mut Wire<impl Stream>,
    limit: usize,
) -> Option<(Request, Vec<u8>)> {
    let mut incoming = wire.incoming();
    let request = incoming.head(Request::parse).await.ok()??;
    if matches!(request.framing, Framing::Length(length) if length > limit as u64) {
        return None;
    }
    // curl waits a second for this before it sends a large body.
    if request.fields.has_member("expect", "100-continue") {
        incoming.stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").await.ok()?;
    }
    let mut body = Vec::new();
    let hop = HopFilter::new(&request.fields, &[]);
    let mut reframer = Reframer::new(request.framing, Framing::UntilClose, &hop);
    loop {
        reframer.feed(incoming.buffer, &mut body).ok().filter(|()| body.len() <= limit)?;
        if reframer.is_done() {
            return Some((request, body));
        }
        incoming.fill(READ).await.ok().filter(|&count| count > 0)?;
    }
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
        let length = body.len();
        let message = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
        );
        if wire.stream.write_all(message.as_bytes()).await.is_ok() {
            wire.close().await;
        }
    }
}
