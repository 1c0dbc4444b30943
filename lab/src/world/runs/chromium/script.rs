//! What a page's script does, and how long the page, its windows and its workers live.

use std::sync::Arc;
use std::time::Duration;

use egress_gateway::host::Host;
use futures_util::future::{BoxFuture, join_all};
use url::Url;

use super::Chromium;
use super::network::Load;
use crate::net::Stage;
use crate::net::sim::Process;
use crate::scenario::{Call, Field};
use crate::trace::{Encounter, EventKind, LoadKind};
use crate::world::client::Connection;
use crate::world::page::Departure;

/// What can outlive its page: a script's word for it, and its type among DevTools' targets.
pub(super) const OUTLIVING: [(&str, &str); 3] =
    [("service_worker", "service_worker"), ("shared_worker", "shared_worker"), ("window", "page")];

/// Who makes a request.
#[derive(Clone)]
pub(super) struct Sender {
    /// Of its page, unless that is blank.
    pub(super) url: Option<Url>,
    pub(super) life: Life,
    /// Whether a timer has woken it.
    pub(super) is_timed: bool,
}

/// Something that ends, and its requests with it.
#[derive(Clone, Copy)]
pub(super) enum Life {
    /// The tab's document with this number.
    Page(u64),
    /// The target at this index of [`OUTLIVING`], which had been closed so many times.
    Target { index: usize, closings: u32 },
    /// The navigation with this number, which the next one cancels.
    Navigation(u32),
}

impl Chromium {
    pub(super) fn is_alive(&self, life: Life) -> bool {
        let state = self.state();
        match life {
            Life::Page(number) => state.tab.number == number,
            Life::Target { index, closings } => state.closings[index] == closings,
            Life::Navigation(number) => state.navigations == number,
        }
    }

    /// A script does each thing once it knows the canaries that go into it. From the first that
    /// must wait, it goes on in the background.
    pub(super) fn run_script(
        self: Arc<Self>,
        was_clicked: bool,
        is_timed: bool,
    ) -> BoxFuture<'static, ()> {
        let page = self.sender(is_timed);
        let calls = self.due_calls(was_clicked).into_iter();
        let mut due = Vec::from_iter(calls.map(|call| (self.sender_of(&call, &page), call)));
        let first_timer = due.iter().position(|(_, call)| call.arguments.get("after").is_some());
        let mut later = due.split_off(first_timer.unwrap_or(due.len()));
        for (sender, _) in &mut later {
            sender.is_timed = true;
        }
        Box::pin(async move {
            let mut connection = Connection::new(&self.process);
            self.perform_all(&mut connection, due).await;
            let process = self.process.clone();
            process.spawn(async move { self.perform_all(&mut connection, later).await });
        })
    }

    fn due_calls(&self, was_clicked: bool) -> Vec<Call> {
        let tab = &mut self.state().tab;
        let known = tab.known_text();
        let is_handler = |call: &Call| call.arguments["on_click"] == true;
        let is_ready = |call: &mut Call| !is_handler(call) && call.completed(&known).1;
        let mut due = Vec::from_iter(tab.script.extract_if(.., is_ready));
        if was_clicked {
            due.extend(tab.script.iter().filter(|call| is_handler(call)).cloned());
        }
        due.iter().map(|call| call.completed(&known).0).collect()
    }

    fn sender_of(&self, call: &Call, page: &Sender) -> Sender {
        let Some(index) = OUTLIVING.iter().position(|(word, _)| call.name == *word) else {
            return page.clone();
        };
        let state = &mut *self.state();
        if call.name == "service_worker" {
            state.worker_origins.extend(page.url.as_ref().map(Url::origin));
        }
        Sender { life: Life::Target { index, closings: state.closings[index] }, ..page.clone() }
    }

    async fn perform_all(
        self: &Arc<Self>,
        connection: &mut Connection<Process>,
        calls: Vec<(Sender, Call)>,
    ) {
        for (sender, call) in calls {
            let delay = call.arguments["after"].as_f64().unwrap_or(0.0);
            self.process.sleep(Duration::from_secs_f64(delay)).await;
            if !self.is_alive(sender.life) {
                continue;
            }
            if call.arguments["at_once"] == true {
                self.perform_aside(sender, call);
            } else {
                self.perform(connection, sender, call).await;
            }
        }
    }

    fn perform_aside(self: &Arc<Self>, sender: Sender, call: Call) {
        let own = Arc::clone(self);
        self.process.spawn(async move {
            own.perform(&mut Connection::new(&own.process), sender, call).await;
        });
    }

    async fn perform(
        self: &Arc<Self>,
        connection: &mut Connection<Process>,
        sender: Sender,
        call: Call,
    ) -> Option<()> {
        let text = |key: &str| call.arguments[key].as_str();
        let url = sender.url.as_ref()?.join(text("url").unwrap_or_default()).ok()?;
        self.process.record(EventKind::Encounter(Encounter::ScriptRuns(call.clone())));
        let request = |kind, method: &str, body: &str| Load {
            method: text("method").unwrap_or(method).to_owned(),
            body: text("body").unwrap_or(body).to_owned(),
            given_fields: given_fields(&call),
            ..Load::get(url.clone(), kind, sender.clone())
        };
        let load = match call.name.as_str() {
            "fetch" | "shared_worker" => request(LoadKind::Fetch, "GET", ""),
            "xhr" => request(LoadKind::Xhr, "GET", ""),
            "upload" => request(LoadKind::Upload, "POST", "a file"),
            "stream" => request(LoadKind::Stream, "POST", "a stream"),
            "image" => request(LoadKind::Embedded, "GET", ""),
            "style" => request(LoadKind::Style, "GET", ""),
            "beacon" => request(LoadKind::Beacon, "POST", ""),
            "frame" | "window" => request(LoadKind::Frame, "GET", ""),
            "service_worker" => request(LoadKind::Unseen, "GET", ""),
            "websocket" => {
                return self
                    .open_websocket(connection, request(LoadKind::WebSocket, "GET", ""))
                    .await;
            }
            "webrtc" => return self.gather_candidates(&url).await,
            "confirm" => return self.confirm().await,
            "cookie" => return self.set_cookie(&url, text("line")?).then_some(()),
            _ => {
                let body = text("body").map(str::to_owned);
                Box::pin(self.navigate(Departure { url, body }, sender)).await;
                return Some(());
            }
        };
        if let Some(times) = call.arguments["times"].as_u64() {
            let copy =
                || async { self.load(&mut Connection::new(&self.process), load.clone()).await };
            join_all((0..times).map(|_| copy())).await;
            return Some(());
        }
        self.load(connection, load).await.map(drop)
    }
}

/// A sandboxed frame has no origin to name.
fn given_fields(call: &Call) -> Vec<Field> {
    let headers = call.arguments["headers"].as_object().into_iter().flatten();
    let own = headers.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)));
    let frame = call.arguments["from"].as_str().map(|it| if it == "sandbox" { "null" } else { it });
    let all = own.chain(frame.map(|origin| ("Origin", origin)));
    all.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}
