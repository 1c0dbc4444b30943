//! Something happens at one moment of a start or of a teardown.

use serde_json::{Value, json};

use super::catalogue::Kind::{self, Direct, Oauth, Proxy, SignIn};
use super::starts::falling_back;
use super::{Run, WORK, World, millis, wait};
use crate::explore::dice::Dice;
use crate::scenario::DIRECT;
use Hit::{Crash, Freeze, Kill, KillGuard, Outage, Renewal, Replace, Stop, Terminate};

#[derive(Clone, Copy, PartialEq)]
enum Hit {
    Stop,
    Replace,
    Terminate,
    Kill,
    /// Of the gateway, for longer than a lease.
    Freeze,
    /// Of the store, likewise.
    Outage,
    Crash,
    KillGuard,
    /// The device's keys change, and the run is stopped.
    Renewal,
}

/// A kind of route, a moment, and which of those it is.
const IN_START: [(Kind, &str, u8, Hit); 34] = [
    (Direct, "lease_asked", 1, Stop),
    (Direct, "lease_taken", 1, Replace),
    (Direct, "lease_taken", 1, Terminate),
    (Direct, "lease_taken", 1, Freeze),
    (Direct, "browser_started", 1, Stop),
    (Proxy, "lease_taken", 1, Stop),
    (SignIn, "lease_asked", 2, Stop),
    (SignIn, "lease_asked", 2, Kill),
    (SignIn, "lease_taken", 1, Outage),
    (SignIn, "lease_taken", 2, Freeze),
    (SignIn, "lease_taken", 2, Outage),
    (SignIn, "daemon_started", 1, Stop),
    (SignIn, "daemon_started", 1, Kill),
    (SignIn, "daemon_started", 1, Freeze),
    (SignIn, "daemon_started", 1, KillGuard),
    (SignIn, "daemon_started", 1, Renewal),
    (SignIn, "joined", 1, Renewal),
    (SignIn, "joined", 1, Crash),
    (SignIn, "joined", 1, Terminate),
    (SignIn, "exit_chosen", 1, Replace),
    (SignIn, "exit_chosen", 1, Renewal),
    (SignIn, "exit_chosen", 1, Crash),
    (SignIn, "dialling", 1, Stop),
    (SignIn, "dialling", 1, Freeze),
    (SignIn, "dialling", 1, KillGuard),
    (SignIn, "browser_started", 1, Crash),
    (SignIn, "browser_started", 1, Kill),
    (Oauth, "key_minted", 1, Stop),
    (Oauth, "key_minted", 1, Freeze),
    (Oauth, "daemon_started", 1, Crash),
    (Oauth, "joined", 1, Stop),
    (Oauth, "joined", 1, Kill),
    (Oauth, "exit_chosen", 1, Terminate),
    (Oauth, "dialling", 1, Replace),
];
/// The daemon and the command ignore SIGTERM, so that each step takes its time.
const IN_TEARDOWN: [(Kind, &str, Hit); 17] = [
    (SignIn, "state_saved", Freeze),
    (SignIn, "state_saved", Crash),
    (SignIn, "daemon_signalled", Freeze),
    (SignIn, "daemon_signalled", Kill),
    (SignIn, "daemon_signalled", Replace),
    (SignIn, "daemon_signalled", Terminate),
    (SignIn, "daemon_signalled", KillGuard),
    (SignIn, "daemon_signalled", Renewal),
    (SignIn, "daemon_exited", Kill),
    (SignIn, "lease_released", Outage),
    (Oauth, "logging_out", Freeze),
    (Oauth, "logging_out", Crash),
    (Oauth, "daemon_signalled", Replace),
    (Direct, "lease_released", Replace),
    (Direct, "browser_signalled", Stop),
    (Direct, "browser_signalled", Replace),
    (Direct, "browser_signalled", Terminate),
];

