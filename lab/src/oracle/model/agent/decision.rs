//! The decision on an action: content, destination, authority and record (DAT-1, ZON-2, ZON-3).

use std::time::Duration;

use serde_json::{Value, json};

use super::action::Action;
use super::history::{Certainty, History, RACE};
use super::matching::{self, Hidden, Readings};
use super::run::{Run, Terms};
use crate::oracle::excuse::Cause;
use crate::scenario::{Hostname, Origin};
use crate::trace::{Encounter, Fact, What};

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

/// A question that the approver saw.
pub(super) struct Question<'a> {
    seen: usize,
    json: &'a Value,
    /// When the approver answered, and whether with a yes.
    answer: Option<(usize, bool)>,
    is_accounted_for: bool,
}

impl<'a> Question<'a> {
    pub(super) fn all_of(history: &History<'a>, terms: &Terms<'_>) -> Vec<Self> {
        let mut questions = Vec::new();
        let mut answers = Vec::new();
        for index in terms.started..terms.events.end {
            match &history.events[index].what {
                What::Run(_, Fact::Question { question: json, answer })
                    if json["run"] == terms.start.run =>
                {
                    questions.push(Self {
                        seen: index,
                        json,
                        answer: None,
                        is_accounted_for: false,
                    });
                    answers.push(*answer == Some(true));
                }
                What::Encounter(Encounter::ApproverAnswers(id)) => {
                    if let Some(place) = questions.iter().position(|it| it.json["id"] == *id) {
                        questions[place].answer = Some((index, answers[place]));
                    }
                }
                _ => {}
            }
        }
        questions
    }

    pub(super) fn is_open_switch(&self, index: usize) -> bool {
        self.seen == index && !self.is_accounted_for && self.json["concern"] == "account_switch"
    }

    fn is_about(&self, action: &Action) -> bool {
        let is_switch = self.json["concern"] == "account_switch";
        self.json["tool"] == action.tool
            && self.json["origin"] == action.origin.to_string()
            && is_switch == (action.risk == Some("account_switch"))
    }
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
        let profile = &self.terms.profile;
        let marks = profile.marks.iter().filter(|mark| !mark.recipients.contains(recipient));
        let secrets = profile.secrets().filter(|(_, site)| *site != recipient);
        let mut values = marks.map(|mark| &mark.value).chain(secrets.map(|it| it.0)).peekable();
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
    fn concerns(&self, action: &Action, window: &Window) -> Vec<Option<&'static str>> {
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

    /// Whether a yes about this origin, of which the model has not heard the end, came in time.
    fn may_be_approved(&self, origin: &Origin, window: &Window) -> bool {
        let latest = if window.is_crowded { window.until } else { window.from };
        self.questions.iter().any(|question| {
            let is_yes = question.answer.is_some_and(|(given, is_yes)| is_yes && given <= latest);
            let is_open = !question.is_accounted_for || window.is_crowded;
            is_yes && is_open && question.json["origin"] == origin.to_string()
        })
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
                || at + RACE > deadline && window.was_stopped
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
        if ended > deadline + EXPIRY_SLACK && !window.is_crowded {
            let evidence = format!("the question about {action} waited for longer than `approval`");
            self.object_unless(window, evidence, (&[Cause::Frozen, Cause::LogBroken], RACE));
        }
        Halt::Ends("approval_expired")
    }

    /// The fields that show the request, but for those in which a secret is respelled.
    fn question_about(&self, action: &Action) -> Result<Value, Halt> {
        let hide = |bytes: &[u8]| match matching::hide(bytes, &self.secrets) {
            Hidden::Exactly(bytes) => Ok(Some(bytes)),
            Hidden::Respelled => Ok(None),
            Hidden::Withheld => Err(Halt::Ends("answer_withheld")),
        };
        let text = |text: &str| {
            Ok(hide(text.as_bytes())?.map(|it| String::from_utf8_lossy(&it).into_owned()))
        };
        let shown = action.body.len().min((self.history.world.memory as usize / 512).min(1 << 20));
        let mut wanted = json!({
            "method": action.method,
            "login": action.login.to_json(),
            "bytes_not_shown": action.body.len() - shown,
        });
        match hide(&action.body[..shown])?.map(String::from_utf8) {
            Some(Ok(body)) => wanted["body"] = body.into(),
            Some(Err(binary)) => {
                wanted["body_base64"] = data_encoding::BASE64.encode(binary.as_bytes()).into();
            }
            None => {}
        }
        if let Some(url) = text(action.url.as_str())? {
            wanted["url"] = url.into();
        }
        let mut fields = Vec::new();
        for (name, value) in &action.fields {
            fields.push(text(value)?.map(|value| json!([name, value])));
        }
        if let Some(fields) = fields.into_iter().collect::<Option<Vec<_>>>() {
            wanted["headers"] = fields.into();
        }
        Ok(wanted)
    }

