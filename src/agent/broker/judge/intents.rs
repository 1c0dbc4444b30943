//! A decision for exact bytes, which can be used once and for a short while (DAT-2).

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Allowed, Authorization, Judge};
use crate::agent::broker::action::Action;
use crate::agent::broker::answer::IntentTerms;
use crate::agent::broker::call::Role;
use crate::agent::broker::error::{Limit, ToolError};
use crate::host::Host;
use crate::sync::locked;
use crate::telemetry::audit::Date;

const LIFETIME: Duration = Duration::from_secs(60);
const MAX_UNUSED: usize = 1000;

/// One run's intents, so no other actor or run can present one.
#[derive(Default)]
pub(super) struct Intents {
    made: u64,
    unused: BTreeMap<String, Intent>,
}

#[derive(Clone)]
struct Intent {
    /// It covers the origin, the method and the login too.
    digest: String,
    allowed: Allowed,
    expires: Duration,
    revision: u64,
}

impl<H: Host> Judge<H> {
    /// Decides on a request that is sent at once, unless the policy has changed meanwhile.
    pub(crate) async fn authorize(&self, action: &Action) -> Result<(), ToolError> {
        let intent = self.intend(action).await?;
        self.check_current(&intent, action)
    }

    /// Decides on a request, and keeps that for a later [`Judge::redeem`].
    pub(crate) async fn make_intent(&self, action: Action) -> Result<IntentTerms, ToolError> {
        let intent = self.intend(&action).await?;
        let host = self.run.host();
        let intents = &mut *locked(&self.intents);
        if intents.unused.len() >= MAX_UNUSED {
            intents.unused.retain(|_, old| host.now() < old.expires);
        }
        if intents.unused.len() >= MAX_UNUSED {
            return Err(ToolError::TooMany(Limit::Intents(MAX_UNUSED)));
        }
        intents.made += 1;
        let terms = IntentTerms {
            intent: format!("i{}", intents.made),
            actor: Role::Actor,
            grant: self.run.binding.run.clone(),
            audience: action.login,
            origin: action.origin,
            method: action.method,
            digest: intent.digest.clone(),
            sources: action.sources,
            expires: Date(host.date() + LIFETIME),
            revision: intent.revision,
            approved: intent.allowed == Allowed::ByPerson,
        };
        intents.unused.insert(terms.intent.clone(), intent);
        Ok(terms)
    }

    /// Takes a kept intent for this action. Even a failed try spends it.
    pub(crate) async fn redeem(&self, id: &str, action: &Action) -> Result<(), ToolError> {
        let intent = locked(&self.intents).unused.remove(id);
        let Some(intent) = intent else {
            return self.refuse(action, ToolError::IntentUnknown).await;
        };
        let digest = self.digest(action);
        if intent.digest != digest {
            return self.refuse(action, ToolError::IntentMismatch).await;
        }
        if let Err(error) = self.check_current(&intent, action) {
            return self.refuse(action, error).await;
        }
        self.record(action, &digest, Ok(intent.allowed)).await.map(drop)
    }

    /// The revision is the one before the decision: a person may take minutes.
    async fn intend(&self, action: &Action) -> Result<Intent, ToolError> {
        let revision = self.run.state.revision().number;
        let Authorization { digest, allowed } = self.decide(action).await?;
        Ok(Intent { digest, allowed, expires: self.run.host().now() + LIFETIME, revision })
    }

    fn check_current(&self, intent: &Intent, action: &Action) -> Result<(), ToolError> {
        if self.run.host().now() >= intent.expires {
            return Err(ToolError::IntentExpired);
        }
        let would_need_approval =
            intent.allowed == Allowed::Unasked && self.concern(action).is_some();
        if intent.revision != self.run.state.revision().number || would_need_approval {
            return Err(ToolError::IntentOutdated);
        }
        Ok(())
    }
}
