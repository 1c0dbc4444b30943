//! What the agent has been told, and by whom (ZON-2), and what it holds only by reference (ZON-4).

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Broker, ToolError};
use crate::agent::profile::Attachment;
use crate::host::Host;
use crate::policy::{Origin, Sources};
use crate::sync::locked;

#[derive(Default)]
pub(super) struct Context {
    /// They only ever grow: nothing makes a model forget.
    pub(super) actor: Sources,
    reader: Sources,
    /// Origins that a person has approved a visit to.
    pub(super) approved: Vec<Origin>,
}

#[derive(Clone)]
pub(super) struct Content {
    pub(super) bytes: Vec<u8>,
    pub(super) sources: Sources,
    /// What else its source said of it, such as its type.
    pub(super) details: Value,
}

/// A value in a call.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(super) enum ValueArg {
    Text(String),
    Reference { r#ref: String },
    File { file: String },
    Bytes { base64: Attachment },
}

/// By hand, because serde's `untagged` would copy the text.
impl TryFrom<Value> for ValueArg {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        const FORMS: &str = "a value is text, or has one of `ref`, `file` and `base64`";
        let entry = match value {
            Value::String(text) => return Ok(Self::Text(text)),
            Value::Object(map) if map.len() == 1 => map.into_iter().next(),
            _ => None,
        };
        let Some((key, Value::String(text))) = entry else { return Err(FORMS) };
        match key.as_str() {
            "ref" => Ok(Self::Reference { r#ref: text }),
            "file" => Ok(Self::File { file: text }),
            "base64" => Ok(Self::Bytes { base64: text.try_into().or(Err("it is not base64"))? }),
            _ => Err(FORMS),
        }
    }
}

impl<H: Host> Broker<H> {
    pub(super) fn actor_sources(&self) -> Sources {
        locked(&self.context).actor.clone()
    }

    /// Its bytes, with the sources of both the value and the actor who chose it.
    pub(super) fn resolve(&self, given: ValueArg) -> Result<(Vec<u8>, Sources), ToolError> {
        let (bytes, mut sources) = match given {
            ValueArg::Text(text) => (text.into_bytes(), Sources::default()),
            ValueArg::Bytes { base64 } => (base64.0, Sources::default()),
            ValueArg::File { file } => {
                self.attachment(&file).map(|content| (content.bytes, content.sources))?
            }
            ValueArg::Reference { r#ref } => {
                self.referenced(&r#ref).map(|content| (content.bytes, content.sources))?
            }
        };
        sources.add(&self.actor_sources());
        Ok((bytes, sources))
    }

    /// Only by its name among the run's own, never as a path (VLT-3).
    pub(super) fn attachment(&self, name: &str) -> Result<Content, ToolError> {
        let bytes = self
            .brief
            .profile
            .files
            .get(name)
            .map(|file| file.0.clone())
            .ok_or(ToolError::NotAttached)?;
        Ok(Content { bytes, sources: Sources::attachment(), details: json!({}) })
    }

    /// The one way by which content reaches the actor. With a reader, it gets only a reference.
    pub(super) fn hand_over(&self, content: Content) -> Result<Value, ToolError> {
        if self.brief.has_reader {
            return self.keep(content);
        }
        locked(&self.context).actor.add(&content.sources);
        Ok(content.shown())
    }

    pub(super) fn show_reader(&self, reference: &str) -> Result<Value, ToolError> {
        let content = self.referenced(reference)?;
        locked(&self.context).reader.add(&content.sources);
        Ok(content.shown())
    }

    /// What a reader makes may come from anything that it has read, whatever it says.
    pub(super) fn keep_readers(&self, text: String) -> Result<Value, ToolError> {
        let sources = locked(&self.context).reader.clone();
        self.keep(Content { bytes: text.into_bytes(), sources, details: json!({}) })
    }

    /// Zero if `name` is not that of a reference.
    pub(super) fn reference_size(&self, name: &Value) -> usize {
        name.as_str().map_or(0, |name| locked(&self.references).size(name))
    }

    fn keep(&self, content: Content) -> Result<Value, ToolError> {
        let name = locked(&self.references).keep(content)?;
        Ok(json!({ "ref": name }))
    }

    fn referenced(&self, name: &str) -> Result<Content, ToolError> {
        locked(&self.references).get(name)
    }
}

impl Content {
    fn shown(self) -> Value {
        let mut answer = self.details;
        match String::from_utf8(self.bytes) {
            Ok(text) => answer["text"] = text.into(),
            Err(not_text) => {
                answer["base64"] = data_encoding::BASE64.encode(not_text.as_bytes()).into()
            }
        }
        answer
    }
}
