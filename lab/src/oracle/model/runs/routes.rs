//! The store has the routes that the operator asked for, and the answers say so (TUN-6, VLT-1).

use serde_json::{Value, json};

use super::answers::{Asking, INVALID};
use super::conditions::MOMENT;
use super::obstacles::unlock;
use super::outcomes::Outcomes;
use super::requests::Request;
use super::rivals::Claimant;
use super::sealed::secret_of;
use super::store::{PROFILES, ROUTES, Version, Write, items, route_key, text, via};
use super::terms::route_asked_for;
use super::timeline::{Held, Window};
use super::{Findings, History, Verdict, require, require_equal};

/// A route changes only as someone has asked, whatever became of the answer.
pub(super) fn check_writes(history: &History<'_>, findings: &mut Findings) {
    for write in history.store.writes.iter().filter(|write| write.key.starts_with(ROUTES)) {
        if !write.before.is_damaged() {
            findings.require(write.event.step, is_asked_for(write, history));
        }
    }
}

pub(super) fn list(asking: Asking<'_>) -> Verdict {
    let Asking { history, request, answer } = asking;
    let mut outcomes = asking.outcomes();
    outcomes.fails_while(history.store.damage(ROUTES, request.window), &["misconfigured"]);
    if !asking.ends_as(&outcomes, &[200])? {
        return Ok(());
    }
    let listed = items(&answer.body["routes"]);
    let is_as_stored = |at| {
        let stored =
            Vec::from_iter(history.store.under(ROUTES).filter_map(|(_, it)| it.at(at).route()));
        stored.len() == listed.len()
            && listed.iter().zip(stored).all(|(shown, route)| describes(shown, route))
    };
    require(history.store.moments(ROUTES, request.window).into_iter().any(is_as_stored), || {
        format!("the routes that are listed are not those in the store: {}", answer.body["routes"])
    })
}

pub(super) fn add(asking: Asking<'_>) -> Verdict {
    let Asking { history, request, answer } = asking;
    let Some(wanted) = route_asked_for(&request.body) else {
        return asking.require_failure(INVALID);
    };
    let key = route_key(text(&wanted["owner"]), text(&wanted["name"]));
    let record = history.store.record(&key);
    let mut outcomes = asking.outcomes();
    if request.body["secret"].is_string() {
        find_sealing_key(&mut outcomes, asking);
    }
    outcomes.fails_while(record.held(request.window, Version::is_damaged), &["misconfigured"]);
    let own = writes_of(request, &key, history).find(|write| is_addition(write, request));
    // Unless another request for the same route ran beside it, the route that it wrote is its own.
    let is_alone = !history.requests.iter().any(|other| {
        !std::ptr::eq(other, request)
            && other.body == request.body
            && other.window.from <= request.window.until
    });
    let until = own.filter(|_| is_alone).map_or(request.window.until, |_| request.window.from);
    let exists = record.held(Window::new(request.window.from, until), |it| it.route().is_some());
    outcomes.fails_while(exists, &[INVALID]);
    if !asking.ends_as(&outcomes, &[201])? {
        return Ok(());
    }
    let stored =
        own.ok_or_else(|| format!("{key} was said to be added, and the store did not get it"))?;
    let route = &stored.record["content"];
    require(describes(&answer.body["route"], route), || {
        format!("{key} was added, and is described as {}", answer.body["route"])
    })?;
    let mut needs = match via(route) {
        ("oauth", terms) => {
            Vec::from_iter(items(&terms["tags"]).iter().map(text).chain(["auth_keys", "tagOwners"]))
        }
        ("sign_in", _) => vec!["permissions of the user", text(&answer.body["route"]["device"])],
        _ => return Ok(()),
    };
    needs.extend(["autogroup:internet", "broader rule"]);
    advises(asking, &needs)
}

