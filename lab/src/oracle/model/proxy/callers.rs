//! Connections that are not the proxy's clients: the operator's, and those that are turned away.
//! Each kind has a fixed number of places (CAP-6).

use std::time::Duration;

use super::connection::Connection;
use super::deadline::{Cause, require};
use super::life::Life;
use super::places::Places;
use super::received::Received;
use super::socket::{Call, Moment, Pipe};
use crate::addresses::{MONITOR_PORT, PROXY_PORT};
use crate::trace::SyscallKind;

const MAX_CONNECTIONS: usize = 256;
/// For a caller to send its request, and again for it to take the answer and close.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// A connection to the control socket or the monitor.
struct Caller<'a> {
    pipe: &'a Pipe<'a>,
    /// From when its request was worked on, or [`Moment::NEVER`].
    asked: Moment,
    /// When its answer began, or [`Moment::NEVER`].
    answered: Moment,
    /// When it was seen to close its side behind a `GET`, or [`Moment::NEVER`].
    given_up: Moment,
    evicted: Moment,
}

impl Life<'_> {
    /// A caller keeps its connection until it has had its time, or a new one needs its place.
    pub(super) fn check_callers(&self) -> Result<(), String> {
        let stop = self.stop_signals.first().unwrap_or(&self.end);
        // A link that is down refuses callers too.
        if let Some(rejected) = self.rejections.first()
            && rejected < stop
            && !self.script.has_network()
        {
            return Err(format!("the gateway had to listen, but refused a caller at {rejected}"));
        }
        let at_monitor = |pipe: &Pipe<'_>| pipe.traffic.socket.to.port() == MONITOR_PORT;
        let pipes = Vec::from_iter(self.pipes.values().filter(|pipe| self.is_callers(pipe)));
        for is_monitor in [false, true] {
            let own = pipes.iter().filter(|pipe| at_monitor(pipe) == is_monitor);
            let mut callers = Vec::from_iter(own.map(|pipe| Caller::of(self, pipe)));
            callers.sort_by_key(|caller| caller.pipe.opened());
            share_places(&mut callers);
            for caller in &callers {
                let opened = caller.pipe.opened();
                let result = self.check_caller(caller);
                result.map_err(|why| format!("for the caller that came at {opened}, {why}"))?;
            }
        }
        Ok(())
    }

    /// A client goes untold exactly while 256 others are being told why they are turned away.
    pub(super) fn check_turned_away(
        &self,
        connections: &[Connection<'_>],
        places: &Places,
    ) -> Result<(), String> {
        let mut being_told = Vec::new();
        for (Connection { pipe, .. }, place) in connections.iter().zip(&places.all) {
            let is_turned_away = place.is_turned_away || !self.lets_in(pipe);
            if !is_turned_away || pipe.calls.len() == 1 {
                continue;
            }
            being_told.retain(|&closed| closed > pipe.opened());
            let count = being_told.len();
            require(pipe.has_no_task() == (count >= MAX_CONNECTIONS), || {
                format!(
                    "a client is closed at once exactly while {MAX_CONNECTIONS} are being turned away, but at {} it was otherwise with {count}",
                    pipe.opened()
                )
            })?;
            being_told.push(pipe.closed());
        }
        Ok(())
    }

    fn is_callers(&self, pipe: &Pipe<'_>) -> bool {
        let is_accepted = pipe.calls[0].kind == SyscallKind::Accepted;
        let is_known = self.script.runs.is_none() || self.control_sockets.contains(&pipe.number());
        is_accepted && is_known && pipe.traffic.socket.to.port() != PROXY_PORT
    }

    fn check_caller(&self, caller: &Caller<'_>) -> Result<(), String> {
        let Caller { pipe, asked, answered, evicted, .. } = *caller;
        let mut causes = vec![self.due("evicted", evicted.at)];
        if answered != Moment::NEVER {
            let is_gone = |call: &Call| call.is_end_of_input() || call.is_failure();
            causes.push(self.due("gone", pipe.next(answered, is_gone).at));
            causes.push(self.due("timeout", answered.at + TIME_LIMIT));
        } else if asked == Moment::NEVER && pipe.is_kept() {
            causes.push(self.due_after("timeout", pipe.opened().at, TIME_LIMIT));
        }
        if let Some(stop) = self.stop_signals.first() {
            causes.push(Cause { from: stop.at, ..Cause::at_any_time("shutdown") });
        }
        self.explain(&causes, pipe.closed()).map(drop)
    }
}

impl<'a> Caller<'a> {
    fn of(life: &Life<'_>, pipe: &'a Pipe<'a>) -> Self {
        let read = Received::of(life, pipe);
        let given_up = match read.head.method {
            "GET" => pipe.next(read.moment, Call::is_end_of_input),
            _ => Moment::NEVER,
        };
        Self { pipe, asked: read.moment, answered: read.answered, given_up, evicted: Moment::NEVER }
    }

    fn is_busy(&self, now: Moment) -> bool {
        (self.asked..self.answered.min(self.given_up)).contains(&now)
    }
}

/// At the limit, a new one replaces the oldest whose request is not being worked on, or was given up.
fn share_places(callers: &mut [Caller<'_>]) {
    if callers.len() <= MAX_CONNECTIONS {
        return;
    }
    let mut placed = Vec::<usize>::new();
    for index in 0..callers.len() {
        let now = callers[index].pipe.opened();
        placed.retain(|&other| callers[other].pipe.closed() > now);
        placed.push(index);
        if placed.len() > MAX_CONNECTIONS
            && let Some(oldest) = placed.iter().position(|&other| !callers[other].is_busy(now))
        {
            callers[placed.remove(oldest)].evicted = now;
        }
    }
}
