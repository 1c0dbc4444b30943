//! What an agent gets of a page: its text, and the elements that it can act on.

use std::collections::BTreeMap;

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use serde::Serialize;

const UNSEEN: [&str; 5] = ["noscript", "script", "style", "template", "textarea"];
const INLINE: [&str; 10] =
    ["a", "abbr", "b", "code", "em", "i", "label", "small", "span", "strong"];
const CONTROLS: [&str; 5] = ["a", "button", "input", "select", "textarea"];
const LONGEST_LABEL: usize = 200;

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
}

pub(super) fn outline(html: &str) -> Outline {
    let (mut outline, mut unseen_depth, mut is_in_control) = (Outline::default(), 0_usize, false);
    for token in tokens(html) {
        let (name, is_start) = match &token {
            Token::StartTag(tag) => (String::from_utf8_lossy(&tag.name), true),
            Token::EndTag(tag) => (String::from_utf8_lossy(&tag.name), false),
            Token::String(text) if unseen_depth == 0 => {
                let text = String::from_utf8_lossy(text);
                outline.text += &text;
                let control = outline
                    .elements
                    .last_mut()
                    .filter(|control| is_in_control && control.label.len() < LONGEST_LABEL);
                control.into_iter().for_each(|control| control.label += text.trim());
                continue;
            }
            _ => continue,
        };
        if let (Token::StartTag(tag), true, 0) = (&token, CONTROLS.contains(&&*name), unseen_depth)
        {
            outline.elements.extend(control(&name, tag));
        }
        if CONTROLS.contains(&&*name) {
            is_in_control = is_start && name != "input";
        }
        if UNSEEN.contains(&&*name) {
            unseen_depth = if is_start { unseen_depth + 1 } else { unseen_depth.saturating_sub(1) };
        }
        if !INLINE.contains(&&*name) {
            outline.text.push('\n');
        }
    }
    let lines = outline.text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    outline.text = Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n");
    outline
}

/// Its title and description, a line each.
pub(super) fn summary(html: &str) -> String {
    let (mut title, mut description, mut is_in_title) = (None, None, false);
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

fn control(name: &str, tag: &StartTag<()>) -> Option<Control> {
    let kind = attribute(tag, "type").map(|kind| kind.to_ascii_lowercase());
    if kind.as_deref() == Some("hidden") {
        return None;
    }
    let is_chosen_by_value =
        matches!(kind.as_deref(), Some("submit" | "button" | "radio" | "checkbox"));
    let telling =
        ["id", "name", "href", "type"].into_iter().chain(is_chosen_by_value.then_some("value"));
    let attributes =
        BTreeMap::from_iter(telling.filter_map(|key| Some((key, attribute(tag, key)?))));
    let quoted =
        |value: &str| value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\a ");
    let selector = name.to_owned()
        + &attributes
            .iter()
            .map(|(key, value)| format!("[{key}=\"{}\"]", quoted(value)))
            .collect::<String>();
    let label = attribute(tag, "aria-label").or(attribute(tag, "placeholder")).unwrap_or_default();
    Some(Control { selector, label, attributes })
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
