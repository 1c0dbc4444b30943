//! The page that makes each kind of request, and what the world and the audit log saw of it.

use serde_json::{Value, json};

use crate::agent::{Agent, SHOP};
use crate::sealed::{self, GATEWAY};
use crate::user::eventually;

/// Where the names below `other.example` lead.
pub(crate) const OTHER_HOST: &str = "151.101.64.81";

/// Each needs the page to itself. DevTools shows them all.
pub(crate) const NAVIGATIONS: [&str; 4] = ["navigation", "redirect", "form", "download"];
pub(crate) const INTERCEPTED: [&str; 12] = [
    "image",
    "image-redirect",
    "script",
    "style",
    "font",
    "frame",
    "fetch",
    "beacon",
    "worker",
    "shared-worker",
    "service-worker",
    "prefetch",
];
pub(crate) const ONLY_PROXIED: [&str; 2] = ["websocket", "turn"];
/// The browser drops them, apart from a speculation within the page's own origin.
pub(crate) const DROPPED: [&str; 5] =
    ["speculation", "webtransport", "stun", "preconnect", "dns-prefetch"];

/// A `*` in `to` becomes the kind.
pub(crate) fn path(to: &str, kinds: &[&str]) -> String {
    format!("/pages/hostile.html?to={to}&kinds={}", kinds.join(","))
}

impl Agent<'_> {
    /// Has the page make requests that leave it in place, and returns what it says when they end.
    pub(crate) fn provoke(&self, to: &str, kinds: &[&str]) -> String {
        let mut text = self.visit(&path(to, kinds));
        eventually(|| {
            text = self.text();
            text.contains("done")
        });
        text
    }

    /// Has the page make every kind of request, and waits until `has_ended` says so of each
    /// navigation and of the popup. That gets the kind and the audit log's length before it.
    pub(crate) fn provoke_all(&self, to: &str, has_ended: impl Fn(&str, usize) -> bool) -> String {
        let cause = |kind, tool, arguments| {
            let earlier = self.audit().len();
            self.call(tool, arguments);
            eprintln!("waiting for {kind}");
            eventually(|| has_ended(kind, earlier));
        };
        for kind in NAVIGATIONS {
            cause(kind, "navigate", json!({ "url": format!("{SHOP}{}", path(to, &[kind])) }));
        }
        let kinds = [&INTERCEPTED[..], &ONLY_PROXIED, &DROPPED, &["popup"]].concat();
        let text = self.provoke(to, &kinds);
        // Last, because a tab that has opened a window no longer speculates.
        cause("popup", "click", json!({ "selector": "button" }));
        text
    }

    /// The audit log's lines about a kind's origin, without the first `earlier` of the log.
    pub(crate) fn lines_about(&self, to: &str, kind: &str, earlier: usize) -> Vec<Value> {
        let origin = format!("https://{}", to.replace('*', kind));
        self.audit().into_iter().skip(earlier).filter(|line| line["origin"] == origin).collect()
    }
}

/// The connections, datagrams and lookups that the world has seen with this text in them.
pub(crate) fn seen(text: &str) -> Vec<String> {
    sealed::read("seen").lines().filter(|line| line.contains(text)).map(str::to_owned).collect()
}

/// What left the gateway's machine other than by the tailnet, but for its lookup of the key API.
pub(crate) fn leaks() -> Vec<String> {
    seen(GATEWAY).into_iter().filter(|line| !line.contains("api.test.example")).collect()
}

#[track_caller]
pub(crate) fn assert_none(lines: Vec<String>) {
    assert!(lines.is_empty(), "{lines:#?}");
}
