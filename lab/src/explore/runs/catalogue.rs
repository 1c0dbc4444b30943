//! The routes that a world can have: two owners, with two of each kind, under the same names.

use serde_json::{Value, json};

use super::World;
use crate::explore::dice::Dice;
use crate::scenario::DIRECT;

pub(super) const OWNERS: [&str; 2] = ["anonymous", "web"];
pub(super) const EXIT_NODES: [&str; 2] = ["mini", "office"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    SignIn,
    Oauth,
    Proxy,
    Direct,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Route {
    pub(super) owner: &'static str,
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    /// The one that it has when it is first added.
    pub(super) exit_node: &'static str,
}

/// Two exit nodes share a host name, and a third may call itself what one of them is known by.
pub(super) fn tailnet(spare: Option<&str>) -> Value {
    let mut nodes = Vec::from(EXIT_NODES.map(|name| json!({ "name": name, "host_name": "mac" })));
    nodes.extend(spare.map(|host_name| json!({ "name": "spare", "host_name": host_name })));
    // Each look at a daemon that has yet to join has a cost.
    json!({ "exit_nodes": nodes, "approval": "5ms", "round_trip": "2ms" })
}

impl Kind {
    pub(super) const ALL: [Self; 4] = [Self::SignIn, Self::Oauth, Self::Proxy, Self::Direct];

    /// One begins with the other.
    fn names(self) -> [&'static str; 2] {
        match self {
            Self::SignIn => ["home", "home2"],
            Self::Oauth => ["shared", "shared2"],
            Self::Proxy => ["managed", "managed2"],
            Self::Direct => [DIRECT; 2],
        }
    }
}

impl Route {
    pub(super) fn any(kinds: &[Kind], dice: &mut Dice) -> Self {
        Self::new(dice.pick(kinds), usize::from(dice.one_in(3)), 0)
    }

    pub(super) fn first(kind: Kind) -> Self {
        Self::new(kind, 0, 0)
    }

    /// Its owner's route of this kind, and not this one.
    pub(super) fn sibling(self, kind: Kind) -> Self {
        Self::new(kind, self.owner_number(), usize::from(kind.names()[0] == self.name))
    }

    /// The other owner's of its name.
    pub(super) fn twin(self) -> Self {
        let number = usize::from(self.name != self.kind.names()[0]);
        Self::new(self.kind, 1 - self.owner_number(), number)
    }

    /// As a scenario names it.
    pub(super) fn id(self) -> String {
        if self.owner == OWNERS[0] {
            self.name.to_owned()
        } else {
            format!("{}/{}", self.owner, self.name)
        }
    }

    /// Its path on the control socket, with its owner.
    pub(super) fn path(self, rest: &str) -> String {
        format!("/routes/{}{rest}?owner={}", self.name, self.owner)
    }

    pub(super) fn adding(self) -> Value {
        json!({ "add_route": { self.id(): self.terms() } })
    }

    pub(super) fn removing(self) -> Value {
        json!({ "remove_route": self.id() })
    }

    pub(super) fn signing_in(self) -> Value {
        json!({ "sign_in": self.id() })
    }

    /// Each kind has another part of a locale.
    fn terms(self) -> Value {
        let exit_node = self.exit_node;
        match self.kind {
            Kind::SignIn => json!({ "sign_in": { "exit_node": exit_node, "language": "pt-BR" } }),
            Kind::Oauth => json!({ "oauth": { "exit_node": exit_node, "time_zone": "UTC" } }),
            Kind::Proxy | Kind::Direct => {
                json!({ "proxy": { "time_zone": "America/Port-au-Prince", "language": "zh-Hant-TW" } })
            }
        }
    }

    fn owner_number(self) -> usize {
        usize::from(self.owner != OWNERS[0])
    }

    fn new(kind: Kind, owner: usize, number: usize) -> Self {
        let exit_node = EXIT_NODES[(owner + number + usize::from(kind == Kind::Oauth)) % 2];
        Self { owner: OWNERS[owner], name: kind.names()[number], kind, exit_node }
    }
}

impl World {
    /// A route is in the scenario only if a step needs it.
    pub(super) fn declare(&mut self, route: Route) -> Route {
        if route.kind != Kind::Direct {
            self.draft.add("routes", &route.id(), route.terms());
        }
        route
    }

    /// Removes a route, and adds one of its name that leads elsewhere.
    pub(super) fn replace_route(&mut self, route: Route) {
        if route.kind != Kind::Direct {
            let exit_node = route.twin().exit_node;
            self.steps([route.removing(), Route { exit_node, ..route }.adding()]);
        }
    }
}
