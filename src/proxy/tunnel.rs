//! Carries bytes, untouched, between a client and a checked address.
//!
//! When one side stops writing, the other may still finish its reply.

use std::io;
use std::pin::pin;

use futures_util::future::try_join;

use super::deadline::Deadline;
use super::wire::Wire;
use crate::host::{Host, Stream};

const LARGEST_MOVE: usize = 64 * 1024;

pub(super) struct Tunnel<S> {
    client: S,
    site: S,
    /// What the client sent behind its `CONNECT`, without waiting for the answer.
    early: Vec<u8>,
}

impl<S: Stream> Tunnel<S> {
    pub(super) fn new(client: Wire<S>, site: S) -> Self {
        Self { early: client.unread().to_vec(), client: client.stream, site }
    }

    pub(super) async fn relay(self, host: &impl Host) {
        let Self { client, site, early } = self;
        let deadline = Deadline::new(host);
        let outward = async {
            site.write_all(&early).await?;
            drop(early);
            carry(&client, &site, &deadline).await
        };
        let inward = carry(&site, &client, &deadline);
        deadline.guard(pin!(try_join(outward, inward))).await;
    }
}

async fn carry<S: Stream>(from: &S, to: &S, deadline: &Deadline<'_, impl Host>) -> io::Result<()> {
    while from.move_to(to, LARGEST_MOVE).await? > 0 {
        deadline.note_progress();
    }
    to.close_write()
}
