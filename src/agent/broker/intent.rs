//! A decision for exact bytes, which can be used once and for a short while (DAT-2).

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::action::Action;
use super::decision::Cleared;
use super::denial::Limit;
use super::{Broker, Role, ToolError};
use crate::host::Host;
use crate::sync::locked;
use crate::telemetry::audit::Date;

const LIFETIME: Duration = Duration::from_secs(60);
const MAX_UNUSED: usize = 1000;

/// They are the run's own, so no other actor or run can present one.
#[derive(Default)]
pub(super) struct Intents {
    made: u64,
    unused: BTreeMap<String, Intent>,
}

#[derive(Clone)]
pub(super) struct Intent {
    /// It covers the origin, the method and the login too.
    digest: String,
    was_approved: bool,
    expires: Duration,
    revision: u64,
}

impl<H: Host> Broker<H> {
    /// The revision is the one before the decision: a person may take minutes.
    pub(super) async fn intend(&self, action: &Action) -> Result<Intent, ToolError> {
        let revision = self.state.revision().number;
        let Cleared { digest, was_approved } = self.decide(action).await?;
        Ok(Intent { digest, was_approved, expires: self.host().now() + LIFETIME, revision })
    }

    /// Keeps an intent for a later `send`, and describes it.
    pub(super) fn keep_intent(&self, intent: Intent, action: &Action) -> Result<Value, ToolError> {
        let intents = &mut *locked(&self.intents);
        if intents.unused.len() >= MAX_UNUSED {
            intents.unused.retain(|_, old| self.host().now() < old.expires);
        }
        if intents.unused.len() >= MAX_UNUSED {
            return Err(ToolError::TooMany(Limit::Intents(MAX_UNUSED)));
        }
        intents.made += 1;
        let id = format!("i{}", intents.made);
        let description = json!({
            "intent": id, "actor": Role::Actor, "grant": self.binding.run, "audience": action.login, "origin": action.origin,
            "method": action.method, "digest": intent.digest, "sources": action.sources,
            "expires": Date(self.host().date() + LIFETIME), "revision": intent.revision, "approved": intent.was_approved,
        });
        intents.unused.insert(id, intent);
        Ok(description)
    }

    /// Takes a kept intent for this action. Even a failed try spends it.
    pub(super) async fn redeem(&self, id: &str, action: &Action) -> Result<(), ToolError> {
        let intent = locked(&self.intents).unused.remove(id);
        let digest = action.digest(&self.digest_key);
        let verdict = intent.ok_or(ToolError::IntentUnknown).and_then(|intent| {
            if intent.digest != digest {
                return Err(ToolError::IntentMismatch);
            }
            self.check_current(&intent, action).map(|()| intent.was_approved)
        });
        // A request that no intent covers has not been screened, and its name may be a secret.
        let verdict = verdict.map_err(|denial| self.screen(action).err().unwrap_or(denial));
        self.record(action, &digest, verdict).await.map(drop)
    }

    pub(super) fn check_current(&self, intent: &Intent, action: &Action) -> Result<(), ToolError> {
        if self.host().now() >= intent.expires {
            return Err(ToolError::IntentExpired);
        }
        let would_need_approval = !intent.was_approved && self.concern(action).is_some();
        if intent.revision != self.state.revision().number || would_need_approval {
            return Err(ToolError::IntentOutdated);
        }
        Ok(())
    }
}
