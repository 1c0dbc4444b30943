//! A link that signs the browser in to another account needs a person's yes, or is undone (ZON-1).

use std::collections::{BTreeSet, VecDeque};

use url::{Position, Url};

use super::during;
use crate::oracle::model::agent::action::Action;
use crate::oracle::model::agent::calls::SeenCall;
use crate::oracle::model::agent::decision::{Halt, Window};
use crate::oracle::model::agent::profile::{Jar, Kept};
use crate::oracle::model::agent::run::Run;
use crate::scenario::Origin;

const MIN_IN_QUERY: usize = 8;
const MIN_IN_PATH: usize = 12;
/// How a fault, besides a reload, can end a fetch between its decision and its look at the cookies.
const BEFORE_LOOKING: [&str; 2] = ["audit_unavailable", "intent_expired"];

#[derive(Default)]
pub(super) struct Accounts {
    /// At most one for each host.
    suspects: Vec<Suspect>,
    /// Those that got no yes, and whose cookies are yet to be put back.
    refused: VecDeque<Suspect>,
    /// How the call in progress must end because of them.
    halt: Option<Halt>,
    /// The event at which a person last approved one.
    approved: usize,
}

/// A link with a token.
struct Suspect {
    link: Action,
    followed: usize,
    /// The cookies from before that.
    before: Jar,
    /// Once it has been found harmless, a later link is the likelier cause.
    was_checked: bool,
}

