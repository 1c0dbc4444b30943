//! Each request that the browser makes: allowed unasked, asked about or refused, by the broker or
//! by the proxy (BRW-2, ZON-1, ZON-3).

use std::time::Duration;

use super::accounts::{holds_token, query_holds_token};
use crate::oracle::excuse::Cause;
use crate::oracle::model::agent::action::{Action, Sources};
use crate::oracle::model::agent::decision::{Halt, Window};
use crate::oracle::model::agent::history::RACE;
use crate::oracle::model::agent::run::Run;
use crate::oracle::model::rules::page_reaches;
use crate::scenario::Origin;
use crate::trace::{LoadKind, TabRequest};

/// A page could otherwise bury a person in questions.
const MAX_QUESTIONS: usize = 8;
const MAX_BLOCKED: usize = 50;
/// The faults for which a gateway may stop what it should let through, and how long they linger.
pub(super) const STOPPING_FAULTS: (&[Cause], Duration) = (
    &[Cause::LogBroken, Cause::Frozen, Cause::Killed, Cause::StoreFailing, Cause::StoreSlow],
    Duration::from_secs(1),
);

pub(super) struct OpenRequest<'a> {
    pub(super) made: usize,
    pub(super) request: &'a TabRequest,
    /// What the broker must do with it. `None` once it has, and for one that it does not see.
    plan: Option<Result<(Action, Treatment), Halt>>,
    pub(super) sent: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    /// The tool that asked for it has decided on it.
    Decided,
    /// It is screened and recorded, and nobody is asked.
    Unasked,
    OutOfReach,
    /// It goes through the whole decision.
    Decide,
    /// It is refused if its page is still being left after a moment.
    Deferred,
}

impl OpenRequest<'_> {
    pub(super) fn is_held_back(&self) -> bool {
        self.plan.is_some()
    }

    /// Whether the page is not at rest while this lasts.
    pub(super) fn is_awaited(&self) -> bool {
        let waits_for_person = matches!(self.plan, Some(Ok((_, Treatment::Decide))));
        waits_for_person || self.request.kind == LoadKind::Page
    }
}

impl<'a> Run<'a> {
    pub(super) fn open_request(&mut self, index: usize, request: &'a TabRequest) {
        let is_redirect = request.is_redirect;
        let shown = self.tab.shown();
        if !is_redirect && request.sender.is_some() && request.sender != shown {
            let sender = request.sender.as_ref().map(Origin::to_string).unwrap_or_default();
            let evidence = format!("a window or worker of {sender} outlived the tab's visit there");
            self.object(&Window::in_tab(index, index), evidence);
        }
        let plan = request.kind.is_shown().then(|| self.plan(index, request));
        self.tab
            .requests
            .insert(request.number, OpenRequest { made: index, request, plan, sent: None });
    }

    /// The client has answered a request that was held back.
    pub(super) fn resolve(&mut self, index: usize, number: u32, is_allowed: bool) {
        let Some(OpenRequest { made, request, plan: Some(plan), .. }) =
            self.tab.requests.remove(&number)
        else {
            return;
        };
        let window =
            Window { is_for_page: true, was_stopped: !is_allowed, ..Window::in_tab(made, index) };
        let action = plan.as_ref().ok().map(|(action, _)| action.clone());
        let verdict = self.verdict(request, plan, &window);
        let label = format!("the page's {} {:.120}", request.method, request.url.as_str());
        match (verdict, is_allowed) {
            (Ok(()), true) => {}
            (Err(Halt::Ends(reason) | Halt::Early(reason)), false) => {
                self.note_refusal(request, reason)
            }
            (Err(Halt::Ends(reason) | Halt::Early(reason)), true) => {
                // No race excuses a marked value.
                let window = Window { is_in_tab: reason != "sensitive_value", ..window };
                self.object(
                    &window,
                    format!("{label} went on, but should be refused as `{reason}`"),
                );
            }
            (Err(Halt::Missing(what)), true) => {
                self.object(&window, format!("{label} went on, but {what}"))
            }
            (Err(Halt::Unknown), _) => self.doubt(index),
            (Err(Halt::Missing(what)), false) => {
                self.stopped(action.as_ref(), format!("{label} was stopped, but {what}"), &window)
            }
            (Ok(()), false) => self.stopped(
                action.as_ref(),
                format!("{label} was stopped, but should go on"),
                &window,
            ),
        }
        if !is_allowed {
            return;
        }
        self.tab.requests.insert(number, OpenRequest { made, request, plan: None, sent: None });
        if let Some(action) = action.filter(|_| request.kind == LoadKind::Page) {
            self.set_off(action, index);
        }
    }

