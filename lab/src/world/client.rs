//! A client of the proxy. It records what it asks for and what it gets.

use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use data_encoding::BASE64;
use tokio::io::AsyncWriteExt;

use super::link::{Link, Mode};
use super::response;
use super::site::WEBSOCKET_FRAME;
use crate::addresses::TABLE;
use crate::net::Stage;
use crate::scenario::{Field, Login, Origin, Raw, Request, Tls, TypedUrl, after_head};
use crate::trace::{Asked, EventKind, Got, Purpose, Response, Trouble};

/// The methods whose responses have no body.
const SPECIAL_METHODS: [&str; 2] = ["CONNECT", "HEAD"];

/// A login, and the field line that presents it.
#[derive(Clone)]
pub(crate) struct Credentials {
    login: Option<Login>,
    /// The run that it is of, and where that run's gateway listens.
    run: Option<(String, SocketAddr)>,
    line: String,
}

impl Credentials {
    pub(super) fn of_run(run: &str, proxy: SocketAddr, user_and_password: &str) -> Self {
        Self { run: Some((run.to_owned(), proxy)), ..Self::new(None, user_and_password) }
    }

    pub(super) fn new(login: Option<Login>, user_and_password: &str) -> Self {
        Self {
            login,
            run: None,
            line: format!(
                "Proxy-Authorization: Basic {}\r\n",
                BASE64.encode(user_and_password.as_bytes())
            ),
        }
    }
}

/// Like a browser's, it is opened when needed, and again if it can no longer serve.
pub(super) struct Connection<S> {
    stage: S,
    /// Its address, if not the usual one.
    from: Option<IpAddr>,
    link: Option<Link>,
    login: Option<Login>,
    run: Option<(String, SocketAddr)>,
    authorization: String,
}

impl<S: Stage> Connection<S> {
    pub(super) fn new(stage: &S) -> Self {
        Self::at(stage, None)
    }

    pub(super) fn at(stage: &S, from: Option<IpAddr>) -> Self {
        Self {
            stage: from.map_or_else(|| stage.clone(), |ip| stage.calling_from(ip)),
            from,
            link: None,
            login: None,
            run: None,
            authorization: String::new(),
        }
    }

    /// Sets what the next requests present.
    pub(super) fn present(&mut self, credentials: Option<Credentials>) {
        (self.login, self.run, self.authorization) =
            credentials.map_or_else(Default::default, |given| (given.login, given.run, given.line));
    }

    /// One request, by `CONNECT` and TLS if its URL is https.
    pub(super) async fn fetch(&mut self, request: &Request, purpose: Purpose) -> Option<Response> {
        let url = request.url.to_string();
        let asked = Asked {
            secrets: request.private_parts(),
            ..self.asking(&url, purpose, Origin::of_url(&url))
        };
        let stage = self.stage.clone();
        let mut got = Got::default();
        got.trouble = attempt(&stage, asked, self.try_fetch(request, &mut got)).await;
        let response = got.responses.first().cloned();
        self.finish(got).await;
        response
    }

    /// A bare `CONNECT`.
    pub(super) async fn open(&mut self, target: &str) {
        let asked = self.asking(target, Purpose::Tunnel, Origin::of_request("CONNECT", target));
        let stage = self.stage.clone();
        let mut got = Got::default();
        let opening = async {
            let response = self.tunnel_to(target).await?.1;
            got.is_bare_tunnel = response::opens_tunnel("CONNECT", response.status);
            got.responses.push(response);
            Ok(())
        };
        got.trouble = attempt(&stage, asked, opening).await;
        self.finish(got).await;
    }

    /// The same as [`Self::upgrade`], for a caller with no use for the response.
    pub(super) async fn websocket(&mut self, url: &TypedUrl, cookie: Option<Field>) {
        self.upgrade(url, cookie).await;
    }

    /// Opens a WebSocket. As browsers do, it tunnels a plain one too.
    pub(super) async fn upgrade(
        &mut self,
        url: &TypedUrl,
        cookie: Option<Field>,
    ) -> Option<Response> {
        let asked = self.asking(
            &url.to_string(),
            Purpose::Navigation,
            Origin::of_request("CONNECT", &url.tunnel_target()),
        );
        let stage = self.stage.clone();
        let mut got = Got::default();
        got.trouble = attempt(&stage, asked, self.try_websocket(url, cookie, &mut got)).await;
        let response = got.responses.first().cloned();
        self.finish(got).await;
        response
    }