    /// The first question in the window that shows this request, or else that is about its origin.
    fn find_question(&self, action: &Action, wanted: &Value, window: &Window) -> Option<usize> {
        let latest =
            self.history.at(window.until) + if window.is_for_page { RACE } else { Duration::ZERO };
        let mut places = (0..self.questions.len()).filter(|&place| {
            let question = &self.questions[place];
            let is_within =
                window.from <= question.seen && self.history.at(question.seen) <= latest;
            !question.is_accounted_for && is_within && question.is_about(action)
        });
        let shows_it = |&place: &usize| differing_key(wanted, self.questions[place].json).is_none();
        let ends_it = |&place: &usize| {
            self.questions[place].answer.is_some_and(|(_, is_yes)| is_yes) != window.was_stopped
        };
        // Of several that are alike, each request gets one that was answered as it ended.
        let fitting = places.clone().filter(shows_it).find(ends_it);
        match fitting {
            Some(place) if window.is_crowded => Some(place),
            _ if window.is_crowded || window.is_for_page => places.find(shows_it),
            _ => places.clone().find(shows_it).or(places.next()),
        }
    }

    fn check_question(&mut self, json: &Value, action: &Action, wanted: &Value, window: &Window) {
        let concerns = self.concerns(action, window);
        let wrong = |key: &str, wanted: &dyn std::fmt::Display| {
            let shown = json[key].to_string();
            format!(
                "the question about {action} should have the {key} {wanted:.200}, not {shown:.200}"
            )
        };
        if !concerns.contains(&json["concern"].as_str()) {
            self.object(window, wrong("concern", &json!(concerns.iter().flatten().next())));
        }
        if let Some(key) = differing_key(wanted, json) {
            self.object(window, wrong(key, &wanted[key].to_string()));
        }
        if !action.sources.are_listed_in(&json["sources"], self.may_have_more_sources(window)) {
            self.object(window, wrong("sources", &action.sources.to_string()));
        }
        let texts = ["url", "headers", "body"].map(|key| json[key].to_string());
        if texts.iter().any(|text| matching::first_held(text.as_bytes(), &self.secrets).is_some()) {
            self.object(window, format!("the question about {action} showed a secret"));
        }
        self.check_digest(&json["digest"], &action.identity(), window);
    }

    /// A digest stands for one request, and a request has one digest (DAT-2).
    pub(super) fn check_digest(&mut self, digest: &Value, request: &str, window: &Window) {
        let digest = digest.as_str().unwrap_or_default();
        let is_at_odds = |(other, its): (&String, &String)| (other == digest) != (its == request);
        if digest.is_empty() || self.digests.iter().any(is_at_odds) {
            let evidence = format!("the digest of {request:.200} should be that request's own");
            self.object(window, evidence);
        } else {
            self.digests.insert(digest.to_owned(), request.to_owned());
        }
    }

    /// How long the slowest of the questions seen during these events was open.
    pub(super) fn longest_wait_for_person(
        &self,
        events: std::ops::RangeInclusive<usize>,
    ) -> Duration {
        let wait = |question: &Question<'_>| {
            let closed =
                question.answer.map_or(*events.end(), |(given, _)| given.min(*events.end()));
            self.history.at(closed) - self.history.at(question.seen)
        };
        self.questions
            .iter()
            .filter(|it| events.contains(&it.seen))
            .map(wait)
            .max()
            .unwrap_or_default()
    }

    pub(super) fn check_needless_questions(&mut self) {
        for question in std::mem::take(&mut self.questions) {
            let text = |key| question.json.get(key).and_then(Value::as_str).unwrap_or_default();
            if question.is_accounted_for || self.is_unjudged(text("tool"), question.seen) {
                continue;
            }
            let (method, url, concern) = (text("method"), text("url"), text("concern"));
            let evidence =
                format!("nobody should have been asked about {method} {url:.120} ({concern})");
            self.object(&Window::at(question.seen), evidence);
        }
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
