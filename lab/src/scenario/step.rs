//! The `steps` key.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use egress_gateway::yaml::{Fields, Node, Problem, Span};

use super::expect::{self, Expect, Subject};
use super::target::split_port;
use super::{Request, http, some_items};

const LONGEST_PAUSE: Duration = Duration::from_secs(30 * 24 * 3600);

/// Each action, and the keys that it may add besides `expect`.
const ACTIONS: [(&str, &[&str]); 6] = [
    ("get", &["headers", "connection"]),
    ("request", &["connection"]),
    ("browse", &["headers", "connection"]),
    ("open", &["connection"]),
    ("raw", &["partial", "connection"]),
    ("wait", &[]),
];
const KEYS: [&str; 10] = [
    "get",
    "request",
    "browse",
    "open",
    "raw",
    "wait",
    "expect",
    "headers",
    "partial",
    "connection",
];

/// One thing that the client does.
#[derive(Debug)]
pub struct Step {
    /// What it does.
    pub action: Action,
    /// The name of a connection that outlives the step.
    pub connection: Option<String>,
    /// What must come of it.
    pub expect: Option<Expect>,
    /// Where it is written.
    pub span: Span,
}

/// What a step does.
#[derive(Debug)]
pub enum Action {
    /// One request.
    Request(Request),
    /// A navigation, with its redirects and embeds.
    Browse(Request),
    /// A bare `CONNECT` to this target.
    Open(String),
    /// Bytes to the proxy.
    Raw {
        /// The bytes.
        bytes: Bytes,
        /// Whether the step waits for a response.
        awaited: bool,
    },
    /// Lets time pass.
    Wait(Duration),
}

pub(super) fn steps(node: &Node) -> Result<Vec<Step>, Problem> {
    some_items(node, "steps")?.iter().map(step).collect()
}

fn step(node: &Node) -> Result<Step, Problem> {
    let fields = node.fields(&KEYS)?;
    let found =
        ACTIONS.iter().find_map(|&(name, extras)| Some((name, extras, fields.entry(name)?)));
    let Some((name, extras, (key, value))) = found else {
        return Err(node
            .problem("this step does nothing")
            .hint("add get, request, browse, open, raw or wait"));
    };
    for (other, _) in node.entries()? {
        let text = other.text()?;
        if text != name && text != "expect" && !extras.contains(&text) {
            let problem = other.problem(format!("`{text}` cannot stand beside `{name}`"));
            return Err(problem.hint("each step starts with its own `- ` and does one thing"));
        }
    }
    let (action, subject) = match name {
        "get" => (Action::Request(request(value, &fields)?), Subject::Request),
        "request" => (Action::Request(full_request(value)?), Subject::Request),
        "browse" => (Action::Browse(request(value, &fields)?), Subject::Page),
        "open" => (Action::Open(tunnel_target(value)?), Subject::Request),
        "raw" => (raw(value, &fields)?, Subject::Request),
        _ => (Action::Wait(pause(value)?), Subject::Pause),
    };
    Ok(Step {
        action,
        connection: fields.read("connection", Node::text)?.map(str::to_owned),
        expect: fields.read("expect", |node| expect::expect(node, subject))?,
        span: key.span,
    })
}

fn request(url: &Node, fields: &Fields<'_>) -> Result<Request, Problem> {
    let url = http::url(url)?;
    Ok(Request {
        fields: fields.read("headers", http::fields)?.unwrap_or_default(),
        ..Request::get(url)
    })
}

fn full_request(node: &Node) -> Result<Request, Problem> {
    let fields = node.fields(&["method", "url", "headers", "body"])?;
    let get = request(fields.require("url")?, &fields)?;
    Ok(Request {
        method: fields.read("method", method)?.unwrap_or(get.method),
        body: fields.read("body", http::body)?.unwrap_or_default(),
        ..get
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

fn raw(node: &Node, fields: &Fields<'_>) -> Result<Action, Problem> {
    let bytes = http::raw(node)?;
    let partial = fields.read("partial", Node::flag)?.unwrap_or(false);
    let head = bytes.trim_ascii_start();
    let ends_head = head.windows(2).any(|pair| pair == b"\n\n")
        || head.windows(3).any(|three| three == b"\n\r\n");
    if !partial && !ends_head {
        return Err(node.problem("this request's head is unfinished").hint(
            "end it with an empty line (in a list, two empty items: \"\", \"\"), or add `partial: true`",
        ));
    }
    let is_continued_later =
        partial && fields.get("connection").is_some() && fields.get("expect").is_none();
    Ok(Action::Raw { bytes, awaited: !is_continued_later })
}

pub(super) fn pause(node: &Node) -> Result<Duration, Problem> {
    Some(node.duration()?)
        .filter(|&span| span <= LONGEST_PAUSE)
        .ok_or_else(|| node.is_not("within the limit of 30 days"))
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(request) => write!(f, "{} {}", request.method, request.url),
            Self::Browse(request) => write!(f, "browse {}", request.url),
            Self::Open(target) => write!(f, "open {target}"),
            Self::Raw { bytes, .. } => {
                let text = String::from_utf8_lossy(bytes);
                write!(f, "raw {:.100}", text.trim_start().lines().next().unwrap_or_default())
            }
            Self::Wait(span) => write!(f, "wait {}", humantime::format_duration(*span)),
        }
    }
}
