//! Leases: taking, renewing and releasing them, and writing under one (LEA-1 to LEA-6, RUN-4).
//!
//! A lease, its holder's token and what it protects are one record, so a fenced write is one swap.
//! Expiry is written and judged in the store's time. The holder counts on its own clock.

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Notify;

use crate::host::{Host, System};
use crate::store::liveness::{Liveness, Lock, LockId};
use crate::store::records::{Records, StoreError};
use crate::sync::unless;

/// Well within what a file offset can be.
const MAX_OFFSET: u64 = 1 << 62;

/// A record that can be leased.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Leased<T> {
    holders: Vec<Holder>,
    pub(crate) content: T,
}

#[derive(Deserialize, Serialize)]
struct Holder {
    token: String,
    /// Holders of one group can share the lease.
    group: String,
    expires_ms: u64,
    /// Who it is, for a person. Version 0.1.0 wrote neither this nor `lock`.
    name: Option<String>,
    /// Without one, its death cannot be proved.
    lock: Option<LockId>,
}

/// A holder that is in the way, as a message names it.
#[derive(Debug)]
pub(crate) struct OtherHolder {
    name: Option<String>,
    time_left: Duration,
}

/// One holder's leases, which are renewed together and end together.
pub(crate) struct Leases<'a, H: Host> {
    host: &'a H,
    records: &'a Records<H>,
    liveness: &'a Liveness<H>,
    id: u64,
    token: String,
    name: String,
    length: Duration,
    /// Taken before the first lease, and shared with the guard and the daemon.
    lock: Option<(Arc<Lock<H>>, LockId)>,
    /// Those that may be held: an attempt to take one can succeed without saying so.
    keys: Vec<String>,
    pub(crate) term: Arc<Term>,
}

/// The giving up of one holder's leases. It can outlive the holder, and be tried any number of times.
pub(crate) struct Release {
    token: String,
    keys: Vec<String>,
}

