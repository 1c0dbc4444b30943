//! What the control socket and the monitor must answer, but for runs, routes and profiles (CAP-1, CAP-5).

use std::net::{Ipv4Addr, SocketAddr};

use serde_json::{Value, json};

use super::Gateway;
use super::deadline::require;
use super::grants::{Grant, Grants, Terms};
use super::http::Head;
use super::life::Life;
use super::metrics::State;
use super::received::Received;
use super::socket::{Moment, Pipe};
use crate::addresses::{PROXY_PORT, arrival};
use crate::scenario::Origin;
use crate::trace::Transport;

const PATHS_OF_RUNS: [&str; 4] = ["/runs", "/routes", "/profiles", "/approvals"];
/// 128 bits, in hex.
const MIN_SECRET: usize = 32;

/// One request of the operator.
pub(super) struct ControlRequest<'a> {
    pub(super) pipe: &'a Pipe<'a>,
    /// When the gateway had all that it read of it.
    pub(super) moment: Moment,
    pub(super) head: Head<'a>,
    /// False if it was answered before it had come.
    is_whole: bool,
    /// `None` if it is invalid or too large.
    body: Option<Vec<u8>>,
    has_continue: bool,
    status: Option<u16>,
    answer: String,
}

pub(super) fn orders<'a>(life: &'a Life<'a>) -> Vec<ControlRequest<'a>> {
    let pipes = life.control_sockets.iter().filter_map(|number| life.pipes.get(number));
    let mut orders = Vec::from_iter(pipes.filter_map(|pipe| ControlRequest::read(life, pipe)));
    orders.sort_by_key(|order| order.moment);
    orders
}

/// The grants that had to be issued, under the ids and secrets that the gateway chose.
pub(super) fn grants(life: &Life<'_>, orders: &[ControlRequest<'_>]) -> Grants {
    let mut grants = Grants::default();
    for order in orders.iter().filter(|order| !order.is_at_monitor()) {
        if let Some(grant) = order.issued(life) {
            grants.0.entry(grant.id.clone()).or_insert(grant);
        } else if let Some(grant) = order.id_to_revoke().and_then(|id| grants.0.get_mut(id)) {
            grant.revoked = grant.revoked.min(order.moment);
        }
    }
    grants
}

impl<'a> ControlRequest<'a> {
    /// `None` if it needs no answer yet, and has none.
    fn read(life: &Life<'_>, pipe: &'a Pipe<'a>) -> Option<Self> {
        let Received { moment, head, body, has_continue, answered, status, answer } =
            Received::of(life, pipe);
        if !pipe.is_kept() || moment.min(answered) == Moment::NEVER {
            return None;
        }
        let answer = String::from_utf8_lossy(answer).into_owned();
        let is_whole = moment != Moment::NEVER;
        Some(Self {
            pipe,
            moment: moment.min(answered),
            is_whole,
            head,
            body,
            has_continue,
            status,
            answer,
        })
    }

    fn is_at_monitor(&self) -> bool {
        self.pipe.traffic.socket.transport != Transport::Unix
    }

    fn path(&self) -> &'a str {
        self.head.target.split('?').next().unwrap_or_default()
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.answer).unwrap_or_default()
    }

    fn id_to_revoke(&self) -> Option<&'a str> {
        let is_delete = self.head.method == "DELETE" && self.body.is_some();
        self.path().strip_prefix("/grants/").filter(|_| is_delete)
    }

    fn issued(&self, life: &Life<'_>) -> Option<Grant> {
        let policy = life.revision(self.moment).policy;
        if (self.head.method, self.path()) != ("POST", "/grants") || !policy.takes_grants {
            return None;
        }
        let Terms { origins, ttl, owner } = Terms::read(self.body.as_ref()?)?;
        let answer = self.json();
        let id = answer["id"].as_str()?.to_owned();
        Some(Grant {
            secret: answer["secret"].as_str()?.to_owned(),
            owner: owner.unwrap_or(id.clone()),
            id,
            origins,
            issued: self.moment,
            ttl,
            budget: policy.limits.grant_bytes,
            revoked: Moment::NEVER,
        })
    }

    fn expect(&self, status: u16, wanted: &Value) -> Result<(), String> {
        require(self.status == Some(status) && self.json() == *wanted, || {
            format!("the answer had to be {status} with {wanted}, but was {}", self.summary())
        })
    }

    fn expect_error(&self, status: u16) -> Result<(), String> {
        let has_error = self.json()["error"].as_str().is_some_and(|error| !error.is_empty());
        require(self.status == Some(status) && has_error, || {
            format!("the answer had to be {status} with an `error`, but was {}", self.summary())
        })
    }

    fn summary(&self) -> String {
        self.status.map_or("none".to_owned(), |status| {
            format!("{status} with {:.400}", self.json().to_string())
        })
    }
}

