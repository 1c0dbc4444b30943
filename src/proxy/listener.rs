//! Takes clients from a listener. It may be of any kind, and there may be several.

use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::FutureExt;

use super::session::Session;
use crate::access::connections::Connection;
use crate::host::{Host, Listener, Stream};
use crate::policy::Refusal;
use crate::state::State;
use crate::sync::{prefer, unless};

/// How many refused clients are told why at one time.
const MAX_TURNED_AWAY: usize = 256;

/// Serves each client of `listener` in a task of its own. It goes on until it is dropped.
pub(crate) async fn serve_clients<H: Host>(state: &Arc<State<H>>, listener: impl Listener) {
    loop {
        let (client, peer) = state.accept(&listener).await;
        let shared = Arc::clone(state);
        match admit_client(state, peer) {
            Ok(connection) => {
                let running = state.clients.enter();
                state.host.spawn(async move {
                    serve(&shared, client, &connection).await;
                    shared.connections.leave(&connection);
                    drop(running);
                });
            }
            Err(refusal) if state.turned_away.count() < MAX_TURNED_AWAY => {
                let running = state.turned_away.enter();
                state.host.spawn(async move {
                    let _ =
                        unless(shared.stopping.wait(), turn_away(&shared, client, peer, refusal))
                            .await;
                    drop(running);
                });
            }
            Err(refusal) => {
                // It is recorded all the same, but nothing waits for it.
                turn_away(state, client, peer, refusal).now_or_never();
            }
        }
    }
}

fn admit_client<H: Host>(
    state: &State<H>,
    peer: Option<SocketAddr>,
) -> Result<Arc<Connection>, Refusal> {
    let revision = state.revision();
    state.check_client(&revision, peer)?;
    let now = state.host.now();
    let placed = state.connections.enter(peer, revision.limits.connections, now);
    placed
        .or_else(|| state.connections.enter_provisionally(peer, now))
        .ok_or(Refusal::TooManyConnections)
}

/// Serves one client connection to its end.
async fn serve<H: Host>(state: &State<H>, client: impl Stream, connection: &Arc<Connection>) {
    // Boxed, so that a long-lived tunnel does not keep the memory that requests need.
    let requests = Box::pin(Session::new(state, client, connection).serve());
    // The requests go first, so that one in progress can tell its client why it ends.
    if let Some(Some(tunnel)) = prefer(requests, state.stopping.wait()).await {
        tunnel.relay().await;
    }
}

/// Tells a client why it is not served, without waiting for its request.
async fn turn_away<H: Host>(
    state: &State<H>,
    client: impl Stream,
    peer: Option<SocketAddr>,
    refusal: Refusal,
) {
    let connection = Arc::new(Connection::without_place(peer));
    let session = Session::new(state, client, &connection);
    session.refuse_unread(refusal).await;
    session.close().await;
}
