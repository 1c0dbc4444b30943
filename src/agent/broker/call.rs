//! The tools and their arguments. Names, parsing and schemas are all derived from [`Call`].

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use strum::{EnumDiscriminants, EnumString, IntoStaticStr, VariantArray};

use super::error::ToolError;
use crate::agent::profile::Attachment;
use crate::policy::Origin;

/// A tool of the broker. Each variant's comment is the description that a model gets.
#[derive(Deserialize, EnumDiscriminants, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[strum_discriminants(
    name(Tool),
    vis(pub),
    doc = "A tool of the broker.",
    derive(EnumString, IntoStaticStr, VariantArray),
    strum(serialize_all = "snake_case")
)]
pub(super) enum Call {
    /// Lists the run's sites, logins, credentials and files, and what has been read so far.
    Brief {},
    /// Makes an HTTP request, and follows its redirects.
    Fetch(FetchArgs),
    /// Has a request decided on now, for a later `send`. It sends nothing.
    Intent(FetchArgs),
    /// Makes the request of an `intent`, once and within 60 s. Repeat its arguments, and add its id.
    Send(FetchArgs),
    /// Searches the web with the operator's search service.
    Search { query: ValueArg },
    /// Gets a page's title and description.
    Preview { url: String },
    /// Gets a file, with the site's cookies. A person must approve it.
    Download { url: String },
    /// Reads a file that is attached to the run. `brief` lists their names.
    File { name: String },
    /// Turns Markdown into HTML that fetches nothing when it is shown.
    Render { markdown: ValueArg },
    /// Opens a URL in the browser.
    Navigate { url: String },
    /// Gets the page's text, and its controls with their selectors.
    Read {},
    /// Clicks the element that a selector names: one that `read` gave, or any CSS selector.
    Click { selector: String },
    /// Replaces a field's text, or chooses an option of a list.
    Type { selector: String, text: ValueArg },
    /// Sends a form, which is named by its own selector or by that of a field.
    Submit { selector: String },
    /// Signs in with the stored login, which is never shown. `site` is an origin that `brief` lists.
    SignIn {
        #[schemars(with = "String")]
        site: Origin,
    },
    /// Shows the content of a reference.
    Open { r#ref: String },
    /// Turns text into a new reference.
    Produce { text: String },
}

/// Who is calling (ZON-4).
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    Actor,
    Reader,
}

/// An HTTP request.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FetchArgs {
    pub(super) url: String,
    /// The default is `GET`.
    pub(super) method: Option<String>,
    #[serde(default)]
    pub(super) headers: BTreeMap<String, String>,
    pub(super) body: Option<ValueArg>,
    /// The name of a stored credential to send.
    pub(super) credential: Option<String>,
    /// Whether to send the site's cookies.
    #[serde(default)]
    pub(super) signed_in: bool,
    /// The id that `intent` gave. `send` needs it, and the other tools refuse it.
    pub(super) intent: Option<String>,
}

/// An argument that is text, or that names or encodes its bytes.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(super) enum ValueArg {
    Text(String),
    Reference(String),
    File(String),
    Bytes(Attachment),
}

impl Call {
    pub(super) fn parse(tool: Tool, arguments: Value) -> Result<Self, ToolError> {
        // serde would take a list for the arguments in order, whose memory has not been counted.
        if !arguments.is_object() {
            return Err(ToolError::bad_call("The arguments are wrong: they are no JSON object."));
        }
        let call = Map::from_iter([(tool.name().to_owned(), arguments)]);
        serde_json::from_value(call.into()).map_err(ToolError::wrong_arguments)
    }
}

impl Tool {
    /// Every tool.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// Its name in a call's path and in the audit log.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Its `name`, `role`, `description`, and the JSON Schema of its `arguments`.
    pub fn described(self) -> Value {
        let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
        let calls = settings.into_generator().into_root_schema_for::<Call>().to_value();
        let own = &calls["oneOf"][self as usize];
        json!({
            "name": self.name(),
            "role": self.role(),
            "description": own["description"],
            "arguments": own["properties"][self.name()],
        })
    }

    /// The one role that has it. No tool of the reader's sends anything anywhere.
    pub(super) fn role(self) -> Role {
        match self {
            Self::Open | Self::Produce => Role::Reader,
            Self::Brief
            | Self::Fetch
            | Self::Intent
            | Self::Send
            | Self::Search
            | Self::Preview
            | Self::Download
            | Self::File
            | Self::Render
            | Self::Navigate
            | Self::Read
            | Self::Click
            | Self::Type
            | Self::Submit
            | Self::SignIn => Role::Actor,
        }
    }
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
            "ref" => Ok(Self::Reference(text)),
            "file" => Ok(Self::File(text)),
            "base64" => Ok(Self::Bytes(text.try_into().or(Err("it is not base64"))?)),
            _ => Err(FORMS),
        }
    }
}

impl JsonSchema for ValueArg {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let text = json!({ "type": "string" });
        json_schema!({
            "description": "Text, or an object with one key: `ref` for a reference's content, `file` for an attached file, or `base64` for bytes.",
            "type": ["string", "object"],
            "properties": { "ref": text, "file": text, "base64": text },
            "additionalProperties": false,
            "minProperties": 1,
            "maxProperties": 1,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn required_arguments_of_each_schema_make_a_call_of_that_tool() {
        for &tool in Tool::ALL {
            let description = tool.described();
            assert!(description["description"].is_string(), "{description}");
            assert_eq!(description["arguments"]["type"], "object", "{description}");
            let required = description["arguments"]["required"].as_array().into_iter().flatten();
            let argument = |key: &Value| (key.as_str().unwrap().into(), "https://a.example".into());
            let mut arguments = Map::from_iter(required.map(argument));
            assert_eq!(Tool::from(Call::parse(tool, arguments.clone().into()).unwrap()), tool);
            arguments.insert("other".to_owned(), "text".into());
            assert!(matches!(Call::parse(tool, arguments.into()), Err(ToolError::BadCall(_))));
        }
    }

    #[test]
    fn list_is_not_taken_for_arguments() {
        let in_order = json!(["https://a.example", null, {}, null, null, false, null]);
        assert!(matches!(Call::parse(Tool::Fetch, in_order), Err(ToolError::BadCall(_))));
    }
}
