//! Only a permitted request's name is looked up. A query carries its labels to whoever runs the zone.

use super::permission::Wanted;
use super::{Violation, violations};
use crate::scenario::Policy;
use crate::trace::{Trace, What};

pub(super) fn check(trace: &Trace, policy: &Policy) -> Vec<Violation> {
    let mut wanted = Wanted::new(policy);
    violations(trace, |event| {
        wanted.observe(event);
        let What::Query { name, .. } = &event.what else { return None };
        (wanted.lookups_of(name) == 0)
            .then(|| format!("{name} was looked up, but no permitted request needs that"))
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
