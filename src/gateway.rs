//! The running gateway: a listener, and a task for each client.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use crate::Config;
use crate::host::{Host, Listener};
use crate::proxy::{self, Proxy};
use crate::route::{Direct, ResolverSettings};

/// Accepting fails when descriptors run out; trying again at once would spin.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// A gateway that is listening.
pub struct Gateway<H: Host> {
    listener: H::Listener,
    proxy: Arc<Proxy<H>>,
}

/// Why a gateway did not start.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum StartError {
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error("cannot read {file}: {0}", file = ResolverSettings::FILE)]
    ResolverSettings(io::Error),
}

impl<H: Host> Gateway<H> {
    /// Reads the machine's resolver settings and starts listening.
    pub fn start(host: H, config: Config) -> Result<Self, StartError> {
        let settings = ResolverSettings::read(&host).map_err(StartError::ResolverSettings)?;
        let cannot_listen = |error| StartError::Listen(config.listen, error);
        let listener = host.listen(config.listen).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let route = Direct::new(host.clone(), settings);
        Ok(Self {
            listener,
            proxy: Arc::new(Proxy { host, policy: config.policy, route, address }),
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.proxy.address
    }

    /// Serves clients for as long as it is polled.
    pub async fn serve(self) {
        let host = &self.proxy.host;
        loop {
            match self.listener.accept().await {
                Ok(client) => host.spawn(proxy::serve(Arc::clone(&self.proxy), client)),
                Err(_) => host.sleep(ACCEPT_BACKOFF).await,
            }
        }
    }
}
