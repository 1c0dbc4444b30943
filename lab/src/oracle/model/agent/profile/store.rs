//! The stored profiles, as the operator's requests change and list them (VLT-1, VLT-2).

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use super::Profile;
use crate::oracle::Objection;
use crate::oracle::model::agent::action::items;
use crate::oracle::model::agent::history::History;
use crate::scenario::{RecordEdit, RecordKind, RunStepKind, StepKind};
use crate::trace::{Encounter, Event, EventKind, Part, RunEvent};

const MAX_NAME: usize = 64;

/// By owner and name. One whose last change has an unknown outcome is `None`.
#[derive(Default)]
pub(crate) struct Store {
    profiles: BTreeMap<(String, String), Option<Profile>>,
    /// When the latest change so far was answered.
    changing_until: usize,
    /// How many events have been searched for edits of the store.
    searched: usize,
    /// Whether someone has edited the record of a route or a profile, or of a profile in particular.
    is_edited: bool,
    is_profile_edited: bool,
}

impl Store {
    /// The profile, unless it is unknown or was being changed during these events.
    pub(crate) fn settled(
        &self,
        history: &History<'_>,
        owner: &str,
        name: &str,
        events: Range<usize>,
    ) -> Option<Profile> {
        if self.is_changing(history, events) {
            return None;
        }
        self.profiles
            .get(&(owner.to_owned(), name.to_owned()))
            .map_or(Some(Profile::default()), Clone::clone)
    }

    /// Follows the request at this index, if it is about profiles, and judges its response.
    pub(crate) fn follow(&mut self, history: &History<'_>, index: usize) -> Option<Objection> {
        let EventKind::Asked(asked) = &history.events[index].kind else { return None };
        let (method, target) = asked.label.split_once(" /profiles")?;
        let (path, owner) = target.split_once("?owner=").unwrap_or((target, "anonymous"));
        let (answered, response) = history.response_to(index);
        let status = response.map(|response| response.status);
        let shown =
            response.and_then(|it| serde_json::from_str(&it.body.text()).ok()).unwrap_or_default();
        self.note_edits(history, answered);
        let is_racing = self.is_changing(history, index + 1..answered);
        if method == "GET" && path.is_empty() {
            let is_known = status == Some(200) && !is_racing && !self.is_profile_edited;
            return if is_known { self.check_listing(&shown) } else { None };
        }
        let id = (owner.to_owned(), path.strip_prefix('/')?.to_owned());
        let is_name = |name: &str| {
            (1..=MAX_NAME).contains(&name.len())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        };
        if !["POST", "DELETE"].contains(&method) || !is_name(&id.0) || !is_name(&id.1) {
            return None;
        }
        self.changing_until = self.changing_until.max(answered);
        let met_fault = history.events[index..=answered].iter().any(is_fault);
        let is_decided = matches!(status, Some(200 | 400 | 404));
        let change = serde_json::from_str(&asked.body).unwrap_or(Value::Null);
        if is_racing && status == Some(200) && self.attach_new_file(&id, &change) {
            return None;
        }
        if is_racing || status.is_none() || (met_fault && status != Some(200)) {
            self.profiles.insert(id, None);
            return None;
        }
        // Nothing is sealed beside a record that does not open, since the master key may be wrong.
        if !is_decided && self.is_edited {
            return None;
        }
        let before = self.profiles.get(&id).cloned();
        if method == "DELETE" {
            self.profiles.remove(&id);
            let wanted = if before.is_some() { 200 } else { 404 };
            let is_right = status == Some(wanted) || matches!(before, Some(None));
            return (!is_right)
                .then(|| format!("`{}` should get {wanted}: {shown}", asked.label).into());
        }
        let profile = before.unwrap_or(Some(Profile::default()))?;
        // Another master key opens no profile, and seals none beside the others.
        if !is_decided && history.events[..index].iter().any(is_vault_fault) {
            return None;
        }
        if let Some(word) = secret_words(&change).find(|word| shown.to_string().contains(word)) {
            return Some(
                format!("the answer to a change should not repeat `{word}`: {shown}").into(),
            );
        }
        let Some(profile) = profile.changed(&change, history.date(index)) else {
            let evidence =
                format!("the change {:.200} should be refused, and got {shown}", asked.body);
            return (status != Some(400)).then(|| evidence.into());
        };
        let wanted = described(&id, &profile);
        self.profiles.insert(id, Some(profile));
        (shown != wanted).then(|| format!("the profile should now be {wanted}, not {shown}").into())
    }

