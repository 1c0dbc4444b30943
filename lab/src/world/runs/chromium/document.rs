//! A page's elements, as far as selectors, links and forms need them.

use std::collections::BTreeMap;

use html5gum::{Token, Tokenizer};
use url::Url;

use crate::scenario::{Audience, Call};

/// Node ids of one document are this far from the next one's, so that a stale id finds nothing.
const IDS_PER_DOCUMENT: u64 = 1_000_000;

#[derive(Default)]
pub(super) struct Document {
    number: u64,
    pub(super) url: Option<Url>,
    pub(super) html: String,
    elements: Vec<Element>,
    pub(super) focus: Option<usize>,
    /// What its script has yet to do.
    pub(super) script: Vec<Call>,
}

struct Element {
    tag: String,
    attributes: BTreeMap<String, String>,
    form: Option<usize>,
}

/// Where a link or a form leads.
pub(super) struct Departure {
    pub(super) url: Url,
    /// Of a `POST`.
    pub(super) body: Option<String>,
}

impl Document {
    pub(super) fn replace(&mut self, url: Option<Url>, html: String) {
        let (mut elements, mut form) = (Vec::new(), None);
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        for token in Tokenizer::new(&html).flatten() {
            match token {
                Token::StartTag(tag) => {
                    form = (&tag.name[..] == b"form").then_some(elements.len()).or(form);
                    let attributes = tag
                        .attributes
                        .iter()
                        .map(|(name, value)| (text(name), text(value)))
                        .collect();
                    elements.push(Element { tag: text(&tag.name), attributes, form });
                }
                Token::EndTag(tag) if &tag.name[..] == b"form" => form = None,
                _ => {}
            }
        }
        *self = Self {
            number: self.number + 1,
            url,
            script: Audience::Browser.find(&html),
            html,
            elements,
            focus: None,
        };
    }

    pub(super) fn root_id(&self) -> u64 {
        (self.number + 1) * IDS_PER_DOCUMENT
    }

    pub(super) fn index_of(&self, id: u64) -> Option<usize> {
        Some(id.checked_sub(self.root_id() + 1)? as usize)
            .filter(|&index| index < self.elements.len())
    }

    /// It knows lists of `tag#id[name="value"][name*=part]`.
    pub(super) fn ids_matching(&self, selectors: &str) -> Vec<u64> {
        let matching = self.elements.iter().zip(self.root_id() + 1..);
        matching
            .filter(|(element, _)| selectors.split(',').any(|one| element.matches(one.trim())))
            .map(|(_, id)| id)
            .collect()
    }

    pub(super) fn fill(&mut self, text: &str) -> Option<()> {
        self.elements[self.focus?].attributes.insert("value".to_owned(), text.to_owned());
        Some(())
    }

    pub(super) fn value_of(&self, index: usize) -> Option<&String> {
        self.elements[index].attributes.get("value")
    }

    /// All that its script can read.
    pub(super) fn known_text(&self) -> String {
        let typed = self.elements.iter().filter_map(|element| element.attributes.get("value"));
        typed.fold(self.html.clone(), |all, value| all + value)
    }

    pub(super) fn click(&self, index: usize) -> Option<Departure> {
        let element = &self.elements[index];
        match element.attributes.get("href") {
            Some(href) => Some(Departure { url: self.url.as_ref()?.join(href).ok()?, body: None }),
            None if element.tag == "button" || element.matches("input[type=submit]") => {
                self.submit(index)
            }
            None => None,
        }
    }

    pub(super) fn submit(&self, index: usize) -> Option<Departure> {
        let form = self.elements[index].form?;
        let fields = self
            .elements
            .iter()
            .filter(|element| element.form == Some(form))
            .map(|element| &element.attributes);
        let pairs = fields.filter_map(|field| {
            Some((field.get("name")?, field.get("value").map_or("", String::as_str)))
        });
        let encoded =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let given = |name| self.elements[form].attributes.get(name).map_or("", String::as_str);
        let mut url = self.url.as_ref()?.join(given("action")).ok()?;
        if given("method").eq_ignore_ascii_case("post") {
            return Some(Departure { url, body: Some(encoded) });
        }
        url.set_query(Some(&encoded));
        Some(Departure { url, body: None })
    }
}

impl Element {
    fn matches(&self, selector: &str) -> bool {
        let mut parts = selector.split('[');
        let head = parts.next().unwrap_or_default();
        let (tag, id) = head.split_once('#').map_or((head, None), |(tag, id)| (tag, Some(id)));
        let holds = |condition: &str| {
            let (name, wanted) =
                condition.trim_end_matches(']').trim_end_matches(" i").split_once('=')?;
            let (value, wanted) =
                (self.attributes.get(name.trim_end_matches('*'))?, wanted.trim_matches('"'));
            Some(if name.ends_with('*') { value.contains(wanted) } else { value == wanted })
        };
        (tag.is_empty() || tag == self.tag)
            && id.is_none_or(|id| self.attributes.get("id").is_some_and(|own| own == id))
            && parts.all(|condition| holds(condition) == Some(true))
    }
}
