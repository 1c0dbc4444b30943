//! One client connection: its requests, one after another, each decided afresh.

use std::sync::Arc;
use std::time::Duration;

use futures_lite::future::or;
use futures_util::FutureExt;

use super::admission::Admission;
use super::forward::{self, Ending, SiteConnection};
use super::plain_tunnel::{self, PlainTunnel};
use super::reply::{Failure, TUNNEL_OPEN};
use super::transfer::AllowedTransfer;
use super::tunnel::Tunnel;
use crate::access::binding::Binding;
use crate::access::connections::Connection;
use crate::access::grant::Grant;
use crate::host::{Host, Stream};
use crate::net::http::{Request, Wire};
use crate::net::route::Connected;
use crate::policy::{Origin, Refusal, Scheme};
use crate::state::State;
use crate::sync::{Running, if_any, prefer, unless};

const LINGER_LIMIT: Duration = Duration::from_secs(2);

pub(super) struct Session<'a, H: Host, C> {
    state: &'a State<H>,
    client: Wire<C>,
    connection: &'a Arc<Connection>,
    /// Set once a `CONNECT` has turned out to carry plain requests.
    plain_tunnel: Option<PlainTunnel>,
    /// The last site connection. No other client can get at it.
    kept: Option<SiteConnection<H::Stream>>,
    /// The grant of the last allowed request. When it ends, so does an idle connection (CAP-2).
    grant: Option<Arc<Grant>>,
    /// Likewise its run, whose teardown waits for the kept connection to close (RUN-5).
    run: Option<(Arc<Binding<H>>, Running)>,
}

enum Next<'a, H: Host> {
    Request,
    Tunnel(Box<AllowedTransfer<'a, H>>, Wire<H::Stream>),
    Close,
    Reset,
}

impl<'a, H: Host, C: Stream> Session<'a, H, C> {
    pub(super) fn new(state: &'a State<H>, client: C, connection: &'a Arc<Connection>) -> Self {
        Self {
            state,
            client: Wire::new(client),
            connection,
            plain_tunnel: None,
            kept: None,
            grant: None,
            run: None,
        }
    }

