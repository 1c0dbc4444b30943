//! The steps in which a client acts.

use bytes::Bytes;
use egress_gateway::yaml::{Fields, Node, Problem, Value};

use super::target::split_port;
use super::{Request, Tls, TypedUrl, http, payload, some_text};

/// What a client does.
#[derive(Clone, Debug)]
pub enum Action {
    /// One request.
    Request(Request),
    /// A navigation, with its redirects and embeds.
    Browse(Request),
    /// A bare `CONNECT` to this target.
    Open(String),
    /// An upgrade inside a tunnel, and one echoed frame.
    WebSocket(TypedUrl),
    /// Bytes to the proxy.
    Raw(Raw),
}

/// Bytes to the proxy.
#[derive(Clone, Debug)]
pub struct Raw {
    /// The bytes.
    pub bytes: Bytes,
    /// Whether the step waits for a response.
    pub awaited: bool,
    /// Whether the client then closes its writing side.
    pub half_close: bool,
}

/// What a client presents: the names of the grants whose id and secret it uses.
#[derive(Clone, Debug, PartialEq)]
pub struct Login {
    /// The grant that it claims.
    pub id: String,
    /// The same grant, unless the login is forged.
    pub secret: String,
}

pub(super) fn action(name: &str, value: &Node, fields: &Fields<'_>) -> Result<Action, Problem> {
    Ok(match name {
        "get" => Action::Request(request(value, fields, fields)?),
        "request" => Action::Request(full_request(value, fields)?),
        "browse" => Action::Browse(request(value, fields, fields)?),
        "open" => Action::Open(tunnel_target(value)?),
        "websocket" => Action::WebSocket(websocket(value)?),
        _ => Action::Raw(raw(value, fields)?),
    })
}

pub(super) fn login(node: &Node) -> Result<Login, Problem> {
    let Value::Map(_) = node.value else {
        return Ok(Login { id: some_text(node)?, secret: some_text(node)? });
    };
    let fields = node.fields(&["id", "secret"])?;
    Ok(Login {
        id: some_text(fields.require("id")?)?,
        secret: some_text(fields.require("secret")?)?,
    })
}

fn request(url: &Node, with_headers: &Fields<'_>, step: &Fields<'_>) -> Result<Request, Problem> {
    let get = Request::get(http::url(url)?);
    if let Some((key, _)) = step.entry("tls").filter(|_| !get.url.is_https()) {
        return Err(key.problem("`tls` needs an https URL"));
    }
    let fields = with_headers.read("headers", http::fields)?.unwrap_or_default();
    Ok(Request { fields, tls: step.read("tls", tls)?.unwrap_or_default(), ..get })
}

fn full_request(node: &Node, step: &Fields<'_>) -> Result<Request, Problem> {
    let fields = node.fields(&["method", "url", "headers", "body", "size", "repeat", "every"])?;
    let get = request(fields.require("url")?, &fields, step)?;
    Ok(Request {
        method: fields.read("method", method)?.unwrap_or(get.method),
        payload: payload::payload(&fields)?,
        ..get
    })
}

fn tls(node: &Node) -> Result<Tls, Problem> {
    let fields = node.fields(&["server_name", "small_records"])?;
    Ok(Tls {
        server_name: fields.read("server_name", some_text)?,
        small_records: fields.read("small_records", Node::flag)?.unwrap_or(false),
    })
}

fn method(node: &Node) -> Result<String, Problem> {
    match node.parse::<hyper::Method>("a method, such as POST")? {
        hyper::Method::CONNECT => {
            Err(node.problem("`CONNECT` takes no URL").hint("use `open: HOST:PORT`"))
        }
        method => Ok(method.to_string()),
    }
}

fn tunnel_target(node: &Node) -> Result<String, Problem> {
    let text = node.text()?;
    let has_port = split_port(text).1.is_some_and(|port| port.parse::<u32>().is_ok());
    if !has_port || text.contains(['/', ' ', '\r', '\n']) {
        return Err(node
            .is_not("HOST:PORT, such as site.example:443")
            .hint("for a malformed target, use `raw`"));
    }
    Ok(text.to_owned())
}

/// As the http or https URL of its handshake.
fn websocket(node: &Node) -> Result<TypedUrl, Problem> {
    let rest = node
        .text()?
        .strip_prefix("ws")
        .filter(|rest| rest.starts_with("://") || rest.starts_with("s://"));
    rest.and_then(|rest| TypedUrl::parse(&format!("http{rest}")))
        .ok_or_else(|| node.is_not("a ws:// or wss:// URL"))
}

fn raw(node: &Node, fields: &Fields<'_>) -> Result<Raw, Problem> {
    let bytes = http::raw(node, fields)?;
    let flag = |key| fields.read(key, Node::flag).map(Option::unwrap_or_default);
    let partial = flag("partial")?;
    if !partial && http::after_head(&bytes).is_none() {
        return Err(node.problem("this request's head is unfinished").hint(
            "end it with an empty line (in a list, \"\", \"\"; \\r\\n needs double quotes), or add `partial: true`",
        ));
    }
    let is_continued_later =
        partial && fields.get("connection").is_some() && fields.get("expect").is_none();
    Ok(Raw { bytes, awaited: !is_continued_later, half_close: flag("half_close")? })
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Request(request) => write!(f, "{} {}", request.method, request.url),
            Self::Browse(request) => write!(f, "browse {}", request.url),
            Self::Open(target) => write!(f, "open {target}"),
            Self::WebSocket(url) => write!(f, "websocket {url}"),
            Self::Raw(raw) => {
                let text = String::from_utf8_lossy(&raw.bytes);
                write!(f, "raw {:.100}", text.trim_start().lines().next().unwrap_or_default())
            }
        }
    }
}
