//! A store on a PostgreSQL server, for the gateways of many machines.

use std::error::Error;
use std::io;
use std::sync::Mutex;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::task::JoinSet;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use crate::host::{Reading, Store, System};
use crate::os::Os;
use crate::os::system::tls_trusting;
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

pub(super) struct Postgres {
    config: Config,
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
    /// TLS is required and verified, unless the server is on this machine or `sslmode` is `disable`.
    pub(super) fn new(url: &Url) -> io::Result<Self> {
        let option = |wanted| url.query_pairs().find(|(name, _)| name == wanted).map(|pair| pair.1);
        // The client library knows neither the verifying modes nor the certificate option.
        let known = url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| !pair.starts_with("sslmode=") && !pair.starts_with("sslrootcert="));
        let mut plain = url.clone();
        plain.set_query(Some(&known.collect::<Vec<_>>().join("&")));
        let mut config: Config = plain.as_str().parse().map_err(explained)?;
        let wants_tls = match option("sslmode").as_deref() {
            Some("disable") => false,
            Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full") => true,
            Some(_) => return Err(io::Error::other("`sslmode` is `verify-full` or `disable`")),
            None => !config.get_hostaddrs().is_empty() || !config.get_hosts().iter().all(is_local),
        };
        config.ssl_mode(if wants_tls { SslMode::Require } else { SslMode::Disable });
        let tls = match option("sslrootcert").filter(|path| path != "system") {
            Some(path) => CertificateDer::pem_file_iter(&*path)
                .and_then(Iterator::collect)
                .map(tls_trusting)
                .map_err(|error| io::Error::other(format!("{path}: {error}")))?,
            None => (*Os::default().tls()).clone(),
        };
        Ok(Self { config, tls: MakeRustlsConnect::new(tls), idle: Mutex::new(None) })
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
            None => self.connect().await.map_err(explained)?,
        };
        let rows = connection.client.query_typed(sql, values).await.map_err(explained)?;
        *idle() = Some(connection);
        Ok(rows)
    }

    async fn connect(&self) -> Result<Connection, tokio_postgres::Error> {
        let (client, socket) = self.config.connect(self.tls.clone()).await?;
        let mut driver = JoinSet::new();
        driver.spawn(socket);
        client.batch_execute(SET_UP).await?;
        Ok(Connection { client, _driver: driver })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
        }
        Host::Unix(_) => true,
    }
}

/// The library's own text names only the stage that failed.
fn explained(error: tokio_postgres::Error) -> io::Error {
    let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
    io::Error::other(format!("PostgreSQL: {error}{cause}"))
}

impl Store for Postgres {
    async fn read(&self, key: &str) -> io::Result<Reading> {
        let rows = self.query(READ, &[(&key, Type::TEXT)]).await?;
        let row = rows.first().ok_or(io::ErrorKind::InvalidData)?;
        Ok(Reading {
            now: Duration::from_secs_f64(row.try_get(0).map_err(explained)?),
            version: row.try_get::<_, i64>(1).map_err(explained)?.cast_unsigned(),
            value: row.try_get(2).map_err(explained)?,
        })
    }

    async fn swap(&self, key: &str, version: u64, value: &str) -> io::Result<bool> {
        let (sql, version) = (if version == 0 { CREATE } else { REPLACE }, version.cast_signed());
        let values =
            [(&key as _, Type::TEXT), (&version as _, Type::INT8), (&value as _, Type::TEXT)];
        Ok(self.query(sql, &values).await?.len() == 1)
    }

    async fn list(&self, prefix: &str, most: u32) -> io::Result<Vec<(String, String)>> {
        let (past, most) = (super::past(prefix), i64::from(most));
        let values =
            [(&prefix as _, Type::TEXT), (&past as _, Type::TEXT), (&most as _, Type::INT8)];
        self.query(LIST, &values)
            .await?
            .iter()
            .map(|row| Ok((row.try_get(0).map_err(explained)?, row.try_get(1).map_err(explained)?)))
            .collect()
    }
}
