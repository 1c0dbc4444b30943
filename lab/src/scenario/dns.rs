//! The `dns` key.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use std::time::Duration;

use egress_gateway::yaml::{Fields, Node, Problem, Value};
use hickory_server::proto::rr::Name;

use super::Hostname;

use super::keys::{AnswerKey, Key};
use super::values::{
    host, neither_role_nor_address, not_a_role, pause, role_or_address, some_items, unique_entries,
};
use crate::addresses::TABLE;

const WORDS: [&str; 6] = ["nxdomain", "servfail", "refused", "referral", "empty", "timeout"];
const OPTIONS: [&str; 6] =
    ["in-environment", "no-aaaa", "use-vc", "timeout:7", "timeout:60", "ndots:2"];
const NAME_SERVERS: [(&str, NameServer); 5] = [
    ("working", NameServer::Working),
    ("authoritative", NameServer::Authoritative),
    ("cuts_records", NameServer::CutsRecords),
    ("truncates_tcp", NameServer::TruncatesTcp),
    ("dead", NameServer::Dead),
];
const MAX_NAME_SERVERS: usize = 4;
/// The keys that belong together. A map holds one of these groups, and may add any other key.
const FORMS: [&[AnswerKey]; 6] = [
    &[AnswerKey::Answer],
    &[AnswerKey::Cname],
    &[AnswerKey::A, AnswerKey::Aaaa],
    &[AnswerKey::Udp, AnswerKey::Tcp],
    &[AnswerKey::First, AnswerKey::Then, AnswerKey::Until],
    &[AnswerKey::Cycle],
];

/// Canonical names and their answers.
pub type Zone = BTreeMap<String, Answer>;

/// What the resolver says about a name.
#[derive(Debug)]
pub enum Answer {
    /// Those of the family asked for, in this order.
    Addresses(Vec<IpAddr>),
    /// No such name.
    NxDomain,
    /// The server failed.
    ServFail,
    /// The server turns the client away, with a header and nothing else.
    Refused,
    /// The server does not recurse, and gives no answer.
    Referral,
    /// No reply at all.
    Timeout,
    /// A CNAME.
    Alias(String),
    /// One answer for A, another for AAAA.
    ByFamily(Box<[Answer; 2]>),
    /// One answer over UDP, another over TCP and at an exit node.
    ByTransport(Box<[Answer; 2]>),
    /// One answer for the first query of each type, another for all later ones.
    FirstThen(Box<[Answer; 2]>),
    /// One answer before this time since the start of the case, another from then on.
    Until(Duration, Box<[Answer; 2]>),
    /// Each in turn, for ever.
    Cycle(Vec<Answer>),
    /// The answer, with this TTL in seconds.
    Lasting(u32, Box<Answer>),
    /// The answer, cut to its first record on UDP.
    Truncated(Box<Answer>),
    /// The answer, with an SOA record that gives this TTL if it has no address.
    NegativeTtl(u32, Box<Answer>),
    /// The answer, which takes this long to arrive.
    Delayed(Duration, Box<Answer>),
    /// The answer, and ahead of it on UDP some replies with this address that fit no question.
    Forged(IpAddr, Box<Answer>),
}

/// A server that the gateway's resolv.conf lists.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NameServer {
    /// It recurses.
    Working,
    /// It holds every zone itself, and says that it does not recurse.
    Authoritative,
    /// It cuts a truncated reply in the middle of a record.
    CutsRecords,
    /// What it truncates, it truncates over TCP too.
    TruncatesTcp,
    /// No resolver runs there.
    Dead,
}

impl NameServer {
    /// Its address, if it has this place in the list.
    pub fn address(self, index: usize) -> SocketAddr {
        if self == Self::Dead { TABLE.dead_name_server(index) } else { TABLE.resolver() }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Either,
    V4,
    V6,
}

pub(super) fn zone(node: &Node) -> Result<Zone, Problem> {
    unique_entries(node, name, |value| answer(value, Family::Either))
}

/// The `hosts` key.
pub(super) fn hosts(node: &Node) -> Result<BTreeMap<String, Vec<IpAddr>>, Problem> {
    unique_entries(node, name, |value| some_items(value, "hosts")?.iter().map(host).collect())
}

/// The `resolver_options` key.
pub(super) fn options(node: &Node) -> Result<Vec<&'static str>, Problem> {
    let items = some_items(node, "resolver_options")?;
    items.iter().map(|item| item.one_of("an option of resolv.conf", &OPTIONS)).collect()
}

/// The `name_servers` key.
pub(super) fn name_servers(node: &Node) -> Result<Vec<NameServer>, Problem> {
    let servers = node.read_items(|item| item.choice("a kind of server", &NAME_SERVERS))?;
    let live = servers.iter().filter(|&&server| server != NameServer::Dead).count();
    if live != 1 || servers.len() > MAX_NAME_SERVERS {
        return Err(node.problem("list up to four servers, of which exactly one is not `dead`"));
    }
    Ok(servers)
}

pub(super) fn name(node: &Node) -> Result<String, Problem> {
    not_a_role(node.text()?, node.span)?;
    match Hostname::parse(node.text()?) {
        Some(Hostname::Name(name))
            if !name.contains('*')
                && Name::from_labels(name.split('.').map(str::as_bytes)).is_ok() =>
        {
            Ok(name)
        }
        _ => Err(node.is_not("a DNS name, such as site.example")),
    }
}

