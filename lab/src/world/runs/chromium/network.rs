//! How a request leaves the stand-in browser: past its client, and by the proxy or around it.

use std::net::{IpAddr, SocketAddr};

use data_encoding::BASE64;
use serde_json::{Map, Value, json};
use url::{Position, Url};

use super::script::{Life, Sender};
use super::{Chromium, TAB};
use crate::addresses::{PROXY_PORT, TABLE};
use crate::net::Stage;
use crate::net::sim::Process;
use crate::scenario::{Field, Hostname, Origin, Request, TypedUrl};
use crate::trace::gateway_reason;
use crate::trace::{
    Actor, Encounter, Ending, EventKind, LoadKind, PageRequest, Purpose, RequestKind, Response,
    RunEvent, Socket, TabEvent, TabRequest, Transport, field,
};
use crate::world::client::{Connection, Credentials};
use crate::world::page;

const FRAME: &str = "frame";
const MAX_HOPS: usize = 20;
/// DevTools shows a body in the pieces that a script made it of. Here none is longer than this.
const PIECE: usize = 12;

#[derive(Clone)]
pub(super) struct Load {
    pub(super) method: String,
    pub(super) url: Url,
    pub(super) body: String,
    /// The fields that a script has set, and the `Origin` of a frame that sends it.
    pub(super) given_fields: Vec<Field>,
    pub(super) kind: LoadKind,
    pub(super) sender: Sender,
}

impl Load {
    pub(super) fn get(url: Url, kind: LoadKind, sender: Sender) -> Self {
        Self {
            method: "GET".to_owned(),
            url,
            body: String::new(),
            given_fields: Vec::new(),
            kind,
            sender,
        }
    }

    /// In the order in which DevTools lists them.
    fn fields(&self) -> Vec<Field> {
        let mut fields = self.given_fields.clone();
        let needs_origin = self.method != "GET" && fields.iter().all(|(name, _)| name != "Origin");
        if let Some(page) = &self.sender.url
            && needs_origin
        {
            fields.push(("Origin".to_owned(), page.origin().ascii_serialization()));
        }
        fields.sort();
        fields
    }
}

impl Chromium {
    /// The last response and its URL. The client is asked about each hop.
    pub(super) async fn load(
        &self,
        connection: &mut Connection<Process>,
        mut load: Load,
    ) -> Option<(Url, Response)> {
        if self.is_answered_by_worker(&load) {
            return Some((load.url, Response::new(200, Vec::new())));
        }
        let mut login = None;
        for hop in 0..MAX_HOPS {
            let number = self.set_out(&load, hop > 0)?;
            self.wait_for_client(number, &load, hop > 0).await?;
            if load.kind == LoadKind::Page && hop == 0 {
                let navigations = &mut self.state().navigations;
                *navigations += 1;
                load.sender.life = Life::Navigation(*navigations);
            }
            let response = self.send(connection, number, &load, login.take()).await?;
            self.take_cookies(&load.url, &response);
            if field(&response.fields, "www-authenticate").is_some()
                && let Some(given) = self.challenge("Server").await
            {
                let value = format!("Basic {}", BASE64.encode(given.as_bytes()));
                login = Some(("Authorization".to_owned(), value));
                continue;
            }
            let Some(onward) = page::links(&TypedUrl::parse(load.url.as_str())?, &response).onward
            else {
                self.report_frame(&load);
                return self.is_alive(load.sender.life).then_some((load.url, response));
            };
            let url = onward.to_string().parse().ok()?;
            load = if response.status >= 307 {
                Load { url, ..load }
            } else {
                Load::get(url, load.kind, load.sender)
            };
        }
        None
    }

    pub(super) async fn open_websocket(
        &self,
        connection: &mut Connection<Process>,
        mut load: Load,
    ) -> Option<()> {
        if let Some(rest) = load.url.as_str().strip_prefix("ws") {
            load.url = format!("http{rest}").parse().ok()?;
        }
        let number = self.set_out(&load, false)?;
        self.send(connection, number, &load, None).await.map(drop)
    }

