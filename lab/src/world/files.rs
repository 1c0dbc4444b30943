//! The files of the simulated gateway's machine, spelled as oddly as their formats allow.

use super::{hosts_entries, upstream};
use crate::scenario::{Script, Upstream};

/// Among the options, it says that they and the search list go over those of the file.
const IN_ENVIRONMENT: &str = "in-environment";
/// Lines of a hosts file that give no usual name an address.
const IDLE_HOSTS_LINES: &str = "
no-address a.example
# 10.0.0.5 a.example
#10.0.0.5 b.example
10.0.0.5 unused.lab # a.example b.example
";

/// Each file's path and text.
pub(crate) fn machine_files(script: &Script) -> [(&'static str, String); 3] {
    [
        ("/etc/resolv.conf", resolv_conf(script)),
        ("/etc/hosts", hosts(script)),
        (upstream::PASSWORD_FILE, password(script)),
    ]
}

/// The variables by which the gateway's environment amends resolv.conf.
pub(crate) fn resolver_variables(script: &Script) -> Vec<(String, String)> {
    if !script.resolver_options.contains(&IN_ENVIRONMENT) {
        return Vec::new();
    }
    let options = script.resolver_options.iter().filter(|&&option| option != IN_ENVIRONMENT);
    let options = options.fold("timeout:5 ndots:1".to_owned(), |all, option| all + " " + option);
    vec![("LOCALDOMAIN".to_owned(), "corp.example".to_owned()), ("RES_OPTIONS".to_owned(), options)]
}

fn resolv_conf(script: &Script) -> String {
    let mut text = "#nameserver 10.0.0.5\n; nameserver 10.0.0.5\ndomain other.example\n".to_owned();
    for (index, server) in script.name_servers.iter().enumerate() {
        text += &format!("nameserver\t{}# of the lab\n", server.address(index).ip());
    }
    if script.resolver_options.contains(&IN_ENVIRONMENT) {
        return text + "search other.example\noptions timeout:1 ndots:3\n";
    }
    text + &format!("search corp.example\noptions {}\n", script.resolver_options.join(" "))
}

fn hosts(script: &Script) -> String {
    let mut entries = hosts_entries(script);
    let mut text = "\u{feff}".to_owned();
    if let Some((ip, name)) = entries.next() {
        text += &format!("{ip}\tfirst.lab {}. last.lab\r\n", name.to_ascii_uppercase());
    }
    text += IDLE_HOSTS_LINES;
    text.extend(entries.map(|(ip, name)| format!("  {ip} {name}#comment\n")));
    text
}

fn password(script: &Script) -> String {
    match script.upstream {
        Some(Upstream::Chatty) => format!("\u{feff}{}\r\n", upstream::ODD_LOGIN.1),
        Some(Upstream::AddsFraming) => Upstream::PASSWORD.to_owned(),
        _ => format!("{}\n", Upstream::PASSWORD),
    }
}
