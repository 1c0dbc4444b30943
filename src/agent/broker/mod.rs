//! The trusted sender. An agent asks it for things on its run's own socket, and it alone sees both
//! the plain bytes and where they go.
//!
//! Every sender makes an `action`, and `decision` judges it. Nothing here can answer an approval,
//! issue a grant or show a secret (DAT-6).

mod account;
mod action;
mod approvals;
mod charset;
mod context;
mod cost;
mod decision;
mod denial;
mod gate;
mod hiding;
mod html;
mod intent;
mod limits;
mod lobby;
mod login;
mod memory;
mod page;
mod redirect;
mod references;
mod refusals;
mod render;
mod reply;
mod sender;
mod session;
mod socket;
mod tools;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ring::hmac;
use tokio::sync::Semaphore;

pub(crate) use approvals::Approvals;
pub(crate) use limits::browser_message_limit;

use crate::access::binding::Binding;
use crate::access::browser_scope::BrowserScope;
use crate::agent::chromium::Browser;
use crate::agent::profile::{Jar, Profile};
use crate::config::RunSettings;
use crate::host::Host;
use crate::policy::{Marks, Origin};
use crate::state::State;
use crate::sync::unless;
use context::Context;
use denial::ToolError;
use intent::Intents;
use limits::Limits;
use lobby::Lobby;
use memory::Pool;
use page::Page;
use references::References;

/// What the user has given a run. Nothing that happens in the run adds to it.
pub(crate) struct AgentScope {
    /// Where the task is meant to go.
    pub(crate) sites: Vec<Origin>,
    pub(crate) profile: Profile,
    pub(crate) browser_scope: Arc<BrowserScope>,
    pub(crate) has_reader: bool,
    pub(crate) has_approver: bool,
}

pub(crate) struct Broker<H: Host> {
    state: Arc<State<H>>,
    binding: Arc<Binding<H>>,
    approvals: Arc<Approvals>,
    settings: Arc<RunSettings>,
    brief: AgentScope,
    /// The profile's passwords and credentials, which are cut out of all that the agent gets.
    secrets: Marks,
    digest_key: hmac::Key,
    pub(crate) actor_token: String,
    pub(crate) reader_token: Option<String>,
    context: Mutex<Context>,
    /// What sites have set for the run's logins, if there is no browser to keep that.
    cookies_set: Mutex<Jar>,
    intents: Mutex<Intents>,
    references: Mutex<References>,
    page: Option<Page<H>>,
    limits: Limits,
    /// For a call's turn, and for memory. The call in the way may be waiting for a person.
    wait_limit: Duration,
    lobby: Lobby,
    calls: Semaphore,
    pool: Arc<Pool<H>>,
    /// A permit for each byte of the open questions' JSON.
    question_room: Semaphore,
}

/// Who is calling (ZON-4).
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    Actor,
    Reader,
}

impl<H: Host> Broker<H> {
    pub(crate) fn new(
        state: Arc<State<H>>,
        binding: Arc<Binding<H>>,
        approvals: Arc<Approvals>,
        settings: Arc<RunSettings>,
        brief: AgentScope,
        browser: Option<Browser<H>>,
    ) -> Self {
        let token = || state.host.random_text();
        let limits = Limits::new(settings.memory, browser.is_some(), brief.has_reader);
        let wait_limit = settings.approval + socket::CALLER_TIMEOUT;
        Self {
            secrets: Marks::with_secrets(
                [],
                brief.profile.own_secrets().map(|(secret, _)| (secret, Vec::new())),
            ),
            digest_key: hmac::Key::new(hmac::HMAC_SHA256, token().as_bytes()),
            actor_token: token(),
            reader_token: brief.has_reader.then(token),
            context: Mutex::default(),
            cookies_set: Mutex::default(),
            intents: Mutex::default(),
            references: Mutex::new(References::new(limits.references)),
            page: browser.map(Page::new),
            limits,
            wait_limit,
            lobby: Lobby::new(limits.idle_connections),
            calls: Semaphore::new(limits.calls),
            pool: Pool::new(state.host.clone(), limits.pool, wait_limit),
            question_room: Semaphore::new(limits.questions),
            state,
            binding,
            approvals,
            settings,
            brief,
        }
    }

    /// A task that ends with the run's egress, and that its teardown waits for.
    fn spawn<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        task: impl FnOnce(Arc<Self>) -> F,
    ) {
        let own = Arc::clone(self);
        let using = self.binding.users.enter();
        let work = task(Arc::clone(self));
        self.host().spawn(async move {
            let _ = unless(own.binding.ended(own.host()), work).await;
            drop(using);
        });
    }

    fn host(&self) -> &H {
        &self.state.host
    }
}
