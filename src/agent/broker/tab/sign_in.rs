//! Types a stored password and one-time code into their own site. The agent sees neither (VLT-2).

use url::Url;

use super::Turn;
use crate::agent::broker::error::ToolError;
use crate::agent::profile::Login;
use crate::host::Host;

const PASSWORD: &str = "input[type=password]";
const CODE: &str = "input[autocomplete=one-time-code], input[name*=otp i], input[name=code i]";
const USER: &str = "input[autocomplete*=username], input[type=email], input[name*=user i], input[name*=login i], input[name*=email i]";
/// A page each for the name, the password and the code.
const MAX_PAGES: usize = 3;

impl<H: Host> Turn<'_, H> {
    /// The password and the code are each tried once, so that a wrong one does not lock the account.
    /// It uses up the turn, during which the site's forms need no approval.
    pub(crate) async fn sign_in(self, login: &Login) -> Result<(), ToolError> {
        let browser = self.browser();
        self.tab.state().start_sign_in(login.site.clone());
        self.load(&login.page).await?;
        let mut password = Some(&login.password);
        let mut totp = login.totp.as_ref();
        let mut pages_filled = 0;
        loop {
            self.settle().await?;
            let (document, origin) = self.document().await?;
            if origin != login.site {
                return Err(ToolError::SignInFailed);
            }
            let find = |selector| browser.find(&document, selector);
            // A site sends someone who is signed in onward, to pages with forms of other kinds.
            let is_stored_page =
                Url::parse(&document.url).is_ok_and(|url| url.path() == login.page.path());
            if pages_filled == 0 && !is_stored_page {
                let asks_for_password = find(PASSWORD).await.is_some();
                return if asks_for_password { Err(ToolError::SignInFailed) } else { Ok(()) };
            }
            let now = self.tab.run.since_epoch();
            let mut entries = Vec::new();
            if password.is_some() {
                entries.extend(find(USER).await.map(|field| (field, login.user.clone())));
            }
            if let Some(field) = find(PASSWORD).await {
                entries.push((field, password.take().ok_or(ToolError::SignInFailed)?.clone()));
            }
            if let Some(field) = find(CODE).await
                && password.is_none()
            {
                entries.push((field, totp.take().ok_or(ToolError::SignInFailed)?.code(now)));
            }
            // With no form left, it is signed in, or was before.
            let Some((last_field, _)) = entries.last() else { return Ok(()) };
            if pages_filled == MAX_PAGES {
                return Err(ToolError::SignInFailed);
            }
            self.expect_new_login(&login.site);
            for (field, text) in &entries {
                browser.fill(field, text).await?;
            }
            browser.press_enter(last_field).await?;
            pages_filled += 1;
        }
    }
}
