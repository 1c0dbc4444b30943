//! URLs as a scenario types them, and the origins that they mean.

use std::fmt;
use std::net::IpAddr;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;

/// What cannot stand in a request line. Other characters of a path are sent as typed.
const UNSENDABLE: &AsciiSet = &CONTROLS.add(b' ');

/// A URL cut into its parts, with nothing made canonical: the gateway must do that itself.
#[derive(Clone, Debug)]
pub struct TypedUrl {
    scheme: String,
    authority: String,
    path: String,
}

/// A canonical scheme, host and port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Whether the scheme is https.
    pub tls: bool,
    /// The host.
    pub host: Hostname,
    /// The port.
    pub port: u16,
}

/// A canonical host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hostname {
    /// In lower-case ASCII, with no trailing dot.
    Name(String),
    /// However it was spelled.
    Address(IpAddr),
}

impl TypedUrl {
    /// `None` unless the text starts with `scheme://` and its host fits in a request line.
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        let rest = rest.split_once('#').map_or(rest, |(before, _fragment)| before);
        let (authority, path) = rest.split_at(rest.find(['/', '\\', '?']).unwrap_or(rest.len()));
        let slash = if path.starts_with(['/', '\\']) { "" } else { "/" };
        (is_scheme && !authority.contains([' ', '\r', '\n'])).then(|| Self {
            scheme: scheme.to_owned(),
            authority: authority.to_owned(),
            path: format!("{slash}{}", utf8_percent_encode(path, UNSENDABLE)),
        })
    }

    /// Whether a client would tunnel it.
    pub fn is_https(&self) -> bool {
        self.scheme.eq_ignore_ascii_case("https")
    }

    /// The value of a `Host` field.
    pub fn host_field(&self) -> &str {
        self.authority.rsplit_once('@').map_or(&self.authority, |(_, host)| host)
    }

    /// The target of a `CONNECT`.
    pub fn tunnel_target(&self) -> String {
        match split_port(self.host_field()).1 {
            Some(port) if !port.is_empty() => self.authority.clone(),
            _ => {
                format!(
                    "{}:{}",
                    self.authority.trim_end_matches(':'),
                    default_port(self.is_https())
                )
            }
        }
    }

    /// The target of a request that goes to the site itself.
    pub fn origin_form(&self) -> String {
        format!("/{}", &self.path[1..])
    }

    /// The password before the host, if there is one.
    pub fn password(&self) -> Option<&str> {
        Some(self.authority.rsplit_once('@')?.0.split_once(':')?.1)
    }

    /// The path and query.
    pub fn path(&self) -> &str {
        &self.path
    }
}

impl fmt::Display for TypedUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.authority, self.path)
    }
}

impl Origin {
    /// `None` for a URL that no gateway may serve: malformed, not HTTP, or with a user name.
    pub fn of_url(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok()?;
        let is_servable = matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none();
        let host = url.host()?.to_owned().into();
        let port = url.port_or_known_default()?;
        is_servable.then_some(Self { tls: url.scheme() == "https", host, port })
    }

    /// The origin that a request line asks for.
    pub fn of_request(method: &str, target: &str) -> Option<Self> {
        if method == "CONNECT" {
            Self::of_url(&format!("https://{target}"))
        } else {
            Self::of_url(target)
        }
    }

    /// The `http` origin at the same host and port.
    pub fn without_tls(&self) -> Self {
        Self { tls: false, ..self.clone() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, default_port) = if self.tls { ("https", 443) } else { ("http", 80) };
        match &self.host {
            Hostname::Address(IpAddr::V6(ip)) => write!(f, "{scheme}://[{ip}]")?,
            host => write!(f, "{scheme}://{host}")?,
        }
        if self.port == default_port { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

impl Hostname {
    /// A host without a port, as a browser reads it.
    pub fn parse(text: &str) -> Option<Self> {
        url::Host::parse(text).ok().map(Self::from)
    }

    /// Every word of a text that could be a host, IPv6 addresses aside.
    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        text.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !".-_%".contains(c))
            .filter_map(Self::parse)
    }

    /// The host of `host[:port]`, and the port if it is a valid one.
    pub fn of_authority(text: &str) -> Option<(Self, Option<u16>)> {
        let (host, port) = split_port(text);
        Some((Self::parse(host)?, port.and_then(|port| port.parse().ok())))
    }
}

impl From<url::Host> for Hostname {
    fn from(host: url::Host) -> Self {
        match host {
            url::Host::Domain(name) => {
                Self::Name(name.strip_suffix('.').unwrap_or(&name).to_owned())
            }
            url::Host::Ipv4(ip) => Self::Address(ip.into()),
            url::Host::Ipv6(ip) => Self::Address(ip.into()),
        }
    }
}

impl fmt::Display for Hostname {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Address(ip) => ip.fmt(f),
        }
    }
}

pub(super) fn split_port(authority: &str) -> (&str, Option<&str>) {
    match authority.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, Some(port)),
        _ => (authority, None),
    }
}

/// The port of https, or of http.
pub(crate) fn default_port(tls: bool) -> u16 {
    if tls { 443 } else { 80 }
}
