//! Answers that are still within their TTL (DST-10). It holds no verdicts: each use is judged anew.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

const MAX_TTL: Duration = Duration::from_secs(3600);
/// A hostile page can ask for any number of names, with thousands of addresses each.
const MAX_NAMES: usize = 10_000;
const MAX_ADDRESSES_PER_NAME: usize = 64;

#[derive(Default)]
pub(super) struct Cache(RwLock<HashMap<String, Entry>>);

struct Entry {
    addresses: Arc<[IpAddr]>,
    expires: Duration,
}

impl Cache {
    pub(super) fn get(&self, name: &str, now: Duration) -> Option<Arc<[IpAddr]>> {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let entry = entries.get(name).filter(|entry| now < entry.expires)?;
        Some(Arc::clone(&entry.addresses))
    }

    /// Zero if the name is not kept.
    pub(super) fn time_left(&self, name: &str, now: Duration) -> Duration {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        entries.get(name).map_or(Duration::ZERO, |entry| entry.expires.saturating_sub(now))
    }

    pub(super) fn put(
        &self,
        name: &str,
        addresses: &Arc<[IpAddr]>,
        asked_at: Duration,
        ttl: Duration,
    ) {
        if ttl.is_zero() || addresses.len() > MAX_ADDRESSES_PER_NAME {
            return;
        }
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= MAX_NAMES {
            entries.clear();
        }
        let expires = asked_at + ttl.min(MAX_TTL);
        entries.insert(name.to_owned(), Entry { addresses: Arc::clone(addresses), expires });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flood_of_names_does_not_grow_the_cache_past_its_bound() {
        let cache = Cache::default();
        let addresses: Arc<[IpAddr]> = Arc::new([[1, 1, 1, 1].into()]);
        for n in 0..=MAX_NAMES {
            cache.put(&format!("{n}.example"), &addresses, Duration::ZERO, MAX_TTL);
        }
        assert!(cache.0.read().unwrap().len() <= MAX_NAMES);
        assert_eq!(cache.get(&format!("{MAX_NAMES}.example"), Duration::ZERO), Some(addresses));
    }
}