pub(super) fn remove(asking: Asking<'_>, owner: &str, name: &str) -> Verdict {
    let Asking { history, request, answer } = asking;
    let key = route_key(owner, name);
    let record = history.store.record(&key);
    let own = writes_of(request, &key, history).find(|write| is_removal(write));
    let is_alone = !history.requests.iter().any(|other| {
        !std::ptr::eq(other, request)
            && other.is("DELETE", &request.path, owner)
            && other.window.from <= request.window.until
    });
    let until = own
        .filter(|_| is_alone)
        .map_or(request.window.until, |write| write.event.at - std::time::Duration::from_nanos(1));
    let window = Window::new(request.window.from, until);
    let mut outcomes = asking.outcomes();
    outcomes.fails_while(record.held(request.window, Version::is_damaged), &["misconfigured"]);
    outcomes.fails_while(
        record.held(window, |it| !it.is_damaged() && it.route_at(&key).is_none()),
        &["unknown_route"],
    );
    let claimant = Claimant { request, window: request.window, waits_for_slot: false };
    // It ends a sign-in that this gateway has under way.
    let is_given_up = |lease: &super::store::Lease<'_>| {
        lease.is_of_sign_in()
            && lease.gateway == request.gateway
            && lease.span.from < request.window.from
            && history.machine(lease.gateway).life_at(lease.span.from) == request.life
            && !history.has_stuck_daemon(lease.gateway, request.window)
    };
    let rivals = claimant.rivals(&key, history).filter(|(lease, _)| !is_given_up(lease));
    outcomes.fails_while(rivals.map(|(_, held)| held).max().unwrap_or(Held::Never), &["in_use"]);
    if !asking.ends_as(&outcomes, &[200])? {
        return Ok(());
    }
    let removed = &answer.body["removed"];
    let routes = || record.during(request.window).map(|version| version.route());
    let route = routes().flatten().find(|route| describes(removed, route));
    let route = route.ok_or_else(|| format!("{key} was removed, and is described as {removed}"))?;
    require(
        routes().any(|left| left.is_none_or(|left| left["serial"] != route["serial"])),
        || format!("{key} was said to be removed, and is still in the store"),
    )?;
    match via(route) {
        ("oauth", terms) => advises(asking, &[text(&terms["client_id"])]),
        ("sign_in", _) if route["secret"].is_string() => {
            let device = super::keys::keys_in(route).map(|(device, _)| device as usize);
            let daemon = history.processes.iter().find(|it| {
                device.is_some()
                    && it.keys.first().map(|keys| keys.1) == device
                    && !it.preferences.is_empty()
            });
            let name =
                daemon.map_or(&removed["device"], |daemon| &daemon.preferences[0]["Hostname"]);
            advises(asking, &[text(name), text(&removed["device"])])
        }
        _ => require_equal("the advice", &answer.body["advice"], &json!([])),
    }
}

/// One store has one master key, so nothing is sealed under a key that does not open the rest.
pub(super) fn find_sealing_key(outcomes: &mut Outcomes, asking: Asking<'_>) {
    find_sealing_key_in(outcomes, asking.request, asking.request.window, asking.history);
}

pub(super) fn find_sealing_key_in(
    outcomes: &mut Outcomes,
    request: &Request<'_>,
    window: Window,
    history: &History<'_>,
) {
    let store = &history.store;
    outcomes.fails_while(store.damage(ROUTES, window), &["misconfigured"]);
    outcomes.may_fail_if(store.damage(PROFILES, window).ever(), &["misconfigured"]);
    let life = &history.machine(request.gateway).lives[request.life];
    outcomes.may_fail_if(life.told_to_stop.is_some_and(|at| at <= window.until), &["cancelled"]);
    unlock(outcomes, request.gateway, window, history);
    let masters = Vec::from_iter(history.master_keys(window));
    outcomes.for_any(store.moments("", window), |outcomes, at| {
        let mut stays_shut = Vec::new();
        for master in &masters {
            let routes = store.under(ROUTES).filter_map(|(_, versions)| versions.at(at).route());
            let sealed = routes.filter(|route| route["secret"].is_string());
            stays_shut.extend(sealed.map(|route| master.open_route(route).is_none()));
            for (_, versions) in store.under(PROFILES) {
                let Some(profile) = versions.at(at).profile() else { continue };
                let key =
                    format!("{PROFILES}{}/{}", text(&profile["owner"]), text(&profile["name"]));
                stays_shut.push(master.open_part(&key, profile, "sites").is_none());
            }
        }
        // What the request has written itself opens, and shows nothing.
        outcomes.fails_while(Held::of(stays_shut), &["misconfigured"]);
    });
}

