//! The audit log in real files, which several processes may share.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Served, eventually, gateway, local, read_head};

const TORN: &str = r#"{"time":"2030-01-01T00:00:00.000Z","event":"deci"#;
const REFUSED: &str = "127.0.0.1:9";

fn append(path: &Path, text: &str) -> io::Result<()> {
    File::options().append(true).create(true).open(path)?.write_all(text.as_bytes())
}

/// What follows the last torn line, which must stand alone.
fn lines_after_torn(path: &Path) -> io::Result<Vec<Value>> {
    let log = fs::read_to_string(path)?;
    let (_, rest) = log.rsplit_once(TORN).ok_or(io::ErrorKind::NotFound)?;
    let rest = rest.strip_prefix('\n').ok_or_else(|| io::Error::other(log.clone()))?;
    Ok(rest.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

#[test]
fn torn_line_of_an_earlier_process_is_ended_and_marked() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("audit");
    for is_standard_output in [false, true] {
        append(&path, TORN).unwrap();
        let served = if is_standard_output {
            Served::start_with("", File::options().append(true).open(&path).unwrap().into(), &[])
        } else {
            Served::start_with("", Stdio::null(), &["--audit-log", path.to_str().unwrap()])
        };
        served.unwrap().get(REFUSED.parse().unwrap()).unwrap();
        let lines = lines_after_torn(&path).unwrap();
        assert_eq!(lines.len(), 2);
        assert_eq!(lines[0]["cause"], "torn_line");
        assert_eq!(lines[1]["reason"], "forbidden_literal");
    }
}

#[test]
fn line_that_another_process_tears_in_a_shared_log_is_ended_too() {
    let served = Served::start("").unwrap();
    served.get(REFUSED.parse().unwrap()).unwrap();
    // A gateway that has only just written does not look at the file, so this may take two tries.
    eventually(|| {
        append(&served.file("audit"), TORN).unwrap();
        served.get(REFUSED.parse().unwrap()).unwrap();
        lines_after_torn(&served.file("audit")).is_ok_and(|lines| lines[0]["cause"] == "torn_line")
    });
}

#[test]
fn reset_is_put_down_to_the_side_that_sent_it() {
    let reset = |stream: TcpStream| {
        rustix::net::sockopt::set_socket_linger(stream, Some(Duration::ZERO)).unwrap();
    };
    let site = TcpListener::bind("127.0.0.1:0").unwrap();
    let at = site.local_addr().unwrap();
    let settings = local(&[format!("http://{at}"), format!("https://{at}")], "anonymous");
    let tunnel = format!("CONNECT {at} HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n");
    let waiting = format!("GET http://{at}/ HTTP/1.0\r\n\r\n");
    let uploading = format!("PUT http://{at}/ HTTP/1.0\r\nContent-Length: 9\r\n\r\nhalf");
    for (request, is_by_client, outcome) in [
        (&tunnel, true, "client_gone"),
        (&waiting, true, "client_gone"),
        (&uploading, true, "client_gone"),
        (&tunnel, false, "connection_terminated"),
        (&waiting, false, "connection_terminated"),
    ] {
        let served = Served::start(&settings).unwrap();
        let client = served.send(request).unwrap();
        let (mut visit, _) = site.accept().unwrap();
        read_head(&mut visit).unwrap();
        let (resetting, _staying) = if is_by_client { (client, visit) } else { (visit, client) };
        reset(resetting);
        let log = || fs::read_to_string(served.file("audit")).unwrap();
        eventually(|| log().contains("\"outcome\""));
        assert!(log().contains(&format!("\"outcome\":\"{outcome}\"")), "{request}: {}", log());
    }
}

/// A run that has started, and lasts until its standard input is closed.
fn start_run(home: &Path) -> io::Result<Child> {
    let mut run = gateway();
    run.args(["run", "--route", "direct", "--config", "config", "--", "sh", "-c", "echo; cat"]);
    run.current_dir(home).env("XDG_DATA_HOME", home).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = run.spawn()?;
    BufReader::new(child.stdout.as_mut().expect("it is piped")).read_line(&mut String::new())?;
    Ok(child)
}

#[test]
fn default_log_of_runs_is_rotated_once_for_all_that_share_it() {
    let home = TempDir::new().unwrap();
    let settings = "runs: { probe: 'https://127.0.0.1:1/', locate: 'off' }";
    fs::write(home.path().join("config"), settings).unwrap();
    let log = |suffix: &str| home.path().join(format!("egress-gateway/audit.jsonl{suffix}"));
    let read = |suffix| fs::read_to_string(log(suffix)).unwrap();
    let first = start_run(home.path()).unwrap();
    for number in 1..=4 {
        append(&log(&format!(".{number}")), &format!("old {number}")).unwrap();
    }
    append(&log(""), &"{}\n".repeat(6 << 20)).unwrap();

    let second = start_run(home.path()).unwrap();
    for run in [first, second] {
        assert!(run.wait_with_output().unwrap().status.success());
    }
    assert_eq!(read("").matches("\"stage\":\"ended\"").count(), 2);
    assert!(read(".1").len() > 16 << 20);
    assert_eq!([read(".2"), read(".3"), read(".4")], ["old 1", "old 2", "old 3"]);
    assert!(!log(".5").exists());
}
