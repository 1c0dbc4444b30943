//! The grants that one process has issued, and when each ends (CAP-1, CAP-2, CAP-4).

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::connection::Connection;
use super::request::exact_origin;
use super::socket::Moment;
use crate::scenario::Origin;

const DEFAULT_TTL: u64 = 900;
const MAX_OWNER: usize = 128;
/// From its issue. Until then a late client is told why its grant has ended.
const REMEMBERED_FOR: Duration = Duration::from_hours(2);

#[derive(Default)]
pub(super) struct Grants(pub(super) BTreeMap<String, Grant>);

pub(super) struct Grant {
    pub(super) id: String,
    pub(super) secret: String,
    pub(super) owner: String,
    pub(super) origins: Vec<Origin>,
    pub(super) issued: Moment,
    pub(super) ttl: Duration,
    pub(super) budget: u64,
    /// [`Moment::NEVER`] if it never is.
    pub(super) revoked: Moment,
}

/// What an operator asks for.
pub(super) struct Terms {
    pub(super) origins: Vec<Origin>,
    pub(super) ttl: Duration,
    pub(super) owner: Option<String>,
}

/// For each grant, how many bytes it had moved by each moment.
pub(super) struct Spending<'a>(BTreeMap<&'a str, Vec<(Moment, u64)>>);

impl Grants {
    pub(super) fn presented(&self, id: &str, secret: &str) -> Option<&Grant> {
        self.0.get(id).filter(|grant| grant.secret == secret)
    }
}

impl Grant {
    pub(super) fn may_be_forgotten(&self, moment: Moment) -> bool {
        moment.at >= self.issued.at + REMEMBERED_FOR
    }
}

impl Terms {
    /// `None` if they must be turned down.
    pub(super) fn read(body: &[u8]) -> Option<Self> {
        let terms: Value = serde_json::from_slice(body).ok()?;
        let is_known = |key: &String| ["origins", "ttl_seconds", "owner"].contains(&key.as_str());
        if !terms.as_object()?.keys().all(is_known) {
            return None;
        }
        let origins = terms["origins"].as_array()?.iter().map(|it| exact_origin(it.as_str()?));
        let origins: Vec<_> = origins.collect::<Option<_>>()?;
        let ttl = match &terms["ttl_seconds"] {
            Value::Null => DEFAULT_TTL,
            ttl => ttl.as_u64()?,
        };
        let owner = match &terms["owner"] {
            Value::Null => None,
            owner => Some(owner.as_str()?.to_owned()),
        };
        let is_owner = |name: &String| (1..=MAX_OWNER).contains(&name.len()) && name != "anonymous";
        let is_within_bounds = (1..=16).contains(&origins.len()) && (30..=3600).contains(&ttl);
        if !is_within_bounds || !owner.iter().all(is_owner) {
            return None;
        }
        Some(Self { origins, ttl: Duration::from_secs(ttl), owner })
    }
}

impl<'a> Spending<'a> {
    pub(super) fn of(connections: &[Connection<'a>]) -> Self {
        let mut totals = BTreeMap::<_, Vec<_>>::new();
        for transfer in connections.iter().flat_map(|connection| &connection.transfers) {
            let Some(grant) = transfer.request.as_ref().ok().and_then(|it| it.grant) else {
                continue;
            };
            let moved = transfer.bytes_moved().into_iter().flatten();
            let charges = moved.map(|(bytes, moment)| (moment, bytes.len() as u64));
            totals.entry(grant.id.as_str()).or_default().extend(charges);
        }
        for charges in totals.values_mut() {
            charges.sort();
            let mut total = 0;
            for (_, bytes) in charges {
                total += *bytes;
                *bytes = total;
            }
        }
        Self(totals)
    }

    pub(super) fn bytes_left(&self, grant: &Grant, moment: Moment) -> u64 {
        let earlier = self.totals(grant).iter().rfind(|&&(then, _)| then < moment);
        grant.budget.saturating_sub(earlier.map_or(0, |&(_, total)| total))
    }

    /// When a grant ends, and why.
    pub(super) fn end(&self, grant: &Grant) -> (Moment, &'static str) {
        let totals = self.totals(grant);
        let over = totals.get(totals.partition_point(|&(_, total)| total <= grant.budget));
        let spent = (over.map_or(Moment::NEVER, |&(moment, _)| moment), "budget_spent");
        let expired = (Moment::of_timer(grant.issued.at + grant.ttl), "grant_expired");
        expired.min(spent).min((grant.revoked, "grant_revoked"))
    }

    /// The reason for which it is refused at this moment, if it is. Expiry outranks the others.
    pub(super) fn refusal(&self, grant: &Grant, moment: Moment) -> Option<&'static str> {
        let (end, reason) = self.end(grant);
        if moment.at >= grant.issued.at + grant.ttl {
            return Some("grant_expired");
        }
        (moment >= end).then_some(reason)
    }

    fn totals(&self, grant: &Grant) -> &[(Moment, u64)] {
        self.0.get(grant.id.as_str()).map_or(&[], Vec::as_slice)
    }
}
