//! Requests and tunnels: one client connection, from its first byte to its close.

mod admission;
mod deadline;
mod errand;
mod forward;
mod hello;
mod passage;
mod reply;
mod session;
mod tunnel;

use std::net::SocketAddr;

use crate::host::Host;
use crate::policy::Refusal;
use crate::state::State;
use crate::sync::unless;

pub(crate) use admission::loggable_method;
pub(crate) use errand::{Errand, Setback, run_errand, would_admit};
use session::Session;

/// Serves one client connection to its end.
pub(crate) async fn serve<H: Host>(state: &State<H>, client: H::Stream, peer: Option<SocketAddr>) {
    // Boxed, so that a long-lived tunnel does not keep the memory that requests need.
    let requests = Box::pin(Session::new(state, client, peer).serve());
    // The requests go first, so that one in progress can tell its client why it ends.
    if let Err(Some(tunnel)) = unless(requests, state.stopping.wait()).await {
        tunnel.relay().await;
    }
}

/// Tells a client that there are too many, without waiting for its request.
pub(crate) async fn turn_away<H: Host>(
    state: &State<H>,
    client: H::Stream,
    peer: Option<SocketAddr>,
) {
    let session = Session::new(state, client, peer);
    session.refuse_unread(Refusal::TooManyConnections).await;
    session.close().await;
}
