//! Cookies, as Netscape's `cookies.txt` and Playwright's storage state hold them.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::policy::{Origin, Scheme, Site};

/// The names are those of Playwright and of DevTools.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Cookie {
    pub(crate) name: String,
    pub(crate) value: String,
    /// With a leading dot if the names below it get the cookie too.
    pub(crate) domain: String,
    pub(crate) path: String,
    /// In seconds since the epoch. Without one, or below 1, it lasts for the session.
    #[serde(default, skip_serializing_if = "is_for_session")]
    pub(crate) expires: f64,
    #[serde(default)]
    pub(crate) http_only: bool,
    #[serde(default)]
    pub(crate) secure: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    same_site: Option<String>,
}

#[derive(Deserialize)]
struct StorageState {
    cookies: Vec<Cookie>,
}

impl Cookie {
    /// Whether any request to this site could carry it.
    pub(crate) fn is_for(&self, site: &Origin) -> bool {
        let host = host_of(site);
        let is_below = self.domain.starts_with('.')
            && matches!(site.site(), Site::Name(_))
            && host.ends_with(&self.domain);
        (is_below || host == self.domain.trim_start_matches('.'))
            && (!self.secure || site.scheme() == Scheme::Https)
    }

    /// As a cookie of that one host, so that it signs in to no other site of its domain (VLT-1).
    pub(crate) fn only_for(&self, site: &Origin) -> Self {
        Self { domain: host_of(site), ..self.clone() }
    }

    /// Whether a request for this URL of its site carries it at this time (RFC 6265, section 5.1.4).
    pub(crate) fn goes_to(&self, url: &Url, since_epoch: Duration) -> bool {
        let is_in_path = url.path().strip_prefix(&self.path).is_some_and(|rest| {
            rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/')
        });
        is_in_path && (is_for_session(&self.expires) || since_epoch.as_secs_f64() < self.expires)
    }

    /// A short one is a preference, and hiding it would blank ordinary words.
    pub(crate) fn could_be_a_login(&self) -> bool {
        self.value.len() >= 16 || self.http_only
    }
}

/// The error names the line, and never quotes it.
pub(super) fn parse(text: &str) -> Result<Vec<Cookie>, String> {
    let text = text.trim_start_matches('\u{feff}');
    let mut cookies = if text.trim_start().starts_with(['{', '[']) {
        storage_state(text)?
    } else {
        netscape(text)?
    };
    for (cookie, number) in cookies.iter_mut().zip(1..) {
        let breaks_field = |text: &str| text.contains(|c: char| c.is_control() || c == ';');
        let host = url::Host::parse(cookie.domain.trim_start_matches('.'));
        match host {
            Ok(host)
                if !breaks_field(&cookie.name)
                    && !breaks_field(&cookie.value)
                    && cookie.path.starts_with('/') =>
            {
                cookie.domain =
                    format!("{}{host}", if cookie.domain.starts_with('.') { "." } else { "" });
            }
            _ => {
                return Err(format!(
                    "cookie {number} has a domain, path, name or value that no browser would keep"
                ));
            }
        }
    }
    Ok(cookies)
}

fn storage_state(text: &str) -> Result<Vec<Cookie>, String> {
    serde_json::from_str::<StorageState>(text).map(|state| state.cookies).map_err(|error| {
        format!(
            "this is not Playwright's storage state, at line {}, column {}",
            error.line(),
            error.column()
        )
    })
}

fn netscape(text: &str) -> Result<Vec<Cookie>, String> {
    let lines = text.lines().flat_map(|line| line.split('\r').take(line.matches('\r').count() + 1));
    let entries = lines.zip(1..).filter_map(|(line, number)| {
        let line = line.trim_start();
        let marked = line.strip_prefix("#HttpOnly_");
        let is_entry = marked.is_some() || !line.is_empty() && !line.starts_with('#');
        is_entry.then(|| {
            netscape_entry(marked.unwrap_or(line), marked.is_some()).ok_or_else(|| {
                format!("line {number} is not a cookie: domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name and value, with tabs between them")
            })
        })
    });
    entries.collect()
}

