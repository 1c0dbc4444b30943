//! What was permitted when it set off, and may arrive after its request has ended.

use std::collections::BTreeMap;
use std::time::Duration;

use super::excuse::just_before;
use super::permission::Permissions;
use crate::scenario::{Hostname, Script};
use crate::trace::NetworkHistory;
use crate::trace::{Actor, Event, EventKind, Trace};

pub(super) struct InFlight {
    network: NetworkHistory,
    /// By host, port and lane, when the gateway last sent anything for a request that may go there.
    sent: BTreeMap<Hostname, BTreeMap<(u16, u32), Duration>>,
}

impl InFlight {
    pub(super) fn new(script: &Script, trace: &Trace) -> Self {
        Self { network: script.network_in(trace), sent: BTreeMap::new() }
    }

    pub(super) fn observe(&mut self, event: &Event, permissions: &Permissions<'_>) {
        let EventKind::Sent { socket, by: Actor::Gateway, .. } = &event.kind else { return };
        if socket.opener != Actor::Gateway {
            return;
        }
        for (origin, _) in permissions.requests(event).flat_map(|request| &request.wanted) {
            let of_host = self.sent.entry(origin.host.clone()).or_default();
            of_host.insert((origin.port, event.lane), event.at);
        }
    }

    pub(super) fn is_impaired(&self, event: &Event) -> bool {
        self.network.was_impaired(just_before(event.at))
    }

    /// Whether this event can be the arrival of something for this host. A query has no port.
    pub(super) fn explains(&self, host: &Hostname, port: Option<u16>, event: &Event) -> bool {
        let lately = just_before(event.at);
        let mut sent = self.sent.get(host).into_iter().flatten();
        sent.any(|(&(own_port, lane), at)| {
            // A packet that is held up outlasts its lane too.
            let is_held_up = self.network.was_impaired(*at..=*at + Duration::from_millis(20))
                && self.is_impaired(event);
            port.is_none_or(|port| port == own_port)
                && (is_held_up || (lane == event.lane && lately.contains(at)))
        })
    }
}
