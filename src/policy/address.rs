//! Which addresses are on the public internet (DST-3, DST-4).
//!
//! Each family has a table of its own type, so no rule can match the other family (DST-5).

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

const REFUSED_V4: [Ipv4Net; 16] = [
    v4([0, 0, 0, 0], 8),        // this network
    v4([10, 0, 0, 0], 8),       // private
    v4([100, 64, 0, 0], 10),    // shared, which holds tailnets
    v4([127, 0, 0, 0], 8),      // loopback
    v4([168, 63, 129, 16], 32), // Azure's metadata service
    v4([169, 254, 0, 0], 16),   // link-local, which holds most metadata services
    v4([172, 16, 0, 0], 12),    // private
    v4([192, 0, 0, 0], 24),     // protocol assignments
    v4([192, 0, 2, 0], 24),     // documentation
    v4([192, 88, 99, 0], 24),   // 6to4 relays
    v4([192, 168, 0, 0], 16),   // private
    v4([198, 18, 0, 0], 15),    // benchmarking
    v4([198, 51, 100, 0], 24),  // documentation
    v4([203, 0, 113, 0], 24),   // documentation
    v4([224, 0, 0, 0], 4),      // multicast
    v4([240, 0, 0, 0], 4),      // reserved, and broadcast
];

/// Loopback, local, multicast and most IPv4 carriers all lie outside this.
const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);

const REFUSED_V6: [Ipv6Net; 4] = [
    v6(0x2001, 0, 23),     // protocol assignments, which hold Teredo
    v6(0x2001, 0xdb8, 32), // documentation
    v6(0x2002, 0, 16),     // 6to4
    v6(0x3fff, 0, 20),     // documentation
];

const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

/// Loopback, "this machine", and the IPv6 prefixes that carry an IPv4 address.
pub(super) const NEVER_OPENED: [IpNet; 5] = [
    IpNet::V4(v4([0, 0, 0, 0], 8)),
    IpNet::V4(v4([127, 0, 0, 0], 8)),
    IpNet::V6(v6(0, 0, 8)),
    IpNet::V6(v6(0x2001, 0, 32)),
    IpNet::V6(v6(0x2002, 0, 16)),
];

const METADATA_V4: [[u8; 4]; 8] = [
    [100, 100, 100, 200], // Alibaba
    [168, 63, 129, 16],   // Azure
    [169, 254, 0, 23],    // Tencent
    [169, 254, 42, 42],   // Scaleway
    [169, 254, 169, 254], // most providers
    [169, 254, 170, 2],   // AWS containers
    [169, 254, 170, 23],  // AWS containers
    [192, 0, 0, 192],     // Oracle
];

const METADATA_V6: [[u16; 8]; 7] = [
    [0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42],        // Scaleway
    [0xfd00, 0xc1, 0, 0, 0, 0, 0xa9fe, 0xa9fe], // Oracle
    [0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23],       // AWS containers
    [0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254],      // AWS
    [0xfd00, 0xa9fe, 0xa9fe, 0, 0, 0, 0, 1],    // Akamai
    [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254],       // Google
    [0xfe80, 0, 0, 0, 0, 0, 0xa9fe, 0xa9fe],    // OpenStack, Hetzner
];

/// Whether an operator's range can open it (DST-12).
pub(super) fn can_be_opened(ip: IpAddr) -> bool {
    !NEVER_OPENED.iter().any(|range| range.contains(&ip))
        && !matches!(ip, IpAddr::V6(v6) if is_isatap(v6))
}

pub(super) fn is_metadata(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => METADATA_V4.contains(&ip.octets()),
        IpAddr::V6(ip) => METADATA_V6.contains(&ip.segments()),
    }
}

pub(super) fn is_public(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => is_public_v4(ip),
        IpAddr::V6(ip) => is_public_v6(ip),
    }
}

/// The IPv4 address inside a well-known NAT64 address.
pub(super) fn behind_nat64(ip: IpAddr) -> Option<Ipv4Addr> {
    match ip {
        IpAddr::V6(ip) if NAT64.contains(&ip) => Some(Ipv4Addr::from_bits(ip.to_bits() as u32)),
        _ => None,
    }
}

fn is_public_v4(ip: Ipv4Addr) -> bool {
    !REFUSED_V4.iter().any(|range| range.contains(&ip))
}

fn is_public_v6(ip: Ipv6Addr) -> bool {
    GLOBAL_UNICAST.contains(&ip)
        && !REFUSED_V6.iter().any(|range| range.contains(&ip))
        && !is_isatap(ip)
}

/// ISATAP carries IPv4 in the interface id, under any prefix.
fn is_isatap(ip: Ipv6Addr) -> bool {
    matches!(ip.segments(), [.., 0 | 0x200, 0x5efe, _, _])
}

const fn v4([a, b, c, d]: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6(first: u16, second: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), prefix)
}
