//! What a run holds, and the order in which it lets go (RUN-5, LEA-5).

use std::convert::Infallible;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::join;
use secrecy::{ExposeSecret, SecretSlice, SecretString};

use super::retry::retry_within;
use super::routes::{StoredRoute, unknown};
use super::{RouteId, Runs};
use crate::access::binding::Binding;
use crate::agent::broker::Broker;
use crate::config::RunSettings;
use crate::failure::{Failure, Kind};
use crate::host::{Child, Host, System};
use crate::net::tailscale::{Daemon, GuardReport, Joining, Keys, Node};
use crate::store::lease::{LeaseError, Leases};
use crate::store::vault::Vault;
use crate::sync::{Latch, locked, unless};

const STORE_TIMEOUT: Duration = Duration::from_secs(5);
/// For connections to close, for a logout, and for a program to heed a signal.
const STEP_TIMEOUT: Duration = Duration::from_secs(2);
const HEALTH_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) struct RunResources<'a, H: Host> {
    runs: &'a Runs<H>,
    settings: Arc<RunSettings>,
    pub(super) leases: Leases<'a, H>,
    daemon: OnceLock<Daemon<H>>,
    is_ephemeral: Latch,
    /// An OAuth node's, which no message may quote.
    pub(super) auth_key: OnceLock<SecretString>,
    device: OnceLock<Device>,
    has_device: Latch,
    pub(super) binding: OnceLock<Arc<Binding<H>>>,
    pub(super) command: OnceLock<<H::System as System>::Child>,
    /// It holds the browser's pipe, without which that exits.
    pub(super) broker: OnceLock<Arc<Broker<H>>>,
    pub(super) browser: OnceLock<<H::System as System>::Child>,
    /// For the browser's profile and the broker's socket.
    pub(super) folder: OnceLock<<H::System as System>::Folder>,
}

/// A signed-in device, whose keys go back to the store.
struct Device {
    route: StoredRoute,
    vault: Vault,
    saved: Mutex<Option<SecretSlice<u8>>>,
}

#[derive(Debug, thiserror::Error)]
enum SaveError {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error(transparent)]
    Lease(#[from] LeaseError),
}

#[derive(Default)]
pub(super) struct TeardownReport {
    pub(super) warnings: Vec<String>,
    pub(super) exit_status: Option<u8>,
    pub(super) is_daemon_stuck: bool,
}

impl<'a, H: Host> RunResources<'a, H> {
    /// `purpose` names the holder to whoever finds its leases in the way.
    pub(super) fn new(
        runs: &'a Runs<H>,
        id: u64,
        purpose: &str,
        settings: Arc<RunSettings>,
    ) -> Self {
        Self {
            runs,
            leases: Leases::new(
                runs.host(),
                &runs.records,
                &runs.liveness,
                id,
                purpose,
                settings.lease,
            ),
            settings,
            daemon: OnceLock::new(),
            is_ephemeral: Latch::default(),
            auth_key: OnceLock::new(),
            device: OnceLock::new(),
            has_device: Latch::default(),
            binding: OnceLock::new(),
            command: OnceLock::new(),
            broker: OnceLock::new(),
            browser: OnceLock::new(),
            folder: OnceLock::new(),
        }
    }

    /// The route as it stood when the lease was taken: an earlier reading may have older keys.
    pub(super) async fn lease_route(&mut self, id: &RouteId) -> Result<StoredRoute, Failure> {
        match self.leases.take::<Option<StoredRoute>>(&id.key(), None).await {
            Ok(route) => route.filter(|route| route.is_at(id)).ok_or_else(|| unknown(id)),
            Err(LeaseError::Store(error)) => Err(error.into()),
            Err(held) => Err(Kind::InUse.because(format_args!(
                "The route {} is in use, and its device serves one run at a time. {held} An OAuth route serves many.",
                id.name
            ))),
        }
    }

