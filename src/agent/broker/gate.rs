//! Decides on each request that the browser shows before it sends it (BRW-2, ZON-1).
//!
//! The browser does not show all of them, so the proxy holds it to the same origins.

use url::Url;

use super::account::{holds_token, query_holds_token};
use super::action::Action;
use super::denial::Limit;
use super::memory::Claim;
use super::page::{Page, QUIET};
use super::refusals::Attempt;
use super::{Broker, ToolError};
use crate::agent::chromium::PausedRequest;
use crate::host::Host;
use crate::policy::{Concern, Origin, Refusal, Sources};

use crate::sync::locked;

const MAX_BLOCKED_LISTED: usize = 50;
/// A page could otherwise bury a person in questions.
const MAX_QUESTIONS: usize = 8;

#[derive(Default)]
pub(super) struct Gate {
    pub(super) is_loading: bool,
    /// Whether the tab shows a site's page, and is not blank.
    pub(super) has_page: bool,
    /// A navigation that has been decided on already.
    pub(super) expected: Option<Url>,
    /// Whether the agent has clicked or typed in this page. Until then it acts only for itself.
    pub(super) has_input: bool,
    pub(super) is_filling_form: bool,
    /// The site at which trusted code is typing a login.
    pub(super) signing_in: Option<Origin>,
    /// The first refusal that the tool in progress should hear of.
    pub(super) denial: Option<ToolError>,
    /// The origins that this page asked for in vain.
    pub(super) blocked: Vec<Origin>,
    /// The origin whose page lives on while another origin loads, and must not use that one's reach.
    pub(super) leaving: Option<Origin>,
}

impl<H: Host> Broker<H> {
    /// Claims memory for a request as it arrives. One that gets none is cut down to what is logged.
    pub(super) fn make_room(&self, request: &mut PausedRequest) -> Result<Claim<H>, ToolError> {
        let room = match request.oversize {
            Some(oversize) => Err(ToolError::TooLarge(Limit::BrowserMessage(oversize.limit))),
            None => self.pool.claim_now(self.paused_cost(request)),
        };
        if room.is_err() {
            request.keep_only_origin();
        }
        room
    }

    pub(super) async fn admits(
        &self,
        page: &Page<H>,
        request: &PausedRequest,
        room: Result<Claim<H>, ToolError>,
    ) -> bool {
        let is_navigation = request.is_document && request.is_main_frame;
        let verdict = async {
            let _claim = room?;
            // All that a page knows has been decided on as an action towards its origin.
            let leaving = locked(&page.gate).leaving.clone().filter(|_| !request.is_redirect);
            let sources = leaving
                .or(self.brief.browser_scope.page())
                .map_or_else(|| self.actor_sources(), |origin| Sources::of(&origin));
            let action = self.in_browser(Action {
                method: request.method.clone(),
                fields: request.fields.clone(),
                body: request.body.clone().ok_or(ToolError::UnreadableBody)?,
                ..Action::get("page", &request.url, sources)?
            });
            if is_navigation {
                self.admit_navigation(page, action).await
            } else {
                self.admit_resource(page, action, request).await
            }
        };
        let Err(denial) = verdict.await else { return true };
        let attempt = Attempt::by_page(request);
        let denial = self.log_refusal(&attempt, denial).await;
        let gate = &mut *locked(&page.gate);
        // A refused image or tracker is no reason for a tool to fail.
        let is_to_own_site = Origin::of_url(&request.url).ok() == self.brief.browser_scope.page();
        if is_navigation || (gate.has_input && request.method != "GET" && is_to_own_site) {
            gate.denial.get_or_insert(denial);
        }
        false
    }

