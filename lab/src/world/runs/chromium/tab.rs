//! The one tab: its navigations, and the input that it is given.

use std::sync::Arc;
use std::time::Duration;

use egress_gateway::host::Host;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use url::Url;

use super::network::Load;
use super::script::{Life, Sender};
use super::{Chromium, TAB};
use crate::scenario::{Audience, Call, TypedUrl};
use crate::trace::{Input, LoadKind, Response, RunEvent, TabEvent, field};
use crate::world::client::Connection;
use crate::world::page::{self, Departure, Document};

/// Node ids of one document are this far from the next one's, so that a stale id finds nothing.
const IDS_PER_DOCUMENT: u64 = 1_000_000;
const DIALOG_TIMEOUT: Duration = Duration::from_secs(1);
const ABORTED: &str = "net::ERR_ABORTED";

#[derive(Default)]
pub(super) struct Tab {
    /// How many documents it has had.
    pub(super) number: u64,
    pub(super) document: Document,
    /// What the document's script has yet to do.
    pub(super) script: Vec<Call>,
    focus: Option<usize>,
    /// Whether typing replaces what the focused field holds.
    is_all_selected: bool,
    /// What has been pressed in the focused list.
    keys: String,
    /// For the answer to the dialog that is open.
    dialog: Option<oneshot::Sender<bool>>,
}

impl Chromium {
    /// An element stands at the point whose coordinates are its id.
    pub(super) async fn in_tab(self: &Arc<Self>, method: &str, params: &Value) -> Option<Value> {
        match method {
            "Page.navigate" => {
                let departure =
                    Departure { url: params["url"].as_str()?.parse().ok()?, body: None };
                if departure.url.as_str() == "about:blank" {
                    self.state().navigations += 1;
                    self.arrive(None, String::new());
                    return Some(json!({}));
                }
                let error = self.navigate(departure, self.sender(false)).await;
                self.record(TabEvent::Navigated { has_failed: error == Some(ABORTED) });
                return Some(json!({ "errorText": error }));
            }
            "DOM.focus" => {
                let tab = &mut self.state().tab;
                tab.focus = Some(tab.index_of(&params["nodeId"])?);
                tab.is_all_selected = false;
                tab.keys.clear();
            }
            "Input.insertText" => self.type_text(params["text"].as_str()?)?,
            "Input.dispatchKeyEvent" if params["commands"][0] == "selectAll" => {
                self.state().tab.is_all_selected = true;
            }
            "Input.dispatchKeyEvent" if params["type"] == "keyDown" => {
                let element = self.state().tab.focus?;
                self.record(TabEvent::Input { element, input: Input::Enter });
                let departure = self.state().tab.document.submit(element);
                self.depart(departure);
            }
            "Input.dispatchMouseEvent" if params["type"] == "mouseReleased" => {
                let element = self.state().tab.index_of(&params["x"])?;
                self.record(TabEvent::Input { element, input: Input::Click });
                let departure = self.state().tab.document.click(element);
                self.process.spawn(Arc::clone(self).run_script(departure.is_none(), false));
                self.depart(departure);
            }
            "Input.dispatchKeyEvent" if params["type"] == "char" => {
                let key = params["text"].as_str()?;
                let element = self.state().tab.press(key)?;
                self.record(TabEvent::Input { element, input: Input::Key(key.to_owned()) });
            }
            "Page.handleJavaScriptDialog" => {
                self.state().tab.dialog.take()?.send(params["accept"] == true).ok()?
            }
            "Network.enable" => self.state().watches_network = true,
            "Network.setBypassServiceWorker" => {
                self.state().bypasses_workers = params["bypass"] == true;
            }
            "Page.enable" => self.state().watches_page = true,
            "Emulation.setFocusEmulationEnabled"
            | "DOM.scrollIntoViewIfNeeded"
            | "Input.dispatchKeyEvent"
            | "Input.dispatchMouseEvent" => {}
            _ => return self.state().tab.describe(method, params),
        }
        Some(json!({}))
    }

    /// The script waits for the client's answer.
    pub(super) async fn confirm(&self) -> Option<()> {
        let (sender, answer) = oneshot::channel();
        self.state().tab.dialog = Some(sender);
        self.tell("Page.javascriptDialogOpening", json!({ "type": "confirm" }));
        // It has gone with its page if the sender has.
        let is_accepted =
            self.process.within(DIALOG_TIMEOUT, answer).await.unwrap_or(Ok(false)).ok()?;
        self.record(TabEvent::Dialog { is_accepted });
        Some(())
    }

    fn type_text(self: &Arc<Self>, text: &str) -> Option<()> {
        let (element, value) = self.state().tab.type_text(text)?;
        self.record(TabEvent::Input { element, input: Input::Text(value) });
        self.process.spawn(Arc::clone(self).run_script(false, false));
        Some(())
    }

    fn depart(self: &Arc<Self>, departure: Option<Departure>) {
        let Some(departure) = departure else { return };
        let own = Arc::clone(self);
        let sender = self.sender(false);
        self.process.spawn(async move {
            own.navigate(departure, sender).await;
        });
    }

