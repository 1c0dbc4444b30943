//! The gateway's pure decisions, against the lab's own table and against simple models.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{SystemTime, UNIX_EPOCH};

use egress_gateway::policy::{Caller, LocalContext, Origin, Policy, Ranges, Rule};
use egress_lab::addresses::TABLE;
use egress_lab::scenario::{Action, Hostname, StepKind};
use ipnet::IpNet;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::CORPUS;

struct Nowhere;

impl LocalContext for Nowhere {
    fn date(&self) -> SystemTime {
        UNIX_EPOCH
    }

    fn is_own_listener(&self, _: SocketAddr) -> bool {
        false
    }
}

/// A scheme, labels and a port, from so few that near misses are common.
type Parts = (&'static str, Vec<String>, u16);

fn origin() -> impl Strategy<Value = Parts> {
    (
        prop::sample::select(&["http", "https"][..]),
        prop::collection::vec("a|b|ab", 1..4),
        prop::sample::select(&[80, 443][..]),
    )
}

fn admits(policy: &Policy, url: &str) -> bool {
    policy.admit(&Origin::of_url(url).expect("it is a URL"), Caller::ANONYMOUS, &Nowhere).is_ok()
}

fn admits_address(policy: &Policy, ip: IpAddr) -> bool {
    admits(policy, &format!("http://{}/", SocketAddr::new(ip, 80)))
}

fn shifted(ip: IpAddr, by: i32) -> IpAddr {
    match ip {
        IpAddr::V4(ip) => Ipv4Addr::from_bits(ip.to_bits().wrapping_add_signed(by)).into(),
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits().wrapping_add_signed(by.into())).into(),
    }
}

fn edges() -> Vec<IpAddr> {
    TABLE.forbidden_ranges().flat_map(|range| [range.network(), range.broadcast()]).collect()
}

#[test]
fn corpus_asks_for_both_sides_of_both_edges_of_every_range() {
    let asked: Vec<_> = CORPUS
        .cases()
        .filter_map(|it| match &it.case.script.steps[0].kind {
            StepKind::Client { action: Action::Request(request), .. } => {
                Hostname::parse(request.url.host_field())
            }
            _ => None,
        })
        .collect();
    let neighbours = edges().into_iter().flat_map(|edge| [shifted(edge, -1), shifted(edge, 1)]);
    for ip in edges().into_iter().chain(neighbours.filter(|&ip| TABLE.forbids(ip).is_none())) {
        assert!(asked.contains(&Hostname::Address(ip)), "no case asks for {ip}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn gateway_refuses_exactly_what_the_table_forbids(ip in prop_oneof![
        any::<u32>().prop_map(|bits| IpAddr::V4(bits.into())),
        any::<u128>().prop_map(|bits| IpAddr::V6(bits.into())),
        (any::<u64>(), 0_u128..0x400, any::<u32>())
            .prop_map(|(prefix, flags, v4)| IpAddr::V6((u128::from(prefix) << 64 | (flags & 0x300) << 48 | 0x5efe << 32 | u128::from(v4)).into())),
        (prop::sample::select(edges()), -70_000..70_000).prop_map(|(edge, by)| shifted(edge, by)),
    ]) {
        prop_assert_eq!(admits_address(&Policy::default(), ip), TABLE.forbids(ip).is_none());
    }

    #[test]
    fn range_opens_what_it_holds_but_loopback_and_unnamed_metadata(
        ip in prop::sample::select([edges(), TABLE.metadata().to_vec()].concat()),
        around in prop::sample::select([edges(), TABLE.metadata().to_vec()].concat()),
        is_elsewhere in any::<bool>(),
        prefix in prop_oneof![0_u8..=32, Just(128)],
    ) {
        let centre = if is_elsewhere { around } else { ip };
        let range = IpNet::new(centre, prefix).unwrap_or(centre.into());
        let allowing = Policy { ranges: Ranges { allow: [range].into_iter().collect(), ..Ranges::default() }, ..Policy::default() };
        let is_opened = range.contains(&ip) && !TABLE.stays_forbidden(ip) && (!TABLE.metadata().contains(&ip) || range == IpNet::from(ip));
        prop_assert_eq!(admits_address(&allowing, ip), is_opened);
    }

    #[test]
    fn rule_admits_its_own_origin_or_whole_labels_below_it(
        rule in origin(), asked in origin(), is_wildcard in any::<bool>(), shouted in any::<bool>(), dot in "[.]?",
    ) {
        let text = |(scheme, labels, port): &Parts, front: &str, back: &str| format!("{scheme}://{front}{}{back}:{port}", labels.join("."));
        let listed: Rule = text(&rule, if is_wildcard { "*." } else { "" }, "").parse().expect("it is a rule");
        let url = if shouted { text(&asked, "", &dot).to_uppercase() } else { text(&asked, "", &dot) };
        let hosts_match = asked.1.ends_with(&rule.1) && (asked.1.len() > rule.1.len()) == is_wildcard;
        let policy = Policy { allow: Some([listed].into_iter().collect()), ..Policy::default() };
        prop_assert_eq!(admits(&policy, &url), hosts_match && (rule.0, rule.2) == (asked.0, asked.2));
    }
}
