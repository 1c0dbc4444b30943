//! The parts of HTTP messages that steps, sites and expectations have in common.

use bytes::Bytes;
use egress_gateway::yaml::{Node, Problem, Value};
use hyper::header::{HeaderName, HeaderValue};

use super::TypedUrl;

/// A field's name and value.
pub type Field = (String, String);

/// One request that the client makes.
#[derive(Clone, Debug)]
pub struct Request {
    /// The method.
    pub method: String,
    /// The URL.
    pub url: TypedUrl,
    /// Sent beside those that the client adds itself.
    pub fields: Vec<Field>,
    /// The body, which may be empty.
    pub body: Bytes,
}

impl Request {
    /// A plain GET.
    pub fn get(url: TypedUrl) -> Self {
        Self { method: "GET".to_owned(), url, fields: Vec::new(), body: Bytes::new() }
    }
}

pub(super) fn url(node: &Node) -> Result<TypedUrl, Problem> {
    TypedUrl::parse(node.text()?).ok_or_else(|| node.is_not("a URL, such as http://site.example/"))
}

pub(super) fn status(node: &Node) -> Result<u16, Problem> {
    const WANTED: &str = "a final status, from 200 to 599";
    Some(node.parse(WANTED)?)
        .filter(|status| (200..600).contains(status))
        .ok_or_else(|| node.is_not(WANTED))
}

/// A map of names to values. A list of values is sent as repeated lines.
pub(super) fn fields(node: &Node) -> Result<Vec<Field>, Problem> {
    let mut fields = Vec::new();
    for (key, values) in node.entries()? {
        let name = field_name(key)?;
        if ["content-length", "transfer-encoding"]
            .iter()
            .any(|framing| name.eq_ignore_ascii_case(framing))
        {
            return Err(key
                .problem(format!("the lab writes `{name}` itself"))
                .hint("for your own framing, use `raw`"));
        }
        for value in values.items().unwrap_or(std::slice::from_ref(values)) {
            fields.push((name.to_owned(), field_value(value)?));
        }
    }
    Ok(fields)
}

pub(super) fn field_name(node: &Node) -> Result<&str, Problem> {
    node.parse::<HeaderName>("a field name").and(node.text())
}

pub(super) fn field_value(node: &Node) -> Result<String, Problem> {
    let text = node.text()?;
    match HeaderValue::from_bytes(text.as_bytes()) {
        Ok(_) => Ok(text.to_owned()),
        Err(_) => Err(node
            .problem("a field's value cannot hold a control character")
            .hint("to send one, use `raw`")),
    }
}

pub(super) fn body(node: &Node) -> Result<Bytes, Problem> {
    node.text().map(|text| Bytes::copy_from_slice(text.as_bytes()))
}

/// Text as it is, or a list of lines joined with CRLF.
pub(super) fn raw(node: &Node) -> Result<Bytes, Problem> {
    match &node.value {
        Value::List(_) => Ok(node.read_items(Node::text)?.join("\r\n").into()),
        _ => body(node),
    }
}
