//! Ten minutes of good and bad traffic in the sealed namespace. Memory and descriptors stay flat.
#![expect(clippy::disallowed_methods, reason = "a benchmark is outside the seam")]
#![expect(dead_code, reason = "the comparison uses the rest of the shared files")]

mod load;
mod proxies;
mod world;

use std::io;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;

use load::Work;
use proxies::{PROXIES, Running};
use world::SITE;

const MINUTES: usize = 10;
const BURST: Duration = Duration::from_millis(40);

fn main() -> io::Result<()> {
    world::seal()?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        world::serve().await?;
        let gateway = PROXIES[0].start(world::two_cores()?[0]).await?;
        let mut served = 0;
        let mut names = 0..;
        let mut held = Vec::new();
        for minute in 1..=MINUTES {
            let ends = Instant::now() + Duration::from_secs(58);
            let mut silent = Vec::new();
            while Instant::now() < ends {
                served += Work::Gets { clients: 32 }.perform(&gateway, BURST).await?;
                served += Work::Connects { clients: 32 }.perform(&gateway, BURST).await?;
                for name in names.by_ref().take(50) {
                    misbehave(&gateway, name).await?;
                }
                // They stay open until the minute is over.
                silent.extend(load::used_tunnels(&gateway, 10).await?);
                sleep(Duration::from_secs(1)).await;
            }
            drop(silent);
            sleep(Duration::from_secs(2)).await;
            let memory = gateway.resident_kib()?;
            let descriptors = gateway.descriptors()?;
            println!(
                "minute {minute:>2}: {served} served, {memory} KiB, {descriptors} descriptors"
            );
            held.push((memory, descriptors));
        }
        // By then the DNS cache has been full.
        let settled = held[MINUTES / 2].0;
        let first = held[0].1;
        assert!(held.iter().all(|&(memory, open)| memory < 1.1 * settled && open == first));
        Ok(())
    })
}

/// Each of these hangs up as soon as it has the start of its answer.
async fn misbehave(gateway: &Running, name: usize) -> io::Result<()> {
    let download = format!("CONNECT {SITE}:443 HTTP/1.1\r\n\r\nGET /large HTTP/1.1\r\n\r\n");
    for (request, answer) in [
        (format!("GET http://n{name}.{SITE}/ HTTP/1.0\r\n\r\n"), "HTTP/1.1 200"),
        (format!("GET http://{SITE}:81/ HTTP/1.0\r\n\r\n"), "HTTP/1.1 502"),
        ("GET http://localhost/ HTTP/1.0\r\n\r\n".to_owned(), "HTTP/1.1 403"),
        ("\0\r\n\r\n".to_owned(), "HTTP/1.1 400"),
        ("GET http://".to_owned(), ""),
        (download, "HTTP/1.1 200"),
    ] {
        let mut client = TcpStream::connect(gateway.address).await?;
        client.write_all(request.as_bytes()).await?;
        let mut start = vec![0; answer.len()];
        client.read_exact(&mut start).await?;
        assert_eq!(String::from_utf8_lossy(&start), answer, "{request:?}");
    }
    Ok(())
}
