//! `serve`, with sites of the test's own behind a local exception.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use crate::{file_with, gateway};

const PATIENCE: Duration = Duration::from_secs(20);

struct Served {
    process: Child,
    address: SocketAddr,
}

impl Served {
    fn start(config: &str) -> io::Result<Self> {
        let config = file_with(config);
        let arguments = ["serve", "--listen", "127.0.0.1:0", "--config"];
        let mut process =
            gateway().args(arguments).arg(config.path()).stderr(Stdio::piped()).spawn()?;
        let mut line = String::new();
        BufReader::new(process.stderr.as_mut().expect("it is piped")).read_line(&mut line)?;
        Ok(Self {
            process,
            address: line.trim().trim_start_matches("listening on ").parse().expect(&line),
        })
    }

    fn with_site(scheme: &str) -> io::Result<(Self, TcpListener, SocketAddr)> {
        let site = TcpListener::bind("127.0.0.1:0")?;
        let at = site.local_addr()?;
        let config = format!(
            "local: [{{ origin: '{scheme}://{at}', owner: test, expires: 2999-01-01T00:00:00Z }}]"
        );
        Ok((Self::start(&config)?, site, at))
    }

    fn send(&self, request: &str) -> io::Result<TcpStream> {
        let mut client = TcpStream::connect(self.address)?;
        client.set_read_timeout(Some(PATIENCE))?;
        client.write_all(request.as_bytes())?;
        Ok(client)
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn read_head(stream: &mut impl Read) -> io::Result<String> {
    let (mut head, mut byte) = (String::new(), [0]);
    while !head.ends_with("\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.push(byte[0].into());
    }
    Ok(head)
}

fn large_body() -> Vec<u8> {
    (0..8_000_000_u32).map(|n| (n % 251) as u8).collect()
}

#[test]
fn loopback_site_beside_the_exception_is_refused_and_never_dialled() {
    let (gateway, _, _) = Served::with_site("http").unwrap();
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
    let (gateway, site, at) = Served::with_site("http").unwrap();
    let body = large_body();
    let request =
        format!("GET http://{at}/a?b HTTP/1.1\r\nhost: other\r\nX-b: 1\r\nTE: x\r\nx-A: 2\r\n\r\n");
    let mut client = gateway.send(&request.repeat(2)).unwrap();
    let (mut visit, _) = site.accept().unwrap();
    visit.set_read_timeout(Some(PATIENCE)).unwrap();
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
    let (gateway, site, at) = Served::with_site("https").unwrap();
    let mut client = gateway.send(&format!("CONNECT {at} HTTP/1.1\r\n\r\nearly")).unwrap();
    assert!(read_head(&mut client).unwrap().starts_with("HTTP/1.1 200 "));
    client.write_all(b" and late").and_then(|()| client.shutdown(Shutdown::Write)).unwrap();
    let (mut visit, _) = site.accept().unwrap();
    visit.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(io::read_to_string(&visit).unwrap(), "early and late");
    thread::spawn(move || visit.write_all(&large_body()));
    let mut received = Vec::new();
    client.read_to_end(&mut received).unwrap();
    assert!(received == large_body());
}

#[test]
fn oversize_head_gets_its_refusal_and_not_a_reset() {
    let gateway = Served::start("{}").unwrap();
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
#[ignore = "needs curl"]
fn curl_is_refused_a_loopback_url_with_the_reason() {
    let gateway = Served::start("{}").unwrap();
    let arguments = [
        "-q",
        "--silent",
        "--include",
        "--noproxy",
        "",
        "-x",
        &gateway.address.to_string(),
        "http://127.0.0.1:9/",
    ];
    let response =
        String::from_utf8(Command::new("curl").args(arguments).output().unwrap().stdout).unwrap();
    assert!(
        response.contains("error=destination_ip_prohibited; details=\"forbidden_literal\""),
        "{response}"
    );
    assert!(response.contains("\r\n\r\nrefused: forbidden_literal\n"), "{response}");
}
