//! The cookies that sites set along one chain of redirects (DAT-9).

use std::time::Duration;

use crate::agent::broker::account_switch::holds_token;
use crate::agent::broker::action::{Action, Login};
use crate::agent::profile::{Cookie, Jar};
use crate::net::http::Answer;
use crate::policy::Origin;

pub(super) struct ChainCookies {
    /// The origin of the login that the chain began with.
    home: Option<Origin>,
    /// What that origin has set. It is part of the login, and goes nowhere else.
    of_home: Jar,
    /// What the others have set.
    pub(super) open: Jar,
    /// What was set in answer to the run's own cookies, and so outlasts the call.
    pub(super) lasting: Jar,
    /// The first of those requests whose URL could sign in to another account.
    pub(super) link: Option<Action>,
}

impl ChainCookies {
    pub(super) fn new(first: &Action) -> Self {
        Self {
            home: if first.login == Login::None { None } else { Some(first.origin.clone()) },
            of_home: Jar::default(),
            open: Jar::default(),
            lasting: Jar::default(),
            link: None,
        }
    }

    pub(super) fn is_at_home(&self, action: &Action) -> bool {
        self.home.as_ref() == Some(&action.origin)
    }

    /// The `stored` cookies as the chain has changed them, for this request.
    pub(super) fn applied_to(&self, stored: Vec<Cookie>, action: &Action) -> Vec<Cookie> {
        let own = if self.is_at_home(action) { self.of_home.applied_to(stored) } else { stored };
        self.open.applied_to(own)
    }

    pub(super) fn take(&mut self, answer: &Answer, action: &Action, since_epoch: Duration) {
        let jar = if self.is_at_home(action) { &mut self.of_home } else { &mut self.open };
        for line in answer.field_lines("set-cookie") {
            jar.store(&line, &action.origin, &action.url, since_epoch);
        }
        if action.login == Login::Cookies {
            self.lasting.clone_from(&self.of_home);
            if self.link.is_none() && holds_token(&action.url) {
                self.link = Some(action.clone());
            }
        }
    }

    /// They are hidden from the agent.
    pub(super) fn logins(&self) -> &[Cookie] {
        self.of_home.cookies()
    }
}
