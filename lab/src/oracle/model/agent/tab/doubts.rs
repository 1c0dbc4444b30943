//! The times in which the model cannot know what the broker knows of the tab.
//!
//! A page's timer can race with a tool, and a freeze lets time limits run out ahead of the news. The
//! doubt lasts until the agent has navigated to another origin, which starts the tab afresh.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::requests::OpenRequest;
use crate::oracle::model::agent::history::RACE;
use crate::oracle::model::agent::run::Run;
use crate::trace::{LoadKind, TabEvent};

#[derive(Default)]
pub(crate) struct Doubts {
    periods: Vec<RangeInclusive<usize>>,
    /// The event at which the latest doubt arose.
    latest: usize,
    /// Whether the cookies are in doubt too, which nothing mends.
    is_for_good: bool,
    /// When the gateway last did something to the tab that no page had asked for.
    gateway_moved: Option<Duration>,
    /// When a page last did something that no tool in progress had set off.
    page_moved: Option<Duration>,
    /// When a page last did something that a tool would wait for or report.
    page_stirred: Option<Duration>,
    /// When the last tool ended, if no other has begun.
    tool_ended: Option<Duration>,
    /// When a request last ended that no tool in progress had set off.
    own_request_ended: Option<Duration>,
}

impl Doubts {
    pub(crate) fn overlap(&self, events: RangeInclusive<usize>) -> bool {
        self.periods.iter().any(|it| it.start() <= events.end() && events.start() <= it.end())
    }

    pub(super) fn begin(&mut self, from: usize, now: usize) {
        self.periods.push(from..=usize::MAX);
        self.latest = now;
    }

    pub(super) fn keep_for_good(&mut self) {
        self.is_for_good = true;
    }

    /// After a tool that took the tab to another origin during these events.
    pub(super) fn end(&mut self, events: RangeInclusive<usize>) {
        if self.is_for_good || self.latest >= *events.start() {
            return;
        }
        for period in &mut self.periods {
            *period = *period.start()..=*period.end().min(events.end());
        }
    }
}

impl Run<'_> {
    pub(super) fn note_races(&mut self, index: usize, seen: &TabEvent) {
        let now = self.history.at(index);
        let request = match seen {
            TabEvent::Request(request) => Some((index, request)),
            TabEvent::Resolved { number, .. } | TabEvent::Ended { number, .. } => {
                self.tab.requests.get(number).map(|open| (open.made, open.request))
            }
            _ => None,
        };
        let tool_began = self.tab.driver.as_ref().map(|driver| driver.began);
        let is_own_move = match request {
            Some((made, request)) => request.is_timed || tool_began.is_none_or(|it| made < it),
            None => tool_began.is_none() || self.tab.doubts.own_request_ended == Some(now),
        };
        let is_navigation = request.is_some_and(|(_, request)| request.kind == LoadKind::Page);
        // The broker hears nothing of an answer to a page, but for the cookies that it sets.
        if matches!(seen, TabEvent::Ended { .. }) && !is_navigation {
            self.tab.doubts.own_request_ended = is_own_move.then_some(now);
            return;
        }
        let is_stirring = matches!(
            seen,
            TabEvent::Request(_)
                | TabEvent::SetsCookie { .. }
                | TabEvent::Arrived { url: Some(_), .. }
        );
        let doubts = &mut self.tab.doubts;
        if is_stirring {
            doubts.page_stirred = Some(now);
        }
        // A question's answer sets the request that it is about going, and that is no race.
        let is_answer = matches!(seen, TabEvent::Resolved { .. });
        let mut has_raced = is_recent(doubts.tool_ended, now);
        if is_own_move {
            has_raced |=
                is_recent(doubts.gateway_moved, now) && !(is_answer && tool_began.is_none());
            doubts.page_moved = Some(now);
        } else if is_navigation || request.is_none() {
            has_raced |= is_recent(doubts.page_moved, now) && is_navigation;
            doubts.gateway_moved = Some(now);
        }
        // One of two navigations at once ends first, and the tab then seems to be at rest.
        let is_other_navigation = |open: &&OpenRequest<'_>| {
            Some(open.made) != request.map(|it| it.0) && open.request.kind == LoadKind::Page
        };
        let mut others = self.tab.requests.values().filter(is_other_navigation).peekable();
        if is_navigation && others.peek().is_some() {
            // While the first is on its way, the decision on the second still holds.
            let is_first_under_way = others.all(|open| open.sent.is_some());
            match seen {
                TabEvent::Request(_) if is_first_under_way => {}
                TabEvent::Resolved { .. } if is_first_under_way => doubts.begin(index + 1, index),
                _ => has_raced = true,
            }
        }
        if self.history.was_frozen(self.terms.gateway, now..=now) {
            self.doubt(index);
        } else if has_raced {
            self.doubt_from_now(index);
        }
    }

    /// A tool begins, or an approver lets one go on.
    pub(super) fn note_gateways_move(&mut self, index: usize) {
        let now = self.history.at(index);
        if self.tab.driver.is_none() {
            return;
        }
        if is_recent(self.tab.doubts.page_moved, now)
            || self.history.was_frozen(self.terms.gateway, now..=now)
        {
            self.doubt(index);
        }
        self.tab.doubts.gateway_moved = Some(now);
        self.tab.doubts.tool_ended = None;
    }

    pub(super) fn note_end_of_tool(&mut self, index: usize) {
        let now = self.history.at(index);
        if is_recent(self.tab.doubts.page_stirred, now) {
            self.doubt_from_now(index);
        }
        self.tab.doubts.tool_ended = Some(now);
    }

    /// A fetch with the browser's cookies looks at them at moments that the world does not see.
    pub(crate) fn note_use_of_cookies(&mut self, events: RangeInclusive<usize>) {
        if is_recent(self.tab.doubts.page_stirred, self.history.at(*events.start())) {
            self.doubt_cookies(events);
        }
    }

    pub(crate) fn doubt_cookies(&mut self, events: RangeInclusive<usize>) {
        self.tab.doubts.begin(*events.start(), *events.end());
        self.tab.doubts.keep_for_good();
    }

    pub(super) fn note_freeze(&mut self, index: usize, is_frozen: bool) {
        if is_frozen && (self.tab.driver.is_some() || !self.tab.requests.is_empty()) {
            self.doubt(index);
        }
    }

    /// From the start of the tool in progress, if that is earlier.
    pub(crate) fn doubt(&mut self, index: usize) {
        self.doubt_from_now(index);
        if let Some(driver) = &self.tab.driver {
            self.tab.doubts.begin(driver.began, index);
        }
    }

    /// From shortly before this event, or from the start of a request that is still undecided.
    fn doubt_from_now(&mut self, index: usize) {
        let shortly_before = self.history.index_at(self.history.at(index).saturating_sub(RACE));
        let undecided = self.tab.requests.values().filter(|open| open.is_held_back());
        let from = undecided.map(|open| open.made).fold(shortly_before, usize::min);
        self.tab.doubts.begin(from, index);
    }
}

fn is_recent(moment: Option<Duration>, now: Duration) -> bool {
    moment.is_some_and(|moment| now <= moment + RACE)
}
