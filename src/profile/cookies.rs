//! Cookies, as Netscape's `cookies.txt` and Playwright's storage state hold them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::net::Ipv6Addr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::change::require;
use crate::policy::{Origin, Scheme, Site};

/// Of a name and value together, as in browsers.
const LARGEST: usize = 4096;
const MOST_PER_SITE: usize = 1000;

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
    #[serde(alias = "Expires", alias = "expirationDate", alias = "expiry")]
    pub(crate) expires: f64,
    #[serde(default, alias = "HttpOnly", alias = "httponly")]
    pub(crate) http_only: bool,
    #[serde(default, alias = "Secure")]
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
    fn only_for(&self, site: &Origin) -> Self {
        Self { domain: host_of(site), ..self.clone() }
    }

    /// Whether a request for this URL of its site carries it at this time (RFC 6265, section 5.1.4).
    pub(crate) fn goes_to(&self, url: &Url, since_epoch: Duration) -> bool {
        let is_in_path = url.path().strip_prefix(&self.path).is_some_and(|rest| {
            rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/')
        });
        is_in_path && self.is_live(since_epoch)
    }

    fn is_live(&self, since_epoch: Duration) -> bool {
        is_for_session(&self.expires) || since_epoch.as_secs_f64() < self.expires
    }

    fn flaw(&self) -> Option<&'static str> {
        let pair = [&*self.name, &self.value].concat();
        let breaks_field = pair.contains(|c: char| c.is_control() || c == ';');
        let flaws = [
            (breaks_field, "a semicolon or a control character"),
            (pair.len() > LARGEST, "more than 4,096 bytes"),
            (!self.path.starts_with('/'), "a path that does not start with /"),
        ];
        flaws.into_iter().find_map(|(is_so, flaw)| is_so.then_some(flaw))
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
        let is_mistyped = cookie.domain.contains(['"', '\'', '“', '”', ' ', '\u{a0}']);
        require(!is_mistyped, &format!("cookie {number} has a domain with a quote or a space"))?;
        // Browsers keep cookies for things that are no site, too.
        cookie.domain = canonical(&cookie.domain).unwrap_or_default();
    }
    Ok(cookies)
}

/// Those that sign in to a site at this time, each narrowed to its host.
pub(super) fn of_site(
    all: &[Cookie],
    site: &Origin,
    since_epoch: Duration,
) -> Result<Vec<Cookie>, String> {
    let mut own = Vec::from_iter(all.iter().zip(1..).filter(|(cookie, _)| cookie.is_for(site)));
    let but = if site.scheme() == Scheme::Http { ", or only secure ones" } else { "" };
    require(!own.is_empty(), &format!("the file has no cookie for {site}{but}"))?;
    own.retain(|(cookie, _)| cookie.is_live(since_epoch));
    require(
        !own.is_empty(),
        &format!("the file's cookies for {site} have expired; sign in and export them again"),
    )?;
    require(own.len() <= MOST_PER_SITE, &format!("a site has at most {MOST_PER_SITE} cookies"))?;
    // Once narrowed, those of one name and path are the same cookie. The closest domain's stays.
    own.sort_by_key(|(it, _)| (it.domain.starts_with('.'), Reverse(it.domain.len())));
    let mut seen = BTreeSet::new();
    own.retain(|(cookie, _)| seen.insert((&cookie.name, &cookie.path)));
    let narrowed = |(cookie, number): (&Cookie, usize)| match cookie.flaw() {
        Some(flaw) => Err(format!("cookie {number} has {flaw}, which no browser would keep")),
        None => Ok(cookie.only_for(site)),
    };
    own.into_iter().map(narrowed).collect()
}

/// wget writes a port, and curl an IPv6 address with no brackets. Neither changes the cookie.
fn canonical(domain: &str) -> Option<String> {
    let name = domain.trim_start_matches('.');
    let name = name.parse::<Ipv6Addr>().map_or(name.to_owned(), |ip| format!("[{ip}]"));
    let host = host_of(&Origin::exactly(&format!("http://{name}"))?);
    Some(format!("{}{host}", if domain.starts_with('.') { "." } else { "" }))
}

fn storage_state(text: &str) -> Result<Vec<Cookie>, String> {
    serde_json::from_str::<StorageState>(text).map(|state| state.cookies).map_err(|error| {
        let message = error.to_string();
        // Its other messages can quote a value.
        let cause = if message.starts_with("missing field") || !error.is_data() {
            message
        } else {
            let (line, column) = (error.line(), error.column());
            format!("a value of the wrong kind at line {line} column {column}")
        };
        format!("this is not Playwright's storage state, {{\"cookies\": [...]}}: {cause}")
    })
}

fn netscape(text: &str) -> Result<Vec<Cookie>, String> {
    let lines = text.lines().flat_map(|line| line.split('\r').take(line.matches('\r').count() + 1));
    let entries = lines.zip(1..).filter_map(|(line, number)| {
        let line = line.trim_start_matches('\u{feff}').trim_start();
        let marked = line.split_once('_').and_then(|(mark, rest)| {
            mark.replace(' ', "").eq_ignore_ascii_case("#HttpOnly").then_some(rest)
        });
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
            CLEAN
                .replace("#HttpOnly", "# httponly")
                .replace("\nshop.example", "\n\u{feff}shop.example:8080"),
            state.replace("secure", "Secure").replace("expires", "expirationDate"),
            CLEAN.replace("TRUE", "true").replace("shop", "SHOP").replace("\t\n", "\n"),
            CLEAN.replace("_.shop", "_shop").trim_end().to_owned(),
            format!("\u{feff}\n{state}"),
        ] {
            assert_eq!(stored(&text), stored(CLEAN), "{text:?}");
        }
    }

    fn imported(text: &str) -> Result<Vec<Cookie>, String> {
        let site = Origin::of_url("https://shop.example").unwrap();
        of_site(&parse(text)?, &site, Duration::from_secs(10))
    }

    #[test]
    fn odd_cookie_of_another_site_is_left_out() {
        let text = format!(
            "{CLEAN}::1\tFALSE\t/\tFALSE\t0\tx\ta;b\nfe80::1%eth0\tFALSE\t/\tFALSE\t0\tx\ta\n"
        );
        assert_eq!(imported(&text).unwrap().len(), 2);
    }

    #[test]
    fn hosts_own_cookie_wins_over_its_domains_in_either_order() {
        let own = "shop.example\tFALSE\t/\tTRUE\t0\tsid\town\n";
        for text in [format!("{CLEAN}{own}"), format!("{own}{CLEAN}")] {
            let sessions = imported(&text).unwrap().into_iter().filter(|it| it.name == "sid");
            assert_eq!(Vec::from_iter(sessions.map(|it| it.value)), ["own"]);
        }
    }

    #[test]
    fn mistake_names_its_line_and_not_its_value() {
        for (text, cause) in [
            (CLEAN.replace('\t', " "), "line 3 is not a cookie"),
            (CLEAN.replace("a=b", "a=b; admin=1"), "cookie 1 has"),
            (CLEAN.replace("_.shop.example", "_“shop.example”"), "cookie 1 has a domain"),
            (CLEAN.replace("a=b", &"a=b".repeat(2000)), "more than 4,096 bytes"),
            (CLEAN.replace("\t0\t", "\t9\t").replace("2000000000", "9"), "have expired"),
            (r#"{"cookies":"a=b"}"#.to_owned(), "wrong kind at line 1"),
            (r#"{"cookies":[{"value":"a=b"}]}"#.to_owned(), "missing field `name`"),
        ] {
            let error = imported(&text).err().unwrap();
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
