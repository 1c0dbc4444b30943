//! The gateway dials only what a permitted request leads to, and no site is asked for a host that
//! the scenario does not permit.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::permission::{Permit, Wanted, permit};
use super::{Violation, violations};
use crate::addresses::{PROXY_PORT, TABLE, arrival, labelled_socket};
use crate::scenario::{Hostname, Origin, Policy};
use crate::trace::{Trace, What, field};

pub(super) fn check(trace: &Trace, policy: &Policy) -> Vec<Violation> {
    let mut wanted = Wanted::new(policy);
    let mut answered = BTreeSet::new();
    violations(trace, |event| {
        wanted.observe(event);
        match &event.what {
            What::Answer { name, addresses, .. } => {
                answered.extend(addresses.iter().map(|&ip| (name.as_str(), ip)));
                None
            }
            What::Dial(socket) if socket.is_egress() => {
                let why = objection(socket.to, policy, &wanted, &answered)?;
                Some(format!(
                    "the gateway opened a socket to {}, {why}",
                    labelled_socket(socket.to)
                ))
            }
            What::Hello { at, server_name: Some(name) } => {
                unpermitted(name, *at, &[true], policy, event.at).then(|| {
                    format!("the site at {} got the server name {name}", labelled_socket(*at))
                })
            }
            What::SiteRequest { at, tls, fields, .. } => {
                let host = field(fields, "host")?;
                // Plain HTTP may have come through a tunnel, which is permitted as https.
                unpermitted(&host, *at, &[true, *tls], policy, event.at)
                    .then(|| format!("the site at {} got Host: {host}", labelled_socket(*at)))
            }
            _ => None,
        }
    })
}

fn objection(
    to: SocketAddr,
    policy: &Policy,
    wanted: &Wanted<'_>,
    answered: &BTreeSet<(&str, IpAddr)>,
) -> Option<String> {
    let (ip, arrives) = (to.ip(), arrival(to));
    if arrives == TABLE.proxy() || arrives.port() == PROXY_PORT && arrives.ip().is_loopback() {
        return Some("which is its own listener".to_owned());
    }
    let leads_here = |&(origin, permit): &(&Origin, Permit)| match (&origin.host, permit) {
        _ if origin.port != to.port() => false,
        (Hostname::Address(literal), _) => *literal == ip,
        (Hostname::Name(_), Permit::Local) => ip.is_loopback(),
        (Hostname::Name(name), Permit::Public) => answered.contains(&(name.as_str(), ip)),
    };
    let permits: Vec<_> = wanted.origins().filter(leads_here).map(|(_, permit)| permit).collect();
    let meant = TABLE.translated(ip).filter(|_| policy.nat64).unwrap_or(ip);
    match TABLE.forbids(meant) {
        Some(kind) if !permits.contains(&Permit::Local) => Some(format!("which is {kind}")),
        _ => permits.is_empty().then(|| "where no permitted request leads".to_owned()),
    }
}

fn unpermitted(
    authority: &str,
    site: SocketAddr,
    schemes: &[bool],
    policy: &Policy,
    at: Duration,
) -> bool {
    let Some((host, port)) = Hostname::of_authority(authority) else { return true };
    let origin = |&tls| Origin { tls, host: host.clone(), port: port.unwrap_or(site.port()) };
    !schemes.iter().map(origin).any(|origin| permit(policy, &origin, at).is_some())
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
        let hello = What::Hello {
            at: "1.1.1.1:443".parse().unwrap(),
            server_name: Some("b.example".to_owned()),
        };
        let events = [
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