    /// Sends bytes, and reads a response for each line among them that looks like a request line.
    pub(super) async fn raw(&mut self, raw: &Raw) {
        let mut parts = with_authorization(&raw.bytes, &self.authorization);
        parts.push(raw.filler.clone());
        let earlier = self.link.as_mut().map(|link| std::mem::take(&mut link.unanswered));
        let unanswered = [earlier.unwrap_or_default(), parts.clone()].concat();
        let open_tunnel = self.link.as_ref().and_then(|link| link.tunnel.clone());
        let RawRequests { methods, origins, queries, has_early_bytes, tunnel } =
            RawRequests::find(&unanswered.concat(), open_tunnel);

        let length: usize = parts.iter().map(Bytes::len).sum();
        let mut asked = self.asking(&format!("{length} raw bytes"), Purpose::Raw, origins);
        asked.login = asked.login.or(self.link.as_ref().and_then(|link| link.tunnel_login.clone()));
        asked.secrets = queries;
        let stage = self.stage.clone();
        let mut got = Got::default();
        let proxy = self.proxy();
        let sending = async {
            let link = match &mut self.link {
                Some(link) => link,
                none => none.insert(Link::open(&stage, proxy).await?),
            };
            if link.tunnel.is_none() && tunnel.is_some() {
                link.mode = Mode::Spent;
                link.tunnel = tunnel;
                link.tunnel_login.clone_from(&self.login);
            }
            if link.send_parts(&parts).await && raw.half_close {
                link.io.shutdown().await?;
            }
            if !raw.awaited {
                link.unanswered.clone_from(&unanswered);
                return Err(Trouble::Unawaited);
            }
            read_all(link, &methods, has_early_bytes, &mut got).await
        };
        got.trouble = attempt(&stage, asked, sending).await;
        self.finish(got).await;
    }

    fn proxy(&self) -> SocketAddr {
        self.run.as_ref().map_or(TABLE.proxy(), |&(_, proxy)| proxy)
    }

    fn asking(
        &self,
        label: &str,
        purpose: Purpose,
        origins: impl IntoIterator<Item = Origin>,
    ) -> Asked {
        Asked {
            origins: origins.into_iter().collect(),
            from: self.from,
            login: self.login.clone(),
            run: self.run.as_ref().map(|(run, _)| run.clone()),
            ..Asked::new(label, purpose)
        }
    }

    async fn try_fetch(&mut self, request: &Request, got: &mut Got) -> Result<(), Trouble> {
        let stage = self.stage.clone();
        let url = &request.url;
        if !url.is_https() {
            let authorization = self.authorization.clone();
            let link = self.proxy_link().await?;
            got.sent =
                Some(link.send_request(&stage, request, &url.to_string(), &authorization).await);
            return link.read(&request.method, got).await;
        }
        let mode = Mode::Tls { target: url.tunnel_target(), login: self.login.clone() };
        let link = match self.link.take_if(|link| link.mode == mode && link.is_idle()) {
            Some(link) => self.link.insert(link),
            None => {
                let Some(link) = self.enter_tunnel(url, &request.tls, got).await? else {
                    return Ok(());
                };
                link.mode = mode;
                link
            }
        };
        got.sent = Some(link.send_request(&stage, request, &url.origin_form(), "").await);
        link.read(&request.method, got).await
    }

    async fn try_websocket(
        &mut self,
        url: &TypedUrl,
        cookie: Option<Field>,
        got: &mut Got,
    ) -> Result<(), Trouble> {
        let stage = self.stage.clone();
        let Some(link) = self.enter_tunnel(url, &Tls::default(), got).await? else { return Ok(()) };
        let fields = [
            ("Connection", "Upgrade"),
            ("Upgrade", "websocket"),
            ("Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA=="),
        ];
        let upgrade = Request {
            fields: fields
                .map(|(name, value)| (name.into(), value.into()))
                .into_iter()
                .chain(cookie)
                .collect(),
            ..Request::get(url.clone())
        };
        link.send_request(&stage, &upgrade, &url.origin_form(), "").await;
        let mut response = response::read(&mut link.io, "GET").await?;
        if response.status == 101 {
            link.send(WEBSOCKET_FRAME).await;
            response.is_whole =
                response::counted(&mut link.io, WEBSOCKET_FRAME.len() as u64, &mut response.body)
                    .await
                    .is_ok();
        }
        got.responses.push(response);
        Ok(())
    }

    /// A tunnel for the URL, with TLS if it is https. `None` if the gateway answered instead.
    async fn enter_tunnel(
        &mut self,
        url: &TypedUrl,
        tls: &Tls,
        got: &mut Got,
    ) -> Result<Option<&mut Link>, Trouble> {
        let (link, response) = self.tunnel_to(&url.tunnel_target()).await?;
        if !response::opens_tunnel("CONNECT", response.status) {
            got.responses.push(response);
            return Ok(None);
        }
        if url.is_https() {
            link.start_tls(url, tls).await?;
        }
        Ok(Some(link))
    }

