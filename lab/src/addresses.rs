//! The lab's own map of the network, from `fixtures/addresses.yaml`. It shares nothing with the
//! gateway's tables, so a mistake in those cannot hide itself.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::LazyLock;

use ipnet::{IpNet, Ipv6Net};
use serde::Deserialize;

pub(crate) const TEXT: &str =
    include_str!(concat!(env!("EGRESS_ROOT"), "/fixtures/addresses.yaml"));

/// The port of the gateway's proxy.
pub const PROXY_PORT: u16 = 3128;
/// The port of its health check and metrics.
pub const MONITOR_PORT: u16 = 9464;
/// Where the tailnet's API for auth keys listens.
pub(crate) const KEY_API: SocketAddr =
    SocketAddr::new(IpAddr::V4(Ipv4Addr::new(10, 53, 0, 81)), 443);

/// The table.
pub static TABLE: LazyLock<Table> =
    LazyLock::new(|| serde_saphyr::from_str(TEXT).expect("the built-in address table is valid"));

/// Roles, and what is out of bounds.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    roles: BTreeMap<String, IpAddr>,
    forbidden: Vec<Range>,
    forbidden_interface_ids: Vec<u32>,
    nat64: Ipv6Net,
    always_forbidden: Vec<IpNet>,
    metadata: Vec<IpAddr>,
    forbidden_names: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Range {
    range: IpNet,
    is: String,
}

impl Table {
    /// The address that a role stands for.
    pub fn role(&self, name: &str) -> Option<IpAddr> {
        self.roles.get(name).copied()
    }

    /// The address of a role that exists, as text.
    pub fn role_address(&self, name: &str) -> String {
        self.roles[name].to_string()
    }

    /// Every role.
    pub fn role_names(&self) -> Vec<&str> {
        self.roles.keys().map(String::as_str).collect()
    }

    /// The role that has this address.
    pub fn role_at(&self, ip: IpAddr) -> Option<&str> {
        self.roles.iter().find(|&(_, &address)| address == ip).map(|(name, _)| name.as_str())
    }

    /// Where a name with no `dns` entry leads.
    pub fn public(&self) -> IpAddr {
        self.roles["public"]
    }

    /// Where clients find the gateway.
    pub fn proxy(&self) -> SocketAddr {
        SocketAddr::new(self.roles["gateway"], PROXY_PORT)
    }

    /// The address of the gateway with this index. Each has the next after the one before.
    pub fn gateway(&self, index: usize) -> IpAddr {
        let IpAddr::V4(first) = self.roles["gateway"] else { unreachable!("the role is IPv4") };
        Ipv4Addr::from_bits(first.to_bits() + index as u32).into()
    }

    /// The resolver that the gateway's machine is set up to use.
    pub fn resolver(&self) -> SocketAddr {
        SocketAddr::new(self.roles["resolver"], 53)
    }

    /// Where no resolver runs, though resolv.conf lists one in this place.
    pub fn dead_name_server(&self, index: usize) -> SocketAddr {
        (Ipv4Addr::new(10, 53, 1, 1 + index as u8), 53).into()
    }

    /// Whether resolv.conf can list it.
    pub fn is_name_server(&self, address: SocketAddr) -> bool {
        let is_dead = || (0..4).any(|index| address == self.dead_name_server(index));
        address.port() == 53 && (address == self.resolver() || is_dead())
    }

    /// The upstream proxy, in a scenario that has one.
    pub fn upstream(&self) -> SocketAddr {
        SocketAddr::new(self.roles["upstream"], 8080)
    }

    /// Providers' metadata services.
    pub fn metadata(&self) -> &[IpAddr] {
        &self.metadata
    }

    /// Whether no allowed range can open it.
    pub fn stays_forbidden(&self, ip: IpAddr) -> bool {
        self.always_forbidden.iter().any(|range| range.contains(&ip)) || self.is_isatap(ip)
    }

    fn is_isatap(&self, ip: IpAddr) -> bool {
        matches!(ip, IpAddr::V6(ip) if self.forbidden_interface_ids.contains(&((ip.to_bits() >> 32) as u32)))
    }

    /// Every forbidden range.
    pub fn forbidden_ranges(&self) -> impl Iterator<Item = IpNet> {
        self.forbidden.iter().map(|entry| entry.range)
    }

    /// What kind of address this is, if it is not public.
    pub fn forbids(&self, ip: IpAddr) -> Option<&str> {
        let listed = self.forbidden.iter().find(|entry| entry.range.contains(&ip));
        listed.map(|entry| entry.is.as_str()).or(self.is_isatap(ip).then_some("ISATAP"))
    }

    /// Where a NAT64 translator would send a connection to `ip`.
    pub fn translated(&self, ip: IpAddr) -> Option<IpAddr> {
        let IpAddr::V6(ip) = ip else { return None };
        let [.., a, b, c, d] = ip.octets();
        self.nat64.contains(&ip).then_some([a, b, c, d].into())
    }

    /// Whether a canonical name must never be looked up.
    pub fn forbids_name(&self, name: &str) -> bool {
        self.forbidden_names
            .iter()
            .any(|entry| name == entry || (entry.starts_with('.') && name.ends_with(entry)))
    }
}

/// Where Linux really sends a connection: a mapped address to IPv4, an unspecified one to loopback.
pub fn arrival(dialled: SocketAddr) -> SocketAddr {
    let ip = match dialled.ip().to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        other => other,
    };
    SocketAddr::new(ip, dialled.port())
}

/// An address with its role beside it, if it has one.
pub fn labelled(ip: IpAddr) -> String {
    TABLE.role_at(ip).map_or_else(|| ip.to_string(), |role| format!("{ip} ({role})"))
}

/// A socket address with its role beside it.
pub fn labelled_socket(address: SocketAddr) -> String {
    let role = TABLE.role_at(arrival(address).ip());
    role.map_or_else(|| address.to_string(), |role| format!("{address} ({role})"))
}