fn writes_of<'a>(
    request: &Request<'_>,
    key: &str,
    history: &'a History<'a>,
) -> impl Iterator<Item = &'a Write<'a>> {
    history.store.writes.iter().filter(move |write| {
        write.key == key
            && write.gateway == request.gateway
            && request.window.contains(write.event.at)
    })
}

fn is_addition(write: &Write<'_>, request: &Request<'_>) -> bool {
    let Some(route) = Version::Sound(write.record).route_at(write.key) else { return false };
    let secret = request.body["secret"].as_str().map(|secret| secret.as_bytes().to_vec());
    write.before.route().is_none()
        && route_asked_for(&request.body) == Some(without_secret(route))
        && route["secret"].is_string() == secret.is_some()
        && secret_of(route) == secret
}

fn is_removal(write: &Write<'_>) -> bool {
    write.before.route().is_some() && write.record["content"].is_null()
}

fn is_asked_for(write: &Write<'_>, history: &History<'_>) -> Verdict {
    let key = write.key;
    let mut earlier = history.requests.iter().filter(|request| {
        // A write may land after the answer, if the store held it up or its gateway was killed.
        let is_open = write.event.at <= request.window.until + MOMENT
            || history.machine(write.gateway).has_store_trouble(request.window);
        request.gateway == write.gateway && request.window.from <= write.event.at && is_open
    });
    match (write.before.route(), Version::Sound(write.record).route()) {
        (None, None) => Ok(()),
        (None, Some(route)) => require(
            earlier.any(|request| request.path == ["routes"] && is_addition(write, request)),
            || {
                format!(
                    "{key} became {}, which nobody had asked for with that secret",
                    without_secret(route)
                )
            },
        ),
        (Some(old), None) => {
            let (owner, name) = key[ROUTES.len()..].split_once('/').unwrap_or_default();
            // A request that was held up must not remove a later route of the same name.
            let is_for_it = |request: &Request<'_>| match &request.answer {
                Some(answer) if answer.status == 200 => {
                    without_secret(&answer.body["removed"]) == without_secret(old)
                }
                _ => true,
            };
            require(
                earlier.any(|request| {
                    request.is("DELETE", &["routes", name], owner) && is_for_it(request)
                }),
                || format!("{key} was removed, which nobody had asked for"),
            )?;
            require(items(&write.record["holders"]).is_empty(), || {
                format!("{key} was removed while it was leased")
            })
        }
        (Some(old), Some(new)) => {
            let keeps_secret = old["secret"] == new["secret"]
                || (via(old).0 == "sign_in" && new["secret"].is_string());
            let is_same =
                without_secret(old) == without_secret(new) && old["serial"] == new["serial"];
            require(is_same && keeps_secret, || {
                format!("{key} was changed without being removed first")
            })
        }
    }
}

fn without_secret(route: &Value) -> Value {
    json!({ "name": route["name"], "owner": route["owner"], "via": route["via"], "locale": route["locale"] })
}

/// Whether an answer shows this stored route, and nothing more of it.
fn describes(shown: &Value, route: &Value) -> bool {
    let mut wanted = without_secret(route);
    if via(route).0 == "sign_in" {
        wanted["signed_in"] = route["secret"].is_string().into();
        wanted["device"] = text(&shown["device"]).into();
    }
    *shown == wanted
}

fn advises(asking: Asking<'_>, wanted: &[&str]) -> Verdict {
    let advice = String::from_iter(items(&asking.answer.body["advice"]).iter().map(text));
    let missing = wanted.iter().find(|words| !advice.contains(*words));
    missing.map_or(Ok(()), |words| {
        Err(format!("the advice for `{}` does not name {words}", asking.request.label))
    })
}
