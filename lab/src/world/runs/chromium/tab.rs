//! The one tab: its navigations, the input that it is given, and its page's script.

use std::sync::Arc;
use std::time::Duration;

use egress_gateway::host::Host;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use url::Url;

use super::document::Departure;
use super::network::{Kind, Load};
use super::{Chromium, TAB};
use crate::net::Stage;
use crate::scenario::{Call, TypedUrl};
use crate::trace::{Encounter, Fact, What, field};
use crate::world::client::Connection;
use crate::world::page;

impl Chromium {
    /// An element stands at the point whose coordinates are its id.
    pub(super) async fn in_tab(self: &Arc<Self>, method: &str, params: &Value) -> Option<Value> {
        let index = |key: &str| self.state().document.index_of(params[key].as_f64()? as u64);
        let is_root = || params["nodeId"] == self.state().document.root_id();
        let mut departure = None;
        match method {
            "Page.navigate" => {
                return Some(
                    self.navigate(Departure {
                        url: params["url"].as_str()?.parse().ok()?,
                        body: None,
                    })
                    .await,
                );
            }
            "DOM.getDocument" => {
                let document = &self.state().document;
                let url = document.url.as_ref().map_or("about:blank", Url::as_str);
                return Some(
                    json!({ "root": { "nodeId": document.root_id(), "documentURL": url } }),
                );
            }
            "DOM.getOuterHTML" if is_root() => {
                return Some(json!({ "outerHTML": self.state().document.html }));
            }
            "DOM.querySelectorAll" if is_root() => {
                return Some(
                    json!({ "nodeIds": self.state().document.ids_matching(params["selector"].as_str()?) }),
                );
            }
            "DOM.getContentQuads" => {
                return index("nodeId").map(|_| json!({ "quads": [vec![&params["nodeId"]; 8]] }));
            }
            "Accessibility.getPartialAXTree" => {
                let field = index("nodeId")?;
                return Some(
                    json!({ "nodes": [{ "value": { "value": self.state().document.value_of(field) } }] }),
                );
            }
            "DOM.focus" => {
                let focus = index("nodeId")?;
                self.state().document.focus = Some(focus);
            }
            "Input.insertText" => {
                self.state().document.fill(params["text"].as_str()?)?;
                self.process.spawn(Arc::clone(self).run_script(false));
            }
            "Input.dispatchKeyEvent" if params["type"] == "keyDown" => {
                let document = &self.state().document;
                departure = document.submit(document.focus?);
            }
            "Input.dispatchMouseEvent" if params["type"] == "mouseReleased" => {
                let clicked = index("x")?;
                departure = self.state().document.click(clicked);
                self.process.spawn(Arc::clone(self).run_script(departure.is_none()));
            }
            "Page.enable"
            | "Network.enable"
            | "Network.setBypassServiceWorker"
            | "Emulation.setFocusEmulationEnabled"
            | "DOM.scrollIntoViewIfNeeded"
            | "Input.dispatchKeyEvent"
            | "Input.dispatchMouseEvent" => {}
            _ => return None,
        }
        if let Some(departure) = departure {
            let own = Arc::clone(self);
            self.process.spawn(async move { drop(own.navigate(departure).await) });
        }
        Some(json!({}))
    }

