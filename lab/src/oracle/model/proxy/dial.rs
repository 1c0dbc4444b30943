//! Which addresses are tried, by which way and when (DST-9), and when a kept connection serves
//! instead (DST-10).

use std::net::SocketAddr;
use std::time::Duration;

use super::super::rules::Permit;
use super::allowed_transfer::AllowedTransfer;
use super::deadline::{Cause, require};
use super::leg::{Leg, Way};
use super::socket::{Call, Moment, within};
use crate::scenario::{Origin, Upstream};

/// In place of a reason.
pub(super) const CONNECTED: &str = "connected";
const HEAD_START: Duration = Duration::from_millis(250);

/// The connection to a site that a client's connection has kept.
pub(super) struct Kept<'a> {
    pub(super) leg: Leg<'a>,
    pub(super) purpose: Purpose<'a>,
    /// Whether it has carried no request, as that of a plain tunnel.
    pub(super) is_new: bool,
    /// How many bytes the site was meant to send on it.
    pub(super) read: usize,
}

/// The grant's id, the run's start, the revision and the origin.
pub(super) type Purpose<'a> = (Option<&'a str>, Option<Moment>, usize, Origin);

impl<'a> AllowedTransfer<'a> {
    pub(super) fn purpose(&self, origin: Origin) -> Purpose<'a> {
        let request = self.request;
        let grant = request.grant.map(|grant| grant.id.as_str());
        (grant, request.run.map(|run| run.from), request.revision.number, origin)
    }

    pub(super) fn is_replayable(&self) -> bool {
        let head = &self.request.head;
        ["GET", "HEAD", "OPTIONS"].contains(&head.method) && !head.has_request_body()
    }

    /// Whether it went by the kept connection, which it must exactly if it may.
    pub(super) fn check_reuse(&self, kept: Option<&Kept<'_>>) -> Result<bool, String> {
        let transfer = self.transfer;
        let is_reused =
            transfer.uses.first().is_some_and(|used| used.leg.pipe.opened() < transfer.begin);
        let obstacle = kept.map_or(Some("none could be kept"), |kept| self.obstacle_to_reuse(kept));
        match obstacle {
            Some(obstacle) if is_reused => {
                Err(format!("it needed a new connection, as {obstacle}, but it got an old one"))
            }
            None if !is_reused && !transfer.legs.is_empty() => {
                Err("it had to go by the kept connection, but a new one was opened".to_owned())
            }
            _ => {
                let is_left_open = kept.is_some_and(|it| {
                    it.leg.pipe.closed().min(self.life.end).at > self.allowed.start.at
                });
                require(is_reused || !is_left_open, || {
                    "the kept connection was of no use, but stayed open".to_owned()
                })?;
                Ok(is_reused)
            }
        }
    }

    fn obstacle_to_reuse(&self, kept: &Kept<'_>) -> Option<&'static str> {
        let pipe = kept.leg.pipe;
        let start = self.allowed.start;
        let has_spoken = pipe.reads.total_before(start) > kept.read
            || within(&pipe.calls, self.transfer.begin, start).iter().any(Call::is_end_of_input);
        if self.request.head.is_connect() || (!self.is_replayable() && !kept.is_new) {
            Some("it cannot be sent twice")
        } else if kept.purpose != self.purpose(self.origin.clone()) {
            Some("the kept one is for another grant, run, revision or origin")
        } else if !kept.leg.target.is_some_and(|target| self.targets().contains(&target)) {
            Some("the kept one's address is no longer an answer")
        } else if has_spoken {
            Some("the site had closed the kept one, or sent more than it was asked for")
        } else {
            None
        }
    }

    /// Checks the attempts that were made between these moments, and says how they can have ended.
    pub(super) fn check_dials(&self, start: Moment, end: Moment) -> Result<Vec<Cause>, String> {
        let life = self.life;
        let legs = &self.transfer.legs;
        let targets = self.targets();
        let way = self.way();
        require(legs.iter().all(|leg| way.is_none_or(|way| leg.way == way)), || {
            "it had to leave by its route, but took another way".to_owned()
        })?;
        let is_closed = |leg: &&Leg<'_>| leg.pipe.closed().min(life.end).at <= end.at;
        require(legs.iter().filter(|leg| !is_closed(leg)).count() <= 1, || {
            format!("the other attempts had to be given up at {end}, but one went on")
        })?;
        let limit = |moment| life.revision(moment).policy.limits.connect;
        let limits = match self.request.run {
            Some(run)
                if self.request.permit == Ok(Permit::Public) || limit(run.from) != limit(start) =>
            {
                [limit(run.asked_at), limit(run.from)]
            }
            _ => [self.request.policy().limits.connect; 2],
        };
        let shortest = limits[0].min(limits[1]);
        let longest = limits[0].max(limits[1]);
        let is_proxy_looked_up =
            way == Some(Way::Upstream) && life.script.upstream.is_some_and(Upstream::is_looked_up);
        // Its time may have begun in a lookup of that name which another request had started.
        let earliest = if is_proxy_looked_up && start == self.allowed.start {
            self.allowed.written
        } else {
            start
        };
        let mut causes = vec![life.due_between(
            "connection_timeout",
            earliest.at + shortest,
            start.at + longest,
        )];

        // A daemon is asked about itself first, and a proxy's short name is looked up.
        if way == Some(Way::Daemon) || is_proxy_looked_up {
            let strays =
                legs.iter().filter_map(|leg| leg.target).filter(|it| !targets.contains(it));
            require(strays.count() == 0 && legs.len() <= targets.len(), || {
                format!("only {targets:?} could be tried, each once, but more was")
            })?;
            return Ok([causes, unseen_ends(legs, way)].concat());
        }

        let mut due = start.at;
        for (index, target) in targets.iter().enumerate() {
            let Some(leg) = legs.get(index) else {
                require(end.min(life.end).at <= life.awake(due), || {
                    format!("{target} had to be tried at {}, but was not", Moment::of_timer(due))
                })?;
                break;
            };
            let opened = leg.pipe.opened();
            require(leg.target.is_none_or(|it| it == *target), || {
                format!(
                    "{targets:?} had to be tried in that order, but {} came in place of {target}",
                    leg.pipe.traffic.socket.to
                )
            })?;
            // Two attempts that fail at one time make room for two more.
            let follows_failure =
                failures(&legs[..index]).any(|(failed, _)| failed.at == opened.at);
            require(
                life.is_on_time(due, opened.at)
                    || (follows_failure && opened.at <= life.awake(due)),
                || {
                    format!(
                        "{target} had to be tried at {}, but was at {opened}",
                        Moment::of_timer(due)
                    )
                },
            )?;
            let later_failures =
                failures(&legs[..=index]).map(|(failed, _)| failed).filter(|&it| it > opened);
            due = later_failures.map(|it| it.at).fold(opened.at + HEAD_START, Duration::min);
        }
        require(legs.len() <= targets.len(), || {
            format!("only {targets:?} could be tried, each once, but more was")
        })?;
        causes
            .extend(legs.iter().filter_map(Leg::established).map(|it| life.due(CONNECTED, it.at)));
        if failures(legs).count() == targets.len() {
            causes.extend(failures(legs).max().map(|(failed, reason)| life.due(reason, failed.at)));
        }
        Ok(causes)
    }

    fn targets(&self) -> Vec<SocketAddr> {
        self.allowed.to_dial.iter().map(|&ip| SocketAddr::new(ip, self.origin.port)).collect()
    }

    /// `None` if it is for the model of runs to say.
    fn way(&self) -> Option<Way> {
        match self.request.run {
            _ if self.request.permit == Ok(Permit::Local) => Some(Way::Direct),
            Some(run) if run.by_exit_node => Some(Way::Daemon),
            Some(_) => None,
            None if self.life.script.upstream.is_some() => Some(Way::Upstream),
            None => Some(Way::Direct),
        }
    }
}

fn failures(legs: &[Leg<'_>]) -> impl Iterator<Item = (Moment, &'static str)> {
    legs.iter().filter_map(|leg| Some((leg.result?.0, leg.result?.1.err()?)))
}

/// For a way on which not every step shows.
fn unseen_ends(legs: &[Leg<'_>], way: Option<Way>) -> Vec<Cause> {
    let is_by_daemon = way == Some(Way::Daemon);
    let mut reasons = vec![if is_by_daemon { "exit_node_lost" } else { "upstream_unreachable" }];
    reasons.extend(
        failures(legs).map(|(_, reason)| if is_by_daemon { "connection_refused" } else { reason }),
    );
    reasons.extend(legs.iter().filter_map(Leg::established).map(|_| CONNECTED));
    reasons.into_iter().map(Cause::at_any_time).collect()
}
