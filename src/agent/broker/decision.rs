//! The decision that every action goes through: destination, content, authority, record (DAT-1, DAT-5).

use serde_json::{Value, json};
use tokio::sync::SemaphorePermit;

use super::action::Action;
use super::denial::Limit;
use super::{Broker, ToolError};
use crate::agent::json_size;
use crate::host::Host;
use crate::policy::{Concern, Refusal, concern};
use crate::proxy;
use crate::sync::locked;
use crate::telemetry::audit::{Date, Line, Recorded};

/// An action that may be carried out.
pub(super) struct Cleared {
    pub(super) digest: String,
    pub(super) was_approved: bool,
}

impl<H: Host> Broker<H> {
    pub(super) async fn decide(&self, action: &Action) -> Result<Cleared, ToolError> {
        let digest = action.digest(&self.digest_key);
        let verdict = self.judge(action, &digest).await;
        self.record(action, &digest, verdict)
            .await
            .map(|was_approved| Cleared { digest, was_approved })
    }

    /// Whether a person approved it.
    async fn judge(&self, action: &Action, digest: &str) -> Result<bool, ToolError> {
        self.screen(action)?;
        let Some(concern) = self.concern(action) else { return Ok(false) };
        self.ask_a_person(action, concern, digest).await?;
        let approved = &mut locked(&self.context).approved;
        if !approved.contains(&action.origin) {
            approved.push(action.origin.clone());
        }
        Ok(true)
    }

    /// What no approval overrides. It comes before any lookup, because a name can carry data.
    pub(super) fn screen(&self, action: &Action) -> Result<(), ToolError> {
        if self.brief.browser_scope.marks.forbid(&action.content(), Some(&action.origin)) {
            return Err(Refusal::Sensitive.into());
        }
        Ok(proxy::would_admit(&self.state, &self.binding, &action.origin)?)
    }

    pub(super) fn concern(&self, action: &Action) -> Option<Concern> {
        let Action { act, origin, sources, .. } = action;
        let is_search = self.settings.search_origin() == Some(origin);
        let is_known = self.brief.sites.contains(origin)
            || is_search
            || locked(&self.context).approved.contains(origin);
        concern(*act, origin, is_known, sources)
    }

    /// An allowed action stands only once its line is written (AUD-1).
    pub(super) async fn record(
        &self,
        action: &Action,
        digest: &str,
        verdict: Result<bool, ToolError>,
    ) -> Result<bool, ToolError> {
        let reason = verdict.as_ref().err().map(ToolError::reason);
        let line = Line::Tool {
            run: &self.binding.run,
            tool: action.tool,
            method: proxy::loggable_method(&action.method),
            // The marked value may be in the name.
            origin: Some(&action.origin).filter(|_| reason != Some(Refusal::Sensitive.reason())),
            digest: Some(digest),
            verdict: if verdict.is_ok() { "allow" } else { "refuse" },
            reason,
            approved: matches!(verdict, Ok(true)),
        };
        let recorded = self.state.audit.write(&line).await;
        let was_approved = verdict.map_err(ToolError::logged)?;
        if recorded != Recorded::Written {
            return Err(ToolError::from(Refusal::AuditUnavailable).logged());
        }
        Ok(was_approved)
    }

    async fn ask_a_person(
        &self,
        action: &Action,
        concern: Concern,
        digest: &str,
    ) -> Result<(), ToolError> {
        if !self.brief.has_approver {
            return Err(ToolError::ApprovalNeeded);
        }
        let Action { tool, method, url, origin, fields, body, login, sources, .. } = action;
        let hidden =
            |bytes: &[u8]| self.secrets.hide(bytes.to_vec()).ok_or(ToolError::AnswerWithheld);
        let text = |text: &str| {
            hidden(text.as_bytes()).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let shown = hidden(&body[..body.len().min(self.limits.shown)])?;
        // A form that was sent by `GET` leaves its password in the next URL or `Referer`.
        let url = text(url.as_str())?;
        let fields = fields
            .iter()
            .map(|(name, value)| Ok((name, text(value)?)))
            .collect::<Result<Vec<_>, ToolError>>()?;
        let host = self.host();
        let limit = self.settings.approval;
        let mut question = json!({
            "run": self.binding.run, "concern": concern, "tool": tool, "origin": origin, "sources": sources, "login": login,
            "method": method, "url": url, "headers": fields, "bytes_not_shown": body.len().saturating_sub(self.limits.shown),
            "digest": digest,
        });
        match String::from_utf8(shown) {
            Ok(text) => question["body"] = text.into(),
            Err(not_text) => {
                question["body_base64"] = data_encoding::BASE64.encode(not_text.as_bytes()).into()
            }
        }
        let _room = self.room_for(&question).await?;
        question["expires"] = json!(Date(host.date() + limit));
        let mut question = self.approvals.ask(host, question);
        host.report(&format!("the run {} waits for `egress-gateway approve`", self.binding.run));
        match host.within(limit, &mut question.answer).await {
            Some(Ok(true)) => Ok(()),
            Some(_) => Err(ToolError::ApprovalDenied),
            None => Err(ToolError::ApprovalExpired),
        }
    }

    /// While the open questions fill their share of memory, a new one waits for an answer to them.
    async fn room_for(&self, question: &Value) -> Result<SemaphorePermit<'_>, ToolError> {
        let limit = Limit::Questions(self.limits.questions);
        let size = json_size::written_size(question) + json_size::held_size(&question["headers"]);
        if size > self.limits.questions {
            return Err(ToolError::TooLarge(limit));
        }
        let waiting = self.question_room.acquire_many(size as u32);
        match self.host().within(self.wait_limit, waiting).await {
            Some(Ok(room)) => Ok(room),
            _ => Err(ToolError::TooMany(limit)),
        }
    }
}