    async fn tunnel_to(&mut self, target: &str) -> Result<(&mut Link, Response), Trouble> {
        let login = self.login.clone();
        let authorization = self.authorization.clone();
        let link = self.proxy_link().await?;
        link.tunnel_login = login;
        let response = link.connect(target, &authorization).await?;
        Ok((link, response))
    }

    /// A link on which the proxy is waiting for a request.
    async fn proxy_link(&mut self) -> Result<&mut Link, Trouble> {
        let proxy = self.proxy();
        let idle = self.link.take().and_then(|mut link| link.takes_request().then_some(link));
        Ok(self.link.insert(match idle {
            Some(link) => link,
            None => Link::open(&self.stage, proxy).await?,
        }))
    }

    async fn finish(&mut self, got: Got) {
        if let Some(link) =
            self.link.as_mut().filter(|_| !matches!(got.trouble, None | Some(Trouble::Unawaited)))
        {
            link.mode = Mode::Spent;
        }
        self.stage.record(EventKind::Got(got));
        self.stage.settle().await;
    }
}

pub(super) async fn attempt<S: Stage>(
    stage: &S,
    asked: Asked,
    work: impl Future<Output = Result<(), Trouble>> + Send,
) -> Option<Trouble> {
    stage.record(EventKind::Asked(asked));
    stage.within(S::PACE.timeout, work).await.unwrap_or(Err(Trouble::GaveUp)).err()
}

async fn read_all(
    link: &mut Link,
    methods: &[&str],
    has_early_bytes: bool,
    got: &mut Got,
) -> Result<(), Trouble> {
    let count = methods.len().max(1);
    for index in 0..count {
        let method = methods.get(index).copied().unwrap_or("GET");
        link.read(method, got).await?;
        if !got.responses.last().is_some_and(|last| response::opens_tunnel(method, last.status)) {
            continue;
        }
        // The 200 of a tunnel that carries something is not the answer to that.
        match (count - index, index == 0 && has_early_bytes) {
            (1, false) => got.is_bare_tunnel = index == 0,
            (1, true) => {
                got.responses.pop();
                link.read("GET", got).await?;
            }
            _ => drop(got.responses.pop()),
        }
    }
    Ok(())
}

/// What seems to be asked for in raw bytes.
struct RawRequests {
    /// For each request `CONNECT`, `HEAD`, or `GET` for any method whose response is read alike.
    methods: Vec<&'static str>,
    origins: Vec<Origin>,
    queries: Vec<String>,
    /// Whether anything follows the first head.
    has_early_bytes: bool,
    /// Where the connection is a tunnel to, once these bytes are sent.
    tunnel: Option<Origin>,
}

impl RawRequests {
    fn find(bytes: &[u8], tunnel: Option<Origin>) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let mut found = Self {
            methods: Vec::new(),
            origins: Vec::new(),
            queries: Vec::new(),
            has_early_bytes: after_head(bytes).is_some_and(|behind| !behind.is_empty()),
            tunnel,
        };
        for (method, target) in request_lines(&text) {
            let special = SPECIAL_METHODS.into_iter().find(|&special| special == method);
            found.methods.push(special.unwrap_or("GET"));
            let origin = match &found.tunnel {
                Some(tunnel) if target.starts_with('/') => Some(tunnel.without_tls()),
                _ => Origin::of_request(method, target),
            };
            if method == "CONNECT" && found.tunnel.is_none() {
                found.tunnel.clone_from(&origin);
            }
            found.origins.extend(origin);
            found.queries.extend(target.split_once('?').map(|(_, query)| query.to_owned()));
        }
        found
    }
}

/// The bytes in parts, with the field line after each request line that is meant for a proxy.
fn with_authorization(bytes: &Bytes, authorization: &str) -> Vec<Bytes> {
    let is_for_proxy = |line| {
        request_lines(&String::from_utf8_lossy(line))
            .iter()
            .any(|(_, target)| !target.starts_with('/'))
    };
    let mut parts = Vec::new();
    let mut start = 0;
    let mut end = 0;
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        end += line.len();
        if !authorization.is_empty() && line.ends_with(b"\n") && is_for_proxy(line) {
            parts.extend([bytes.slice(start..end), authorization.to_owned().into()]);
            start = end;
        }
    }
    parts.push(bytes.slice(start..));
    parts
}

/// The method and target of each line that could end with a request line. A body may run into one.
fn request_lines(text: &str) -> Vec<(&str, &str)> {
    let request = |line| {
        let mut words = str::rsplit_once(line, " HTTP/")?.0.rsplitn(3, ' ');
        let target = words.next()?;
        let before = words.next()?;
        let method =
            SPECIAL_METHODS.into_iter().find(|special| before.ends_with(special)).unwrap_or(before);
        (!method.ends_with(':')).then_some((method, target))
    };
    text.lines().filter_map(request).collect()
}
