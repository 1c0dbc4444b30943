//! What outlasts a gateway's process, and what gateways share.
//!
//! - `records`: versioned records, changed by compare-and-swap.
//! - `lease`: a record that one holder at a time may use.
//! - `liveness`: the proof that a lease's holder is dead.
//! - `vault`: the encryption of stored secrets.

pub(crate) mod lease;
pub(crate) mod liveness;
pub(crate) mod records;
pub(crate) mod vault;
