//! A trace as a snapshot holds it: lookups and socket destinations. A seed changes nothing in it but
//! which of several clients at once makes a lookup that they share.

use std::collections::BTreeMap;

use egress_gateway::yaml::printable;

use super::{EventKind, Program, RunEvent, Scope, Trace, Transport};
use crate::addresses::labelled_socket;

impl Trace {
    /// For each step, its sorted lookups and sockets, as indented lines.
    pub fn observations(&self) -> String {
        let mut text = String::new();
        for step in self.steps() {
            let mut lookups: BTreeMap<(&str, bool), Vec<String>> = BTreeMap::new();
            let mut sockets = Vec::new();
            for what in Scope(&step).events() {
                match what {
                    EventKind::Step(..) => {
                        text += &format!("  {}\n", printable(&what.to_string()).trim_end())
                    }
                    EventKind::Run(_, RunEvent::Started(Program::Daemon(_))) => {
                        sockets.push("daemon started".to_owned())
                    }
                    EventKind::Query { name, kind, transport } => lookups
                        .entry((name, *transport == Transport::Tailnet))
                        .or_default()
                        .push(kind.to_string()),
                    // The lookups and the steps themselves stand for these.
                    EventKind::Dial(socket)
                        if socket.transport == Transport::Unix
                            || (socket.transport == Transport::Udp && socket.is_to_service) => {}
                    EventKind::Dial(socket) => {
                        sockets.push(format!(
                            "{} {} -> {}",
                            socket.transport,
                            socket.opener,
                            labelled_socket(socket.to)
                        ));
                    }
                    _ => {}
                }
            }
            for ((name, is_at_exit), mut kinds) in lookups {
                kinds.sort();
                let place = if is_at_exit { " at the exit node" } else { "" };
                text += &format!("    lookup {} {}{place}\n", printable(name), kinds.join(" "));
            }
            sockets.sort();
            text.extend(sockets.iter().map(|socket| format!("    {socket}\n")));
        }
        text
    }
}
