//! The stored login profiles. Each part of each is sealed under a random key of its own (VLT-1).

use std::sync::Arc;

use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::change_error::ChangeError;
use super::name::Name;
use crate::agent::profile::{Change, Profile};
use crate::failure::{Failure, Kind};
use crate::host::Host;
use crate::policy::Origin;
use crate::store::records::{Records, StoreError};
use crate::store::vault::{Envelope, Place, Vault};

const PREFIX: &str = "logins/";
const MAX_LISTED: u32 = 100_000;

pub(crate) struct ProfileStore<H: Host> {
    host: H,
    records: Arc<Records<H>>,
}

#[derive(Default, Deserialize, Serialize)]
struct Entry {
    profile: Option<StoredProfile>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct StoredProfile {
    owner: Name,
    name: Name,
    /// What a listing shows, which then needs no master key.
    summary: Value,
    sites: Envelope,
    cookies: Envelope,
    secrets: Envelope,
    files: Envelope,
}

/// Where a profile is, whatever its record says of itself.
#[derive(Clone, Copy)]
pub(crate) struct ProfileId<'a> {
    pub(crate) owner: &'a Name,
    pub(crate) name: &'a Name,
}

impl<H: Host> ProfileStore<H> {
    pub(super) fn new(host: H, records: Arc<Records<H>>) -> Self {
        Self { host, records }
    }

    pub(super) async fn list(&self) -> Result<Vec<StoredProfile>, StoreError> {
        let entries: Vec<Entry> = self.records.list(PREFIX, MAX_LISTED).await?;
        Ok(entries.into_iter().rev().filter_map(|entry| entry.profile).collect())
    }

    /// Of every owner, without secrets.
    pub(crate) async fn described(&self) -> Result<Vec<Value>, StoreError> {
        Ok(self.list().await?.iter().map(StoredProfile::described).collect())
    }

    pub(super) async fn get(&self, id: ProfileId<'_>) -> Result<StoredProfile, Failure> {
        self.records.read::<Entry>(&id.key()).await?.profile.ok_or_else(|| id.unknown())
    }

    /// The first change makes the profile.
    pub(super) async fn change(
        &self,
        id: ProfileId<'_>,
        change: &Change,
        vault: &Vault,
    ) -> Result<Value, ChangeError> {
        let opened = |entry: &Entry| {
            entry.profile.as_ref().map_or(Ok(Profile::default()), |it| it.open(vault, id))
        };
        if change.misses(&opened(&self.records.read(&id.key()).await?)?) {
            return Err(ChangeError::Invalid("the profile has no such file or site".to_owned()));
        }
        let apply = |entry: &mut Entry, now| {
            let mut profile = opened(entry)?;
            change.apply(&mut profile, now).map_err(ChangeError::Invalid)?;
            entry.profile = Some(StoredProfile::seal(&self.host, vault, id, &profile));
            Ok::<_, ChangeError>(())
        };
        let entry = self.records.update(&id.key(), apply).await?;
        Ok(json!(entry.profile.as_ref().map(StoredProfile::described)))
    }

    pub(crate) async fn remove(&self, id: ProfileId<'_>) -> Result<(), Failure> {
        self.get(id).await?;
        let remove = |entry: &mut Entry, _| {
            entry.profile = None;
            Ok(())
        };
        self.records.update(&id.key(), remove).await.map(drop)
    }
}

impl StoredProfile {
    pub(super) fn check_key(&self, vault: &Vault) -> Result<(), Failure> {
        self.id().open::<Vec<Origin>>(vault, "sites", &self.sites).map(drop)
    }

    pub(super) fn key(&self) -> String {
        self.id().key()
    }

    fn id(&self) -> ProfileId<'_> {
        ProfileId { owner: &self.owner, name: &self.name }
    }

    fn seal(host: &impl Host, vault: &Vault, id: ProfileId<'_>, profile: &Profile) -> Self {
        let seal = |part, value: Value| {
            vault.seal_apart(host, id.place(part), value.to_string().as_bytes())
        };
        Self {
            owner: id.owner.clone(),
            name: id.name.clone(),
            summary: profile.described(),
            sites: seal("sites", json!(profile.sites)),
            cookies: seal("cookies", json!(profile.cookies)),
            secrets: seal("secrets", json!(profile.secrets)),
            files: seal("files", json!(profile.files)),
        }
    }

    pub(super) fn open(&self, vault: &Vault, id: ProfileId<'_>) -> Result<Profile, Failure> {
        Ok(Profile {
            sites: id.open(vault, "sites", &self.sites)?,
            cookies: id.open(vault, "cookies", &self.cookies)?,
            secrets: id.open(vault, "secrets", &self.secrets)?,
            files: id.open(vault, "files", &self.files)?,
        })
    }

    fn described(&self) -> Value {
        let mut description = self.summary.as_object().cloned().unwrap_or_default();
        description.extend([
            ("name".to_owned(), json!(self.name)),
            ("owner".to_owned(), json!(self.owner)),
        ]);
        description.into()
    }
}

impl<'a> ProfileId<'a> {
    fn key(self) -> String {
        format!("{PREFIX}{}/{}", self.owner, self.name)
    }

    /// No route's service is called what a part is, so the two cannot be swapped.
    fn place(self, part: &'a str) -> Place<'a> {
        Place { owner: self.owner.as_str(), name: self.name.as_str(), service: part }
    }

    fn open<T: DeserializeOwned>(
        self,
        vault: &Vault,
        part: &'a str,
        sealed: &Envelope,
    ) -> Result<T, Failure> {
        let bytes = vault.open_apart(self.place(part), sealed);
        bytes.and_then(|bytes| serde_json::from_slice(bytes.expose_secret()).ok()).ok_or_else(|| {
            Kind::Misconfigured.because(format_args!(
                "The profile {} was sealed under another master key or for another profile. Restore that key, or remove the profile and make it again.",
                self.name
            ))
        })
    }

    fn unknown(self) -> Failure {
        Kind::UnknownProfile.because(format_args!(
            "The owner {} has no profile called {}. See `egress-gateway profile list`.",
            self.owner, self.name
        ))
    }
}
