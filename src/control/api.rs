//! What each path of the control interface does.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use serde_json::{Value, json};

use super::{Authority, Reply};
use crate::audit::{Date, Line};
use crate::config::GrantMode;
use crate::grant::Grant;
use crate::host::Host;
use crate::http::Request;
use crate::state::State;

const OK: &str = "200 OK";
const BAD_REQUEST: &str = "400 Bad Request";
const NOT_FOUND: &str = "404 Not Found";

pub(super) fn reply<H: Host>(
    state: &State<H>,
    request: &Request,
    body: &[u8],
    authority: Authority,
) -> Reply {
    let path = request.target.split('?').next().unwrap_or_default();
    match (request.method.as_str(), path, path.strip_prefix("/grants/")) {
        ("GET", "/health", _) => health(state),
        ("GET", "/metrics", _) => metrics(state),
        _ if authority != Authority::Operator => {
            Reply::error(NOT_FOUND, "this address serves GET /health and GET /metrics")
        }
        ("GET", "/grants", _) => {
            let live: Vec<_> =
                state.grants.live(state.host.now()).iter().map(|grant| described(grant)).collect();
            Reply::json(OK, &json!({ "grants": live }))
        }
        ("POST", "/grants", _) => issue(state, body),
        ("DELETE", _, Some(id)) => revoke(state, id),
        ("POST", "/reload", _) => match state.reload() {
            Ok(revision) => Reply::json(OK, &json!({ "revision": revision })),
            Err(error) => Reply::error(BAD_REQUEST, error),
        },
        _ => Reply::error(
            NOT_FOUND,
            "try GET /health, GET /metrics, GET or POST /grants, DELETE /grants/ID or POST /reload",
        ),
    }
}

fn health<H: Host>(state: &State<H>) -> Reply {
    let problems = problems(state);
    let status = if problems.is_empty() { OK } else { "503 Service Unavailable" };
    Reply::json(
        status,
        &json!({ "healthy": problems.is_empty(), "problems": problems, "revision": state.revision().number }),
    )
}

fn problems<H: Host>(state: &State<H>) -> Vec<&'static str> {
    let checks = [
        ("audit_unavailable", state.audit.is_broken()),
        ("cannot_accept", state.cannot_accept()),
        ("draining", state.draining.is_set()),
    ];
    checks.into_iter().filter_map(|(problem, applies)| applies.then_some(problem)).collect()
}

fn metrics<H: Host>(state: &State<H>) -> Reply {
    let body = state.metrics.render(&[
        ("healthy", "1 if the health check passes.", problems(state).is_empty().into()),
        ("connections", "Open client connections.", state.clients.count() as u64),
        ("grants", "Live grants.", state.grants.live(state.host.now()).len() as u64),
        ("revision", "The number of the settings in force.", state.revision().number),
    ]);
    Reply { status: OK, content_type: "text/plain; version=0.0.4", body }
}

fn issue<H: Host>(state: &State<H>, body: &[u8]) -> Reply {
    let revision = state.revision();
    if revision.grants == GrantMode::Off {
        let advice = "grants are off, so a client could simply leave this one out; set `grants` to `required` or `optional`";
        return Reply::error("409 Conflict", advice);
    }
    let terms = match serde_json::from_slice(body) {
        Ok(terms) => terms,
        Err(error) => {
            return Reply::error(BAD_REQUEST, format!("the body is not a grant's terms: {error}"));
        }
    };
    match state.grants.issue(&state.host, terms, revision.limits.grant_bytes) {
        Ok((grant, secret)) => {
            let Grant { id, owner, origins, .. } = &*grant;
            state.audit.note(&Line::Grant {
                grant: id,
                owner,
                origins,
                expires: Date(grant.expiry_date),
            });
            let mut description = described(&grant);
            description["proxy_url"] =
                format!("http://{id}:{secret}@{}", reachable(state.addresses[0])).into();
            description["secret"] = secret.into();
            Reply::json("201 Created", &description)
        }
        Err(error) => Reply::error(BAD_REQUEST, error),
    }
}

/// A listener on every address is named by loopback.
fn reachable(listener: SocketAddr) -> SocketAddr {
    match listener.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, listener.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, listener.port()).into(),
        _ => listener,
    }
}

fn revoke<H: Host>(state: &State<H>, id: &str) -> Reply {
    let Some(grant) = state.grants.get(id) else {
        return Reply::error(NOT_FOUND, "no grant has this id");
    };
    grant.revoke();
    state.audit.note(&Line::Revoke { grant: &grant.id });
    Reply::json(OK, &json!({ "revoked": grant.id }))
}

fn described(grant: &Grant) -> Value {
    json!({
        "id": grant.id,
        "owner": grant.owner,
        "origins": grant.origins,
        "expires": Date(grant.expiry_date),
        "bytes_left": grant.bytes_left(),
    })
}
