//! The broker's socket: one call on each connection (CAP-7).
//!
//! Nothing but a head is read before its token has been checked. Callers with a token wait their
//! turn when the broker is busy, and no connection can hold up another's accepting.

mod lobby;
mod reply;

use std::sync::Arc;

use serde_json::Value;
use subtle::ConstantTimeEq;
use tokio::sync::Semaphore;

use super::agent_run::{AgentRun, CALLER_TIMEOUT};
use super::call::{Role, Tool};
use super::error::{Limit, ToolError};
use super::judge::{Attempt, Judge};
use super::memory::Claim;
use super::tools::Tools;
use crate::agent::json_size;
use crate::host::{Host, Stream};
use crate::net::http::{BodyError, HeadError, Request, Wire, read_body};
use lobby::{Lobby, Seat};
use reply::Reply;

const MAX_HEAD: usize = 16 << 10;

pub(super) struct Transport<H: Host> {
    run: Arc<AgentRun<H>>,
    judge: Arc<Judge<H>>,
    tools: Tools<H>,
    pub(super) tokens: Tokens,
    lobby: Lobby,
    /// A permit for each call that may be in progress.
    calls: Semaphore,
}

/// The bearer token of each role.
#[derive(Clone)]
pub(crate) struct Tokens {
    pub(crate) actor: String,
    pub(crate) reader: Option<String>,
}

impl<H: Host> Transport<H> {
    pub(super) fn new(run: Arc<AgentRun<H>>, judge: Arc<Judge<H>>, tools: Tools<H>) -> Self {
        let token = || run.host().random_text();
        Self {
            tokens: Tokens { actor: token(), reader: run.scope.has_reader.then(token) },
            lobby: Lobby::new(run.limits.idle_connections),
            calls: Semaphore::new(run.limits.calls),
            run,
            judge,
            tools,
        }
    }

    /// Answers calls until the run is cut.
    pub(super) fn serve(self: &Arc<Self>, listener: H::LocalListener) {
        let transport = Arc::clone(self);
        self.run.spawn(async move {
            loop {
                let (stream, _) = transport.run.state.accept(&listener).await;
                let seat = transport.lobby.enter(transport.run.host()).await;
                let own = Arc::clone(&transport);
                transport.run.spawn(async move { own.attend(Wire::new(stream), seat).await });
            }
        });
    }

    async fn attend(&self, mut wire: Wire<impl Stream>, seat: Seat) {
        let Some(caller) = self.lobby.idle(self.read_head(&mut wire)).await else { return };
        let (role, request) = match caller {
            Ok(caller) => caller,
            Err(error) => return self.turn_away(wire, seat, error).await,
        };
        let Some(Ok(permit)) =
            self.run.host().within(self.run.wait_limit, self.calls.acquire()).await
        else {
            let error = ToolError::TooMany(Limit::Calls(self.run.limits.calls));
            let error = self.judge.log_refusal(&Attempt::of(tool_of(&request)), error).await;
            return self.turn_away(wire, seat, error).await;
        };
        drop(seat);
        Box::pin(self.answer(&mut wire, role, request)).await;
        drop(permit);
        // The reply is on its way, so a caller that is slow to close holds up no call.
        if let Some(_seat) = self.lobby.try_enter() {
            self.lobby.idle(self.run.host().within(CALLER_TIMEOUT, wire.close())).await;
        }
    }

    async fn read_head(&self, wire: &mut Wire<impl Stream>) -> Result<(Role, Request), ToolError> {
        let parse = |bytes: &[u8]| match Request::parse(&bytes[..bytes.len().min(MAX_HEAD)]) {
            Ok(None) if bytes.len() >= MAX_HEAD => Err(HeadError::TooLarge),
            parsed => parsed,
        };
        let request =
            match self.run.host().within(CALLER_TIMEOUT, wire.incoming().head(parse)).await {
                Some(Ok(Some(request))) => request,
                Some(Err(HeadError::TooLarge)) => {
                    return Err(ToolError::TooLarge(Limit::Head(MAX_HEAD)));
                }
                _ => return Err(invalid_request()),
            };
        let role = self.role_of(&request).ok_or(ToolError::Unauthorized)?;
        Ok((role, request))
    }

    fn role_of(&self, request: &Request) -> Option<Role> {
        let token = request.fields.values("authorization").next()?.strip_prefix(b"Bearer ")?;
        let is = |own: &String| bool::from(own.as_bytes().ct_eq(token));
        if is(&self.tokens.actor) {
            Some(Role::Actor)
        } else if self.tokens.reader.as_ref().is_some_and(is) {
            Some(Role::Reader)
        } else {
            None
        }
    }

    async fn turn_away(&self, mut wire: Wire<impl Stream>, _seat: Seat, error: ToolError) {
        let parting = async {
            if Reply::new(Err(error)).send(&wire.stream).await.is_ok() {
                wire.close().await;
            }
        };
        self.lobby.idle(self.run.host().within(CALLER_TIMEOUT, parting)).await;
    }

    async fn answer(&self, wire: &mut Wire<impl Stream>, role: Role, request: Request) {
        let claim = self.run.pool.claim();
        let tool = tool_of(&request);
        let mut attempt = Attempt::of(tool);
        let outcome = async {
            let arguments = self.read_arguments(wire, &request, &claim).await?;
            claim.resize(self.tools.cost(tool, &arguments)).await?;
            attempt.note(&arguments);
            self.tools.call(role, tool, arguments, &claim).await
        };
        let reply = Reply::new(match outcome.await {
            Ok(answer) => Ok(answer),
            Err(error) => Err(self.judge.log_refusal(&attempt, error).await),
        });
        // A caller may be slow to read, so all that the reply does not need is freed first.
        if reply.size() < claim.bytes() {
            let _ = claim.resize(reply.size()).await;
        }
        self.run.host().within(CALLER_TIMEOUT, reply.send(&wire.stream)).await;
    }

    async fn read_arguments(
        &self,
        wire: &mut Wire<impl Stream>,
        request: &Request,
        claim: &Claim<H>,
    ) -> Result<Value, ToolError> {
        let reserve = |size| async move {
            if size > self.run.limits.call {
                return Err(ToolError::TooLarge(Limit::Call(self.run.limits.call)));
            }
            claim.resize(size).await
        };
        let reading = read_body(wire, request, reserve);
        let body = match self.run.host().within(self.run.wait_limit + CALLER_TIMEOUT, reading).await
        {
            Some(Ok(body)) => body,
            Some(Err(BodyError::NoRoom(error))) => return Err(error),
            Some(Err(BodyError::Invalid)) | None => return Err(invalid_request()),
        };
        if body.is_empty() {
            return Ok(Value::Object(Default::default()));
        }
        claim.resize(body.len() + json_size::parsing_size(&body)).await?;
        serde_json::from_slice(&body).map_err(ToolError::wrong_arguments)
    }
}

fn tool_of(request: &Request) -> Option<Tool> {
    request.target.trim_start_matches('/').parse().ok()
}

fn invalid_request() -> ToolError {
    ToolError::bad_call("Send one whole and valid HTTP request.")
}
