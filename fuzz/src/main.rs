//! Every parser that meets a stranger's bytes. The first byte of an input chooses one.
//!
//! The gateway's private modules are compiled here as they are, so it needs no test mode.
#![no_main]
#![expect(dead_code, unused_imports, reason = "only the parsers of those modules are used")]
#![allow(unfulfilled_lint_expectations)]

#[path = "../../src/agent"]
mod agent {
    pub(crate) mod profile;
}
#[path = "../../src/proxy/hello.rs"]
mod hello;
#[path = "../../src/net"]
mod net {
    pub(crate) mod http;
}
#[path = "../../src/policy/mod.rs"]
mod policy;
mod recorded;
#[path = "../../src/net/tailscale/status.rs"]
mod status;

/// What `hello` needs of the proxy.
mod reply {
    pub(crate) enum Failure {
        ClientGone,
        WrongHello,
    }
}

use std::time::Duration;

use egress_gateway::host;
use futures_util::FutureExt;

use agent::profile::{Change, Profile};
use net::http::{Client, Request, Wire};
use policy::Origin;
use recorded::Recorded;

const PARSERS: [fn(&[u8]); 6] = [request, hello, answer, daemon_status, scenario, cookies];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let [choice, bytes @ ..] = input {
        PARSERS[usize::from(*choice) % PARSERS.len()](bytes);
    }
});

/// What is judged must be what the site is told, and nothing may end a line early.
fn request(bytes: &[u8]) {
    let Ok(Some((request, _))) = Request::parse(bytes) else { return };
    request.proxy_login();
    let read = if request.is_connect() { Origin::of_tunnel } else { Origin::of_url };
    if let Ok(origin) = read(&request.target) {
        assert_eq!(Origin::of_url(&origin.to_string()).ok().as_ref(), Some(&origin));
        let sent = format!("{}{}", origin.authority(), Origin::after_authority(&request.target));
        assert!(!sent.contains(['\r', '\n', ' ']), "{sent:?}");
    }
}

/// The verdict does not depend on how the bytes arrive, and no hello passes for two names.
fn hello(bytes: &[u8]) {
    let passes = |name, piece| {
        let mut wire = Wire::new(Recorded::new(bytes, piece));
        hello::await_hello_for(name, wire.incoming()).now_or_never().map(|it| it.is_ok())
    };
    let verdict = passes("a.example", 1024);
    assert_eq!(verdict, passes("a.example", 3));
    assert!(verdict != Some(true) || passes("b.example", 1024) == Some(false));
}

/// The answer of a daemon, the key API or a site reads the same however its bytes arrive.
fn answer(bytes: &[u8]) {
    let read = |piece| {
        let stream = Recorded::new(bytes, piece);
        let answer = Client::plain(&stream).ask(b"GET / HTTP/1.1\r\n\r\n").now_or_never();
        answer.map(|it| it.ok().map(|answer| (answer.status, answer.body)))
    };
    assert_eq!(read(1024), read(1));
}

fn daemon_status(bytes: &[u8]) {
    let Ok(status) = serde_json::from_slice::<status::Status>(bytes) else { return };
    status.can_fail_closed();
    if let Some(peer) = status.find("mini").ok().and_then(|peer| status.exit_node(&peer.id)) {
        assert!(peer.online && !peer.expired);
        peer.resolver();
    }
}

fn scenario(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    if let Err(error) = egress_lab::scenario::Corpus::from_text("fuzzed.yaml", text) {
        assert!(!error.to_string().contains('\x1b'));
    }
}

/// Whatever is kept is for the chosen host alone, and cannot add a field or a cookie.
fn cookies(bytes: &[u8]) {
    let sites = Vec::from_iter(Origin::exactly("https://a.example"));
    let mut profile = Profile::default();
    let change = Change::Cookies { sites, text: String::from_utf8_lossy(bytes).into_owned() };
    let _ = change.apply(&mut profile, Duration::from_secs(10));
    for cookie in profile.cookies {
        assert_eq!(cookie.domain, "a.example");
        assert!(![cookie.name, cookie.value].concat().contains(['\r', '\n', ';']));
    }
}
