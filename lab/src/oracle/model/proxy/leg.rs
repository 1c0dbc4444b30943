//! One attempt to reach a site: directly, by an upstream proxy, or by a daemon.

use std::net::SocketAddr;

use super::http::{Author, Flaw, Head};
use super::socket::{Call, Moment, Pipe};
use crate::addresses::TABLE;
use crate::trace::{SyscallKind, Transport};

#[derive(Clone, Copy)]
pub(super) struct Leg<'a> {
    pub(super) pipe: &'a Pipe<'a>,
    pub(super) way: Way,
    /// `None` until a next hop has been told.
    pub(super) target: Option<SocketAddr>,
    /// When it was decided, and the failure's reason if it did not get through.
    pub(super) result: Option<(Moment, Result<(), &'static str>)>,
    /// How many bytes were for a next hop, and not for the site.
    pub(super) head_written: usize,
    pub(super) head_read: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    Direct,
    Upstream,
    Daemon,
}

impl<'a> Leg<'a> {
    /// `None` for a question to a resolver, or to a daemon about itself.
    pub(super) fn of(pipe: &'a Pipe<'a>) -> Option<Self> {
        let socket = pipe.traffic.socket;
        let way = match socket.transport {
            _ if TABLE.is_name_server(socket.to) => return None,
            Transport::Unix => Way::Daemon,
            _ if socket.is_to_service => Way::Upstream,
            _ => Way::Direct,
        };
        let mut leg = Self {
            pipe,
            way,
            target: None,
            result: None,
            head_written: usize::MAX,
            head_read: usize::MAX,
        };
        if way == Way::Direct {
            let result = pipe.calls.get(1).and_then(|call| match call.kind {
                SyscallKind::Connected => Some((call.moment, Ok(()))),
                SyscallKind::Rejected => Some((call.moment, Err("connection_refused"))),
                _ => None,
            });
            return Some(Self {
                target: Some(socket.to),
                result,
                head_written: 0,
                head_read: 0,
                ..leg
            });
        }
        if let Ok(asked) = Head::of_request(&pipe.traffic.written.kept, 0, Author::Gateway) {
            leg.head_written = asked.end;
            leg.target =
                if way == Way::Daemon { dial_target(&asked) } else { asked.target.parse().ok() };
        }
        if way == Way::Daemon && leg.target.is_none() {
            return None;
        }
        leg.result = leg.read_answer();
        Some(leg)
    }

    /// Whether it leads to an exit node's own resolver. No site is at a private address that way.
    pub(super) fn is_for_dns(&self) -> bool {
        let is_private = self.target.is_some_and(|target| TABLE.forbids(target.ip()).is_some());
        self.way == Way::Daemon && is_private
    }

    pub(super) fn established(&self) -> Option<Moment> {
        self.result.and_then(|(moment, result)| result.ok().and(Some(moment)))
    }

    fn read_answer(&mut self) -> Option<(Moment, Result<(), &'static str>)> {
        let bytes = &self.pipe.traffic.read.kept;
        let mut answer = Head::of_response(bytes, 0, Author::Peer);
        while let Ok(Head { status: ..200, end, .. }) = answer
            && self.way == Way::Upstream
        {
            answer = Head::of_response(bytes, end, Author::Peer);
        }
        let answer = match answer {
            Ok(answer) => answer,
            Err(Flaw::Unfinished | Flaw::Invalid | Flaw::TooLarge) => {
                let is_end = |call: &&Call| {
                    call.is_failure()
                        || call.is_end_of_input()
                        || call.kind == SyscallKind::Rejected
                };
                let end = self.pipe.calls.iter().find(is_end)?;
                return Some((end.moment, Err("upstream_unreachable")));
            }
        };
        self.head_read = answer.end;
        let result = match answer.status {
            101 if self.way == Way::Daemon => Ok(()),
            200..300 if self.way == Way::Upstream => Ok(()),
            407 => Err("upstream_login"),
            _ => Err("upstream_refused"),
        };
        Some((self.pipe.reads.reached(answer.end), result))
    }
}

fn dial_target(asked: &Head<'_>) -> Option<SocketAddr> {
    Some(SocketAddr::new(
        asked.text("dial-host")?.parse().ok()?,
        asked.text("dial-port")?.parse().ok()?,
    ))
}
