//! The operator's interface: HTTP and JSON on a private socket (CAP-5). One request per connection.

mod api;
mod runs;

use std::sync::Arc;
use std::time::Duration;

use futures_lite::future::or;

use crate::access::connections::Connection;
use crate::host::{Host, Stream};
use crate::net::http::{Reply, Wire, read_request};
use crate::run::Runs;
use crate::state::State;
use crate::sync::{if_any, unless};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_BODY_SIZE: usize = 64 * 1024;
/// For profiles and runs, which can hold files.
const MAX_BODY_WITH_RUNS: usize = 64 << 20;

const OK: &str = "200 OK";
const CREATED: &str = "201 Created";
const BAD_REQUEST: &str = "400 Bad Request";
const NOT_FOUND: &str = "404 Not Found";
const CONFLICT: &str = "409 Conflict";
const UNAVAILABLE: &str = "503 Service Unavailable";

/// The control interface of one gateway.
#[derive(Clone)]
pub struct Operator<H: Host> {
    pub(crate) state: Arc<State<H>>,
    pub(crate) runs: Option<Arc<Runs<H>>>,
}

/// What a listener's clients may do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ControlAccess {
    /// Everything.
    Operator,
    /// Read the health check and the metrics.
    Watcher,
}

impl<H: Host> Operator<H> {
    /// The JSON that a request such as `GET /routes` would get on the control socket.
    pub async fn ask(&self, request: &str, body: &[u8]) -> serde_json::Value {
        let (method, target) = request.split_once(' ').unwrap_or_default();
        let reply = self.reply(method, target, body, ControlAccess::Operator).await;
        serde_json::from_str(&reply.body).unwrap_or_else(|_| reply.body.into())
    }

    /// Does what SIGTERM does.
    pub fn stop(&self) {
        self.state.draining.set();
    }

    /// Completes once the gateway has been told to stop.
    pub async fn is_stopping(&self) {
        self.state.draining.wait().await;
    }

    /// Each side of the exchange has its time limit. The work between them has its own, and only
    /// during that work is the connection safe from eviction (CAP-6).
    pub(crate) async fn answer(
        &self,
        stream: impl Stream,
        connection: &Connection,
        authority: ControlAccess,
    ) {
        let unwanted = || or(self.state.stopping.wait(), connection.evicted.wait());
        let host = &self.state.host;
        let mut wire = Wire::new(stream);
        let takes_files = self.runs.is_some() && authority == ControlAccess::Operator;
        let limit = if takes_files { MAX_BODY_WITH_RUNS } else { MAX_BODY_SIZE };
        let Ok(Some(request)) =
            unless(unwanted(), host.within(TIME_LIMIT, read_request(&mut wire, limit))).await
        else {
            return;
        };
        connection.mark_busy();
        let reply = match request {
            Some((request, body)) => {
                let replying =
                    async { self.reply(&request.method, &request.target, &body, authority).await };
                // A `GET` changes nothing, and may wait for ever for a caller who has gone.
                let given_up =
                    (request.method == "GET").then(|| connection.evicted_once_closed(&mut wire));
                let Ok(reply) = unless(if_any(given_up), replying).await else { return };
                reply
            }
            None => Reply::error(
                BAD_REQUEST,
                format!("send one valid HTTP request, with a body of at most {} KiB", limit >> 10),
            ),
        };
        connection.mark_unused();
        // The reply goes first, so that a caller who waited for a run hears how it ended.
        let _ = unless(host.within(TIME_LIMIT, reply.send(&mut wire)), unwanted()).await;
    }

    async fn reply(
        &self,
        method: &str,
        target: &str,
        body: &[u8],
        authority: ControlAccess,
    ) -> Reply {
        let is_for_runs = ["/runs", "/routes", "/profiles", "/approvals"]
            .iter()
            .any(|path| target.starts_with(path));
        match &self.runs {
            _ if !is_for_runs || authority != ControlAccess::Operator => {
                api::reply(&self.state, method, target, body, authority)
            }
            Some(runs) => Box::pin(runs::reply(runs, method, target, body))
                .await
                .unwrap_or_else(|error| error),
            None => Reply::error(
                CONFLICT,
                "this gateway manages no runs; add `runs: {}` to its configuration",
            ),
        }
    }
}