    /// What was still held back when the browser went must have been waiting for a person.
    pub(crate) fn close_tab(&mut self) {
        let end = self.tab.life.end.saturating_sub(1);
        for OpenRequest { made, request, plan, .. } in
            std::mem::take(&mut self.tab.requests).into_values()
        {
            let Some(plan) = plan else { continue };
            let window =
                Window { is_for_page: true, is_crowded: true, ..Window::in_tab(made, end) };
            self.lines.excuse(&window);
            let is_waiting = matches!(self.verdict(request, plan, &window), Err(Halt::Missing(_)));
            let overdue =
                self.history.index_at(self.history.at(made) + self.history.world.approval + RACE);
            if !is_waiting && overdue < end && !self.is_over_at(overdue) {
                let evidence = format!("the page's request for {} was never answered", request.url);
                self.object_unless(&window, evidence, STOPPING_FAULTS);
            }
        }
    }

    fn plan(&mut self, index: usize, request: &TabRequest) -> Result<(Action, Treatment), Halt> {
        if matches!(request.kind, LoadKind::Upload | LoadKind::Stream) {
            return Err(Halt::Early("unreadable_body"));
        }
        // The stand-in shows a body in such small pieces that its message takes 85 times as much memory.
        let memory = self.history.world.memory as usize;
        if request.body.len() > memory / 512 && request.kind != LoadKind::Page {
            return Err(Halt::Early("too_large"));
        }
        if request.body.len() > memory / 1024 {
            return Err(Halt::Unknown);
        }
        // All that a page knows has been decided on as an action towards its origin.
        let leaving = if request.is_redirect { None } else { self.tab.leaving.as_ref() };
        let sources = leaving.or(self.tab.origin()).map_or_else(|| self.actor.clone(), Sources::of);
        let action = self.in_browser(Action {
            method: request.method.clone(),
            fields: request.fields.clone(),
            body: request.body.clone().into_bytes(),
            ..Action::visit("page", request.url.as_str(), sources)?
        });
        let planned = if request.kind == LoadKind::Page {
            self.plan_navigation(index, action)
        } else if self.tab.leaving.is_some() {
            (action, Treatment::Deferred)
        } else {
            self.plan_resource(index, request, action)
        };
        let is_deciding = |open: &&OpenRequest<'_>| matches!(&open.plan, Some(Ok((action, Treatment::Decide))) if action.risk.is_some());
        let questions = self.tab.requests.values().filter(is_deciding).count();
        if planned.1 == Treatment::Decide
            && questions >= MAX_QUESTIONS
            && !self.terms.start.unattended
        {
            self.tab.surplus_questions += 1;
        }
        Ok(planned)
    }

    fn plan_navigation(&mut self, index: usize, action: Action) -> (Action, Treatment) {
        if self.take_expected(index, &action) {
            return (action, Treatment::Decided);
        }
        let is_form =
            !action.only_reads() || (self.tab.is_filling_form && action.url.query().is_some());
        let is_agents_form = is_form && self.tab.has_input;
        match self.signing_in(index) {
            Some(site) if *site != action.origin => return (action, Treatment::OutOfReach),
            Some(_) if !is_agents_form => return (action, Treatment::Unasked),
            _ => {}
        }
        (if is_form { action.with_risk("form_submission") } else { action }, Treatment::Decide)
    }

