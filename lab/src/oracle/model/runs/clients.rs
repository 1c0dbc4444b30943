//! A live run's clients are served by its route, and nobody else is (RTE-2 to RTE-4).

use std::time::Duration;

use super::super::rules::{Caller, Permit};
use super::conditions::MOMENT;
use super::processes::Hit;
use super::run::Run;
use super::store::text;
use super::timeline::{Window, seconds};
use super::{Findings, History, Verdict, require};
use crate::oracle::outcome::Outcome;
use crate::scenario::{Action, ExitCondition, StepKind};
use crate::trace::gateway_reason;
use crate::trace::{Event, EventKind, Exchange, Purpose, Scope, Trace, Trouble};

/// Shorter than any limit that a scenario's policy is likely to set.
const MAX_PAUSE: Duration = Duration::from_secs(1);
const NO_RUN: [&str; 2] = ["no_route", "run_required"];

struct Client<'a> {
    history: &'a History<'a>,
    exchange: Exchange<'a>,
    window: Window,
    /// The gateway that it is connected to.
    gateway: usize,
    /// The gateway's, if it gave one.
    reason: Option<String>,
}

pub(super) fn check(
    trace: &Trace,
    history: &History<'_>,
    runs: &[Run<'_>],
    findings: &mut Findings,
) {
    for (index, (step, events)) in history.script.steps.iter().zip(trace.steps()).enumerate() {
        let StepKind::Client { action: Action::Request(request), connection, .. } = &step.kind
        else {
            continue;
        };
        let Some(exchange) = Scope(&events).exchanges().next() else { continue };
        let Some(client) = Client::of(exchange, history) else { continue };
        let mut with_command = runs.iter().filter(|run| run.command.is_some());
        let run = with_command.rfind(|run| {
            Some(run.id) == exchange.asked.run.as_deref()
                && run.started.is_some_and(|at| at <= client.window.from)
        });
        let is_plain = request.method == "GET"
            && request.fields.is_empty()
            && request.payload.length == 0
            && request.tls.server_name.is_none();
        // A connection that an earlier step opened may have been closed, or lead elsewhere.
        if exchange.asked.purpose != Purpose::Navigation
            || (connection.is_some() && client.is_closed())
        {
            continue;
        }
        let verdict = match run {
            Some(run) if run.gateway == client.gateway => client.check_own(run, is_plain),
            _ => client
                .check_stranger(runs, exchange.asked.run.is_none() && request.fields.is_empty()),
        };
        findings.require(index, verdict);
    }
}

pub(super) fn caller<'a>(run: &Run<'a>) -> Caller<'a> {
    Caller { owner: Some(run.owner), granted: None, by_exit_node: run.daemon.is_some() }
}

/// The index of the exit node that a run's daemon was given.
pub(super) fn exit_of(run: &Run<'_>, history: &History<'_>) -> Option<usize> {
    let chosen = text(&run.daemon?.preferences.last()?["ExitNodeID"]);
    history.world.exit_nodes.iter().position(|node| node.id == chosen)
}

impl<'a> Client<'a> {
    fn of(exchange: Exchange<'a>, history: &'a History<'a>) -> Option<Self> {
        let events = exchange.scope.0;
        let answered = events.iter().find(|event| matches!(event.kind, EventKind::Got(_)))?;
        let gateway = events.iter().find_map(|event: &&Event| match &event.kind {
            EventKind::Sent { socket, by: crate::trace::Actor::Client, .. } => {
                (0..history.world.gateways.len())
                    .find(|&it| crate::addresses::TABLE.gateway(it) == socket.to.ip())
            }
            _ => None,
        })?;
        let reason = exchange.got?.responses.first().and_then(gateway_reason);
        Some(Self {
            history,
            exchange,
            window: Window::new(events[0].at, answered.at),
            gateway,
            reason,
        })
    }

    fn is_closed(&self) -> bool {
        self.exchange.got.is_some_and(|got| got.responses.is_empty())
    }

    fn check_own(&self, run: &Run<'_>, is_plain: bool) -> Verdict {
        let name = run.name();
        let cut = run.causes.latest();
        if cut <= self.window.from {
            return self.require_refusal(&["no_route"], &format!("{name} was over"));
        }
        let is_awaited =
            self.exchange.got.is_some_and(|got| got.trouble != Some(Trouble::Unawaited));
        // A client that is still sending its body notices the end only with its next write.
        let closed_by = self.history.machine(run.gateway).notices(cut) + MOMENT;
        require(
            self.window.until <= closed_by
                || !is_plain
                || !is_awaited
                || !self.history.is_way_clear(run.gateway, None, self.window),
            || {
                format!(
                    "{name} had to end at {}, and its request went on until {}",
                    seconds(cut),
                    seconds(self.window.until)
                )
            },
        )?;
        self.check_deadline(run)?;
        if run.causes.earliest() <= self.window.until {
            return Ok(());
        }
        require(!self.has_reason(&NO_RUN), || {
            format!("{name} was live, and its client was refused for lack of a run")
        })?;
        if is_plain && is_awaited { self.check_service(run) } else { Ok(()) }
    }

    /// A gateway that wakes after its lease's deadline passes nothing on, however soon it notices.
    fn check_deadline(&self, run: &Run<'_>) -> Verdict {
        let lapses = run.lapses.iter().map(|lapse| lapse.until);
        let Some(deadline) = lapses.min() else { return Ok(()) };
        let is_late = self.exchange.scope.0.iter().any(|event| {
            matches!(event.kind, EventKind::SiteResponse { .. }) && event.at > deadline + MOMENT
        });
        require(!is_late || Outcome::of(self.exchange) != Outcome::Served, || {
            format!("{} was served after its lease's deadline at {}", run.name(), seconds(deadline))
        })
    }

