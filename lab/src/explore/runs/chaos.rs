//! Faults at arbitrary moments. Only the invariants judge them, and afterwards service must come back.
//!
//! It leaves out what docs/runs.md lists as limits: a store whose clock leaps ahead, and a guard
//! that is stopped along with its gateway.

use std::time::Duration;

use super::super::clock::seconds;
use super::super::dice::Dice;
use super::super::draft::{expecting, together, wait};
use super::{GATEWAYS, LEASE, Route, World};
use crate::scenario::MOMENTS;

const FAULTS: [&str; 20] = [
    "store: unreachable",
    "store: refusing",
    "store: loses_writes",
    "store: loses_replies",
    "store: loses_one_reply",
    "store: { slow: 3s }",
    "store: { late_writes: 2s }",
    "exit_node: { mini: offline }",
    "exit_node: { mini: deleted }",
    "exit_node: { office: asleep }",
    "tailnet: control_down",
    "tailnet: devices_removed",
    "daemon: crashes",
    "daemon: hangs",
    "daemon: logs_out",
    "daemon: renews_keys",
    "daemon: ignores_sigterm",
    "guard: killed",
    "browser: exits",
    "vault: hanging",
];
const MENDED: &str = "together: [store: healthy, tailnet: working, daemon: working, vault: working, exit_node: { mini: online }, exit_node: { office: online }]";

impl World {
    pub(super) fn chaos(&mut self, dice: &mut Dice<'_>) {
        let (mut lanes, mut names) = (Vec::new(), Vec::new());
        for gateway in &GATEWAYS[..1 + dice.below(2)] {
            let (name, route) = (self.draft.name("r"), self.route(dice.pick(&Route::ALL)));
            let more = dice.pick(&[
                "",
                ", profile: work",
                ", profile: work, unattended: true, fallback: direct",
            ]);
            lanes.push(vec![
                expecting(
                    &format!("start: {{ run: {name}, route: {route}, gateway: {gateway}{more} }}"),
                    &["outcome: any"],
                ),
                format!("{{ get: https://probe.a.example/, run: {name} }}"),
                wait(seconds(dice.pick(&[1, 180, 571, 601]))),
                format!("{{ get: http://probe.a.example/, run: {name} }}"),
                expecting(&format!("stop: {name}"), &["outcome: any"]),
            ]);
            names.push(name);
        }
        for _ in 0..1 + dice.below(3) {
            let when = match dice.one_in(3) {
                true => wait(Duration::from_millis(
                    dice.pick(&[1, 1000, 180_000, 569_000]) + dice.below(256) as u64,
                )),
                false => format!("{{ await: {} }}", dice.pick(&MOMENTS)),
            };
            let mut lane = vec![when];
            match dice.below(8) {
                0 => lane.extend([
                    "{ gateway: frozen }".to_owned(),
                    wait(seconds(dice.pick(&[1, 11, 575, 620]))),
                    "{ gateway: thawed }".to_owned(),
                ]),
                1 => lane.push(format!(
                    "{{ gateway: {} }}",
                    dice.pick(&["restarted", "terminated", "rebooted"])
                )),
                2 => lane.push(expecting(&format!("stop: {}", names[0]), &["outcome: any"])),
                _ => lane.push(format!("{{ {} }}", dice.pick(&FAULTS))),
            }
            lanes.push(lane);
        }
        self.draft.steps.extend([together(&lanes), MENDED.to_owned()]);
        self.draft.step(together(
            &GATEWAYS.map(|gateway| vec![format!("{{ gateway: {{ {gateway}: restarted }} }}")]),
        ));
        self.runs = Default::default();
        self.wait(LEASE + seconds(60));
        self.model.now.blur(seconds(5 * 3600));
        let route = dice.pick(&Route::ALL);
        let home = self.route(Route::SignIn);
        self.draft.step(format!("sign_in: {home}"));
        let run = self.start_afresh(route, true);
        self.draft.step(Self::proof(&run));
    }
}
