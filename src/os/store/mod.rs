//! The two real stores. Each keeps one table of keys, versions and values.

mod postgres;
mod postgres_tls;
mod postgres_url;
mod sqlite;

use std::error::Error;
use std::io;

use crate::host::{Reading, Store, StoreAddress};
use postgres::Postgres;
use sqlite::Sqlite;

/// SQLite or PostgreSQL.
pub struct OsStore(Kind);

enum Kind {
    Sqlite(Sqlite),
    Postgres(Box<Postgres>),
}

impl OsStore {
    pub(super) fn new(address: &StoreAddress) -> io::Result<Self> {
        Ok(Self(match address {
            StoreAddress::File(path) => Kind::Sqlite(Sqlite::new(path)),
            StoreAddress::Postgres(url) => Kind::Postgres(Box::new(Postgres::new(url)?)),
        }))
    }
}

impl Store for OsStore {
    async fn read(&self, key: &str) -> io::Result<Reading> {
        match &self.0 {
            Kind::Sqlite(store) => store.read(key).await,
            Kind::Postgres(store) => store.read(key).await,
        }
    }

    async fn swap(&self, key: &str, version: u64, value: &str) -> io::Result<bool> {
        match &self.0 {
            Kind::Sqlite(store) => store.swap(key, version, value).await,
            Kind::Postgres(store) => store.swap(key, version, value).await,
        }
    }

    async fn list(&self, prefix: &str, most: u32) -> io::Result<Vec<(String, String)>> {
        match &self.0 {
            Kind::Sqlite(store) => store.list(prefix, most).await,
            Kind::Postgres(store) => store.list(prefix, most).await,
        }
    }
}

/// An error that the settings cause.
fn misconfigured(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause.into())
}

/// The driver's own text names only the stage that failed.
fn explained(error: &tokio_postgres::Error) -> String {
    let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
    format!("{error}{cause}")
}

/// Above every key that starts with `prefix`. Keys are ASCII, which a database of any encoding has.
fn past(prefix: &str) -> String {
    format!("{prefix}\x7f")
}
