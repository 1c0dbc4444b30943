//! A trace as the rows of a sequence diagram.

use crate::addresses::{labelled, labelled_socket};
use crate::report::json::{Case, Found};
use crate::trace::{Actor, Event, Fact, Program, Socket, Trace, What, field};
use crate::verdict::Kind;

const MOST_ROWS: usize = 150;
const GATEWAY: &str = "gateway";

/// An arrow; a note, if both ends are one; or with no ends, the start of a step.
pub(super) struct Row {
    pub(super) millis: u128,
    pub(super) from: String,
    pub(super) to: String,
    pub(super) label: String,
    pub(super) is_offending: bool,
}

/// A long trace is cut short, but never by a row that is at fault.
pub(super) fn rows(trace: &Trace, case: &Case) -> Vec<Row> {
    let row = |event: &Event| {
        let (from, to, label) = arrow(&event.what)?;
        let mut of_step = case
            .findings
            .iter()
            .filter(|found| found.step.is_none_or(|step| step == event.step + 1));
        let is_offending = match &event.what {
            What::Step(..) => of_step.any(|found| found.step.is_some()),
            What::Dial(socket) => of_step.any(|found| blames(found, socket)),
            What::Query { name, kind, .. } => {
                of_step.any(|found| {
                    found.invariant.is_some()
                        && found.message.starts_with(&format!("{name} {kind} "))
                }) && is_repeated(trace, event)
            }
            _ => false,
        };
        Some(Row { millis: event.at.as_millis(), from, to, label, is_offending })
    };
    let mut rows = Vec::from_iter(trace.after_set_up().iter().filter_map(row));
    let (all, mut number) = (rows.len(), 0);
    rows.retain(|row| {
        number += 1;
        number <= MOST_ROWS || row.is_offending
    });
    let (millis, from, to, is_offending) = Default::default();
    let label = format!("{} more events: see egress-lab trace", all - rows.len());
    rows.extend((all > rows.len()).then_some(Row { millis, from, to, label, is_offending }));
    rows
}

fn blames(found: &Found, socket: &Socket) -> bool {
    let (place, host) = (labelled_socket(socket.to), labelled(socket.to.ip()));
    match found.kind {
        Kind::Snapshot => {
            found.saw.iter().any(|line| line.starts_with('+') && line.ends_with(&place))
        }
        Kind::Invariant => found.message.contains(&format!(" {place}")),
        // What was expected names hosts by their roles.
        _ => found.message.split_once(", but ").is_some_and(|(wanted, seen)| {
            let mut names = host.split([' ', '(', ')']).filter(|name| !name.is_empty());
            seen.contains(&host)
                && !names.any(|name| wanted.split([' ', ',', '[', ']']).any(|word| word == name))
        }),
    }
}

fn is_repeated(trace: &Trace, query: &Event) -> bool {
    let earlier = trace.events().iter().take_while(|event| !std::ptr::eq(*event, query));
    earlier.filter(|event| event.step == query.step).any(|event| event.what == query.what)
}

fn arrow(what: &What) -> Option<(String, String, String)> {
    let own = |from: &str, to: &str, label: String| Some((from.to_owned(), to.to_owned(), label));
    let after = |marker: &str| {
        what.to_string().split_once(marker).map(|(_, rest)| rest.to_owned()).unwrap_or_default()
    };
    match what {
        What::Step(..) => own("", "", what.to_string()),
        What::Asked(asked) => own("client", GATEWAY, asked.label.clone()),
        What::Got(got) => own(GATEWAY, "client", got.to_string()),
        What::Query { name, kind, .. } => own(GATEWAY, "DNS", format!("{name} {kind}?")),
        What::Answer { kind, .. } => own("DNS", GATEWAY, format!("{kind}: {}", after(" -> "))),
        What::UpstreamAsked { target, .. } => own(GATEWAY, "upstream", format!("CONNECT {target}")),
        What::Dial(socket) if socket.is_egress() => {
            let opener = if socket.opener == Actor::Chromium {
                "client".to_owned()
            } else {
                socket.opener.to_string()
            };
            own(
                &opener,
                &labelled(socket.to.ip()),
                format!("{} socket to port {}", socket.transport, socket.to.port()),
            )
        }
        What::Rejected(socket) if socket.is_egress() => {
            own(&labelled(socket.to.ip()), &socket.opener.to_string(), "refuses".to_owned())
        }
        What::SiteRequest { at, method, target, fields, .. } => own(
            GATEWAY,
            &labelled(at.ip()),
            format!("{method} {}{target}", field(fields, "host").unwrap_or_default()),
        ),
        What::SiteResponse { at, .. } => own(&labelled(at.ip()), GATEWAY, after(" sends ")),
        What::Run(_, fact) => {
            let (from, to) = ends_of(fact)?;
            own(from, to, what.to_string())
        }
        _ => None,
    }
}

fn ends_of(fact: &Fact) -> Option<(&'static str, &'static str)> {
    Some(match fact {
        Fact::Started(Program::Daemon(_))
        | Fact::Signalled { program: Program::Daemon(_), .. }
        | Fact::LogoutAsked(_)
        | Fact::Dialling { is_for_dns: false, .. } => (GATEWAY, "daemon"),
        Fact::Exited(Program::Daemon(_))
        | Fact::Joined { .. }
        | Fact::KeysRenewed(_)
        | Fact::Hung(_)
        | Fact::RouteLostInDial => ("daemon", "daemon"),
        Fact::Started(Program::Browser(_))
        | Fact::Signalled { program: Program::Browser(_), .. }
        | Fact::Answered { .. } => (GATEWAY, "client"),
        Fact::Called(_) => ("client", GATEWAY),
        Fact::Question { .. } => (GATEWAY, "approver"),
        Fact::Stored(_) => (GATEWAY, "store"),
        Fact::Killed | Fact::Artefact(_) | Fact::Frozen(true) => (GATEWAY, GATEWAY),
        _ => return None,
    })
}
