//! `check` opens no socket, so any address may be named here.

use std::fs::File;
use std::process::{Command, Output};

use crate::harness::{file_with, gateway};

/// The exit status, and each line up to its advice.
fn verdicts(command: &mut Command) -> (i32, Vec<String>) {
    let Output { status, stdout, .. } = command.output().expect("it starts");
    let lines = String::from_utf8_lossy(&stdout)
        .lines()
        .filter_map(|line| line.split(" # ").next())
        .map(str::to_owned)
        .collect();
    (status.code().expect("it exits"), lines)
}

fn check(arguments: &str) -> (i32, String) {
    let (status, lines) = verdicts(gateway().arg("check").args(arguments.split(' ')));
    (status, lines.join("; "))
}

#[test]
fn each_url_gets_a_line_and_any_refusal_fails() {
    for (arguments, status, lines) in [
        ("https://Shop.example./cart?token=secret", 0, "allow https://shop.example"),
        (
            "http://0x7f.1 http://a.example:81",
            1,
            "refuse forbidden_literal http://127.0.0.1; allow http://a.example:81",
        ),
        (
            "ftp://a.example http://me:secret@a.example a.example",
            1,
            "refuse scheme; refuse userinfo; refuse bad_request",
        ),
        (
            "--allow https://*.a.example https://b.a.example https://a.example",
            1,
            "allow https://b.a.example; refuse origin_not_granted https://a.example",
        ),
        ("--answers 1.1.1.1,2606:4700::1 http://a.example", 0, "allow http://a.example"),
        (
            "--answers 1.1.1.1,169.254.169.254 http://a.example",
            1,
            "refuse private_destination http://a.example",
        ),
        ("--answers= http://a.example", 1, "refuse no_answer http://a.example"),
        ("--answers lan http://a.example", 2, ""),
        ("--allow https://a.example/cart http://a.example", 2, ""),
    ] {
        assert_eq!(check(arguments), (status, lines.to_owned()), "{arguments}");
    }
}

#[test]
fn list_is_read_as_windows_saves_it() {
    let list =
        file_with("\u{feff}http://a.example/\r\n\r\n  http://localhost/ \r\nhttp://b.example");
    let (status, lines) =
        verdicts(gateway().args(["check", "-"]).stdin(File::open(&list).unwrap()));
    assert_eq!(
        lines,
        [
            "allow http://a.example",
            "refuse forbidden_literal http://localhost",
            "allow http://b.example"
        ]
    );
    assert_eq!(status, 1);
}

#[test]
fn no_url_of_a_list_goes_unjudged() {
    let long = format!("http://a.example/{}", "a".repeat(70_000));
    for (text, status, lines) in [
        ("http://a.example/\rhttp://localhost/\r", 1, 2),
        ("http://a.example/ http://localhost/", 1, 1),
        ("http://localhost\tmine", 1, 1),
        ("\u{a0}http://a.example/\u{a0}\n\u{a0}\n", 0, 1),
        (&long, 2, 0),
    ] {
        let list = file_with(text);
        let said = verdicts(gateway().args(["check", "-"]).stdin(File::open(&list).unwrap()));
        assert_eq!((said.0, said.1.len()), (status, lines), "{text:.60}");
    }
}

#[test]
fn configuration_applies_and_a_bad_one_stops_the_program() {
    let with = |yaml: &str| {
        gateway()
            .args(["check", "http://a.example", "--config"])
            .arg(file_with(yaml).path())
            .output()
            .unwrap()
    };
    assert!(with("deny: [a.example]").stdout.starts_with(b"refuse denied"));
    for (yaml, cause) in [
        ("# allow: [a.example]", "holds no settings"),
        ("nat64: true\nalow: []", ":2:1"),
        ("{}\n---\nallow: []", "second"),
        ("runs: { chromium: [chromium, --no-proxy-server] }", "around the gateway"),
        ("runs: { chromium: [chromium, -proxy-pac-url=file:///a] }", "around the gateway"),
        ("nat64: true\ralow: []", ":2:1"),
        ("audit_log: “audit.jsonl”", "curly quotes"),
        ("audit_log: audit.jsonl\u{a0}", "no-break space"),
        ("audit_log: a.log\u{202f}# here", "no-break space"),
        ("deny:\u{a0}[a.example]", "no-break space"),
        ("limits:\n\u{a0}\u{a0}idle: 1s", "no-break space"),
        ("deny: [*.example]", "in quotes"),
    ] {
        let Output { status, stderr, .. } = with(yaml);
        assert!(
            status.code() == Some(2) && String::from_utf8_lossy(&stderr).contains(cause),
            "{yaml}"
        );
    }
}

#[test]
fn error_does_not_repeat_a_password_from_the_file() {
    for yaml in [
        "upstream: { proxy: http://me:hunter2@proxy.example:8080 }",
        "upstream:\n  Password: hunter2\n",
        "allow: [me:hunter2@a.example]",
        "runs: { master_key: hunter2 }",
        "runs:\n  store: host=db user=me password=hunter2",
        "runs:\n  store: postgres:/me:hunter2@db.example",
        r#"{"upstream": {"proxy": "http://p.example:1", "password": "hunter2"}}"#,
        "upstream: { proxy: http://p.example:1, user: u, pass: hunter2 }",
    ] {
        let output = gateway()
            .args(["check", "http://a.example", "--config"])
            .arg(file_with(yaml).path())
            .output()
            .unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && error.contains("***") && !error.contains("hunter2"),
            "{error}"
        );
    }
}
