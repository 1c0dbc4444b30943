//! `serve`, with sites of the test's own behind a local exception.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener};
use std::process::Stdio;
use std::thread;

use crate::harness::{Served, TIMEOUT, gateway, local, read_head};

fn with_site(scheme: &str) -> io::Result<(Served, TcpListener, std::net::SocketAddr)> {
    let site = TcpListener::bind("127.0.0.1:0")?;
    let at = site.local_addr()?;
    Ok((Served::start(&local(&[format!("{scheme}://{at}")], "anonymous"))?, site, at))
}

fn large_body() -> Vec<u8> {
    (0..8_000_000_u32).map(|n| (n % 251) as u8).collect()
}

#[test]
fn loopback_site_beside_the_exception_is_refused_and_never_dialled() {
    let (gateway, _, _) = with_site("http").unwrap();
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let at = other.local_addr().unwrap();
    for request in
        [format!("GET http://{at}/ HTTP/1.0\r\n\r\n"), format!("CONNECT {at} HTTP/1.1\r\n\r\n")]
    {
        let response = io::read_to_string(gateway.send(&request).unwrap()).unwrap();
        assert!(
            response.starts_with("HTTP/1.1 403 ")
                && response.contains("refused: forbidden_literal"),
            "{response}"
        );
    }
    other.set_nonblocking(true).unwrap();
    assert_eq!(other.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}

#[test]
fn requests_are_forwarded_over_one_site_connection() {
    let (gateway, site, at) = with_site("http").unwrap();
    let body = large_body();
    let request =
        format!("GET http://{at}/a?b HTTP/1.1\r\nhost: other\r\nX-b: 1\r\nTE: x\r\nx-A: 2\r\n\r\n");
    let mut client = gateway.send(&request.repeat(2)).unwrap();
    let (mut visit, _) = site.accept().unwrap();
    visit.set_read_timeout(Some(TIMEOUT)).unwrap();
    let head = format!("HTTP/1.1 200 Fine\r\nContent-Length: {}\r\n\r\n", body.len());
    for _ in 0..2 {
        assert_eq!(
            read_head(&mut visit).unwrap(),
            format!("GET /a?b HTTP/1.1\r\nHost: {at}\r\nX-b: 1\r\nx-A: 2\r\n\r\n")
        );
        let mut received = vec![0; body.len()];
        thread::scope(|scope| {
            scope.spawn(|| visit.write_all(&[head.as_bytes(), &body].concat()).unwrap());
            assert_eq!(read_head(&mut client).unwrap(), head);
            client.read_exact(&mut received).unwrap();
        });
        assert!(received == body);
    }
}

#[test]
fn tunnel_carries_early_bytes_a_half_close_and_a_large_reply() {
    let (gateway, site, at) = with_site("https").unwrap();
    let mut client = gateway.send(&format!("CONNECT {at} HTTP/1.1\r\n\r\nearly")).unwrap();
    assert!(read_head(&mut client).unwrap().starts_with("HTTP/1.1 200 "));
    client.write_all(b" and late").and_then(|()| client.shutdown(Shutdown::Write)).unwrap();
    let (mut visit, _) = site.accept().unwrap();
    visit.set_read_timeout(Some(TIMEOUT)).unwrap();
    assert_eq!(io::read_to_string(&visit).unwrap(), "early and late");
    thread::spawn(move || visit.write_all(&large_body()));
    let mut received = Vec::new();
    client.read_to_end(&mut received).unwrap();
    assert!(received == large_body());
}

#[test]
fn oversize_head_gets_its_refusal_and_not_a_reset() {
    let gateway = Served::start("").unwrap();
    let client = gateway
        .send(&format!("GET http://localhost/ HTTP/1.1\r\nX: {}", "x".repeat(1_000_000)))
        .unwrap();
    assert!(io::read_to_string(client).unwrap().starts_with("HTTP/1.1 431 "));
}

#[test]
fn taken_port_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let at = taken.local_addr().unwrap().to_string();
    let output = gateway().args(["serve", "--listen", &at]).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("cannot listen on {at}")));
}

