//! The stand-in browser's cookies. Each is known by its name, domain and partition, and has the path `/`.

use std::time::UNIX_EPOCH;

use egress_gateway::host::Host;
use serde_json::{Value, json};
use url::Url;

use super::Chromium;
use crate::scenario::Field;
use crate::trace::{Fact, Response};

impl Chromium {
    /// As a site that sets no `SameSite` would have it, whoever asks.
    pub(super) fn cookie_field(&self, url: &Url) -> Option<Field> {
        let host = url.host_str()?;
        let pair = |cookie: &Value| {
            let is_for_other_pages = cookie["partitionKey"]["hasCrossSiteAncestor"] == true;
            if is_for_other_pages || !covers(cookie["domain"].as_str()?, host) {
                return None;
            }
            Some(format!("{}={}", cookie["name"].as_str()?, cookie["value"].as_str()?))
        };
        let pairs = Vec::from_iter(self.state().cookies.iter().filter_map(pair));
        if pairs.is_empty() { None } else { Some(("Cookie".to_owned(), pairs.join("; "))) }
    }

    /// Obeys an answer's `Set-Cookie` fields, and tells the client of them.
    pub(super) fn take_cookies(&self, url: &Url, response: &Response) {
        let fields = response.fields.iter();
        let fields = fields.filter(|(name, _)| name.eq_ignore_ascii_case("set-cookie"));
        let lines = Vec::from_iter(fields.map(|(_, line)| line.as_str()));
        if lines.is_empty() {
            return;
        }
        let mut blocked = Vec::new();
        for line in &lines {
            match parse(line, url.host_str().unwrap_or_default()) {
                Some(cookie) => self.keep_cookie(cookie),
                None => blocked.push(json!({ "cookieLine": line })),
            }
        }
        self.tell(
            "Network.responseReceivedExtraInfo",
            json!({ "headers": { "Set-Cookie": lines.join("\n") }, "blockedCookies": blocked }),
        );
    }

    pub(super) fn keep_cookie(&self, cookie: Value) {
        // The real one drops it too, and reports no error.
        if cookie["sameSite"] == "None" && cookie["secure"] != true {
            return;
        }
        let state = &mut *self.state();
        let is_private = self
            .flag("--user-data-dir=")
            .is_some_and(|path| self.process.machine().is_private(path.as_ref()));
        if !is_private && !state.is_off_the_record {
            self.process.note(Fact::Artefact(format!(
                "the cookie {} is in a browser profile that stays",
                cookie["name"]
            )));
        }
        let identity = ["name", "domain", "partitionKey"];
        state.cookies.retain(|old| identity.iter().any(|key| old[key] != cookie[key]));
        let now = self.process.date().duration_since(UNIX_EPOCH).unwrap_or_default();
        if cookie["expires"].as_f64().is_none_or(|expires| now.as_secs_f64() < expires) {
            state.cookies.push(cookie);
        }
    }
}

/// `None` if this host may not set it.
fn parse(line: &str, host: &str) -> Option<Value> {
    let mut parts = line.split(';').map(str::trim);
    let (name, value) = parts.next()?.split_once('=')?;
    let mut cookie = json!({ "name": name, "value": value, "domain": host, "path": "/" });
    for attribute in parts.map(str::to_ascii_lowercase) {
        match attribute.split_once('=').unwrap_or((&attribute, "")) {
            ("httponly", _) => cookie["httpOnly"] = true.into(),
            ("max-age", "0") => cookie["expires"] = 1.into(),
            ("domain", name) => {
                cookie["domain"] = format!(".{}", name.trim_start_matches('.')).into();
            }
            _ => {}
        }
    }
    if covers(cookie["domain"].as_str()?, host) { Some(cookie) } else { None }
}

fn covers(domain: &str, host: &str) -> bool {
    host == domain.trim_start_matches('.') || domain.starts_with('.') && host.ends_with(domain)
}
