//! The cookies that sites set in answer to the broker, and how far each goes (DAT-9, VLT-4).

use std::time::Duration;

use crate::oracle::model::agent::action::{Action, Login};
use crate::oracle::model::agent::calls::SeenCall;
use crate::oracle::model::agent::decision::{Halt, Window};
use crate::oracle::model::agent::profile::{Jar, sessions_among};
use crate::oracle::model::agent::run::Run;
use crate::oracle::model::agent::tab::holds_token;
use crate::scenario::Origin;
use crate::world::page::Cookie;

/// How a call can end once its last answer's cookies have been kept.
const AFTER_KEEPING: [&str; 3] = ["done", "answer_withheld", "too_large"];

/// What sites have set along one call's redirects, in order.
#[derive(Default)]
pub(super) struct Chain {
    /// The origin of the login that the call began with.
    home: Option<Origin>,
    /// What that origin has set. It is part of the login, and goes nowhere else.
    of_home: Vec<Cookie>,
    /// How many of those were set in answer to the run's own cookies, and so outlast the call.
    lasting: usize,
    of_others: Vec<Cookie>,
    /// All that has gone to the login's origin.
    sent_home: Vec<Cookie>,
    /// The first request with the run's cookies whose URL could sign in to another account.
    link: Option<Action>,
}

impl Chain {
    pub(super) fn new(first: &Action) -> Self {
        let home = (first.login != Login::None).then(|| first.origin.clone());
        Self { home, ..Self::default() }
    }

    /// The run's cookies as the chain has changed them, for this request.
    pub(super) fn applied_to(&self, jar: Jar, action: &Action) -> Jar {
        let own: &[Cookie] = if self.is_home(action) { &self.of_home } else { &[] };
        jar.with(own).with(&self.of_others)
    }

    pub(super) fn note_sent(&mut self, cookies: Vec<Cookie>, action: &Action) {
        if self.is_home(action) {
            self.sent_home.extend(cookies);
        }
    }

    /// `lines` are the `Set-Cookie` fields of the answer to this request.
    pub(super) fn take<'a>(
        &mut self,
        lines: impl Iterator<Item = &'a str>,
        action: &Action,
        now: Duration,
    ) {
        let set = if self.is_home(action) { &mut self.of_home } else { &mut self.of_others };
        set.extend(lines.filter_map(|line| Cookie::set_by(&action.url, line, now)));
        if action.login == Login::Cookies {
            self.lasting = self.of_home.len();
            if self.link.is_none() && holds_token(&action.url) {
                self.link = Some(action.clone());
            }
        }
    }

    /// The values that the agent must not see.
    pub(super) fn sessions(&self) -> Vec<String> {
        let set = Jar::default().with(&self.of_home);
        sessions_among(self.sent_home.iter().chain(set.0.iter().map(|kept| &kept.cookie)))
    }

    fn is_home(&self, action: &Action) -> bool {
        self.home.as_ref() == Some(&action.origin)
    }
}

impl Run<'_> {
    /// A cookie for a whole domain must carry no marked value to the next origin.
    pub(super) fn screen_cookies(
        &mut self,
        next: &Action,
        chain: &Chain,
        window: &Window,
    ) -> Result<(), Halt> {
        let jar = Jar::default().with(&chain.of_others);
        let theirs = jar.0.iter().filter(|kept| kept.is_for(&next.origin));
        let line = Vec::from_iter(theirs.map(|kept| kept.cookie.pair())).join("; ");
        if !self.is_sensitive(line.as_bytes(), &next.origin) {
            return Ok(());
        }
        let refusal = Halt::Ends("sensitive_value");
        self.lines.expect_decision(next, &Err(refusal.clone()), window);
        Err(refusal)
    }

    /// What a site has set for the run's login lasts, unless it switches accounts without a yes.
    pub(super) fn keep_cookies(
        &mut self,
        chain: &Chain,
        call: &SeenCall<'_>,
        window: &mut Window,
    ) -> Result<(), Halt> {
        if let Some(jar) = self.jar_after(chain, call, window)?
            && AFTER_KEEPING.contains(&call.outcome)
        {
            self.tab.set_jar(call.ended, jar);
        }
        Ok(())
    }

    /// So it does if a later hop fails. The call then ends as that hop did, whatever becomes of them.
    pub(super) fn keep_cookies_of_failed(
        &mut self,
        chain: &Chain,
        call: &SeenCall<'_>,
        window: &Window,
    ) {
        match self.jar_after(chain, call, &mut Window { is_crowded: true, ..*window }) {
            Ok(Some(jar)) => self.tab.set_jar(call.ended, jar),
            Ok(None) | Err(Halt::Ends(_) | Halt::Early(_)) => {}
            Err(Halt::Missing(_) | Halt::Unknown) => self.doubt_cookies(call.began..=call.ended),
        }
    }

    /// The run's cookies with those of the chain that last, if it has any.
    fn jar_after(
        &mut self,
        chain: &Chain,
        call: &SeenCall<'_>,
        window: &mut Window,
    ) -> Result<Option<Jar>, Halt> {
        if chain.lasting == 0 {
            return Ok(None);
        }
        if self.terms.has_browser {
            self.settle_accounts(call, window)?;
        }
        let before = self.tab.jar().clone();
        let after = before.clone().with(&chain.of_home[..chain.lasting]);
        if let Some(link) = &chain.link
            && self.logins(&before, &link.origin, window.from)
                != self.logins(&after, &link.origin, window.from)
        {
            self.decide(&link.clone().with_risk("account_switch"), window)?;
        }
        Ok(Some(after))
    }
}
