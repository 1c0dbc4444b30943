//! Versioned text by key, and the clock that all its users share.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

/// Where routes, leases and records are kept. Nothing is ever deleted, so no version comes twice.
///
/// An error of the kind [`io::ErrorKind::InvalidInput`] means that the settings are at fault, so
/// that trying again cannot help.
pub trait Store: Send + Sync + 'static {
    /// What is under a key now.
    fn read(&self, key: &str) -> impl Future<Output = io::Result<Reading>> + Send;

    /// Writes `value` as the next version, if the key is still at `version`, and says whether it was.
    /// After an error, or if the future is dropped, the write may have happened or may yet happen.
    fn swap(
        &self,
        key: &str,
        version: u64,
        value: &str,
    ) -> impl Future<Output = io::Result<bool>> + Send;

    /// Up to `most` keys that start with `prefix`, with their values, from the last in byte order.
    fn list(
        &self,
        prefix: &str,
        most: u32,
    ) -> impl Future<Output = io::Result<Vec<(String, String)>>> + Send;
}

/// One key at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The store's own time, since the Unix epoch.
    pub now: Duration,
    /// How often the key has been written.
    pub version: u64,
    /// `None` at version 0.
    pub value: Option<String>,
}

/// Which store. Its `Debug` leaves out a URL, which may hold a password.
#[derive(Clone, PartialEq, Eq)]
pub enum StoreAddress {
    /// An SQLite file.
    File(PathBuf),
    /// A PostgreSQL URL. The driver parses it, because it may list several hosts or none.
    Postgres(String),
}

impl std::fmt::Debug for StoreAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => path.fmt(f),
            Self::Postgres(_) => f.write_str("PostgreSQL"),
        }
    }
}
