//! How a request leaves: resolving a permitted name, and dialling a checked address.

mod cache;
mod dial;
mod pending;
mod query;
mod resolver;
mod search;
mod settings;
mod tailnet;
mod upstream;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use tailnet::Tailnet;
pub(crate) use upstream::Upstream;

use crate::config::NameForm;
use crate::host::Host;
use crate::net::http::Wire;
use crate::policy::{CheckedAddr, Destination, Origin, PermittedName, Site};
use resolver::{Resolver, Source};
use settings::ResolverSettings;

/// How long a daemon may take to say whether it has its exit node.
const STATUS_LIMIT: Duration = Duration::from_secs(1);

/// One way out, with the resolver that goes with it. Its cached answers are its own (DST-10).
pub(crate) struct Route<H> {
    host: H,
    resolver: Resolver<H>,
    way: RouteKind<H>,
    connect_limit: Duration,
}

pub(crate) enum RouteKind<H> {
    Direct,
    Upstream(Upstream),
    Tailnet(Tailnet<H>),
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
    ExitNodeLost,
}

impl<H: Host> Route<H> {
    pub(crate) fn new(host: &H, way: RouteKind<H>, connect_limit: Duration) -> io::Result<Self> {
        let source = match &way {
            RouteKind::Tailnet(tailnet) => Source::ExitNode(tailnet.clone()),
            RouteKind::Direct | RouteKind::Upstream(_) => {
                Source::Machine(ResolverSettings::read(host)?)
            }
        };
        Ok(Self {
            host: host.clone(),
            resolver: Resolver::new(host.clone(), source),
            way,
            connect_limit,
        })
    }

    pub(crate) fn is_tailnet(&self) -> bool {
        matches!(self.way, RouteKind::Tailnet(_))
    }

    pub(crate) async fn has_lost_exit_node(&self) -> bool {
        let RouteKind::Tailnet(tailnet) = &self.way else { return false };
        !matches!(self.host.within(STATUS_LIMIT, tailnet.exit_node()).await, Some(Ok(_)))
    }

    /// The daemon ends both directions when one ends.
    pub(crate) fn carries_half_close(&self, destination: &Destination) -> bool {
        !matches!(self.way_to(destination), RouteKind::Tailnet(_))
    }

    /// Every address of the name, unjudged. Empty if it has none or the lookup failed.
    pub(crate) async fn resolve(&self, name: &PermittedName<'_>) -> Arc<[IpAddr]> {
        self.resolver.resolve(name.as_str()).await
    }

    pub(crate) async fn dial(
        &self,
        destination: &Destination,
    ) -> Result<Connected<H::Stream>, DialError> {
        let way = self.way_to(destination);
        let attempts = destination.addresses().iter().map(|checked| self.attempt(checked, way));
        let connected = self
            .host
            .within(self.connect_limit, dial::first_to_connect(&self.host, attempts))
            .await;
        connected.flatten().unwrap_or(Err(DialError::Site(io::ErrorKind::TimedOut)))
    }

    /// Connects from this machine to a service that the operator chose, so it is not judged.
    pub(crate) async fn reach_service(
        &self,
        service: &Origin,
        form: NameForm,
    ) -> io::Result<H::Stream> {
        let addresses = match (service.host(), form) {
            (Site::Name(name), NameForm::Absolute) => self.resolver.resolve(name).await,
            (Site::Name(name), NameForm::Relative) => self.resolver.search(name).await,
            (Site::Address(ip), _) => [*ip].into(),
        };
        let attempts = (0..addresses.len())
            .map(|index| self.host.connect(SocketAddr::new(addresses[index], service.port())));
        let connected = dial::first_to_connect(&self.host, attempts).await;
        connected.unwrap_or_else(|| Err(io::Error::other("its name has no address")))
    }

    /// A local exception means this machine's loopback, not the far end's (DST-11).
    fn way_to(&self, destination: &Destination) -> &RouteKind<H> {
        if destination.local_until().is_none() { &self.way } else { &RouteKind::Direct }
    }

    /// There is no falling back from one way to another (RTE-1).
    async fn attempt(
        &self,
        checked: &CheckedAddr,
        way: &RouteKind<H>,
    ) -> Result<Connected<H::Stream>, DialError> {
        let address = checked.get();
        let wire = match way {
            RouteKind::Direct => Wire::new(
                self.host.connect(address).await.map_err(|error| DialError::Site(error.kind()))?,
            ),
            RouteKind::Upstream(upstream) => Box::pin(upstream.tunnel(self, checked)).await?,
            RouteKind::Tailnet(tailnet) => Box::pin(tailnet.dial(checked)).await?,
        };
        Ok(Connected { wire, address })
    }
}

/// The error names the file.
fn read_file(host: &impl Host, path: &Path) -> io::Result<Vec<u8>> {
    host.read_file(path)
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}
