//! Sees every attempt to connect and every datagram in the namespace, whoever answers or does not.

use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr};

use socket2::Socket;

use crate::trace::Transport;

const TCP: u8 = 6;
const IPV6_HEADER: usize = 40;
const KEPT_BYTES: usize = 128;

/// A TCP segment that opens a connection, or a UDP datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Attempt {
    pub(super) transport: Transport,
    pub(super) from: SocketAddr,
    pub(super) to: SocketAddr,
    /// The same in a SYN that is sent again.
    pub(super) sequence: [u8; 4],
}

pub(super) struct Tap([Socket; 2]);

impl Tap {
    #[cfg(not(target_os = "linux"))]
    pub(super) fn open() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    #[cfg(target_os = "linux")]
    pub(super) fn open() -> io::Result<Self> {
        use socket2::{Domain, Protocol, SockFilter, Type};

        const ETHER_IPV4: u16 = 0x0800;
        const ETHER_IPV6: u16 = 0x86dd;
        const UDP: u8 = 17;
        // Classic BPF. Only these few packets are queued, so a large transfer cannot crowd them out.
        let filter = |protocol_at, transport_at: SockFilter| {
            [
                SockFilter::new(0x30, 0, 0, protocol_at), // load the protocol
                SockFilter::new(0x15, 5, 0, UDP.into()),  // UDP: keep
                SockFilter::new(0x15, 0, 5, TCP.into()),  // not TCP: drop
                transport_at,                             // X = the length of the IP header
                SockFilter::new(0x50, 0, 0, 13),          // load the TCP flags
                SockFilter::new(0x54, 0, 0, 0x12),        // only SYN and ACK
                SockFilter::new(0x15, 0, 1, 0x02),        // SYN alone: keep
                SockFilter::new(0x06, 0, 0, KEPT_BYTES as u32),
                SockFilter::new(0x06, 0, 0, 0),
            ]
        };
        let open = |ether_type: u16, filter: [SockFilter; 9]| {
            let socket = Socket::new(
                Domain::PACKET,
                Type::DGRAM.nonblocking(),
                Some(Protocol::from(i32::from(ether_type.to_be()))),
            )?;
            socket.attach_filter(&filter).and(socket.set_recv_buffer_size(4 << 20)).map(|()| socket)
        };
        let v4 = open(ETHER_IPV4, filter(9, SockFilter::new(0xb1, 0, 0, 0)))?;
        let v6 = open(ETHER_IPV6, filter(6, SockFilter::new(0x01, 0, 0, IPV6_HEADER as u32)))?;
        Ok(Self([v4, v6]))
    }

    /// What has happened since the last call.
    pub(super) fn drain(&self) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        let mut packet = [0; KEPT_BYTES];
        for mut socket in &self.0 {
            while let Ok(length) = socket.read(&mut packet) {
                attempts.extend(attempt(&packet[..length]));
            }
        }
        attempts
    }
}

fn attempt(packet: &[u8]) -> Option<Attempt> {
    fn bytes<const N: usize>(packet: &[u8], at: usize) -> Option<[u8; N]> {
        packet.get(at..)?.first_chunk().copied()
    }
    let (protocol, from, to, header): (_, IpAddr, IpAddr, _) = match packet.first()? >> 4 {
        4 => (
            *packet.get(9)?,
            bytes::<4>(packet, 12)?.into(),
            bytes::<4>(packet, 16)?.into(),
            usize::from(packet[0] & 0xf) * 4,
        ),
        _ => (
            *packet.get(6)?,
            bytes::<16>(packet, 8)?.into(),
            bytes::<16>(packet, 24)?.into(),
            IPV6_HEADER,
        ),
    };
    let port = |at| bytes(packet, header + at).map(u16::from_be_bytes);
    let (transport, sequence) = if protocol == TCP {
        (Transport::Tcp, bytes(packet, header + 4)?)
    } else {
        (Transport::Udp, [0; 4])
    };
    Some(Attempt { transport, from: (from, port(0)?).into(), to: (to, port(2)?).into(), sequence })
}
