//! Grants, the control socket and signals, as an operator uses them.

use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use data_encoding::BASE64;
use rustix::process::Signal;

use crate::harness::{Served, eventually, gateway, local, read_head, reply, site};

#[test]
fn grant_is_issued_used_listed_and_revoked() {
    let at = site(|_, _| Ok(())).unwrap();
    let served =
        Served::start(&format!("grants: required\n{}", local(&[format!("https://{at}")], "team")))
            .unwrap();
    let grant = |arguments: &[&str]| {
        let output = gateway()
            .arg("grant")
            .args(arguments)
            .env("EGRESS_GATEWAY_CONTROL", served.file("control"))
            .output()
            .unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (_, url) =
        grant(&["issue", &format!("https://{at}"), "--owner", "team", "--ttl", "1m", "--url"]);
    let login = url
        .strip_prefix("http://")
        .and_then(|rest| rest.strip_suffix(&format!("@{}\n", served.address)))
        .expect(&url);
    let (id, secret) = login.split_once(':').unwrap();

    let connect =
        |fields: &str| served.send(&format!("CONNECT {at} HTTP/1.1\r\n{fields}\r\n")).unwrap();
    assert!(read_head(&mut connect("")).unwrap().starts_with("HTTP/1.1 407 "));
    let mut tunnel =
        connect(&format!("Proxy-Authorization: Basic {}\r\n", BASE64.encode(login.as_bytes())));
    assert!(read_head(&mut tunnel).unwrap().starts_with("HTTP/1.1 200 "));
    assert!(grant(&["list"]).1.contains(id));
    assert_eq!(grant(&["revoke", &url]).0, Some(0));
    assert_eq!(tunnel.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::ConnectionReset);
    assert!(!grant(&["list"]).1.contains(id));

    assert_eq!(
        grant(&["issue", "https://localhost", "--ttl", "2h"]),
        (Some(2), "error: a grant lives 30 to 3600 seconds\n".to_owned())
    );
    let log = fs::read_to_string(served.file("audit")).unwrap();
    assert!(log.contains(id) && !log.contains(secret), "{log}");
}

#[test]
fn socket_and_log_are_private_and_a_killed_gateway_leaves_no_obstacle() {
    let mut first = Served::start("").unwrap();
    for name in ["control", "audit"] {
        assert_eq!(fs::metadata(first.file(name)).unwrap().permissions().mode() & 0o777, 0o600);
    }
    let socket = first.file("control").display().to_string();
    let rival = gateway()
        .args(["serve", "--listen", "127.0.0.1:0", "--control", &socket])
        .output()
        .unwrap();
    assert_eq!(rival.status.code(), Some(3));
    assert!(first.control("GET /health", "").unwrap().contains("\"healthy\": true"));

    first.process.kill().and(first.process.wait()).unwrap();
    let _second =
        Served::start_with("", std::process::Stdio::null(), &["--control", &socket]).unwrap();
    assert!(first.control("GET /health", "").is_ok());
}

#[test]
fn sighup_takes_a_good_file_and_reopens_the_log_but_ignores_a_bad_or_missing_file() {
    let at = site(|_, stream| reply(stream, "", b"hello")).unwrap();
    let served = Served::start("").unwrap();
    assert!(served.get(at).unwrap().contains("forbidden_literal"));
    let reload = |counter: &str| {
        served.signal(Signal::HUP).unwrap();
        eventually(|| served.control("GET /metrics", "").unwrap().contains(counter));
        assert!(served.get(at).unwrap().ends_with("hello"));
    };
    fs::rename(served.file("audit"), served.file("audit.1")).unwrap();
    fs::write(
        served.file("config"),
        format!("control: control\n{}", local(&[format!("http://{at}")], "anonymous")),
    )
    .unwrap();
    reload("{result=\"accepted\"} 1");
    assert!(fs::read_to_string(served.file("audit")).unwrap().contains("\"verdict\":\"allow\""));
    fs::write(served.file("config"), "control: control\nlocal: [").unwrap();
    reload("{result=\"rejected\"} 1");
    fs::remove_file(served.file("config")).unwrap();
    reload("{result=\"rejected\"} 2");
}

#[test]
fn sigterm_lets_a_request_finish_and_leaves_nothing_behind() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let at = listener.local_addr().unwrap();
    let mut served = Served::start(&local(&[format!("http://{at}")], "anonymous")).unwrap();
    thread::scope(|scope| {
        let response = scope.spawn(|| served.get(at).unwrap());
        let mut visit = io::BufReader::new(listener.accept().unwrap().0);
        read_head(&mut visit).and(served.signal(Signal::TERM)).unwrap();
        eventually(|| served.control("GET /health", "").unwrap().contains("draining"));
        reply(&mut visit, "", b"just in time").unwrap();
        assert!(response.join().unwrap().ends_with("just in time"));
    });
    assert!(served.process.wait().unwrap().success());
    assert!(fs::read_to_string(served.file("audit")).unwrap().contains("\"outcome\":\"done\""));
    assert!(!served.file("control").exists());
}
