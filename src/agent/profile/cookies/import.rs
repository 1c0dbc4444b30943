//! Takes one site's cookies from a file that may hold a whole browser's.
//!
//! A mistake matters only in a cookie of the chosen site. An error names its place, and never quotes it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::net::Ipv6Addr;
use std::time::Duration;

use super::{Cookie, MAX_PER_SITE, domain_covers, host_of, json, netscape};
use crate::agent::profile::change::require;
use crate::policy::{Origin, Scheme};

pub(in crate::agent::profile) struct CookieFile(Vec<Entry>);

pub(super) struct Entry {
    /// Such as `line 3`.
    pub(super) place: String,
    pub(super) cookie: Result<Cookie, Unreadable>,
}

pub(super) struct Unreadable {
    /// Text whose first word is probably its domain.
    pub(super) domain: String,
    pub(super) cause: String,
}

impl CookieFile {
    pub(in crate::agent::profile) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let is_json = text.trim_start().starts_with(['{', '[']);
        let entries = if is_json { json::entries(text)? } else { netscape::entries(text) };
        let checked =
            |Entry { place, cookie }| Entry { place, cookie: cookie.and_then(with_domain) };
        Ok(Self(entries.into_iter().map(checked).collect()))
    }

    /// Those that sign in to a site at this time, each narrowed to its host.
    pub(in crate::agent::profile) fn of_site(
        &self,
        site: &Origin,
        since_epoch: Duration,
    ) -> Result<Vec<Cookie>, String> {
        let mut own = Vec::new();
        for Entry { place, cookie } in &self.0 {
            match cookie {
                Ok(cookie) if cookie.is_for(site) => own.push((cookie, place)),
                Err(odd) if odd.may_be_for(site) => return Err(format!("{place} {}", odd.cause)),
                _ => {}
            }
        }
        if own.is_empty() {
            return Err(self.why_none_for(site));
        }
        own.retain(|(cookie, _)| cookie.is_live(since_epoch));
        require(
            !own.is_empty(),
            &format!("the file's cookies for {site} have expired; sign in and export them again"),
        )?;
        require(own.len() <= MAX_PER_SITE, &format!("a site has at most {MAX_PER_SITE} cookies"))?;
        // Once narrowed, those that are named alike are the same cookie. The closest domain's stays.
        own.sort_by_key(|(it, _)| (it.domain.starts_with('.'), Reverse(it.domain.len())));
        let mut seen = BTreeSet::new();
        own.retain(|(it, _)| seen.insert((&it.name, &it.path, &it.partition_key)));
        let narrowed = |(cookie, place): (&Cookie, &String)| match cookie.flaw() {
            Some(flaw) => Err(format!("{place} has {flaw}, which the browser would not take")),
            None => Ok(cookie.only_for(site)),
        };
        own.into_iter().map(narrowed).collect()
    }

    fn why_none_for(&self, site: &Origin) -> String {
        let but = if site.scheme() == Scheme::Http { ", or only secure ones" } else { "" };
        let odd = self.0.iter().find_map(|Entry { place, cookie }| {
            Some(format!("; {place} {}", cookie.as_ref().err()?.cause))
        });
        format!("the file has no cookie for {site}{but}{}", odd.unwrap_or_default())
    }
}

impl Cookie {
    /// As a cookie of that one host, so that it signs in to no other site of its domain (VLT-1).
    fn only_for(&self, site: &Origin) -> Self {
        Self { domain: host_of(site), original_domain: Some(self.domain.clone()), ..self.clone() }
    }
}

impl Unreadable {
    fn may_be_for(&self, site: &Origin) -> bool {
        let mut words = self.domain.split(|c: char| !c.is_alphanumeric() && !".-_:".contains(c));
        let first = words.find(|word| word.contains(char::is_alphanumeric)).unwrap_or_default();
        canonical(&format!(".{first}")).is_some_and(|domain| domain_covers(&domain, site))
    }
}

/// Browsers keep cookies for things that are no site, too.
fn with_domain(cookie: Cookie) -> Result<Cookie, Unreadable> {
    let is_mistyped = cookie.domain.contains(['"', '\'', '“', '”', ' ', '\u{a0}']);
    match canonical(&cookie.domain) {
        Some(domain) if !is_mistyped => Ok(Cookie { domain, ..cookie }),
        _ => {
            let cause = "has a domain that is no host, or has a quote or a space".to_owned();
            Err(Unreadable { domain: cookie.domain, cause })
        }
    }
}

