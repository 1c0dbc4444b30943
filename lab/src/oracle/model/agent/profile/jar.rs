//! A set of cookies, in which an imported one stands in for the one that it was narrowed from (VLT-4).

use std::time::Duration;

use url::Url;

use crate::oracle::model::agent::matching::{MIN_LETTERS, letters};
use crate::scenario::Origin;
use crate::world::page::{Cookie, domain_covers};

/// A shorter value that scripts may read is a preference.
const MIN_SESSION: usize = 16;

#[derive(Clone, Default)]
pub(crate) struct Jar(pub(crate) Vec<Kept>);

#[derive(Clone, PartialEq)]
pub(crate) struct Kept {
    pub(crate) cookie: Cookie,
    /// Its domain as its site set it.
    pub(super) original_domain: String,
}

impl Jar {
    /// Sets a cookie, or deletes one if this has expired.
    pub(crate) fn set(&mut self, new: Cookie) {
        self.0.retain(|Kept { cookie: old, original_domain }| {
            let is_named_alike = old.name == new.name && old.path == new.path;
            let is_of_domain = old.domain == new.domain || *original_domain == new.domain;
            !(is_named_alike && is_of_domain && !old.is_for_other_pages())
        });
        self.0.push(Kept { original_domain: new.domain.clone(), cookie: new });
    }

    /// With these set, in order.
    pub(crate) fn with(mut self, cookies: &[Cookie]) -> Self {
        cookies.iter().for_each(|cookie| self.set(cookie.clone()));
        self
    }

    /// As a browser imports them: of two that are the same cookie to it, the later stays.
    pub(crate) fn without_twins(&self) -> Self {
        let mut jar = Self::default();
        for kept in &self.0 {
            jar.0.retain(|earlier| !earlier.cookie.is_same(&kept.cookie));
            jar.0.push(kept.clone());
        }
        jar
    }

    /// Those that go to this URL at this time.
    pub(crate) fn carried(&self, url: &Url, now: Duration) -> Vec<Cookie> {
        self.live(now).filter(|cookie| cookie.goes_to(url, now)).cloned().collect()
    }

    pub(crate) fn live(&self, now: Duration) -> impl Iterator<Item = &Cookie> {
        self.0.iter().map(|kept| &kept.cookie).filter(move |cookie| cookie.is_live(now))
    }
}

impl Kept {
    pub(crate) fn is_for(&self, site: &Origin) -> bool {
        self.cookie.is_for(&host_of(site), site.tls)
    }

    /// The same by any scheme.
    pub(crate) fn is_of_host(&self, site: &Origin) -> bool {
        self.cookie.is_for(&host_of(site), true)
    }

    /// Whether this site can change it.
    pub(crate) fn is_shared_with(&self, site: &Origin) -> bool {
        self.is_for(site) || domain_covers(&self.original_domain, &host_of(site))
    }

    pub(crate) fn could_be_a_login(&self) -> bool {
        could_be_a_login(&self.cookie)
    }
}

/// The values among these that an agent must not see.
pub(crate) fn sessions_among<'a>(cookies: impl IntoIterator<Item = &'a Cookie>) -> Vec<String> {
    let logins = cookies.into_iter().filter(|cookie| could_be_a_login(cookie));
    let values = logins.map(|cookie| cookie.value.clone());
    values.filter(|value| letters(value).len() >= MIN_LETTERS).collect()
}

fn could_be_a_login(cookie: &Cookie) -> bool {
    cookie.http_only || cookie.value.len() >= MIN_SESSION
}

/// As a URL writes it.
pub(super) fn host_of(site: &Origin) -> String {
    let text = site.host.to_string();
    if text.contains(':') { format!("[{text}]") } else { text }
}
