//! The real gateway's processor time for each feature, when it holds little and when it holds much.
//!
//! Everything is on loopback, every response is checked, and the audit log goes to a file.
#![expect(clippy::disallowed_methods, reason = "a benchmark is outside the seam")]

#[path = "shared/figures.rs"]
mod figures;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/program/harness.rs"]
mod harness;

use std::io::{self, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use data_encoding::BASE64;

use figures::Figure;
use harness::{Served, allow_many_descriptors, eventually, local, read_head, reply, site};

const ROUNDS: usize = 5;
const MIB: usize = 1 << 20;

/// Uses a feature this many times.
type Feature = fn(&mut Loaded, u32) -> io::Result<()>;

/// A gateway with this many rules, ranges and grants, and half as many open tunnels.
struct Loaded {
    served: Served,
    site: SocketAddr,
    /// It accepts the idle tunnels, and never reads them.
    void: TcpListener,
    tunnels: Vec<TcpStream>,
    /// What each grant is asked for with.
    terms: String,
    login: String,
}

fn main() -> io::Result<()> {
    allow_many_descriptors()?;
    let features: [(&str, u32, Feature); 6] = [
        ("keep-alive GET of 1 KiB", 10_000, keep_alive),
        ("CONNECT, exchange, close", 2_000, connect),
        ("1 MiB through a tunnel", 500, tunnel),
        ("issue and revoke a grant", 500, |it, count| {
            (0..count).try_for_each(|_| it.revoke(&it.grant()?.0))
        }),
        ("metrics", 100, |it, count| {
            (0..count).try_for_each(|_| it.served.control("GET /metrics", "").map(drop))
        }),
        ("reload", 5, |it, count| {
            (0..count).try_for_each(|_| it.served.control("POST /reload", "").map(drop))
        }),
    ];
    let mut gateways = [Loaded::start(10)?, Loaded::start(1_000)?, Loaded::start(10_000)?];
    println!("{:<28} {:>10} {:>10} {:>10}", "µs of processor time", 10, 1_000, 10_000);
    for (name, count, run) in features {
        let mut costs = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            for (it, costs) in gateways.iter_mut().zip(&mut costs) {
                let before = it.settled()?;
                run(it, count)?;
                costs.push(((it.settled()? - before) / count).as_secs_f64() * 1e6);
            }
        }
        let [small, medium, large] = costs.map(|costs| Figure::of(costs).median);
        println!("{name:<28} {small:>10.1} {medium:>10.1} {large:>10.1}");
    }
    Ok(())
}

impl Loaded {
    fn start(size: usize) -> io::Result<Self> {
        let large = vec![7; MIB];
        let site = site(move |head, stream| {
            reply(stream, "", if head.contains("/large") { &large } else { &[7; 1024] })
        })?;
        let void = TcpListener::bind("127.0.0.1:0")?;
        let origins = [
            format!("http://{site}"),
            format!("https://{site}"),
            format!("https://{}", void.local_addr()?),
        ];
        let rules: String = (0..size).map(|n| format!("- https://*.h{n}.example\n")).collect();
        let ranges: String =
            (0..size).map(|n| format!("- 11.{}.{}.0/24\n", n / 256, n % 256)).collect();
        let limits = "grants: required\nlimits: { idle: 1h, grant_bytes: 1TiB }\n";
        let served = Served::start(&format!(
            "{limits}deny:\n{rules}deny_ranges:\n{ranges}{}",
            local(&origins, "bench")
        ))?;
        let terms = serde_json::json!({ "origins": origins, "owner": "bench" }).to_string();
        let mut loaded =
            Self { served, site, void, terms, tunnels: Vec::new(), login: String::new() };
        for _ in 0..size {
            loaded.login = loaded.grant()?.1;
        }
        let before = loaded.served.memory("VmRSS")?;
        for _ in 0..size / 2 {
            let client = loaded.open(loaded.void.local_addr()?)?;
            loaded.tunnels.extend([client.into_inner(), loaded.void.accept()?.0]);
        }
        let each = (loaded.served.memory("VmRSS")? - before) as f64 / (size / 2) as f64;
        println!("{} idle tunnels: {each:.1} KiB each", size / 2);
        Ok(loaded)
    }

    /// Its id, and the field line that presents it.
    fn grant(&self) -> io::Result<(String, String)> {
        let grant: serde_json::Value =
            serde_json::from_str(&self.served.control("POST /grants", &self.terms)?)?;
        let [id, secret] =
            ["id", "secret"].map(|key| grant[key].as_str().expect("it was granted").to_owned());
        let login = BASE64.encode(format!("{id}:{secret}").as_bytes());
        Ok((id, format!("Proxy-Authorization: Basic {login}\r\n")))
    }

    fn revoke(&self, id: &str) -> io::Result<()> {
        self.served
            .control(&format!("DELETE /grants/{id}"), "")
            .map(|body| assert!(body.contains("revoked")))
    }

    fn open(&self, to: SocketAddr) -> io::Result<BufReader<TcpStream>> {
        let mut client = BufReader::new(
            self.served.send(&format!("CONNECT {to} HTTP/1.1\r\n{}\r\n", self.login))?,
        );
        assert!(read_head(&mut client)?.starts_with("HTTP/1.1 200 "));
        Ok(client)
    }

    /// Its processor time, once it has finished what it was doing.
    fn settled(&self) -> io::Result<Duration> {
        let mut last = None;
        eventually(|| {
            let now = self.served.busy().ok();
            std::mem::replace(&mut last, now) == now
        });
        self.served.busy()
    }
}

fn keep_alive(it: &mut Loaded, count: u32) -> io::Result<()> {
    let request = format!("GET http://{}/ HTTP/1.1\r\nHost: site\r\n{}\r\n", it.site, it.login);
    let mut client = BufReader::new(it.served.send("")?);
    (0..count).try_for_each(|_| exchange(&mut client, &request, &mut [0; 1024]))
}

fn connect(it: &mut Loaded, count: u32) -> io::Result<()> {
    (0..count).try_for_each(|_| {
        exchange(&mut it.open(it.site)?, "GET / HTTP/1.1\r\n\r\n", &mut [0; 1024])
    })
}

fn tunnel(it: &mut Loaded, count: u32) -> io::Result<()> {
    let mut client = it.open(it.site)?;
    let mut body = vec![0; MIB];
    (0..count).try_for_each(|_| exchange(&mut client, "GET /large HTTP/1.1\r\n\r\n", &mut body))
}

fn exchange(client: &mut BufReader<TcpStream>, request: &str, body: &mut [u8]) -> io::Result<()> {
    client.get_mut().write_all(request.as_bytes())?;
    assert!(read_head(client)?.starts_with("HTTP/1.1 200 "));
    client.read_exact(body).map(|()| assert_eq!(body.last(), Some(&7)))
}
