//! The proofs that a check was passed, and the checks that make them.

use std::net::{IpAddr, SocketAddr};
use std::time::SystemTime;

use super::{LocalContext, LocalException, Policy, Refusal, address, name};

/// A name that may be looked up.
#[derive(Debug)]
pub struct PermittedName<'a> {
    name: &'a str,
    port: u16,
}

impl<'a> PermittedName<'a> {
    pub(super) fn check(name: &'a str, port: u16) -> Result<Self, Refusal> {
        if name::is_loopback(name) || name::is_metadata(name) {
            return Err(Refusal::ForbiddenLiteral);
        }
        if name::is_magic_dns(name) {
            return Err(Refusal::MagicDns);
        }
        Ok(Self { name, port })
    }

    /// In lower-case ASCII, with no trailing dot.
    pub fn as_str(&self) -> &str {
        self.name
    }

    pub(super) fn port(&self) -> u16 {
        self.port
    }
}

/// An address that may be dialled for the request at hand.
#[derive(Debug)]
pub struct CheckedAddr(SocketAddr);

impl CheckedAddr {
    /// The address itself.
    pub fn get(&self) -> SocketAddr {
        self.0
    }
}

/// The checked addresses of one request, in the order in which to try them. Never empty.
#[derive(Debug)]
pub struct Destination {
    addresses: Vec<CheckedAddr>,
    local_until: Option<SystemTime>,
}

impl Destination {
    /// The addresses, best first.
    pub fn addresses(&self) -> &[CheckedAddr] {
        &self.addresses
    }

    /// When its local exception ends, if it rests on one.
    pub fn local_until(&self) -> Option<SystemTime> {
        self.local_until
    }

    pub(super) fn of_literal(
        literal: SocketAddr,
        policy: &Policy,
        here: &impl LocalContext,
    ) -> Result<Self, Refusal> {
        if is_forbidden(literal, policy, here) {
            return Err(Refusal::ForbiddenLiteral);
        }
        Ok(Self::new([literal], None))
    }

    pub(super) fn of_exception(
        exception: &LocalException,
        policy: &Policy,
        here: &impl LocalContext,
    ) -> Result<Self, Refusal> {
        let addresses = exception.addresses();
        if addresses.iter().any(|&address| {
            here.is_own_listener(address) || policy.ranges.deny.contains(address.ip())
        }) {
            return Err(Refusal::ForbiddenLiteral);
        }
        Ok(Self::new(addresses, Some(exception.expires())))
    }

    pub(super) fn of_answers(
        answers: &[IpAddr],
        port: u16,
        policy: &Policy,
        here: &impl LocalContext,
    ) -> Result<Self, Refusal> {
        if answers.iter().any(|&ip| spoils_answer_set(ip, port, policy, here)) {
            return Err(Refusal::PrivateDestination);
        }
        let has_nat64 = policy.nat64 && !here.leaves_by_tailnet();
        let usable =
            answers.iter().copied().filter(|&ip| has_nat64 || address::behind_nat64(ip).is_none());
        let ordered = alternate_families(usable);
        if ordered.is_empty() {
            return Err(Refusal::NoAnswer);
        }
        Ok(Self::new(ordered.into_iter().map(|ip| SocketAddr::new(ip, port)), None))
    }

    fn new(
        addresses: impl IntoIterator<Item = SocketAddr>,
        local_until: Option<SystemTime>,
    ) -> Self {
        Self { addresses: addresses.into_iter().map(CheckedAddr).collect(), local_until }
    }
}

/// DNS64 invents an IPv6 answer for every IPv4-only name, so the address inside it decides (DST-4).
fn spoils_answer_set(answer: IpAddr, port: u16, policy: &Policy, here: &impl LocalContext) -> bool {
    let meant = address::behind_nat64(answer).map_or(answer, IpAddr::V4);
    is_forbidden(SocketAddr::new(meant, port), policy, here)
}

fn is_forbidden(to: SocketAddr, policy: &Policy, here: &impl LocalContext) -> bool {
    let is_on_home_network = here.leaves_by_tailnet() && !address::is_public(to.ip());
    !policy.ranges.permit(to.ip()) || here.is_own_listener(to) || is_on_home_network
}

/// IPv6 first, then by turns, so that a broken family costs one delay (RFC 8305, section 4).
fn alternate_families(addresses: impl Iterator<Item = IpAddr>) -> Vec<IpAddr> {
    let (v6, v4): (Vec<_>, Vec<_>) = addresses.partition(IpAddr::is_ipv6);
    (0..v6.len().max(v4.len()))
        .flat_map(|turn| [v6.get(turn), v4.get(turn)])
        .flatten()
        .copied()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_take_turns_and_keep_their_order() {
        let parse =
            |list: &str| list.split(' ').map(|ip| ip.parse().unwrap()).collect::<Vec<IpAddr>>();
        let ordered =
            alternate_families(parse("1.0.0.3 1.0.0.1 1.0.0.2 2600::2 2600::1").into_iter());
        assert_eq!(ordered, parse("2600::2 1.0.0.3 2600::1 1.0.0.1 1.0.0.2"));
    }
}
