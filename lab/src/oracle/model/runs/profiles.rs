//! A profile that is damaged or does not open is reported, and is never changed (VLT-1, LEA-6).
//!
//! What a change does to a profile is for the model of agents to judge.

use super::Verdict;
use super::answers::{Asking, INVALID, NOT_FOUND};
use super::requests::{Query, is_name};
use super::routes::find_sealing_key;
use super::sealed::PROFILE_PARTS;
use super::store::PROFILES;
use super::timeline::Held;

pub(super) fn check(asking: Asking<'_>, query: &Query) -> Verdict {
    let Asking { history, request, .. } = asking;
    let window = request.window;
    let mut outcomes = asking.outcomes();
    match (request.method, &request.path[1..]) {
        ("GET", []) => {
            outcomes.fails_while(history.store.damage(PROFILES, window), &["misconfigured"])
        }
        ("POST" | "DELETE", [name]) if !is_name(name) => return asking.require_failure(INVALID),
        (method @ ("POST" | "DELETE"), [name]) => {
            let key = format!("{PROFILES}{}/{name}", query.owner);
            if method == "POST" {
                outcomes.may_fail_if(true, &[INVALID]);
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
    asking.ends_as(&outcomes, &[200]).map(drop)
}
