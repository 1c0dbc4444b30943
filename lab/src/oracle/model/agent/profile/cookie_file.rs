//! One site's cookies in an exported file: a Netscape `cookies.txt`, or JSON (VLT-4).

use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;
use url::Url;

use super::jar::{Kept, host_of};
use crate::scenario::{Hostname, Origin};
use crate::world::page::{Cookie, Partition, domain_covers, expiry};

/// A cookie, or the domain of an entry that is malformed.
type Entry = Result<Cookie, String>;

/// Each narrowed to the site's host. `None` if the import must fail.
pub(super) fn cookies_of(text: &str, site: &Origin, now: Duration) -> Option<Vec<Kept>> {
    let host = host_of(site);
    let mut own = Vec::new();
    for entry in entries(text.trim_start_matches('\u{feff}'))? {
        match entry {
            Ok(cookie) if cookie.is_for(&host, site.tls) && cookie.is_live(now) => own.push(cookie),
            Err(domain)
                if domain_covers(&format!(".{}", domain.trim_start_matches('.')), &host) =>
            {
                return None;
            }
            _ => {}
        }
    }
    // Of those that become the same cookie, the closest domain's stays.
    own.sort_by_key(|it| (it.domain.starts_with('.'), std::cmp::Reverse(it.domain.len())));
    let mut kept: Vec<Kept> = Vec::new();
    for original in own {
        let cookie = Cookie { domain: host.clone(), ..original.clone() };
        if !kept.iter().any(|earlier| earlier.cookie.is_same(&cookie)) {
            kept.push(Kept { cookie, original_domain: original.domain });
        }
    }
    let is_usable = !kept.is_empty() && kept.iter().all(|kept| kept.cookie.is_sound());
    is_usable.then_some(kept)
}

fn entries(text: &str) -> Option<Vec<Entry>> {
    if !text.trim_start().starts_with(['{', '[']) {
        return Some(text.split(['\n', '\r']).filter_map(netscape_entry).collect());
    }
    let file: Value = serde_json::from_str(text).ok()?;
    let entry = |entry: &Value| {
        json_cookie(entry).ok_or_else(|| entry["domain"].as_str().unwrap_or_default().to_owned())
    };
    Some(file.as_array().or(file["cookies"].as_array())?.iter().map(entry).collect())
}

/// `None` for a comment or an empty line.
fn netscape_entry(line: &str) -> Option<Entry> {
    let line = line.trim();
    let unmarked = line.strip_prefix("#HttpOnly_");
    if unmarked.is_none() && (line.is_empty() || line.starts_with('#')) {
        return None;
    }
    let fields = Vec::from_iter(unmarked.unwrap_or(line).splitn(7, '\t'));
    let domain = fields[0].split(' ').next().unwrap_or_default().to_owned();
    let cookie = netscape_cookie(&fields).ok_or(domain);
    Some(cookie.map(|cookie| Cookie { http_only: unmarked.is_some(), ..cookie }))
}

fn netscape_cookie(fields: &[&str]) -> Option<Cookie> {
    let ([domain, has_subdomains, path, secure, expires, name], value) =
        fields.split_first_chunk()?;
    let flag = |text: &str| text.to_lowercase().parse::<bool>().ok();
    Some(Cookie {
        name: (*name).to_owned(),
        value: value.concat(),
        domain: domain_of(domain, flag(has_subdomains)?)?,
        path: (*path).to_owned(),
        expires: if expires.is_empty() { 0.0 } else { expires.parse().ok()? },
        secure: flag(secure)?,
        ..Cookie::default()
    })
}

fn json_cookie(entry: &Value) -> Option<Cookie> {
    let under = |keys: &[&str]| keys.iter().map(|&key| &entry[key]).find(|value| !value.is_null());
    let url = entry["url"].as_str().and_then(|url| Url::parse(url).ok());
    let written = entry["domain"].as_str().or(url.as_ref().and_then(Url::host_str))?;
    let has_subdomains = entry["hostOnly"].as_bool().map_or(written.starts_with('.'), |only| !only);
    let domain = domain_of(written, has_subdomains)?;
    let is_https = url.as_ref().is_some_and(|url| url.scheme() == "https");
    let expires = under(&["expirationDate", "expires", "Expires", "expiry"]);
    Some(Cookie {
        name: entry["name"].as_str()?.to_owned(),
        value: entry["value"].as_str()?.to_owned(),
        path: entry["path"].as_str().unwrap_or("/").to_owned(),
        expires: expires.map_or(Some(0.0), seconds)?,
        http_only: under(&["httpOnly", "HttpOnly", "httponly"])
            .map_or(Some(false), Value::as_bool)?,
        secure: under(&["secure", "Secure"]).map_or(Some(is_https), Value::as_bool)?,
        same_site: entry["sameSite"].as_str().map(str::to_owned),
        partition_key: partition(entry, &domain),
        domain,
    })
}

/// Since the epoch, or 0 for the session.
fn seconds(expires: &Value) -> Option<f64> {
    match expires.as_str() {
        None => expires.as_f64(),
        Some(word) if word.eq_ignore_ascii_case("session") => Some(0.0),
        Some(date) => {
            let Ok(time) = humantime::parse_rfc3339_weak(date) else { return expiry(date) };
            Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs_f64().max(1.0))
        }
    }
}

fn partition(entry: &Value, domain: &str) -> Option<Partition> {
    let key = &entry["partitionKey"];
    let site = key.as_str().or(key["topLevelSite"].as_str()).or(key["sourceOrigin"].as_str());
    let top_level_site = site.filter(|site| !site.is_empty())?.trim_end_matches('/').to_owned();
    let mut partition = Partition { top_level_site, has_cross_site_ancestor: false };
    let said = if key.is_string() {
        &entry["_crHasCrossSiteAncestor"]
    } else {
        &key["hasCrossSiteAncestor"]
    };
    partition.has_cross_site_ancestor = said.as_bool().unwrap_or(!partition.is_of(domain));
    Some(partition)
}

/// In canonical form, without any port.
fn domain_of(written: &str, has_subdomains: bool) -> Option<String> {
    let (host, _) = Hostname::of_authority(written.trim_start_matches('.'))?;
    let host = host_of(&Origin { tls: true, host, port: 443 });
    Some(if has_subdomains { format!(".{host}") } else { host })
}
