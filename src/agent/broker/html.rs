//! What an agent gets of a page: its text, and the elements that it can act on.

use std::collections::BTreeMap;
use std::ops::Range;

use data_url::mime::Mime;
use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use serde::Serialize;

use crate::agent::chromium::NTH;

const UNSEEN: [&str; 5] = ["noscript", "script", "style", "template", "textarea"];
const INLINE: [&str; 10] =
    ["a", "abbr", "b", "code", "em", "i", "label", "small", "span", "strong"];
const CONTROLS: [&str; 5] = ["a", "button", "input", "select", "textarea"];
/// The attributes that tell one control from another.
const TELLING: [&str; 4] = ["id", "name", "href", "type"];
const MAX_LABEL_LEN: usize = 200;
/// The memory that each takes, besides its text.
const PER_ATTRIBUTE: usize = 128;
const PER_CONTROL: usize = 2048;

#[derive(Default, Serialize)]
pub(super) struct Outline {
    pub(super) text: String,
    pub(super) elements: Vec<Control>,
}

/// It never holds what has been typed into a field (VLT-2).
#[derive(Serialize)]
pub(super) struct Control {
    selector: String,
    label: String,
    #[serde(flatten)]
    attributes: BTreeMap<&'static str, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    options: Vec<String>,
    /// How many elements before it match its selector.
    #[serde(skip)]
    earlier: usize,
}

#[derive(Default)]
struct Reader {
    outline: Outline,
    unseen_depth: usize,
    is_in_control: bool,
    /// How many elements each possible selector matches.
    matches: BTreeMap<String, usize>,
    labels: Vec<Label>,
    is_in_label: bool,
}

struct Label {
    text: String,
    /// The id that it names, or else the controls that it holds.
    target: Option<String>,
    holds: Range<usize>,
}

pub(super) fn outline(html: &str) -> Outline {
    let mut reader = Reader::default();
    for token in tokens(html) {
        match &token {
            Token::StartTag(tag) => reader.tag(&String::from_utf8_lossy(&tag.name), Some(tag)),
            Token::EndTag(tag) => reader.tag(&String::from_utf8_lossy(&tag.name), None),
            Token::String(text) if reader.unseen_depth == 0 => {
                reader.text(&String::from_utf8_lossy(text))
            }
            _ => {}
        }
    }
    reader.finish()
}

impl Reader {
    fn text(&mut self, text: &str) {
        self.outline.text += text;
        let name = match (self.outline.elements.last_mut(), self.labels.last_mut()) {
            (Some(control), _) if self.is_in_control => {
                control.options.last_mut().unwrap_or(&mut control.label)
            }
            (_, Some(label)) if self.is_in_label => &mut label.text,
            _ => return,
        };
        if name.len() < MAX_LABEL_LEN {
            *name += text.trim();
        }
    }

    fn tag(&mut self, name: &str, start: Option<&StartTag<()>>) {
        let count = self.outline.elements.len();
        match (name, start.filter(|_| self.unseen_depth == 0)) {
            ("label", Some(tag)) => self.labels.push(Label {
                text: String::new(),
                target: attribute(tag, "for"),
                holds: count..count,
            }),
            ("label", None) if self.is_in_label => {
                self.labels.last_mut().into_iter().for_each(|label| label.holds.end = count)
            }
            ("option", Some(_)) if self.is_in_control => self
                .outline
                .elements
                .last_mut()
                .into_iter()
                .for_each(|list| list.options.push(String::new())),
            (_, Some(tag)) if CONTROLS.contains(&name) => self.control(name, tag),
            _ => {}
        }
        if name == "label" {
            self.is_in_label = start.is_some();
        }
        if CONTROLS.contains(&name) {
            self.is_in_control = start.is_some() && name != "input";
        }
        if UNSEEN.contains(&name) {
            self.unseen_depth = if start.is_some() {
                self.unseen_depth + 1
            } else {
                self.unseen_depth.saturating_sub(1)
            };
        }
        if !INLINE.contains(&name) {
            self.outline.text.push('\n');
        }
    }

    fn control(&mut self, name: &str, tag: &StartTag<()>) {
        let kind = attribute(tag, "type").map(|kind| kind.to_ascii_lowercase());
        let is_chosen_by_value =
            matches!(kind.as_deref(), Some("submit" | "button" | "radio" | "checkbox"));
        let telling = TELLING.into_iter().chain(is_chosen_by_value.then_some("value"));
        let attributes =
            BTreeMap::from_iter(telling.filter_map(|key| Some((key, attribute(tag, key)?))));
        // Every selector that it matches, and last the one with all its attributes.
        let mut selectors = vec![name.to_owned()];
        for (key, value) in &attributes {
            let quoted = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\a ");
            selectors.extend(
                selectors.clone().into_iter().map(|fewer| format!("{fewer}[{key}=\"{quoted}\"]")),
            );
        }
        let selector = selectors[selectors.len() - 1].clone();
        let earlier = self.matches.get(&selector).copied().unwrap_or(0);
        selectors.into_iter().for_each(|selector| *self.matches.entry(selector).or_default() += 1);
        let label =
            attribute(tag, "aria-label").or(attribute(tag, "placeholder")).unwrap_or_default();
        let control = Control { selector, label, attributes, options: Vec::new(), earlier };
        self.outline.elements.extend((kind.as_deref() != Some("hidden")).then_some(control));
    }

