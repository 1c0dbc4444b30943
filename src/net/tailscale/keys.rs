//! Mints the one auth key of a run from an OAuth client (TUN-4). The daemon gets only that key.

use std::io;
use std::time::{Duration, SystemTime};

use secrecy::{ExposeSecret, SecretSlice, SecretString};
use serde_json::{Value, json};

use super::quote::quote;
use crate::failure::{Failure, Kind};
use crate::host::{Host, System};
use crate::net::http::{Answer, Client, message};
use crate::policy::Origin;

/// It bounds when the key can register a node, not how long that node runs.
const KEY_SECONDS: u32 = 300;

pub(crate) struct OauthClient<'a> {
    pub(crate) api: Origin,
    pub(crate) id: &'a str,
    pub(crate) secret: SecretSlice<u8>,
    pub(crate) tags: &'a [String],
}

struct ApiAnswer {
    status: u16,
    body: Value,
    retry_after: Option<Duration>,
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
        let answer = self.post(host, connect(), "oauth/token", fields, &form).await?;
        let token = match answer.status {
            200 => self.secret_in(&answer.body["access_token"])?,
            400 | 401 | 403 => return Err(self.quoting(&answer, "", self.rejected())),
            _ => return Err(self.quoting(&answer, "", self.failed_with(&answer))),
        };
        let reusable = false;
        let ephemeral = true;
        let seconds = KEY_SECONDS;
        let device = json!({ "reusable": reusable, "ephemeral": ephemeral, "preauthorized": true, "tags": self.tags });
        let terms = json!({ "capabilities": { "devices": { "create": device } }, "expirySeconds": seconds });
        let fields = format!(
            "Content-Type: application/json\r\nAuthorization: Bearer {}\r\n",
            token.expose_secret()
        );
        let answer =
            self.post(host, connect(), "tailnet/-/keys", &fields, &terms.to_string()).await?;
        let failure = match answer.status {
            200 => return self.secret_in(&answer.body["key"]),
            400 => Kind::TagNotPermitted.because(format_args!(
                "The OAuth client {} may not make a key for {}. Give the route exactly the client's tags, or tags that those own.",
                self.id,
                self.tags.join(", ")
            )),
            401 | 403 => self.rejected(),
            _ => self.failed_with(&answer),
        };
        Err(self.quoting(&answer, token.expose_secret(), failure))
    }

    async fn post<H: Host>(
        &self,
        host: &H,
        connecting: impl Future<Output = io::Result<H::Stream>>,
        path: &str,
        fields: &str,
        body: &str,
    ) -> Result<ApiAnswer, Failure> {
        let request =
            message(&format!("POST /api/v2/{path}"), self.api.authority(), fields, body.as_bytes());
        let asking = async {
            let stream = connecting.await?;
            Client::to(&self.api, &stream, || host.system().tls())?.ask(&request).await
        };
        let answer = asking.await.map_err(|error| self.unavailable(error))?;
        Ok(ApiAnswer {
            status: answer.status,
            body: serde_json::from_slice(&answer.body).unwrap_or_default(),
            retry_after: retry_after(&answer, host.date()),
        })
    }

    /// Adds the API's own explanation, which may repeat the secret or the `token` that it was sent.
    fn quoting(&self, answer: &ApiAnswer, token: &str, failure: Failure) -> Failure {
        // The last two are OAuth's names for it.
        let names = ["message", "error_description", "error"];
        let Some(said) = names.iter().find_map(|name| answer.body[name].as_str()) else {
            return failure;
        };
        let secret = String::from_utf8_lossy(self.secret.expose_secret());
        let said = quote(said, &[&secret, token]);
        let quoted =
            failure.reason.because(format_args!("{} The API says: {said}", failure.message));
        Failure { retry_after: failure.retry_after, ..quoted }
    }

    fn failed_with(&self, answer: &ApiAnswer) -> Failure {
        let mut cause = format!("status {}", answer.status);
        if let Some(pause) = answer.retry_after {
            cause += &format!(", and it asks for a pause of {}", humantime::format_duration(pause));
        }
        Failure { retry_after: answer.retry_after, ..self.unavailable(cause) }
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

fn retry_after(answer: &Answer, now: SystemTime) -> Option<Duration> {
    // The server's own date, because this machine's may be wrong.
    let sent = answer.field("date").and_then(|date| httpdate::parse_http_date(&date).ok());
    pause_until(&answer.field("retry-after")?, sent.unwrap_or(now))
}

/// `value` is a number of seconds or a date (RFC 9110, section 10.2.3).
fn pause_until(value: &str, now: SystemTime) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let pause = httpdate::parse_http_date(value).ok()?.duration_since(now).ok()?;
    Some(Duration::from_secs(pause.as_secs_f64().ceil() as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_millis(60_500);
        for (value, seconds) in [
            ("7", Some(7)),
            ("Thu, 01 Jan 1970 00:01:20 GMT", Some(20)),
            ("Thu, 01 Jan 1970 00:00:20 GMT", None),
            ("-7", None),
        ] {
            assert_eq!(pause_until(value, now), seconds.map(Duration::from_secs), "{value}");
        }
    }
}
