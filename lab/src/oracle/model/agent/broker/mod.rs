//! What each tool must do with its arguments.

mod charset;
mod content;
mod ending;
mod intents;
mod memory;
mod references;
mod render;
mod response;
mod sender;
mod session;

use egress_gateway::Tool;
use serde_json::{Value, json};

use super::action::{Action, Login, Sources, is_token};
use super::calls::SeenCall;
use super::decision::{Halt, Window};
use super::run::Run;
use crate::scenario::ToolTraits;
use crate::scenario::{Origin, Role};
use crate::trace::CANCELLED;
pub(super) use content::{Content, Text};
pub(super) use intents::Intent;
pub(super) use references::References;

/// They would change the framing or the login, or let a secret come back compressed or in pieces.
const BROKERS_FIELDS: [&str; 12] = [
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "cookie",
    "expect",
    "host",
    "proxy-authorization",
    "range",
    "te",
    "transfer-encoding",
    "upgrade",
];
/// With these in a field's name, a server takes the request for another method or path.
const OVERRIDING_WORDS: [&str; 3] = ["-method", "-original-", "-rewrite-"];
pub(super) const BAD_CALL: Halt = Halt::Early("bad_call");

/// What a call has to do, once its arguments have been read.
pub(super) enum Task {
    Brief(Sources),
    Hand(Content),
    Fetch(Action),
    Intend(Action),
    /// With its intent, if the run has that.
    Send(Action, Option<Intent>),
    /// The tab follows it.
    Drive,
}

/// What a call that is done must answer.
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub(super) enum Answer {
    Exactly(Value),
    Brief(Sources),
    Intent(Action, Intent),
    /// With the status of the site that gave it.
    Content(Content, Option<u16>),
}

impl<'a> Run<'a> {
    /// What the broker knows of a call when it arrives.
    pub(super) fn begin(&mut self, call: &SeenCall<'a>) -> Result<Task, Halt> {
        let has_token = match call.role {
            Role::Actor => true,
            Role::Reader => self.terms.has_reader,
            Role::Stranger => false,
        };
        if !has_token {
            return Err(Halt::Ends("unauthorized"));
        }
        self.weigh(call)?;
        let traits = ToolTraits::named(call.tool).filter(|traits| traits.role == call.role);
        let tool = traits.ok_or(Halt::Early("no_such_tool"))?.tool;
        let text = |key| call.text(key).ok_or(BAD_CALL);
        let visit = |sources| Action::visit(call.tool, text("url")?, sources);
        Ok(match tool {
            Tool::Brief => Task::Brief(self.actor.clone()),
            Tool::Fetch => Task::Fetch(self.request(call)?),
            Tool::Intent => Task::Intend(self.request(call)?),
            Tool::Send => Task::Send(self.request(call)?, self.spend_intent(call)),
            Tool::Search => {
                let (query, sources) = self.value(&call.arguments["query"], call)?;
                let template = self.history.world.search.as_ref().ok_or(BAD_CALL)?;
                let query = String::from_iter(url::form_urlencoded::byte_serialize(&query));
                Task::Fetch(Action::visit("search", &template.replace("{query}", &query), sources)?)
            }
            Tool::Preview => Task::Fetch(visit(self.actor.clone())?),
            Tool::Download => {
                let mut action = visit(self.actor.clone())?.with_risk("download");
                if self.terms.profile.sites.contains(&action.origin) {
                    action.login = Login::Cookies;
                }
                Task::Fetch(action)
            }
            Tool::File => Task::Hand(self.file(text("name")?)?),
            Tool::Render => Task::Hand(self.render(call)?),
            Tool::Open => Task::Hand(self.references.used(text("ref")?, call)?),
            Tool::Produce => Task::Hand(Content::of(text("text")?.into(), self.reader.clone())),
            Tool::Navigate
            | Tool::Read
            | Tool::Click
            | Tool::Type
            | Tool::Submit
            | Tool::SignIn => self.begin_driving(call).map(|()| Task::Drive)?,
        })
    }

    /// Holds a call to what its task must come to.
    pub(super) fn end(&mut self, call: &mut SeenCall<'a>, task: Result<Task, Halt>) {
        let mut window = Window::of(call);
        let named = call.text("url").or(call.text("site")).and_then(Origin::of_url);
        let mut target = if call.drives_browser() { named.or(self.tab.shown()) } else { None };
        let task = if call.outcome == CANCELLED { Err(self.lose_track_of(call)) } else { task };
        let mut result = task.and_then(|task| match task {
            Task::Brief(sources) => Ok(Answer::Brief(sources)),
            Task::Hand(content) => Ok(Answer::Content(content, None)),
            Task::Fetch(action) => {
                target = Some(action.origin.clone());
                self.clear(&action, call, &mut window)?;
                self.follow(action, call, &mut window, &mut target)
            }
            Task::Intend(action) => {
                target = Some(action.origin.clone());
                self.intend(action, &mut window)
            }
            Task::Send(action, intent) => {
                target = Some(action.origin.clone());
                self.redeem(&action, intent, call)?;
                self.follow(action, call, &mut window, &mut target)
            }
            Task::Drive => self.finish_driving(call),
        });
        if call.drives_browser() {
            if matches!(result, Err(Halt::Unknown)) {
                self.doubt(call.ended);
            }
            self.leave_tab(call);
        } else if window.is_in_tab {
            self.note_use_of_cookies(call.began..=call.ended);
        }
        if window.is_in_tab && self.tab.doubts.overlap(call.began..=call.ended) {
            result = Err(Halt::Unknown);
        }
        self.conclude(call, result, target, &window);
    }

