//! Bounds the memory of simulations: each has limits, and the large ones take turns.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Breakdown, State};
use crate::trace::BodyPool;

pub(super) const MAX_EVENTS: usize = 4_000_000;
pub(super) const MAX_BODY_MIB: usize = 256;
/// From this size on, a simulation waits until no other is as large.
const LARGE: usize = 16 << 20;
/// About what the buffers of one busy socket hold.
const SOCKET_BUFFERS: usize = 128 << 10;

/// With more clients at once than this, sockets get small buffers.
const MANY_CLIENTS: usize = 100;

static TURN: Mutex<()> = Mutex::new(());

/// Watches one simulation. Waiting takes no simulated time, so it changes no result.
#[derive(Default)]
pub(super) struct MemoryGuard {
    turn: Option<MutexGuard<'static, ()>>,
}

impl MemoryGuard {
    pub(super) fn check(&mut self, state: &State) -> Result<(), Breakdown> {
        if state.trace.events().len() > MAX_EVENTS {
            return Err(Breakdown::TooManyEvents);
        }
        let bodies = BodyPool::size();
        if bodies > MAX_BODY_MIB << 20 {
            return Err(Breakdown::TooManyBodies);
        }
        let buffers = state.bytes_written.min(state.wire.sockets_opened as usize * SOCKET_BUFFERS);
        let size = size_of_val(state.trace.events()) + bodies + buffers;
        if self.turn.is_none() && size >= LARGE {
            self.turn = Some(TURN.lock().unwrap_or_else(PoisonError::into_inner));
        }
        Ok(())
    }
}

/// The size of each socket's send buffer, and of its receive buffer.
pub(super) fn socket_buffer_size(clients: usize) -> usize {
    if clients > MANY_CLIENTS { 16 << 10 } else { 64 << 10 }
}
