//! The decision on an action: content, destination, authority and record (DAT-1, ZON-2, ZON-3).

use std::time::Duration;

use serde_json::Value;

use super::action::Action;
use super::history::{Certainty, RACE};
use super::matching::Readings;
use super::questions::Question;
use super::run::Run;
use crate::oracle::excuse::Cause;
use crate::scenario::{Hostname, Origin};

/// How much later than `approval` an unanswered question may end.
const EXPIRY_SLACK: Duration = Duration::from_millis(500);

/// Why a call or a page's request goes no further.
#[derive(Clone)]
pub(super) enum Halt {
    /// It must end so, and any line for that has been expected.
    Ends(&'static str),
    /// It must be refused so, outside a decision, with a line of its own.
    Early(&'static str),
    /// This should have happened, and did not.
    Missing(String),
    /// The model cannot say.
    Unknown,
}

/// The events between which something is judged.
#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    pub(super) from: usize,
    pub(super) until: usize,
    /// Whether other things may have come between, so that `from` is only the earliest start.
    pub(super) is_crowded: bool,
    /// Whether it depends on the state of the tab.
    pub(super) is_in_tab: bool,
    /// Whether it is a page's request, which no approver need be there for.
    pub(super) is_for_page: bool,
    /// Whether the action was seen to go no further.
    pub(super) was_stopped: bool,
}

impl Run<'_> {
    /// Whether a person approved the action. The window then starts at that person's answer.
    pub(super) fn decide(&mut self, action: &Action, window: &mut Window) -> Result<bool, Halt> {
        let whole = *window;
        let verdict = self.screen(action, window).and_then(|()| self.authorise(action, window));
        self.lines.expect_decision(action, &verdict, &whole);
        verdict
    }

    /// What no approval overrides.
    pub(super) fn screen(&self, action: &Action, window: &Window) -> Result<(), Halt> {
        if self.is_sensitive(&action.content(), &action.origin) {
            return Err(Halt::Ends("sensitive_value"));
        }
        let refusals = self.refusals_by_rules(&action.origin, window);
        match refusals[0] {
            Some(reason) if refusals.iter().all(Option::is_some) => Err(Halt::Ends(reason)),
            _ => Ok(()),
        }
    }

    /// Whether it holds a marked value, a password or a credential that this origin may not have.
    pub(super) fn is_sensitive(&self, content: &[u8], recipient: &Origin) -> bool {
        let forbidden =
            self.sensitive.iter().filter(|(_, recipients)| !recipients.contains(recipient));
        let mut values = forbidden.map(|(value, _)| value).peekable();
        if values.peek().is_none() {
            return false;
        }
        let mut readings = vec![Readings::of(content)];
        if let Hostname::Name(name) = &recipient.host
            && name.contains("xn--")
        {
            readings.push(Readings::of(idna::domain_to_unicode(name).0.as_bytes()));
        }
        values.any(|value| readings.iter().any(|readings| readings.hold(value)))
    }

