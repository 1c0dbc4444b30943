//! A cookie, and the requests that carry it.
//!
//! An imported cookie is narrowed to its chosen host. It then stands in for the original, so a site
//! that replaces or deletes the original replaces or deletes this one.

mod date;
mod import;
mod jar;
mod json;
mod netscape;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

pub(super) use import::CookieFile;
pub(crate) use jar::Jar;

use crate::policy::{Origin, Scheme, Site};

/// Of a name and value together, as in browsers.
const MAX_SIZE: usize = 4096;
const MAX_PER_SITE: usize = 1000;

/// As a profile stores it. The names are those of DevTools.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Cookie {
    pub(crate) name: String,
    pub(crate) value: String,
    /// With a leading dot if the names below it get the cookie too.
    pub(crate) domain: String,
    pub(crate) path: String,
    /// In seconds since the epoch. Without one, or below 1, it lasts for the session.
    #[serde(default, skip_serializing_if = "is_for_session")]
    expires: f64,
    #[serde(default)]
    pub(crate) http_only: bool,
    #[serde(default)]
    secure: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    same_site: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partition_key: Option<Partition>,
    /// Its domain before it was narrowed. Profiles of version 0.1.0 do not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    original_domain: Option<String>,
}

/// The pages under which a partitioned cookie is sent.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Partition {
    top_level_site: String,
    has_cross_site_ancestor: bool,
}

impl Cookie {
    /// Whether any request to this site could carry it.
    pub(crate) fn is_for(&self, site: &Origin) -> bool {
        domain_covers(&self.domain, site) && (!self.secure || site.scheme() == Scheme::Https)
    }

    /// Whether a request to this site's host could carry it, by any scheme.
    pub(crate) fn is_of_host(&self, site: &Origin) -> bool {
        domain_covers(&self.domain, site)
    }

    /// Whether this site can change it, because it or its original is for the site.
    pub(crate) fn is_shared_with(&self, site: &Origin) -> bool {
        self.is_for(site) || self.original_domain.as_ref().is_some_and(|it| domain_covers(it, site))
    }

    /// Whether a visit to this URL of its site carries it at this time (RFC 6265, section 5.1.4).
    pub(crate) fn goes_to(&self, url: &Url, since_epoch: Duration) -> bool {
        let is_in_path = url.path().strip_prefix(&self.path).is_some_and(|rest| {
            rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/')
        });
        let is_in_partition = self.partition_key.as_ref().is_none_or(|key| {
            !key.has_cross_site_ancestor && key.is_of(url.host_str().unwrap_or_default())
        });
        is_in_path && is_in_partition && self.is_live(since_epoch)
    }

    /// A short one is a preference, and hiding it would blank ordinary words.
    pub(crate) fn could_be_a_login(&self) -> bool {
        self.value.len() >= 16 || self.http_only
    }

    /// Whether it is the narrowed copy of a cookie for a whole domain, which `other` replaces.
    pub(crate) fn stands_in_for(&self, other: &Self) -> bool {
        let is_its_domain = match &self.original_domain {
            Some(original) => *original == other.domain,
            None => format!(".{}", self.domain).ends_with(&other.domain),
        };
        let was_narrowed = !self.domain.starts_with('.') && other.domain.starts_with('.');
        was_narrowed && is_its_domain && self.is_named_like(other)
    }

    /// A browser's cookie, with its original domain if it is still one of those `imported`.
    pub(crate) fn traced_to(self, imported: &[Self]) -> Self {
        let original_domain = match imported.iter().find(|it| it.is_copy_of(&self)) {
            Some(copy) => copy.original_domain.clone(),
            None => Some(self.domain.clone()),
        };
        Self { original_domain, ..self }
    }

    /// Whether the two differ at most in what a browser adds or adjusts.
    pub(crate) fn is_copy_of(&self, other: &Self) -> bool {
        self.is_named_like(other) && self.domain == other.domain && self.value == other.value
    }

    /// With a `SameSite` that Chromium takes. Any other becomes the default.
    pub(crate) fn for_chromium(&self) -> Self {
        let same_site = match self.same_site.as_deref().map(str::to_ascii_lowercase).as_deref() {
            Some("strict") => Some("Strict"),
            Some("lax") => Some("Lax"),
            Some("none" | "no_restriction") if self.may_go_across_sites() => Some("None"),
            _ => None,
        };
        Self { same_site: same_site.map(str::to_owned), original_domain: None, ..self.clone() }
    }

    /// What deletes it when it is set.
    pub(crate) fn expired(&self) -> Self {
        Self { expires: 1.0, ..self.clone() }
    }

    pub(crate) fn is_live(&self, since_epoch: Duration) -> bool {
        is_for_session(&self.expires) || since_epoch.as_secs_f64() < self.expires
    }

    /// Other browsers keep a cookie that has `SameSite=None` and is not secure. Chromium drops it.
    fn may_go_across_sites(&self) -> bool {
        self.secure
    }

    fn is_named_like(&self, other: &Self) -> bool {
        self.name == other.name
            && self.path == other.path
            && self.foreign_partition() == other.foreign_partition()
    }

    /// Its partition, unless its own site's pages get it.
    fn foreign_partition(&self) -> Option<&Partition> {
        let host = self.domain.trim_start_matches('.');
        self.partition_key.as_ref().filter(|key| key.has_cross_site_ancestor || !key.is_of(host))
    }

    /// Why no browser would keep it.
    fn flaw(&self) -> Option<&'static str> {
        let pair = [&*self.name, &self.value].concat();
        if pair.contains(|c: char| c.is_control() || c == ';') {
            Some("a semicolon or a control character")
        } else if pair.contains(char::REPLACEMENT_CHARACTER) {
            Some("bytes that are not UTF-8")
        } else if pair.len() > MAX_SIZE {
            Some("more than 4,096 bytes")
        } else if !self.path.starts_with('/') {
            Some("a path that does not start with /")
        } else {
            None
        }
    }
}

impl Partition {
    /// Whether its top-level site is that of this host.
    fn is_of(&self, host: &str) -> bool {
        let site = self.top_level_site.rsplit("://").next().unwrap_or_default();
        format!(".{host}").ends_with(&format!(".{site}"))
    }
}

fn domain_covers(domain: &str, site: &Origin) -> bool {
    let host = host_of(site);
    let is_below =
        domain.starts_with('.') && matches!(site.host(), Site::Name(_)) && host.ends_with(domain);
    is_below || host == domain.trim_start_matches('.')
}

fn host_of(site: &Origin) -> String {
    match site.host() {
        Site::Name(name) => name.clone(),
        Site::Address(ip) if ip.is_ipv6() => format!("[{ip}]"),
        Site::Address(ip) => ip.to_string(),
    }
}

fn is_for_session(expires: &f64) -> bool {
    *expires < 1.0
}
