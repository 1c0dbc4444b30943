//! What a login profile holds, and the part of it that one run gets (VLT-1, VLT-3).
//!
//! Nothing here has `Debug`, so that no secret can be printed by accident.

mod change;
mod cookies;
mod credential;
mod totp;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

pub use change::Change;
pub(crate) use cookies::{Cookie, Jar};
pub use credential::Credential;
pub(crate) use totp::Totp;

use crate::policy::{Marks, Origin};

#[derive(Default)]
pub(crate) struct Profile {
    pub(crate) sites: Vec<Origin>,
    pub(crate) cookies: Vec<Cookie>,
    pub(crate) secrets: Secrets,
    pub(crate) files: Files,
}

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Secrets {
    pub(crate) logins: Vec<Login>,
    pub(crate) credentials: BTreeMap<String, Credential>,
    pub(crate) marks: Vec<Mark>,
}

/// By name.
pub(crate) type Files = BTreeMap<String, Attachment>;

/// A file's bytes, which JSON holds as base64.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Attachment(pub Vec<u8>);

#[derive(Deserialize, Serialize)]
pub(crate) struct Login {
    pub(crate) site: Origin,
    /// The page with the form. It is on `site`.
    pub(crate) page: Url,
    pub(crate) user: String,
    pub(crate) password: String,
    pub(crate) totp: Option<Totp>,
}

/// A sensitive value, and who may receive it.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Mark {
    /// The text to look for.
    pub value: String,
    /// The only origins that may get it.
    #[serde(default)]
    pub recipients: Vec<Origin>,
}

impl Profile {
    /// Drops every login that is not for one of `chosen`.
    pub(crate) fn narrow_to(&mut self, chosen: &[Origin]) {
        self.sites.retain(|site| chosen.contains(site));
        self.cookies.retain(|cookie| self.sites.iter().any(|site| cookie.is_for(site)));
        self.secrets.logins.retain(|login| self.sites.contains(&login.site));
        self.secrets.credentials.retain(|_, credential| self.sites.contains(&credential.site));
    }

    /// Each password and credential, with the one site that it is for.
    pub(crate) fn own_secrets(&self) -> impl Iterator<Item = (&str, &Origin)> {
        let passwords =
            self.secrets.logins.iter().map(|login| (login.password.as_str(), &login.site));
        passwords.chain(self.secrets.credentials.values().map(|it| (it.secret.as_str(), &it.site)))
    }

    /// All that an agent or a listing may know of it (VLT-2).
    pub(crate) fn described(&self) -> serde_json::Value {
        let site = |site: &Origin| {
            let login = self.login_at(site);
            serde_json::json!({
                "site": site,
                "cookies": self.cookies.iter().filter(|cookie| cookie.is_for(site)).count(),
                "user": login.map(|login| masked(&login.user)),
                "one_time_codes": login.is_some_and(|login| login.totp.is_some()),
            })
        };
        let credentials =
            self.secrets.credentials.iter().map(|(name, it)| (name.clone(), it.described()));
        serde_json::json!({
            "logins": Vec::from_iter(self.sites.iter().map(site)),
            "credentials": serde_json::Map::from_iter(credentials),
            "marks": self.secrets.marks.len(),
            "files": Vec::from_iter(self.files.keys()),
        })
    }

    /// Whether a browser shares the cookies of one of its sites with this origin. Cookies belong to
    /// a host: they know no port, and few know a scheme.
    pub(crate) fn shares_cookies_with(&self, origin: &Origin) -> bool {
        self.sites.iter().any(|own| own.host() == origin.host())
    }

    pub(crate) fn login_at(&self, site: &Origin) -> Option<&Login> {
        self.secrets.logins.iter().find(|login| login.site == *site)
    }
}

impl Mark {
    const MAX_COUNT: usize = 100_000;
    const MAX_LEN: usize = 1024;

    pub(crate) fn check_all(marks: &[Self]) -> Result<(), String> {
        if marks.len() > Self::MAX_COUNT {
            return Err(format!("at most {} values can be marked", Self::MAX_COUNT));
        }
        let unfit = marks
            .iter()
            .position(|mark| mark.value.len() > Self::MAX_LEN || !Marks::can_find(&mark.value));
        unfit.map_or(Ok(()), |index| {
            Err(format!(
                "value {} must have at least 8 letters or digits, and at most 1024 bytes",
                index + 1
            ))
        })
    }
}

impl TryFrom<String> for Attachment {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        data_encoding::BASE64
            .decode(text.as_bytes())
            .map(Self)
            .map_err(|_| "a file is given in base64")
    }
}

impl From<Attachment> for String {
    fn from(file: Attachment) -> Self {
        data_encoding::BASE64.encode(&file.0)
    }
}

/// Enough for its owner to tell two accounts apart.
fn masked(user: &str) -> String {
    let (name, domain) = user.split_at(user.rfind('@').unwrap_or(user.len()));
    let shown = String::from_iter(name.chars().take(usize::from(name.chars().count() > 2)));
    format!("{shown}***{domain}")
}
