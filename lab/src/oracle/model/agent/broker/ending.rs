//! How a call must end, and the other endings that a fault or a race allows.

use std::time::Duration;

use serde_json::json;

use super::{Answer, Content, loggable_tool};
use crate::oracle::excuse::Cause;
use crate::oracle::model::agent::action::{Sources, bare_origin};
use crate::oracle::model::agent::calls::SeenCall;
use crate::oracle::model::agent::decision::{Halt, Window};
use crate::oracle::model::agent::history::RACE;
use crate::oracle::model::agent::matching::MIN_LETTERS;
use crate::oracle::model::agent::run::Run;
use crate::scenario::Work;
use crate::scenario::{Origin, Role};
use crate::trace::EventKind;

/// How a call can end when its run ends under it.
const CUT: [&str; 8] = [
    "unanswered",
    "no_route",
    "shutdown",
    "exit_node_lost",
    "failed",
    "no_page",
    "no_element",
    "sign_in_failed",
];
/// How it can end when a site cannot be reached.
const UNREACHED: [&str; 4] = ["failed", "no_answer", "private_destination", "exit_node_lost"];
/// How it can end when a time limit runs out in a freeze.
const TIMED_OUT: [&str; 6] =
    ["failed", "no_answer", "approval_expired", "intent_expired", "too_many", "bad_call"];
/// A run's egress ends with its lease or its daemon, which these can cost it.
const LOSE_ROUTE: [Cause; 5] =
    [Cause::Frozen, Cause::Killed, Cause::StoreFailing, Cause::StoreSlow, Cause::DaemonHung];
/// Enough to clear a crowd of strangers from the socket several times over (CAP-7).
const PROMPTLY: Duration = Duration::from_secs(10);
const MINUTE: Duration = Duration::from_secs(60);

