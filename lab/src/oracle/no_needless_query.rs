//! Only a permitted request's name is looked up. A query carries its labels to whoever runs the zone.

use hickory_server::proto::rr::RecordType;

use super::in_flight::InFlight;
use super::permission::Permissions;
use super::{Capabilities, Violation, violations};
use crate::addresses::TABLE;
use crate::scenario::{Hostname, Script, Upstream};
use crate::trace::{EventKind, Trace, Transport};

pub(super) fn check(trace: &Trace, script: &Script, capabilities: Capabilities) -> Vec<Violation> {
    let mut permissions = Permissions::new(script);
    let mut in_flight = InFlight::new(script, trace);
    violations(trace, |event| {
        permissions.observe(event);
        in_flight.observe(event, &permissions);
        let EventKind::Query { name, kind, transport } = &event.kind else { return None };
        if let Some(option) = broken_option(script, *kind, *transport) {
            return Some(format!("{name} {kind} was asked for in spite of `options {option}`"));
        }
        if script.upstream.is_some_and(Upstream::is_looked_up)
            && Upstream::CANDIDATES.contains(&&**name)
        {
            return None;
        }
        // Another proxy may leave it to DNS to deal with a name that no rule of the scenario refuses.
        let is_held_to_it =
            capabilities.is_ours || (permissions.policy.has_rules() && !TABLE.forbids_name(name));
        let is_late = || in_flight.explains(&Hostname::Name(name.clone()), None, event);
        (is_held_to_it && permissions.lookups_of(name, event) == 0 && !is_late())
            .then(|| format!("{name} was looked up, but no permitted request needs that"))
    })
}

/// The machine's settings do not bind an exit node's resolver.
fn broken_option(script: &Script, kind: RecordType, transport: Transport) -> Option<&'static str> {
    script.resolver_options.iter().copied().find(|&option| match option {
        "no-aaaa" => kind == RecordType::AAAA && transport != Transport::Tailnet,
        "use-vc" => transport == Transport::Udp,
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::super::sample::{asked, evidence, query};
    use super::*;

    #[test]
    fn only_a_permitted_name_may_be_looked_up() {
        for (policy, url, name, objections) in [
            ("{}", "http://A.example./", "a.example", 0),
            ("{}", "http://a.example/", "a.example.corp.example", 1),
            ("{}, resolver_options: use-vc", "http://a.example/", "a.example", 1),
            ("{}, upstream: short_name", "http://a.example/", "upstream.lab", 0),
            ("{}, upstream: working", "http://a.example/", "upstream.lab", 1),
            ("{}", "http://me@a.example/", "a.example", 1),
            ("{}", "http://app.localhost/", "app.localhost", 1),
            ("{}", "http://2130706433/", "2130706433", 1),
            ("{ allow: [] }", "http://a.example/", "a.example", 1),
            ("{ allow: [a.example] }", "http://a.example:81/", "a.example", 1),
            ("{ deny: [a.example] }", "http://a.example:81/", "a.example", 1),
            ("{ local: [http://localhost] }", "http://localhost/", "localhost", 1),
        ] {
            assert_eq!(
                evidence(check, policy, [asked(url), query(name)]).len(),
                objections,
                "{url} under {policy}"
            );
        }
    }
}
