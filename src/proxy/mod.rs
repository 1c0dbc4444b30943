//! HTTP/1.1 and `CONNECT` on the wire.
//!
//! Heads are parsed by httparse and written out again, and bodies are framed anew. So neither
//! side ever sees framing that the other wrote.

mod body;
mod deadline;
mod fields;
mod forward;
mod hop;
mod message;
mod reply;
mod session;
mod tunnel;
mod wire;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::SystemTime;

use crate::host::Host;
use crate::policy::{Admitted, Destination, Origin, Policy, Refusal, Surroundings};
use crate::route::Direct;

/// What all client connections share.
pub(crate) struct Proxy<H> {
    pub(crate) host: H,
    pub(crate) policy: Policy,
    pub(crate) route: Direct<H>,
    pub(crate) address: SocketAddr,
}

/// Serves one client connection to its end.
pub(crate) async fn serve<H: Host>(proxy: Arc<Proxy<H>>, client: H::Stream) {
    // Boxed, so that a long-lived tunnel does not keep the memory that requests need.
    if let Some(tunnel) = Box::pin(session::serve_requests(&proxy, client)).await {
        tunnel.relay(&proxy.host).await;
    }
}

impl<H: Host> Proxy<H> {
    /// The decision that every request goes through, each time (DST-10).
    async fn decide(&self, origin: &Origin) -> Result<Destination, Refusal> {
        match self.policy.admit(origin, self)? {
            Admitted::Checked(destination) => Ok(destination),
            Admitted::Name(name) => {
                let answers = self.route.resolve(&name).await;
                self.policy.check_answers(&name, &answers, self)
            }
        }
    }
}

impl<H: Host> Surroundings for Proxy<H> {
    fn date(&self) -> SystemTime {
        self.host.date()
    }

    fn is_own_listener(&self, address: SocketAddr) -> bool {
        let listens_everywhere = self.address.ip().is_unspecified();
        address.port() == self.address.port()
            && (address.ip() == self.address.ip().to_canonical()
                || listens_everywhere && self.host.owns(address.ip()))
    }
}
