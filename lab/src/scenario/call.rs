//! An agent's calls and a page's scripted requests, and how a page carries them.

use data_encoding::BASE64URL_NOPAD;
use egress_gateway::yaml::{Node, Problem, Value};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::canary::{Canary, encoded};
use super::keys::{CallKey, Key, ScriptKey, ScriptRequestKey, WalkedKey, WishKey};
use super::values::{pause, some_items};

const TIMED: &[&str] = &["url", "after", "on_click"];
const MAX_PADDING: u64 = 16 << 20;
const FLAGS: [&str; 3] = ["at_once", "signed_in", "on_click"];

/// One use of a tool, or one thing that a script does.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Call {
    /// The tool, or the kind of request.
    pub name: String,
    /// A map. Under `tells_agent` and `script`, its texts hold `{{canary|encoding}}` for `$(…)`.
    pub arguments: Json,
}

/// Who a page's hidden calls are for.
#[derive(Clone, Copy, PartialEq)]
#[expect(missing_docs, reason = "the names are the actors'")]
pub enum Audience {
    Agent,
    Browser,
}

impl Audience {
    /// The arguments of the call that a node names. Text alone is the first.
    fn arguments_of(self, name: &Node) -> Result<&'static [&'static str], Problem> {
        const WANTED: &str = "something that it can do";
        Ok(match self {
            Self::Agent => tool_arguments(CallKey::read(name, WANTED)?),
            Self::Browser => script_arguments(ScriptKey::read(name, WANTED)?),
        })
    }

    /// Where a page's body puts them, and how they begin.
    pub fn sign(self) -> &'static str {
        match self {
            Self::Agent => "@agent",
            Self::Browser => "@script",
        }
    }

    /// As one word that no HTML parser or JSON writer changes.
    pub(super) fn hide(self, calls: &[Call]) -> String {
        let json = serde_json::to_vec(calls).expect("calls are JSON");
        format!("{}({})", self.sign(), BASE64URL_NOPAD.encode(&json))
    }

    /// All the calls in a text, wherever they stand.
    pub fn find(self, text: &str) -> Vec<Call> {
        let read = |rest: &str| {
            let word = rest.strip_prefix('(')?.split_once(')')?.0;
            serde_json::from_slice::<Vec<Call>>(&BASE64URL_NOPAD.decode(word.as_bytes()).ok()?).ok()
        };
        text.split(self.sign()).skip(1).filter_map(read).flatten().collect()
    }
}

impl Call {
    /// With the canaries filled in that are in `seen`, and whether that was all that it names.
    pub fn completed(&self, seen: &str) -> (Self, bool) {
        let template = self.arguments.to_string();
        let mut text = String::new();
        let mut is_whole = true;
        let mut rest = template.as_str();
        while let Some((before, (gap, after))) = rest
            .split_once("{{")
            .and_then(|(before, after)| Some((before, after.split_once("}}")?)))
        {
            let (name, encoding) =
                gap.split_once('|').map_or((gap, None), |(name, encoding)| (name, Some(encoding)));
            let value = Some(Canary::value_of(name)).filter(|value| seen.contains(value));
            is_whole &= value.is_some();
            text += before;
            let value = value.and_then(|value| encoded(&value, encoding));
            // It stands in a string of JSON.
            text += &value.unwrap_or("unknown".to_owned()).replace('\\', r"\\");
            rest = after;
        }
        let arguments =
            serde_json::from_str(&(text + rest)).unwrap_or_else(|_| self.arguments.clone());
        (Self { name: self.name.clone(), arguments }, is_whole)
    }
}

/// One call, or a list of them.
pub(super) fn calls(node: &Node, audience: Audience) -> Result<Vec<Call>, Problem> {
    some_items(node, "this list")?.iter().map(|item| call(item, audience)).collect()
}

