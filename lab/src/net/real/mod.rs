//! Real sockets, inside the sealed namespace, where every address is this machine's.
//!
//! A site listens at each address that a case comes to name. A dial to any other is refused, and
//! the packet tap sees it all the same.
#![expect(clippy::disallowed_methods, reason = "this is the lab's real side")]

mod processes;
mod socket;
mod tap;
mod witness;

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use egress_gateway::host::Host;
use egress_gateway::os::Os;
use tokio::net::{UdpSocket, UnixStream};
use tokio::sync::mpsc;

pub(crate) use processes::other_processes;
pub(crate) use witness::Witness;

use super::{Pace, Stage};
use crate::addresses::{PROXY_PORT, TABLE, arrival};
use crate::scenario::Outages;
use crate::trace::{Actor, EventKind};
use socket::{Accepted, RealListener, RealStream};

/// Where a subject is told to listen.
pub(crate) const SUBJECT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), PROXY_PORT);
const MAX_SETTLING_ROUNDS: usize = 100;

/// One actor's place in one case.
#[derive(Clone)]
pub(crate) struct Real {
    actor: Actor,
    os: Os,
    case: Arc<Case>,
}

struct Case {
    witness: Arc<Witness>,
    outages: Outages,
    named: Mutex<Named>,
    visitors: mpsc::UnboundedSender<Accepted>,
    for_sites: Mutex<Option<mpsc::UnboundedReceiver<Accepted>>>,
}

#[derive(Default)]
struct Named {
    addresses: BTreeSet<IpAddr>,
    ports: BTreeSet<u16>,
    listening: BTreeSet<SocketAddr>,
}

impl Real {
    /// The browser's place in a new case. It must be used inside a runtime that ends with the case.
    pub(crate) fn new(witness: Arc<Witness>, outages: Outages) -> Self {
        let (visitors, for_sites) = mpsc::unbounded_channel();
        let case = Case {
            witness,
            outages,
            named: Mutex::default(),
            visitors,
            for_sites: Mutex::new(Some(for_sites)),
        };
        Self { actor: Actor::Client, os: Os::default(), case: Arc::new(case) }
    }

    pub(crate) fn as_actor(&self, actor: Actor) -> Self {
        Self { actor, ..self.clone() }
    }

    /// Puts a site at each of these addresses on each port asked for so far, and the other way round.
    pub(crate) fn name(
        &self,
        addresses: impl IntoIterator<Item = IpAddr>,
        ports: impl IntoIterator<Item = u16>,
    ) {
        let Named { addresses: all_addresses, ports: all_ports, listening } =
            &mut *self.case.named.lock().unwrap_or_else(PoisonError::into_inner);
        for ip in addresses.into_iter().map(|ip| arrival((ip, 0).into()).ip()) {
            self.case.witness.claim(ip);
            all_addresses.insert(ip);
        }
        all_ports.extend(ports);
        for at in all_addresses
            .iter()
            .flat_map(|&ip| all_ports.iter().map(move |&port| SocketAddr::new(ip, port)))
        {
            // An address that cannot be bound, such as a multicast one, cannot be dialled either.
            if listening.insert(at) {
                let _ = socket::accept_into(at, &self.case.outages, self.case.visitors.clone());
            }
        }
    }
}

impl Host for Real {
    type Stream = RealStream;
    type Listener = RealListener;
    type Datagrams = <Os as Host>::Datagrams;
    type LocalListener = <Os as Host>::LocalListener;
    type Log = <Os as Host>::Log;
    type Signals = <Os as Host>::Signals;
    type System = Os;

    fn system(&self) -> &Os {
        &self.os
    }

    async fn connect_locally(&self, path: &Path) -> io::Result<RealStream> {
        Ok(RealStream::local(self, UnixStream::connect(path).await?))
    }

    fn now(&self) -> Duration {
        self.os.now()
    }

    fn date(&self) -> SystemTime {
        self.os.date()
    }

