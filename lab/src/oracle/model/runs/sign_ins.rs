//! A device's sign-in, which outlasts the request that begins it (TUN-5, LEA-1).

use std::time::Duration;

use super::answers::{Asking, NOT_FOUND};
use super::conditions::SHUTS_OUT;
use super::endings::torn_down_by;
use super::keys::keys_in;
use super::obstacles::{launch_daemon, open_secret};
use super::outcomes::Outcomes;
use super::processes::Process;
use super::requests::{Query, Request};
use super::rivals::Claimant;
use super::routes::find_sealing_key_in;
use super::sealed::secret_of;
use super::store::{Version, route_key, text, via};
use super::timeline::{Held, Window, done_by};
use super::{History, Verdict, require};
use crate::scenario::TailnetFault;

const APPROVAL_TIMEOUT: Duration = Duration::from_secs(600);
/// For the store and the master key before the daemon is started, and the save after it.
const AROUND_APPROVAL: Duration = Duration::from_secs(60);

pub(super) fn check(asking: Asking<'_>, query: &Query, name: &str) -> Verdict {
    let Asking { history, request, answer } = asking;
    let Some(first) = first_request(request, &query.owner, history) else {
        return asking.require_failure(NOT_FOUND);
    };
    let key = route_key(&query.owner, name);
    let window = Window::new(first.window.from, request.window.until);
    let mut outcomes = Outcomes::success();
    outcomes.may_fail_if(request.method == "GET" && !first.precedes(request), &[NOT_FOUND]);
    add_obstacles(&mut outcomes, first, &key, window, history);
    if answer.status == 202 {
        require(!query.waits || request.method == "POST", || {
            format!("`{}` did not wait", request.label)
        })?;
        let has_url = text(&answer.body["approval_url"]).starts_with("https://login.");
        require(answer.body["signed_in"] == false && (has_url || request.method == "GET"), || {
            format!("`{}` gives no URL to approve", request.label)
        })?;
        if !has_url {
            return Ok(());
        }
    }
    if !asking.ends_as(&outcomes, &[200, 202])? || answer.status == 202 {
        return Ok(());
    }
    require(answer.body["signed_in"] == true, || format!("`{}` does not say so", request.label))?;
    let flow_logs = [TailnetFault::NeedsFlowLogs, TailnetFault::HasFlowLogs];
    require(history.conditions.tailnet.was(window, &flow_logs) != Held::Throughout, || {
        format!("{key} was signed in to a tailnet that has flow logs on")
    })?;
    let daemons = history.tunnels(request.gateway, window);
    let mut own = daemons.filter(|daemon| daemon.is_daemon() && daemon.exit_chosen.is_none());
    require(own.any(|daemon| is_signed_in(daemon, &key, window, history)), || {
        format!(
            "{key} was said to be signed in, and the store has not got the keys of a daemon for it"
        )
    })
}

/// Whether the store has got this daemon's last keys, for the control server that it was given.
fn is_signed_in(daemon: &Process<'_>, key: &str, window: Window, history: &History<'_>) -> bool {
    let (Some(preferences), true) = (daemon.preferences.first(), window.contains(daemon.span.from))
    else {
        return false;
    };
    // Keys that change after the first save are kept only as far as the store allows.
    let has_trouble =
        history.write_failures(daemon.gateway, &[key]).iter().any(|it| it.overlaps(window));
    let skipped = if has_trouble { 0 } else { daemon.keys_until_killed().len().saturating_sub(1) };
    let keys = Vec::from_iter(
        daemon.keys[skipped..]
            .iter()
            .map(|&(_, device, generation)| (device as u64, generation.into())),
    );
    let mut routes = history.store.record(key).during(window).filter_map(|it| it.route());
    routes.any(|route| {
        let is_saved = keys_in(route).is_some_and(|saved| keys.contains(&saved));
        let is_excused =
            !daemon.hits.is_empty() || (secret_of(route).is_none() && route["secret"].is_string());
        (is_saved && via(route).1["login_server"] == preferences["ControlURL"]) || is_excused
    })
}

/// The times in which a sign-in may have a daemon.
pub(super) fn windows<'a>(history: &'a History<'a>) -> impl Iterator<Item = Window> {
    let begun = history.requests.iter().filter(|request| is_sign_in(request));
    begun.map(|request| Window::new(request.window.from, over_by(request, history)))
}

/// Whether a sign-in may have started this daemon.
pub(super) fn may_own(daemon: &Process<'_>, history: &History<'_>) -> bool {
    history.requests.iter().any(|request| {
        is_sign_in(request)
            && request.gateway == daemon.gateway
            && request.window.contains(daemon.span.from)
    })
}

fn is_sign_in(request: &Request<'_>) -> bool {
    request.method == "POST"
        && matches!(request.path[..], ["routes", _, "sign-in"])
        && !request.is_at_monitor
}

