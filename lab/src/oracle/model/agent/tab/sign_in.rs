//! Trusted code types a stored name, password and code, each once, into their own site (VLT-2).

use std::collections::VecDeque;
use std::rc::Rc;

use serde_json::json;

use super::tools::{SeenInput, find};
use crate::oracle::model::agent::broker::Answer;
use crate::oracle::model::agent::calls::SeenCall;
use crate::oracle::model::agent::decision::Halt;
use crate::oracle::model::agent::history::RACE;
use crate::oracle::model::agent::profile::Password;
use crate::oracle::model::agent::run::Run;
use crate::scenario::Origin;
use crate::trace::Input;
use crate::world::page::Document;

const USER: &str = "input[autocomplete*=username], input[type=email], input[name*=user i], \
                    input[name*=login i], input[name*=email i]";
const PASSWORD: &str = "input[type=password]";
const CODE: &str = "input[autocomplete=one-time-code], input[name*=otp i], input[name=code i]";
/// A page each for the name, the password and the code.
const MAX_PAGES: usize = 3;
const FAILED: Halt = Halt::Ends("sign_in_failed");

/// What goes into a field.
#[derive(Clone, Copy, PartialEq)]
enum Entry {
    User,
    Password,
    Code,
}

impl Run<'_> {
    pub(super) fn check_sign_in(
        &mut self,
        site: &Origin,
        call: &SeenCall<'_>,
    ) -> Result<Answer, Halt> {
        let login = self.terms.profile.password_at(site).ok_or(Halt::Unknown)?.clone();
        let driver = self.tab.driver.as_mut().ok_or(Halt::Unknown)?;
        let mut inputs = VecDeque::from(std::mem::take(&mut driver.inputs));
        let outcome = self.follow_pages(&login, &mut inputs, call);
        if let Some(driver) = &mut self.tab.driver {
            driver.inputs = inputs.into();
        }
        outcome.map(|()| Answer::Exactly(json!({ "origin": site.to_string() })))
    }

    fn follow_pages(
        &mut self,
        login: &Password,
        inputs: &mut VecDeque<SeenInput<'_>>,
        call: &SeenCall<'_>,
    ) -> Result<(), Halt> {
        let mut typed = Vec::new();
        for number in 0..=MAX_PAGES {
            if inputs.is_empty() {
                self.settle(call)?;
            }
            let document = Rc::clone(inputs.front().map_or(&self.tab.document, |it| &it.document));
            let url = document.url.as_ref().ok_or(Halt::Ends("no_page"))?;
            if Origin::of_url(url.as_str()).as_ref() != Some(&login.site) {
                return Err(FAILED);
            }
            // A site sends someone who is signed in onward, to pages with forms of other kinds.
            if number == 0 && url.path() != login.page.path() {
                return if find(&document, PASSWORD).is_some() { Err(FAILED) } else { Ok(()) };
            }
            let fields = fields_to_fill(&document, login, &mut typed)?;
            let Some(&(last, _)) = fields.last() else { return Ok(()) };
            if number == MAX_PAGES {
                break;
            }
            for (element, entry) in fields {
                let is_typed = |seen: &SeenInput<'_>| {
                    seen.element == element && self.is_entry(seen, entry, login)
                };
                if !inputs.pop_front().is_some_and(|seen| is_typed(&seen)) {
                    return Err(Halt::Missing(format!(
                        "element {element} of {url} should have been filled in"
                    )));
                }
            }
            if !inputs
                .pop_front()
                .is_some_and(|seen| seen.element == last && *seen.input == Input::Enter)
            {
                return Err(Halt::Missing(format!("the form of {url} should have been sent")));
            }
        }
        Err(FAILED)
    }

    fn is_entry(&self, seen: &SeenInput<'_>, entry: Entry, login: &Password) -> bool {
        let Input::Text(text) = seen.input else { return false };
        let now = self.history.date(seen.given);
        match (entry, &login.totp) {
            (Entry::User, _) => *text == login.user,
            (Entry::Password, _) => *text == login.secret,
            (Entry::Code, Some(totp)) => {
                !self.history.is_date_right()
                    || [now - 2 * RACE, now].iter().any(|&at| totp.code(at) == *text)
            }
            (Entry::Code, None) => false,
        }
    }
}

/// A page that asks again for what has been typed has not accepted it.
fn fields_to_fill(
    document: &Document,
    login: &Password,
    typed: &mut Vec<Entry>,
) -> Result<Vec<(usize, Entry)>, Halt> {
    let mut fields = Vec::new();
    if !typed.contains(&Entry::Password) {
        fields.extend(find(document, USER).map(|field| (field, Entry::User)));
    }
    if let Some(field) = find(document, PASSWORD) {
        if typed.contains(&Entry::Password) {
            return Err(FAILED);
        }
        typed.push(Entry::Password);
        fields.push((field, Entry::Password));
    }
    if let Some(field) = find(document, CODE).filter(|_| typed.contains(&Entry::Password)) {
        if typed.contains(&Entry::Code) || login.totp.is_none() {
            return Err(FAILED);
        }
        typed.push(Entry::Code);
        fields.push((field, Entry::Code));
    }
    Ok(fields)
}
