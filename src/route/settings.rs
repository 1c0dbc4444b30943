//! The machine's resolver settings and hosts file.
//!
//! The search list is ignored: the name that was judged is the name that is looked up.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV6};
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
pub(super) struct ResolverSettings {
    /// Never empty.
    pub(super) servers: Vec<NameServer>,
    pub(super) timeout: Duration,
    pub(super) hosts: HashMap<String, Vec<IpAddr>>,
}

impl ResolverSettings {
    pub(super) fn read(host: &impl Host) -> io::Result<Self> {
        let read = |path| match super::read_file(host, Path::new(path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            text => text,
        };
        let index_of = |interface: &str| {
            let file = host.read_file(format!("/sys/class/net/{interface}/ifindex").as_ref());
            String::from_utf8(file.ok()?).ok()?.trim().parse().ok()
        };
        let settings = Self::parse(&read("/etc/resolv.conf")?, index_of);
        Ok(Self { hosts: hosts(&read("/etc/hosts")?), ..settings })
    }

    /// As resolv.conf(5) says: unknown lines are skipped, and the default server is this machine.
    fn parse(text: &[u8], index_of: impl Fn(&str) -> Option<u32>) -> Self {
        let (config, _skipped_lines) = resolv_conf::Config::parse_with_errors(text);
        let mut servers: Vec<_> = config
            .nameservers
            .iter()
            .take(MOST_SERVERS)
            .map(|ip| name_server(ip, &index_of))
            .collect();
        if servers.is_empty() {
            servers.push(NameServer((Ipv4Addr::LOCALHOST, DNS_PORT).into()));
        }
        let seconds = config.timeout.clamp(TIMEOUT_SECONDS.0, TIMEOUT_SECONDS.1);
        Self { servers, timeout: Duration::from_secs(seconds.into()), hosts: HashMap::new() }
    }
}

/// Every address of each name in hosts(5), over all its lines.
fn hosts(file: &[u8]) -> HashMap<String, Vec<IpAddr>> {
    let mut hosts = HashMap::<_, Vec<_>>::new();
    for line in String::from_utf8_lossy(file).trim_start_matches('\u{feff}').lines() {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        let Some(Ok(ip)) = words.next().map(str::parse) else { continue };
        for name in words {
            hosts.entry(name.trim_end_matches('.').to_ascii_lowercase()).or_default().push(ip);
        }
    }
    hosts
}

fn name_server(ip: &ScopedIp, index_of: impl Fn(&str) -> Option<u32>) -> NameServer {
    NameServer(match ip {
        ScopedIp::V4(ip) => (*ip, DNS_PORT).into(),
        ScopedIp::V6(ip, zone) => {
            let interface =
                zone.as_deref().and_then(|zone| zone.parse().ok().or_else(|| index_of(zone)));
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
        let text = b"# made by hand\nnameserver 127.0.0.53\nnovelty on\nnameserver fe80::1%2\nnameserver fe80::1%eth0\noptions timeout:2\n";
        let settings = ResolverSettings::parse(text, |name| (name == "eth0").then_some(3));
        assert_eq!(servers(&settings), ["127.0.0.53:53", "[fe80::1%2]:53", "[fe80::1%3]:53"]);
        assert_eq!(settings.timeout, Duration::from_secs(2));
    }

    #[test]
    fn hosts_file_gives_every_address_of_a_name_or_alias() {
        let hosts = hosts(b"# a.example\r\n1.1.1.1\tA.Example. alias # b.example\r\nnonsense c.example\n::1 a.example\n");
        let addresses = |name: &str| hosts[name].iter().map(IpAddr::to_string).collect::<Vec<_>>();
        assert_eq!(
            (addresses("a.example"), addresses("alias"), hosts.len()),
            (vec!["1.1.1.1".into(), "::1".into()], vec!["1.1.1.1".into()], 2)
        );
    }

    #[test]
    fn empty_file_means_this_machine() {
        let settings = ResolverSettings::parse(b"", |_| None);
        assert_eq!(servers(&settings), ["127.0.0.1:53"]);
        assert_eq!(settings.timeout, Duration::from_secs(5));
    }
}
