//! The trusted sender. An agent asks it for things on its run's own socket, and it alone sees both
//! the plain bytes and where they go.
//!
//! Every sender makes an `action`, and `decision` judges it. Nothing here can answer an approval,
//! issue a grant or show a secret (DAT-6).

mod account;
mod action;
mod approvals;
mod context;
mod decision;
mod denial;
mod gate;
mod html;
mod intent;
mod login;
mod page;
mod render;
mod sender;
mod tools;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ring::hmac;
use serde_json::json;
use subtle::ConstantTimeEq;

pub(crate) use approvals::Approvals;

use crate::binding::Binding;
use crate::browser::Browser;
use crate::config::RunSettings;
use crate::host::{Host, Stream};
use crate::http::{Reply, Request, Wire, read_request};
use crate::policy::{Marks, Origin};
use crate::profile::Profile;
use crate::reach::Reach;
use crate::state::State;
use crate::sync::{Tasks, unless};
use context::Context;
use denial::Denial;
use intent::Intents;
use page::Page;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const LARGEST_CALL: usize = 128 << 20;
const MOST_CALLS: usize = 16;

/// What the user has given a run. Nothing that happens in the run adds to it.
pub(crate) struct Brief {
    /// Where the task is meant to go.
    pub(crate) sites: Vec<Origin>,
    pub(crate) profile: Profile,
    pub(crate) reach: Arc<Reach>,
    pub(crate) has_reader: bool,
    pub(crate) has_approver: bool,
}

pub(crate) struct Broker<H: Host> {
    state: Arc<State<H>>,
    binding: Arc<Binding<H>>,
    approvals: Arc<Approvals>,
    settings: Arc<RunSettings>,
    brief: Brief,
    /// The profile's passwords and credentials, which are cut out of all that the agent gets.
    secrets: Marks,
    digest_key: hmac::Key,
    pub(crate) actor_token: String,
    pub(crate) reader_token: Option<String>,
    context: Mutex<Context>,
    intents: Mutex<Intents>,
    page: Option<Page<H>>,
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
        brief: Brief,
        browser: Option<Browser<H>>,
    ) -> Self {
        let token = || state.host.random_text();
        Self {
            secrets: Marks::new(
                brief.profile.own_secrets().map(|(secret, _)| (secret, Vec::new())),
            ),
            digest_key: hmac::Key::new(hmac::HMAC_SHA256, token().as_bytes()),
            actor_token: token(),
            reader_token: brief.has_reader.then(token),
            context: Mutex::default(),
            intents: Mutex::default(),
            page: browser.map(Page::new),
            state,
            binding,
            approvals,
            settings,
            brief,
        }
    }

    /// Answers calls until the run is cut.
    pub(crate) fn serve(self: &Arc<Self>, listener: H::LocalListener) {
        self.spawn(|broker| async move {
            let calls = Tasks::default();
            loop {
                let (stream, _) = broker.state.accept(&listener).await;
                if calls.count() < MOST_CALLS {
                    let running = calls.enter();
                    broker.spawn(|broker| async move {
                        broker.answer(stream).await;
                        drop(running);
                    });
                } else {
                    broker.reply(&mut Wire::new(stream), Denial::TooMany.into()).await;
                }
            }
        });
    }

    async fn answer(&self, stream: impl Stream) {
        let mut wire = Wire::new(stream);
        let reply = match self
            .host()
            .within(TIME_LIMIT, read_request(&mut wire, LARGEST_CALL))
            .await
            .flatten()
        {
            Some((request, body)) => Box::pin(self.carry_out(&request, body)).await,
            None => Denial::BadCall(
                "Send one valid HTTP request, with a body of at most 128 MiB.".to_owned(),
            )
            .into(),
        };
        self.reply(&mut wire, reply).await;
    }

    async fn carry_out(&self, request: &Request, body: Vec<u8>) -> Reply {
        let outcome = match self.role_of(request) {
            Some(role) => self.call(role, request.target.trim_start_matches('/'), body).await,
            None => Err(Denial::Unauthorized),
        };
        outcome.map_or_else(Reply::from, |answer| Reply::json("200 OK", &answer))
    }

    async fn reply(&self, wire: &mut Wire<impl Stream>, reply: Reply) {
        self.host().within(TIME_LIMIT, reply.send(wire)).await;
    }

    fn role_of(&self, request: &Request) -> Option<Role> {
        let token = request.fields.values("authorization").next()?.strip_prefix(b"Bearer ")?;
        let is = |own: &String| bool::from(own.as_bytes().ct_eq(token));
        is(&self.actor_token).then_some(Role::Actor).or(self
            .reader_token
            .as_ref()
            .is_some_and(is)
            .then_some(Role::Reader))
    }

    /// A task that ends with the run's egress, and that its teardown waits for.
    fn spawn<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        task: impl FnOnce(Arc<Self>) -> F,
    ) {
        let (own, using, work) =
            (Arc::clone(self), self.binding.users.enter(), task(Arc::clone(self)));
        self.host().spawn(async move {
            let _ = unless(own.binding.ended(own.host()), work).await;
            drop(using);
        });
    }

    fn host(&self) -> &H {
        &self.state.host
    }
}

impl From<Denial> for Reply {
    fn from(denial: Denial) -> Self {
        Self::json(
            denial.status(),
            &json!({ "reason": denial.reason(), "error": denial.to_string() }),
        )
    }
}
