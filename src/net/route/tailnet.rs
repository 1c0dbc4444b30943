//! An exit node as the way out (RTE-4, RTE-5).
//!
//! The daemon does not fail closed: without its exit node it can dial from this machine. So the
//! exit node is confirmed before each dial, and again before anything is sent.

use std::io;
use std::net::SocketAddr;

use super::DialError;
use crate::host::Host;
use crate::net::http::{Client, Wire, message};
use crate::net::tailscale::{Api, DialFailure, Peer};
use crate::policy::CheckedAddr;

#[derive(Clone)]
pub(crate) struct Tailnet<H> {
    pub(crate) api: Api<H>,
    pub(crate) exit_node_id: String,
}

impl<H: Host> Tailnet<H> {
    pub(super) async fn dial(&self, to: &CheckedAddr) -> Result<Wire<H::Stream>, DialError> {
        self.exit_node().await?;
        self.through_exit_node(to.get()).await
    }

    /// One DNS message to the exit node's own resolver, and its reply.
    pub(super) async fn ask_resolver(&self, question: &[u8]) -> io::Result<Vec<u8>> {
        let unreachable = |_| io::Error::from(io::ErrorKind::HostUnreachable);
        let resolver = self.exit_node().await.map_err(unreachable)?.resolver();
        let resolver = resolver.ok_or(io::ErrorKind::Unsupported)?;
        let wire = self.through_exit_node(resolver).await.map_err(unreachable)?;
        let fields = "Content-Type: application/dns-message\r\n";
        let request = message("POST /dns-query", resolver, fields, question);
        let answer = Client::plain(&wire.stream).ask(&request).await?;
        (answer.status == 200).then_some(answer.body).ok_or(io::ErrorKind::InvalidData.into())
    }

    pub(super) async fn exit_node(&self) -> Result<Peer, DialError> {
        let status = self.api.status().await.map_err(|_| DialError::ExitNodeLost)?;
        status.exit_node(&self.exit_node_id).cloned().ok_or(DialError::ExitNodeLost)
    }

    async fn through_exit_node(&self, to: SocketAddr) -> Result<Wire<H::Stream>, DialError> {
        let wire = self.api.dial(to).await.map_err(|failure| match failure {
            DialFailure::NoRoute => DialError::ExitNodeLost,
            DialFailure::Refused => DialError::Site(io::ErrorKind::ConnectionRefused),
        })?;
        // The route can go between the daemon's own check and its dial.
        self.exit_node().await.and(Ok(wire))
    }
}
