//! The ways in which an operator changes a profile. Each can be applied twice without harm.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::cookies::CookieFile;
use super::{Attachment, Credential, Login, Mark, Profile, Totp};
use crate::policy::{Origin, Scheme};

const MAX_ATTACHED_MIB: usize = 16;

/// One change to a profile.
#[derive(Deserialize, Serialize)]
#[expect(missing_docs, reason = "the names are those of the `profile` commands")]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Change {
    /// Replaces the cookies of these sites with those in a file's text.
    Cookies {
        sites: Vec<Origin>,
        text: String,
    },
    Password {
        page: Url,
        user: String,
        password: String,
    },
    Totp {
        site: Origin,
        key: String,
    },
    Credential {
        name: String,
        credential: Credential,
    },
    Marks(Vec<Mark>),
    Attach {
        name: String,
        bytes: Attachment,
    },
    Detach(String),
    /// Removes a site, and all that is kept for it.
    Forget(Origin),
}

impl Change {
    /// The error says what is wrong, and quotes no secret.
    pub(crate) fn apply(&self, profile: &mut Profile, since_epoch: Duration) -> Result<(), String> {
        match self {
            Self::Cookies { sites, text } => {
                let file = CookieFile::parse(text)?;
                require(!sites.is_empty(), "choose the sites whose cookies are kept")?;
                profile.cookies.retain(|old| !sites.iter().any(|site| old.is_for(site)));
                for site in sites {
                    let mut own = file.of_site(site, since_epoch)?;
                    // Sites that differ only in port or scheme share cookies.
                    own.retain(|cookie| !profile.cookies.contains(cookie));
                    profile.cookies.append(&mut own);
                    choose(profile, site);
                }
            }
            Self::Password { page, user, password } => {
                let site = Origin::of_url(page.as_str()).map_err(|refusal| refusal.to_string())?;
                require_private(&site)?;
                require(
                    is_line(user) && is_line(password),
                    "a user name and a password are each one line of text",
                )?;
                let logins = &mut profile.secrets.logins;
                let earlier = logins.extract_if(.., |login| login.site == site).last();
                require(
                    earlier.as_ref().is_none_or(|it| it.totp.is_none() || it.user == *user),
                    "the site's key for one-time codes is another user's, and would be lost; check the user's spelling, or `forget` the site first",
                )?;
                let totp = earlier.and_then(|login| login.totp);
                logins.push(Login {
                    site: site.clone(),
                    page: page.clone(),
                    user: user.clone(),
                    password: password.clone(),
                    totp,
                });
                choose(profile, &site);
            }
            Self::Totp { site, key } => {
                let login = profile.secrets.logins.iter_mut().find(|login| login.site == *site);
                login.ok_or(format!("add the password for {site} first"))?.totp =
                    Some(Totp::parse(key)?);
            }
            Self::Credential { name, credential } => {
                require(is_line(name), "a credential's name is one line of text")?;
                require_private(&credential.site).and(credential.check())?;
                profile.secrets.credentials.insert(name.clone(), credential.clone());
                choose(profile, &credential.site);
            }
            Self::Marks(marks) => {
                require(!marks.is_empty(), "no value was given").and(Mark::check_all(marks))?;
                let values =
                    std::collections::BTreeSet::from_iter(marks.iter().map(|mark| &mark.value));
                profile.secrets.marks.retain(|old| !values.contains(&old.value));
                profile.secrets.marks.extend(marks.iter().cloned());
                Mark::check_all(&profile.secrets.marks)?;
            }
            Self::Attach { name, bytes } => {
                require(is_line(name), "a file's name is one line of text")?;
                profile.files.insert(name.clone(), bytes.clone());
                let total: usize = profile.files.values().map(|file| file.0.len()).sum();
                require(
                    total <= MAX_ATTACHED_MIB << 20,
                    "a profile's files hold at most 16 MiB in all",
                )?;
            }
            Self::Detach(name) => drop(profile.files.remove(name)),
            Self::Forget(site) => {
                let others =
                    Vec::from_iter(profile.sites.iter().filter(|&other| other != site).cloned());
                profile.narrow_to(&others);
            }
        }
        Ok(())
    }

    /// Whether it would remove something that the profile does not have, as after a typo.
    pub(crate) fn misses(&self, profile: &Profile) -> bool {
        match self {
            Self::Detach(name) => !profile.files.contains_key(name),
            Self::Forget(site) => !profile.sites.contains(site),
            _ => false,
        }
    }
}

fn choose(profile: &mut Profile, site: &Origin) {
    if !profile.sites.contains(site) {
        profile.sites.push(site.clone());
    }
}

fn require_private(site: &Origin) -> Result<(), String> {
    let is_local =
        site.addresses_without_lookup().first().is_some_and(|address| address.ip().is_loopback());
    require(
        site.scheme() == Scheme::Https || is_local,
        "a secret is sent only to an https site, or to loopback",
    )
}

pub(super) fn is_line(text: &str) -> bool {
    !text.is_empty() && text.len() <= 16 * 1024 && !text.contains(char::is_control)
}

pub(super) fn require(holds: bool, advice: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| advice.to_owned())
}
