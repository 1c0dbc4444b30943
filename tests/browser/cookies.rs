//! Imported cookies in the real Chromium (VLT-4).

use std::fs;

use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use crate::agent::{Agent, SHOP};
use crate::in_a_world;
use crate::user::User;

const BELOW: &str = "https://www.shop.example";
const OTHER: &str = "https://news.example";

fn agent_with(user: &User, cookies: Value) -> Agent<'_> {
    fs::write(user.file("cookies.json"), cookies.to_string()).expect("it can be written");
    user.profile(&["cookies", "alice", "cookies.json", "--site", SHOP], "");
    user.agent(&["--profile", "alice", "--site", BELOW, "--site", OTHER, "--unattended"])
}

/// A path at which `how`, a header or a script, sets a cookie and leads to a page that shows them all.
fn setting(how: &str, cookie: &str) -> String {
    let cookie = String::from_iter(byte_serialize(cookie.as_bytes()));
    format!("/cookies?{how}={cookie}")
}

fn fetched(agent: &Agent<'_>) -> Value {
    agent.call("fetch", json!({ "url": format!("{SHOP}/cookies"), "signed_in": true }))["text"]
        .take()
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn site_replaces_and_deletes_its_imported_domain_cookie() {
    in_a_world(|| {
        let user = User::with_browser();
        let cookie = |name| json!({ "name": name, "value": "old", "domain": ".shop.example" });
        let own = json!({ "name": "d", "value": "old", "domain": "shop.example" });
        let agent = agent_with(&user, json!([cookie("a"), cookie("b"), cookie("c"), own]));
        let elsewhere = setting("header", "a=; Domain=shop.example; Path=/; Max-Age=0");
        for url in [format!("{BELOW}/cookies"), format!("{OTHER}{elsewhere}")] {
            assert!(agent.call("navigate", json!({ "url": url }))["origin"].is_string());
        }
        assert_eq!(agent.visit("/cookies"), "cookies: a=old b=old c=old d=old");
        for (how, cookie, then) in [
            ("header", "a=new; Domain=shop.example; Path=/", "a=new b=old c=old d=old"),
            ("header", "b=; Domain=shop.example; Path=/; Max-Age=0", "a=new c=old d=old"),
            ("script", "c=new; Domain=shop.example; Path=/", "a=new c=new d=old"),
            ("header", "d=; Domain=shop.example; Path=/; Max-Age=0", "a=new c=new d=old"),
        ] {
            assert_eq!(agent.visit(&setting(how, cookie)), format!("cookies: {then}"), "{cookie}");
            assert_eq!(fetched(&agent), format!("cookies: {then}"), "{cookie}");
        }
        agent.finish();
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn exported_cookies_arrive_as_their_same_site_and_partition_say() {
    in_a_world(|| {
        let user = User::with_browser();
        let cookies = json!([
            { "url": SHOP, "name": "a", "value": "1", "sameSite": "None", "secure": false },
            { "url": SHOP, "name": "b", "value": "1", "sameSite": "no_restriction" },
            { "url": SHOP, "name": "c", "value": "other", "partitionKey": OTHER },
            { "url": SHOP, "name": "c", "value": "own", "partitionKey": { "topLevelSite": SHOP } },
            { "url": SHOP, "name": "__Secure-d", "value": "1", "secure": false },
        ]);
        let agent = agent_with(&user, cookies);
        assert_eq!(agent.visit("/cookies"), "cookies: a=1 b=1 c=own");
        assert_eq!(fetched(&agent), "cookies: a=1 b=1 c=own");
        agent.finish();
        let record = user.last_record().to_string();
        assert!(record.contains("would not take 1 of the profile's cookies"), "{record}");
    });
}
