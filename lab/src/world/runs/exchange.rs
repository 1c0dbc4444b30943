//! One request in JSON and its reply, on the broker's socket or on the control socket.

use std::path::Path;

use egress_gateway::host::{Host, Stream};
use serde_json::Value;

use crate::net::sim::Process;
use crate::net::{Io, Stage};
use crate::world::operator::CONTROL_SOCKET;
use crate::world::request;

pub(super) struct Reply {
    pub(super) socket: u32,
    pub(super) status: u16,
    pub(super) json: Value,
}

pub(super) enum NoReply {
    Unanswered,
    /// The simulator dropped the task that served it.
    Cancelled,
}

pub(super) async fn ask_operator(stage: &Process, line: &str, body: &Value) -> Option<Reply> {
    exchange(stage, CONTROL_SOCKET.as_ref(), &message(line, "", body), None).await.ok()
}

pub(super) fn message(line: &str, fields: &str, body: &Value) -> String {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let length = body.len();
    format!("{line} HTTP/1.1\r\nHost: gateway\r\n{fields}Content-Length: {length}\r\n\r\n{body}")
}

/// With `cancel_at`, the server's work is dropped at the wait with this number.
pub(super) async fn exchange(
    stage: &Process,
    path: &Path,
    message: &str,
    cancel_at: Option<u32>,
) -> Result<Reply, NoReply> {
    let mut opened = None;
    let asking = async {
        let stream = stage.connect_locally(path).await.ok()?;
        let socket = *opened.insert(stream.socket());
        if let Some(wait) = cancel_at {
            stage.cancel_request(socket, message.len(), wait);
        }
        stream.write_all(message.as_bytes()).await.ok()?;
        // A reply has a request's shape, and unlike a trace's body this one is kept whole.
        let reply = request::read(&mut Io::new(stream)).await.ok()?;
        let json = serde_json::from_slice(&reply.body).ok()?;
        Some(Reply { socket: socket.number, status: reply.target.parse().ok()?, json })
    };
    let reply = stage.within(Process::PACE.timeout, asking).await.flatten();
    if opened.is_some_and(|socket| stage.was_cancelled(socket)) {
        return Err(NoReply::Cancelled);
    }
    reply.ok_or(NoReply::Unanswered)
}
