//! Decides on each request that the browser shows before it sends it (BRW-2, ZON-1).
//!
//! The browser does not show all of them, so the proxy holds it to the same origins.

use url::Url;

use super::action::Action;
use super::page::Page;
use super::{Broker, Denial};
use crate::browser::Paused;
use crate::host::Host;
use crate::policy::{Concern, Origin, Refusal, Sources};
use crate::profile::Cookie;
use crate::sync::locked;

const MOST_BLOCKED_LISTED: usize = 50;
/// A page could otherwise bury a person in questions.
const MOST_QUESTIONS: usize = 8;
/// No site signs anyone in on less.
const SHORTEST_TOKEN: usize = 12;

#[derive(Default)]
pub(super) struct Gate {
    pub(super) is_loading: bool,
    /// A navigation that has been decided on already.
    pub(super) expected: Option<Url>,
    /// Whether the agent has clicked or typed in this page. Until then it acts only for itself.
    pub(super) has_input: bool,
    pub(super) is_filling_form: bool,
    /// The site at which trusted code is typing a login.
    pub(super) signing_in: Option<Origin>,
    /// The first refusal that the tool in progress should hear of.
    pub(super) denial: Option<Denial>,
    /// The origins that this page asked for in vain.
    pub(super) blocked: Vec<Origin>,
    /// A link that could sign in to another account, and the cookies from before it was followed.
    suspect: Option<(Action, Vec<Cookie>)>,
}

impl<H: Host> Broker<H> {
    pub(super) async fn admits(&self, page: &Page<H>, request: &Paused) -> bool {
        let is_navigation = request.is_document && request.is_main_frame;
        let verdict = async {
            // All that a page knows has been decided on as an action towards its origin.
            let sources = self
                .brief
                .reach
                .page()
                .map_or_else(|| self.actor_sources(), |origin| Sources::of(&origin));
            let action = self.in_browser(Action {
                method: request.method.clone(),
                fields: request.fields.clone(),
                body: request.body.clone().ok_or(Denial::UnreadableBody)?,
                ..Action::get("page", &request.url, sources)?
            });
            if is_navigation {
                self.admit_navigation(page, action).await
            } else {
                self.admit_resource(page, action, request.is_document).await
            }
        };
        let Err(denial) = verdict.await else { return true };
        let gate = &mut *locked(&page.gate);
        // A refused image or tracker is no reason for a tool to fail.
        let is_to_own_site = Origin::of_url(&request.url).ok() == self.brief.reach.page();
        if is_navigation || gate.has_input && request.method != "GET" && is_to_own_site {
            gate.denial.get_or_insert(denial);
        }
        false
    }

    async fn admit_navigation(&self, page: &Page<H>, action: Action) -> Result<(), Denial> {
        let (is_expected, is_form, signing_in) = {
            let gate = &mut *locked(&page.gate);
            let is_expected =
                gate.expected.take_if(|url| *url == action.url && action.only_reads()).is_some();
            (
                is_expected,
                !action.only_reads() || gate.is_filling_form && action.url.query().is_some(),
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
        let is_suspect = signing_in.is_none()
            && self.brief.profile.sites.contains(&action.origin)
            && holds_token(&action.url);
        let cookies = if is_suspect { Some(page.browser.cookies().await?) } else { None };
        self.brief.reach.show(Some(action.origin.clone()));
        let gate = &mut *locked(&page.gate);
        (gate.has_input, gate.is_filling_form, gate.blocked) = (false, false, Vec::new());
        gate.suspect = gate.suspect.take().or(cookies.map(|cookies| (action, cookies)));
        Ok(())
    }

    async fn admit_resource(
        &self,
        page: &Page<H>,
        action: Action,
        is_frame: bool,
    ) -> Result<(), Denial> {
        let (has_input, signing_in) = {
            let gate = locked(&page.gate);
            (gate.has_input, gate.signing_in.clone())
        };
        // Another origin's frame could take the focus, and with it the password.
        let could_take_keys =
            is_frame && signing_in.as_ref().is_some_and(|site| *site != action.origin);
        if could_take_keys || !self.brief.reach.covers(&action.origin) {
            let verdict = self.pass_unasked(&action, false).await;
            let blocked = &mut locked(&page.gate).blocked;
            if blocked.len() < MOST_BLOCKED_LISTED && !blocked.contains(&action.origin) {
                blocked.push(action.origin);
            }
            return verdict;
        }
        let sender = action.fields.iter().find(|(name, _)| name.eq_ignore_ascii_case("origin"));
        let is_forged = self.brief.profile.sites.contains(&action.origin)
            && sender.is_some_and(|(_, sender)| *sender != action.origin.to_string());
        if action.only_reads() || !(has_input || is_forged) {
            return self.pass_unasked(&action, true).await;
        }
        self.ask(page, &action.risky(Concern::Message)).await
    }

    async fn ask(&self, page: &Page<H>, action: &Action) -> Result<(), Denial> {
        if page.deciding.count() >= MOST_QUESTIONS {
            return Err(Denial::TooMany);
        }
        let _deciding = page.deciding.enter();
        self.decide(action).await.map(drop)
    }

    /// Its content is judged and recorded all the same.
    async fn pass_unasked(&self, action: &Action, is_in_reach: bool) -> Result<(), Denial> {
        let verdict = self.screen(action).and(if is_in_reach {
            Ok(false)
        } else {
            Err(Refusal::OutOfReach.into())
        });
        self.record(action, &action.digest(&self.digest_key), verdict).await.map(drop)
    }

    /// If a link with a token has changed its site's login, a person approves that or it is undone.
    pub(super) async fn check_account(&self, page: &Page<H>) -> Result<(), Denial> {
        let Some((link, before)) = locked(&page.gate).suspect.take() else { return Ok(()) };
        let logins = |cookies: &[Cookie]| {
            let is_given = |cookie: &Cookie| {
                self.brief
                    .profile
                    .cookies
                    .iter()
                    .any(|own| own.name == cookie.name && own.could_be_a_login())
            };
            let own = cookies.iter().filter(|cookie| {
                cookie.is_for(&link.origin) && (cookie.http_only || is_given(cookie))
            });
            std::collections::BTreeSet::from_iter(
                own.map(|cookie| (cookie.name.clone(), cookie.value.clone())),
            )
        };
        if logins(&page.browser.cookies().await?) == logins(&before) {
            // Its page's scripts may do it yet.
            let is_still_there =
                self.brief.reach.page().is_some_and(|origin| origin == link.origin);
            locked(&page.gate).suspect = is_still_there.then_some((link, before));
            return Ok(());
        }
        let verdict = self.decide(&link.risky(Concern::AccountSwitch)).await;
        if verdict.is_err() {
            self.brief.reach.show(None);
            page.browser.navigate(&"about:blank".parse().expect("it is a URL")).await?;
            page.browser.replace_cookies(&before).await?;
        }
        verdict.map(drop)
    }
}

fn holds_token(url: &Url) -> bool {
    url[url::Position::BeforePath..]
        .split(['/', '?', '&', '=', '#'])
        .any(|part| part.len() >= SHORTEST_TOKEN)
}
