//! The machine's resolver settings.
//!
//! The search list is ignored: the name that was judged is the name that is looked up.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV6};
use std::path::Path;
use std::time::Duration;

use resolv_conf::ScopedIp;

use crate::host::Host;

const DNS_PORT: u16 = 53;
/// The C library's own bounds.
const MOST_SERVERS: usize = 3;
const TIMEOUT_SECONDS: (u32, u32) = (1, 30);

/// A resolver's address. Only the machine's settings can supply one, never a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct NameServer(SocketAddr);

impl NameServer {
    pub(super) fn address(self) -> SocketAddr {
        self.0
    }
}

#[derive(Debug)]
pub(crate) struct ResolverSettings {
    /// Never empty.
    pub(super) servers: Vec<NameServer>,
    pub(super) timeout: Duration,
}

impl ResolverSettings {
    pub(crate) const FILE: &str = "/etc/resolv.conf";

    pub(crate) fn read(host: &impl Host) -> io::Result<Self> {
        match host.read_file(Path::new(Self::FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::parse(b"")),
            text => Ok(Self::parse(&text?)),
        }
    }

    /// As resolv.conf(5) says: unknown lines are skipped, and the default server is this machine.
    fn parse(text: &[u8]) -> Self {
        let (config, _skipped_lines) = resolv_conf::Config::parse_with_errors(text);
        let mut servers: Vec<_> =
            config.nameservers.iter().take(MOST_SERVERS).map(name_server).collect();
        if servers.is_empty() {
            servers.push(NameServer((Ipv4Addr::LOCALHOST, DNS_PORT).into()));
        }
        let seconds = config.timeout.clamp(TIMEOUT_SECONDS.0, TIMEOUT_SECONDS.1);
        Self { servers, timeout: Duration::from_secs(seconds.into()) }
    }
}

fn name_server(ip: &ScopedIp) -> NameServer {
    NameServer(match ip {
        ScopedIp::V4(ip) => (*ip, DNS_PORT).into(),
        ScopedIp::V6(ip, zone) => {
            let interface = zone.as_deref().and_then(|zone| zone.parse().ok());
            SocketAddrV6::new(*ip, DNS_PORT, 0, interface.unwrap_or(0)).into()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn servers(settings: &ResolverSettings) -> Vec<String> {
        settings.servers.iter().map(|server| server.address().to_string()).collect()
    }

    #[test]
    fn servers_and_timeout_are_read_past_unknown_lines() {
        let text = b"# made by hand\nnameserver 127.0.0.53\nnovelty on\nnameserver fe80::1%2\noptions timeout:2\n";
        let settings = ResolverSettings::parse(text);
        assert_eq!(servers(&settings), ["127.0.0.53:53", "[fe80::1%2]:53"]);
        assert_eq!(settings.timeout, Duration::from_secs(2));
    }

    #[test]
    fn empty_file_means_this_machine() {
        let settings = ResolverSettings::parse(b"");
        assert_eq!(servers(&settings), ["127.0.0.1:53"]);
        assert_eq!(settings.timeout, Duration::from_secs(5));
    }
}
