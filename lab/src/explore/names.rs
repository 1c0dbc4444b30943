//! Made-up DNS behaviour.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::dice::Dice;
use super::draft::Draft;
use crate::addresses::TABLE;

const PUBLIC_V4: [&str; 5] = ["public", "public2", "public", "93.184.216.35", "gateway"];
const PUBLIC_V6: [&str; 3] = ["public6", "2606:2800:220:1::35", "64:ff9b::9765:4051"];
const PRIVATE_V4: [&str; 7] =
    ["lan", "10.1.0.5", "10.2.0.5", "metadata", "169.254.1.1", "peer", "loopback"];
const PRIVATE_V6: [&str; 8] = [
    "fd00::1",
    "fd00:ec2::254",
    "64:ff9b::a01:5",
    "64:ff9b::2d21:a0a",
    "64:ff9b::a9fe:a9fe",
    "2600::5efe:a00:1",
    "::ffff:93.184.216.34",
    "::1",
];

/// Sometimes gives the gateway's resolver an option.
pub(super) fn choose_options(draft: &mut Draft, dice: &mut Dice) {
    let options = [json!("no-aaaa"), json!("use-vc"), json!(["no-aaaa", "use-vc"])];
    draft.set("resolver_options", dice.maybe(8, &options));
}

/// Gives a name its behaviour, unless it has one. It mostly leads to public addresses.
pub(super) fn invent(name: &str, draft: &mut Draft, dice: &mut Dice) {
    match dice.below(10) {
        0 => {
            let listed = [address(false, dice), address(dice.one_in(2), dice)];
            draft.add("hosts", name, listed[..1 + dice.below(2)].into());
        }
        1 => {
            let alias = format!("alias.{name}");
            draft.add("dns", name, json!({ "cname": alias, "ttl": dice.pick(&[3600, 2, 0]) }));
            draft.add("dns", &alias, answer(dice));
        }
        _ => draft.add("dns", name, answer(dice)),
    }
}

/// An entry of `dns`.
pub(super) fn answer(dice: &mut Dice) -> Value {
    match dice.below(6) {
        0 | 1 => json!({ "answer": dice.pick(&PUBLIC_V4), "ttl": ttl(dice) }),
        2 => {
            json!({ "a": family(false, dice), "aaaa": { "answer": "empty", "negative_ttl": dice.maybe(2, &[2, 3, 0]) } })
        }
        _ => json!({ "a": family(false, dice), "aaaa": family(true, dice) }),
    }
}

/// A role or an address. Now and then it is private, or at the edge of a refused range.
pub(super) fn address(is_six: bool, dice: &mut Dice) -> String {
    match (dice.below(12), is_six) {
        (0, _) => edge(is_six, dice).to_string(),
        (1, false) => dice.pick(&PRIVATE_V4).to_owned(),
        (1, true) => dice.pick(&PRIVATE_V6).to_owned(),
        (_, false) => dice.pick(&PUBLIC_V4).to_owned(),
        (_, true) => dice.pick(&PUBLIC_V6).to_owned(),
    }
}

/// An address on or beside the edge of a refused range.
pub(super) fn edge(is_six: bool, dice: &mut Dice) -> IpAddr {
    let ranges = TABLE.forbidden_ranges().filter(|range| range.addr().is_ipv6() == is_six);
    let range = dice.pick(&Vec::from_iter(ranges));
    let first = range.network();
    let last = range.broadcast();
    dice.pick(&[first, last, shifted(first, -1), shifted(last, 1)])
}

pub(super) fn shifted(ip: IpAddr, by: i8) -> IpAddr {
    match ip {
        IpAddr::V4(ip) => IpAddr::V4(ip.to_bits().saturating_add_signed(by.into()).into()),
        IpAddr::V6(ip) => IpAddr::V6(ip.to_bits().saturating_add_signed(by.into()).into()),
    }
}

fn ttl(dice: &mut Dice) -> u32 {
    dice.pick(&[60, 5, 0, 1, 7200])
}

/// What one type of query gets, each time that it is made.
fn family(is_six: bool, dice: &mut Dice) -> Value {
    let mut turns = match dice.below(6) {
        0 | 1 => json!({ "first": reply(is_six, dice), "then": reply(is_six, dice) }),
        2 => json!({ "cycle": [reply(is_six, dice), reply(is_six, dice), reply(is_six, dice)] }),
        _ => json!({ "answer": reply(is_six, dice) }),
    };
    turns["ttl"] = ttl(dice).into();
    turns
}

fn reply(is_six: bool, dice: &mut Dice) -> Value {
    let errors = ["servfail", "timeout", "refused", "referral", "nxdomain", "empty"];
    let count = dice.pick(&[1, 2, 1, 3]);
    let addresses = Value::from_iter((0..count).map(|_| address(is_six, dice)));
    match dice.below(12) {
        0 | 1 => dice.pick(&errors).into(),
        2 => json!({ "answer": addresses, "truncated": true }),
        3 => {
            json!({ "udp": { "answer": addresses, "truncated": true }, "tcp": dice.pick(&errors) })
        }
        4 => json!({ "answer": addresses, "delay": dice.pick(&["2s", "300ms", "4900ms"]) }),
        5 => {
            json!({ "answer": addresses, "forged": if is_six { "2606:4700::1" } else { "8.8.4.4" } })
        }
        _ => addresses,
    }
}

/// An address that some rule singles out, or its neighbour.
pub(super) fn notable(dice: &mut Dice) -> IpAddr {
    let named =
        |text: &str| TABLE.role(text).or(text.parse().ok()).expect("it is a role or an address");
    match dice.below(6) {
        0 => shifted(dice.pick(TABLE.metadata()), dice.pick(&[0, 0, 1])),
        1 => named(dice.pick(&PRIVATE_V4)),
        2 => named(dice.pick(&PRIVATE_V6)),
        3 => named(dice.pick(&[&PUBLIC_V4[..], &PUBLIC_V6].concat())),
        _ => edge(dice.one_in(2), dice),
    }
}

/// The answer that DNS64 makes up for an IPv4 address.
pub(super) fn behind_nat64(ip: IpAddr) -> IpAddr {
    match ip {
        IpAddr::V4(ip) => IpAddr::V6((0x0064_ff9b << 96 | u128::from(ip.to_bits())).into()),
        IpAddr::V6(_) => ip,
    }
}

/// A list of ranges of two lengths, which holds the address or just misses it.
pub(super) fn ranges_near(ip: IpAddr, is_for_allowing: bool, dice: &mut Dice) -> Value {
    let (inside, host_bits) = dice.pick(&[(0, 0), (0, 1), (0, 8), (0, 32), (1, 0), (-1, 0)]);
    let whole = IpNet::from(shifted(ip, inside));
    let range = IpNet::new_assert(whole.addr(), whole.prefix_len() - host_bits).trunc();
    // These would make the settings invalid.
    let is_never_opened = TABLE.stays_forbidden(range.addr()) && range.prefix_len() > 0;
    let is_mapped = range.addr().to_canonical() != range.addr();
    let is_in_vain = is_for_allowing && is_never_opened;
    let is_valid = !is_mapped && !is_in_vain;
    json!([
        "172.20.0.0/14".to_owned(),
        if is_valid { range.to_string() } else { "::/0".to_owned() }
    ])
}
