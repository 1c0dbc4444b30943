//! The clients. They compare every byte of every body, so that errors cannot look fast.

use std::io;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::proxies::{Manner, Running};
use crate::world::{LARGE, PATTERN, SITE, SMALL};

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub(crate) enum Work {
    Gets { clients: usize },
    Connects { clients: usize },
    Download,
}

pub(crate) struct Client(BufReader<TcpStream>);

impl Work {
    /// How many requests, tunnels or bytes got through in about this time.
    pub(crate) async fn perform(self, proxy: &Running, span: Duration) -> io::Result<usize> {
        let ends = Instant::now() + span;
        let clients = match self {
            Self::Gets { clients } | Self::Connects { clients } => clients,
            Self::Download => 1,
        };
        let all = try_join_all((0..clients).map(|_| self.as_one_client(proxy, ends)));
        Ok(tokio::time::timeout(TIMEOUT, all).await??.into_iter().sum())
    }

    async fn as_one_client(self, proxy: &Running, ends: Instant) -> io::Result<usize> {
        let mut done = 0;
        let mut kept = None;
        let url = format!("http://{SITE}/");
        while Instant::now() < ends {
            match self {
                Self::Gets { .. } => {
                    let mut client = match kept.take() {
                        Some(client) => client,
                        None => Client::open(proxy, 4 * SMALL).await?,
                    };
                    client.get(&url, SMALL).await?;
                    kept = Some(client).filter(|_| proxy.manner != Manner::ClosesEachTime);
                    done += 1;
                }
                Self::Connects { .. } => {
                    Client::tunnel(proxy, 4 * SMALL).await?.get("/", SMALL).await?;
                    done += 1;
                }
                Self::Download => {
                    Client::tunnel(proxy, PATTERN.len()).await?.get("/large", LARGE).await?;
                    done += LARGE;
                }
            }
        }
        Ok(done)
    }
}

/// Each has carried one exchange, and stays open.
pub(crate) async fn used_tunnels(proxy: &Running, count: usize) -> io::Result<Vec<Client>> {
    let mut clients = Vec::new();
    for _ in 0..count {
        let mut client = Client::tunnel(proxy, SMALL).await?;
        tokio::time::timeout(TIMEOUT, client.get("/", SMALL)).await??;
        clients.push(client);
    }
    Ok(clients)
}

impl Client {
    async fn open(proxy: &Running, buffer: usize) -> io::Result<Self> {
        Ok(Self(BufReader::with_capacity(buffer, TcpStream::connect(proxy.address).await?)))
    }

    async fn tunnel(proxy: &Running, buffer: usize) -> io::Result<Self> {
        let mut client = Self::open(proxy, buffer).await?;
        if proxy.manner != Manner::Relay {
            client.ask(&format!("CONNECT {SITE}:443 HTTP/1.1\r\nHost: {SITE}:443\r\n\r\n")).await?;
        }
        Ok(client)
    }

    async fn get(&mut self, target: &str, length: usize) -> io::Result<()> {
        self.ask(&format!("GET {target} HTTP/1.1\r\nHost: {SITE}\r\nAccept: */*\r\n\r\n")).await?;
        let mut checked = 0;
        while checked < length {
            let got = self.0.fill_buf().await?;
            let due = &PATTERN[checked % PATTERN.len()..];
            let count = got.len().min(due.len());
            if count == 0 || got[..count] != due[..count] {
                return Err(io::Error::other(format!("the body is wrong after {checked} bytes")));
            }
            self.0.consume(count);
            checked += count;
        }
        Ok(())
    }

    /// Reads the response's head, which must say 200.
    async fn ask(&mut self, request: &str) -> io::Result<()> {
        self.0.write_all(request.as_bytes()).await?;
        let mut head = String::with_capacity(256);
        while self.0.read_line(&mut head).await? > "\r\n".len() {}
        match head.split(' ').nth(1) {
            Some("200") => Ok(()),
            _ => Err(io::Error::other(format!("the answer was {head:?}"))),
        }
    }
}