    async fn admit_navigation(&self, page: &Page<H>, action: Action) -> Result<(), ToolError> {
        let (is_expected, is_form, signing_in) = {
            let gate = &mut *locked(&page.gate);
            let is_expected =
                gate.expected.take_if(|url| *url == action.url && action.only_reads()).is_some();
            (
                is_expected,
                !action.only_reads() || (gate.is_filling_form && action.url.query().is_some()),
                gate.signing_in.clone(),
            )
        };
        match &signing_in {
            _ if is_expected => {}
            Some(site) => self.pass_unasked(&action, *site == action.origin).await?,
            None if is_form => {
                self.ask(page, &action.clone().risky(Concern::FormSubmission)).await?
            }
            None => self.ask(page, &action).await?,
        }
        if signing_in.is_none() && holds_token(&action.url) {
            self.suspect(page, &action).await?;
        }
        let earlier = self.brief.browser_scope.page().filter(|origin| *origin != action.origin);
        if earlier.is_some() {
            page.browser.close_others().await?;
        }
        self.brief.browser_scope.show(Some(action.origin));
        let gate = &mut *locked(&page.gate);
        // `has_input` stays until the next page is there, since this one lives on if none comes.
        gate.is_filling_form = false;
        gate.blocked.clear();
        // A redirect does not change whose page is still there.
        if gate.has_page {
            gate.leaving = gate.leaving.take().or(earlier);
        }
        Ok(())
    }

    async fn admit_resource(
        &self,
        page: &Page<H>,
        action: Action,
        request: &PausedRequest,
    ) -> Result<(), ToolError> {
        let is_leaving = || locked(&page.gate).leaving.is_some();
        if is_leaving() {
            // The new page's first request can overtake the news that it is there.
            self.host().sleep(QUIET).await;
            if is_leaving() {
                return self.pass_unasked(&action, false).await;
            }
        }
        let (has_input, signing_in) = {
            let gate = locked(&page.gate);
            (gate.has_input, gate.signing_in.clone())
        };
        // Another origin's frame could take the focus, and with it the password.
        let could_take_keys =
            request.is_document && signing_in.as_ref().is_some_and(|site| *site != action.origin);
        if could_take_keys || !self.brief.browser_scope.covers(&action.origin) {
            let verdict = self.pass_unasked(&action, false).await;
            let blocked = &mut locked(&page.gate).blocked;
            if blocked.len() < MAX_BLOCKED_LISTED && !blocked.contains(&action.origin) {
                blocked.push(action.origin);
            }
            return verdict;
        }
        let sender = action.fields.iter().find(|(name, _)| name.eq_ignore_ascii_case("origin"));
        let is_signed_in = |origin: &Origin| self.brief.profile.sites.contains(origin);
        let is_from_stranger = !self.brief.browser_scope.page().as_ref().is_some_and(is_signed_in);
        let is_from_elsewhere =
            sender.is_some_and(|(_, sender)| *sender != action.origin.to_string());
        let gets_login = self.brief.profile.shares_cookies_with(&action.origin);
        let is_forged =
            gets_login && (is_from_stranger || (is_from_elsewhere && !action.only_reads()));
        // Whoever writes in a site's pages can put an image or a frame there, but no script.
        if !request.is_scripted && signing_in.is_none() && query_holds_token(&action.url) {
            self.suspect(page, &action).await?;
        }
        if !(is_forged || (has_input && !action.only_reads())) {
            return self.pass_unasked(&action, true).await;
        }
        self.ask(page, &action.risky(Concern::Message)).await
    }

    async fn ask(&self, page: &Page<H>, action: &Action) -> Result<(), ToolError> {
        if page.deciding.count() >= MAX_QUESTIONS {
            return Err(ToolError::TooMany(Limit::PageQuestions(MAX_QUESTIONS)));
        }
        let _deciding = page.deciding.enter();
        self.decide(action).await.map(drop)
    }

    /// Its content is judged and recorded all the same.
    async fn pass_unasked(&self, action: &Action, is_in_reach: bool) -> Result<(), ToolError> {
        let verdict = self.screen(action).and(if is_in_reach {
            Ok(false)
        } else {
            Err(Refusal::OutOfReach.into())
        });
        self.record(action, &action.digest(&self.digest_key), verdict).await.map(drop)
    }
}
