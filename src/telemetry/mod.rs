//! What the gateway tells its operator: the `audit` log, and the counters in `metrics`.

pub(crate) mod audit;
pub(crate) mod metrics;
