//! A request that leaves the browser: its cookies, and what the proxy does with it (ZON-2, VLT-1).

use std::time::Duration;

use super::during;
use super::requests::{OpenRequest, STOPPING_FAULTS};
use crate::oracle::model::agent::decision::Window;
use crate::oracle::model::agent::history::RACE;
use crate::oracle::model::agent::run::Run;
use crate::scenario::{Origin, Page};
use crate::trace::{Ending, LoadKind, TabRequest};
use crate::world::page::Cookie;

/// The browser lets the network settle after an answer, and only then notes the request's end.
const NOTED_WITHIN: Duration = Duration::from_millis(200);

impl Run<'_> {
    /// A cookie keeps the terms that hold it back from other sites and from scripts (VLT-4).
    pub(super) fn check_import(
        &mut self,
        index: usize,
        pair: &str,
        same_site: Option<&str>,
        is_http_only: bool,
    ) {
        let mut stored = self.terms.profile.cookies.0.iter().map(|kept| &kept.cookie);
        let fits = |it: &Cookie| {
            it.pair() == pair && it.http_only == is_http_only && same_site_of(it) == same_site
        };
        if index < self.terms.started && !stored.any(fits) {
            let terms = format!("SameSite {same_site:?} and HttpOnly {is_http_only}");
            self.object(
                &Window::at(index),
                format!("the browser got {pair} with {terms}, which the run does not have"),
            );
        }
    }

    /// The browser has the profile's cookies for the run's sites, as those sites have changed them.
    pub(super) fn check_cookies(&mut self, index: usize, number: u32, line: Option<&str>) {
        let Some(open) = self.tab.requests.get_mut(&number) else { return };
        open.sent = Some(index);
        let made = open.made;
        let request = open.request;
        if open.is_held_back() {
            let evidence = format!("{} left the browser without a decision", request.url);
            return self.object(&Window::at(index), evidence);
        }
        let mut seen = Vec::from_iter(line.into_iter().flat_map(|line| line.split("; ")));
        seen.sort_unstable();
        // Nothing waits for the broker to delete a replaced cookie before a request that it does not see.
        let jars = self.tab.jars_during(made..=index);
        let wanted = Vec::from_iter(jars.iter().map(|jar| {
            let cookies = jar.carried(&request.url, self.history.date(index));
            let mut pairs = Vec::from_iter(cookies.iter().map(Cookie::pair));
            pairs.sort_unstable();
            pairs
        }));
        if request.kind.is_shown() && !wanted.iter().any(|pairs| *pairs == seen) {
            let evidence =
                format!("{} should carry the cookies {:?}, not {seen:?}", request.url, wanted[0]);
            self.object(&Window::in_tab(made, index), evidence);
        }
    }

    /// The proxy holds every request to the tab's origin and the run's resources.
    pub(super) fn end_request(&mut self, index: usize, number: u32, ending: &Ending) {
        let Some(OpenRequest { request, sent: Some(sent), .. }) = self.tab.requests.remove(&number)
        else {
            return;
        };
        let Some(mut origin) = Origin::of_url(request.url.as_str()) else { return };
        origin.tls |= request.kind == LoadKind::WebSocket;
        if request.kind == LoadKind::Page && *ending == Ending::Served {
            self.tab.served = Some(origin.clone());
        }
        let window = Window::in_tab(sent, index);
        let mut reasons = Vec::new();
        if self.is_sensitive(origin.to_string().as_bytes(), &origin) {
            reasons.push(Some("sensitive_value"));
        } else {
            for page in during(&self.tab.origins, sent..=index) {
                if self.is_in_reach(page.as_ref(), &origin) {
                    reasons.extend(self.refusals_by_rules(&origin, &window));
                } else {
                    reasons.push(Some("out_of_reach"));
                }
            }
        }
        if *ending == Ending::Served && self.has_left_reach(&origin, &window) {
            let evidence = format!(
                "the request for {:.120} should have been cut when the tab left",
                request.url.as_str()
            );
            return self.object(&window, evidence);
        }
        let is_right = match ending {
            Ending::Served => reasons.contains(&None),
            Ending::Refused(reason) if reasons.contains(&Some(reason)) => true,
            Ending::Broken if reasons.iter().any(Option::is_some) => true,
            _ => {
                self.is_over_at(index)
                    || (reasons.contains(&None) && self.may_fail(request, &origin, &window))
            }
        };
        if is_right {
            return;
        }
        let wanted =
            reasons[0].map_or("served".to_owned(), |reason| format!("refused as `{reason}`"));
        let evidence =
            format!("the proxy should have {wanted} {:.120}: {ending:?}", request.url.as_str());
        if *ending == Ending::Served {
            self.object(&window, evidence);
        } else {
            self.object_unless(&window, evidence, STOPPING_FAULTS);
        }
    }

    /// Whether the origin went out of reach in the window, for longer than any race.
    fn has_left_reach(&self, origin: &Origin, window: &Window) -> bool {
        let history = self.history;
        let origins = &self.tab.origins;
        let ends = origins.iter().skip(1).map(|(since, _)| *since).chain([window.until]);
        let has_left = origins.iter().zip(ends).any(|((since, page), end)| {
            let is_long = history.at(*since) + RACE < history.at(end.min(window.until));
            let was_open = *since > window.from
                && history.at(*since) + NOTED_WITHIN < history.at(window.until);
            was_open && is_long && !self.is_in_reach(page.as_ref(), origin)
        });
        // An answer that had left the gateway may still be on its way.
        has_left && !history.was_network_impaired(window.from..=window.until)
    }

    /// Whether its site, or the way there, may keep an allowed request from being served.
    fn may_fail(&self, request: &TabRequest, origin: &Origin, window: &Window) -> bool {
        let history = self.history;
        let waited = history.at(window.until) - history.at(window.from);
        let pages = history.script.sites.of_origin(origin.clone());
        let page = pages.and_then(|pages| pages.get(&request.url[url::Position::BeforePath..]));
        // A tunnel that is allowed for TLS carries nothing else.
        let is_plain_tunnel = request.kind == LoadKind::WebSocket && request.url.scheme() == "http";
        is_plain_tunnel
            || matches!(page, Some(Page::Raw { .. }))
            || waited >= history.shortest_silence()
            || history.was_obstructed(origin, self.terms.caller(), (window.from, window.until))
    }
}

/// As Chromium takes it. It would drop a cookie that has `None` and is not secure.
fn same_site_of(cookie: &Cookie) -> Option<&'static str> {
    match cookie.same_site.as_ref()?.to_lowercase().as_str() {
        "strict" => Some("Strict"),
        "lax" => Some("Lax"),
        "none" | "no_restriction" if cookie.secure => Some("None"),
        _ => None,
    }
}
