//! Notices a link that signs the browser in to another account, and gates the switch (ZON-1).

use std::collections::VecDeque;

use super::{Tab, Turn};
use crate::agent::broker::account_switch::is_same_account;
use crate::agent::broker::action::Action;
use crate::agent::broker::error::ToolError;
use crate::agent::profile::Cookie;
use crate::host::Host;
use crate::policy::{Concern, Origin};
use crate::sync::locked;

/// Links whose effect is not known yet. A link is `watched` from its request on, and `being_checked`
/// whenever a tool looks at the accounts. Then it is watched again, forgotten, or leads `to_restore`.
/// It stays in one of these until it is settled, so a call that is dropped leaves it to the next.
#[derive(Default)]
pub(super) struct Suspects {
    /// At most one for each host, whose origins share their cookies.
    watched: Vec<Suspect>,
    being_checked: VecDeque<Suspect>,
    to_restore: Option<Restore>,
}

/// The cookies to go back to, after a switch at this site was refused.
#[derive(Clone)]
struct Restore {
    site: Origin,
    cookies: Vec<Cookie>,
}

/// A link with a token.
#[derive(Clone)]
struct Suspect {
    link: Action,
    /// The cookies from before it was followed.
    before: Vec<Cookie>,
    /// Once it has been found harmless, a later link is the likelier cause.
    was_checked: bool,
}

impl Suspects {
    fn add(&mut self, link: Action, before: Vec<Cookie>) {
        match self.watched.iter_mut().find(|known| known.link.origin.host() == link.origin.host()) {
            Some(known) if known.was_checked => {
                known.link = link;
                known.was_checked = false;
            }
            Some(_) => {}
            None => self.watched.push(Suspect { link, before, was_checked: false }),
        }
    }

    fn forget(&mut self, site: &Origin) {
        let is_elsewhere = |suspect: &Suspect| suspect.link.origin.host() != site.host();
        self.watched.retain(is_elsewhere);
        self.being_checked.retain(is_elsewhere);
    }

    fn start_check(&mut self) {
        self.being_checked.extend(self.watched.drain(..));
    }
}

impl<H: Host> Tab<H> {
    /// Call it before the request leaves.
    pub(super) async fn watch_link(&self, link: &Action) -> Result<(), ToolError> {
        if self.run.scope.profile.shares_cookies_with(&link.origin) {
            let before = self.browser.cookies().await?;
            locked(&self.suspects).add(link.clone(), before);
        }
        Ok(())
    }
}

impl<H: Host> Turn<'_, H> {
    /// If a link has changed its site's login, a person approves that or it is undone.
    pub(super) async fn check_accounts(&self) -> Result<(), ToolError> {
        self.undo_refused_switch().await?;
        let suspects = &self.tab.suspects;
        locked(suspects).start_check();
        let next = || locked(suspects).being_checked.front().cloned();
        let mut first_refusal: Option<ToolError> = None;
        while let Some(suspect) = next() {
            let now = self.browser().cookies().await?;
            let verdict = self.check_account(suspect, now).await;
            locked(suspects).being_checked.pop_front();
            self.undo_refused_switch().await?;
            first_refusal = first_refusal.or(verdict.err());
        }
        first_refusal.map_or(Ok(()), Err)
    }

    /// The stored login is about to be typed, so the next change of account is the user's own.
    pub(super) fn expect_new_login(&self, site: &Origin) {
        locked(&self.tab.suspects).forget(site);
    }

    async fn check_account(&self, suspect: Suspect, now: Vec<Cookie>) -> Result<(), ToolError> {
        let tab = self.tab;
        let site = suspect.link.origin.clone();
        if is_same_account(&tab.run.scope.profile, &site, &suspect.before, &now) {
            // Its page's scripts may do it yet, or its answer may be on its way.
            let is_shown = tab.origin().is_some_and(|origin| origin.host() == site.host());
            if is_shown || tab.scope().covers(&site) {
                locked(&tab.suspects).watched.push(Suspect { was_checked: true, ..suspect });
            }
            return Ok(());
        }
        let verdict = tab.judge.decide(&suspect.link.risky(Concern::AccountSwitch)).await;
        if verdict.is_err() {
            let others = now.into_iter().filter(|cookie| !cookie.is_shared_with(&site));
            let own = suspect.before.into_iter().filter(|cookie| cookie.is_shared_with(&site));
            let cookies = others.chain(own).collect();
            locked(&tab.suspects).to_restore = Some(Restore { site, cookies });
        }
        verdict.map(drop)
    }

    async fn undo_refused_switch(&self) -> Result<(), ToolError> {
        let Some(restore) = locked(&self.tab.suspects).to_restore.clone() else { return Ok(()) };
        self.end_page().await?;
        self.browser().replace_cookies(&restore.cookies).await?;
        let suspects = &mut *locked(&self.tab.suspects);
        // A link that was followed meanwhile takes the refused account for the one to go back to.
        suspects.forget(&restore.site);
        suspects.to_restore = None;
        Ok(())
    }
}
