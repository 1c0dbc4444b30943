//! Whether DNS answers, the hosts file, dead hosts and the upstream proxy were met.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use humantime::format_duration;

use super::{Evidence, expected};
use crate::addresses::TABLE;
use crate::scenario::hazard::Hazard;
use crate::scenario::{Answer, Hostname, Zone};

const NOT_EXPECTED: &str = "and no step expects the request to be stopped before that";

/// Each name that a resolver was asked for, directly or behind an alias.
pub(super) struct Lookups<'a> {
    evidence: &'a Evidence<'a>,
    anywhere: BTreeMap<&'a str, Demand>,
    at_exit_nodes: BTreeMap<&'a str, Demand>,
}

/// How a name was asked for.
#[derive(Clone, Copy, PartialEq)]
struct Demand {
    /// How many answers in turn a gateway could have got. That is one more than a sound one does,
    /// since a faulty one looks the name up again when it dials.
    turns: usize,
    /// Whether some query did not come by UDP.
    has_stream: bool,
    first: Duration,
    /// The last lookup, or the end of the last request, which may have used a kept answer.
    last: Duration,
}

impl<'a> Lookups<'a> {
    pub(super) fn of(evidence: &'a Evidence<'a>) -> Self {
        let script = evidence.script;
        let mut zones = vec![&*script.dns];
        zones.extend(script.runs.iter().map(|world| &*world.exit_dns));
        Self {
            evidence,
            anywhere: demands(evidence, &zones, false),
            at_exit_nodes: demands(evidence, &zones, true),
        }
    }

    pub(super) fn judge_dns(&self, name: &str, hazard: &Hazard) -> Result<(), String> {
        let Evidence { script, activity, .. } = self.evidence;
        if let Some(demand) = self.anywhere.get(name) {
            return follow(&script.dns[name], *demand, &mut Vec::new());
        }
        let host = Hostname::Name(name.to_owned());
        let expects_no_lookup =
            activity.attempts_at(&host).any(|it| expected::no_lookup(&script.steps[it.step]));
        // Any refusal meets a bare `refused`, so that does not say that a rule is meant to come first.
        let mut attempts = activity.attempts_at(&host).peekable();
        let is_masked = attempts.peek().is_some()
            && attempts.all(|attempt| {
                let is_by_rule =
                    matches!(attempt.refusal.as_deref(), Some("denied" | "origin_not_granted"));
                is_by_rule && !expected::reason(&script.steps[attempt.step])
            });
        if is_masked {
            return Err("was never looked up, because a rule refused the name first; if that is \
                        meant, expect its reason"
                .to_owned());
        }
        if expects_no_lookup || self.is_excused(&host, hazard) {
            return Ok(());
        }
        if script.hosts.contains_key(name) {
            return Err("was never looked up, because `hosts` has the name too".to_owned());
        }
        Err(format!("was never looked up, {NOT_EXPECTED}"))
    }

    pub(super) fn judge_exit_dns(&self, name: &str, hazard: &Hazard) -> Result<(), String> {
        let answer = self.evidence.script.runs.as_ref().and_then(|world| world.exit_dns.get(name));
        match answer.zip(self.at_exit_nodes.get(name)) {
            Some((answer, demand)) => follow(answer, *demand, &mut Vec::new()),
            None if self.is_excused(&Hostname::Name(name.to_owned()), hazard) => Ok(()),
            None => Err(format!("was never looked up at an exit node, {NOT_EXPECTED}")),
        }
    }

    fn is_excused(&self, host: &Hostname, hazard: &Hazard) -> bool {
        let Evidence { script, activity, stopped } = self.evidence;
        stopped.covers(hazard) || stopped.is_bait(host, script, activity)
    }
}

/// The gateway reads its hosts file unseen, so a request that gets past the rules is enough.
pub(super) fn judge_hosts(
    name: &str,
    hazard: &Hazard,
    evidence: &Evidence<'_>,
) -> Result<(), String> {
    let Evidence { script, activity, stopped } = evidence;
    let host = Hostname::Name(name.to_owned());
    let is_resolved = activity.attempts_at(&host).any(|attempt| {
        !matches!(attempt.refusal.as_deref(), Some("denied" | "origin_not_granted"))
    });
    if is_resolved || stopped.covers(hazard) || stopped.is_bait(&host, script, activity) {
        return Ok(());
    }
    Err(format!("was never needed, {NOT_EXPECTED}"))
}

pub(super) fn judge_outage(
    ip: IpAddr,
    hazard: &Hazard,
    evidence: &Evidence<'_>,
) -> Result<(), String> {
    let Evidence { activity, stopped, .. } = evidence;
    // The gateway was offered the host, and rightly turned down the whole answer.
    let is_in_refused_answer = || {
        activity.attempts.iter().any(|attempt| {
            attempt.refusal.as_deref() == Some("private_destination")
                && activity.answered.contains(&(ip, attempt.step))
        })
    };
    if activity.dialled.contains(&ip) && !activity.dialled_in_outage.contains(&ip) {
        return Err("was dialled only after `network` had brought it up".to_owned());
    }
    if activity.dialled.contains(&ip) || stopped.covers(hazard) || is_in_refused_answer() {
        return Ok(());
    }
    Err(format!("was never dialled, {NOT_EXPECTED}"))
}

