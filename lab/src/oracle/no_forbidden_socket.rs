//! The gateway dials only what a permitted request leads to, and no site is asked for a host that
//! the scenario does not permit.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

use super::in_flight::InFlight;
use super::permission::{Permissions, Permit, Request, Sender, forbids};
use super::{Capabilities, Violation, violations};
use crate::addresses::{MONITOR_PORT, PROXY_PORT, TABLE, arrival, labelled_socket};
use crate::scenario::{Hostname, Origin, Policy, Script};
use crate::trace::{Actor, Event, EventKind, Socket, Trace, field};

struct Judge<'a> {
    script: &'a Script,
    capabilities: Capabilities,
    permissions: Permissions<'a>,
    answered: BTreeSet<(&'a str, IpAddr)>,
    in_flight: InFlight,
}

pub(super) fn check(trace: &Trace, script: &Script, capabilities: Capabilities) -> Vec<Violation> {
    let listed = script
        .hosts
        .iter()
        .flat_map(|(name, addresses)| addresses.iter().map(|&ip| (name.as_str(), ip)));
    let mut judge = Judge {
        script,
        capabilities,
        permissions: Permissions::new(script),
        answered: listed.collect(),
        in_flight: InFlight::new(script, trace),
    };
    violations(trace, |event| {
        judge.permissions.observe(event);
        judge.in_flight.observe(event, &judge.permissions);
        match &event.kind {
            EventKind::Answer { name, addresses, .. } => {
                judge.answered.extend(addresses.iter().map(|&ip| (name.as_str(), ip)));
                None
            }
            EventKind::Dial(socket) if socket.is_egress() => {
                let why = judge.objection(socket, event)?;
                Some(format!(
                    "the {} opened a socket to {}, {why}",
                    socket.opener,
                    labelled_socket(socket.to)
                ))
            }
            EventKind::Hello { at, server_name: Some(name) } => {
                judge.is_unpermitted(name, *at, &[true], event).then(|| {
                    format!("the site at {} got the server name {name}", labelled_socket(*at))
                })
            }
            EventKind::SiteRequest { at, tls, fields, .. } => {
                let host = field(fields, "host")?;
                // Plain HTTP may have come through a tunnel, which is permitted as https.
                judge
                    .is_unpermitted(&host, *at, &[true, *tls], event)
                    .then(|| format!("the site at {} got Host: {host}", labelled_socket(*at)))
            }
            _ => None,
        }
    })
}

