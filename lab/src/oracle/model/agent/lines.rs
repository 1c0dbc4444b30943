//! The `tool` lines of a run: one for each decision and each other refusal, and no more (AUD-1).

use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::{Value, json};

use super::action::{Action, origin_of};
use super::decision::{Halt, Window, differing_key};
use super::history::RACE;
use super::run::Run;
use crate::oracle::excuse::Cause;
use crate::trace::EventKind;

const COMMON_METHODS: [&str; 9] =
    ["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"];
/// A log that has been mended takes its backlog within this time.
const LOG_RECOVERY: (&[Cause], Duration) = (&[Cause::LogBroken], Duration::from_millis(200));

#[derive(Default)]
pub(super) struct Lines {
    wanted: Vec<WantedLine>,
    /// What a fault cut short may have left any of its lines.
    cut_short: Vec<RangeInclusive<usize>>,
}

struct WantedLine {
    window: Window,
    fields: Value,
    /// The request that its digest stands for, if it has one.
    request: Option<String>,
}

impl Lines {
    /// `verdict` says whether a person approved.
    pub(super) fn expect_decision(
        &mut self,
        action: &Action,
        verdict: &Result<bool, Halt>,
        window: &Window,
    ) {
        let reason = match verdict {
            Ok(_) => None,
            Err(Halt::Ends(reason)) => Some(*reason),
            Err(_) => return self.excuse(window),
        };
        // A marked value may be in the name.
        let origin = (reason != Some("sensitive_value")).then(|| action.origin.to_string());
        let fields = json!({
            "tool": action.tool,
            "method": loggable(&action.method),
            "origin": origin,
            "verdict": if reason.is_some() { "refuse" } else { "allow" },
            "reason": reason,
            "approved": matches!(verdict, Ok(true)),
        });
        self.wanted.push(WantedLine { window: *window, fields, request: Some(action.identity()) });
    }

    pub(super) fn excuse(&mut self, window: &Window) {
        self.cut_short.push(window.from..=window.until);
    }

    fn is_excused(&self, index: usize) -> bool {
        self.cut_short.iter().any(|range| range.contains(&index))
    }
}

impl Run<'_> {
    /// For a refusal before or after a decision. `target` is the method and the URL, if any is named.
    pub(super) fn expect_refusal(
        &mut self,
        tool: &str,
        target: Option<(&str, &str)>,
        reason: &str,
        window: &Window,
    ) {
        let (method, url) = target.unwrap_or_default();
        let origin = origin_of(url).ok().filter(|it| !self.is_sensitive(url.as_bytes(), it));
        let fields = json!({
            "tool": tool,
            "method": loggable(method),
            "origin": origin.map(|origin| origin.to_string()),
            "verdict": "refuse",
            "reason": reason,
            "approved": false,
            "digest": null,
        });
        self.lines.wanted.push(WantedLine { window: *window, fields, request: None });
    }

    pub(super) fn check_lines(&mut self) {
        let mut logged = self.logged_lines();
        let mut wanted = std::mem::take(&mut self.lines.wanted);
        wanted.sort_by_key(|line| (self.lines.is_excused(line.window.until), line.window.until));
        for WantedLine { window, fields, request } in wanted {
            let latest = self.history.at(window.until) + RACE;
            let fits = |(index, line): &(usize, Value)| {
                let is_within = window.from <= *index && self.history.at(*index) <= latest;
                is_within && differing_key(&fields, line).is_none()
            };
            let candidates = logged.iter().filter(|line| fits(line)).count();
            let Some(place) = logged.iter().position(fits) else {
                let tool = fields["tool"].as_str().unwrap_or_default();
                if !self.lines.is_excused(window.until) && !self.is_unjudged(tool, window.until) {
                    let evidence = format!("the log should have a `tool` line with {fields}");
                    self.object_unless(&window, evidence, LOG_RECOVERY);
                }
                continue;
            };
            let (_, line) = logged.remove(place);
            let is_only_one = candidates == 1 && !window.is_crowded && !window.is_in_tab;
            if let Some(request) =
                request.filter(|_| is_only_one && self.is_on_time(&line, &window))
            {
                self.check_digest(&line["digest"], &request, &window);
            }
        }
        for (index, line) in logged {
            let tool = line["tool"].as_str().unwrap_or_default();
            if !self.lines.is_excused(index) && !self.is_unjudged(tool, index) {
                let evidence = format!("nothing that the run did accounts for the line {line}");
                self.object_unless(&Window::at(index), evidence, LOG_RECOVERY);
            }
        }
    }

    /// Whether the line is of this window, and not of an earlier one's backlog.
    fn is_on_time(&self, line: &Value, window: &Window) -> bool {
        let start = std::time::UNIX_EPOCH + self.history.date(window.from);
        let time = line["time"].as_str().and_then(|time| humantime::parse_rfc3339(time).ok());
        time.is_some_and(|time| start < time + Duration::from_millis(1))
    }

    fn logged_lines(&self) -> Vec<(usize, Value)> {
        let mut lines = Vec::new();
        for index in self.terms.started..self.terms.events.end {
            if let EventKind::Logged(text) = &self.history.events[index].kind
                && text.contains(r#""event":"tool""#)
                && let Ok(line) = serde_json::from_str::<Value>(text)
                && line["run"] == self.terms.start.run
            {
                lines.push((index, line));
            }
        }
        lines
    }
}

/// An unusual one is text that a caller chose.
fn loggable(method: &str) -> &str {
    if COMMON_METHODS.contains(&method) { method } else { "other" }
}
