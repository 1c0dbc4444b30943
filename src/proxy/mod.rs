//! Requests and tunnels: one client connection, from its first byte to its close.

mod admission;
mod deadline;
mod forward;
mod hello;
mod internal;
mod plain_tunnel;
mod reply;
mod session;
mod transfer;
mod tunnel;

use std::net::SocketAddr;
use std::sync::Arc;

use crate::access::connections::Connection;
use crate::host::Host;
use crate::policy::Refusal;
use crate::state::State;
use crate::sync::unless;

pub(crate) use admission::loggable_method;
pub(crate) use internal::{InternalRequest, RequestError, send_internal, would_admit};
use session::Session;

/// Serves one client connection to its end.
pub(crate) async fn serve<H: Host>(
    state: &State<H>,
    client: H::Stream,
    connection: &Arc<Connection>,
) {
    // Boxed, so that a long-lived tunnel does not keep the memory that requests need.
    let requests = Box::pin(Session::new(state, client, connection).serve());
    // The requests go first, so that one in progress can tell its client why it ends.
    if let Err(Some(tunnel)) = unless(requests, state.stopping.wait()).await {
        tunnel.relay().await;
    }
}

/// Tells a client why it is not served, without waiting for its request.
pub(crate) async fn turn_away<H: Host>(
    state: &State<H>,
    client: H::Stream,
    peer: Option<SocketAddr>,
    refusal: Refusal,
) {
    let connection = Arc::new(Connection::without_place(peer));
    let session = Session::new(state, client, &connection);
    session.refuse_unread(refusal).await;
    session.close().await;
}
