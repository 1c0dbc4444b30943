//! One client connection: its requests, one after another, each decided afresh.

use std::time::Duration;

use super::Proxy;
use super::deadline::IDLE_LIMIT;
use super::forward::{self, Ending, SiteConnection};
use super::message::Request;
use super::reply::{Failure, TUNNEL_OPEN};
use super::tunnel::Tunnel;
use super::wire::Wire;
use crate::host::{Host, Stream};
use crate::policy::{Origin, Refusal, Scheme};

/// Counted from a head's first byte. More bytes do not extend it.
const HEAD_LIMIT: Duration = Duration::from_secs(10);
const LINGER_LIMIT: Duration = Duration::from_secs(2);

struct Session<'a, H: Host> {
    proxy: &'a Proxy<H>,
    client: Wire<H::Stream>,
    /// The last site connection. No other client can get at it.
    kept: Option<SiteConnection<H::Stream>>,
}

enum Next<S> {
    Request,
    Tunnel(S),
    Close,
    Reset,
}

/// Serves requests until the connection ends or becomes a tunnel.
pub(super) async fn serve_requests<H: Host>(
    proxy: &Proxy<H>,
    client: H::Stream,
) -> Option<Tunnel<H::Stream>> {
    let mut session = Session { proxy, client: Wire::new(client), kept: None };
    loop {
        match session.serve_one().await {
            Next::Request => {}
            Next::Tunnel(site) => return Some(Tunnel::new(session.client, site)),
            Next::Close => {
                session.close().await;
                return None;
            }
            Next::Reset => {
                session.client.stream.reset();
                return None;
            }
        }
    }
}

impl<H: Host> Session<'_, H> {
    async fn serve_one(&mut self) -> Next<H::Stream> {
        match self.next_request().await {
            Ok(Some(request)) => match self.handle(&request).await {
                Ok(next) => next,
                Err(failure) => self.answer(failure, Some(&request)).await,
            },
            Ok(None) => Next::Close,
            Err(refusal) => self.answer(refusal.into(), None).await,
        }
    }

    /// `None` if the client went away or stayed silent.
    async fn next_request(&mut self) -> Result<Option<Request>, Refusal> {
        let host = &self.proxy.host;
        let mut incoming = self.client.incoming();
        if host.within(IDLE_LIMIT, incoming.has_more()).await != Some(true) {
            return Ok(None);
        }
        let head = host.within(HEAD_LIMIT, incoming.head(Request::parse)).await;
        Ok(head.ok_or(Refusal::HeadTooSlow)??)
    }

    async fn handle(&mut self, request: &Request) -> Result<Next<H::Stream>, Failure> {
        if request.is_connect() {
            self.open_tunnel(Origin::of_tunnel(&request.target)?).await
        } else {
            self.forward(request, &Origin::of_url(&request.target)?).await
        }
    }

    async fn open_tunnel(&self, origin: Origin) -> Result<Next<H::Stream>, Failure> {
        let checked = self.proxy.decide(&origin).await?;
        let site = self.proxy.route.dial(&checked).await.map_err(Failure::unreachable)?;
        Ok(if self.say(TUNNEL_OPEN).await { Next::Tunnel(site.stream) } else { Next::Close })
    }

    async fn forward(
        &mut self,
        request: &Request,
        origin: &Origin,
    ) -> Result<Next<H::Stream>, Failure> {
        if origin.scheme() == Scheme::Https {
            return Err(Refusal::HttpsWithoutTunnel.into());
        }
        if request.wants_websocket() {
            return Err(Refusal::Upgrade.into());
        }
        let destination = self.proxy.decide(origin).await?;
        // A site may close an idle connection at any moment, so only a request that can be sent
        // again takes that risk.
        if let Some(site) = self.kept.take()
            && request.is_replayable()
            && site.may_serve(origin, &destination)
        {
            match self.exchange(request, site).await {
                Err(Failure::SiteClosed) => {}
                outcome => return outcome,
            }
        }
        let connected = self.proxy.route.dial(&destination).await.map_err(Failure::unreachable)?;
        self.exchange(request, SiteConnection::new(origin.clone(), connected)).await
    }

    async fn exchange(
        &mut self,
        request: &Request,
        mut site: SiteConnection<H::Stream>,
    ) -> Result<Next<H::Stream>, Failure> {
        Ok(
            match forward::exchange(&self.proxy.host, request, &mut self.client, &mut site).await? {
                Ending::Whole { keep_client, keep_site } => {
                    self.kept = keep_site.then_some(site);
                    if keep_client { Next::Request } else { Next::Close }
                }
                Ending::Cut => Next::Close,
                Ending::CutUnnoticeably => Next::Reset,
            },
        )
    }

    /// Answers in the site's place.
    async fn answer(&self, failure: Failure, request: Option<&Request>) -> Next<H::Stream> {
        let keep_open = request.is_some_and(Request::may_be_followed_if_refused);
        let said =
            self.say(&failure.response(request.is_some_and(Request::is_head), keep_open)).await;
        if said && keep_open { Next::Request } else { Next::Close }
    }

    async fn say(&self, bytes: &[u8]) -> bool {
        matches!(
            self.proxy.host.within(IDLE_LIMIT, self.client.stream.write_all(bytes)).await,
            Some(Ok(()))
        )
    }

    /// Closing with unread bytes resets the connection, and that can destroy the last response.
    async fn close(mut self) {
        self.kept = None;
        if self.client.stream.close_write().is_ok() {
            self.proxy.host.within(LINGER_LIMIT, self.client.incoming().discard_rest()).await;
        }
    }
}