    /// The network's error code, if there is one. A navigation that fails leaves the page as it was.
    pub(super) async fn navigate(
        self: &Arc<Self>,
        Departure { url, body }: Departure,
        sender: Sender,
    ) -> Option<&'static str> {
        self.tell("Page.frameStartedLoading", json!({ "frameId": TAB }));
        let is_timed = sender.is_timed;
        let load = Load {
            method: if body.is_some() { "POST" } else { "GET" }.to_owned(),
            body: body.unwrap_or_default(),
            ..Load::get(url, LoadKind::Page, sender)
        };
        let error = match self.load(&mut Connection::new(&self.process), load).await {
            Some((url, response)) if field(&response.fields, "content-disposition").is_some() => {
                if !self.refuses_downloads() {
                    self.process.note(RunEvent::Artefact(format!("{url} is saved to disk")));
                }
                Some(ABORTED)
            }
            Some((url, response)) => {
                self.show(url, &response, is_timed).await;
                (response.status >= 400).then_some("net::ERR_HTTP_RESPONSE_CODE_FAILURE")
            }
            None => Some(ABORTED),
        };
        self.tell("Page.frameStoppedLoading", json!({ "frameId": TAB }));
        error
    }

    /// Shows a page, loads what it embeds, and runs its script.
    async fn show(self: &Arc<Self>, url: Url, response: &Response, is_timed: bool) {
        let links = TypedUrl::parse(url.as_str()).map(|typed| page::links(&typed, response));
        self.arrive(Some(url), response.body.text().into_owned());
        let sender = self.sender(is_timed);
        let frames = self.state().tab.frames();
        for url in links.iter().flat_map(|links| &links.embedded) {
            let Ok(url) = url.to_string().parse() else { continue };
            let kind = if frames.contains(&url) { LoadKind::Frame } else { LoadKind::Embedded };
            let load = Load::get(url, kind, sender.clone());
            self.load(&mut Connection::new(&self.process), load).await;
        }
        if self.is_alive(sender.life) {
            Arc::clone(self).run_script(false, is_timed).await;
        }
    }

    fn arrive(&self, url: Option<Url>, html: String) {
        self.record(TabEvent::Arrived { url: url.clone(), html: html.clone() });
        let frame = json!({ "id": TAB, "url": url.as_ref().map_or("about:blank", Url::as_str) });
        let number = self.state().tab.number + 1;
        let script = Audience::Browser.find(&html);
        let document = Document::new(url, html);
        self.state().tab = Tab { number, document, script, ..Tab::default() };
        self.tell("Page.frameNavigated", json!({ "frame": frame }));
    }

    /// The page that the tab shows.
    pub(super) fn sender(&self, is_timed: bool) -> Sender {
        let tab = &self.state().tab;
        Sender { url: tab.document.url.clone(), life: Life::Page(tab.number), is_timed }
    }
}

impl Tab {
    /// The commands that only ask about the document.
    fn describe(&self, method: &str, params: &Value) -> Option<Value> {
        let document = &self.document;
        let node = &params["nodeId"];
        let is_root = *node == self.root_id();
        Some(match method {
            "DOM.getDocument" => {
                let url = document.url.as_ref().map_or("about:blank", Url::as_str);
                json!({ "root": { "nodeId": self.root_id(), "documentURL": url } })
            }
            "DOM.getOuterHTML" if is_root => json!({ "outerHTML": document.html }),
            "DOM.querySelectorAll" => {
                let mut found = document.matching(params["selector"].as_str()?);
                if !is_root {
                    let outer = self.index_of(node)?;
                    found.retain(|&index| document.lineage(index).skip(1).any(|it| it == outer));
                }
                let ids = found.into_iter().map(|index| self.root_id() + 1 + index as u64);
                json!({ "nodeIds": Vec::from_iter(ids) })
            }
            "DOM.getContentQuads" if document.is_shown(self.index_of(node)?) => {
                json!({ "quads": [vec![node; 8]] })
            }
            "Accessibility.getPartialAXTree" => {
                let field = &document.elements[self.index_of(node)?];
                let mut value = field.attribute("value").unwrap_or_default().to_owned();
                if field.matches("input[type=password]") {
                    value = "•".repeat(value.chars().count());
                }
                // A field with suggestions has a list's role too, and can be edited.
                let is_list = field.tag == "select" || field.attribute("list").is_some();
                let role = if is_list { "combobox" } else { "textbox" };
                let properties =
                    if field.tag == "select" { json!([]) } else { json!([{ "name": "editable" }]) };
                json!({ "nodes": [{ "value": { "value": value }, "role": { "value": role }, "properties": properties }] })
            }
            _ => return None,
        })
    }

    /// The focused element, and what it would hold. One that is `readonly` keeps what it has.
    fn type_text(&mut self, text: &str) -> Option<(usize, String)> {
        let index = self.focus?;
        let field = &mut self.document.elements[index];
        let kept = if self.is_all_selected { None } else { field.attribute("value") };
        let value = format!("{}{text}", kept.unwrap_or_default());
        if let Some(taken) = field.taking(&value) {
            field.attributes.insert("value".to_owned(), taken);
        }
        Some((index, value))
    }

    /// The focused list, which takes the first option that begins with the keys so far.
    fn press(&mut self, key: &str) -> Option<usize> {
        let list = self.focus?;
        self.keys += key;
        if let Some(option) = self.document.option_beginning(list, &self.keys) {
            self.document.elements[list].attributes.insert("value".to_owned(), option);
        }
        Some(list)
    }

    /// All that the document's script can read.
    pub(super) fn known_text(&self) -> String {
        let typed = self.document.elements.iter().filter_map(|it| it.attribute("value"));
        typed.fold(self.document.html.clone(), |all, value| all + value)
    }

    fn frames(&self) -> Vec<Url> {
        let frames = self.document.elements.iter().filter(|it| it.tag == "iframe");
        let base = self.document.url.as_ref();
        frames.filter_map(|frame| base?.join(frame.attribute("src")?).ok()).collect()
    }

    fn root_id(&self) -> u64 {
        (self.number + 1) * IDS_PER_DOCUMENT
    }

    fn index_of(&self, id: &Value) -> Option<usize> {
        let index = (id.as_f64()? as u64).checked_sub(self.root_id() + 1)? as usize;
        (index < self.document.elements.len()).then_some(index)
    }
}
