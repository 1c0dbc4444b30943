//! Which paths through the gateway's code this thread has taken.
//!
//! A *path* is a probe together with the probe before it in the same file, so that it tells apart
//! the ways into a branch.

use std::cell::Cell;

const PATH_BITS: u32 = 16;
const MAX_FILES: usize = 256;
/// Once, twice and more often are told apart, because second events are what scenarios lack.
const MAX_COUNT: u8 = 3;

thread_local! {
    static COUNTS: [Cell<u8>; 1 << PATH_BITS] = const { [const { Cell::new(0) }; _] };
    static LAST_IN_FILE: [Cell<u16>; MAX_FILES] = const { [const { Cell::new(0) }; _] };
}

/// Does `work`, and gives a number for each path that it took and how often, in ascending order.
pub fn paths_during<R>(work: impl FnOnce() -> R) -> (R, Vec<u32>) {
    COUNTS.with(|counts| counts.iter().for_each(|count| count.set(0)));
    LAST_IN_FILE.with(|files| files.iter().for_each(|last| last.set(0)));
    let result = work();
    let mut paths = Vec::new();
    COUNTS.with(|counts| {
        for (path, count) in (0..).zip(counts) {
            paths.extend((0..count.get()).map(|nth| path * u32::from(MAX_COUNT) + u32::from(nth)));
        }
    });
    (result, paths)
}

/// Called by the woven code at the start of a block.
#[cfg(feature = "weave")]
pub(crate) fn reached(file: u16, probe: u16) {
    condition(file, probe, true);
}

/// Called by the woven code with the value of a condition.
#[cfg(feature = "weave")]
#[inline(never)]
pub(crate) fn condition(file: u16, probe: u16, holds: bool) -> bool {
    let here = probe << 1 | u16::from(holds);
    let before = LAST_IN_FILE.with(|files| files[usize::from(file) % MAX_FILES].replace(here));
    let path = u64::from(file) << 32 | u64::from(before) << 16 | u64::from(here);
    // Fibonacci hashing.
    let slot = path.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - PATH_BITS);
    COUNTS.with(|counts| counts[slot as usize].update(|count| MAX_COUNT.min(count + 1)));
    holds
}
