//! A stand-in for Chromium. It obeys its flags and its DevTools client, and nothing else holds it back.

mod cookies;
mod document;
mod network;
mod tab;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use egress_gateway::host::{Host, Invocation, Signals};
use futures_util::future::select;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};

use super::{World, noted, variable};
use crate::net::Io;
use crate::net::sim::Process;
use crate::scenario::BrowserFault;
use crate::trace::{Part, Program};
use document::Document;

const TAB: &str = "tab";

pub(super) struct Chromium {
    process: Process,
    world: Arc<World>,
    flags: Vec<String>,
    outbox: mpsc::UnboundedSender<Value>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    cookies: Vec<Value>,
    /// Whether the tab is in a context that lives only in memory.
    is_off_the_record: bool,
    intercepts: bool,
    refuses_downloads: bool,
    /// `user:password`
    proxy_login: Option<String>,
    /// Requests and challenges that the client has yet to decide on.
    paused: BTreeMap<String, oneshot::Sender<Value>>,
    pauses: u32,
    /// How often its workers have been stopped.
    worker_stops: u32,
    document: Document,
}

impl Chromium {
    pub(super) fn start(
        world: Arc<World>,
        parent: &Process,
        invocation: &Invocation,
        pipe: PathBuf,
    ) -> io::Result<Process> {
        if world.state().browser_fault == BrowserFault::Missing {
            parent.note_fault(Part::Browser);
            return Err(io::ErrorKind::NotFound.into());
        }
        let (outbox, unsent) = mpsc::unbounded_channel();
        let process = parent.start_child(Program::Chromium, |process| {
            let own = Self {
                process,
                world: Arc::clone(&world),
                flags: invocation.command.clone(),
                outbox,
                state: Mutex::default(),
            };
            let facts = [
                ("time_zone", variable(invocation, "TZ")),
                ("language", own.flag("--accept-lang=")),
                ("devtools_port", own.flag("--remote-debugging-port=")),
            ];
            parent.note(noted(
                "chromium",
                facts.map(|(name, value)| (name, value.map(str::to_owned))),
            ));
            Arc::new(own).live(pipe, unsent)
        });
        world.state().chromiums.push(process.clone());
        Ok(process)
    }

    /// It exits when it is told to, or when its pipe closes.
    async fn live(
        self: Arc<Self>,
        pipe: PathBuf,
        mut unsent: mpsc::UnboundedReceiver<Value>,
    ) -> u8 {
        let Ok(stream) = self.process.connect_locally(&pipe).await else { return 1 };
        let (input, mut output) = tokio::io::split(Io::new(stream));
        self.process.spawn(async move {
            while let Some(message) = unsent.recv().await {
                let _ = output.write_all(format!("{message}\0").as_bytes()).await;
            }
        });
        let mut messages = BufReader::new(input).split(0);
        let obeying = async {
            while let Ok(Some(bytes)) = messages.next_segment().await {
                let message: Value = serde_json::from_slice(&bytes).unwrap_or_default();
                let own = Arc::clone(&self);
                self.process.spawn(async move {
                    let reply = match own.carry_out(message["method"].as_str().unwrap_or_default(), &message["params"]).await {
                        Some(result) => json!({ "id": message["id"], "result": result }),
                        None => json!({ "id": message["id"], "error": { "message": "it cannot be done" } }),
                    };
                    let _ = own.outbox.send(reply);
                });
            }
        };
        select(Box::pin(self.process.clone().next()), Box::pin(obeying)).await;
        0
    }

    async fn carry_out(self: &Arc<Self>, method: &str, params: &Value) -> Option<Value> {
        match method {
            "Browser.getVersion" => {
                let is_old = self.world.state().browser_fault == BrowserFault::TooOld;
                if is_old {
                    self.process.note_fault(Part::Browser);
                }
                return Some(
                    json!({ "product": if is_old { "HeadlessChrome/111.0.5563.64" } else { "Chrome/156.0.8078.159" } }),
                );
            }
            "Browser.setDownloadBehavior" => {
                self.state().refuses_downloads = params["behavior"] == "deny"
            }
            "Target.createBrowserContext" => return Some(json!({ "browserContextId": "context" })),
            "Target.createTarget" => {
                self.state().is_off_the_record = params["browserContextId"] == "context";
                return Some(json!({ "targetId": TAB }));
            }
            "Target.attachToTarget" => return Some(json!({ "sessionId": "session" })),
            "Target.getTargets" => {
                let worker = json!({ "targetId": "worker", "type": "service_worker", "browserContextId": "context" });
                return Some(json!({ "targetInfos": [worker] }));
            }
            "Target.closeTarget" => self.state().worker_stops += 1,
            "Fetch.enable" => self.state().intercepts = true,
            "Fetch.continueRequest" | "Fetch.failRequest" | "Fetch.continueWithAuth" => self
                .state()
                .paused
                .remove(params["requestId"].as_str()?)?
                .send(params.clone())
                .ok()?,
            "Storage.getCookies" => return Some(json!({ "cookies": self.state().cookies })),
            "Storage.clearCookies" => self.state().cookies.clear(),
            "Storage.setCookies" => params["cookies"]
                .as_array()?
                .iter()
                .for_each(|cookie| self.keep_cookie(cookie.clone())),
            _ => return self.in_tab(method, params).await,
        }
        Some(json!({}))
    }

    fn tell(&self, method: &str, params: Value) {
        let _ = self.outbox.send(json!({ "method": method, "params": params }));
    }

    /// An event that the client must answer, and its answer.
    async fn pause(&self, method: &str, mut params: Value) -> Option<Value> {
        let (sender, answer) = oneshot::channel();
        {
            let state = &mut *self.state();
            state.pauses += 1;
            params["requestId"] = state.pauses.to_string().into();
            state.paused.insert(state.pauses.to_string(), sender);
        }
        self.tell(method, params);
        answer.await.ok()
    }

    /// What follows this in the last flag that starts with it.
    fn flag(&self, start: &str) -> Option<&str> {
        self.flags.iter().rev().find_map(|flag| flag.strip_prefix(start))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