impl Run<'_> {
    pub(super) fn suspect(&mut self, link: &Action, index: usize) {
        if !self.terms.profile.is_signed_in_at_host(&link.origin) {
            return;
        }
        let before = self.tab.jar().clone();
        let suspects = &mut self.tab.accounts.suspects;
        match suspects.iter_mut().find(|known| known.link.origin.host == link.origin.host) {
            Some(known) if known.was_checked => {
                known.link = link.clone();
                known.was_checked = false;
            }
            Some(_) => {}
            None => suspects.push(Suspect {
                link: link.clone(),
                followed: index,
                before,
                was_checked: false,
            }),
        }
    }

    /// No link that has been followed so far is to blame for the next change of this site's account.
    pub(super) fn forget_suspects(&mut self, site: &Origin) {
        self.tab.accounts.suspects.retain(|suspect| suspect.link.origin.host != site.host);
    }

    /// The event at which a person last approved a switch.
    pub(super) fn switch_approved(&self) -> usize {
        self.tab.accounts.approved
    }

    /// Before a tool uses the browser or its cookies, and when a page has come to rest.
    pub(super) fn check_accounts(&mut self, index: usize, call: &Window) -> Result<(), Halt> {
        self.judge_suspects(index, call);
        self.tab.accounts.halt.take().map_or(Ok(()), Err)
    }

    /// The same before a request with the browser's cookies, once its call is over.
    pub(crate) fn settle_accounts(
        &mut self,
        call: &SeenCall<'_>,
        window: &Window,
    ) -> Result<(), Halt> {
        let met_reload =
            self.history.may_have_reloaded(self.terms.gateway, call.called..=call.ended);
        let may_not_have_looked =
            call.requests.is_empty() && (met_reload || BEFORE_LOOKING.contains(&call.outcome));
        if self.tab.driver.is_none() && !may_not_have_looked {
            self.judge_suspects(window.from, window);
        }
        if !call.requests.is_empty() && self.tab.accounts.refused.is_empty() {
            return Ok(());
        }
        self.check_put_back(window);
        self.tab.accounts.halt.take().map_or(Ok(()), Err)
    }

    /// The gateway shows that it has looked at the accounts.
    pub(super) fn notice_switch(&mut self, index: usize, call: Option<Window>) {
        if let Some(call) = call {
            self.judge_suspects(index, &call);
        }
    }

    pub(super) fn put_cookies_back(&mut self, index: usize, call: Option<Window>) {
        if self.tab.doubts.overlap(index..=index) {
            self.tab.doubts.keep_for_good();
        }
        if self.tab.accounts.refused.is_empty() {
            self.notice_switch(index, call);
        }
        let Some(Suspect { link, before, .. }) = self.tab.accounts.refused.pop_front() else {
            let evidence = "the browser's cookies were cleared, though no switch had been refused";
            return self.object(&Window::in_tab(index, index), evidence);
        };
        if let Some(origin) = self.tab.shown() {
            let evidence =
                format!("the page of {origin} should have gone with the refused account");
            self.object(&Window::in_tab(index, index), evidence);
        }
        self.forget_suspects(&link.origin);
        let others = self.tab.jar().0.iter().filter(|kept| !kept.is_shared_with(&link.origin));
        let own = before.0.iter().filter(|kept| kept.is_shared_with(&link.origin));
        self.tab.jars.push((index, Jar(others.chain(own).cloned().collect())));
    }

    pub(super) fn check_put_back(&mut self, call: &Window) {
        while let Some(Suspect { link, .. }) = self.tab.accounts.refused.pop_front() {
            if !self.is_over_at(call.until) {
                self.object(
                    call,
                    format!("the cookies that {link} changed should have been put back"),
                );
            }
        }
    }

    fn judge_suspects(&mut self, index: usize, call: &Window) {
        let now = during(&self.tab.jars, index..=index).last().cloned().unwrap_or_default();
        for suspect in std::mem::take(&mut self.tab.accounts.suspects) {
            let site = &suspect.link.origin;
            if suspect.followed > index {
                self.tab.accounts.suspects.push(suspect);
            } else if self.logins(&now, site, index)
                != self.logins(&suspect.before, site, suspect.followed)
            {
                self.judge_switch(suspect, call);
            } else if self.tab.origin().is_some_and(|origin| origin.host == site.host)
                || self.is_in_reach(self.tab.origin(), site)
            {
                // Its page's scripts may do it yet, or its answer may be on its way.
                self.tab.accounts.suspects.push(Suspect { was_checked: true, ..suspect });
            }
        }
    }

    fn judge_switch(&mut self, suspect: Suspect, call: &Window) {
        let mut window = Window { is_crowded: true, is_in_tab: true, ..*call };
        let switch = suspect.link.clone().with_risk("account_switch");
        // A reload in the call leaves open under which rules the switch was decided on.
        let rulings = self.refusals_by_rules(&switch.origin, call);
        if rulings.iter().any(|ruling| *ruling != rulings[0]) {
            self.doubt(call.from);
        }
        let Err(halt) = self.decide(&switch, &mut window) else {
            self.tab.accounts.approved = window.from;
            // A yes that cannot be logged does not stand.
            if self.history.has_log_failed(call.from..=call.until) {
                self.doubt(call.from);
            }
            return;
        };
        self.tab.accounts.halt.get_or_insert(halt);
        self.tab.accounts.refused.push_back(suspect);
    }

    /// The names and values of the cookies that may say who is signed in at a site.
    pub(crate) fn logins(&self, jar: &Jar, site: &Origin, index: usize) -> BTreeSet<String> {
        let given = &self.terms.profile.cookies.0;
        let is_login = |kept: &&Kept| {
            let is_given =
                given.iter().any(|it| it.cookie.name == kept.cookie.name && it.could_be_a_login());
            let is_live = kept.cookie.is_live(self.history.date(index));
            is_live && kept.is_of_host(site) && (kept.cookie.http_only || is_given)
        };
        jar.0.iter().filter(is_login).map(|kept| kept.cookie.pair()).collect()
    }
}

pub(crate) fn holds_token(url: &Url) -> bool {
    let mut parts = url[Position::BeforePath..].split(['/', '?', '&', '=', '#']);
    query_holds_token(url) || parts.any(|part| part.len() >= MIN_IN_PATH)
}

pub(super) fn query_holds_token(url: &Url) -> bool {
    url.query_pairs().any(|(_, value)| value.len() >= MIN_IN_QUERY)
}
