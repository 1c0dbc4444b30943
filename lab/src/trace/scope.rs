//! Views of part of a trace: a step, or one request within it.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::{Actor, Asked, Event, Got, Socket, What};
use crate::addresses::{RESOLVER, arrival};

/// A run of events.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a>(pub &'a [Event]);

/// One request of the client, and all that happened until the next.
#[derive(Clone, Copy, Debug)]
pub struct Exchange<'a> {
    /// What was asked.
    pub asked: &'a Asked,
    /// What came back. `None` only if the simulation broke down first.
    pub got: Option<&'a Got>,
    /// What happened meanwhile.
    pub scope: Scope<'a>,
}

impl<'a> Scope<'a> {
    /// What happened, without the times.
    pub fn events(self) -> impl Iterator<Item = &'a What> {
        self.0.iter().map(|event| &event.what)
    }

    /// The client's requests.
    pub fn exchanges(self) -> impl Iterator<Item = Exchange<'a>> {
        self.split_before(|what| matches!(what, What::Asked(_))).filter_map(|scope| {
            let What::Asked(asked) = &scope.0[0].what else { return None };
            let got = scope.events().find_map(|what| match what {
                What::Got(got) => Some(got),
                _ => None,
            });
            Some(Exchange { asked, got, scope })
        })
    }

    /// The hosts that the gateway tried to connect to or wrote to, its services aside.
    pub fn reached(self) -> BTreeSet<IpAddr> {
        let sockets = self.events().filter_map(|what| match what {
            What::Dial(socket) | What::Sent { socket, by: Actor::Gateway, .. } => Some(socket),
            _ => None,
        });
        sockets.filter(|socket| socket.is_egress()).map(|socket| arrival(socket.to).ip()).collect()
    }

    /// Whether a site took a connection or was written to.
    pub fn has_site_contact(self) -> bool {
        self.events().any(|what| match what {
            What::Connected(socket) | What::Sent { socket, by: Actor::Gateway, .. } => {
                socket.is_egress()
            }
            _ => false,
        })
    }

    /// Each run that begins with an event that `starts` one.
    pub(super) fn split_before(self, starts: fn(&What) -> bool) -> impl Iterator<Item = Self> {
        self.0
            .chunk_by(move |_, next| !starts(&next.what))
            .filter(move |run| starts(&run[0].what))
            .map(Self)
    }
}

impl Socket {
    /// Whether the gateway opened it to anything but a service that the world set up for it.
    pub fn is_egress(&self) -> bool {
        self.opener == Actor::Gateway && self.to != RESOLVER
    }
}
