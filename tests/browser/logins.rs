//! Logins that the browser uses and the agent never sees (VLT-2).

use std::fs;

use serde_json::json;

use crate::agent::{SESSION, SHOP, requests};
use crate::in_a_world;
use crate::user::User;

const PASSWORD: &str = "correct-horse-battery";
const TOTP_KEY: &str = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";

fn store_login(user: &User, password: &str) -> String {
    let page = format!("{SHOP}/pages/login.html");
    user.profile(&["password", "alice", "--page", &page, "--user", "alice"], password)
        + &user.profile(&["totp", "alice", "--site", SHOP], TOTP_KEY)
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn password_and_code_are_typed_and_never_shown() {
    in_a_world(|| {
        let user = User::with_browser();
        let printed = store_login(&user, PASSWORD);
        let agent = user.agent(&["--profile", "alice", "--unattended"]);
        assert_eq!(agent.visit("/account"), "account of nobody");
        assert_eq!(agent.call("sign_in", json!({ "site": SHOP })), json!({ "origin": SHOP }));
        let page = agent.text();
        assert!(
            page.starts_with("account of alice\nsession ") && page.contains("password"),
            "{page}"
        );
        let brief = agent.call("brief", json!({})).to_string();
        agent.finish();
        let log = fs::read_to_string(user.file("audit")).unwrap();
        for text in [printed, page, brief, log, user.last_record().to_string()] {
            assert!(![PASSWORD, TOTP_KEY, SESSION].iter().any(|it| text.contains(it)), "{text}");
        }
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn wrong_password_is_tried_once() {
    in_a_world(|| {
        let user = User::with_browser();
        store_login(&user, "not-the-password");
        let agent = user.agent(&["--profile", "alice", "--unattended"]);
        assert_eq!(agent.call("sign_in", json!({ "site": SHOP }))["reason"], "sign_in_failed");
        assert_eq!(requests("POST shop.example/login"), 1);
        agent.finish();
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn site_that_asks_for_a_login_does_not_get_that_of_the_proxy() {
    in_a_world(|| {
        let user = User::with_browser();
        let agent = user.agent(&["--site", "http://shop.example"]);
        let answer = agent.call("navigate", json!({ "url": "http://shop.example/challenge" }));
        assert_eq!(answer["origin"], "http://shop.example", "{answer}");
        assert_eq!((agent.text().as_str(), requests("/challenge")), ("login:", 1));
        agent.finish();
    });
}
