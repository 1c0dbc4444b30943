//! Clients that take every place, or that all lose their authority at once (CAP-2, CAP-6).

use serde_json::{Value, json};

use super::{Visit, World, on, wait};
use crate::explore::dice::Dice;
use crate::explore::policies::Target;

/// A client, and a connection of its own.
#[derive(Clone)]
struct Member {
    visit: Visit,
    from: Option<&'static str>,
    connection: String,
}

/// What a connection is left doing.
#[derive(Clone, Copy)]
enum Phase {
    Silent,
    InHead,
    Served,
    Refused,
    /// In a tunnel or an upload that makes no progress.
    Stalled,
    Downloading,
    /// In a request whose name's lookup takes three seconds.
    LookingUp,
}

const PHASES: [Phase; 9] = [
    Phase::Silent,
    Phase::InHead,
    Phase::Served,
    Phase::Refused,
    Phase::Stalled,
    Phase::Stalled,
    Phase::Stalled,
    Phase::Downloading,
    Phase::LookingUp,
];

/// One thing that happens in a crowd.
#[derive(Clone, Copy)]
enum Turn {
    /// A new connection of the grant `a` or `b`, or of the address `x` or `y`, to one of two ports.
    Come(char, u16, Phase),
    /// The connection with this index goes on.
    Again(usize, Phase),
    Pause(u64),
    Limit(usize),
}

impl World {
    /// For each of the manual's four rules, crowds that just meet it and just miss it.
    pub(super) fn take_turns(&mut self, dice: &mut Dice) {
        use Phase::{Downloading, InHead, LookingUp, Refused, Served, Silent, Stalled};
        use Turn::{Again, Come, Limit, Pause};
        let [a, b, x, y] = ['a', 'b', 'x', 'y'].map(|client| Come(client, 1, Stalled));
        let (places, turns) = dice.pick(&[
            (
                3,
                vec![
                    Come('x', 1, Served),
                    Come('x', 1, InHead),
                    Come('x', 1, Silent),
                    y,
                    y,
                    Pause(200),
                    y,
                ],
            ),
            (2, vec![x, Come('x', 1, Served), Pause(300), Again(1, Refused), y, Again(1, Served)]),
            (
                2,
                vec![
                    x,
                    Come('y', 1, Served),
                    Pause(300),
                    Again(1, Served),
                    Pause(200),
                    a,
                    Pause(200),
                    b,
                ],
            ),
            (1, vec![Come('x', 1, Served), x, y, Pause(400), x]),
            (2, vec![a, a, Come('b', 1, Served), Again(2, Served), Again(2, Stalled), a, x]),
            (3, vec![a, a, b, b, x, y]),
            (4, vec![b, x, x, x, b, a, y]),
            (
                2,
                vec![
                    Come('a', 1, Downloading),
                    a,
                    Pause(1000),
                    Come('b', 1, Refused),
                    Again(2, Stalled),
                ],
            ),
            (2, vec![Come('a', 1, LookingUp), a, b, Pause(3000)]),
            (
                2,
                vec![
                    x,
                    x,
                    Come('x', 2, Stalled),
                    Pause(300),
                    Come('x', 2, Stalled),
                    Come('x', 3, Stalled),
                ],
            ),
            (3, vec![x, y, a, Pause(600), Come('x', 2, Stalled), Come('b', 2, Stalled)]),
            (2, vec![x, y, Pause(29_600), a, Pause(300), a, b]),
            (2, vec![x, x, Come('y', 1, InHead), Come('y', 1, Silent), y, Again(3, Stalled)]),
            (3, vec![Come('x', 1, Silent), x, x, Limit(1), y, Limit(4), a]),
            (1, vec![x, Come('y', 1, Silent), Limit(2), Again(1, Stalled), a]),
        ]);
        let policy = self.policy.clone();
        self.restart_with(limited(places));
        let target =
            |port: u16| Target { tls: false, host: "93.184.216.34".to_owned(), port: 8000 + port };
        let grants = [(); 2].map(|()| {
            let name = self.draft.name("g");
            let origins = [target(1), target(2), slow_target()].map(|it| it.origin());
            self.draft.step(json!({ "grant": { "name": name, "origins": origins } }));
            name
        });
        let mut members = Vec::new();
        for turn in turns {
            match turn {
                Come(client, port, phase) => {
                    let login = "ab".find(client).map(|index| grants[index].clone());
                    let visit = Visit { target: target(port), login: login.into() };
                    let from = (client == 'y').then_some("10.0.0.5");
                    let member = Member { visit, from, connection: self.draft.name("c") };
                    self.enter_phase(&member, phase);
                    members.push(member);
                }
                Again(index, phase) => self.enter_phase(&members[index], phase),
                Pause(millis) => self.draft.step(wait(millis)),
                Limit(places) => self.write_policy(limited(places)),
            }
        }
        self.draft.step(json!({ "monitor": "GET /metrics" }));
        self.restart_with(policy);
    }

