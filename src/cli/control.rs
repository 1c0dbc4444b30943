//! How a command reaches the control interface: on a running gateway's socket, or in this process.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use egress_gateway::os::Os;
use egress_gateway::{ConfigSource, Gateway, Operator};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use super::Stop;

/// The options of a command that works on the store.
#[derive(clap::Args)]
pub(super) struct Target {
    /// Read `runs` from this YAML file, for a store or a master key other than this user's own
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// Ask the running gateway at this socket, and do not open the store
    #[arg(long, value_name = "SOCKET", global = true, conflicts_with = "config")]
    control: Option<PathBuf>,
}

pub(super) enum Control {
    Socket { path: PathBuf, timeout: Option<Duration> },
    Embedded(Embedded),
}

/// A gateway that lives for as long as this does.
pub(super) struct Embedded {
    runtime: Runtime,
    operator: Operator<Os>,
    serving: JoinHandle<()>,
}

impl Target {
    pub(super) fn open(self) -> Result<Control, Stop> {
        match self.control {
            // A sign-in waits for a person.
            Some(path) => Ok(Control::Socket { path, timeout: None }),
            None => Embedded::start(ConfigSource { file: self.config, ..ConfigSource::default() })
                .map(Control::Embedded),
        }
    }
}

impl Control {
    /// The answer to a request such as `GET /routes`, unless it is an error.
    pub(super) fn ask(&self, request: &str, body: &str) -> Result<Value, Stop> {
        let answer = match self {
            Self::Embedded(gateway) => gateway.ask(request, body),
            Self::Socket { path, timeout } => {
                over_socket(path, *timeout, request, body).map_err(|error| {
                    Stop::CannotWork(format!(
                        "error: no answer from a gateway at {}: {error}",
                        path.display()
                    ))
                })?
            }
        };
        Stop::of_answer(&answer).map_or(Ok(answer), Err)
    }
}

impl Embedded {
    pub(super) fn start(source: ConfigSource) -> Result<Self, Stop> {
        let (runtime, gateway) = super::serve::start(ConfigSource { is_embedded: true, ..source })?;
        let operator = Gateway::operator(&gateway);
        Ok(Self { serving: runtime.spawn(gateway.serve()), runtime, operator })
    }

    pub(super) fn ask(&self, request: &str, body: &str) -> Value {
        self.runtime.block_on(self.operator.ask(request, body.as_bytes()))
    }

    /// A line from the user. `None` at the end of the input, or once a signal has stopped the gateway.
    #[expect(clippy::disallowed_methods, reason = "a read of the terminal cannot be given up")]
    pub(super) fn read_line(&self) -> Option<String> {
        let (sender, line) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || sender.send(io::stdin().lines().next().and_then(Result::ok)));
        let stopped = async {
            self.operator.is_stopping().await;
            None
        };
        self.runtime.block_on(futures_lite::future::or(stopped, async { line.await.ok()? }))
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.operator.stop();
        let _ = self.runtime.block_on(&mut self.serving);
    }
}

impl Stop {
    pub(super) fn of_answer(answer: &Value) -> Option<Self> {
        let error = answer["error"].as_str()?;
        let Some(reason) = answer["reason"].as_str() else {
            return Some(Self::BadInput(format!("error: {error}")));
        };
        let message = format!("error: {reason}: {error}");
        Some(match reason {
            "unknown_route" | "unknown_profile" | "misconfigured" | "command_failed" => {
                Self::BadInput(message)
            }
            "unavailable" | "vault_unavailable" | "daemon_unusable" | "browser_unusable" => {
                Self::CannotWork(message)
            }
            _ => Self::Refused(message),
        })
    }
}

fn over_socket(
    socket: &Path,
    timeout: Option<Duration>,
    request: &str,
    body: &str,
) -> io::Result<Value> {
    let mut stream = UnixStream::connect(socket)?;
    stream.set_read_timeout(timeout)?;
    stream.write_all(
        format!("{request} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
    )?;
    let response = io::read_to_string(stream)?;
    Ok(serde_json::from_str(response.split_once("\r\n\r\n").unwrap_or_default().1)?)
}

/// Text that goes into a request's target as one part of it.
pub(super) fn escaped(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

pub(super) fn print(text: impl std::fmt::Display) -> Result<(), Stop> {
    writeln!(io::stdout(), "{text}").map_err(Stop::cannot_work)
}
