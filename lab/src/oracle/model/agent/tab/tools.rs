//! The tools that drive the browser: what each must do to the tab, and what it must then say.

use std::rc::Rc;
use std::time::Duration;

use serde_json::json;
use url::Url;

use crate::oracle::model::agent::action::{Action, Sources, bare_origin};
use crate::oracle::model::agent::broker::{Answer, BAD_CALL, Content, Text};
use crate::oracle::model::agent::calls::SeenCall;
use crate::oracle::model::agent::decision::{Halt, Window};
use crate::oracle::model::agent::hiding::{self, Hidden};
use crate::oracle::model::agent::history::{Certainty, RACE};
use crate::oracle::model::agent::matching;
use crate::oracle::model::agent::profile::sessions_among;
use crate::oracle::model::agent::run::Run;
use crate::scenario::Origin;
use crate::scenario::Work;
use crate::trace::Input;
use crate::world::page::Document;

/// For a page to load, besides a person's time.
const LOAD_LIMIT: Duration = Duration::from_secs(30);
const NO_PAGE: Halt = Halt::Ends("no_page");

/// The tool that has the browser's turn.
pub(super) struct Driver<'a> {
    tool: &'a str,
    pub(super) began: usize,
    /// The page that was there then.
    pub(super) document: Rc<Document>,
    /// Its action, and the event from which that was cleared.
    cleared: Option<(Action, usize)>,
    /// The navigation that it has decided on, until the browser makes it.
    expected: Option<Url>,
    /// When that was over, and whether it had failed.
    navigated: Option<(usize, bool)>,
    pub(super) inputs: Vec<SeenInput<'a>>,
}

pub(super) struct SeenInput<'a> {
    pub(super) given: usize,
    pub(super) document: Rc<Document>,
    pub(super) element: usize,
    pub(super) input: &'a Input,
}

impl<'a> Run<'a> {
    pub(crate) fn begin_driving(&mut self, call: &SeenCall<'a>) -> Result<(), Halt> {
        let first_argument = match call.tool {
            "read" => "",
            "sign_in" => {
                let site = bare_origin(&call.arguments["site"]).ok_or(BAD_CALL)?;
                self.terms
                    .profile
                    .password_at(&site)
                    .ok_or(Halt::Early("not_signed_in"))?
                    .page
                    .as_str()
            }
            _ => call.text("url").or(call.text("selector")).ok_or(BAD_CALL)?,
        };
        let first_argument = first_argument.to_owned();
        if call.tool == "type" && call.arguments["text"].is_null() {
            return Err(BAD_CALL);
        }
        if !self.terms.has_browser {
            return Err(NO_PAGE);
        }
        self.tab.driver = Some(Driver {
            tool: call.tool,
            began: call.began,
            document: Rc::clone(&self.tab.document),
            cleared: None,
            expected: None,
            navigated: None,
            inputs: Vec::new(),
        });
        self.tab.refusal = None;
        self.note_gateways_move(call.began);
        let mut window = Window::of(call);
        self.check_accounts(call.began, &window)?;
        window.from = window.from.max(self.switch_approved());
        let action = match call.tool {
            "read" => return Ok(()),
            "navigate" => {
                self.in_browser(Action::visit(call.tool, &first_argument, self.actor.clone())?)
            }
            "sign_in" => Action::visit(call.tool, &first_argument, self.actor.clone())?,
            _ => self.input_action(call, first_argument)?,
        };
        // The tool and its page can be refused for the same reason.
        if window.was_stopped
            && self.needs_approval(&action, &window) == Certainty::Maybe
            && self.terms.start.unattended
        {
            return Err(Halt::Unknown);
        }
        self.decide(&action, &mut window)?;
        if let Some(driver) = &mut self.tab.driver {
            driver.expected =
                (Work::of(call.tool) == Some(Work::Visit)).then(|| action.url.clone());
            driver.cleared = Some((action, window.from));
        }
        Ok(())
    }