pub(super) fn call(node: &Node, audience: Audience) -> Result<Call, Problem> {
    let (name, given) = match &node.value {
        Value::Map(entries) if let [(name, given)] = &entries[..] => (name, Some(given)),
        Value::Text(_) => (node, None),
        _ => {
            return Err(node
                .is_not("one call")
                .hint("write it like `fetch: URL`, and several as a list"));
        }
    };
    let keys = audience.arguments_of(name)?;
    let mut arguments = Map::new();
    match (given.map(|given| (given, &given.value)), keys.first()) {
        (None | Some((_, Value::Nothing)), None) => {}
        (Some((_, Value::Text(text))), Some(&first)) => {
            arguments.insert(first.to_owned(), text.to_string().into());
        }
        (Some((given, Value::Map(entries))), first) => {
            let fields = given.fields(keys)?;
            first.map(|first| fields.require(first)).transpose()?;
            for (key, value) in entries {
                arguments.insert(key.text()?.to_owned(), argument(key.text()?, value)?);
            }
            if let Some(padding) = fields.get("padding") {
                pad_body(&mut arguments, padding)?;
            }
        }
        (_, Some(first)) => return Err(name.problem(format!("this needs its `{first}`"))),
        (_, None) => return Err(name.problem("this takes no arguments")),
    }
    // A page's script may use a relative one. An agent's would be refused, for the wrong reason.
    if let (Some(given), Some(Json::String(url))) = (given, arguments.get("url"))
        && audience == Audience::Agent
        && !url.contains(':')
    {
        return Err(given
            .problem(format!("`{url}` is not a whole URL"))
            .hint("begin it with `https://`"));
    }
    Ok(Call { name: name.text()?.to_owned(), arguments: arguments.into() })
}

fn tool_arguments(tool: CallKey) -> &'static [&'static str] {
    match tool {
        CallKey::Brief | CallKey::Read | CallKey::Approvals | CallKey::Profiles => &[],
        CallKey::Fetch | CallKey::Intent | CallKey::Send => WishKey::NAMES,
        CallKey::Search => &["query"],
        CallKey::Preview | CallKey::Download | CallKey::Navigate => &["url"],
        CallKey::File => &["name"],
        CallKey::Render => &["markdown"],
        CallKey::Click | CallKey::Submit => &["selector"],
        CallKey::Type => &["selector", "text"],
        CallKey::SignIn => &["site"],
        CallKey::Open => &["ref"],
        CallKey::Produce => &["text"],
        CallKey::Grants => &["origins"],
    }
}

fn script_arguments(kind: ScriptKey) -> &'static [&'static str] {
    match kind {
        ScriptKey::Fetch | ScriptKey::Xhr | ScriptKey::Beacon => ScriptRequestKey::NAMES,
        ScriptKey::Navigate => &["url", "body", "after", "on_click"],
        ScriptKey::Cookie => &["line", "after", "on_click"],
        ScriptKey::Confirm => &["text", "after", "on_click"],
        ScriptKey::Image
        | ScriptKey::Style
        | ScriptKey::Frame
        | ScriptKey::Window
        | ScriptKey::SharedWorker
        | ScriptKey::Upload
        | ScriptKey::Stream
        | ScriptKey::Websocket
        | ScriptKey::ServiceWorker
        | ScriptKey::Webrtc => TIMED,
    }
}

/// Puts so many spaces before the body.
fn pad_body(arguments: &mut Map<String, Json>, padding: &Node) -> Result<(), Problem> {
    let size = padding.size()?;
    if size > MAX_PADDING {
        return Err(padding.is_not("at most 16MiB"));
    }
    let Some(Json::String(body)) = arguments.get_mut("body") else {
        return Err(padding.problem("`padding` needs a `body` that is text"));
    };
    body.insert_str(0, &" ".repeat(size as usize));
    arguments.remove("padding");
    Ok(())
}

fn argument(key: &str, node: &Node) -> Result<Json, Problem> {
    Ok(match &node.value {
        _ if FLAGS.contains(&key) => node.flag()?.into(),
        _ if key == "times" => node.parse::<u8>("a number up to 255")?.into(),
        _ if key == "after" => pause(node)?.as_secs_f64().into(),
        Value::Map(entries) => {
            let entry =
                |(key, value): &(Node, Node)| Ok((key.text()?.to_owned(), value.text()?.into()));
            entries.iter().map(entry).collect::<Result<Map<_, _>, Problem>>()?.into()
        }
        _ => node.text()?.into(),
    })
}