    /// Serves requests until the connection ends or becomes a tunnel.
    pub(super) async fn serve(mut self) -> Option<Tunnel<'a, H, C>> {
        loop {
            match self.serve_one().await {
                Next::Request => {}
                Next::Tunnel(transfer, site) => {
                    return Some(Tunnel::new(*transfer, self.client, site));
                }
                Next::Close => break self.close().await,
                Next::Reset => break self.client.stream.reset(),
            }
        }
        None
    }

    /// Refuses a request that could not be read.
    pub(super) async fn refuse_unread(&self, refusal: Refusal) {
        self.admission().refuse(None, refusal).await;
        self.answer(refusal.into(), None).await;
    }

    pub(super) async fn close(mut self) {
        self.kept = None;
        self.run = None;
        let closing = self.state.host.within(LINGER_LIMIT, self.client.close());
        prefer(closing, self.connection.evicted.wait()).await;
    }

    fn admission(&self) -> Admission<'a, H> {
        Admission::new(self.state, Some(self.connection))
    }

    async fn serve_one(&mut self) -> Next<'a, H> {
        match self.next_request().await {
            Ok(Some(mut request)) => {
                if let Some(tunnel) = &self.plain_tunnel {
                    tunnel.rewrite(&mut request);
                }
                let handled = self.handle(&request).await;
                if !matches!(handled, Ok(Next::Tunnel(..))) {
                    self.connection.mark_waiting();
                }
                match handled {
                    Ok(next) => next,
                    Err(failure) => self.answer(failure, Some(&request)).await,
                }
            }
            Ok(None) => Next::Close,
            Err(refusal) => {
                self.refuse_unread(refusal).await;
                Next::Close
            }
        }
    }

    /// `None` if no request came, or none is wanted any more.
    async fn next_request(&mut self) -> Result<Option<Request>, Refusal> {
        let host = &self.state.host;
        let limits = self.state.revision().limits;
        let mut incoming = self.client.incoming();
        let evicted = &self.connection.evicted;
        let unwanted = unless(
            or(self.state.draining.wait(), evicted.wait()),
            either_ended(host, &self.grant, &self.run),
        );
        // A request that is there already gets its answer.
        let has_request =
            prefer(incoming.has_next_message(), host.within(limits.idle, unwanted)).await;
        if has_request != Some(true) {
            // A new client's request may be on its way. One that has been served expects a close.
            if evicted.is_set() && self.connection.is_unused() {
                return Err(Refusal::TooManyConnections);
            }
            return Ok(None);
        }
        self.connection.mark_waiting();
        // A head can take seconds, and the kept connection must not outlast its authority.
        let letting_go = async {
            either_ended(host, &self.grant, &self.run).await;
            self.kept = None;
            self.run = None;
            std::future::pending().await
        };
        let reading = host.within(limits.head, or(incoming.head(Request::parse), letting_go));
        let Some(parsed) = prefer(reading, evicted.wait()).await else {
            return Err(Refusal::TooManyConnections);
        };
        let head = parsed.ok_or(Refusal::HeadTooSlow)??;
        head.map(Some).ok_or(Refusal::BadRequest("The connection ended inside the request's head."))
    }

    async fn handle(&mut self, request: &Request) -> Result<Next<'a, H>, Failure> {
        let tunnel = self.plain_tunnel.as_ref().map(|tunnel| tunnel.origin.clone());
        let admitting = self.admission().admit(request, tunnel.as_ref());
        let transfer = or(admitting, self.close_site_when_revoked()).await?;
        self.grant = transfer.grant().cloned();
        self.run = transfer.binding().map(|binding| (Arc::clone(binding), binding.users.enter()));
        // A site may close an idle connection at any moment, so only a request that can be sent
        // again takes that risk. A plain tunnel's new connection was opened for this request.
        let kept = self
            .kept
            .take()
            .filter(|site| (request.is_replayable() || site.is_new) && site.may_serve(&transfer));
        if request.is_connect() {
            return self.open_tunnel(request, transfer).await;
        }
        self.forward(request, &transfer, kept)
            .await
            .inspect_err(|&failure| transfer.note_outcome(Err(failure)))
    }

    /// The next decision can take seconds, and the kept connection must not outlast its authority.
    async fn close_site_when_revoked<T>(&mut self) -> T {
        either_ended(&self.state.host, &self.grant, &self.run).await;
        self.kept = None;
        self.run = None;
        std::future::pending().await
    }

    async fn open_tunnel(
        &mut self,
        request: &Request,
        transfer: AllowedTransfer<'a, H>,
    ) -> Result<Next<'a, H>, Failure> {
        let site =
            transfer.dial().await.inspect_err(|&failure| transfer.note_outcome(Err(failure)))?;
        transfer.note_address(site.address);
        if !self.say(TUNNEL_OPEN).await {
            transfer.note_outcome(Err(Failure::ClientGone));
            return Ok(Next::Close);
        }
        match transfer.plain_origin() {
            Some(plain) => Ok(Box::pin(self.classify_tunnel(request, transfer, site, plain)).await),
            None => Ok(Next::Tunnel(Box::new(transfer), site.wire)),
        }
    }

    /// Tells by a tunnel's first byte whether it carries requests for `plain`, or TLS (HTTP-7).
    async fn classify_tunnel(
        &mut self,
        connect: &Request,
        transfer: AllowedTransfer<'a, H>,
        site: Connected<H::Stream>,
        plain: Origin,
    ) -> Next<'a, H> {
        let failure = match self.first_byte(&transfer).await {
            Ok(byte) if plain_tunnel::starts_request(byte) => {
                transfer.note_outcome(Ok(()));
                let purpose = transfer.purpose().for_origin(plain.clone());
                self.kept = Some(SiteConnection::new(purpose, site));
                self.plain_tunnel = Some(PlainTunnel::new(plain, connect));
                return Next::Request;
            }
            Ok(_) if transfer.origin.scheme() == Scheme::Https => {
                return Next::Tunnel(Box::new(transfer), site.wire);
            }
            Ok(_) => Failure::WrongHello,
            Err(failure) => failure,
        };
        transfer.note_outcome(Err(failure));
        site.wire.stream.reset();
        Next::Reset
    }

    /// Waits for the client to send a byte, and leaves it unread.
    async fn first_byte(&mut self, transfer: &AllowedTransfer<'a, H>) -> Result<u8, Failure> {
        let mut incoming = self.client.incoming();
        let waiting = transfer.host().within(transfer.limits().idle, incoming.has_more());
        match unless(transfer.withdrawn(), waiting).await? {
            Some(true) => Ok(incoming.buffer[0]),
            Some(false) => Err(Failure::ClientGone),
            None => Err(Failure::Idle),
        }
    }

    async fn forward(
        &mut self,
        request: &Request,
        transfer: &AllowedTransfer<'a, H>,
        kept: Option<SiteConnection<H::Stream>>,
    ) -> Result<Next<'a, H>, Failure> {
        if let Some(site) = kept {
            match self.exchange(request, transfer, site).await {
                Err(Failure::SiteClosed) if request.is_replayable() => {}
                outcome => return outcome,
            }
        }
        let site = SiteConnection::new(transfer.purpose(), transfer.dial().await?);
        self.exchange(request, transfer, site).await
    }

    async fn exchange(
        &mut self,
        request: &Request,
        transfer: &AllowedTransfer<'a, H>,
        mut site: SiteConnection<H::Stream>,
    ) -> Result<Next<'a, H>, Failure> {
        let next = match forward::exchange(transfer, request, &mut self.client, &mut site).await {
            Ok(Ending::Whole { keep_client, keep_site }) => {
                self.kept = keep_site.then_some(site);
                return Ok(if keep_client { Next::Request } else { Next::Close });
            }
            Ok(Ending::Cut) => Ok(Next::Close),
            Ok(Ending::CutAbruptly) => Ok(Next::Reset),
            Err(failure) => Err(failure),
        };
        site.reset();
        next
    }

    /// Answers in the site's place.
    async fn answer(&self, failure: Failure, request: Option<&Request>) -> Next<'a, H> {
        let is_unwelcome = matches!(
            failure,
            Failure::Refused(Refusal::TooManyConnections | Refusal::ClientNotAllowed)
        );
        let keep_open = !is_unwelcome && request.is_some_and(Request::may_be_followed_if_refused);
        let response = failure.response(request.is_some_and(Request::is_head), keep_open);
        if self.say(&response).await && keep_open { Next::Request } else { Next::Close }
    }

    async fn say(&self, bytes: &[u8]) -> bool {
        let writing = self.client.stream.write_all(bytes);
        let writing = self.state.host.within(self.state.revision().limits.idle, writing);
        // The write goes first, so that an evicted client can still be told why.
        let written = or(writing, self.connection.evicted.wait().map(|()| None)).await;
        matches!(written, Some(Ok(())))
    }
}

async fn either_ended<H: Host>(
    host: &H,
    grant: &Option<Arc<Grant>>,
    run: &Option<(Arc<Binding<H>>, Running)>,
) {
    let grant_ended = if_any(grant.as_ref().map(|grant| grant.ended(host)));
    let run_ended = if_any(run.as_ref().map(|(binding, _)| binding.ended(host)));
    or(run_ended, grant_ended).await;
}
