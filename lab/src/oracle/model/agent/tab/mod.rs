//! The tab of a run's browser: what it shows, where it may connect, and its cookies (BRW-2, ZON-2).

mod accounts;
mod doubts;
mod flags;
mod input;
mod outline;
mod reach;
mod requests;
mod sign_in;
mod tools;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use super::calls::SeenCall;
use super::decision::Window;
use super::history::History;
use super::profile::Jar;
use super::run::{Run, Terms};
use crate::scenario::Origin;
use crate::trace::{Encounter, EventKind, Program, RunEvent, TabEvent};
use crate::world::page::{Cookie, Document};
use accounts::Accounts;
pub(super) use accounts::holds_token;
use doubts::Doubts;
pub(super) use outline::check_outline;
use requests::{OpenRequest, STOPPING_FAULTS};
use tools::Driver;

#[derive(Default)]
pub(super) struct Tab<'a> {
    /// The events of this run's browser.
    life: Range<usize>,
    document: Rc<Document>,
    /// From which event on the tab showed each origin, or was on its way to it.
    origins: Vec<(usize, Option<Origin>)>,
    /// The origin whose page lives on while another origin loads.
    leaving: Option<Origin>,
    /// Whether the agent has clicked or typed in this page.
    has_input: bool,
    /// What the agent has put into the page's fields and lists, by element.
    values: BTreeMap<usize, String>,
    is_filling_form: bool,
    /// The origins that this page asked for in vain.
    blocked: Vec<Origin>,
    /// The first refusal that the tool in progress must report.
    refusal: Option<&'static str>,
    /// From which event on the run had each set of cookies, with or without a browser.
    jars: Vec<(usize, Jar)>,
    requests: BTreeMap<u32, OpenRequest<'a>>,
    /// How many of those would make more questions than a page may have open.
    surplus_questions: usize,
    /// The origin of the last navigation that was served.
    served: Option<Origin>,
    accounts: Accounts,
    driver: Option<Driver<'a>>,
    pub(super) doubts: Doubts,
}

impl Tab<'_> {
    pub(super) fn new(history: &History<'_>, terms: &Terms<'_>) -> Self {
        let is = |index: usize, wanted: RunEvent| {
            history.events[index].kind == EventKind::Run(terms.gateway, wanted)
        };
        let began = (terms.events.start..terms.started)
            .rfind(|&it| is(it, RunEvent::Started(Program::Chromium)));
        let ended = (terms.started..terms.events.end)
            .find(|&it| is(it, RunEvent::Exited(Program::Chromium)));
        let cookies = &terms.profile.cookies;
        Self {
            life: began.map_or(0..0, |began| began - 1..ended.unwrap_or(terms.events.end)),
            origins: vec![(0, None)],
            jars: vec![(
                0,
                if terms.has_browser { cookies.without_twins() } else { cookies.clone() },
            )],
            ..Self::default()
        }
    }

    /// Each set of cookies that the browser had during these events.
    pub(super) fn jars_during(&self, events: RangeInclusive<usize>) -> Vec<Jar> {
        during(&self.jars, events).cloned().collect()
    }

    pub(super) fn set_jar(&mut self, index: usize, jar: Jar) {
        self.jars.push((index, jar));
    }

    pub(super) fn jar(&self) -> &Jar {
        &self.jars[self.jars.len() - 1].1
    }

    /// The origin that it shows, or is on its way to.
    fn origin(&self) -> Option<&Origin> {
        self.origins[self.origins.len() - 1].1.as_ref()
    }

    /// The origin of the page that it shows.
    pub(super) fn shown(&self) -> Option<Origin> {
        Origin::of_url(self.document.url.as_ref()?.as_str())
    }
}

