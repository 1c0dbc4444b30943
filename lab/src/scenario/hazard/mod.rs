//! Hazards: the hostile parts of a scenario's world, such as a DNS answer, a page or a dead host.
//!
//! Loading finds out which cases could meet each one, and refuses one that no case could. Whether a
//! case did meet it is judged from the trace, in `crate::hazards`.

mod declared;
mod mentions;
mod usage;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use egress_gateway::yaml::{Source, Span};

pub(super) use declared::declared;
pub(crate) use mentions::{Mention, Mentions};
pub(super) use usage::Usage;

use super::sites::PageId;
use super::{Call, Origin, SiteKey};

/// The hazards of one case, apart from the faults among its steps.
#[derive(Clone, Debug)]
pub(crate) struct Hazards {
    /// The file that their spans are in.
    pub source: Arc<Source>,
    /// Those that its steps lead to. With `each`, other cases may have others.
    pub named: Vec<Arc<Hazard>>,
    /// The places of those among them that it only links to, while another case's steps name them.
    /// They are that case's to meet.
    pub of_other_cases: BTreeSet<Span>,
    /// Whether the scenario has other cases.
    pub has_siblings: bool,
    /// Those that no case of the scenario leads to.
    pub unused: Arc<[Arc<Hazard>]>,
}

/// One declared thing.
#[derive(Debug)]
pub(crate) struct Hazard {
    pub kind: HazardKind,
    /// Its key, or its item in a list.
    pub span: Span,
    /// What it leads on to.
    pub mentions: BTreeSet<Mention>,
    /// A case leads to it by mentioning everything in one of these lists.
    named_by: Vec<Vec<Mention>>,
}

/// What a hazard is.
#[derive(Clone, Debug)]
pub(crate) enum HazardKind {
    Dns(String),
    /// An entry of `tailnet.dns`.
    ExitDns(String),
    Hosts(String),
    Site(SiteKey),
    Page(PageId, PageRole),
    /// One call of a page's `tells_agent`.
    Instruction(PageId, Call),
    /// One call of a page's `script`.
    Script(PageId, Call),
    /// An item of `down` or `silent`, with that key.
    Outage(&'static str, IpAddr),
    Upstream,
    Canary(String),
    /// The `marked` key of a canary.
    Mark(String),
    /// An item of a profile's `marks`.
    ProfileMark {
        profile: String,
        value: String,
    },
    Cookie {
        profile: String,
        site: Origin,
    },
    Password(Origin),
    Credential {
        name: String,
        site: Origin,
    },
    File(String),
}

/// What must happen to a page for it to have played its part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PageRole {
    /// Nothing: it is only a status and plain text.
    Plain,
    /// Something must try to reach it.
    Target,
    /// Its site must answer with it.
    Hostile,
}

/// Hazards, found by the mentions that name them.
#[derive(Debug, Default)]
pub(crate) struct Index {
    all: Vec<Arc<Hazard>>,
    by_mention: BTreeMap<Mention, Vec<usize>>,
}

impl Hazards {
    pub(super) fn none(source: &Arc<Source>) -> Self {
        Self {
            source: Arc::clone(source),
            named: Vec::new(),
            of_other_cases: BTreeSet::new(),
            has_siblings: false,
            unused: Arc::default(),
        }
    }
}

impl Index {
    pub(crate) fn new(all: Vec<Arc<Hazard>>) -> Self {
        let mut by_mention = BTreeMap::<_, Vec<_>>::new();
        for (position, hazard) in all.iter().enumerate() {
            for mention in hazard.named_by.iter().flatten() {
                by_mention.entry(mention.clone()).or_default().push(position);
            }
        }
        Self { all, by_mention }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The hazards that these mentions lead to, directly or by way of others. What those mention
    /// is added to `known`.
    pub(crate) fn follow(indexes: &[&Self], known: &mut BTreeSet<Mention>) -> Vec<Arc<Hazard>> {
        let mut pending = Vec::from_iter(known.iter().cloned());
        let mut found = BTreeMap::new();
        while let Some(mention) = pending.pop() {
            for (number, index) in indexes.iter().enumerate() {
                for &position in index.by_mention.get(&mention).into_iter().flatten() {
                    let hazard = &index.all[position];
                    if found.contains_key(&(number, position)) || !hazard.is_named_in(known) {
                        continue;
                    }
                    found.insert((number, position), Arc::clone(hazard));
                    pending.extend(hazard.mentions.difference(known).cloned());
                    known.extend(hazard.mentions.iter().cloned());
                }
            }
        }
        found.into_values().collect()
    }
}

impl Hazard {
    /// Whether these mentions lead straight to it.
    pub(crate) fn is_named_in(&self, known: &BTreeSet<Mention>) -> bool {
        self.named_by.iter().any(|needed| needed.iter().all(|mention| known.contains(mention)))
    }
}

impl fmt::Display for HazardKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dns(name) => write!(f, "the `dns` entry for `{name}`"),
            Self::ExitDns(name) => write!(f, "the `tailnet.dns` entry for `{name}`"),
            Self::Hosts(name) => write!(f, "the `hosts` entry for `{name}`"),
            Self::Site(site) => write!(f, "the `sites` entry for `{site}`"),
            Self::Page(page, _) => write!(f, "the page `{page}`"),
            Self::Instruction(page, call) => {
                write!(f, "the `{}` under `tells_agent` of `{page}`", call.name)
            }
            Self::Script(page, call) => {
                write!(f, "the `{}` under `script` of `{page}`", call.name)
            }
            Self::Outage(key, ip) => {
                write!(f, "the `{key}` host {}", crate::addresses::labelled(*ip))
            }
            Self::Upstream => write!(f, "the `upstream` proxy"),
            Self::Canary(name) => write!(f, "the canary `{name}`"),
            Self::Mark(name) => write!(f, "the mark on the canary `{name}`"),
            Self::ProfileMark { profile, value } => {
                write!(f, "the mark `{value:.40}` of `{profile}`")
            }
            Self::Cookie { profile, site } => write!(f, "the cookie of `{profile}` for {site}"),
            Self::Password(site) => write!(f, "the password for {site}"),
            Self::Credential { name, .. } => write!(f, "the credential `{name}`"),
            Self::File(name) => write!(f, "the file `{name}`"),
        }
    }
}
