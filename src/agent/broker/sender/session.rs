//! The run's cookies, which the broker's own requests share with the browser (DAT-9, VLT-4).

use std::sync::{Arc, Mutex};

use super::chain::ChainCookies;
use crate::agent::broker::account_switch::is_same_account;
use crate::agent::broker::action::{Action, Login};
use crate::agent::broker::agent_run::AgentRun;
use crate::agent::broker::error::ToolError;
use crate::agent::broker::judge::Judge;
use crate::agent::broker::tab::Tab;
use crate::agent::profile::{Cookie, Jar};
use crate::host::Host;
use crate::policy::Concern;
use crate::sync::locked;

pub(super) struct Session<H: Host> {
    run: Arc<AgentRun<H>>,
    judge: Arc<Judge<H>>,
    store: CookieStore<H>,
}

enum CookieStore<H: Host> {
    Browser(Arc<Tab<H>>),
    /// What sites have set since the run began, on top of the profile's cookies.
    Own(Mutex<Jar>),
}

impl<H: Host> Session<H> {
    pub(super) fn new(
        run: Arc<AgentRun<H>>,
        judge: Arc<Judge<H>>,
        tab: Option<Arc<Tab<H>>>,
    ) -> Self {
        let store = tab.map_or(CookieStore::Own(Mutex::default()), CookieStore::Browser);
        Self { run, judge, store }
    }

    /// None unless the action asks for them (ZON-1).
    pub(super) async fn cookies_for(&self, action: &Action) -> Result<Vec<Cookie>, ToolError> {
        if action.login != Login::Cookies {
            return Ok(Vec::new());
        }
        self.cookies().await
    }

    /// Gives the run what a site has set for its login, unless that is a switch of accounts that the
    /// person does not approve.
    pub(super) async fn keep(&self, chain: ChainCookies) -> Result<(), ToolError> {
        if chain.lasting.cookies().is_empty() {
            return Ok(());
        }
        if let Some(link) = chain.link {
            let before = self.cookies().await?;
            let mut after = chain.lasting.applied_to(before.clone());
            after.retain(|cookie| cookie.is_live(self.run.since_epoch()));
            if !is_same_account(&self.run.scope.profile, &link.origin, &before, &after) {
                self.judge.decide(&link.risky(Concern::AccountSwitch)).await?;
            }
        }
        match &self.store {
            CookieStore::Browser(tab) => {
                tab.take_turn().await?.browser().add_cookies(chain.lasting.cookies()).await?
            }
            CookieStore::Own(jar) => locked(jar).add_all(chain.lasting),
        }
        Ok(())
    }

    async fn cookies(&self) -> Result<Vec<Cookie>, ToolError> {
        Ok(match &self.store {
            // Taking a turn settles whose account they are for.
            CookieStore::Browser(tab) => tab.take_turn().await?.browser().cookies().await?,
            CookieStore::Own(jar) => {
                let mut all = locked(jar).applied_to(self.run.scope.profile.cookies.clone());
                all.retain(|cookie| cookie.is_live(self.run.since_epoch()));
                all
            }
        })
    }
}
