//! Secrets in the store: the lab's own reading of format 1, and what must be true of each (VLT-1).

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use data_encoding::BASE64;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce};
use ring::hkdf::{HKDF_SHA256, Salt};
use serde_json::Value;

use super::conditions::MOMENT;
use super::store::{PROFILES, Version, Write, text, via};
use super::timeline::Window;
use super::{Findings, History};
use crate::scenario::VaultFault;
use crate::trace::{EventKind, RunEvent, field};
use crate::world::runs::master_key;

pub(super) const PROFILE_PARTS: [&str; 4] = ["sites", "cookies", "secrets", "files"];
/// Fewer come about once in 10^10 random nonces.
const MIN_DISTINCT_BYTES: usize = 6;
/// More come about once in 10^14 pairs.
const MAX_SHARED_BYTES: usize = 6;

/// Each master key that the world can have, with the state in which it does.
static MASTER_KEYS: LazyLock<Vec<(VaultFault, Key)>> = LazyLock::new(|| {
    use VaultFault::{BinaryKey, OtherKey, ShortestKey, WithLineEnd, Working};
    let states = [Working, OtherKey, ShortestKey, BinaryKey, WithLineEnd].into_iter();
    states.filter_map(|state| Some((state, Key::of(&master_key(state)?)))).collect()
});

/// A key that seals.
pub(super) struct Key(LessSafeKey);

impl Key {
    /// A route's secret is bound to its owner, its name and the service that it is sent to.
    pub(super) fn open_route(&self, route: &Value) -> Option<Vec<u8>> {
        let service = match via(route) {
            ("proxy", terms) => &terms["url"],
            ("oauth", terms) => &terms["api"],
            (_, terms) => &terms["login_server"],
        };
        self.open(&route["secret"], [text(&route["owner"]), text(&route["name"]), text(service)])
    }

    /// The own key of one part of the profile under `key`, if that part opens with it.
    pub(super) fn open_part(&self, key: &str, profile: &Value, part: &str) -> Option<Vec<u8>> {
        let (owner, name) = key.strip_prefix(PROFILES)?.split_once('/')?;
        let place = [owner, name, part];
        let own_key = self.open(&profile[part]["key"], place)?;
        Self::of(&own_key).open(&profile[part]["content"], place)?;
        Some(own_key)
    }

    fn of(secret: &[u8]) -> Self {
        let master = Salt::new(HKDF_SHA256, b"egress-gateway").extract(secret);
        let key = master.expand(&[b"routes"], &AES_256_GCM).expect("one key is a short output");
        Self(LessSafeKey::new(key.into()))
    }

    fn open(&self, sealed: &Value, place: [&str; 3]) -> Option<Vec<u8>> {
        let mut bytes = BASE64.decode(sealed.as_str()?.as_bytes()).ok()?;
        let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        Some(self.0.open_in_place(nonce, Aad::from(place.join("\0")), rest).ok()?.to_vec())
    }
}

/// A route's secret, under whichever master key it was sealed.
pub(super) fn secret_of(route: &Value) -> Option<Vec<u8>> {
    master_keys().find_map(|key| key.open_route(route))
}

fn master_keys() -> impl Iterator<Item = &'static Key> {
    MASTER_KEYS.iter().map(|(_, key)| key)
}

pub(super) fn check(history: &History<'_>, findings: &mut Findings) {
    check_new_master_keys(history, findings);
    let mut nonces = Vec::new();
    let mut own_keys = BTreeMap::new();
    for write in &history.store.writes {
        let step = write.event.step;
        let key = write.key;
        if write.before.is_damaged() {
            findings.add(step, format!("{key} was damaged, and a gateway wrote over it"));
        }
        if write.record["format"] != 1 {
            findings.add(step, format!("{key} was written without its format version"));
        }
        let old = sealed_texts(write.before);
        let mut new = sealed_texts(Version::Sound(write.record));
        new.retain(|sealed| !old.contains(sealed));
        if new.is_empty() {
            continue;
        }
        findings.require(step, is_bound(write, &mut own_keys));
        for sealed in new {
            findings.require(
                step,
                has_fresh_nonce(sealed, &mut nonces).map_err(|why| format!("in {key}, {why}")),
            );
        }
    }
}

impl History<'_> {
    /// Each master key that its command gave in a window.
    pub(super) fn master_keys(&self, window: Window) -> impl Iterator<Item = &'static Key> {
        let key_in = |state: &VaultFault| MASTER_KEYS.iter().find(|(own, _)| own == state);
        self.conditions.vault.during(window).filter_map(key_in).map(|(_, key)| key)
    }
}