impl World {
    pub(super) fn hit_start(&mut self, dice: &mut Dice) {
        let (kind, moment, times, hit) = self.row(dice, &IN_START);
        self.stop_all();
        let run = self.plan(kind, WORK);
        let start = self.starting(&run, falling_back(DIRECT));
        let mut lane = vec![json!({ "await": moment, "times": times })];
        lane.extend(self.hit(hit, &run));
        self.steps([json!({ "together": [lane, [start]] }), run.proof()]);
    }

    pub(super) fn hit_teardown(&mut self, dice: &mut Dice) {
        let (kind, moment, hit) = self.row(dice, &IN_TEARDOWN);
        let run = self.started(kind, WORK);
        self.steps(["daemon", "browser"].map(|part| json!({ part: "ignores_sigterm" })));
        let mut lane = vec![json!({ "await": moment })];
        lane.extend(self.hit(hit, &run));
        let mut ending = vec![run.stop()];
        if moment == "state_saved" {
            ending.insert(0, json!({ "daemon": "renews_keys" }));
        }
        self.step(json!({ "together": [lane, ending] }));
        self.steps(["daemon", "browser"].map(|part| json!({ part: "working" })));
    }

    /// The start is waiting for something that is slow, or pausing before its retry.
    pub(super) fn interrupt_wait(&mut self, dice: &mut Dice) {
        let (part, fault, kind, delay, hit) = self.row(
            dice,
            &[
                ("exit_node", "offline", SignIn, 200, Stop),
                ("exit_node", "offline", SignIn, 200, Freeze),
                ("exit_node", "offline", SignIn, 200, Renewal),
                ("exit_node", "offline", SignIn, 200, Crash),
                ("exit_node", "asleep", SignIn, 200, Terminate),
                ("tailnet", "control_down", SignIn, 200, Replace),
                ("tailnet", "control_down", Oauth, 200, Stop),
                ("tailnet", "api_throttled", Oauth, 5000, Stop),
                ("network", "silent", Oauth, 200, Replace),
                ("vault", "hanging", Proxy, 200, Stop),
                ("vault", "hanging", Proxy, 200, Terminate),
                ("vault", "failing", Proxy, 300, Replace),
                ("vault", "failing", Proxy, 300, Terminate),
                ("store", "unreachable", Proxy, 200, Stop),
                ("store", "unreachable on lease", Direct, 200, Terminate),
            ],
        );
        let run = self.plan(kind, WORK);
        let [causing, healing] = run.fault(part, fault);
        let start = self.starting(&run, falling_back(DIRECT));
        let watch = format!("GET /runs/{}?wait", run.name);
        let watching = [wait(millis(100)), json!({ "control": watch })];
        let mut lane = vec![wait(millis(delay))];
        lane.extend(self.hit(hit, &run));
        lane.extend([healing, wait(millis(3000)), run.stop()]);
        self.steps([causing, json!({ "together": [[start], watching, lane] })]);
    }

    fn hit(&mut self, hit: Hit, run: &Run) -> Vec<Value> {
        let past_lease = |[causing, healing]: [Value; 2]| {
            vec![causing, wait(self.lease * 103 / 100), healing, wait(millis(6000))]
        };
        let restart = run.gateway_is("restarted");
        match hit {
            Stop => vec![run.stop()],
            Replace => {
                let next = self.again(run).direct();
                vec![self.starting(&next, json!({}))]
            }
            Terminate => vec![run.gateway_is("terminated"), wait(millis(12_000)), restart],
            Kill => vec![run.gateway_is("killed"), wait(millis(200)), restart],
            Freeze => past_lease(run.fault("gateway", "frozen")),
            Outage => past_lease(run.fault("store", "unreachable")),
            Crash => vec![json!({ "daemon": "crashes" })],
            KillGuard => vec![json!({ "guard": "killed" })],
            Renewal => vec![json!({ "daemon": "renews_keys" }), run.stop()],
        }
    }
}