    fn check_service(&self, run: &Run<'_>) -> Verdict {
        let history = self.history;
        let window = self.window;
        let asked = self.exchange.asked;
        let [origin] = &asked.origins[..] else { return Ok(()) };
        let has_limits = |policy: &&crate::scenario::Policy| {
            policy.keys().any(|key| ["limits", "clients"].contains(&key))
        };
        if !history.is_way_clear(run.gateway, None, window)
            || history.conditions.policy.held(window, has_limits).ever()
        {
            return Ok(());
        }
        let mut decisions = history.decisions(origin, caller(run), run.gateway, window);
        decisions.dedup();
        let outcome = Outcome::of(self.exchange);
        let exit = exit_of(run, history);
        let has_its_exit =
            exit.is_none_or(|exit| history.is_tunnel_sound(run.gateway, exit, window));
        require(!has_its_exit || !self.has_reason(&["exit_node_lost"]), || {
            format!("{} had lost no exit node, and its client was told so", run.name())
        })?;
        let must_be_served = match decisions[..] {
            // A tunnel that is refused for TLS may be allowed for plain HTTP.
            [Err(reason)] if !origin.tls && reason != "no_answer" => {
                return self.require_refusal(
                    &[reason],
                    &format!("the rules refuse {origin} to {}", run.name()),
                );
            }
            // The model of the proxy judges a local site that is away, or has pages of its own.
            [Ok(Permit::Local)] => {
                let outages = &history.script.outages;
                let is_away = outages.down.iter().chain(&outages.silent).any(|ip| ip.is_loopback());
                !is_away && history.script.sites.of_origin(origin.clone()).is_none()
            }
            [Ok(Permit::Public)] => {
                let Some(pause) = history.pause_of_site(&asked.label, caller(run), window) else {
                    return Ok(());
                };
                self.check_lost_exit(run, exit)?;
                let is_by_proxy = run.daemon.is_none() && !run.is_direct();
                let lacks_proxy = is_by_proxy && history.is_proxy_out(window).ever();
                pause <= MAX_PAUSE
                    && !lacks_proxy
                    && history.is_way_clear(run.gateway, exit, window)
            }
            _ => false,
        };
        require(!must_be_served || outcome == Outcome::Served, || {
            format!("{} was live and may have {origin}, and {outcome}", run.name())
        })
    }

    fn check_lost_exit(&self, run: &Run<'_>, exit: Option<usize>) -> Verdict {
        let Some(exit) = exit else { return Ok(()) };
        let lost = [
            ExitCondition::Offline,
            ExitCondition::Deleted,
            ExitCondition::KeyExpired,
            ExitCondition::Unapproved,
        ];
        let is_lost = self.history.conditions.exit_nodes[exit].was(self.window, &lost)
            == super::timeline::Held::Throughout;
        // A connection to the site that is open already just goes silent.
        let is_new = self.exchange.scope.events().any(|what| matches!(what, EventKind::Dial(socket) if socket.to.port() == crate::addresses::PROXY_PORT));
        let hits = || [run.daemon, run.guard].into_iter().flatten().flat_map(|it| &it.hits);
        // Before the exit node is chosen, neither leaves a mark.
        let chosen = run.daemon.and_then(|daemon| daemon.exit_chosen).unwrap_or_default();
        let has_left = |(at, hit): &(Duration, Hit)| {
            chosen < *at
                && *at < self.window.from
                && [Hit::LoggedOut, Hit::GivenOtherExit].contains(hit)
        };
        let is_lost = match hits().count() {
            0 => is_lost,
            1 => hits().all(has_left),
            _ => false,
        };
        if !is_lost || !is_new {
            return Ok(());
        }
        require(self.has_reason(&["exit_node_lost"]), || {
            format!(
                "the exit node was gone, and the reason was {}",
                self.reason.as_deref().unwrap_or("none")
            )
        })
    }

    /// With no login at all, a client is asked for one while some run is bound.
    fn check_stranger(&self, runs: &[Run<'_>], has_no_login: bool) -> Verdict {
        let mut here = runs.iter().filter(|run| run.gateway == self.gateway);
        let is_bound = here
            .clone()
            .filter_map(Run::surely_live)
            .any(|live| live.from < self.window.from && self.window.until < live.until);
        let may_be_bound = here.any(|run| {
            let until =
                if run.started.is_some() { run.causes.latest() } else { run.request.window.until };
            self.window.overlaps(Window::new(run.request.window.from, until))
        });
        let reasons = match (is_bound, may_be_bound) {
            (true, _) if has_no_login => &NO_RUN[1..],
            (false, false) => &NO_RUN[..1],
            _ => &NO_RUN,
        };
        self.require_refusal(reasons, "the client had no live run's login")
    }

    /// What is wrong with the request itself or its sender comes first, and has its own reason.
    fn require_refusal(&self, reasons: &[&str], why: &str) -> Verdict {
        let earlier = [
            "client_not_allowed",
            "too_many_connections",
            "shutdown",
            "bad_target",
            "https_without_tunnel",
            "upgrade",
        ];
        let is_malformed = self.exchange.asked.origins.is_empty();
        let is_refused = self.has_reason(reasons)
            || self.has_reason(&earlier)
            || self.is_closed()
            || is_malformed;
        require(is_refused, || {
            format!(
                "{why}, so it should be refused with {}, and {}",
                reasons.join(" or "),
                Outcome::of(self.exchange)
            )
        })
    }

    fn has_reason(&self, reasons: &[&str]) -> bool {
        self.reason.as_deref().is_some_and(|reason| reasons.contains(&reason))
    }
}
