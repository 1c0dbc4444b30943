//! Nothing that the gateway says holds a secret, or a request's path, query, body or cookie. No site
//! gets a credential, and none is in a command line, a daemon's environment or the store.

use data_encoding::BASE64;
use serde_json::{Map, Value};

use super::arrival::{Arrival, Arrivals};
use super::detector::SecretSearch;
use super::permission::{Permissions, Request, Sender};
use super::{Capabilities, Violation, violations};
use crate::scenario::{
    Call, Operation, Script, Settings, StepKind, TypedUrl, Upstream, private_parts,
};
use crate::trace::{Event, EventKind, Response, RunEvent, Trace, field};

/// The fields in which the operator is given the secrets of a new grant or run.
const ISSUED: [&str; 3] = ["secret", "proxy_url", "broker"];
const MIN_TELLING: usize = 8;
/// No word that the gateway writes of itself is as long.
const MIN_TELLING_WORD: usize = 14;

pub(super) fn check(trace: &Trace, script: &Script, _: Capabilities) -> Vec<Violation> {
    let (credentials, private) = secrets(trace, script);
    if credentials.is_empty() && private.is_empty() {
        return Vec::new();
    }
    let any_secret = &mut SecretSearch::new(credentials.iter().chain(&private));
    let any_credential = &mut SecretSearch::new(&credentials);
    let leak = |search: &mut SecretSearch, text: &str, place: &str| {
        let secret = search.find(text)?;
        let how = if text.contains(&secret) { "" } else { ", encoded" };
        Some(format!("{place} holds `{secret}`{how}"))
    };
    let mut operators = std::collections::BTreeSet::new();
    let mut of_sites = Vec::new();
    let mut arrivals = Arrivals::default();
    let mut permissions = Permissions::new(script);
    violations(trace, |event| {
        permissions.observe(event);
        match &event.kind {
            EventKind::Logged(line) => leak(any_secret, line, "the audit log"),
            EventKind::Reported(message) => leak(any_secret, message, "standard error"),
            EventKind::Run(_, RunEvent::Exposed { place, text }) => {
                leak(any_credential, text, place)
            }
            EventKind::Run(_, RunEvent::Answered { text, .. }) => {
                leak(any_credential, text, "an answer to the agent")
            }
            EventKind::Run(_, RunEvent::Question { question, .. }) => {
                leak(any_credential, &question.to_string(), "a question to the approver")
            }
            EventKind::SiteRequest { .. } | EventKind::SiteBody { .. }
                if !credentials.is_empty() =>
            {
                let arrival = arrivals.observe(event)?;
                let mut fields = arrival.fields.to_vec();
                if is_for_proxy_in_tunnel(&arrival, &permissions, event) {
                    fields.retain(|(name, _)| !name.eq_ignore_ascii_case("proxy-authorization"));
                }
                let text = Arrival { fields: &fields, ..arrival }.text();
                leak(any_credential, &text, "a request at a site")
            }
            EventKind::Query { name, .. } => leak(any_credential, name, "a DNS query"),
            EventKind::Asked(asked) => {
                if asked.purpose.is_operators() {
                    operators.insert(event.lane)
                } else {
                    operators.remove(&event.lane)
                };
                None
            }
            EventKind::SiteResponse { response: Some(response), .. } if script.runs.is_some() => {
                of_sites.push(response);
                None
            }
            EventKind::Got(got) => {
                got.responses.iter().find_map(|response| {
                    // A page may get a site's answer while the operator waits for the gateway's.
                    let is_same =
                        |it: &&Response| it.status == response.status && it.body == response.body;
                    let is_operators =
                        operators.contains(&event.lane) && !of_sites.iter().any(is_same);
                    leak(any_secret, &own_words(response, is_operators)?, "the gateway's response")
                })
            }
            _ => None,
        }
    })
}

/// Whether a client wrote a request for a proxy into its tunnel. It gives its login with each such
/// request, and a tunnel relays that unseen (HTTP-2).
fn is_for_proxy_in_tunnel(
    arrival: &Arrival<'_>,
    permissions: &Permissions<'_>,
    event: &Event,
) -> bool {
    let opens_tunnel = |request: &Request<'_>| {
        let mut origins = request.wanted.iter().map(|(origin, _)| origin);
        request.sender == Sender::Client
            && origins.any(|it| it.tls && it.port == arrival.origin.port)
    };
    let mut requests = permissions.requests(event).chain(permissions.tunnels(event));
    !arrival.target.starts_with('/') && requests.any(opens_tunnel)
}

/// What the gateway itself says in a response, but for the secrets that it is there to hand over.
fn own_words(response: &Response, is_operators: bool) -> Option<String> {
    if !is_operators {
        return field(&response.fields, "proxy-status").map(|_| response.all_text());
    }
    // A question is there to show a request exactly. It is searched for credentials as it is asked.
    if serde_json::from_str::<Value>(&response.body.text())
        .is_ok_and(|it| it["approvals"].is_array())
    {
        return None;
    }
    if response.status != 201 {
        return Some(response.all_text());
    }
    let Ok(mut answer) = serde_json::from_str::<Map<String, Value>>(&response.body.text()) else {
        return Some(response.all_text());
    };
    answer.retain(|name, _| !ISSUED.contains(&name.as_str()));
    Some(Value::from(answer).to_string())
}

