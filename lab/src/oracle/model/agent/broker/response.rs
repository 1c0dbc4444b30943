//! What the agent gets of a site's last response (DAT-4, DAT-8).

use encoding_rs::{UTF_16BE, UTF_16LE};

use super::{Content, Text, charset};
use crate::oracle::model::agent::action::{Action, Sources};
use crate::oracle::model::agent::decision::Halt;
use crate::oracle::model::agent::hiding::{Hidden, hide};
use crate::oracle::model::agent::matching::first_held;
use crate::trace::Response;
use crate::world::page::Document;

/// Its text in UTF-8, or its bytes, without these secrets.
pub(super) fn content_of(
    action: &Action,
    response: &Response,
    secrets: Vec<String>,
    sources: Sources,
) -> Result<Content, Halt> {
    let content_type = lines(response, "content-type").next().unwrap_or_default();
    let mut bytes = response.body.bytes();
    let mut is_known = response.body.is_kept_whole();
    if let Some(encoding) = charset::declared(content_type, &bytes) {
        let text = encoding.decode_with_bom_removal(&bytes).0.into_owned().into_bytes();
        let is_in_text = first_held(&text, &secrets).is_some();
        // A site may echo a secret in another encoding than it declares.
        let is_disguised = !is_in_text && first_held(&bytes, &secrets).is_some();
        if action.tool != "download" || is_in_text {
            if is_disguised && [UTF_16LE, UTF_16BE].contains(&encoding) {
                return Err(Halt::Early("answer_withheld"));
            }
            bytes = match hide(&bytes, &secrets) {
                Hidden::Exactly(cut) if is_disguised => {
                    encoding.decode_with_bom_removal(&cut).0.into_owned().into_bytes()
                }
                _ => {
                    is_known &= !is_disguised;
                    text
                }
            };
        }
    }
    let mut content = Content::hiding(&bytes, secrets.clone(), sources.clone())?;
    if action.tool == "preview" {
        content = Content::hiding(summary(&bytes).as_bytes(), secrets, sources)?;
    }
    if !is_known {
        content.text = Text::Unknown;
    }
    content.details.insert("origin".to_owned(), action.origin.to_string().into());
    content.add_detail("content_type", content_type)?;
    Ok(content)
}

/// The value of each field line with this name.
pub(super) fn lines<'a>(response: &'a Response, wanted: &'a str) -> impl Iterator<Item = &'a str> {
    let named = response.fields.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(wanted));
    named.map(|(_, value)| value.trim())
}

/// A page's title and description, a line each.
fn summary(html: &[u8]) -> String {
    let document = Document::new(None, String::from_utf8_lossy(html).into_owned());
    let is_title =
        |parent: &Option<usize>| parent.is_some_and(|it| document.elements[it].tag == "title");
    let title =
        document.texts.iter().find(|(parent, _)| is_title(parent)).map(|(_, text)| text.trim());
    let description = document.elements.iter().find_map(|element| {
        let name = element.attribute("name").or(element.attribute("property"))?;
        if name.ends_with("description") { element.attribute("content") } else { None }
    });
    Vec::from_iter(title.into_iter().chain(description)).join("\n")
}
