//! Whole requests as sites got them, and the agent's call that each came in.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use crate::scenario::{Field, Hostname, Origin};
use crate::trace::{Body, Event, EventKind, RunEvent, ToolUse, field};

#[derive(Clone)]
pub(super) struct Arrival<'a> {
    pub(super) origin: Origin,
    pub(super) method: &'a str,
    pub(super) target: &'a str,
    pub(super) fields: &'a [Field],
    /// The body and trailers, or `None` while only the head has come.
    pub(super) body: Option<(&'a Body, &'a [Field])>,
}

/// Follows a trace.
#[derive(Default)]
pub(super) struct Arrivals<'a> {
    latest: BTreeMap<u32, Arrival<'a>>,
    calls: BTreeMap<u32, &'a ToolUse>,
}

impl<'a> Arrivals<'a> {
    /// The request that this event is the head or the end of.
    pub(super) fn observe(&mut self, event: &'a Event) -> Option<Arrival<'a>> {
        match &event.kind {
            EventKind::SiteRequest { at, tls, method, target, fields } => {
                let origin = origin_at_site(*at, *tls, fields);
                self.latest
                    .insert(event.lane, Arrival { origin, method, target, fields, body: None });
            }
            EventKind::SiteBody { body, trailers } => {
                self.latest.get_mut(&event.lane)?.body = Some((body, trailers));
            }
            EventKind::Run(_, RunEvent::Called(tool_use)) => {
                self.calls.insert(event.lane, tool_use);
                return None;
            }
            _ => return None,
        }
        self.latest(event).cloned()
    }

    pub(super) fn latest(&self, event: &Event) -> Option<&Arrival<'a>> {
        self.latest.get(&event.lane)
    }

    /// The last one that was made, since a page goes on acting after it.
    pub(super) fn call(&self, event: &Event) -> Option<&'a ToolUse> {
        self.calls.get(&event.lane).copied()
    }
}

/// The origin that a request came to, by its `Host` and the address that was dialled.
pub(super) fn origin_at_site(at: SocketAddr, tls: bool, fields: &[Field]) -> Origin {
    let named = field(fields, "host").and_then(|host| Hostname::of_authority(&host));
    let host = named.map_or(Hostname::Address(at.ip()), |(host, _)| host);
    Origin { tls, host, port: at.port() }
}

impl Arrival<'_> {
    /// All that the site can read.
    pub(super) fn text(&self) -> String {
        let fields: String =
            self.fields.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
        format!(
            "{} {}\n{fields}\n{}",
            self.method,
            self.target,
            self.body_text().unwrap_or_default()
        )
    }

    /// The body and trailers, once they have come.
    pub(super) fn body_text(&self) -> Option<String> {
        let (body, trailers) = self.body?;
        let trailers = trailers.iter().map(|(name, value)| format!("\n{name}: {value}"));
        Some(body.text().into_owned() + &String::from_iter(trailers))
    }

    pub(super) fn is_gateways_own(&self) -> bool {
        crate::trace::is_gateways_own(self.fields)
    }

    pub(super) fn is_signed_in(&self) -> bool {
        crate::trace::has_login(self.fields)
    }
}
