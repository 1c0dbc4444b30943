//! A secret for one field of one site's requests, tied to the operations that may use it (DAT-4).

use serde::{Deserialize, Serialize};
use url::Url;

use super::change::{is_line, require};
use crate::net::http::is_token;
use crate::policy::Origin;

/// An API token, with the requests that may carry it.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Credential {
    /// The one origin that gets it.
    pub site: Origin,
    /// The methods that may use it.
    pub methods: Vec<String>,
    /// It covers this path and those below it.
    pub path: String,
    /// The header that carries it.
    pub field: String,
    /// Such as `Bearer`.
    pub scheme: Option<String>,
    /// The token itself.
    pub secret: String,
}

impl Credential {
    pub(super) fn check(&self) -> Result<(), String> {
        require(
            !self.methods.is_empty() && self.methods.iter().all(|method| is_token(method)),
            "a credential needs its methods, such as GET",
        )?;
        require(self.path.starts_with('/'), "a credential's path starts with /")?;
        require(
            is_token(&self.field) && self.scheme.as_deref().is_none_or(is_token),
            "a field's name and a scheme are each one word",
        )?;
        let frames = ["connection", "content-length", "host", "transfer-encoding"]
            .contains(&&*self.field.to_ascii_lowercase());
        require(!frames, "that header frames the request, and cannot carry a credential")?;
        require(is_line(&self.secret), "the secret must be one line of text")
    }

    /// The URL has been parsed, so its path has no dot segments, and is the one that is sent.
    pub(crate) fn covers(&self, method: &str, origin: &Origin, url: &Url) -> bool {
        let is_below = url.path().strip_prefix(&self.path).is_some_and(|rest| {
            rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/')
        });
        // Some servers decode first, or drop what follows a semicolon, and only then resolve dots.
        let path = url.path().to_ascii_lowercase();
        let is_plain = self.path == "/"
            || !["%2f", "%5c", "%25", "%3b", ";"].iter().any(|trick| path.contains(trick));
        self.site == *origin
            && self.methods.iter().any(|own| own.eq_ignore_ascii_case(method))
            && is_below
            && is_plain
    }

    /// The one place where it becomes a secret.
    pub(crate) fn field(&self) -> (String, String) {
        let value = self
            .scheme
            .iter()
            .chain([&self.secret])
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(" ");
        (self.field.clone(), value)
    }

    pub(super) fn described(&self) -> serde_json::Value {
        serde_json::json!({ "site": self.site, "methods": self.methods, "path": self.path })
    }
}
