//! The real gateway beside other proxies, in one run, in a network namespace with no way out.
//!
//! Arguments choose proxies and measures by a part of their name.
#![expect(clippy::disallowed_methods, reason = "a benchmark is outside the seam")]

#[path = "../shared/figures.rs"]
mod figures;
mod load;
#[expect(dead_code, reason = "the soak uses the rest")]
mod proxies;
mod world;

use std::io;
use std::time::Duration;

use figures::Figure;
use load::Work;
use proxies::{PROXIES, Proxy, Running};

const ROUNDS: usize = 5;
const WARMING: Duration = Duration::from_millis(100);
const ROUND: Duration = Duration::from_secs(1);
const IDLE_TUNNELS: usize = 2000;

/// Each with the work that is counted, and how much of that the figure is for.
const MEASURES: [(&str, Work, f64); 5] = [
    ("keep-alive GET of 1 KiB, µs", Work::Gets { clients: 32 }, 1e6),
    ("the same from one client, µs", Work::Gets { clients: 1 }, 1e6),
    ("CONNECT, exchange, close, µs", Work::Connects { clients: 32 }, 1e6),
    ("one tunnel, s per GB", Work::Download, 1e9),
    (UNPACED, Work::Download, 1e9),
];
/// Where the machine uses BBR, its pacing timers cost more on loopback than the bytes do.
const UNPACED: &str = "the same with Reno, s per GB";
const IDLE: &str = "idle tunnel, KiB";

fn main() -> io::Result<()> {
    world::seal()?;
    let [proxy_core, load_core] = world::two_cores()?;
    world::pin_to(load_core)?;
    let proxies = chosen(&PROXIES, |proxy| proxy.name);
    let titles = Vec::from_iter(MEASURES.iter().map(|(title, ..)| *title).chain([IDLE]));
    let titles = chosen(&titles, |title| title);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        world::serve().await?;
        let mut running = Vec::new();
        for &proxy in &proxies {
            running.push(proxy.start(proxy_core).await?);
        }
        for (title, work, unit) in MEASURES.into_iter().filter(|it| titles.contains(&&it.0)) {
            if title == UNPACED {
                std::fs::write("/proc/sys/net/ipv4/tcp_congestion_control", "reno")?;
            }
            let mut samples = vec![Vec::new(); running.len()];
            for _ in 0..ROUNDS {
                for (proxy, samples) in running.iter().zip(&mut samples) {
                    samples.push(cost(proxy, work).await.map_err(|e| proxy.blame(e))? * unit);
                }
            }
            print(title, &proxies, samples);
        }
        drop(running);
        if titles.contains(&&IDLE) {
            let mut samples = vec![Vec::new(); proxies.len()];
            for _ in 0..3 {
                for (proxy, samples) in proxies.iter().zip(&mut samples) {
                    // A fresh process, which has no freed memory to use again.
                    let proxy = proxy.start(proxy_core).await?;
                    samples.push(idle_memory(&proxy).await.map_err(|e| proxy.blame(e))?);
                }
            }
            print(IDLE, &proxies, samples);
        }
        Ok(())
    })
}

/// Those that an argument names, or all if none does.
fn chosen<T>(all: &[T], name: impl Fn(&T) -> &str) -> Vec<&T> {
    let is_named = |it: &&T| std::env::args().skip(1).any(|part| name(it).contains(&part));
    let named = Vec::from_iter(all.iter().filter(is_named));
    if named.is_empty() { all.iter().collect() } else { named }
}

/// Seconds of the proxy's processor time for each unit of work.
async fn cost(proxy: &Running, work: Work) -> io::Result<f64> {
    work.perform(proxy, WARMING).await?;
    let before = proxy.busy()?;
    let done = work.perform(proxy, ROUND).await?;
    Ok((proxy.busy()? - before).as_secs_f64() / done as f64)
}

async fn idle_memory(proxy: &Running) -> io::Result<f64> {
    let _first = load::used_tunnels(proxy, 50).await?;
    let before = proxy.resident_kib()?;
    let _held = load::used_tunnels(proxy, IDLE_TUNNELS).await?;
    Ok((proxy.resident_kib()? - before) / IDLE_TUNNELS as f64)
}

fn print(title: &str, proxies: &[&Proxy], samples: Vec<Vec<f64>>) {
    let figures = Vec::from_iter(samples.into_iter().map(Figure::of));
    println!("\n{title}");
    for (proxy, figure) in proxies.iter().zip(&figures) {
        println!("  {:<16} {figure:<30} {:.2}x", proxy.name, figure.median / figures[0].median);
    }
}
