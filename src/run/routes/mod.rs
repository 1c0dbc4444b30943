//! The stored routes: adding, listing and removing them (TUN-6).

mod stored;
mod terms;

use std::sync::Arc;

pub(crate) use stored::StoredRoute;
pub use terms::{RouteTerms, Via};

use super::change_error::ChangeError;
use super::name::{Name, RouteId};
use crate::failure::{Failure, Kind};
use crate::host::Host;
use crate::policy::Origin;
use crate::store::lease::Leased;
use crate::store::liveness::Liveness;
use crate::store::records::{Records, StoreError};
use crate::store::vault::Vault;

const MAX_LISTED: u32 = 100_000;

pub(crate) struct RouteStore<H: Host> {
    host: H,
    records: Arc<Records<H>>,
    liveness: Arc<Liveness<H>>,
}

/// A removed route leaves its record behind, empty, so that no late write can bring it back.
type Entry = Leased<Option<StoredRoute>>;

impl<H: Host> RouteStore<H> {
    pub(super) fn new(host: H, records: Arc<Records<H>>, liveness: Arc<Liveness<H>>) -> Self {
        Self { host, records, liveness }
    }

    pub(super) async fn get(&self, id: &RouteId) -> Result<StoredRoute, Failure> {
        let entry: Entry = self.records.read(&id.key()).await?;
        entry.content.filter(|route| route.is_at(id)).ok_or_else(|| unknown(id))
    }

    /// Of every owner, in order.
    pub(crate) async fn list(&self) -> Result<Vec<StoredRoute>, StoreError> {
        let entries: Vec<Entry> = self.records.list(RouteId::PREFIX, MAX_LISTED).await?;
        Ok(entries.into_iter().rev().filter_map(|entry| entry.content).collect())
    }

    /// `vault` is awaited only if the route has a secret.
    pub(super) async fn add(
        &self,
        terms: RouteTerms,
        vault: impl Future<Output = Result<Vault, Failure>>,
    ) -> Result<StoredRoute, ChangeError> {
        terms.check().map_err(|advice| ChangeError::Invalid(advice.to_owned()))?;
        let RouteTerms { name, owner, via, secret, locale } = terms;
        let serial = self.host.random() as u32;
        let mut route =
            StoredRoute { id: RouteId { owner, name }, serial, via, locale, secret: None };
        if let Some(secret) = secret {
            let vault = vault.await?;
            route.secret = Some(vault.seal(&self.host, route.place(), secret.as_bytes()));
        }
        let add = |entry: &mut Entry, _| match &entry.content {
            Some(other) if other.serial != serial => Err(ChangeError::Exists),
            _ => {
                entry.content.get_or_insert_with(|| route.clone());
                Ok(())
            }
        };
        self.records.update(&route.id.key(), add).await?;
        Ok(route)
    }

    pub(super) async fn remove(&self, id: &RouteId) -> Result<StoredRoute, ChangeError> {
        let route = self.get(id).await?;
        let remove = |entry: &mut Entry, now| {
            entry.evict(now, &self.liveness);
            if let Some(other_holder) = entry.other_holder(now) {
                return Err(ChangeError::InUse(other_holder));
            }
            entry.content.take_if(|stored| stored.serial == route.serial);
            Ok(())
        };
        self.records.update(&id.key(), remove).await?;
        Ok(route)
    }

    /// The owner's only route. Never `direct`: a store that is empty by mistake must not send a run
    /// out from this machine.
    pub(super) async fn only_one_of(&self, owner: &Name) -> Result<Name, Failure> {
        let routes = self.list().await?;
        let own = routes.iter().filter(|route| route.id.owner == *owner);
        match Vec::from_iter(own.map(|route| &route.id.name))[..] {
            [only] => Ok(only.clone()),
            [] => Err(Kind::UnknownRoute.because(
                "There is no route. Add one with `egress-gateway route add`, or leave from this machine with `--route direct`.",
            )),
            ref several => Err(Kind::UnknownRoute.because(format_args!(
                "Choose a route with --route: {} or direct.",
                Vec::from_iter(several.iter().map(|name| name.as_str())).join(", ")
            ))),
        }
    }
}

pub(super) fn endpoint(text: &str) -> Result<Origin, Failure> {
    Origin::exactly(text).ok_or_else(|| {
        Kind::Misconfigured.because("The stored route is damaged. Remove it and add it again.")
    })
}

pub(super) fn unknown(id: &RouteId) -> Failure {
    Kind::UnknownRoute.because(format_args!(
        "The owner {} has no route called {}. See `egress-gateway route list`.",
        id.owner, id.name
    ))
}
