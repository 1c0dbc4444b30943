//! The questions that the approver saw, and what each must show of its request (ZON-3).

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use super::action::{Action, items};
use super::decision::{Halt, Window, differing_key};
use super::hiding::{self, Hidden};
use super::history::{History, RACE};
use super::matching;
use super::run::{Run, Terms};
use crate::oracle::Objection;
use crate::scenario::Origin;
use crate::trace::{Encounter, EventKind, RunEvent};

/// A question that the approver saw.
pub(super) struct Question<'a> {
    pub(super) seen: usize,
    pub(super) json: &'a Value,
    /// When the approver answered, and whether with a yes.
    pub(super) answer: Option<(usize, bool)>,
    pub(super) is_accounted_for: bool,
}

impl<'a> Question<'a> {
    pub(super) fn all_of(history: &History<'a>, terms: &Terms<'_>) -> Vec<Self> {
        let mut questions = Vec::new();
        let mut answers = Vec::new();
        for index in terms.started..terms.events.end {
            match &history.events[index].kind {
                EventKind::Run(_, RunEvent::Question { question: json, answer })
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
                EventKind::Encounter(Encounter::ApproverAnswers(id)) => {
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
    /// Whether a yes about this origin, of which the model has not heard the end, came in time.
    pub(super) fn may_be_approved(&self, origin: &Origin, window: &Window) -> bool {
        let latest = if window.is_crowded { window.until } else { window.from };
        self.questions.iter().any(|question| {
            let is_yes = question.answer.is_some_and(|(given, is_yes)| is_yes && given <= latest);
            let is_open = !question.is_accounted_for || window.is_crowded;
            is_yes && is_open && question.json["origin"] == origin.to_string()
        })
    }

    /// The fields that show the request, but for those in which a secret is respelled.
    pub(super) fn question_about(&self, action: &Action) -> Result<Value, Halt> {
        let hide = |bytes: &[u8]| match hiding::hide(bytes, &self.secrets) {
            Hidden::Exactly(bytes) => Ok(Some(bytes)),
            Hidden::Respelled => Ok(None),
            Hidden::Withheld => Err(Halt::Ends("answer_withheld")),
        };
        let text = |text: &str| {
            Ok(hide(text.as_bytes())?.map(|it| String::from_utf8_lossy(&it).into_owned()))
        };
        let limit = (self.history.world.memory as usize / 512).min(1 << 20);
        let mut wanted = json!({ "method": action.method, "login": action.login.to_json() });
        if let Some(shown) = hiding::length_shown(&action.body, limit, &self.secrets) {
            wanted["bytes_not_shown"] = (action.body.len() - shown).into();
            match hide(&action.body[..shown])?.map(String::from_utf8) {
                Some(Ok(body)) => wanted["body"] = body.into(),
                Some(Err(binary)) => {
                    wanted["body_base64"] = data_encoding::BASE64.encode(binary.as_bytes()).into();
                }
                None => {}
            }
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
    pub(super) fn find_question(
        &self,
        action: &Action,
        wanted: &Value,
        window: &Window,
    ) -> Option<usize> {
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

    pub(super) fn check_question(
        &mut self,
        json: &Value,
        action: &Action,
        wanted: &Value,
        window: &Window,
    ) {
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
            let open = self.history.at(closed) - self.history.at(question.seen);
            open.min(self.history.world.approval)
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
            let method = text("method");
            let url = text("url");
            let concern = text("concern");
            let evidence =
                format!("nobody should have been asked about {method} {url:.120} ({concern})");
            self.object(&Window::at(question.seen), evidence);
        }
    }
}

/// The list that the request at this index gets holds no question that has expired or been answered.
pub(super) fn check_list(history: &History<'_>, asked: usize) -> Option<Objection> {
    let (answered, response) = history.response_to(asked);
    let list: Value = serde_json::from_str(&response?.body.text()).ok()?;
    let before = history.at(asked).saturating_sub(RACE);
    let mut gateways = 0..history.world.gateways.len();
    if !history.is_date_right()
        || gateways.any(|it| history.was_frozen(it, before..=history.at(answered)))
    {
        return None;
    }
    let is_closed = |question: &&Value| {
        let expires = question["expires"].as_str().and_then(|it| humantime::parse_rfc3339(it).ok());
        let mut earlier = history.events[..history.index_at(before)].iter();
        expires.is_none_or(|it| it + RACE < UNIX_EPOCH + history.date(asked))
            || earlier.any(|event| {
                matches!(&event.kind, EventKind::Encounter(Encounter::ApproverAnswers(id)) if question["id"] == *id)
            })
    };
    let closed = items(&list["approvals"]).iter().find(is_closed)?;
    Some(format!("the question about {} should have been withdrawn", closed["url"]).into())
}
