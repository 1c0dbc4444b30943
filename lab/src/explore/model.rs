//! When a request must be served, and when and why it must be refused. It is written from the
//! promises, on the lab's own address table, and never asks the gateway's code.

use std::net::IpAddr;
use std::time::Duration;

use super::clock::{Moment, seconds};
use super::dice::Dice;
use super::draft::{Draft, texts};
use super::names::{Names, address};
use crate::addresses::{MONITOR_PORT, PROXY_PORT, TABLE};
use crate::oracle::{allows, denies, forbids};
use crate::scenario::{Hostname, Origin, Outages, Policy};

pub(super) const HOSTS: [&str; 4] = ["a.example", "b.example", "www.a.example", "xa.example"];
const ODD_HOSTS: [&str; 6] = [
    "localhost",
    "localhost",
    "app.localhost",
    "localhost.example",
    "metadata.google.internal",
    "nas.tail1.ts.net",
];
pub(super) const LOCAL_PORT: u16 = 43_219;

#[derive(Default)]
pub(super) struct Model {
    pub(super) policy: Policy,
    pub(super) names: Names,
    pub(super) now: Moment,
    pub(super) outages: Outages,
    /// Whether every name simply has the address `public`.
    pub(super) has_tame_dns: bool,
}

/// Who asks, and by which way.
#[derive(Clone, Copy)]
pub(super) struct Caller<'a> {
    pub(super) owner: &'a str,
    pub(super) granted: Option<&'a [Origin]>,
    pub(super) by_exit_node: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Fate {
    /// At one of these addresses, which are all that its name has.
    Served(Vec<IpAddr>),
    Refused(&'static str),
    Failed,
    Unknown,
}

/// An origin, and its scheme and authority as a client spells them.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) origin: Origin,
    pub(super) typed: String,
}

impl Caller<'_> {
    pub(super) const ANONYMOUS: Self =
        Self { owner: "anonymous", granted: None, by_exit_node: false };
}

impl Target {
    pub(super) fn of(url: &str) -> Self {
        Self {
            origin: Origin::of_url(url).expect("the explorer makes valid URLs"),
            typed: url.to_owned(),
        }
    }

    pub(super) fn with_scheme(&self, tls: bool) -> Self {
        Self::of(&format!("{}://{}", if tls { "https" } else { "http" }, self.authority()))
    }

    pub(super) fn authority(&self) -> &str {
        self.typed.split_once("://").unwrap_or_default().1
    }

    /// Its key under `sites`.
    pub(super) fn host(&self) -> String {
        self.origin.host.to_string()
    }
}

impl Model {
    /// One of a few, so that rules, grants and requests meet.
    pub(super) fn target(&mut self, draft: &mut Draft, dice: &mut Dice<'_>) -> Target {
        let (mut scheme, mut port) = (
            dice.pick(&["http", "http", "https"]),
            dice.maybe(8, &[8443, 443, 80, PROXY_PORT, MONITOR_PORT]),
        );
        let host = match dice.below(16) {
            0..=9 => dice.pick(&HOSTS).to_owned(),
            10 => dice.pick(&["A.Example", "b.example.", "LOCALHOST."]).to_owned(),
            11 | 12 => {
                port = dice.maybe(4, &[PROXY_PORT, 80]).or(Some(LOCAL_PORT));
                dice.pick(&ODD_HOSTS).to_owned()
            }
            _ => match address(dice.one_in(3), dice) {
                IpAddr::V6(ip) => format!("[{ip}]"),
                IpAddr::V4(ip) if dice.one_in(3) => {
                    scheme = "http";
                    dice.pick(&[ip.to_bits().to_string(), format!("{:#x}", ip.to_bits())])
                }
                IpAddr::V4(ip) => ip.to_string(),
            },
        };
        let target = Target::of(&format!(
            "{scheme}://{host}{}",
            port.map(|port| format!(":{port}")).unwrap_or_default()
        ));
        self.introduce(&target, draft, dice);
        target
    }

    pub(super) fn introduce(&mut self, target: &Target, draft: &mut Draft, dice: &mut Dice<'_>) {
        if let Hostname::Name(name) = &target.origin.host {
            self.names.invent(name, self.has_tame_dns || TABLE.forbids_name(name), draft, dice);
        }
    }

