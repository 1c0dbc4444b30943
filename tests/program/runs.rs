//! `run`, `runs` and `route`, as far as they need no tailnet.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::{fs, io};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Served, eventually, gateway, local, reply, site};

/// Nothing listens there.
const DEAD_PROXY: [&str; 2] = ["--proxy", "http://127.0.0.1:1"];

pub(crate) struct Home(TempDir);

impl Home {
    /// Its probe is a literal, so that a failing route causes no lookup.
    pub(crate) fn new(settings: &str) -> io::Result<Self> {
        let home = Self(TempDir::new()?);
        let runs = "runs: { probe: 'https://127.0.0.1:1/', locate: 'off' }";
        fs::write(home.0.path().join("config"), format!("{runs}\n{settings}"))?;
        Ok(home)
    }

    pub(crate) fn file(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn command(&self, line: &[&str]) -> Command {
        let mut command = gateway();
        command.arg(line[0]).args(["--config", "config"]).args(&line[1..]).current_dir(&self.0);
        command.env("XDG_DATA_HOME", self.0.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }

    /// Its exit status, and all that it printed.
    pub(crate) fn ask(&self, line: &[&str], input: &str) -> io::Result<(i32, String)> {
        let mut child = self.command(line).stderr(Stdio::piped()).spawn()?;
        // It may exit without reading.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        let output = child.wait_with_output()?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok((output.status.code().unwrap_or(-1), said))
    }

    pub(crate) fn last_record(&self) -> io::Result<Value> {
        Ok(serde_json::from_str::<Value>(&self.ask(&["runs"], "")?.1)?["runs"][0].take())
    }
}

#[test]
fn command_keeps_its_input_output_and_status_and_is_recorded() -> io::Result<()> {
    let home = Home::new("")?;
    let line = ["run", "--route", "direct", "--", "sh", "-c", "cat; exit 7"];
    assert_eq!(home.ask(&line, "typed")?, (7, "typed".to_owned()));
    let record = home.last_record()?;
    assert_eq!((&record["stage"], &record["ending"]), (&"ended".into(), &"finished".into()));
    assert_eq!(record["exit_status"], 7);
    Ok(())
}

#[test]
#[ignore = "needs curl"]
fn only_the_command_is_served_and_no_proxy_does_not_lead_around() -> io::Result<()> {
    let url = format!("http://{}", site(|_, stream| reply(stream, "", b"hello "))?);
    let home = Home::new(&local(std::slice::from_ref(&url), "anonymous"))?;
    let script =
        format!("curl -s {url}; curl -s http://localhost:1/; curl -s -x ${{http_proxy#*@}} {url}");
    let output = home
        .command(&["run", "--route", "direct", "--", "sh", "-c", &script])
        .env("no_proxy", "*")
        .output()?;
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(
        said.starts_with("hello refused: forbidden_literal")
            && said.contains("refused: run_required"),
        "{said}"
    );
    Ok(())
}

#[test]
fn run_never_leaves_directly_unless_it_is_told_to() -> io::Result<()> {
    let home = Home::new("")?;
    let (status, said) = home.ask(&["run", "--", "true"], "")?;
    assert!(status == 2 && said.contains("--route direct"), "{said}");
    let (status, said) = home.ask(
        &["run", "--route", "hme", "--unattended", "--fallback", "direct", "--", "echo"],
        "",
    )?;
    assert!(status == 2 && said.starts_with("error: unknown_route: "), "{said}");
    let (status, said) = home.ask(&["run", "--route", "direct", "--", "no-such-program"], "")?;
    assert!(status == 2 && said.contains("`no-such-program` cannot be started"), "{said}");
    Ok(())
}

#[test]
fn unattended_run_is_skipped_or_falls_back_and_says_which() -> io::Result<()> {
    let home = Home::new(&local(&["https://127.0.0.1:1".to_owned()], "anonymous"))?;
    home.ask(&[&["route", "add", "managed"], &DEAD_PROXY[..]].concat(), "")?;
    let (status, said) = home.ask(&["run", "--unattended", "--", "echo", "ran"], "")?;
    assert!(
        status == 1 && said.starts_with("error: egress_failed: The task did not start."),
        "{said}"
    );
    assert_eq!(home.last_record()?["stage"], "skipped");
    let (status, said) =
        home.ask(&["run", "--unattended", "--fallback", "direct", "--", "echo", "ran"], "")?;
    assert!(status == 0 && said.starts_with("ran\nwarning: The route managed failed"), "{said}");
    let record = home.last_record()?;
    assert_eq!(
        (&record["route"], &record["fell_back_from"]),
        (&"direct".into(), &"managed".into())
    );
    Ok(())
}

#[test]
#[ignore = "needs script, for a terminal"]
fn person_at_a_terminal_chooses_after_a_failed_start() -> io::Result<()> {
    let home = Home::new("")?;
    let line = format!(
        "'{}' run --config config --route gone -- echo ran-$((6*7))",
        env!("CARGO_BIN_EXE_egress-gateway")
    );
    for (typed, status, failures) in [("c\n", 1, 1), ("what\nr\na\ndirect\n", 0, 2)] {
        let mut script = Command::new("script");
        script
            .args(["-qec", &line, "/dev/null"])
            .current_dir(&home.0)
            .env("XDG_DATA_HOME", home.0.path());
        let mut child =
            script.env("SHELL", "/bin/sh").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut keyboard = child.stdin.take().expect("it is piped");
        keyboard.write_all(typed.as_bytes())?;
        let output = child.wait_with_output()?;
        let said = String::from_utf8_lossy(&output.stdout);
        assert_eq!(
            (output.status.code(), said.matches("unknown_route").count()),
            (Some(status), failures),
            "{said}"
        );
        assert_eq!(said.contains("ran-42"), status == 0);
    }
    Ok(())
}

#[test]
fn command_ends_with_its_gateway() -> io::Result<()> {
    let home = Home::new("")?;
    for (signal, status) in [(Signal::TERM, Some(143)), (Signal::KILL, None)] {
        let mut run = home
            .command(&["run", "--route", "direct", "--", "sh", "-c", "echo $$; exec sleep 600"])
            .spawn()?;
        let mut pid = String::new();
        BufReader::new(run.stdout.as_mut().expect("it is piped")).read_line(&mut pid)?;
        kill_process(Pid::from_child(&run), signal)?;
        assert_eq!(run.wait()?.code(), status);
        eventually(|| {
            fs::read(format!("/proc/{}/cmdline", pid.trim())).unwrap_or_default().is_empty()
        });
    }
    Ok(())
}

#[test]
fn command_under_nohup_outlives_a_hangup() -> io::Result<()> {
    let home = Home::new("")?;
    let mut nohup = Command::new("nohup");
    nohup.arg(gateway().get_program()).args(["run", "--route", "direct", "--", "sh", "-c"]);
    let output =
        nohup.arg("kill -HUP $$; echo survived").env("XDG_DATA_HOME", home.0.path()).output()?;
    assert_eq!(output.stdout, b"survived\n");
    Ok(())
}

#[test]
#[ignore = "needs script, for a terminal"]
fn ctrl_c_on_a_terminal_is_the_commands_to_handle() -> io::Result<()> {
    let home = Home::new("")?;
    fs::write(home.0.path().join("job"), "trap 'sleep 1; exit 9' INT; echo ready; read line")?;
    let line =
        format!("exec '{}' run --route direct -- sh job", env!("CARGO_BIN_EXE_egress-gateway"));
    let mut script = Command::new("script");
    script
        .args(["-qec", &line, "/dev/null"])
        .current_dir(&home.0)
        .env("XDG_DATA_HOME", home.0.path());
    let mut child =
        script.env("SHELL", "/bin/sh").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    BufReader::new(child.stdout.as_mut().expect("it is piped")).read_line(&mut String::new())?;
    let mut keyboard = child.stdin.take().expect("it is piped");
    keyboard.write_all(b"\x03")?;
    assert_eq!(child.wait()?.code(), Some(9));
    assert_eq!(home.last_record()?["ending"], "finished");
    Ok(())
}

#[test]
fn daemon_that_fails_is_quoted_and_only_our_folders_are_swept() -> io::Result<()> {
    let home = Home::new("")?;
    let file = |name| home.0.path().join(name);
    fs::write(file("config"), "runs: { tailscaled: ./daemon }")?;
    fs::write(file("daemon"), "#!/bin/sh\necho first >&2; echo bad flag >&2; exit 2")?;
    fs::set_permissions(file("daemon"), fs::Permissions::from_mode(0o700))?;
    fs::create_dir(file("egress-run-result"))?;
    fs::write(file("egress-run-result/out.csv"), "mine")?;
    let add =
        ["route", "add", "home", "--exit-node", "mini", "--login-server", "http://127.0.0.1:1"];
    let output = home.command(&add).env("TMPDIR", home.0.path()).output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("before it had joined (status 2, bad flag)"), "{said}");
    assert!(file("egress-run-result/out.csv").exists());
    Ok(())
}

#[test]
fn run_with_no_route_named_leaves_a_trace_without_its_store() -> io::Result<()> {
    let home = Home::new("")?;
    fs::write(home.0.path().join("config"), "runs: { store: missing/store }")?;
    let line =
        ["run", "--unattended", "--fallback", "direct", "--audit-log", "log", "--", "echo", "ran"];
    let (status, said) = home.ask(&line, "")?;
    assert!(status == 0 && said.starts_with("ran\n"), "{said}");
    assert!(
        fs::read_to_string(home.0.path().join("log"))?
            .contains(r#""route":null,"stage":"starting""#)
    );
    Ok(())
}

#[test]
fn secret_is_sealed_under_a_key_that_is_made_once() -> io::Result<()> {
    let home = Home::new("")?;
    let add = |name| {
        home.ask(
            &[&["route", "add", name, "--user", "me"], &DEAD_PROXY[..]].concat(),
            "\u{feff}hunter2-canary\r\n",
        )
    };
    assert_eq!(add("one")?, (0, "Added the route one.\n".to_owned()));
    assert!(!home.ask(&["route", "list"], "")?.1.contains("canary"));
    let data = home.0.path().join("egress-gateway");
    for name in ["store.sqlite", "master.key"] {
        assert_eq!(fs::metadata(data.join(name))?.permissions().mode() & 0o777, 0o600);
        assert!(!String::from_utf8_lossy(&fs::read(data.join(name))?).contains("canary"));
    }
    fs::rename(data.join("master.key"), data.join("lost"))?;
    let (status, said) = add("two")?;
    assert!(
        status == 3 && said.contains("master.key") && !data.join("master.key").exists(),
        "{said}"
    );
    Ok(())
}

#[test]
fn mistakes_in_a_route_are_named() -> io::Result<()> {
    let home = Home::new("")?;
    for (arguments, advice) in [
        (&["my route", "--proxy", "http://p.example"][..], "a name is 1 to 64 ASCII letters"),
        (&["direct", "--proxy", "http://p.example"], "the built-in route"),
        (&["p", "--proxy", "http://me:canary@p.example"], "with no login in it"),
        (
            &["p", "--proxy", "http://p.example", "--time-zone", "/etc/passwd"],
            "a time zone looks like",
        ),
        (
            &["p", "--exit-node", "mini", "--oauth-client", "id", "--tag", "egress"],
            "such as tag:egress",
        ),
    ] {
        let (status, said) = home.ask(&[&["route", "add"], arguments].concat(), "secret")?;
        assert!(status == 2 && said.contains(advice) && !said.contains("canary"), "{said}");
    }
    Ok(())
}

#[test]
fn served_gateway_has_the_same_operations_on_its_socket() -> io::Result<()> {
    let address = site(|_, stream| reply(stream, "", b"hello"))?;
    let served = Served::start(&format!(
        "runs: {{ store: store }}\n{}",
        local(&[format!("http://{address}")], "web")
    ))?;
    assert!(served.get(address)?.starts_with("HTTP/1.1 503"));
    let started: Value = serde_json::from_str(
        &served.control("POST /runs", r#"{"id":"job","owner":"web","route":"direct"}"#)?,
    )?;
    let url = url::Url::parse(started["proxy_url"].as_str().unwrap_or_default())
        .map_err(io::Error::other)?;
    let login = data_encoding::BASE64
        .encode(format!("job:{}", url.password().unwrap_or_default()).as_bytes());
    let get = || {
        io::read_to_string(served.send(&format!(
            "GET http://{address}/ HTTP/1.0\r\nProxy-Authorization: Basic {login}\r\n\r\n"
        ))?)
    };
    assert!(get()?.ends_with("hello"));
    assert!(served.control("DELETE /runs/job?owner=web", "")?.contains(r#""ending": "stopped""#));
    assert!(get()?.starts_with("HTTP/1.1 503"));
    let listed = gateway().arg("runs").arg("--control").arg(served.file("control")).output()?;
    assert!(String::from_utf8_lossy(&listed.stdout).contains(r#""id": "job""#));
    let script = format!(
        "readlink /proc/$$/fd/1 /proc/$$/fd/2 | uniq | wc -l | tee {}",
        served.file("outputs").display()
    );
    let request =
        serde_json::json!({ "id": "next", "route": "direct", "command": ["sh", "-c", script] });
    served.control("POST /runs", &request.to_string())?;
    served.control("GET /runs/next?wait", "")?;
    assert_eq!(
        fs::read_to_string(served.file("outputs"))?,
        "1\n",
        "it must not share the log's output"
    );
    Ok(())
}
