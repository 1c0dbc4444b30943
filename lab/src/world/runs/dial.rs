//! Where the stand-in daemon sends a connection. It fails open and hangs where the real one does.

use std::io;
use std::net::{IpAddr, SocketAddr};

use egress_gateway::host::Host;
use futures_util::future::{Either, select};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use super::World;
use super::daemon::{Daemon, PEER_API_PORT};
use super::tailnet::{Standing, is_filtered_at_exit, is_shared};
use crate::addresses::TABLE;
use crate::net::sim::SimStream;
use crate::net::{Io, Stage};
use crate::scenario::{ExitCondition, Field};
use crate::trace::{Actor, EventKind, Part, RunEvent, Socket, field};
use crate::world::request::{self, reply};

const CONNECTED: &[u8] =
    b"HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: ts-dial\r\n\r\n";

#[derive(Clone, Copy, PartialEq)]
enum Path {
    /// Not a route of the tailnet, and the daemon says so.
    Declined,
    /// From the gateway's own machine.
    Host,
    ExitNode(usize),
    /// To an exit node's own address.
    PeerApi(usize),
    /// Into the tunnel, and no further.
    Nowhere,
}

pub(super) async fn serve(
    daemon: &Daemon,
    world: &World,
    fields: &[Field],
    socket: Socket,
    mut io: Io<SimStream>,
) -> io::Result<()> {
    let is_upgrade = field(fields, "connection").is_some_and(|value| value.contains("upgrade"))
        && field(fields, "upgrade").as_deref() == Some("ts-dial");
    let port = field(fields, "dial-port").and_then(|port| port.parse().ok());
    let Some((host, port)) = field(fields, "dial-host").zip(port).filter(|_| is_upgrade) else {
        return reply(&mut io, 400, "", b"bad ts-dial upgrade").await;
    };
    let is_for_dns =
        port == PEER_API_PORT && host.parse().is_ok_and(|ip| exit_at(world, ip).is_some());
    daemon.process.note(RunEvent::Dialling { socket, host: host.clone(), is_for_dns });
    let lose_exit = |when| !is_for_dns && delete_exit_if(daemon, world, when);

    lose_exit(ExitCondition::DeletedBeforeDial);
    let Some(ip) = resolve(daemon, world, &host).await else {
        return reply(&mut io, 502, "", b"resolve failure").await;
    };
    let to = SocketAddr::new(ip, port);
    let mut path = path(daemon, world, ip);
    note_fault_of_exit(daemon, world);
    if lose_exit(ExitCondition::DeletedDuringDial) {
        daemon.process.note(RunEvent::RouteLostInDial);
        path = Path::Host;
    }
    let opener = match path {
        Path::Declined => {
            return reply(&mut io, 200, &format!("Dial-Self: true\r\nDial-Addr: {to}\r\n"), b"")
                .await;
        }
        Path::PeerApi(exit) if is_awake(world, exit) && is_for_dns => {
            return answer_dns(world, exit, io).await;
        }
        Path::Host => &daemon.process,
        Path::ExitNode(exit) | Path::PeerApi(exit) if is_awake(world, exit) => {
            if is_filtered_at_exit(ip) && Some(ip) != TABLE.role("peer") {
                // The exit node drops it, but that it got so far is the gateway's doing.
                daemon.process.record(EventKind::Dial(Socket {
                    opener: Actor::ExitNode(exit),
                    to,
                    gateway: daemon.process.gateway(),
                    ..Socket::unnumbered()
                }));
                return hang(io).await;
            }
            &world.exit_nodes[exit].on_behalf_of(daemon.process.gateway())
        }
        _ => return hang(io).await,
    };
    let connected = match select(Box::pin(opener.connect(to)), Box::pin(io.fill_buf())).await {
        Either::Left((connected, _)) => connected,
        Either::Right(_) => return Ok(()),
    };
    let Ok(site) = connected else {
        return reply(&mut io, 502, "", b"dial failure: connection was refused").await;
    };
    io.write_all(CONNECTED).await?;
    let is_open = || {
        note_fault_of_exit(daemon, world);
        path == Path::Host
            || (self::path(daemon, world, ip) == path
                && chosen(daemon, world).is_some_and(|exit| is_awake(world, exit)))
    };
    let (from_gateway, to_gateway) = tokio::io::split(io);
    let (from_site, to_site) = tokio::io::split(Io::new(site));
    // The end of either direction ends both.
    let outward = Box::pin(carry(BufReader::new(from_gateway), to_site, &is_open));
    select(outward, Box::pin(carry(BufReader::new(from_site), to_gateway, &is_open)))
        .await
        .factor_first()
        .0
}