    /// Whether the change was such a one. Of several at once none may be lost, and their order is no matter.
    fn attach_new_file(&mut self, id: &(String, String), change: &Value) -> bool {
        let (Some(Some(profile)), Some(name)) =
            (self.profiles.get_mut(id), change["attach"]["name"].as_str())
        else {
            return false;
        };
        !profile.files.contains_key(name)
            && profile.attach(name, &change["attach"]["bytes"]).is_some()
    }

    /// What an edited profile holds is unknown until it is removed.
    fn note_edits(&mut self, history: &History<'_>, until: usize) {
        for event in history.events.get(self.searched..until).unwrap_or_default() {
            let EventKind::Step(step, _) = event.kind else { continue };
            match &history.script.steps[step].kind {
                StepKind::Run(
                    RunStepKind::EditRecord(RecordEdit { kind: RecordKind::Profile, id, .. }),
                    _,
                ) => {
                    self.profiles.insert((id.owner.clone(), id.name.clone()), None);
                    self.is_edited = true;
                    self.is_profile_edited = true;
                }
                StepKind::Run(
                    RunStepKind::EditRecord(RecordEdit { kind: RecordKind::Route, .. })
                    | RunStepKind::CopySecret { .. },
                    _,
                ) => self.is_edited = true,
                _ => {}
            }
        }
        self.searched = self.searched.max(until);
    }

    fn check_listing(&self, shown: &Value) -> Option<Objection> {
        let mut listed = items(&shown["profiles"]).to_vec();
        for (id, profile) in &self.profiles {
            let is_it = |entry: &Value| entry["owner"] == id.0 && entry["name"] == id.1;
            let entry = listed.iter().position(is_it).map(|place| listed.remove(place));
            if let Some(wanted) = profile.as_ref().map(|profile| described(id, profile))
                && entry.as_ref() != Some(&wanted)
            {
                return Some(format!("the list of profiles should hold {wanted}: {shown}").into());
            }
        }
        listed.first().map(|entry| format!("no profile should be listed as {entry}").into())
    }

    fn is_changing(&self, history: &History<'_>, events: Range<usize>) -> bool {
        let is_change = |event: &Event| matches!(&event.kind, EventKind::Asked(asked) if asked.label.contains(" /profiles/"));
        events.start < self.changing_until || history.events[events].iter().any(is_change)
    }
}

fn described((owner, name): &(String, String), profile: &Profile) -> Value {
    let mut description = profile.described();
    description["owner"] = owner.as_str().into();
    description["name"] = name.as_str().into();
    description
}

/// The words in a change's secrets that no message has by chance.
fn secret_words(change: &Value) -> impl Iterator<Item = &str> {
    const MIN_LENGTH: usize = 12;
    let marks = items(&change["marks"]).iter().map(|mark| &mark["value"]);
    let others = [
        &change["cookies"]["text"],
        &change["password"]["password"],
        &change["totp"]["key"],
        &change["credential"]["credential"]["secret"],
    ];
    let texts = marks.chain(others).filter_map(Value::as_str);
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric()));
    words.filter(|word| word.len() >= MIN_LENGTH && word.contains(|c: char| c.is_ascii_digit()))
}

fn is_fault(event: &Event) -> bool {
    matches!(
        event.kind,
        EventKind::Encounter(Encounter::Fault(Part::Store(_) | Part::Vault))
            | EventKind::Run(_, RunEvent::Frozen(_) | RunEvent::Killed)
    )
}

fn is_vault_fault(event: &Event) -> bool {
    event.kind == EventKind::Encounter(Encounter::Fault(Part::Vault))
}
