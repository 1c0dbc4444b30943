//! The answer to a request for a run: its attempts, its fallback and its time (RUN-1 to RUN-3).

use std::time::Duration;

use serde_json::Value;

use super::conditions::MOMENT;
use super::endings::{MAX_TEARDOWN, teardown_time, torn_down_by};
use super::obstacles::Attempt;
use super::rivals::Claimant;
use super::run::Run;
use super::store::{Lease, items, profile_key, route_key, text};
use super::timeline::{Held, NEVER, Window, seconds};
use super::{History, Verdict, require, require_equal};
use crate::scenario::{DaemonFault, DiskFault, TailnetFault, VaultFault};
use crate::trace::{EventKind, field};
use crate::world::runs::{STDERR_TAIL, pause_asked_for};

const RETRIED: [&str; 8] = [
    "vault_unavailable",
    "unavailable",
    "in_use",
    "busy",
    "join_failed",
    "join_timeout",
    "exit_node_offline",
    "egress_failed",
];
const WITHOUT_FALLBACK: [&str; 5] =
    ["unknown_route", "unknown_profile", "browser_unusable", "command_failed", "cancelled"];
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// A key API that asks for a longer one is not tried again.
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(30);
/// Of a message with one quotation.
const MAX_MESSAGE_LENGTH: usize = 400 + 300;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);
const RECORD_TIMEOUT: Duration = Duration::from_secs(5);
/// For an attempt in which nothing is slow.
const QUICK_ATTEMPT: Duration = Duration::from_millis(500);
/// How long a daemon may take to list its peers.
const PEERS_TIMEOUT: Duration = Duration::from_millis(2500);

pub(super) fn check(run: &Run<'_>, runs: &[Run<'_>], history: &History<'_>) -> Verdict {
    let has_started = match run.request.status() {
        Some(201) => true,
        Some(409) => false,
        _ => {
            return Err(format!(
                "the request for {} was valid, and got neither 201 nor 409",
                run.name()
            ));
        }
    };
    require(run.command.is_some() == (has_started && run.has_command()), || {
        format!(
            "what the caller of {} was told does not match whether its command started",
            run.name()
        )
    })?;
    let attempt = Attempt { history, runs, run, window: run.request.window };
    let start = Start { attempt, failures: items(&run.told["failures"]), has_started };
    start.check_attempts()?;
    start.check_time()?;
    start.check_cancellation()?;
    start.failures.iter().try_for_each(|failure| start.check_message(failure))?;
    if has_started { start.check_proof() } else { start.check_error() }
}

struct Start<'a> {
    attempt: Attempt<'a>,
    failures: &'a [Value],
    has_started: bool,
}

