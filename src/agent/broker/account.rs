//! Notices a link that signs the browser in to another account, and gates the switch (ZON-1).

use std::collections::BTreeSet;

use url::Url;

use super::action::Action;
use super::page::Page;
use super::{Broker, ToolError};
use crate::agent::profile::Cookie;
use crate::host::Host;
use crate::policy::{Concern, Origin};
use crate::sync::locked;

/// No site signs anyone in on less. A path has long words of its own.
const MIN_QUERY_TOKEN_LEN: usize = 8;
const MIN_PATH_TOKEN_LEN: usize = 12;

/// A link with a token. There is at most one for each host, whose origins share their cookies.
pub(super) struct Suspect {
    link: Action,
    /// The cookies from before it was followed.
    before: Vec<Cookie>,
    /// Once it has been found harmless, a later link is the likelier cause.
    was_checked: bool,
}

impl<H: Host> Broker<H> {
    /// Call it before the request leaves.
    pub(super) async fn suspect(&self, page: &Page<H>, link: &Action) -> Result<(), ToolError> {
        if !self.brief.profile.shares_cookies_with(&link.origin) {
            return Ok(());
        }
        let link = link.clone();
        let before = page.browser.cookies().await?;
        let suspects = &mut *locked(&page.suspects);
        match suspects.iter_mut().find(|known| known.link.origin.site() == link.origin.site()) {
            Some(known) if known.was_checked => {
                known.link = link;
                known.was_checked = false;
            }
            Some(_) => {}
            None => suspects.push(Suspect { link, before, was_checked: false }),
        }
        Ok(())
    }

    /// If a link has changed its site's login, a person approves that or it is undone.
    pub(super) async fn check_accounts(&self, page: &Page<H>) -> Result<(), ToolError> {
        let suspects = std::mem::take(&mut *locked(&page.suspects));
        let mut outcome = Ok(());
        for suspect in suspects {
            outcome = outcome.and(self.check_account(page, suspect).await);
        }
        outcome
    }

    /// The names and values of the cookies that say whose account it is.
    pub(super) fn logins_at(
        &self,
        site: &Origin,
        cookies: &[Cookie],
    ) -> BTreeSet<(String, String)> {
        let is_given = |cookie: &Cookie| {
            let mut given = self.brief.profile.cookies.iter();
            given.any(|own| own.name == cookie.name && own.could_be_a_login())
        };
        let own = cookies
            .iter()
            .filter(|cookie| cookie.is_of_host(site) && (cookie.http_only || is_given(cookie)));
        own.map(|cookie| (cookie.name.clone(), cookie.value.clone())).collect()
    }

    async fn check_account(&self, page: &Page<H>, suspect: Suspect) -> Result<(), ToolError> {
        let site = suspect.link.origin.clone();
        let now = page.browser.cookies().await?;
        if self.logins_at(&site, &now) == self.logins_at(&site, &suspect.before) {
            // Its page's scripts may do it yet.
            if self.brief.browser_scope.page().is_some_and(|origin| origin.site() == site.site()) {
                locked(&page.suspects).push(Suspect { was_checked: true, ..suspect });
            }
            return Ok(());
        }
        let verdict = self.decide(&suspect.link.risky(Concern::AccountSwitch)).await;
        if verdict.is_err() {
            self.blank(page).await?;
            let others = now.into_iter().filter(|cookie| !cookie.is_shared_with(&site));
            let own = suspect.before.into_iter().filter(|cookie| cookie.is_shared_with(&site));
            page.browser.replace_cookies(&Vec::from_iter(others.chain(own))).await?;
        }
        verdict.map(drop)
    }
}

pub(super) fn holds_token(url: &Url) -> bool {
    let mut parts = url[url::Position::BeforePath..].split(['/', '?', '&', '=', '#']);
    query_holds_token(url) || parts.any(|part| part.len() >= MIN_PATH_TOKEN_LEN)
}

pub(super) fn query_holds_token(url: &Url) -> bool {
    url.query_pairs().any(|(_, value)| value.len() >= MIN_QUERY_TOKEN_LEN)
}