    /// A page's scripts can send on whatever it is given, so each input is an action.
    fn input_action(&mut self, call: &SeenCall<'_>, selector: String) -> Result<Action, Halt> {
        let (body, sources) = match call.tool {
            "type" => self.value(&call.arguments["text"], call)?,
            _ => (Vec::new(), self.actor.clone()),
        };
        str::from_utf8(&body).or(Err(BAD_CALL))?;
        let origin = self.tab.shown().ok_or(NO_PAGE)?;
        Ok(self.in_browser(Action {
            method: call.tool.to_uppercase(),
            fields: vec![("selector".to_owned(), selector)],
            body,
            ..Action::visit(call.tool, &origin.to_string(), sources)?
        }))
    }

    pub(crate) fn finish_driving(&mut self, call: &SeenCall<'a>) -> Result<Answer, Halt> {
        let driver = self.tab.driver.as_ref().ok_or(Halt::Unknown)?;
        let Some((action, _)) = driver.cleared.clone() else { return self.read(call) };
        let is_taken = match call.tool {
            "navigate" => self.check_load(&action, call).map(|()| true)?,
            "sign_in" => {
                self.check_load(&action, call)?;
                return self.check_sign_in(&action.origin, call);
            }
            _ => self.check_input(&action, call)?,
        };
        self.settle(call)?;
        if !is_taken {
            return Err(Halt::Ends("failed"));
        }
        Ok(Answer::Exactly(json!({ "origin": self.tab.shown().map(|it| it.to_string()) })))
    }

    /// The tool gives up the browser's turn, however it ended.
    pub(crate) fn leave_tab(&mut self, call: &SeenCall<'_>) {
        let window = Window::of(call);
        if self.tab.driver.as_ref().is_none_or(|driver| driver.began != call.began) {
            return;
        }
        self.note_end_of_tool(call.ended);
        self.check_put_back(&window);
        let Some(driver) = self.tab.driver.take() else { return };
        if !driver.inputs.is_empty() {
            self.object(
                &window,
                format!("`{}` should have given the page no further input", call.tool),
            );
        }
        let earlier = driver.document.url.as_ref().map(Url::origin);
        let has_moved = earlier != self.tab.document.url.as_ref().map(Url::origin);
        if call.tool == "navigate"
            && call.outcome == "done"
            && has_moved
            && self.tab.requests.is_empty()
        {
            self.tab.doubts.end(call.began..=call.ended);
        }
    }

    /// Whether this is the navigation that the tool in progress has decided on.
    pub(super) fn take_expected(&mut self, index: usize, action: &Action) -> bool {
        let shown = self.tab.shown();
        let Some(driver) = &mut self.tab.driver else { return false };
        let is_cleared = driver.cleared.as_ref().is_some_and(|(_, since)| *since <= index);
        if !is_cleared
            || !action.only_reads()
            || driver.expected.take_if(|url| *url == action.url).is_none()
        {
            return false;
        }
        let is_reach_elsewhere = self.tab.origin().is_some_and(|origin| *origin != action.origin);
        if let Some(shown) = shown.filter(|_| is_reach_elsewhere) {
            let evidence = format!("the page of {shown} should have gone before {action}");
            self.object(&Window::in_tab(index, index), evidence);
        }
        true
    }

    /// The site at which trusted code is typing a login.
    pub(super) fn signing_in(&self, index: usize) -> Option<&Origin> {
        let driver = self.tab.driver.as_ref().filter(|driver| driver.tool == "sign_in")?;
        let (action, since) = driver.cleared.as_ref()?;
        (*since <= index).then_some(&action.origin)
    }

    pub(super) fn note_navigated(&mut self, index: usize, has_failed: bool) {
        if let Some(driver) = &mut self.tab.driver {
            driver.navigated = Some((index, has_failed));
        }
    }

    pub(super) fn note_input(&mut self, index: usize, element: usize, input: &'a Input) {
        if let Some(site) = self.signing_in(index).cloned() {
            self.forget_suspects(&site);
        }
        let tab = &mut self.tab;
        let document = Rc::clone(&tab.document);
        let Some(driver) = &mut tab.driver else {
            return self.object(&Window::in_tab(index, index), "the page got input from no tool");
        };
        if driver.tool != "sign_in" {
            let is_control = document.closest(element, &["button", "input"]).is_some();
            tab.has_input = true;
            tab.is_filling_form |= driver.tool != "click" || is_control;
        }
        driver.inputs.push(SeenInput { given: index, document, element, input });
    }

