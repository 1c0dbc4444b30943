//! Whether the gateway uses a second core. Pipelined refusals cost it far more than the clients.
#![expect(clippy::disallowed_methods, reason = "a benchmark is outside the seam")]

#[path = "shared/figures.rs"]
mod figures;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/program/harness.rs"]
mod harness;

use std::io::{self, Read};
use std::thread;
use std::time::{Duration, Instant};

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use figures::Figure;
use harness::Served;

const ROUNDS: usize = 5;
const CLIENTS: usize = 8;
const BATCHES: usize = 100;
const BATCH: usize = 200;
const REFUSED: &str = "GET http://localhost/ HTTP/1.1\r\nHost: localhost\r\n\r\n";

fn main() -> io::Result<()> {
    let gateways = [start_on(1)?, start_on(2)?];
    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (served, rates) in gateways.iter().zip(&mut rates) {
            let began = Instant::now();
            thread::scope(|scope| {
                for _ in 0..CLIENTS {
                    scope.spawn(|| ask(served).expect("each is answered"));
                }
            });
            rates.push((CLIENTS * BATCHES * BATCH) as f64 / began.elapsed().as_secs_f64());
        }
    }
    for (cores, rates) in ["one core", "two cores"].into_iter().zip(rates) {
        println!("decisions per second on {cores:<10} {}", Figure::of(rates));
    }
    Ok(())
}

/// A child inherits the cores of the thread that starts it.
fn start_on(cores: usize) -> io::Result<Served> {
    let allowed = sched_getaffinity(None)?;
    let mut some = CpuSet::new();
    (0..CpuSet::MAX_CPU)
        .filter(|&core| allowed.is_set(core))
        .take(cores)
        .for_each(|it| some.set(it));
    sched_setaffinity(None, &some)?;
    let served = Served::start("");
    sched_setaffinity(None, &allowed)?;
    served
}

fn ask(served: &Served) -> io::Result<()> {
    let mut client = served.send(REFUSED)?;
    let mut one = [0; 1024];
    let length = client.read(&mut one)?;
    assert!(one.starts_with(b"HTTP/1.1 403 "));
    let requests = REFUSED.repeat(BATCH);
    let due = one[..length].repeat(BATCH);
    let mut got = vec![0; due.len()];
    for _ in 0..BATCHES {
        io::Write::write_all(&mut client, requests.as_bytes())?;
        // Waking for each answer would take the core that is being measured.
        thread::sleep(Duration::from_millis(2));
        client.read_exact(&mut got)?;
        assert!(got == due);
    }
    Ok(())
}
