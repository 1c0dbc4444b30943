//! Where the actors run. They are written against [`Stage`], and [`sim`] provides it.

mod io;
pub mod sim;

use std::net::SocketAddr;

use egress_gateway::host::Host;

pub(crate) use io::Io;

use crate::trace::What;

/// What an actor needs beyond the gateway's own [`Host`].
pub trait Stage: Host + Unpin {
    /// A UDP socket that hears anyone.
    type Inbox: Inbox;

    /// Adds to the trace.
    fn record(&self, what: What);

    /// Accepts connections to every address and port that has no listener of its own.
    fn listen_everywhere(&self) -> std::io::Result<Self::Listener>;

    /// Receives the datagrams that are sent to an address.
    fn inbox(&self, on: SocketAddr) -> std::io::Result<Self::Inbox>;
}

/// A UDP socket that hears anyone.
pub trait Inbox: Send + Sync + 'static {
    /// One datagram's length, and the address to reply to.
    fn receive_from(
        &self,
        buffer: &mut [u8],
    ) -> impl Future<Output = std::io::Result<(usize, SocketAddr)>> + Send;

    /// Sends one datagram.
    fn send_to(
        &self,
        datagram: &[u8],
        to: SocketAddr,
    ) -> impl Future<Output = std::io::Result<()>> + Send;
}
