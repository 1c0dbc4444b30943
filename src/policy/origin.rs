//! The one place where text becomes an origin (DST-1). Rules and requests both pass through it.

use std::fmt;
use std::net::IpAddr;

use url::Url;

use super::Refusal;

const MAX_NAME_LEN: usize = 253;
const MAX_LABEL_LEN: usize = 63;

/// A scheme, host and port, in canonical form.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub(super) scheme: Scheme,
    pub(super) site: Site,
    pub(super) port: u16,
}

/// The schemes that pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scheme {
    /// Forwarded by the gateway.
    Http,
    /// Tunnelled.
    Https,
}

/// An origin's host.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// In lower-case ASCII, with no trailing dot.
    Name(String),
    /// However it was spelled.
    Address(IpAddr),
}

impl Origin {
    /// The origin of a URL, as a browser reads it.
    pub fn of_url(text: &str) -> Result<Self, Refusal> {
        let url = Url::parse(text)
            .map_err(|_| Refusal::BadRequest("The target is not a valid absolute URL."))?;
        let scheme = match url.scheme() {
            "http" => Scheme::Http,
            "https" => Scheme::Https,
            _ => return Err(Refusal::Scheme),
        };
        let site = match url.host() {
            Some(url::Host::Ipv4(ip)) => Site::Address(ip.into()),
            Some(url::Host::Ipv6(ip)) => Site::Address(ip.into()),
            Some(url::Host::Domain(name)) => Site::Name(dns_name(name)?),
            None => return Err(Refusal::BadRequest("The URL has no host.")),
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Refusal::Userinfo);
        }
        Ok(Self { scheme, site, port: url.port().unwrap_or(scheme.default_port()) })
    }

    /// The origin that `CONNECT host:port` is judged as.
    pub fn of_tunnel(authority: &str) -> Result<Self, Refusal> {
        if !has_port(authority) || authority.contains(AUTHORITY_ENDS) {
            return Err(Refusal::BadRequest("CONNECT takes host:port and nothing else."));
        }
        Self::of_url(&format!("https://{authority}"))
    }

    /// An origin that an operator wrote: a URL with no path, query or wildcard.
    pub fn exactly(text: &str) -> Option<Self> {
        let is_bare = text.contains("://") && matches!(Self::after_authority(text), "" | "/");
        Self::of_url(text).ok().filter(|origin| is_bare && origin.is_plainly_named())
    }

    /// Whether its host is one that somebody could mean. URLs allow far more, so a stray quote or
    /// dash in a rule would otherwise make a rule that matches nothing.
    pub(super) fn is_plainly_named(&self) -> bool {
        let Site::Name(name) = &self.site else { return true };
        let is_stray =
            |c: char| (c.is_ascii_punctuation() && !"-_.".contains(c)) || "«»‘’‚“”„–—".contains(c);
        !url::quirks::domain_to_unicode(name).contains(is_stray)
            && !name.split('.').any(|label| label.starts_with('-'))
    }

    /// The host.
    pub fn host(&self) -> &Site {
        &self.site
    }

    /// The port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The scheme.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// The `http` origin at the same host and port.
    pub(crate) fn without_tls(&self) -> Self {
        Self { scheme: Scheme::Http, ..self.clone() }
    }

    /// The host, and the port unless it is the scheme's own: the value of a `Host` field.
    pub fn authority(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            match &self.site {
                Site::Name(name) => f.write_str(name)?,
                Site::Address(IpAddr::V4(ip)) => write!(f, "{ip}")?,
                Site::Address(IpAddr::V6(ip)) => write!(f, "[{ip}]")?,
            }
            if self.port != self.scheme.default_port() {
                write!(f, ":{}", self.port)?;
            }
            Ok(())
        })
    }

    /// What follows the authority in a URL that [`Origin::of_url`] accepted, exactly as written.
    pub fn after_authority(url: &str) -> &str {
        let after_scheme = url.split_once(':').map_or(url, |(_, rest)| rest);
        let authority_on = after_scheme.trim_start_matches(['/', '\\']);
        authority_on.find(AUTHORITY_ENDS).map_or("", |end| &authority_on[end..])
    }
}

/// Browsers read a backslash as a slash.
pub(super) const AUTHORITY_ENDS: [char; 4] = ['/', '\\', '?', '#'];

pub(super) fn has_port(authority: &str) -> bool {
    authority
        .rsplit_once(':')
        .is_some_and(|(_, port)| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()))
}

fn dns_name(host: &str) -> Result<String, Refusal> {
    let name = host.strip_suffix('.').unwrap_or(host);
    if name.len() > MAX_NAME_LEN
        || name.split('.').any(|label| label.is_empty() || label.len() > MAX_LABEL_LEN)
    {
        return Err(Refusal::BadRequest("The host is not a valid DNS name."));
    }
    Ok(name.to_owned())
}

impl Scheme {
    pub(super) fn default_port(self) -> u16 {
        match self {
            Self::Http => 80,
            Self::Https => 443,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = match self.scheme {
            Scheme::Http => "http",
            Scheme::Https => "https",
        };
        write!(f, "{scheme}://{}", self.authority())
    }
}

impl serde::Serialize for Origin {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Origin {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::exactly(&String::deserialize(deserializer)?).ok_or_else(|| {
            serde::de::Error::custom(
                "a site is an origin with no path, such as https://shop.example",
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_origin_are_equal() {
        for (spelling, canonical) in [
            ("HTTP://Shop.Example.:80/a", "http://shop.example"),
            ("https://bücher。example:8443", "https://xn--bcher-kva.example:8443"),
            ("http://0x7f.1", "http://127.0.0.1"),
            ("http://%31%32%37.0.0.1.", "http://127.0.0.1"),
            ("http:\\\\a.example\\@b.example", "http://a.example"),
            ("http://[0:0::1]:443", "http://[::1]:443"),
        ] {
            assert_eq!(Origin::of_url(spelling).unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn host_without_a_canonical_form_is_a_bad_request() {
        let long_label = format!("http://{}.example", "a".repeat(64));
        let long_name = format!("http://{}example", "a.".repeat(124));
        for url in ["http://localhost..", "http://.", "http://a..b", &long_label, &long_name] {
            assert_eq!(Origin::of_url(url).unwrap_err().reason(), "bad_request", "{url}");
        }
    }

    #[test]
    fn path_is_taken_as_written() {
        for (url, rest) in [
            ("http://a.example", ""),
            ("http://a.example?q=/", "?q=/"),
            ("http://[::1]:8//x/../%2e", "//x/../%2e"),
            ("http:/a.example\\@b.example/", "\\@b.example/"),
        ] {
            assert_eq!(Origin::after_authority(url), rest);
        }
    }
}