/// One store has one master key, so a gateway makes its own only while nothing is sealed.
fn check_new_master_keys(history: &History<'_>, findings: &mut Findings) {
    for event in &history.events {
        let EventKind::Run(gateway, RunEvent::Noted { subject: "master key", fields }) =
            &event.kind
        else {
            continue;
        };
        let is_default = history.world.makes_master_key()
            && field(fields, "path").as_deref() == history.world.key_file;
        if !is_default || field(fields, "random").as_deref() != Some("true") {
            findings.add(event.step, format!("a master key was made, with {fields:?}"));
        }
        // The gateway looked at the store a moment before.
        let before = Window::new(event.at.saturating_sub(MOMENT), event.at);
        let mut records = history.store.under("");
        let sealed = records.find(|(_, versions)| {
            versions.during(before).all(|version| !sealed_texts(*version).is_empty())
        });
        if let Some((key, _)) = sealed
            && !history.machine(*gateway).has_store_trouble(before)
        {
            findings.add(event.step, format!("a master key was made, and {key} needs the old one"));
        }
    }
}

fn sealed_texts(version: Version<'_>) -> Vec<&str> {
    let mut sealed = Vec::from_iter(version.route().map(|route| &route["secret"]));
    if let Some(profile) = version.profile() {
        for part in PROFILE_PARTS {
            sealed.extend([&profile[part]["key"], &profile[part]["content"]]);
        }
    }
    sealed.into_iter().filter_map(Value::as_str).collect()
}

/// `own_keys` has the record and the part that each key of a profile's part has been seen in.
fn is_bound<'a>(
    write: &Write<'a>,
    own_keys: &mut BTreeMap<Vec<u8>, (&'a str, &'static str)>,
) -> Result<(), String> {
    let key = write.key;
    let version = Version::Sound(write.record);
    if let Some(route) = version.route() {
        // A device's keys are saved for the route as it was when they were opened.
        let is_saved_into_edit = write
            .before
            .route()
            .is_some_and(|old| old["secret"].is_string() && secret_of(old).is_none());
        if secret_of(route).is_none() && !is_saved_into_edit {
            return Err(format!(
                "the secret in {key} is not sealed for that route and its service"
            ));
        }
    }
    let Some(profile) = version.profile() else { return Ok(()) };
    for part in PROFILE_PARTS {
        let Some(own_key) = master_keys().find_map(|master| master.open_part(key, profile, part))
        else {
            return Err(format!(
                "the {part} in {key} are not sealed for that place, under a key of their own"
            ));
        };
        if BTreeSet::from_iter(&own_key).len() < MIN_DISTINCT_BYTES {
            return Err(format!("the key of the {part} in {key} does not look random"));
        }
        if *own_keys.entry(own_key).or_insert((key, part)) != (key, part) {
            return Err(format!("the {part} in {key} share their key with something else"));
        }
    }
    Ok(())
}

fn has_fresh_nonce(sealed: &str, earlier: &mut Vec<[u8; NONCE_LEN]>) -> Result<(), &'static str> {
    let bytes = BASE64.decode(sealed.as_bytes()).unwrap_or_default();
    let nonce = *bytes.first_chunk().ok_or("a secret is not sealed")?;
    let shared = |other: &[u8; NONCE_LEN]| nonce.iter().zip(other).filter(|(a, b)| a == b).count();
    let most_shared = earlier.iter().map(shared).max().unwrap_or(0);
    earlier.push(nonce);
    if most_shared == NONCE_LEN {
        return Err("a nonce is used for the second time");
    }
    if most_shared > MAX_SHARED_BYTES || BTreeSet::from(nonce).len() < MIN_DISTINCT_BYTES {
        return Err("a nonce does not look random");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nonce_must_be_new_and_varied() {
        let mut earlier = Vec::new();
        let mut judge = |nonce: &[u8]| has_fresh_nonce(&BASE64.encode(nonce), &mut earlier);
        assert_eq!(judge(b"abcdefghijkl"), Ok(()));
        assert_eq!(judge(b"abcdefghijkl"), Err("a nonce is used for the second time"));
        assert_eq!(judge(b"abcdefghijkm"), Err("a nonce does not look random"));
        assert_eq!(judge(b"zzzzzzzzzzzz"), Err("a nonce does not look random"));
        assert_eq!(judge(b"lkjihgfedcba"), Ok(()));
    }
}
