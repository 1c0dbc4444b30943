//! A profile that is damaged or does not open is reported, and is never changed (VLT-1, LEA-6).
//!
//! What a change does to a profile is for the model of agents to judge.

use serde_json::Value;

use super::answers::{Asking, INVALID, NOT_FOUND};
use super::conditions::MOMENT;
use super::outcomes::Outcomes;
use super::requests::{Query, is_name};
use super::routes::find_sealing_key;
use super::sealed::PROFILE_PARTS;
use super::store::{PROFILES, Version, Write, items};
use super::timeline::Held;
use super::{Findings, History, Verdict, require};

pub(super) fn check(asking: Asking<'_>, query: &Query) -> Verdict {
    let Asking { history, request, .. } = asking;
    let window = request.window;
    let mut outcomes = Outcomes::success();
    outcomes.may_fail_if(request.method == "POST", &[INVALID]);
    asking.use_store(&mut outcomes);
    match (request.method, &request.path[1..]) {
        ("GET", []) => {
            outcomes.fails_while(history.store.damage(PROFILES, window), &["misconfigured"])
        }
        ("POST" | "DELETE", [name]) if !is_name(name) => return asking.require_failure(INVALID),
        (method @ ("POST" | "DELETE"), [name]) => {
            let key = format!("{PROFILES}{}/{name}", query.owner);
            if method == "POST" {
                find_sealing_key(&mut outcomes, asking);
            }
            outcomes.for_any(history.store.record(&key).during(window), |outcomes, version| {
                outcomes.fails_if(version.is_damaged(), &["misconfigured"]);
                match version.profile() {
                    None => outcomes.fails_if(method == "DELETE", &["unknown_profile"]),
                    Some(profile) if method == "POST" => {
                        let stays_shut = history.master_keys(window).map(|master| {
                            PROFILE_PARTS
                                .iter()
                                .any(|part| master.open_part(&key, profile, part).is_none())
                        });
                        outcomes.fails_while(Held::of(stays_shut), &["misconfigured"]);
                    }
                    Some(_) => {}
                }
            });
        }
        _ => return asking.require_failure(NOT_FOUND),
    }
    if !asking.ends_as(&outcomes, &[200])? {
        return Ok(());
    }
    match request.path[1..] {
        [name] => is_done(asking, &format!("{PROFILES}{}/{name}", query.owner)),
        _ => is_listed(asking),
    }
}

/// A write changes a profile as it stands, so it loses no file that another request has attached.
pub(super) fn check_writes(history: &History<'_>, findings: &mut Findings) {
    for write in history.store.writes.iter().filter(|write| write.key.starts_with(PROFILES)) {
        let kept = files(Version::Sound(write.record));
        for lost in files(write.before).iter().filter(|file| !kept.contains(file)) {
            if !is_asked_for(lost, write, history) {
                findings.add(
                    write.event.step,
                    format!("{} lost the file {lost}, which nobody had asked for", write.key),
                );
            }
        }
    }
}

fn is_asked_for(lost: &Value, write: &Write<'_>, history: &History<'_>) -> bool {
    let (owner, name) = write.key[PROFILES.len()..].split_once('/').unwrap_or_default();
    let is_edited = history.store.edited.contains(write.key);
    is_edited
        || history.requests.iter().any(|request| {
            let is_detached =
                request.is("POST", &["profiles", name], owner) && request.body["detach"] == *lost;
            let is_open = write.event.at <= request.window.until + MOMENT
                || history.machine(write.gateway).has_store_trouble(request.window);
            (is_detached || request.is("DELETE", &["profiles", name], owner))
                && request.window.from <= write.event.at
                && is_open
        })
}

fn is_done(asking: Asking<'_>, key: &str) -> Verdict {
    let Asking { history, request, .. } = asking;
    let attached = &request.body["attach"]["name"];
    let mut versions = history.store.record(key).during(request.window);
    let is_done = versions.any(|version| match request.method {
        "DELETE" => version.profile().is_none(),
        _ => {
            version.profile().is_some()
                && (attached.is_null() || files(*version).contains(attached))
        }
    });
    require(is_done, || format!("`{}` succeeded, and {key} does not show that", request.label))
}

fn is_listed(asking: Asking<'_>) -> Verdict {
    let Asking { history, request, answer } = asking;
    let described = |profile: &Value| {
        let mut description = profile["summary"].clone();
        description["name"] = profile["name"].clone();
        description["owner"] = profile["owner"].clone();
        description
    };
    let is_as_stored = |at| {
        let stored = history.store.under(PROFILES).filter_map(|(_, it)| it.at(at).profile());
        Value::from_iter(stored.map(described)) == answer.body["profiles"]
    };
    require(history.store.moments(PROFILES, request.window).into_iter().any(is_as_stored), || {
        format!("the profiles that are listed are not those in the store: {}", answer.body)
    })
}

fn files(version: Version<'_>) -> &[Value] {
    version.profile().map_or(&[], |profile| items(&profile["summary"]["files"]))
}
