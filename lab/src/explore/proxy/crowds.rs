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

impl World {
    /// Two grants and two addresses compete for a few places, with connections in every phase.
    /// Then those that have a place, or had one, go on.
    pub(super) fn crowd(&mut self, dice: &mut Dice) {
        let (policy, places) = (self.policy.clone(), 2 + dice.below(4));
        let limited = |places| json!({ "grants": "optional", "limits": { "connections": places, "drain": "1s" } });
        self.policy = limited(places);
        self.draft.step(json!({ "restart": self.policy }));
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
        self.policy = policy;
        self.draft.step(json!({ "restart": self.policy }));
        self.grants.clear();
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

fn slow_target() -> Target {
    Target { tls: false, host: "slow.example".to_owned(), port: 80 }
}
