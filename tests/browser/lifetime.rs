//! How the browser starts, and that nothing of it outlives its run (BRW-3, BRW-4).

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::agent::SHOP;
use crate::user::{User, eventually, processes, run_folders, said};
use crate::{in_a_world, sealed};

/// Every process of Chromium's, also those that have left its group.
fn browsers() -> usize {
    let all = fs::read_dir("/proc").into_iter().flatten().flatten();
    all.filter_map(|entry| fs::read_to_string(entry.path().join("comm")).ok())
        .filter(|name| name.starts_with("chrom"))
        .count()
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn each_run_has_a_new_browser_with_the_locale_of_its_exit() {
    in_a_world(|| {
        let user = User::with_browser();
        for _ in 0..2 {
            let agent = user.signed_in_agent(&[]);
            let page = "/pages/visitor.html";
            assert_eq!(agent.visit(page), "Europe/Berlin de-DE\nvisible\ncookie [] storage []");
            assert!(agent.visit(page).ends_with("cookie [left=behind] storage [behind]"));
            assert!(browsers() > 0);
            agent.finish();
            assert_eq!((run_folders(), &user.last_record()["warnings"]), (0, &json!([])));
            eventually(|| browsers() + processes("").len() == 0);
        }
        let record = user.last_record();
        let installed = Command::new("chromium").arg("--version").output();
        let version = record["browser_version"].as_str().unwrap();
        assert!(said(&installed.unwrap()).contains(&format!("Chromium {version} ")), "{record}");
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn killed_gateway_leaves_no_process_and_no_folder() {
    in_a_world(|| {
        let user = User::with_browser();
        let mut agent = user.signed_in_agent(&[]);
        assert!(agent.visit("/account").starts_with("account of alice"));
        agent.gateway.kill().and_then(|()| agent.gateway.wait()).unwrap();
        eventually(|| browsers() + processes("").len() == 0);
        assert_eq!(run_folders(), 0);
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn run_ends_when_its_browser_does() {
    in_a_world(|| {
        let user = User::with_browser_script("echo $$ >pid; exec chromium \"$@\"");
        let mut agent = user.agent(&[]);
        let pid = fs::read_to_string(user.file("pid")).unwrap().trim().parse().unwrap();
        let pid = rustix::process::Pid::from_raw(pid).unwrap();
        rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
        eventually(|| agent.gateway.try_wait().unwrap().is_some());
        assert_eq!(user.last_record()["ending"], "browser_exited");
        eventually(|| browsers() == 0);
        assert_eq!(run_folders(), 0);
    });
}

#[track_caller]
fn assert_refused(user: &User, words: &str) {
    let run = user.command("run", &["--agent", "--site", SHOP, "--", "touch", "ran"]).output();
    let text = said(&run.expect("it is built"));
    assert!(text.starts_with("error: browser_unusable: ") && text.contains(words), "{text}");
    assert_eq!((user.file("ran").exists(), run_folders()), (false, 0));
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn old_browser_is_asked_only_for_its_version() {
    in_a_world(|| {
        let user = User::with_browser_script(
            r#"while read -r -d '' call <&3; do
                echo "$call" >>calls
                printf '{"id":1,"result":{"product":"Chrome/131.0.1.2"}}\0' >&4
            done"#,
        );
        assert_refused(&user, "it is version 131.0.1.2");
        let calls = fs::read_to_string(user.file("calls")).unwrap();
        assert!(calls.lines().count() == 1 && calls.contains("Browser.getVersion"), "{calls}");
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn root_gets_no_browser_without_a_sandbox() {
    sealed::for_each(env!("CARGO_MANIFEST_DIR"), &["direct"], |_| {
        assert_refused(&User::with_browser(), "Running as root");
    });
}

#[test]
#[ignore = "needs Chromium and tailscaled"]
fn devtools_has_a_port_only_when_asked_for() {
    in_a_world(|| {
        let user = User::with_browser();
        let listeners = || said(&Command::new("ss").arg("-Hltnp").output().unwrap());
        let agent = user.agent(&[]);
        assert!(listeners().contains("egress-gateway") && !listeners().contains("chromium"));
        agent.finish();

        let agent = user.agent(&["--devtools-port", "9222"]);
        agent.visit("/pages/shop.html");
        let tabs = sealed::curl(&["http://127.0.0.1:9222/json/list"]);
        assert!(tabs.contains("https://shop.example/pages/shop.html"), "{tabs}");
        let all = listeners();
        let own = Vec::from_iter(all.lines().filter(|line| line.contains("chromium")));
        assert!(own.len() == 1 && own[0].contains(" 127.0.0.1:9222 "), "{all}");
        agent.finish();
    });
}
