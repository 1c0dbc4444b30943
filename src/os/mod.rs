//! [`Host`] on a real machine, inside a tokio runtime.
#![expect(clippy::disallowed_methods, reason = "this is the real side of the seam")]

mod files;
mod local;
mod lock;
mod log;
mod process;
mod program;
mod socket;
#[cfg(target_os = "linux")]
mod splice;
mod store;
mod system;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::time::{Duration, SystemTime};

use tokio::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};
use tokio::time::Instant;

pub use files::read_at_most;
pub use program::become_tied_to;

use crate::host::{Host, Log};
use local::LocalListener;
use log::OsLog;
use process::OsSignals;

const BACKLOG: u32 = 4096;
const MAX_FILE_MIB: u64 = 64;

/// The machine that this process runs on.
#[derive(Clone, Copy, Debug)]
pub struct Os {
    started: Instant,
    is_wrapper: bool,
}

impl Os {
    /// For a process that stands around one command. That gets its input and output, a terminal's
    /// Ctrl-C, and its immunity to SIGHUP.
    pub fn wrapper() -> Self {
        Self { is_wrapper: true, ..Self::default() }
    }
}

impl Default for Os {
    fn default() -> Self {
        Self { started: Instant::now(), is_wrapper: false }
    }
}

impl Host for Os {
    type Stream = TcpStream;
    type Listener = TcpListener;
    type Datagrams = UdpSocket;
    type LocalListener = LocalListener;
    type Log = OsLog;
    type Signals = OsSignals;
    type System = Self;

    fn system(&self) -> &Self {
        self
    }

    fn now(&self) -> Duration {
        self.started.elapsed()
    }

    fn date(&self) -> SystemTime {
        SystemTime::now()
    }

    fn sleep_until(&self, moment: Duration) -> impl Future<Output = ()> + Send {
        tokio::time::sleep_until(self.started + moment)
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(task);
    }

    fn random(&self) -> u64 {
        rand::random()
    }

    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        read_at_most(std::fs::File::open(path)?, MAX_FILE_MIB)
    }

    fn open_log(&self, path: Option<&Path>) -> io::Result<OsLog> {
        path.map_or_else(OsLog::standard_output, OsLog::open)
    }

    fn report(&self, message: &str) {
        // Standard error may be the same stalled pipe as the log.
        let _ = OsLog::inherited(io::stderr())
            .and_then(|mut log| log.append(format!("{message}\n").as_bytes()));
    }

    fn signals(&self) -> io::Result<OsSignals> {
        OsSignals::install(self.is_wrapper)
    }

    fn owns(&self, ip: IpAddr) -> bool {
        // Asked each time, because addresses come and go. Any other error counts as a yes.
        !std::net::UdpSocket::bind((ip, 0))
            .is_err_and(|error| error.kind() == io::ErrorKind::AddrNotAvailable)
    }

    fn listen(&self, on: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
        let socket = if on.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        socket.set_reuseaddr(true)?;
        // Accepted connections inherit it.
        socket::tune(&socket)?;
        socket.bind(on)?;
        let address = socket.local_addr()?;
        Ok((socket.listen(BACKLOG)?, address))
    }

    fn listen_locally(&self, path: &Path) -> io::Result<LocalListener> {
        LocalListener::bind(path)
    }

    async fn connect(&self, to: SocketAddr) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(to).await?;
        socket::tune(&stream)?;
        Ok(stream)
    }

    async fn connect_locally(&self, path: &Path) -> io::Result<TcpStream> {
        let socket =
            std::os::fd::OwnedFd::from(tokio::net::UnixStream::connect(path).await?.into_std()?);
        // A `Stream` only reads, writes, splices and shuts down, which is the same on any stream socket.
        TcpStream::from_std(socket.into())
    }

    fn datagrams(&self, peer: SocketAddr) -> io::Result<UdpSocket> {
        let any: IpAddr = match peer {
            SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let socket = std::net::UdpSocket::bind((any, 0))?;
        socket.connect(peer)?;
        socket.set_nonblocking(true)?;
        UdpSocket::from_std(socket)
    }
}
