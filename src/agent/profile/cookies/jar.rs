//! The cookies that sites set with `Set-Cookie` (RFC 6265, section 5.3).

use std::time::Duration;

use url::Url;

use super::{Cookie, MAX_PER_SITE, date, host_of};
use crate::policy::Origin;

/// What answers have set. An expired cookie stays, as a deletion.
#[derive(Clone, Default)]
pub(crate) struct Jar(Vec<Cookie>);

impl Jar {
    /// Ignores what a browser would, such as a cookie for another site's domain. It needs no list of
    /// public suffixes: a site that redirects can tell the next one as much in the URL.
    pub(crate) fn store(&mut self, line: &str, site: &Origin, url: &Url, since_epoch: Duration) {
        let directory = match url.path().rsplit_once('/') {
            Some((directory, _)) if !directory.is_empty() => directory,
            _ => "/",
        };
        let Some(cookie) = Cookie::from_header(line, &host_of(site), directory, since_epoch) else {
            return;
        };
        if cookie.is_for(site) && cookie.flaw().is_none() {
            self.add(cookie);
        }
    }

    pub(crate) fn add_all(&mut self, later: Self) {
        later.0.into_iter().for_each(|cookie| self.add(cookie));
    }

    pub(crate) fn cookies(&self) -> &[Cookie] {
        &self.0
    }

    fn add(&mut self, cookie: Cookie) {
        self.0.retain(|old| !(old.is_named_like(&cookie) && old.domain == cookie.domain));
        if self.0.len() < MAX_PER_SITE {
            self.0.push(cookie);
        }
    }

    /// The `stored` cookies, as the jar's have changed them.
    pub(crate) fn applied_to(&self, mut stored: Vec<Cookie>) -> Vec<Cookie> {
        for new in &self.0 {
            stored.retain(|old| {
                let is_same = old.is_named_like(new) && old.domain == new.domain;
                !is_same && !old.stands_in_for(new)
            });
        }
        stored.extend(self.0.iter().cloned());
        stored
    }
}

impl Cookie {
    /// From the value of a `Set-Cookie` field, with the host and the path that apply if it names none.
    pub(crate) fn from_header(
        line: &str,
        host: &str,
        directory: &str,
        since_epoch: Duration,
    ) -> Option<Self> {
        let parsed = cookie::Cookie::parse(line).ok()?;
        let deadline = match parsed.max_age() {
            Some(age) => Some(since_epoch.as_secs_f64() + age.as_seconds_f64()),
            None => expiry_in(line).map(|date| date as f64),
        };
        let domain = match parsed.domain() {
            Some(domain) => format!(".{}", domain.to_ascii_lowercase()),
            None => host.to_owned(),
        };
        Some(Self {
            name: parsed.name().to_owned(),
            value: parsed.value().to_owned(),
            // It was not narrowed, so it stands in for no other.
            original_domain: Some(domain.clone()),
            domain,
            path: parsed.path().filter(|it| it.starts_with('/')).unwrap_or(directory).to_owned(),
            // An earlier time would mean the session.
            expires: deadline.map_or(0.0, |time| time.max(1.0)),
            http_only: parsed.http_only() == Some(true),
            secure: parsed.secure() == Some(true),
            ..Self::default()
        })
    }
}

/// The cookie crate takes only the dates that a server should write, and browsers take more.
fn expiry_in(line: &str) -> Option<i64> {
    let attributes = line.split(';').skip(1).filter_map(|attribute| attribute.split_once('='));
    let dates = attributes.filter(|(name, _)| name.trim().eq_ignore_ascii_case("expires"));
    dates.filter_map(|(_, text)| date::parse(text)).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Duration = Duration::from_secs(1_000_000_000);

    /// What `https://www.shop.example/a/b` gets after it has set this, over a stored cookie.
    fn sent_after(stored: &str, line: &str) -> Vec<String> {
        let url = Url::parse("https://www.shop.example/a/b").unwrap();
        let site = Origin::of_url(url.as_str()).unwrap();
        let mut jar = Jar::default();
        jar.store(line, &site, &url, NOW);
        let mut cookies = jar.applied_to(vec![serde_json::from_str(stored).unwrap()]);
        cookies.retain(|cookie| cookie.is_for(&site) && cookie.goes_to(&url, NOW));
        cookies.into_iter().map(|cookie| cookie.value).collect()
    }

    #[test]
    fn site_replaces_and_deletes_its_narrowed_cookie_as_it_would_the_original() {
        let stored = r#"{"name":"sid","value":"old","domain":"www.shop.example","path":"/","originalDomain":".shop.example"}"#;
        for (line, sent) in [
            ("sid=new; Domain=Shop.example; Path=/", &["new"][..]),
            ("sid=new; Path=/", &["new"]),
            ("sid=; Domain=.shop.example; Path=/; Max-Age=0", &[]),
            ("sid=; Domain=shop.example; Path=/; Expires=Thu, 01 Jan 1970 00:00:00 GMT", &[]),
            ("sid=x; Path=/; expires=Thu, 1 Jan 1970 00:00:00 UTC", &[]),
            ("sid=new; Domain=shop.example", &["old", "new"]),
            ("sid=; Domain=www.shop.example; Path=/; Max-Age=0", &["old"]),
            ("sid=new; Domain=other.example; Path=/", &["old"]),
            ("id=new; Path=/elsewhere", &["old"]),
        ] {
            assert_eq!(sent_after(stored, line), sent, "{line}");
        }
    }

    #[test]
    fn cookie_that_was_stored_without_its_original_domain_is_replaced_too() {
        let stored = r#"{"name":"sid","value":"old","domain":"www.shop.example","path":"/","httpOnly":true,"secure":true,"sameSite":"Lax"}"#;
        assert_eq!(sent_after(stored, "other=1"), ["old", "1"]);
        assert_eq!(sent_after(stored, "sid=new; Domain=shop.example; Path=/"), ["new"]);
    }
}
