//! Pages and requests that are too large for the broker, or that it cannot read (CAP-7, AUD-1).

use serde_json::json;

use crate::agent::{SHOP, requests};
use crate::in_a_world;
use crate::user::{User, eventually};

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn what_is_too_large_or_unreadable_is_refused_and_logged_and_the_browser_goes_on() {
    in_a_world(|| {
        let user =
            User::with(&["chromium: [chromium, --ignore-certificate-errors]", "memory: 32MiB"]);
        user.add_route("oauth");
        let agent = user.agent(&[]);
        agent.visit("/pages/heavy.html");
        eventually(|| agent.text() == "refused refused sent");
        assert_eq!(requests("POST shop.example/hit/heavy"), 1);
        let lines = agent.audit();
        let refusals =
            lines.iter().filter(|line| line["tool"] == "page" && line["method"] == "POST");
        assert_eq!(
            json!(Vec::from_iter(refusals.map(|line| [&line["origin"], &line["reason"]]))),
            json!([[SHOP, "unreadable_body"], [SHOP, "too_large"], [SHOP, null]])
        );

        agent.call("navigate", json!({ "url": format!("{SHOP}/pages/heavy.html?swell") }));
        let page = agent.call("read", json!({}));
        assert_eq!(page["reason"], "too_large");
        assert!(page["error"].as_str().unwrap().contains("at most 2 MiB"), "{page}");
        assert!(agent.visit("/pages/shop.html").contains("Account"));
        agent.finish();
    });
}