impl Start<'_> {
    fn check_attempts(&self) -> Verdict {
        let Attempt { run, .. } = self.attempt;
        let mut failures = self.failures;
        let mut route = run.route_asked_for();
        let mut last_reason = self.check_route(&mut route, &mut failures)?;
        let mut fell_back_from = None;
        if let Some(fallback) = run.fallback()
            && last_reason.is_some_and(|reason| !WITHOUT_FALLBACK.contains(&reason))
        {
            fell_back_from = route.replace(fallback);
            last_reason = self.check_route(&mut route, &mut failures)?;
        }
        require(failures.is_empty() && last_reason.is_none() == self.has_started, || {
            format!(
                "{} went on after it had failed with {}",
                run.name(),
                last_reason.unwrap_or("nothing")
            )
        })?;
        require_equal("the record's route", &run.told["route"], &route.into())?;
        require_equal(
            "the record's fell_back_from",
            &run.told["fell_back_from"],
            &fell_back_from.into(),
        )
    }

    /// Takes the attempts on one route from the front of `failures`, and returns the last reason
    /// unless one succeeded. `route` is filled in once the owner's only route has been found.
    fn check_route<'v>(
        &'v self,
        route: &mut Option<&'v str>,
        failures: &mut &'v [Value],
    ) -> Result<Option<&'v str>, String> {
        let Attempt { run, .. } = self.attempt;
        for is_retry in [false, true] {
            let failure = failures.split_off_first();
            require(failure.is_some() || self.has_started, || {
                format!("{} gave up with an attempt left", run.name())
            })?;
            let tried = failure.unwrap_or(run.told)["route"].as_str();
            if route.is_none() && tried.is_some() {
                let mut lists = self.attempt.owners_routes().into_iter();
                require(lists.any(|names| names == Vec::from_iter(tried)), || {
                    format!(
                        "{} named no route, and got one that is not its owner's only one",
                        run.name()
                    )
                })?;
                *route = tried;
            }
            require_equal("the route of an attempt", &Value::from(tried), &(*route).into())?;
            let reason = failure.map(|failure| text(&failure["reason"]));
            let work = format!("an attempt of {} on {}", run.name(), route.unwrap_or("no route"));
            self.attempt.outcomes(*route).allow(&work, reason)?;
            let Some(reason) = reason else { return Ok(None) };
            if is_retry || !RETRIED.contains(&reason) {
                return Ok(Some(reason));
            }
            let pause = self.pause_asked_for(failure.unwrap_or(&Value::Null));
            let next = failures.first().or(if self.has_started { Some(run.told) } else { None });
            let is_last = next.is_none_or(|next| next["route"] != Value::from(*route));
            if pause.from > MAX_RETRY_PAUSE || (pause.until > MAX_RETRY_PAUSE && is_last) {
                return Ok(Some(reason));
            }
        }
        unreachable!("a retry is the last attempt")
    }

    fn check_time(&self) -> Verdict {
        let Attempt { run, history, window, .. } = self.attempt;
        if history.machine(run.gateway).is_stalled(window) {
            return Ok(());
        }
        let teardown = teardown_time(run.gateway, window, history);
        let mut bounds = Window::new(Duration::ZERO, self.wait_for_slot() + MOMENT);
        for (index, failure) in self.failures.iter().enumerate() {
            let attempt = self.time_to_fail(text(&failure["reason"]));
            let pause = self.pause_after(index);
            bounds.from += attempt.from + pause.from;
            bounds.until += attempt.until + teardown + pause.until;
        }
        if self.has_started {
            bounds.until += self.time_to_get_up() + self.time_to_locate();
        } else if history.machine(run.gateway).has_store_trouble(window) {
            bounds.until += RECORD_TIMEOUT;
        }
        require(bounds.contains(window.length()), || {
            let [took, least, most] = [window.length(), bounds.from, bounds.until].map(seconds);
            format!(
                "the start of {} took {took}, and should take from {least} to {most}",
                run.name()
            )
        })
    }

    fn wait_for_slot(&self) -> Duration {
        let Attempt { run, history, window, runs } = self.attempt;
        if history.has_stuck_daemon(run.gateway, window) {
            return MAX_TEARDOWN * (self.failures.len() as u32 + 1);
        }
        let others = runs.iter().filter(|other| {
            other.request.is_to_same_process(run.request) && !std::ptr::eq(*other, run)
        });
        let earlier = others.filter(|other| !run.request.precedes(other.request));
        let gone = earlier.map(|other| {
            let cut = other.causes.latest().min(run.request.read_by);
            torn_down_by(run.gateway, cut, history) + Duration::from_millis(500)
        });
        gone.max().unwrap_or_default().saturating_sub(window.from)
    }

    /// Without a fault that holds it up, an attempt waits for nothing.
    fn time_to_get_up(&self) -> Duration {
        let Attempt { run, history, window, .. } = self.attempt;
        let conditions = &history.conditions;
        let probe = history.world.probe_url(conditions.policy.at(window.from));
        let caller = super::clients::caller(run);
        let slow_control = [TailnetFault::ControlSlow, TailnetFault::ControlDown];
        let waits_for_proxy = history.is_proxy_out(window).ever() && run.has_tried_proxy(history);
        let is_quick = !waits_for_proxy
            && !history.machine(run.gateway).has_store_trouble(window)
            && !conditions.tailnet.was(window, &slow_control).ever()
            && !conditions.vault.was(window, &[VaultFault::Hanging]).ever()
            && history.pause_of_site(&probe, caller, window) == Some(Duration::ZERO)
            && history.is_way_clear(run.gateway, None, window)
            && (0..conditions.exit_nodes.len())
                .all(|exit| history.is_tunnel_sound(run.gateway, exit, window));
        let limit = if is_quick { Duration::ZERO } else { history.world.start };
        // An agent's profile is read and opened beside that limit.
        let for_profile =
            if run.is_agents() && !is_quick { limit + RECORD_TIMEOUT } else { Duration::ZERO };
        limit + for_profile + QUICK_ATTEMPT
    }

    fn time_to_locate(&self) -> Duration {
        let Attempt { run, history, .. } = self.attempt;
        if run.is_direct() || history.world.locate_url().is_none() {
            Duration::ZERO
        } else {
            LOOKUP_TIMEOUT
        }
    }

    fn time_to_fail(&self, reason: &str) -> Window {
        let Attempt { run, history, window, .. } = self.attempt;
        let limit = history.world.start;
        // The daemon's health report is asked for after the limit.
        let longest = self.time_to_get_up() + QUICK_ATTEMPT;
        let is_shut_out = history
            .conditions
            .tailnet
            .was(window, &[TailnetFault::NeedsFlowLogs, TailnetFault::HasFlowLogs])
            == Held::Throughout
            && !history.machine(run.gateway).has_store_trouble(window)
            && !history.has_network_trouble(window)
            && !history.has_hit_tunnel(run.gateway, window);
        match reason {
            "join_timeout" | "exit_node_offline" => {
                Window::new(limit, longest.max(limit + QUICK_ATTEMPT))
            }
            "misconfigured" if is_shut_out => {
                Window::new(Duration::ZERO, PEERS_TIMEOUT.min(limit) + self.time_for_agent())
            }
            "exit_node_unusable" => Window::new(Duration::ZERO, longest.max(PEERS_TIMEOUT)),
            "cancelled" | "command_failed" | "browser_unusable" | "unavailable" => {
                Window::new(Duration::ZERO, longest + self.time_to_locate())
            }
            _ => Window::new(Duration::ZERO, longest),
        }
    }

    fn time_for_agent(&self) -> Duration {
        if self.attempt.run.is_agents() { self.time_to_get_up() } else { Duration::ZERO }
    }

    /// There is one before a retry, and none before the fallback.
    fn pause_after(&self, index: usize) -> Window {
        let Attempt { run, .. } = self.attempt;
        let failure = &self.failures[index];
        let next = match self.failures.get(index + 1) {
            Some(next) => next,
            None if self.has_started => run.told,
            None => return Window::new(Duration::ZERO, Duration::ZERO),
        };
        if !RETRIED.contains(&text(&failure["reason"])) {
            return Window::new(Duration::ZERO, Duration::ZERO);
        }
        let pause = self.pause_asked_for(failure);
        let is_retry = next["route"] == failure["route"] && run.fallback() != run.route_asked_for();
        let is_surely_retry =
            is_retry && next["reason"] != "cancelled" && run.route_asked_for().is_some();
        let may_be_retry = next["route"] == failure["route"] || failure["route"].is_null();
        let least = if is_surely_retry { pause.from } else { Duration::ZERO };
        Window::new(least, if may_be_retry { pause.until } else { Duration::ZERO })
    }

    /// The shortest and the longest that the key API can have asked for, or else the usual pause.
    fn pause_asked_for(&self, failure: &Value) -> Window {
        let Attempt { history, window, .. } = self.attempt;
        let states = || history.conditions.tailnet.during(window);
        let pause_in = |&state| match state {
            TailnetFault::ApiBusy | TailnetFault::KeysBusy => Some(RETRY_PAUSE),
            _ => Some(pause_asked_for(state)?.max(RETRY_PAUSE)),
        };
        let asked = || states().filter_map(pause_in);
        let is_throttled =
            failure["reason"] == "unavailable" && text(&failure["message"]).contains("429");
        match asked().min().zip(asked().max()) {
            Some((least, most)) if is_throttled => Window::new(least, most),
            _ => Window::new(RETRY_PAUSE, RETRY_PAUSE),
        }
    }

    /// A start that is ended stops at once, and starts no command.
    fn check_cancellation(&self) -> Verdict {
        let Attempt { run, history, window, .. } = self.attempt;
        let cancelled = run.causes.cancellation().until.max(run.request.read_by);
        if cancelled >= NEVER {
            return Ok(());
        }
        require(run.command.is_none_or(|command| command.span.from <= cancelled), || {
            format!(
                "{} was ended by {}, and started its command later",
                run.name(),
                seconds(cancelled)
            )
        })?;
        let mut deadline = torn_down_by(run.gateway, cancelled + QUICK_ATTEMPT, history);
        if history.machine(run.gateway).has_store_trouble(window) {
            deadline = torn_down_by(run.gateway, deadline, history);
        }
        require(window.until <= deadline, || {
            let [cancelled, answered] = [cancelled, window.until].map(seconds);
            format!(
                "{} was ended by {cancelled}, and its start went on until {answered}",
                run.name()
            )
        })
    }

    fn check_proof(&self) -> Verdict {
        let Attempt { run, history, window, .. } = self.attempt;
        if run.is_direct() {
            return Ok(());
        }
        let policies = history.conditions.policy.during(window);
        let probes = Vec::from_iter(policies.map(|policy| history.world.probe_url(policy)));
        let is_proved = history.events_in(window).iter().any(|event| match &event.kind {
            EventKind::SiteRequest { tls: true, method, target, fields, .. }
                if method == "HEAD" =>
            {
                let asked =
                    format!("https://{}{target}", field(fields, "host").unwrap_or_default());
                probes.iter().any(|probe| url::Url::parse(probe) == url::Url::parse(&asked))
            }
            _ => false,
        });
        let is_answered = history
            .events_in(window)
            .iter()
            .any(|event| matches!(event.kind, EventKind::SiteResponse { response: Some(_), .. }));
        require(is_proved && is_answered, || {
            format!("{} started, and no site had answered its probe", run.name())
        })
    }

    fn check_error(&self) -> Verdict {
        let told = self.attempt.run.told;
        let last = self.failures.last().unwrap_or(&Value::Null);
        require_equal("the answer's reason", &told["reason"], &last["reason"])?;
        let error = format!("The task did not start. {}", text(&last["message"]));
        require_equal("the answer's error", text(&told["error"]), &error)
    }

    fn check_message(&self, failure: &Value) -> Verdict {
        let Attempt { run, history, window, .. } = self.attempt;
        let message = text(&failure["message"]);
        let has_length = (1..=MAX_MESSAGE_LENGTH).contains(&message.chars().count());
        require(has_length && !message.contains(char::is_control), || {
            format!("the message for {} is not one short line of text", run.name())
        })?;
        let key = match text(&failure["reason"]) {
            "in_use" => route_key(run.owner, text(&failure["route"])),
            "busy" => profile_key(run.owner, run.profile().unwrap_or_default()),
            reason => return self.check_quotation(reason, message),
        };
        if history.has_stuck_daemon(run.gateway, window)
            || history.machine(run.gateway).is_stalled(window)
        {
            return Ok(());
        }
        let claimant = Claimant { request: run.request, window, waits_for_slot: true };
        let rivals = Vec::from_iter(claimant.rivals(&key, history));
        // Of several, it is the last to expire that the caller must wait for.
        let lasting = rivals.iter().filter(|(_, held)| *held == Held::Throughout);
        let latest =
            lasting.map(|(lease, _)| lease.expiry_at(window.from)).max().unwrap_or_default();
        let has_jumped = history
            .conditions
            .store_clock
            .first_jump(Window::new(Duration::ZERO, window.until))
            .is_some();
        let is_named = |lease: &Lease<'_>| {
            (has_jumped || lease.expiry_at(window.until) >= latest)
                && self.describes(message, lease, has_jumped)
        };
        require(rivals.iter().any(|(lease, _)| is_named(lease)), || {
            format!(
                "the message for {} does not say who holds {key} and for how long: {message}",
                run.name()
            )
        })
    }

    /// Whether it names the holder, and the time that the lease had left at some moment of the start.
    fn describes(&self, message: &str, lease: &Lease<'_>, has_jumped: bool) -> bool {
        let Attempt { history, window, .. } = self.attempt;
        let said = message.split_once(" ends in ").and_then(|(_, rest)| rest.split_once(" unless"));
        let Some(left) = said.and_then(|(left, _)| humantime::parse_duration(left).ok()) else {
            return false;
        };
        let dates = history.conditions.store_clock.dates(window);
        let least = lease.expiry_at(window.from).saturating_sub(dates.until);
        let most =
            lease.expiry_at(window.until).saturating_sub(dates.from) + Duration::from_secs(1);

        message.contains(lease.name) && (has_jumped || Window::new(least, most).contains(left))
    }

    /// A message repeats what the key API or the daemon said.
    fn check_quotation(&self, reason: &str, message: &str) -> Verdict {
        let Attempt { run, history, window, .. } = self.attempt;
        let is_disturbed = history.machine(run.gateway).has_store_trouble(window)
            || history.has_hit_tunnel(run.gateway, window)
            || history.has_network_trouble(window)
            || history.store.damage("", window).ever()
            || !history.conditions.disk.stayed(window, DiskFault::Working)
            || history.conditions.tailnet.during(window).count() > 1;
        let quotation = match (history.conditions.tailnet.at(window.from), reason) {
            _ if is_disturbed => return Ok(()),
            (TailnetFault::Working, "join_failed")
                if history.conditions.daemon.stayed(window, DaemonFault::CrashesAtStart)
                    && message.contains("exited") =>
            {
                STDERR_TAIL
            }
            (TailnetFault::ClientForbidden, "auth_failed") => "access_denied",
            (TailnetFault::KeysThrottled, "unavailable") => "the token [hidden] makes too many",
            (TailnetFault::ControlDown, "join_timeout") => "fetch control key",
            (TailnetFault::Locked, "misconfigured") if message.contains("tailnet lock") => {
                "locked out"
            }
            (TailnetFault::ApiFailing, "unavailable") => "down for maintenance",
            (TailnetFault::ApiThrottled | TailnetFault::ApiQuotaSpent, "unavailable") => {
                "too many requests"
            }
            (TailnetFault::RejectsKeys, "join_failed") if message.contains("rejected") => {
                "invalid key: [hidden]"
            }
            (TailnetFault::ClientRevoked, "auth_failed") => "no client has the secret [hidden]",
            (TailnetFault::ClientInvalid, "auth_failed") => "no such client",
            (TailnetFault::KeysFailing, "unavailable") if message.contains("500") => {
                "error [hidden] é"
            }
            (_, "tag_not_permitted") => "these tags are not the client's",
            _ => return Ok(()),
        };
        require(message.contains(quotation), || {
            format!("the message for {} does not quote \"{quotation}\": {message}", run.name())
        })
    }
}
