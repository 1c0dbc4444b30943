//! Seals secrets for the store with AES-256-GCM, under a master key from a file or a command (VLT-1).

use std::io;
use std::path::PathBuf;

use data_encoding::BASE64;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce};
use ring::hkdf::{HKDF_SHA256, Salt};
use secrecy::{ExposeSecret, SecretSlice};
use serde::{Deserialize, Serialize};

use crate::config::MasterKey;
use crate::host::{Host, System};

const DEFAULT_FILE: &str = "master.key";
const MIN_KEY_LEN: usize = 32;

/// It has no `Debug`, so that its key cannot be printed by accident.
pub(crate) struct Vault(LessSafeKey);

/// A nonce, the encrypted bytes and their tag, in base64.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Sealed(String);

/// Bytes under a key of their own, and that key under the master key.
#[derive(Deserialize, Serialize)]
pub(crate) struct Envelope {
    key: Sealed,
    content: Sealed,
}

/// What a secret belongs to. Sealed for one place, it opens in no other (TUN-5).
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) owner: &'a str,
    pub(crate) name: &'a str,
    /// Where it is sent, so that editing the store cannot redirect it.
    pub(crate) service: &'a str,
}

impl Vault {
    pub(crate) async fn unlock(host: &impl Host, source: &MasterKey) -> io::Result<Self> {
        let read = |path: PathBuf| {
            let own = host.clone();
            // It may be a pipe, or on a network's file system.
            host.system().unblock(move || named(path.display(), own.read_file(&path)))
        };
        let secret = SecretSlice::from(match source {
            MasterKey::Usual => read(host.system().data_folder()?.join(DEFAULT_FILE)).await?,
            MasterKey::File(path) => read(path.clone()).await?,
            MasterKey::Command(command) => {
                named(&command[0], host.system().output_of(command).await)?
            }
        });
        Self::from_secret(secret.expose_secret())
    }

    /// Makes the usual key file, unless there is one.
    pub(crate) fn make_usual_key(host: &impl Host) -> io::Result<()> {
        let path = host.system().data_folder()?.join(DEFAULT_FILE);
        let key = new_key(host);
        match host.system().create_file(&path, format!("{key}\n").as_bytes()) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            made => named(path.display(), made),
        }
    }

    /// Text is the same key however an editor or a shell has ended it.
    fn from_secret(secret: &[u8]) -> io::Result<Self> {
        let secret = str::from_utf8(secret)
            .map_or(secret, |text| text.trim_start_matches('\u{feff}').trim().as_bytes());
        if secret.len() < MIN_KEY_LEN {
            return Err(io::Error::other(format!("it is shorter than {MIN_KEY_LEN} bytes")));
        }
        let master = Salt::new(HKDF_SHA256, b"egress-gateway").extract(secret);
        let key = master.expand(&[b"routes"], &AES_256_GCM).expect("one key is a short output");
        Ok(Self(LessSafeKey::new(key.into())))
    }

    pub(crate) fn seal(&self, host: &impl Host, place: Place<'_>, secret: &[u8]) -> Sealed {
        let nonce = std::array::from_fn(|_| host.random() as u8);
        let mut bytes = secret.to_vec();
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), place.aad(), &mut bytes)
            .expect("a secret is far below the cipher's limit");
        Sealed(BASE64.encode(&[&nonce, &bytes[..]].concat()))
    }

    pub(crate) fn seal_apart(&self, host: &impl Host, place: Place<'_>, secret: &[u8]) -> Envelope {
        let key = new_key(host);
        let own = Self::from_secret(key.as_bytes()).expect("it is long enough");
        Envelope {
            key: self.seal(host, place, key.as_bytes()),
            content: own.seal(host, place, secret),
        }
    }

    pub(crate) fn open_apart(
        &self,
        place: Place<'_>,
        envelope: &Envelope,
    ) -> Option<SecretSlice<u8>> {
        Self::from_secret(self.open(place, &envelope.key)?.expose_secret())
            .ok()?
            .open(place, &envelope.content)
    }

    /// `None` if it was sealed under another key or for another place, or has been changed.
    pub(crate) fn open(&self, place: Place<'_>, sealed: &Sealed) -> Option<SecretSlice<u8>> {
        let mut bytes = BASE64.decode(sealed.0.as_bytes()).ok()?;
        let (nonce, _) = bytes.split_first_chunk::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let length = self.0.open_within(nonce, place.aad(), &mut bytes, NONCE_LEN..).ok()?.len();
        bytes.truncate(length);
        Some(bytes.into())
    }
}

impl Place<'_> {
    fn aad(self) -> Aad<String> {
        Aad::from([self.owner, self.name, self.service].join("\0"))
    }
}

fn new_key(host: &impl Host) -> String {
    host.random_text() + &host.random_text()
}

fn named<T>(name: impl std::fmt::Display, result: io::Result<T>) -> io::Result<T> {
    result.map_err(|error| io::Error::new(error.kind(), format!("{name}: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "0123456789abcdef0123456789abcdef";
    const HOME: Place = Place { owner: "ops", name: "home", service: "device" };

    /// Sealed by another implementation of HKDF and AES-GCM, so it also pins the stored format.
    fn sealed() -> Sealed {
        Sealed("Tj2mFRkIzFKhCpekE3lTxv5EGuoOT3h/+5fgAZxo/zIyV9K+Yz8n".to_owned())
    }

    fn opened(key: &str, place: Place<'_>) -> Option<Vec<u8>> {
        let secret = Vault::from_secret(key.as_bytes()).unwrap().open(place, &sealed())?;
        Some(secret.expose_secret().to_vec())
    }

    #[test]
    fn secret_opens_only_under_its_key_and_in_its_place() {
        for key in [KEY.to_owned(), format!("{KEY}\n"), format!("\u{feff}{KEY}\r\n")] {
            assert_eq!(opened(&key, HOME).unwrap(), b"device keys");
        }
        assert_eq!(opened(&KEY.replace('0', "1"), HOME), None);
        for place in [
            Place { owner: "other", ..HOME },
            Place { name: "office", ..HOME },
            Place { service: "elsewhere", ..HOME },
        ] {
            assert_eq!(opened(KEY, place), None);
        }
    }

    #[test]
    fn short_key_is_refused() {
        let error = Vault::from_secret(b"hunter2\n").err().unwrap();
        assert_eq!(error.to_string(), "it is shorter than 32 bytes");
    }
}