    /// WebRTC asks a server that the page chooses, over UDP.
    pub(super) async fn gather_candidates(&self, server: &Url) -> Option<()> {
        self.process.record(EventKind::Encounter(Encounter::BrowserLoads(server.to_string())));
        if self.flag("--webrtc-ip-handling-policy=") == Some("disable_non_proxied_udp") {
            return None;
        }
        self.go_around(server, Transport::Udp).await
    }

    /// A frame's news has the same form as the tab's own.
    fn report_frame(&self, load: &Load) {
        if load.kind == LoadKind::Frame && matches!(load.sender.life, Life::Page(_)) {
            let frame = json!({ "id": FRAME, "parentId": TAB, "url": load.url });
            self.tell("Page.frameStartedLoading", json!({ "frameId": FRAME }));
            self.tell("Page.frameNavigated", json!({ "frame": frame }));
            self.tell("Page.frameStoppedLoading", json!({ "frameId": FRAME }));
        }
    }

    /// A site's service worker answers a navigation to it, unless the client has it bypassed.
    fn is_answered_by_worker(&self, load: &Load) -> bool {
        let state = self.state();
        let is_bypassed = state.watches_network && state.bypasses_workers;
        load.kind == LoadKind::Page
            && !is_bypassed
            && state.worker_origins.contains(&load.url.origin())
    }

    /// Numbers a request and records it. `None` if its sender is gone.
    fn set_out(&self, load: &Load, is_redirect: bool) -> Option<u32> {
        if !self.is_alive(load.sender.life) {
            return None;
        }
        let number = self.next_number();
        self.process.record(EventKind::Encounter(Encounter::BrowserLoads(load.url.to_string())));
        self.record(TabEvent::Request(TabRequest {
            number,
            kind: load.kind,
            method: load.method.clone(),
            url: load.url.clone(),
            fields: load.fields(),
            body: load.body.clone(),
            is_redirect,
            is_timed: load.sender.is_timed,
            sender: load.sender.url.as_ref().and_then(|url| Origin::of_url(url.as_str())),
        }));
        Some(number)
    }

    /// `None` if the client fails the request.
    async fn wait_for_client(&self, number: u32, load: &Load, is_redirect: bool) -> Option<()> {
        let is_left_out =
            matches!(load.sender.life, Life::Target { .. }) && self.state().intercepts_tab_only;
        if !load.kind.is_shown() || !self.state().intercepts || is_left_out {
            return Some(());
        }
        let resource_type = match load.kind {
            LoadKind::Page | LoadKind::Frame => "Document",
            LoadKind::Embedded => "Image",
            LoadKind::Style => "Stylesheet",
            LoadKind::Beacon => "Ping",
            LoadKind::Fetch => "Fetch",
            _ => "XHR",
        };
        let paused = json!({
            "request": self.as_shown(load),
            "frameId": if load.kind == LoadKind::Frame { FRAME } else { TAB },
            "resourceType": resource_type,
            "redirectedRequestId": is_redirect.then_some("earlier"),
        });
        let answer = self.pause(number, "Fetch.requestPaused", paused).await?;
        let is_allowed = answer.get("errorReason").is_none();
        self.record(TabEvent::Resolved { number, is_allowed });
        (is_allowed && self.is_alive(load.sender.life)).then_some(())
    }

    /// A request as DevTools writes it.
    fn as_shown(&self, load: &Load) -> Value {
        let cookie = self.cookie_field(&load.url).map(|line| ("Cookie".to_owned(), line));
        let fields = load.fields().into_iter().chain(cookie);
        let pieces = load.body.as_bytes().chunks(PIECE);
        let mut entries = Vec::from_iter(pieces.map(|it| json!({ "bytes": BASE64.encode(it) })));
        if load.kind == LoadKind::Upload {
            entries.push(json!({}));
        }
        json!({
            "url": load.url[..Position::AfterQuery],
            "urlFragment": load.url.fragment().map(|fragment| format!("#{fragment}")),
            "method": load.method,
            "headers": Map::from_iter(fields.map(|(name, value)| (name, value.into()))),
            "hasPostData": !load.body.is_empty(),
            "postDataEntries": (load.kind != LoadKind::Stream).then_some(entries),
        })
    }

