//! The end of a run, by each cause and against each obstacle, in the middle of its traffic.

use super::super::clock::seconds;
use super::super::dice::Dice;
use super::super::draft::{expecting, together, wait};
use super::super::model::Target;
use super::{LEASE, Route, World};

impl World {
    pub(super) fn stop(&mut self, dice: &mut Dice<'_>) {
        let (gateway, run) = self.some_run(&Route::ALL, dice);
        let is_alone = self.runs.iter().flatten().count() == 1;
        let mut obstacles = vec!["browser: ignores_sigterm"];
        if run.route.has_daemon() && is_alone {
            obstacles.extend([
                "daemon: ignores_sigterm",
                "daemon: renews_keys",
                "daemon: renews_keys_on_stop",
                "daemon: hangs",
                "guard: frozen",
                "tailnet: control_down",
            ]);
        }
        let obstacle = dice.maybe(2, &obstacles);
        let stop = format!("stop: {}", run.name);
        let terminate = format!("gateway: {{ {}: terminated }}", super::GATEWAYS[gateway]);
        let mut causes = vec![
            (stop.as_str(), "stopped"),
            (&stop, "stopped"),
            ("browser: exits", "finished"),
            (&terminate, "shutdown"),
        ];
        causes.extend(
            (run.route.has_daemon() && obstacle.is_none())
                .then_some(("daemon: crashes", "daemon_exited")),
        );
        let (cause, ending) = dice.pick(&causes);

        self.draft.steps.extend(dice.one_in(3).then(|| {
            format!(
                "{{ get: http://a.example/, run: {}, connection: {} }}",
                run.name, run.connection
            )
        }));
        self.model.introduce(&Target::of("http://a.example"), &mut self.draft, dice);
        self.model.names.lose_count("a.example");
        let mut ending_lane = Vec::from_iter(obstacle.map(|obstacle| format!("{{ {obstacle} }}")));
        ending_lane.push(format!("{{ {cause} }}"));
        if dice.one_in(2) {
            let path = self.draft.page("probe.a.example", "{ body: x, repeat: 60, every: 1s }");
            let transfer = expecting(
                &format!("get: https://probe.a.example{path}, run: {}", run.name),
                &["outcome: cut", "elapsed: { at_most: 3s }"],
            );
            ending_lane.insert(0, wait(seconds(2)));
            self.draft.step(together(&[vec![transfer], ending_lane]));
        } else {
            self.draft.steps.extend(ending_lane);
        }
        self.runs[gateway] = None;
        self.draft.step(expecting(
            "wait: 15s",
            &[
                self.census(),
                format!("record: {{ id: {}, stage: ended, ending: {ending} }}", run.name),
            ],
        ));
        let lasting = obstacle.filter(|obstacle| {
            obstacle.contains("sigterm")
                || obstacle.contains("on_stop")
                || obstacle.contains("down")
        });
        self.draft.steps.extend(
            lasting
                .and_then(|obstacle| obstacle.split(':').next())
                .map(|subject| format!("{subject}: working")),
        );
        if ending == "shutdown" {
            self.draft.step(format!("gateway: {{ {}: restarted }}", super::GATEWAYS[gateway]));
        }
        self.model.now.pass(seconds(15));
        self.model.now.blur(seconds(20));
        match dice.below(4) {
            0 => self.draft.step(expecting(
                &format!("get: http://a.example/, run: {}", run.name),
                &["refused: no_route"],
            )),
            1 if is_alone => drop(self.start_afresh(run.route, false)),
            _ => {}
        }
    }

    /// A daemon that SIGKILL does not end keeps its lease.
    pub(super) fn stop_stuck_daemon(&mut self) {
        let run = self.start_afresh(Route::SignIn, false);
        self.runs[0] = None;
        let stop = expecting(
            &format!("stop: {}", run.name),
            &["alive: { daemons: 1, leases: 1, browsers: 0 }"],
        );
        self.draft.steps.extend(["daemon: stuck".to_owned(), stop]);
        self.wait(LEASE + seconds(1));
        self.draft.step("daemon: working");
        self.model.now.blur(seconds(20));
    }
}