fn netscape_entry(line: &str, http_only: bool) -> Option<Cookie> {
    let fields = Vec::from_iter(line.trim_end().splitn(7, '\t'));
    // An editor may have trimmed the tab before an empty value.
    let (&[domain, has_subdomains, path, secure, expires, name], value) =
        fields.split_first_chunk()?;
    let flag = |text: &str| text.to_ascii_lowercase().parse::<bool>().ok();
    Some(Cookie {
        name: name.to_owned(),
        value: value.concat(),
        domain: format!(
            "{}{}",
            if flag(has_subdomains)? { "." } else { "" },
            domain.trim_start_matches('.')
        ),
        path: path.to_owned(),
        expires: if expires.is_empty() {
            0.0
        } else {
            expires.parse().ok().filter(|time: &f64| time.is_finite())?
        },
        http_only,
        secure: flag(secure)?,
        same_site: None,
    })
}

fn host_of(site: &Origin) -> String {
    match site.site() {
        Site::Name(name) => name.clone(),
        Site::Address(ip) if ip.is_ipv6() => format!("[{ip}]"),
        Site::Address(ip) => ip.to_string(),
    }
}

fn is_for_session(expires: &f64) -> bool {
    *expires < 1.0
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "# Netscape HTTP Cookie File\n\n#HttpOnly_.shop.example\tTRUE\t/\tTRUE\t0\tsid\ta=b\nshop.example\tFALSE\t/cart\tFALSE\t2000000000\tempty\t\n";

    #[test]
    fn both_formats_and_every_way_of_saving_give_the_same_cookies() {
        let state = r#"{"cookies":[
            {"name":"sid","value":"a=b","domain":".shop.example","path":"/","expires":-1,"httpOnly":true,"secure":true},
            {"name":"empty","value":"","domain":"shop.example","path":"/cart","expires":2000000000}],"origins":[]}"#;
        let stored = |text: &str| serde_json::to_string(&parse(text).unwrap()).unwrap();
        for text in [
            format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
            CLEAN.replace('\n', "\r"),
            CLEAN.replace("TRUE", "true").replace("shop", "SHOP").replace("\t\n", "\n"),
            CLEAN.replace("_.shop", "_shop").trim_end().to_owned(),
            format!("\u{feff}\n{state}"),
        ] {
            assert_eq!(stored(&text), stored(CLEAN), "{text:?}");
        }
    }

    #[test]
    fn mistake_names_its_line_and_not_its_value() {
        for (text, cause) in [
            (CLEAN.replace('\t', " "), "line 3 is not a cookie"),
            (CLEAN.replace("a=b", "a=b; admin=1"), "cookie 1 has"),
            (r#"{"cookies":"a=b"}"#.to_owned(), "not Playwright's storage state, at line 1"),
        ] {
            let error = parse(&text).err().unwrap();
            assert!(error.contains(cause) && !error.contains("a=b"), "{error}");
        }
    }

    #[test]
    fn cookie_goes_only_where_a_browser_would_send_it() {
        let [wide, narrow] = &parse(CLEAN).unwrap()[..] else { panic!("there are two") };
        let is_for = |cookie: &Cookie, site| cookie.is_for(&Origin::of_url(site).unwrap());
        assert!(is_for(wide, "https://shop.example") && is_for(wide, "https://www.shop.example"));
        assert!(!is_for(wide, "http://shop.example") && !is_for(wide, "https://myshop.example"));
        assert!(!is_for(narrow, "https://www.shop.example"));
        let goes = |path, time| {
            narrow.goes_to(
                &format!("http://shop.example{path}").parse().unwrap(),
                Duration::from_secs(time),
            )
        };
        assert_eq!(
            [goes("/cart", 1), goes("/cart/1", 1), goes("/carts", 1), goes("/cart", 2_000_000_000)],
            [true, true, false, false]
        );
    }
}
