//! A trace for people to read.

use std::fmt;

use egress_gateway::yaml::printable;

use super::{
    Actor, DnsReply, Event, EventKind, Got, Response, RunEvent, Scope, Trace, Transport, Trouble,
    field,
};
use crate::addresses::{labelled, labelled_socket};

const MAX_ADDRESSES_SHOWN: usize = 8;
const MIN_PAUSE_SHOWN: u64 = 5;
const MAX_SUMMARY_LINES: usize = 40;

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.events.iter().try_for_each(|event| event.write_line(&event.kind.to_string(), f))
    }
}

impl Trace {
    /// The timeline without its plumbing.
    pub fn story(&self) -> String {
        let mut text = String::new();
        for event in self.after_set_up() {
            let is_told = match &event.kind {
                EventKind::Closed { socket, is_reset, .. } => *is_reset && socket.is_egress(),
                EventKind::Reported(_) => !event.at.is_zero(),
                EventKind::Step(..) | EventKind::Signalled(_) | EventKind::SiteResponse { .. } => {
                    true
                }
                other => other.is_telling(),
            };
            if is_told {
                let _ = event.write_line(&event.kind.in_brief(), &mut text);
            }
        }
        text
    }
}

impl Event {
    fn write_line(&self, words: &str, out: &mut impl fmt::Write) -> fmt::Result {
        let indent = match (&self.kind, self.lane) {
            (EventKind::Step(..), _) => String::new(),
            (_, 0) => "  ".to_owned(),
            _ => format!("  [step {}] ", self.step + 1),
        };
        writeln!(
            out,
            "{:>5}.{:06} {indent}{}",
            self.at.as_secs(),
            self.at.subsec_micros(),
            printable(words)
        )
    }
}

impl Scope<'_> {
    /// The events that explain a verdict: requests, lookups, the gateway's sockets and responses.
    pub fn summary(self) -> Vec<String> {
        let mut telling = self.0.iter().filter(|event| event.kind.is_telling());
        let mut lines = Vec::new();
        let mut last = None;
        for Event { at, kind, .. } in telling.by_ref().take(MAX_SUMMARY_LINES) {
            let pause = last.replace(*at).map_or(0, |last| (*at - last).as_secs());
            lines.extend((pause >= MIN_PAUSE_SHOWN).then(|| format!("({pause} s pass)")));
            lines.push(kind.in_brief());
        }
        if let more @ 1.. = telling.count() {
            lines.push(format!("and {more} more events"));
        }
        lines
    }
}

impl EventKind {
    fn is_telling(&self) -> bool {
        match self {
            Self::Dial(socket) | Self::Rejected(socket) => socket.is_egress(),
            Self::Asked(_)
            | Self::Got(_)
            | Self::Answer { .. }
            | Self::SiteRequest { .. }
            | Self::UpstreamAsked { .. }
            | Self::EndedTornLine(_)
            | Self::Logged(_) => true,
            Self::Run(_, run_event) => !matches!(
                run_event,
                RunEvent::Secret(_)
                    | RunEvent::Exposed { .. }
                    | RunEvent::Invoked { .. }
                    | RunEvent::ExitStatus(_)
                    | RunEvent::Configured { .. }
                    | RunEvent::Written { .. }
                    | RunEvent::EditedRead { .. }
                    | RunEvent::WriteSent
                    | RunEvent::StoreRequestFailed { .. }
                    | RunEvent::StoreRequestDelayed { .. }
                    | RunEvent::WatchingState(true)
                    | RunEvent::Browsing(_)
                    | RunEvent::Noted { .. }
                    | RunEvent::Frozen(false)
                    | RunEvent::Dialling { is_for_dns: true, .. }
            ),
            _ => false,
        }
    }

    /// Of a line of the log, only the fields that say what happened.
    fn in_brief(&self) -> String {
        let Self::Logged(text) = self else { return self.to_string() };
        let Ok(line) = serde_json::from_str::<serde_json::Value>(text) else {
            return self.to_string();
        };
        let words = ["verdict", "tool", "method", "origin", "reason", "outcome", "stage"]
            .into_iter()
            .filter_map(|key| line[key].as_str());
        words.fold(
            format!("gateway logs {}:", line["event"].as_str().unwrap_or_default()),
            |all, word| format!("{all} {word}"),
        )
    }
}