impl<'a> Run<'a> {
    /// `calls` are those in progress.
    pub(super) fn observe_tab<'c>(
        &mut self,
        index: usize,
        calls: impl Iterator<Item = &'c SeenCall<'a>>,
    ) where
        'a: 'c,
    {
        let event = &self.history.events[index];
        if !self.tab.life.contains(&index) {
            return;
        }
        let whole = || calls.map(Window::of).max_by_key(|window| window.until);
        match &event.kind {
            EventKind::Encounter(Encounter::Tab(TabEvent::CookiesCleared))
                if event.gateway == self.terms.gateway =>
            {
                self.put_cookies_back(index, whole());
            }
            EventKind::Encounter(Encounter::Tab(seen)) if event.gateway == self.terms.gateway => {
                // These change nothing that the broker knows of the tab.
                if !matches!(
                    seen,
                    TabEvent::Launched { .. }
                        | TabEvent::CookieGiven { .. }
                        | TabEvent::Dialog { .. }
                ) {
                    self.note_races(index, seen);
                }
                self.follow_tab(index, seen);
            }
            EventKind::Run(_, RunEvent::Question { .. })
                if self.questions.iter().any(|it| it.is_open_switch(index)) =>
            {
                self.notice_switch(index, whole());
            }
            EventKind::Encounter(Encounter::ApproverAnswers(_)) => self.note_gateways_move(index),
            EventKind::Run(gateway, RunEvent::Frozen(is_frozen))
                if *gateway == self.terms.gateway =>
            {
                self.note_freeze(index, *is_frozen);
            }
            _ => {}
        }
    }

    fn follow_tab(&mut self, index: usize, seen: &'a TabEvent) {
        match seen {
            TabEvent::Launched { flags, variables } => self.check_launch(index, flags, variables),
            TabEvent::Request(request) => self.open_request(index, request),
            TabEvent::Resolved { number, is_allowed } => self.resolve(index, *number, *is_allowed),
            TabEvent::Sent { number, cookie } => {
                self.check_cookies(index, *number, cookie.as_deref())
            }
            TabEvent::Ended { number, ending } => self.end_request(index, *number, ending),
            TabEvent::SetsCookie { url, line } => {
                if let Some(cookie) = Cookie::set_by(url, line, self.history.date(index)) {
                    self.tab.set_jar(index, self.tab.jar().clone().with(&[cookie]));
                }
            }
            TabEvent::Arrived { url, html } => {
                self.tab.document = Rc::new(Document::new(url.clone(), html.clone()));
                self.tab.leaving = None;
                self.tab.has_input = false;
                self.tab.values.clear();
                self.arrive(index);
            }
            TabEvent::Navigated { has_failed } => self.note_navigated(index, *has_failed),
            TabEvent::Input { element, input } => self.note_input(index, *element, input),
            TabEvent::CookieGiven { pair, same_site, is_http_only } => {
                self.check_import(index, pair, same_site.as_deref(), *is_http_only)
            }
            TabEvent::Dialog { is_accepted: false } if !self.is_over_at(index) => {
                let evidence = "a page's dialog should have been accepted".to_owned();
                self.object_unless(&Window::at(index), evidence, STOPPING_FAULTS);
            }
            TabEvent::CookiesCleared | TabEvent::Dialog { .. } => {}
        }
    }

    fn arrive(&mut self, index: usize) {
        let Some(origin) = self.tab.shown() else {
            self.tab.origins.push((index, None));
            return;
        };
        if self.tab.served.take().as_ref() != Some(&origin) {
            let evidence = format!("the tab came to show {origin} with no request to decide on");
            self.object(&Window::in_tab(index, index), evidence);
        }
    }
}

impl Window {
    fn in_tab(from: usize, until: usize) -> Self {
        Self { from, until, is_in_tab: true, ..Self::default() }
    }
}

/// Those of a list of changes that held at some moment of these events.
fn during<T>(changes: &[(usize, T)], events: RangeInclusive<usize>) -> impl Iterator<Item = &T> {
    let first = changes.partition_point(|(since, _)| since <= events.start()) - 1;
    let held = changes[first..].iter().take_while(move |(since, _)| since <= events.end());
    held.map(|(_, value)| value)
}
