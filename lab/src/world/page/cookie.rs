//! A cookie as a browser keeps it (RFC 6265), with the names that DevTools gives its parts.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::date::expiry;

const MAX_SIZE: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Cookie {
    pub(crate) name: String,
    pub(crate) value: String,
    /// With a leading dot if the names below it get the cookie too.
    pub(crate) domain: String,
    pub(crate) path: String,
    /// In seconds since the epoch. Below 1, it lasts for the session.
    pub(crate) expires: f64,
    pub(crate) http_only: bool,
    pub(crate) secure: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) same_site: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) partition_key: Option<Partition>,
}

/// The pages under which a partitioned cookie is sent.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Partition {
    pub(crate) top_level_site: String,
    pub(crate) has_cross_site_ancestor: bool,
}

impl Cookie {
    /// From the value of a `Set-Cookie` field. `None` if a browser would ignore it.
    pub(crate) fn set_by(url: &Url, line: &str, now: Duration) -> Option<Self> {
        let mut parts = line.split(';').map(str::trim);
        let (name, value) = parts.next()?.split_once('=')?;
        let directory = url.path().rsplit_once('/').map_or("", |(directory, _)| directory);
        let mut cookie = Self {
            name: name.trim().to_owned(),
            value: value.trim().to_owned(),
            domain: url.host_str()?.to_owned(),
            path: if directory.is_empty() { "/" } else { directory }.to_owned(),
            ..Self::default()
        };
        let mut max_age = None;
        for attribute in parts {
            let (key, value) = attribute.split_once('=').unwrap_or((attribute, ""));
            let value = value.trim();
            match key.trim().to_ascii_lowercase().as_str() {
                "httponly" => cookie.http_only = true,
                "secure" => cookie.secure = true,
                "path" if value.starts_with('/') => cookie.path = value.to_owned(),
                "max-age" => max_age = value.parse::<f64>().ok(),
                "expires" => cookie.expires = expiry(value).unwrap_or(cookie.expires),
                "domain" if !value.is_empty() => {
                    cookie.domain = format!(".{}", value.trim_start_matches('.').to_lowercase());
                }
                _ => {}
            }
        }
        if let Some(seconds) = max_age {
            cookie.expires = if seconds > 0.0 { now.as_secs_f64() + seconds } else { 1.0 };
        }
        let is_kept = cookie.is_for(url.host_str()?, url.scheme() == "https") && cookie.is_sound();
        is_kept.then_some(cookie)
    }

    /// Whether any request to this host could carry it.
    pub(crate) fn is_for(&self, host: &str, tls: bool) -> bool {
        domain_covers(&self.domain, host) && (tls || !self.secure)
    }

    /// Whether a visit to this URL carries it at this time.
    pub(crate) fn goes_to(&self, url: &Url, now: Duration) -> bool {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        self.is_for(host, url.scheme() == "https")
            && is_at_or_below(url.path(), &self.path)
            && !self.is_for_other_pages()
            && self.is_live(now)
    }

    /// Whether it is sent only when its site is embedded in another.
    pub(crate) fn is_for_other_pages(&self) -> bool {
        self.partition_key.as_ref().is_some_and(|partition| {
            partition.has_cross_site_ancestor || !partition.is_of(&self.domain)
        })
    }

    pub(crate) fn is_live(&self, now: Duration) -> bool {
        self.expires < 1.0 || now.as_secs_f64() < self.expires
    }

    /// Whether setting one replaces the other.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (&self.name, &self.domain, &self.path, &self.partition_key)
            == (&other.name, &other.domain, &other.path, &other.partition_key)
    }

    /// Whether a browser would keep it at all.
    pub(crate) fn is_sound(&self) -> bool {
        let has_bad_character = |text: &str| text.contains(|c: char| c.is_control() || c == ';');
        self.name.len() + self.value.len() <= MAX_SIZE
            && self.path.starts_with('/')
            && !has_bad_character(&self.name)
            && !has_bad_character(&self.value)
    }

    pub(crate) fn pair(&self) -> String {
        format!("{}={}", self.name, self.value)
    }
}

impl Partition {
    /// Whether a cookie's domain belongs to its top-level site.
    pub(crate) fn is_of(&self, domain: &str) -> bool {
        let site = self.top_level_site.rsplit("://").next().unwrap_or_default();
        domain_covers(&format!(".{site}"), domain.trim_start_matches('.'))
    }
}

pub(crate) fn domain_covers(domain: &str, host: &str) -> bool {
    let is_name = matches!(url::Host::parse(host), Ok(url::Host::Domain(_)));
    host == domain.trim_start_matches('.')
        || (is_name && domain.starts_with('.') && host.ends_with(domain))
}

pub(crate) fn is_at_or_below(path: &str, base: &str) -> bool {
    path == base || path.starts_with(&format!("{}/", base.strip_suffix('/').unwrap_or(base)))
}
