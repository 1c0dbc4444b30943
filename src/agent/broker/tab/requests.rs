//! Has each request decided on that the browser shows before it sends it (BRW-2, ZON-1).
//!
//! The browser does not show all of them, so the proxy holds it to the same origins.

use std::time::Duration;

use super::Tab;
use super::state::{Resource, Ruling};
use crate::agent::broker::account_switch::{holds_token, query_holds_token};
use crate::agent::broker::action::{Action, Initiator};
use crate::agent::broker::error::{Limit, ToolError};
use crate::agent::broker::judge::Attempt;
use crate::agent::broker::memory::{Claim, cost};
use crate::agent::chromium::PausedRequest;
use crate::host::Host;
use crate::policy::{Origin, Refusal, Sources};

/// A page could otherwise bury a person in questions.
const MAX_QUESTIONS: usize = 8;
/// How far a new page's first request can be ahead of the news that the page is there.
const ARRIVAL_TIMEOUT: Duration = Duration::from_millis(100);

impl<H: Host> Tab<H> {
    /// Claims memory for a request as it arrives. One that gets none is cut down to what is logged.
    pub(super) fn make_room(&self, request: &mut PausedRequest) -> Result<Claim<H>, ToolError> {
        let room = match request.oversize {
            Some(oversize) => Err(ToolError::TooLarge(Limit::BrowserMessage(oversize.limit))),
            None => self.run.pool.claim_now(cost::of_paused(request, &self.run.limits)),
        };
        if room.is_err() {
            request.keep_only_origin();
        }
        room
    }

    /// Lets a paused request go on, or fails it.
    pub(super) async fn resolve(&self, request: PausedRequest, room: Result<Claim<H>, ToolError>) {
        match self.admit(&request, room).await {
            Ok(()) => self.browser.continue_request(request).await,
            Err(error) => {
                self.report_refusal(&request, error).await;
                self.browser.fail_request(request).await;
            }
        }
    }

    async fn admit(
        &self,
        request: &PausedRequest,
        room: Result<Claim<H>, ToolError>,
    ) -> Result<(), ToolError> {
        let _claim = room?;
        let action = self.with_cookies(Action {
            method: request.method.clone(),
            fields: request.fields.clone(),
            body: request.body.clone().ok_or(ToolError::UnreadableBody)?,
            ..Action::get(Initiator::Page, &request.url, self.sources_of(request))?
        });
        if request.is_navigation() {
            self.admit_navigation(action).await
        } else {
            self.admit_resource(action, request).await
        }
    }

    /// All that a page knows was decided on as an action towards its origin, so that is its source.
    fn sources_of(&self, request: &PausedRequest) -> Sources {
        let leaving = self.state().leaving().cloned();
        // A redirect was written by the site that the tab is on its way to.
        let author = if request.is_redirect { self.origin() } else { leaving.or(self.origin()) };
        author.map_or_else(|| self.sources.of_actor(), |origin| Sources::of(&origin))
    }

    async fn admit_navigation(&self, action: Action) -> Result<(), ToolError> {
        let ruling = self.state().rule_on_navigation(&action);
        let is_signing_in = self.state().is_signing_in();
        self.apply(ruling, &action).await?;
        if !is_signing_in && holds_token(&action.url) {
            self.watch_link(&action).await?;
        }
        let earlier = self.origin().filter(|origin| *origin != action.origin);
        if earlier.is_some() || self.state().is_ending_page() {
            self.browser.close_others().await?;
        }
        self.scope().limit_to(Some(action.origin));
        self.state().departed(earlier);
        Ok(())
    }

    async fn admit_resource(
        &self,
        action: Action,
        request: &PausedRequest,
    ) -> Result<(), ToolError> {
        if self.is_from_leaving_page().await {
            return self.apply(Ruling::OutOfReach, &action).await;
        }
        let ruling = self.state().rule_on_resource(&Resource {
            action: &action,
            is_frame: request.is_document,
            is_in_reach: self.scope().covers(&action.origin),
            is_forged: self.is_forged(&action),
        });
        if ruling == Ruling::OutOfReach {
            let refused = self.apply(ruling, &action).await;
            self.state().note_blocked(action.origin);
            return refused;
        }
        // Whoever writes in a site's pages can put an image or a frame there, but no script.
        let could_be_planted = !request.is_scripted && !self.state().is_signing_in();
        if could_be_planted && query_holds_token(&action.url) {
            self.watch_link(&action).await?;
        }
        self.apply(ruling, &action).await
    }

    /// The browser does not say which document made a request. So one that comes between two
    /// origins is the old page's, unless the new page arrives right behind it.
    async fn is_from_leaving_page(&self) -> bool {
        let is_leaving = || self.state().leaving().is_some();
        let arrival = self.arrival.notified();
        if !is_leaving() {
            return false;
        }
        self.run.host().within(ARRIVAL_TIMEOUT, arrival).await;
        is_leaving()
    }

    /// Whether it would use a login for a page that has none, or write with it for another origin.
    fn is_forged(&self, action: &Action) -> bool {
        let profile = &self.run.scope.profile;
        let origin_field =
            action.fields.iter().find(|(name, _)| name.eq_ignore_ascii_case("origin"));
        let page_has_no_login =
            !self.origin().is_some_and(|origin| profile.sites.contains(&origin));
        let is_cross_origin =
            origin_field.is_some_and(|(_, value)| *value != action.origin.to_string());
        let is_cross_origin_write = is_cross_origin && !action.only_reads();
        profile.shares_cookies_with(&action.origin) && (page_has_no_login || is_cross_origin_write)
    }

    async fn apply(&self, ruling: Ruling, action: &Action) -> Result<(), ToolError> {
        match ruling {
            Ruling::AlreadyAllowed => Ok(()),
            Ruling::Unasked => self.judge.allow_unasked(action).await,
            Ruling::OutOfReach => self.judge.refuse(action, Refusal::OutOfReach.into()).await,
            Ruling::Visit => self.decide(action).await,
            Ruling::Risky(concern) => self.decide(&action.clone().risky(concern)).await,
        }
    }

    async fn decide(&self, action: &Action) -> Result<(), ToolError> {
        if self.deciding.count() >= MAX_QUESTIONS {
            return Err(ToolError::TooMany(Limit::PageQuestions(MAX_QUESTIONS)));
        }
        let _deciding = self.deciding.enter();
        self.judge.decide(action).await.map(drop)
    }

    /// Logs it, and tells the tool in progress. A refused image or tracker fails no tool.
    async fn report_refusal(&self, request: &PausedRequest, error: ToolError) {
        let error = self.judge.log_refusal(&Attempt::by_page(request), error).await;
        let is_to_own_site = Origin::of_url(&request.url).ok() == self.origin();
        let mut state = self.state();
        let is_agents_write = state.has_input() && request.method != "GET" && is_to_own_site;
        if request.is_navigation() || is_agents_write {
            state.note_refusal(error);
        }
    }
}