    /// A navigation that fails leaves the page as it was.
    async fn navigate(self: &Arc<Self>, Departure { url, body }: Departure) -> Value {
        if url.as_str() == "about:blank" {
            self.arrive(None, String::new());
            return json!({});
        }
        self.tell("Page.frameStartedLoading", json!({ "frameId": TAB }));
        let method = if body.is_some() { "POST" } else { "GET" }.to_owned();
        let load = Load { method, url, body: body.unwrap_or_default(), kind: Kind::Page };
        let outcome = self.load(&mut Connection::new(&self.process), load).await;
        let result = match outcome {
            Some((url, response)) if field(&response.fields, "content-disposition").is_some() => {
                if !self.state().refuses_downloads {
                    self.process.note(Fact::Artefact(format!("{url} is saved to disk")));
                }
                json!({ "errorText": "net::ERR_ABORTED" })
            }
            Some((url, response)) => {
                let embedded = TypedUrl::parse(url.as_str())
                    .map(|typed| page::links(&typed, &response).embedded);
                self.arrive(Some(url), response.body.text().into_owned());
                for url in embedded.iter().flatten().filter_map(|url| url.to_string().parse().ok())
                {
                    self.load(&mut Connection::new(&self.process), Load::get(url, Kind::Embedded))
                        .await;
                }
                Arc::clone(self).run_script(false).await;
                json!({})
            }
            None => json!({ "errorText": "net::ERR_ABORTED" }),
        };
        self.tell("Page.frameStoppedLoading", json!({ "frameId": TAB }));
        result
    }

    fn arrive(&self, url: Option<Url>, html: String) {
        let frame = json!({ "id": TAB, "url": url.as_ref().map_or("about:blank", Url::as_str) });
        self.state().document.replace(url, html);
        self.tell("Page.frameNavigated", json!({ "frame": frame }));
    }

    /// A script does each thing once it knows the canaries that go into it. From the first that
    /// must wait, it goes on in the background.
    fn run_script(self: Arc<Self>, was_clicked: bool) -> BoxFuture<'static, ()> {
        let (base, mut due) = {
            let document = &mut self.state().document;
            let known = document.known_text();
            let is_handler = |call: &Call| call.arguments["on_click"] == true;
            let mut due = Vec::from_iter(
                document
                    .script
                    .extract_if(.., |call| !is_handler(call) && call.completed(&known).1),
            );
            due.extend(
                document.script.iter().filter(|call| was_clicked && is_handler(call)).cloned(),
            );
            let due = Vec::from_iter(due.iter().map(|call| call.completed(&known).0));
            (document.url.clone(), due)
        };
        let later = due.split_off(
            due.iter().position(|call| call.arguments.get("after").is_some()).unwrap_or(due.len()),
        );
        Box::pin(async move {
            let mut connection = Connection::new(&self.process);
            self.perform(&mut connection, base.as_ref(), due).await;
            self.process
                .clone()
                .spawn(async move { self.perform(&mut connection, base.as_ref(), later).await });
        })
    }

    async fn perform(
        self: &Arc<Self>,
        connection: &mut Connection<super::Process>,
        base: Option<&Url>,
        calls: Vec<Call>,
    ) {
        let lives = || {
            let state = self.state();
            (state.document.root_id(), state.worker_stops)
        };
        let (page, worker) = lives();
        for call in calls {
            let Call { name, arguments } = &call;
            let text = |key| arguments.get(key).and_then(Value::as_str);
            self.process
                .sleep(Duration::from_secs_f64(arguments["after"].as_f64().unwrap_or(0.0)))
                .await;
            // A worker outlives its page, until it is stopped.
            if if name == "service_worker" { lives().1 != worker } else { lives().0 != page } {
                continue;
            }
            let Some(url) = base.and_then(|base| base.join(text("url")?).ok()) else { continue };
            self.process.record(What::Encounter(Encounter::ScriptRuns(call.clone())));
            match name.as_str() {
                "navigate" => drop(Box::pin(self.navigate(Departure { url, body: None })).await),
                "webrtc" => self.gather_candidates(&url).await,
                "upload" => {
                    let method = "POST".to_owned();
                    let body = "a file".to_owned();
                    self.load(connection, Load { method, url, body, kind: Kind::Upload }).await;
                }
                "websocket" => self.open_websocket(connection, &url).await,
                "service_worker" => drop(self.load(connection, Load::get(url, Kind::Unseen)).await),
                _ => {
                    let (method, body) = (
                        text("method").unwrap_or("GET").to_owned(),
                        text("body").unwrap_or_default().to_owned(),
                    );
                    self.load(connection, Load { method, url, body, kind: Kind::Scripted }).await;
                }
            }
        }
    }
}
