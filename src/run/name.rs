//! The names of runs, routes, owners and profiles, which go into keys, paths and URLs as they are.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::policy::Caller;

const MAX_LEN: usize = 64;
const DIRECT: &str = "direct";

/// A valid name.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Name(String);

/// Routes of different owners can have one name.
#[derive(Clone, Deserialize, Serialize)]
pub struct RouteId {
    /// Whose route it is.
    pub owner: Name,
    /// What its owner calls it.
    pub name: Name,
}

impl Name {
    pub(super) fn made_up(prefix: &str, number: u64) -> Self {
        Self(format!("{prefix}-{number:016x}"))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The route that every owner has, and that leaves from the gateway's own address.
    pub(super) fn is_direct(&self) -> bool {
        self.0 == DIRECT
    }
}

/// The owner of whatever names none.
impl Default for Name {
    fn default() -> Self {
        Self(Caller::ANONYMOUS.owner.to_owned())
    }
}

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_plain =
            text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        if !is_plain || !(1..=MAX_LEN).contains(&text.len()) {
            return Err("a name is 1 to 64 ASCII letters, digits, dots, dashes and underscores");
        }
        Ok(Self(text))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl RouteId {
    pub(super) const PREFIX: &str = "route/";

    pub(super) fn key(&self) -> String {
        format!("{}{}/{}", Self::PREFIX, self.owner, self.name)
    }
}
