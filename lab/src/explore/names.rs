//! Made-up DNS behaviour, and what a sound resolver makes of it.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use super::clock::{Moment, seconds};
use super::dice::Dice;
use super::draft::{Draft, texts};
use crate::addresses::TABLE;

const TWO_TIME_OUTS: Duration = seconds(11);

#[derive(Default)]
pub(super) struct Names {
    known: BTreeMap<String, Name>,
    /// Whether the gateway's resolv.conf has `options no-aaaa`.
    no_aaaa: bool,
}

#[derive(Default)]
struct Name {
    /// For A and for AAAA.
    families: [Family; 2],
    is_in_hosts_file: bool,
    /// Whether each lookup is one query of type A, and no more.
    is_plain: bool,
    cached: Option<(Vec<IpAddr>, Moment)>,
    /// The model has lost count of its lookups.
    is_lost: bool,
}

/// Its replies in turn, and then the last for good.
#[derive(Default)]
struct Family {
    replies: Vec<Reply>,
    ttl: Duration,
    /// At the exit nodes' resolver, and at the gateways'.
    asked: [usize; 2],
}

#[derive(Clone)]
enum Reply {
    Addresses(Vec<IpAddr>),
    Error(&'static str),
}

pub(super) struct Lookup {
    pub(super) addresses: Vec<IpAddr>,
    pub(super) queries: Option<usize>,
}

impl Names {
    /// Sometimes gives the gateway's resolver an option.
    pub(super) fn choose_options(&mut self, draft: &mut Draft, dice: &mut Dice<'_>) {
        if let Some(option) = dice.maybe(5, &["no-aaaa", "use-vc"]) {
            draft.set("resolver_options", option);
            self.no_aaaa = option == "no-aaaa";
        }
    }

    /// Gives a name its behaviour, unless it has one.
    pub(super) fn invent(
        &mut self,
        name: &str,
        is_tame: bool,
        draft: &mut Draft,
        dice: &mut Dice<'_>,
    ) {
        if self.known.contains_key(name) {
            return;
        }
        let plain =
            |addresses| Family { replies: vec![Reply::Addresses(addresses)], ..Family::default() };
        let mut made = Name {
            families: [plain(vec![TABLE.public()]), plain(Vec::new())],
            is_plain: true,
            ..Name::default()
        };
        match if is_tame { 0 } else { dice.below(12) } {
            0..=2 => {}
            3 => {
                let listed = address(false, dice);
                (made.families[0], made.is_in_hosts_file) = (plain(vec![listed]), true);
                draft.add("hosts", format!("{name}: {}", texts([listed])));
            }
            kind => {
                made.families[0] = Family::any(false, dice);
                if dice.one_in(2) {
                    made.families[1] = Family::any(true, dice);
                }
                let [a, aaaa] = made.families.each_ref().map(Family::text);
                if self.no_aaaa {
                    made.families[1] = plain(Vec::new());
                }
                let answer = format!(
                    "{{ a: {a}, aaaa: {aaaa}{} }}",
                    if kind == 4 { ", truncated: true" } else { "" }
                );
                made.is_plain = kind != 4;
                if kind == 5 {
                    draft.add("dns", format!("{name}: {{ cname: alias.{name}, ttl: 1h }}"));
                    made.is_plain = false;
                    // An alias with no address makes a resolver ask again.
                    made.is_lost = true;
                }
                made.is_lost |= kind == 4;
                draft.add(
                    "dns",
                    format!("{}{name}: {answer}", if kind == 5 { "alias." } else { "" }),
                );
            }
        }
        self.known.insert(name.to_owned(), made);
    }

    /// `None` if the model cannot tell.
    pub(super) fn look_up(
        &mut self,
        name: &str,
        is_at_gateway: bool,
        now: &mut Moment,
    ) -> Option<Lookup> {
        let name = self.known.get_mut(name)?;
        if name.is_in_hosts_file {
            let addresses =
                if is_at_gateway { name.families[0].next(true).0? } else { vec![TABLE.public()] };
            return Some(Lookup { addresses, queries: Some((!is_at_gateway).into()) });
        }
        let is_cached = name.cached.as_ref().map_or(Some(false), |(_, until)| {
            now.is_past(*until, Duration::ZERO).map(|is_past| !is_past)
        });
        name.is_lost |= is_cached.is_none();
        if let (Some((addresses, _)), Some(true), false) = (&name.cached, is_cached, name.is_lost) {
            return Some(Lookup { addresses: addresses.clone(), queries: Some(0) });
        }
        let mut asked_at = *now;
        if name
            .families
            .iter()
            .flat_map(|family| &family.replies)
            .any(|reply| matches!(reply, Reply::Error("timeout")))
        {
            now.blur(2 * TWO_TIME_OUTS);
            asked_at.blur(2 * TWO_TIME_OUTS);
        }
        let [(a, queries), (aaaa, _)] =
            name.families.each_mut().map(|family| family.next(is_at_gateway));
        let with_records = name
            .families
            .iter()
            .zip([&a, &aaaa])
            .filter(|(_, found)| found.as_ref().is_some_and(|found| !found.is_empty()));
        let ttl = with_records
            .map(|(family, _)| family.ttl)
            .min()
            .filter(|ttl| a.is_some() && aaaa.is_some() && !ttl.is_zero());
        let addresses = [a, aaaa].into_iter().flatten().flatten().collect::<Vec<_>>();
        asked_at.blur(super::clock::STEP);
        name.cached = ttl.map(|ttl| (addresses.clone(), asked_at + ttl));
        let is_steady = name.families.iter().all(|family| family.replies.len() == 1);
        (is_steady || !name.is_lost).then(|| Lookup {
            addresses,
            queries: Some(queries).filter(|_| name.is_plain && !name.is_lost),
        })
    }

