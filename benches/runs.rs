//! What a tailnet route costs, with the real `tailscaled` in the offline tailnet.
#![expect(clippy::disallowed_methods, reason = "a benchmark is outside the seam")]
#![expect(dead_code, reason = "the tests use the rest of the shared files")]

#[path = "shared/figures.rs"]
mod figures;
#[path = "../tests/outside/postgres.rs"]
mod postgres;
#[path = "../tests/outside/sealed.rs"]
mod sealed;
#[path = "../tests/tailnet/user.rs"]
mod user;

use std::io::{self, Read};
use std::process::Command;
use std::time::Instant;

use egress_gateway::host::{Store, StoreAddress, System};
use egress_gateway::os::Os;

use figures::Figure;
use postgres::Postgres;
use user::{EXIT_NODE, User};

const ROUNDS: usize = 21;
const KEY: &str = "master_key: { command: [echo, 0123456789abcdef0123456789abcdef] }";

fn main() -> io::Result<()> {
    if std::env::var_os("TAILNET_DIR").is_some() {
        return measure();
    }
    for options in [&[][..], &["--relayed"]] {
        println!("{}", if options.is_empty() { "direct path" } else { "relayed path" });
        let mut within =
            Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/tailnet/within.sh"));
        assert!(within.args(options).arg(std::env::current_exe()?).status()?.success());
    }
    Ok(())
}

fn measure() -> io::Result<()> {
    let server = Postgres::start();
    let shared = format!("store: '{}'", server.url());
    let folder = tempfile::tempdir()?;
    for (name, address) in [
        ("SQLite", StoreAddress::File(folder.path().join("store"))),
        ("PostgreSQL", StoreAddress::Postgres(server.url())),
    ] {
        tokio::runtime::Runtime::new()?.block_on(lease_operations(name, &address))?;
    }
    let users = [
        ("oauth", "SQLite", &[][..]),
        ("sign_in", "SQLite", &[]),
        ("sign_in", "PostgreSQL", &[&shared, KEY]),
    ];
    for (kind, store, settings) in users {
        let user = User::with(settings);
        user.add_route(kind);
        let mut to_first_byte = Vec::new();
        let mut to_exit = Vec::new();
        for _ in 0..ROUNDS {
            let began = Instant::now();
            let mut run =
                user.command("run", &["--", "curl", "-sSN", "https://shop.example/"]).spawn()?;
            let mut caller = [0; EXIT_NODE.len()];
            run.stdout.as_mut().expect("it is piped").read_exact(&mut caller)?;
            to_first_byte.push(began.elapsed().as_secs_f64() * 1e3);
            assert!(caller == EXIT_NODE.as_bytes() && run.wait()?.success());
            to_exit.push(began.elapsed().as_secs_f64() * 1e3);
        }
        report(&format!("{kind} on {store}, to the first byte, ms"), to_first_byte);
        report(&format!("{kind} on {store}, to the exit, ms"), to_exit);
    }
    let user = User::with(&[]);
    user.add_route("oauth");
    let run = user.start();
    let curl = |figure, url, scale: f64| {
        let once = |_| {
            run.get(&["-f", "-o", "/dev/null", "-w", figure, url])
                .parse::<f64>()
                .expect("it is served")
                * scale
        };
        (0..ROUNDS).map(once).collect()
    };
    report("a new name and connection, ms", curl("%{time_total}", "http://shop.example/", 1e3));
    report(
        "20 MB in TLS, MB/s",
        curl("%{speed_download}", "https://shop.example/bytes/20000000", 1e-6),
    );
    assert_eq!(run.finish(), Some(0));
    Ok(())
}

/// Taking, renewing, saving under and releasing a lease are each one read and one swap.
async fn lease_operations(name: &str, address: &StoreAddress) -> io::Result<()> {
    let store = Os::default().store(address)?;
    let state = "x".repeat(8 * 1024);
    let mut stored = 0;
    for records in [500, 5000] {
        while stored < records {
            stored += usize::from(store.swap(&format!("bench/{stored}"), 0, "{}").await?);
        }
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            let began = Instant::now();
            let version = store.read("bench/0").await?.version;
            assert!(store.swap("bench/0", version, &format!("{version}{state}")).await?);
            times.push(began.elapsed().as_secs_f64() * 1e3);
        }
        report(&format!("a lease among {records} records on {name}, ms"), times);
    }
    Ok(())
}

fn report(name: &str, samples: Vec<f64>) {
    println!("  {name:<48} {}", Figure::of(samples));
}
