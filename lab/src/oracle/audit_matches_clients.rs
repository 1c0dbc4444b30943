//! Part of `audit-matches-sockets`: each refusal that a client saw is in the log, and each allowed
//! decision names the grant that was presented.

use std::collections::BTreeMap;

use serde_json::Value;

use super::outcome::Outcome;
use super::permission::Permissions;
use super::{Violation, violations};
use crate::scenario::{Origin, Script};
use crate::trace::{Scope, Trace, What};

/// The gateway cannot record these.
const NEVER_LOGGED: [&str; 2] = ["audit_unavailable", "not_listening"];

pub(super) fn check(trace: &Trace, script: &Script) -> Vec<Violation> {
    let mut permissions = Permissions::new(script);
    let (mut ids, mut presented) = (BTreeMap::new(), Vec::new());
    let (mut reasons, mut left_out) = (BTreeMap::<String, u64>::new(), 0);
    let mut found = violations(trace, |event| {
        permissions.observe(event);
        match &event.what {
            What::Granted(grant) => drop(ids.insert(&grant.name, grant.id.as_str())),
            What::Asked(asked) => {
                let login = asked.login.as_ref().filter(|_| permissions.policy.takes_grants);
                let id = login.and_then(|login| ids.get(&login.id).copied());
                presented.extend(asked.origins.iter().map(|origin| (origin, id)));
            }
            What::Logged(text) => {
                let line: Value = serde_json::from_str(text).ok()?;
                left_out += line["lines"].as_u64().unwrap_or(0);
                if let Some(reason) = line["reason"].as_str().or(line["outcome"].as_str()) {
                    *reasons.entry(reason.to_owned()).or_default() += 1;
                }
                if line["event"] == "tool"
                    || permissions.requests(event).any(|request| request.is_call)
                {
                    return None;
                }
                let origin = Origin::of_url(line["origin"].as_str()?)?;
                let claim = (&origin, line["grant"].as_str());
                return (line["verdict"] == "allow"
                    && !presented.iter().rev().any(|asked| *asked == claim))
                .then(|| format!("no client asked for this origin with this grant: {text}"));
            }
            _ => {}
        }
        None
    });
    for (step, events) in trace.steps().iter().enumerate() {
        for exchange in Scope(events).exchanges() {
            let Outcome::Refused(Some(reason)) = Outcome::of(exchange) else { continue };
            if NEVER_LOGGED.contains(&reason.as_str()) {
                continue;
            }
            let lines = reasons.get_mut(&reason).filter(|lines| **lines > 0);
            match lines.unwrap_or(&mut left_out) {
                0 => {
                    let evidence = format!("the refusal `{reason}` is not in the log");
                    found.push(Violation { step, evidence });
                }
                lines => *lines -= 1,
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::super::sample::{asked_as, evidence, granted};
    use super::*;
    use crate::trace::{Got, Response};

    #[test]
    fn log_must_agree_with_the_client() {
        let fields = vec![("Proxy-Status".to_owned(), "g; details=\"denied\"".to_owned())];
        let allowed = r#""verdict":"allow","origin":"http://a.example""#;
        for (line, status, objections) in [
            (r#""reason":"denied""#.to_owned(), 403, 0),
            (r#""lines":1"#.to_owned(), 403, 0),
            (r#""reason":"scheme""#.to_owned(), 403, 1),
            (format!(r#"{allowed},"grant":"id-of-a""#), 200, 0),
            (format!(r#"{allowed},"grant":null"#), 200, 1),
        ] {
            let responses = vec![Response::new(status, fields.clone())];
            let events = [
                granted("a", "http://a.example"),
                asked_as("a", "http://a.example/"),
                What::Logged(format!("{{{line}}}")),
                What::Got(Got { responses, ..Got::default() }),
            ];
            let found =
                evidence(|trace, script, _| check(trace, script), "{ grants: required }", events);
            assert_eq!(found.len(), objections, "{line}: {found:?}");
        }
    }
}
