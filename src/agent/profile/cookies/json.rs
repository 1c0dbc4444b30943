//! Reads cookies in JSON: Playwright's storage state, or the array that Playwright, Puppeteer,
//! Selenium and browser extensions write.

use std::time::UNIX_EPOCH;

use serde::Deserialize;
use serde_json::value::RawValue;
use url::Url;

use super::import::{Entry, Unreadable};
use super::{Cookie, Partition, date};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Exported {
    name: String,
    value: String,
    domain: Option<String>,
    /// Playwright takes it in place of a domain.
    url: Option<Url>,
    /// Extensions say this, with or without a dot before the domain.
    host_only: Option<bool>,
    path: Option<String>,
    #[serde(alias = "Expires", alias = "expiry")]
    expires: Option<Expiry>,
    /// Some extensions write both.
    expiration_date: Option<f64>,
    #[serde(alias = "HttpOnly", alias = "httponly")]
    http_only: Option<bool>,
    #[serde(alias = "Secure")]
    secure: Option<bool>,
    same_site: Option<String>,
    partition_key: Option<ExportedPartition>,
    /// Playwright keeps it beside the key.
    #[serde(rename = "_crHasCrossSiteAncestor")]
    has_cross_site_ancestor: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Expiry {
    Seconds(f64),
    Date(String),
}

/// Entries stay unread until each is taken by itself, so that an odd one spoils no other.
#[derive(Deserialize)]
struct StorageState<'a> {
    #[serde(borrow)]
    cookies: Vec<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Whose {
    domain: Option<String>,
    url: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum ExportedPartition {
    Site(String),
    Key {
        /// Puppeteer has a name of its own.
        #[serde(alias = "sourceOrigin")]
        top_level_site: Option<String>,
        has_cross_site_ancestor: Option<bool>,
    },
}

pub(super) fn entries(text: &str) -> Result<Vec<Entry>, String> {
    let file: &RawValue =
        serde_json::from_str(text).map_err(|error| format!("this is not valid JSON: {error}"))?;
    let in_state = |_| StorageState::deserialize(file).map(|state| state.cookies);
    let cookies = Vec::<&RawValue>::deserialize(file).or_else(in_state).or(Err(
        "this is neither an array of cookies nor Playwright's storage state, {\"cookies\": [...]}",
    ))?;
    let entry = |(value, number): (&RawValue, usize)| Entry {
        place: format!("cookie {number}"),
        cookie: cookie(value).map_err(|cause| Unreadable { domain: domain_in(value), cause }),
    };
    Ok(cookies.into_iter().zip(1..).map(entry).collect())
}

fn cookie(value: &RawValue) -> Result<Cookie, String> {
    let given = Exported::deserialize(value).map_err(|error| match error.to_string() {
        message if message.starts_with("missing field") => {
            format!("has a {}", message.split(" at line").next().unwrap_or_default())
        }
        // Its other messages can quote a value.
        _ => "has a field of the wrong kind".to_owned(),
    })?;
    let host = given.url.as_ref().and_then(Url::host_str);
    let domain = given.domain.as_deref().or(host).ok_or("has a missing field `domain`")?;
    let domain = match given.host_only {
        Some(true) => domain.trim_start_matches('.').to_owned(),
        Some(false) => format!(".{}", domain.trim_start_matches('.')),
        None => domain.to_owned(),
    };
    let is_https = given.url.as_ref().is_some_and(|url| url.scheme() == "https");
    Ok(Cookie {
        partition_key: given.partition(&domain),
        expires: given.expiry().ok_or("has an `expires` that is neither seconds nor a date")?,
        name: given.name,
        value: given.value,
        domain,
        path: given.path.unwrap_or("/".to_owned()),
        http_only: given.http_only.unwrap_or_default(),
        secure: given.secure.unwrap_or(is_https),
        same_site: given.same_site,
        original_domain: None,
    })
}

impl Exported {
    /// In seconds since the epoch, or 0 for the session.
    fn expiry(&self) -> Option<f64> {
        match (self.expiration_date, &self.expires) {
            (Some(seconds), _) | (None, &Some(Expiry::Seconds(seconds))) => Some(seconds),
            (None, None) => Some(0.0),
            (None, Some(Expiry::Date(text))) if text.eq_ignore_ascii_case("session") => Some(0.0),
            (None, Some(Expiry::Date(text))) => {
                let seconds = match humantime::parse_rfc3339_weak(text) {
                    Ok(time) => time.duration_since(UNIX_EPOCH).ok()?.as_secs_f64(),
                    Err(_) => date::parse(text)? as f64,
                };
                // An earlier time would mean the session.
                Some(seconds.max(1.0))
            }
        }
    }

    fn partition(&self, domain: &str) -> Option<Partition> {
        let (site, has_cross_site_ancestor) = match self.partition_key.as_ref()? {
            ExportedPartition::Site(site) => (site, self.has_cross_site_ancestor),
            ExportedPartition::Key { top_level_site, has_cross_site_ancestor } => {
                (top_level_site.as_ref()?, *has_cross_site_ancestor)
            }
        };
        if site.is_empty() {
            return None;
        }
        let top_level_site = site.trim_end_matches('/').to_owned();
        let mut partition = Partition { top_level_site, has_cross_site_ancestor: false };
        let is_foreign = !partition.is_of(domain.trim_start_matches('.'));
        partition.has_cross_site_ancestor = has_cross_site_ancestor.unwrap_or(is_foreign);
        Some(partition)
    }
}

fn domain_in(cookie: &RawValue) -> String {
    let Whose { domain, url } = Whose::deserialize(cookie).unwrap_or_default();
    let host = url.as_deref().and_then(|url| url.rsplit("://").next());
    domain.as_deref().or(host).unwrap_or_default().to_owned()
}
