//! A decision for exact bytes, which holds once, for a minute and under one policy (DAT-2).

use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use super::Answer;
use crate::oracle::model::agent::action::{Action, Login};
use crate::oracle::model::agent::calls::SeenCall;
use crate::oracle::model::agent::decision::{Halt, Window, differing_key};
use crate::oracle::model::agent::history::{Certainty, RACE};
use crate::oracle::model::agent::run::Run;

const LIFETIME: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub(crate) struct Intent {
    /// `None` if the model does not know it.
    request: Option<String>,
    was_approved: bool,
    /// When its decision began, and when it was made.
    asked_at: Duration,
    made_at: Duration,
}

impl Intent {
    pub(super) fn unknown() -> Self {
        Self::default()
    }
}

impl Run<'_> {
    pub(super) fn intend(&mut self, action: Action, window: &mut Window) -> Result<Answer, Halt> {
        let asked_at = self.history.at(window.from);
        let was_approved = self.decide(&action, window)?;
        let made_at = self.history.at(window.until);
        let intent = Intent { request: Some(action.identity()), was_approved, asked_at, made_at };
        Ok(Answer::Intent(action, intent))
    }

    pub(super) fn check_intent(
        &mut self,
        call: &SeenCall<'_>,
        action: &Action,
        intent: Intent,
        window: &Window,
    ) -> Result<(), String> {
        let reply = call.reply;
        let history = self.history;
        let wanted = json!({
            "actor": "actor",
            "grant": self.terms.start.run,
            "audience": action.login.to_json(),
            "origin": action.origin.to_string(),
            "method": action.method,
            "approved": intent.was_approved,
        });
        let id = reply["intent"].as_str().unwrap_or_default();
        if self.intents.insert(id.to_owned(), Some(intent)).is_some() {
            return Err(format!("the id `{id}` should be a new one"));
        }
        self.check_digest(&reply["digest"], &action.identity(), window);
        if let Some(key) = differing_key(&wanted, reply) {
            return Err(format!("its {key} should be {}, not {}", wanted[key], reply[key]));
        }
        if !action.sources.are_listed_in(&reply["sources"], self.may_have_more_sources(window)) {
            return Err(format!(
                "its sources should be {}, not {}",
                action.sources, reply["sources"]
            ));
        }
        let expires = reply["expires"].as_str().and_then(|it| humantime::parse_rfc3339(it).ok());
        let expires = expires.and_then(|it| it.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        let is_on_time = expires.abs_diff(history.date(call.ended) + LIFETIME) <= RACE;
        let during = history.at(call.called)..=history.at(call.ended);
        if !is_on_time && history.is_date_right() && !history.was_frozen(self.terms.gateway, during)
        {
            return Err(format!("it should expire in a minute, not at {}", reply["expires"]));
        }
        Ok(())
    }

    /// Even a failed try spends it.
    pub(super) fn spend_intent(&mut self, call: &SeenCall<'_>) -> Option<Intent> {
        // Of two calls that present it at once, either may get it.
        if call.is_crowded && call.outcome == "intent_unknown" {
            return None;
        }
        match self.intents.get_mut(call.text("intent")?) {
            Some(intent) => intent.take(),
            None => call.is_crowded.then(Intent::unknown),
        }
    }

    pub(super) fn redeem(
        &mut self,
        action: &Action,
        intent: Option<Intent>,
        call: &SeenCall<'_>,
    ) -> Result<(), Halt> {
        let window = Window::of(call);
        let verdict = match intent {
            None => Err("intent_unknown"),
            Some(Intent { request: None, .. }) => return Err(Halt::Unknown),
            Some(intent) if intent.request != Some(action.identity()) => Err("intent_mismatch"),
            Some(intent) => self.check_current(&intent, action, call).map(|()| intent.was_approved),
        };
        // A request that no intent covers has not been screened, and its name may be a secret.
        let screened = |reason| self.screen(action, &window).err().unwrap_or(Halt::Ends(reason));
        let verdict = verdict.map_err(screened);
        self.lines.expect_decision(action, &verdict, &window);
        verdict.map(drop)
    }

    fn check_current(
        &self,
        intent: &Intent,
        action: &Action,
        call: &SeenCall<'_>,
    ) -> Result<(), &'static str> {
        let now = self.history.at(call.began);
        let expiry = intent.made_at + LIFETIME;
        if now >= expiry || (now + RACE >= expiry && call.outcome == "intent_expired") {
            return Err("intent_expired");
        }
        let mut is_outdated = self.history.was_reloaded(self.terms.gateway, intent.asked_at..=now);
        if !intent.was_approved {
            is_outdated = is_outdated.max(self.needs_approval(action, &Window::of(call)));
        }
        if is_outdated.or_as_seen(call.outcome == "intent_outdated") {
            return Err("intent_outdated");
        }
        Ok(())
    }

    /// Decides on a request that goes at once. A decision that a reload has overtaken does not hold.
    pub(super) fn clear(
        &mut self,
        action: &Action,
        call: &SeenCall<'_>,
        window: &mut Window,
    ) -> Result<(), Halt> {
        let next_request = call.requests.front().map(|request| request.arrived);
        let mut own = Window { until: next_request.unwrap_or(window.until), ..*window };
        own.was_stopped &= next_request.is_none();
        // With nobody to ask, the request and a switch of accounts are refused for the same reason.
        let may_meet_switch = action.login == Login::Cookies && self.terms.has_browser;
        if may_meet_switch
            && own.was_stopped
            && self.terms.start.unattended
            && self.needs_approval(action, &own) == Certainty::Maybe
        {
            self.doubt_cookies(call.began..=call.ended);
            return Err(Halt::Unknown);
        }
        let was_approved = self.decide(action, &mut own)?;
        let waiting = self.history.at(window.from)..=self.history.at(own.from);
        window.from = own.from;
        let is_overtaken = self.history.was_reloaded(self.terms.gateway, waiting) == Certainty::Yes;
        if was_approved && is_overtaken {
            return Err(Halt::Early("intent_outdated"));
        }
        Ok(())
    }
}