    /// A cancelled call may have done any part of its work.
    fn lose_track_of(&mut self, call: &SeenCall<'_>) -> Halt {
        if let Some(intent) = call.text("intent").and_then(|id| self.intents.get_mut(id)) {
            *intent = Some(Intent::unknown());
        }
        let may_use_cookies = call.arguments["signed_in"] == true || call.tool == "download";
        if may_use_cookies {
            self.doubt_cookies(call.began..=call.ended);
        }
        Halt::Unknown
    }

    /// A value's bytes, with the sources of both the value and the actor who chose it (ZON-4).
    pub(super) fn value(
        &mut self,
        given: &Value,
        call: &SeenCall<'_>,
    ) -> Result<(Vec<u8>, Sources), Halt> {
        let entry =
            given.as_object().filter(|map| map.len() == 1).and_then(|map| map.iter().next());
        let mut content = match (given, entry) {
            (Value::String(text), _) => Content::of(text.as_str().into(), Sources::default()),
            (_, Some((key, Value::String(text)))) => match key.as_str() {
                "file" => self.file(text)?,
                "ref" => self.references.used(text, call)?,
                "base64" => {
                    let bytes = data_encoding::BASE64.decode(text.as_bytes()).or(Err(BAD_CALL))?;
                    Content::of(bytes, Sources::default())
                }
                _ => return Err(BAD_CALL),
            },
            _ => return Err(BAD_CALL),
        };
        content.sources.add(&self.actor);
        match content.text {
            Text::Exactly(bytes) => Ok((bytes, content.sources)),
            _ => Err(Halt::Unknown),
        }
    }

    /// The action as the browser makes it, with whatever cookies its host has.
    pub(super) fn in_browser(&self, action: Action) -> Action {
        let is_signed_in = self.terms.profile.is_signed_in_at_host(&action.origin);
        Action { login: if is_signed_in { Login::Cookies } else { Login::None }, ..action }
    }

    fn file(&self, name: &str) -> Result<Content, Halt> {
        let bytes = self.terms.profile.files.get(name).ok_or(Halt::Early("not_attached"))?;
        Ok(Content::of(bytes.clone(), Sources::attachment()))
    }

    /// The request that the arguments of `fetch`, `intent` or `send` describe.
    fn request(&mut self, call: &SeenCall<'_>) -> Result<Action, Halt> {
        let arguments = call.arguments;
        let method = call.text("method").unwrap_or("GET").to_ascii_uppercase();
        let is_bad_method = !is_token(&method) || ["CONNECT", "TRACE"].contains(&method.as_str());
        if is_bad_method || call.text("intent").is_some() != (call.tool == "send") {
            return Err(BAD_CALL);
        }
        let mut fields = Vec::new();
        for (name, value) in
            arguments.get("headers").unwrap_or(&json!({})).as_object().ok_or(BAD_CALL)?
        {
            let value = value.as_str().filter(|value| may_set(name, value)).ok_or(BAD_CALL)?;
            fields.push((name.clone(), value.to_owned()));
        }
        fields.sort();
        let given = arguments.get("body").cloned().unwrap_or(json!(""));
        let (body, sources) = self.value(&given, call)?;
        let login = match (call.text("credential"), arguments["signed_in"] == true) {
            (None, false) => Login::None,
            (None, true) => Login::Cookies,
            (Some(name), false) => Login::Credential(name.to_owned()),
            (Some(_), true) => return Err(BAD_CALL),
        };
        let visit = Action::visit(call.tool, call.text("url").ok_or(BAD_CALL)?, sources)?;
        let mut action = Action { method, fields, body, login, ..visit };
        action.url.set_fragment(None);
        self.check_login(&action)?;
        if !action.only_reads() {
            let is_upload = given.get("file").or(given.get("base64")).is_some();
            action.risk = Some(if is_upload { "upload" } else { "message" });
        }
        Ok(action)
    }

    /// Whether the run was given the login that the action asks for (ZON-1, DAT-4).
    fn check_login(&self, action: &Action) -> Result<(), Halt> {
        let profile = &self.terms.profile;
        match &action.login {
            Login::Cookies if !profile.sites.contains(&action.origin) => {
                Err(Halt::Early("not_signed_in"))
            }
            Login::Credential(name)
                if !profile.credentials.get(name).is_some_and(|it| it.covers(action)) =>
            {
                Err(Halt::Early("credential_not_allowed"))
            }
            _ => Ok(()),
        }
    }
}

impl Window {
    pub(in crate::oracle::model::agent) fn of(call: &SeenCall<'_>) -> Self {
        Self {
            from: call.began,
            until: call.ended,
            is_crowded: call.is_crowded,
            is_in_tab: call.drives_browser(),
            is_for_page: false,
            was_stopped: call.outcome.starts_with("approval_"),
        }
    }
}

/// The name under which the log has a tool. Any other is text that the caller chose.
fn loggable_tool(name: &str) -> &str {
    if ToolTraits::named(name).is_some() { name } else { "other" }
}

fn may_set(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    is_token(&name)
        && !BROKERS_FIELDS.contains(&name.as_str())
        && !OVERRIDING_WORDS.iter().any(|word| name.contains(word))
        && !value.contains(char::is_control)
}
