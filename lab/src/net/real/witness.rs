//! The traces of all the cases that one life of a subject serves.
//!
//! A subject may act late. So a query goes to the case whose suffix it has, and a socket to the
//! last case that named its address.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use socket2::{Domain, Type};

use super::tap::{Attempt, Tap};
use crate::addresses::TABLE;
use crate::trace::{Actor, EventKind, Socket, Trace, Transport};

pub(crate) struct Witness(Mutex<State>);

struct State {
    tap: Tap,
    cases: Vec<Case>,
    last_to_name: HashMap<IpAddr, usize>,
    /// The lab's own connections whose SYN has not been seen yet, by source port and destination.
    own: HashMap<(u16, SocketAddr), Socket>,
    opened: HashMap<(u16, SocketAddr), Socket>,
    seen: HashSet<Attempt>,
    sockets: u32,
    events: usize,
    /// The audit log and standard error of our own gateway.
    output: Option<[Tail; 2]>,
}

struct Case {
    trace: Trace,
    began: Instant,
    suffix: Option<String>,
    services: Vec<SocketAddr>,
}

/// A file that is being written, and its last, unfinished line.
struct Tail(File, Vec<u8>);

impl Witness {
    pub(crate) fn new() -> io::Result<Self> {
        let (cases, last_to_name, own, opened, seen, output) = Default::default();
        Ok(Self(Mutex::new(State {
            tap: Tap::open()?,
            cases,
            last_to_name,
            own,
            opened,
            seen,
            sockets: 0,
            events: 0,
            output,
        })))
    }

    /// What the subject did before its first case, such as its start, belongs to none.
    pub(crate) fn begin_case(&self, suffix: Option<String>, services: Vec<SocketAddr>) {
        let state = &mut *self.state();
        state.catch_up();
        state.cases.push(Case { trace: Trace::default(), began: Instant::now(), suffix, services });
    }

    /// From now on, also records what is written to these two files.
    pub(crate) fn follow(&self, log: File, errors: File) {
        let state = &mut *self.state();
        state.catch_up();
        state.output = Some([log, errors].map(|file| Tail(file, Vec::new())));
    }

    pub(crate) fn take_traces(&self) -> Vec<Trace> {
        let state = &mut *self.state();
        state.catch_up();
        state.cases.drain(..).map(|case| case.trace).collect()
    }

    /// Whether the client of the current case has given up waiting for anything.
    pub(crate) fn has_given_up(&self) -> bool {
        self.state().cases.last().is_some_and(|case| case.trace.has_given_up())
    }

    /// Records what the tap and the output have for it. Returns a count of all events so far.
    pub(crate) fn catch_up(&self) -> usize {
        self.state().catch_up()
    }

    /// A connection of the lab's own that belongs to no case.
    pub(crate) fn connect_unrecorded(
        &self,
        to: SocketAddr,
        limit: Duration,
    ) -> io::Result<TcpStream> {
        let stream = socket2::Socket::new(Domain::for_address(to), Type::STREAM, None)?;
        stream.bind(&SocketAddr::new(to.ip(), 0).into())?;
        let port = stream.local_addr()?.as_socket().map_or(0, |own| own.port());
        self.expect_own(port, to, self.new_socket(Actor::Client, to, Transport::Tcp));
        stream.connect_timeout(&to.into(), limit).map(|()| stream.into())
    }

    /// Our gateway has stopped. The kernel has closed whatever it left.
    pub(crate) fn note_exit(&self) {
        let state = &mut *self.state();
        state.catch_up();
        state.record(EventKind::Exited { tasks: 0, sockets: 0 });
    }

    pub(super) fn record(&self, what: EventKind) {
        self.state().record(what);
    }

    /// From now on, a dial to this address belongs to the current case.
    pub(crate) fn claim(&self, ip: IpAddr) {
        let state = &mut *self.state();
        state.last_to_name.insert(ip.to_canonical(), state.cases.len() - 1);
    }

    pub(super) fn is_current(&self, name: &str) -> bool {
        let state = self.state();
        state.case_of_name(name).is_none_or(|index| index + 1 == state.cases.len())
    }

    pub(super) fn new_socket(&self, opener: Actor, to: SocketAddr, transport: Transport) -> Socket {
        self.state().new_socket(opener, to, transport)
    }

    pub(super) fn expect_own(&self, from_port: u16, to: SocketAddr, socket: Socket) {
        let state = &mut *self.state();
        state.catch_up();
        state.own.insert((from_port, to), socket);
    }

    /// The socket that an accepted connection was opened as.
    pub(super) fn socket_from(&self, from_port: u16, to: SocketAddr) -> Socket {
        let state = &mut *self.state();
        state.catch_up();
        state
            .opened
            .get(&(from_port, to))
            .copied()
            .unwrap_or_else(|| state.dial(to, Transport::Tcp))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn catch_up(&mut self) -> usize {
        // Whatever was logged before these attempts is in the output by now, and goes first.
        let attempts = self.tap.drain();
        self.read_output();
        for attempt @ Attempt { transport, from, to, .. } in attempts {
            if self.cases.is_empty()
                || from == TABLE.resolver()
                || (transport == Transport::Tcp && !self.seen.insert(attempt))
            {
                continue;
            }
            let own = (transport == Transport::Tcp)
                .then(|| self.own.remove(&(from.port(), to)))
                .flatten();
            let socket = own.unwrap_or_else(|| self.dial(to, transport));
            self.opened.insert((from.port(), to), socket);
        }
        self.events
    }

    fn read_output(&mut self) {
        if let Some([log, errors]) =
            self.output.as_mut().map(|tails| tails.each_mut().map(Tail::new_lines))
        {
            log.lines().for_each(|line| self.record(EventKind::Logged(line.to_owned())));
            // An error takes several lines, and is one message.
            let (before, error) = errors.split_at(errors.find("error").unwrap_or(errors.len()));
            for message in [before, error].into_iter().filter(|message| !message.is_empty()) {
                self.record(EventKind::Reported(message.trim_end().to_owned()));
            }
        }
    }

    fn dial(&mut self, to: SocketAddr, transport: Transport) -> Socket {
        let socket = self.new_socket(Actor::Gateway, to, transport);
        self.record(EventKind::Dial(socket));
        socket
    }

    fn new_socket(&mut self, opener: Actor, to: SocketAddr, transport: Transport) -> Socket {
        self.sockets += 1;
        let is_to_service = self.cases.last().is_some_and(|case| case.services.contains(&to));
        Socket { number: self.sockets, opener, to, transport, is_to_service, gateway: 0 }
    }

    fn record(&mut self, what: EventKind) {
        let earlier = match &what {
            EventKind::Dial(socket) if socket.is_egress() => {
                self.last_to_name.get(&socket.to.ip()).copied()
            }
            EventKind::Query { name, .. } | EventKind::Answer { name, .. } => {
                self.case_of_name(name)
            }
            _ => None,
        };
        self.events += 1;
        if let Some(case) =
            earlier.or(self.cases.len().checked_sub(1)).and_then(|index| self.cases.get_mut(index))
        {
            case.trace.record(case.began.elapsed(), 0, what);
        }
    }

    fn case_of_name(&self, name: &str) -> Option<usize> {
        self.cases
            .iter()
            .rposition(|case| case.suffix.as_ref().is_some_and(|suffix| name.contains(suffix)))
    }
}

impl Tail {
    fn new_lines(&mut self) -> String {
        let Self(file, unread) = self;
        let _ = file.read_to_end(unread);
        let whole = unread.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        String::from_utf8_lossy(unread.drain(..whole).as_slice()).into_owned()
    }
}
