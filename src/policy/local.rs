//! Exceptions for a development server on the gateway's own machine.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::SystemTime;

use super::{LocalContext, Origin, Site, name};

/// One loopback origin that is served to one owner until a set time (DST-11).
#[derive(Debug)]
pub struct LocalException {
    origin: Origin,
    owner: String,
    expires: SystemTime,
}

impl LocalException {
    /// `None` unless the origin's host is loopback.
    pub fn new(origin: Origin, owner: String, expires: SystemTime) -> Option<Self> {
        let is_loopback = match &origin.site {
            Site::Name(name) => name::is_loopback(name),
            Site::Address(ip) => ip.is_loopback(),
        };
        is_loopback.then_some(Self { origin, owner, expires })
    }

    pub(super) fn origin(&self) -> &Origin {
        &self.origin
    }

    pub(super) fn expires(&self) -> SystemTime {
        self.expires
    }

    pub(super) fn covers(&self, origin: &Origin, owner: &str, here: &impl LocalContext) -> bool {
        self.origin == *origin && self.owner == owner && here.date() < self.expires
    }

    /// A loopback name is never looked up, so no answer can point it elsewhere.
    pub(super) fn addresses(&self) -> Vec<SocketAddr> {
        self.origin.addresses_without_lookup()
    }
}

impl Origin {
    /// Where it is, if its host is an address or a loopback name.
    pub(crate) fn addresses_without_lookup(&self) -> Vec<SocketAddr> {
        let at = |ip: IpAddr| SocketAddr::new(ip, self.port);
        match &self.site {
            Site::Name(name) if name::is_loopback(name) => {
                vec![at(Ipv4Addr::LOCALHOST.into()), at(Ipv6Addr::LOCALHOST.into())]
            }
            Site::Name(_) => Vec::new(),
            Site::Address(ip) => vec![at(*ip)],
        }
    }
}
