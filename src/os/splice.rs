//! Moves bytes between two sockets inside the kernel.
//!
//! Only an empty pipe is reused: one tunnel's bytes must never surface in another.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with};
use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::host::MoveError;

const SPARE_PIPES_PER_THREAD: usize = 8;
const DEFAULT_PIPE: usize = 64 * 1024;
const LARGE_PIPE: usize = 1 << 20;

/// A stalled tunnel keeps its pipe, and once a user's pipes hold 64 MiB, all new ones are tiny.
static LARGE_PIPES: Semaphore = Semaphore::const_new(16);

thread_local! {
    static SPARE: RefCell<Vec<Pipe>> = const { RefCell::new(Vec::new()) };
}

pub(super) async fn move_bytes(
    from: &TcpStream,
    to: &TcpStream,
    limit: usize,
    mut note: impl FnMut(usize),
) -> Result<usize, MoveError> {
    loop {
        poll_fn(|cx| from.poll_read_ready(cx)).await.map_err(|_| MoveError::Read)?;
        // Running out of descriptors must not break the tunnels that are open already.
        let Ok(mut pipe) = Pipe::take() else {
            return crate::host::copy(from, to, limit, note).await;
        };
        let filled = match from.try_io(Interest::READABLE, || splice(from, &pipe.inlet, limit)) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                pipe.put_back();
                continue;
            }
            result => result.map_err(|_| MoveError::Read)?,
        };
        let mut left = filled;
        while left > 0 {
            let writing = to.async_io(Interest::WRITABLE, || splice(&pipe.outlet, to, left));
            let written = writing.await.map_err(|_| MoveError::Write)?;
            left -= written;
            note(written);
        }
        if filled >= DEFAULT_PIPE && limit > filled {
            pipe.grow();
        }
        pipe.put_back();
        return Ok(filled);
    }
}

fn splice(from: impl AsFd, to: impl AsFd, limit: usize) -> io::Result<usize> {
    Ok(rustix::pipe::splice(from, None, to, None, limit, SpliceFlags::NONBLOCK)?)
}

struct Pipe {
    outlet: OwnedFd,
    inlet: OwnedFd,
    large: Option<SemaphorePermit<'static>>,
}

impl Pipe {
    fn take() -> io::Result<Self> {
        if let Some(pipe) = SPARE.with_borrow_mut(Vec::pop) {
            return Ok(pipe);
        }
        let (outlet, inlet) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        Ok(Self { outlet, inlet, large: None })
    }

    /// Each move wakes the reader and costs two system calls, whatever its size.
    fn grow(&mut self) {
        if self.large.is_none() {
            let permit = LARGE_PIPES.try_acquire().ok();
            self.large = permit.filter(|_| fcntl_setpipe_size(&self.inlet, LARGE_PIPE).is_ok());
        }
    }

    fn put_back(self) {
        SPARE.with_borrow_mut(|spare| {
            if spare.len() < SPARE_PIPES_PER_THREAD {
                spare.push(self);
            }
        });
    }
}
