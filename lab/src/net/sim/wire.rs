//! Carries turmoil-net's packets, with seeded latency and segment boundaries.
//!
//! turmoil-net needs its hosts up front, but a faulty gateway dials exactly the addresses that
//! nobody named. So it has just two: every socket is opened on the near one, and every listener
//! sits on the far one. A table here holds the address that each connection was really for.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use egress_gateway::host::Host;
use turmoil_net::{EnterGuard, HostId, KernelConfig, Net, Packet, TcpFlags, TcpSegment};

use super::Process;
use super::links::{Links, Transit};
use crate::addresses::arrival;
use crate::scenario::{HostState, Network, NetworkChange, Outages};
use crate::trace::{Actor, Socket, Transport};

/// Every connection comes from here.
pub(crate) const NEAR: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1));
pub(super) const FAR: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 2));
/// Nothing listens here.
const CLOSED_PORT: u16 = 1;
/// That of turmoil-net's listeners, which drop a SYN beyond it.
const BACKLOG: usize = 1024;
/// Far below the delay before a gateway tries a second address.
const LATENCY_MICROS: std::ops::Range<u64> = 100..1000;
const ONE_SEGMENT_SPLIT_IN: u32 = 4;
/// turmoil-net never merges small segments, so in a long transfer they would multiply.
const MAX_SPLITS: u8 = 6;
/// Large, as with segmentation offload, so that a long transfer takes few packets.
const MTU: u32 = 32 * 1024;

/// From this many packets in flight on, they arrive in batches. turmoil-net looks at every socket
/// after each arrival, so with a thousand clients single packets would take quadratic time.
const BUSY: usize = 64;
/// A batch holds at most one in this many of the packets in flight.
const BATCH_SHARE: usize = 16;

/// What a socket is bound to, or is opened to.
#[derive(Clone, PartialEq)]
pub(super) enum Address {
    Tcp(SocketAddr),
    Udp(SocketAddr),
    Unix(PathBuf),
    /// Every TCP address that has no other listener.
    Everywhere,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Near,
    Far,
}

/// turmoil-net's calls go to a "current" host. Outside [`Hosts::on`], that is always the near one.
#[derive(Clone, Copy)]
pub(super) struct Hosts([HostId; 2]);

impl Hosts {
    pub(super) fn on<R>(self, side: Side, call: impl FnOnce() -> R) -> R {
        turmoil_net::set_current(self.0[side as usize]);
        let result = call();
        turmoil_net::set_current(self.0[Side::Near as usize]);
        result
    }
}

pub(super) struct Wire {
    net: EnterGuard,
    pub(super) hosts: Hosts,
    pub(super) links: Links,
    /// When the last packet arrives that a link has held up so far.
    pub(super) backlog_until: Duration,
    services: Vec<SocketAddr>,
    /// Each UDP socket and its lane, by near port.
    pub(super) datagram_sockets: BTreeMap<u16, (Socket, u32)>,
    bindings: Vec<Binding>,
    /// Connections whose SYN has not been seen yet, and whose near port is therefore unknown.
    dialling: VecDeque<Connection>,
    /// By near port.
    connections: BTreeMap<u16, Connection>,
    in_flight: BTreeMap<(Duration, u64), Packet>,
    packets_sent: u64,
    pub(super) sockets_opened: u32,
}

struct Binding {
    owner: Process,
    address: Address,
    far_port: u16,
    /// For a Unix socket, how many connections have not been accepted yet.
    waiting: usize,
}

struct Connection {
    socket: Socket,
    /// The address that it seems to come from.
    source: IpAddr,
    far_port: u16,
    /// What has been sent while the host is silent, and when.
    held: Vec<(Packet, Duration)>,
    splits: u8,
    lane: u32,
    /// By side.
    is_closed: [bool; 2],
    has_been_sent_fin: [bool; 2],
    last_arrival: [Duration; 2],
}

impl Wire {
    pub(super) fn new(outages: &Outages, services: Vec<SocketAddr>, buffer_size: usize) -> Self {
        // It never sees a segment lost, because `Links` stands in for its retransmission.
        let config = KernelConfig::default().retx_threshold(u32::MAX).mtu(MTU);
        let mut net = Net::with_config(config.send_buf_cap(buffer_size).recv_buf_cap(buffer_size));
        let hosts = Hosts([net.add_host(NEAR), net.add_host(FAR)]);
        Self {
            net: net.enter(),
            hosts,
            links: Links::new(Network::of(outages)),
            backlog_until: Duration::ZERO,
            services,
            datagram_sockets: BTreeMap::new(),
            bindings: Vec::new(),
            dialling: VecDeque::new(),
            connections: BTreeMap::new(),
            in_flight: BTreeMap::new(),
            packets_sent: 0,
            sockets_opened: 0,
        }
    }

