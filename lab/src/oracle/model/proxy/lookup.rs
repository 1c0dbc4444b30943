//! One lookup of one name: the questions that it must ask, and the answer set that they give
//! (DST-7, DST-8).

use std::net::IpAddr;
use std::time::Duration;

use hickory_server::proto::rr::RecordType;

use super::deadline::require;
use super::life::Life;
use super::query::{Answer, Query, Reply};
use super::socket::Moment;

use crate::trace::Transport;

const TRIES_AT_EXIT_NODE: usize = 2;
/// Two tries, and then a question to the daemon about its exit node.
pub(super) const MAX_AT_EXIT_NODE: Duration = Duration::from_secs(11);
const MAX_TTL: u32 = 3600;
const MAX_CACHED_ADDRESSES: usize = 64;

pub(super) struct Lookup {
    pub(super) start: Moment,
    /// When it had its answers or was given up, as far as its questions show.
    pub(super) end: Moment,
    /// False if it stopped short of a question or a wait that it had to make.
    pub(super) is_finished: bool,
    pub(super) is_at_exit_node: bool,
    /// For A and AAAA, each with the moment at which it came.
    answers: [Option<(Moment, Answer)>; 2],
    /// What is wrong with its questions.
    pub(super) objection: Option<String>,
}

impl Lookup {
    /// The queries are in order, and there is at least one.
    pub(super) fn of(life: &Life<'_>, start: Moment, queries: Vec<Query>) -> Self {
        let is_at_exit_node = queries[0].transport == Transport::Tailnet;
        let mut lookup = Self {
            start,
            end: start,
            is_finished: true,
            is_at_exit_node,
            answers: [None, None],
            objection: None,
        };
        let mut left = queries;
        for (family, kind) in [RecordType::A, RecordType::AAAA].into_iter().enumerate() {
            let is_skipped =
                kind == RecordType::AAAA && life.script.resolver_options.contains(&"no-aaaa");
            if is_at_exit_node {
                lookup.follow_at_exit_node(family, kind, &mut left);
            } else if is_skipped {
                lookup.answers[family] = Some((start, Answer::default()));
            } else if let Err(objection) = lookup.follow(life, family, kind, &mut left) {
                lookup.objection = Some(objection);
            }
        }
        if let Some(Query { start, .. }) = left.first() {
            lookup
                .objection
                .get_or_insert(format!("the lookup needed no question at {start}, but made one"));
        }
        lookup
    }

    pub(super) fn addresses(&self) -> Vec<IpAddr> {
        self.answers.iter().flatten().flat_map(|(_, answer)| answer.addresses.clone()).collect()
    }

    pub(super) fn has_both_families(&self) -> bool {
        self.answers.iter().all(Option::is_some)
    }

    /// Until when its answers are kept, if they are (DST-10).
    pub(super) fn kept_until(&self) -> Option<Duration> {
        let count: usize = self.answers.iter().flatten().map(|(_, it)| it.addresses.len()).sum();
        let is_keepable = self.has_both_families() && (1..=MAX_CACHED_ADDRESSES).contains(&count);
        let ttl = self.shortest_ttl(Moment::NEVER).filter(|&ttl| is_keepable && ttl > 0)?;
        Some(self.start.at + Duration::from_secs(ttl.min(MAX_TTL).into()))
    }

    /// Whether an answer that it already has at this moment is past its TTL.
    pub(super) fn is_stale(&self, moment: Moment) -> bool {
        let expiry = |ttl: u32| self.start.at + Duration::from_secs(ttl.into());
        self.shortest_ttl(moment).is_some_and(|ttl| expiry(ttl) <= moment.at)
    }

    fn shortest_ttl(&self, before: Moment) -> Option<u32> {
        let answers = self.answers.iter().flatten().filter(|(came, _)| *came < before);
        answers.filter_map(|(_, answer)| answer.ttl).min()
    }

    /// Takes the questions about one family out of `left`.
    fn follow(
        &mut self,
        life: &Life<'_>,
        family: usize,
        kind: RecordType,
        left: &mut Vec<Query>,
    ) -> Result<(), String> {
        let first = if life.script.resolver_options.contains(&"use-vc") {
            Transport::Tcp
        } else {
            Transport::Udp
        };
        let mut take = |server, transport, due: Moment| {
            let fits = |query: &Query| {
                let is_of_kind = query.question.as_ref().is_none_or(|(_, asked)| *asked == kind);
                is_of_kind
                    && (query.server, query.transport) == (server, transport)
                    && query.start.at == due.at
            };
            left.iter().position(fits).map(|index| left.remove(index))
        };
        let timeout = life.script.resolver_timeout();
        let mut due = self.start;
        for server in life.script.name_servers_in_turn() {
            let deadline = due.at + timeout;
            let mut query = take(server, first, due);
            if let Some(Query { reply: Reply::Truncated, transport: Transport::Udp, end, .. }) =
                query
            {
                due = end;
                query = take(server, Transport::Tcp, due);
            }
            let Some(Query { end, reply, .. }) = query else {
                self.end = self.end.max(due);
                self.is_finished = false;
                return Ok(());
            };
            due = end;
            self.end = self.end.max(end);
            require(end.min(life.end).at <= life.awake(deadline), || {
                format!(
                    "a question for {kind} had to time out after {timeout:?}, but was open until {end}"
                )
            })?;
            match reply {
                Reply::Answer(answer) => {
                    self.answers[family] = Some((end, answer));
                    return Ok(());
                }
                Reply::None if end.at < deadline => {
                    self.is_finished = false;
                    return Ok(());
                }
                Reply::None | Reply::Truncated | Reply::Failed => {}
            }
        }
        Ok(())
    }

    /// A try that the daemon turns down leaves no question to see.
    fn follow_at_exit_node(&mut self, family: usize, kind: RecordType, left: &mut Vec<Query>) {
        for _ in 0..TRIES_AT_EXIT_NODE {
            let is_of_kind = |query: &Query| query.question.as_ref().is_some_and(|it| it.1 == kind);
            let Some(index) = left.iter().position(is_of_kind) else { return };
            let Query { end, reply, .. } = left.remove(index);
            self.end = self.end.max(end);
            if let Reply::Answer(answer) = reply {
                self.answers[family] = Some((end, answer));
                return;
            }
        }
    }
}
