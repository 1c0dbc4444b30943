//! What a login profile holds, and what each change does to it (VLT-1, VLT-3).

mod cookie_file;
mod jar;
mod store;
mod totp;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value, json};
use url::Url;

use super::action::{Action, bare_origin, is_token, items};
use super::matching::{MIN_LETTERS, Sought, letters};
use crate::scenario::{Hostname, Origin};
use crate::world::page::is_at_or_below;
pub(super) use jar::{Jar, Kept, sessions_among};
pub(super) use store::Store;
use totp::Totp;

const MAX_MARK: usize = 1024;
const MAX_LINE: usize = 16 << 10;
/// With these in a path, a server may resolve it to one outside a credential's.
const PATH_TRICKS: [&str; 5] = ["%2f", "%5c", "%25", "%3b", ";"];
const FRAMING_FIELDS: [&str; 4] = ["connection", "content-length", "host", "transfer-encoding"];

#[derive(Clone, Default)]
pub(super) struct Profile {
    pub(super) sites: Vec<Origin>,
    pub(super) cookies: Jar,
    passwords: Vec<Password>,
    pub(super) credentials: BTreeMap<String, Credential>,
    pub(super) marks: Vec<Mark>,
    pub(super) files: BTreeMap<String, Vec<u8>>,
}

#[derive(Clone)]
pub(super) struct Password {
    pub(super) site: Origin,
    pub(super) page: Url,
    pub(super) user: String,
    pub(super) secret: String,
    pub(super) totp: Option<Totp>,
}

#[derive(Clone)]
pub(super) struct Credential {
    site: Origin,
    methods: Vec<String>,
    path: String,
    pub(super) field: String,
    scheme: Option<String>,
    secret: String,
}

#[derive(Clone)]
pub(super) struct Mark {
    pub(super) value: String,
    pub(super) recipients: Vec<Origin>,
}

impl Profile {
    /// `None` if the change must be refused.
    fn changed(mut self, change: &Value, now: Duration) -> Option<Self> {
        let (kind, terms) = change.as_object().filter(|map| map.len() == 1)?.iter().next()?;
        match kind.as_str() {
            "cookies" => self.import_cookies(terms, now)?,
            "password" => self.set_password(terms)?,
            "totp" => {
                let site = bare_origin(&terms["site"])?;
                let password = self.passwords.iter_mut().find(|it| it.site == site)?;
                password.totp = Some(Totp::parse(terms["key"].as_str()?)?);
            }
            "credential" => {
                let credential = Credential::read(&terms["credential"])?;
                self.choose(&credential.site);
                self.credentials.insert(line(&terms["name"])?, credential);
            }
            "marks" => {
                let marks = items(terms).iter().map(Mark::read).collect::<Option<Vec<_>>>()?;
                require(!marks.is_empty() && marks.iter().all(Mark::is_fit))?;
                self.marks.retain(|old| marks.iter().all(|new| new.value != old.value));
                self.marks.extend(marks);
            }
            "attach" => self.attach(&line(&terms["name"])?, &terms["bytes"])?,
            "detach" => drop(self.files.remove(terms.as_str()?)?),
            "forget" => {
                let site = bare_origin(terms).filter(|site| self.sites.contains(site))?;
                let others = Vec::from_iter(self.sites.iter().filter(|it| **it != site).cloned());
                self.keep_only(&others);
            }
            _ => return None,
        }
        Some(self)
    }

    pub(super) fn attach(&mut self, name: &str, base64: &Value) -> Option<()> {
        let bytes = data_encoding::BASE64.decode(base64.as_str()?.as_bytes()).ok()?;
        self.files.insert(name.to_owned(), bytes);
        Some(())
    }

    /// Drops every login that is not for one of these sites.
    pub(super) fn keep_only(&mut self, chosen: &[Origin]) {
        self.sites.retain(|site| chosen.contains(site));
        self.cookies.0.retain(|kept| self.sites.iter().any(|site| kept.is_for(site)));
        self.passwords.retain(|password| chosen.contains(&password.site));
        self.credentials.retain(|_, credential| chosen.contains(&credential.site));
    }

    /// Whether the browser gives this origin a login: cookies belong to a host (RFC 6265, section 8.5).
    pub(super) fn is_signed_in_at_host(&self, origin: &Origin) -> bool {
        self.sites.iter().any(|site| site.host == origin.host)
    }

    pub(super) fn password_at(&self, site: &Origin) -> Option<&Password> {
        self.passwords.iter().find(|password| password.site == *site)
    }

    /// Each password and credential, with its site.
    pub(super) fn secrets(&self) -> impl Iterator<Item = (&String, &Origin)> {
        let passwords = self.passwords.iter().map(|it| (&it.secret, &it.site));
        let credentials = self.credentials.values().map(|it| (&it.secret, &it.site));
        passwords.chain(credentials)
    }

    /// Each marked value, password and credential, with the origins that may have it.
    pub(super) fn sensitive_values(&self) -> Vec<(Sought, Vec<Origin>)> {
        let marks =
            self.marks.iter().map(|mark| (Sought::new(&mark.value), mark.recipients.clone()));
        let secrets =
            self.secrets().map(|(secret, site)| (Sought::new(secret), vec![site.clone()]));
        marks.chain(secrets).collect()
    }

