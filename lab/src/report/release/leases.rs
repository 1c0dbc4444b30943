//! Who held which lease and which device's keys, and when.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::scenario::Script;
use crate::trace::{EventKind, Program, RunEvent, Trace};

const MAX_BARS: usize = 24;

pub(super) struct Bar {
    pub(super) label: String,
    pub(super) from: Duration,
    pub(super) to: Duration,
    pub(super) is_lease: bool,
}

/// Nothing, unless a lease was taken.
pub(super) fn bars(trace: &Trace, script: &Script) -> Vec<Bar> {
    let Some(world) = &script.runs else { return Vec::new() };
    let end = trace.events().last().map_or(Duration::ZERO, |event| event.at);
    let mut bars = Vec::<Bar>::new();
    let mut by_token = BTreeMap::new();
    let mut by_daemon = BTreeMap::new();
    for event in trace.after_set_up() {
        let EventKind::Run(gateway, run_event) = &event.kind else { continue };
        let mut begin = |what: String, is_lease| {
            let label = format!(
                "{}: {what}",
                world.gateways.get(*gateway).map_or("gateway", String::as_str)
            );
            bars.push(Bar { label, from: event.at, to: end, is_lease });
            bars.len() - 1
        };
        match run_event {
            RunEvent::Stored(write) => {
                for token in &write.taken {
                    by_token.insert(
                        (&write.key, token),
                        begin(format!("lease on {}", write.key), true),
                    );
                }
                let released = write.ended().map(|token| (token, Duration::ZERO));
                for (token, left) in
                    write.holders.iter().map(|(token, left)| (token, *left)).chain(released)
                {
                    by_token
                        .get(&(&write.key, token))
                        .inspect(|&&index| bars[index].to = end.min(event.at + left));
                }
            }
            RunEvent::HoldsKeys { daemon, device, .. } => {
                by_daemon.entry(daemon).or_insert_with(|| {
                    begin(format!("daemon {daemon}, keys of device {device}"), false)
                });
            }
            RunEvent::Exited(Program::Daemon(daemon))
                if let Some(&index) = by_daemon.get(daemon) =>
            {
                bars[index].to = event.at
            }
            _ => {}
        }
    }
    bars.truncate(if by_token.is_empty() { 0 } else { MAX_BARS });
    bars
}
