//! The broker's socket: one call on each connection (CAP-7).
//!
//! Nothing but a head is read before its token has been checked. Callers with a token wait their
//! turn when the broker is busy, and no connection can hold up another's accepting.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use subtle::ConstantTimeEq;

use super::denial::Limit;
use super::lobby::Seat;
use super::memory::Claim;
use super::refusals::Attempt;
use super::reply::Reply;
use super::{Broker, Role, ToolError};
use crate::agent::json_size;
use crate::host::{Host, Stream};
use crate::net::http::{BodyError, HeadError, Request, Wire, read_body};

/// For a caller to send its call, and again to take the reply.
pub(super) const CALLER_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_HEAD: usize = 16 << 10;

impl<H: Host> Broker<H> {
    /// Answers calls until the run is cut.
    pub(crate) fn serve(self: &Arc<Self>, listener: H::LocalListener) {
        self.spawn(|broker| async move {
            loop {
                let (stream, _) = broker.state.accept(&listener).await;
                let seat = broker.lobby.enter(broker.host()).await;
                broker.spawn(|broker| async move { broker.attend(Wire::new(stream), seat).await });
            }
        });
    }

    async fn attend(&self, mut wire: Wire<impl Stream>, seat: Seat) {
        let Some(caller) = self.lobby.idle(self.read_head(&mut wire)).await else { return };
        let (role, request) = match caller {
            Ok(caller) => caller,
            Err(denial) => return self.turn_away(wire, seat, denial).await,
        };
        let Some(Ok(turn)) = self.host().within(self.wait_limit, self.calls.acquire()).await else {
            let denial = ToolError::TooMany(Limit::Calls(self.limits.calls));
            let denial = self.log_refusal(&Attempt::of(&request), denial).await;
            return self.turn_away(wire, seat, denial).await;
        };
        drop(seat);
        Box::pin(self.answer(&mut wire, role, request)).await;
        drop(turn);
        // The reply is on its way, so a caller that is slow to close holds up no call.
        if let Some(_seat) = self.lobby.try_enter() {
            self.lobby.idle(self.host().within(CALLER_TIMEOUT, wire.close())).await;
        }
    }

    async fn read_head(&self, wire: &mut Wire<impl Stream>) -> Result<(Role, Request), ToolError> {
        let parse = |bytes: &[u8]| match Request::parse(&bytes[..bytes.len().min(MAX_HEAD)]) {
            Ok(None) if bytes.len() >= MAX_HEAD => Err(HeadError::TooLarge),
            parsed => parsed,
        };
        let request = match self.host().within(CALLER_TIMEOUT, wire.incoming().head(parse)).await {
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
        if is(&self.actor_token) {
            Some(Role::Actor)
        } else if self.reader_token.as_ref().is_some_and(is) {
            Some(Role::Reader)
        } else {
            None
        }
    }

    async fn turn_away(&self, mut wire: Wire<impl Stream>, _seat: Seat, denial: ToolError) {
        let parting = async {
            if Reply::new(Err(denial)).send(&wire.stream).await.is_ok() {
                wire.close().await;
            }
        };
        self.lobby.idle(self.host().within(CALLER_TIMEOUT, parting)).await;
    }

    async fn answer(&self, wire: &mut Wire<impl Stream>, role: Role, request: Request) {
        let claim = self.pool.claim();
        let mut attempt = Attempt::of(&request);
        let outcome = async {
            let arguments = self.read_arguments(wire, &request, &claim).await?;
            claim.resize(self.call_cost(attempt.tool, &arguments)).await?;
            attempt.note(&arguments);
            self.call(role, attempt.tool, arguments, &claim).await
        };
        let reply = Reply::new(match outcome.await {
            Ok(answer) => Ok(answer),
            Err(denial) => Err(self.log_refusal(&attempt, denial).await),
        });
        // A caller may be slow to read, so all that the reply does not need is freed first.
        if reply.size() < claim.bytes() {
            let _ = claim.resize(reply.size()).await;
        }
        self.host().within(CALLER_TIMEOUT, reply.send(&wire.stream)).await;
    }

    async fn read_arguments(
        &self,
        wire: &mut Wire<impl Stream>,
        request: &Request,
        claim: &Claim<H>,
    ) -> Result<Value, ToolError> {
        let reserve = |size| async move {
            if size > self.limits.call {
                return Err(ToolError::TooLarge(Limit::Call(self.limits.call)));
            }
            claim.resize(size).await
        };
        let reading = read_body(wire, request, reserve);
        let body = match self.host().within(self.wait_limit + CALLER_TIMEOUT, reading).await {
            Some(Ok(body)) => body,
            Some(Err(BodyError::NoRoom(denial))) => return Err(denial),
            Some(Err(BodyError::Invalid)) | None => return Err(invalid_request()),
        };
        if body.is_empty() {
            return Ok(Value::Object(Default::default()));
        }
        claim.resize(body.len() + json_size::parsing_size(&body)).await?;
        serde_json::from_slice(&body).map_err(ToolError::wrong_arguments)
    }
}

fn invalid_request() -> ToolError {
    ToolError::bad_call("Send one whole and valid HTTP request.")
}