    pub(super) fn bind(
        &mut self,
        owner: &Process,
        address: Address,
        far_port: u16,
    ) -> io::Result<()> {
        if self.bindings.iter().any(|bound| {
            bound.address == address && Arc::ptr_eq(&bound.owner.machine, &owner.machine)
        }) {
            return Err(io::ErrorKind::AddrInUse.into());
        }
        self.bindings.push(Binding { owner: owner.clone(), address, far_port, waiting: 0 });
        Ok(())
    }

    pub(super) fn unbind(&mut self, address: &Address, far_port: u16) {
        self.bindings.retain(|binding| (&binding.address, binding.far_port) != (address, far_port));
    }

    /// As on Linux, a Unix socket whose backlog is full turns a caller away at once.
    pub(super) fn join_backlog(&mut self, caller: &Process, address: &Address) -> io::Result<()> {
        if let Address::Unix(_) = address
            && let Some(binding) = self.bindings.iter_mut().find(|it| it.takes(caller, address))
        {
            if binding.waiting == BACKLOG {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            binding.waiting += 1;
        }
        Ok(())
    }

    pub(super) fn leave_backlog(&mut self, far_port: u16) {
        for binding in self.bindings.iter_mut().filter(|it| it.far_port == far_port) {
            binding.waiting = binding.waiting.saturating_sub(1);
        }
    }

    /// Numbers a new socket, and says where on the far host it must go.
    pub(super) fn open(
        &mut self,
        opener: &Process,
        address: &Address,
        lane: u32,
    ) -> (Socket, SocketAddr) {
        let (transport, to) = match *address {
            Address::Tcp(to) => (Transport::Tcp, to),
            Address::Udp(to) => (Transport::Udp, to),
            Address::Unix(_) | Address::Everywhere => {
                (Transport::Unix, (Ipv4Addr::UNSPECIFIED, 0).into())
            }
        };
        self.sockets_opened += 1;
        let socket = Socket {
            number: self.sockets_opened,
            opener: opener.actor,
            to,
            transport,
            is_to_service: transport == Transport::Unix || self.services.contains(&to),
            gateway: opener.machine.gateway,
        };
        // Clients reach nothing but the gateway.
        let is_client = opener.actor == Actor::Client;
        let is_refused =
            transport == Transport::Tcp && self.links.of(&socket).state == HostState::Down;
        let site = || {
            self.bindings.iter().find(|binding| {
                binding.address == Address::Everywhere && transport == Transport::Tcp && !is_client
            })
        };
        let bound =
            self.bindings.iter().find(|binding| binding.takes(opener, address)).or_else(site);
        let far_port = match bound {
            Some(binding) if !is_refused => binding.far_port,
            _ => CLOSED_PORT,
        };
        if transport != Transport::Udp {
            let (is_closed, has_been_sent_fin, last_arrival) = Default::default();
            self.dialling.push_back(Connection {
                socket,
                source: opener.machine.source.unwrap_or(NEAR),
                far_port,
                held: Vec::new(),
                splits: 0,
                lane,
                is_closed,
                has_been_sent_fin,
                last_arrival,
            });
        }
        (socket, SocketAddr::new(FAR, far_port))
    }

    /// Raises a connection's lane to at least `lane`, and returns it. Later lanes have higher numbers.
    pub(super) fn lane_of(&mut self, near_port: u16, lane: u32) -> u32 {
        self.connections.get_mut(&near_port).map_or(lane, |connection| {
            connection.lane = connection.lane.max(lane);
            connection.lane
        })
    }

    /// What the connection from this near port was opened as.
    pub(super) fn socket_at(&self, near_port: u16) -> Socket {
        self.connections[&near_port].socket
    }

    /// As a listener sees it. One on an IPv6 address sees IPv4 peers in their mapped form.
    pub(super) fn peer_at(&self, near_port: u16, listener: &Address) -> SocketAddr {
        match (self.connections[&near_port].source, listener) {
            (IpAddr::V4(ip), Address::Tcp(SocketAddr::V6(_))) => {
                (ip.to_ipv6_mapped(), near_port).into()
            }
            (ip, _) => (ip, near_port).into(),
        }
    }

    pub(super) fn note_closed(&mut self, near_port: u16, side: Side) {
        self.connections
            .entry(near_port)
            .and_modify(|connection| connection.is_closed[side as usize] = true);
    }

    /// Aborts one end at once. The other learns of it after all that was sent before.
    pub(super) fn reset(
        &mut self,
        near_port: u16,
        side: Side,
        now: Duration,
        chance: &mut fastrand::Rng,
    ) {
        self.collect(now, chance);
        let far_port = self.connections[&near_port].far_port;
        let to_near = reset_packet((FAR, far_port), (NEAR, near_port));
        let to_far = reset_packet((NEAR, near_port), (FAR, far_port));
        let (to_self, to_peer) =
            if side == Side::Near { (to_near, to_far) } else { (to_far, to_near) };
        self.net.deliver(to_self);
        self.launch(to_peer, now, chance);
    }

    pub(super) fn change_network(
        &mut self,
        changes: &[NetworkChange],
        now: Duration,
        chance: &mut fastrand::Rng,
    ) {
        self.collect(now, chance);
        self.links.network.apply(changes);
        for near_port in Vec::from_iter(self.connections.keys().copied()) {
            match self.links.of(&self.socket_at(near_port)).state {
                HostState::Up => self.resend_held(near_port, now, chance),
                HostState::Down => self.break_off(near_port, now, chance),
                HostState::Silent => {}
            }
        }
    }

    /// In each direction, the first segment waits for its time-out, and the others behind it.
    fn resend_held(&mut self, near_port: u16, now: Duration, chance: &mut fastrand::Rng) {
        let Some(connection) = self.connections.get_mut(&near_port) else { return };
        let socket = connection.socket;
        let mut waits = BTreeMap::new();
        for (packet, sent_at) in std::mem::take(&mut connection.held) {
            let wait = self.links.next_attempt(&socket, &packet, sent_at, now);
            let wait = *waits.entry(packet.dst).or_insert(wait);
            self.launch_after(wait, packet, now, chance);
        }
    }

    /// As when the far end's program dies.
    fn break_off(&mut self, near_port: u16, now: Duration, chance: &mut fastrand::Rng) {
        let Some(connection) = self.connections.get_mut(&near_port) else { return };
        connection.held.clear();
        if connection.far_port != CLOSED_PORT && connection.is_closed != [true; 2] {
            self.reset(near_port, Side::Far, now, chance);
        }
    }

    /// Puts all that the hosts have sent in flight.
    pub(super) fn collect(&mut self, now: Duration, chance: &mut fastrand::Rng) {
        let mut packets = Vec::new();
        self.net.egress_all(&mut packets);
        for mut packet in packets {
            if let turmoil_net::Transport::Tcp(segment) = &mut packet.payload {
                if segment.flags.syn && !segment.flags.ack {
                    self.connections.extend(
                        self.dialling.pop_front().map(|dialled| (segment.src_port, dialled)),
                    );
                }
                let near_port = if packet.dst == FAR { segment.src_port } else { segment.dst_port };
                if let Some(connection) = self
                    .connections
                    .get_mut(&near_port)
                    .filter(|connection| connection.splits < MAX_SPLITS)
                    && let Some(length) = random_split(segment, chance)
                {
                    connection.splits += 1;
                    let front = turmoil_net::Transport::Tcp(split_front(segment, length));
                    self.launch_in_pieces(Packet { payload: front, ..packet }, now, chance);
                }
            }
            self.launch_in_pieces(packet, now, chance);
        }
    }

    fn launch_in_pieces(&mut self, mut packet: Packet, now: Duration, chance: &mut fastrand::Rng) {
        let max = self.socket_of(&packet).map_or(usize::MAX, |it| self.links.max_segment(&it));
        while let turmoil_net::Transport::Tcp(segment) = &mut packet.payload
            && segment.payload.len() > max
        {
            let front = turmoil_net::Transport::Tcp(split_front(segment, max));
            self.launch(Packet { payload: front, ..packet }, now, chance);
        }
        self.launch(packet, now, chance);
    }

    fn launch(&mut self, packet: Packet, now: Duration, chance: &mut fastrand::Rng) {
        self.launch_after(Duration::ZERO, packet, now, chance);
    }

    fn launch_after(
        &mut self,
        wait: Duration,
        packet: Packet,
        now: Duration,
        chance: &mut fastrand::Rng,
    ) {
        let mut arrives = now + Duration::from_micros(chance.u64(LATENCY_MICROS));
        let transit = match self.socket_of(&packet) {
            Some(socket) => self.links.carry(&socket, &packet, now, chance),
            None => Transit::Delayed(Duration::ZERO),
        };
        let delay = match transit {
            Transit::Delayed(delay) => wait + delay,
            Transit::Held => return self.hold(packet, now),
            Transit::Lost => return,
        };
        arrives += delay;
        if let Some((near_port, towards, segment)) = tcp_route(&packet)
            && let Some(connection) = self.connections.get_mut(&near_port)
        {
            connection.has_been_sent_fin[towards as usize] |= segment.flags.fin;
            // turmoil-net has no TIME_WAIT, so it would reset a slow reader of a finished connection.
            if segment.flags.rst && connection.has_been_sent_fin == [true; 2] {
                return;
            }
            // turmoil-net drops a segment that overtakes another.
            let last = &mut connection.last_arrival[towards as usize];
            arrives = arrives.max(*last);
            *last = arrives;
        }
        if !delay.is_zero() {
            self.backlog_until = self.backlog_until.max(arrives);
        }
        self.packets_sent += 1;
        self.in_flight.insert((arrives, self.packets_sent), packet);
    }

    fn hold(&mut self, packet: Packet, now: Duration) {
        if let Some((near_port, ..)) = tcp_route(&packet)
            && let Some(connection) = self.connections.get_mut(&near_port)
        {
            connection.held.push((packet, now));
        }
    }

    fn socket_of(&self, packet: &Packet) -> Option<Socket> {
        match &packet.payload {
            turmoil_net::Transport::Udp(it) => {
                let near_port = if packet.dst == FAR { it.src_port } else { it.dst_port };
                Some(self.datagram_sockets.get(&near_port)?.0)
            }
            turmoil_net::Transport::Tcp(_) => {
                Some(self.connections.get(&tcp_route(packet)?.0)?.socket)
            }
        }
    }

    pub(super) fn next_arrival(&self) -> Option<Duration> {
        self.in_flight.first_key_value().map(|(&(arrives, _), _)| arrives)
    }

    /// How many packets are delivered next, none later than `limit`, and when the last one is due.
    pub(super) fn next_batch(&self, limit: Duration) -> (usize, Duration) {
        let waiting = self.in_flight.len();
        let size = if waiting < BUSY { 1 } else { waiting / BATCH_SHARE };
        let mut count = 0;
        let mut due = Duration::ZERO;
        for (&(arrives, _), packet) in self.in_flight.iter().take(size) {
            // A reset discards what is unread, so the readers get their turn before it.
            let is_reset = tcp_route(packet).is_some_and(|(_, _, segment)| segment.flags.rst);
            if count > 0 && (is_reset || arrives > limit) {
                break;
            }
            count += 1;
            due = arrives;
        }
        (count, due)
    }

    pub(super) fn deliver_next(&mut self, now: Duration, chance: &mut fastrand::Rng) {
        let Some((_, packet)) = self.in_flight.pop_first() else { return };
        match tcp_route(&packet) {
            // Linux answers data for a closed socket with a reset; turmoil-net would swallow it.
            Some((near_port, towards, segment))
                if !segment.payload.is_empty()
                    && self.connections[&near_port].is_closed[towards as usize] =>
            {
                self.reset(near_port, towards, now, chance);
            }
            _ => self.net.deliver(packet),
        }
    }
}

impl Binding {
    fn takes(&self, from: &Process, address: &Address) -> bool {
        match (&self.address, address) {
            (Address::Tcp(on), Address::Tcp(to)) | (Address::Udp(on), Address::Udp(to)) => {
                let to = arrival(*to);
                let is_on_machine = if to.ip().is_loopback() {
                    Arc::ptr_eq(&self.owner.machine, &from.machine)
                } else {
                    self.owner.owns(to.ip())
                };
                let is_wildcard = on.ip().is_unspecified() && (on.is_ipv6() || to.is_ipv4());
                is_on_machine && on.port() == to.port() && (is_wildcard || on.ip() == to.ip())
            }
            (own, other) => own == other && self.owner.machine.gateway == from.machine.gateway,
        }
    }
}

/// A TCP packet's near port, the side that it goes to, and its segment.
fn tcp_route(packet: &Packet) -> Option<(u16, Side, &TcpSegment)> {
    let turmoil_net::Transport::Tcp(segment) = &packet.payload else { return None };
    Some(if packet.dst == FAR {
        (segment.src_port, Side::Far, segment)
    } else {
        (segment.dst_port, Side::Near, segment)
    })
}

fn random_split(segment: &TcpSegment, chance: &mut fastrand::Rng) -> Option<usize> {
    if segment.payload.len() < 2 || chance.u32(..ONE_SEGMENT_SPLIT_IN) != 0 {
        return None;
    }
    Some(chance.u32(1..segment.payload.len() as u32) as usize)
}

fn split_front(segment: &mut TcpSegment, length: usize) -> TcpSegment {
    let front = TcpSegment { payload: segment.payload.split_to(length), ..*segment };
    segment.seq = segment.seq.wrapping_add(length as u32);
    front
}

fn reset_packet((src, src_port): (IpAddr, u16), (dst, dst_port): (IpAddr, u16)) -> Packet {
    let flags = TcpFlags { rst: true, ..TcpFlags::default() };
    let segment =
        TcpSegment { src_port, dst_port, seq: 0, ack: 0, flags, window: 0, payload: Bytes::new() };
    Packet { src, dst, ttl: 64, payload: turmoil_net::Transport::Tcp(segment) }
}