/// Until when, in uptime, a holder may act.
pub(crate) struct Term {
    until_nanos: AtomicU64,
    change: Notify,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum LeaseError {
    #[error("It is held by {0}.")]
    Taken(OtherHolder),
    #[error("The lease has passed to another run.")]
    Fenced,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl<'a, H: Host> Leases<'a, H> {
    /// No other holder, past or future, may have the same `id`. `purpose` says what the leases are
    /// for, such as `the run nightly`.
    pub(crate) fn new(
        host: &'a H,
        records: &'a Records<H>,
        liveness: &'a Liveness<H>,
        id: u64,
        purpose: &str,
        length: Duration,
    ) -> Self {
        Self {
            host,
            records,
            liveness,
            id,
            token: format!("{id:016x}"),
            name: format!("{purpose} ({})", host.system().process_name()),
            length,
            lock: None,
            keys: Vec::new(),
            term: Arc::new(Term { until_nanos: AtomicU64::new(u64::MAX), change: Notify::new() }),
        }
    }

    /// What a daemon must hold for as long as it lives, if there is a lease to protect.
    pub(crate) fn lock(&self) -> Option<Arc<Lock<H>>> {
        self.lock.as_ref().map(|(lock, _)| Arc::clone(lock))
    }

    /// Returns what the lease protects, as it stood when it was taken.
    pub(crate) async fn take<T: DeserializeOwned + Serialize + Default>(
        &mut self,
        key: &str,
        shared_with: Option<&str>,
    ) -> Result<T, LeaseError> {
        if self.lock.is_none() {
            // Where no lock can be had, the lease only expires.
            let locked = self.liveness.lock(self.id % MAX_OFFSET);
            self.lock = locked.ok().map(|(lock, id)| (Arc::new(lock), id));
        }
        self.keys.push(key.to_owned());
        let group = shared_with.unwrap_or(&self.token);
        let asked_at = self.host.system().uptime();
        let has_written = AtomicBool::new(false);
        let join = |record: &mut Leased<T>, now| {
            record.evict(now, self.liveness);
            // A write of unknown outcome may have added this holder already.
            record.holders.retain(|earlier| earlier.token != self.token);
            let rivals = record.holders.iter().filter(|holder| holder.group != group);
            if let Some(other_holder) = last_to_expire(rivals, now) {
                return Err(LeaseError::Taken(other_holder));
            }
            record.holders.push(Holder {
                token: self.token.clone(),
                group: group.to_owned(),
                expires_ms: self.expiry(now),
                name: Some(self.name.clone()),
                lock: self.lock.as_ref().map(|(_, id)| id.clone()),
            });
            has_written.store(true, SeqCst);
            Ok(())
        };
        let taken = self.records.update(key, join).await;
        // There is then nothing to release.
        if matches!(taken, Err(LeaseError::Taken(_))) || !has_written.load(SeqCst) {
            self.keys.pop();
        }
        let record = taken?;
        self.term.set(self.term.until().min(self.deadline(asked_at)));
        Ok(record.content)
    }

    /// Renews for as long as it is polled, and calls `renewed` with each new deadline.
    pub(crate) async fn keep_renewed<F: Future<Output = ()>>(
        &self,
        renewed: impl Fn(Duration) -> F,
    ) -> Infallible {
        let usual_pause = self.length * 3 / 10;
        let retry_pause = self.length / 120;
        let mut pause = usual_pause;
        while !self.keys.is_empty() {
            self.host.sleep(pause).await;
            pause = match self.renew().await {
                Ok(()) => usual_pause,
                Err(_) => retry_pause,
            };
            if self.term.has_lapsed(self.host) {
                break;
            }
            renewed(self.term.until()).await;
        }
        std::future::pending().await
    }

    async fn renew(&self) -> Result<(), LeaseError> {
        // The store may count from the moment that the request arrives, so this counts from before.
        let asked_at = self.host.system().uptime();
        for key in &self.keys {
            self.as_holder(key, |record: &mut Leased<Value>, own, now| {
                record.holders[own].expires_ms = self.expiry(now);
            })
            .await?;
        }
        // A term that has lapsed stays so: the daemon is dead by now.
        if !self.term.has_lapsed(self.host) {
            self.term.set(self.deadline(asked_at));
        }
        Ok(())
    }

    /// Changes what a lease protects, unless another holder has had it since (LEA-4).
    pub(crate) async fn write<T: DeserializeOwned + Serialize + Default>(
        &self,
        key: &str,
        change: impl Fn(&mut T),
    ) -> Result<(), LeaseError> {
        self.as_holder(key, |record: &mut Leased<T>, _, _| change(&mut record.content)).await
    }

    pub(crate) fn release(&self) -> Release {
        Release { token: self.token.clone(), keys: self.keys.clone() }
    }

    async fn as_holder<T: DeserializeOwned + Serialize + Default>(
        &self,
        key: &str,
        change: impl Fn(&mut Leased<T>, usize, Duration),
    ) -> Result<(), LeaseError> {
        let fenced = |record: &mut Leased<T>, now| {
            let own = record.holders.iter().position(|holder| holder.token == self.token);
            own.map(|own| change(record, own, now)).ok_or(LeaseError::Fenced)
        };
        let outcome = self.records.update(key, fenced).await.map(drop);
        if let Err(LeaseError::Fenced) = outcome {
            self.term.set(Duration::ZERO);
        }
        outcome
    }

    fn expiry(&self, store_time: Duration) -> u64 {
        (store_time + self.length).as_millis() as u64
    }

    /// 30 s before a lease of 10 minutes expires.
    fn deadline(&self, asked_at: Duration) -> Duration {
        asked_at + self.length - self.length / 20
    }
}

impl Release {
    /// It writes even if it finds no lease of its own, so that a `take` still on its way cannot land.
    pub(crate) async fn attempt<H: Host>(&self, records: &Records<H>) -> Result<(), StoreError> {
        let leave = |record: &mut Leased<Value>, _| {
            record.holders.retain(|holder| holder.token != self.token);
            Ok(())
        };
        let mut outcome = Ok(());
        for key in self.keys.iter().rev() {
            outcome = records.update(key, leave).await.and(outcome);
        }
        outcome
    }
}

impl<T> Leased<T> {
    /// Fences off the holders that have expired or are provably dead.
    pub(crate) fn evict<H: Host>(&mut self, now: Duration, liveness: &Liveness<H>) {
        self.holders.retain(|holder| !holder.has_expired(now) && !holder.is_dead(liveness));
    }

    pub(crate) fn other_holder(&self, now: Duration) -> Option<OtherHolder> {
        last_to_expire(self.holders.iter(), now)
    }
}

fn last_to_expire<'h>(
    holders: impl Iterator<Item = &'h Holder>,
    now: Duration,
) -> Option<OtherHolder> {
    let holder = holders.max_by_key(|holder| holder.expires_ms)?;
    let time_left = Duration::from_millis(holder.expires_ms).saturating_sub(now);
    Some(OtherHolder { name: holder.name.clone(), time_left })
}

impl Holder {
    fn has_expired(&self, now: Duration) -> bool {
        now >= Duration::from_millis(self.expires_ms)
    }

    fn is_dead<H: Host>(&self, liveness: &Liveness<H>) -> bool {
        self.lock.as_ref().is_some_and(|lock| liveness.is_dead(lock))
    }
}

impl fmt::Display for OtherHolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_deref().unwrap_or("a gateway of an earlier version");
        let seconds = Duration::from_secs(self.time_left.as_secs_f64().ceil() as u64);
        let time_left = humantime::format_duration(seconds);
        write!(f, "{name}, whose lease ends in {time_left} unless it is renewed")
    }
}

impl Term {
    pub(crate) fn until(&self) -> Duration {
        Duration::from_nanos(self.until_nanos.load(SeqCst))
    }

    pub(crate) fn has_lapsed(&self, host: &impl Host) -> bool {
        host.system().uptime() >= self.until()
    }

    /// The watchdog (LEA-3).
    pub(crate) async fn lapse(&self, host: &impl Host) {
        loop {
            let change = self.change.notified();
            if self.has_lapsed(host) {
                return;
            }
            let _ = unless(change, host.system().sleep_until_uptime(self.until())).await;
        }
    }

    fn set(&self, until: Duration) {
        self.until_nanos.store(until.as_nanos() as u64, SeqCst);
        self.change.notify_waiters();
    }
}
