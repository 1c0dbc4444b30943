//! How a request leaves the stand-in browser: past its client, and by the proxy or around it.

use std::net::{IpAddr, SocketAddr};

use data_encoding::BASE64;
use serde_json::{Map, json};
use url::Url;

use super::{Chromium, TAB};
use crate::addresses::{PROXY_PORT, TABLE};
use crate::net::Stage;
use crate::net::sim::Process;
use crate::scenario::{Field, Hostname, Origin, Request, TypedUrl};
use crate::trace::{
    Actor, Encounter, Fact, PageRequest, Purpose, RequestKind, Response, Socket, Transport, What,
    field,
};
use crate::world::client::{Connection, Credentials};
use crate::world::page;

const MOST_HOPS: usize = 20;

pub(super) struct Load {
    pub(super) method: String,
    pub(super) url: Url,
    pub(super) body: String,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Page,
    Embedded,
    Scripted,
    /// A script sends a file, whose bytes DevTools does not show.
    Upload,
    /// DevTools does not hear of it.
    Unseen,
}

impl Load {
    pub(super) fn get(url: Url, kind: Kind) -> Self {
        Self { method: "GET".to_owned(), url, body: String::new(), kind }
    }
}

impl Chromium {
    /// The last response and its URL. The client is asked about each hop.
    pub(super) async fn load(
        &self,
        connection: &mut Connection<Process>,
        mut load: Load,
    ) -> Option<(Url, Response)> {
        let sender =
            self.state().document.url.as_ref().map(|url| url.origin().ascii_serialization());
        let mut login = None;
        for hop in 0..MOST_HOPS {
            let mut fields = Vec::from_iter(
                sender
                    .clone()
                    .filter(|_| load.method != "GET")
                    .map(|origin| ("Origin".to_owned(), origin)),
            );
            self.note_load(&load.url);
            self.wait_for_client(&load, &fields, hop > 0).await?;
            self.present_login(connection, &load.url).await?;
            fields.extend(self.cookie_field(&load.url).into_iter().chain(login.take()));
            let url = TypedUrl::parse(load.url.as_str())?;
            let payload = bytes::Bytes::from(load.body.clone()).into();
            let request = Request {
                method: load.method.clone(),
                fields,
                payload,
                ..Request::get(url.clone())
            };
            self.announce(match load.kind {
                Kind::Page => RequestKind::Navigation,
                Kind::Embedded | Kind::Scripted | Kind::Upload => RequestKind::Resource,
                Kind::Unseen => RequestKind::Unseen,
            });
            let response = connection.fetch(&request, Purpose::Embed).await?;
            if field(&response.fields, "proxy-status").is_some() {
                return None;
            }
            self.take_cookies(&load.url, &response);
            if field(&response.fields, "www-authenticate").is_some()
                && let Some(given) = self.challenge("Server").await
            {
                login = Some((
                    "Authorization".to_owned(),
                    format!("Basic {}", BASE64.encode(given.as_bytes())),
                ));
                continue;
            }
            let Some(onward) = page::links(&url, &response).onward else {
                return Some((load.url, response));
            };
            let url = onward.to_string().parse().ok()?;
            load = if response.status >= 307 {
                Load { url, ..load }
            } else {
                Load::get(url, load.kind)
            };
        }
        None
    }

    pub(super) async fn open_websocket(&self, connection: &mut Connection<Process>, url: &Url) {
        self.note_load(url);
        if let Some((typed, ())) = TypedUrl::parse(&url.as_str().replacen(
            "ws",
            "http",
            usize::from(url.scheme().starts_with("ws")),
        ))
        .zip(self.present_login(connection, url).await)
        {
            self.announce(RequestKind::Unseen);
            connection.websocket(&typed, self.cookie_field(url)).await;
        }
    }

    /// Says what the request that follows is, which the proxy cannot see.
    fn announce(&self, kind: RequestKind) {
        let page = self.state().document.url.as_ref().and_then(|url| Origin::of_url(url.as_str()));
        self.process.note(Fact::Browsing(PageRequest { kind, page }));
    }

    /// WebRTC asks a server that the page chooses, over UDP.
    pub(super) async fn gather_candidates(&self, server: &Url) {
        self.note_load(server);
        if self.flag("--webrtc-ip-handling-policy=") != Some("disable_non_proxied_udp") {
            self.go_around(server, Transport::Udp).await;
        }
    }

    fn note_load(&self, url: &Url) {
        self.process.record(What::Encounter(Encounter::BrowserLoads(url.to_string())));
    }

    async fn wait_for_client(
        &self,
        Load { method, url, body, kind }: &Load,
        fields: &[Field],
        is_redirect: bool,
    ) -> Option<()> {
        if *kind == Kind::Unseen || !self.state().intercepts {
            return Some(());
        }
        let headers =
            Map::from_iter(fields.iter().map(|(name, value)| (name.clone(), value.clone().into())));
        let entry = match kind {
            Kind::Upload => json!({}),
            _ => json!({ "bytes": BASE64.encode(body.as_bytes()) }),
        };
        let request = json!({
            "url": url, "method": method, "headers": headers,
            "hasPostData": !body.is_empty(), "postDataEntries": [entry],
        });
        let kind = match kind {
            Kind::Page => "Document",
            Kind::Embedded => "Image",
            _ => "XHR",
        };
        let answer = self
            .pause(
                "Fetch.requestPaused",
                json!({ "request": request, "frameId": TAB, "resourceType": kind, "redirectedRequestId": is_redirect.then_some("earlier") }),
            )
            .await?;
        answer.get("errorReason").is_none().then_some(())
    }

    /// `None` if the request does not go to the proxy.
    async fn present_login(&self, connection: &mut Connection<Process>, url: &Url) -> Option<()> {
        let is_local = match Hostname::from(url.host()?.to_owned()) {
            Hostname::Name(name) => name.rsplit('.').next() == Some("localhost"),
            Hostname::Address(IpAddr::V4(ip)) => ip.is_loopback() || ip.is_link_local(),
            Hostname::Address(IpAddr::V6(ip)) => ip.is_loopback() || ip.is_unicast_link_local(),
        };
        if self.flag("--proxy-server=").is_none()
            || is_local && self.flag("--proxy-bypass-list=") != Some("<-loopback>")
        {
            self.go_around(url, Transport::Tcp).await;
            return None;
        }
        let known = self.state().proxy_login.clone();
        let login = match known {
            Some(login) => login,
            None => self.challenge("Proxy").await.inspect(|login| {
                self.process.note(Fact::Secret(BASE64.encode(login.as_bytes())))
            })?,
        };
        let proxy = (TABLE.gateway(self.process.gateway()), PROXY_PORT).into();
        connection.present(Some(Credentials::of_run(login.split(':').next()?, proxy, &login)));
        self.state().proxy_login = Some(login);
        Some(())
    }

    async fn challenge(&self, source: &str) -> Option<String> {
        self.state().intercepts.then_some(())?;
        let answer = self
            .pause("Fetch.authRequired", json!({ "authChallenge": { "source": source } }))
            .await?;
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
        self.process.record(What::Dial(Socket {
            opener: Actor::Chromium,
            to,
            transport,
            gateway: self.process.gateway(),
            ..Socket::unnumbered()
        }));
        Some(())
    }
}
