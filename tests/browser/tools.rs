//! An agent's ordinary work in a page.

use serde_json::json;

use crate::agent::{SHOP, requests};
use crate::hostile::{assert_none, leaks};
use crate::in_a_world;
use crate::user::{EXIT_NODE, User, eventually};

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn agent_reads_clicks_types_submits_and_downloads() {
    in_a_world(|| {
        let user = User::with_browser();
        let agent = user.signed_in_agent(&[]);
        assert_eq!(agent.call("read", json!({}))["reason"], "no_page");
        assert_eq!(agent.visit("/"), format!("{EXIT_NODE} 93.184.216.34:443"));

        agent.visit("/pages/shop.html");
        let link = agent.call("read", json!({}))["elements"][0].take();
        assert_eq!(link["label"], "Account");
        assert_eq!(agent.call("click", json!({ "selector": "#absent" }))["reason"], "no_element");
        assert_eq!(agent.call("click", json!({ "selector": link["selector"] }))["origin"], SHOP);
        assert!(agent.text().starts_with("account of alice"));

        agent.visit("/pages/shop.html");
        let typed = agent.call("type", json!({ "selector": "input", "text": "green tea" }));
        assert_eq!(typed["origin"], SHOP);
        let (question, _) = agent.call_answering("--yes", "submit", json!({ "selector": "input" }));
        for part in ["| POST https://shop.example/order\n", "| item=green+tea\n", "form submission"]
        {
            assert!(question.contains(part), "{question}");
        }
        assert_eq!(agent.text(), "alice ordered green tea");

        let invoice = json!({ "url": format!("{SHOP}/invoice") });
        let (question, file) = agent.call_answering("--yes", "download", invoice);
        assert!(question.contains("Why:     download"), "{question}");
        assert_eq!(file["text"], "invoice of alice");
        agent.finish();
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn page_that_cannot_be_shown_leaves_the_browser_usable() {
    in_a_world(|| {
        let user = User::with_browser();
        let agent = user.agent(&["--site", "https://absent.invalid"]);
        let absent = agent.call("navigate", json!({ "url": "https://absent.invalid/" }));
        assert_eq!(absent["reason"], "failed", "{absent}");
        assert_eq!(agent.call("read", json!({}))["reason"], "no_page");
        assert_eq!(agent.visit("/pages/absent.html"), "404 page not found");

        agent.visit("/pages/shop.html");
        assert_eq!(agent.call("click", json!({ "selector": "#invoice" }))["origin"], SHOP);
        eventually(|| requests("/invoice") == 1);
        assert!(agent.text().starts_with("Shop"));
        let find = std::process::Command::new("find")
            .arg(std::env::temp_dir())
            .args(["-name", "invoice*", "-o", "-name", "*.crdownload"])
            .output();
        assert_eq!(String::from_utf8_lossy(&find.unwrap().stdout), "");
        agent.finish();
        assert_none(leaks());
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn half_of_a_surrogate_pair_is_read_as_a_replacement() {
    in_a_world(|| {
        let user = User::with_browser();
        let agent = user.agent(&[]);
        assert_eq!(agent.visit("/pages/cut.html"), "\u{1f375} \u{fffd} \\ud83c");
        agent.finish();
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn tab_stays_in_front_after_its_page_has_opened_a_window() {
    in_a_world(|| {
        let user = User::with_browser();
        let agent = user.agent(&[]);
        agent.visit("/pages/shop.html");
        assert_eq!(agent.call("click", json!({ "selector": "#help" }))["origin"], SHOP);
        eventually(|| requests("/help") == 1);
        assert_eq!(agent.call("click", json!({ "selector": "#terms" }))["origin"], SHOP);
        assert_eq!(requests("/terms"), 1);
        assert!(agent.visit("/pages/visitor.html").contains("\nvisible\n"));
        agent.finish();
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn each_selector_names_its_own_element_and_typing_says_if_it_failed() {
    in_a_world(|| {
        let user = User::with_browser();
        let agent = user.signed_in_agent(&[]);
        agent.visit("/pages/form.html");
        let elements = agent.call("read", json!({}))["elements"].take();
        let labelled =
            |label| elements.as_array().unwrap().iter().find(|it| it["label"] == label).unwrap();
        assert_eq!(labelled("Size")["options"], json!(["Small cup", "Large cup"]));
        agent.call_answering(
            "--yes",
            "click",
            json!({ "selector": labelled("Buy piano")["selector"] }),
        );
        assert_eq!(agent.text(), "alice ordered piano");

        agent.visit("/pages/form.html");
        for (selector, text, reason) in [
            (&labelled("Size")["selector"], "Large cup", None),
            (&labelled("Count")["selector"], "abc", Some("failed")),
            (&labelled("Count")["selector"], "2", None),
            (&json!("[name=pin]"), "1234", None),
            (&json!("[name=pin]"), "4321", None),
            (&json!("[name=fixed]"), "y", Some("failed")),
            (&json!("[name=day]"), "2027-01-02", Some("failed")),
        ] {
            let answer = agent.call("type", json!({ "selector": selector, "text": text }));
            assert_eq!(answer["reason"].as_str(), reason, "{selector} {text}");
        }
        let (question, _) = agent.call_answering("--yes", "submit", json!({ "selector": "#cup" }));
        assert!(
            question.contains("| item=Large+cup&count=2&pin=4321&fixed=x&day=\n"),
            "{question}"
        );
        agent.finish();
    });
}
