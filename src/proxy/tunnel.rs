//! Carries bytes, untouched, between a client and a checked address.
//!
//! When one side stops writing, the other may still finish its reply.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::future::try_join;

use super::deadline::Deadline;
use super::hello;
use super::reply::Failure;
use super::transfer::{AllowedTransfer, Direction};
use crate::host::{Host, MoveError, Stream};
use crate::net::http::Wire;
use crate::sync::unless;

const MAX_MOVE_SIZE: usize = 1 << 20;
/// A move is charged as it is written, so tunnels that share a budget can each pass it by one.
const MAX_GRANTED_MOVE_SIZE: usize = 64 * 1024;

pub(super) struct Tunnel<'a, H: Host, C> {
    transfer: AllowedTransfer<'a, H>,
    client: Wire<C>,
    site: Wire<H::Stream>,
}

/// One direction of a tunnel.
struct Lane<'a, 'p, H: Host> {
    transfer: &'a AllowedTransfer<'p, H>,
    deadline: &'a Deadline<'a, H>,
    direction: Direction,
    has_ended: AtomicBool,
}

impl<'a, H: Host, C: Stream> Tunnel<'a, H, C> {
    pub(super) fn new(
        transfer: AllowedTransfer<'a, H>,
        client: Wire<C>,
        site: Wire<H::Stream>,
    ) -> Self {
        Self { transfer, client, site }
    }

    pub(super) async fn relay(self) {
        let Self { transfer, mut client, mut site } = self;
        let deadline = Deadline::new(&transfer, transfer.idle_limit());
        let [outward, inward] = [Direction::ToSite, Direction::FromSite].map(|direction| Lane {
            transfer: &transfer,
            deadline: &deadline,
            direction,
            has_ended: AtomicBool::new(false),
        });
        let carrying = async {
            if let Some(name) = transfer.required_server_name() {
                // No site is thinking yet, so the shorter limit applies.
                deadline.set(transfer.limits().idle);
                Box::pin(hello::await_hello_for(name, client.incoming())).await?;
                deadline.note_progress();
            }

            // What either side sent without waiting for the tunnel goes first.
            let from_client = client.take_unread();
            let from_site = site.take_unread();
            let sending = outward.carry(from_client, &client.stream, &site.stream);
            let receiving = inward.carry(from_site, &site.stream, &client.stream);
            try_join(sending, receiving).await.map(drop)
        };
        let outcome = match unless(transfer.withdrawn(), deadline.guard(pin!(carrying))).await {
            Ok(ended) => ended.unwrap_or(Err(Failure::Idle)),
            Err(withdrawn) => Err(withdrawn),
        };
        transfer.note_outcome(outcome);
        // A reset drops what is still queued, and cannot be taken for the end of the data.
        let must_reset = |lane: &Lane<'_, '_, H>| {
            outcome.is_err_and(Failure::is_deliberate) || !lane.has_ended.load(Relaxed)
        };
        close(client.stream, must_reset(&inward));
        close(site.stream, must_reset(&outward));
    }
}

fn close(stream: impl Stream, must_reset: bool) {
    if must_reset {
        stream.reset();
    }
}

impl<H: Host> Lane<'_, '_, H> {
    async fn carry(
        &self,
        early: Vec<u8>,
        from: &impl Stream,
        to: &impl Stream,
    ) -> Result<(), Failure> {
        let mut unsent = early.as_slice();
        while !unsent.is_empty() {
            self.transfer.check()?;
            let allowed = &unsent[..self.transfer.allowance(unsent.len())];
            let writing = poll_fn(|cx| to.poll_write(cx, allowed));
            let sent = writing.await.map_err(|_| self.blame(MoveError::Write))?;
            unsent = &unsent[sent..];
            self.note(sent);
        }
        drop(early);
        let largest = self.transfer.grant().map_or(MAX_MOVE_SIZE, |_| MAX_GRANTED_MOVE_SIZE);
        loop {
            poll_fn(|cx| from.poll_readable(cx)).await.map_err(|_| self.blame(MoveError::Read))?;
            self.transfer.check()?;
            let moving = from.move_to(to, self.transfer.allowance(largest), |sent| self.note(sent));
            if moving.await.map_err(|error| self.blame(error))? == 0 {
                if self.direction == Direction::FromSite || self.transfer.carries_half_close() {
                    // If the other side has gone, its own direction finds that out.
                    let _ = to.close_write();
                }
                self.has_ended.store(true, Relaxed);
                return Ok(());
            }
        }
    }

    /// Names the side whose connection broke.
    fn blame(&self, error: MoveError) -> Failure {
        match (self.direction, error) {
            (Direction::ToSite, MoveError::Read) | (Direction::FromSite, MoveError::Write) => {
                Failure::ClientGone
            }
            (Direction::ToSite, MoveError::Write) | (Direction::FromSite, MoveError::Read) => {
                Failure::TunnelBroken
            }
        }
    }

    fn note(&self, bytes: usize) {
        self.deadline.note_progress();
        self.transfer.count(self.direction, bytes);
    }
}
