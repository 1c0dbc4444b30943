//! What a tailnet route costs, with the real `tailscaled` in the offline tailnet.
#![expect(clippy::disallowed_methods, reason = "a benchmark is outside the seam")]
#![expect(dead_code, reason = "the tests use the rest of the shared files")]

#[path = "../tests/outside/postgres.rs"]
mod postgres;
#[path = "../tests/outside/sealed.rs"]
mod sealed;
#[path = "../tests/tailnet/user.rs"]
mod user;

use std::io::{self, Read};
use std::process::Command;
use std::time::Instant;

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
    let users = [
        ("oauth", "SQLite", &[][..]),
        ("sign_in", "SQLite", &[]),
        ("sign_in", "PostgreSQL", &[&shared, KEY]),
    ];
    for (kind, store, settings) in users {
        let user = User::with(settings);
        user.add_route(kind);
        let (mut to_first_byte, mut to_exit) = (Vec::new(), Vec::new());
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

fn report(name: &str, mut figures: Vec<f64>) {
    figures.sort_by(f64::total_cmp);
    println!(
        "  {name:<48} {:>6.1} ({:.1} to {:.1})",
        figures[ROUNDS / 2],
        figures[0],
        figures[ROUNDS - 1]
    );
}