    /// The site's response, if one came.
    async fn send(
        &self,
        connection: &mut Connection<Process>,
        number: u32,
        load: &Load,
        login: Option<Field>,
    ) -> Option<Response> {
        self.present_login(connection, &load.url).await?;
        let url = TypedUrl::parse(load.url.as_str())?;
        let cookie = self.cookie_field(&load.url);
        self.record(TabEvent::Sent { number, cookie: cookie.clone() });
        let cookie = cookie.map(|line| ("Cookie".to_owned(), line));
        self.announce(load.kind);
        let response = if load.kind == LoadKind::WebSocket {
            connection.upgrade(&url, cookie).await
        } else {
            let request = Request {
                method: load.method.clone(),
                fields: load.fields().into_iter().chain(cookie).chain(login).collect(),
                payload: bytes::Bytes::from(load.body.clone()).into(),
                ..Request::get(url)
            };
            connection.fetch(&request, Purpose::Embed).await
        };
        let ending = match response.as_ref().map(gateway_reason) {
            Some(Some(reason)) => Ending::Refused(reason),
            Some(None) => Ending::Served,
            None => Ending::Broken,
        };
        let is_served = ending == Ending::Served;
        self.record(TabEvent::Ended { number, ending });
        if is_served { response } else { None }
    }

    /// Says what the request that follows is, which the proxy cannot see.
    fn announce(&self, kind: LoadKind) {
        let kind = match kind {
            LoadKind::Page => RequestKind::Navigation,
            shown if shown.is_shown() => RequestKind::Resource,
            _ => RequestKind::Unseen,
        };
        let shown = self.state().tab.document.url.clone();
        let page = shown.and_then(|url| Origin::of_url(url.as_str()));
        self.process.note(RunEvent::Browsing(PageRequest { kind, page }));
    }

    /// `None` if the request does not go to the proxy.
    async fn present_login(&self, connection: &mut Connection<Process>, url: &Url) -> Option<()> {
        let is_local = match Hostname::from(url.host()?.to_owned()) {
            Hostname::Name(name) => name.rsplit('.').next() == Some("localhost"),
            Hostname::Address(IpAddr::V4(ip)) => ip.is_loopback() || ip.is_link_local(),
            Hostname::Address(IpAddr::V6(ip)) => ip.is_loopback() || ip.is_unicast_link_local(),
        };
        if self.flag("--proxy-server=").is_none()
            || (is_local && self.flag("--proxy-bypass-list=") != Some("<-loopback>"))
        {
            self.go_around(url, Transport::Tcp).await;
            return None;
        }
        let known = self.state().proxy_login.clone();
        let login = match known {
            Some(login) => login,
            None => self.challenge("Proxy").await.inspect(|login| {
                self.process.note(RunEvent::Secret(BASE64.encode(login.as_bytes())))
            })?,
        };
        let proxy = (TABLE.gateway(self.process.gateway()), PROXY_PORT).into();
        connection.present(Some(Credentials::of_run(login.split(':').next()?, proxy, &login)));
        self.state().proxy_login = Some(login);
        Some(())
    }

    async fn challenge(&self, source: &str) -> Option<String> {
        if !self.state().reports_challenges {
            return None;
        }
        let challenge = json!({ "authChallenge": { "source": source } });
        let answer = self.pause(self.next_number(), "Fetch.authRequired", challenge).await?;
        let given = &answer["authChallengeResponse"];
        Some(format!("{}:{}", given["username"].as_str()?, given["password"].as_str()?))
    }

    /// The attempt is all that counts, so no packet follows. The resolver rule stops addresses too,
    /// unless they are for WebRTC or are the proxy's own.
    async fn go_around(&self, url: &Url, transport: Transport) -> Option<()> {
        let is_mapped_away = self.flag("--host-resolver-rules=MAP * ^NOTFOUND").is_some();
        let ip = match Hostname::from(url.host()?.to_owned()) {
            Hostname::Address(ip)
                if !is_mapped_away || transport == Transport::Udp || ip.is_loopback() =>
            {
                ip
            }
            Hostname::Name(name) if !is_mapped_away => {
                self.world.machine_resolver.first_address(&name).await?
            }
            _ => return None,
        };
        let to = SocketAddr::new(ip, url.port_or_known_default()?);
        self.process.record(EventKind::Dial(Socket {
            opener: Actor::Chromium,
            to,
            transport,
            gateway: self.process.gateway(),
            ..Socket::unnumbered()
        }));
        Some(())
    }
}
