//! What the sockets of a simulation carried, as packets that Wireshark opens.
//!
//! The bytes, destinations and times are the real ones. The framing is made up, since the simulator
//! carries every connection between the same two addresses.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use etherparse::PacketBuilder;
use pcap_file::DataLink;
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapWriter};

use super::{Actor, EventKind, Socket, Transport};
use crate::addresses::TABLE;
use crate::scenario::START_DATE;

const MAX_SEGMENT: usize = 32 * 1024;
const FIRST_PORT: u32 = 32_768;
const TTL: u8 = 64;

/// Something that one end of a socket did.
#[derive(Debug)]
pub struct Signal {
    /// When.
    pub at: Duration,
    /// On which socket.
    pub socket: Socket,
    /// Whether it was the end that opened it.
    pub is_from_opener: bool,
    /// What it did.
    pub part: Part,
}

/// The kinds of thing that an end does.
#[derive(Debug, PartialEq)]
#[expect(missing_docs, reason = "the names are TCP's")]
pub enum Part {
    Syn,
    Data(Vec<u8>),
    Fin,
    Reset,
}

impl Signal {
    /// For the events that open and close a connection.
    pub fn of(at: Duration, what: &EventKind) -> Option<Self> {
        let (&socket, is_from_opener, part) = match what {
            EventKind::Dial(socket) => (socket, true, Part::Syn),
            EventKind::Connected(socket) => (socket, false, Part::Syn),
            EventKind::Rejected(socket) => (socket, false, Part::Reset),
            EventKind::Closed { socket, by, is_reset, .. } => {
                (socket, *by == socket.opener, if *is_reset { Part::Reset } else { Part::Fin })
            }
            _ => return None,
        };
        (socket.transport == Transport::Tcp).then_some(Self { at, socket, is_from_opener, part })
    }
}

/// Writes packets as they happen, since a case can carry more bytes than fit in memory.
pub struct Writer {
    file: PcapWriter<BufWriter<File>>,
    /// Each socket's next sequence numbers, the opener's first.
    numbers: BTreeMap<u32, [u32; 2]>,
    /// The first error. Nothing is written after it.
    outcome: io::Result<()>,
}

impl Writer {
    /// Writes the file's header.
    pub fn new(file: File) -> io::Result<Self> {
        let header = PcapHeader { datalink: DataLink::RAW, ..PcapHeader::default() };
        let file = PcapWriter::with_header(BufWriter::new(file), header).map_err(cause)?;
        Ok(Self { file, numbers: BTreeMap::new(), outcome: Ok(()) })
    }

    /// Adds a signal's packets. Unix sockets have none.
    pub fn write(&mut self, signal: &Signal) {
        if self.outcome.is_ok() && signal.socket.transport != Transport::Unix {
            self.outcome = self.try_write(signal);
        }
    }

    /// Flushes the file, and reports whether all of it was written.
    pub fn finish(self) -> io::Result<()> {
        self.outcome?;
        self.file.into_inner().flush()
    }

    fn try_write(&mut self, signal: &Signal) -> io::Result<()> {
        let pieces = match &signal.part {
            Part::Data(bytes) => Vec::from_iter(bytes.chunks(MAX_SEGMENT)),
            _ => vec![&[][..]],
        };
        let numbers = self.numbers.entry(signal.socket.number).or_default();
        for piece in pieces {
            let bytes = packet(signal, piece, numbers)?;
            let packet =
                PcapPacket::new(START_DATE + signal.at, bytes.len() as u32, Cow::Owned(bytes));
            self.file.write_packet(&packet.map_err(io::Error::other)?).map_err(cause)?;
        }
        Ok(())
    }
}

/// The library's own message would hide that the disk is full.
fn cause(error: impl std::error::Error) -> io::Error {
    io::Error::other(error.source().map_or(error.to_string(), ToString::to_string))
}

fn packet(signal: &Signal, payload: &[u8], numbers: &mut [u32; 2]) -> io::Result<Vec<u8>> {
    let Signal { socket, is_from_opener, part, .. } = signal;
    let (from, to) =
        if *is_from_opener { (source(socket), socket.to) } else { (socket.to, source(socket)) };
    let ip = match (from.ip(), to.ip()) {
        (IpAddr::V4(from), IpAddr::V4(to)) => PacketBuilder::ipv4(from.octets(), to.octets(), TTL),
        (from, to) => {
            let [from, to] = [from, to].map(|ip| match ip {
                IpAddr::V4(ip) => ip.to_ipv6_mapped().octets(),
                IpAddr::V6(ip) => ip.octets(),
            });
            PacketBuilder::ipv6(from, to, TTL)
        }
    };
    let mut bytes = Vec::new();
    if socket.transport == Transport::Udp {
        ip.udp(from.port(), to.port()).write(&mut bytes, payload).map_err(io::Error::other)?;
        return Ok(bytes);
    }
    let own = usize::from(!is_from_opener);
    let other = usize::from(*is_from_opener);
    let tcp = ip.tcp(from.port(), to.port(), numbers[own], u16::MAX);
    let tcp = match part {
        Part::Syn if *is_from_opener => tcp.syn(),
        Part::Syn => tcp.syn().ack(numbers[other]),
        Part::Data(_) => tcp.psh().ack(numbers[other]),
        Part::Fin => tcp.fin().ack(numbers[other]),
        Part::Reset => tcp.rst().ack(numbers[other]),
    };
    numbers[own] = numbers[own]
        .wrapping_add(payload.len() as u32 + u32::from(matches!(part, Part::Syn | Part::Fin)));
    tcp.write(&mut bytes, payload).map_err(io::Error::other).map(|()| bytes)
}

fn source(socket: &Socket) -> SocketAddr {
    let ip = match socket.opener {
        Actor::Client => Ipv4Addr::new(192, 0, 2, 1).into(),
        Actor::ExitNode(index) => Ipv4Addr::new(198, 51, 100, 1 + index as u8).into(),
        Actor::Upstream => TABLE.upstream().ip(),
        _ => TABLE.gateway(socket.gateway),
    };
    SocketAddr::new(ip, (FIRST_PORT + socket.number % FIRST_PORT) as u16)
}
