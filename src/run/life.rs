//! One run from its request to its last record: the slot, the retry and the fallback (RUN-2, RUN-3).

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use serde::Serialize;
use tokio::sync::Notify;

use super::agent::BrokerAccess;
use super::attempt::Attempt;
use super::record::{self, FailedAttempt};
use super::retry::retry_within;
use super::{Ending, Name, Record, RouteId, RunRequest, Runs};
use crate::failure::{Failure, Kind};
use crate::host::Host;
use crate::net::tailscale::Daemon;
use crate::store::records::StoreError;
use crate::sync::{Latch, locked, unless};
use crate::telemetry::audit::{Date, Line, Stage};

const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// A service that asks for a longer pause is not tried again.
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(30);
/// Longer than a teardown in which every step hangs.
const SLOT_TIMEOUT: Duration = Duration::from_secs(30);
const RECORD_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Run {
    pub(super) id: Name,
    pub(super) request: RunRequest,
    /// Unlike the id, which a caller may use again, no other run has it.
    pub(super) token: String,
    /// The token as a number.
    serial: u64,
    record: Mutex<Record>,
    record_changed: Notify,
    ending: OnceLock<Ending>,
    told_to_end: Latch,
    /// Set once it has started.
    pub(crate) access: OnceLock<Access>,
    /// Set when it has started, or is over.
    pub(crate) settled: Latch,
    pub(crate) over: Latch,
}

/// How a run's own client reaches the gateway.
#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Access {
    ProxyUrl(String),
    Broker(BrokerAccess),
}

/// A run's hold on the slot, and any daemon of its that would not die.
struct SlotGuard<'a, H: Host> {
    slot: Option<tokio::sync::MutexGuard<'a, ()>>,
    stuck: Option<Daemon<H>>,
}

impl Run {
    pub(super) fn new(host: &impl Host, request: RunRequest) -> Self {
        let id = request.id.clone().unwrap_or_else(|| Name::made_up("r", host.random()));
        let record = Mutex::new(Record {
            id: id.clone(),
            owner: request.owner.clone(),
            profile: request.profile.clone(),
            unattended: request.unattended,
            route: request.route.clone(),
            requested: Date(host.date()).to_string(),
            ..Record::default()
        });
        let serial = host.random();
        Self {
            id,
            request,
            token: format!("{serial:016x}"),
            serial,
            record,
            record_changed: Notify::new(),
            ending: OnceLock::new(),
            told_to_end: Latch::default(),
            access: OnceLock::new(),
            settled: Latch::default(),
            over: Latch::default(),
        }
    }

    /// The first cause stands, and the teardown happens once (RUN-5).
    pub(crate) fn end(&self, ending: Ending) {
        self.ending.get_or_init(|| ending);
        self.told_to_end.set();
    }

    pub(crate) fn record(&self) -> Record {
        locked(&self.record).clone()
    }

    pub(super) async fn until_told_to_end<H: Host>(&self, runs: &Runs<H>) {
        if unless(self.told_to_end.wait(), runs.state.draining.wait()).await.is_ok() {
            self.end(Ending::Shutdown);
        }
    }

    /// Whether [`Run::until_told_to_end`] would complete at once.
    pub(super) fn is_ending<H: Host>(&self, runs: &Runs<H>) -> bool {
        self.until_told_to_end(runs).now_or_never().is_some()
    }

    /// Each attempt is a holder of its own, so that a late release cannot end the next one's lease.
    pub(super) fn attempt_id(&self) -> u64 {
        self.serial.wrapping_add(locked(&self.record).failures.len() as u64)
    }

    pub(super) fn note(&self, change: impl FnOnce(&mut Record)) {
        change(&mut locked(&self.record));
    }

    pub(super) fn warn(&self, host: &impl Host, warning: String) {
        host.report(&format!("warning: {warning}"));
        self.note(|record| record.warnings.push(warning));
    }

    pub(super) fn enter_stage<H: Host>(&self, runs: &Runs<H>, stage: Stage) {
        let now = Some(Date(runs.host().date()).to_string());
        let record = &mut *locked(&self.record);
        match stage {
            Stage::Starting => {}
            Stage::Running => record.started = now,
            _ => {
                record.ended = now;
                record.ending = self.ending.get().copied();
            }
        }
        record.stage = stage;
        let run = record.id.as_str();
        let owner = record.owner.as_str();
        let route = record.route.as_ref().map(Name::as_str);
        runs.state.audit.note(&Line::Run { run, owner, route, stage });
        self.record_changed.notify_one();
    }

    /// A run that has started waits for a store that is briefly away, or it would stay `running`.
    async fn save_last_record<H: Host>(&self, runs: &Runs<H>) -> bool {
        let host = runs.host();
        if self.record().started.is_none() {
            return matches!(
                host.within(RECORD_TIMEOUT, self.save_record(runs)).await,
                Some(Ok(_))
            );
        }
        retry_within(host, RECORD_TIMEOUT, || self.save_record(runs)).await.is_some()
    }