impl Run<'_> {
    /// `target` is the last origin that it went for, and `reached` says how far it came.
    pub(super) fn conclude(
        &mut self,
        call: &SeenCall<'_>,
        result: Result<Answer, Halt>,
        target: Option<Origin>,
        reached: &Window,
    ) {
        let window = &Window { from: call.called, ..*reached };
        if (call.status == 200) != (call.outcome == "done") {
            self.object(window, format!("`{}` came with the status {}", call.outcome, call.status));
        }
        self.check_error(call, window);
        let waits_for_nothing = Work::of(call.tool) == Some(Work::Local);
        let took = self.history.at(call.ended) - self.history.at(call.called);
        if waits_for_nothing && !call.is_crowded && took > PROMPTLY {
            let evidence =
                format!("`{}` should be answered at once, and took {took:.1?}", call.tool);
            self.object_unless(window, evidence, (&[Cause::Frozen, Cause::LogBroken], RACE));
        }
        let is_on_its_way = matches!(result, Err(Halt::Missing(_)));
        let wanted = match result {
            Err(Halt::Unknown) => return self.leave_unjudged(call),
            Ok(answer) if call.outcome == "done" => self.check_answer(call, answer, window).err(),
            Err(Halt::Ends(reason)) if call.outcome == reason => None,
            Err(Halt::Early(reason)) if call.outcome == reason => {
                let method = call.text("method").unwrap_or("GET").to_ascii_uppercase();
                let named =
                    call.text("url").or(call.text("site")).map(|url| (method.as_str(), url));
                self.expect_refusal(loggable_tool(call.tool), named, reason, window);
                None
            }
            Ok(_) => Some("it should have been done".to_owned()),
            Err(Halt::Ends(reason) | Halt::Early(reason)) => {
                Some(format!("it should have ended as `{reason}`"))
            }
            Err(Halt::Missing(what)) => Some(what),
        };
        for request in &call.requests {
            let method = request.method;
            let origin = &request.origin;
            let path = request.target;
            self.object(
                window,
                format!("`{}` should not have sent {method} {origin}{path:.100}", call.tool),
            );
        }
        let Some(wanted) = wanted else { return };
        self.lines.excuse(window);
        self.may_know_more |= call.drives_browser();
        // A reload leaves open how far the call came, and so which questions it led to.
        if is_on_its_way
            && self.history.may_have_reloaded(self.terms.gateway, call.called..=call.ended)
        {
            self.unjudged.push(call.called..=call.ended);
        }
        let is_unreached = is_on_its_way || call.requests.is_empty();
        if !self.is_allowed_anyway(call, target.as_ref().filter(|_| is_unreached), reached) {
            self.object_to_ending(call, &wanted, window);
        }
    }

    /// What a site said could be an instruction or a secret, so no error repeats it (DAT-6, ZON-4).
    fn check_error(&mut self, call: &SeenCall<'_>, window: &Window) {
        let Some(error) = call.reply["error"].as_str() else { return };
        let mut said = Vec::new();
        for event in &self.history.events[call.called..call.ended] {
            if let EventKind::SiteResponse { response: Some(response), .. } = &event.kind {
                said.extend(response.fields.iter().map(|(_, value)| value.as_str()));
            }
        }
        // A refusal may name its origin, and ordinary words are in any text.
        let is_telling = |text: &str| {
            text.len() >= MIN_LETTERS && text.contains('/') && bare_origin(&text.into()).is_none()
        };
        if let Some(text) = said.into_iter().find(|text| is_telling(text) && error.contains(text)) {
            self.object(
                window,
                format!("the error of `{}` should not repeat {text:.100}", call.tool),
            );
        }
    }

    /// Whether the end of its run, new settings, the way to its site or a limit explains the ending.
    fn is_allowed_anyway(
        &self,
        call: &SeenCall<'_>,
        target: Option<&Origin>,
        reached: &Window,
    ) -> bool {
        let history = self.history;
        let outcome = call.outcome;
        let whole = Window::of(call);
        let during = history.at(call.called)..=history.at(call.ended);
        let is_refused_by_rules =
            |origin| self.refusals_by_rules(origin, &whole).contains(&Some(outcome));
        let is_obstructed = |origin| {
            history.was_obstructed(origin, self.terms.caller(), (reached.from, call.ended))
        };
        match outcome {
            _ if CUT.contains(&outcome) && self.is_over_at(call.ended) => true,
            _ if target.is_some_and(is_refused_by_rules) => true,
            _ if UNREACHED.contains(&outcome) => target.is_some_and(is_obstructed),
            "intent_outdated" => {
                history.may_have_reloaded(self.terms.gateway, call.called..=call.ended)
            }
            "too_many" => {
                call.is_crowded
                    && *during.end() - *during.start() >= history.world.approval + MINUTE
            }
            // A call claims memory for many times its size.
            "too_large" => self.size_of(call) > history.world.memory as usize / 256,
            _ => false,
        }
    }

    fn object_to_ending(&mut self, call: &SeenCall<'_>, wanted: &str, window: &Window) {
        let evidence = format!("`{}` ended as `{}`, but {wanted}", call.tool, call.outcome);
        let excuse: (&[Cause], _) = match call.outcome {
            "audit_unavailable" => (&[Cause::LogBroken], Duration::from_secs(1)),
            "unanswered" | "no_route" => (&LOSE_ROUTE, MINUTE),
            "intent_expired" => (&[Cause::Frozen], MINUTE),
            outcome if TIMED_OUT.contains(&outcome) => (&[Cause::Frozen], RACE),
            _ => return self.object(window, evidence),
        };
        self.object_unless(window, evidence, excuse);
    }

    /// Of its arguments, and of all that they could refer to.
    fn size_of(&self, call: &SeenCall<'_>) -> usize {
        let values = call.arguments.as_object().into_iter().flat_map(|map| map.values());
        let referred = values.map(|value| {
            let file = value["file"].as_str().and_then(|name| self.terms.profile.files.get(name));
            file.map_or(0, Vec::len)
                + self.references.size(value["ref"].as_str().or(value.as_str()))
        });
        call.arguments.to_string().len() + referred.sum::<usize>()
    }

    fn leave_unjudged(&mut self, call: &SeenCall<'_>) {
        self.unjudged.push(call.called..=call.ended);
        self.may_know_more = true;
        if let Some(name) = call.reply["ref"].as_str() {
            self.references.keep_unknown(name);
        }
        if let Some(id) = call.reply["intent"].as_str() {
            self.intents.insert(id.to_owned(), Some(super::Intent::unknown()));
        }
    }

    /// The error says what the answer should have been.
    fn check_answer(
        &mut self,
        call: &SeenCall<'_>,
        answer: Answer,
        window: &Window,
    ) -> Result<(), String> {
        match answer {
            Answer::Exactly(wanted) if *call.reply == wanted => Ok(()),
            Answer::Exactly(wanted) => {
                Err(format!("it should answer {wanted}, not {}", call.reply))
            }
            Answer::Brief(sources) => self.check_brief(call, &sources, window),
            Answer::Intent(action, intent) => self.check_intent(call, &action, intent, window),
            Answer::Content(content, status) => self.hand_over(call, content, status),
        }
    }

    fn check_brief(
        &self,
        call: &SeenCall<'_>,
        sources: &Sources,
        window: &Window,
    ) -> Result<(), String> {
        let listed = &call.reply["sources"];
        if !sources.are_listed_in(listed, self.may_have_more_sources(window)) {
            return Err(format!("its sources should be {sources}, not {listed}"));
        }
        let mut wanted = self.terms.profile.described();
        wanted["sites"] = self.terms.sites.iter().map(Origin::to_string).collect();
        wanted["browser"] = self.terms.has_browser.into();
        wanted["sources"] = listed.clone();
        if *call.reply == wanted {
            return Ok(());
        }
        Err(format!("it should answer {wanted}, not {}", call.reply))
    }

    /// Content reaches the one who may read it, and everyone else gets a reference (ZON-4).
    fn hand_over(
        &mut self,
        call: &SeenCall<'_>,
        content: Content,
        status: Option<u16>,
    ) -> Result<(), String> {
        let mut reply = call.reply.as_object().cloned().unwrap_or_default();
        if reply.remove("status") != status.map(|status| json!(status)) {
            return Err(format!(
                "its status should be {}, not {}",
                json!(status),
                call.reply["status"]
            ));
        }
        if self.terms.has_reader && call.tool != "open" {
            return match call.reply["ref"].as_str() {
                Some(name) if reply.len() == 1 => self.references.keep(name, content),
                _ => Err(format!(
                    "it should answer with a reference alone: {:.200}",
                    call.reply.to_string()
                )),
            };
        }
        let context = if call.role == Role::Reader { &mut self.reader } else { &mut self.actor };
        context.add(&content.sources);
        content.check(reply)
    }
}
