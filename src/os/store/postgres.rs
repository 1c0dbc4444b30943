//! A store on a PostgreSQL server, for the gateways of many machines.

use std::error::Error;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use tokio::task::JoinSet;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::postgres_url::PostgresUrl;
use super::{explained, misconfigured, postgres_tls};
use crate::host::{Reading, Store};
use crate::sync::locked;

/// Two first connections would race to make the table. An existing one needs no right to create.
const SET_UP: &str = r#"DO $$ BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', false);
    END IF;
    IF to_regclass('egress_records') IS NULL THEN
        PERFORM pg_advisory_xact_lock(hashtext('egress_records'));
        CREATE TABLE IF NOT EXISTS egress_records
            (key text COLLATE "C" PRIMARY KEY, version bigint NOT NULL, value text NOT NULL);
    END IF;
END $$"#;
const READ: &str =
    "SELECT extract(epoch FROM clock_timestamp())::float8, coalesce(version, 0), value
    FROM (SELECT 1) AS one LEFT JOIN egress_records ON key = $1";
const CREATE: &str =
    "INSERT INTO egress_records VALUES ($1, $2 + 1, $3) ON CONFLICT DO NOTHING RETURNING 1";
const REPLACE: &str = "UPDATE egress_records SET version = $2 + 1, value = $3
    WHERE key = $1 AND version = $2 RETURNING 1";
const LIST: &str =
    "SELECT key, value FROM egress_records WHERE key >= $1 AND key < $2 ORDER BY key DESC LIMIT $3";
/// The server's refusals that waiting does not mend.
const SETTINGS_AT_FAULT: [SqlState; 4] = [
    SqlState::INVALID_AUTHORIZATION_SPECIFICATION,
    SqlState::INVALID_PASSWORD,
    SqlState::INVALID_CATALOG_NAME,
    SqlState::INSUFFICIENT_PRIVILEGE,
];
/// The driver has no type for these.
const DRIVER_REFUSALS: [&str; 2] = ["server does not support TLS", "password missing"];

pub(super) struct Postgres {
    targets: Vec<Config>,
    /// The target to try first: the last that worked, or the one after the last that did not.
    next_target: AtomicUsize,
    tls: MakeRustlsConnect,
    /// A query takes it out, so one that fails or is given up on is never used again.
    idle: Mutex<Option<Connection>>,
}

struct Connection {
    client: Client,
    /// Dropping it closes the socket, even in the middle of a query.
    _driver: JoinSet<Result<(), tokio_postgres::Error>>,
}

impl Postgres {
    pub(super) fn new(url: &str) -> io::Result<Self> {
        let url = PostgresUrl::parse(url)?;
        Ok(Self {
            tls: MakeRustlsConnect::new(postgres_tls::client_config(&url)?),
            targets: url.targets,
            next_target: AtomicUsize::new(0),
            idle: Mutex::new(None),
        })
    }

    async fn query(
        &self,
        sql: &str,
        values: &[(&(dyn ToSql + Sync), Type)],
    ) -> io::Result<Vec<Row>> {
        let idle = || locked(&self.idle);
        let kept = idle().take().filter(|connection| !connection.client.is_closed());
        let connection = match kept {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        let rows = connection.client.query_typed(sql, values).await.map_err(classified)?;
        *idle() = Some(connection);
        Ok(rows)
    }

    async fn connect(&self) -> io::Result<Connection> {
        let first = self.next_target.load(SeqCst);
        let mut errors = Vec::new();
        for index in (first..self.targets.len()).chain(0..first) {
            // Set beforehand, because a caller gives up on a host that hangs.
            self.next_target.store((index + 1) % self.targets.len(), SeqCst);
            match self.connect_to(&self.targets[index]).await {
                Ok(connection) => {
                    self.next_target.store(index, SeqCst);
                    return Ok(connection);
                }
                Err(error) => errors.push(classified(error)),
            }
        }
        Err(combined(&errors))
    }

    async fn connect_to(&self, target: &Config) -> Result<Connection, tokio_postgres::Error> {
        let (client, socket) = target.connect(self.tls.clone()).await?;
        let mut driver = JoinSet::new();
        driver.spawn(socket);
        client.batch_execute(SET_UP).await?;
        Ok(Connection { client, _driver: driver })
    }
}

fn classified(error: tokio_postgres::Error) -> io::Error {
    if let Some(refusal) = postgres_tls::refusal(&error) {
        return misconfigured(format!("PostgreSQL: {refusal}"));
    }
    let text = format!("PostgreSQL: {}", explained(&error));
    let cause = error.source().map(ToString::to_string).unwrap_or_default();
    let is_refused_by_server = error.code().is_some_and(|code| SETTINGS_AT_FAULT.contains(code));
    if is_refused_by_server || DRIVER_REFUSALS.contains(&cause.as_str()) {
        return misconfigured(text);
    }
    io::Error::other(text)
}

/// The settings are at fault only if no target may work later.
fn combined(errors: &[io::Error]) -> io::Error {
    let mut causes = Vec::from_iter(errors.iter().map(ToString::to_string));
    // What the server itself said matters more than a certificate that was tried beside it.
    causes.sort_by_key(|cause| cause.contains(postgres_tls::UNUSABLE_CERTIFICATE));
    causes.dedup();
    let text = causes.join("; ");
    if errors.iter().all(|error| error.kind() == io::ErrorKind::InvalidInput) {
        return misconfigured(text);
    }
    io::Error::other(text)
}

impl Store for Postgres {
    async fn read(&self, key: &str) -> io::Result<Reading> {
        let rows = self.query(READ, &[(&key, Type::TEXT)]).await?;
        let row = rows.first().ok_or(io::ErrorKind::InvalidData)?;
        Ok(Reading {
            now: Duration::from_secs_f64(row.try_get(0).map_err(classified)?),
            version: row.try_get::<_, i64>(1).map_err(classified)?.cast_unsigned(),
            value: row.try_get(2).map_err(classified)?,
        })
    }

    async fn swap(&self, key: &str, version: u64, value: &str) -> io::Result<bool> {
        let sql = if version == 0 { CREATE } else { REPLACE };
        let version = version.cast_signed();
        let values =
            [(&key as _, Type::TEXT), (&version as _, Type::INT8), (&value as _, Type::TEXT)];
        Ok(self.query(sql, &values).await?.len() == 1)
    }

    async fn list(&self, prefix: &str, most: u32) -> io::Result<Vec<(String, String)>> {
        let past = super::past(prefix);
        let most = i64::from(most);
        let values =
            [(&prefix as _, Type::TEXT), (&past as _, Type::TEXT), (&most as _, Type::INT8)];
        self.query(LIST, &values)
            .await?
            .iter()
            .map(|row| {
                Ok((row.try_get(0).map_err(classified)?, row.try_get(1).map_err(classified)?))
            })
            .collect()
    }
}
