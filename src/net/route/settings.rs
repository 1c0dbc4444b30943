//! The machine's resolver settings and hosts file.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV6};
use std::path::Path;
use std::time::Duration;

use super::search::SearchList;
use crate::host::{Host, System};

const DNS_PORT: u16 = 53;
/// The C library's own bounds.
const MAX_SERVERS: usize = 3;
const TIMEOUT_SECONDS: (u32, u32) = (1, 30);

/// A resolver's address. Only the machine's settings can supply one, never a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct NameServer(SocketAddr);

impl NameServer {
    pub(super) fn address(self) -> SocketAddr {
        self.0
    }
}

/// How a question is first sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Transport {
    Udp,
    /// `options use-vc`
    Tcp,
}

#[derive(Debug)]
pub(super) struct ResolverSettings {
    /// Never empty.
    pub(super) servers: Vec<NameServer>,
    pub(super) timeout: Duration,
    pub(super) transport: Transport,
    /// `options no-aaaa`: IPv6 addresses are not asked for, and so not dialled.
    pub(super) no_aaaa: bool,
    pub(super) search: SearchList,
    pub(super) hosts: HashMap<String, Vec<IpAddr>>,
}

impl ResolverSettings {
    pub(super) fn read(host: &impl Host) -> io::Result<Self> {
        let read = |path| match super::read_file(host, Path::new(path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            text => text,
        };
        let text = String::from_utf8_lossy(&read("/etc/resolv.conf")?).into_owned();
        let text = text + &overriding_lines(host.system().environment());
        let machine_name = kernel_text(host, "/proc/sys/kernel/hostname");
        let settings = Self::parse(&text, &machine_name, |name| interface_index(host, name));
        Ok(Self { hosts: hosts(&read("/etc/hosts")?), ..settings })
    }

    /// As resolv.conf(5) says: unknown lines are skipped, and the default server is this machine.
    fn parse(text: &str, machine_name: &str, index_of: impl Fn(&str) -> Option<u32>) -> Self {
        let (config, _skipped_lines) = resolv_conf::Config::parse_with_errors(text.as_bytes());
        let listed = text.lines().filter_map(|line| name_server(line, &index_of));
        let mut servers = Vec::from_iter(listed.take(MAX_SERVERS));
        if servers.is_empty() {
            servers.push(NameServer((Ipv4Addr::LOCALHOST, DNS_PORT).into()));
        }
        let seconds = config.timeout.clamp(TIMEOUT_SECONDS.0, TIMEOUT_SECONDS.1);
        Self {
            servers,
            timeout: Duration::from_secs(seconds.into()),
            transport: if config.use_vc { Transport::Tcp } else { Transport::Udp },
            no_aaaa: config.no_aaaa,
            search: SearchList::new(&config, machine_name),
            hosts: HashMap::new(),
        }
    }
}

/// The variables by which a process amends resolv.conf, as further lines of it.
fn overriding_lines(environment: Vec<(String, String)>) -> String {
    let line = |(name, value): (String, String)| match name.as_str() {
        "LOCALDOMAIN" => Some(format!("\nsearch {value}")),
        "RES_OPTIONS" => Some(format!("\noptions {value}")),
        _ => None,
    };
    environment.into_iter().filter_map(line).collect()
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

/// `resolv_conf` would skip the line if its interface's name has a hyphen, a dot or an underscore.
fn name_server(line: &str, index_of: impl Fn(&str) -> Option<u32>) -> Option<NameServer> {
    let mut words = line.split([';', '#']).next()?.split_whitespace();
    if words.next()? != "nameserver" {
        return None;
    }
    let address = words.next()?;
    let Some((ip, zone)) = address.split_once('%') else {
        return Some(NameServer(SocketAddr::new(address.parse().ok()?, DNS_PORT)));
    };
    let interface = index_of(zone).or(zone.parse().ok()).unwrap_or(0);
    Some(NameServer(SocketAddrV6::new(ip.parse().ok()?, DNS_PORT, 0, interface).into()))
}

/// `/sys` can belong to another network namespace, so it is asked only about an interface that has
/// no IPv6 address yet.
fn interface_index(host: &impl Host, name: &str) -> Option<u32> {
    for line in kernel_text(host, "/proc/self/net/if_inet6").lines() {
        if let [_, index, .., interface] = Vec::from_iter(line.split_whitespace())[..]
            && interface == name
        {
            return u32::from_str_radix(index, 16).ok();
        }
    }
    kernel_text(host, &format!("/sys/class/net/{name}/ifindex")).trim().parse().ok()
}

/// Empty where the kernel has no such file, or hides it.
fn kernel_text(host: &impl Host, path: &str) -> String {
    String::from_utf8_lossy(&host.read_file(path.as_ref()).unwrap_or_default()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn servers(settings: &ResolverSettings) -> Vec<String> {
        settings.servers.iter().map(|server| server.address().to_string()).collect()
    }

    #[test]
    fn servers_and_timeout_are_read_past_unknown_lines() {
        let text = "# made by hand\nnameserver 127.0.0.53\nnovelty on\nnameserver fe80::1%2\nnameserver fe80::1%br-lan # router\noptions timeout:2\n";
        let settings = ResolverSettings::parse(text, "", |name| (name == "br-lan").then_some(3));
        assert_eq!(servers(&settings), ["127.0.0.53:53", "[fe80::1%2]:53", "[fe80::1%3]:53"]);
        assert_eq!(settings.timeout, Duration::from_secs(2));
    }

    #[test]
    fn variables_replace_the_search_list_and_add_options() {
        let variables = [("LOCALDOMAIN", "b.test"), ("RES_OPTIONS", "use-vc"), ("HOME", "/")];
        let lines = overriding_lines(variables.map(|(name, it)| (name.into(), it.into())).into());
        let text = format!("search a.test\noptions no-aaaa{lines}");
        let settings = ResolverSettings::parse(&text, "", |_| None);
        assert_eq!(settings.search.candidates("proxy"), ["proxy.b.test", "proxy"]);
        assert_eq!(settings.transport, Transport::Tcp);
        assert!(settings.no_aaaa);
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
        let settings = ResolverSettings::parse("", "", |_| None);
        assert_eq!(servers(&settings), ["127.0.0.1:53"]);
        assert_eq!(settings.timeout, Duration::from_secs(5));
    }
}
