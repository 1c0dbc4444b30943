//! Puts an action to a person: exactly as it is, but for the run's secrets (ZON-3).

use std::sync::Arc;

use serde_json::json;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Approvals, Question};
use crate::agent::broker::action::Action;
use crate::agent::broker::agent_run::AgentRun;
use crate::agent::broker::answer::Body;
use crate::agent::broker::error::{Limit, ToolError};
use crate::agent::broker::redactor::Redactor;
use crate::agent::json_size;
use crate::host::Host;
use crate::policy::Concern;
use crate::telemetry::audit::Date;

pub(super) struct Asker<H: Host> {
    run: Arc<AgentRun<H>>,
    redactor: Arc<Redactor>,
    approvals: Arc<Approvals>,
    /// A permit for each byte of the open questions' JSON.
    room: Semaphore,
}

impl<H: Host> Asker<H> {
    pub(super) fn new(
        run: Arc<AgentRun<H>>,
        redactor: Arc<Redactor>,
        approvals: Arc<Approvals>,
    ) -> Self {
        Self { room: Semaphore::new(run.limits.questions), run, redactor, approvals }
    }

    /// Succeeds only if a person says yes in time.
    pub(super) async fn ask(
        &self,
        action: &Action,
        concern: Concern,
        digest: &str,
    ) -> Result<(), ToolError> {
        if !self.run.scope.has_approver {
            return Err(ToolError::ApprovalNeeded);
        }
        let host = self.run.host();
        let limit = self.run.settings.approval;
        let mut question = self.question(action, concern, digest)?;
        let _room = self.room_for(&question).await?;
        question.expires = Date(host.date() + limit).to_string();
        let mut question = self.approvals.ask(host, question);
        let run = &self.run.binding.run;
        host.report(&format!("the run {run} waits for `egress-gateway approve`"));
        match host.within(limit, &mut question.answer).await {
            Some(Ok(true)) => Ok(()),
            Some(_) => Err(ToolError::ApprovalDenied),
            None => Err(ToolError::ApprovalExpired),
        }
    }

    fn question(
        &self,
        action: &Action,
        concern: Concern,
        digest: &str,
    ) -> Result<Question, ToolError> {
        let Action { initiator, method, url, origin, fields, body, login, sources, .. } = action;
        let hidden = |bytes: &[u8]| self.redactor.without_secrets(bytes.to_vec(), &[]);
        let text = |text: &str| {
            hidden(text.as_bytes()).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let shown_length = self.redactor.safe_length(body, self.run.limits.shown);
        let shown = hidden(&body[..shown_length])?;
        // A form that was sent by `GET` leaves its password in the next URL or `Referer`.
        let url = text(url.as_str())?;
        let headers = fields
            .iter()
            .map(|(name, value)| Ok((name.clone(), text(value)?)))
            .collect::<Result<Vec<_>, ToolError>>()?;
        let (text_body, body_base64) = match Body::from(shown) {
            Body::Text(text) => (Some(text), None),
            Body::Base64(encoded) => (None, Some(encoded)),
        };
        Ok(Question {
            // These three are set when it is put.
            id: String::new(),
            number: 0,
            expires: String::new(),
            run: self.run.binding.run.clone(),
            tool: initiator.name().to_owned(),
            concern,
            sources: sources.clone(),
            login: login.clone(),
            origin: origin.clone(),
            method: method.clone(),
            url,
            headers,
            body: text_body,
            body_base64,
            bytes_not_shown: body.len() - shown_length,
            digest: digest.to_owned(),
        })
    }

    /// While the open questions fill their share of memory, a new one waits for an answer to them.
    async fn room_for(&self, question: &Question) -> Result<SemaphorePermit<'_>, ToolError> {
        let share = self.run.limits.questions;
        let size =
            json_size::written_size(question) + json_size::held_size(&json!(question.headers));
        if size > share {
            return Err(ToolError::TooLarge(Limit::Questions(share)));
        }
        let waiting = self.room.acquire_many(size as u32);
        match self.run.host().within(self.run.wait_limit, waiting).await {
            Some(Ok(room)) => Ok(room),
            _ => Err(ToolError::TooMany(Limit::Questions(share))),
        }
    }
}
