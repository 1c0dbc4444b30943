//! Content that a tool hands over, and what its answer must and must not hold (DAT-3, DAT-8).

use std::rc::Rc;

use serde_json::{Map, Value};

use super::render::Rendering;
use crate::oracle::model::agent::action::Sources;
use crate::oracle::model::agent::decision::Halt;
use crate::oracle::model::agent::hiding::{self, Hidden};
use crate::oracle::model::agent::matching;
use crate::oracle::model::agent::tab::check_outline;
use crate::world::page::Document;

#[derive(Clone)]
pub(crate) struct Content {
    pub(crate) text: Text,
    /// The answer's other keys. Of one that is `null`, the model knows only that it holds no secret.
    pub(crate) details: Map<String, Value>,
    pub(crate) sources: Sources,
    /// What is cut out of it.
    pub(crate) secrets: Vec<String>,
    pub(crate) size: usize,
}

#[derive(Clone)]
pub(crate) enum Text {
    Exactly(Vec<u8>),
    /// This, with the secrets that it holds in another spelling cut out.
    Cut(String),
    /// The text and the controls of this page.
    Outline(Rc<Document>),
    Rendered(Rendering),
    /// The model does not know it.
    Unknown,
}

impl Content {
    pub(crate) fn of(bytes: Vec<u8>, sources: Sources) -> Self {
        let size = bytes.len();
        Self { text: Text::Exactly(bytes), details: Map::new(), sources, secrets: Vec::new(), size }
    }

    /// What a site said, without these secrets.
    pub(crate) fn hiding(
        bytes: &[u8],
        secrets: Vec<String>,
        sources: Sources,
    ) -> Result<Self, Halt> {
        let text = match hiding::hide(bytes, &secrets) {
            Hidden::Exactly(bytes) => Text::Exactly(bytes),
            Hidden::Respelled => {
                str::from_utf8(bytes).map_or(Text::Unknown, |it| Text::Cut(it.to_owned()))
            }
            Hidden::Withheld => return Err(Halt::Early("answer_withheld")),
        };
        Ok(Self { text, details: Map::new(), sources, secrets, size: bytes.len() })
    }

    /// Adds a key whose text a site chose.
    pub(crate) fn add_detail(&mut self, key: &str, text: &str) -> Result<(), Halt> {
        let value = match hiding::hide(text.as_bytes(), &self.secrets) {
            Hidden::Exactly(bytes) => String::from_utf8_lossy(&bytes).into(),
            Hidden::Respelled => Value::Null,
            Hidden::Withheld => return Err(Halt::Early("answer_withheld")),
        };
        self.details.insert(key.to_owned(), value);
        Ok(())
    }

    /// Whether an answer shows exactly this. The error says what is wrong.
    pub(super) fn check(&self, mut reply: Map<String, Value>) -> Result<(), String> {
        let bytes =
            take_bytes(&mut reply).ok_or("it should have `text`, or `base64` for other bytes")?;
        let shown = String::from_utf8_lossy(&bytes);
        if !matches!(self.text, Text::Exactly(_))
            && matching::first_held(&bytes, &self.secrets).is_some()
        {
            return Err(format!("its text should hold no secret: {shown:.200}"));
        }
        let details = Value::from(reply.clone()).to_string();
        if matching::first_held(details.as_bytes(), &self.secrets).is_some() {
            return Err(format!("it should hold no secret: {details:.200}"));
        }
        match &self.text {
            Text::Exactly(wanted) if *wanted != bytes => {
                let wanted = String::from_utf8_lossy(wanted);
                return Err(format!("its text should be {wanted:.200}, not {shown:.200}"));
            }
            Text::Exactly(_) => {}
            Text::Cut(original) => hiding::check_cuts(original, &shown, &self.secrets)?,
            Text::Outline(document) => {
                let elements = reply.remove("elements").unwrap_or_default();
                check_outline(document, &shown, &elements, &self.secrets)?;
            }
            Text::Rendered(rendering) => rendering.check(&shown)?,
            Text::Unknown if self.details.is_empty() => return Ok(()),
            Text::Unknown => {}
        }
        let fits = |(key, value): (&String, &Value)| {
            reply.get(key).is_some_and(|shown| shown == value || value.is_null())
        };
        if reply.len() == self.details.len() && self.details.iter().all(fits) {
            return Ok(());
        }
        Err(format!("it should say {}, not {details:.200}", Value::from(self.details.clone())))
    }
}

fn take_bytes(reply: &mut Map<String, Value>) -> Option<Vec<u8>> {
    if let Some(text) = reply.remove("text") {
        return Some(text.as_str()?.into());
    }
    let bytes = data_encoding::BASE64.decode(reply.remove("base64")?.as_str()?.as_bytes()).ok()?;
    str::from_utf8(&bytes).is_err().then_some(bytes)
}