fn path(daemon: &Daemon, world: &World, ip: IpAddr) -> Path {
    let not_routed = if daemon.is_old { Path::Host } else { Path::Declined };
    match daemon.standing(world) {
        None => return not_routed,
        Some(Standing::Expired | Standing::Removed) => return Path::Nowhere,
        Some(Standing::Good) => {}
    }
    let condition = |exit| world.state().tailnet.exit(exit);
    if let Some(exit) = exit_at(world, ip).filter(|&exit| condition(exit) != ExitCondition::Deleted)
    {
        return Path::PeerApi(exit);
    }
    let is_lost = |exit| world.state().tailnet.is_lost(exit);
    match chosen(daemon, world).filter(|&exit| !is_lost(exit)) {
        Some(exit) => Path::ExitNode(exit),
        None if daemon.chosen_exit().is_some() && daemon.dials_past_lost_exit => Path::Host,
        None if is_shared(ip) => Path::Nowhere,
        None => not_routed,
    }
}

/// A name goes to the exit node's resolver, or without one to this machine's. Nothing is judged.
async fn resolve(daemon: &Daemon, world: &World, host: &str) -> Option<IpAddr> {
    if let Ok(ip) = host.parse() {
        return Some(ip);
    }
    match path(daemon, world, TABLE.public()) {
        Path::ExitNode(_) => world.exit_resolver.first_address(host).await,
        _ => world.machine_resolver.first_address(host).await,
    }
}

async fn answer_dns(world: &World, exit: usize, mut io: Io<SimStream>) -> io::Result<()> {
    io.write_all(CONNECTED).await?;
    let request = request::read(&mut io).await?;
    let is_dns = request.target == "/dns-query"
        && field(&request.fields, "content-type").as_deref() == Some("application/dns-message");
    let condition = world.state().tailnet.exit(exit);
    if matches!(condition, ExitCondition::DnsForbidden | ExitCondition::DnsFailing) {
        world.exit_nodes[exit].note_fault(Part::ExitNode(exit));
    }
    match condition {
        _ if !is_dns => reply(&mut io, 400, "", b"").await,
        ExitCondition::DnsForbidden => reply(&mut io, 403, "", b"DNS access denied").await,
        ExitCondition::DnsFailing => reply(&mut io, 500, "", b"DNS forwarding error").await,
        _ => match world.exit_resolver.whole_reply(request.body).await {
            Some(answer) => {
                reply(&mut io, 200, "Content-Type: application/dns-message\r\n", &answer).await
            }
            None => hang(io).await,
        },
    }
}

/// While the path is not open, bytes vanish and nobody is told.
async fn carry(
    mut from: impl AsyncBufRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    is_open: &(impl Fn() -> bool + Sync),
) -> io::Result<()> {
    loop {
        let bytes = from.fill_buf().await?;
        let count = bytes.len();
        if count == 0 {
            return Ok(());
        }
        if is_open() {
            to.write_all(bytes).await?;
        }
        from.consume(count);
    }
}

async fn hang(mut io: Io<SimStream>) -> io::Result<()> {
    tokio::io::copy_buf(&mut io, &mut tokio::io::sink()).await.map(drop)
}

fn delete_exit_if(daemon: &Daemon, world: &World, condition: ExitCondition) -> bool {
    let due = chosen(daemon, world).filter(|&exit| world.state().tailnet.exit(exit) == condition);
    let Some(exit) = due else { return false };
    daemon.process.note_fault(Part::ExitNode(exit));
    world.state().tailnet.set_exit(exit, ExitCondition::Deleted, daemon.process.now());
    true
}

/// For when the daemon has traffic for its exit node.
fn note_fault_of_exit(daemon: &Daemon, world: &World) {
    let Some(exit) = chosen(daemon, world) else { return };
    if !is_awake(world, exit) || world.state().tailnet.is_lost(exit) {
        daemon.process.note_fault(Part::ExitNode(exit));
    }
}

fn chosen(daemon: &Daemon, world: &World) -> Option<usize> {
    let id = daemon.chosen_exit()?;
    world.plan.exit_nodes.iter().position(|node| node.id == id)
}

fn exit_at(world: &World, ip: IpAddr) -> Option<usize> {
    world.plan.exit_nodes.iter().position(|node| node.address == ip)
}

fn is_awake(world: &World, exit: usize) -> bool {
    let condition = world.state().tailnet.exit(exit);
    !matches!(condition, ExitCondition::Offline | ExitCondition::Asleep | ExitCondition::KeyExpired)
}
