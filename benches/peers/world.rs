//! The sealed machine: one public-looking address on loopback, a DNS server and a site.

use std::net::Ipv4Addr;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, io};

use hickory_proto::op::Message;
use hickory_proto::rr::{RData, Record, RecordType};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream, UdpSocket};

pub(crate) const SITE: &str = "site.example";
pub(crate) const SMALL: usize = 1024;
pub(crate) const LARGE: usize = 64 << 20;
const ADDRESS: Ipv4Addr = Ipv4Addr::new(45, 33, 10, 1);
const TTL: u32 = 60;

/// Every body is this, cut short or repeated.
pub(crate) static PATTERN: LazyLock<Vec<u8>> =
    LazyLock::new(|| (0..1 << 18).map(|n| (n % 251) as u8).collect());

/// Returns only in the namespace, where this program is the first process and takes all with it.
pub(crate) fn seal() -> io::Result<()> {
    if std::process::id() == 1 && env::var_os("PEERS_SEALED").is_some() {
        return Ok(());
    }
    // Closed connections would otherwise use up the ports, and make finding one dearer each round.
    let set_up = format!(
        "ip link set lo up && ip address add {ADDRESS}/32 dev lo && ulimit -n $(ulimit -Hn) &&
         echo 0 >/proc/sys/net/ipv4/tcp_max_tw_buckets &&
         file=$(mktemp) && echo nameserver 127.0.0.1 >$file &&
         mount --bind $file /etc/resolv.conf && rm $file && exec \"$@\""
    );
    let path = format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap_or_default());
    Err(Command::new("unshare")
        .args("--map-root-user --net --mount --pid --fork --kill-child --mount-proc".split(' '))
        .args(["sh", "-c", &set_up, "sh"])
        .args(env::args_os())
        .envs([("PEERS_SEALED", "1"), ("PATH", &path)])
        .exec())
}

pub(crate) fn two_cores() -> io::Result<[usize; 2]> {
    let allowed = sched_getaffinity(None)?;
    let cores = Vec::from_iter((0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)));
    cores.first_chunk().copied().ok_or_else(|| io::Error::other("this needs two cores"))
}

pub(crate) fn pin_to(core: usize) -> io::Result<()> {
    let mut only = CpuSet::new();
    only.set(core);
    Ok(sched_setaffinity(None, &only)?)
}

/// Starts DNS, and the site. It speaks plain HTTP on both ports: no proxy looks into a tunnel.
pub(crate) async fn serve() -> io::Result<()> {
    tokio::spawn(answer_queries(UdpSocket::bind("127.0.0.1:53").await?));
    for port in [80, 443] {
        let socket = TcpSocket::new_v4()?;
        socket.set_nodelay(true)?;
        socket.bind((ADDRESS, port).into())?;
        let listener = socket.listen(4096)?;
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(answer_requests(stream));
            }
        });
    }
    Ok(())
}

async fn answer_queries(socket: UdpSocket) -> io::Result<()> {
    let mut datagram = [0; 1500];
    loop {
        let (length, asker) = socket.recv_from(&mut datagram).await?;
        let query = Message::from_vec(&datagram[..length]).map_err(io::Error::other)?;
        let mut response = Message::response(query.id, query.op_code);
        response.metadata.recursion_available = true;
        for question in &query.queries {
            response.add_query(question.clone());
            if question.query_type() == RecordType::A {
                let address = RData::A(ADDRESS.into());
                response.add_answer(Record::from_rdata(question.name().clone(), TTL, address));
            }
        }
        socket.send_to(&response.to_vec().map_err(io::Error::other)?, asker).await?;
    }
}

async fn answer_requests(mut stream: TcpStream) -> io::Result<()> {
    let head = |length| format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n");
    let small = [head(SMALL).as_bytes(), &PATTERN[..SMALL]].concat();
    let mut request = Vec::with_capacity(1024);
    while stream.read_buf(&mut request).await? > 0 {
        if !request.ends_with(b"\r\n\r\n") {
            continue;
        }
        if request.starts_with(b"GET /large ") {
            stream.write_all(head(LARGE).as_bytes()).await?;
            for _ in 0..LARGE / PATTERN.len() {
                stream.write_all(&PATTERN).await?;
            }
        } else {
            stream.write_all(&small).await?;
        }
        if String::from_utf8_lossy(&request).contains("\nConnection: close") {
            break;
        }
        request.clear();
    }
    Ok(())
}
