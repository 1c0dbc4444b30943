//! The master key, and the secrets that the store holds under it (VLT-1).

use std::sync::Arc;

use secrecy::SecretSlice;

use super::profiles::{ProfileId, ProfileStore};
use super::routes::{RouteStore, StoredRoute};
use crate::agent::profile::Profile;
use crate::config::MasterKey;
use crate::failure::{Failure, Kind};
use crate::host::{Host, System};
use crate::state::State;
use crate::store::vault::Vault;
use crate::sync::unless;

pub(super) struct Keyring<H: Host> {
    pub(super) state: Arc<State<H>>,
    pub(super) routes: Arc<RouteStore<H>>,
    pub(super) profiles: Arc<ProfileStore<H>>,
}

impl<H: Host> Keyring<H> {
    async fn vault(&self) -> Result<Vault, Failure> {
        let host = &self.state.host;
        let settings = self.state.run_settings();
        let unlocking = host.within(settings.start, Vault::unlock(host, &settings.master_key));
        match unless(self.state.draining.wait(), unlocking).await {
            Ok(in_time) => in_time.ok_or_else(slow_master_key)?.map_err(no_master_key),
            Err(()) => Err(Kind::Cancelled.because("The gateway is stopping.")),
        }
    }

    /// The route's secret if it has one, and the vault that it opened in.
    pub(super) async fn open_secret(
        &self,
        route: &StoredRoute,
    ) -> Result<Option<(Vault, SecretSlice<u8>)>, Failure> {
        let Some(sealed) = &route.secret else { return Ok(None) };
        let vault = self.vault().await?;
        let secret = vault.open(route.place(), sealed).ok_or_else(|| {
            Kind::Misconfigured.because(format_args!(
                "The secret of the route {} was sealed under another master key or for another route. Restore that key, or remove the route and add it again.",
                route.id.name
            ))
        })?;
        Ok(Some((vault, secret)))
    }

    pub(super) async fn open_profile(&self, id: ProfileId<'_>) -> Result<Profile, Failure> {
        let stored = self.profiles.get(id).await?;
        let vault = self.vault().await?;
        let owner = id.owner.clone();
        let name = id.name.clone();
        // Its files can be large.
        let open = move || stored.open(&vault, ProfileId { owner: &owner, name: &name });
        self.state.host.system().unblock(open).await
    }

    /// One store has one master key, so a new one is made or accepted only while nothing is sealed.
    pub(super) async fn vault_for_sealing(&self) -> Result<Vault, Failure> {
        for route in self.routes.list().await? {
            let opened = self.open_secret(&route).await.map_err(needed_by(route.id.key()))?;
            if let Some((vault, _)) = opened {
                return Ok(vault);
            }
        }
        if let Some(profile) = self.profiles.list().await?.first() {
            let opened =
                self.vault().await.and_then(|vault| profile.check_key(&vault).map(|()| vault));
            return opened.map_err(needed_by(profile.key()));
        }
        if self.state.run_settings().master_key == MasterKey::Usual {
            Vault::make_usual_key(&self.state.host).map_err(no_master_key)?;
        }
        self.vault().await
    }
}

fn needed_by(record: String) -> impl FnOnce(Failure) -> Failure {
    move |Failure { reason, message, .. }| {
        reason.because(format_args!("{message} The store keeps its key while it holds {record}."))
    }
}

pub(super) fn slow_master_key() -> Failure {
    Kind::VaultUnavailable.because("The master key did not come in time. Check its command.")
}

fn no_master_key(error: std::io::Error) -> Failure {
    Kind::VaultUnavailable.because(format_args!(
        "This machine cannot get the master key ({error}). Check `master_key` under `runs`, or restore the file."
    ))
}
