//! The time zone and the language that a run gets (RUN-6).

use std::time::Duration;

use serde_json::{Value, json};

use super::clients::{caller, exit_of};
use super::run::Run;
use super::store::text;
use super::terms::is_valid_locale;
use super::{History, Verdict, require, require_equal};
use crate::scenario::{Origin, Page};

/// The lookup has 3 s, and a little of that goes to getting there.
const IN_TIME: Duration = Duration::from_millis(2500);
const TOO_LATE: Duration = Duration::from_secs(3);

/// `has_warned` is whether the run says that its exit could not be located.
pub(super) fn check_locale(run: &Run<'_>, has_warned: bool, history: &History<'_>) -> Verdict {
    let told = &run.told["locale"];
    let unknown = json!({ "time_zone": null, "language": null });
    if run.is_direct() {
        return require_equal("locale", told, &unknown);
    }
    let mut found = None;
    if let Some(url) = history.world.locate_url() {
        let (answer, is_certain) = lookup(url, run, history);
        // An attempt that failed after its lookup leaves its warning.
        let is_only_lookup = super::store::items(&run.told["failures"]).is_empty();
        require(!has_warned || !is_certain || answer.is_none(), || {
            "it warns that the exit could not be located, and that was answered".to_owned()
        })?;
        require(has_warned || answer.is_some(), || {
            "the exit could not be located, and no warning says so".to_owned()
        })?;
        if has_warned && !is_only_lookup {
            return Ok(());
        }
        if !has_warned {
            found = answer;
        }
    }
    let found = found.unwrap_or(unknown);
    let wanted = Vec::from_iter(run.routes_used(history).map(|route| {
        let value =
            |name| if found[name].is_null() { &route["locale"][name] } else { &found[name] };
        json!({ "time_zone": value("time_zone"), "language": value("language") })
    }));
    require(wanted.contains(told), || {
        format!("locale should be {}, and is {told}", json!(wanted.last()))
    })
}

/// What the lookup gives if it succeeds, and whether it must.
fn lookup(url: &str, run: &Run<'_>, history: &History<'_>) -> (Option<Value>, bool) {
    let window = run.request.window;
    let Some(origin) = Origin::of_url(url) else { return (None, true) };
    let decisions = history.decisions(&origin, caller(run), run.gateway, window);
    let pause = history.pause_of_site(url, caller(run), window);
    let is_late = pause.is_some_and(|pause| pause >= TOO_LATE)
        && !history.machine(run.gateway).is_stalled(window);
    if decisions.iter().all(Result::is_err) || is_late {
        return (None, true);
    }
    let is_certain = decisions.iter().all(Result::is_ok)
        && pause.is_some_and(|pause| pause < IN_TIME)
        && history.is_way_clear(run.gateway, exit_of(run, history), window)
        && !history.machine(run.gateway).has_store_trouble(window);
    (answer_at(url, origin, history), is_certain)
}

fn answer_at(url: &str, origin: Origin, history: &History<'_>) -> Option<Value> {
    let url = url::Url::parse(url).ok()?;
    let target = &url[url::Position::BeforePath..url::Position::AfterQuery];
    let Page::Http { payload, .. } = history.script.sites.of_origin(origin)?.get(target)? else {
        return None;
    };
    let answer: Value = serde_json::from_slice(&Vec::from_iter(payload.pieces().flatten())).ok()?;
    let language = text(&answer["languages"]).split(',').next().filter(|first| !first.is_empty());
    let locale = json!({ "time_zone": answer["timezone"].as_str()?, "language": language });
    if is_valid_locale(&locale) { Some(locale) } else { None }
}
