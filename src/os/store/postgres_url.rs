//! Turns a PostgreSQL URL, as `psql` reads it, into the connections to try.
//!
//! The driver does the parsing. This adds what libpq has and the driver lacks: parameters that
//! override the URL's own parts, a default socket, and a choice of TLS for each host.

use std::collections::BTreeMap;
use std::io;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use super::{explained, misconfigured};

/// Where distributions put the server's socket, and where PostgreSQL's own build does.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
/// So that a host that is down leaves time for the next.
const FAILOVER_TIMEOUT: Duration = Duration::from_secs(2);
/// These make no difference to what the gateway sends, or to who can read it.
const IGNORED: [&str; 6] = [
    "client_encoding",
    "fallback_application_name",
    "gsslib",
    "krbsrvname",
    "sslcompression",
    "sslsni",
];

pub(super) struct PostgresUrl {
    /// Each has one host. It is never empty.
    pub(super) targets: Vec<Config>,
    pub(super) root_certificates: Option<String>,
    pub(super) client_certificate: Option<String>,
    pub(super) client_key: Option<String>,
}

type Parameters = BTreeMap<String, String>;

impl PostgresUrl {
    pub(super) fn parse(url: &str) -> io::Result<Self> {
        let (base, query) = split_query(url);
        let base: Config = base.parse().map_err(invalid)?;
        let mut parameters = parameters_of(&base);
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair
                .split_once('=')
                .ok_or_else(|| misconfigured("a parameter of the URL has no value"))?;
            add_parameter(&mut parameters, decode(name)?, decode(value)?);
        }
        parameters.retain(|_, value| !value.is_empty());
        let root_certificates = parameters.remove("sslrootcert").filter(|path| path != "system");
        let client_certificate = parameters.remove("sslcert");
        let client_key = parameters.remove("sslkey");
        let targets = targets(parameters, base.get_password())?;
        Ok(Self { targets, root_certificates, client_certificate, client_key })
    }
}

/// A password may hold `?` and `@`. The driver ends it at the first `@`, wherever that is.
fn split_query(url: &str) -> (String, &str) {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let before_path = rest.split('/').next().unwrap_or_default();
    let first_at = before_path.find('@').unwrap_or(0);
    let query_start = rest[first_at..].find('?').map_or(rest.len(), |offset| first_at + offset);
    let (base, query) = rest.split_at(query_start);
    let escape = |text: &str| text.replace('@', "%40");
    let base = match base[..before_path.len().min(base.len())].rfind('@') {
        Some(at) => format!("postgres://{}@{}", escape(&base[..at]), escape(&base[at + 1..])),
        None => format!("postgres://{}", escape(base)),
    };
    (base, query.trim_start_matches('?'))
}

fn parameters_of(base: &Config) -> Parameters {
    let hosts = base.get_hosts().iter().map(|host| match host {
        Host::Tcp(name) => name.clone(),
        Host::Unix(folder) => folder.display().to_string(),
    });
    let ports = base.get_ports().iter().map(u16::to_string);
    Parameters::from([
        ("host".to_owned(), Vec::from_iter(hosts).join(",")),
        ("port".to_owned(), Vec::from_iter(ports).join(",")),
        ("user".to_owned(), base.get_user().unwrap_or_default().to_owned()),
        ("dbname".to_owned(), base.get_dbname().unwrap_or_default().to_owned()),
    ])
}

/// In the driver's spelling.
fn add_parameter(parameters: &mut Parameters, name: String, value: String) {
    let (name, value) = match (name.as_str(), value.as_str()) {
        (name, _) if IGNORED.contains(&name) => return,
        ("gssencmode", "disable" | "prefer") => return,
        ("ssl", "true") | ("requiressl", "1") => ("sslmode", "require"),
        ("keepalives_count", count) => ("keepalives_retries", count),
        // No older version is ever offered.
        ("ssl_min_protocol_version", "TLSv1" | "TLSv1.1" | "TLSv1.2") => return,
        ("target_session_attrs", "primary" | "prefer-standby") => {
            ("target_session_attrs", "read-write")
        }
        same => same,
    };
    parameters.insert(name.to_owned(), value.to_owned());
}

