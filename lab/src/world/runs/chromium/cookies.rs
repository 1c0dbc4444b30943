//! The stand-in browser's cookies.

use std::time::{Duration, UNIX_EPOCH};

use egress_gateway::host::Host;
use serde_json::json;
use url::Url;

use super::Chromium;
use crate::trace::{Response, RunEvent, TabEvent};
use crate::world::page::Cookie;

impl Chromium {
    /// As a site that sets no `SameSite` would have it, whoever asks.
    pub(super) fn cookie_field(&self, url: &Url) -> Option<String> {
        let now = self.since_epoch();
        let state = self.state();
        let carried = state.cookies.iter().filter(|cookie| cookie.goes_to(url, now));
        carried.map(Cookie::pair).reduce(|all, pair| format!("{all}; {pair}"))
    }

    pub(super) fn live_cookies(&self) -> Vec<Cookie> {
        let now = self.since_epoch();
        self.state().cookies.iter().filter(|cookie| cookie.is_live(now)).cloned().collect()
    }

    /// Obeys an answer's `Set-Cookie` fields, and tells the client of them.
    pub(super) fn take_cookies(&self, url: &Url, response: &Response) {
        let fields = response.fields.iter();
        let fields = fields.filter(|(name, _)| name.eq_ignore_ascii_case("set-cookie"));
        let lines = Vec::from_iter(fields.map(|(_, line)| line.as_str()));
        if lines.is_empty() {
            return;
        }
        let mut blocked = Vec::new();
        for line in &lines {
            if !self.set_cookie(url, line) {
                blocked.push(json!({ "cookieLine": line }));
            }
        }
        // HTTP/2 writes the name in lower case.
        let name = if url.scheme() == "https" { "set-cookie" } else { "Set-Cookie" };
        self.tell(
            "Network.responseReceivedExtraInfo",
            json!({ "headers": { name: lines.join("\n") }, "blockedCookies": blocked }),
        );
    }

    /// Whether a page at this URL may set it.
    pub(super) fn set_cookie(&self, url: &Url, line: &str) -> bool {
        self.record(TabEvent::SetsCookie { url: url.clone(), line: line.to_owned() });
        let Some(cookie) = Cookie::set_by(url, line, self.since_epoch()) else { return false };
        self.keep_cookie(cookie);
        true
    }

    /// `None` if DevTools does not take it.
    pub(super) fn import_cookie(&self, cookie: Cookie) -> Option<()> {
        self.record(TabEvent::CookieGiven {
            pair: cookie.pair(),
            same_site: cookie.same_site.clone(),
            is_http_only: cookie.http_only,
        });
        match cookie.same_site.as_deref() {
            // The real one drops it too, and reports no error.
            Some("None") if !cookie.secure => {}
            None | Some("None" | "Lax" | "Strict") => self.keep_cookie(cookie),
            Some(_) => return None,
        }
        Some(())
    }

    fn keep_cookie(&self, cookie: Cookie) {
        let now = self.since_epoch();
        let state = &mut *self.state();
        let is_private = self
            .flag("--user-data-dir=")
            .is_some_and(|path| self.process.machine().is_private(path.as_ref()));
        if !is_private && !state.is_off_the_record {
            let what = format!("the cookie {:?} is in a browser profile that stays", cookie.name);
            self.process.note(RunEvent::Artefact(what));
        }
        state.cookies.retain(|old| !old.is_same(&cookie));
        if cookie.is_live(now) {
            state.cookies.push(cookie);
        }
    }

    fn since_epoch(&self) -> Duration {
        self.process.date().duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}
