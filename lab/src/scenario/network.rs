//! The `network` key and step: slow and lossy links, and hosts that go away.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use egress_gateway::yaml::{Node, Problem, Span, Value};

use super::keys::{Key, NetworkKey};
use super::values::{neither_role_nor_address, role_or_address, some_items};

const STATES: [(&str, HostState); 3] =
    [("up", HostState::Up), ("down", HostState::Down), ("silent", HostState::Silent)];
const MAX_LATENCY: Duration = Duration::from_hours(1);
const MAX_LOSS_PERCENT: f64 = 99.0;

/// The conditions on the way to one host, in both directions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Link {
    /// One way, on top of the simulator's own fraction of a millisecond.
    pub latency: Duration,
    /// The share of packets that is lost, from 0 to 0.99.
    pub loss: f64,
    /// Bytes a second, in each direction, for all connections together.
    pub bandwidth: Option<u64>,
    /// Whether the host is there.
    pub state: HostState,
}

/// Whether a host is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostState {
    /// It is.
    #[default]
    Up,
    /// It has reset its connections, and refuses new ones.
    Down,
    /// Every packet to it or from it is lost.
    Silent,
}

/// The far end of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    /// The proxy's clients.
    Clients,
    /// A host that the gateway reaches, itself or by a route.
    Host(IpAddr),
}

/// One item of `network`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NetworkChange {
    /// Every link works, also to the hosts under `down` and `silent`.
    Heal,
    /// Replaces the conditions of one link.
    Set {
        /// Without one, it is for each host that has no conditions of its own, loopback aside.
        peer: Option<Peer>,
        /// The new conditions.
        link: Link,
        /// Where it is written.
        span: Span,
    },
}

/// The conditions of every link at one moment, each with the place of the change that set it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Network(BTreeMap<Option<Peer>, (Link, Option<Span>)>);

impl Network {
    pub(crate) fn of(outages: &Outages) -> Self {
        let mut links = BTreeMap::new();
        for (hosts, state) in
            [(&outages.down, HostState::Down), (&outages.silent, HostState::Silent)]
        {
            for &ip in hosts {
                links.insert(Some(Peer::Host(ip)), (Link { state, ..Link::default() }, None));
            }
        }
        Self(links)
    }

    pub(crate) fn apply(&mut self, changes: &[NetworkChange]) {
        for change in changes {
            match *change {
                NetworkChange::Heal => self.0.clear(),
                NetworkChange::Set { peer, link, span } => {
                    self.0.insert(peer, (link, Some(span)));
                }
            }
        }
    }

    pub(crate) fn link(&self, peer: Peer) -> Link {
        self.setting(peer).0
    }

    pub(crate) fn setting(&self, peer: Peer) -> (Link, Option<Span>) {
        let is_remote = matches!(peer, Peer::Host(ip) if !ip.is_loopback());
        let common = if is_remote { self.0.get(&None) } else { None };
        self.0.get(&Some(peer)).or(common).copied().unwrap_or_default()
    }

    /// Whether any link has other conditions in the two.
    pub(crate) fn differs_from(&self, other: &Self) -> bool {
        let link = |network: &Self, key: &Option<Peer>| match key {
            Some(peer) => network.link(*peer),
            None => network.0.get(key).copied().unwrap_or_default().0,
        };
        self.0.keys().chain(other.0.keys()).any(|key| link(self, key) != link(other, key))
    }
}

/// Hosts that cannot be reached.
#[derive(Clone, Debug, Default)]
pub struct Outages {
    /// These refuse connections.
    pub down: BTreeSet<IpAddr>,
    /// These drop every packet.
    pub silent: BTreeSet<IpAddr>,
}

pub(super) fn changes(node: &Node) -> Result<Vec<NetworkChange>, Problem> {
    some_items(node, "network")?.iter().map(change).collect()
}

fn change(node: &Node) -> Result<NetworkChange, Problem> {
    if let Value::Text(_) = node.value {
        return node.choice("a state of the network", &[("healthy", NetworkChange::Heal)]);
    }
    let fields = NetworkKey::fields(node)?;
    if node.entries()?.iter().all(|(key, _)| key.text() == Ok("host")) {
        let problem = node.problem("this says nothing about the link");
        return Err(problem.hint("add `latency`, `loss`, `bandwidth` or `is`"));
    }
    let peer = fields.read(NetworkKey::Host, peer)?;
    let link = Link {
        latency: fields.read(NetworkKey::Latency, latency)?.unwrap_or_default(),
        loss: fields.read(NetworkKey::Loss, loss)?.unwrap_or_default(),
        bandwidth: fields.read(NetworkKey::Bandwidth, bandwidth)?,
        state: fields
            .read(NetworkKey::Is, |node| node.choice("a state", &STATES))?
            .unwrap_or_default(),
    };
    if peer == Some(Peer::Clients) && link.state == HostState::Down {
        return Err(node.problem("clients take no connections, so they cannot be `down`"));
    }
    Ok(NetworkChange::Set { peer, link, span: node.span })
}

fn peer(node: &Node) -> Result<Peer, Problem> {
    match node.text()? {
        "clients" => Ok(Peer::Clients),
        text => match role_or_address(text) {
            Some(ip) => Ok(Peer::Host(ip)),
            None => Err(neither_role_nor_address(node, text, &["clients"])),
        },
    }
}

fn latency(node: &Node) -> Result<Duration, Problem> {
    let latency = node.duration()?;
    if latency > MAX_LATENCY {
        return Err(node.is_not("within the limit of an hour"));
    }
    Ok(latency)
}

fn loss(node: &Node) -> Result<f64, Problem> {
    const SHARE: &str = "a share from 0% to 99%";
    let number = node.text()?.strip_suffix('%').and_then(|number| number.parse().ok());
    match number {
        Some(percent) if (0.0..=MAX_LOSS_PERCENT).contains(&percent) => Ok(percent / 100.0),
        Some(_) => Err(node.is_not(SHARE).hint("to lose all, write `is: silent`")),
        None => Err(node.is_not(SHARE).hint("write it with a percent sign, as in `5%`")),
    }
}

fn bandwidth(node: &Node) -> Result<u64, Problem> {
    match node.size()? {
        0 => Err(node.problem("nothing could cross this link").hint("write `is: silent`")),
        bytes => Ok(bytes),
    }
}