/// By when the sign-in that a request has begun or joined is over.
fn over_by(request: &Request<'_>, history: &History<'_>) -> Duration {
    let machine = history.machine(request.gateway);
    let longest = 3 * history.world.start + APPROVAL_TIMEOUT + AROUND_APPROVAL;
    let mut over = done_by(request.window.from, longest, &machine.stalls);
    let life = &machine.lives[request.life];
    over = over.min(torn_down_by(
        request.gateway,
        life.told_to_stop.unwrap_or(life.span.until),
        history,
    ));
    let Some(query) = &request.query else { return request.window.until };
    for other in history.requests.iter().filter(|other| other.is_to_same_process(request)) {
        let is_later = std::ptr::eq(other, request) || request.precedes(other);
        let is_about_it =
            ["GET", "POST"].iter().any(|method| other.is(method, &request.path, &query.owner));
        let has_ended_it =
            other.is("DELETE", &request.path[..2], &query.owner) && other.answer.is_some();
        if is_later
            && (has_ended_it || (is_about_it && other.status().is_some_and(|status| status != 202)))
        {
            over = over.min(other.window.until);
        }
    }
    over
}

/// The earliest request that can have begun the sign-in which this one is told about.
fn first_request<'a>(
    request: &'a Request<'a>,
    owner: &str,
    history: &'a History<'a>,
) -> Option<&'a Request<'a>> {
    let begun = Vec::from_iter(history.requests.iter().filter(|other| {
        other.is_to_same_process(request)
            && other.is("POST", &request.path, owner)
            && !request.precedes(other)
    }));
    let mut first =
        match begun.iter().rfind(|other| other.precedes(request) && other.answer.is_some()) {
            _ if request.method == "POST" => request,
            Some(&last) => last,
            None => *begun.first()?,
        };
    for &earlier in begun.iter().rev() {
        if earlier.window.from < first.window.from && over_by(earlier, history) > first.window.from
        {
            first = earlier;
        }
    }
    Some(first)
}

fn add_obstacles(
    outcomes: &mut Outcomes,
    first: &Request<'_>,
    key: &str,
    window: Window,
    history: &History<'_>,
) {
    let gateway = first.gateway;
    let conditions = &history.conditions;
    let machine = history.machine(gateway);
    let record = history.store.record(key);
    let owner = first.query.as_ref().map_or("", |query| &query.owner);
    let is_removed = history.requests.iter().any(|other| {
        other.is("DELETE", &first.path[..2], owner)
            && other.is_to_same_process(first)
            && other.window.overlaps(window)
    });
    let is_stopping = machine.lives[first.life].told_to_stop.is_some_and(|at| at <= window.until);
    outcomes.may_fail_if(is_removed || is_stopping, &["cancelled"]);
    let damage = record.held(window, Version::is_damaged);
    let may_be_fenced =
        conditions.store_clock.first_jump(window).is_some() || damage == Held::Partly;
    outcomes.may_fail_if(machine.may_lack_store(window) || may_be_fenced, &["unavailable"]);
    outcomes.fails_while(machine.is_login_rejected(window), &["misconfigured"]);
    outcomes.fails_while(damage, &["misconfigured"]);
    let mut routes = Vec::from_iter(
        record.during(window).filter(|it| !it.is_damaged()).map(|it| it.route_at(key)),
    );
    routes.dedup();
    outcomes.for_any(routes, |outcomes, route| {
        let Some(route) = route else { return outcomes.fails_if(true, &["unknown_route"]) };
        outcomes.fails_if(via(route).0 != "sign_in", &["misconfigured"]);
        let claimant = Claimant { request: first, window, waits_for_slot: false };
        let rivals = claimant.rivals(key, history).filter(|(lease, _)| {
            let is_own = lease.is_of_sign_in()
                && lease.gateway == gateway
                && window.contains(lease.span.from);
            !is_own
        });
        outcomes
            .fails_while(rivals.map(|(_, held)| held).max().unwrap_or(Held::Never), &["in_use"]);
        if route["secret"].is_null() {
            find_sealing_key_in(outcomes, first, window, history);
        }
        open_secret(outcomes, route, gateway, window, history);
        launch_daemon(outcomes, route["secret"].is_string(), gateway, window, history);
        let tailnet = |fault| conditions.tailnet.was(window, &[fault]);
        let is_too_slow = tailnet(TailnetFault::ControlSlow).ever()
            && history.world.start < Duration::from_secs(3);
        outcomes.may_fail_if(is_too_slow, &["join_timeout"]);
        outcomes.fails_while(tailnet(TailnetFault::ControlDown), &["join_timeout"]);
        let is_shut_out = conditions.tailnet.was(window, &SHUTS_OUT).ever();
        outcomes.may_fail_if(is_shut_out, &["misconfigured"]);
        // Only the lab's own `sign_in` approves, and only at the moment at which it is first asked.
        outcomes.may_fail_if(window.length() >= APPROVAL_TIMEOUT, &["login_expired"]);
    });
}
