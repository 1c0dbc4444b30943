//! One Chromium with one tab, driven over DevTools. It decides nothing: the broker does.
//!
//! No script of the gateway's runs in a page, so a page has none to tamper with.

mod cookies;
mod devtools;
mod launch;
mod paused;

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

pub(crate) use devtools::Oversize;
pub(crate) use launch::Launch;
pub(crate) use paused::PausedRequest;

use crate::host::{Host, Listener};
use cookies::Imported;
use devtools::{DevTools, Params};

/// The first in which `--headless` is the whole browser, and so heeds the flags.
pub(crate) const OLDEST_VERSION: u32 = 132;
/// As Playwright spells it.
pub(crate) const NTH: &str = " >> nth=";
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) type Pipe<H> = <<H as Host>::LocalListener as Listener>::Stream;

pub(crate) struct Browser<H: Host> {
    host: H,
    devtools: DevTools<Pipe<H>>,
    tab: OnceLock<Tab>,
    imported: Imported,
}

struct Tab {
    context: String,
    session: String,
    /// Also the id of its main frame.
    target: String,
}

/// What the browser says unasked.
pub(crate) enum Event {
    Request(PausedRequest),
    /// A request, by its id, was asked for a login; by the proxy, or else by a site.
    Challenge(String, bool),
    Loading(bool),
    /// The tab has a new document: a site's, or else a blank one.
    Arrived(bool),
    Dialog,
    /// A site has replaced or deleted an imported cookie.
    CookieReplaced,
}

/// The tab's document at one moment. Its elements cannot be reached once another has replaced it.
pub(crate) struct Document {
    pub(crate) url: String,
    node: Value,
}