/// wget writes a port, and curl an IPv6 address with no brackets. Neither changes the cookie.
fn canonical(domain: &str) -> Option<String> {
    let name = domain.trim_start_matches('.');
    let name = name.parse::<Ipv6Addr>().map_or(name.to_owned(), |ip| format!("[{ip}]"));
    let host = host_of(&Origin::exactly(&format!("http://{name}"))?);
    Some(format!("{}{host}", if domain.starts_with('.') { "." } else { "" }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "# Netscape HTTP Cookie File\n\n#HttpOnly_.shop.example\tTRUE\t/\tTRUE\t0\tsid\ta=b\nshop.example\tFALSE\t/cart\tFALSE\t2000000000\tempty\t\n";

    #[test]
    fn each_format_and_every_way_of_saving_give_the_same_cookies() {
        let state = r#"{"cookies":[
            {"name":"sid","value":"a=b","domain":".shop.example","path":"/","expires":-1,"httpOnly":true,"secure":true},
            {"name":"empty","value":"","domain":"shop.example","path":"/cart","expires":2000000000}],"origins":[]}"#;
        let from_extension = r#"[
            {"domain":"shop.example","hostOnly":false,"httpOnly":true,"name":"sid","path":"/","sameSite":null,"secure":true,"session":true,"storeId":null,"value":"a=b","partitionKey":null},
            {"url":"http://shop.example","expirationDate":2000000000,"name":"empty","path":"/cart","value":"","partitionKey":{}}]"#;
        let stored = |text: &str| serde_json::to_string(&imported(text).unwrap()).unwrap();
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
            from_extension.to_owned(),
            state.replace("2000000000", r#""2033-05-18T03:33:20.000Z""#),
            state.replace("2000000000", r#"1,"expirationDate":2000000000"#),
        ] {
            assert_eq!(stored(&text), stored(CLEAN), "{text:?}");
        }
    }

    fn imported(text: &str) -> Result<Vec<Cookie>, String> {
        let site = Origin::of_url("https://shop.example").unwrap();
        CookieFile::parse(text)?.of_site(&site, Duration::from_secs(10))
    }

    #[test]
    fn odd_cookie_of_another_site_is_left_out() {
        let text = format!(
            "{CLEAN}::1\tFALSE\t/\tFALSE\t0\tx\ta;b\nfe80::1%eth0\tFALSE\t/\tFALSE\t0\tx\ta\n"
        );
        let text = text
            + "ads.example\tTRUE\t/\tshop.example\n\"a b\"\tTRUE\t/\tTRUE\t0\tx\ta\nrest of a value";
        assert_eq!(imported(&text).unwrap().len(), 2);
        let array = r#"[{"domain":"ads.example","value":1},null,{"domain":"shop.example","name":"a","value":"b"}]"#;
        assert_eq!(imported(array).unwrap().len(), 1);
        for odd in [r#""\ud83d""#, "1e999", "\"M\u{fffd}nchen\""] {
            assert_eq!(imported(&array.replace(":1}", &format!(":{odd}}}"))).unwrap().len(), 1);
        }
    }

    #[test]
    fn partitioned_cookie_goes_with_a_visit_only_if_its_partition_is_its_own_site() {
        for (key, goes) in [
            (r#""https://shop.example""#, true),
            (r#"{"topLevelSite":"https://shop.example"}"#, true),
            (r#""https://news.example""#, false),
            (r#"{"sourceOrigin":"https://news.example"}"#, false),
            (r#""https://shop.example","_crHasCrossSiteAncestor":true"#, false),
            (r#"{"topLevelSite":"https://shop.example","hasCrossSiteAncestor":true}"#, false),
        ] {
            let cookie = r#""domain":".shop.example","name":"sid","value":"a","secure":true"#;
            let text = format!(r#"[{{{cookie},"partitionKey":{key}}},{{{cookie}}}]"#);
            let url = "https://shop.example/".parse().unwrap();
            let cookies = imported(&text).unwrap();
            let sent = Vec::from_iter(cookies.iter().map(|it| it.goes_to(&url, Duration::ZERO)));
            assert_eq!(sent, [goes, true], "{key}");
        }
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
            (CLEAN.replace("a=b", "a=b; admin=1"), "line 3 has"),
            (CLEAN.replace("_.shop.example", "_“shop.example”"), "line 3 has a domain"),
            (CLEAN.replace("a=b", &"a=b".repeat(2000)), "more than 4,096 bytes"),
            (CLEAN.replace("\t0\t", "\t9\t").replace("2000000000", "9"), "have expired"),
            (r#"{"cookies":"a=b"}"#.to_owned(), "neither an array"),
            (r#"[{"domain":"shop.example","name":["a=b"]}]"#.to_owned(), "cookie 1 has a field"),
            (r#"[{"name":"a=b"},]"#.to_owned(), "at line 1 column 17"),
            (r#"{"cookies":[{"value":"a=b"}]}"#.to_owned(), "missing field `name`"),
        ] {
            let error = imported(&text).err().unwrap();
            assert!(error.contains(cause) && !error.contains("a=b"), "{error}");
        }
    }

    #[test]
    fn cookie_goes_only_where_a_browser_would_send_it() {
        let file = CookieFile::parse(CLEAN).unwrap();
        let cookies = Vec::from_iter(file.0.into_iter().flat_map(|entry| entry.cookie));
        let [wide, narrow] = &cookies[..] else { panic!("there are two") };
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
