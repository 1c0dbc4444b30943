//! The browser's one tab.
//!
//! - `state`: what the tab may do without a question, as a pure state machine.
//! - `requests`: stops each request that a page makes, and has it decided on.
//! - `turn`: what a tool does with the tab, one tool at a time.
//! - `sign_in`, `accounts`: typing a stored login, and noticing a link that replaces one.

mod accounts;
mod requests;
mod sign_in;
mod state;
mod turn;

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::Notify;

pub(super) use state::Input;
pub(super) use turn::Turn;

use super::action::{Action, Login};
use super::agent_run::AgentRun;
use super::judge::Judge;
use super::sources::SourceTracker;
use crate::access::browser_scope::BrowserScope;
use crate::agent::chromium::{Browser, Challenger, Event};
use crate::host::Host;
use crate::policy::Origin;
use crate::sync::{Tasks, locked};
use accounts::Suspects;
use state::TabState;

pub(super) struct Tab<H: Host> {
    run: Arc<AgentRun<H>>,
    judge: Arc<Judge<H>>,
    sources: Arc<SourceTracker>,
    pub(super) browser: Browser<H>,
    state: Mutex<TabState>,
    suspects: Mutex<Suspects>,
    /// Told of each new document.
    arrival: Notify,
    /// Requests that wait for a decision, which may be a person's.
    deciding: Tasks,
    turn: tokio::sync::Mutex<()>,
}

impl<H: Host> Tab<H> {
    /// Starts hearing the browser, until the run is cut.
    pub(super) fn start(
        run: Arc<AgentRun<H>>,
        judge: Arc<Judge<H>>,
        sources: Arc<SourceTracker>,
        browser: Browser<H>,
    ) -> Arc<Self> {
        let tab = Arc::new(Self {
            run,
            judge,
            sources,
            browser,
            state: Mutex::default(),
            suspects: Mutex::default(),
            arrival: Notify::new(),
            deciding: Tasks::default(),
            turn: tokio::sync::Mutex::default(),
        });
        let own = Arc::clone(&tab);
        tab.run.spawn(async move { own.browser.listen(|event| own.hear(event)).await });
        tab
    }

    /// Returns the number of the profile's cookies that the browser would not take.
    pub(super) async fn open(&self) -> io::Result<usize> {
        self.browser.open_tab().await?;
        self.browser.import_cookies(&self.run.scope.profile.cookies).await
    }

    /// The origin that the tab shows, or is on its way to.
    pub(super) fn origin(&self) -> Option<Origin> {
        self.scope().page()
    }

    /// The action as the browser carries it out: with its cookies, which it sends by itself.
    pub(super) fn with_cookies(&self, action: Action) -> Action {
        let is_signed_in = self.run.scope.profile.shares_cookies_with(&action.origin);
        Action { login: if is_signed_in { Login::Cookies } else { Login::None }, ..action }
    }

    /// Nothing is heard while this runs, so whatever waits for the browser gets a task of its own.
    fn hear(self: &Arc<Self>, event: Event) {
        let tab = Arc::clone(self);
        match event {
            Event::LoadStarted => self.state().load_started(),
            Event::LoadStopped => self.state().load_stopped(),
            Event::Arrived(shown) => {
                self.state().arrived(shown);
                self.arrival.notify_waiters();
            }
            Event::Request(mut request) => {
                let room = self.make_room(&mut request);
                self.run.spawn(async move { tab.resolve(request, room).await });
            }
            Event::Challenge { request, by } => {
                self.run.spawn(async move { tab.answer_challenge(&request, by).await });
            }
            Event::Dialog => self.run.spawn(async move { tab.browser.accept_dialog().await }),
            // Reading them deletes the replaced one, which the page's scripts would see otherwise.
            Event::CookieReplaced => {
                self.run.spawn(async move { drop(tab.browser.cookies().await) })
            }
        }
    }

    /// A site that asks for a login must not get the proxy's.
    async fn answer_challenge(&self, request: &str, by: Challenger) {
        let binding = &self.run.binding;
        let login = (by == Challenger::Proxy).then_some((&*binding.run, &*binding.secret));
        self.browser.answer_challenge(request, login).await;
    }

    fn state(&self) -> MutexGuard<'_, TabState> {
        locked(&self.state)
    }

    fn scope(&self) -> &BrowserScope {
        &self.run.scope.browser_scope
    }
}
