//! The form of the stand-in daemon's status.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Status<'a> {
    pub(super) version: &'a str,
    #[serde(rename = "Self")]
    pub(super) own: OwnNode,
    pub(super) backend_state: &'a str,
    pub(super) have_node_key: bool,
    #[serde(rename = "AuthURL")]
    pub(super) auth_url: &'a str,
    pub(super) health: Vec<String>,
    pub(super) exit_node_status: Option<ExitNodeStatus>,
    pub(super) peer: Option<BTreeMap<String, Peer<'a>>>,
}

#[derive(Serialize)]
pub(super) struct OwnNode {
    #[serde(rename = "CapMap")]
    pub(super) capabilities: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ExitNodeStatus {
    #[serde(rename = "ID")]
    pub(super) id: String,
    pub(super) online: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Peer<'a> {
    #[serde(rename = "ID")]
    pub(super) id: &'a str,
    pub(super) host_name: &'a str,
    #[serde(rename = "DNSName")]
    pub(super) dns_name: String,
    #[serde(rename = "TailscaleIPs")]
    pub(super) addresses: Vec<IpAddr>,
    #[serde(rename = "PeerAPIURL")]
    pub(super) peer_api: Vec<String>,
    pub(super) online: bool,
    pub(super) expired: bool,
    pub(super) exit_node: bool,
    pub(super) exit_node_option: bool,
}
