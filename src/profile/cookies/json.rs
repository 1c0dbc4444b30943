//! Reads cookies in JSON: Playwright's storage state, or the array that Playwright, Puppeteer,
//! Selenium and browser extensions write.

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::import::{Entry, Unreadable};
use super::{Cookie, Partition};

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
    #[serde(alias = "Expires", alias = "expirationDate", alias = "expiry")]
    expires: Option<f64>,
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
    let file: Value =
        serde_json::from_str(text).map_err(|error| format!("this is not valid JSON: {error}"))?;
    let cookies = file.as_array().or(file["cookies"].as_array()).ok_or(
        "this is neither an array of cookies nor Playwright's storage state, {\"cookies\": [...]}",
    )?;
    let entry = |(value, number): (&Value, usize)| Entry {
        place: format!("cookie {number}"),
        cookie: cookie(value).map_err(|cause| Unreadable { domain: domain_in(value), cause }),
    };
    Ok(cookies.iter().zip(1..).map(entry).collect())
}

fn cookie(value: &Value) -> Result<Cookie, String> {
    let given = Exported::deserialize(value).map_err(|error| match error.to_string() {
        message if message.starts_with("missing field") => format!("has a {message}"),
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
        name: given.name,
        value: given.value,
        domain,
        path: given.path.unwrap_or("/".to_owned()),
        expires: given.expires.unwrap_or_default(),
        http_only: given.http_only.unwrap_or_default(),
        secure: given.secure.unwrap_or(is_https),
        same_site: given.same_site,
        original_domain: None,
    })
}

impl Exported {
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

fn domain_in(cookie: &Value) -> String {
    let url = cookie["url"].as_str().and_then(|url| url.rsplit("://").next());
    cookie["domain"].as_str().or(url).unwrap_or_default().to_owned()
}
