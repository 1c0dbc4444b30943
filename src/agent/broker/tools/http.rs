//! The tools that make HTTP requests without the browser.

use super::Tools;
use crate::agent::broker::action::{Action, Login};
use crate::agent::broker::answer::Answer;
use crate::agent::broker::call::{FetchArgs, Tool, ValueArg};
use crate::agent::broker::error::ToolError;
use crate::agent::broker::html;
use crate::agent::broker::memory::Claim;
use crate::agent::broker::sender::Fetched;
use crate::agent::broker::sources::Content;
use crate::host::Host;
use crate::net::http::is_token;
use crate::policy::Concern;

/// They would change the framing or the login, or let a secret come back compressed or in pieces.
const OWN_FIELDS: [&str; 12] = [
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
/// With these, a server treats a `GET` as another method or another path.
const OVERRIDING_WORDS: [&str; 3] = ["-method", "-original-", "-rewrite-"];

impl<H: Host> Tools<H> {
    pub(super) async fn fetch(
        &self,
        args: FetchArgs,
        claim: &Claim<H>,
    ) -> Result<Answer, ToolError> {
        let action = self.action_for(Tool::Fetch, args)?;
        self.answer_with(self.sender.fetch(action, claim).await?)
    }

    pub(super) async fn intent(&self, args: FetchArgs) -> Result<Answer, ToolError> {
        let action = self.action_for(Tool::Intent, args)?;
        self.judge.make_intent(action).await.map(Answer::Intent)
    }

    pub(super) async fn send(
        &self,
        mut args: FetchArgs,
        claim: &Claim<H>,
    ) -> Result<Answer, ToolError> {
        let id = args.intent.take().ok_or(ToolError::bad_call("`send` needs an `intent`."))?;
        let action = self.action_for(Tool::Send, args)?;
        self.judge.redeem(&id, &action).await?;
        self.answer_with(self.sender.send_allowed(action, claim).await?)
    }

    pub(super) async fn search(
        &self,
        query: ValueArg,
        claim: &Claim<H>,
    ) -> Result<Answer, ToolError> {
        let unset = || ToolError::bad_call("The operator has not set `search` under `runs`.");
        let query = self.resolve(query)?;
        let url = self.run.settings.search_url(&query.bytes).ok_or_else(unset)?;
        let search = Action::get(Tool::Search, &url, query.sources)?;
        self.answer_with(self.sender.fetch(search, claim).await?)
    }

    /// It fetches the page and nothing that the page names.
    pub(super) async fn preview(&self, url: &str, claim: &Claim<H>) -> Result<Answer, ToolError> {
        let visit = Action::get(Tool::Preview, url, self.sources.of_actor())?;
        let Fetched { status, content } = self.sender.fetch(visit, claim).await?;
        // A title and a description stand in the page's head.
        let start = &content.bytes[..content.bytes.len().min(self.run.limits.answer / 8)];
        claim.resize(content.bytes.len() + html::summary_cost(start)).await?;
        let summary = html::summary(&String::from_utf8_lossy(start));
        let bytes = self.redactor.without_secrets(summary.into_bytes(), &[])?;
        self.answer_with(Fetched { status, content: Content { bytes, ..content } })
    }

    /// It goes to the agent and never to a disk, so nothing outlives the run.
    pub(super) async fn download(&self, url: &str, claim: &Claim<H>) -> Result<Answer, ToolError> {
        let visit = Action::get(Tool::Download, url, self.sources.of_actor())?;
        let mut download = visit.risky(Concern::Download);
        if self.run.scope.profile.sites.contains(&download.origin) {
            download.login = Login::Cookies;
        }
        self.answer_with(self.sender.fetch(download, claim).await?)
    }

    fn action_for(&self, tool: Tool, args: FetchArgs) -> Result<Action, ToolError> {
        if args.intent.is_some() {
            return Err(ToolError::bad_call("Only `send` takes an `intent`."));
        }
        let method = args.method.map_or("GET".to_owned(), |method| method.to_ascii_uppercase());
        if !is_token(&method) || ["CONNECT", "TRACE"].contains(&&*method) {
            return Err(ToolError::bad_call("`method` is one such as GET or POST."));
        }
        let is_valid =
            |(name, value): (&String, &String)| may_set(name) && !value.contains(char::is_control);
        if !args.headers.iter().all(is_valid) {
            return Err(ToolError::bad_call(
                "A header is malformed, or is one that only the broker sets.",
            ));
        }
        let is_upload = matches!(args.body, Some(ValueArg::File(_) | ValueArg::Bytes(_)));
        let body = self.resolve(args.body.unwrap_or(ValueArg::Text(String::new())))?;
        let login = match (args.credential, args.signed_in) {
            (None, false) => Login::None,
            (None, true) => Login::Cookies,
            (Some(name), false) => Login::Credential(name),
            (Some(_), true) => {
                return Err(ToolError::bad_call("Give either `credential` or `signed_in`."));
            }
        };
        let mut action = Action {
            method,
            fields: args.headers.into_iter().collect(),
            body: body.bytes,
            login,
            ..Action::get(tool, &args.url, body.sources)?
        };
        action.url.set_fragment(None);
        self.sender.check_login(&action)?;
        if action.only_reads() {
            return Ok(action);
        }
        Ok(action.risky(if is_upload { Concern::Upload } else { Concern::Message }))
    }

    fn answer_with(&self, Fetched { status, content }: Fetched) -> Result<Answer, ToolError> {
        Ok(Answer::Content { status: Some(status), delivery: self.sources.hand_over(content)? })
    }
}

fn may_set(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    is_token(&name)
        && !OWN_FIELDS.contains(&&*name)
        && !OVERRIDING_WORDS.iter().any(|word| name.contains(word))
}