    fn sleep_until(&self, moment: Duration) -> impl Future<Output = ()> + Send {
        // tokio would round a pause of nothing up to a millisecond.
        let pause = (moment > self.now()).then(|| self.os.sleep_until(moment));
        async move {
            if let Some(pause) = pause {
                pause.await;
            }
        }
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.os.spawn(task);
    }

    fn listen(&self, on: SocketAddr) -> io::Result<(RealListener, SocketAddr)> {
        let (sender, visitors) = mpsc::unbounded_channel();
        socket::accept_into(on, &self.case.outages, sender)?;
        Ok((RealListener::new(self.clone(), visitors), on))
    }

    async fn connect(&self, to: SocketAddr) -> io::Result<RealStream> {
        let at_gateway = self.actor == Actor::Client && to.ip() == TABLE.proxy().ip();
        RealStream::connect(
            self,
            to,
            if at_gateway { SocketAddr::new(SUBJECT.ip(), to.port()) } else { to },
        )
        .await
    }

    fn random(&self) -> u64 {
        self.os.random()
    }

    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.os.read_file(path)
    }

    fn owns(&self, ip: IpAddr) -> bool {
        self.os.owns(ip)
    }

    fn open_log(&self, path: Option<&Path>) -> io::Result<Self::Log> {
        self.os.open_log(path)
    }

    fn report(&self, message: &str) {
        self.os.report(message);
    }

    fn signals(&self) -> io::Result<Self::Signals> {
        self.os.signals()
    }

    fn listen_locally(&self, path: &Path) -> io::Result<Self::LocalListener> {
        self.os.listen_locally(path)
    }

    fn datagrams(&self, peer: SocketAddr) -> io::Result<Self::Datagrams> {
        self.os.datagrams(peer)
    }
}

impl Stage for Real {
    type Inbox = UdpSocket;

    const PACE: Pace = Pace {
        timeout: Duration::from_secs(2),
        aftermath: Duration::ZERO,
        long_aftermath: Duration::ZERO,
    };

    fn record(&self, what: EventKind) {
        // What came before this event belongs to whoever knew the address before it.
        self.case.witness.catch_up();
        match &what {
            EventKind::Asked(asked) => {
                self.name(asked.literals(), asked.origins.iter().map(|origin| origin.port))
            }
            EventKind::Answer { name, addresses, .. } if self.case.witness.is_current(name) => {
                self.name(addresses.iter().copied(), [])
            }
            _ => {}
        }
        self.case.witness.record(what);
    }

    /// Waits until the subject has twice been seen asleep, with nothing happening in between.
    async fn settle(&self) {
        let mut last_seen = None;
        for _ in 0..MAX_SETTLING_ROUNDS {
            self.sleep(Duration::from_micros(500)).await;
            let seen =
                (!processes::is_any_other_process_busy()).then(|| self.case.witness.catch_up());
            if seen.is_some() && std::mem::replace(&mut last_seen, seen) == seen {
                return;
            }
        }
    }

    fn spawn_in_own_lane(&self, _: impl Future<Output = ()> + Send + 'static) {
        unreachable!("a case in which clients act at once is unsupported on real sockets");
    }

    fn listen_everywhere(&self) -> io::Result<RealListener> {
        let visitors = self.case.for_sites.lock().unwrap_or_else(PoisonError::into_inner).take();
        Ok(RealListener::new(self.clone(), visitors.ok_or(io::ErrorKind::AddrInUse)?))
    }

    fn dialled(stream: &RealStream) -> SocketAddr {
        stream.dialled()
    }

    fn inbox(&self, on: SocketAddr) -> io::Result<UdpSocket> {
        let socket = std::net::UdpSocket::bind(on)?;
        socket.set_nonblocking(true)?;
        UdpSocket::from_std(socket)
    }
}

impl super::Inbox for UdpSocket {
    async fn receive_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.recv_from(buffer).await
    }

    async fn send_to(&self, datagram: &[u8], to: SocketAddr) -> io::Result<()> {
        UdpSocket::send_to(self, datagram, to).await.map(drop)
    }
}
