//! The client of a running gateway's control socket.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use egress_gateway::control::ControlError;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Stop;

pub(super) struct Socket {
    pub(super) path: PathBuf,
    pub(super) timeout: Option<Duration>,
}

impl Socket {
    /// The answer to a request with no body, such as `GET /routes`.
    pub(super) fn ask<T: DeserializeOwned>(&self, request: &str) -> Result<T, Stop> {
        self.exchange(request, "")
    }

    pub(super) fn post<T: DeserializeOwned>(
        &self,
        target: &str,
        body: &impl Serialize,
    ) -> Result<T, Stop> {
        let body = serde_json::to_string(body).map_err(Stop::cannot_work)?;
        self.exchange(&format!("POST {target}"), &body)
    }

    fn exchange<T: DeserializeOwned>(&self, request: &str, body: &str) -> Result<T, Stop> {
        let answer = self.try_exchange(request, body).map_err(|error| {
            let path = self.path.display();
            Stop::CannotWork(format!("error: no answer from a gateway at {path}: {error}"))
        })?;
        Ok(answer?)
    }

    fn try_exchange<T: DeserializeOwned>(
        &self,
        request: &str,
        body: &str,
    ) -> io::Result<Result<T, ControlError>> {
        let mut stream = UnixStream::connect(&self.path)?;
        stream.set_read_timeout(self.timeout)?;
        let length = body.len();
        let message = format!("{request} HTTP/1.0\r\nContent-Length: {length}\r\n\r\n{body}");
        stream.write_all(message.as_bytes())?;
        let response = io::read_to_string(stream)?;
        let (head, json) = response.split_once("\r\n\r\n").unwrap_or_default();
        if head.starts_with("HTTP/1.1 2") {
            Ok(Ok(serde_json::from_str(json)?))
        } else {
            Ok(Err(serde_json::from_str(json)?))
        }
    }
}

/// Text that goes into a request's target as one part of it.
pub(super) fn escaped(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
