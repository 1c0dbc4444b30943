//! What the daemon says of itself and its peers.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use serde::Deserialize;

/// The first release whose `dial` says when it would bypass the tailnet.
pub(super) const OLDEST_VERSION: [u32; 2] = [1, 98];

/// `ExitNodeStatus` is left out on purpose: it goes on showing a node that has been deleted.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Status {
    pub(super) version: String,
    pub(super) backend_state: String,
    #[serde(rename = "AuthURL")]
    pub(super) auth_url: String,
    pub(super) have_node_key: bool,
    pub(super) health: Option<Vec<String>>,
    #[serde(rename = "Self")]
    pub(super) own: Option<OwnNode>,
    peer: Option<BTreeMap<String, Peer>>,
}

/// The daemon's own node.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct OwnNode {
    /// What the control server has switched on for it.
    #[serde(rename = "CapMap")]
    pub(super) capabilities: Option<BTreeMap<String, serde::de::IgnoredAny>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Peer {
    #[serde(rename = "ID")]
    pub(crate) id: String,
    host_name: String,
    #[serde(rename = "DNSName")]
    dns_name: String,
    #[serde(rename = "TailscaleIPs")]
    addresses: Option<Vec<IpAddr>>,
    #[serde(rename = "PeerAPIURL")]
    peer_api: Option<Vec<String>>,
    pub(super) online: bool,
    pub(super) expired: bool,
    #[serde(rename = "ExitNode")]
    is_selected: bool,
    #[serde(rename = "ExitNodeOption")]
    pub(super) is_approved: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum NoMatch {
    Missing,
    Shared,
}

impl Status {
    pub(super) fn is_running(&self) -> bool {
        self.backend_state == "Running"
    }

    pub(super) fn can_fail_closed(&self) -> bool {
        let mut numbers = self.version.split(['.', '-']).map(|number| number.parse().unwrap_or(0));
        [(); 2].map(|()| numbers.next().unwrap_or(0)) >= OLDEST_VERSION
    }

    /// The exit node with this id, if the daemon would send traffic to it and to nowhere else (RTE-4).
    pub(crate) fn exit_node(&self, id: &str) -> Option<&Peer> {
        let peer = self.peers().find(|peer| peer.id == id)?;
        (self.is_running() && peer.is_selected && peer.is_approved && peer.online && !peer.expired)
            .then_some(peer)
    }

    /// By node id, then address, then name. A name that peers share is no match (TUN-3).
    pub(super) fn find(&self, wanted: &str) -> Result<&Peer, NoMatch> {
        let by_id = || self.peers().find(|peer| peer.id == wanted);
        let by_address = || self.peers().find(|peer| wanted.parse().is_ok_and(|ip| peer.has(ip)));
        if let Some(peer) = by_id().or_else(by_address) {
            return Ok(peer);
        }
        let mut named = self.peers().filter(|peer| peer.is_called(wanted));
        match (named.next(), named.next()) {
            (Some(peer), None) => Ok(peer),
            (Some(_), Some(_)) => Err(NoMatch::Shared),
            (None, _) => Err(NoMatch::Missing),
        }
    }

    fn peers(&self) -> impl Iterator<Item = &Peer> {
        self.peer.iter().flat_map(BTreeMap::values)
    }
}

impl Peer {
    /// Where it answers DNS for those who use it as their exit node.
    pub(crate) fn resolver(&self) -> Option<SocketAddr> {
        let address = |url: &String| url.strip_prefix("http://")?.parse::<SocketAddr>().ok();
        self.peer_api.iter().flatten().filter_map(address).find(|address| self.has(address.ip()))
    }

    fn has(&self, ip: IpAddr) -> bool {
        self.addresses.iter().flatten().any(|&own| own == ip)
    }

    /// By its host name, or by the name that the admin console shows.
    fn is_called(&self, name: &str) -> bool {
        let full = self.dns_name.trim_end_matches('.');
        [&self.host_name, full, full.split('.').next().unwrap_or_default()]
            .iter()
            .any(|own| own.eq_ignore_ascii_case(name.trim_end_matches('.')))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_version_that_reports_a_bypass_is_trusted() {
        for (version, is_trusted) in [
            ("1.96.5-t0123abc", false),
            ("1.98.0", true),
            ("1.102.5-ERR-BuildInfo", true),
            ("2.0.0", true),
            ("", false),
        ] {
            let status = Status { version: version.to_owned(), ..Status::default() };
            assert_eq!(status.can_fail_closed(), is_trusted, "{version}");
        }
    }

    #[test]
    fn peer_is_found_by_id_then_address_then_unique_name() {
        let status: Status = serde_json::from_str(
            r#"{"Health":null,"Peer":{
                "a":{"ID":"nA","HostName":"mini","DNSName":"mini.t.ts.net.","TailscaleIPs":["100.64.0.1"]},
                "b":{"ID":"nB","HostName":"mini","DNSName":"mini-1.t.ts.net.","TailscaleIPs":null},
                "c":{"ID":"nC","HostName":"nA"},
                "d":{"ID":"nD","HostName":"100.64.0.1"}}}"#,
        )
        .unwrap();
        let found = |wanted| status.find(wanted).map(|peer| peer.id.as_str());
        assert_eq!(
            ["nA", "100.64.0.1", "mini.t.ts.net"].map(found),
            [Ok("nA"), Ok("nA"), Ok("nA")]
        );
        assert_eq!(found("Mini-1"), Ok("nB"));
        assert_eq!(["mini", "maxi"].map(found), [Err(NoMatch::Shared), Err(NoMatch::Missing)]);
    }
}
