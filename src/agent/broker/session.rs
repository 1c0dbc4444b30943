//! The cookies that the broker's own requests carry, and what sites set in answer (DAT-9, VLT-4).

use std::time::Duration;

use super::account::holds_token;
use super::action::{Action, Login};
use super::{Broker, ToolError};
use crate::agent::profile::{Cookie, Jar};
use crate::host::Host;
use crate::net::http::Answer;
use crate::policy::{Concern, Origin};
use crate::sync::locked;

/// What sites have set along one chain of redirects.
pub(super) struct ChainCookies {
    /// The origin of the login that the chain began with.
    home: Option<Origin>,
    /// What that origin has set. It is part of the login, and goes nowhere else.
    of_home: Jar,
    /// What the others have set.
    pub(super) open: Jar,
    /// What was set in answer to the run's own cookies, and so outlasts the call.
    lasting: Jar,
    /// The first of those requests whose URL could sign in to another account.
    link: Option<Action>,
}

impl ChainCookies {
    pub(super) fn new(first: &Action) -> Self {
        Self {
            home: if first.login == Login::None { None } else { Some(first.origin.clone()) },
            of_home: Jar::default(),
            open: Jar::default(),
            lasting: Jar::default(),
            link: None,
        }
    }

    pub(super) fn is_at_home(&self, action: &Action) -> bool {
        self.home.as_ref() == Some(&action.origin)
    }

    /// The `stored` cookies as the chain has changed them, for this request.
    pub(super) fn applied_to(&self, stored: Vec<Cookie>, action: &Action) -> Vec<Cookie> {
        let own = if self.is_at_home(action) { self.of_home.applied_to(stored) } else { stored };
        self.open.applied_to(own)
    }

    pub(super) fn take(&mut self, answer: &Answer, action: &Action, since_epoch: Duration) {
        let jar = if self.is_at_home(action) { &mut self.of_home } else { &mut self.open };
        for line in answer.field_lines("set-cookie") {
            jar.store(&line, &action.origin, &action.url, since_epoch);
        }
        if action.login == Login::Cookies {
            self.lasting.clone_from(&self.of_home);
            if self.link.is_none() && holds_token(&action.url) {
                self.link = Some(action.clone());
            }
        }
    }

    /// They are hidden from the agent.
    pub(super) fn logins(&self) -> &[Cookie] {
        self.of_home.cookies()
    }
}

impl<H: Host> Broker<H> {
    /// None unless the action asks for them (ZON-1).
    pub(super) async fn stored_cookies(&self, action: &Action) -> Result<Vec<Cookie>, ToolError> {
        if action.login != Login::Cookies {
            return Ok(Vec::new());
        }
        self.run_cookies().await
    }

    /// Gives the run what a site has set for its login, unless that is a switch of accounts that the
    /// person does not approve.
    pub(super) async fn keep_cookies(&self, chain: ChainCookies) -> Result<(), ToolError> {
        if chain.lasting.cookies().is_empty() {
            return Ok(());
        }
        if let Some(link) = chain.link {
            let before = self.run_cookies().await?;
            let mut after = chain.lasting.applied_to(before.clone());
            after.retain(|cookie| cookie.is_live(self.since_epoch()));
            if self.logins_at(&link.origin, &before) != self.logins_at(&link.origin, &after) {
                self.decide(&link.risky(Concern::AccountSwitch)).await?;
            }
        }
        match &self.page {
            Some(_) => {
                self.take_turn().await?.0.browser.add_cookies(chain.lasting.cookies()).await?
            }
            None => locked(&self.cookies_set).add_all(chain.lasting),
        }
        Ok(())
    }

    /// The browser's are newer than the profile's.
    async fn run_cookies(&self) -> Result<Vec<Cookie>, ToolError> {
        Ok(match &self.page {
            // Taking a turn settles whose account they are for.
            Some(_) => self.take_turn().await?.0.browser.cookies().await?,
            None => {
                let mut all =
                    locked(&self.cookies_set).applied_to(self.brief.profile.cookies.clone());
                all.retain(|cookie| cookie.is_live(self.since_epoch()));
                all
            }
        })
    }
}