fn targets(mut parameters: Parameters, password: Option<&[u8]>) -> io::Result<Vec<Config>> {
    let hosts = take_list(&mut parameters, "host");
    let addresses = take_list(&mut parameters, "hostaddr");
    let ports = take_list(&mut parameters, "port");
    let ssl_mode = parameters.remove("sslmode");
    let count = hosts.len().max(addresses.len()).max(1);
    let fits = |list: &[String]| list.is_empty() || list.len() == count;
    if !fits(&hosts) || !fits(&addresses) || !(fits(&ports) || ports.len() == 1) {
        return Err(misconfigured("the URL's lists of hosts and ports differ in length"));
    }
    let mut targets = Vec::new();
    for index in 0..count {
        let item = |list: &[String]| list.get(index).filter(|text| !text.is_empty()).cloned();
        let address = item(&addresses);
        // Without a name, the certificate must be for the address.
        let host = item(&hosts).or(address.clone()).unwrap_or_else(default_socket_folder);
        let mut own = parameters.clone();
        own.insert("host".to_owned(), host);
        own.extend(address.map(|address| ("hostaddr".to_owned(), address)));
        let port = if ports.len() == 1 { ports.first().cloned() } else { item(&ports) };
        own.extend(port.map(|port| ("port".to_owned(), port)));
        let mut config = config_of(&own)?;
        if let (None, Some(password)) = (config.get_password(), password) {
            config.password(password);
        }
        if count > 1 {
            prepare_for_failover(&mut config);
        }
        for &mode in ssl_modes(&config, ssl_mode.as_deref())? {
            targets.push(config.ssl_mode(mode).clone());
        }
    }
    Ok(targets)
}

/// In the order to try them. TLS is always verified, and off this machine only `disable` omits it.
fn ssl_modes(config: &Config, asked: Option<&str>) -> io::Result<&'static [SslMode]> {
    use SslMode::{Disable, Require};
    let on_loopback: &[SslMode] = match asked {
        Some("disable") => return Ok(&[Disable]),
        Some("require" | "verify-ca" | "verify-full") => &[Require],
        Some("prefer") => &[Require, Disable],
        Some("allow") | None => &[Disable, Require],
        Some(_) => return Err(misconfigured("`sslmode` is `verify-full` or `disable`")),
    };
    let is_loopback = match (config.get_hostaddrs(), config.get_hosts()) {
        // It may be the near end of a tunnel, so it keeps TLS unless the URL says otherwise.
        ([address], _) => address.is_loopback() && asked.is_some(),
        (_, [Host::Tcp(name)]) => {
            name == "localhost" || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
        }
        // The server offers no TLS on a Unix socket.
        (_, [Host::Unix(_)]) => return Ok(&[Disable]),
        _ => false,
    };
    Ok(if is_loopback { on_loopback } else { &[Require] })
}

fn prepare_for_failover(config: &mut Config) {
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(FAILOVER_TIMEOUT);
    }
    // A standby cannot grant a lease.
    if config.get_target_session_attrs() == TargetSessionAttrs::Any {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
}

fn config_of(parameters: &Parameters) -> io::Result<Config> {
    let quoted = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
    let pairs = parameters.iter().map(|(name, value)| format!("{name}='{}'", quoted(value)));
    Vec::from_iter(pairs).join(" ").parse().map_err(invalid)
}

fn take_list(parameters: &mut Parameters, name: &str) -> Vec<String> {
    let list = parameters.remove(name);
    list.iter().flat_map(|list| list.split(',')).map(str::to_owned).collect()
}

fn default_socket_folder() -> String {
    let [packaged, built] = SOCKET_FOLDERS;
    if Path::new(packaged).is_dir() { packaged } else { built }.to_owned()
}

