//! The tools, by name and by role (DAT-5, ZON-4).

use serde::Deserialize;
use serde_json::{Value, json};

use super::action::{Action, Login};
use super::context::{Content, ValueArg};
use super::memory::Claim;
use super::sender::{FetchArgs, Fetched};
use super::{Broker, Role, ToolError, html};
use crate::host::Host;
use crate::policy::{Concern, Origin};

/// The names of both roles' calls.
pub(super) const TOOLS: [&str; 17] = [
    "brief", "fetch", "intent", "send", "search", "preview", "download", "file", "render",
    "navigate", "read", "click", "type", "submit", "sign_in", "open", "produce",
];

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum ActorCall {
    Brief {},
    Fetch(FetchArgs),
    Intent(FetchArgs),
    Send(FetchArgs),
    Search { query: ValueArg },
    Preview { url: String },
    Download { url: String },
    File { name: String },
    Render { markdown: ValueArg },
    Navigate { url: String },
    Read {},
    Click { selector: String },
    Type { selector: String, text: ValueArg },
    Submit { selector: String },
    SignIn { site: Origin },
}

/// Neither sends anything anywhere.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum ReaderCall {
    Open { r#ref: String },
    Produce { text: String },
}

impl<H: Host> Broker<H> {
    pub(super) async fn call(
        &self,
        role: Role,
        tool: &str,
        arguments: Value,
        claim: &Claim<H>,
    ) -> Result<Value, ToolError> {
        if role == Role::Reader {
            return match parse(tool, arguments)? {
                ReaderCall::Open { r#ref } => self.show_reader(&r#ref),
                ReaderCall::Produce { text } => self.keep_readers(text),
            };
        }
        match parse(tool, arguments)? {
            ActorCall::Brief {} => Ok(self.described()),
            ActorCall::Fetch(args @ FetchArgs { intent: None, .. }) => {
                self.answer_with(self.fetch(self.action_for("fetch", args)?, claim).await?)
            }
            ActorCall::Intent(args @ FetchArgs { intent: None, .. }) => {
                let action = self.action_for("intent", args)?;
                self.keep_intent(self.intend(&action).await?, &action)
            }
            ActorCall::Fetch(_) | ActorCall::Intent(_) => {
                Err(ToolError::bad_call("Only `send` takes an `intent`."))
            }
            ActorCall::Send(mut args) => {
                let id =
                    args.intent.take().ok_or(ToolError::bad_call("`send` needs an `intent`."))?;
                let action = self.action_for("send", args)?;
                self.redeem(&id, &action).await?;
                self.answer_with(self.follow(action, claim).await?)
            }
            ActorCall::Search { query } => self.search(query, claim).await,
            ActorCall::Preview { url } => self.preview(&url, claim).await,
            ActorCall::Download { url } => self.download(&url, claim).await,
            ActorCall::File { name } => self.hand_over(self.attachment(&name)?),
            ActorCall::Render { markdown } => self.render(markdown, claim).await,
            ActorCall::Navigate { url } => self.navigate(&url).await,
            ActorCall::Read {} => self.read(claim).await,
            ActorCall::Click { selector } => self.click(&selector).await,
            ActorCall::Type { selector, text } => self.type_into(&selector, text).await,
            ActorCall::Submit { selector } => self.submit(&selector).await,
            ActorCall::SignIn { site } => self.sign_in(&site).await,
        }
    }

    fn described(&self) -> Value {
        let mut brief = self.brief.profile.described();
        brief["sites"] = json!(self.brief.sites);
        brief["sources"] = json!(self.actor_sources());
        brief["browser"] = self.page.is_some().into();
        brief
    }

    async fn search(&self, query: ValueArg, claim: &Claim<H>) -> Result<Value, ToolError> {
        let unset = || ToolError::bad_call("The operator has not set `search` under `runs`.");
        let (query, sources) = self.resolve(query)?;
        let url = self.settings.search_url(&query).ok_or_else(unset)?;
        self.answer_with(self.fetch(Action::get("search", &url, sources)?, claim).await?)
    }

    /// It fetches the page and nothing that the page names.
    async fn preview(&self, url: &str, claim: &Claim<H>) -> Result<Value, ToolError> {
        let Fetched { status, content } =
            self.fetch(Action::get("preview", url, self.actor_sources())?, claim).await?;
        // A title and a description stand in the page's head.
        let start = &content.bytes[..content.bytes.len().min(self.limits.answer / 8)];
        claim.resize(content.bytes.len() + html::summary_cost(start)).await?;
        let summary = html::summary(&String::from_utf8_lossy(start));
        let bytes = self.without_secrets(summary.into_bytes(), &[])?;
        self.answer_with(Fetched { status, content: Content { bytes, ..content } })
    }

    /// It goes to the agent and never to a disk, so nothing outlives the run.
    async fn download(&self, url: &str, claim: &Claim<H>) -> Result<Value, ToolError> {
        let mut action =
            Action::get("download", url, self.actor_sources())?.risky(Concern::Download);
        if self.brief.profile.sites.contains(&action.origin) {
            action.login = Login::Cookies;
        }
        self.answer_with(self.fetch(action, claim).await?)
    }

    fn answer_with(&self, Fetched { status, content }: Fetched) -> Result<Value, ToolError> {
        let mut answer = self.hand_over(content)?;
        answer["status"] = status.into();
        Ok(answer)
    }
}

fn parse<T: serde::de::DeserializeOwned>(tool: &str, arguments: Value) -> Result<T, ToolError> {
    let call = Value::Object([(tool.to_owned(), arguments)].into_iter().collect());
    serde_json::from_value(call).map_err(|error| {
        if error.to_string().starts_with("unknown variant") {
            ToolError::NoSuchTool
        } else {
            ToolError::wrong_arguments(error)
        }
    })
}
