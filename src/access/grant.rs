//! Short-lived authority for one client: a few origins, a lifetime and a byte budget (CAP-1, CAP-2, CAP-4).

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::{Duration, SystemTime};

use subtle::ConstantTimeEq;
use tokio::sync::Notify;

use crate::host::Host;
use crate::policy::{Caller, Origin, Refusal};

const ORIGINS: RangeInclusive<usize> = 1..=16;
const LIFETIME_SECONDS: RangeInclusive<u64> = 30..=3600;
const DEFAULT_LIFETIME_SECONDS: u64 = 900;
const MAX_OWNER_LEN: usize = 128;
/// From its issue. Until then a late client is told why its grant ended.
const REMEMBERED_FOR: Duration = Duration::from_secs(2 * 3600);

/// It has no `Debug`, so that its secret cannot be printed by accident.
pub(crate) struct Grant {
    pub(crate) id: String,
    secret: String,
    pub(crate) owner: String,
    pub(crate) origins: Vec<Origin>,
    pub(crate) expiry_date: SystemTime,
    expires: Duration,
    budget: u64,
    moved: AtomicU64,
    ended_early: OnceLock<Refusal>,
    ending: Notify,
}

/// What an operator asks for.
#[derive(serde::Deserialize, serde::Serialize)]
#[serde(deny_unknown_fields)]
pub struct GrantTerms {
    /// The exact origins that it allows.
    pub origins: Vec<String>,
    /// How long it lives.
    pub ttl_seconds: Option<u64>,
    /// Whose local exceptions it may use.
    pub owner: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum BadTerms {
    #[error("a grant holds 1 to 16 origins")]
    Count,
    #[error("origin {0} is not an exact origin, such as https://shop.example")]
    Origin(usize),
    #[error("a grant lives 30 to 3600 seconds")]
    Lifetime,
    #[error("an owner is 1 to 128 bytes of text, and not `anonymous`")]
    Owner,
}

#[derive(Default)]
pub(crate) struct Grants(RwLock<Table>);

#[derive(Default)]
struct Table {
    by_id: BTreeMap<String, Arc<Grant>>,
    /// When to forget each, oldest first.
    by_age: VecDeque<(Duration, String)>,
}

impl Grants {
    /// The grant, and its secret, which is never shown again.
    pub(crate) fn issue(
        &self,
        host: &impl Host,
        terms: GrantTerms,
        budget: u64,
    ) -> Result<(Arc<Grant>, String), BadTerms> {
        if !ORIGINS.contains(&terms.origins.len()) {
            return Err(BadTerms::Count);
        }
        let exact =
            |(text, number): (&String, _)| Origin::exactly(text).ok_or(BadTerms::Origin(number));
        let origins = terms.origins.iter().zip(1..).map(exact).collect::<Result<_, _>>()?;
        let seconds = terms.ttl_seconds.unwrap_or(DEFAULT_LIFETIME_SECONDS);
        if !LIFETIME_SECONDS.contains(&seconds) {
            return Err(BadTerms::Lifetime);
        }
        let id = format!("g-{:016x}", host.random());
        let owner = terms.owner.unwrap_or_else(|| id.clone());
        if owner.is_empty() || owner.len() > MAX_OWNER_LEN || owner == Caller::ANONYMOUS.owner {
            return Err(BadTerms::Owner);
        }
        let now = host.now();
        let lifetime = Duration::from_secs(seconds);
        let secret = format!("{:016x}{:016x}", host.random(), host.random());
        let grant = Arc::new(Grant {
            id: id.clone(),
            secret: secret.clone(),
            owner,
            origins,
            expiry_date: host.date() + lifetime,
            expires: now + lifetime,
            budget,
            moved: AtomicU64::new(0),
            ended_early: OnceLock::new(),
            ending: Notify::new(),
        });
        let mut table = self.0.write().unwrap_or_else(PoisonError::into_inner);
        while let Some((_, old)) = table.by_age.pop_front_if(|(forget_at, _)| *forget_at <= now) {
            table.by_id.remove(&old);
        }
        table.by_age.push_back((now + REMEMBERED_FOR, id.clone()));
        table.by_id.insert(id, Arc::clone(&grant));
        Ok((grant, secret))
    }

    pub(crate) fn get(&self, id: &str) -> Option<Arc<Grant>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).by_id.get(id).cloned()
    }

    pub(crate) fn live(&self, now: Duration) -> Vec<Arc<Grant>> {
        let table = self.0.read().unwrap_or_else(PoisonError::into_inner);
        table.by_id.values().filter(|grant| grant.check(now).is_ok()).cloned().collect()
    }

    /// The grant that a login proves, whether or not it has ended.
    pub(crate) fn presented(&self, id: &str, secret: &str) -> Option<Arc<Grant>> {
        self.get(id).filter(|grant| grant.secret.as_bytes().ct_eq(secret.as_bytes()).into())
    }
}

impl Grant {
    pub(crate) fn caller(&self) -> Caller<'_> {
        Caller { owner: &self.owner, granted: Some(&self.origins) }
    }

    pub(crate) fn check(&self, now: Duration) -> Result<(), Refusal> {
        if now >= self.expires {
            return Err(Refusal::GrantExpired);
        }
        self.ended_early.get().map_or(Ok(()), |&why| Err(why))
    }

    /// Completes, with the reason, as soon as the grant is over.
    pub(crate) async fn ended(&self, host: &impl Host) -> Refusal {
        loop {
            let ending = self.ending.notified();
            if let Err(why) = self.check(host.now()) {
                return why;
            }
            host.until(self.expires, ending).await;
        }
    }

    pub(crate) fn revoke(&self) {
        self.end(Refusal::GrantRevoked);
    }

    pub(crate) fn bytes_left(&self) -> u64 {
        self.budget.saturating_sub(self.moved.load(Relaxed))
    }

    /// Counts bytes to or from a site.
    pub(crate) fn charge(&self, bytes: u64) {
        if self.moved.fetch_add(bytes, Relaxed) + bytes > self.budget {
            self.end(Refusal::BudgetSpent);
        }
    }

    fn end(&self, why: Refusal) {
        self.ended_early.get_or_init(|| why);
        self.ending.notify_waiters();
    }
}