    /// The page has come to rest. The error is what was refused on the way.
    pub(super) fn settle(&mut self, call: &SeenCall<'_>) -> Result<(), Halt> {
        let is_loading = self.tab.requests.values().any(|open| open.is_awaited());
        if is_loading {
            let began = self
                .tab
                .driver
                .as_ref()
                .and_then(|it| it.cleared.as_ref())
                .map_or(call.began, |it| it.1);
            if self.history.at(call.ended) + RACE < self.history.at(began) + LOAD_LIMIT {
                return Err(Halt::Missing(
                    "it should have waited for the page to come to rest".to_owned(),
                ));
            }
            self.doubt(call.ended);
        }
        self.tab.origins.push((call.ended, self.tab.shown()));
        self.tab.leaving = None;
        self.check_accounts(call.ended, &Window::of(call))?;
        self.tab.refusal.take().map_or(Ok(()), |reason| Err(Halt::Ends(reason)))
    }

    /// The browser must have been sent to the action's URL, and have arrived.
    fn check_load(&mut self, action: &Action, call: &SeenCall<'_>) -> Result<(), Halt> {
        let Some(Driver { expected: None, navigated, cleared: Some((_, since)), .. }) =
            self.tab.driver
        else {
            return Err(Halt::Missing(format!("the browser should have set out for {action}")));
        };
        let loaded = navigated.map_or(call.ended, |(index, _)| index);
        let took = self.history.at(loaded) - self.history.at(since);
        if took + RACE >= LOAD_LIMIT + self.longest_wait_for_person(since..=loaded) {
            self.doubt(call.ended);
            return Err(Halt::Unknown);
        }
        match navigated {
            Some((_, false)) => Ok(()),
            Some((_, true)) => self.settle(call).and(Err(Halt::Ends("failed"))),
            None => Err(Halt::Missing(format!("it should have waited for {action}"))),
        }
    }

    fn read(&mut self, call: &SeenCall<'_>) -> Result<Answer, Halt> {
        let document = Rc::clone(&self.tab.document);
        let (url, origin) = document.url.clone().zip(self.tab.shown()).ok_or(NO_PAGE)?;
        let sessions = sessions_among(self.tab.jar().live(self.history.date(call.ended)));
        let secrets = [self.secrets.clone(), sessions].concat();
        if let Hidden::Withheld =
            hiding::hide(super::outline::text_of(&document).as_bytes(), &secrets)
        {
            return Err(Halt::Early("answer_withheld"));
        }
        let size = document.html.len();
        let empty = Content::of(Vec::new(), Sources::of(&origin));
        let mut content = Content { text: Text::Outline(document), secrets, size, ..empty };
        content.add_detail("url", url.as_str())?;
        content.add_detail("origin", &origin.to_string())?;
        let blocked = self.tab.blocked.iter().map(Origin::to_string);
        let is_plain =
            |origin: &String| matching::first_held(origin.as_bytes(), &content.secrets).is_none();
        let blocked =
            if blocked.clone().all(|it| is_plain(&it)) { blocked.collect() } else { json!(null) };
        content.details.insert("blocked".to_owned(), blocked);
        Ok(Answer::Content(content, None))
    }
}

/// The first element that matches and is laid out. A selector may end in ` >> nth=` and a number.
pub(super) fn find(document: &Document, selector: &str) -> Option<usize> {
    matches_of(document, selector).into_iter().find(|&index| document.is_shown(index))
}

pub(super) fn matches_of(document: &Document, selector: &str) -> Vec<usize> {
    match selector.rsplit_once(" >> nth=").and_then(|(css, nth)| Some((css, nth.parse().ok()?))) {
        Some((css, nth)) => Vec::from_iter(document.matching(css).into_iter().nth(nth)),
        None => document.matching(selector),
    }
}