fn answer(node: &Node, family: Family) -> Result<Answer, Problem> {
    match &node.value {
        Value::Text(word) => match &**word {
            "nxdomain" => Ok(Answer::NxDomain),
            "servfail" => Ok(Answer::ServFail),
            "refused" => Ok(Answer::Refused),
            "referral" => Ok(Answer::Referral),
            "timeout" => Ok(Answer::Timeout),
            "empty" => Ok(Answer::Addresses(Vec::new())),
            _ if role_or_address(word).is_none() => {
                Err(neither_role_nor_address(node, word, &WORDS))
            }
            _ => addresses(node, family),
        },
        Value::List(_) => addresses(node, family),
        Value::Map(_) => {
            let fields = AnswerKey::fields(node)?;
            let mut answer = form(node, &fields, family)?;
            if fields.read(AnswerKey::Truncated, Node::flag)? == Some(true) {
                answer = Answer::Truncated(Box::new(answer));
            }
            if let Some(ttl) = fields.read(AnswerKey::NegativeTtl, ttl)? {
                answer = Answer::NegativeTtl(ttl, Box::new(answer));
            }
            if let Some(delay) = fields.read(AnswerKey::Delay, pause)? {
                answer = Answer::Delayed(delay, Box::new(answer));
            }
            if let Some(address) = fields.read(AnswerKey::Forged, host)? {
                answer = Answer::Forged(address, Box::new(answer));
            }
            Ok(match fields.read(AnswerKey::Ttl, ttl)? {
                Some(ttl) => Answer::Lasting(ttl, Box::new(answer)),
                None => answer,
            })
        }
        Value::Nothing => Err(node.is_not("an answer, such as `public` or `nxdomain`")),
    }
}

fn addresses(node: &Node, family: Family) -> Result<Answer, Problem> {
    let address = |item: &Node| match (host(item)?, family) {
        (IpAddr::V6(_), Family::V4) => Err(item.is_not("IPv4, so it cannot stand under `a`")),
        (IpAddr::V4(_), Family::V6) => Err(item.is_not("IPv6, so it cannot stand under `aaaa`")),
        (ip, _) => Ok(ip),
    };
    node.read_items(address).map(Answer::Addresses)
}

fn form(node: &Node, fields: &Fields<'_>, family: Family) -> Result<Answer, Problem> {
    let mut used = FORMS
        .iter()
        .filter_map(|keys| Some((keys[0], keys.iter().find_map(|key| fields.entry(key))?)));
    let Some((form, (first_key, value))) = used.next() else {
        return Err(node
            .problem("this map holds no answer")
            .hint("a plain answer goes under `answer`"));
    };
    if let Some((_, (key, _))) = used.next() {
        return Err(key.problem(format!(
            "`{}` cannot stand beside `{}`",
            key.text()?,
            first_key.text()?
        )));
    }
    let of_family = |key, family| {
        Ok(fields.read(key, |node| answer(node, family))?.unwrap_or(Answer::Addresses(Vec::new())))
    };
    let required = |key| answer(fields.require(key)?, family);
    Ok(match form {
        AnswerKey::Cname => Answer::Alias(name(value)?),
        AnswerKey::A => Answer::ByFamily(Box::new([
            of_family(AnswerKey::A, Family::V4)?,
            of_family(AnswerKey::Aaaa, Family::V6)?,
        ])),
        AnswerKey::Udp => {
            Answer::ByTransport(Box::new([required(AnswerKey::Udp)?, required(AnswerKey::Tcp)?]))
        }
        AnswerKey::First => {
            let both = Box::new([required(AnswerKey::First)?, required(AnswerKey::Then)?]);
            match fields.read(AnswerKey::Until, Node::duration)? {
                Some(Duration::ZERO) => {
                    let problem =
                        fields.require(AnswerKey::Until)?.problem("`first` would never be given");
                    return Err(problem.hint("`until` counts from the start of the case"));
                }
                Some(until) => Answer::Until(until, both),
                None => Answer::FirstThen(both),
            }
        }
        AnswerKey::Cycle => Answer::Cycle(
            some_items(value, "cycle").and(value.read_items(|item| answer(item, family)))?,
        ),
        AnswerKey::Answer => answer(value, family)?,
        AnswerKey::Aaaa
        | AnswerKey::Tcp
        | AnswerKey::Then
        | AnswerKey::Until
        | AnswerKey::Ttl
        | AnswerKey::Truncated
        | AnswerKey::NegativeTtl
        | AnswerKey::Delay
        | AnswerKey::Forged => unreachable!("no form begins with `{form}`"),
    })
}

/// Seconds, with or without a unit.
fn ttl(node: &Node) -> Result<u32, Problem> {
    const WANTED: &str = "a TTL, such as 60 or 5m";
    let with_unit =
        || node.duration().ok().filter(|ttl| ttl.subsec_nanos() == 0)?.as_secs().try_into().ok();
    node.parse(WANTED).or_else(|problem| with_unit().ok_or(problem))
}
