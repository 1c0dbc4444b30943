//! The paths of the control interface that every gateway has.

use serde_json::{Value, json};

use super::{BAD_REQUEST, CONFLICT, CREATED, ControlAccess, NOT_FOUND, OK, UNAVAILABLE};
use crate::access::grant::Grant;
use crate::config::GrantMode;
use crate::host::Host;
use crate::net::http::Reply;
use crate::state::State;
use crate::telemetry::audit::{Date, Line};

pub(super) fn reply<H: Host>(
    state: &State<H>,
    method: &str,
    target: &str,
    body: &[u8],
    access: ControlAccess,
) -> Reply {
    let path = target.split('?').next().unwrap_or_default();
    match (method, path, path.strip_prefix("/grants/")) {
        ("GET", "/health", _) => health(state),
        ("GET", "/metrics", _) => metrics(state),
        _ if access != ControlAccess::Operator => {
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
            "try GET /health, GET /metrics, GET or POST /grants, DELETE /grants/ID, POST /reload, /runs or /routes",
        ),
    }
}

fn health<H: Host>(state: &State<H>) -> Reply {
    let problems = problems(state);
    let status = if problems.is_empty() { OK } else { UNAVAILABLE };
    Reply::json(
        status,
        &json!({ "healthy": problems.is_empty(), "problems": problems, "revision": state.revision().number }),
    )
}

fn problems<H: Host>(state: &State<H>) -> Vec<&'static str> {
    let limit = state.revision().limits.connections;
    let checks = [
        ("audit_unavailable", state.audit.is_broken()),
        ("cannot_accept", state.cannot_accept()),
        ("draining", state.draining.is_set()),
        ("too_many_connections", state.connections.is_full(limit, state.host.now())),
    ];
    checks.into_iter().filter_map(|(problem, applies)| applies.then_some(problem)).collect()
}

fn metrics<H: Host>(state: &State<H>) -> Reply {
    let body = state.metrics.render(&[
        ("healthy", "1 if the health check passes.", problems(state).is_empty().into()),
        ("connections", "Open client connections.", state.clients.count() as u64),
        (
            "connection_limit",
            "The most that are served at one time.",
            state.revision().limits.connections as u64,
        ),
        ("grants", "Live grants.", state.grants.live(state.host.now()).len() as u64),
        ("revision", "The number of the settings in force.", state.revision().number),
    ]);
    Reply { status: OK, content_type: "text/plain; version=0.0.4", body }
}

fn issue<H: Host>(state: &State<H>, body: &[u8]) -> Reply {
    let revision = state.revision();
    if revision.grants == GrantMode::Off {
        let advice = "grants are off, so a client could simply leave this one out; set `grants` to `required` or `optional`";
        return Reply::error(CONFLICT, advice);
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
                format!("http://{id}:{secret}@{}", state.proxy_address()).into();
            description["secret"] = secret.into();
            Reply::json(CREATED, &description)
        }
        Err(error) => Reply::error(BAD_REQUEST, error),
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
