//! What the broker adds to a request, and how its scan grows with the bytes and the marked values.
#![expect(clippy::disallowed_methods, reason = "a benchmark is outside the seam")]

#[path = "shared/figures.rs"]
mod figures;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/program/harness.rs"]
mod harness;

use std::io::{self, Write};
use std::net::TcpStream;
use std::time::Instant;

use serde_json::json;

use figures::Figure;
use harness::{Served, local, reply, site};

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
    println!(
        "{:>8} {:>10} {:>12} {:>10} {:>10} {:>10}",
        "marks", "start, ms", "fetch, ms", "1 MiB", "10 MiB", "100 MiB"
    );
    for count in [0, 10, 10_000] {
        let marks = Vec::from_iter(
            (0..count)
                .map(|_| json!({ "value": format!("{:020x}", rand::random::<u128>() >> 48) })),
        );
        let (began, broker) = (
            Instant::now(),
            served.start_agent(None, json!({ "sites": [origin], "marks": marks }))?,
        );
        print!("{count:>8} {:>10.1}", began.elapsed().as_secs_f64() * 1e3);
        let wish = json!({ "url": format!("{origin}/?q={}", text(1024)) }).to_string();
        print!(
            " {:>12.3}",
            median(1001, || Ok(broker.call("fetch", &wish)?["text"]
                .as_str()
                .is_some_and(|text| text.len() == 1024)))?
        );
        for size in [MIB, 10 * MIB, 100 * MIB] {
            // The scan comes first, and then the rules refuse it, so nobody is asked.
            let wish =
                json!({ "url": "http://localhost:1/", "method": "POST", "body": text(size) })
                    .to_string();
            print!(
                " {:>10.1}",
                median(3, || Ok(broker.call("intent", &wish)?["reason"] == "forbidden_literal"))?
            );
        }
        println!();
    }
    Ok(())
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
