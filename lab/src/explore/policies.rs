//! Made-up origins and policies. Both draw on the same few hosts, ports and ranges, so that they meet.

use serde_json::{Value, json};

use super::dice::Dice;
use super::names;
use crate::scenario::default_port;

/// Some are below another, and some only end or start with another.
pub(super) const NAMES: [&str; 6] = [
    "a.example",
    "b.example",
    "www.a.example",
    "x.www.a.example",
    "evila.example",
    "a.example.org",
];
const PUBLIC_LITERALS: [&str; 3] = ["93.184.216.34", "151.101.64.81", "[2606:2800:220:1::34]"];
const ODD_HOSTS: [&str; 34] = [
    "a_b.example",
    "xn--bcher-kva.example",
    "metadata.goog",
    "metadata.tencentyun.com",
    "instance-data.ec2.internal",
    "a.b.localhost",
    "ts.net",
    "a.ts.net.example",
    "192.168.1.1",
    "10.1.0.5",
    "10.2.0.5",
    "169.254.169.254",
    "169.254.1.1",
    "100.101.102.103",
    "45.33.10.10",
    "[fd00::1]",
    "[fd00:ec2::254]",
    "[::ffff:93.184.216.34]",
    "[64:ff9b::5db8:d822]",
    "[2600::200:5efe:a00:1]",
    "[2002:a00:1::1]",
    "0.0.0.0",
    "0x7f.1",
    "2130706433",
    "①②⑦.0.0.1",
    "app.localhost",
    "notlocalhost",
    "localhost.example",
    "metadata.google.internal",
    "instance-data",
    "nas.tail1.ts.net",
    "nas.beta.tailscale.net",
    "hosts.net",
    "bücher.example",
];
pub(super) const LOOPBACK_HOSTS: [&str; 4] = ["localhost", "127.0.0.1", "[::1]", "app.localhost"];

/// An origin, with its host as a URL holds it.
#[derive(Clone, PartialEq)]
pub(super) struct Target {
    pub(super) tls: bool,
    pub(super) host: String,
    pub(super) port: u16,
}

impl Target {
    /// Mostly an ordinary name at its scheme's port.
    pub(super) fn any(dice: &mut Dice) -> Self {
        let host = match dice.below(16) {
            0 => dice.pick(&ODD_HOSTS).to_owned(),
            1 => literal(names::edge(dice.one_in(2), dice)),
            2 => dice.pick(&PUBLIC_LITERALS).to_owned(),
            3..=9 => NAMES[0].to_owned(),
            _ => dice.pick(&NAMES).to_owned(),
        };
        let tls = dice.one_in(3);
        let port = dice.maybe(4, &[8443, 8080, 80, 443, 3128, 9464]);
        Self { tls, host, port: port.unwrap_or(default_port(tls)) }
    }

    /// One that a local exception can name.
    pub(super) fn loopback(dice: &mut Dice) -> Self {
        let host = dice.pick(&LOOPBACK_HOSTS).to_owned();
        Self { tls: dice.one_in(4), host, port: dice.pick(&[3000, 3000, 3001, 3128, 9464]) }
    }

    /// The same, but for one of its three parts.
    pub(super) fn neighbour(&self, dice: &mut Dice) -> Self {
        let mut other = self.clone();
        match dice.below(4) {
            0 => other.tls = !self.tls,
            1 => other = self.with_scheme(!self.tls),
            2 => other.port = dice.pick(&[8443, 8080, 3001, 80, 443]),
            _ if LOOPBACK_HOSTS.contains(&&*self.host) => other.host = Self::loopback(dice).host,
            _ => other.host = dice.pick(&NAMES).to_owned(),
        }
        other
    }

    /// A port that was its scheme's own goes with the scheme.
    pub(super) fn with_scheme(&self, tls: bool) -> Self {
        let port = if self.port == default_port(self.tls) { default_port(tls) } else { self.port };
        Self { tls, port, host: self.host.clone() }
    }

