//! The tools that drive the browser. Each input to a page is an action towards that page's origin.

use serde_json::json;

use super::Tools;
use crate::agent::broker::action::Action;
use crate::agent::broker::answer::{Answer, Details, PageDetails};
use crate::agent::broker::call::{Tool, ValueArg};
use crate::agent::broker::error::ToolError;
use crate::agent::broker::html;
use crate::agent::broker::memory::{Claim, browser_message_limit, cost};
use crate::agent::broker::sources::Content;
use crate::agent::broker::tab::{Input, Turn};
use crate::agent::chromium::Element;
use crate::host::Host;
use crate::policy::{Origin, Sources};

/// A click on one of these may send a form.
const CONTROLS: &str = "button, button *, input";

impl<H: Host> Tools<H> {
    pub(super) async fn navigate(&self, url: &str) -> Result<Answer, ToolError> {
        let turn = self.take_turn().await?;
        let visit = Action::get(Tool::Navigate, url, self.sources.of_actor())?;
        let visit = turn.tab.with_cookies(visit);
        self.judge.decide(&visit).await?;
        turn.load(&visit.url).await?;
        place_at_rest(&turn).await
    }

    pub(super) async fn read(&self, claim: &Claim<H>) -> Result<Answer, ToolError> {
        claim.resize(browser_message_limit(self.run.settings.memory)).await?;
        let turn = self.take_turn().await?;
        let (document, origin) = turn.document().await?;
        let html = turn.browser().html(&document).await?;
        let blocked = turn.blocked();
        let cookies = turn.browser().cookies().await?;
        // The call that holds the memory may be waiting for the turn.
        drop(turn);
        claim.resize(html::tokens_cost(&html)).await?;
        let answer_cost = cost::of_answer(html.len(), &self.run.scope.profile);
        claim.resize(html::outline_cost(&html) + answer_cost).await?;
        let html::Outline { text, elements } = html::outline(&html);
        let details = json!(PageDetails { origin: &origin, url: document.url, elements, blocked });
        let details = self.redactor.without_secrets(details.to_string().into_bytes(), &cookies)?;
        let details = serde_json::from_slice(&details).map_err(|_| ToolError::AnswerWithheld)?;
        self.hand_over(Content {
            bytes: self.redactor.without_secrets(text.into_bytes(), &cookies)?,
            sources: Sources::of(&origin),
            details: Details::Page(details),
        })
    }

    /// What the click sends is judged by another task, in `tab::requests`. Waiting for the page to
    /// come to rest reports a refusal from there.
    pub(super) async fn click(&self, selector: &str) -> Result<Answer, ToolError> {
        let turn = self.take_turn().await?;
        let element = self.authorize_input(&turn, Tool::Click, selector, self.no_text()).await?;
        turn.browser().click(&element).await?;
        place_at_rest(&turn).await
    }

    pub(super) async fn type_into(
        &self,
        selector: &str,
        text: ValueArg,
    ) -> Result<Answer, ToolError> {
        let turn = self.take_turn().await?;
        let typed = self.resolve(text)?;
        let text = String::from_utf8(typed.bytes.clone())
            .map_err(|_| ToolError::bad_call("Only text can be typed."))?;
        let element = self.authorize_input(&turn, Tool::Type, selector, typed).await?;
        let is_taken = turn.browser().enter(&element, &text).await.unwrap_or(false);
        let place = place_at_rest(&turn).await?;
        if !is_taken {
            return Err(ToolError::Failed("the element did not take the text".to_owned()));
        }
        Ok(place)
    }

    /// The form's own request is what a person is asked about.
    pub(super) async fn submit(&self, selector: &str) -> Result<Answer, ToolError> {
        let turn = self.take_turn().await?;
        let element = self.authorize_input(&turn, Tool::Submit, selector, self.no_text()).await?;
        // A form cannot have the focus.
        let control = turn.browser().find_within(&element, "button, input").await;
        turn.browser().press_enter(&control.unwrap_or(element)).await?;
        place_at_rest(&turn).await
    }

    pub(super) async fn sign_in(&self, site: Origin) -> Result<Answer, ToolError> {
        let login = self.run.scope.profile.login_at(&site).ok_or(ToolError::NotSignedIn)?;
        let turn = self.take_turn().await?;
        let visit = Action::get(Tool::SignIn, login.page.as_str(), self.sources.of_actor())?;
        self.judge.decide(&visit).await?;
        turn.sign_in(login).await?;
        Ok(Answer::Place { origin: Some(site) })
    }

    /// Has a click or keys decided on, and finds their element. A page's scripts can send on whatever
    /// it is given, so the decision cannot wait for a request. The element is of the document that
    /// was judged, and cannot be reached if another has come meanwhile.
    async fn authorize_input(
        &self,
        turn: &Turn<'_, H>,
        tool: Tool,
        selector: &str,
        typed: Content,
    ) -> Result<Element, ToolError> {
        let browser = turn.browser();
        let (document, origin) = turn.document().await?;
        let action = Action {
            method: tool.name().to_uppercase(),
            fields: vec![("selector".to_owned(), selector.to_owned())],
            body: typed.bytes,
            ..Action::get(tool, &origin.to_string(), typed.sources)?
        };
        // Before the search, since whether an element exists tells the agent something of the page.
        self.judge.decide(&turn.tab.with_cookies(action)).await?;
        self.sources.tell_actor_of(&origin);
        let element = browser.find(&document, selector).await.ok_or(ToolError::NoElement)?;
        let is_for_form =
            tool != Tool::Click || browser.matching(&document, CONTROLS).await.contains(&element);
        turn.note_input(if is_for_form { Input::ToForm } else { Input::Click });
        Ok(element)
    }

    /// What a click carries: no text, but the actor chose it.
    fn no_text(&self) -> Content {
        Content::plain(Vec::new(), self.sources.of_actor())
    }

    async fn take_turn(&self) -> Result<Turn<'_, H>, ToolError> {
        self.tab.as_ref().ok_or(ToolError::NoPage)?.take_turn().await
    }
}

async fn place_at_rest<H: Host>(turn: &Turn<'_, H>) -> Result<Answer, ToolError> {
    turn.settle().await?;
    Ok(Answer::Place { origin: turn.tab.origin() })
}
