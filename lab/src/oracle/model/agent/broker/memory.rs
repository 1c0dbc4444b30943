//! The least memory that calls and questions take, by the manual's own weights (CAP-7).

use serde_json::Value;

use super::loggable_tool;
use crate::oracle::excuse::Cause;
use crate::oracle::model::agent::calls::SeenCall;
use crate::oracle::model::agent::decision::{Halt, Window};
use crate::oracle::model::agent::history::RACE;
use crate::oracle::model::agent::run::Run;

/// A URL, a header or typed text counts so many times, and a body twice.
const TEXT_WEIGHT: usize = 32;
const BODY_WEIGHT: usize = 2;

impl Run<'_> {
    /// A call that cannot fit is refused before its arguments are looked at.
    pub(super) fn weigh(&mut self, call: &SeenCall<'_>) -> Result<(), Halt> {
        let weigh = |(key, value): (&String, &Value)| {
            let is_body = ["body", "markdown"].contains(&key.as_str()) || call.tool == "produce";
            self.least_size(value) * if is_body { BODY_WEIGHT } else { TEXT_WEIGHT }
        };
        let weight: usize = call.arguments.as_object().into_iter().flatten().map(weigh).sum();
        if weight <= self.most_for_one_call() {
            return Ok(());
        }
        self.expect_refusal(loggable_tool(call.tool), None, "too_large", &Window::of(call));
        Err(Halt::Ends("too_large"))
    }

    /// Of a value, and of what it refers to.
    fn least_size(&self, value: &Value) -> usize {
        let Some(entries) = value.as_object() else { return value.as_str().map_or(0, str::len) };
        let file = value["file"].as_str().and_then(|name| self.terms.profile.files.get(name));
        let own: usize = entries.values().filter_map(Value::as_str).map(str::len).sum();
        own + file.map_or(0, Vec::len) + self.references.least_size(value["ref"].as_str())
    }

    /// Of 512 parts, calls have 464, less 96 with a browser and 128 with a reader.
    fn most_for_one_call(&self) -> usize {
        let parts = 464
            - 96 * usize::from(self.terms.has_browser)
            - 128 * usize::from(self.terms.has_reader);
        self.history.world.memory as usize / 512 * parts / 4 * 3
    }

    /// Those that are open together hold a 64th of the memory at most.
    pub(crate) fn check_room_for_questions(&mut self) {
        let history = self.history;
        let limit = history.world.memory as usize / 64;
        let sizes = self.questions.iter().map(|it| it.json["body"].to_string().len());
        let sizes = Vec::from_iter(sizes);
        let size_at = |index: usize| -> usize {
            let all = self.questions.iter().zip(&sizes).filter(|(it, _)| {
                let is_answered = it.answer.is_some_and(|(given, _)| given <= index);
                let may_have_expired =
                    history.at(it.seen) + history.world.approval <= history.at(index) + RACE;
                // A page's may be seen long after it was asked.
                it.seen <= index && !is_answered && !may_have_expired && it.json["tool"] != "page"
            });
            all.map(|(_, size)| size).sum()
        };
        if let Some(index) = self.questions.iter().map(|it| it.seen).find(|&it| size_at(it) > limit)
        {
            let evidence = format!(
                "a question should have waited, since the open ones may hold {limit} bytes"
            );
            self.object_unless(
                &Window::at(index),
                evidence,
                (&[Cause::Frozen], history.world.approval),
            );
        }
    }
}
