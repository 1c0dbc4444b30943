//! Mints the one auth key of a run from an OAuth client (TUN-4). The daemon gets only that key.

use std::io;

use secrecy::{ExposeSecret, SecretSlice, SecretString};
use serde_json::{Value, json};

use crate::failure::{Failure, Kind};
use crate::host::{Host, System};
use crate::http::{Client, message};
use crate::policy::Origin;

/// It bounds when the key can register a node, not how long that node runs.
const KEY_SECONDS: u32 = 300;

pub(crate) struct OauthClient<'a> {
    pub(crate) api: Origin,
    pub(crate) id: &'a str,
    pub(crate) secret: SecretSlice<u8>,
    pub(crate) tags: &'a [String],
}

impl OauthClient<'_> {
    /// `connect` reaches the API, which is a service of the operator's choosing.
    pub(crate) async fn mint_key<H: Host, F: Future<Output = io::Result<H::Stream>>>(
        &self,
        host: &H,
        connect: impl Fn() -> F,
    ) -> Result<SecretString, Failure> {
        let form = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "client_credentials")
            .append_pair("client_id", self.id)
            .append_pair("client_secret", &String::from_utf8_lossy(self.secret.expose_secret()))
            .finish();
        let fields = "Content-Type: application/x-www-form-urlencoded\r\n";
        let token = match self.post(host, connect(), "oauth/token", fields, &form).await? {
            (200, answer) => self.secret_in(&answer["access_token"])?,
            (400 | 401 | 403, _) => return Err(self.rejected()),
            (status, _) => return Err(self.unavailable(format_args!("status {status}"))),
        };
        let (reusable, ephemeral, seconds) = (false, true, KEY_SECONDS);
        let device = json!({ "reusable": reusable, "ephemeral": ephemeral, "preauthorized": true, "tags": self.tags });
        let terms = json!({ "capabilities": { "devices": { "create": device } }, "expirySeconds": seconds });
        let fields = format!(
            "Content-Type: application/json\r\nAuthorization: Bearer {}\r\n",
            token.expose_secret()
        );
        match self.post(host, connect(), "tailnet/-/keys", &fields, &terms.to_string()).await? {
            (200, answer) => self.secret_in(&answer["key"]),
            (400, _) => Err(Kind::TagNotPermitted.because(format_args!(
                "The OAuth client {} may not make a key for {}. Give the route exactly the client's tags, or tags that those own.",
                self.id,
                self.tags.join(", ")
            ))),
            (401 | 403, _) => Err(self.rejected()),
            (status, _) => Err(self.unavailable(format_args!("status {status}"))),
        }
    }

    async fn post<H: Host>(
        &self,
        host: &H,
        connecting: impl Future<Output = io::Result<H::Stream>>,
        path: &str,
        fields: &str,
        body: &str,
    ) -> Result<(u16, Value), Failure> {
        let request =
            message(&format!("POST /api/v2/{path}"), self.api.authority(), fields, body.as_bytes());
        let asking = async {
            let stream = connecting.await?;
            Client::to(&self.api, &stream, || host.system().tls())?.ask(&request).await
        };
        let answer = asking.await.map_err(|error| self.unavailable(error))?;
        Ok((answer.status, serde_json::from_slice(&answer.body).unwrap_or_default()))
    }

    fn secret_in(&self, value: &Value) -> Result<SecretString, Failure> {
        let is_token =
            |text: &&str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        let token = value.as_str().filter(is_token);
        token.map(Into::into).ok_or_else(|| self.unavailable("an answer with no key in it"))
    }

    fn rejected(&self) -> Failure {
        Kind::AuthFailed.because(format_args!(
            "Tailscale rejects the OAuth client {}. Check that it exists and may write `auth_keys`, then add the route again.",
            self.id
        ))
    }

    pub(crate) fn unavailable(&self, cause: impl std::fmt::Display) -> Failure {
        Kind::Unavailable.because(format_args!(
            "Tailscale's API at {} gave no key ({cause}). Try again later.",
            self.api
        ))
    }
}
