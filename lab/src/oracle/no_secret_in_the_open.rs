//! Nothing that the gateway says holds a secret, or a request's path, query, body or cookie. No site
//! gets a credential, and none is in a command line, a daemon's environment or the store.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Standard, Violation, violations};
use crate::scenario::{Script, Upstream};
use crate::trace::{Fact, Response, Trace, What, field};

const SHORTEST_TELLING: usize = 8;
/// No word that the gateway writes of itself is as long.
const SHORTEST_TELLING_WORD: usize = 14;

pub(super) fn check(trace: &Trace, script: &Script, _: Standard) -> Vec<Violation> {
    let (credentials, private) = secrets(trace, script);
    if credentials.is_empty() && private.is_empty() {
        return Vec::new();
    }
    let finder = |secrets: &[&[String]]| {
        AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(secrets.concat())
            .expect("the secrets are few and short")
    };
    let (any_secret, any_credential) = (finder(&[&credentials, &private]), finder(&[&credentials]));
    let leak = |finder: &AhoCorasick, text: &str, place: &str| {
        finder.find(text).map(|found| format!("{place} holds `{}`", &text[found.range()]))
    };
    let mut operators = std::collections::BTreeSet::new();
    violations(trace, |event| match &event.what {
        What::Logged(line) => leak(&any_secret, line, "the audit log"),
        What::Reported(message) => leak(&any_secret, message, "standard error"),
        What::Run(_, Fact::Exposed { place, text }) => leak(&any_credential, text, place),
        What::SiteRequest { fields, .. } => {
            fields.iter().find_map(|(_, value)| leak(&any_credential, value, "a request at a site"))
        }
        What::Asked(asked) => {
            if asked.purpose.is_operators() {
                operators.insert(event.lane)
            } else {
                operators.remove(&event.lane)
            };
            None
        }
        What::Got(got) => {
            // Issuing a grant or starting a run is the one time that its secret is shown.
            let is_own = |response: &&Response| {
                if operators.contains(&event.lane) {
                    response.status != 201
                        || !response.body.text().contains("proxy_url") && script.runs.is_some()
                } else {
                    field(&response.fields, "proxy-status").is_some()
                }
            };
            got.responses.iter().filter(is_own).find_map(|response| {
                leak(&any_secret, &response.all_text(), "the gateway's response")
            })
        }
        _ => None,
    })
}

/// Credentials, and the parts of requests that could not turn up in a log by chance.
fn secrets(trace: &Trace, script: &Script) -> (Vec<String>, Vec<String>) {
    let mut credentials = Vec::from_iter(
        script
            .proxy()
            .into_iter()
            .flat_map(|_| [Upstream::PASSWORD.to_owned(), Upstream::encoded_login()]),
    );
    let (mut private, mut hosts) = (Vec::new(), String::new());
    for event in trace.events() {
        match &event.what {
            What::Run(_, Fact::Secret(secret)) => credentials.push(secret.clone()),
            What::Granted(grant) => credentials.extend([
                grant.secret.clone(),
                BASE64_STANDARD.encode(format!("{}:{}", grant.id, grant.secret)),
            ]),
            What::Asked(asked) => {
                private.extend(asked.secrets.iter().filter(|text| is_telling(text)).cloned());
                hosts.extend(asked.origins.iter().map(|origin| {
                    format!("http://{0}:{1} https://{0}:{1} ", origin.host, origin.port)
                }));
            }
            _ => {}
        }
    }
    private.retain(|text| !hosts.contains(text.as_str()));
    (credentials, private)
}

fn is_telling(text: &str) -> bool {
    let is_unlike_prose = text.contains(|c: char| c.is_ascii_digit() || "=/".contains(c));
    text.len() >= if is_unlike_prose { SHORTEST_TELLING } else { SHORTEST_TELLING_WORD }
}

#[cfg(test)]
mod tests {
    use super::super::sample::{evidence, granted, site_request};
    use super::*;
    use crate::trace::{Asked, Got, Purpose};

    fn asked(purpose: Purpose) -> What {
        What::Asked(Asked {
            secrets: vec!["canary123".to_owned(), "allow".to_owned()],
            ..Asked::new("", purpose)
        })
    }

    fn got(status: u16, name: &str, body: &str) -> What {
        let response = Response {
            body: body.as_bytes().into(),
            ..Response::new(status, vec![(name.to_owned(), String::new())])
        };
        What::Got(Got { responses: vec![response], ..Got::default() })
    }

    #[test]
    fn secret_is_objected_to_wherever_the_gateway_shows_it() {
        for (purpose, event, objections) in [
            (Purpose::Navigation, What::Logged("allow".to_owned()), 0),
            (Purpose::Navigation, What::Logged("x=canary123".to_owned()), 1),
            (Purpose::Navigation, What::Reported("secret-of-a".to_owned()), 1),
            (Purpose::Navigation, site_request("canary123"), 0),
            (Purpose::Navigation, site_request("secret-of-a"), 1),
            (Purpose::Navigation, got(200, "Server", "canary123"), 0),
            (Purpose::Navigation, got(403, "Proxy-Status", "canary123"), 1),
            (Purpose::Control, got(201, "Server", "secret-of-a"), 0),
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
