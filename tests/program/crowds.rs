//! One client must not lock the others out or fill the disk. The gateway has 2 GB of memory here.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::Value;

use crate::harness::{Served, allow_many_descriptors, eventually, local, read_head, reply, site};

fn capped(served: Served) -> io::Result<Served> {
    allow_many_descriptors()?;
    let cap = Rlimit { current: Some(2_000_000_000), maximum: Some(2_000_000_000) };
    prlimit(Some(Pid::from_child(&served.process)), Resource::Data, cap)?;
    Ok(served)
}

fn greeting_site() -> io::Result<(SocketAddr, String)> {
    let at = site(|_, stream| reply(stream, "", b"hello"))?;
    Ok((at, local(&[format!("http://{at}")], "anonymous")))
}

fn gauge(served: &Served, name: &str) -> io::Result<usize> {
    let metrics = served.control("GET /metrics", "")?;
    let value = metrics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
    value.ok_or_else(|| io::Error::other(metrics))
}

#[test]
fn silent_connections_past_the_default_limit_keep_nobody_out() {
    let (at, settings) = greeting_site().unwrap();
    let served = Served::start(&settings).and_then(capped).unwrap();
    let limit = gauge(&served, "egress_connection_limit").unwrap();
    let _crowd: Vec<_> = (0..limit + 100).map(|_| served.send("").unwrap()).collect();

    assert!(served.get(at).unwrap().ends_with("hello"));
    assert!(served.control("GET /health", "").unwrap().contains("\"healthy\": true"));
    eventually(|| gauge(&served, "egress_connections").unwrap() == limit - 1);
}

#[test]
fn silent_connections_cannot_use_up_a_small_number_of_descriptors() {
    let (at, settings) = greeting_site().unwrap();
    let served = Served::start_under("ulimit -n 1024", &settings).and_then(capped).unwrap();
    let _crowd: Vec<_> = (0..1500).map(|_| served.send("").unwrap()).collect();

    assert!(served.get(at).unwrap().ends_with("hello"));
    assert_eq!(gauge(&served, "egress_connection_limit").unwrap(), 384);
}

#[test]
fn idle_connections_block_neither_the_monitor_nor_the_control_socket() {
    let mut served = Served::start("monitor: 127.0.0.1:0").and_then(capped).unwrap();
    let monitor = served.next_message().unwrap().replace("monitor on ", "");
    let _watchers: Vec<_> = (0..600).map(|_| TcpStream::connect(&monitor).unwrap()).collect();
    let socket = served.file("control");
    let _operators: Vec<_> = (0..600).map(|_| UnixStream::connect(&socket).unwrap()).collect();

    let mut probe = TcpStream::connect(&monitor).unwrap();
    probe.write_all(b"GET /health HTTP/1.0\r\n\r\n").unwrap();
    assert!(read_head(&mut probe).unwrap().starts_with("HTTP/1.1 200 "));
    assert!(served.control("GET /health", "").unwrap().contains("\"healthy\": true"));
}

#[test]
fn flood_of_refusals_is_counted_in_a_small_log() {
    const BATCH: usize = 100;
    const REFUSALS: usize = 30_000;
    let mut served = Served::start("").and_then(capped).unwrap();
    let mut client = served.send("").unwrap();
    let answers = BufReader::new(client.try_clone().unwrap()).lines();
    let mut refusals = answers.map(Result::unwrap).filter(|line| line.starts_with("refused:"));
    let batch = "GET http://127.0.0.1:9/ HTTP/1.1\r\nHost: a\r\n\r\n".repeat(BATCH);
    for _ in 0..REFUSALS / BATCH {
        client.write_all(batch.as_bytes()).unwrap();
        assert_eq!(refusals.by_ref().take(BATCH).count(), BATCH);
    }
    served.signal(Signal::TERM).unwrap();
    assert!(served.process.wait().unwrap().success());

    let log = fs::read_to_string(served.file("audit")).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let logged = lines.iter().filter(|line| line["verdict"] == "refuse").count();
    let counted: u64 =
        lines.iter().filter_map(|line| line["reasons"]["forbidden_literal"].as_u64()).sum();
    assert_eq!(logged + counted as usize, REFUSALS);
    assert!(log.len() < 1 << 20, "the log has {} bytes", log.len());
}