#[derive(PartialEq)]
pub(crate) struct Element(Value);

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
        let product = text(&self.call("Browser.getVersion", json!({})).await?["product"]);
        Ok(product.rsplit('/').next().unwrap_or_default().to_owned())
    }

    /// From here on every request waits for [`Browser::resolve`]. The tab's cookies and storage are
    /// in memory only, and its downloads are refused.
    pub(crate) async fn open_tab(&self) -> io::Result<()> {
        self.call(
            "Fetch.enable",
            json!({ "handleAuthRequests": true, "patterns": [{ "urlPattern": "*" }] }),
        )
        .await?;
        let context =
            text(&self.call("Target.createBrowserContext", json!({})).await?["browserContextId"]);
        self.call(
            "Browser.setDownloadBehavior",
            json!({ "behavior": "deny", "browserContextId": context }),
        )
        .await?;
        let tab = json!({ "url": "about:blank", "browserContextId": context });
        let target = text(&self.call("Target.createTarget", tab).await?["targetId"]);
        let attached = self
            .call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))
            .await?;
        self.tab.get_or_init(|| Tab { context, session: text(&attached["sessionId"]), target });
        // A service worker would answer a navigation, which then is never paused. The bypass holds
        // only while `Network` is on, and nothing reads the bodies that it would keep.
        self.in_tab("Network.enable", json!({ "maxTotalBufferSize": 0 })).await?;
        self.in_tab("Network.setBypassServiceWorker", json!({ "bypass": true })).await?;
        // A window that the page opens would hide the tab, and a hidden page stops drawing.
        self.in_tab("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })).await?;
        self.in_tab("Page.enable", json!({})).await.map(drop)
    }

    /// The network's error code, if it failed. It takes as long as the decisions on its way do.
    pub(crate) async fn navigate(&self, url: &Url) -> io::Result<Option<String>> {
        let outcome = self
            .devtools
            .call(Some(&self.tab()?.session), "Page.navigate", json!({ "url": url }))
            .await?;
        Ok(outcome["errorText"].as_str().map(str::to_owned))
    }

    /// Closes the windows and stops the workers that pages have left running beside the tab.
    pub(crate) async fn close_others(&self) -> io::Result<()> {
        let tab = self.tab()?;
        let all = self.call("Target.getTargets", json!({})).await?;
        for other in all["targetInfos"].as_array().into_iter().flatten() {
            let can_outlive = ["page", "service_worker", "shared_worker"]
                .iter()
                .any(|kind| other["type"] == *kind);
            if can_outlive
                && other["browserContextId"] == tab.context
                && other["targetId"] != tab.target
            {
                // It may have ended by itself meanwhile.
                let _ =
                    self.call("Target.closeTarget", json!({ "targetId": other["targetId"] })).await;
            }
        }
        Ok(())
    }

    pub(crate) async fn document(&self) -> io::Result<Document> {
        let mut root = self.in_tab("DOM.getDocument", json!({ "depth": 0 })).await?["root"].take();
        Ok(Document { url: text(&root["documentURL"]), node: root["nodeId"].take() })
    }

    pub(crate) async fn html(&self, document: &Document) -> io::Result<String> {
        Ok(text(
            &self.in_tab("DOM.getOuterHTML", json!({ "nodeId": document.node })).await?["outerHTML"],
        ))
    }

    /// The first element that matches and is laid out, so not a hidden twin.
    pub(crate) async fn find(&self, document: &Document, selector: &str) -> Option<Element> {
        self.first_shown(self.matching(document, selector).await).await
    }

    /// The same among what an element holds.
    pub(crate) async fn find_within(&self, element: &Element, selector: &str) -> Option<Element> {
        self.first_shown(self.query(&element.0, selector).await).await
    }

    /// A selector may end in [`NTH`] and a number, which counts its matches from 0.
    pub(crate) async fn matching(&self, document: &Document, selector: &str) -> Vec<Element> {
        match selector.rsplit_once(NTH).and_then(|(css, index)| Some((css, index.parse().ok()?))) {
            Some((css, index)) => {
                Vec::from_iter(self.query(&document.node, css).await.into_iter().nth(index))
            }
            None => self.query(&document.node, selector).await,
        }
    }

    /// What a field shows, as a screen reader would say it, and whether it is a list to choose from.
    pub(crate) async fn value_of(&self, element: &Element) -> io::Result<(String, bool)> {
        let query = json!({ "nodeId": element.0, "fetchRelatives": false });
        let node = self.in_tab("Accessibility.getPartialAXTree", query).await?["nodes"][0].take();
        let value = &node["value"]["value"];
        let shown = if value.is_number() { value.to_string() } else { text(value) };
        let is_editable =
            node["properties"].as_array().into_iter().flatten().any(|it| it["name"] == "editable");
        Ok((shown, node["role"]["value"] == "combobox" && !is_editable))
    }

    /// A list takes the option that begins with what is typed.
    pub(crate) async fn choose(&self, list: &Element, keys: &str) -> io::Result<()> {
        self.in_tab("DOM.focus", json!({ "nodeId": list.0 })).await?;
        for key in keys.chars().filter(|key| !key.is_control()) {
            self.in_tab("Input.dispatchKeyEvent", json!({ "type": "char", "text": key })).await?;
        }
        Ok(())
    }

    pub(crate) async fn click(&self, element: &Element) -> io::Result<()> {
        self.in_tab("DOM.scrollIntoViewIfNeeded", json!({ "nodeId": element.0 })).await?;
        let [x, y] = self.middle_of(element).await?;
        for kind in ["mousePressed", "mouseReleased"] {
            self.in_tab(
                "Input.dispatchMouseEvent",
                json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 }),
            )
            .await?;
        }
        Ok(())
    }

    /// Replaces what the field holds.
    pub(crate) async fn fill(&self, element: &Element, text: &str) -> io::Result<()> {
        self.in_tab("DOM.focus", json!({ "nodeId": element.0 })).await?;
        self.in_tab(
            "Input.dispatchKeyEvent",
            json!({ "type": "rawKeyDown", "commands": ["selectAll"] }),
        )
        .await?;
        self.in_tab("Input.insertText", json!({ "text": text })).await.map(drop)
    }

    pub(crate) async fn press_enter(&self, element: &Element) -> io::Result<()> {
        self.in_tab("DOM.focus", json!({ "nodeId": element.0 })).await?;
        for kind in ["keyDown", "keyUp"] {
            let key = json!({ "type": kind, "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": "\r" });
            self.in_tab("Input.dispatchKeyEvent", key).await?;
        }
        Ok(())
    }

    /// Lets a paused request go on, or fails it. A navigation that is stopped leaves the page as it was.
    pub(crate) async fn resolve(&self, request: PausedRequest, is_allowed: bool) {
        self.delete_replaced_cookies(&request).await;
        let id = request.into_id();
        let _ = match is_allowed {
            true => self.call("Fetch.continueRequest", json!({ "requestId": id })).await,
            false => {
                self.call("Fetch.failRequest", json!({ "requestId": id, "errorReason": "Aborted" }))
                    .await
            }
        };
    }

    pub(crate) async fn answer_challenge(&self, request: &str, login: Option<(&str, &str)>) {
        let response = login.map_or(json!({ "response": "CancelAuth" }), |(user, password)| {
            json!({ "response": "ProvideCredentials", "username": user, "password": password })
        });
        let _ = self
            .call(
                "Fetch.continueWithAuth",
                json!({ "requestId": request, "authChallengeResponse": response }),
            )
            .await;
    }

    /// An open one would stop the page for good. The agent could click a page's own OK just as well.
    pub(crate) async fn accept_dialog(&self) {
        let _ = self.in_tab("Page.handleJavaScriptDialog", json!({ "accept": true })).await;
    }

    fn event(&self, method: &str, params: Params<'_>) -> Option<Event> {
        let params = match params {
            Params::Whole(params) => params,
            // The page would wait for ever if it were not answered.
            Params::CutShort(start, oversize) if method == "Fetch.requestPaused" => {
                return Some(Event::Request(PausedRequest::cut_short(start, oversize)));
            }
            Params::CutShort(..) => &Value::Null,
        };
        let is_main_frame = self.tab.get().is_some_and(|tab| params["frameId"] == tab.target);
        Some(match method {
            "Fetch.requestPaused" => Event::Request(PausedRequest::read(params, is_main_frame)),
            "Fetch.authRequired" => Event::Challenge(
                text(&params["requestId"]),
                params["authChallenge"]["source"] == "Proxy",
            ),
            "Page.frameStartedLoading" if is_main_frame => Event::Loading(true),
            "Page.frameStoppedLoading" if is_main_frame => Event::Loading(false),
            "Page.frameNavigated"
                if self.tab.get().is_some_and(|tab| params["frame"]["id"] == tab.target) =>
            {
                Event::Arrived(params["frame"]["url"] != "about:blank")
            }
            "Page.javascriptDialogOpening" => Event::Dialog,
            "Network.responseReceivedExtraInfo" if self.note_set_cookies(params) => {
                Event::CookieReplaced
            }
            _ => return None,
        })
    }

    async fn query(&self, root: &Value, selector: &str) -> Vec<Element> {
        let query = json!({ "nodeId": root, "selector": selector });
        let found = self.in_tab("DOM.querySelectorAll", query).await.unwrap_or_default();
        found["nodeIds"].as_array().into_iter().flatten().cloned().map(Element).collect()
    }

    async fn first_shown(&self, elements: Vec<Element>) -> Option<Element> {
        for element in elements {
            if self.middle_of(&element).await.is_ok() {
                return Some(element);
            }
        }
        None
    }

    async fn middle_of(&self, element: &Element) -> io::Result<[f64; 2]> {
        let boxes = self.in_tab("DOM.getContentQuads", json!({ "nodeId": element.0 })).await?;
        let corners: [f64; 8] = serde_json::from_value(boxes["quads"][0].clone())?;
        Ok([0, 1].map(|axis| corners[axis].midpoint(corners[axis + 4])))
    }

    async fn call(&self, method: &str, params: Value) -> io::Result<Value> {
        self.host
            .within(CALL_TIMEOUT, self.devtools.call(None, method, params))
            .await
            .ok_or(io::ErrorKind::TimedOut)?
    }

    async fn in_tab(&self, method: &str, params: Value) -> io::Result<Value> {
        let calling = self.devtools.call(Some(&self.tab()?.session), method, params);
        self.host.within(CALL_TIMEOUT, calling).await.ok_or(io::ErrorKind::TimedOut)?
    }

    fn tab(&self) -> io::Result<&Tab> {
        self.tab.get().ok_or(io::ErrorKind::NotConnected.into())
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
