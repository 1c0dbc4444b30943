//! Where the actors run. They are written against [`Stage`] , and run in [`sim`] or on `real` sockets.

mod io;
pub(crate) mod real;
pub mod sim;

use std::net::SocketAddr;

use std::time::Duration;

use egress_gateway::host::Host;

pub(crate) use io::Io;

use crate::trace::EventKind;

/// What an actor needs beyond the gateway's own [`Host`].
pub trait Stage: Host + Unpin {
    /// A UDP socket that hears anyone.
    type Inbox: Inbox;

    /// How long things are waited for.
    const PACE: Pace;

    /// Lets what has been set off play out, so that it is not put down to what comes next.
    fn settle(&self) -> impl Future<Output = ()> + Send;

    /// Adds to the trace.
    fn record(&self, what: EventKind);

    /// Itself, for opening sockets on behalf of the gateway that made this connection.
    fn relaying_for(&self, _caller: &Self::Stream) -> Self {
        self.clone()
    }

    /// Itself, for opening connections that come from this address. Only the simulator can.
    fn calling_from(&self, _address: std::net::IpAddr) -> Self {
        self.clone()
    }

    /// Runs a task whose doings, and all that they cause, are told apart from other such tasks'.
    fn spawn_in_own_lane(&self, task: impl Future<Output = ()> + Send + 'static);

    /// Accepts connections to every address and port that has no listener of its own.
    fn listen_everywhere(&self) -> std::io::Result<Self::Listener>;

    /// The address that the peer of an accepted connection dialled.
    fn dialled(stream: &Self::Stream) -> SocketAddr;

    /// Receives the datagrams that are sent to an address.
    fn inbox(&self, on: SocketAddr) -> std::io::Result<Self::Inbox>;
}

/// How long things are waited for.
pub struct Pace {
    /// By a client for its response, and by the operator for a stop.
    pub timeout: Duration,
    /// After the last step, so that a late lookup or socket is still seen.
    pub aftermath: Duration,
    /// The same in a world without runs, where it costs nothing to outlast the longest default limit.
    pub long_aftermath: Duration,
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
