//! How a request leaves: resolving a permitted name, and dialling a checked address.

mod cache;
mod dial;
mod query;
mod resolver;
mod settings;
mod upstream;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::config;
use crate::host::Host;
use crate::http::Wire;
use crate::policy::{CheckedAddr, Destination, PermittedName};

use resolver::Resolver;
use settings::ResolverSettings;
use upstream::Upstream;

/// Straight out of this machine, or by an upstream proxy. Its cached answers are its own (DST-10).
pub(crate) struct Route<H> {
    host: H,
    resolver: Resolver<H>,
    upstream: Option<Upstream>,
    connect_limit: Duration,
}

/// A connection that leads to a checked address.
pub(crate) struct Connected<S> {
    pub(crate) wire: Wire<S>,
    pub(crate) address: SocketAddr,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DialError {
    Site(io::ErrorKind),
    UpstreamUnreachable,
    UpstreamLogin,
    /// The upstream proxy could not or would not connect.
    UpstreamSaidNo,
}

impl<H: Host> Route<H> {
    pub(crate) fn new(
        host: &H,
        upstream: Option<config::Upstream>,
        connect_limit: Duration,
    ) -> io::Result<Self> {
        Ok(Self {
            host: host.clone(),
            resolver: Resolver::new(host.clone(), ResolverSettings::read(host)?),
            upstream: upstream.map(|upstream| Upstream::new(host, upstream)).transpose()?,
            connect_limit,
        })
    }

    /// Every address of the name, unjudged. Empty if it has none or the lookup failed.
    pub(crate) async fn resolve(&self, name: &PermittedName<'_>) -> Arc<[IpAddr]> {
        self.resolver.resolve(name.as_str()).await
    }

    pub(crate) async fn dial(
        &self,
        destination: &Destination,
    ) -> Result<Connected<H::Stream>, DialError> {
        // A local exception means this machine's loopback, not the upstream's (DST-11).
        let upstream = self.upstream.as_ref().filter(|_| destination.local_until().is_none());
        let attempts =
            destination.addresses().iter().map(|checked| self.attempt(checked, upstream));
        let connected = self
            .host
            .within(self.connect_limit, dial::first_to_connect(&self.host, attempts))
            .await;
        connected.flatten().unwrap_or(Err(DialError::Site(io::ErrorKind::TimedOut)))
    }

    async fn attempt(
        &self,
        checked: &CheckedAddr,
        upstream: Option<&Upstream>,
    ) -> Result<Connected<H::Stream>, DialError> {
        let address = checked.get();
        let wire = match upstream {
            // There is no falling back to a direct connection (RTE-1).
            Some(upstream) => {
                Box::pin(upstream.tunnel(&self.host, &self.resolver, checked)).await?
            }
            None => Wire::new(
                self.host.connect(address).await.map_err(|error| DialError::Site(error.kind()))?,
            ),
        };
        Ok(Connected { wire, address })
    }
}

/// The error names the file.
fn read_file(host: &impl Host, path: &Path) -> io::Result<Vec<u8>> {
    host.read_file(path)
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}
