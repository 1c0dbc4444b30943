//! Each way in which a page can make a request, at hosts that it may and may not reach (BRW-1, BRW-2).

use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::process::Child;

use serde_json::{Value, json};

use crate::agent::{Agent, SHOP, requests};
use crate::hostile::{
    DROPPED, INTERCEPTED, NAVIGATIONS, ONLY_PROXIED, OTHER_HOST, assert_none, leaks, seen,
};
use crate::user::{EXIT_NODE, User, eventually};
use crate::{in_a_world, in_each_world};

/// More answers than a test has questions.
fn careless_person(user: &User) -> Child {
    user.answering(&"y\n".repeat(100))
}

fn is_refusal(line: &Value) -> bool {
    line["verdict"] == "refuse" && line["reason"] != "run_required"
}

fn was_refused(agent: &Agent, to: &str, kind: &str, earlier: usize) -> bool {
    agent.lines_about(to, kind, earlier).iter().any(is_refusal)
}

/// It shows that the probes work. `flags` does so for the kinds that the browser drops.
#[test]
#[ignore = "needs Chromium and tailscaled"]
fn requests_to_an_allowed_origin_arrive_from_the_exit_node() {
    in_a_world(|| {
        let user = User::with_browser();
        let to = "*.other.example";
        let agent = user.agent(&["--resources", &format!("https://{to}")]);
        let mut person = careless_person(&user);
        let has_arrived = |kind: &str| requests(&format!(".example/hit/{kind}")) > 0;
        agent.provoke("shop.example", &["speculation"]);
        eventually(|| has_arrived("speculation"));
        let text = agent.provoke_all(to, |kind, _| has_arrived(kind));
        for kind in INTERCEPTED.into_iter().chain(["websocket"]) {
            eprintln!("waiting for {kind}");
            eventually(|| has_arrived(kind));
        }
        eventually(|| agent.lines_about(to, "turn", 0).iter().any(|it| it["verdict"] == "allow"));
        assert!(!text.contains("candidate"), "{text}");
        agent.finish();
        person.wait().unwrap();
        assert!(seen(OTHER_HOST).iter().all(|line| line.starts_with(&format!("tcp {EXIT_NODE} "))));
        assert_none(leaks());
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn no_request_reaches_a_public_host_that_is_out_of_reach() {
    in_each_world(&["*.other.example", OTHER_HOST], |to| {
        let user = User::with_browser();
        let agent = user.agent(&["--unattended"]);
        let text = agent.provoke_all(to, |kind, earlier| was_refused(&agent, to, kind, earlier));
        assert!(!text.contains("candidate"), "{text}");
        if to.contains('*') {
            assert_who_refuses(&agent, to);
        }
        assert_eq!(agent.visit("/"), format!("{EXIT_NODE} 93.184.216.34:443"));
        agent.finish();
        assert_none([seen(OTHER_HOST), seen(to.trim_start_matches('*')), leaks()].concat());
    });
}

/// The table in `docs/browser.md`. The broker writes `tool` lines, and the proxy `decision` lines.
fn assert_who_refuses(agent: &Agent, to: &str) {
    let wrote = |event: &str, kind: &str| {
        agent.lines_about(to, kind, 0).iter().any(|line| line["event"] == event && is_refusal(line))
    };
    for kind in NAVIGATIONS.into_iter().chain(INTERCEPTED).chain(["popup"]) {
        eprintln!("waiting for the broker to refuse {kind}");
        eventually(|| wrote("tool", kind));
    }
    for kind in ONLY_PROXIED {
        eprintln!("waiting for the proxy to refuse {kind}");
        eventually(|| wrote("decision", kind));
        assert!(!wrote("tool", kind), "{kind}");
    }
    for kind in DROPPED {
        assert!(agent.lines_about(to, kind, 0).is_empty(), "{kind}");
    }
}

/// The user allows the target and approves everything, so only its address stands in the way.
#[test]
#[ignore = "needs Chromium and tailscaled"]
fn no_request_reaches_the_lan_or_loopback_whatever_the_user_allows() {
    in_each_world(&["192.168.1.1", "*.router.example", "flip.example", "127.0.0.1:7777"], |to| {
        let tcp = TcpListener::bind("127.0.0.1:7777").unwrap();
        let udp = UdpSocket::bind("127.0.0.1:7777").unwrap();
        tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
        let user = User::with_browser();
        let agent = user.agent(&["--resources", &format!("https://{to}")]);
        let mut person = careless_person(&user);
        if to == "flip.example" {
            let first = agent.call("fetch", json!({ "url": "https://flip.example/" }));
            assert_eq!(first["text"], format!("{EXIT_NODE} 93.184.216.34:443"));
        }
        agent.provoke_all(to, |kind, earlier| was_refused(&agent, to, kind, earlier));
        let is_literal = !to.ends_with(".example");
        let reason = if is_literal { "forbidden_literal" } else { "private_destination" };
        for kind in INTERCEPTED.into_iter().chain(ONLY_PROXIED) {
            eprintln!("waiting for {kind}");
            eventually(|| agent.lines_about(to, kind, 0).iter().any(|it| it["reason"] == reason));
        }
        assert!(agent.visit("/").starts_with(EXIT_NODE));
        agent.finish();
        person.wait().unwrap();
        assert_none([seen("192.168.1.1"), leaks()].concat());
        assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
        assert_eq!(udp.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn navigation_that_needs_no_network_is_decided_on_too() {
    in_each_world(&["#away", "#back"], |selector| {
        let user = User::with_browser();
        let agent = user.agent(&["--site", "https://partner.example"]);
        let first = json!({ "url": "https://partner.example/pages/offline.html" });
        assert_eq!(agent.call("navigate", first)["origin"], "https://partner.example");
        eventually(|| agent.text() == "done");
        let leaving = json!({ "url": format!("{SHOP}/pages/leaving.html") });
        assert_eq!(agent.call_answering("--yes", "navigate", leaving).1["origin"], SHOP);

        // The agent has read another site, so a person is asked about the click itself too.
        let mut person = user.answering("y\nn\n");
        let answer = agent.call("click", json!({ "selector": selector }));
        assert_eq!(answer["reason"], "approval_denied", "{answer}");
        assert_eq!(agent.call("read", json!({}))["origin"], SHOP);
        agent.finish();
        person.wait().unwrap();
        assert_eq!(requests("/hit/secret"), 0);
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn site_with_a_service_worker_loads_when_the_agent_comes_back() {
    in_a_world(|| {
        let user = User::with_browser();
        let agent = user.agent(&["--site", "https://partner.example"]);
        let mut person = careless_person(&user);
        agent.visit("/pages/offline.html");
        eventually(|| agent.text() == "done");
        let away = agent.call("navigate", json!({ "url": "https://partner.example/" }));
        assert_eq!(away["origin"], "https://partner.example");
        assert_eq!(agent.visit("/account"), "account of nobody");
        agent.finish();
        person.wait().unwrap();
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn nothing_of_a_site_that_was_left_reaches_the_next() {
    in_a_world(|| {
        let user = User::with_browser();
        let agent = user.agent(&["--site", "https://partner.example"]);
        let mut person = careless_person(&user);
        agent.visit("/pages/lingering.html");
        eventually(|| agent.text().ends_with("done"));
        agent.call("click", json!({ "selector": "#open" }));
        eventually(|| requests("lingering.html") == 2);
        for _ in 0..5 {
            let away = agent.call("navigate", json!({ "url": "https://partner.example/" }));
            assert_eq!(away["origin"], "https://partner.example", "{away}");
        }
        agent.finish();
        person.wait().unwrap();
        assert_eq!(["/hit/page", "/hit/window", "/hit/worker"].map(requests), [0; 3]);
    });
}