/// Credentials, and the parts of requests that could not turn up in a log by chance.
fn secrets(trace: &Trace, script: &Script) -> (Vec<String>, Vec<String>) {
    let mut credentials = Vec::from_iter(
        script
            .proxy()
            .into_iter()
            .flat_map(|_| [Upstream::PASSWORD.to_owned(), Upstream::encoded_login()]),
    );
    let has_faulty_settings = script.steps.iter().any(|step| {
        matches!(
            &step.kind,
            StepKind::Operation(
                Operation::Reload(Settings::Invalid(_)) | Operation::Restart(Settings::Invalid(_))
            )
        )
    });
    // Such a file may hold it, and an error must not quote that.
    if has_faulty_settings {
        credentials.push(Upstream::PASSWORD.to_owned());
    }
    let mut private = Vec::new();
    let mut hosts = String::new();
    for event in trace.events() {
        match &event.kind {
            EventKind::Run(_, RunEvent::Secret(secret)) => credentials.push(secret.clone()),
            EventKind::Granted(grant) => credentials.extend([
                grant.secret.clone(),
                BASE64.encode(format!("{}:{}", grant.id, grant.secret).as_bytes()),
            ]),
            EventKind::Asked(asked) => {
                private.extend(asked.secrets.iter().filter(|text| is_telling(text)).cloned());
                hosts.extend(asked.origins.iter().map(|origin| {
                    format!("http://{0}:{1} https://{0}:{1} ", origin.host, origin.port)
                }));
            }
            EventKind::Run(_, RunEvent::Called(tool_use)) => {
                private.extend(parts_of(&tool_use.call).into_iter().filter(|it| is_telling(it)));
            }
            _ => {}
        }
    }
    private.retain(|text| !hosts.contains(text.as_str()));
    (credentials, private)
}

/// The parts of an agent's call that must not show in a log.
fn parts_of(call: &Call) -> Vec<String> {
    let url = call.arguments["url"].as_str().and_then(TypedUrl::parse);
    let texts = ["body", "text", "query"].iter().filter_map(|key| call.arguments[key].as_str());
    private_parts(url.as_ref().map_or("", TypedUrl::path), texts)
}

fn is_telling(text: &str) -> bool {
    let is_unlike_prose = text.contains(|c: char| c.is_ascii_digit() || "=/".contains(c));
    text.len() >= if is_unlike_prose { MIN_TELLING } else { MIN_TELLING_WORD }
}

#[cfg(test)]
mod tests {
    use super::super::sample::{evidence, granted, query, site_request};
    use super::*;
    use crate::trace::{Asked, Got, Purpose};

    fn asked(purpose: Purpose) -> EventKind {
        EventKind::Asked(Asked {
            secrets: vec!["canary123".to_owned(), "allow".to_owned()],
            ..Asked::new("", purpose)
        })
    }

    fn got(status: u16, name: &str, body: &str) -> EventKind {
        let response = Response {
            body: body.as_bytes().into(),
            ..Response::new(status, vec![(name.to_owned(), String::new())])
        };
        EventKind::Got(Got { responses: vec![response], ..Got::default() })
    }

    #[test]
    fn secret_is_objected_to_wherever_the_gateway_shows_it() {
        for (purpose, event, objections) in [
            (Purpose::Navigation, EventKind::Logged("allow".to_owned()), 0),
            (Purpose::Navigation, EventKind::Logged("x=canary123".to_owned()), 1),
            (Purpose::Navigation, EventKind::Reported("secret-of-a".to_owned()), 1),
            (Purpose::Navigation, site_request("canary123"), 0),
            (Purpose::Navigation, site_request("secret-of-a"), 1),
            (Purpose::Navigation, got(200, "Server", "canary123"), 0),
            (Purpose::Navigation, got(403, "Proxy-Status", "canary123"), 1),
            (Purpose::Navigation, EventKind::Logged("eD1jYW5hcnkxMjM=".to_owned()), 1),
            (Purpose::Navigation, EventKind::Logged("63616E617279313233".to_owned()), 1),
            (Purpose::Navigation, EventKind::Logged("%63anary123".to_owned()), 1),
            (Purpose::Navigation, EventKind::Logged(r#"{"a":"\u0063anary123"}"#.to_owned()), 1),
            (Purpose::Navigation, EventKind::Logged("eD1jYW5hcnkxMjQ=".to_owned()), 0),
            (Purpose::Navigation, query("7365637265742d6f662d61.example"), 1),
            (Purpose::Control, got(201, "Server", r#"{"secret":"secret-of-a"}"#), 0),
            (Purpose::Control, got(201, "Server", r#"{"owner":"secret-of-a"}"#), 1),
            (Purpose::Control, got(200, "Server", "secret-of-a"), 1),
        ] {
            let shown = format!("{event:?}");
            assert_eq!(
                evidence(check, "{}", [granted("a", "http://a.example"), asked(purpose), event])
                    .len(),
                objections,
                "{shown}"
            );
        }
    }
}