    /// What must become of a request that takes `span`, and what else can be said of it.
    pub(super) fn decide(
        &mut self,
        origin: &Origin,
        caller: Caller<'_>,
        span: Duration,
    ) -> (Fate, Vec<String>) {
        // What becomes of such a tunnel depends on what is sent into it.
        if self.is_only_for_plain_http(origin, caller, span) {
            self.lose_count(origin);
            self.now.blur(seconds(32));
            return (Fate::Unknown, Vec::new());
        }
        let no_lookup = vec!["lookups: 0".to_owned()];
        let name = match (self.before_lookup(origin, caller, span), &origin.host) {
            (Some(fate), _) => return (fate, no_lookup),
            (None, Hostname::Address(ip)) => {
                return (self.after_lookup(&[*ip], origin, caller), no_lookup);
            }
            (None, Hostname::Name(name)) => name,
        };
        let Some(found) = self.names.look_up(name, !caller.by_exit_node, &mut self.now) else {
            self.now.blur(seconds(16));
            return (Fate::Unknown, Vec::new());
        };
        let fate = self.after_lookup(&found.addresses, origin, caller);
        (fate, Vec::from_iter(found.queries.map(|count| format!("lookups: {count}"))))
    }

    /// Whether the gateway reads plain requests from a tunnel, and judges each (HTTP-7).
    pub(super) fn carries_plain_http(
        &self,
        tunnel: &Origin,
        caller: Caller<'_>,
        span: Duration,
    ) -> bool {
        let is_refused =
            |origin| matches!(self.before_lookup(origin, caller, span), Some(Fate::Refused(_)));
        let plain = tunnel.without_tls();
        tunnel.tls
            && !self.policy.deny.iter().any(|rule| denies(rule, tunnel))
            && !is_refused(&plain)
            && (is_refused(tunnel) || self.needs_hello(tunnel, caller))
    }

    fn is_only_for_plain_http(&self, tunnel: &Origin, caller: Caller<'_>, span: Duration) -> bool {
        self.carries_plain_http(tunnel, caller, span)
            && matches!(self.before_lookup(tunnel, caller, span), Some(Fate::Refused(_)))
    }

    /// `None` if it is for its addresses to decide.
    pub(super) fn before_lookup(
        &self,
        origin: &Origin,
        caller: Caller<'_>,
        span: Duration,
    ) -> Option<Fate> {
        let Policy { allow, deny, local, .. } = &self.policy;
        let refused = |reason| Some(Fate::Refused(reason));
        if deny.iter().any(|rule| denies(rule, origin)) {
            return refused("denied");
        }
        if caller.granted.is_some_and(|granted| !granted.contains(origin)) {
            return refused("origin_not_granted");
        }
        if let Some(exception) =
            local.iter().find(|local| local.origin == *origin && local.owner == caller.owner)
        {
            match self.now.is_past(Moment::default() + exception.ends, span) {
                Some(false) if is_own_port(origin) => return refused("forbidden_literal"),
                Some(false) => return Some(Fate::Served(Vec::new())),
                Some(true) => {}
                None => return Some(Fate::Unknown),
            }
        }
        match &origin.host {
            _ if allow
                .as_ref()
                .is_some_and(|rules| !rules.iter().any(|rule| allows(rule, origin))) =>
            {
                refused("origin_not_granted")
            }
            Hostname::Name(name) if name.ends_with(".ts.net") => refused("no_answer"),
            Hostname::Name(name) if TABLE.forbids_name(name) => refused("forbidden_literal"),
            Hostname::Address(ip) if self.is_forbidden(*ip, origin, caller) => {
                refused("forbidden_literal")
            }
            _ => None,
        }
    }

    pub(super) fn after_lookup(
        &mut self,
        answers: &[IpAddr],
        origin: &Origin,
        caller: Caller<'_>,
    ) -> Fate {
        if answers
            .iter()
            .any(|&ip| self.is_forbidden(TABLE.translated(ip).unwrap_or(ip), origin, caller))
        {
            return Fate::Refused("private_destination");
        }
        let has_nat64 = self.policy.nat64 && !caller.by_exit_node;
        let usable = Vec::from_iter(
            answers.iter().filter(|&&ip| has_nat64 || TABLE.translated(ip).is_none()),
        );
        let Outages { down, silent } = &self.outages;
        if usable.iter().any(|ip| silent.contains(ip)) {
            self.now.blur(seconds(16));
        }
        match usable.iter().any(|ip| !down.contains(ip) && !silent.contains(ip)) {
            true => Fate::Served(answers.to_vec()),
            false if usable.is_empty() => Fate::Refused("no_answer"),
            false => Fate::Failed,
        }
    }

