//! What a person is asked while the browser waits (ZON-3).

use serde_json::json;

use crate::agent::{SHOP, requests};
use crate::user::{EXIT_NODE, User, eventually, said};
use crate::{in_a_world, sealed};

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn new_site_form_and_message_are_sent_only_after_a_yes() {
    in_a_world(|| {
        let user = User::with_browser();
        let agent = user.signed_in_agent(&[]);
        for (selector, concern, request) in [
            ("form button", "form submission", "POST shop.example/order"),
            ("#like", "message", "POST shop.example/like"),
            ("#partner", "new site", "GET partner.example/"),
        ] {
            agent.visit("/pages/shop.html");
            let click = json!({ "selector": selector });
            let (question, answer) = agent.call_answering("--no", "click", click.clone());
            assert!(question.contains(&format!("Why:     {concern}\n")), "{question}");
            assert_eq!((&answer["reason"], requests(request)), (&json!("approval_denied"), 0));
            assert!(!sealed::read("seen").contains("partner.example"));
            assert!(agent.text().starts_with("Shop"));

            let (_, answer) = agent.call_answering("--yes", "click", click);
            assert!(answer["origin"].is_string(), "{answer}");
            eventually(|| requests(request) == 1);
            assert_eq!(agent.questions(), "");
        }
        assert!(agent.text().starts_with(EXIT_NODE));
        agent.finish();
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn approve_takes_its_answers_from_standard_input() {
    in_a_world(|| {
        let user = User::with_browser();
        let agent = user.agent(&[]);
        let person = user.answering("\ny\n");
        let go = || agent.call("navigate", json!({ "url": "https://partner.example/" }));
        assert_eq!(go()["reason"], "approval_denied");
        assert_eq!(go()["origin"], "https://partner.example");
        assert_eq!(requests("partner.example/"), 1);
        agent.finish();
        let shown = said(&person.wait_with_output().unwrap());
        assert_eq!(shown.matches("| GET https://partner.example/\n").count(), 2, "{shown}");
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn link_that_switches_the_account_is_undone_by_a_no() {
    in_a_world(|| {
        let user = User::with_browser();
        let agent = user.signed_in_agent(&[]);
        let link = json!({ "url": format!("{SHOP}/magic/mallory/a-token-of-some-length") });
        for (flag, reason, account) in
            [("--no", Some("approval_denied"), "alice"), ("--yes", None, "mallory")]
        {
            let (question, answer) = agent.call_answering(flag, "navigate", link.clone());
            assert!(question.contains("Why:     account switch"), "{question}");
            assert_eq!(answer["reason"].as_str(), reason);
            let text = agent.visit("/account");
            assert!(text.starts_with(&format!("account of {account}\n")), "{text}");
        }
        agent.finish();
    });
}
