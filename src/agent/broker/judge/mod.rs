//! The decision that every action goes through: content, destination, authority, record (DAT-1, DAT-5).

mod approvals;
mod intents;
mod question;
mod refusals;

use std::sync::{Arc, Mutex};

use ring::hmac;

pub(crate) use approvals::Approvals;
pub use approvals::Question;
pub(super) use refusals::Attempt;

use super::action::Action;
use super::agent_run::AgentRun;
use super::error::ToolError;
use super::redactor::Redactor;
use crate::host::Host;
use crate::policy::{Concern, Origin, Refusal, concern};
use crate::proxy;
use crate::sync::locked;
use crate::telemetry::audit::{Line, Recorded};
use intents::Intents;
use question::Asker;

pub(super) struct Judge<H: Host> {
    run: Arc<AgentRun<H>>,
    asker: Asker<H>,
    digest_key: hmac::Key,
    /// Origins that a person has approved an action at.
    approved: Mutex<Vec<Origin>>,
    intents: Mutex<Intents>,
}

/// On whose word an action may be carried out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Allowed {
    Unasked,
    ByPerson,
}

/// An action that may be carried out.
pub(super) struct Authorization {
    digest: String,
    allowed: Allowed,
}

impl<H: Host> Judge<H> {
    pub(super) fn new(
        run: Arc<AgentRun<H>>,
        redactor: Arc<Redactor>,
        approvals: Arc<Approvals>,
    ) -> Self {
        Self {
            asker: Asker::new(Arc::clone(&run), redactor, approvals),
            digest_key: hmac::Key::new(hmac::HMAC_SHA256, run.host().random_text().as_bytes()),
            approved: Mutex::default(),
            intents: Mutex::default(),
            run,
        }
    }

    /// The whole decision, which may wait for a person.
    pub(super) async fn decide(&self, action: &Action) -> Result<Authorization, ToolError> {
        let digest = self.digest(action);
        let verdict = self.weigh(action, &digest).await;
        let allowed = self.record(action, &digest, verdict).await?;
        Ok(Authorization { digest, allowed })
    }

    /// For an action that needs nobody's approval. It is screened and recorded all the same.
    pub(super) async fn allow_unasked(&self, action: &Action) -> Result<(), ToolError> {
        let verdict = self.screen(action).map(|()| Allowed::Unasked);
        self.record(action, &self.digest(action), verdict).await.map(drop)
    }

    /// Records a refusal. If screening refuses the action too, that is the reason.
    pub(super) async fn refuse(&self, action: &Action, error: ToolError) -> Result<(), ToolError> {
        // Its name may be a secret, which must stay out of the log.
        let error = self.screen(action).err().unwrap_or(error);
        self.record(action, &self.digest(action), Err(error)).await.map(drop)
    }

    /// Refuses an action that would carry a marked value in `text`, besides its own content.
    pub(super) async fn screen_addition(
        &self,
        action: &Action,
        text: &str,
    ) -> Result<(), ToolError> {
        if self.run.scope.browser_scope.marks.forbid(&[text], Some(&action.origin)) {
            self.record(action, &self.digest(action), Err(Refusal::Sensitive.into())).await?;
        }
        Ok(())
    }

    /// Whether it would be allowed without a question. This is no decision, and leaves no record.
    pub(super) fn would_allow_unasked(&self, action: &Action) -> bool {
        self.screen(action).is_ok() && self.concern(action).is_none()
    }

    async fn weigh(&self, action: &Action, digest: &str) -> Result<Allowed, ToolError> {
        self.screen(action)?;
        let Some(concern) = self.concern(action) else { return Ok(Allowed::Unasked) };
        self.asker.ask(action, concern, digest).await?;
        let approved = &mut locked(&self.approved);
        if !approved.contains(&action.origin) {
            approved.push(action.origin.clone());
        }
        Ok(Allowed::ByPerson)
    }

    /// What no approval overrides. It comes before any lookup, because a name can carry data.
    fn screen(&self, action: &Action) -> Result<(), ToolError> {
        let marks = &self.run.scope.browser_scope.marks;
        if marks.forbid(&action.content(), Some(&action.origin)) {
            return Err(Refusal::Sensitive.into());
        }
        Ok(proxy::would_admit(&self.run.state, &self.run.binding, &action.origin)?)
    }

    /// Why a person must be asked, if one must.
    fn concern(&self, action: &Action) -> Option<Concern> {
        let Action { act, origin, sources, .. } = action;
        let is_search = self.run.settings.search_origin() == Some(origin);
        let is_known = self.run.scope.sites.contains(origin)
            || is_search
            || locked(&self.approved).contains(origin);
        concern(*act, origin, is_known, sources)
    }

    /// An allowed action stands only once its line is written (AUD-1).
    async fn record(
        &self,
        action: &Action,
        digest: &str,
        verdict: Result<Allowed, ToolError>,
    ) -> Result<Allowed, ToolError> {
        let reason = verdict.as_ref().err().map(ToolError::reason);
        // The marked value may be in the name.
        let may_name_origin = reason != Some(Refusal::Sensitive.reason());
        let line = Line::Tool {
            run: &self.run.binding.run,
            tool: action.initiator.name(),
            method: proxy::loggable_method(&action.method),
            origin: may_name_origin.then_some(&action.origin),
            digest: Some(digest),
            verdict: if verdict.is_ok() { "allow" } else { "refuse" },
            reason,
            approved: matches!(verdict, Ok(Allowed::ByPerson)),
        };
        let recorded = self.run.state.audit.write(&line).await;
        let allowed = verdict.map_err(ToolError::logged)?;
        if recorded != Recorded::Written {
            return Err(ToolError::from(Refusal::AuditUnavailable).logged());
        }
        Ok(allowed)
    }

    fn digest(&self, action: &Action) -> String {
        action.digest(&self.digest_key)
    }
}
