//! The pool from which calls claim memory before they use it (CAP-7).
//!
//! Calls grow as they go, so they could all wait for each other's memory. To rule that out, the
//! largest claim has three quarters of the pool to itself and never waits, and the others share the
//! last quarter. For the same reason, no call waits for memory while it has the browser's turn.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use tokio::sync::Notify;

use crate::agent::broker::error::{Limit, ToolError};
use crate::host::Host;
use crate::net::http::Room;
use crate::sync::locked;

/// What any call may hold unasked: its task, its read buffers and a TLS session.
const PER_CALL: usize = 128 << 10;
/// Up to this size, a call can use memory that large ones must leave free.
const SMALL_CALL: usize = 512 << 10;

pub(crate) struct Pool<H> {
    host: H,
    largest_claim: usize,
    /// For all claims but the largest.
    shared: usize,
    wait_limit: Duration,
    claims: Mutex<Claims>,
    changed: Notify,
}

#[derive(Default)]
struct Claims {
    last_id: u64,
    sizes: BTreeMap<u64, usize>,
}

/// Memory that one call or one paused request may use, until this is dropped.
pub(crate) struct Claim<H> {
    pool: Arc<Pool<H>>,
    id: u64,
}

/// A claim's growth for a site's answer, beside what the request needs.
pub(crate) struct AnswerRoom<'a, H> {
    claim: &'a Claim<H>,
    for_request: usize,
    limit: usize,
}

impl<H: Host> Pool<H> {
    pub(crate) fn new(host: H, size: usize, wait_limit: Duration) -> Arc<Self> {
        let shared = size / 4;
        Arc::new(Self {
            host,
            largest_claim: size - shared,
            shared,
            wait_limit,
            claims: Mutex::default(),
            changed: Notify::new(),
        })
    }

    /// An empty claim.
    pub(crate) fn claim(self: &Arc<Self>) -> Claim<H> {
        let mut claims = locked(&self.claims);
        claims.last_id += 1;
        Claim { pool: Arc::clone(self), id: claims.last_id }
    }

    /// For what is in memory already, and so cannot wait. Calls leave some room for it.
    pub(crate) fn claim_now(self: &Arc<Self>, size: usize) -> Result<Claim<H>, ToolError> {
        self.check_size(size)?;
        let claim = self.claim();
        if self.try_resize(claim.id, size, self.shared) { Ok(claim) } else { Err(self.busy()) }
    }

    fn check_size(&self, size: usize) -> Result<(), ToolError> {
        if size > self.largest_claim {
            return Err(ToolError::TooLarge(Limit::Memory(self.largest_claim)));
        }
        Ok(())
    }

    fn try_resize(&self, id: u64, size: usize, allowance: usize) -> bool {
        let fits = locked(&self.claims).try_resize(id, size, allowance);
        if fits {
            self.changed.notify_waiters();
        }
        fits
    }

    fn busy(&self) -> ToolError {
        ToolError::TooMany(Limit::Pool(self.largest_claim + self.shared))
    }
}

impl Claims {
    /// `allowance` bounds the sum of all claims but the largest.
    fn try_resize(&mut self, id: u64, size: usize, allowance: usize) -> bool {
        let before = self.beside_largest();
        let old_size = self.sizes.insert(id, size).unwrap_or(0);
        // So a claim can always shrink, and the largest can always grow.
        let fits = self.beside_largest() <= allowance.max(before);
        if !fits {
            self.sizes.insert(id, old_size);
        }
        fits
    }

    fn beside_largest(&self) -> usize {
        self.sizes.values().sum::<usize>() - self.sizes.values().max().unwrap_or(&0)
    }
}

impl<H: Host> Claim<H> {
    /// Waits until the call may hold `bytes` in all. Whatever it had claimed beyond that is freed.
    pub(crate) async fn resize(&self, bytes: usize) -> Result<(), ToolError> {
        let pool = &self.pool;
        let size = bytes.saturating_add(PER_CALL);
        pool.check_size(size)?;
        let eighths = if size <= SMALL_CALL { 7 } else { 6 };
        let waiting = async {
            loop {
                let changed = pool.changed.notified();
                if pool.try_resize(self.id, size, pool.shared / 8 * eighths) {
                    return;
                }
                changed.await;
            }
        };
        pool.host.within(pool.wait_limit, waiting).await.ok_or_else(|| pool.busy())
    }

    pub(crate) fn room_for_answer(&self, limit: usize) -> AnswerRoom<'_, H> {
        AnswerRoom { claim: self, for_request: self.bytes(), limit }
    }

    /// What it was last resized to.
    pub(crate) fn bytes(&self) -> usize {
        let size = locked(&self.pool.claims).sizes.get(&self.id).copied();
        size.unwrap_or(0).saturating_sub(PER_CALL)
    }
}

impl<H: Host> Room for AnswerRoom<'_, H> {
    fn reserve(&self, size: usize) -> BoxFuture<'_, io::Result<()>> {
        let reserving = async move {
            if size > self.limit {
                return Err(ToolError::TooLarge(Limit::Answer(self.limit)));
            }
            self.claim.resize(self.for_request + size).await
        };
        reserving.map_err(|error| io::Error::new(io::ErrorKind::OutOfMemory, error)).boxed()
    }
}

impl<H> Drop for Claim<H> {
    fn drop(&mut self) {
        locked(&self.pool.claims).sizes.remove(&self.id);
        self.pool.changed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const MAX_CLAIM: usize = 300;
    const SHARED: usize = 100;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn pool_is_never_overdrawn_and_some_claim_can_always_finish(
            requests in prop::collection::vec((0..6_u64, 0..=MAX_CLAIM, 75..=SHARED), 1..60),
        ) {
            let mut claims = Claims::default();
            for (id, size, allowance) in requests {
                let shrinks = claims.sizes.get(&id).is_some_and(|&held| size <= held);
                prop_assert!(claims.try_resize(id, size, allowance) || !shrinks);
                prop_assert!(claims.sizes.values().sum::<usize>() <= MAX_CLAIM + SHARED);
                let (&largest, &held) = claims.sizes.iter().max_by_key(|&(_, size)| size).unwrap();
                prop_assert!(claims.try_resize(largest, MAX_CLAIM, 0));
                prop_assert!(claims.try_resize(largest, held, 0));
            }
        }
    }
}