    async fn save_record<H: Host>(&self, runs: &Runs<H>) -> Result<Record, StoreError> {
        let key = format!("{}{}/{}", record::PREFIX, self.record().requested, self.token);
        let replace = |stored: &mut Record, _| {
            *stored = self.record();
            Ok(())
        };
        runs.records.update(&key, replace).await
    }
}

pub(super) async fn live<H: Host>(runs: &Runs<H>, run: &Run) {
    let host = runs.host();
    let mut hold = SlotGuard { slot: None, stuck: None };
    run.enter_stage(runs, Stage::Starting);
    // Beside the run, so that a slow store does not hold it up. The last save is the one that counts.
    let recording = async {
        warn_of_unknown_fallback(runs, run).await;
        loop {
            run.record_changed.notified().await;
            let _ = run.save_record(runs).await;
        }
    };
    let outcome = unless(recording, Box::pin(try_each_route(runs, run, &mut hold))).await;
    let is_skipped = |reason| run.request.unattended && reason != Kind::Cancelled;
    run.enter_stage(
        runs,
        match outcome {
            Ok(Err(reason)) if is_skipped(reason) => Stage::Skipped,
            Ok(Err(_)) => Stage::NotStarted,
            _ => Stage::Ended,
        },
    );
    if hold.stuck.is_none() {
        hold.slot = None;
    }
    if !run.save_last_record(runs).await {
        run.warn(host, format!("The record of the run {} could not be stored.", run.id));
    }
    run.settled.set();
    run.over.set();
    if let Some(daemon) = hold.stuck {
        let _ = unless(runs.state.stopping.wait(), daemon.ended()).await;
        daemon.clean_up().await;
    }
}

async fn try_each_route<'a, H: Host>(
    runs: &'a Runs<H>,
    run: &Run,
    hold: &mut SlotGuard<'a, H>,
) -> Result<(), Kind> {
    match (with_one_retry(runs, run, hold).await, &run.request.fallback) {
        (Err(reason), Some(fallback)) if reason.is_of_the_route() => {
            let failed = run.record().route;
            let route = failed.as_ref().map_or("that was not named", Name::as_str);
            run.warn(
                runs.host(),
                format!("The route {route} failed, so the run falls back to {fallback}."),
            );
            run.note(|record| {
                record.route = Some(fallback.clone());
                record.fell_back_from = failed;
            });
            with_one_retry(runs, run, hold).await
        }
        (outcome, _) => outcome,
    }
}

/// Otherwise the mistake would show only on the day that the first route fails.
async fn warn_of_unknown_fallback<H: Host>(runs: &Runs<H>, run: &Run) {
    let Some(name) = run.request.fallback.clone().filter(|name| !name.is_direct()) else { return };
    let found = runs.routes.get(&RouteId { owner: run.request.owner.clone(), name }).await;
    if let Err(Failure { reason: Kind::UnknownRoute, message, .. }) = found {
        run.warn(runs.host(), format!("The run has nothing to fall back to. {message}"));
    }
}

/// On the route that the record names.
async fn with_one_retry<'a, H: Host>(
    runs: &'a Runs<H>,
    run: &Run,
    hold: &mut SlotGuard<'a, H>,
) -> Result<(), Kind> {
    let mut may_retry = true;
    loop {
        let Err(failure) = attempt_in_slot(runs, run, hold).await else { return Ok(()) };
        let reason = failure.reason;
        let pause = failure.retry_after.unwrap_or_default().max(RETRY_PAUSE);
        run.note(|record| {
            record.failures.push(FailedAttempt { route: record.route.clone(), failure })
        });
        let may_pass_by_itself = reason.is_retried() && pause <= MAX_RETRY_PAUSE;
        if !may_pass_by_itself || !std::mem::take(&mut may_retry) {
            return Err(reason);
        }
        runs.host().within(pause, run.until_told_to_end(runs)).await;
    }
}

/// One attempt, once no earlier daemon is left in the slot.
async fn attempt_in_slot<'a, H: Host>(
    runs: &'a Runs<H>,
    run: &Run,
    hold: &mut SlotGuard<'a, H>,
) -> Result<(), Failure> {
    let waiting = async {
        if let Some(daemon) = &hold.stuck {
            daemon.ended().await;
            daemon.clean_up().await;
        }
        if hold.slot.is_none() {
            hold.slot = Some(runs.slot.enter().await);
        }
    };
    let waited =
        unless(run.until_told_to_end(runs), runs.host().within(SLOT_TIMEOUT, waiting)).await;
    waited.map_err(|()| cancelled())?.ok_or_else(|| {
        Kind::Busy.because("An earlier tunnel on this machine has not stopped. Try again later.")
    })?;
    let route = match run.record().route {
        Some(named) => named,
        None => {
            let found =
                unless(run.until_told_to_end(runs), runs.routes.only_one_of(&run.request.owner))
                    .await;
            found.map_err(|()| cancelled())??
        }
    };
    run.note(|record| record.route = Some(route.clone()));
    let (outcome, stuck) = Attempt::new(runs, run, &route).make().await;
    hold.stuck = stuck;
    outcome
}

pub(super) fn cancelled() -> Failure {
    Kind::Cancelled.because("The run was ended before it could start.")
}
