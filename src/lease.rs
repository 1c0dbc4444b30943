//! Leases: taking, renewing and releasing them, and writing under one (LEA-1 to LEA-6, RUN-4).
//!
//! A lease, its holder's token and what it protects are one record, so a fenced write is one swap.
//! Expiry is written and judged in the store's time. The holder counts on its own clock.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Notify;

use crate::host::{Host, System};
use crate::records::{Records, StoreError};
use crate::sync::unless;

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
}

/// One holder's leases, which are renewed together and end together.
pub(crate) struct Leases<'a, H: Host> {
    host: &'a H,
    records: &'a Records<H>,
    token: &'a str,
    length: Duration,
    /// Those that may be held: an attempt to take one can succeed without saying so.
    keys: Vec<String>,
    pub(crate) term: Arc<Term>,
}

/// Until when, in uptime, a holder may act.
pub(crate) struct Term {
    until_nanos: AtomicU64,
    change: Notify,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum LeaseError {
    #[error("Another run holds the lease.")]
    Taken,
    #[error("The lease has passed to another run.")]
    Fenced,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl<'a, H: Host> Leases<'a, H> {
    /// No other holder, past or future, may have the same `token`.
    pub(crate) fn new(
        host: &'a H,
        records: &'a Records<H>,
        token: &'a str,
        length: Duration,
    ) -> Self {
        let term = Arc::new(Term { until_nanos: AtomicU64::new(u64::MAX), change: Notify::new() });
        Self { host, records, token, length, keys: Vec::new(), term }
    }

    /// Returns what the lease protects, as it stood when it was taken.
    pub(crate) async fn take<T: DeserializeOwned + Serialize + Default>(
        &mut self,
        key: &str,
        shared_with: Option<&str>,
    ) -> Result<T, LeaseError> {
        self.keys.push(key.to_owned());
        let group = shared_with.unwrap_or(self.token);
        let asked_at = self.host.system().uptime();
        let join = |record: &mut Leased<T>, now| {
            record.holders.retain(|holder| holder.is_live(now) && holder.token != self.token);
            if record.holders.iter().any(|holder| holder.group != group) {
                return Err(LeaseError::Taken);
            }
            let (token, group) = (self.token.to_owned(), group.to_owned());
            record.holders.push(Holder { token, group, expires_ms: self.expiry(now) });
            Ok(())
        };
        let taken = self.records.update(key, join).await;
        self.keys.pop_if(|_| matches!(taken, Err(LeaseError::Taken)));
        let record = taken?;
        self.term.set(self.term.until().min(self.deadline(asked_at)));
        Ok(record.content)
    }

    /// Renews for as long as it is polled, and calls `renewed` with each new deadline.
    pub(crate) async fn keep_renewed<F: Future<Output = ()>>(
        &self,
        renewed: impl Fn(Duration) -> F,
    ) -> Infallible {
        let (usual_pause, retry_pause) = (self.length * 3 / 10, self.length / 120);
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

    /// It writes even if it finds no lease of its own, so that a `take` still on its way cannot land.
    pub(crate) async fn release(&self) -> Result<(), StoreError> {
        let leave = |record: &mut Leased<Value>, _| {
            record.holders.retain(|holder| holder.token != self.token);
            Ok(())
        };
        let mut outcome = Ok(());
        for key in self.keys.iter().rev() {
            outcome = self.records.update(key, leave).await.and(outcome);
        }
        outcome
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

impl<T> Leased<T> {
    /// Fences off holders whose lease has expired, and says whether any other is left.
    pub(crate) fn is_still_held(&mut self, now: Duration) -> bool {
        self.holders.retain(|holder| holder.is_live(now));
        !self.holders.is_empty()
    }
}

impl Holder {
    fn is_live(&self, now: Duration) -> bool {
        now < Duration::from_millis(self.expires_ms)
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
