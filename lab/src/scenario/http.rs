//! The parts of HTTP messages that steps, sites and expectations have in common.

use bytes::Bytes;
use egress_gateway::yaml::{Node, Problem, Value};
use hyper::header::{HeaderName, HeaderValue};

use super::values::some_items;
use super::{Payload, TypedUrl};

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
    pub payload: Payload,
    /// How it sets up TLS.
    pub tls: Tls,
}

/// Ways in which a client's TLS can be unusual.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    /// A server name other than the URL's host, or `none`.
    pub server_name: Option<String>,
    /// Whether the hello is spread over many records.
    pub small_records: bool,
}

impl Tls {
    /// Whether the hello names a server at all.
    pub fn sends_name(&self) -> bool {
        self.server_name.as_deref() != Some("none")
    }

    /// The name that it sends instead of the URL's host.
    pub fn other_name(&self) -> Option<&str> {
        self.server_name.as_deref().filter(|_| self.sends_name())
    }
}

impl Request {
    /// A plain GET.
    pub fn get(url: TypedUrl) -> Self {
        Self {
            method: "GET".to_owned(),
            url,
            fields: Vec::new(),
            payload: Payload::default(),
            tls: Tls::default(),
        }
    }

    /// The parts that must not show in a log: query values, a password, credentials and a short body.
    pub fn private_parts(&self) -> Vec<String> {
        let is_private = |name: &str| {
            ["authorization", "cookie", "proxy-authorization"]
                .iter()
                .any(|private| name.eq_ignore_ascii_case(private))
        };
        let values = self
            .fields
            .iter()
            .filter(|(name, _)| is_private(name))
            .map(|(_, value)| value.as_str());
        let body =
            self.payload.pieces().next().filter(|piece| piece.len() <= 4096).unwrap_or_default();
        let body = String::from_utf8_lossy(&body);
        private_parts(self.url.path(), values.chain(self.url.password()).chain([&*body]))
    }
}

/// A target's path, and each pair, name and value in its query and in these texts.
pub fn private_parts<'a>(target: &'a str, texts: impl Iterator<Item = &'a str>) -> Vec<String> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let pairs = texts.chain([query]).flat_map(|whole| whole.split(['&', ';', ' ', '\n']));
    let parts = pairs.flat_map(|pair| pair.split('=').chain([pair])).chain([path]);
    parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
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
        for value in some_items(values, name)? {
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

/// Text as it is, or a list of lines joined with CRLF.
pub(super) fn raw(node: &Node) -> Result<Bytes, Problem> {
    match &node.value {
        Value::List(_) => Ok(node.read_items(Node::text)?.join("\r\n").into()),
        _ => node.text().map(|text| Bytes::copy_from_slice(text.as_bytes())),
    }
}

/// What follows the first head. `None` if that is unfinished.
pub fn after_head(message: &[u8]) -> Option<&[u8]> {
    let message = message.trim_ascii_start();
    let mut after_line_ends =
        (0..message.len()).filter(|&at| message[at] == b'\n').map(|at| &message[at + 1..]);
    after_line_ends.find_map(|rest| rest.strip_prefix(b"\r\n").or(rest.strip_prefix(b"\n")))
}