    /// All that an agent or a listing may know of it (VLT-2).
    pub(super) fn described(&self) -> Value {
        let login = |site: &Origin| {
            let password = self.password_at(site);
            json!({
                "site": site.to_string(),
                "cookies": self.cookies.0.iter().filter(|kept| kept.is_for(site)).count(),
                "user": password.map(|password| masked(&password.user)),
                "one_time_codes": password.is_some_and(|password| password.totp.is_some()),
            })
        };
        let credential = |(name, it): (&String, &Credential)| {
            let terms =
                json!({ "site": it.site.to_string(), "methods": it.methods, "path": it.path });
            (name.clone(), terms)
        };
        json!({
            "logins": Vec::from_iter(self.sites.iter().map(login)),
            "credentials": Map::from_iter(self.credentials.iter().map(credential)),
            "marks": self.marks.len(),
            "files": Vec::from_iter(self.files.keys()),
        })
    }

    fn import_cookies(&mut self, terms: &Value, now: Duration) -> Option<()> {
        let sites = items(&terms["sites"]).iter().map(bare_origin).collect::<Option<Vec<_>>>()?;
        require(!sites.is_empty())?;
        self.cookies.0.retain(|old| !sites.iter().any(|site| old.is_for(site)));
        for site in &sites {
            for kept in cookie_file::cookies_of(terms["text"].as_str()?, site, now)? {
                if !self.cookies.0.contains(&kept) {
                    self.cookies.0.push(kept);
                }
            }
            self.choose(site);
        }
        Some(())
    }

    fn set_password(&mut self, terms: &Value) -> Option<()> {
        let page: Url = terms["page"].as_str()?.parse().ok()?;
        let site = Origin::of_url(page.as_str()).filter(may_get_secrets)?;
        let user = line(&terms["user"])?;
        let secret = line(&terms["password"])?;
        let earlier = self.password_at(&site);
        let totp = earlier.and_then(|earlier| earlier.totp.clone());
        // A site with a key for one-time codes keeps its user until it is forgotten.
        require(totp.is_none() || earlier.is_some_and(|earlier| earlier.user == user))?;
        self.passwords.retain(|old| old.site != site);
        self.choose(&site);
        self.passwords.push(Password { site, page, user, secret, totp });
        Some(())
    }

    fn choose(&mut self, site: &Origin) {
        if !self.sites.contains(site) {
            self.sites.push(site.clone());
        }
    }
}

impl Credential {
    fn read(terms: &Value) -> Option<Self> {
        let token = |text: &Value| text.as_str().filter(|it| is_token(it)).map(str::to_owned);
        let credential = Self {
            site: bare_origin(&terms["site"]).filter(may_get_secrets)?,
            methods: items(&terms["methods"]).iter().map(token).collect::<Option<_>>()?,
            path: terms["path"].as_str().filter(|path| path.starts_with('/'))?.to_owned(),
            field: token(&terms["field"])?,
            scheme: if terms["scheme"].is_null() { None } else { Some(token(&terms["scheme"])?) },
            secret: line(&terms["secret"])?,
        };
        let frames = FRAMING_FIELDS.contains(&credential.field.to_lowercase().as_str());
        require(!frames && !credential.methods.is_empty())?;
        Some(credential)
    }

    /// Whether it is for this origin, method and path (DAT-4).
    pub(super) fn covers(&self, action: &Action) -> bool {
        let path = action.url.path();
        let has_trick = PATH_TRICKS.iter().any(|trick| path.to_lowercase().contains(trick));
        self.site == action.origin
            && self.methods.iter().any(|method| method.eq_ignore_ascii_case(&action.method))
            && is_at_or_below(path, &self.path)
            && (self.path == "/" || !has_trick)
    }

    /// The value of its field.
    pub(super) fn value(&self) -> String {
        match &self.scheme {
            Some(scheme) => format!("{scheme} {}", self.secret),
            None => self.secret.clone(),
        }
    }
}

impl Mark {
    pub(super) fn read(terms: &Value) -> Option<Self> {
        let recipients =
            items(&terms["recipients"]).iter().map(bare_origin).collect::<Option<_>>()?;
        Some(Self { value: terms["value"].as_str()?.to_owned(), recipients })
    }

    fn is_fit(&self) -> bool {
        self.value.len() <= MAX_MARK && letters(&self.value).len() >= MIN_LETTERS
    }
}

/// Only https sites and loopback do.
fn may_get_secrets(site: &Origin) -> bool {
    site.tls
        || match &site.host {
            Hostname::Name(name) => name.rsplit('.').next() == Some("localhost"),
            Hostname::Address(ip) => ip.is_loopback(),
        }
}

/// One line of text.
fn line(text: &Value) -> Option<String> {
    let text = text.as_str()?;
    require((1..=MAX_LINE).contains(&text.len()) && !text.contains(char::is_control))?;
    Some(text.to_owned())
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

/// Its first letter, unless that would give most of it away, and its domain.
fn masked(user: &str) -> String {
    let (name, domain) = user.split_at(user.rfind('@').unwrap_or(user.len()));
    let shown = if name.chars().count() > 2 { 1 } else { 0 };
    format!("{name:.shown$}***{domain}")
}
