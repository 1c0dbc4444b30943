//! The operator's interface: HTTP and JSON on a private socket (CAP-5). One request per connection.

mod api;

use std::time::Duration;

use serde_json::json;

use crate::host::{Host, Stream};
use crate::http::{Framing, HopFilter, Reframer, Request, Wire};
use crate::state::State;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const LARGEST_BODY: usize = 64 * 1024;

/// What a listener's clients may do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Authority {
    /// Everything.
    Operator,
    /// Read the health check and the metrics.
    Watcher,
}

struct Reply {
    status: &'static str,
    content_type: &'static str,
    body: String,
}

pub(crate) async fn answer<H: Host>(state: &State<H>, stream: impl Stream, authority: Authority) {
    let mut wire = Wire::new(stream);
    let exchange = async {
        let reply = match read_request(&mut wire).await {
            Some((request, body)) => api::reply(state, &request, &body, authority),
            None => Reply::error(
                "400 Bad Request",
                "send one valid HTTP request, with a body of at most 64 KiB",
            ),
        };
        if wire.stream.write_all(reply.to_http().as_bytes()).await.is_ok() {
            wire.close().await;
        }
    };
    state.host.within(TIME_LIMIT, exchange).await;
}

async fn read_request(wire: &mut Wire<impl Stream>) -> Option<(Request, Vec<u8>)> {
    let mut incoming = wire.incoming();
    let request = incoming.head(Request::parse).await.ok()??;
    let mut body = Vec::new();
    let hop = HopFilter::new(&request.fields, &[]);
    let mut reframer = Reframer::new(request.framing, Framing::UntilClose, &hop);
    loop {
        reframer.feed(incoming.buffer, &mut body).ok().filter(|()| body.len() <= LARGEST_BODY)?;
        if reframer.is_done() {
            return Some((request, body));
        }
        incoming.fill(LARGEST_BODY).await.ok().filter(|&count| count > 0)?;
    }
}

impl Reply {
    fn json(status: &'static str, value: &serde_json::Value) -> Self {
        Self { status, content_type: "application/json", body: format!("{value:#}\n") }
    }

    fn error(status: &'static str, message: impl ToString) -> Self {
        Self::json(status, &json!({ "error": message.to_string() }))
    }

    fn to_http(&self) -> String {
        let Self { status, content_type, body } = self;
        let length = body.len();
        format!(
            "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
        )
    }
}
