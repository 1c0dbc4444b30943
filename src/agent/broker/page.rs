//! The tools that drive the browser. Each input to a page is an action towards that page's origin.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use super::account::Suspect;
use super::action::{Action, Login};
use super::context::{Content, ValueArg};
use super::gate::Gate;
use super::memory::Claim;
use super::{Broker, ToolError, browser_message_limit, html};
use crate::agent::chromium::{Browser, Document, Element, Event, PausedRequest};
use crate::host::Host;
use crate::policy::{Origin, Sources};
use crate::sync::{Tasks, locked, unless};

/// Long enough for a click's handler or a load event to set off what follows.
pub(super) const QUIET: Duration = Duration::from_millis(100);
/// A click on one of these may send a form.
const CONTROLS: &str = "button, button *, input";
const LOAD_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct Page<H: Host> {
    pub(super) browser: Browser<H>,
    pub(super) gate: Mutex<Gate>,
    pub(super) suspects: Mutex<Vec<Suspect>>,
    /// Requests that wait for a decision, which may be a person's.
    pub(super) deciding: Tasks,
    /// One tool at a time.
    turn: tokio::sync::Mutex<()>,
}

impl<H: Host> Page<H> {
    pub(super) fn new(browser: Browser<H>) -> Self {
        Self {
            browser,
            gate: Mutex::default(),
            suspects: Mutex::default(),
            deciding: Tasks::default(),
            turn: Default::default(),
        }
    }
}

impl<H: Host> Broker<H> {
    pub(crate) fn browser(&self) -> Option<&Browser<H>> {
        self.page.as_ref().map(|page| &page.browser)
    }

    /// Starts hearing the browser, until the run is cut.
    pub(crate) fn attend_browser(self: &Arc<Self>) {
        self.spawn(|broker| async move {
            let Some(page) = &broker.page else { return };
            page.browser
                .listen(|event| match event {
                    Event::Loading(is_loading) => locked(&page.gate).is_loading = is_loading,
                    Event::Arrived(has_page) => {
                        let gate = &mut *locked(&page.gate);
                        gate.has_page = has_page;
                        gate.leaving = None;
                        gate.has_input = false;
                    }
                    Event::Request(request) => broker.take_up(request),
                    other => broker.spawn(|broker| async move { broker.react(other).await }),
                })
                .await;
        });
    }

    /// Returns the number of cookies that the browser would not take.
    pub(crate) async fn open_tab(&self, browser: &Browser<H>) -> io::Result<usize> {
        browser.open_tab().await?;
        browser.import_cookies(&self.brief.profile.cookies).await
    }

    fn take_up(self: &Arc<Self>, mut request: PausedRequest) {
        let room = self.make_room(&mut request);
        self.spawn(|broker| async move {
            let Some(page) = &broker.page else { return };
            let is_allowed = broker.admits(page, &request, room).await;
            page.browser.resolve(request, is_allowed).await;
        });
    }

    async fn react(&self, event: Event) {
        let Some(page) = &self.page else { return };
        match event {
            // A site that asks for a login must not get the proxy's.
            Event::Challenge(request, is_from_proxy) => {
                let login = is_from_proxy
                    .then_some((self.binding.run.as_str(), self.binding.secret.as_str()));
                page.browser.answer_challenge(&request, login).await;
            }
            Event::Dialog => page.browser.accept_dialog().await,
            // Reading them deletes the replaced one, which the page's scripts would see otherwise.
            Event::CookieReplaced => drop(page.browser.cookies().await),
            Event::Request(_) | Event::Loading(_) | Event::Arrived(_) => {}
        }
    }

    pub(super) async fn navigate(&self, url: &str) -> Result<Value, ToolError> {
        let (page, _turn) = self.take_turn().await?;
        let action = self.in_browser(Action::get("navigate", url, self.actor_sources())?);
        self.decide(&action).await?;
        self.load(page, &action.url).await?;
        self.whereabouts(page).await
    }