    fn restart_with(&mut self, policy: Value) {
        self.policy = policy;
        self.draft.step(json!({ "restart": self.policy }));
        self.grants.clear();
    }

    /// Two grants and two addresses compete for a few places, with connections in every phase.
    /// Then those that have a place, or had one, go on.
    pub(super) fn crowd(&mut self, dice: &mut Dice) {
        let policy = self.policy.clone();
        let places = 2 + dice.below(4);
        self.restart_with(limited(places));
        let targets =
            [8080, 8443].map(|port| Target { tls: false, host: "93.184.216.34".to_owned(), port });
        let grants = [(); 2]
            .map(|()| Value::from(self.grant_for([&targets[..], &[slow_target()]].concat(), dice)));
        let pauses =
            [wait(300), wait(500), wait(2500), wait(30_000), json!({ "monitor": "GET /health" })];

        let mut members = Vec::<Member>::new();
        let mut phase = dice.pick(&PHASES);
        for number in 0..places + 3 {
            let connection = self.draft.name("c");
            let member = match members.last() {
                Some(last) if number != places && !dice.one_in(3) => {
                    Member { connection, ..last.clone() }
                }
                _ => Member {
                    visit: Visit {
                        target: dice.pick(&targets),
                        login: dice.maybe(2, &grants).into(),
                    },
                    from: dice.maybe(3, &["10.0.0.5"]),
                    connection,
                },
            };
            if number == places || dice.one_in(3) {
                phase = dice.pick(&PHASES);
            }
            if number >= places && dice.one_in(2) {
                self.enter_phase(&member, Phase::Served);
            }
            self.enter_phase(&member, phase);
            members.push(member);
            self.draft.steps.extend(dice.maybe(3, &pauses));
            if let Some(places) = dice.maybe(8, &[1, places - 1, places + 1]) {
                self.write_policy(limited(places));
            }
        }
        for _ in 0..2 {
            let mut member = dice.pick(&members);
            if dice.one_in(3) {
                member.visit.login = dice.maybe(2, &grants).into();
            }
            self.draft.step(member.taking(member.visit.get()));
        }
        self.draft.step(json!({ "monitor": "GET /metrics" }));
        self.restart_with(policy);
        if self.takes_grants() {
            self.grant(dice);
        }
    }

    /// One client has connections in several phases when something is done that may end them all.
    pub(super) fn upset_many(&mut self, dice: &mut Dice) {
        let mut visit = if dice.one_in(3) { self.visit(dice) } else { self.visit_with_grant(dice) };
        visit.target = visit.target.with_scheme(false);
        let mut members = Vec::new();
        for _ in 0..3 {
            let member =
                Member { visit: visit.clone(), from: None, connection: self.draft.name("c") };
            self.enter_phase(&member, dice.pick(&PHASES));
            members.push(member);
        }
        let steps = match dice.below(3) {
            0 if visit.login.is_string() => vec![json!({ "revoke": visit.login })],
            1 => self.stopping(dice),
            _ => self.upset(&visit, dice),
        };
        self.draft.steps.extend(steps);
        self.draft.step(members[0].taking(visit.get()));
    }

    fn enter_phase(&mut self, member: &Member, phase: Phase) {
        let visit = &member.visit;
        let unawaited = |bytes: String| json!({ "raw": bytes, "partial": true });
        let step = match phase {
            Phase::Silent => unawaited(String::new()),
            Phase::InHead => unawaited("G".to_owned()),
            Phase::Served => visit.get(),
            Phase::Refused => json!({ "get": "http://10.0.0.5/" }),
            Phase::Stalled if visit.login.is_null() => json!({ "open": visit.target.authority() }),
            Phase::Stalled => {
                let origin = visit.target.origin();
                unawaited(format!("PUT {origin}/ HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n"))
            }
            Phase::LookingUp => {
                let target = slow_target();
                self.draft.add("dns", &target.host, json!({ "answer": "public", "delay": "3s" }));
                unawaited(format!("GET {}/ HTTP/1.1\r\nHost: a\r\n\r\n", target.origin()))
            }
            Phase::Downloading => {
                let url = self.page(visit, json!({ "body": "x", "repeat": 5, "every": "900ms" }));
                unawaited(format!("GET {url} HTTP/1.1\r\nHost: a\r\n\r\n"))
            }
        };
        self.draft.step(member.taking(step));
    }
}

impl Member {
    fn taking(&self, mut step: Value) -> Value {
        step["from"] = self.from.into();
        self.visit.presenting(on(&self.connection, step))
    }
}

fn limited(places: usize) -> Value {
    json!({ "grants": "optional", "limits": { "connections": places, "drain": "1s" } })
}

fn slow_target() -> Target {
    Target { tls: false, host: "slow.example".to_owned(), port: 80 }
}