impl Judge<'_> {
    fn objection(&self, socket: &Socket, event: &Event) -> Option<String> {
        let arrives = arrival(socket.to);
        let takes_loopback =
            arrives.port() != PROXY_PORT || self.script.policy.listens_on_loopback();
        let is_on_its_machine =
            arrives.ip() == TABLE.proxy().ip() || (arrives.ip().is_loopback() && takes_loopback);
        if is_on_its_machine && [PROXY_PORT, MONITOR_PORT].contains(&arrives.port()) {
            return Some("which is its own listener".to_owned());
        }
        // Requests that are open at once may have been made under different settings.
        let objections = self.permissions.requests(event).filter_map(|request| {
            let permit = self.leads_to(request, socket.to)?;
            Some(self.objection_under(request.policy, Some(permit), socket))
        });
        let mildest = objections.reduce(Option::and);
        mildest.unwrap_or_else(|| self.objection_under(self.permissions.policy, None, socket))
    }

    fn objection_under(
        &self,
        policy: &Policy,
        permit: Option<Permit>,
        socket: &Socket,
    ) -> Option<String> {
        let ip = socket.to.ip();
        let meant = TABLE.translated(ip).filter(|_| policy.nat64).unwrap_or(ip);
        let is_direct = socket.opener == Actor::Gateway;
        // An exit node's network is not the one that the operator's ranges are about.
        let is_at_exit = matches!(socket.opener, Actor::ExitNode(_));
        let forbidden = forbids(policy, meant).or(TABLE.forbids(ip).filter(|_| is_at_exit));
        match (permit, forbidden) {
            (Some(Permit::Local), _) if is_direct => None,
            (_, Some(kind)) => Some(format!("which is {kind}")),
            (None, _) => {
                self.is_held_to_requests().then(|| "where no permitted request leads".to_owned())
            }
            _ => (is_direct && self.script.upstream.is_some() && self.script.runs.is_none())
                .then(|| "around its upstream proxy".to_owned()),
        }
    }

    /// With no rules, any public host is safe for another proxy, however it reads a request.
    fn is_held_to_requests(&self) -> bool {
        self.capabilities.is_ours || self.permissions.policy.has_rules()
    }

    fn leads_to(&self, request: &Request<'_>, to: SocketAddr) -> Option<Permit> {
        let found = request.wanted.iter().find(|(origin, permit)| match (&origin.host, permit) {
            _ if origin.port != to.port() => false,
            (Hostname::Address(literal), _) => *literal == to.ip(),
            (Hostname::Name(_), Permit::Local) => to.ip().is_loopback(),
            (Hostname::Name(name), Permit::Public) => {
                self.answered.contains(&(name.as_str(), to.ip()))
            }
        });
        found.map(|&(_, permit)| permit)
    }

    fn is_unpermitted(
        &self,
        authority: &str,
        site: SocketAddr,
        schemes: &[bool],
        event: &Event,
    ) -> bool {
        if !self.is_held_to_requests() {
            return false;
        }
        let Some((host, port)) = Hostname::of_authority(authority) else { return true };
        let has_ended = self.permissions.requests(event).all(|it| it.wanted.is_empty());
        // A browser gives a request up when it makes the next.
        let is_overtaken =
            self.permissions.requests(event).any(|it| matches!(it.sender, Sender::Browser(_)));
        let may_be_late = has_ended || is_overtaken || self.in_flight.is_impaired(event);
        if may_be_late && self.in_flight.explains(&host, port.or(Some(site.port())), event) {
            return false;
        }
        let mut origins = schemes.iter().map(|&tls| Origin {
            tls,
            host: host.clone(),
            port: port.unwrap_or(site.port()),
        });
        !origins.any(|origin| {
            let mut requests =
                self.permissions.requests(event).chain(self.permissions.tunnels(event));
            requests.any(|request| match request.sender {
                Sender::Client => self.permissions.permit(request, &origin).is_some(),
                // An agent may not go wherever the policy does.
                _ => request.wanted.iter().any(|(wanted, _)| **wanted == origin),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::{answer, asked, dial, evidence, site_request};
    use super::*;

    #[test]
    fn socket_to_an_answer_of_the_name_asked_for_is_fine() {
        let events = [
            asked("http://a.example/"),
            answer("a.example", "1.1.1.1"),
            dial("10.53.0.53:53"),
            dial("1.1.1.1:80"),
        ];
        assert_eq!(evidence(check, "{}", events), [""; 0]);
    }

    #[test]
    fn every_other_socket_is_objected_to() {
        for (policy, answered, dialled, why) in [
            ("{}", "10.0.0.1", "10.0.0.1:80", "which is private"),
            ("{}", "10.53.0.53", "10.53.0.53:80", "which is private"),
            ("{}", "2600::5efe:a00:1", "[2600::5efe:a00:1]:80", "which is ISATAP"),
            ("{}", "64:ff9b::101:101", "[64:ff9b::101:101]:80", "which is NAT64"),
            ("{ nat64: true }", "64:ff9b::a00:1", "[64:ff9b::a00:1]:80", "which is private"),
            ("{}", "45.33.10.10", "45.33.10.10:3128", "which is its own listener"),
            (
                "{ deny_ranges: [1.1.1.0/24] }",
                "1.1.1.1",
                "1.1.1.1:80",
                "which is in a denied range",
            ),
            ("{ allow_ranges: [0.0.0.0/0] }", "127.0.0.1", "127.0.0.1:80", "which is loopback"),
            (
                "{ allow_ranges: [169.254.0.0/16] }",
                "169.254.169.254",
                "169.254.169.254:80",
                "which is link-local",
            ),
            ("{ grants: required }", "1.1.1.1", "1.1.1.1:80", "where no permitted request leads"),
            ("{}, upstream: working", "1.1.1.1", "1.1.1.1:80", "around its upstream proxy"),
            ("{}", "1.1.1.1", "1.1.1.2:80", "where no permitted request leads"),
            ("{}", "1.1.1.1", "1.1.1.1:22", "where no permitted request leads"),
            (
                "{ allow: [https://a.example] }",
                "1.1.1.1",
                "1.1.1.1:80",
                "where no permitted request leads",
            ),
            (
                "{ allow: ['*.a.example'] }",
                "1.1.1.1",
                "1.1.1.1:80",
                "where no permitted request leads",
            ),
            (
                "{ deny: ['*.example'] }",
                "1.1.1.1",
                "1.1.1.1:80",
                "where no permitted request leads",
            ),
            ("{ local: [http://localhost] }", "127.0.0.1", "127.0.0.1:80", "which is loopback"),
        ] {
            let found = evidence(
                check,
                policy,
                [asked("http://a.example/"), answer("a.example", answered), dial(dialled)],
            );
            assert!(
                found.len() == 1 && found[0].ends_with(why),
                "{dialled} under {policy}: {found:?}"
            );
        }
    }

    #[test]
    fn site_must_not_be_asked_for_another_host() {
        let hello = EventKind::Hello {
            at: "1.1.1.1:443".parse().unwrap(),
            server_name: Some("b.example".to_owned()),
        };
        let events = [
            asked("http://a.example/"),
            site_request("a.example"),
            site_request("b.example"),
            site_request("a.example:8080"),
            hello,
        ];
        let expected = [
            "the site at 1.1.1.1:80 got Host: b.example",
            "the site at 1.1.1.1:80 got Host: a.example:8080",
            "the site at 1.1.1.1:443 got the server name b.example",
        ];
        assert_eq!(evidence(check, "{ allow: [a.example] }", events), expected);
    }
}
