//! The ranges that an operator opens or closes, on top of what is public (DST-12).

use std::collections::{BTreeSet, HashSet};
use std::net::IpAddr;

use ipnet::IpNet;

use super::address;

/// Which addresses may be dialled.
#[derive(Debug, Default)]
pub struct Ranges {
    /// Private ranges that are served all the same.
    pub allow: RangeSet,
    /// Refused, whatever else applies.
    pub deny: RangeSet,
}

/// Ranges of both families. A match costs one lookup for each prefix length in use.
#[derive(Debug, Default)]
pub struct RangeSet {
    ranges: HashSet<IpNet>,
    prefix_lengths: BTreeSet<u8>,
}

impl Ranges {
    /// Whether allowing `range` could make a difference. Loopback needs a local exception.
    pub fn can_allow(range: IpNet) -> bool {
        !address::NEVER_OPENED.iter().any(|closed| closed.contains(&range))
    }

    pub(super) fn permit(&self, ip: IpAddr) -> bool {
        !self.deny.contains(ip) && (address::is_public(ip) || self.opens(ip))
    }

    fn opens(&self, ip: IpAddr) -> bool {
        let is_named = self.allow.ranges.contains(&IpNet::from(ip));
        self.allow.contains(ip)
            && address::can_be_opened(ip)
            && (is_named || !address::is_metadata(ip))
    }
}

impl RangeSet {
    pub(crate) fn contains(&self, ip: IpAddr) -> bool {
        let around = self.prefix_lengths.iter().filter_map(|&length| IpNet::new(ip, length).ok());
        around.map(|range| range.trunc()).any(|range| self.ranges.contains(&range))
    }
}

impl FromIterator<IpNet> for RangeSet {
    fn from_iter<I: IntoIterator<Item = IpNet>>(ranges: I) -> Self {
        let ranges: HashSet<_> = ranges.into_iter().map(|range| range.trunc()).collect();
        Self { prefix_lengths: ranges.iter().map(IpNet::prefix_len).collect(), ranges }
    }
}
