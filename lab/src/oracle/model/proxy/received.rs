//! The one request that came on a connection to the control socket or the monitor, and its answer.

use super::http::{Author, Body, Flaw, Framing, Head};
use super::life::Life;
use super::socket::{Call, Moment, Pipe, within};
use crate::trace::Transport;

/// With runs, the control socket takes files, and so far more than the trace keeps.
const MAX_BODY: usize = 64 * 1024;

pub(super) struct Received<'a> {
    /// When the gateway had enough of it to answer, or [`Moment::NEVER`].
    pub(super) moment: Moment,
    /// Empty unless it is valid.
    pub(super) head: Head<'a>,
    /// `None` unless the request is valid, whole and small enough.
    pub(super) body: Option<Vec<u8>>,
    /// Whether the caller was told to go on with its body.
    pub(super) has_continue: bool,
    /// The gateway's first try to write its final response, or [`Moment::NEVER`].
    pub(super) answered: Moment,
    pub(super) status: Option<u16>,
    pub(super) answer: &'a [u8],
}

impl<'a> Received<'a> {
    pub(super) fn of(life: &Life<'_>, pipe: &'a Pipe<'a>) -> Self {
        let written = &pipe.traffic.written.kept;
        let first = Head::of_response(written, 0, Author::Gateway).ok();
        let start = first.filter(|head| head.status == 100).map_or(0, |head| head.end);
        let reply = Head::of_response(written, start, Author::Gateway).ok();
        let is_answer =
            |call: &Call| call.is_write() && pipe.writes.total_before(call.moment) >= start;
        let answered = pipe.next(pipe.opened(), is_answer);

        let bytes = pipe.read_by(answered);
        let head = Head::of_request(bytes, 0, Author::Peer);
        let takes_files =
            life.script.runs.is_some() && pipe.traffic.socket.transport == Transport::Unix;
        let limit = if takes_files { usize::MAX } else { MAX_BODY };
        let body = head.as_ref().map_err(|&flaw| flaw).and_then(|head| body_of(head, bytes, limit));

        let calls = within(&pipe.calls, pipe.opened(), answered);
        let last_read = calls.iter().rfind(|call| call.is_read());
        let last_heard = last_read.map_or(Moment::NEVER, |call| call.moment);
        let moment = match body {
            Ok((_, end)) => pipe.reads.reached(end),
            Err(Flaw::TooLarge) => last_heard,
            // A line is looked at once it has ended.
            Err(Flaw::Invalid) if bytes.ends_with(b"\n") || answered != Moment::NEVER => last_heard,
            Err(_) if last_read.is_some_and(Call::is_end_of_input) => last_heard,
            Err(_) => Moment::NEVER,
        };
        Self {
            moment,
            head: head.unwrap_or_default(),
            body: body.ok().map(|(content, _)| content),
            has_continue: start > 0,
            answered,
            status: reply.as_ref().map(|reply| reply.status),
            answer: reply.map_or(&[], |reply| &written[reply.end..]),
        }
    }
}

/// Its content, and where it ends.
fn body_of(head: &Head<'_>, bytes: &[u8], limit: usize) -> Result<(Vec<u8>, usize), Flaw> {
    let framing = head.request_framing();
    let body = Body::read(bytes, head.end, framing);
    let content = body.content();
    if content.len() > limit || matches!(framing, Framing::Length(length) if length > limit as u64)
    {
        return Err(Flaw::TooLarge);
    }
    Ok((content, body.end?))
}
