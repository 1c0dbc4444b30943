//! Signs a route's device in to its tailnet, with a person's approval (TUN-5).

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_lite::future::or;

use super::resources::RunResources;
use super::routes::Via;
use super::{RouteId, Runs};
use crate::failure::{Failure, Kind};
use crate::host::Host;
use crate::net::tailscale::{Daemon, Node};
use crate::sync::{Latch, locked, unless};

const APPROVAL_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(crate) struct SignIn {
    pub(crate) approval_url: OnceLock<String>,
    pub(crate) outcome: OnceLock<Result<(), Failure>>,
    /// Set when there is a URL to show, or it is over.
    pub(crate) settled: Latch,
    pub(crate) over: Latch,
    given_up: Latch,
}

/// The latest sign-in of each route.
#[derive(Default)]
pub(crate) struct SignIns(Mutex<BTreeMap<String, Arc<SignIn>>>);

impl SignIns {
    pub(crate) fn latest(&self, id: &RouteId) -> Option<Arc<SignIn>> {
        locked(&self.0).get(&id.key()).cloned()
    }

    pub(super) fn begin(&self, id: &RouteId) -> Arc<SignIn> {
        let sign_in = Arc::<SignIn>::default();
        locked(&self.0).insert(id.key(), Arc::clone(&sign_in));
        sign_in
    }

    /// Whoever asked for it may have gone, and it would hold the route for minutes.
    pub(super) async fn give_up(&self, id: &RouteId) {
        if let Some(sign_in) = self.latest(id) {
            sign_in.given_up.set();
            sign_in.over.wait().await;
        }
    }
}

impl SignIn {
    /// Its task, which lasts until its daemon is gone.
    pub(super) async fn live<H: Host>(&self, runs: &Runs<H>, id: &RouteId) {
        let mut stuck = None;
        let outcome = self.perform(runs, id, &mut stuck).await;
        self.outcome.get_or_init(|| outcome);
        self.settled.set();
        self.over.set();
        if let Some(stuck) = stuck {
            let _ = unless(runs.state.stopping.wait(), stuck.ended()).await;
            stuck.clean_up().await;
        }
    }

    /// A daemon that would not die is left in `stuck`, with its keys still in its folder.
    async fn perform<H: Host>(
        &self,
        runs: &Runs<H>,
        id: &RouteId,
        stuck: &mut Option<Daemon<H>>,
    ) -> Result<(), Failure> {
        let host = runs.host();
        let settings = runs.state.run_settings();
        let mut resources =
            RunResources::new(runs, host.random(), "a sign-in", Arc::clone(&settings));
        let leased = match runs.routes.get(id).await?.via {
            Via::SignIn { .. } => resources.lease_route(id).await,
            _ => Err(does_not_sign_in()),
        };
        let signing_in = async {
            let route = leased?;
            let Via::SignIn { login_server, .. } = &route.via else {
                return Err(does_not_sign_in());
            };
            let (vault, state) = match runs.keyring.open_secret(&route).await? {
                Some((vault, state)) => (vault, Some(state)),
                None => (runs.keyring.vault_for_sealing().await?, None),
            };
            let keys = route.device_keys(state.as_ref());
            let name = route.device_name();
            let joining = resources.launch(keys, Node { name: &name, login_server }).await?;
            let joined = async {
                let url = host
                    .within(3 * settings.start, joining.approval_url())
                    .await
                    .ok_or_else(|| joining.timed_out())??;
                if let Some(url) = url {
                    self.approval_url.get_or_init(|| url);
                    self.settled.set();
                }
                host.within(APPROVAL_TIMEOUT, joining.approved()).await.ok_or_else(|| {
                    Kind::LoginExpired.because(format_args!(
                        "Nobody approved the device {name} in time. Sign in again."
                    ))
                })?
            };
            if let Err(failure) = resources.unless_daemon_ends(joined).await {
                return Err(resources.explain(failure).await);
            }
            resources.keep_device(&route, vault, state);
            if !resources.save_despite_outage().await {
                return Err(Kind::Unavailable.because(
                    "The device's state could not be saved. Check the store, then sign in again.",
                ));
            }
            Ok(())
        };
        let life = async {
            let interrupted = or(runs.state.draining.wait(), self.given_up.wait());
            let outcome = unless(interrupted, resources.unless_lapsed(Box::pin(signing_in))).await;
            let report = resources.tear_down().await;
            for warning in report.warnings {
                host.report(&format!("warning: {warning}"));
            }
            (outcome, report.is_daemon_stuck)
        };
        let (outcome, is_stuck) = resources.while_renewing(life).await;
        if is_stuck {
            *stuck = resources.into_daemon();
        }
        outcome.unwrap_or_else(|()| {
            Err(Kind::Cancelled.because("The sign-in was interrupted. Sign in again."))
        })
    }
}

fn does_not_sign_in() -> Failure {
    Kind::Misconfigured.because("Only a sign-in route has a device to sign in.")
}