    pub(super) async fn read(&self, claim: &Claim<H>) -> Result<Value, ToolError> {
        claim.resize(browser_message_limit(self.settings.memory)).await?;
        let (page, turn) = self.take_turn().await?;
        let (document, origin) = self.document(page).await?;
        let html = page.browser.html(&document).await?;
        let blocked = locked(&page.gate).blocked.clone();
        let cookies = page.browser.cookies().await?;
        // The call that holds the memory may be waiting for the turn.
        drop(turn);
        claim.resize(html::tokens_cost(&html)).await?;
        claim.resize(html::outline_cost(&html) + self.answer_cost(html.len())).await?;
        let outline = html::outline(&html);
        let details = json!({ "origin": origin, "url": document.url, "elements": outline.elements, "blocked": blocked });
        let details = self.without_secrets(details.to_string().into_bytes(), &cookies)?;
        let details = serde_json::from_slice(&details).map_err(|_| ToolError::AnswerWithheld)?;
        let bytes = self.without_secrets(outline.text.into_bytes(), &cookies)?;
        self.hand_over(Content { bytes, sources: Sources::of(&origin), details })
    }

    pub(super) async fn click(&self, selector: &str) -> Result<Value, ToolError> {
        let (page, _turn) = self.take_turn().await?;
        let element =
            self.input(page, "click", selector, (Vec::new(), self.actor_sources())).await?;
        page.browser.click(&element).await?;
        self.whereabouts(page).await
    }

    pub(super) async fn type_into(
        &self,
        selector: &str,
        text: ValueArg,
    ) -> Result<Value, ToolError> {
        let (page, _turn) = self.take_turn().await?;
        let (bytes, sources) = self.resolve(text)?;
        let text = String::from_utf8(bytes.clone())
            .map_err(|_| ToolError::bad_call("Only text can be typed."))?;
        let element = self.input(page, "type", selector, (bytes, sources)).await?;

        let is_taken = enter(&page.browser, &element, &text).await;
        let place = self.whereabouts(page).await?;
        is_taken
            .unwrap_or(false)
            .then_some(place)
            .ok_or(ToolError::Failed("the element did not take the text".to_owned()))
    }

    /// The form's own request is what a person is asked about.
    pub(super) async fn submit(&self, selector: &str) -> Result<Value, ToolError> {
        let (page, _turn) = self.take_turn().await?;
        let element =
            self.input(page, "submit", selector, (Vec::new(), self.actor_sources())).await?;

        // A form cannot have the focus.
        let control = page.browser.find_within(&element, "button, input").await;
        page.browser.press_enter(&control.unwrap_or(element)).await?;
        self.whereabouts(page).await
    }

    /// A page's scripts can send on whatever it is given, so the decision is made here. The element
    /// is of the document that was judged, and cannot be reached if another has come meanwhile.
    async fn input(
        &self,
        page: &Page<H>,
        tool: &'static str,
        selector: &str,
        (body, sources): (Vec<u8>, Sources),
    ) -> Result<Element, ToolError> {
        let (document, origin) = self.document(page).await?;
        let fields = vec![("selector".to_owned(), selector.to_owned())];
        let action = Action {
            method: tool.to_uppercase(),
            fields,
            body,
            ..Action::get(tool, &origin.to_string(), sources)?
        };
        // Before the search, since whether an element exists tells the agent something of the page.
        self.decide(&self.in_browser(action)).await?;
        locked(&self.context).actor.add(&Sources::of(&origin));
        let element = page.browser.find(&document, selector).await.ok_or(ToolError::NoElement)?;
        let is_for_form =
            tool != "click" || page.browser.matching(&document, CONTROLS).await.contains(&element);
        let gate = &mut *locked(&page.gate);
        gate.has_input = true;
        gate.is_filling_form = gate.is_filling_form || is_for_form;
        Ok(element)
    }

    pub(super) async fn take_turn(
        &self,
    ) -> Result<(&Page<H>, tokio::sync::MutexGuard<'_, ()>), ToolError> {
        let page = self.page.as_ref().ok_or(ToolError::NoPage)?;
        let turn = page.turn.lock().await;
        locked(&page.gate).denial = None;
        self.check_accounts(page).await?;
        Ok((page, turn))
    }