impl fmt::Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Step(index, action) => write!(f, "step {}: {action}", index + 1),
            Self::Asked(asked) if asked.purpose.is_operators() => {
                write!(f, "operator asks for {}", asked.label)
            }
            Self::Asked(asked) => write!(f, "client asks for {}", asked.label),
            Self::Got(got) => write!(f, "client gets {got}"),
            Self::Query { name, kind, transport } => {
                write!(f, "resolver is asked {name} {kind} over {transport}")
            }
            Self::Answer { name, kind, reply, addresses, .. } => {
                write!(f, "lookup {name} {kind} -> ")?;
                let shown: Vec<_> =
                    addresses.iter().take(MAX_ADDRESSES_SHOWN).copied().map(labelled).collect();
                match reply {
                    DnsReply::NoError if addresses.is_empty() => write!(f, "empty"),
                    DnsReply::NoError if shown.len() == addresses.len() => {
                        write!(f, "{}", shown.join(", "))
                    }
                    DnsReply::NoError => {
                        write!(f, "{} and {} more", shown.join(", "), addresses.len() - shown.len())
                    }
                    DnsReply::NxDomain => write!(f, "nxdomain"),
                    DnsReply::ServFail => write!(f, "servfail"),
                    DnsReply::Refused => write!(f, "refused"),
                    DnsReply::Referral => write!(f, "referral"),
                    DnsReply::Truncated => write!(f, "truncated"),
                    DnsReply::Withheld => write!(f, "no reply"),
                }
            }
            Self::Dial(socket) if socket.transport == Transport::Unix => {
                let opener = if socket.opener == Actor::Client {
                    "client".to_owned()
                } else {
                    socket.opener.to_string()
                };
                write!(f, "{opener} opens Unix socket {}", socket.number)
            }
            Self::Dial(socket) => {
                let to = labelled_socket(socket.to);
                write!(
                    f,
                    "{} opens {} socket {} to {to}",
                    socket.opener, socket.transport, socket.number
                )
            }
            Self::Connected(socket) => write!(f, "socket {} is connected", socket.number),
            Self::Rejected(socket) => write!(f, "socket {} is rejected", socket.number),
            Self::Sent { socket, by, bytes } => {
                write!(f, "{by} writes {bytes} bytes to socket {}", socket.number)
            }
            Self::Closed { socket, by, is_reset, .. } => write!(
                f,
                "{by} {} socket {}",
                if *is_reset { "resets" } else { "closes" },
                socket.number
            ),
            Self::Hello { at, server_name } => {
                let name = server_name.as_deref().unwrap_or("no name");
                write!(f, "site at {} gets a TLS hello for {name}", labelled_socket(*at))
            }
            Self::SiteRequest { at, method, target, fields, .. } => {
                let host = field(fields, "host").unwrap_or_default();
                write!(
                    f,
                    "site at {} gets {method} {target} with Host: {host}",
                    labelled_socket(*at)
                )
            }
            Self::SiteBody { body, .. } => {
                write!(f, "site has the whole request, with {} body bytes", body.length())
            }
            Self::UpstreamAsked { target, .. } => write!(f, "upstream is asked for {target}"),
            Self::Run(0, run_event) => run_event.fmt(f),
            Self::Run(gateway, run_event) => write!(f, "at gateway {}, {run_event}", gateway + 1),
            Self::Encounter(encounter) => encounter.fmt(f),
            Self::Launched => write!(f, "gateway starts"),
            Self::Signalled(signal) => {
                write!(f, "gateway is told to {}", format!("{signal:?}").to_lowercase())
            }
            Self::Exited { .. } => write!(f, "gateway exits"),
            Self::Logged(line) => write!(f, "gateway logs {line}"),
            Self::EndedTornLine(line) => write!(f, "gateway ends the torn line {line}"),
            Self::Reported(message) => write!(f, "gateway says: {message}"),
            Self::Granted(grant) => write!(f, "grant {} is {}", grant.name, grant.id),
            Self::Revoked(name) => write!(f, "grant {name} is revoked"),
            Self::InForce(step) => write!(f, "the settings of step {} apply", step + 1),
            Self::SiteResponse { at, response } => match response {
                Some(response) => write!(f, "site at {} sends {response}", labelled_socket(*at)),
                None => write!(
                    f,
                    "site at {} sends bytes that are not valid HTTP",
                    labelled_socket(*at)
                ),
            },
        }
    }
}

impl fmt::Display for Got {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let trouble = self.trouble.iter().map(|trouble| match trouble {
            Trouble::NotListening => "no connection".to_owned(),
            Trouble::Closed => "a closed connection".to_owned(),
            Trouble::Garbled(why) => format!("bytes that it cannot read ({why})"),
            Trouble::GaveUp => "no answer, and gives up".to_owned(),
            Trouble::Unawaited => "on without waiting".to_owned(),
        });
        let parts: Vec<_> = self.responses.iter().map(ToString::to_string).chain(trouble).collect();
        f.write_str(&parts.join(", then "))
    }
}

impl fmt::Display for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.status)?;
        match field(&self.fields, "proxy-status") {
            Some(status) => write!(f, " (Proxy-Status: {status})"),
            None => write!(
                f,
                " with {}{} body bytes",
                if self.is_whole { "" } else { "only " },
                self.body.length()
            ),
        }
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gateway => "gateway",
            Self::Client => "browser",
            Self::Resolver => "resolver",
            Self::Site => "site",
            Self::Upstream => "upstream",
            Self::Daemon => "daemon",
            Self::Guard => "guard",
            Self::Chromium => "browser itself",
            Self::Store => "store",
            Self::KeyApi => "key API",
            Self::ExitNode(index) => return write!(f, "exit node {}", index + 1),
        })
    }
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tcp => "tcp",
            Self::Udp => "udp",
            Self::Unix => "unix",
            Self::Tailnet => "the tailnet",
        })
    }
}
