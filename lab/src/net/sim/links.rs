//! What a link's conditions do to a packet.
//!
//! turmoil-net's retransmission counts calls and not time, so its effect is worked out here, with
//! Linux's timers. A lost datagram is gone. A lost segment is sent again after a time-out that
//! doubles each time. The kernel never gives up, so that it is the gateway's limits that show.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use egress_gateway::yaml::Span;
use turmoil_net::{Packet, Transport};

use super::wire::FAR;
use crate::addresses::arrival;
use crate::scenario::{HostState, Link, Network, Peer};
use crate::trace::{self, Actor, Socket};

const SYN_TIMEOUT: Duration = Duration::from_secs(1);
/// On top of the time for a round trip.
const MIN_TIMEOUT: Duration = Duration::from_millis(200);
const MAX_TIMEOUT: Duration = Duration::from_mins(2);
/// That of Ethernet.
const MAX_SEGMENT: usize = 1460;

pub(super) struct Links {
    pub(super) network: Network,
    /// When each link has sent all that it was given, towards the far end or back.
    free_at: BTreeMap<(Peer, bool), Duration>,
    /// The changes that have done something to a packet.
    met: BTreeSet<Span>,
    /// Those of them that are not in the trace yet.
    pub(super) newly_met: Vec<Span>,
}

/// What becomes of a packet.
pub(super) enum Transit {
    /// It arrives this much later than on a sound link.
    Delayed(Duration),
    /// It is sent again and again, until the host is back.
    Held,
    Lost,
}

impl Links {
    pub(super) fn new(network: Network) -> Self {
        Self { network, free_at: BTreeMap::new(), met: BTreeSet::new(), newly_met: Vec::new() }
    }

    /// A Unix socket has a sound one.
    pub(super) fn of(&self, socket: &Socket) -> Link {
        peer(socket).map(|peer| self.network.link(peer)).unwrap_or_default()
    }

    /// The most bytes that a segment holds. Where its size makes no difference, it has no limit.
    pub(super) fn max_segment(&self, socket: &Socket) -> usize {
        let link = self.of(socket);
        if link.loss > 0.0 || link.bandwidth.is_some() { MAX_SEGMENT } else { usize::MAX }
    }

    pub(super) fn carry(
        &mut self,
        socket: &Socket,
        packet: &Packet,
        now: Duration,
        chance: &mut fastrand::Rng,
    ) -> Transit {
        let Some(peer) = peer(socket) else { return Transit::Delayed(Duration::ZERO) };
        let (link, span) = self.network.setting(peer);
        let transit = self.transit(peer, link, packet, now, chance);
        let is_untouched = matches!(transit, Transit::Delayed(Duration::ZERO));
        if let Some(span) = span
            && (link.state == HostState::Down || !is_untouched)
            && self.met.insert(span)
        {
            self.newly_met.push(span);
        }
        transit
    }

    fn transit(
        &mut self,
        peer: Peer,
        link: Link,
        packet: &Packet,
        now: Duration,
        chance: &mut fastrand::Rng,
    ) -> Transit {
        let mut is_lost = || link.loss > 0.0 && chance.f64() < link.loss;
        let mut delay = link.latency;
        let length = match &packet.payload {
            Transport::Udp(_) if link.state != HostState::Up || is_lost() => return Transit::Lost,
            Transport::Udp(datagram) => datagram.payload.len(),
            Transport::Tcp(_) if link.state == HostState::Silent => return Transit::Held,
            Transport::Tcp(segment) => {
                // The next acknowledgement stands in for one that is lost.
                let flags = segment.flags;
                if flags.syn || flags.fin || !segment.payload.is_empty() {
                    delay += timeouts(packet, link).take_while(|_| is_lost()).sum::<Duration>();
                }
                segment.payload.len()
            }
        };
        if let Some(bandwidth) = link.bandwidth
            && length > 0
        {
            let free_at = self.free_at.entry((peer, packet.dst == FAR)).or_default();
            let sending = Duration::from_nanos(length as u64 * 1_000_000_000 / bandwidth);
            *free_at = now.max(*free_at) + sending;
            delay += *free_at - now;
        }
        Transit::Delayed(delay)
    }

    /// How long from now until a segment that has been lost ever since `sent_at` is next sent.
    pub(super) fn next_attempt(
        &self,
        socket: &Socket,
        packet: &Packet,
        sent_at: Duration,
        now: Duration,
    ) -> Duration {
        let mut attempt = sent_at;
        for timeout in timeouts(packet, self.of(socket)) {
            attempt += timeout;
            if attempt >= now {
                break;
            }
        }
        attempt - now
    }
}

fn peer(socket: &Socket) -> Option<Peer> {
    if socket.transport == trace::Transport::Unix {
        None
    } else if socket.opener == Actor::Client {
        Some(Peer::Clients)
    } else {
        Some(Peer::Host(arrival(socket.to).ip()))
    }
}

/// The waits before each retransmission, without end.
fn timeouts(packet: &Packet, link: Link) -> impl Iterator<Item = Duration> {
    let is_syn = matches!(&packet.payload, Transport::Tcp(segment) if segment.flags.syn);
    let first = if is_syn { SYN_TIMEOUT } else { MIN_TIMEOUT + 2 * link.latency };
    std::iter::successors(Some(first), |&timeout| Some(MAX_TIMEOUT.min(2 * timeout)))
}
