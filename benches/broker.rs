//! What the broker adds to a request, and how its scan grows with the bytes and the marked values.
#![expect(clippy::disallowed_methods, reason = "a benchmark is outside the seam")]

#[path = "shared/figures.rs"]
mod figures;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/program/harness.rs"]
mod harness;

use std::fs;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use figures::Figure;
use harness::{Served, gateway, local, reply, site};

const MIB: usize = 1 << 20;

fn main() -> io::Result<()> {
    let address = site(|_, stream| {
        reply(stream, "", &[b'x'; 1024]).and(Err(io::ErrorKind::UnexpectedEof.into()))
    })?;
    let origin = format!("http://{address}");
    let served = Served::start(&format!(
        "runs: {{ store: store }}\n{}",
        local(std::slice::from_ref(&origin), "anonymous")
    ))?;
    let direct = median(1001, || {
        let mut stream = TcpStream::connect(address)?;
        stream.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
        Ok(io::read_to_string(stream)?.len() > 1024)
    })?;
    println!("a GET with no gateway: {direct:.3} ms");
    calls(&served, &origin)?;
    starts()
}

fn calls(served: &Served, origin: &str) -> io::Result<()> {
    println!(
        "{:>8} {:>8} {:>10} {:>10} {:>10} {:>10} {:>16}",
        "marks", "length", "fetch, ms", "1 MiB", "10 MiB", "100 MiB", "10 MiB to none"
    );
    let mut with_none = None;
    // The shortest value sets how many positions of a text are looked at.
    for (count, length) in [(0, 20), (10, 20), (10_000, 20), (100_000, 20), (10_000, 8)] {
        let terms = json!({ "sites": [origin], "marks": marks(count, length) });
        let broker = served.start_agent(None, terms)?;
        let wish = json!({ "url": format!("{origin}/?q={}", text(1024)) }).to_string();
        let fetch = median(1001, || {
            Ok(broker.call("fetch", &wish)?["text"].as_str().is_some_and(|it| it.len() == 1024))
        })?;
        let scan = |size, rounds| {
            // The scan comes first, and then the rules refuse it, so nobody is asked.
            let wish =
                json!({ "url": "http://localhost:1/", "method": "POST", "body": text(size) });
            let wish = wish.to_string();
            median(rounds, || Ok(broker.call("intent", &wish)?["reason"] == "forbidden_literal"))
        };
        let [small, medium, large] = [scan(MIB, 9)?, scan(10 * MIB, 9)?, scan(100 * MIB, 3)?];
        let ratio = medium / *with_none.get_or_insert(medium);
        println!(
            "{count:>8} {length:>8} {fetch:>10.3} {small:>10.1} {medium:>10.1} {large:>10.1} {ratio:>15.1}x"
        );
    }
    println!("target: at most 4x with 10,000 marks");
    Ok(())
}

/// Of `run --agent --no-browser -- true` with a stored profile, and the peak memory of such a run.
fn starts() -> io::Result<()> {
    let settings =
        "runs: { store: store, master_key: { command: [echo, 0123456789abcdef0123456789abcdef] } }";
    println!("{:>8} {:>10} {:>10} {:>10}", "marks", "start, ms", "to 1,000", "peak, MiB");
    let mut with_few = None;
    for count in [1000, 100_000] {
        let served = Served::start(settings)?;
        served.control("POST /profiles/work", &json!({ "marks": marks(count, 20) }).to_string())?;
        fs::write(served.file("run"), settings)?;
        let run = |command: &[&str]| {
            let mut run = gateway();
            run.args(["run", "--config", "run", "--agent", "--no-browser", "--profile", "work"]);
            run.args(["--route", "direct", "--audit-log", "run-audit", "--"]).args(command);
            run.current_dir(served.file("")).stderr(Stdio::null());
            run
        };
        let time = median(9, || Ok(run(&["true"]).status()?.success()))?;
        let ratio = time / *with_few.get_or_insert(time);

        let mut waiting = run(&["sh", "-c", "echo; exec cat"]);
        let mut waiting = waiting.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        waiting.stdout.as_mut().expect("it is piped").read_exact(&mut [0])?;
        let peak = peak_mib(waiting.id())?;
        waiting.wait()?;
        println!("{count:>8} {time:>10.1} {ratio:>9.1}x {peak:>10}");
    }
    println!("target: at most 20x and 200 MiB with 100,000 marks");
    Ok(())
}

fn peak_mib(process: u32) -> io::Result<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find(|line| line.starts_with("VmHWM"));
    let kib = line.and_then(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok());
    kib.map(|kib| kib >> 10).ok_or_else(|| io::Error::other("the process has no VmHWM"))
}

/// Hex digits, as the scanned text is. The last letter keeps a short one from being there by chance.
fn marks(count: usize, length: usize) -> Vec<Value> {
    let value = || format!("{:032x}z", rand::random::<u128>()).split_off(33 - length);
    (0..count).map(|_| json!({ "value": value() })).collect()
}

/// Like a form, with pairs and escapes, so that each reading of it is scanned.
fn text(length: usize) -> String {
    let mut text = String::new();
    while text.len() < length {
        text += &format!("key={:x}%20{:x}&", rand::random::<u64>(), rand::random::<u32>());
    }
    text.truncate(length);
    text
}

/// In milliseconds.
fn median(rounds: usize, mut is_right: impl FnMut() -> io::Result<bool>) -> io::Result<f64> {
    let mut times = Vec::new();
    for _ in 0..rounds {
        let began = Instant::now();
        assert!(is_right()?);
        times.push(began.elapsed().as_secs_f64() * 1e3);
    }
    Ok(Figure::of(times).median)
}
