//! The daemon's local API, on its Unix socket.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use serde_json::Value;

use super::status::Status;
use crate::host::{Host, Stream};
use crate::net::http::{Client, Response, Wire, message};

/// The daemon answers any other with 403.
const HOST: &str = "local-tailscaled.sock";

#[derive(Clone)]
pub(crate) struct Api<H> {
    host: H,
    socket: PathBuf,
}

pub(crate) enum DialFailure {
    /// The daemon is gone, or has no route in the tailnet for the address.
    NoRoute,
    /// The far end turned the connection down.
    Refused,
}

impl<H: Host> Api<H> {
    pub(super) fn new(host: H, socket: PathBuf) -> Self {
        Self { host, socket }
    }

    pub(super) async fn is_listening(&self) -> bool {
        match self.host.connect_locally(&self.socket).await {
            Ok(_) => true,
            // A daemon that hangs accepts nobody, so its backlog fills up.
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        }
    }

    pub(crate) async fn status(&self) -> io::Result<Status> {
        Ok(serde_json::from_slice(&self.call("GET", "status", None).await?)?)
    }

    pub(crate) async fn log_out(&self) -> io::Result<()> {
        self.call("POST", "logout", None).await.map(drop)
    }

    pub(super) async fn call(
        &self,
        method: &str,
        name: &str,
        body: Option<Value>,
    ) -> io::Result<Vec<u8>> {
        let body = body.map(|body| body.to_string()).unwrap_or_default();
        let request = message(&format!("{method} /localapi/v0/{name}"), HOST, "", body.as_bytes());
        let stream = self.host.connect_locally(&self.socket).await?;
        let answer = Client::plain(&stream).ask(&request).await?;
        match answer.status {
            200..300 => Ok(answer.body),
            status => Err(io::Error::other(format!("it answered `{name}` with status {status}"))),
        }
    }

    /// Only ever an address: the daemon would resolve a name again, and judge nothing (RTE-5).
    pub(crate) async fn dial(&self, to: SocketAddr) -> Result<Wire<H::Stream>, DialFailure> {
        let address = to.ip().to_string();
        let port = to.port();
        let request = format!(
            "POST /localapi/v0/dial HTTP/1.1\r\nHost: {HOST}\r\nConnection: upgrade\r\nUpgrade: ts-dial\r\n\
             Dial-Host: {address}\r\nDial-Port: {port}\r\nContent-Length: 0\r\n\r\n"
        );
        let stream = self.host.connect_locally(&self.socket).await;
        let mut wire = Wire::new(stream.map_err(|_| DialFailure::NoRoute)?);
        wire.stream.write_all(request.as_bytes()).await.map_err(|_| DialFailure::NoRoute)?;
        match wire.incoming().head(Response::status_only).await {
            Ok(Some(101)) => Ok(wire),
            Ok(Some(502)) => Err(DialFailure::Refused),
            // 200 invites the caller to dial from this machine instead.
            _ => Err(DialFailure::NoRoute),
        }
    }
}
