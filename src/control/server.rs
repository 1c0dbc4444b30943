//! One connection to the control socket or the monitor, which carries one request.

use std::time::Duration;

use futures_lite::future::or;

use super::{BAD_REQUEST, Operator, proxy_paths, run_paths};
use crate::access::connections::Connection;
use crate::host::{Host, Stream};
use crate::net::http::{Reply, Wire, read_request};
use crate::sync::{if_any, prefer, unless};

const EXCHANGE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_SIZE: usize = 64 * 1024;
/// For profiles and runs, which can hold files.
const MAX_BODY_WITH_RUNS: usize = 64 << 20;

/// What a listener's clients may do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ControlAccess {
    /// Everything.
    Operator,
    /// Read the health check and the metrics.
    Watcher,
}

impl<H: Host> Operator<H> {
    /// Each side of the exchange has its time limit. The work between them has its own, and only
    /// during that work is the connection safe from eviction (CAP-6).
    pub(crate) async fn answer(
        &self,
        stream: impl Stream,
        connection: &Connection,
        access: ControlAccess,
    ) {
        let unwanted = || or(self.state.stopping.wait(), connection.evicted.wait());
        let host = &self.state.host;
        let mut wire = Wire::new(stream);
        let takes_files = self.runs.is_some() && access == ControlAccess::Operator;
        let limit = if takes_files { MAX_BODY_WITH_RUNS } else { MAX_BODY_SIZE };
        let Ok(Some(request)) =
            unless(unwanted(), host.within(EXCHANGE_TIMEOUT, read_request(&mut wire, limit))).await
        else {
            return;
        };
        connection.mark_busy();
        let reply = match request {
            Some((request, body)) => {
                let replying =
                    async { self.reply(&request.method, &request.target, &body, access).await };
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
        prefer(host.within(EXCHANGE_TIMEOUT, reply.send(&mut wire)), unwanted()).await;
    }

    async fn reply(&self, method: &str, target: &str, body: &[u8], access: ControlAccess) -> Reply {
        let is_for_runs = ["/runs", "/routes", "/profiles", "/approvals"]
            .iter()
            .any(|path| target.starts_with(path));
        if !is_for_runs || access != ControlAccess::Operator {
            return proxy_paths::reply(&self.state, method, target, body, access);
        }
        Box::pin(run_paths::reply(self, method, target, body)).await.unwrap_or_else(Reply::from)
    }
}
