//! The gateway's tables against the lab's, which were written apart.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{SystemTime, UNIX_EPOCH};

use egress_gateway::policy::{Origin, Policy, Surroundings};
use egress_lab::addresses::TABLE;
use egress_lab::scenario::{Action, Hostname};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::CORPUS;

struct Nowhere;

impl Surroundings for Nowhere {
    fn date(&self) -> SystemTime {
        UNIX_EPOCH
    }

    fn is_own_listener(&self, _: SocketAddr) -> bool {
        false
    }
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
        .filter_map(|it| match &it.case.script.steps[0].action {
            Action::Request(request) => Hostname::parse(request.url.host_field()),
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
        let origin = Origin::of_url(&format!("http://{}/", SocketAddr::new(ip, 80))).expect("it is a URL");
        prop_assert_eq!(Policy::default().admit(&origin, &Nowhere).is_err(), TABLE.forbids(ip).is_some());
    }
}
