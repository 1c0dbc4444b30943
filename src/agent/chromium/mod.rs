//! One Chromium with one tab, driven over DevTools. It decides nothing: the broker does.
//!
//! No script of the gateway's runs in a page, so a page has none to tamper with.

mod cookies;
mod devtools;
mod elements;
mod events;
mod launch;
mod paused;
mod protocol;

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

pub(crate) use devtools::Oversize;
pub(crate) use elements::{Element, NTH};
pub(crate) use events::{Event, Shown};
pub(crate) use launch::Launch;
pub(crate) use paused::PausedRequest;
pub(crate) use protocol::{Challenger, Document};

use crate::host::{Host, Listener};
use cookies::Imported;
use devtools::DevTools;
use protocol::{Done, Navigation, NewContext, NewSession, NewTarget, Targets, Version};

/// The first in which `--headless` is the whole browser, and so heeds the flags.
pub(crate) const OLDEST_VERSION: u32 = 132;
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) type Pipe<H> = <<H as Host>::LocalListener as Listener>::Stream;

pub(crate) struct Browser<H: Host> {
    host: H,
    devtools: DevTools<Pipe<H>>,
    tab: OnceLock<TabIds>,
    imported: Imported,
}

struct TabIds {
    context: String,
    session: String,
    /// Also the id of its main frame.
    target: String,
}

impl<H: Host> Browser<H> {
    pub(crate) fn new(host: H, pipe: Pipe<H>, message_limit: usize) -> Self {
        let devtools = DevTools::new(pipe, message_limit);
        Self { host, devtools, tab: OnceLock::new(), imported: Imported::default() }
    }

    /// Nothing else here makes progress unless this is polled. It ends when the browser does.
    pub(crate) async fn listen(&self, heard: impl Fn(Event)) {
        self.devtools
            .converse(|method, params| self.event(method, params).map_or((), &heard))
            .await;
    }

    /// Such as `156.0.8078.159`.
    pub(crate) async fn version(&self) -> io::Result<String> {
        let Version { product } = self.call("Browser.getVersion", json!({})).await?;
        Ok(product.rsplit('/').next().unwrap_or_default().to_owned())
    }

    /// From here on every request waits to be continued or failed. The tab's cookies and storage are
    /// in memory only, and its downloads are refused.
    pub(crate) async fn open_tab(&self) -> io::Result<()> {
        let every_request =
            json!({ "handleAuthRequests": true, "patterns": [{ "urlPattern": "*" }] });
        self.call::<Done>("Fetch.enable", every_request).await?;
        let NewContext { browser_context_id: context } =
            self.call("Target.createBrowserContext", json!({})).await?;
        let no_downloads = json!({ "behavior": "deny", "browserContextId": context });
        self.call::<Done>("Browser.setDownloadBehavior", no_downloads).await?;
        let tab = json!({ "url": "about:blank", "browserContextId": context });
        let NewTarget { target_id: target } = self.call("Target.createTarget", tab).await?;
        let attach = json!({ "targetId": target, "flatten": true });
        let NewSession { session_id: session } = self.call("Target.attachToTarget", attach).await?;
        self.tab.get_or_init(|| TabIds { context, session, target });
        // A service worker would answer a navigation, which then is never paused. The bypass holds
        // only while `Network` is on, and nothing reads the bodies that it would keep.
        self.tell_tab("Network.enable", json!({ "maxTotalBufferSize": 0 })).await?;
        self.tell_tab("Network.setBypassServiceWorker", json!({ "bypass": true })).await?;
        // A window that the page opens would hide the tab, and a hidden page stops drawing.
        self.tell_tab("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })).await?;
        self.tell_tab("Page.enable", json!({})).await
    }

    /// The network's error code, if it failed. It takes as long as the decisions on its way do.
    pub(crate) async fn navigate(&self, url: &Url) -> io::Result<Option<String>> {
        let session = Some(&*self.tab()?.session);
        let Navigation { error_text } =
            self.devtools.call(session, "Page.navigate", json!({ "url": url })).await?;
        Ok(error_text)
    }

    /// Closes the windows and stops the workers that pages have left running beside the tab.
    pub(crate) async fn close_others(&self) -> io::Result<()> {
        let tab = self.tab()?;
        let Targets { target_infos } = self.call("Target.getTargets", json!({})).await?;
        for other in target_infos {
            let can_outlive = ["page", "service_worker", "shared_worker"].contains(&&*other.r#type);
            let is_in_context = other.browser_context_id.as_ref() == Some(&tab.context);
            if can_outlive && is_in_context && other.target_id != tab.target {
                // It may have ended by itself meanwhile.
                let params = json!({ "targetId": other.target_id });
                let _ = self.call::<Done>("Target.closeTarget", params).await;
            }
        }
        Ok(())
    }

    pub(crate) async fn continue_request(&self, request: PausedRequest) {
        self.delete_replaced_cookies(&request).await;
        let params = json!({ "requestId": request.into_id() });
        let _ = self.call::<Done>("Fetch.continueRequest", params).await;
    }

    /// A navigation that is failed leaves the page as it was.
    pub(crate) async fn fail_request(&self, request: PausedRequest) {
        self.delete_replaced_cookies(&request).await;
        let params = json!({ "requestId": request.into_id(), "errorReason": "Aborted" });
        let _ = self.call::<Done>("Fetch.failRequest", params).await;
    }

    pub(crate) async fn answer_challenge(&self, request: &str, login: Option<(&str, &str)>) {
        let response = login.map_or(json!({ "response": "CancelAuth" }), |(user, password)| {
            json!({ "response": "ProvideCredentials", "username": user, "password": password })
        });
        let _ = self
            .call::<Done>(
                "Fetch.continueWithAuth",
                json!({ "requestId": request, "authChallengeResponse": response }),
            )
            .await;
    }

    /// An open one would stop the page for good. The agent could click a page's own OK just as well.
    pub(crate) async fn accept_dialog(&self) {
        let _ = self.tell_tab("Page.handleJavaScriptDialog", json!({ "accept": true })).await;
    }

    async fn call<R: DeserializeOwned + Send>(&self, method: &str, params: Value) -> io::Result<R> {
        self.host
            .within(CALL_TIMEOUT, self.devtools.call(None, method, params))
            .await
            .ok_or(io::ErrorKind::TimedOut)?
    }

    async fn tell_tab(&self, method: &str, params: Value) -> io::Result<()> {
        self.ask_tab::<Done>(method, params).await.map(drop)
    }

    async fn ask_tab<R: DeserializeOwned + Send>(
        &self,
        method: &str,
        params: Value,
    ) -> io::Result<R> {
        let calling = self.devtools.call(Some(&self.tab()?.session), method, params);
        self.host.within(CALL_TIMEOUT, calling).await.ok_or(io::ErrorKind::TimedOut)?
    }

    fn tab(&self) -> io::Result<&TabIds> {
        self.tab.get().ok_or(io::ErrorKind::NotConnected.into())
    }
}
