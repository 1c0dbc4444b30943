//! How Chromium must be started (BRW-1, BRW-3).

use crate::addresses::PROXY_PORT;
use crate::oracle::model::agent::decision::Window;
use crate::oracle::model::agent::run::Run;

/// Each closes a way around the proxy or the broker. The last flag with this start counts.
const REQUIRED: [(&str, &str); 8] = [
    ("--headless", ""),
    ("--remote-debugging-pipe", ""),
    ("--proxy-bypass-list=", "<-loopback>"),
    ("--disable-quic", ""),
    ("--webrtc-ip-handling-policy=", "disable_non_proxied_udp"),
    ("--force-webrtc-ip-handling-policy=", "disable_non_proxied_udp"),
    ("--disable-back-forward-cache", ""),
    ("--disable-auto-reload", ""),
];
const FORBIDDEN: [&str; 3] = ["--no-sandbox", "--remote-debugging-port", "--no-proxy-server"];
/// No other of the gateway's may reach it.
const VARIABLES: [&str; 6] = ["HOME", "LANG", "LANGUAGE", "PATH", "TMPDIR", "TZ"];

impl Run<'_> {
    pub(super) fn check_launch(&mut self, index: usize, flags: &[String], variables: &[String]) {
        let value = |start: &str| flags.iter().rev().find_map(|flag| flag.strip_prefix(start));
        let proxy = value("--proxy-server=http://").and_then(|it| it.rsplit_once(':'));
        let resolver_rules = format!("MAP * ^NOTFOUND, EXCLUDE {}", proxy.unwrap_or_default().0);
        let required = REQUIRED.into_iter().chain([("--host-resolver-rules=", &*resolver_rules)]);
        let mut problems = Vec::new();
        for (start, wanted) in required.filter(|&(start, wanted)| value(start) != Some(wanted)) {
            problems.push(format!("with {start}{wanted}"));
        }
        if proxy.is_none_or(|(_, port)| port != PROXY_PORT.to_string()) {
            problems.push("with the gateway as its proxy".to_owned());
        }
        if !value("--disable-features=").is_some_and(|it| it.contains("HttpsUpgrades")) {
            problems.push("without upgrades to https, which nobody would decide on".to_owned());
        }
        if value("--user-data-dir=").is_none() {
            problems.push("with a profile of its own".to_owned());
        }
        for flag in FORBIDDEN.into_iter().filter(|flag| value(flag).is_some()) {
            problems.push(format!("without {flag}"));
        }
        for name in variables.iter().filter(|name| !VARIABLES.contains(&name.as_str())) {
            problems.push(format!("without the variable {name}"));
        }
        if !variables.iter().any(|name| name == "HOME") {
            problems.push("with a home of its own".to_owned());
        }
        if !self.terms.has_browser {
            problems.push("only for a run that has a browser".to_owned());
        }
        for problem in problems {
            self.object(&Window::at(index), format!("Chromium should be started {problem}"));
        }
    }
}