    /// After something that may or may not have looked it up.
    pub(super) fn lose_count(&mut self, name: &str) {
        self.known.entry(name.to_owned()).and_modify(|name| name.is_lost = true);
    }

    pub(super) fn forget_cache(&mut self) {
        self.known.values_mut().for_each(|name| name.cached = None);
    }

    pub(super) fn deadlines(&self) -> impl Iterator<Item = Moment> {
        self.known.values().filter_map(|name| Some(name.cached.as_ref()?.1))
    }
}

impl Family {
    fn any(is_six: bool, dice: &mut Dice<'_>) -> Self {
        let reply = |dice: &mut Dice<'_>| match dice.below(10) {
            0..=4 => Reply::Addresses(vec![address(is_six, dice)]),
            5 | 6 => Reply::Addresses(vec![address(is_six, dice), address(is_six, dice)]),
            7 => Reply::Addresses(Vec::new()),
            _ => Reply::Error(dice.pick(&["servfail", "refused", "referral", "timeout"])),
        };
        let count = dice.pick(&[1, 1, 2, 2, 3]);
        let mut replies = Vec::from_iter((0..count).map(|_| reply(dice)));
        for reply in &mut replies {
            if let Reply::Addresses(addresses) = reply {
                addresses.dedup();
            }
        }
        Self { replies, ttl: seconds(dice.pick(&[0, 0, 5, 60])), asked: [0; 2] }
    }

    /// The addresses, unless it failed twice, and how many queries that took.
    fn next(&mut self, is_at_gateway: bool) -> (Option<Vec<IpAddr>>, usize) {
        let asked = &mut self.asked[usize::from(is_at_gateway)];
        for tries in 1..=2 {
            *asked += 1;
            if let Reply::Addresses(addresses) = &self.replies[(*asked).min(self.replies.len()) - 1]
            {
                return (Some(addresses.clone()), tries);
            }
        }
        (None, 2)
    }

    fn text(&self) -> String {
        let one = |reply: &Reply| match reply {
            Reply::Addresses(addresses) if addresses.is_empty() => "empty".to_owned(),
            Reply::Addresses(addresses) => texts(addresses),
            Reply::Error(word) => (*word).to_owned(),
        };
        let in_turn = self
            .replies
            .iter()
            .rev()
            .map(one)
            .reduce(|then, first| format!("{{ first: {first}, then: {then} }}"));
        match (in_turn.unwrap_or_default(), self.ttl.as_secs()) {
            (answer, 0) => answer,
            (answer, ttl) => format!("{{ answer: {answer}, ttl: {ttl} }}"),
        }
    }
}

/// Mostly a public one, and otherwise a private one or one at the edge of a refused range.
pub(super) fn address(is_six: bool, dice: &mut Dice<'_>) -> IpAddr {
    let role = |name| TABLE.role(name).expect("the table has this role");
    let parse = |text: &str| text.parse().expect("it is an address");
    match (dice.below(10), is_six) {
        (0..=5, false) => role(dice.pick(&["public", "public", "public2", "public2", "gateway"])),
        (6 | 7, false) => role(dice.pick(&["lan", "lan", "metadata", "peer", "loopback"])),
        (0..=4, true) => role("public6"),
        (5..=7, true) => parse(dice.pick(&[
            "fd00::1",
            "64:ff9b::5db8:d822",
            "64:ff9b::a00:5",
            "2600::5efe:a00:1",
            "::ffff:10.0.0.5",
        ])),
        _ => {
            let range = dice.pick(&Vec::from_iter(
                TABLE.forbidden_ranges().filter(|range| range.addr().is_ipv6() == is_six),
            ));
            let shifted = |ip, by: i8| match ip {
                IpAddr::V4(ip) => IpAddr::V4(ip.to_bits().saturating_add_signed(by.into()).into()),
                IpAddr::V6(ip) => IpAddr::V6(ip.to_bits().saturating_add_signed(by.into()).into()),
            };
            let (first, last) = (range.network(), range.broadcast());
            dice.pick(&[first, last, shifted(first, -1), shifted(last, 1)])
        }
    }
}
