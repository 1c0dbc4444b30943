//! Views of part of a trace: a step, or one request within it.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::{Actor, Asked, Event, EventKind, Got, Socket};
use crate::addresses::arrival;

/// Some events, in order.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a>(pub &'a [&'a Event]);

/// One request of a client, and all that happened until its next.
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
    pub fn events(self) -> impl Iterator<Item = &'a EventKind> {
        self.0.iter().map(|event| &event.kind)
    }

    /// The client's requests.
    pub fn exchanges(self) -> impl Iterator<Item = Exchange<'a>> {
        self.0.chunk_by(|_, next| !matches!(next.kind, EventKind::Asked(_))).map(Self).filter_map(
            |scope| {
                let EventKind::Asked(asked) = &scope.0[0].kind else { return None };
                let got = scope.events().find_map(|what| match what {
                    EventKind::Got(got) => Some(got),
                    _ => None,
                });
                Some(Exchange { asked, got, scope })
            },
        )
    }

    /// The hosts that were dialled or written to on the gateway's behalf, its services aside.
    pub fn reached(self) -> BTreeSet<IpAddr> {
        let sockets = self.events().filter_map(|what| match what {
            EventKind::Dial(socket) => Some(socket),
            other => other.outward_write(),
        });
        sockets.filter(|socket| socket.is_egress()).map(|socket| arrival(socket.to).ip()).collect()
    }

    /// Whether a site took a connection or was written to.
    pub fn has_site_contact(self) -> bool {
        self.events().any(|what| match what {
            EventKind::Connected(socket) => socket.is_egress(),
            other => other.outward_write().is_some_and(Socket::is_egress),
        })
    }
}

impl EventKind {
    /// The socket, if this is a write by whoever opened it.
    pub fn outward_write(&self) -> Option<&Socket> {
        match self {
            Self::Sent { socket, by, .. } if *by == socket.opener => Some(socket),
            _ => None,
        }
    }
}

impl Socket {
    /// Whether the gateway, or something that carries its traffic, opened it to anything but a service.
    pub fn is_egress(&self) -> bool {
        matches!(
            self.opener,
            Actor::Gateway | Actor::Upstream | Actor::Daemon | Actor::ExitNode(_) | Actor::Chromium
        ) && !self.is_to_service
    }
}