    /// Whether a tunnel must begin with a hello for its own name (HTTP-7).
    pub(super) fn needs_hello(&self, origin: &Origin, caller: Caller<'_>) -> bool {
        let is_listed = self.policy.allow.as_ref().map_or(caller.granted.is_some(), |rules| {
            !rules.iter().any(|rule| rule.raw && allows(rule, origin))
        });
        is_listed && matches!(&origin.host, Hostname::Name(name) if name != "localhost")
    }

    pub(super) fn lose_count(&mut self, origin: &Origin) {
        self.names.lose_count(&origin.host.to_string());
    }

    fn is_forbidden(&self, ip: IpAddr, origin: &Origin, caller: Caller<'_>) -> bool {
        forbids(&self.policy, ip).is_some()
            || caller.by_exit_node && TABLE.forbids(ip).is_some()
            || ip == TABLE.proxy().ip() && is_own_port(origin)
    }
}

impl Fate {
    /// The checks of a step, given those for when it is served.
    pub(super) fn checks(&self, if_served: &[impl AsRef<str>]) -> Vec<String> {
        match self {
            Self::Served(_) => if_served.iter().map(|check| check.as_ref().to_owned()).collect(),
            Self::Refused(reason) => vec![format!("refused: {reason}")],
            Self::Failed => vec!["outcome: failed".to_owned()],
            Self::Unknown => Vec::new(),
        }
    }

    /// A client that is still sending does not read its refusal before the gateway hangs up.
    pub(super) fn checks_of_slow_upload(&self, if_served: &[impl AsRef<str>]) -> Vec<String> {
        match self {
            Self::Refused(_) | Self::Failed => vec!["site_got: []".to_owned()],
            _ => self.checks(if_served),
        }
    }
}

pub(super) fn is_own_port(origin: &Origin) -> bool {
    [PROXY_PORT, MONITOR_PORT].contains(&origin.port)
}

/// The keys of a policy that say where requests may go.
pub(super) fn rules(dice: &mut Dice<'_>) -> Vec<String> {
    let rule = |dice: &mut Dice<'_>| {
        let (scheme, host) = (
            dice.pick(&["", "", "https://", "http://"]),
            dice.pick(&["a.example", "b.example", "*.a.example", "*.example"]),
        );
        format!("{scheme}{host}{}", dice.maybe(6, &[":8443", ":80"]).unwrap_or_default())
    };
    let mut keys = Vec::new();
    if dice.one_in(3) {
        let count = dice.pick(&[1, 2, 2, 3, 3, 0]);
        let listed = (0..count).map(|_| match (rule(dice), dice.one_in(6)) {
            (rule, true) => format!("{{ origin: \"{rule}\", raw: true }}"),
            (rule, false) => format!("\"{rule}\""),
        });
        keys.push(format!("allow: [{}]", Vec::from_iter(listed).join(", ")));
    }
    keys.extend(dice.one_in(4).then(|| format!("deny: {}", texts([rule(dice)]))));
    keys.extend(
        dice.maybe(4, &["192.168.0.0/16", "0.0.0.0/1", "169.254.0.0/16", "10.0.0.0/8"])
            .map(|range| format!("allow_ranges: [{range}]")),
    );
    keys.extend(
        dice.maybe(8, &["151.101.64.0/24", "192.168.1.1"])
            .map(|range| format!("deny_ranges: [{range}]")),
    );
    keys.extend(dice.one_in(4).then(|| "nat64: true".to_owned()));
    keys
}

/// A `local` key.
pub(super) fn exception(owners: &[&str], dice: &mut Dice<'_>) -> String {
    let (scheme, port) =
        (dice.pick(&["http", "http", "https"]), dice.maybe(8, &[PROXY_PORT]).unwrap_or(LOCAL_PORT));
    let expires = dice.pick(&["2100-01-02T00:00:00Z", "2100-01-01T00:00:20Z"]);
    format!(
        "local: [{{ origin: \"{scheme}://localhost:{port}\", owner: {}, expires: \"{expires}\" }}]",
        dice.pick(owners)
    )
}