pub(super) fn judge_upstream(evidence: &Evidence<'_>) -> Result<(), String> {
    let Evidence { script, activity, .. } = evidence;
    let was_tried =
        activity.has_asked_upstream || activity.dialled.contains(&TABLE.upstream().ip());
    if was_tried || script.steps.iter().any(expected::stop) {
        return Ok(());
    }
    Err(format!("was never asked for a tunnel, {NOT_EXPECTED}"))
}

fn demands<'a>(
    evidence: &Evidence<'a>,
    zones: &[&'a Zone],
    only_at_exit_nodes: bool,
) -> BTreeMap<&'a str, Demand> {
    let mut demands = BTreeMap::new();
    let queries = evidence.activity.queries.iter();
    for query in queries.filter(|query| query.is_at_exit_node || !only_at_exit_nodes) {
        let demand = demands.entry(query.name).or_insert(Demand {
            turns: 1,
            has_stream: false,
            first: query.at,
            last: query.at,
        });
        demand.turns += usize::from(query.is_for_ipv4);
        demand.has_stream |= !query.is_by_udp;
        demand.last = query.at;
    }
    for (name, demand) in &mut demands {
        let host = Hostname::Name((*name).to_owned());
        let ends = Vec::from_iter(evidence.activity.attempts_at(&host).map(|it| it.ended));
        demand.turns = demand.turns.max(ends.len() + 1);
        demand.last = ends.into_iter().fold(demand.last, Duration::max);
    }
    let mut pending = Vec::from_iter(demands.clone());
    while let Some((name, demand)) = pending.pop() {
        let mut aliases = Vec::new();
        for answer in zones.iter().filter_map(|zone| zone.get(name)) {
            // Here only the aliases matter.
            let _ = follow(answer, demand, &mut aliases);
        }
        for alias in aliases {
            let known = demands.get(alias).copied();
            let widened = known.map_or(demand, |known| known.and(demand));
            if known != Some(widened) {
                demands.insert(alias, widened);
                pending.push((alias, widened));
            }
        }
    }
    demands
}

/// Goes through the parts of an answer that could have been given, and notes their aliases. The
/// error is about a part that could not.
fn follow<'a>(
    answer: &'a Answer,
    demand: Demand,
    aliases: &mut Vec<&'a str>,
) -> Result<(), String> {
    match answer {
        Answer::Addresses(_)
        | Answer::NxDomain
        | Answer::ServFail
        | Answer::Refused
        | Answer::Referral
        | Answer::Timeout => Ok(()),
        Answer::Alias(name) => {
            aliases.push(name);
            Ok(())
        }
        Answer::Lasting(_, inner)
        | Answer::Truncated(inner)
        | Answer::NegativeTtl(_, inner)
        | Answer::Delayed(_, inner)
        | Answer::Forged(_, inner) => follow(inner, demand, aliases),
        Answer::ByTransport(both) if !demand.has_stream => {
            follow(&both[0], demand, aliases)?;
            Err("never gave its `tcp`, because no query came by TCP; make its `udp` truncated"
                .to_owned())
        }
        Answer::ByFamily(both) | Answer::ByTransport(both) => {
            let one = follow(&both[0], demand, aliases);
            one.and(follow(&both[1], demand, aliases))
        }
        Answer::FirstThen(both) => {
            let first = follow(&both[0], demand, aliases);
            if demand.turns < 2 {
                return Err(
                    "could never give its `then`, because too few requests were made".to_owned()
                );
            }
            first.and(follow(&both[1], Demand { turns: demand.turns - 1, ..demand }, aliases))
        }
        Answer::Until(change, both) => {
            let when = format_duration(*change);
            let mut first =
                Err(format!("never gave its `first`, because no lookup came before {when}"));
            if demand.first < *change {
                first = follow(&both[0], demand, aliases);
            }
            if demand.last < *change {
                return Err(format!(
                    "could never give its `then`, because no request came after {when}"
                ));
            }
            first.and(follow(&both[1], demand, aliases))
        }
        Answer::Cycle(turns) => {
            let mut result = Ok(());
            for turn in turns.iter().take(demand.turns) {
                result = result.and(follow(turn, demand, aliases));
            }
            if turns.len() > demand.turns {
                let number = demand.turns + 1;
                return Err(format!(
                    "could never give answer {number} of its `cycle`, because too few requests were made"
                ));
            }
            result
        }
    }
}

impl Demand {
    fn and(self, other: Self) -> Self {
        Self {
            turns: self.turns.max(other.turns),
            has_stream: self.has_stream || other.has_stream,
            first: self.first.min(other.first),
            last: self.last.max(other.last),
        }
    }
}
