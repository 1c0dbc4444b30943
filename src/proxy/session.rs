//! One client connection: its requests, one after another, each decided afresh.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_lite::future::or;

use super::admission::Inquiry;
use super::forward::{self, Ending, SiteConnection};
use super::passage::Passage;
use super::reply::{Failure, TUNNEL_OPEN};
use super::tunnel::Tunnel;
use crate::binding::Binding;
use crate::grant::Grant;
use crate::host::{Host, Stream};
use crate::http::{Request, Wire};
use crate::policy::Refusal;
use crate::state::State;
use crate::sync::{Running, if_any, unless};

const LINGER_LIMIT: Duration = Duration::from_secs(2);

pub(super) struct Session<'a, H: Host> {
    state: &'a State<H>,
    client: Wire<H::Stream>,
    peer: Option<SocketAddr>,
    /// The last site connection. No other client can get at it.
    kept: Option<SiteConnection<H::Stream>>,
    /// The grant of the last allowed request. When it ends, so does an idle connection (CAP-2).
    grant: Option<Arc<Grant>>,
    /// Likewise its run, whose teardown waits for the kept connection to close (RUN-5).
    run: Option<(Arc<Binding<H>>, Running)>,
}

enum Next<'a, H: Host> {
    Request,
    Tunnel(Box<Passage<'a, H>>, Wire<H::Stream>),
    Close,
    Reset,
}

impl<'a, H: Host> Session<'a, H> {
    pub(super) fn new(state: &'a State<H>, client: H::Stream, peer: Option<SocketAddr>) -> Self {
        Self { state, client: Wire::new(client), peer, kept: None, grant: None, run: None }
    }

    /// Serves requests until the connection ends or becomes a tunnel.
    pub(super) async fn serve(mut self) -> Option<Tunnel<'a, H>> {
        loop {
            match self.serve_one().await {
                Next::Request => {}
                Next::Tunnel(passage, site) => {
                    return Some(Tunnel::new(*passage, self.client, site));
                }
                Next::Close => break self.close().await,
                Next::Reset => break self.client.stream.reset(),
            }
        }
        None
    }

    /// Refuses a request that could not be read.
    pub(super) async fn refuse_unread(&self, refusal: Refusal) {
        Inquiry::new(self.state, self.peer).refuse(None, refusal).await;
        self.answer(refusal.into(), None).await;
    }

    pub(super) async fn close(mut self) {
        (self.kept, self.run) = (None, None);
        self.state.host.within(LINGER_LIMIT, self.client.close()).await;
    }

    async fn serve_one(&mut self) -> Next<'a, H> {
        match self.next_request().await {
            Ok(Some(request)) => match self.handle(&request).await {
                Ok(next) => next,
                Err(failure) => self.answer(failure, Some(&request)).await,
            },
            Ok(None) => Next::Close,
            Err(refusal) => {
                self.refuse_unread(refusal).await;
                Next::Close
            }
        }
    }

    /// `None` if no request came, or none is wanted any more.
    async fn next_request(&mut self) -> Result<Option<Request>, Refusal> {
        let (host, limits) = (&self.state.host, self.state.revision().limits);
        let mut incoming = self.client.incoming();
        let unwanted =
            unless(self.state.draining.wait(), either_ended(host, &self.grant, &self.run));
        // A request that is there already gets its answer.
        let first = unless(incoming.has_next_message(), host.within(limits.idle, unwanted)).await;
        if !matches!(first, Err(true)) {
            return Ok(None);
        }
        let parsed = host.within(limits.head, incoming.head(Request::parse)).await;
        let head = parsed.ok_or(Refusal::HeadTooSlow)??;
        head.map(Some).ok_or(Refusal::BadRequest("The connection ended inside the request's head."))
    }

    async fn handle(&mut self, request: &Request) -> Result<Next<'a, H>, Failure> {
        let admitting = Inquiry::new(self.state, self.peer).admit(request);
        let passage = or(admitting, self.let_go_when_over()).await?;
        self.grant = passage.grant().cloned();
        self.run = passage.binding().map(|binding| (Arc::clone(binding), binding.users.enter()));
        // A site may close an idle connection at any moment, so only a request that can be sent
        // again takes that risk.
        let kept =
            self.kept.take().filter(|site| request.is_replayable() && site.may_serve(&passage));
        if request.is_connect() {
            return self.open_tunnel(passage).await;
        }
        self.forward(request, &passage, kept)
            .await
            .inspect_err(|&failure| passage.note_outcome(Err(failure)))
    }

    /// The next decision can take seconds, and the kept connection must not outlast its authority.
    async fn let_go_when_over<T>(&mut self) -> T {
        either_ended(&self.state.host, &self.grant, &self.run).await;
        (self.kept, self.run) = (None, None);
        std::future::pending().await
    }

    async fn open_tunnel(&self, passage: Passage<'a, H>) -> Result<Next<'a, H>, Failure> {
        let site =
            passage.dial().await.inspect_err(|&failure| passage.note_outcome(Err(failure)))?;
        passage.note_address(site.address);
        if !self.say(TUNNEL_OPEN).await {
            passage.note_outcome(Err(Failure::ClientGone));
            return Ok(Next::Close);
        }
        Ok(Next::Tunnel(Box::new(passage), site.wire))
    }

    async fn forward(
        &mut self,
        request: &Request,
        passage: &Passage<'a, H>,
        kept: Option<SiteConnection<H::Stream>>,
    ) -> Result<Next<'a, H>, Failure> {
        if let Some(site) = kept {
            match self.exchange(request, passage, site).await {
                Err(Failure::SiteClosed) => {}
                outcome => return outcome,
            }
        }
        let site = SiteConnection::new(passage.purpose(), passage.dial().await?);
        self.exchange(request, passage, site).await
    }

    async fn exchange(
        &mut self,
        request: &Request,
        passage: &Passage<'a, H>,
        mut site: SiteConnection<H::Stream>,
    ) -> Result<Next<'a, H>, Failure> {
        let next = match forward::exchange(passage, request, &mut self.client, &mut site).await {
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
        let keep_open = request.is_some_and(Request::may_be_followed_if_refused);
        let response = failure.response(request.is_some_and(Request::is_head), keep_open);
        if self.say(&response).await && keep_open { Next::Request } else { Next::Close }
    }

    async fn say(&self, bytes: &[u8]) -> bool {
        let writing = self.client.stream.write_all(bytes);
        matches!(
            self.state.host.within(self.state.revision().limits.idle, writing).await,
            Some(Ok(()))
        )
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
