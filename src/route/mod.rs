//! How a request leaves: resolving a permitted name, and dialling a checked address.

mod cache;
mod dial;
mod query;
mod resolver;
mod settings;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use crate::host::Host;
use crate::policy::{Destination, PermittedName};

pub(crate) use dial::Connected;
use resolver::Resolver;
pub(crate) use settings::ResolverSettings;

/// Straight out of the gateway's own machine. Its cached answers are its own (DST-10).
pub(crate) struct Direct<H> {
    host: H,
    resolver: Resolver<H>,
}

impl<H: Host> Direct<H> {
    pub(crate) fn new(host: H, settings: ResolverSettings) -> Self {
        Self { resolver: Resolver::new(host.clone(), settings), host }
    }

    /// Every address of the name, unjudged. Empty if it has none or the lookup failed.
    pub(crate) async fn resolve(&self, name: &PermittedName<'_>) -> Arc<[IpAddr]> {
        self.resolver.resolve(name.as_str()).await
    }

    pub(crate) async fn dial(&self, destination: &Destination) -> io::Result<Connected<H::Stream>> {
        dial::first_to_connect(&self.host, destination.addresses()).await
    }
}
