//! Whole cases per second on one thread, beside a bare proxied request on stock turmoil.
#![expect(clippy::disallowed_methods, reason = "a benchmark reads the real clock")]

#[path = "../../benches/shared/figures.rs"]
mod figures;

use std::convert::Infallible;
use std::time::{Duration, Instant};

use bytes::Bytes;
use egress_lab::play::Setup;
use egress_lab::scenario::Corpus;
use egress_lab::verdict::{CaseResult, Verdict};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use turmoil::net::{TcpListener, TcpStream};

use figures::Figure;

const ROUNDS: usize = 7;
const CASES: usize = 500;

fn main() {
    let bare_requests = |latency| {
        (0..CASES as u64).for_each(|seed| bare_request(seed, latency).expect("it is served"));
    };
    let contenders: [(&str, &dyn Fn()); 4] = [
        ("turmoil as it comes, a bare request", &|| bare_requests(None)),
        ("turmoil at 1 ms latency, a bare request", &|| {
            bare_requests(Some(Duration::from_millis(1)))
        }),
        ("egress-lab, one plain request", &|| whole_cases("http")),
        ("egress-lab, one request in TLS", &|| whole_cases("https")),
    ];
    let mut rates = contenders.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for ((_, run), rates) in contenders.iter().zip(&mut rates) {
            let started = Instant::now();
            run();
            rates.push(CASES as f64 / started.elapsed().as_secs_f64());
        }
    }
    let rates = rates.map(Figure::of);
    for ((name, _), own) in contenders.iter().zip(&rates) {
        println!("{name:<40} {own:<24} cases/s, {:.1}x", own.median / rates[0].median);
    }
    let ms = Figure::of((0..ROUNDS).map(|_| hour_of_renewals().as_secs_f64() * 1e3).collect());
    println!("an hour of lease renewals takes {ms} ms, {:.0}x real time", 3.6e6 / ms.median);
}

/// The whole case, from the sign-in to the teardown.
fn hour_of_renewals() -> Duration {
    let yaml = "{ name: n, tailnet: { exit_nodes: mini }, routes: { home: { sign_in: { exit_node: mini } } }, \
        steps: [start: { run: job, route: home }, wait: 1h, { get: http://a.example/, expect: served }] }";
    let started = Instant::now();
    for it in Corpus::from_text("bench.yaml", yaml).expect("it loads").cases() {
        assert_eq!(CaseResult::of(it.case, Setup::default()).verdict(), Verdict::Pass);
    }
    started.elapsed()
}

/// Loads, plays and judges each case, and checks that it passed.
fn whole_cases(scheme: &str) {
    let paths: Vec<_> = (0..CASES).map(|n| n.to_string()).collect();
    let yaml = format!(
        "name: n\neach: {{ path: [{}] }}\nsteps: [{{ get: {scheme}://site.example/$(path), expect: {{ outcome: served, reached: [public] }} }}]",
        paths.join(", ")
    );
    for it in Corpus::from_text("bench.yaml", &yaml).expect("it loads").cases() {
        assert_eq!(CaseResult::of(it.case, Setup::default()).verdict(), Verdict::Pass);
    }
}

/// The least that a proxy test could do: no DNS, no parsing, no checks and no trace.
fn bare_request(seed: u64, latency: Option<Duration>) -> turmoil::Result {
    let mut builder = turmoil::Builder::new();
    if let Some(latency) = latency {
        builder.min_message_latency(latency).max_message_latency(latency);
    }
    let mut sim = builder.rng_seed(seed).build();
    sim.host("site", || async {
        let (stream, _) = TcpListener::bind("0.0.0.0:80").await?.accept().await?;
        let service = hyper::service::service_fn(|_| async {
            Ok::<_, Infallible>(hyper::Response::new(Full::new(Bytes::from("ok\n"))))
        });
        Ok(http1::Builder::new()
            .auto_date_header(false)
            .serve_connection(TokioIo::new(stream), service)
            .await?)
    });
    sim.host("proxy", || async {
        let (mut client, _) = TcpListener::bind("0.0.0.0:3128").await?.accept().await?;
        tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect("site:80").await?)
            .await?;
        Ok(())
    });
    sim.client("browser", async {
        let mut proxy = TcpStream::connect("proxy:3128").await?;
        proxy
            .write_all(b"GET http://site/ HTTP/1.1\r\nHost: site\r\nConnection: close\r\n\r\n")
            .await?;
        let mut response = String::new();
        proxy.read_to_string(&mut response).await?;
        assert!(response.ends_with("ok\n"));
        Ok(())
    });
    sim.run()
}
