//! What each tool does (DAT-5, ZON-4). It knows nothing of how a call arrived.

mod browser;
mod cost;
mod http;
mod render;

use std::sync::Arc;

use serde_json::Value;

use super::agent_run::AgentRun;
use super::answer::{Answer, Brief};
use super::call::{Call, Role, Tool, ValueArg};
use super::error::ToolError;
use super::judge::Judge;
use super::memory::Claim;
use super::redactor::Redactor;
use super::sender::Sender;
use super::sources::{Content, SourceTracker};
use super::tab::Tab;
use crate::host::Host;
use crate::policy::Sources;

pub(super) struct Tools<H: Host> {
    pub(super) run: Arc<AgentRun<H>>,
    pub(super) judge: Arc<Judge<H>>,
    pub(super) sources: Arc<SourceTracker>,
    pub(super) redactor: Arc<Redactor>,
    pub(super) sender: Sender<H>,
    pub(super) tab: Option<Arc<Tab<H>>>,
}

impl<H: Host> Tools<H> {
    /// `tool` is `None` if the caller named no tool. `claim` covers [`Tools::cost`].
    pub(super) async fn call(
        &self,
        role: Role,
        tool: Option<Tool>,
        arguments: Value,
        claim: &Claim<H>,
    ) -> Result<Answer, ToolError> {
        let tool = tool.filter(|tool| tool.role() == role).ok_or(ToolError::NoSuchTool)?;
        match Call::parse(tool, arguments)? {
            Call::Brief {} => Ok(Answer::Brief(self.brief())),
            Call::Fetch(args) => self.fetch(args, claim).await,
            Call::Intent(args) => self.intent(args).await,
            Call::Send(args) => self.send(args, claim).await,
            Call::Search { query } => self.search(query, claim).await,
            Call::Preview { url } => self.preview(&url, claim).await,
            Call::Download { url } => self.download(&url, claim).await,
            Call::File { name } => self.hand_over(self.attachment(&name)?),
            Call::Render { markdown } => self.render(markdown, claim).await,
            Call::Navigate { url } => self.navigate(&url).await,
            Call::Read {} => self.read(claim).await,
            Call::Click { selector } => self.click(&selector).await,
            Call::Type { selector, text } => self.type_into(&selector, text).await,
            Call::Submit { selector } => self.submit(&selector).await,
            Call::SignIn { site } => self.sign_in(site).await,
            Call::Open { r#ref } => self.sources.show_reader(&r#ref).map(Answer::from),
            Call::Produce { text } => self.sources.keep_from_reader(text).map(Answer::from),
        }
    }

    fn brief(&self) -> Brief {
        Brief {
            profile: self.run.scope.profile.described(),
            sites: self.run.scope.sites.clone(),
            sources: self.sources.of_actor(),
            browser: self.tab.is_some(),
        }
    }

    /// An argument's bytes, with the sources of both the value and the actor who chose it.
    fn resolve(&self, given: ValueArg) -> Result<Content, ToolError> {
        let mut content = match given {
            ValueArg::Text(text) => Content::plain(text.into_bytes(), Sources::default()),
            ValueArg::Bytes(bytes) => Content::plain(bytes.0, Sources::default()),
            ValueArg::File(name) => self.attachment(&name)?,
            ValueArg::Reference(name) => self.sources.referenced(&name)?,
        };
        content.sources.add(&self.sources.of_actor());
        Ok(content)
    }

    /// Only by its name among the run's own, never as a path (VLT-3).
    fn attachment(&self, name: &str) -> Result<Content, ToolError> {
        let file = self.run.scope.profile.files.get(name).cloned();
        let file = file.ok_or(ToolError::NotAttached)?;
        Ok(Content::plain(file.0, Sources::attachment()))
    }

    fn hand_over(&self, content: Content) -> Result<Answer, ToolError> {
        self.sources.hand_over(content).map(Answer::from)
    }
}
