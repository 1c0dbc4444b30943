//! The tab's cookies.
//!
//! To Chromium, an imported cookie that was narrowed to one host is not the cookie that its site sets
//! for the whole domain. So when the site replaces or deletes that one, this deletes the narrowed one.

use std::io;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::join_all;
use serde_json::json;

use super::protocol::{Cookies, Done, ResponseFields};
use super::{Browser, PausedRequest};
use crate::agent::profile::Cookie;
use crate::host::Host;
use crate::sync::locked;

#[derive(Default)]
pub(super) struct Imported {
    cookies: OnceLock<Vec<Cookie>>,
    /// What answers have lately set in place of one of them. A deletion leaves no other trace.
    replacements: Mutex<Vec<Cookie>>,
    /// Held while replaced cookies are deleted, so that no request leaves with one.
    deleting: tokio::sync::Mutex<()>,
}

impl Imported {
    fn cookies(&self) -> &[Cookie] {
        self.cookies.get().map_or(&[], Vec::as_slice)
    }
}

impl<H: Host> Browser<H> {
    /// Returns the number of cookies that the browser would not take. It drops some without an error.
    pub(crate) async fn import_cookies(&self, cookies: &[Cookie]) -> io::Result<usize> {
        self.imported.cookies.get_or_init(|| cookies.to_vec());
        self.set_cookies(cookies).await?;
        let kept = self.stored_cookies().await?;
        let live = cookies.iter().filter(|cookie| cookie.is_live(self.since_epoch()));
        Ok(live.filter(|cookie| !kept.iter().any(|it| it.is_copy_of(cookie))).count())
    }

    pub(crate) async fn replace_cookies(&self, cookies: &[Cookie]) -> io::Result<()> {
        let context = &self.tab()?.context;
        self.call::<Done>("Storage.clearCookies", json!({ "browserContextId": context })).await?;
        self.set_cookies(cookies).await
    }

    /// As if a site had set them in answer to the browser.
    pub(crate) async fn add_cookies(&self, cookies: &[Cookie]) -> io::Result<()> {
        locked(&self.imported.replacements).extend_from_slice(cookies);
        self.set_cookies(cookies).await?;
        self.cookies().await.map(drop)
    }

    /// Those that are left once the replaced ones have been deleted.
    pub(crate) async fn cookies(&self) -> io::Result<Vec<Cookie>> {
        let _deleting = self.imported.deleting.lock().await;
        let replacements = locked(&self.imported.replacements).clone();
        let stored = self.stored_cookies().await?;
        let is_replaced = |cookie: &Cookie| {
            replacements.iter().chain(&stored).any(|other| cookie.stands_in_for(other))
        };
        let (replaced, current): (Vec<_>, _) = stored.iter().cloned().partition(is_replaced);
        self.set_cookies(&Vec::from_iter(replaced.iter().map(Cookie::expired))).await?;
        locked(&self.imported.replacements).drain(..replacements.len());
        Ok(current)
    }

    /// Call it before a request goes on. A script's replacement shows only as a repeated name.
    pub(super) async fn delete_replaced_cookies(&self, request: &PausedRequest) {
        let is_repeated = |cookie: &Cookie| {
            request.cookie_names.iter().filter(|&name| *name == cookie.name).count() > 1
        };
        let has_replacements = !locked(&self.imported.replacements).is_empty();
        if has_replacements || self.imported.cookies().iter().any(is_repeated) {
            // A browser that cannot do this cannot send the request either.
            let _ = self.cookies().await;
        }
    }

    /// Reads an answer's raw fields, and returns whether they replace an imported cookie.
    pub(super) fn note_set_cookies(&self, answer: &ResponseFields) -> bool {
        let lines = answer
            .headers
            .iter()
            .filter(|(name, _)| name.eq_ignore_ascii_case("set-cookie"))
            .flat_map(|(_, lines)| lines.lines());
        let blocked = &answer.blocked_cookies;
        let replacements = Vec::from_iter(
            lines
                .filter(|&line| !blocked.iter().any(|cookie| cookie.cookie_line == line))
                .filter_map(|line| Cookie::from_header(line, "", "/", self.since_epoch()))
                .filter(|new| self.imported.cookies().iter().any(|old| old.stands_in_for(new))),
        );
        // The answer's URL is not known here, and with it the default path. A cookie that was set
        // shows its real path in the store, so only deletions are noted.
        let deletions = replacements.iter().filter(|new| !new.is_live(self.since_epoch()));
        locked(&self.imported.replacements).extend(deletions.cloned());
        !replacements.is_empty()
    }

    async fn stored_cookies(&self) -> io::Result<Vec<Cookie>> {
        let query = json!({ "browserContextId": self.tab()?.context });
        let Cookies { cookies } = self.call("Storage.getCookies", query).await?;
        Ok(cookies.into_iter().map(|cookie| cookie.traced_to(self.imported.cookies())).collect())
    }

    /// One at a time, because one bad cookie would fail a whole list.
    async fn set_cookies(&self, cookies: &[Cookie]) -> io::Result<()> {
        let context = &self.tab()?.context;
        let set = |cookie: &Cookie| {
            let params = json!({ "browserContextId": context, "cookies": [cookie.for_chromium()] });
            self.call::<Done>("Storage.setCookies", params)
        };
        let mut errors =
            join_all(cookies.iter().map(set)).await.into_iter().filter_map(Result::err);
        errors.find(|error| error.kind() == io::ErrorKind::TimedOut).map_or(Ok(()), Err)
    }

    fn since_epoch(&self) -> Duration {
        self.host.date().duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}
