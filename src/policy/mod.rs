//! Pure decisions about where a request may go, and what it may carry.
//!
//! Only this module can make a [`PermittedName`] or a [`Destination`], and a route takes nothing
//! else. So a refused name is never looked up, and an unchecked address is never dialled.

mod address;
mod content;
mod destination;
mod ineffective;
mod local;
mod name;
mod origin;
mod ranges;
mod refusal;
mod rules;
mod zone;

use std::net::{IpAddr, SocketAddr};
use std::time::SystemTime;

pub(crate) use content::Marks;
pub use destination::{CheckedAddr, Destination, PermittedName};
pub use local::LocalException;
pub use origin::{Origin, Scheme, Site};
pub use ranges::{RangeSet, Ranges};
pub use refusal::Refusal;
pub use rules::{Rule, RuleError, Rules};
pub(crate) use zone::{Act, concern};
pub use zone::{Concern, Sources};

/// Where requests may go. The default is every public destination.
#[derive(Debug, Default)]
pub struct Policy {
    /// If present, nothing else is allowed.
    pub allow: Option<Rules>,
    /// Refused, whatever else applies.
    pub deny: Rules,
    /// Loopback origins that are served all the same.
    pub local: Vec<LocalException>,
    /// Addresses that are opened or closed.
    pub ranges: Ranges,
    /// Whether this network translates `64:ff9b::/96` to IPv4.
    pub nat64: bool,
}

/// Who is asking.
#[derive(Clone, Copy, Debug)]
pub struct Caller<'a> {
    /// Whose local exceptions apply.
    pub owner: &'a str,
    /// The origins of its grant. They narrow the policy, and never widen it.
    pub granted: Option<&'a [Origin]>,
}

impl Caller<'_> {
    /// A client without a grant.
    pub const ANONYMOUS: Caller<'static> = Caller { owner: "anonymous", granted: None };
}

/// What a decision needs to know about the gateway that makes it.
pub trait LocalContext {
    /// The calendar time.
    fn date(&self) -> SystemTime;
    /// Whether a connection to `address` would arrive at the gateway itself.
    fn is_own_listener(&self, address: SocketAddr) -> bool;
    /// Whether the request leaves by an exit node, on whose network the operator's allowed ranges
    /// and NAT64 mean nothing (DST-12).
    fn leaves_by_tailnet(&self) -> bool {
        false
    }
}

/// An origin that passed the rules.
#[derive(Debug)]
pub enum Admitted<'a> {
    /// It needs no lookup.
    Checked(Destination),
    /// Its answers must still pass [`Policy::check_answers`].
    Name(PermittedName<'a>),
}

impl Policy {
    /// Judges an origin before any lookup (DST-2, DST-3, DST-6).
    pub fn admit<'a>(
        &self,
        origin: &'a Origin,
        caller: Caller<'_>,
        here: &impl LocalContext,
    ) -> Result<Admitted<'a>, Refusal> {
        if self.deny.denies(origin) {
            return Err(Refusal::Denied);
        }
        if caller.granted.is_some_and(|granted| !granted.contains(origin)) {
            return Err(Refusal::OriginNotGranted);
        }
        if let Some(exception) =
            self.local.iter().find(|local| local.covers(origin, caller.owner, here))
        {
            return Destination::of_exception(exception, self, here).map(Admitted::Checked);
        }
        if self.allow.as_ref().is_some_and(|allow| !allow.allows(origin)) {
            return Err(Refusal::OriginNotAllowed);
        }

        match &origin.site {
            Site::Address(ip) => {
                Destination::of_literal(SocketAddr::new(*ip, origin.port), self, here)
                    .map(Admitted::Checked)
            }
            Site::Name(name) => PermittedName::check(name, origin.port).map(Admitted::Name),
        }
    }

    /// Judges everything that a name resolved to (DST-7).
    pub fn check_answers(
        &self,
        name: &PermittedName<'_>,
        answers: &[IpAddr],
        here: &impl LocalContext,
    ) -> Result<Destination, Refusal> {
        Destination::of_answers(answers, name.port(), self, here)
    }

    /// The name that a tunnel's first bytes must ask for, if any (HTTP-7). Many sites share an
    /// address, so without this a list of names would be only a list of addresses.
    pub fn required_server_name<'a>(
        &self,
        origin: &'a Origin,
        caller: Caller<'_>,
    ) -> Option<&'a str> {
        let is_required = match &self.allow {
            Some(allow) => !allow.allows_raw(origin),
            None => caller.granted.is_some(),
        };
        match &origin.site {
            Site::Name(name) if is_required && !name::is_loopback(name) => Some(name),
            _ => None,
        }
    }
}