    pub(super) async fn launch<'j>(
        &'j self,
        keys: Keys<'_>,
        node: Node<'j>,
    ) -> Result<Joining<'j, H>, Failure> {
        let failed = |error| {
            Kind::Unavailable
                .because(format_args!("A tunnel cannot be set up on this machine ({error})."))
        };
        let prepared = Daemon::prepare(self.host(), self.leases.lock()).map_err(failed)?;
        let daemon = self.daemon.get_or_init(|| prepared);
        if let Keys::InMemory = keys {
            self.is_ephemeral.set();
        }
        daemon
            .launch(&self.settings.tailscaled, keys, || self.leases.term.until())
            .await
            .map_err(failed)?;
        Ok(Joining::new(self.host(), &daemon.api, node))
    }

    pub(super) fn keep_device(
        &self,
        route: &StoredRoute,
        vault: Vault,
        saved: Option<SecretSlice<u8>>,
    ) {
        self.device.get_or_init(|| Device {
            route: route.clone(),
            vault,
            saved: Mutex::new(saved),
        });
        self.has_device.set();
    }

    pub(super) fn daemon(&self) -> Option<&Daemon<H>> {
        self.daemon.get()
    }

    pub(super) fn into_daemon(self) -> Option<Daemon<H>> {
        self.daemon.into_inner()
    }

    pub(super) async fn while_renewing<T>(&self, work: impl Future<Output = T>) -> T {
        let tell_guard = |until| async move {
            if let Some(daemon) = self.daemon() {
                daemon.extend(until).await;
            }
        };
        let Ok(done) = unless(self.leases.keep_renewed(tell_guard), work).await;
        done
    }

    /// Saves the device's keys whenever they change during `work`, so that a kill loses none (TUN-5).
    pub(super) async fn while_saving<T>(&self, work: impl Future<Output = T>) -> T {
        let Ok(done) = unless(self.keep_device_saved(), work).await;
        done
    }

    async fn keep_device_saved(&self) -> Infallible {
        self.has_device.wait().await;
        while let (Some(daemon), Some(device)) = (self.daemon(), self.device.get()) {
            let saved = locked(&device.saved).clone().unwrap_or_default();
            daemon.state_changed(saved.expose_secret()).await;
            retry_within(self.host(), self.settings.lease, || self.save_device()).await;
        }
        std::future::pending().await
    }

    /// Adds what the daemon says of its own health.
    pub(super) async fn explain(&self, failure: Failure) -> Failure {
        let Some(daemon) = self.daemon() else { return failure };
        if !failure.reason.is_of_the_tailnet() {
            return failure;
        }
        let secrets = Vec::from_iter(self.auth_key.get().map(SecretString::expose_secret));
        match self.while_leased(HEALTH_TIMEOUT, daemon.api.status()).await {
            Some(Ok(status)) => status.explain(failure, &secrets),
            _ => failure,
        }
    }

    pub(super) async fn unless_lapsed<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        unless(self.leases.term.lapse(self.host()), work).await.unwrap_or_else(|()| {
            Err(Kind::Unavailable.because(
                "The lease ran out before it could be used. Check the store, then try again.",
            ))
        })
    }

    pub(super) async fn unless_daemon_ends<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let ended = crate::sync::if_any(self.daemon().map(Daemon::ended));
        unless(ended, work).await.unwrap_or_else(|report| Err(match report {
            Some(GuardReport::CannotStart(why)) => Kind::DaemonUnusable.because(format_args!(
                "`{}` cannot be started on this machine: {why}. Install Tailscale, or set `tailscaled` under `runs`.",
                self.settings.tailscaled
            )),
            Some(GuardReport::Exited(how)) if !how.is_empty() => Kind::JoinFailed.because(format_args!(
                "tailscaled exited on this machine before it had joined ({how}). Try again."
            )),
            _ => Kind::JoinFailed.because("tailscaled exited on this machine before it had joined. Try again."),
        }))
    }

    /// No step waits for ever, and none stops a later one, but a lease is kept while its daemon lives.
    pub(super) async fn tear_down(&self) -> TeardownReport {
        let mut report = TeardownReport::default();
        self.cut_egress().await;
        self.save_or_log_out(&mut report).await;
        self.stop_daemon(&mut report).await;
        self.release(&mut report).await;
        self.stop_browser(&mut report).await;
        report
    }

    async fn cut_egress(&self) {
        if let Some(binding) = self.binding.get() {
            self.runs.state.current_binding.set(None);
            binding.cut();
            self.host().within(STEP_TIMEOUT, binding.users.all_done()).await;
        }
    }

    async fn save_or_log_out(&self, report: &mut TeardownReport) {
        let Some(daemon) = self.daemon() else { return };
        if !self.is_ephemeral.is_set() {
            // The save after the stop tries again, and reports a failure.
            self.while_leased(STORE_TIMEOUT, self.save_device()).await;
            return;
        }
        let logout = self.while_leased(STEP_TIMEOUT, daemon.api.log_out()).await;
        if !succeeded(logout) && self.binding.get().is_some() {
            report.warn("The node could not log out. The tailnet removes it by itself later.");
        }
    }

    async fn stop_daemon(&self, report: &mut TeardownReport) {
        let Some(daemon) = self.daemon() else { return };
        let gently = async {
            daemon.terminate().await;
            self.while_saving(daemon.ended()).await
        };
        if self.while_leased(STEP_TIMEOUT, gently).await.is_none() {
            daemon.kill().await;
            report.is_daemon_stuck =
                self.host().within(STEP_TIMEOUT, daemon.ended()).await.is_none();
        }
        if !self.save_despite_outage().await {
            report.warn("The device's state was not saved. If its keys changed, sign in again.");
        }
        if report.is_daemon_stuck {
            report.warn("tailscaled does not die, so any lease is left to expire.");
        } else {
            daemon.clean_up().await;
        }
    }

    /// Waits for a store that is briefly away, and says whether the state is saved.
    pub(super) async fn save_despite_outage(&self) -> bool {
        let save = || async {
            match self.save_device().await {
                Err(SaveError::Lease(LeaseError::Store(error))) => Err(error),
                settled => Ok(settled.is_ok()),
            }
        };
        retry_within(self.host(), STORE_TIMEOUT, save).await.unwrap_or(false)
    }

    async fn release(&self, report: &mut TeardownReport) {
        if report.is_daemon_stuck {
            return;
        }
        let release = self.leases.release();
        let attempt = || release.attempt(&self.runs.records);
        if retry_within(self.host(), STORE_TIMEOUT, attempt).await.is_none() {
            report.warn("The store did not confirm that the lease was released. A run on another machine may have to wait for it to expire.");
            self.runs.release_later(release, self.settings.lease);
        }
    }

    async fn stop_browser(&self, report: &mut TeardownReport) {
        let stopping = join(self.stop(self.command.get()), self.stop(self.browser.get()));
        let (command_status, _) = stopping.await;
        report.exit_status = command_status;
        if let Some(Err(_)) =
            self.folder.get().map(|folder| self.host().system().remove_folder(folder.as_ref()))
        {
            report.warn("The browser's folder could not be removed. The next run tries again.");
        }
    }

    /// Its exit status, if there is a program and it does exit.
    async fn stop(&self, program: Option<&impl Child>) -> Option<u8> {
        let program = program?;
        program.terminate();
        if self.host().within(STEP_TIMEOUT, program.exited()).await.is_none() {
            program.kill();
        }
        self.host().within(STEP_TIMEOUT, program.exited()).await
    }

    /// Does nothing if the store has this state already.
    async fn save_device(&self) -> Result<(), SaveError> {
        let (Some(daemon), Some(device)) = (self.daemon(), self.device.get()) else {
            return Ok(());
        };
        let state = SecretSlice::from(daemon.state()?);
        if locked(&device.saved)
            .as_ref()
            .is_some_and(|saved| saved.expose_secret() == state.expose_secret())
        {
            return Ok(());
        }
        let sealed = device.vault.seal(self.host(), device.route.place(), state.expose_secret());
        let replace = |route: &mut Option<StoredRoute>| {
            route.iter_mut().for_each(|route| route.secret = Some(sealed.clone()));
        };
        // Until this write is confirmed, what the store has is unknown.
        *locked(&device.saved) = None;
        self.leases.write(&device.route.id.key(), replace).await?;
        *locked(&device.saved) = Some(state);
        Ok(())
    }

    /// When the lease is running out, the stop waits for nothing.
    async fn while_leased<T: Send>(
        &self,
        limit: Duration,
        step: impl Future<Output = T> + Send,
    ) -> Option<T> {
        unless(self.leases.term.lapse(self.host()), self.host().within(limit, step)).await.ok()?
    }

    fn host(&self) -> &'a H {
        self.runs.host()
    }
}

impl TeardownReport {
    fn warn(&mut self, warning: &str) {
        self.warnings.push(warning.to_owned());
    }
}

fn succeeded<E>(in_time: Option<Result<(), E>>) -> bool {
    in_time.is_some_and(|outcome| outcome.is_ok())
}
