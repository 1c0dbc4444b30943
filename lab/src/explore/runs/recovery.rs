//! What follows a holder that was killed, or that ended while its store was away.

use std::time::Duration;

use super::super::clock::seconds;
use super::super::dice::Dice;
use super::super::draft::{expecting, together, wait};
use super::{GATEWAYS, LEASE, Route, World};

const LEASED: [Route; 4] = [Route::SignIn, Route::SignIn, Route::Oauth, Route::Direct];

impl World {
    /// Its own machine gets its leases once its daemon is dead, and no other before they expire.
    pub(super) fn succeed_dead_holder(&mut self, dice: &mut Dice<'_>) {
        let route = dice.pick(&LEASED);
        let has_profile = route != Route::SignIn || dice.one_in(2);
        let holder = self.start_afresh(route, has_profile);
        self.runs[0] = None;
        if route == Route::SignIn {
            for _ in 0..dice.below(3) {
                self.draft.step("daemon: renews_keys");
                self.wait(Duration::from_millis(dice.pick(&[200, 1500])));
            }
        }
        let refused = |world: &mut Self, gateway| {
            world.refused_start(gateway, has_profile, &holder.name);
        };
        match dice.below(4) {
            // The gateways share a server, so a reboot cannot be told from a cloned disk.
            0 => {
                self.draft.step("gateway: { a: rebooted }");
                refused(self, GATEWAYS[0]);
                self.wait(LEASE);
            }
            1 if route.has_daemon() => {
                self.draft.step("guard: frozen");
                self.draft.step("gateway: { a: restarted }");
                refused(self, GATEWAYS[0]);
                self.draft.step("guard: thawed");
            }
            _ => {
                self.draft.step("gateway: { a: restarted }");
                refused(self, dice.pick(&GATEWAYS[1..]));
            }
        }
        self.wait(Duration::from_millis(100));
        let successor = self.start_afresh(route, has_profile);
        self.draft.step(Self::proof(&successor));
    }

    /// A start that needs the profile, or else the sign-in route, which `holder` still has.
    fn refused_start(&mut self, gateway: &str, wants_profile: bool, holder: &str) {
        let run = self.draft.name("r");
        let (terms, reason) = match wants_profile {
            true => ("route: direct, profile: work", "busy"),
            false => ("route: home", "in_use"),
        };
        self.draft.step(expecting(
            &format!("start: {{ run: {run}, {terms}, gateway: {gateway} }}"),
            &[format!("not_started: {reason}"), format!("body_contains: the run {holder}")],
        ));
        self.model.now.blur(seconds(4));
    }

    /// Another machine gets the leases soon after the store is back.
    pub(super) fn end_without_store(&mut self, dice: &mut Dice<'_>) {
        let route = dice.pick(&LEASED);
        let holder = self.start_afresh(route, true);
        self.runs[0] = None;
        let is_brief = dice.one_in(2);
        let fault = dice.pick(&["refusing", "unreachable", "loses_writes"]);
        self.draft.step(format!("store: {fault}"));
        let mut checks = vec![self.census()];
        if is_brief {
            if route == Route::SignIn && dice.one_in(2) {
                self.draft.step("daemon: renews_keys");
            }
            let ending = vec!["{ gateway: { a: terminated } }".to_owned()];
            let mending = vec![wait(seconds(3)), "{ store: healthy }".to_owned()];
            self.draft.step(together(&[ending, mending]));
            checks.push(format!("record: {{ id: {}, stage: ended }}", holder.name));
        } else {
            self.draft.step(format!("stop: {}", holder.name));
            self.wait(seconds(dice.pick(&[1, 120])));
            self.draft.step("store: healthy");
        }
        self.draft.step(expecting("wait: 10s", &checks));
        if is_brief {
            self.draft.step("gateway: { a: restarted }");
        }
        self.model.now.pass(seconds(10));
        self.model.now.blur(seconds(30));
        let start = self.starting(1 + dice.below(2), route, true, None, &[]);
        self.draft.step(start);
    }
}
