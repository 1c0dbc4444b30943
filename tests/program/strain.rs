//! A gateway that is short of something must not crash, spin or send unrecorded traffic, and must
//! recover when the shortage ends.
#![cfg(target_os = "linux")]

use std::io::{self, BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};

use crate::harness::{Served, allow_many_descriptors, eventually, local, read_head, reply, site};

/// A site, its count of requests, and settings that open it to requests and tunnels.
fn counting_site() -> io::Result<(SocketAddr, Arc<AtomicUsize>, String)> {
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&visits);
    let at = site(move |_, stream| {
        counter.fetch_add(1, SeqCst);
        reply(stream, "", b"hello")
    })?;
    Ok((at, visits, local(&[format!("http://{at}"), format!("https://{at}")], "anonymous")))
}

/// A loop that spins would use the whole second, however busy the machine is.
fn is_resting(served: &Served) -> io::Result<bool> {
    let before = served.busy()?;
    thread::sleep(Duration::from_secs(1));
    Ok(served.busy()? - before < Duration::from_millis(100))
}

fn is_served(served: &Served, at: SocketAddr) -> bool {
    served.get(at).is_ok_and(|response| response.ends_with("hello"))
}

#[test]
fn out_of_descriptors() {
    let (at, _, settings) = counting_site().unwrap();
    let served = Served::start(&settings).unwrap();
    let mut tunnel = served.send(&format!("CONNECT {at} HTTP/1.1\r\n\r\n")).unwrap();
    read_head(&mut tunnel).unwrap();
    prlimit(
        Some(Pid::from_child(&served.process)),
        Resource::Nofile,
        Rlimit { current: Some(64), maximum: Some(64) },
    )
    .unwrap();
    let crowd: Vec<_> = (0..100).map(|_| served.send("G").unwrap()).collect();
    eventually(|| fs::read_dir(format!("/proc/{}/fd", served.process.id())).unwrap().count() >= 64);
    assert!(is_resting(&served).unwrap());

    tunnel.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    assert!(read_head(&mut tunnel).unwrap().starts_with("HTTP/1.1 200 "), "an open tunnel goes on");
    drop(crowd);
    eventually(|| is_served(&served, at));
    assert!(!served.control("GET /metrics", "").unwrap().contains("egress_accept_errors_total 0"));
}

#[test]
fn thousands_of_slow_clients() {
    allow_many_descriptors().unwrap();
    let (at, _, settings) = counting_site().unwrap();
    let served =
        Served::start(&format!("limits: {{ connections: 3001, head: 1m }}\n{settings}")).unwrap();
    let open = |count| {
        eventually(|| {
            served
                .control("GET /metrics", "")
                .unwrap()
                .contains(&format!("egress_connections {count}\n"))
        })
    };
    let mut crowd: Vec<_> = (0..3000).map(|_| served.send("G").unwrap()).collect();
    assert!(is_served(&served, at));
    open(3000);
    assert!(is_resting(&served).unwrap());

    crowd.push(served.send("G").unwrap());
    assert!(is_served(&served, at));
    assert!(io::read_to_string(&crowd[0]).unwrap().contains("refused: too_many_connections"));
    drop(crowd);
    open(0);
    assert!(is_served(&served, at));
}

#[test]
fn full_disk() {
    let (at, visits, settings) = counting_site().unwrap();
    let config = |log: &str| format!("audit_log: {log}\n{settings}");
    let served = Served::start_with(&config("/dev/full"), Stdio::null(), &[]).unwrap();
    for _ in 0..20 {
        assert!(served.get(at).unwrap().contains("refused: audit_unavailable"));
    }
    assert!(is_resting(&served).unwrap());
    assert_eq!(visits.load(SeqCst), 0);

    fs::write(served.file("config"), format!("control: control\n{}", config("audit")))
        .and(served.signal(Signal::HUP))
        .unwrap();
    eventually(|| served.control("GET /health", "").unwrap().contains("\"healthy\": true"));
    assert!(is_served(&served, at));
    assert!(
        fs::read_to_string(served.file("audit"))
            .unwrap()
            .contains("\"event\":\"gap\",\"lines\":19")
    );
}

#[test]
fn stalled_pipe() {
    let (at, visits, settings) = counting_site().unwrap();
    let mut served = Served::start_with(&settings, Stdio::piped(), &[]).unwrap();
    let until_full = (0..10_000).take_while(|_| is_served(&served, at)).count();
    assert!(served.get(at).unwrap().contains("refused: audit_unavailable"));
    assert!(is_resting(&served).unwrap());
    assert_eq!(visits.load(SeqCst), until_full);

    let pipe = BufReader::new(served.process.stdout.take().unwrap());
    let reader = thread::spawn(|| {
        pipe.lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap())
            .collect::<Vec<_>>()
    });
    eventually(|| is_served(&served, at));
    served.signal(Signal::TERM).unwrap();
    let done = reader.join().unwrap().into_iter().filter(|line| line["outcome"] == "done").count();
    assert_eq!((done, visits.load(SeqCst)), (until_full + 1, until_full + 1));
}

#[test]
fn slow_steady_reader_is_not_taken_for_idle() {
    let at = site(|_, stream| reply(stream, "", &vec![0; 16 << 20])).unwrap();
    let settings = local(&[format!("http://{at}")], "anonymous") + "limits: { idle: 2s }";
    let served = Served::start(&settings).unwrap();
    let mut client = served.send(&format!("GET http://{at}/ HTTP/1.0\r\n\r\n")).unwrap();
    read_head(&mut client).unwrap();
    let mut piece = [0; 16 << 10];
    for _ in 0..60 {
        io::Read::read_exact(&mut client, &mut piece).unwrap();
        thread::sleep(Duration::from_millis(50));
    }
    let rest = io::copy(&mut client, &mut io::sink()).unwrap();
    assert_eq!(rest + 60 * piece.len() as u64, 16 << 20);
}

#[test]
fn line_that_a_full_file_tore_is_whole_in_the_next() {
    let (at, _, settings) = counting_site().unwrap();
    let served = Served::start(&settings).unwrap();
    let limit_files_to = |current| {
        let limit = Rlimit { current, maximum: None };
        prlimit(Some(Pid::from_child(&served.process)), Resource::Fsize, limit).unwrap();
    };
    limit_files_to(Some(50));
    assert!(served.get(at).unwrap().contains("audit_unavailable"));
    fs::rename(served.file("audit"), served.file("audit.1")).unwrap();
    served.control("POST /reload", "").unwrap();
    limit_files_to(None);
    eventually(|| is_served(&served, at));
    let log = fs::read_to_string(served.file("audit")).unwrap();
    assert!(log.starts_with(&fs::read_to_string(served.file("audit.1")).unwrap()), "{log}");
}