impl Gateway<'_> {
    /// Returns the line that the log must get for it, if any but a reload's.
    pub(super) fn check_order(
        &self,
        order: &ControlRequest<'_>,
        state: &State<'_>,
    ) -> Result<Option<Value>, String> {
        let life = self.life;
        let now = order.moment;
        let is_for_runs = PATHS_OF_RUNS.iter().any(|path| order.head.target.starts_with(path));
        require(order.is_whole, || {
            "the rest of it had to be awaited, but it was answered".to_owned()
        })?;
        let awaits_continue = order.head.has_member("expect", "100-continue");
        require(order.body.is_none() || order.has_continue == awaits_continue, || {
            "`100 Continue` had to be sent exactly if it is expected, but it was otherwise"
                .to_owned()
        })?;
        match (order.head.method, order.path()) {
            _ if order.body.is_none() => order.expect_error(400)?,
            ("GET", "/health") => {
                let mut choices = state.problems(now).into_iter().map(|problems| {
                    let answer = json!({ "healthy": problems.is_empty(), "problems": problems, "revision": life.revision(now).number });
                    order.expect(if problems.is_empty() { 200 } else { 503 }, &answer)
                });
                let first = choices.next().unwrap_or(Ok(()));
                choices.fold(first, Result::or)?;
            }
            ("GET", "/metrics") => {
                require(order.status == Some(200), || {
                    format!("the answer had to be 200, but was {}", order.summary())
                })?;
                state.check_metrics(&order.answer, now)?;
            }
            _ if order.is_at_monitor() => order.expect_error(404)?,
            _ if is_for_runs && life.script.runs.is_some() => {}
            _ if is_for_runs => order.expect_error(409)?,
            ("GET", "/grants") => {
                let live =
                    Vec::from_iter(self.live_grants(now).map(|grant| self.described(grant, now)));
                order.expect(200, &json!({ "grants": live }))?;
            }
            ("POST", "/grants") => return self.check_issue(order),
            ("POST", "/reload") => {
                let reload =
                    life.reloads.iter().find(|it| it.moment > now && it.moment.at == now.at);
                match reload.ok_or("the settings had to be read again, but were not")?.number {
                    Some(number) => order.expect(200, &json!({ "revision": number }))?,
                    None => order.expect_error(400)?,
                }
            }
            _ => match order.id_to_revoke().and_then(|id| self.grants.0.get(id)) {
                Some(grant) if order.status != Some(404) || !grant.may_be_forgotten(now) => {
                    order.expect(200, &json!({ "revoked": grant.id }))?;
                    return Ok(Some(json!({ "event": "revoke", "grant": grant.id })));
                }
                _ => order.expect_error(404)?,
            },
        }
        Ok(None)
    }

    pub(super) fn live_grants(&self, now: Moment) -> impl Iterator<Item = &Grant> {
        let issued = self.grants.0.values().filter(move |grant| grant.issued <= now);
        issued.filter(move |grant| self.spending.refusal(grant, now).is_none())
    }

    fn check_issue(&self, order: &ControlRequest<'_>) -> Result<Option<Value>, String> {
        let now = order.moment;
        if !self.life.revision(now).policy.takes_grants {
            return order.expect_error(409).and(Ok(None));
        }
        if order.body.as_deref().and_then(Terms::read).is_none() {
            return order.expect_error(400).and(Ok(None));
        }
        let grant = self.grants.0.values().find(|grant| grant.issued == now);
        let grant = grant.ok_or_else(|| {
            format!(
                "a grant with a new id had to be issued, but the answer was {}",
                order.summary()
            )
        })?;
        let Grant { id, secret, .. } = grant;
        let halves = |grant: &Grant| {
            grant.secret.as_bytes().chunks(MIN_SECRET / 2).map(<[u8]>::to_vec).collect::<Vec<_>>()
        };
        let mut parts = Vec::from_iter(self.grants.0.values().flat_map(halves));
        parts.retain(|part| halves(grant).contains(part) || id.as_bytes().ends_with(part));
        require(
            secret.len() >= MIN_SECRET
                && parts.len() == halves(grant).len()
                && !secret.contains(&id[2..]),
            || {
                "a grant's secret had to be long and new, but is short or repeats something"
                    .to_owned()
            },
        )?;
        let mut wanted = self.described(grant, now);
        let line = json!({
            "event": "grant", "grant": id, "owner": wanted["owner"], "origins": wanted["origins"], "expires": wanted["expires"],
        });
        wanted["secret"] = secret.as_str().into();
        wanted["proxy_url"] = format!("http://{id}:{secret}@{}", self.proxy_address()).into();
        order.expect(201, &wanted).and(Ok(Some(line)))
    }

    /// A listener on every address is named by loopback.
    fn proxy_address(&self) -> SocketAddr {
        let usual = SocketAddr::from((Ipv4Addr::UNSPECIFIED, PROXY_PORT));
        arrival(self.life.script.options.listen.unwrap_or(usual))
    }

    fn described(&self, grant: &Grant, now: Moment) -> Value {
        json!({
            "id": grant.id,
            "owner": grant.owner,
            "origins": Vec::from_iter(grant.origins.iter().map(Origin::to_string)),
            "expires": self.life.date(grant.issued, grant.ttl),
            "bytes_left": self.spending.bytes_left(grant, now),
        })
    }
}