    pub(super) fn authority(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// In its plainest spelling.
    pub(super) fn origin(&self) -> String {
        let is_usual = self.port == default_port(self.tls);
        format!(
            "{}://{}",
            self.scheme(),
            if is_usual { self.host.clone() } else { self.authority() }
        )
    }

    /// Now and then in another spelling that means the same.
    pub(super) fn typed(&self, dice: &mut Dice) -> String {
        let is_name = self.host.ends_with(|c: char| c.is_ascii_alphabetic());
        match dice.below(12) {
            0 => self.origin().to_ascii_uppercase(),
            1 => format!("{}://{}", self.scheme(), self.authority()),
            2 if is_name => format!("{}://{}.:{}", self.scheme(), self.host, self.port),
            _ => self.origin(),
        }
    }

    /// An `allow` or `deny` rule that matches it, or nearly.
    pub(super) fn rule(&self, dice: &mut Dice) -> String {
        let parent = self.host.split_once('.').map(|(_, parent)| parent);
        let host = match (dice.below(6), parent) {
            (0, Some(parent)) if NAMES.contains(&&*self.host) => format!("*.{parent}"),
            (1, _) if NAMES.contains(&&*self.host) => format!("*.{}", NAMES[0]),
            _ => self.host.clone(),
        };
        let target = Self { host, ..self.clone() };
        let rule = match dice.below(4) {
            0 => target.host,
            1 => target.authority(),
            _ => target.typed(dice),
        };
        match dice.below(16) {
            0 => rule + "/",
            1 => format!(" {rule} "),
            _ => rule,
        }
    }

    fn scheme(&self) -> &'static str {
        if self.tls { "https" } else { "http" }
    }
}

/// An address as a URL holds it.
pub(super) fn literal(ip: std::net::IpAddr) -> String {
    if ip.is_ipv6() { format!("[{ip}]") } else { ip.to_string() }
}

/// The keys of a policy that say where requests may go, but for `local`. They mostly let the
/// `targets` through.
pub(super) fn rules(targets: &[Target], dice: &mut Dice) -> Value {
    let mut policy = json!({ "nat64": dice.maybe(3, &[true, true, false]) });
    if dice.one_in(2) {
        let mut allow = Vec::from_iter(targets.iter().map(|target| allow_rule(target, dice)));
        let extra = dice.pick(targets).neighbour(dice);
        allow.insert(dice.below(2) * allow.len(), allow_rule(&extra, dice));
        policy["allow"] = if dice.one_in(24) { json!([]) } else { allow.into() };
    }
    if dice.one_in(4) {
        let denied = [dice.pick(targets).neighbour(dice), dice.pick(targets)];
        policy["deny"] = denied[..1 + dice.below(2)].iter().map(|it| it.rule(dice)).collect();
    }
    let opened = [
        json!(["192.168.0.0/16", "10.1.0.0/16"]),
        json!(["10.0.0.0/8", "fd00::/8"]),
        json!(["169.254.0.0/16", "100.64.0.0/10"]),
        json!(["169.254.169.254", "fd00:ec2::254"]),
        json!(["0.0.0.0/0"]),
        json!(["::/0"]),
    ];
    policy["allow_ranges"] = dice.maybe(4, &opened).into();
    let closed = [
        json!(["151.101.0.0/16"]),
        json!(["10.1.0.0/24", "93.184.216.35"]),
        json!(["93.184.216.0/24", "192.168.1.1"]),
        json!(["2606:2800:220:1::34"]),
        json!(["::1"]),
        json!(["127.0.0.0/8"]),
    ];
    policy["deny_ranges"] = dice.maybe(5, &closed).into();
    policy
}

/// An entry of `local`, which lasts for an hour or ends within the first minute.
pub(super) fn exception(target: &Target, owner: &str, dice: &mut Dice) -> Value {
    let end = dice.pick(&["01:00:00", "00:00:05", "00:00:20", "01:00:00", "00:00:00"]);
    json!({ "origin": target.origin(), "owner": owner, "expires": format!("2100-01-01T{end}Z") })
}

fn allow_rule(target: &Target, dice: &mut Dice) -> Value {
    let rule = target.rule(dice);
    match dice.maybe(4, &[true, true, false]) {
        Some(raw) => json!({ "origin": rule, "raw": raw }),
        None => rule.into(),
    }
}
