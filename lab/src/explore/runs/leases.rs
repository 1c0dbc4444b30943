//! A holder that loses its store, freezes or dies, and gateways that race for one route.

use std::time::Duration;

use super::super::clock::seconds;
use super::super::dice::Dice;
use super::super::draft::{expecting, together, wait};
use super::{GATEWAYS, LEASE, Route, World};

/// How long before its lease ends a holder gives up.
const MARGIN: Duration = seconds(30);

impl World {
    pub(super) fn lose_holder(&mut self, dice: &mut Dice<'_>) {
        if dice.one_in(8) {
            return self.stop_stuck_daemon();
        }
        let route = dice.pick(&[Route::SignIn, Route::SignIn, Route::SignIn, Route::Direct]);
        let holder = self.start_afresh(route, route == Route::Direct);
        let (fault, mended) = dice.pick(&[
            ("store: { unreachable_from: a }", "store: healthy"),
            ("store: { is: refusing, for: a }", "store: healthy"),
            ("gateway: { a: frozen }", "gateway: { a: thawed }"),
            ("gateway: { a: killed }", "gateway: { a: restarted }"),
        ]);
        self.draft.step(fault);
        let is_killed = fault.contains("killed");
        if !is_killed && dice.one_in(3) {
            self.wait(LEASE - MARGIN - seconds(dice.pick(&[15, 300])));
            self.draft.step(mended);
            self.wait(LEASE);
            return self.draft.step(Self::proof(&holder));
        }
        let gone = if is_killed { seconds(1) } else { LEASE - MARGIN + seconds(1) };
        let left = if is_killed { "folders: 0, " } else { "" };
        self.draft.step(expecting(
            &format!("wait: {}s", gone.as_secs()),
            &[format!("alive: {{ {left}daemons: 0, leases: 1 }}")],
        ));
        self.model.now.pass(gone);
        self.wait(LEASE + seconds(1) - gone);
        // A frozen gateway still has its browser, and its guard its folder.
        self.runs[0] = None;
        let successor = self.draft.name("r");
        let profile = if route == Route::Direct { ", profile: work" } else { "" };
        self.draft.step(format!(
            "start: {{ run: {successor}, route: {}, gateway: b{profile} }}",
            route.name()
        ));
        self.draft.steps.extend(
            (route == Route::SignIn && dice.one_in(2)).then(|| "daemon: renews_keys".to_owned()),
        );
        self.draft.steps.extend([
            mended.to_owned(),
            expecting("wait: 10s", &["alive: { leases: 1 }"]),
            format!("stop: {successor}"),
        ]);
        self.model.now.blur(seconds(20));
        self.start_afresh(route, false);
    }

    pub(super) fn race(&mut self, dice: &mut Dice<'_>) {
        if dice.one_in(2) {
            return self.hand_over(dice);
        }
        self.stop_all();
        let home = self.route(Route::SignIn);
        let names = GATEWAYS.map(|_| self.draft.name("r"));
        let start = |(gateway, name)| {
            vec![expecting(
                &format!("start: {{ run: {name}, route: {home}, gateway: {gateway} }}"),
                &["one_of: [started, not_started: in_use]"],
            )]
        };
        self.draft.steps.extend([
            format!("store: {{ late_writes: {}ms }}", dice.pick(&[100, 1, 20])),
            together(&Vec::from_iter(GATEWAYS.iter().zip(&names).map(start))),
            expecting("store: healthy", &["alive: { daemons: 1, leases: 1 }"]),
        ]);
        self.draft.steps.extend(names.map(|name| format!("stop: {name}")));
        self.model.now.blur(seconds(10));
    }

    /// The next run asks while the last is still letting go.
    fn hand_over(&mut self, dice: &mut Dice<'_>) {
        let (first, second) = (self.start_afresh(Route::SignIn, false), self.draft.name("r"));
        self.runs[0] = None;
        let stop = vec![
            wait(Duration::from_millis(dice.pick(&[100, 1, 900]))),
            format!("{{ stop: {} }}", first.name),
        ];
        let start = expecting(
            &format!("start: {{ run: {second}, route: home, gateway: b }}"),
            &["one_of: [started, not_started: in_use]"],
        );
        self.draft.steps.extend([
            format!(
                "daemon: {}",
                dice.pick(&["renews_keys", "ignores_sigterm", "renews_keys_on_stop"])
            ),
            format!("store: {{ slow: {}ms, for: b }}", dice.pick(&[1000, 1, 100])),
            together(&[vec![start], stop]),
            "store: healthy".to_owned(),
            "daemon: working".to_owned(),
            format!("stop: {second}"),
        ]);
        self.model.now.blur(seconds(40));
    }
}
