//! Limits how fast refusals are logged, so that no client can fill the disk with them (CAP-6).
//!
//! A refusal past the limit is counted, and the counts go into a `gap` line.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

/// How many lines one client gets for one reason at once, and how soon it gets each further one.
const BURST: u32 = 1000;
const INTERVAL: Duration = Duration::from_millis(100);
/// Clients past this many share one allowance, so that many addresses are no way around the limit.
const MAX_ALLOWANCES: usize = 64;

/// Who was refused.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Client {
    /// A grant or a run, by its id.
    Login(String),
    Address(IpAddr),
    Other,
}

#[derive(Default)]
pub(super) struct RefusalLimit {
    /// When each allowance will be whole again. One that is whole needs no entry.
    whole_at: BTreeMap<(Client, &'static str), Duration>,
    /// Refusals that have no line, by reason.
    left_out: BTreeMap<&'static str, u64>,
}

impl RefusalLimit {
    /// Whether this refusal gets a line. If not, it has been counted.
    pub(super) fn admits(&mut self, client: Client, reason: &'static str, now: Duration) -> bool {
        let mut key = (client, reason);
        if !self.whole_at.contains_key(&key) {
            self.whole_at.retain(|_, whole_at| *whole_at > now);
            if self.whole_at.len() >= MAX_ALLOWANCES {
                key.0 = Client::Other;
            }
        }
        let whole_at = self.whole_at.entry(key).or_default();
        let after_this_line = now.max(*whole_at) + INTERVAL;
        if after_this_line > now + BURST * INTERVAL {
            *self.left_out.entry(reason).or_default() += 1;
            return false;
        }
        *whole_at = after_this_line;
        true
    }

    pub(super) fn take_left_out(&mut self) -> BTreeMap<&'static str, u64> {
        std::mem::take(&mut self.left_out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(limit: &mut RefusalLimit, client: u32, reason: &'static str, second: u64) -> usize {
        let address = || Client::Address(IpAddr::V4(client.into()));
        (0..1500).filter(|_| limit.admits(address(), reason, Duration::from_secs(second))).count()
    }

    #[test]
    fn flood_hides_no_other_client_and_no_other_reason() {
        let mut limit = RefusalLimit::default();
        assert_eq!(lines(&mut limit, 1, "denied", 0), 1000);
        assert_eq!(lines(&mut limit, 1, "denied", 3), 30);
        assert_eq!(lines(&mut limit, 2, "denied", 3), 1000);
        assert_eq!(lines(&mut limit, 1, "scheme", 3), 1000);
        assert_eq!(limit.take_left_out(), [("denied", 2470), ("scheme", 500)].into());
    }

    #[test]
    fn many_addresses_share_one_allowance() {
        let mut limit = RefusalLimit::default();
        let total: usize = (0..100).map(|client| lines(&mut limit, client, "denied", 0)).sum();
        assert_eq!(total, (MAX_ALLOWANCES + 1) * 1000);
    }
}
