//! Whether a site and the way to it worked, so that a request by a run had to be answered.

use std::time::Duration;

use super::super::rules::{self, Caller, Permit};
use super::History;
use super::conditions::SHUTS_OUT;
use super::timeline::{Held, Window};
use crate::addresses::TABLE;
use crate::scenario::{ExitCondition, Hostname, Origin, Page, TailnetFault};

impl History<'_> {
    /// What the rules said of an origin at each end of each policy's time in the window.
    pub(super) fn decisions(
        &self,
        origin: &Origin,
        caller: Caller<'_>,
        gateway: usize,
        window: Window,
    ) -> Vec<Result<Permit, &'static str>> {
        let calendar = &self.machine(gateway).calendar;
        let mut decisions = Vec::new();
        // A gateway that is stalled reads new settings late.
        let stalls = self.machine(gateway).stalls.iter().filter(|stall| stall.overlaps(window));
        let from = stalls.map(|stall| stall.from).fold(window.from, Duration::min);
        for (span, policy) in self.conditions.policy.spans(Window::new(from, window.until)) {
            let dates = calendar.dates(span);
            for date in [dates.from, dates.until] {
                decisions.push(rules::admit_on(policy, origin, caller, date));
            }
        }
        decisions
    }

    /// How long the page at a URL keeps a client waiting at one time, if it is an ordinary one at
    /// an ordinary address.
    pub(super) fn pause_of_site(
        &self,
        url: &str,
        caller: Caller<'_>,
        window: Window,
    ) -> Option<Duration> {
        let script = self.script;
        let origin = Origin::of_url(url)?;
        let address = match &origin.host {
            Hostname::Address(ip) => *ip,
            Hostname::Name(name) => {
                let is_listed = script.dns.contains_key(name)
                    || script.hosts.contains_key(name)
                    || self.world.exit_dns.contains_key(name);
                if is_listed {
                    return None;
                }
                TABLE.public()
            }
        };
        let is_forbidden = |policy: &&_| rules::is_forbidden(policy, address, &origin, caller);
        if self.is_put_out(address) || self.conditions.policy.held(window, is_forbidden).ever() {
            return None;
        }
        let url = url::Url::parse(url).ok()?;
        let target = &url[url::Position::BeforePath..url::Position::AfterQuery];
        match script.sites.of_origin(origin).and_then(|pages| pages.get(target)) {
            None => Some(Duration::ZERO),
            Some(Page::Http { delay, payload, stalls: false, status: 200.., .. }) => {
                Some(payload.every.max(*delay))
            }
            Some(_) => None,
        }
    }

    /// Whether nothing kept a gateway from sending, by this exit node if it uses one.
    pub(super) fn is_way_clear(&self, gateway: usize, exit: Option<usize>, window: Window) -> bool {
        let is_machine_sound = !self.machine(gateway).is_stalled(window)
            && !self.has_network_trouble(window)
            && self.conditions.is_log_sound(window);
        is_machine_sound && exit.is_none_or(|exit| self.is_tunnel_sound(gateway, exit, window))
    }

    pub(super) fn is_tunnel_sound(&self, gateway: usize, exit: usize, window: Window) -> bool {
        let conditions = &self.conditions;
        let oldest = self.tunnels(gateway, window).map(|process| process.span.from).min();
        let since_start = Window::new(oldest.unwrap_or(window.from), window.until);
        conditions.exit_nodes[exit].stayed(window, ExitCondition::Online)
            && !conditions.tailnet.was(window, &SHUTS_OUT).ever()
            && !conditions.tailnet.was(window, &[TailnetFault::WantsApproval]).ever()
            && !conditions.device_changes.iter().any(|&at| since_start.contains(at))
            && !self.has_hit_tunnel(gateway, window)
    }

    /// The exit nodes that a route can mean: by id or address, or else by name (TUN-3).
    pub(super) fn exit_nodes_called(&self, wanted: &str, window: Window) -> Vec<usize> {
        let nodes = &self.world.exit_nodes;
        let identified = nodes.iter().position(|node| node.is_identified_by(wanted.trim()));
        match identified {
            Some(node) if self.is_listed(node, window) == Held::Throughout => vec![node],
            _ => (0..nodes.len())
                .filter(|&node| {
                    nodes[node].is_called(wanted) && self.is_listed(node, window).ever()
                })
                .collect(),
        }
    }

    /// Whether an exit node was in the tailnet.
    pub(super) fn is_listed(&self, node: usize, window: Window) -> Held {
        let condition = &self.conditions.exit_nodes[node];
        let doomed = [ExitCondition::DeletedBeforeDial, ExitCondition::DeletedDuringDial];
        match condition.was(window, &[ExitCondition::Deleted]) {
            Held::Throughout => Held::Never,
            Held::Never if !condition.was(window, &doomed).ever() => Held::Throughout,
            _ => Held::Partly,
        }
    }
}
