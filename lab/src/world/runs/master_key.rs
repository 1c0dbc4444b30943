//! The master key, as a command prints it or a file holds it.

use std::collections::BTreeSet;
use std::path::Path;

use egress_gateway::host::System;

use super::{World, noted};
use crate::net::sim::Process;
use crate::scenario::VaultFault;
use crate::trace::RunEvent;

pub(super) const MASTER_KEY: &str = "master-key-0f3a9c41d27be8650f3a9c41d27be865";
/// It is just long enough, and no text, so the white space at its ends is a part of it.
const BINARY_KEY: &[u8; MIN_LENGTH] = b" \xff\xc3\xa9-master-key-0f3a9c41d27be8\x80\n";
const MIN_LENGTH: usize = 32;

/// The key that there is in this state, if it is one that will do.
pub(crate) fn master_key(state: VaultFault) -> Option<Vec<u8>> {
    match state {
        VaultFault::Working | VaultFault::WithLineEnd => Some(MASTER_KEY.into()),
        VaultFault::OtherKey => Some(MASTER_KEY.to_uppercase().into()),
        VaultFault::ShortestKey => Some(MASTER_KEY[..MIN_LENGTH].into()),
        VaultFault::BinaryKey => Some(BINARY_KEY.into()),
        VaultFault::Failing | VaultFault::Hanging | VaultFault::ShortKey => None,
    }
}

/// What the command prints or the file holds, if anything.
pub(super) fn as_written(state: VaultFault) -> Option<Vec<u8>> {
    match state {
        VaultFault::ShortKey => Some(format!("{}\n", &MASTER_KEY[..MIN_LENGTH - 1]).into()),
        VaultFault::WithLineEnd => Some(format!("\u{feff}{MASTER_KEY}\r\n").into()),
        _ => master_key(state),
    }
}

impl World {
    /// Brings the file on one machine up to date, if there is such a file by now.
    pub(super) fn write_key_file(&self, on: &Process) -> Result<(), &'static str> {
        let Some(path) = self.plan.key_file else { return Ok(()) };
        if self.plan.makes_master_key() && !self.state().has_made_key {
            return Ok(());
        }
        let state = self.state().vault_fault;
        let Some(bytes) = as_written(state) else {
            return on.remove_folder(Path::new(path)).map_err(|_| "the key's file stays");
        };
        let text = String::from_utf8(bytes).map_err(|_| "only a command gives a binary key")?;
        on.machine().write_file(path, text);
        Ok(())
    }

    /// The file gets the lab's key in place of the gateway's, so that the model can open secrets.
    pub(super) fn make_key_file(&self, maker: &Process, path: &Path, bytes: &[u8]) {
        let key = bytes.trim_ascii();
        let is_random = key.len() >= MIN_LENGTH && BTreeSet::from_iter(key).len() >= 8;
        let values = [("path", path.display().to_string()), ("random", is_random.to_string())];
        maker.note(noted("master key", values.map(|(name, value)| (name, Some(value)))));
        self.state().has_made_key = true;
        if let Err(why) = self.write_key_file(maker) {
            maker.note(RunEvent::NotApplicable(why.to_owned()));
        }
    }
}
