//! Lookups in progress, which all of a route's requests for one name share (DST-10).
//!
//! A lookup has no task of its own. The first request makes it and the others wait. If that one
//! goes away the next begins again, so no query is sent once the last has gone.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::OnceCell;

use crate::sync::locked;

type Table = Mutex<HashMap<String, (Weak<Lookup>, Arc<Expiry>)>>;

#[derive(Default)]
pub(super) struct Pending(Arc<Table>);

pub(super) struct Lookup {
    pub(super) addresses: OnceCell<Arc<[IpAddr]>>,
    pub(super) expiry: Arc<Expiry>,
    name: String,
    table: Arc<Table>,
}

/// When the answers that a lookup has so far run out. One family's can, while the other is awaited.
pub(super) struct Expiry(Mutex<Duration>);

impl Pending {
    /// The name's lookup, or a new one if there is none or its answers have run out.
    pub(super) fn join(&self, name: &str, now: Duration) -> Arc<Lookup> {
        let mut table = locked(&self.0);
        if let Some((lookup, expiry)) = table.get(name)
            && expiry.is_after(now)
            && let Some(lookup) = lookup.upgrade()
        {
            return lookup;
        }
        let expiry = Arc::new(Expiry(Mutex::new(Duration::MAX)));
        let lookup = Arc::new(Lookup {
            addresses: OnceCell::new(),
            expiry: Arc::clone(&expiry),
            name: name.to_owned(),
            table: Arc::clone(&self.0),
        });
        table.insert(name.to_owned(), (Arc::downgrade(&lookup), expiry));
        lookup
    }
}

impl Drop for Lookup {
    fn drop(&mut self) {
        let mut table = locked(&self.table);
        // A later lookup may have taken its place.
        if table.get(&self.name).is_some_and(|(lookup, _)| lookup.strong_count() == 0) {
            table.remove(&self.name);
        }
    }
}

impl Expiry {
    pub(super) fn no_later_than(&self, moment: Duration) {
        let mut expires = locked(&self.0);
        *expires = moment.min(*expires);
    }

    fn is_after(&self, moment: Duration) -> bool {
        moment < *locked(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lookup_is_forgotten_with_its_last_request() {
        let pending = Pending::default();
        let join = || pending.join("a.example", Duration::ZERO);
        let [first, second] = [join(), join()];
        assert!(Arc::ptr_eq(&first, &second));
        drop(first);
        assert_eq!(locked(&pending.0).len(), 1);
        drop(second);
        assert_eq!(locked(&pending.0).len(), 0);
    }
}