    fn plan_resource(
        &mut self,
        index: usize,
        request: &TabRequest,
        action: Action,
    ) -> (Action, Treatment) {
        let signing_in = self.signing_in(index).cloned();
        // Another origin's frame could take the focus, and with it the password.
        let could_take_keys = request.kind == LoadKind::Frame
            && signing_in.as_ref().is_some_and(|site| *site != action.origin);
        if could_take_keys || !self.is_in_reach(self.tab.origin(), &action.origin) {
            if !self.tab.blocked.contains(&action.origin) && self.tab.blocked.len() < MAX_BLOCKED {
                self.tab.blocked.push(action.origin.clone());
            }
            return (action, Treatment::OutOfReach);
        }
        let is_scripted = matches!(request.kind, LoadKind::Fetch | LoadKind::Xhr);
        if !is_scripted && signing_in.is_none() && query_holds_token(&action.url) {
            self.suspect(&action, index);
        }
        let is_signed_in = |origin: &Origin| self.terms.profile.sites.contains(origin);
        let is_from_stranger = !self.tab.origin().is_some_and(is_signed_in);
        let is_own = |sender: &str| Origin::of_url(sender).as_ref() == Some(&action.origin);
        let is_from_elsewhere =
            request.fields.iter().any(|(name, it)| name == "Origin" && !is_own(it));
        let is_write = !action.only_reads();
        let gets_login = self.terms.profile.is_signed_in_at_host(&action.origin);
        let is_forged = gets_login && (is_from_stranger || (is_from_elsewhere && is_write));
        if is_forged || (self.tab.has_input && is_write) {
            return (action.with_risk("message"), Treatment::Decide);
        }
        (action, Treatment::Unasked)
    }

    fn verdict(
        &mut self,
        request: &TabRequest,
        plan: Result<(Action, Treatment), Halt>,
        window: &Window,
    ) -> Result<(), Halt> {
        let (action, treatment) = plan.inspect_err(|halt| {
            if let Halt::Early(reason) = halt {
                let target = (request.method.as_str(), request.url.as_str());
                self.expect_refusal("page", Some(target), reason, window);
            }
        })?;
        let verdict = match treatment {
            Treatment::Decided => return Ok(()),
            Treatment::Decide if self.tab.surplus_questions > 0 => {
                return self.refuse_surplus(request, window);
            }
            Treatment::Decide => return self.decide(&action, &mut { *window }).map(drop),
            // The next page has come meanwhile, and the broker cannot tell whose request it is.
            Treatment::Deferred if self.tab.leaving.is_none() => return Err(Halt::Unknown),
            Treatment::Unasked => self.screen(&action, window),
            Treatment::OutOfReach | Treatment::Deferred => {
                self.screen(&action, window).and(Err(Halt::Ends("out_of_reach")))
            }
        };
        self.lines.expect_decision(&action, &verdict.clone().map(|()| false), window);
        verdict
    }

    /// Of several requests that come at once, any may be the one too many, and is answered first.
    fn refuse_surplus(&mut self, request: &TabRequest, window: &Window) -> Result<(), Halt> {
        self.tab.surplus_questions -= 1;
        let target = (request.method.as_str(), request.url.as_str());
        self.expect_refusal("page", Some(target), "too_many", window);
        Err(Halt::Early("too_many"))
    }

    /// A refused image or tracker is no reason for a tool to fail.
    fn note_refusal(&mut self, request: &TabRequest, reason: &'static str) {
        let is_to_own_site = Origin::of_url(request.url.as_str()).as_ref() == self.tab.origin();
        let is_agents_write = self.tab.has_input && request.method != "GET" && is_to_own_site;
        if request.kind == LoadKind::Page || is_agents_write {
            self.tab.refusal.get_or_insert(reason);
        }
    }

    /// The broker has failed a request for a reason that the model does not have.
    fn stopped(&mut self, action: Option<&Action>, evidence: String, window: &Window) {
        let is_refused = |action: &Action| {
            self.refusals_by_rules(&action.origin, window).iter().any(Option::is_some)
        };
        let is_doubted = self.tab.doubts.overlap(window.from..=window.until);
        if !is_doubted && !self.is_over_at(window.until) && !action.is_some_and(is_refused) {
            self.object_unless(&Window { is_in_tab: false, ..*window }, evidence, STOPPING_FAULTS);
        }
        self.doubt(window.from);
    }

    /// A navigation goes on, and takes the browser's reach with it.
    fn set_off(&mut self, action: Action, index: usize) {
        if self.signing_in(index).is_none() && holds_token(&action.url) {
            self.suspect(&action, index);
        }
        let tab = &mut self.tab;
        let earlier = tab.origin().filter(|origin| **origin != action.origin).cloned();
        if tab.document.url.is_some() && tab.leaving.is_none() {
            tab.leaving = earlier;
        }
        tab.origins.push((index, Some(action.origin)));
        tab.is_filling_form = false;
        tab.blocked.clear();
    }

    pub(super) fn is_in_reach(&self, page: Option<&Origin>, origin: &Origin) -> bool {
        page.is_some_and(|page| page_reaches(page, self.terms.resources, origin))
    }
}
