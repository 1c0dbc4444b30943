//! Counters, in Prometheus's text format. No label holds anything that a client chose.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::sync::locked;

#[derive(Default)]
pub(crate) struct Metrics {
    /// By how they ended.
    pub(crate) allowed: Counters,
    /// By reason.
    pub(crate) refused: Counters,
    /// `accepted` or `rejected`.
    pub(crate) reloads: Counters,
    pub(crate) bytes_sent: AtomicU64,
    pub(crate) bytes_received: AtomicU64,
    pub(crate) accept_errors: AtomicU64,
}

#[derive(Default)]
pub(crate) struct Counters(Mutex<BTreeMap<&'static str, u64>>);

impl Counters {
    pub(crate) fn count(&self, label: &'static str) {
        *locked(&self.0).entry(label).or_default() += 1;
    }
}

impl Metrics {
    /// With `gauges`, each a name, a description and a value.
    pub(crate) fn render(&self, gauges: &[(&str, &str, u64)]) -> String {
        let mut text = String::new();
        let mut family = |name: &str, kind: &str, help: &str, samples: Vec<(String, u64)>| {
            let _ = writeln!(text, "# HELP egress_{name} {help}\n# TYPE egress_{name} {kind}");
            text.extend(
                samples.iter().map(|(labels, value)| format!("egress_{name}{labels} {value}\n")),
            );
        };
        for (name, help, label, tally) in [
            (
                "allowed_total",
                "Allowed requests and tunnels that have ended.",
                "outcome",
                &self.allowed,
            ),
            ("refused_total", "Refused requests.", "reason", &self.refused),
            ("reloads_total", "Attempts to reload the configuration.", "result", &self.reloads),
        ] {
            let counts = locked(&tally.0);
            family(
                name,
                "counter",
                help,
                counts
                    .iter()
                    .map(|(value, &count)| (format!("{{{label}=\"{value}\"}}"), count))
                    .collect(),
            );
        }
        for (name, help, counter) in [
            (
                "sent_bytes_total",
                "Bytes to sites, counted when a request or tunnel ends.",
                &self.bytes_sent,
            ),
            ("received_bytes_total", "Bytes from sites, counted likewise.", &self.bytes_received),
            ("accept_errors_total", "Failed attempts to accept a connection.", &self.accept_errors),
        ] {
            family(name, "counter", help, vec![(String::new(), counter.load(Relaxed))]);
        }
        for &(name, help, value) in gauges {
            family(name, "gauge", help, vec![(String::new(), value)]);
        }
        text
    }
}
