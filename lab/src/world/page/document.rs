//! A page's elements, as far as selectors, links and forms need them.

use std::collections::BTreeMap;

use html5gum::{DefaultEmitter, Token, Tokenizer};
use url::Url;

/// These have no end tag.
const VOID: [&str; 8] = ["base", "br", "embed", "hr", "img", "input", "link", "meta"];

#[derive(Default)]
pub(crate) struct Document {
    pub(crate) url: Option<Url>,
    pub(crate) html: String,
    pub(crate) elements: Vec<Element>,
    /// Each run of text, with the element that it stands in.
    pub(crate) texts: Vec<(Option<usize>, String)>,
}

pub(crate) struct Element {
    pub(crate) tag: String,
    pub(crate) attributes: BTreeMap<String, String>,
    parent: Option<usize>,
}

/// Where a link or a form leads.
pub(crate) struct Departure {
    pub(crate) url: Url,
    /// Of a `POST`.
    pub(crate) body: Option<String>,
}

impl Document {
    pub(crate) fn new(url: Option<Url>, html: String) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut document = Self { url, ..Self::default() };
        let mut open: Vec<usize> = Vec::new();
        let mut emitter = DefaultEmitter::default();
        emitter.naively_switch_states(true);
        for token in Tokenizer::new_with_emitter(html.as_str(), emitter).flatten() {
            match token {
                Token::StartTag(start) => {
                    let tag = text(&start.name);
                    let pairs = start.attributes.iter();
                    let attributes = pairs.map(|(name, value)| (text(name), text(value))).collect();
                    let parent = open.last().copied();
                    if !VOID.contains(&tag.as_str()) {
                        open.push(document.elements.len());
                    }
                    document.elements.push(Element { tag, attributes, parent });
                }
                Token::EndTag(end) => {
                    let is_ended = |&index: &usize| document.elements[index].tag == text(&end.name);
                    if let Some(depth) = open.iter().rposition(is_ended) {
                        open.truncate(depth);
                    }
                }
                Token::String(words) => document.texts.push((open.last().copied(), text(&words))),
                _ => {}
            }
        }
        Self { html, ..document }
    }

    /// It knows lists of `tag#id[name="value"][name*=part]`, and `tag *` for all that a tag holds.
    pub(crate) fn matching(&self, selectors: &str) -> Vec<usize> {
        let matches = |index: usize, selector: &str| match selector.strip_suffix(" *") {
            Some(outer) => self.lineage(index).skip(1).any(|it| self.elements[it].matches(outer)),
            None => self.elements[index].matches(selector),
        };
        let matches_any = |&index: &usize| selectors.split(',').any(|it| matches(index, it.trim()));
        // What a template holds is no part of the document.
        let is_present = |&index: &usize| {
            self.lineage(index).skip(1).all(|it| self.elements[it].tag != "template")
        };
        (0..self.elements.len()).filter(matches_any).filter(is_present).collect()
    }

    /// An element, and those that hold it.
    pub(crate) fn lineage(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| self.elements[index].parent)
    }

    /// The nearest element with one of these tags that is this one or holds it.
    pub(crate) fn closest(&self, index: usize, tags: &[&str]) -> Option<usize> {
        self.lineage(index).find(|&it| tags.contains(&self.elements[it].tag.as_str()))
    }

    /// Whether it is laid out.
    pub(crate) fn is_shown(&self, index: usize) -> bool {
        let is_hidden = |it: usize| self.elements[it].attribute("hidden").is_some();
        !self.elements[index].matches("input[type=hidden]") && !self.lineage(index).any(is_hidden)
    }

    /// The text of a list's first option that begins so, in any letter case.
    pub(crate) fn option_beginning(&self, list: usize, start: &str) -> Option<String> {
        let is_option = |it: usize| {
            self.elements[it].tag == "option" && self.closest(it, &["select"]) == Some(list)
        };
        let mut options = self.texts.iter().filter(|(parent, _)| parent.is_some_and(is_option));
        let (_, text) =
            options.find(|(_, text)| text.to_lowercase().starts_with(&start.to_lowercase()))?;
        Some(text.clone())
    }

    pub(crate) fn click(&self, index: usize) -> Option<Departure> {
        let element = &self.elements[index];
        if let Some(href) = element.attribute("href") {
            return Some(Departure { url: self.url.as_ref()?.join(href).ok()?, body: None });
        }
        if self.closest(index, &["button"]).is_some() || element.matches("input[type=submit]") {
            return self.submit(index);
        }
        None
    }

    pub(crate) fn submit(&self, index: usize) -> Option<Departure> {
        let form = self.closest(index, &["form"])?;
        let fields = (0..self.elements.len()).filter(|&it| self.lineage(it).any(|it| it == form));
        let pairs = fields.map(|it| &self.elements[it]).filter_map(|field| {
            Some((field.attribute("name")?, field.attribute("value").unwrap_or_default()))
        });
        let encoded =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let given = |name| self.elements[form].attribute(name).unwrap_or_default();
        let mut url = self.url.as_ref()?.join(given("action")).ok()?;
        if given("method").eq_ignore_ascii_case("post") {
            return Some(Departure { url, body: Some(encoded) });
        }
        url.set_query(Some(&encoded));
        Some(Departure { url, body: None })
    }
}

impl Element {
    pub(crate) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    /// What it holds once this text is typed into it. `None` if it keeps what it has.
    pub(crate) fn taking(&self, text: &str) -> Option<String> {
        if self.attribute("readonly").is_some() {
            return None;
        }
        let limit = self.attribute("maxlength").and_then(|it| it.parse().ok());
        Some(text.chars().take(limit.unwrap_or(usize::MAX)).collect())
    }

    pub(crate) fn matches(&self, selector: &str) -> bool {
        let mut parts = selector.split('[');
        let head = parts.next().unwrap_or_default();
        let (tag, id) = head.split_once('#').map_or((head, None), |(tag, id)| (tag, Some(id)));
        (tag.is_empty() || tag == self.tag)
            && id.is_none_or(|id| self.attribute("id") == Some(id))
            && parts.all(|condition| self.meets(condition.trim_end_matches(']')) == Some(true))
    }

    /// `condition` is `name=value` or `name*=part`, with ` i` after it if letter case is ignored.
    fn meets(&self, condition: &str) -> Option<bool> {
        let (name, wanted) = condition.trim_end_matches(" i").split_once('=')?;
        let wanted = wanted.trim_matches('"');
        let mut value = self.attribute(name.trim_end_matches('*'))?.to_owned();
        if condition.ends_with(" i") {
            value.make_ascii_lowercase();
        }
        Some(if name.ends_with('*') { value.contains(wanted) } else { value == wanted })
    }
}
