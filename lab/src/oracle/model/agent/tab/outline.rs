//! What `read` gives of a page: its text, and a selector for each of its controls (VLT-2).

use serde_json::Value;

use super::tools::matches_of;
use crate::oracle::model::agent::action::items;
use crate::oracle::model::agent::hiding::{self, HIDDEN, Hidden};
use crate::oracle::model::agent::matching::{self, MIN_LETTERS};
use crate::world::page::{Document, Element};

/// What these hold is not the page's text.
const UNSEEN: [&str; 5] = ["noscript", "script", "style", "template", "textarea"];
const CONTROLS: [&str; 5] = ["a", "button", "input", "select", "textarea"];
/// Only for these is a `value` the page's own, and not what someone has typed.
const CHOSEN_BY_VALUE: [&str; 4] = ["submit", "button", "radio", "checkbox"];

/// With its white space as it is.
pub(super) fn text_of(document: &Document) -> String {
    let is_seen =
        |parent: Option<usize>| parent.is_none_or(|it| document.closest(it, &UNSEEN).is_none());
    let seen = document.texts.iter().filter(|(parent, _)| is_seen(*parent));
    Vec::from_iter(seen.map(|(_, text)| text.as_str())).join("\n")
}

pub(crate) fn check_outline(
    document: &Document,
    text: &str,
    elements: &Value,
    secrets: &[String],
) -> Result<(), String> {
    let original = text_of(document);
    match hiding::hide(original.as_bytes(), secrets) {
        Hidden::Exactly(wanted) if words(&String::from_utf8_lossy(&wanted)) == words(text) => {}
        Hidden::Exactly(wanted) => {
            return Err(format!(
                "its text should be {:.200}, not {text:.200}",
                String::from_utf8_lossy(&wanted)
            ));
        }
        // A short secret is found only with the spaces around it, which the page's layout decides.
        _ if secrets.iter().any(|it| matching::letters(it).len() < MIN_LETTERS) => {}
        _ => hiding::check_cuts(&words(&original), &words(text), secrets)?,
    }
    let is_listed = |&index: &usize| {
        let element = &document.elements[index];
        let is_unseen =
            document.lineage(index).skip(1).any(|it| UNSEEN.contains(&&*document.elements[it].tag));
        CONTROLS.contains(&element.tag.as_str()) && kind_of(element) != "hidden" && !is_unseen
    };
    let controls = Vec::from_iter((0..document.elements.len()).filter(is_listed));
    if controls.len() != items(elements).len() {
        return Err(format!(
            "it should list {} controls: {:.200}",
            controls.len(),
            elements.to_string()
        ));
    }
    controls
        .into_iter()
        .zip(items(elements))
        .try_for_each(|(index, listed)| check_control(document, index, listed))
}

/// Without its white space, but for a space that ends a CSS escape such as `\6b `.
fn words(text: &str) -> String {
    let is_hex =
        |digits: &str| !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_hexdigit());
    let mut words = String::new();
    for word in text.split_whitespace() {
        words += word;
        if word.rsplit_once('\\').is_some_and(|(_, last)| is_hex(last)) {
            words.push(' ');
        }
    }
    words
}

fn check_control(document: &Document, index: usize, listed: &Value) -> Result<(), String> {
    let element = &document.elements[index];
    if listed.to_string().contains(HIDDEN) {
        return Ok(());
    }
    let selector = listed["selector"].as_str().unwrap_or_default();
    // The stand-in's selectors have no escapes.
    let is_simple =
        !element.attributes.values().any(|value| value.contains(['"', '\\', '[', ',', '\n']));
    if is_simple && matches_of(document, selector) != [index] {
        return Err(format!("the selector {selector} should name element {index} alone"));
    }
    let href = element.attribute("href").unwrap_or_default();
    let quoted = href.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\a ");
    if !selector.contains(&quoted) {
        return Err(format!("the selector {selector} should have {quoted} as CSS writes it"));
    }
    let value = if CHOSEN_BY_VALUE.contains(&&*kind_of(element)) {
        element.attribute("value")
    } else {
        None
    };
    let telling = ["id", "name", "href", "type"].map(|key| (key, element.attribute(key)));
    for (key, wanted) in telling.into_iter().chain([("value", value)]) {
        if listed[key].as_str() != wanted {
            return Err(format!(
                "the {key} of {selector} should be {wanted:?}, not {}",
                listed[key]
            ));
        }
    }
    let options = (0..document.elements.len()).filter(|&it| {
        document.elements[it].tag == "option" && document.closest(it, &["select"]) == Some(index)
    });
    let options = Vec::from_iter(options.map(|option| own_text(document, option)));
    if items(&listed["options"]) != options {
        return Err(format!("the options of {selector} should be {options:?}"));
    }
    let label = label_of(document, index);
    if options.is_empty()
        && !listed["label"]
            .as_str()
            .is_some_and(|it| label.starts_with(it) && it.len() >= label.len().min(200))
    {
        return Err(format!(
            "the label of {selector} should be {label:?}, not {}",
            listed["label"]
        ));
    }
    Ok(())
}

/// What it calls itself and says, or else what a `label` calls it.
fn label_of(document: &Document, index: usize) -> String {
    let element = &document.elements[index];
    let given = element.attribute("aria-label").or(element.attribute("placeholder"));
    let own = format!("{}{}", given.unwrap_or_default(), own_text(document, index));
    if !own.is_empty() {
        return own;
    }
    let names_it = |label: &Element| {
        label.tag == "label"
            && label.attribute("for").is_some_and(|id| element.attribute("id") == Some(id))
    };
    let label =
        document.elements.iter().rposition(names_it).or(document.closest(index, &["label"]));
    label.map(|label| own_text(document, label)).unwrap_or_default()
}

/// Without that of any other control that it holds.
fn own_text(document: &Document, index: usize) -> String {
    let is_own = |parent: usize| {
        let mut lineage = document.lineage(parent);
        let owner =
            lineage.find(|&it| it == index || CONTROLS.contains(&&*document.elements[it].tag));
        owner == Some(index) && document.closest(parent, &UNSEEN).is_none()
    };
    let own = document.texts.iter().filter(|(parent, _)| parent.is_some_and(is_own));
    own.map(|(_, text)| text.trim()).collect()
}

fn kind_of(element: &Element) -> String {
    element.attribute("type").unwrap_or_default().to_lowercase()
}
