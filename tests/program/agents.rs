//! `profile`, `approve` and the broker, as far as they need no browser.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::{fs, thread};

use serde_json::json;

use crate::harness::{Served, eventually, gateway, local, reply, site};

/// A gateway, and a site that echoes each request's head.
fn served(more: &str) -> io::Result<(Served, String)> {
    let origin = format!("http://{}", site(|head, stream| reply(stream, "", head.as_bytes()))?);
    let key = "master_key: { command: [echo, 0123456789abcdef0123456789abcdef] }";
    let settings = format!(
        "runs: {{ store: store, {key}{more} }}\n{}",
        local(std::slice::from_ref(&origin), "anonymous")
    );
    Ok((Served::start(&settings)?, origin))
}

/// Its exit status, and all that it printed.
fn command(served: &Served, line: &[&str], input: &str) -> io::Result<(i32, String)> {
    let mut command = gateway();
    command.args(line).arg("--control").arg(served.file("control")).current_dir(served.file(""));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // It may exit without reading.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output()?;
    Ok((
        output.status.code().unwrap_or(-1),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    ))
}

#[test]
fn what_a_profile_is_given_reaches_its_site_and_nobody_else() -> io::Result<()> {
    let (served, origin) = served("")?;
    fs::write(
        served.file("cookies.txt"),
        "\u{feff}#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tcanary-cookie\r\n",
    )?;
    fs::write(served.file("notes.txt"), "canary-notes")?;
    for (line, input) in [
        (&["cookies", "work", "cookies.txt", "--site", &origin][..], ""),
        (&["credential", "work", "api", "--site", &origin], "canary-token\n"),
        (&["password", "work", "--page", &origin, "--user", "robin"], "canary-password\n"),
        (&["totp", "work", "--site", &origin], "gezd gnbv gy3t qojq\n"),
        (&["mark", "work"], "4111 1111 1111 1111\r\n"),
        (&["attach", "work", "notes.txt"], ""),
        (&["list"], ""),
    ] {
        let (status, said) = command(&served, &[&["profile"], line].concat(), input)?;
        assert!(status == 0 && said.contains("work") && !said.contains("canary"), "{said}");
    }
    let retyped = ["profile", "password", "work", "--page", &origin, "--user", "Robin"];
    let (status, said) = command(&served, &retyped, "canary-password\n")?;
    assert!(status == 2 && said.contains("would be lost"), "{said}");
    let broker = served.start_agent(Some("work"), json!({}))?;
    let fetch = |wish: serde_json::Value| {
        broker.call("fetch", &wish.to_string()).map(|answer| answer.to_string())
    };
    assert!(fetch(json!({ "url": origin, "signed_in": true }))?.contains("Cookie: sid=[hidden]"));
    assert!(
        fetch(json!({ "url": origin, "credential": "api" }))?
            .contains("Authorization: Bearer [hidden]")
    );
    assert!(
        fetch(json!({ "url": format!("{origin}/4111-1111-1111-1111") }))?
            .contains("sensitive_value")
    );
    assert_eq!(broker.call("file", r#"{"name":"notes.txt"}"#)?["text"], "canary-notes");
    for name in ["store", "store-wal", "audit"] {
        assert!(
            !String::from_utf8_lossy(&fs::read(served.file(name)).unwrap_or_default())
                .contains("canary"),
            "{name}"
        );
    }
    Ok(())
}

#[test]
fn mistakes_in_a_profile_are_named_and_change_nothing() -> io::Result<()> {
    let (served, origin) = served("")?;
    fs::write(served.file("cookies.txt"), ".shop.example\tTRUE\t/\tTRUE\t0\tsid\tcanary\n")?;
    for (line, input, advice) in [
        (&["cookies", "work", "cookies.txt", "--site", &origin][..], "", "has no cookie for"),
        (
            &["cookies", "work", "cookies.txt", "--site", "shop.example"],
            "",
            "such as https://shop.example",
        ),
        (&["cookies", "work", "gone.txt", "--site", &origin], "", "cannot read gone.txt"),
        (
            &["password", "work", "--page", "http://shop.example/", "--user", "robin"],
            "canary",
            "only to an https site",
        ),
        (&["totp", "work", "--site", &origin], "GEZDGNBVGY3TQOJQ", "add the password"),
        (&["mark", "work"], "canary", "at least 8 letters or digits"),
        (&["remove", "work"], "", "no profile called work"),
    ] {
        let (status, said) = command(&served, &[&["profile"], line].concat(), input)?;
        assert!(status == 2 && said.contains(advice) && !said.contains("canary"), "{said}");
    }
    assert!(command(&served, &["profile", "list"], "")?.1.contains(r#""profiles": []"#));
    Ok(())
}

#[test]
fn person_sees_the_exact_request_and_decides() -> io::Result<()> {
    let (served, origin) = served("")?;
    let broker = served.start_agent(None, json!({ "sites": [origin] }))?;
    let wish = json!({ "url": origin, "method": "POST", "body": "hi\u{1b}[2J" }).to_string();
    for (option, reason) in [("--no", json!("approval_denied")), ("--yes", json!(null))] {
        thread::scope(|scope| {
            let call = scope.spawn(|| broker.call("fetch", &wish));
            let mut shown = String::new();
            eventually(|| {
                shown = command(&served, &["approve", "--list"], "").unwrap().1;
                !shown.is_empty()
            });
            assert!(
                shown.contains(&format!("| POST {origin}/\n| \n| hi\\u{{1b}}[2J\n")),
                "{shown}"
            );
            let id = shown.split("Id:").nth(1).unwrap().trim().split(',').next().unwrap();
            let statuses =
                [(); 2].map(|()| command(&served, &["approve", option, id], "").unwrap().0);
            assert_eq!((statuses, &call.join().unwrap().unwrap()["reason"]), ([0, 2], &reason));
        });
    }
    Ok(())
}

#[test]
fn socket_in_the_operators_folder_is_open_to_other_users_and_goes_with_its_run() -> io::Result<()> {
    let (served, _) = served(", broker_folder: brokers")?;
    fs::create_dir(served.file("brokers"))?;
    let modes = || {
        Vec::from_iter(
            fs::read_dir(served.file("brokers"))
                .unwrap()
                .map(|entry| entry.unwrap().metadata().unwrap().permissions().mode() & 0o777),
        )
    };
    let first = served.start_agent(None, json!({}))?;
    assert_eq!(
        (first.call("brief", "")?["browser"].as_bool(), modes()),
        (Some(false), vec![0o666])
    );
    served.start_agent(None, json!({}))?;
    assert!(first.call("brief", "").is_err() && modes().len() == 1);
    Ok(())
}