fn decode(text: &str) -> io::Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| misconfigured("a parameter of the URL is not UTF-8"))?.into_owned())
}

fn invalid(error: tokio_postgres::Error) -> io::Error {
    misconfigured(explained(&error))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each target as `host:port`, with `+tls` if it has that.
    fn targets_of(url: &str) -> String {
        let describe = |config: &Config| {
            let parameters = parameters_of(config);
            let tls = if config.get_ssl_mode() == SslMode::Require { "+tls" } else { "" };
            format!("{}:{}{tls}", parameters["host"], parameters["port"])
        };
        Vec::from_iter(PostgresUrl::parse(url).unwrap().targets.iter().map(describe)).join(" ")
    }

    #[test]
    fn hosts_and_ports_are_those_that_psql_would_use() {
        for (url, expected) in [
            ("postgresql://u@/db?host=/run/postgresql", "/run/postgresql:"),
            ("postgres://%2Frun%2Fpg:7/db?sslmode=prefer", "/run/pg:7"),
            ("postgres://h1:1,h2:2/db", "h1:1+tls h2:2+tls"),
            ("postgres:///db?host=h1,h2&port=7", "h1:7+tls h2:7+tls"),
            ("postgres://h1/db?port=7&host=h2", "h2:7+tls"),
            ("postgres://[2001:db8::1]:7?gssencmode=disable&ssl=true", "2001:db8::1:7+tls"),
        ] {
            assert_eq!(targets_of(url), expected, "{url}");
        }
        assert_eq!(targets_of("postgres://:7/db"), format!("{}:7", default_socket_folder()));
    }

    #[test]
    fn only_disable_turns_tls_off_for_another_machine() {
        for (url, expected) in [
            ("postgres://h:1?sslmode=prefer", "h:1+tls"),
            ("postgres://h:1?sslmode=allow", "h:1+tls"),
            ("postgres://h:1?sslmode=", "h:1+tls"),
            ("postgres://h:1?sslmode=disable", "h:1"),
            ("postgres://localhost:1?host=h", "h:1+tls"),
            ("postgres://localhost:1?hostaddr=192.0.2.1&sslmode=prefer", "localhost:1+tls"),
            ("postgres://:1?host=/run/pg&hostaddr=192.0.2.1", "/run/pg:1+tls"),
            ("postgres://%2Frun:1,h:2,[::1]:3", "/run:1 h:2+tls ::1:3 ::1:3+tls"),
            ("postgres://localhost:1?sslmode=prefer", "localhost:1+tls localhost:1"),
            ("postgres://localhost:1?sslmode=require", "localhost:1+tls"),
        ] {
            assert_eq!(targets_of(url), expected, "{url}");
        }
    }

    #[test]
    fn login_and_database_keep_their_odd_characters() {
        for (url, user, password, database) in [
            ("postgres://u:p?@#%2F@h/d@b", "u", "p?@#/", "d@b"),
            ("postgres://u:old@h/db?user=me@corp&password=a+'%5C", "me@corp", r"a+'\", "db"),
        ] {
            let config = &PostgresUrl::parse(url).unwrap().targets[0];
            assert_eq!(config.get_user(), Some(user));
            assert_eq!(config.get_password(), Some(password.as_bytes()));
            assert_eq!(config.get_dbname(), Some(database));
        }
    }

    #[test]
    fn protection_that_the_driver_lacks_is_refused_and_not_ignored() {
        for (query, cause) in [
            ("sslcrl=revoked.pem", "unknown option `sslcrl`"),
            ("gssencmode=require", "unknown option `gssencmode`"),
            ("sslmode=maybe", "`sslmode` is"),
            ("port=1,2", "differ in length"),
        ] {
            let error = PostgresUrl::parse(&format!("postgres://u:canary@h/db?{query}")).err();
            let said = error.unwrap().to_string();
            assert!(said.contains(cause) && !said.contains("canary"), "{said}");
        }
    }
}