#[test]
fn reset_inside_a_tunnel_is_passed_on() {
    let (gateway, site, at) = with_site("https").unwrap();
    let mut client = gateway.send(&format!("CONNECT {at} HTTP/1.1\r\n\r\nunread")).unwrap();
    let (visit, _) = site.accept().unwrap();
    read_head(&mut client).and(visit.peek(&mut [0])).unwrap();
    drop(visit);
    assert_eq!(client.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::ConnectionReset);
}

#[test]
fn upstream_proxy_that_cannot_be_logged_in_to_stops_the_start() {
    let config = crate::harness::file_with(
        "upstream: { proxy: http://localhost:9, user: u, password_file: /nonexistent }",
    );
    let output = gateway()
        .args(["serve", "--listen", "127.0.0.1:0", "--config"])
        .arg(config.path())
        .output()
        .unwrap();
    assert!(
        output.status.code() == Some(3)
            && String::from_utf8_lossy(&output.stderr).contains("/nonexistent")
    );
}

#[test]
fn site_that_accepts_early_still_gets_the_body() {
    let (gateway, site, at) = with_site("http").unwrap();
    let request = format!("PUT http://{at}/ HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\n");
    let mut client = gateway.send(&request).unwrap();
    let (mut visit, _) = site.accept().unwrap();
    read_head(&mut visit).unwrap();
    visit.write_all(b"HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n").unwrap();
    assert!(read_head(&mut client).unwrap().starts_with("HTTP/1.1 202 "));
    client.write_all(b"body").unwrap();
    let mut body = [0; 4];
    visit.read_exact(&mut body).unwrap();
    assert_eq!(&body, b"body");
}

#[test]
fn early_answer_that_leaves_the_body_unread_announces_the_close() {
    let (gateway, site, at) = with_site("http").unwrap();
    let expect = "Expect: 100-continue\r\n";
    for (field, status) in [(expect, 401), (expect, 200), ("", 413)] {
        let head =
            format!("PUT http://{at}/ HTTP/1.1\r\nHost: a\r\n{field}Content-Length: 4\r\n\r\n");
        let client = gateway.send(&head).unwrap();
        let (mut visit, _) = site.accept().unwrap();
        read_head(&mut visit).unwrap();
        write!(visit, "HTTP/1.1 {status} Early\r\nContent-Length: 0\r\n\r\n").unwrap();
        assert_eq!(
            io::read_to_string(client).unwrap(),
            format!("HTTP/1.1 {status} Early\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        );
    }
}

#[test]
fn allow_rule_for_loopback_is_reported_with_settings_that_work() {
    let at = crate::harness::site(|_, stream| crate::harness::reply(stream, "", b"hello")).unwrap();
    let arguments = ["--allow", &format!("http://{at}")];
    let mut warned = Served::start_with("", Stdio::null(), &arguments).unwrap();
    let [warning, _hint, settings] = [(); 3].map(|()| warned.next_message().unwrap());
    assert!(warning.starts_with(&format!("warning: allowing http://{at} has no effect")));
    assert!(warned.get(at).unwrap().contains("refused: forbidden_literal"));

    let settings = settings.trim().replace("2030-", "2999-");
    let served = Served::start_with(&settings, Stdio::null(), &arguments).unwrap();
    assert!(served.get(at).unwrap().ends_with("hello"));
}

#[test]
fn clients_option_replaces_the_list_in_the_file() {
    let at = "127.0.0.1:9".parse().unwrap();
    for (ranges, reason) in
        [("127.0.0.2,::1", "client_not_allowed"), ("::1,127.0.0.0/8", "forbidden_literal")]
    {
        let served =
            Served::start_with("clients: [127.0.0.3]", Stdio::null(), &["--clients", ranges]);
        let response = served.unwrap().get(at).unwrap();
        assert!(response.contains(&format!("refused: {reason}")), "{response}");
    }
}
