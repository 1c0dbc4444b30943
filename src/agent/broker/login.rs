//! Types a stored password and one-time code into their own site. The agent sees neither (VLT-2).

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};
use url::Url;

use super::action::Action;
use super::page::Page;
use super::{Broker, ToolError};
use crate::agent::profile::Login;
use crate::host::Host;
use crate::policy::Origin;
use crate::sync::locked;

const PASSWORD: &str = "input[type=password]";
const CODE: &str = "input[autocomplete=one-time-code], input[name*=otp i], input[name=code i]";
const USER: &str = "input[autocomplete*=username], input[type=email], input[name*=user i], input[name*=login i], input[name*=email i]";
/// A page each for the name, the password and the code.
const MAX_PAGES: usize = 3;

impl<H: Host> Broker<H> {
    pub(super) async fn sign_in(&self, site: &Origin) -> Result<Value, ToolError> {
        let login = self.brief.profile.login_at(site).ok_or(ToolError::NotSignedIn)?;
        let (page, _turn) = self.take_turn().await?;
        self.decide(&Action::get("sign_in", login.page.as_str(), self.actor_sources())?).await?;
        locked(&page.gate).signing_in = Some(site.clone());
        let outcome = self.fill_in(page, login).await;
        locked(&page.gate).signing_in = None;
        outcome.map(|()| json!({ "origin": site }))
    }

    /// The password and the code are each tried once, so that a wrong one does not lock the account.
    async fn fill_in(&self, page: &Page<H>, login: &Login) -> Result<(), ToolError> {
        self.load(page, &login.page).await?;
        let mut password = Some(&login.password);
        let mut totp = login.totp.as_ref();
        for number in 0..=MAX_PAGES {
            self.settle(page).await?;
            let (document, origin) = self.document(page).await?;
            if origin != login.site {
                return Err(ToolError::SignInFailed);
            }
            let find = |selector| page.browser.find(&document, selector);
            // A site sends someone who is signed in onward, to pages with forms of other kinds.
            let is_stored_page =
                Url::parse(&document.url).is_ok_and(|url| url.path() == login.page.path());
            if number == 0 && !is_stored_page {
                return find(PASSWORD).await.map_or(Ok(()), |_| Err(ToolError::SignInFailed));
            }
            let now = self.host().date().duration_since(UNIX_EPOCH).unwrap_or_default();
            let mut entries = Vec::new();
            if password.is_some() {
                entries.extend(find(USER).await.map(|field| (field, login.user.clone())));
            }
            if let Some(field) = find(PASSWORD).await {
                entries.push((field, password.take().ok_or(ToolError::SignInFailed)?.clone()));
            }
            if let Some(field) = find(CODE).await.filter(|_| password.is_none()) {
                entries.push((field, totp.take().ok_or(ToolError::SignInFailed)?.code(now)));
            }
            for (field, text) in &entries {
                page.browser.fill(field, text).await?;
            }
            match entries.last() {
                Some((field, _)) => page.browser.press_enter(field).await?,
                // With no form left, it is signed in, or was before.
                None => return Ok(()),
            }
        }
        Err(ToolError::SignInFailed)
    }
}
