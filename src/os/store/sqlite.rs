//! A store in one file, for the gateways of one machine.

use std::fs::OpenOptions;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use crate::host::{Reading, Store};
use crate::sync::locked;

const BUSY_LIMIT: Duration = Duration::from_secs(5);
/// A rollback journal, because switching to WAL fails at once when processes start together.
/// Below EXTRA, a power cut can then undo a commit.
const SET_UP: &str = "PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;
    CREATE TABLE IF NOT EXISTS egress_records
        (key TEXT PRIMARY KEY, version INTEGER NOT NULL, value TEXT NOT NULL) STRICT";
const READ: &str = "SELECT unixepoch('subsec'), coalesce(version, 0), value
    FROM (SELECT 1) LEFT JOIN egress_records ON key = ?1";
const CREATE: &str = "INSERT INTO egress_records VALUES (?1, ?2 + 1, ?3) ON CONFLICT DO NOTHING";
const REPLACE: &str =
    "UPDATE egress_records SET version = ?2 + 1, value = ?3 WHERE key = ?1 AND version = ?2";
const LIST: &str =
    "SELECT key, value FROM egress_records WHERE key >= ?1 AND key < ?2 ORDER BY key DESC LIMIT ?3";

pub(super) struct Sqlite(Arc<(PathBuf, Mutex<Option<Connection>>)>);

impl Sqlite {
    pub(super) fn new(path: &Path) -> Self {
        Self(Arc::new((path.to_owned(), Mutex::new(None))))
    }

    async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let shared = Arc::clone(&self.0);
        let blocking = move || {
            let (path, connection) = &*shared;
            let slot = &mut *locked(connection);
            let attempt = || -> Result<T, Box<dyn std::error::Error>> {
                Ok(work(match slot {
                    Some(connection) => connection,
                    None => slot.insert(open(path)?),
                })?)
            };
            attempt().map_err(|error| io::Error::other(format!("{}: {error}", path.display())))
        };
        tokio::task::spawn_blocking(blocking).await?
    }
}

fn open(path: &Path) -> Result<Connection, Box<dyn std::error::Error>> {
    // SQLite would make it readable by everyone. Closing an existing file would drop its locks.
    if let Err(error) = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
        && error.kind() != io::ErrorKind::AlreadyExists
    {
        return Err(error.into());
    }
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(BUSY_LIMIT)?;
    connection.execute_batch(SET_UP)?;
    Ok(connection)
}

impl Store for Sqlite {
    async fn read(&self, key: &str) -> io::Result<Reading> {
        let key = key.to_owned();
        self.call(move |connection| {
            connection.prepare_cached(READ)?.query_one([key], |row| {
                Ok(Reading {
                    now: Duration::from_secs_f64(row.get(0)?),
                    version: row.get::<_, i64>(1)?.cast_unsigned(),
                    value: row.get(2)?,
                })
            })
        })
        .await
    }

    async fn swap(&self, key: &str, version: u64, value: &str) -> io::Result<bool> {
        let sql = if version == 0 { CREATE } else { REPLACE };
        let values = (key.to_owned(), version.cast_signed(), value.to_owned());
        self.call(move |connection| Ok(connection.prepare_cached(sql)?.execute(values)? == 1)).await
    }

    async fn list(&self, prefix: &str, most: u32) -> io::Result<Vec<(String, String)>> {
        let values = (prefix.to_owned(), super::past(prefix), most);
        self.call(move |connection| {
            connection.prepare_cached(LIST)?.query_map(values, |row| row.try_into())?.collect()
        })
        .await
    }
}
