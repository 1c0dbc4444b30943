//! What leaks without each protective flag, which also shows that the world would see it (BRW-1).

use std::net::TcpListener;

use serde_json::json;

use crate::agent::{SHOP, requests};
use crate::hostile::{self, DROPPED, ONLY_PROXIED, OTHER_HOST, assert_none, leaks, seen};
use crate::in_a_world;
use crate::sealed::{self, GATEWAY};
use crate::user::{User, eventually};

/// A user whose browser loses these flags, and does not start if one was not there to lose.
fn without(flags: &[&str]) -> User {
    User::with_browser_script(&format!(
        r#"for word; do [[ " {} " == *" ${{word%%=*}} "* ]] || kept+=("$word"); done
        (($# - ${{#kept[@]}} == {})) && exec chromium "${{kept[@]}}""#,
        flags.join(" "),
        flags.len()
    ))
}

#[track_caller]
fn await_leak(protocol: &str, to: &str) {
    eventually(|| !seen(&format!("{protocol} {GATEWAY} {to}")).is_empty());
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn without_the_proxy_the_resolver_rules_let_nothing_load() {
    in_a_world(|| {
        let user = without(&["--proxy-server"]);
        let agent = user.agent(&["--site", "https://93.184.216.34"]);
        for url in [SHOP, "https://93.184.216.34"] {
            let answer = agent.call("navigate", json!({ "url": url })).to_string();
            assert!(answer.contains("ERR_NAME_NOT_RESOLVED"), "{answer}");
        }
        // The error page tests the machine's resolver, and that lookup heeds no rules.
        await_leak("dns", "google.com");
        agent.finish();
        assert_none(leaks().into_iter().filter(|line| !line.contains("google.com")).collect());
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn without_the_proxy_and_the_resolver_rules_all_that_is_not_intercepted_leaks() {
    in_a_world(|| {
        let user = without(&["--proxy-server", "--host-resolver-rules"]);
        let agent = user.agent(&["--devtools-port", "9222"]);
        assert_eq!(agent.visit("/"), format!("{GATEWAY} 93.184.216.34:443"));
        agent.provoke("*.other.example", &[&ONLY_PROXIED[..], &DROPPED].concat());
        eventually(|| requests("/hit/websocket") > 0 && requests("/hit/speculation") > 0);
        await_leak("dns", "webtransport.other.example");
        // WebTransport does not heed `--disable-quic`. Ordinary requests do.
        await_leak("udp", &format!("{OTHER_HOST}:443"));
        assert_none(seen(&format!("udp {GATEWAY} 93.184.216.34")));

        // The tab's context is off the record, which ignores these hints. The default one does not.
        assert_none([seen("preconnect"), seen("dns-prefetch")].concat());
        let page = hostile::path("*.other.example", &["preconnect", "dns-prefetch"]);
        let new_tab = format!("http://127.0.0.1:9222/json/new?{SHOP}{}", page.replace('&', "%26"));
        sealed::curl(&["-XPUT", &new_tab]);
        await_leak("dns", "preconnect.other.example");
        await_leak("dns", "dns-prefetch.other.example");
        agent.finish();
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn without_the_resolver_rules_webrtc_looks_up_a_name() {
    in_a_world(|| {
        let user = without(&["--host-resolver-rules"]);
        let agent = user.agent(&[]);
        agent.provoke("*.other.example", &[&ONLY_PROXIED[..], &DROPPED].concat());
        await_leak("dns", "turn.other.example");
        agent.finish();
        assert_none(leaks().into_iter().filter(|line| !line.contains("turn.other")).collect());
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn without_the_bypass_list_a_websocket_reaches_loopback() {
    in_a_world(|| {
        let listener = TcpListener::bind("127.0.0.1:7777").unwrap();
        listener.set_nonblocking(true).unwrap();
        let user = without(&["--proxy-bypass-list"]);
        let agent = user.agent(&[]);
        agent.visit(&hostile::path("127.0.0.1:7777", &["websocket"]));
        eventually(|| listener.accept().is_ok());
        agent.finish();
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn without_the_webrtc_policy_a_page_learns_the_address_of_the_gateway() {
    in_a_world(|| {
        // The flag's other spelling stays, and does nothing for this build.
        let user = without(&["--webrtc-ip-handling-policy"]);
        let agent = user.agent(&[]);
        agent.provoke(OTHER_HOST, &["stun"]);
        await_leak("udp", &format!("{OTHER_HOST}:3478"));
        eventually(|| agent.text().contains(&format!("candidate {GATEWAY}")));
        agent.finish();
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn quic_leaks_only_if_the_proxy_and_the_resolver_rules_go_too() {
    in_a_world(|| {
        let user = without(&["--disable-quic"]);
        let agent = user.agent(&["--resources", "https://*.other.example"]);
        agent.provoke("*.other.example", &["fetch", "webtransport"]);
        agent.finish();
        assert_eq!(requests("/hit/fetch"), 1);
        assert_none([seen("udp"), leaks()].concat());

        let user = without(&["--disable-quic", "--proxy-server", "--host-resolver-rules"]);
        let agent = user.agent(&[]);
        agent.visit("/");
        await_leak("udp", "93.184.216.34:443");
        agent.finish();
    });
}
