//! A stand-in for Chromium. It obeys its flags and its DevTools client, and nothing else holds it back.

mod cookies;
mod network;
mod script;
mod tab;
mod wire;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use egress_gateway::host::{Host, Invocation, Signals};
use futures_util::future::select;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};

use super::{World, noted, variable};
use crate::net::sim::Process;
use crate::net::{Io, Stage};
use crate::scenario::BrowserFault;
use crate::trace::{Encounter, EventKind, Part, Program, TabEvent};
use crate::world::page::Cookie;
use script::OUTLIVING;
use tab::Tab;

const TAB: &str = "tab";
const CONTEXT: &str = "context";

pub(super) struct Chromium {
    process: Process,
    world: Arc<World>,
    flags: Vec<String>,
    outbox: mpsc::UnboundedSender<Value>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    cookies: Vec<Cookie>,
    /// Whether the tab is in a context that lives only in memory.
    is_off_the_record: bool,
    intercepts: bool,
    /// Whether it was told to intercept in the tab's session, which leaves out windows and workers.
    intercepts_tab_only: bool,
    reports_challenges: bool,
    /// In the default context, and in the one that lives in memory.
    refuses_downloads: [bool; 2],
    /// `user:password`
    proxy_login: Option<String>,
    /// Requests and challenges that the client has yet to decide on.
    paused: BTreeMap<String, oneshot::Sender<Value>>,
    /// How many of either there have been.
    requests: u32,
    /// How many navigations have set off.
    navigations: u32,
    /// How often each of [`OUTLIVING`] has been closed.
    closings: [u32; OUTLIVING.len()],
    /// The origins that have a service worker.
    worker_origins: Vec<url::Origin>,
    watches_network: bool,
    watches_page: bool,
    bypasses_workers: bool,
    tab: Tab,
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
            let values = [
                ("time_zone", variable(invocation, "TZ")),
                ("language", own.flag("--accept-lang=")),
                ("devtools_port", own.flag("--remote-debugging-port=")),
            ];
            parent.note(noted(
                "chromium",
                values.map(|(name, value)| (name, value.map(str::to_owned))),
            ));
            own.record(TabEvent::Launched {
                flags: invocation.command.clone(),
                variables: invocation.environment.iter().map(|(name, _)| name.clone()).collect(),
            });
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
                let _ = output.write_all(wire::encode(&message).as_bytes()).await;
            }
        });
        let mut messages = BufReader::new(input).split(0);
        let obeying = async {
            while let Ok(Some(bytes)) = messages.next_segment().await {
                let message: Value = serde_json::from_slice(&bytes).unwrap_or_default();
                // Of two cookies that are the same, the later must stay.
                if message["method"] == "Storage.setCookies" {
                    Arc::clone(&self).reply_to(message).await;
                } else {
                    self.process.spawn(Arc::clone(&self).reply_to(message));
                }
            }
        };
        select(Box::pin(self.process.clone().next()), Box::pin(obeying)).await;
        0
    }

    async fn reply_to(self: Arc<Self>, message: Value) {
        let id = &message["id"];
        let method = message["method"].as_str().unwrap_or_default();
        if method == "Fetch.enable" {
            self.state().intercepts_tab_only = message["sessionId"].is_string();
        }
        let _ = self.outbox.send(match self.carry_out(method, &message["params"]).await {
            Some(result) => json!({ "id": id, "result": result }),
            None => json!({ "id": id, "error": { "message": "it cannot be done" } }),
        });
    }

    async fn carry_out(self: &Arc<Self>, method: &str, params: &Value) -> Option<Value> {
        let is_for_context = params["browserContextId"] == CONTEXT;
        let is_for_tab = is_for_context == self.state().is_off_the_record;
        match method {
            "Browser.getVersion" => {
                let is_old = self.world.state().browser_fault == BrowserFault::TooOld;
                if is_old {
                    self.process.note_fault(Part::Browser);
                }
                return Some(
                    json!({ "product": if is_old { "HeadlessChrome/131.0.6778.264" } else { "Chrome/156.0.8078.159" } }),
                );
            }
            "Browser.setDownloadBehavior" if params["behavior"] == "deny" => {
                self.state().refuses_downloads[usize::from(is_for_context)] = true
            }
            "Browser.setDownloadBehavior" => {}
            "Target.createBrowserContext" => return Some(json!({ "browserContextId": CONTEXT })),
            "Target.createTarget" => {
                self.state().is_off_the_record = is_for_context;
                return Some(json!({ "targetId": TAB }));
            }
            "Target.attachToTarget" => return Some(json!({ "sessionId": "session" })),
            "Target.getTargets" => {
                let target =
                    |id, kind| json!({ "targetId": id, "type": kind, "browserContextId": CONTEXT });
                let mut targets = Vec::from(OUTLIVING.map(|(word, kind)| target(word, kind)));
                targets.push(target(TAB, "page"));
                return Some(json!({ "targetInfos": targets }));
            }
            "Target.closeTarget" => {
                match OUTLIVING.iter().position(|(word, _)| params["targetId"] == *word) {
                    Some(index) => self.state().closings[index] += 1,
                    None => self.state().tab = Tab::default(),
                }
            }
            "Fetch.enable" => {
                let state = &mut *self.state();
                state.intercepts = params["patterns"][0] == json!({ "urlPattern": "*" });
                state.reports_challenges = params["handleAuthRequests"] == true;
            }
            "Fetch.continueRequest" | "Fetch.failRequest" | "Fetch.continueWithAuth" => self
                .state()
                .paused
                .remove(params["requestId"].as_str()?)?
                .send(params.clone())
                .ok()?,
            // Another context has cookies of its own, which nothing sends.
            _ if method.starts_with("Storage.") && !is_for_tab => {
                return Some(json!({ "cookies": [] }));
            }
            "Storage.getCookies" => return Some(json!({ "cookies": self.live_cookies() })),
            "Storage.clearCookies" => {
                self.record(TabEvent::CookiesCleared);
                self.state().cookies.clear();
            }
            "Storage.setCookies" => {
                for cookie in Vec::<Cookie>::deserialize(&params["cookies"]).ok()? {
                    self.import_cookie(cookie)?;
                }
            }
            _ => return self.in_tab(method, params).await,
        }
        Some(json!({}))
    }

    /// The events of a domain come only once the client has enabled it.
    fn tell(&self, method: &str, params: Value) {
        let is_wanted = match method.split('.').next() {
            Some("Page") => self.state().watches_page,
            Some("Network") => self.state().watches_network,
            _ => true,
        };
        if is_wanted {
            let _ = self.outbox.send(json!({ "method": method, "params": params }));
        }
    }

    fn refuses_downloads(&self) -> bool {
        let state = self.state();
        state.refuses_downloads[usize::from(state.is_off_the_record)]
    }

    fn record(&self, event: TabEvent) {
        self.process.record(EventKind::Encounter(Encounter::Tab(event)));
    }

    fn next_number(&self) -> u32 {
        let requests = &mut self.state().requests;
        *requests += 1;
        *requests
    }

    /// An event that the client must answer, and its answer.
    async fn pause(&self, number: u32, method: &str, mut params: Value) -> Option<Value> {
        let (sender, answer) = oneshot::channel();
        params["requestId"] = number.to_string().into();
        self.state().paused.insert(number.to_string(), sender);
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
