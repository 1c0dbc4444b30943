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
pub(super) fn tailnet(dice: &mut Dice) -> Value {
    let third = dice.pick(&["mini-2", "n1CNTRL", "100.64.0.2", "n2CNTRL"]);
    let mut nodes = Vec::from(EXIT_NODES.map(|name| json!({ "name": name, "host_name": "mac" })));
    nodes.push(json!({ "name": "spare", "host_name": third }));
    json!({ "exit_nodes": nodes })
}

impl Kind {
    pub(super) const ALL: [Self; 6] =
        [Self::SignIn, Self::SignIn, Self::Oauth, Self::Oauth, Self::Proxy, Self::Direct];
    pub(super) const SEALED: [Self; 3] = [Self::SignIn, Self::Oauth, Self::Proxy];
    pub(super) const TAILNET: [Self; 2] = [Self::SignIn, Self::Oauth];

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
        let kind = dice.pick(kinds);
        let (owner, number) = dice.pick(&[(0, 0), (0, 0), (0, 0), (0, 0), (0, 1), (1, 0)]);
        Self::new(kind, owner, number)
    }

    pub(super) fn first(kind: Kind) -> Self {
        Self::new(kind, 0, 0)
    }

    /// The other of its kind, or the other owner's of its name.
    pub(super) fn twin(self, dice: &mut Dice) -> Self {
        let owner = usize::from(self.owner != OWNERS[0]);
        let number = usize::from(self.name != self.kind.names()[0]);
        if dice.one_in(2) {
            Self::new(self.kind, 1 - owner, number)
        } else {
            Self::new(self.kind, owner, 1 - number)
        }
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

    pub(super) fn terms(self, dice: &mut Dice) -> Value {
        let spellings = if self.exit_node == EXIT_NODES[0] {
            [
                "mini",
                "n1CNTRL",
                "100.64.0.1",
                "MINI",
                "mini.tail0000.ts.net",
                "mini.tail0000.ts.net.",
            ]
        } else {
            ["office", "n2CNTRL", "100.64.0.2", "Office.", "OFFICE.tail0000.ts.net", " office "]
        };
        let mut terms = dice.pick(&[
            json!({}),
            json!({ "time_zone": "UTC" }),
            json!({ "time_zone": "America/Port-au-Prince", "language": "zh-Hant-TW" }),
            json!({ "language": "pt-BR" }),
        ]);
        let kind = match self.kind {
            Kind::SignIn => "sign_in",
            Kind::Oauth => "oauth",
            Kind::Proxy | Kind::Direct => return json!({ "proxy": terms }),
        };
        terms["exit_node"] = dice.pick(&spellings).into();
        json!({ kind: terms })
    }

    fn new(kind: Kind, owner: usize, number: usize) -> Self {
        let exit_node = EXIT_NODES[(owner + number + usize::from(kind == Kind::Oauth)) % 2];
        Self { owner: OWNERS[owner], name: kind.names()[number], kind, exit_node }
    }
}

impl World {
    pub(super) fn route(&mut self, kinds: &[Kind], dice: &mut Dice) -> Route {
        let route = Route::any(kinds, dice);
        self.declare(route, dice)
    }

    /// A route is in the scenario only if a step needs it.
    pub(super) fn declare(&mut self, route: Route, dice: &mut Dice) -> Route {
        if route.kind != Kind::Direct {
            self.draft.add("routes", &route.id(), route.terms(dice));
        }
        route
    }

    /// Another route of the same owner.
    pub(super) fn sibling(&mut self, route: Route, kinds: &[Kind], dice: &mut Dice) -> Route {
        let owner = usize::from(route.owner != OWNERS[0]);
        let kind = dice.pick(kinds);
        let number = usize::from(kind.names()[0] == route.name);
        self.declare(Route::new(kind, owner, number), dice)
    }
}