    pub(super) fn refusals_by_rules(
        &self,
        origin: &Origin,
        window: &Window,
    ) -> Vec<Option<&'static str>> {
        let during = self.history.at(window.from)..=self.history.at(window.until);
        self.history.refusals(self.terms.gateway, origin, self.terms.caller(), during)
    }

    /// Whether a person must be asked about it.
    pub(super) fn needs_approval(&self, action: &Action, window: &Window) -> Certainty {
        let concerns = self.concerns(action, window);
        match (concerns.contains(&None), concerns.iter().any(Option::is_some)) {
            (false, _) => Certainty::Yes,
            (true, true) => Certainty::Maybe,
            (true, false) => Certainty::No,
        }
    }

    /// Its concern, or each that a race leaves possible.
    pub(super) fn concerns(&self, action: &Action, window: &Window) -> Vec<Option<&'static str>> {
        let origin = &action.origin;
        if action.risk.is_some() {
            return vec![action.risk];
        }
        let is_known = self.terms.sites.contains(origin)
            || self.history.world.search_origin().as_ref() == Some(origin)
            || self.approved.iter().any(|(since, it)| *since <= window.from && it == origin);
        let mut concerns = Vec::new();
        if !is_known {
            concerns.push(Some("new_site"));
            if !self.may_be_approved(origin, window) {
                return concerns;
            }
        }
        let goes_beyond = action.sources.go_beyond(origin);
        if !goes_beyond {
            concerns.push(None);
        }
        if goes_beyond || self.may_have_more_sources(window) {
            concerns.push(Some("other_sources"));
        }
        concerns
    }

    pub(super) fn may_have_more_sources(&self, window: &Window) -> bool {
        self.may_know_more || window.is_crowded
    }

    fn authorise(&mut self, action: &Action, window: &mut Window) -> Result<bool, Halt> {
        let need = self.needs_approval(action, window);
        if self.terms.start.unattended {
            let is_refused = need.or_as_seen(window.was_stopped);
            return if is_refused { Err(Halt::Ends("approval_needed")) } else { Ok(false) };
        }
        if need == Certainty::No {
            return Ok(false);
        }
        let wanted = self.question_about(action)?;
        let Some(place) = self.find_question(action, &wanted, window) else {
            return self.without_question(action, need, window);
        };
        self.check_question(self.questions[place].json, action, &wanted, window);
        self.questions[place].is_accounted_for = true;
        let Question { seen, answer, .. } = self.questions[place];
        let asked = if window.is_for_page { window.from } else { seen };
        let deadline = self.history.at(asked) + self.history.world.approval;
        let is_late = |given: usize| {
            let at = self.history.at(given);
            given > window.until
                || at > deadline + RACE
                || (at + RACE > deadline && window.was_stopped)
        };
        match answer {
            Some((given, true)) if !is_late(given) => {
                self.approved.push((given, action.origin.clone()));
                window.from = given;
                Ok(true)
            }
            Some((given, false)) if !is_late(given) => Err(Halt::Ends("approval_denied")),
            _ => Err(self.expiry(action, deadline, window)),
        }
    }

    fn without_question(
        &mut self,
        action: &Action,
        need: Certainty,
        window: &Window,
    ) -> Result<bool, Halt> {
        let deadline = self.history.at(window.from) + self.history.world.approval;
        if window.is_for_page && window.was_stopped && deadline <= self.history.at(window.until) {
            return Err(self.expiry(action, deadline, window));
        }
        if need == Certainty::Maybe {
            return Ok(false);
        }
        let concern = self.concerns(action, window)[0].unwrap_or_default();
        Err(Halt::Missing(format!("a person should have been asked about {action} ({concern})")))
    }

    /// Silence is a no, once `approval` has passed and no later.
    fn expiry(&mut self, action: &Action, deadline: Duration, window: &Window) -> Halt {
        let ended = self.history.at(window.until);
        if ended + RACE < deadline {
            return Halt::Missing(format!("the question about {action} should have waited on"));
        }
        // A call that has failed still asks about a switch of account that it set off.
        let next_question = (window.from..window.until)
            .find(|&index| self.questions.iter().any(|it| it.is_open_switch(index)));
        let closed = next_question.map_or(ended, |index| self.history.at(index));
        if closed > deadline + EXPIRY_SLACK && !window.is_crowded {
            let evidence = format!("the question about {action} waited for longer than `approval`");
            self.object_unless(window, evidence, (&[Cause::Frozen, Cause::LogBroken], RACE));
        }
        Halt::Ends("approval_expired")
    }
}

impl Window {
    pub(super) fn at(index: usize) -> Self {
        Self { from: index, until: index, ..Self::default() }
    }
}

/// The first key of `wanted` whose value `seen` does not have.
pub(super) fn differing_key<'a>(wanted: &'a Value, seen: &Value) -> Option<&'a str> {
    let mut entries = wanted.as_object()?.iter();
    entries.find(|(key, value)| seen[key.as_str()] != **value).map(|(key, _)| key.as_str())
}