    fn finish(self) -> Outline {
        let Self { outline: Outline { text, mut elements }, matches, labels, .. } = self;
        let by_id = BTreeMap::from_iter(
            labels.iter().filter_map(|label| Some((label.target.as_ref()?, &label.text))),
        );
        let by_place = BTreeMap::from_iter(
            labels.iter().flat_map(|label| label.holds.clone().map(|index| (index, &label.text))),
        );
        for (index, control) in elements.iter_mut().enumerate() {
            let label =
                control.attributes.get("id").and_then(|id| by_id.get(id)).or(by_place.get(&index));
            if let Some(label) = label.filter(|_| control.label.is_empty()) {
                control.label.clone_from(label);
            }
            if matches[&control.selector] > 1 {
                control.selector += &format!("{NTH}{}", control.earlier);
            }
        }
        let mut tidy = String::new();
        for line in text.lines() {
            for (index, word) in line.split_whitespace().enumerate() {
                if !tidy.is_empty() {
                    tidy.push(if index == 0 { '\n' } else { ' ' });
                }
                tidy += word;
            }
        }
        Outline { text: tidy, elements }
    }
}

/// The most memory that a browser's HTML and one of its tokens take. Each attribute has an `=`.
pub(super) fn tokens_cost(html: &str) -> usize {
    2 * html.len() + PER_ATTRIBUTE * html.matches('=').count()
}

/// The most memory that [`outline`] and its JSON take.
pub(super) fn outline_cost(html: &str) -> usize {
    let mut cost = tokens_cost(html) + 2 * html.len();
    let mut controls = 0;
    let mut longest_label = 0;
    let mut is_in_label = false;
    for token in tokens(html) {
        match &token {
            Token::StartTag(tag)
                if CONTROLS.iter().any(|name| name.as_bytes() == &tag.name[..]) =>
            {
                let telling =
                    TELLING.iter().chain(&["value"]).filter_map(|key| attribute(tag, key));
                // Each is in up to 16 selectors, and then in the JSON.
                cost += telling.map(|value| 24 * value.len() + 2 * PER_ATTRIBUTE).sum::<usize>();
                controls += 1;
            }
            Token::StartTag(tag) if matches!(&tag.name[..], b"label" | b"option") => {
                cost += 2 * PER_ATTRIBUTE;
                is_in_label |= &tag.name[..] == b"label";
            }
            Token::EndTag(tag) if &tag.name[..] == b"label" => is_in_label = false,
            Token::String(text) if is_in_label => longest_label = text.len().max(longest_label),
            _ => {}
        }
    }
    // Any number of controls can take the text of one label.
    cost + controls * (PER_CONTROL + 4 * longest_label)
}

/// The most memory that [`summary`] takes. An attribute can be as short as two bytes.
pub(super) fn summary_cost(html: &[u8]) -> usize {
    let separators = html.iter().filter(|byte| b" \t\n\x0c\r/\"'".contains(byte));
    10 * html.len() + PER_ATTRIBUTE * separators.count()
}

/// Its title and description, a line each.
pub(super) fn summary(html: &str) -> String {
    let mut title = None;
    let mut description = None;
    let mut is_in_title = false;
    for token in tokens(html) {
        match &token {
            Token::String(text) if is_in_title => {
                title = title.or(Some(String::from_utf8_lossy(text).trim().to_owned()))
            }
            Token::StartTag(tag)
                if attribute(tag, "name")
                    .or(attribute(tag, "property"))
                    .is_some_and(|name| name.ends_with("description")) =>
            {
                description = description.or(attribute(tag, "content"));
            }
            _ => {}
        }
        is_in_title = matches!(token, Token::StartTag(tag) if &tag.name[..] == b"title");
    }
    Vec::from_iter(title.into_iter().chain(description)).join("\n")
}

/// The character encoding that its first such `meta` element declares.
pub(super) fn meta_charset(html: &str) -> Option<String> {
    tokens(html).find_map(|token| match token {
        Token::StartTag(tag) if &tag.name[..] == b"meta" => {
            attribute(&tag, "charset").or_else(|| http_equiv_charset(&tag))
        }
        _ => None,
    })
}

fn http_equiv_charset(meta: &StartTag<()>) -> Option<String> {
    if !attribute(meta, "http-equiv")?.eq_ignore_ascii_case("content-type") {
        return None;
    }
    let mime: Mime = attribute(meta, "content")?.parse().ok()?;
    mime.get_parameter("charset").map(str::to_owned)
}

fn tokens(html: &str) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten()
}

fn attribute(tag: &StartTag<()>, name: &str) -> Option<String> {
    tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &str = r#"<title> Shop </title><meta property="og:description" content="Tea &amp; cups"><script>if (a<b) x()</script>
        <p>Buy <b>tea</b>,  <a href='/a?q="1"'>here</a></p><input name=pw type=password value=typed><input type=hidden name=t><textarea id=n>typed</textarea>"#;

    #[test]
    fn outline_has_the_text_and_the_controls_and_nothing_that_was_typed() {
        let expected = serde_json::json!({
            "text": "Shop\nBuy tea, here",
            "elements": [
                { "selector": r#"a[href="/a?q=\"1\""]"#, "label": "here", "href": r#"/a?q="1""# },
                { "selector": r#"input[name="pw"][type="password"]"#, "label": "", "name": "pw", "type": "password" },
                { "selector": r#"textarea[id="n"]"#, "label": "", "id": "n" },
            ],
        });
        assert_eq!(serde_json::json!(outline(PAGE)), expected);
        assert_eq!(summary(PAGE), "Shop\nTea & cups");
    }
}
