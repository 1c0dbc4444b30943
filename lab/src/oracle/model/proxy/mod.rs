//! The model of the proxy: clients' requests and tunnels, the audit log, grants and settings.
//!
//! It works from a gateway's system calls, so it knows just what the gateway had read at each
//! moment, and needs no excuse for a slow or lossy network. A gateway takes no simulated time to
//! think: what is due must happen at that very time, or when a freeze ends.

// What happened.
mod connection;
mod http;
mod leg;
mod life;
mod line;
mod query;
mod received;
mod socket;

// What had to.
mod allowed_transfer;
mod callers;
mod control;
mod crossing;
mod deadline;
mod decision;
mod dial;
mod floods;
mod forward;
mod grants;
mod log;
mod lookup;
mod metrics;
mod places;
mod refusal;
mod request;
mod resolver;
mod search_list;
mod session;
mod signals;
mod silence;
mod tunnel;
mod verdict;
mod withdrawal;

use serde_json::json;

use self::connection::{Connection, Transfer};
use self::control::ControlRequest;
use self::grants::{Grants, Spending};
use self::life::Life;
use self::log::Log;
use self::metrics::{Counts, State};
use self::places::{Place, Places};
use self::resolver::Resolver;
use self::session::Session;
use self::socket::{Moment, Pipe};
use crate::oracle::{Objection, Violation};
use crate::scenario::Script;
use crate::trace::{Actor, EventKind, Trace};

/// One process, and what all its requests share.
struct Gateway<'a> {
    life: &'a Life<'a>,
    grants: &'a Grants,
    spending: Spending<'a>,
    resolver: Resolver,
    log: Log,
}

/// An objection, and the socket and the moment by which its step is found.
struct Finding {
    text: String,
    socket: Option<u32>,
    moment: Moment,
}

pub(super) fn check(trace: &Trace, script: &Script) -> Vec<Violation> {
    if trace.syscalls.all.is_empty() {
        return Vec::new();
    }
    let lives = life::lives(trace, script);
    lives.iter().flat_map(check_life).map(|finding| finding.into_violation(trace)).collect()
}

fn check_life(life: &Life<'_>) -> Vec<Finding> {
    let orders = control::orders(life);
    let grants = control::grants(life, &orders);
    let connections = connection::connections(life, &grants);
    let gateway = Gateway {
        life,
        grants: &grants,
        spending: Spending::of(&connections),
        resolver: Resolver::of(life, &connections),
        log: Log::of(life),
    };
    let looks = Vec::from_iter(orders.iter().map(|order| order.moment));
    let places = Places::of(&gateway, &connections, &looks);

    let mut counts = Counts::new();
    let mut findings = Vec::new();
    for (connection, place) in connections.iter().zip(&places.all) {
        let finding = gateway.check_connection(connection, place, &mut counts).err();
        if finding.is_some() || !connection.is_known {
            counts.lose_track(connection.pipe.opened().at);
        }
        findings.extend(finding);
    }
    let state =
        State { gateway: &gateway, connections: &connections, places: &places, counts: &counts };
    findings.extend(gateway.check_orders(&orders, &state).err());

    let mut results = vec![
        life.check_reloads(),
        life.check_accepting(),
        life.check_callers(),
        life.check_turned_away(&connections, &places),
        life.check_search_list(),
        life.check_stop(&connections),
        gateway.log.check_writing(life),
    ];
    if findings.is_empty() && connections.iter().all(|connection| connection.is_known) {
        results.push(gateway.log.check_nothing_left(life));
    }
    let objections = results.into_iter().filter_map(Result::err);
    findings.extend(objections.map(|text| Finding { text, socket: None, moment: life.end }));
    findings
}

impl<'a> Gateway<'a> {
    /// The first objection leaves the rest of the connection in doubt.
    fn check_connection(
        &'a self,
        connection: &'a Connection<'a>,
        place: &'a Place,
        counts: &mut Counts,
    ) -> Result<(), Finding> {
        let pipe = connection.pipe;
        let mut session = Session::new(self, connection, place);
        for transfer in &connection.transfers {
            let result = session.check_transfer(transfer, counts);
            result.map_err(|why| Finding::new(&label(transfer), why, pipe, transfer.begin))?;
        }
        if !connection.is_known {
            return Ok(());
        }
        session
            .check_close(counts)
            .map_err(|why| Finding::new("a client's connection", why, pipe, session.waiting))
    }

    fn check_orders(
        &self,
        orders: &[ControlRequest<'_>],
        state: &State<'_>,
    ) -> Result<(), Finding> {
        let revisions = self.life.revisions.iter().skip(1);
        let mut lines = Vec::from_iter(
            revisions.map(|it| (it.from, json!({ "event": "reload", "revision": it.number }))),
        );
        for order in orders {
            let line = self.check_order(order, state).map_err(|why| {
                Finding::new(
                    &format!("`{} {:.80}`", order.head.method, order.head.target),
                    why,
                    order.pipe,
                    order.moment,
                )
            })?;
            lines.extend(line.map(|line| (order.moment, line)));
        }
        lines.sort_by_key(|&(moment, _)| moment);
        let result = self.log.check_acts(self.life, &lines);
        result.map_err(|text| Finding { text, socket: None, moment: self.life.end })
    }
}

impl Finding {
    fn new(subject: &str, why: String, pipe: &Pipe<'_>, moment: Moment) -> Self {
        Self { text: format!("for {subject}, {why}"), socket: Some(pipe.number()), moment }
    }

    /// It is put down to the step in which the client last used the socket.
    fn into_violation(self, trace: &Trace) -> Violation {
        let mut earlier = trace.events().iter().take_while(|event| event.at <= self.moment.at);
        let is_use = |what: &EventKind| match what {
            EventKind::Dial(socket) | EventKind::Sent { socket, by: Actor::Client, .. } => {
                Some(socket.number) == self.socket
            }
            _ => false,
        };
        let event = match self.socket {
            Some(_) => earlier.filter(|event| is_use(&event.kind)).last(),
            None => earlier.by_ref().last(),
        };
        Objection::from(self.text).in_step(event.map_or(0, |event| event.step))
    }
}

fn label(transfer: &Transfer<'_>) -> String {
    match &transfer.request {
        Ok(request) => format!("`{:.20} {:.80}`", request.head.method, request.head.target),
        Err(_) => "a client with no valid request".to_owned(),
    }
}
