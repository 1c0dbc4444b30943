//! A tool's hold on the tab, and the steps that tools share.

use std::time::Duration;

use url::Url;

use super::{Input, Tab};
use crate::agent::broker::error::ToolError;
use crate::agent::chromium::{Browser, Document};
use crate::host::Host;
use crate::policy::Origin;
use crate::sync::unless;

/// Long enough for a click's handler or a load event to set off what follows.
const QUIET: Duration = Duration::from_millis(100);
const LOAD_TIMEOUT: Duration = Duration::from_secs(30);

/// The tab, for one tool at a time. Dropping it ends whatever that tool had switched on.
pub(crate) struct Turn<'a, H: Host> {
    pub(crate) tab: &'a Tab<H>,
    _lock: tokio::sync::MutexGuard<'a, ()>,
}

impl<H: Host> Tab<H> {
    /// Waits for the tab, and finishes what a dropped call has left half done.
    pub(crate) async fn take_turn(&self) -> Result<Turn<'_, H>, ToolError> {
        let turn = Turn { tab: self, _lock: self.turn.lock().await };
        self.state().reset_turn();
        if self.state().is_ending_page() {
            turn.end_page().await?;
        }
        turn.check_accounts().await?;
        Ok(turn)
    }
}

impl<H: Host> Turn<'_, H> {
    pub(crate) fn browser(&self) -> &Browser<H> {
        &self.tab.browser
    }

    pub(crate) async fn document(&self) -> Result<(Document, Origin), ToolError> {
        let document = self.browser().document().await?;
        let origin = Origin::of_url(&document.url).map_err(|_| ToolError::NoPage)?;
        Ok((document, origin))
    }

    /// The origins that this page asked for in vain.
    pub(crate) fn blocked(&self) -> Vec<Origin> {
        self.tab.state().blocked().to_vec()
    }

    /// Call it before the page gets the input.
    pub(crate) fn note_input(&self, input: Input) {
        self.tab.state().note_input(input);
    }

    /// Goes to a URL that the judge has allowed.
    pub(crate) async fn load(&self, url: &Url) -> Result<(), ToolError> {
        let next = Origin::of_url(url.as_str()).ok();
        if self.tab.origin().is_some_and(|origin| Some(origin) != next) {
            self.end_page().await?;
        }
        self.tab.state().expect(Some(url.clone()));
        let loaded = unless(self.load_timeout(), self.browser().navigate(url)).await;
        self.tab.state().expect(None);
        let error_code = match loaded {
            Ok(error_code) => error_code?,
            Err(()) => Some("it did not load in time".to_owned()),
        };
        let Some(code) = error_code else { return Ok(()) };
        let advice = match code.as_str() {
            // An error page with a body is a page like any other.
            "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => return Ok(()),
            "net::ERR_TUNNEL_CONNECTION_FAILED" => "; `fetch` says why the site cannot be reached",
            "net::ERR_ABORTED" => "; if it is a file, use `download`",
            _ => "",
        };
        self.settle().await?;
        Err(ToolError::Failed(code + advice))
    }

    /// Waits until the page has come to rest, and says whether something on the way was refused.
    pub(crate) async fn settle(&self) -> Result<(), ToolError> {
        let tab = self.tab;
        let resting = async {
            loop {
                tab.run.host().sleep(QUIET).await;
                if tab.deciding.count() == 0 && !tab.state().is_loading() {
                    return;
                }
            }
        };
        let _ = unless(self.load_timeout(), resting).await;
        // A navigation that came to nothing has left the earlier page in place.
        tab.scope().limit_to(self.document().await.ok().map(|(_, origin)| origin));
        tab.state().came_to_rest();
        self.check_accounts().await?;
        tab.state().take_refusal().map_or(Ok(()), Err)
    }

    /// Ends the page, its windows and its workers, so that none of them gets the next page's reach.
    pub(super) async fn end_page(&self) -> Result<(), ToolError> {
        self.tab.state().start_ending_page();
        self.tab.scope().limit_to(None);
        self.browser().navigate(&"about:blank".parse().expect("it is a URL")).await?;
        // It answers only once the old page has gone.
        self.browser().document().await?;
        self.browser().close_others().await?;
        self.tab.state().finish_ending_page();
        Ok(())
    }

    /// Completes when a page has had its time to load. The time that a person takes does not count.
    async fn load_timeout(&self) {
        let Tab { run, deciding, .. } = self.tab;
        run.host().sleep(LOAD_TIMEOUT).await;
        if deciding.count() > 0 {
            run.host().within(run.settings.approval, deciding.all_done()).await;
            run.host().sleep(LOAD_TIMEOUT).await;
        }
    }
}

impl<H: Host> Drop for Turn<'_, H> {
    fn drop(&mut self) {
        self.tab.state().reset_turn();
    }
}