    /// For a URL that has been decided on.
    pub(super) async fn load(&self, page: &Page<H>, url: &Url) -> Result<(), ToolError> {
        if self
            .brief
            .browser_scope
            .page()
            .is_some_and(|origin| Origin::of_url(url.as_str()).ok() != Some(origin))
        {
            self.blank(page).await?;
        }
        locked(&page.gate).expected = Some(url.clone());
        let outcome = unless(self.out_of_patience(page), page.browser.navigate(url)).await;
        locked(&page.gate).expected = None;
        let error =
            outcome.map_or(Ok(Some("it did not load in time".to_owned())), |outcome| outcome)?;
        // An error page with a body is a page like any other.
        let Some(code) = error.filter(|code| code != "net::ERR_HTTP_RESPONSE_CODE_FAILURE") else {
            return Ok(());
        };
        let advice = match code.as_str() {
            "net::ERR_TUNNEL_CONNECTION_FAILED" => "; `fetch` says why the site cannot be reached",
            "net::ERR_ABORTED" => "; if it is a file, use `download`",
            _ => "",
        };
        self.settle(page).await.and(Err(ToolError::Failed(code + advice)))
    }

    /// Ends the page, its windows and its workers, so that none of them gets the next page's reach.
    pub(super) async fn blank(&self, page: &Page<H>) -> Result<(), ToolError> {
        self.brief.browser_scope.show(None);
        page.browser.navigate(&"about:blank".parse().expect("it is a URL")).await?;
        // It answers only once the old page has gone.
        page.browser.document().await?;
        Ok(page.browser.close_others().await?)
    }

    /// Waits until the page has come to rest, and says whether something on the way was refused.
    pub(super) async fn settle(&self, page: &Page<H>) -> Result<(), ToolError> {
        let resting = async {
            loop {
                self.host().sleep(QUIET).await;
                if page.deciding.count() == 0 && !locked(&page.gate).is_loading {
                    return;
                }
            }
        };
        let _ = unless(self.out_of_patience(page), resting).await;
        // A navigation that came to nothing has left the earlier page in place.
        self.brief.browser_scope.show(self.document(page).await.ok().map(|(_, origin)| origin));
        locked(&page.gate).leaving = None;
        self.check_accounts(page).await?;
        locked(&page.gate).denial.take().map_or(Ok(()), Err)
    }

    pub(super) async fn document(&self, page: &Page<H>) -> Result<(Document, Origin), ToolError> {
        let document = page.browser.document().await?;
        let origin = Origin::of_url(&document.url).map_err(|_| ToolError::NoPage)?;
        Ok((document, origin))
    }

    /// The browser sends its cookies by itself.
    pub(super) fn in_browser(&self, action: Action) -> Action {
        let is_signed_in = self.brief.profile.shares_cookies_with(&action.origin);
        Action { login: if is_signed_in { Login::Cookies } else { Login::None }, ..action }
    }

    /// Only an origin that was decided on, and nothing that the page chose: that would be content.
    async fn whereabouts(&self, page: &Page<H>) -> Result<Value, ToolError> {
        self.settle(page).await?;
        Ok(json!({ "origin": self.brief.browser_scope.page() }))
    }

    /// The time that a person takes does not count.
    async fn out_of_patience(&self, page: &Page<H>) {
        self.host().sleep(LOAD_LIMIT).await;
        if page.deciding.count() > 0 {
            self.host().within(self.settings.approval, page.deciding.all_done()).await;
            self.host().sleep(LOAD_LIMIT).await;
        }
    }
}

/// Whether the field took it. One may reformat what it is given, so any new value counts.
async fn enter<H: Host>(browser: &Browser<H>, field: &Element, text: &str) -> io::Result<bool> {
    let (before, is_list) = browser.value_of(field).await?;
    if is_list {
        browser.choose(field, text).await?
    } else {
        browser.fill(field, text).await?
    }
    // A page that has moved on has taken it.
    let Ok((after, _)) = browser.value_of(field).await else { return Ok(true) };
    if is_list {
        return Ok(after.to_lowercase() == text.to_lowercase());
    }
    let is_masked =
        after.chars().count() == text.chars().count() && after.chars().all(|c| c == '•');
    Ok(after == text || is_masked || (after != before && !after.is_empty()))
}
