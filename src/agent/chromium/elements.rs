//! Finding the tab's elements, and clicking and typing as a person would.

use std::io;

use serde_json::{Value, json};

use super::protocol::{AccessibilityTree, DocumentTree, Matches, NodeId, OuterHtml, Quads};
use super::{Browser, Document};
use crate::host::Host;

/// As Playwright spells it.
pub(crate) const NTH: &str = " >> nth=";

#[derive(PartialEq)]
pub(crate) struct Element(NodeId);

/// A field, as a screen reader would describe it.
struct Field {
    shown: String,
    /// Whether it is a list to choose from.
    is_list: bool,
}

impl<H: Host> Browser<H> {
    pub(crate) async fn document(&self) -> io::Result<Document> {
        let DocumentTree { root } = self.ask_tab("DOM.getDocument", json!({ "depth": 0 })).await?;
        Ok(root)
    }

    pub(crate) async fn html(&self, document: &Document) -> io::Result<String> {
        let OuterHtml { html } =
            self.ask_tab("DOM.getOuterHTML", json!({ "nodeId": document.node })).await?;
        Ok(html)
    }

    /// The first element that matches and is laid out, so not a hidden twin.
    pub(crate) async fn find(&self, document: &Document, selector: &str) -> Option<Element> {
        self.first_shown(self.matching(document, selector).await).await
    }

    /// The same among what an element holds.
    pub(crate) async fn find_within(&self, element: &Element, selector: &str) -> Option<Element> {
        self.first_shown(self.query(element.0, selector).await).await
    }

    /// A selector may end in [`NTH`] and a number, which counts its matches from 0.
    pub(crate) async fn matching(&self, document: &Document, selector: &str) -> Vec<Element> {
        match selector.rsplit_once(NTH).and_then(|(css, index)| Some((css, index.parse().ok()?))) {
            Some((css, index)) => {
                Vec::from_iter(self.query(document.node, css).await.into_iter().nth(index))
            }
            None => self.query(document.node, selector).await,
        }
    }

    pub(crate) async fn click(&self, element: &Element) -> io::Result<()> {
        self.tell_tab("DOM.scrollIntoViewIfNeeded", json!({ "nodeId": element.0 })).await?;
        let [x, y] = self.middle_of(element).await?;
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.tell_tab("Input.dispatchMouseEvent", event).await?;
        }
        Ok(())
    }

    /// Fills a field or chooses from a list, and says whether it took the text. A field may reformat
    /// what it is given, so any new value counts.
    pub(crate) async fn enter(&self, element: &Element, text: &str) -> io::Result<bool> {
        let before = self.field(element).await?;
        if before.is_list {
            self.choose(element, text).await?
        } else {
            self.fill(element, text).await?
        }
        // A page that has moved on has taken it.
        let Ok(Field { shown, .. }) = self.field(element).await else { return Ok(true) };
        if before.is_list {
            return Ok(shown.to_lowercase() == text.to_lowercase());
        }
        let is_masked =
            shown.chars().count() == text.chars().count() && shown.chars().all(|c| c == '•');
        let is_reformatted = shown != before.shown && !shown.is_empty();
        Ok(shown == text || is_masked || is_reformatted)
    }

    /// Replaces what the field holds.
    pub(crate) async fn fill(&self, element: &Element, text: &str) -> io::Result<()> {
        self.focus(element).await?;
        let select_all = json!({ "type": "rawKeyDown", "commands": ["selectAll"] });
        self.tell_tab("Input.dispatchKeyEvent", select_all).await?;
        self.tell_tab("Input.insertText", json!({ "text": text })).await
    }

    pub(crate) async fn press_enter(&self, element: &Element) -> io::Result<()> {
        self.focus(element).await?;
        for kind in ["keyDown", "keyUp"] {
            let key = json!({ "type": kind, "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": "\r" });
            self.tell_tab("Input.dispatchKeyEvent", key).await?;
        }
        Ok(())
    }

    /// A list takes the option that begins with what is typed.
    async fn choose(&self, list: &Element, keys: &str) -> io::Result<()> {
        self.focus(list).await?;
        for key in keys.chars().filter(|key| !key.is_control()) {
            self.tell_tab("Input.dispatchKeyEvent", json!({ "type": "char", "text": key })).await?;
        }
        Ok(())
    }

    async fn focus(&self, element: &Element) -> io::Result<()> {
        self.tell_tab("DOM.focus", json!({ "nodeId": element.0 })).await
    }

    async fn field(&self, element: &Element) -> io::Result<Field> {
        let query = json!({ "nodeId": element.0, "fetchRelatives": false });
        let AccessibilityTree { nodes } =
            self.ask_tab("Accessibility.getPartialAXTree", query).await?;
        let node = nodes.into_iter().next().ok_or(io::ErrorKind::NotFound)?;
        let shown = match node.value.map(|value| value.value) {
            Some(Value::String(text)) => text,
            Some(Value::Number(number)) => number.to_string(),
            _ => String::new(),
        };
        let is_combobox = node.role.is_some_and(|role| role.value == "combobox");
        let is_editable = node.properties.iter().any(|property| property.name == "editable");
        Ok(Field { shown, is_list: is_combobox && !is_editable })
    }

    /// A selector that is not valid matches nothing, and so does one in a document that has gone.
    async fn query(&self, root: NodeId, selector: &str) -> Vec<Element> {
        let query = json!({ "nodeId": root, "selector": selector });
        match self.ask_tab("DOM.querySelectorAll", query).await {
            Ok(Matches { node_ids }) => node_ids.into_iter().map(Element).collect(),
            Err(_) => Vec::new(),
        }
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
        let Quads { quads } =
            self.ask_tab("DOM.getContentQuads", json!({ "nodeId": element.0 })).await?;
        let corners = quads.first().ok_or(io::ErrorKind::NotFound)?;
        Ok([0, 1].map(|axis| corners[axis].midpoint(corners[axis + 4])))
    }
}
